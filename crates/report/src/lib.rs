//! Merges the findings of a run, and renders them as text, JSON and SARIF.
//!
//! Findings are numbered by the launch that they first happened in, and within a launch in the order that the
//! checks gave them, which puts causes first. Those of no launch follow, by kind and place. So the order does
//! not depend on which thread or process reported first.

mod excerpt;
mod json;
mod sarif;
mod shards;
mod suppress;
mod text;
mod words;

use std::collections::HashMap;
use std::collections::hash_map::Entry;

pub use shards::Shard;
pub use suppress::{BadRule, Suppressions};
use warptape_findings::{Finding, Interrupted, Kind, Location, Severity, Unsupported};
pub use words::{as_written, counted, escape, escape_json, handle, id, kind_name, size, thousands};

type Identity = (Kind, Option<String>, Option<Location>, String);

#[derive(Debug, Default)]
pub struct Report {
    /// How many launches were emulated.
    pub launches: u64,
    pub interrupted: Vec<Interrupted>,
    pub shard: Option<Shard>,
    /// The results of tools, as JSON.
    pub tools: Option<serde_json::Value>,
    /// For a launch with findings: the command that opens it in the debugger.
    pub debug_commands: HashMap<u64, String>,
    findings: HashMap<Identity, Merged>,
    /// By message, kernel and place.
    unsupported: HashMap<(String, Option<String>, Option<Location>), Unsupported>,
    arrivals: u64,
}

#[derive(Debug)]
struct Merged {
    finding: Finding,
    arrival: u64,
    suppressed: bool,
}

impl Report {
    /// A repeat adds its count. The words are those of the gravest sighting, and of those the earliest.
    pub fn add_finding(&mut self, finding: Finding) {
        self.add(finding, false);
    }

    fn add(&mut self, finding: Finding, suppressed: bool) {
        self.arrivals += 1;
        let (kind, kernel, location, key) = finding.identity();
        let identity = (kind, kernel.map(str::to_owned), location.cloned(), key.to_owned());
        let mut new = Merged { finding, arrival: self.arrivals, suppressed };
        match self.findings.entry(identity) {
            Entry::Vacant(entry) => _ = entry.insert(new),
            Entry::Occupied(entry) => {
                let old = entry.into_mut();
                let rank = |finding: &Finding| (finding.severity, u64::MAX - launch_order(finding.launch));
                if rank(&new.finding) > rank(&old.finding) {
                    std::mem::swap(old, &mut new);
                }
                old.finding.count = old.finding.count.saturating_add(new.finding.count);
            }
        }
    }

    /// Repeats in later launches are dropped.
    pub fn add_unsupported(&mut self, gap: Unsupported) {
        let launch = gap.launch;
        let identity = (gap.message.clone(), gap.kernel.clone(), gap.location.clone());
        let known = self.unsupported.entry(identity).or_insert(gap);
        known.launch = std::cmp::min_by_key(known.launch, launch, |&launch| launch_order(launch));
    }

    /// Sets aside those of the findings so far that a rule matches.
    pub fn suppress(&mut self, rules: &Suppressions) {
        self.findings.values_mut().for_each(|merged| merged.suppressed |= rules.matches(&merged.finding));
    }

    /// Those that are not suppressed; the first has number 1.
    pub fn findings(&self) -> Vec<&Finding> {
        self.ordered(false)
    }

    pub fn suppressed(&self) -> Vec<&Finding> {
        self.ordered(true)
    }

    pub fn unsupported(&self) -> Vec<&Unsupported> {
        let mut gaps: Vec<_> = self.unsupported.values().collect();
        gaps.sort_by_key(|gap| (launch_order(gap.launch), &gap.kernel, &gap.location, &gap.message));
        gaps
    }

    /// How many findings of this severity are not suppressed.
    pub fn count(&self, severity: Severity) -> u64 {
        let counts = |merged: &&Merged| !merged.suppressed && merged.finding.severity == severity;
        self.findings.values().filter(counts).count() as u64
    }

    fn ordered(&self, suppressed: bool) -> Vec<&Finding> {
        let mut all: Vec<_> =
            self.findings.values().filter(|merged| merged.suppressed == suppressed).collect();
        all.sort_by_key(|Merged { finding, arrival, .. }| {
            (launch_order(finding.launch), finding.launch.map(|_| *arrival), finding.identity())
        });
        all.into_iter().map(|merged| &merged.finding).collect()
    }
}

fn launch_order(launch: Option<u64>) -> u64 {
    launch.unwrap_or(u64::MAX)
}
