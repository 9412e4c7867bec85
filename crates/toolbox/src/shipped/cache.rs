//! One cache in front of global memory. It starts each launch empty, allocates on writes, and sees the accesses in
//! the order of the emulator's schedule: group after group.

use std::sync::{Arc, Mutex, PoisonError};

use rustc_hash::FxHashMap;
use warptape_tools::{Result, Space, Tool};

use super::sums::{Sums, accessors, spans};
use crate::options::{Bytes, Options};

/// A set is searched from end to end.
const MAX_WAYS: u64 = 4096;

/// The lines in each set, the most recently used last. Only sets that have been used take room.
#[derive(Default)]
struct Sets(FxHashMap<u64, Vec<u64>>);

impl Sets {
    fn hits(&mut self, line: u64, sets: u64, ways: u64) -> bool {
        let set = self.0.entry(line % sets).or_default();
        let found = set.iter().rposition(|&held| held == line);
        if let Some(leaves) = found.or((set.len() as u64 == ways).then_some(0)) {
            set.remove(leaves);
        }
        set.push(line);
        found.is_some()
    }
}

pub fn cache(options: &mut Options) -> Result<Tool> {
    let Bytes(size) = options.get("size", Bytes(128 << 10), "The bytes that it holds")?;
    let Bytes(line) = options.get("line", Bytes(128), "The bytes of a line")?;
    let ways = options.get("ways", 8, "The lines of a set")?;
    if !line.is_power_of_two() {
        return Err("`line` must be a power of two".into());
    } else if !(1..=MAX_WAYS).contains(&ways) {
        return Err(format!("`ways` must be from 1 to {MAX_WAYS}").into());
    } else if size == 0 || line.checked_mul(ways).is_none_or(|set| !size.is_multiple_of(set)) {
        return Err("`size` must be a multiple of `line` times `ways`".into());
    }
    Ok(Tool::new("cache", move |kernel, on| {
        let (sums, cache) = (Sums::default(), Arc::new(Mutex::new(Sets::default())));
        let (tiles, emptied) = (sums.clone(), cache.clone());
        on.run_serially();
        on.before(accessors(kernel, Space::Global), move |thread, instruction| {
            let mut cache = cache.lock().unwrap_or_else(PoisonError::into_inner);
            for index in 0..instruction.accesses.len() {
                let spans = spans(thread, instruction, index, Space::Global)?;
                let mut lines: Vec<_> = spans.iter().flat_map(|span| span.pieces(line.ilog2())).collect();
                lines.sort_unstable();
                lines.dedup();
                for number in lines {
                    let hit = cache.hits(number, size / line / ways, ways);
                    tiles.add(thread, instruction, [1, hit.into(), (!hit).into()]);
                }
            }
            Ok(())
        });
        on.kernel_end(move |_| {
            *emptied.lock().unwrap_or_else(PoisonError::into_inner) = Sets::default();
            Ok(())
        });
        on.kernel_complete(move |kernel, _, report| {
            sums.report(kernel, ["accesses", "hits", "misses"], report);
            report.ratio("hit_rate", "hits", "accesses");
            Ok(())
        });
        Ok(())
    }))
}
