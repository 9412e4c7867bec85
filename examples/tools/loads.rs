//! Counts the lanes that load from memory, by source line.

use std::collections::HashMap;

use warptape::tools::{AccessKind, PerTile, Tool, Tools};
use warptape::{Options, Tape};

fn loads() -> Tool {
    Tool::new("loads", |kernel, on| {
        let sums = PerTile::<HashMap<usize, u64>>::default();
        let tiles = sums.clone();
        let chosen = kernel.accessors().filter(|it| it.accesses[0].kind == AccessKind::Load);
        on.before(chosen, move |thread, load| {
            *tiles.of(thread).entry(load.id).or_default() += u64::from(thread.enabled().count_ones());
            Ok(())
        });
        on.kernel_complete(move |kernel, _, report| {
            for (id, lanes) in sums.take().flatten() {
                report.add(&kernel.instruction(id).ok_or("no such instruction")?.location, "loads", lanes);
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
