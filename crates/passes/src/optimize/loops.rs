//! Moves invariant operations out of loops, and gives each loop one way back to its header.

use warptape_ir::cfg::Graph;
use warptape_ir::*;

use crate::editor::{self, Editor};

pub fn hoist_invariants(editor: &mut Editor) {
    let (graph, (_, loops)) = (Graph::new(&editor.function), editor.dominators_and_loops());
    for (id, each) in loops.all().iter() {
        let sources = graph.predecessors(each.header).iter().copied();
        funnel(editor, each.header, &sources.filter(|&from| !loops.contains(id, from)).collect::<Vec<_>>());
    }
    editor.settle();

    // Each header's immediate dominator is now a block of its own in front of the loop.
    let (dominators, loops) = editor.dominators_and_loops();
    let mut homes = editor.per_value(Function::ENTRY);
    for id in editor.function.blocks.ids() {
        let block = &mut editor.function.blocks[id];
        block.params.iter().for_each(|&param| homes[param] = id);
        for inst in std::mem::take(&mut block.insts) {
            let mut home = id;
            while let Some(around) = loops.innermost(home)
                && let Some(before) = dominators.immediate(loops.all()[around].header)
                && super::is_pure(&inst)
                && !inst.args.iter().any(|&arg| loops.contains(around, homes[arg]))
            {
                home = before;
            }
            inst.results.iter().for_each(|&result| homes[result] = home);
            editor.function.blocks[home].insts.push(inst);
        }
    }
}

/// With several ways back, the lanes that took an early one would start the next turn without the others.
pub fn unify_latches(editor: &mut Editor) {
    let (_, loops) = editor.dominators_and_loops();
    for each in loops.all().values().filter(|each| each.latches.len() > 1) {
        funnel(editor, each.header, &each.latches);
    }
    editor.settle();
}

/// Leads the edges from `sources` to `target` through one new block.
fn funnel(editor: &mut Editor, target: BlockId, sources: &[BlockId]) {
    let params = editor.function.blocks[target].params.clone();
    let params: Vec<Value> = params.into_iter().map(|param| editor.computed(editor.type_of(param))).collect();
    let blocks = &mut editor.function.blocks;
    let jump = Terminator::Jump(Edge { to: target, args: params.clone() });
    let funnel = blocks.push(editor::block(params, jump, blocks[target].end_site));
    for &source in sources {
        for edge in blocks[source].end.edges_mut().into_iter().filter(|edge| edge.to == target) {
            edge.to = funnel;
        }
    }
}
