//! Handles are numbers that point nowhere and are never reused, so one that has been destroyed is still
//! known.

/// Any handle, or a device address.
pub type Handle = u64;

#[derive(Clone, Copy)]
pub enum Kind {
    Context,
    Stream,
    Event,
    Module,
    Function,
    Graph,
    Other,
    Link,
}

/// Above where programs are loaded, and below the addresses of `space`.
const FIRST: u64 = 0x2e00_0000_0000;
const KIND_SHIFT: u32 = 40;
const ALIGNMENT: u64 = 16;

impl Kind {
    pub const fn handle(self, number: u64) -> Handle {
        FIRST + ((self as u64) << KIND_SHIFT) + number * ALIGNMENT
    }

    /// 0 for what is no handle of this kind.
    pub fn number(self, handle: Handle) -> u64 {
        let offset = handle.wrapping_sub(self.handle(0));
        if offset >> KIND_SHIFT == 0 && offset.is_multiple_of(ALIGNMENT) { offset / ALIGNMENT } else { 0 }
    }
}
