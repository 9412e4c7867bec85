//! Words the results of a replay, as text or as JSON.

use std::path::Path;
use std::time::Duration;

use serde_json::{Value, json};
use warptape_replay::{Comparison, Difference};
use warptape_report::{counted, escape, thousands};
use warptape_tape::Listed;

use crate::status::{Failure, Status};
use crate::{tapes, terminal};

pub struct Verdict {
    /// Or why there is none.
    pub comparison: Result<Comparison, String>,
    pub times: Vec<Duration>,
}

impl Verdict {
    pub fn unknown(why: String) -> Self {
        Self { comparison: Err(why), times: Vec::new() }
    }

    fn median(&self) -> Option<Duration> {
        let mut times = self.times.clone();
        times.sort();
        times.get(times.len() / 2).copied()
    }
}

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
    pub fn add(&mut self, listed: &Listed, edited: bool, verdict: &Verdict) -> String {
        let (count, words) = match &verdict.comparison {
            Err(_) => (&mut self.unknown, "not compared"),
            Ok(comparison) if comparison.differences.is_empty() => (&mut self.exact, "matches bit for bit"),
            Ok(comparison) if comparison.matches() => (&mut self.close, "matches within tolerance"),
            Ok(_) => (&mut self.different, "DIFFERS"),
        };
        *count += 1;
        let differences = verdict.comparison.iter().flat_map(|comparison| &comparison.differences);
        for difference in differences.clone().filter(|_| !edited) {
            self.floats_differ |= difference.allowed.is_some();
            if difference.count > 0 {
                self.first_unexplained.get_or_insert(listed.id.0);
                self.group_size_open |= listed.launch.local.is_empty();
            }
        }
        if self.json {
            self.launches.push(as_json(listed, edited, verdict));
            return String::new();
        }
        let mut line = format!(
            "launch {} `{}`{}: {words}",
            listed.id,
            listed.begun.kernel,
            if edited { ", edited" } else { "" }
        );
        if let Err(why) = &verdict.comparison {
            line += &format!(": {}", why.lines().next().unwrap_or_default().trim_end_matches(':'));
        }
        if let Some(time) = verdict.median() {
            line += &format!(", in {:.3} ms", time.as_secs_f64() * 1e3);
        }
        if let [first, _, ..] = verdict.times[..] {
            let least = verdict.times.iter().fold(first, |least, &time| least.min(time));
            line +=
                &format!(" (median of {}; least {:.3} ms)", verdict.times.len(), least.as_secs_f64() * 1e3);
        }
        [line].into_iter().chain(differences.map(describe)).map(|line| escape(&line) + "\n").collect()
    }

    pub fn conclude(self, tape: &Path, on_emulator: bool) -> Result<Status, Failure> {
        if self.json {
            terminal::print(&format!(
                "{:#}\n",
                json!({"launches": self.launches, "passed_over": self.passed_over, "tools": {}})
            ))?;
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

fn describe(difference: &Difference) -> String {
    let Difference { buffer, parameter, element, values, count, first, largest_error, allowed } = difference;
    let name = parameter.as_ref().map(|name| format!("`{name}`, ")).unwrap_or_default();
    let mut parts = Vec::new();
    if let Some((offset, recorded, replayed)) = first {
        let verb = if *count == 1 { "differs" } else { "differ" };
        parts.push(format!("{} of {} {verb}", thousands(*count), counted(*values, "value")));
        parts.push(format!("first at offset {offset}: recorded {recorded}, now {replayed}"));
    }
    parts.push(match allowed {
        Some((allowed, rtol)) => {
            format!("largest error {}, allowed {} (rtol {rtol:e})", short(*largest_error), short(*allowed))
        }
        None if first.is_some() => format!("largest error {largest_error}, allowed 0"),
        None => "only padding or the bits of NaNs differ".to_owned(),
    });
    format!("  buffer {buffer} ({name}{element}): {}", parts.join("; "))
}

fn short(number: f64) -> String {
    if number == 0.0 || !number.is_finite() { number.to_string() } else { format!("{number:.2e}") }
}

fn as_json(listed: &Listed, edited: bool, verdict: &Verdict) -> Value {
    let comparison = verdict.comparison.as_ref().ok();
    let buffer = |difference: &Difference| {
        json!({
            "buffer": difference.buffer,
            "parameter": difference.parameter,
            "type": difference.element,
            "count": difference.count,
            "offset": difference.first.map(|first| first.0),
            // Strings, because JSON has no NaN and its readers round large integers.
            "recorded": difference.first.map(|first| first.1.to_string()),
            "replayed": difference.first.map(|first| first.2.to_string()),
            "largest_error": difference.largest_error.min(f64::MAX),
            "tolerance": difference.allowed.map_or(0.0, |allowed| allowed.0.min(f64::MAX)),
        })
    };
    json!({
        "number": listed.id,
        "kernel": listed.begun.kernel,
        "matches": comparison.map(Comparison::matches),
        "exact": comparison.map(|comparison| comparison.differences.is_empty()),
        "reason": verdict.comparison.as_ref().err(),
        "edited": edited,
        "seconds": verdict.median().map(|time| time.as_secs_f64()),
        "buffers": comparison.iter().flat_map(|it| &it.differences).map(buffer).collect::<Vec<_>>(),
    })
}
