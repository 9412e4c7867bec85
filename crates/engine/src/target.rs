//! The bytes that the lanes of an access touch.
//!
//! This is what keeps a kernel inside its memory: a [`Target`] names only lanes whose bytes all lie within
//! its object, and memory is touched through nothing else.

use crate::isa::CHUNK;
use crate::mask::{Lanes, MAX_CHUNKS, MAX_LANES, Ones};
use crate::plan::{Object, ObjectId};

/// Where the lanes' accesses start, from the start of their object.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Spots {
    /// All at this offset.
    Same(usize),
    /// Each chunk's first lane at [`Offsets::starts`], and the others this many bytes apart.
    Rows(isize),
    /// At [`Offsets::lanes`].
    Scattered,
}

#[repr(C, align(64))]
pub struct Offsets {
    pub lanes: [u64; MAX_LANES],
    pub starts: [i64; MAX_CHUNKS],
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Intent {
    Read,
    Write,
    /// Both, in one step.
    Update,
}

/// The part of an access that goes to one object and may be made.
#[derive(Clone, Copy)]
pub struct Target<'a> {
    pub id: ObjectId,
    pub object: &'a Object,
    pub lanes: &'a Lanes,
    pub spots: Spots,
    pub bytes: usize,
}

impl Target<'_> {
    #[inline(always)]
    pub fn offset(&self, lane: usize, offsets: &Offsets) -> usize {
        match self.spots {
            Spots::Same(offset) => offset,
            Spots::Rows(stride) => {
                (offsets.starts[lane / CHUNK] as isize + (lane % CHUNK) as isize * stride) as usize
            }
            Spots::Scattered => offsets.lanes[lane] as usize,
        }
    }

    /// Its bytes, as few ranges of offsets.
    #[inline(always)]
    pub fn each_range(&self, offsets: &Offsets, mut visit: impl FnMut(usize, usize)) {
        if let Spots::Same(offset) = self.spots {
            return visit(offset, offset + self.bytes);
        }
        let (mut from, mut to) = (0, 0);
        for chunk in self.lanes.span() {
            let bits = self.lanes.mask().chunks()[chunk];
            let (bits, bytes) = match self.spots {
                Spots::Rows(stride) if bits == u16::MAX && stride == self.bytes as isize => {
                    (1, CHUNK * self.bytes)
                }
                Spots::Rows(0) => (bits & bits.wrapping_neg(), self.bytes),
                _ => (bits, self.bytes),
            };
            for lane in Ones(bits.into()) {
                let offset = self.offset(chunk * CHUNK + lane, offsets);
                if offset < from || offset > to {
                    if from < to {
                        visit(from, to);
                    }
                    (from, to) = (offset, offset);
                }
                to = to.max(offset + bytes);
            }
        }
        if from < to {
            visit(from, to);
        }
    }
}
