//! The report as SARIF 2.1.0. Each kind is a rule; what could not be emulated is a notification of the run.

use std::collections::BTreeSet;

use serde_json::{Value, json};
use warptape_findings::{Finding, Kind, Location};

use crate::words::{circumstances, kind_name, occasion};
use crate::{Report, json::pretty};

const SCHEMA: &str =
    "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json";

impl Report {
    pub fn sarif(&self) -> String {
        let (shown, suppressed) = (self.findings(), self.suppressed());
        let kinds: BTreeSet<Kind> = shown.iter().chain(&suppressed).map(|finding| finding.kind).collect();
        let rules = kinds
            .iter()
            .map(|&kind| json!({"id": kind_name(kind), "shortDescription": {"text": meaning(kind)}}));
        let results = shown.iter().map(|finding| result(finding, json!([])));
        let results = results.chain(suppressed.iter().map(|one| result(one, json!([{"kind": "external"}]))));

        let gaps = self.unsupported().into_iter().map(|gap| {
            let occasion = occasion(gap.launch, gap.kernel.as_deref());
            notification(sentences([Some(gap.message.clone()), occasion]), gap.location.iter())
        });
        let stops = self.interrupted.iter().map(|stop| {
            let text = format!("launch {} of `{}` was interrupted", stop.launch, stop.kernel);
            notification(text, stop.places.iter().flat_map(|place| &place.location))
        });
        let notifications: Vec<_> = gaps.chain(stops).collect();

        pretty(&json!({
            "$schema": SCHEMA,
            "version": "2.1.0",
            "runs": [{
                "tool": {"driver": {
                    "name": "warptape",
                    "version": env!("CARGO_PKG_VERSION"),
                    "rules": rules.collect::<Vec<_>>(),
                }},
                "invocations": [{
                    "executionSuccessful": notifications.is_empty(),
                    "toolExecutionNotifications": notifications,
                }],
                "columnKind": "unicodeCodePoints",
                "results": results.collect::<Vec<_>>(),
                "properties": {"launches": self.launches},
            }],
        }))
    }
}

fn result(finding: &Finding, suppressions: Value) -> Value {
    let parts = [Some(finding.message.clone()), Some(finding.label.clone()), circumstances(finding)];
    let notes = finding.notes.iter().cloned().map(Some);
    let help = finding.help.as_ref().map(|help| format!("help: {help}"));
    let related = (1..).zip(&finding.related).map(|(id, related)| {
        let mut place = location(&related.location);
        place["id"] = json!(id);
        place["message"] = message(if related.label.is_empty() { &related.role } else { &related.label });
        place
    });
    json!({
        "ruleId": kind_name(finding.kind),
        "level": finding.severity,
        "message": message(&sentences(parts.into_iter().chain(notes).chain([help]))),
        "locations": finding.location.iter().map(location).collect::<Vec<_>>(),
        "relatedLocations": related.collect::<Vec<_>>(),
        "occurrenceCount": finding.count.max(1),
        "suppressions": suppressions,
        "properties": {"kernel": finding.kernel, "launch": finding.launch},
    })
}

fn notification<'a>(text: String, places: impl Iterator<Item = &'a Location>) -> Value {
    // The schema wants them distinct.
    let mut places: Vec<_> = places.collect::<BTreeSet<_>>().into_iter().map(location).collect();
    places.dedup();
    json!({"level": "error", "message": message(&text), "locations": places})
}

fn sentences(parts: impl IntoIterator<Item = Option<String>>) -> String {
    parts.into_iter().flatten().filter(|part| !part.is_empty()).collect::<Vec<_>>().join("\n")
}

/// SARIF 3.11.6: `[text](target)` in a message is a link, and `table[i](x)` must not become one.
fn message(text: &str) -> Value {
    json!({"text": text.replace("](", "] (")})
}

fn location(location: &Location) -> Value {
    let mut physical = json!({"artifactLocation": {"uri": uri(&location.file)}});
    if location.line > 0 {
        physical["region"] = json!({"startLine": location.line});
        if let Some(bytes) = (location.column as usize).checked_sub(1) {
            let before = location.source.as_deref().and_then(|line| line.get(..bytes));
            physical["region"]["startColumn"] = json!(before.map_or(bytes, |text| text.chars().count()) + 1);
        }
    }
    let logical = location.function.iter().map(|name| json!({"name": name, "kind": "function"}));
    json!({"physicalLocation": physical, "logicalLocations": logical.collect::<Vec<_>>()})
}

/// RFC 3986: all but unreserved characters and slashes are percent-encoded.
fn uri(path: &str) -> String {
    let encoded = path.bytes().map(|byte| match byte {
        _ if byte.is_ascii_alphanumeric() || b"-._~/".contains(&byte) => char::from(byte).to_string(),
        _ => format!("%{byte:02X}"),
    });
    let scheme = if path.starts_with('/') { "file://" } else { "" };
    scheme.to_owned() + &encoded.collect::<String>()
}

fn meaning(kind: Kind) -> &'static str {
    match kind {
        Kind::OutOfBounds => "An access lies outside the object that its pointer came from.",
        Kind::Misaligned => "An address is not aligned for the type that is accessed.",
        Kind::UseAfterFree => "Memory is accessed after it was released.",
        Kind::AccessMode => "An access goes against a buffer's flags or against const.",
        Kind::Assert => "An assertion in a kernel fails.",
        Kind::Race => "Two work-items access the same memory, one writes, and nothing orders them.",
        Kind::BarrierDivergence => "The work-items of a group do not all reach the same barrier.",
        Kind::Deadlock => "Work-items wait for each other for ever.",
        Kind::Uninitialized => "A value that was never set decides what a kernel does.",
        Kind::Api => "A call of the host program is wrong.",
        Kind::Unordered => "Two commands touch the same bytes, and nothing orders them.",
        Kind::Nan => "A NaN is made and reaches the output.",
        Kind::Overflow => "The computation of an index wraps around.",
        Kind::OrderDependent => "The output depends on the schedule.",
    }
}
