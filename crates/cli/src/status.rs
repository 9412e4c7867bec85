//! Exit statuses, and failures that end a command.

use std::fmt::Display;
use std::path::Path;

pub const HELP: &str = "\
Exit status:
  0  nothing wrong (`run` and `record` pass on the program's own status)
  1  an error was found, or results differ
  2  bad usage, or a file that cannot be read
  3  something could not be emulated or recorded, so the answer is incomplete";

/// In rising order of precedence.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Status {
    Clean,
    /// A launch was cut short, and nothing else tells of it.
    Interrupted,
    /// The program's own status, or 128 plus a signal's number.
    Own(u8),
    Incomplete,
    Errors,
    Usage,
}

impl Status {
    pub fn signal(signal: i32) -> Self {
        Self::Own(128 + signal as u8)
    }

    /// The status when both hold.
    pub fn or(self, other: Self) -> Self {
        self.max(other)
    }
}

impl From<Status> for u8 {
    fn from(status: Status) -> Self {
        match status {
            Status::Clean => 0,
            Status::Own(code) => code,
            Status::Errors => 1,
            Status::Usage => 2,
            Status::Incomplete | Status::Interrupted => 3,
        }
    }
}

#[derive(Debug)]
pub struct Failure {
    pub status: Status,
    pub message: String,
}

impl Failure {
    /// The user's fault, or a file's.
    pub fn usage(message: impl Display) -> Self {
        Self { status: Status::Usage, message: message.to_string() }
    }

    /// Our gap, or the machine's.
    pub fn incomplete(message: impl Display) -> Self {
        Self { status: Status::Incomplete, message: message.to_string() }
    }

    /// `cannot VERB PATH: CAUSE`
    pub fn file(verb: &str, path: &Path, cause: impl Display) -> Self {
        Self::usage(format!("cannot {verb} {}: {cause}", path.display()))
    }
}
