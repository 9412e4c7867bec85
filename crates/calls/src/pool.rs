//! The blocks that a pool allocator has declared, by their addresses or their offsets.

use std::collections::BTreeMap;
use std::ffi::{CStr, c_char};
use std::ops::Range;

/// The function by which the helper library speaks to the recorder and to the virtual device. Programs keep
/// their copy of that library, so this never changes. Unknown kinds are ignored.
pub type Annotate = unsafe extern "C" fn(kind: u32, handle: u64, size: u64, text: *const c_char);
pub const ANNOTATE: &CStr = c"warptape_annotate";

/// The kinds of [`Annotate`].
pub mod annotation {
    pub const MESSAGE: u32 = 1;
    pub const BEGIN: u32 = 2;
    pub const END: u32 = 3;
    pub const LABEL: u32 = 4;
    pub const ALLOCATED: u32 = 5;
    pub const FREED: u32 = 6;
}

/// Blocks do not overlap: a new one replaces all that it touches.
#[derive(Clone, Debug, Default)]
pub struct Pool(BTreeMap<u64, Block>);

#[derive(Clone, Copy, Debug)]
struct Block {
    end: u64,
    is_free: bool,
}

impl Pool {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// With no size, the block that starts there is freed.
    pub fn declare(&mut self, start: u64, size: Option<u64>) {
        match size {
            Some(0) => {}
            Some(size) => {
                let end = start.saturating_add(size);
                self.forget(start..end);
                self.0.insert(start, Block { end, is_free: false });
            }
            None => self.0.get_mut(&start).into_iter().for_each(|block| block.is_free = true),
        }
    }

    pub fn forget(&mut self, range: Range<u64>) {
        while let Some((&start, _)) =
            self.0.range(..range.end).next_back().filter(|it| it.1.end > range.start)
        {
            self.0.remove(&start);
        }
    }

    /// What a pointer may reach: the live block that it lies in or just after, or nothing in a freed one. None
    /// if the pool has no say.
    pub fn reach(&self, pointer: u64) -> Option<Range<u64>> {
        let mut near = self.0.range(..=pointer).rev().take(2).filter(|it| pointer <= it.1.end);
        let live = near.clone().find(|it| !it.1.is_free).map(|(&start, block)| start..block.end);
        match near.next()? {
            (_, block) if block.is_free && pointer < block.end => Some(pointer..pointer),
            _ => live,
        }
    }
}

#[test]
fn a_pointer_belongs_to_the_block_that_holds_it() {
    let mut pool = Pool::default();
    [(0, 16), (16, 16), (48, 8)].into_iter().for_each(|(start, size)| pool.declare(start, Some(size)));
    assert_eq!([0, 16, 32, 33].map(|at| pool.reach(at)), [Some(0..16), Some(16..32), Some(16..32), None]);
    pool.declare(16, None);
    assert_eq!([15, 20, 32].map(|at| pool.reach(at)), [Some(0..16), Some(20..20), None]);
    pool.declare(8, Some(42));
    assert_eq!([0, 20, 52].map(|at| pool.reach(at)), [None, Some(8..50), None]);
}
