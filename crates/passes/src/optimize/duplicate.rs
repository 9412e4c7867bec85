//! Copies of blocks. A value that is used outside its region goes through a new slot, which every copy
//! writes; promotion then finds where the copies have to be merged.

use rustc_hash::FxHashMap;
use warptape_ir::*;

use crate::editor::{Editor, SPILL, for_each_definition, for_each_use, for_each_use_at_end, inst};

/// Leaves no value of a region in use outside it. `regions` names a block's region, if it is in one.
pub fn seal(editor: &mut Editor, regions: &Arena<BlockId, Option<BlockId>>) {
    let mut homes = editor.per_value(None);
    for id in regions.ids() {
        for_each_definition(&mut editor.function.blocks[id], |value| homes[*value] = regions[id]);
    }
    let mut slots: Arena<Value, Option<SlotId>> = editor.per_value(None);
    for id in regions.ids() {
        let mut block = editor.take_block(id);
        let mut reload = |value: &mut Value, out: &mut Vec<Inst>, site| {
            if homes[*value].is_some() && homes[*value] != regions[id] {
                let ty = editor.type_of(*value);
                let slot = *slots[*value].get_or_insert_with(|| editor.temporary(ty.bytes().into()));
                let address = editor.emit(out, site, Op::SlotAddr(slot), &[], Type::Ptr);
                *value = editor.emit(out, site, Op::Load(SPILL), &[address], ty);
            }
        };
        for mut inst in std::mem::take(&mut block.insts) {
            inst.args.iter_mut().for_each(|arg| reload(arg, &mut block.insts, inst.site));
            block.insts.push(inst);
        }
        for_each_use_at_end(&mut block.end, |value| reload(value, &mut block.insts, block.end_site));
        editor.function.blocks[id] = block;
    }
    // Nothing outside the region runs before a block's end, so that is soon enough.
    for id in regions.ids().filter(|&id| regions[id].is_some()) {
        let mut block = editor.take_block(id);
        let mut spilled = Vec::new();
        for_each_definition(&mut block, |value| {
            spilled.extend(slots.get(*value).and_then(|slot| Some((*value, (*slot)?))))
        });
        for (value, slot) in spilled {
            let address = editor.emit(&mut block.insts, block.end_site, Op::SlotAddr(slot), &[], Type::Ptr);
            block.insts.push(inst(Op::Store(SPILL), &[address, value], &[], block.end_site));
        }
        editor.function.blocks[id] = block;
    }
}

/// Adds `blocks` to the function with new values, and gives the id of the first; the others follow it.
/// Their edges are left as they are.
pub fn add_copies(editor: &mut Editor, mut blocks: Vec<Block>) -> BlockId {
    let first = BlockId::from_index(editor.function.blocks.len());
    let mut renamed = FxHashMap::default();
    for block in &mut blocks {
        for_each_definition(block, |value| {
            let new = editor.computed(editor.type_of(*value));
            renamed.insert(std::mem::replace(value, new), new);
        });
    }
    for mut block in blocks {
        for_each_use(&mut block, |value| *value = *renamed.get(value).unwrap_or(value));
        editor.function.blocks.push(block);
    }
    first
}
