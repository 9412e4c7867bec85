//! Gives each access the token of the object that its pointer came from.
//!
//! A token follows its pointer through `PtrAdd`, selects and block parameters. Any other pointer (loaded,
//! or made from an integer) is a root, whose object the engine finds by its address.

use rustc_hash::FxHashMap;
use warptape_ir::*;

use crate::editor::{Editor, inst};
use crate::prune::prune;

pub fn drop_tokens(inst: &mut Inst) {
    for place in 0..inst.op.places() {
        inst.args.remove(place + 1);
    }
}

/// Moves the instructions without arguments that are `chosen` to the start of the entry, one of each.
pub fn gather_in_entry(editor: &mut Editor, site: SiteId, chosen: impl Fn(&Op) -> bool) {
    let mut found = Vec::new();
    for block in editor.function.blocks.values_mut() {
        found.extend(block.insts.extract_if(.., |inst| chosen(&inst.op)));
    }
    let mut first = FxHashMap::default();
    found.retain_mut(|inst| {
        let value = *first.entry(inst.op.clone()).or_insert(inst.results[0]);
        editor.replace(inst.results[0], value);
        inst.site = site;
        value == inst.results[0]
    });
    editor.function.blocks[Function::ENTRY].insts.splice(0..0, found);
    editor.settle();
}

/// `prologue` is the site of what goes before the kernel's first instruction.
pub fn track(editor: &mut Editor, prologue: SiteId) {
    gather_in_entry(editor, prologue, |op| matches!(op, Op::VarAddr(_) | Op::SlotAddr(_)));
    let first_token = Value::from_index(editor.function.values.len());
    let mut tokens: Arena<Value, Value> = editor.function.values.ids().collect();
    let is_pointer: Arena<Value, bool> =
        editor.function.values.values().map(|info| info.ty == Type::Ptr).collect();
    let pointers =
        |values: &[Value]| -> Values { values.iter().copied().filter(|&value| is_pointer[value]).collect() };

    for id in editor.function.blocks.ids() {
        let mut block = editor.take_block(id);
        let mut out = Vec::with_capacity(block.insts.len());
        if id == Function::ENTRY {
            let fixed = editor.function.values.iter().filter(|(_, info)| info.kind != ValueKind::Computed);
            let given: Vec<Value> =
                block.params.iter().copied().chain(fixed.map(|(value, _)| value)).collect();
            for root in pointers(&given) {
                tokens[root] = editor.emit(&mut out, prologue, Op::ObjectOf, &[root], Type::I32);
            }
        } else {
            for param in pointers(&block.params) {
                tokens[param] = editor.computed(Type::I32);
                block.params.push(tokens[param]);
            }
        }
        for Inst { op, mut args, results, site } in std::mem::take(&mut block.insts) {
            for place in (0..op.places()).rev() {
                args.insert(place + 1, tokens[args[place]]);
            }
            out.push(inst(op.clone(), &args, &results, site));
            for pointer in pointers(&results) {
                tokens[pointer] = match op {
                    Op::Pure(Pure::PtrAdd) => tokens[args[0]],
                    Op::Pure(Pure::Select) => {
                        let args = [args[0], tokens[args[1]], tokens[args[2]]];
                        editor.emit(&mut out, site, op.clone(), &args, Type::I32)
                    }
                    _ => editor.emit(&mut out, site, Op::ObjectOf, &[pointer], Type::I32),
                };
            }
        }
        for edge in block.end.edges_mut() {
            edge.args.extend(pointers(&edge.args).iter().map(|&pointer| tokens[pointer]));
        }
        editor.function.blocks[id] = Block { insts: out, ..block };
    }
    editor.function.tracks_objects = true;
    prune(editor, |inst| inst.results.first().is_some_and(|&result| result >= first_token));
}
