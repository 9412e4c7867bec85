//! The JSON report. Its keys are a promise: later schemas only add to them.

use serde::Serialize;
use warptape_findings::{Finding, Interrupted, Unsupported};

use crate::{Report, Shard};

#[derive(Serialize)]
struct Document<'a> {
    schema: u32,
    launches: u64,
    unsupported: Vec<&'a Unsupported>,
    findings: Vec<Numbered<'a>>,
    suppressed: Vec<&'a Finding>,
    interrupted: &'a [Interrupted],
    #[serde(skip_serializing_if = "Option::is_none")]
    shard: Option<&'a Shard>,
    #[serde(skip_serializing_if = "Option::is_none")]
    tools: Option<&'a serde_json::Value>,
}

#[derive(Serialize)]
struct Numbered<'a> {
    number: u64,
    #[serde(flatten)]
    finding: &'a Finding,
}

impl Report {
    pub fn json(&self) -> String {
        pretty(&Document {
            schema: 1,
            launches: self.launches,
            unsupported: self.unsupported(),
            findings: (1..)
                .zip(self.findings())
                .map(|(number, finding)| Numbered { number, finding })
                .collect(),
            suppressed: self.suppressed(),
            interrupted: &self.interrupted,
            shard: self.shard.as_ref(),
            tools: self.tools.as_ref(),
        })
    }
}

pub fn pretty(document: &impl Serialize) -> String {
    serde_json::to_string_pretty(document).expect("reports have no maps with keys other than strings") + "\n"
}
