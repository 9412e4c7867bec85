//! Each launch's geometry and arguments.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use serde_json::{Value, json};
use warptape_calls::{LaunchId, Value as Argument};
use warptape_replay::{Halt, Programs};
use warptape_report::counted;
use warptape_tape::Listed;

use crate::code::Codes;
use crate::section::Section;
use crate::{LAUNCH_BYTES, Page, Parts};

pub struct Listing {
    pub parts: Parts,
    pub listed: BTreeSet<LaunchId>,
    /// The first and the last launch of each kernel.
    pub landmarks: Vec<LaunchId>,
}

/// A launch is `[number, kind, values, new NaNs]`, where `kind` indexes all that it has in common with its repeats,
/// and `values` are its arguments that are not buffers.
pub fn list(
    page: &Page,
    programs: &mut Programs,
    notable: &[LaunchId],
    nans: &BTreeMap<LaunchId, u64>,
    left_out: &mut Vec<String>,
) -> Result<Listing, Halt> {
    let (mut launches, mut kinds) = (Section::new(LAUNCH_BYTES / 2), Section::new(LAUNCH_BYTES / 2));
    let (mut codes, mut listed, mut ends) = (Codes::new(), BTreeSet::new(), BTreeMap::new());
    let (mut seen, mut is_full) = (HashSet::new(), false);
    for id in notable.iter().copied().chain(page.catalog.launches()).filter(|&id| seen.insert(id)) {
        let Some(launch) = page.catalog.launch(id)? else { continue };
        let code = codes.of(&launch, programs, page.counts.get(&id))?;
        let line = page.model.user_frame(launch.begun.call.site).and_then(|frame| frame.line.as_ref());
        let Listed { launch: geometry, begun, memory, .. } = &launch;
        let buffer = |arg: &Option<Argument>| arg.as_ref().and_then(Argument::buffer).filter(|it| it.0 != 0);
        let kind = json!({
            "kernel": begun.kernel, "code": code.index, "global": geometry.global, "local": geometry.local,
            "where": line.map(|it| json!({"file": it.file, "line": it.line})),
            "buffers": geometry.args.iter().map(buffer).collect::<Vec<_>>(),
            "omitted": memory.as_ref().and_then(|it| it.after.as_ref()).err().map(ToString::to_string),
        });
        let values = geometry.args.iter().enumerate().filter(|it| buffer(it.1).is_none());
        let values: Value =
            values.map(|(position, arg)| spell(arg, code.scalars.get(position).copied().flatten())).collect();
        let row = |kind| json!([id, kind, values, nans.get(&id).unwrap_or(&0)]);
        is_full = kinds.share(&kind).and_then(|kind| launches.push(&row(kind))).is_none();
        if is_full {
            break;
        }
        listed.insert(id);
        let [first, last] = ends.entry(launch.begun.kernel).or_insert([id; 2]);
        (*first, *last) = (id.min(*first), id.max(*last));
    }
    if is_full {
        let lost = counted((page.catalog.launches().len() - listed.len()) as u64, "launch");
        left_out.push(format!("{lost} did not fit; --launch N puts one in"));
    }
    let mut parts = vec![("launches", launches.finish()), ("kinds", kinds.finish())];
    parts.extend(codes.finish(left_out));
    Ok(Listing { parts, listed, landmarks: ends.into_values().flatten().collect() })
}

fn spell(argument: &Option<Argument>, element: Option<warptape_data::Element>) -> String {
    match argument {
        Some(Argument::Bytes(bytes)) => warptape_data::spell_bytes(bytes, element),
        Some(Argument::Local { size }) => format!("{} of local memory", counted(*size, "byte")),
        Some(Argument::Pointer { offset, .. }) => format!("{offset:#x}"),
        Some(Argument::Sampler(sampler)) => format!("sampler {sampler}"),
        Some(Argument::Null) => "null".into(),
        Some(Argument::Buffer(_)) | None => "not known".into(),
    }
}
