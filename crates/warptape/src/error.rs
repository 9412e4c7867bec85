//! Failures, by whose fault they are. A bug in a kernel is no failure, but a finding.

use warptape_replay::Halt;

/// What this crate's functions return.
pub type Result<T> = std::result::Result<T, Error>;

/// Why there is no answer. Each holds a whole sentence.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A file cannot be read or written, or is broken.
    #[error("{0}")]
    File(String),
    /// The caller's fault: source that does not compile, arguments that do not fit, a launch that is not there.
    #[error("{0}")]
    Usage(String),
    /// warptape's gap, or the tape's.
    #[error("{0}")]
    Unsupported(String),
}

impl Error {
    /// `file` is what the user calls the tape.
    pub(crate) fn of(halt: impl Into<Halt>, file: &str) -> Self {
        match halt.into() {
            Halt::Tape(error) => Self::File(format!("cannot read {file}: {error}")),
            Halt::Usage(why) => Self::Usage(why),
            Halt::Unsupported(why) => Self::Unsupported(why),
        }
    }
}
