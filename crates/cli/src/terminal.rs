//! warptape's own words. Unlike `eprintln!`, nothing here panics on a closed pipe or passes on an escape.

use std::env;
use std::io::{self, ErrorKind, IsTerminal, Write};

use warptape_report::escape;

use crate::status::Failure;

/// Whether stderr is a terminal that understands escape sequences.
pub fn is_interactive() -> bool {
    io::stderr().is_terminal() && env::var_os("TERM").is_none_or(|name| name != "dumb")
}

pub fn has_colour() -> bool {
    is_interactive() && env::var_os("NO_COLOR").is_none_or(|value| value.is_empty())
}

/// Writes text that is already safe to stderr.
pub fn write(text: &str) {
    _ = io::stderr().write_all(text.as_bytes());
}

/// Writes a command's result, which is already safe, to stdout. A reader may stop early.
pub fn print(text: &str) -> Result<(), Failure> {
    stream(|out| out.write_all(text.as_bytes()))
}

/// As [`print`], for a result that is too large to hold.
pub fn stream(write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<(), Failure> {
    let mut out = io::BufWriter::new(io::stdout().lock());
    match write(&mut out).and_then(|()| out.flush()) {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => {
            Err(Failure::usage(format!("cannot write to stdout: {error}")))
        }
        _ => Ok(()),
    }
}

/// JSON that is safe on a terminal, with a final newline.
pub fn json(value: &serde_json::Value) -> String {
    warptape_report::escape_json(format!("{value:#}\n"))
}

/// `warptape: TEXT` on stderr.
pub fn say(text: &str) {
    write(&format!("warptape: {}\n", text.lines().map(escape).collect::<Vec<_>>().join("\n  ")));
}

pub fn warn(text: &str) {
    say(&format!("warning: {text}"));
}

pub fn error(text: &str) {
    say(&format!("error: {text}"));
}

/// What a stranger's kernel printed, safe for a terminal.
pub fn printed(bytes: &[u8]) -> String {
    let cells = |line: &str| line.split('\t').map(escape).collect::<Vec<_>>().join("\t");
    String::from_utf8_lossy(bytes).split('\n').map(cells).collect::<Vec<_>>().join("\n")
}
