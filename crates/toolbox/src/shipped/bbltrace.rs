//! Lists the blocks that each warp enters, in order, with its active lanes.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use serde_json::json;
use warptape_tools::{Report, Result, Tool};

use crate::options::Options;

/// The text shows this many different sequences, and this many blocks of each.
const SHOWN_SEQUENCES: usize = 8;
const SHOWN_BLOCKS: usize = 40;

#[derive(Default)]
struct Traces {
    launch: u64,
    entries: u64,
    /// The blocks and the masks, by launch and thread.
    all: BTreeMap<(u64, u64), (Vec<usize>, Vec<u32>)>,
}

fn lock(traces: &Mutex<Traces>) -> MutexGuard<'_, Traces> {
    traces.lock().unwrap_or_else(PoisonError::into_inner)
}

pub fn bbltrace(options: &mut Options) -> Result<Tool> {
    let limit = options.get("limit", 100_000u64, "The most entries that are kept for a kernel")?;
    Ok(Tool::new("bbltrace", move |kernel, on| {
        let traces = Arc::new(Mutex::new(Traces::default()));
        let (begun, filled) = (traces.clone(), traces.clone());
        // So that the limit cuts at the same place on every run.
        on.run_serially();
        on.count_instructions();
        on.kernel_begin(move |launch| {
            lock(&begun).launch = launch.number();
            Ok(())
        });
        on.before(kernel.instructions().iter().filter(|it| it.offset == 0), move |thread, instruction| {
            let traces = &mut *lock(&filled);
            traces.entries += 1;
            if traces.entries <= limit {
                let (blocks, masks) = traces.all.entry((traces.launch, thread.id())).or_default();
                blocks.push(instruction.block);
                masks.push(thread.mask());
            }
            Ok(())
        });
        on.kernel_complete(move |kernel, counts, report| {
            report.columns(&["entries", "lanes"]);
            for block in kernel.blocks() {
                let (count, at) = (counts.block(block), block.lines.first().cloned());
                let line = at.as_ref().map(|at| format!(" (line {})", at.line)).unwrap_or_default();
                for (column, amount) in [("entries", count.threads), ("lanes", count.lanes)] {
                    report.add(&at, column, amount);
                    report.add_to("blocks", &format!("{}{line}", block.id), column, amount);
                }
            }
            list(&lock(&traces), limit, report);
            Ok(())
        });
        Ok(())
    }))
}

fn list(traces: &Traces, limit: u64, report: &mut Report) {
    let (mut listed, mut sequences) = (Vec::new(), BTreeMap::<_, u64>::new());
    for ((launch, thread), (blocks, masks)) in &traces.all {
        listed.push(json!({"launch": launch, "thread": thread, "blocks": blocks, "masks": masks}));
        *sequences.entry(blocks).or_default() += 1;
    }
    report.lists.insert("traces".into(), listed);
    let mut sequences: Vec<_> = sequences.into_iter().collect();
    sequences.sort_by_key(|&(_, warps)| std::cmp::Reverse(warps));
    for (blocks, warps) in sequences.iter().take(SHOWN_SEQUENCES) {
        let shown: Vec<_> = blocks.iter().take(SHOWN_BLOCKS).map(usize::to_string).collect();
        let more = if blocks.len() > SHOWN_BLOCKS {
            format!(" ... ({} blocks)", blocks.len())
        } else {
            String::new()
        };
        let who = if *warps == 1 { "1 warp runs".to_owned() } else { format!("{warps} warps run") };
        report.notes.push(format!("{who} {}{more}", shown.join(" ")));
    }
    if sequences.len() > SHOWN_SEQUENCES {
        report.notes.push(format!("the JSON has all {} different sequences", sequences.len()));
    }
    if traces.entries > limit {
        report
            .notes
            .push(format!("the sequences stop after {limit} of {} entries; raise `limit`", traces.entries));
    }
}
