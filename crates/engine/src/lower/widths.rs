//! Finds how finely a kernel cuts up each object. One that it touches only in aligned vectors needs only one
//! cell of the race screen for each.

use rustc_hash::FxHashMap;

use super::Draft;
use crate::code::{Action, Input, Root};

/// For each root, or `None` for pointers of unknown origin: the greatest power of two that divides the
/// alignment and the length of all its accesses.
pub fn widths(draft: &Draft) -> Vec<(Option<Root>, u64)> {
    let mut all = FxHashMap::default();
    for node in draft.sections.iter().flat_map(|section| &section.nodes) {
        let root = || match draft.inputs[node.uses[2]] {
            Some(Input::Token(root)) => Some(root),
            _ => None,
        };
        let (root, bits) = match node.action {
            Action::Load(transfer) | Action::Store(transfer) | Action::Atomic(transfer, _) => {
                (root(), transfer.bytes() | u64::from(transfer.align))
            }
            Action::Copy([to, from]) => (None, (to | from).into()),
            Action::Fill(align) => (None, align.into()),
            _ => continue,
        };
        *all.entry(root).or_insert(0) |= bits;
    }
    all.into_iter().map(|(root, bits): (_, u64)| (root, bits & bits.wrapping_neg())).collect()
}
