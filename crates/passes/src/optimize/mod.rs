//! Makes a flattened kernel cheaper to interpret, where every instruction, block and block argument costs
//! a dispatch.

mod branches;
mod duplicate;
mod fold;
mod loops;
mod number;
mod selects;
mod thread;
mod unroll;

use warptape_ir::*;

use crate::Refusal;
use crate::editor::{Editor, Poison};
use crate::objects::gather_in_entry;
use crate::promote::{Addresses, promote};
use crate::prune::prune;

/// Each round takes time in proportion to the kernel, and sees through one more level of nested scopes or
/// loops. Stopping early costs only speed.
const MAX_ROUNDS: usize = 16;

pub fn run(editor: &mut Editor, prologue: SiteId, by_value: &[(Value, u64)]) -> Result<(), Refusal> {
    let mut allowance = unroll::MAX_GROWTH;
    for round in 0..MAX_ROUNDS {
        gather_in_entry(editor, prologue, is_leaf);
        simplify(editor, by_value)?;
        if round + 1 == MAX_ROUNDS || !unroll::unroll(editor, &mut allowance) {
            break;
        }
        promote(editor, by_value)?;
    }
    gather_in_entry(editor, prologue, is_leaf);
    loops::hoist_invariants(editor);
    clean(editor);
    loops::unify_latches(editor);
    prune(editor, is_pure);
    Ok(())
}

fn simplify(editor: &mut Editor, by_value: &[(Value, u64)]) -> Result<(), Refusal> {
    clean(editor);
    // Folding may have made indices constant.
    promote(editor, by_value)?;
    clean(editor);
    for _ in 0..MAX_ROUNDS {
        // Threading goes first: a select would hide the constants that it looks for.
        if thread::thread_jumps(editor) {
            promote(editor, by_value)?;
        } else if !selects::convert_branches(editor) {
            break;
        }
        clean(editor);
    }
    Ok(())
}

/// The passes that only ever shrink a function.
fn clean(editor: &mut Editor) {
    for _ in 0..MAX_ROUNDS {
        let before = editor.size();
        number::number_values(editor);
        remove_dead_code(editor);
        branches::straighten(editor);
        if editor.size() >= before {
            break;
        }
    }
}

pub fn remove_dead_code(editor: &mut Editor) {
    let addresses = Addresses::new(&editor.function);
    let mut faultless = editor.per_value(false);
    for inst in editor.function.blocks.values().flat_map(|block| &block.insts) {
        if let (Op::Load(_), (Some(_), _)) = (&inst.op, addresses.spans(&editor.function, inst)) {
            faultless[inst.results[0]] = true;
        }
    }
    // A load whose uses have been folded away, as in `0 * x`, must still be seen to read undefined bits.
    let keeps_loads = editor.poison == Poison::Trusted;
    prune(editor, |inst| match inst.op {
        Op::Bind { .. } | Op::ObjectOf | Op::LoadPoison(_) => true,
        Op::Load(_) => faultless[inst.results[0]] && !keeps_loads,
        _ => is_pure(inst),
    });
}

/// An operation without arguments that gives a work-item the same value all through a launch.
pub fn is_leaf(op: &Op) -> bool {
    matches!(op, Op::Query(_) | Op::VarAddr(_) | Op::SlotAddr(_))
}

fn is_pure(inst: &Inst) -> bool {
    matches!(inst.op, Op::Pure(_)) || is_leaf(&inst.op)
}
