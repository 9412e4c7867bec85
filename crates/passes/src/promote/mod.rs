//! Turns private variables into values.
//!
//! A slot is promoted when its address is used only for accesses at constant offsets, in bounds and aligned.
//! It is cut into *parts* at every boundary of those accesses, and each part becomes an SSA variable. Undefined
//! padding thus stays apart from the members beside it.
//!
//! A copy between a promoted slot and memory stays one access of the same bytes: a load or a store where the
//! parts have one width, and otherwise the same copy, through the slot.

mod detach;
mod merges;
mod parts;
mod rewrite;
mod survey;

use rustc_hash::FxHashSet;
use warptape_ir::*;

pub use self::survey::{Addresses, MAX_SLOT_SIZE};
use crate::Refusal;
use crate::editor::{Editor, Poison};
use crate::prune::prune;

/// A round frees the variables whose addresses were held in those of the round before. A variable behind a
/// longer chain of pointers stays in memory.
const MAX_ROUNDS: usize = 12;

/// `by_value` lists the kernel's parameters that point to a struct's bytes, with their sizes.
pub fn promote(editor: &mut Editor, by_value: &[(Value, u64)]) -> Result<(), Refusal> {
    let mut seen = FxHashSet::default();
    for _ in 0..MAX_ROUNDS {
        prune(editor, |_| false);
        if editor.poison == Poison::Tracked {
            detach::detach(editor);
        }
        let addresses = Addresses::new(&editor.function);
        let parts = parts::Parts::new(&editor.function, &addresses, editor.poison);
        // A slot that a copy still goes through is found again and again, which is no progress.
        let before = seen.len();
        seen.extend(parts.slots());
        if seen.len() == before {
            return Ok(());
        }
        rewrite::rewrite(editor, &addresses, &parts, by_value)?;
    }
    prune(editor, |_| false);
    Ok(())
}
