//! Finds the powers of two by which a kernel divides its first id, as in `id % 32` and `id / 32`. A batch whose
//! first axis is cut there keeps both results as formulas.

use warptape_ir::{Arena, Function, Op, Pure, Query, Value, cfg};
use warptape_launch::MAX_GROUP_SIZE;

use crate::isa::CHUNK;

/// In the order of their first use. Smaller ones would part the lanes of a chunk, which gains nothing.
pub fn cuts(function: &Function) -> Vec<u32> {
    let mut is_id: Arena<Value, bool> = Arena::filled(function.values.len(), false);
    let mut cuts = Vec::new();
    for inst in cfg::layout(function).into_iter().flat_map(|id| &function.blocks[id].insts) {
        let of_id = inst.args.iter().any(|&arg| is_id[arg]);
        let cut = match (&inst.op, inst.args.get(1).and_then(|&by| function.constant(by))) {
            (Op::Query(Query::LocalId(0) | Query::GlobalId(0)), _) => None,
            _ if !of_id => continue,
            (Op::Pure(Pure::Add | Pure::Trunc | Pure::ZeroExtend | Pure::SignExtend), _) => None,
            (Op::Pure(Pure::DivU | Pure::DivS | Pure::RemU | Pure::RemS), Some(by)) => Some(by),
            (Op::Pure(Pure::ShrU | Pure::ShrS), Some(count)) => Some(1 << (count % 64)),
            (Op::Pure(Pure::And), Some(mask)) => {
                1u64.checked_shl(mask.trailing_ones().max(mask.trailing_zeros()))
            }
            _ => continue,
        };
        match cut.map(u32::try_from) {
            None => is_id[inst.results[0]] = true,
            Some(Ok(cut)) if cut.is_power_of_two() && (CHUNK as u32..MAX_GROUP_SIZE).contains(&cut) => {
                cuts.extend((!cuts.contains(&cut)).then_some(cut));
            }
            Some(_) => {}
        }
    }
    cuts
}
