//! The debugger's words, which are gdb's where gdb has one. A command gives text that is safe for a terminal.

mod data;
mod info;
mod moves;
mod points;
mod table;

use std::str::FromStr;

use warptape_ir::FileId;
use warptape_model::Model;
use warptape_report::escape;

use self::table::{COMMANDS, Command};
use crate::debugger::Debugger;
use crate::error::{Result, refuse};
use crate::expression::Format;

pub struct Console {
    pub debugger: Debugger,
    /// `quit` has been given.
    pub has_quit: bool,
    /// What an empty line does at a terminal.
    repeat: Option<String>,
    /// The launch, the file and the line at which `list` goes on.
    listed: Option<(u64, FileId, u32)>,
    /// Expressions that are shown at each stop.
    displays: Vec<(Format, String)>,
    model: Option<Model>,
    out: String,
}

/// The one of `names` that a word is, or is the start of.
fn pick<'n>(word: &str, names: impl Iterator<Item = &'n str> + Clone, noun: &str) -> Result<&'n str> {
    let word = word.to_ascii_lowercase();
    let begun: Vec<_> = names.clone().filter(|name| name.starts_with(&word)).collect();
    match (begun.iter().find(|&&name| name == word), &begun[..]) {
        (Some(name), _) | (None, [name]) => Ok(name),
        _ if noun == "command" && begun.is_empty() => refuse!("`{word}` is no command; `help` lists them"),
        (None, []) => refuse!("`{word}` is no {noun}; there are {}", names.collect::<Vec<_>>().join(", ")),
        (None, _) if word.is_empty() => refuse!("a {noun} is missing; there are {}", begun.join(", ")),
        (None, _) => refuse!("`{word}` may be {}", begun.join(" or ")),
    }
}

fn command(word: &str) -> Result<&'static Command> {
    let short =
        COMMANDS.iter().find(|command| command.short.iter().any(|short| short.eq_ignore_ascii_case(word)));
    let name =
        short.map_or_else(|| pick(word, COMMANDS.iter().map(|it| it.name), "command"), |it| Ok(it.name))?;
    COMMANDS.iter().find(|command| command.name == name).map_or_else(|| refuse!("`{word}` is no command"), Ok)
}

/// What names the command, which a format may follow at once.
fn first_word(line: &str) -> (&str, &str) {
    line.split_at(
        line.find(|letter: char| letter.is_whitespace() || letter == '/')
            .filter(|&end| end > 0)
            .unwrap_or(line.len()),
    )
}

/// The first word, and the rest.
fn split(text: &str) -> (&str, &str) {
    let (word, rest) = text.split_once(char::is_whitespace).unwrap_or((text, ""));
    (word, rest.trim())
}

fn number<T: FromStr>(text: &str, noun: &str) -> Result<T> {
    match text {
        "" => refuse!("{noun} is missing"),
        _ => text.parse().map_or_else(|_| refuse!("`{text}` is not {noun}"), Ok),
    }
}

fn nothing(text: &str) -> Result<()> {
    if text.is_empty() { Ok(()) } else { refuse!("`{text}` is not expected there") }
}

/// `X[,Y,Z]`
fn global_id(text: &str) -> Result<Vec<u64>> {
    text.trim_start_matches('(')
        .trim_end_matches(')')
        .split(',')
        .map(|id| number(id.trim(), "a global id"))
        .collect()
}

impl Console {
    pub fn new(debugger: Debugger) -> Self {
        Self {
            debugger,
            has_quit: false,
            repeat: None,
            listed: None,
            displays: Vec::new(),
            model: None,
            out: String::new(),
        }
    }

    /// Which launch this is, and where it stands.
    pub fn greeting(&mut self) -> Result<String> {
        self.say(self.debugger.introduction());
        self.show_place("", true).map(|()| std::mem::take(&mut self.out))
    }

    /// Carries out one line. An empty one and a comment do nothing.
    pub fn execute(&mut self, line: &str) -> Result<String> {
        let line = line.trim_matches(|letter: char| letter.is_whitespace() || letter == '\u{feff}');
        if line.is_empty() || line.starts_with('#') {
            return Ok(String::new());
        }
        let (word, rest) = first_word(line);
        (self.out, self.repeat) = Default::default();
        let (command, before) = (command(word)?, (self.debugger.position(), self.debugger.is_fresh));
        if let Err(error) = (command.run)(self, rest.trim()) {
            if self.debugger.launch() == before.0.launch {
                (self.debugger.position, self.debugger.is_fresh) = before;
            }
            return Err(error);
        }
        self.repeat = command.repeats.then(|| if command.name == "list" { "list" } else { line }.to_owned());
        Ok(std::mem::take(&mut self.out))
    }

    pub(crate) fn is_command(line: &str) -> bool {
        command(first_word(line.trim()).0).is_ok()
    }

    /// What an empty line at a terminal stands for.
    pub fn repeat(&self) -> Option<String> {
        self.repeat.clone()
    }

    /// Where the last word of a line starts, and the words that it may become.
    pub fn complete(&mut self, line: &str) -> (usize, Vec<String>) {
        let (first, is_first) = (split(line.trim_start()).0, !line.trim_start().contains([' ', '/']));
        let is_word =
            |letter: char| letter.is_alphanumeric() || "_$%".contains(letter) || is_first && letter == '-';
        let (before, begun) = line.split_at(line.trim_end_matches(is_word).len());
        let owned = |words: &[&str]| words.iter().map(|&word| word.to_owned()).collect();
        let name = command(first.split('/').next().unwrap_or(first)).map_or("", |command| command.name);
        let mut words: Vec<String> = match (name, before.split_whitespace().count()) {
            _ if is_first || name == "help" => {
                COMMANDS.iter().map(|command| command.name.to_owned()).collect()
            }
            ("info", 1) => owned(&info::TOPICS),
            ("goto", 1) => owned(&moves::TARGETS),
            ("break" | "tbreak" | "list", 1) => self
                .debugger
                .kernel()
                .flat
                .debug
                .scopes
                .values()
                .map(|scope| scope.function.to_string())
                .collect(),
            _ => self.debugger.look(|sight| Ok(sight.scope.names())).unwrap_or_default(),
        };
        words.retain(|word| word.starts_with(begun) && escape(word) == *word);
        words.sort();
        words.dedup();
        (before.len(), words)
    }

    fn say(&mut self, line: impl AsRef<str>) {
        self.out += &line.as_ref().split('\t').map(escape).collect::<Vec<_>>().join("\t");
        self.out.push('\n');
    }

    /// A command's last lines.
    fn answer(&mut self, lines: impl IntoIterator<Item = impl AsRef<str>>) -> Result<()> {
        lines.into_iter().for_each(|line| self.say(line));
        Ok(())
    }

    fn help(&mut self, word: &str) -> Result<()> {
        if !word.is_empty() {
            let command = command(split(word).0)?;
            self.say(format!("{} {}", command.name, command.takes).trim_end());
            command.help.lines().for_each(|line| self.say(format!("  {line}")));
            if !command.short.is_empty() {
                self.say(format!("  Also: {}", command.short.join(", ")));
            }
            return Ok(());
        }
        for command in COMMANDS {
            self.say(format!("{:<17} {}", command.name, command.help.lines().next().unwrap_or_default()));
        }
        self.say("`help COMMAND` says more. A command may be cut short, and an empty line repeats a step.");
        Ok(())
    }
}
