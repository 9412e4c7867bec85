//! Joins the reports of shards into the one that a single run gives.

use serde::{Deserialize, Serialize};
use warptape_findings::{Finding, Interrupted, Unsupported};

use crate::Report;

/// Which part of which check a report is.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Shard {
    pub index: u32,
    pub count: u32,
    /// Tells the tape from others.
    pub tape: String,
    pub checks: String,
    pub seed: u64,
}

#[derive(Deserialize)]
struct Schema {
    schema: u64,
}

#[derive(Deserialize)]
struct Document {
    launches: u64,
    unsupported: Vec<Unsupported>,
    findings: Vec<Finding>,
    suppressed: Vec<Finding>,
    interrupted: Vec<Interrupted>,
    shard: Option<Shard>,
}

impl Report {
    /// Reads what [`Self::json`] wrote.
    pub fn from_json(text: &str) -> Result<Self, String> {
        let text = text.trim_start_matches('\u{feff}');
        let foreign = |error| format!("it is not a JSON report of warptape's: {error}");
        let Schema { schema } = serde_json::from_str(text).map_err(foreign)?;
        if schema != 1 {
            return Err(format!("it has schema {schema}, and this warptape knows only 1"));
        }
        let Document { launches, unsupported, findings, suppressed, interrupted, shard } =
            serde_json::from_str(text).map_err(foreign)?;
        let mut report = Self { launches, interrupted, shard, ..Self::default() };
        findings.into_iter().for_each(|finding| report.add(finding, false));
        suppressed.into_iter().for_each(|finding| report.add(finding, true));
        unsupported.into_iter().for_each(|gap| report.add_unsupported(gap));
        Ok(report)
    }

    /// Joins all the shards of one check, or else reports that are no shards. Each comes with its name.
    pub fn merge(mut parts: Vec<(String, Self)>) -> Result<Self, String> {
        parts.sort_by_key(|(_, part)| part.shard.as_ref().map(|shard| shard.index));
        if let Some((last, Self { shard: Some(model), .. })) = parts.last() {
            let missing = |index| Err(format!("shard {index}/{} is missing", model.count));
            for (index, (name, part)) in (1..).zip(&parts) {
                let differs = |what: &str| Err(format!("{name} and {last} come from different {what}"));
                match &part.shard {
                    None => return Err(format!("{name} is no shard, and {last} is")),
                    Some(shard) if shard.tape != model.tape => return differs("tapes"),
                    Some(shard) if shard.count != model.count => return differs("numbers of shards"),
                    Some(shard) if shard.checks != model.checks => return differs("--checks"),
                    Some(shard) if shard.seed != model.seed => return differs("seeds"),
                    Some(shard) if shard.index > index => return missing(index),
                    Some(shard) if shard.index < index => {
                        return Err(format!("{name} is shard {}/{} again", shard.index, shard.count));
                    }
                    Some(_) => {}
                }
            }
            if model.index < model.count {
                return missing(model.index + 1);
            }
        }
        let mut whole = Self::default();
        for (_, part) in parts {
            whole.launches = whole.launches.saturating_add(part.launches);
            let mut findings: Vec<_> = part.findings.into_values().collect();
            findings.sort_by_key(|merged| merged.arrival);
            findings.into_iter().for_each(|merged| whole.add(merged.finding, merged.suppressed));
            part.unsupported.into_values().for_each(|gap| whole.add_unsupported(gap));
            whole.interrupted.extend(part.interrupted);
        }
        Ok(whole)
    }
}
