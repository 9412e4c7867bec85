//! `warptape debug`

use std::cell::RefCell;
use std::ffi::c_int;
use std::fs::File;
use std::io::{self, BufRead, BufReader, IsTerminal, Read};
use std::path::PathBuf;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Arc, LazyLock};

use rustyline::completion::Completer;
use rustyline::error::ReadlineError;
use rustyline::history::DefaultHistory;
use rustyline::{CompletionType, Config, Context, Editor};
use warptape_checks::{Control, Options};
use warptape_debugger::{Console, Debugger, Error, Reel, dap};
use warptape_relay::Settings;

use crate::options::Emulation;
use crate::status::{Failure, Status};
use crate::tapes::Selection;
use crate::terminal;

const PROMPT: &str = "(warptape) ";
const MAX_LINE_BYTES: u64 = 64 << 10;

static CONTROL: LazyLock<Arc<Control>> = LazyLock::new(Arc::default);

#[derive(clap::Args)]
#[command(mut_arg("launch", |arg| arg.help("Start in this launch, and number only its findings [default: the first]")))]
pub struct Debug {
    #[command(flatten)]
    selection: Selection,
    /// Start at this finding: its number, or KIND@LINE[:COLUMN]
    #[arg(long, value_name = "FINDING")]
    finding: Option<String>,
    /// First carry out the commands in this file; may be repeated
    #[arg(short = 'x', long = "command", value_name = "SCRIPT")]
    scripts: Vec<PathBuf>,
    /// Then carry out this command; may be repeated
    #[arg(short, long = "eval-command", visible_alias = "ex", value_name = "COMMAND")]
    eval: Vec<String>,
    /// Leave after those, or with status 2 at the first that is wrong. Without any, read them from stdin
    #[arg(long)]
    batch: bool,
    /// Speak the Debug Adapter Protocol on stdin and stdout
    #[arg(long, conflicts_with_all = ["batch", "scripts", "eval"])]
    dap: bool,
    #[command(flatten)]
    emulation: Emulation,
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        let status = match error {
            Error::Usage(_) => Status::Usage,
            Error::Incomplete(_) => Status::Incomplete,
            Error::Interrupted => Status::signal(libc::SIGINT),
        };
        Self { status, message: error.to_string() }
    }
}

extern "C" fn interrupt(_signal: c_int) {
    CONTROL.interrupt.store(true, SeqCst);
}

impl Debug {
    pub fn execute(self) -> Result<Status, Failure> {
        let open = |path: &PathBuf| File::open(path).map_err(|error| Failure::file("read", path, error));
        let scripts = self.scripts.iter().map(open).collect::<Result<Vec<_>, _>>()?;
        let (file, Settings { checks, threads, seed }) = (&self.selection.file, self.emulation.settings());
        let reel = Reel {
            tape: Arc::new(file.open()?),
            name: file.path.display().to_string(),
            launch: self.selection.launch,
            source: self.selection.source()?,
            options: Options { checks, threads, seed },
        };
        let mut console = Console::new(Debugger::open(reel, CONTROL.clone())?);
        let first = match &self.finding {
            Some(finding) => console.execute(&format!("goto finding {finding}"))?,
            None if self.batch => String::new(),
            None => console.greeting()?,
        };
        if self.dap {
            let served = dap::serve(console, io::stdin(), &mut io::stdout().lock());
            return Ok(status(
                &served.map_err(|error| Failure::usage(format!("cannot serve the editor: {error}")))?,
            ));
        }
        terminal::print(&first)?;
        let is_typed = !self.batch && io::stdin().is_terminal();
        if is_typed {
            // SAFETY: the handler only stores to an atomic, which exists by now.
            unsafe { libc::signal(libc::SIGINT, interrupt as extern "C" fn(c_int) as libc::sighandler_t) };
        }
        for (script, path) in scripts.into_iter().zip(&self.scripts) {
            self.read(&mut console, &mut BufReader::new(script), &path.display().to_string())?;
        }
        for line in &self.eval {
            self.tolerate(if console.has_quit { Ok(()) } else { carry_out(&mut console, line) })?;
        }
        if is_typed {
            return converse(console);
        } else if !self.batch || self.scripts.is_empty() && self.eval.is_empty() {
            self.read(&mut console, &mut io::stdin().lock(), "stdin")?;
        }
        Ok(status(&console))
    }

    /// Only in batch mode does a wrong command end the debugger.
    fn tolerate(&self, outcome: Result<(), Failure>) -> Result<(), Failure> {
        if let (Err(failure), false) = (&outcome, self.batch) {
            terminal::error(&failure.message);
            return Ok(());
        }
        outcome
    }

    fn read(&self, console: &mut Console, script: &mut dyn BufRead, name: &str) -> Result<(), Failure> {
        for number in 1.. {
            let (mut line, limit) = (Vec::new(), if console.has_quit { 0 } else { MAX_LINE_BYTES });
            match script.take(limit).read_until(b'\n', &mut line) {
                Ok(0) => break,
                Ok(length) if length as u64 == MAX_LINE_BYTES => {
                    return Err(Failure::usage(format!("{name}:{number}: a command has at most 64 KiB")));
                }
                Ok(_) => {}
                Err(error) => return Err(Failure::usage(format!("cannot read {name}: {error}"))),
            }
            let placed = |failure: Failure| Failure {
                message: format!("{name}:{number}: {}", failure.message),
                ..failure
            };
            // Some editors end lines with a carriage return alone.
            for line in String::from_utf8_lossy(&line).split('\r') {
                self.tolerate(if console.has_quit {
                    Ok(())
                } else {
                    carry_out(console, line).map_err(placed)
                })?;
            }
        }
        Ok(())
    }
}

fn status(console: &Console) -> Status {
    if console.debugger.is_incomplete { Status::Incomplete } else { Status::Clean }
}

fn carry_out(console: &mut Console, line: &str) -> Result<(), Failure> {
    CONTROL.interrupt.store(false, SeqCst);
    terminal::print(&console.execute(line)?)
}

struct Words(RefCell<Console>);

impl Completer for Words {
    type Candidate = String;

    fn complete(&self, line: &str, at: usize, _: &Context) -> rustyline::Result<(usize, Vec<String>)> {
        Ok(self.0.borrow_mut().complete(&line[..at]))
    }
}

impl rustyline::hint::Hinter for Words {
    type Hint = String;
}
impl rustyline::highlight::Highlighter for Words {}
impl rustyline::validate::Validator for Words {}
impl rustyline::Helper for Words {}

/// Where what was typed is kept from one time to the next.
fn history_file() -> Option<PathBuf> {
    let named = |variable| std::env::var_os(variable).map(PathBuf::from).filter(|path| path.is_absolute());
    let directory =
        named("XDG_STATE_HOME").or_else(|| Some(named("HOME")?.join(".local/state")))?.join("warptape");
    std::fs::create_dir_all(&directory).ok().map(|()| directory.join("history"))
}

fn converse(console: Console) -> Result<Status, Failure> {
    let broken = |error: ReadlineError| Failure::usage(format!("cannot read the terminal: {error}"));
    let config =
        Config::builder().completion_type(CompletionType::List).auto_add_history(true).max_history_size(1000);
    let mut editor =
        Editor::<Words, DefaultHistory>::with_config(config.map_err(broken)?.build()).map_err(broken)?;
    editor.set_helper(Some(Words(RefCell::new(console))));
    let history = history_file();
    history.iter().for_each(|path| _ = editor.load_history(path));
    while editor.helper().is_some_and(|words| !words.0.borrow().has_quit) {
        let line = match editor.readline(PROMPT) {
            Ok(line) => line,
            Err(ReadlineError::Interrupted) => continue,
            Err(ReadlineError::Eof) => break,
            Err(error) => return Err(broken(error)),
        };
        history.iter().for_each(|path| _ = editor.append_history(path));
        let Some(mut console) = editor.helper().map(|words| words.0.borrow_mut()) else { break };
        let line = if line.trim().is_empty() { console.repeat().unwrap_or_default() } else { line };
        if let Err(failure) = line.lines().try_for_each(|line| carry_out(&mut console, line)) {
            terminal::error(&failure.message);
        }
    }
    Ok(editor.helper().map_or(Status::Clean, |words| status(&words.0.borrow())))
}
