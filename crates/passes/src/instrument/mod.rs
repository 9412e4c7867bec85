//! Adds to a flattened kernel the instructions that follow a property of its values: that they are
//! undefined, that they are a NaN which the launch made, or that they have wrapped.
//!
//! Each value gets a *shadow* of a few more values, which are zero while there is nothing to say. The
//! kernel's own instructions compute what they did, and its accesses keep their order.

mod decisions;
mod marks;
mod nan;
mod overflow;
mod uninit;
mod weaver;

use warptape_ir::*;

pub use self::marks::{Maker, Mark};
use crate::editor::{Editor, Poison};
use crate::objects::gather_in_entry;
use crate::optimize::is_leaf;

/// What a kernel is made to watch.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Probe {
    /// Undefined values, on trust that every load gives a defined one. A run in which the engine sees
    /// otherwise proves nothing.
    Trusting,
    /// Undefined values, through memory too.
    Tracking,
    /// Whether any NaN is on its way to memory.
    NanScreen,
    /// The NaNs that the launch makes. The engine reports those that reach global memory as it does computed
    /// poison, with a [`Mark`] for an origin.
    Nan,
    /// Wrapped integers.
    Overflow,
}

/// The codes of the probes' [`Op::Report`]s.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sighting {
    // An undefined value is used. The detail is its origin.
    Branch,
    Switch,
    Address,
    Length,
    Printf,
    /// It has no details.
    Nan,
    /// The key is the NaN's mark, and the details are the operands.
    NanMade,
    /// An address has wrapped. The details are its mark and the operands.
    Wrapped,
}

impl Sighting {
    pub fn from_code(code: u32) -> Option<Self> {
        use Sighting::*;
        [Branch, Switch, Address, Length, Printf, Nan, NanMade, Wrapped]
            .into_iter()
            .find(|&sighting| sighting as u32 == code)
    }
}

/// Gives the instructions that marks can name.
pub fn run(editor: &mut Editor, debug: &DebugInfo, prologue: SiteId, probe: Probe) -> Vec<Maker> {
    gather_in_entry(editor, prologue, is_leaf);
    let (makers, poison) = match probe {
        Probe::Trusting | Probe::Tracking => {
            let tracks = probe == Probe::Tracking;
            uninit::run(editor, debug, tracks);
            (Vec::new(), if tracks { Poison::Tracked } else { Poison::Trusted })
        }
        Probe::NanScreen => {
            nan::screen(editor);
            (Vec::new(), Poison::Ignored)
        }
        Probe::Nan => (nan::run(editor), Poison::Tracked),
        Probe::Overflow => (overflow::run(editor, debug), Poison::Tracked),
    };
    editor.poison = poison;
    makers
}
