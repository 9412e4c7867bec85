//! The tools that need only the engine's counters.

use warptape_tools::{Block, Counts, Instruction, Kernel, Operations, Report, Result, Tool};

use crate::options::Options;

/// A tool that reports on each instruction that ran.
fn each_instruction(
    name: &str,
    columns: &'static [&str],
    add: fn(&Instruction, &Counts, &mut Report),
) -> Tool {
    Tool::new(name, move |_, on| {
        on.count_instructions();
        on.kernel_complete(move |kernel, counts, report| {
            report.columns(columns);
            ran(kernel, counts).for_each(|instruction| add(instruction, counts, report));
            Ok(())
        });
        Ok(())
    })
}

fn ran<'k>(kernel: &'k Kernel, counts: &Counts) -> impl Iterator<Item = &'k Instruction> {
    kernel.instructions().iter().filter(|instruction| counts.instruction(instruction).threads > 0)
}

pub fn icount(_: &mut Options) -> Result<Tool> {
    Ok(each_instruction("icount", &["instructions", "lanes"], |instruction, counts, report| {
        let count = counts.instruction(instruction);
        report.add(&instruction.location, "instructions", count.threads);
        report.add(&instruction.location, "lanes", count.lanes);
    }))
}

pub fn imix(_: &mut Options) -> Result<Tool> {
    let columns = &["instructions", "integer", "float", "memory", "control", "other"];
    Ok(each_instruction("imix", columns, |instruction, counts, report| {
        let threads = counts.instruction(instruction).threads;
        for column in ["instructions", kind(instruction)] {
            report.add(&instruction.location, column, threads);
            report.add_to("opcodes", &instruction.opcode, column, threads);
        }
    }))
}

fn kind(instruction: &Instruction) -> &'static str {
    match instruction.operations {
        _ if !instruction.accesses.is_empty() => "memory",
        _ if instruction.is_branch => "control",
        operations if floats(operations) > 0 => "float",
        operations if operations.integer > 0 => "integer",
        _ => "other",
    }
}

pub fn floats(operations: Operations) -> u64 {
    u64::from(operations.half) + u64::from(operations.float) + u64::from(operations.double)
}

pub fn ops(_: &mut Options) -> Result<Tool> {
    const COLUMNS: &[&str] = &["operations", "integer", "half", "float", "double"];
    Ok(each_instruction("ops", COLUMNS, |instruction, counts, report| {
        let Operations { integer, half, float, double, .. } = instruction.operations;
        let each = [integer + half + float + double, integer, half, float, double];
        for (column, each) in COLUMNS.iter().zip(each).filter(|&(_, each)| each > 0) {
            report.add(&instruction.location, column, u64::from(each) * counts.enabled(instruction).lanes);
        }
    }))
}

/// Its successors, and one more if lanes may end there.
pub fn ways_out(kernel: &Kernel, block: &Block) -> usize {
    block.successors.len() + usize::from(kernel.instructions()[block.instructions.end - 1].ends_thread)
}

pub fn divergence(_: &mut Options) -> Result<Tool> {
    Ok(Tool::new("divergence", |_, on| {
        on.count_branches();
        on.kernel_complete(|kernel, counts, report| {
            report.columns(&["branches", "splits", "instructions", "lanes"]);
            report.ratio("lanes_per_instruction", "lanes", "instructions");
            for instruction in ran(kernel, counts) {
                let (block, at) = (&kernel.blocks()[instruction.block], &instruction.location);
                let count = counts.instruction(instruction);
                report.add(at, "instructions", count.threads);
                report.add(at, "lanes", count.lanes);
                // One that has no place is the compiler's own, and sorts lanes that a real branch has split.
                if instruction.id + 1 == block.instructions.end && ways_out(kernel, block) > 1 && at.is_some()
                {
                    let ways: u64 =
                        (0..ways_out(kernel, block)).map(|way| counts.way(block, way).threads).sum();
                    report.add(at, "branches", count.threads);
                    report.add(at, "splits", ways.saturating_sub(count.threads));
                }
            }
            Ok(())
        });
        Ok(())
    }))
}
