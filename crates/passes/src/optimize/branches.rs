//! Removes the blocks that control only passes through.
//!
//! A loop's header always stays: without it two nested loops could become one, and lanes would meet again
//! in other places than the source suggests.

use rustc_hash::FxHashMap;
use warptape_ir::*;

use crate::editor::Editor;

pub fn straighten(editor: &mut Editor) {
    let entries = editor.count_entries();
    for id in editor.function.blocks.ids() {
        while absorb_successor(editor, id, &entries, usize::MAX) {}
    }
    editor.settle();
    skip_empty_blocks(editor);
}

/// Appends to block `id` the one that it jumps to, if nothing else leads there and it is no longer than
/// `longest`.
pub fn absorb_successor(
    editor: &mut Editor,
    id: BlockId,
    entries: &Arena<BlockId, u32>,
    longest: usize,
) -> bool {
    let Terminator::Jump(edge) = &editor.function.blocks[id].end else { return false };
    if entries[edge.to] != 1 || editor.function.blocks[edge.to].insts.len() > longest {
        return false;
    }
    let edge = edge.clone();
    let next = editor.take_block(edge.to);
    for (param, arg) in next.params.into_iter().zip(edge.args) {
        editor.replace(param, arg);
    }
    let block = &mut editor.function.blocks[id];
    block.insts.extend(next.insts);
    (block.end, block.end_site) = (next.end, next.end_site);
    true
}

fn skip_empty_blocks(editor: &mut Editor) {
    let headers = editor.find_headers();
    let blocks = &mut editor.function.blocks;
    // Backwards, so that an empty block's own edge already leads past those after it.
    for id in blocks.ids().rev() {
        let mut end = std::mem::replace(&mut blocks[id].end, Terminator::Trap);
        for edge in end.edges_mut() {
            let empty = &blocks[edge.to];
            let Terminator::Jump(onward) = &empty.end else { continue };
            // Only a block in front of a loop can have its parameters used beyond its own edge.
            let feeds_loop = headers[onward.to] && onward.to > edge.to && !empty.params.is_empty();
            if empty.insts.is_empty() && !headers[edge.to] && !feeds_loop {
                let passed: FxHashMap<_, _> = empty.params.iter().zip(&edge.args).collect();
                let args = onward.args.iter().map(|arg| *passed.get(arg).copied().unwrap_or(arg)).collect();
                *edge = Edge { to: onward.to, args };
            }
        }
        blocks[id].end = end;
    }
    editor.settle();
}
