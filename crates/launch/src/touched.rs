//! What a launch did with its buffers.

use std::ops::Range;

/// The bytes of one argument's buffer that a launch touched, as sorted ranges from the buffer's start. Each list
/// is cut after [`Self::MAX_RANGES`].
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Touched {
    /// The running number of the buffer.
    pub buffer: Option<u64>,
    pub read: Vec<Range<u64>>,
    pub written: Vec<Range<u64>>,
    /// By atomics of any kind, which are in neither of the other lists.
    pub atomic: Vec<Range<u64>>,
}

impl Touched {
    pub const MAX_RANGES: usize = 1 << 14;
}
