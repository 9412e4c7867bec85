//! Counts the lanes that load from memory, by source line.

use std::collections::HashMap;

use warptape::tools::{AccessKind, Instruction, PerTile, Tool, Tools};
use warptape::{Options, Tape};

fn loads() -> Tool {
    Tool::new("loads", |kernel, on| {
        let sums = PerTile::<HashMap<usize, u64>>::default();
        let tiles = sums.clone();
        let is_load = |it: &&Instruction| it.accesses.first().is_some_and(|it| it.kind == AccessKind::Load);
        on.before(kernel.instructions().iter().filter(is_load), move |thread, load| {
            *tiles.of(thread).entry(load.id).or_default() += u64::from(thread.enabled().count_ones());
            Ok(())
        });
        on.kernel_complete(move |kernel, _, report| {
            for (id, lanes) in sums.take().flatten() {
                report.add(&kernel.instructions()[id].location, "loads", lanes);
            }
            Ok(())
        });
        Ok(())
    })
}

pub fn analyse(tape: &str) -> warptape::Result<String> {
    let tools = Tools::new([loads()]);
    Tape::open(tape)?.replay(&Options::new().tools(&tools))?;
    Ok(tools.finish()?.text())
}

fn main() -> warptape::Result<()> {
    print!("{}", analyse(&std::env::args().nth(1).unwrap_or_default())?);
    Ok(())
}
