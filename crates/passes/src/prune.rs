//! Removes block parameters that merge nothing, and code whose results nothing needs.

use warptape_ir::*;

use crate::editor::Editor;

/// A sweep sees through one more level of loops. What deeper nests keep is only slower.
const MAX_SWEEPS: usize = 32;

/// Replaces each parameter and select that can have only one value by that value, then removes the unused
/// parameters, the unused results of atomics, and the unused instructions that are `removable`.
pub fn prune(editor: &mut Editor, removable: impl Fn(&Inst) -> bool) {
    replace_trivial_merges(editor);
    let live = find_live(editor, &removable);
    let blocks = &mut editor.function.blocks;
    let params: Arena<BlockId, Vec<Value>> = blocks.values().map(|block| block.params.clone()).collect();
    for block in blocks.values_mut() {
        block.params.retain(|&param| live[param]);
        block.insts.retain_mut(|inst| {
            let used = inst.results.iter().any(|&result| live[result]);
            if !used && matches!(inst.op, Op::Atomic(_)) {
                inst.results.clear();
            }
            used || !removable(inst)
        });
        for edge in block.end.edges_mut() {
            let mut params = params[edge.to].iter();
            edge.args.retain(|_| params.next().is_some_and(|&param| live[param]));
        }
    }
}

fn replace_trivial_merges(editor: &mut Editor) {
    let mut incoming = editor.incoming();
    let mut merges = Vec::new();
    for block in editor.function.blocks.values() {
        merges.extend(block.params.iter().map(|&param| (param, std::mem::take(&mut incoming[param]))));
        let selects = block.insts.iter().filter(|inst| inst.op == Op::Pure(Pure::Select));
        merges.extend(selects.map(|inst| (inst.results[0], Values::from_slice(&inst.args[1..]))));
    }
    let all = merges.len();
    for _ in 0..MAX_SWEEPS {
        let before = merges.len();
        merges.retain(|(merge, sources)| {
            let mut others =
                sources.iter().map(|&source| editor.resolve(source)).filter(|other| other != merge);
            let only = others.next().filter(|&first| others.all(|other| other == first));
            only.inspect(|&only| editor.replace(*merge, only)).is_none()
        });
        if merges.len() == before {
            break;
        }
    }
    if merges.len() < all {
        editor.settle();
    }
}

fn find_live(editor: &Editor, removable: impl Fn(&Inst) -> bool) -> Arena<Value, bool> {
    let mut needs = editor.incoming();
    let mut work = editor.function.params().to_vec();
    for block in editor.function.blocks.values() {
        work.extend(block.end.operands());
        for inst in &block.insts {
            if removable(inst) {
                inst.results.iter().for_each(|&result| needs[result] = Values::from_slice(&inst.args));
            } else {
                work.extend(&inst.args);
            }
        }
    }
    reach(work, &needs)
}

/// The values in `work`, and all that `links` lead to from them.
pub fn reach(mut work: Vec<Value>, links: &Arena<Value, Values>) -> Arena<Value, bool> {
    let mut reached = Arena::filled(links.len(), false);
    while let Some(value) = work.pop() {
        if !std::mem::replace(&mut reached[value], true) {
            work.extend(&links[value]);
        }
    }
    reached
}
