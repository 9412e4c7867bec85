//! Why a request was not carried out. The position is then as it was.

/// The texts may hold a user's text, unescaped.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    /// A wrong command, expression, line or thread, or a file that cannot be read.
    #[error("{0}")]
    Usage(String),
    /// Our gap or the tape's.
    #[error("{0}")]
    Incomplete(String),
    #[error("interrupted")]
    Interrupted,
}

pub type Result<T> = std::result::Result<T, Error>;

/// An `Err` of [`Error::Usage`], with the arguments of `format!`.
macro_rules! refuse {
    ($($text:tt)*) => { Err($crate::error::Error::Usage(format!($($text)*))) };
}
pub(crate) use refuse;
