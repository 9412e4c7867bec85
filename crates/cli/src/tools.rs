//! `--tool`, for the commands that take it.

use std::ffi::OsString;
use std::fs;
use std::path::Path;

use warptape_findings::Unsupported;
use warptape_report::{Report, counted, escape};
use warptape_toolbox::{RESULTS, SECTION, Spec};
use warptape_tools::{Results, Session};

use crate::program::Program;
use crate::status::{Failure, Status};
use crate::terminal;

#[derive(clap::Args)]
pub struct ToolOptions {
    /// Run an analysis: a shipped one, or a shared library. May be repeated. `--tool list` describes them
    #[arg(long = "tool", value_name = "NAME_OR_PATH[:KEY=VALUE,...]")]
    tools: Vec<String>,
}

fn parse<'a>(texts: impl IntoIterator<Item = &'a String>) -> Result<Vec<Spec>, Failure> {
    texts.into_iter().map(|text| text.parse().map_err(Failure::usage)).collect()
}

impl ToolOptions {
    /// Nothing if no tool is asked for. Call it before the work, so that a wrong one costs no run.
    pub fn load(&self) -> Result<Option<Session>, Failure> {
        let tools: Result<Vec<_>, _> = parse(&self.tools)?.iter().map(Spec::load).collect();
        Ok(Some(tools.map_err(Failure::usage)?).filter(|tools| !tools.is_empty()).map(Session::new))
    }

    /// These tools, unless the user has named others.
    pub fn or(self, tools: &[&str]) -> Self {
        if self.tools.is_empty() {
            Self { tools: tools.iter().map(|&it| it.to_owned()).collect() }
        } else {
            self
        }
    }

    /// Has each process of the program load them for itself.
    pub fn pass_on(&self, program: &Program) -> Result<(), Failure> {
        if self.tools.is_empty() {
            return Ok(());
        }
        let passed = program.host.set_section(SECTION, &parse(&self.tools)?);
        passed
            .map_err(|error| Failure::incomplete(format!("cannot pass the tools on to the program: {error}")))
    }
}

/// Answers `--tool list`, if the command line has that. It needs none of the command's other arguments.
pub fn list(command: clap::Command, words: &[OsString]) -> Option<Result<Status, Failure>> {
    let matches = command.ignore_errors(true).try_get_matches_from(words).ok()?;
    let specs = parse(matches.subcommand()?.1.try_get_many("tools").ok()??).ok()?;
    let (lists, named): (Vec<_>, Vec<_>) = specs.into_iter().partition(Spec::is_list);
    let specs = if named.is_empty() { warptape_toolbox::shipped().collect() } else { named };
    let show = |spec: &Spec| {
        let text = spec.describe().map_err(Failure::usage)?;
        terminal::print(&text.lines().map(|line| escape(line) + "\n").collect::<String>())
    };
    (!lists.is_empty()).then(|| specs.iter().try_for_each(show).map(|()| Status::Clean))
}

/// Adds what the processes of a run have left in the relay's directory.
pub fn gather(session: &mut Session, directory: &Path, report: &mut Report) {
    let paths = fs::read_dir(directory).into_iter().flatten().flatten().map(|entry| entry.path());
    let mut paths: Vec<_> = paths.filter(|path| path.extension().is_some_and(|end| end == RESULTS)).collect();
    paths.sort();
    let read = |path| serde_json::from_slice(&fs::read(path).ok()?).ok();
    let whole = paths.iter().filter_map(read).map(|results| session.absorb(results)).count();
    if whole < paths.len() {
        let message = format!(
            "cannot give tools' results for {} that ended by a signal, by `_exit` or during a launch; use --record, and \
             replay the tape",
            counted((paths.len() - whole) as u64, "process")
        );
        report.add_unsupported(Unsupported { message, kernel: None, launch: None, location: None });
    }
}

/// Says which tools have failed.
pub fn status(results: &Results) -> Status {
    results
        .failures()
        .iter()
        .inspect(|failure| terminal::error(failure))
        .fold(Status::Clean, |_, _| Status::Usage)
}
