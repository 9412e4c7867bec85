//! Counts the NaNs that each launch wrote over other values. It unpacks only the blocks that a launch changed.

use std::collections::BTreeMap;

use warptape_calls::LaunchId;
use warptape_data::{Array, Element};
use warptape_replay::{Halt, Programs, operands};
use warptape_report::size;
use warptape_tape::{Catalog, Likeness, Version};

/// A small tape can describe any amount of change. This much takes some seconds.
const MAX_SCANNED: u64 = 8 << 30;
/// Read at a time.
const PIECE_BYTES: usize = 4 << 20;

pub fn scan(
    catalog: &Catalog,
    programs: &mut Programs,
    left_out: &mut Vec<String>,
    progress: &mut dyn FnMut(&str, f64),
) -> Result<BTreeMap<LaunchId, u64>, Halt> {
    let (tape, launches) = (catalog.tape(), catalog.kept().count());
    let (mut likeness, mut nans, mut scanned) = (Likeness::new([tape; 2]), BTreeMap::new(), 0);
    for (done, id) in catalog.kept().enumerate() {
        progress("looking for NaNs", done as f64 / launches as f64);
        let Some(Ok(memory)) = catalog.launch(id)?.map(|listed| listed.memory) else { continue };
        let Ok(after) = &memory.after else { continue };
        for operand in operands(&memory).iter().filter(|it| !it.is_repeat) {
            let [before, after] = [memory.inputs.regions[operand.region].before, after[operand.region]];
            let element = if before == after { None } else { programs.describe(&memory, operand)?.element() };
            let Some(element) = element.filter(|it| !it.is_integer()) else { continue };
            let (start, width) = (operand.range.start, element.size());
            let versions = [before, after].map(|content| Version { content, earlier: None, start });
            for part in likeness.unequal(versions, operand.range.len()).map_err(|failed| failed.1)? {
                scanned += part.len() as u64;
                if scanned > MAX_SCANNED {
                    let limit = size(MAX_SCANNED);
                    left_out.push(format!(
                        "NaNs were not looked for from launch {id} on, after {limit} of changes"
                    ));
                    return Ok(nans);
                }
                for from in (part.start - part.start % width..part.end).step_by(PIECE_BYTES) {
                    let range = start + from..start + part.end.min(from + PIECE_BYTES);
                    let new = tape.read_part(after, range.clone())?;
                    if has_nan(&new, element) {
                        let old = tape.read_part(before, range)?;
                        let pairs = Array::new(&old, element)
                            .values()
                            .zip(Array::new(&new, element).values())
                            .filter(|(old, new)| new.height().is_nan() && !old.height().is_nan())
                            .count();
                        if pairs > 0 {
                            *nans.entry(id).or_default() += pairs as u64;
                        }
                    }
                }
            }
        }
    }
    Ok(nans)
}

/// With no early exit, so that the loops are vectorised.
fn has_nan(bytes: &[u8], element: Element) -> bool {
    match element {
        Element::F32 => {
            bytes.as_chunks().0.iter().fold(false, |any, &it| any | f32::from_le_bytes(it).is_nan())
        }
        Element::F64 => {
            bytes.as_chunks().0.iter().fold(false, |any, &it| any | f64::from_le_bytes(it).is_nan())
        }
        _ => true,
    }
}
