//! Counts the bits that change when an instruction writes its results. Each lane has a register for each of PTX's,
//! or for each of LLVM's values, and all start as zero.

use rustc_hash::FxHashMap;
use warptape_tools::{LANES, Lanes, Result, Tool, Type, lanes_of};

use super::sums::Sums;
use crate::options::Options;

#[derive(Default)]
struct Registers(FxHashMap<usize, Lanes>);

pub fn toggle(_: &mut Options) -> Result<Tool> {
    Ok(Tool::new("toggle", |kernel, on| {
        let mut numbers = FxHashMap::default();
        let mut registers = Vec::new();
        for instruction in kernel.instructions() {
            let number = |(index, result): (usize, &warptape_tools::Operand)| {
                let next = numbers.len();
                *numbers.entry(result.name.clone().ok_or((instruction.id, index))).or_insert(next)
            };
            registers.push(instruction.results.iter().enumerate().map(number).collect::<Vec<_>>());
        }
        let sums = Sums::default();
        let tiles = sums.clone();
        on.after(
            kernel.instructions().iter().filter(|it| !it.results.is_empty()),
            move |thread, instruction| {
                let (enabled, mut written, mut flipped) = (thread.enabled(), 0, 0);
                for (index, &register) in registers[instruction.id].iter().enumerate() {
                    let new = thread.result(index)?;
                    let old = thread.data::<Registers>().0.entry(register).or_insert([0; LANES]);
                    for lane in lanes_of(enabled) {
                        flipped += (std::mem::replace(&mut old[lane], new[lane]) ^ new[lane]).count_ones();
                    }
                    written += enabled.count_ones() * bits(instruction.results[index].ty);
                }
                tiles.add(thread, instruction, [written.into(), flipped.into()]);
                Ok(())
            },
        );
        on.kernel_complete(move |kernel, _, report| {
            sums.report(kernel, ["bits", "flipped"], report);
            report.ratio("toggle_rate", "flipped", "bits");
            Ok(())
        });
        Ok(())
    }))
}

fn bits(ty: Type) -> u32 {
    match ty {
        Type::I1 => 1,
        Type::I8 => 8,
        Type::I16 | Type::F16 => 16,
        Type::I32 | Type::F32 => 32,
        _ => 64,
    }
}
