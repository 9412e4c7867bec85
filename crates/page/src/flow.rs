//! The model's part of the page, cut down from the JSON that `info` prints.

use std::collections::BTreeMap;

use serde_json::{Value, json};
use warptape_model::{Model, Topic};
use warptape_report::counted;

use crate::section::Section;
use crate::{EVENT_BYTES, Parts, REMARK_BYTES};

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

pub fn buffer(mut all: Value) -> Value {
    let kept = ["number", "name", "size", "access", "state", "where", "part_of", "uploads", "downloads"];
    kept.into_iter().map(|key| (key, all[key].take())).collect()
}

/// One for each name, since some programs make a kernel for each launch. Its uses are `[buffer, reads, writes]`.
pub fn kernels(model: &Model) -> Vec<Value> {
    #[derive(Default)]
    struct Kernel {
        first: u64,
        launches: u64,
        uses: BTreeMap<u64, [bool; 2]>,
    }
    /// More than the graph can show.
    const MAX_USES: usize = 2000;
    let mut all = BTreeMap::<String, Kernel>::new();
    for kernel in model.elements(Topic::Kernels) {
        let number = |of: &Value| of.as_u64().unwrap_or(0);
        let name = kernel["name"].as_str().unwrap_or_default().to_owned();
        let joined =
            all.entry(name).or_insert(Kernel { first: number(&kernel["number"]), ..Kernel::default() });
        joined.launches += number(&kernel["launches"]);
        for used in items(&kernel["buffers"]) {
            let direction = used["direction"].as_str().unwrap_or_default();
            let [reads, writes] = joined.uses.entry(number(&used["number"])).or_default();
            *reads |= direction.contains("read");
            *writes |= direction.contains("write");
        }
    }
    let mut all: Vec<_> = all.into_iter().collect();
    all.sort_by_key(|(_, kernel)| (kernel.launches == 0, kernel.first));
    let value = |(name, kernel): (String, Kernel)| {
        let uses =
            kernel.uses.iter().take(MAX_USES).map(|(buffer, [reads, writes])| json!([buffer, reads, writes]));
        json!({"name": name, "launches": kernel.launches, "uses": uses.collect::<Value>()})
    };
    all.into_iter().map(value).collect()
}

/// An event is `[number, what, microseconds, their count, launch, waits]`, where `what` indexes all that it has
/// in common with its repeats.
pub fn events(model: &Model, left_out: &mut Vec<String>) -> Parts {
    let (mut events, mut shared) =
        (Section::new(EVENT_BYTES * 2 / 3), Section::new(EVENT_BYTES / 3 + REMARK_BYTES));
    let mut flow = model.flow_elements();
    while let Some(event) = flow.next() {
        let numbers = |key: &str| items(&event[key]).map(|it| it["number"].clone()).collect::<Value>();
        let what = json!({
            "kind": event["kind"], "failed": event["status"] != "ok", "where": event["where"],
            "text": if event["launch"].is_null() { &event["text"] } else { &event["kernels"][0]["name"] },
            "buffers": numbers("buffers"),
        });
        let [entered, returned] = ["entered", "returned"].map(|key| event[key].as_u64().unwrap_or(0) / 1000);
        let waits: Value = items(&event["waits"]).take(8).cloned().collect();
        let row = |what| {
            json!([event["number"], what, entered, returned.saturating_sub(entered), event["launch"], waits])
        };
        if shared.share(&what).and_then(|what| events.push(&row(what))).is_none() {
            let lost = counted(1 + flow.count() as u64, "event");
            left_out.push(format!("{lost}, from e{} on, did not fit", event["number"]));
            break;
        }
    }
    vec![("events", events.finish()), ("doings", shared.finish())]
}
