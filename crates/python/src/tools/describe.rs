//! Kernels and counts as plain data.

use serde_json::{Value, json};
use warptape::tools::{Block, Count, Counts, Instruction, Kernel, Language, Location, Operand};

pub fn kernel(kernel: &Kernel) -> Value {
    let block = |it: &Block| json!([it.instructions.start, it.instructions.end, it.successors]);
    let all = |list: &[Instruction]| list.iter().map(instruction).collect::<Value>();
    json!({
        "name": kernel.name(),
        "language": if kernel.language() == Language::Cuda { "cuda" } else { "opencl" },
        "blocks": kernel.blocks().iter().map(block).collect::<Value>(),
        "instructions": all(kernel.instructions()),
        "parts": all(kernel.parts()),
    })
}

fn instruction(it: &Instruction) -> Value {
    let operands =
        |all: &[Operand]| all.iter().map(|it| json!([it.ty.name(), it.name.as_deref()])).collect::<Value>();
    let place = |at: &Option<Location>| at.as_ref().map(|at| json!([&*at.source.name, at.line, at.column]));
    let accesses =
        it.accesses.iter().map(|access| json!([access.kind.name(), access.space.name(), access.bytes]));
    json!({
        "id": it.id,
        "block": it.block,
        "offset": it.offset,
        "opcode": &*it.opcode,
        "location": place(&it.location),
        "listing": place(&it.listing),
        "operands": operands(&it.operands),
        "results": operands(&it.results),
        "accesses": accesses.collect::<Value>(),
        "operations": [it.operations.integer, it.operations.half, it.operations.float, it.operations.double],
        "is_guarded": it.is_guarded,
        "is_branch": it.is_branch,
        "ends_thread": it.ends_thread,
    })
}

type Pair = (u64, u64);
/// Those of each instruction, of its enabled lanes, and of each block's ways.
pub type Counted = (Vec<Pair>, Vec<Pair>, Vec<Vec<Pair>>);

pub fn counts(kernel: &Kernel, counts: &Counts) -> Counted {
    let (pair, all) =
        (|count: Count| (count.threads, count.lanes), || kernel.instructions().iter().chain(kernel.parts()));
    let ways = |block: &Block| (0..=block.successors.len()).map(|way| pair(counts.way(block, way))).collect();
    (
        all().map(|it| pair(counts.instruction(it))).collect(),
        all().map(|it| pair(counts.enabled(it))).collect(),
        kernel.blocks().iter().map(ways).collect(),
    )
}
