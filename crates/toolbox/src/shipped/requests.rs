//! What one warp's access costs the memory system, as NVIDIA's programming guide describes it.

use warptape_tools::{AccessKind, LANES, Result, Space, Tool};

use super::sums::{Span, Sums, accessors, spans};
use crate::options::{Bytes, Options};

/// Banks are four bytes wide.
const WORD_SHIFT: u32 = 2;
const MAX_BANKS: u64 = 64;
/// The widest access of one instruction. A longer one is taken to be several.
const WIDEST: u64 = 16;

pub fn coalescing(options: &mut Options) -> Result<Tool> {
    let Bytes(sector) = options.get("sector", Bytes(32), "The unit in which global memory is moved")?;
    if !sector.is_power_of_two() {
        return Err("`sector` must be a power of two".into());
    }
    Ok(Tool::new("coalescing", move |kernel, on| {
        let sums = Sums::default();
        let tiles = sums.clone();
        on.before(accessors(kernel, Space::Global), move |thread, instruction| {
            for (index, access) in instruction.accesses.iter().enumerate() {
                let mut spans = spans(thread, instruction, index, Space::Global)?;
                if spans.is_empty() {
                    continue;
                }
                spans.sort_unstable_by_key(|span| span.address);
                let sectors = distinct(&spans, sector.ilog2());
                let wasted = sectors - distinct(&spans, 0).div_ceil(sector);
                let is_load = access.kind == AccessKind::Load;
                tiles.add(
                    thread,
                    instruction,
                    if is_load { [1, sectors, 0, 0, wasted] } else { [0, 0, 1, sectors, wasted] },
                );
            }
            Ok(())
        });
        on.kernel_complete(move |kernel, _, report| {
            sums.report(
                kernel,
                ["loads", "load_sectors", "stores", "store_sectors", "excess_sectors"],
                report,
            );
            report.ratio("sectors_per_load", "load_sectors", "loads");
            report.ratio("sectors_per_store", "store_sectors", "stores");
            Ok(())
        });
        Ok(())
    }))
}

/// How many different pieces are touched by spans that are in the order of their addresses.
fn distinct(spans: &[Span], shift: u32) -> u64 {
    let (mut count, mut next) = (0, 0);
    for pieces in spans.iter().map(|span| span.pieces(shift)) {
        let end = u128::from(*pieces.end()) + 1;
        count += end.saturating_sub(next.max((*pieces.start()).into())) as u64;
        next = next.max(end);
    }
    count
}

pub fn banks(options: &mut Options) -> Result<Tool> {
    let banks = options.get("banks", 32, "How many there are, each four bytes wide")?;
    if !(1..=MAX_BANKS).contains(&banks) {
        return Err(format!("`banks` must be from 1 to {MAX_BANKS}").into());
    }
    Ok(Tool::new("banks", move |kernel, on| {
        let sums = Sums::default();
        let tiles = sums.clone();
        on.before(accessors(kernel, Space::Shared), move |thread, instruction| {
            for (index, access) in instruction.accesses.iter().enumerate() {
                let mut spans = spans(thread, instruction, index, Space::Shared)?;
                spans.iter_mut().for_each(|span| span.bytes = span.pieces(0).end() - span.address + 1);
                while !spans.is_empty() {
                    let (passes, least) = passes(&spans, banks, access.kind != AccessKind::Atomic);
                    let (is_load, conflicts) = (access.kind == AccessKind::Load, passes - least);
                    let row =
                        if is_load { [1, conflicts, 0, 0, passes] } else { [0, 0, 1, conflicts, passes] };
                    tiles.add(thread, instruction, row);
                    spans.retain_mut(|span| {
                        (span.address, span.bytes) =
                            (span.address.wrapping_add(WIDEST), span.bytes.saturating_sub(WIDEST));
                        span.bytes > 0
                    });
                }
            }
            Ok(())
        });
        on.kernel_complete(move |kernel, _, report| {
            sums.report(kernel, ["loads", "load_conflicts", "stores", "store_conflicts", "passes"], report);
            Ok(())
        });
        Ok(())
    }))
}

/// The passes that the first [`WIDEST`] bytes of each span take, and the fewest that they could. As many lanes
/// go together as would fill the banks; those that want the same word share a pass if it `broadcasts`.
fn passes(spans: &[Span], banks: u64, broadcasts: bool) -> (u64, u64) {
    let width = spans.iter().map(|span| span.bytes.min(WIDEST)).max().unwrap_or(1).next_power_of_two();
    let together = ((banks << WORD_SHIFT) / width.max(1 << WORD_SHIFT)).clamp(1, LANES as u64) as usize;
    let (mut passes, mut least, mut words) = (0, 0, Vec::with_capacity(2 * LANES));
    for phase in spans.chunk_by(|a, b| a.lane / together == b.lane / together) {
        words.clear();
        words.extend(
            phase.iter().flat_map(|span| Span { bytes: span.bytes.min(WIDEST), ..*span }.pieces(WORD_SHIFT)),
        );
        if broadcasts {
            words.sort_unstable();
            words.dedup();
        }
        let mut wanted = [0; MAX_BANKS as usize];
        words.iter().for_each(|word| wanted[(word % banks) as usize] += 1);
        (passes, least) = (passes + wanted.into_iter().max().unwrap_or(0), least + 1);
    }
    (passes, least)
}
