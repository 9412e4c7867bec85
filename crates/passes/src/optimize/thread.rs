//! Jump threading: an edge that decides the branch at the end of a small block leads past that branch. This
//! undoes clang's clean-up blocks, through which every way out of a scope passes, and the values of `&&`
//! and `||`.

use rustc_hash::FxHashMap;
use warptape_ir::*;

use super::duplicate::{add_copies, seal};
use crate::editor::{Editor, edge_taken, evaluate};

/// The most instructions that are copied for one edge. All are pure.
const MAX_COPIED: usize = 4;

/// Whether anything changed. If so, the caller must promote the slots that this leaves.
pub fn thread_jumps(editor: &mut Editor) -> bool {
    let headers = editor.find_headers();
    let mut regions = editor.per_block(None);
    let mut decided = Vec::new();
    for (id, block) in editor.function.blocks.iter() {
        for (index, edge) in block.end.edges().into_iter().enumerate().filter(|(_, edge)| !headers[edge.to]) {
            let implied = match block.end {
                Terminator::Branch { condition, .. } => Some((condition, u64::from(index == 0))),
                _ => None,
            };
            if let Some(bits) = decide(&editor.function, edge, implied) {
                regions[edge.to] = Some(edge.to);
                decided.push((id, index, edge.to, bits));
            }
        }
    }
    if decided.is_empty() {
        return false;
    }
    seal(editor, &regions);
    // Backwards, so that a copy inherits the edges that its original has had threaded.
    for group in decided.chunk_by(|a, b| a.0 == b.0).rev() {
        let mut copies = Vec::new();
        for &(_, _, to, bits) in group {
            let Block { params, insts, end, end_site } = &editor.function.blocks[to];
            let end = edge_taken(end, bits).cloned().map_or_else(|| end.clone(), Terminator::Jump);
            let copy = Block { params: params.clone(), insts: insts.clone(), end, end_site: *end_site };
            copies.push(add_copies(editor, vec![copy]));
        }
        let mut edges = editor.function.blocks[group[0].0].end.edges_mut();
        for (&(_, index, ..), copy) in group.iter().zip(copies) {
            edges[index].to = copy;
        }
    }
    editor.settle();
    true
}

/// The operand of the branch that `edge` leads to, if taking the edge fixes it. `implied` is a value known
/// from the branch that the edge belongs to.
fn decide(function: &Function, edge: &Edge, implied: Option<(Value, u64)>) -> Option<u64> {
    let block = &function.blocks[edge.to];
    let (Terminator::Branch { condition: operand, .. } | Terminator::Switch { value: operand, .. }) =
        block.end
    else {
        return None;
    };
    if block.insts.len() > MAX_COPIED || !block.insts.iter().all(super::is_pure) {
        return None;
    }
    let passed =
        |arg: Value| function.constant(arg).or(implied.filter(|known| known.0 == arg).map(|known| known.1));
    let params = block.params.iter().zip(&edge.args).filter_map(|(&param, &arg)| Some((param, passed(arg)?)));
    let mut known: FxHashMap<Value, u64> = implied.into_iter().chain(params).collect();
    for inst in &block.insts {
        known.extend(
            evaluate(function, inst, |value| known.get(&value).copied()).map(|bits| (inst.results[0], bits)),
        );
    }
    known.get(&operand).copied()
}
