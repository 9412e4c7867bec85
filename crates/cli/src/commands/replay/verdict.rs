//! Counts the results of a replay, and says what may explain them.

use std::path::Path;

use serde_json::{Value, json};
use warptape_report::{counted, thousands};
use warptape_session::Verdict;
use warptape_tape::Listed;

use crate::status::{Failure, Status};
use crate::{tapes, terminal};

#[derive(Default)]
pub struct Tally {
    json: bool,
    pub passed_over: u64,
    exact: u64,
    close: u64,
    different: u64,
    unknown: u64,
    /// What may explain the differences in launches whose source was not edited.
    floats_differ: bool,
    first_unexplained: Option<u64>,
    group_size_open: bool,
    launches: Vec<Value>,
}

impl Tally {
    pub fn new(json: bool) -> Self {
        Self { json, ..Self::default() }
    }

    /// Gives the text to print now.
    pub fn add(&mut self, listed: &Listed, verdict: &Verdict) -> String {
        *match &verdict.comparison {
            Err(_) => &mut self.unknown,
            Ok(comparison) if comparison.differences.is_empty() => &mut self.exact,
            Ok(comparison) if comparison.matches() => &mut self.close,
            Ok(_) => &mut self.different,
        } += 1;
        let differences = verdict.comparison.iter().flat_map(|comparison| &comparison.differences);
        for difference in differences.clone().filter(|_| !verdict.edited) {
            self.floats_differ |= difference.allowed.is_some();
            if difference.count > 0 {
                self.first_unexplained.get_or_insert(listed.id.0);
                self.group_size_open |= listed.launch.local.is_empty();
            }
        }
        if self.json {
            self.launches.push(verdict.json());
            return String::new();
        }
        verdict.text()
    }

    pub fn conclude(
        self,
        tape: &Path,
        on_emulator: bool,
        tools: &warptape_tools::Results,
    ) -> Result<Status, Failure> {
        if self.json {
            let all =
                json!({"launches": self.launches, "passed_over": self.passed_over, "tools": tools.json()});
            terminal::print(&warptape_report::escape_json(format!("{all:#}\n")))?;
        } else {
            terminal::print(&tools.text())?;
        }
        if self.floats_differ {
            terminal::say(
                "floats can differ in their last bits because compilers fuse and reorder arithmetic, maths functions \
                 are approximate, and atomics run in another order",
            );
        }
        if self.group_size_open {
            terminal::say("a launch that differs left its group size to the device, and may depend on it");
        }
        if let Some(launch) = self.first_unexplained {
            let schedule = if on_emulator { ", and the emulator has its own schedule" } else { "" };
            terminal::say(&format!(
                "a race, an overrun or an uninitialised value makes results vary{schedule}; try: warptape check {} \
                 --launch {launch}",
                tape.display()
            ));
        }
        tapes::tell_passed_over(self.passed_over);
        let parts = [
            (self.exact, "matching bit for bit"),
            (self.close, "matching within tolerance"),
            (self.different, "different"),
            (self.unknown, "not compared"),
        ];
        let all = counted(parts.iter().map(|part| part.0).sum(), "launch");
        let parts = parts
            .iter()
            .filter(|part| part.0 > 0)
            .map(|(count, words)| format!("{} {words}", thousands(*count)));
        terminal::say([all, parts.collect::<Vec<_>>().join(", ")].join(": ").trim_end_matches(": "));
        Ok(match (self.different, self.unknown) {
            (0, 0) => Status::Clean,
            (0, _) => Status::Interrupted,
            _ => Status::Errors,
        })
    }
}
