//! The contents of buffers, for as many launches as fit: those that matter most, then others spread evenly.
//!
//! A small buffer is there byte for byte. A larger one is a grid, whose cells hold their most alarming element.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::ops::Range;

use base64::Engine;
use serde_json::{Value, json};
use warptape_calls::LaunchId;
use warptape_data::{Array, Element, Grid, folded_width};
use warptape_replay::{Halt, Operand, Programs, Role, operands};
use warptape_report::{counted, size, thousands};
use warptape_tape::{Content, Listed, Tape};

use crate::section::Section;
use crate::{PICTURE_BYTES, Page, Parts};

/// The largest buffer that is there whole, and the same in a launch that the user asked for.
const EXACT_BYTES: usize = 256 << 10;
const WANTED_EXACT_BYTES: usize = 1 << 20;
/// The cells along a side of a grid.
const GRID_SIDE: usize = 128;
/// No further launch is begun once so much has been read, which takes some seconds.
const MAX_READ: usize = 1 << 30;
/// Of one launch.
const MAX_BUFFERS: usize = 32;

struct Studio<'a> {
    tape: &'a Tape,
    pictures: Section,
    /// By the contents that a picture is made from, their range, and how they are read.
    taken: HashMap<([Content; 2], Range<usize>, Framing), usize>,
    read: usize,
    has_grids: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Framing {
    element: Element,
    /// Elements in a row.
    width: usize,
    is_exact: bool,
}

pub fn take(
    page: &Page,
    programs: &mut Programs,
    notable: &[LaunchId],
    listed: &BTreeSet<LaunchId>,
    left_out: &mut Vec<String>,
    progress: &mut dyn FnMut(&str, f64),
) -> Result<Parts, Halt> {
    let kept: Vec<_> = page.catalog.kept().collect();
    // Counting with the bits reversed halves the gaps again and again.
    let mut spread: Vec<_> = kept.iter().copied().enumerate().collect();
    spread.sort_by_key(|(nth, _)| nth.reverse_bits());
    let (tape, mut sheets) = (page.catalog.tape(), Section::new(PICTURE_BYTES / 8));
    let pictures = Section::new(PICTURE_BYTES - PICTURE_BYTES / 8);
    let mut studio = Studio { tape, pictures, taken: HashMap::new(), read: 0, has_grids: false };
    let (mut seen, mut shown, mut crowded) = (HashSet::new(), 0, 0);
    let order = notable.iter().copied().chain(spread.into_iter().map(|it| it.1));
    for id in order.filter(|id| listed.contains(id) && seen.insert(*id)) {
        progress(
            "drawing buffers",
            (studio.read as f64 / MAX_READ as f64).max(shown as f64 / kept.len() as f64),
        );
        let is_wanted = page.wanted.contains(&id);
        if studio.read > MAX_READ && !is_wanted {
            break;
        }
        let Some(launch @ Listed { memory: Ok(_), .. }) = page.catalog.launch(id)? else { continue };
        let sheet = studio.sheet(&launch, programs, is_wanted)?;
        match sheet.and_then(|(sheet, is_crowded)| sheets.push(&json!([id, sheet])).map(|_| is_crowded)) {
            Some(is_crowded) => (shown, crowded) = (shown + 1, crowded + u64::from(is_crowded)),
            None => break,
        }
    }
    if shown < kept.len() {
        let (lost, all) = (thousands((kept.len() - shown) as u64), counted(kept.len() as u64, "launch"));
        left_out
            .push(format!("the buffers' contents are left out for {lost} of {all}; --launch N puts one in"));
    }
    if crowded > 0 {
        left_out.push(format!("only {MAX_BUFFERS} buffers are shown for {}", counted(crowded, "launch")));
    }
    if studio.has_grids {
        let limit = size(EXACT_BYTES as u64);
        left_out.push(format!("buffers over {limit} are shrunk; `warptape print` has every value"));
    }
    Ok(vec![("sheets", sheets.finish()), ("pictures", studio.pictures.finish())])
}

impl Studio<'_> {
    /// None if it does not fit; else also whether it has too many buffers.
    fn sheet(
        &mut self,
        launch: &Listed,
        programs: &mut Programs,
        is_wanted: bool,
    ) -> Result<Option<(Value, bool)>, Halt> {
        let Ok(memory) = &launch.memory else { return Ok(None) };
        let contents = |operand: &Operand| {
            (
                memory.inputs.regions[operand.region].before,
                memory.after.as_ref().ok().map(|it| it[operand.region]),
            )
        };
        let mut all = operands(memory);
        all.retain(|it| !it.is_repeat && !it.range.is_empty());
        let is_idle = |it: &Operand| matches!(contents(it), (before, Some(after)) if before == after);
        all.sort_by_key(|it| (is_idle(it), it.role == Role::Reached));
        let mut sheet = Vec::new();
        for operand in all.iter().take(MAX_BUFFERS) {
            let (description, (before, after)) = (programs.describe(memory, operand)?, contents(operand));
            let element = description.element().unwrap_or(Element::U8);
            let len = operand.range.len() / element.size();
            let per_item = (description.stride() / element.size()).max(1);
            let row = description.row_bytes.map(|bytes| bytes / element.size());
            let width = row.unwrap_or_else(|| guess_width(len, per_item, &launch.launch.global));
            let is_exact = operand.range.len() <= if is_wanted { WANTED_EXACT_BYTES } else { EXACT_BYTES };
            let framing = Framing { element, width: width.clamp(1, len.max(1)), is_exact };
            let wanted = [
                Some([before; 2]),
                after.map(|after| [after; 2]),
                after.filter(|&after| !is_exact && after != before).map(|after| [before, after]),
            ];
            let mut indices = [None; 3];
            for (index, contents) in indices.iter_mut().zip(wanted) {
                let Some(contents) = contents else { continue };
                let Some(taken) = self.picture(contents, operand, framing)? else { return Ok(None) };
                *index = Some(taken);
            }
            let is_typed = description.element().is_some();
            sheet.push(json!([
                operand.buffer,
                description.name,
                element.name(),
                is_typed,
                framing.width,
                indices
            ]));
        }
        Ok(Some((sheet.into(), all.len() > MAX_BUFFERS)))
    }

    /// Of one content given twice, or of the change between two.
    fn picture(
        &mut self,
        contents: [Content; 2],
        operand: &Operand,
        framing: Framing,
    ) -> Result<Option<usize>, Halt> {
        let Framing { element, width, is_exact } = framing;
        let key = (
            contents,
            operand.range.clone(),
            if is_exact { Framing { element: Element::U8, width: 0, is_exact } } else { framing },
        );
        if let Some(&index) = self.taken.get(&key) {
            return Ok(Some(index));
        }
        let bytes = operand.read(self.tape, contents[1])?;
        self.read += bytes.len();
        self.has_grids |= !is_exact;
        let array = Array::new(&bytes, element);
        let grid = |grid: Grid, says: String| {
            // A single has room for what a colour and a label can show.
            let narrow =
                |it: f64| if it.is_finite() { it.clamp(f32::MIN.into(), f32::MAX.into()) } else { it } as f32;
            let cells: Vec<_> =
                grid.cells.iter().flat_map(|it| narrow(it.unwrap_or(0.0)).to_le_bytes()).collect();
            json!({"bytes": pack(&cells), "len": array.len(), "columns": grid.columns, "step": grid.step, "says": says})
        };
        let picture = if is_exact {
            json!({"bytes": pack(&bytes)})
        } else if contents[0] == contents[1] {
            let heights = array.values().map(|it| it.height());
            grid(Grid::of(heights, array.len(), width, GRID_SIDE), array.statistics().to_string())
        } else {
            let (old, mut changed) = (operand.read(self.tape, contents[0])?, 0);
            let change = |(old, new): (&[u8], &[u8])| {
                changed += u64::from(old != new);
                if old == new { 0.0 } else { change(element.read(old).height(), element.read(new).height()) }
            };
            let changes =
                old.chunks_exact(element.size()).zip(bytes.chunks_exact(element.size())).map(change);
            let changes = Grid::of(changes, array.len(), width, GRID_SIDE);
            grid(changes, format!("{} of {} changed", thousands(changed), thousands(array.len() as u64)))
        };
        let index = self.pictures.push(&picture);
        self.taken.extend(index.map(|index| (key, index)));
        Ok(index)
    }
}

/// Never 0, and NaN only if the new value is.
fn change(old: f64, new: f64) -> f64 {
    match new - old {
        _ if new.is_nan() => f64::NAN,
        by if by.is_nan() => f64::INFINITY,
        by => by.abs().max(f32::MIN_POSITIVE.into()).copysign(by),
    }
}

/// Nothing records a buffer's shape, but a launch in two dimensions usually has it.
fn guess_width(len: usize, per_item: usize, global: &[u64]) -> usize {
    let of_launch = global.first().filter(|_| global.iter().skip(1).any(|&it| it > 1));
    let of_launch = of_launch.map(|&items| (items as usize).saturating_mul(per_item));
    let square = Some(len.isqrt()).filter(|side| side * side == len && len > 16);
    let fits = |&width: &usize| width > 1 && len.is_multiple_of(width) && len / width <= 64 * width;
    of_launch.filter(fits).or(square).unwrap_or_else(|| folded_width(len))
}

fn pack(bytes: &[u8]) -> String {
    base64::engine::general_purpose::STANDARD.encode(miniz_oxide::deflate::compress_to_vec_zlib(bytes, 3))
}
