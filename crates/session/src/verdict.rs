//! Words the result of replaying one launch, as text or as JSON.

use std::time::Duration;

use serde_json::{Value, json};
use warptape_replay::{Comparison, Difference};
use warptape_report::{counted, escape, thousands};

#[derive(Debug)]
pub struct Verdict {
    pub launch: u64,
    pub kernel: String,
    /// It ran with an edited source.
    pub edited: bool,
    /// Or why there is none.
    pub comparison: Result<Comparison, String>,
    /// Of each run on a device.
    pub times: Vec<Duration>,
}

impl Verdict {
    fn median(&self) -> Option<Duration> {
        let mut times = self.times.clone();
        times.sort();
        times.get(times.len() / 2).copied()
    }

    /// A line for the launch, and one for each buffer that differs. It is safe for a terminal.
    pub fn text(&self) -> String {
        let words = match &self.comparison {
            Err(_) => "not compared",
            Ok(comparison) if comparison.differences.is_empty() => "matches bit for bit",
            Ok(comparison) if comparison.matches() => "matches within tolerance",
            Ok(_) => "DIFFERS",
        };
        let differences = self.comparison.iter().flat_map(|comparison| &comparison.differences);
        let mut line = format!(
            "launch {} `{}`{}: {words}",
            self.launch,
            self.kernel,
            if self.edited { ", edited" } else { "" }
        );
        if let Err(why) = &self.comparison {
            line += &format!(": {}", why.lines().next().unwrap_or_default().trim_end_matches(':'));
        }
        if let Some(time) = self.median() {
            line += &format!(", in {:.3} ms", time.as_secs_f64() * 1e3);
        }
        if let [first, _, ..] = self.times[..] {
            let least = self.times.iter().fold(first, |least, &time| least.min(time));
            line += &format!(" (median of {}; least {:.3} ms)", self.times.len(), least.as_secs_f64() * 1e3);
        }
        [line].into_iter().chain(differences.map(describe)).map(|line| escape(&line) + "\n").collect()
    }

    pub fn json(&self) -> Value {
        let comparison = self.comparison.as_ref().ok();
        let buffer = |difference: &Difference| {
            json!({
                "buffer": difference.buffer,
                "parameter": difference.parameter,
                "type": difference.element,
                "count": difference.count,
                "offset": difference.first.map(|first| first.0).or(difference.blocks.first().copied()),
                // Strings, because JSON has no NaN and its readers round large integers.
                "recorded": difference.first.map(|first| first.1.to_string()),
                "replayed": difference.first.map(|first| first.2.to_string()),
                "largest_error": difference.largest_error.min(f64::MAX),
                "tolerance": difference.allowed.map_or(0.0, |allowed| allowed.0.min(f64::MAX)),
            })
        };
        json!({
            "number": self.launch,
            "kernel": self.kernel,
            "matches": comparison.map(Comparison::matches),
            "exact": comparison.map(|comparison| comparison.differences.is_empty()),
            "reason": self.comparison.as_ref().err(),
            "edited": self.edited,
            "seconds": self.median().map(|time| time.as_secs_f64()),
            "buffers": comparison.iter().flat_map(|it| &it.differences).map(buffer).collect::<Vec<_>>(),
        })
    }
}

fn describe(difference: &Difference) -> String {
    let Difference { buffer, parameter, element, values, count, first, largest_error, allowed, blocks } =
        difference;
    let name = parameter.as_ref().map(|name| format!("`{name}`, ")).unwrap_or_default();
    let mut parts = Vec::new();
    if let Some((offset, recorded, replayed)) = first {
        let count = count - blocks.len() as u64;
        let verb = if count == 1 { "differs" } else { "differ" };
        parts.push(format!("{} of {} {verb}", thousands(count), counted(*values, "value")));
        parts.push(format!("first at offset {offset}: recorded {recorded}, now {replayed}"));
    }
    parts.extend(match allowed {
        Some((allowed, rtol)) => Some(format!(
            "largest error {}, allowed {} (rtol {rtol:e})",
            short(*largest_error),
            short(*allowed)
        )),
        None if first.is_some() => Some(format!("largest error {largest_error}, allowed 0")),
        None => blocks.is_empty().then(|| "only padding or the bits of NaNs differ".to_owned()),
    });
    parts.extend(match blocks[..] {
        [] => None,
        [only] => Some(format!("a block of 64 KiB has another hash, at offset {only}")),
        [first, ..] => {
            Some(format!("{} blocks of 64 KiB have other hashes, from offset {first}", blocks.len()))
        }
    });
    format!("  buffer {buffer} ({name}{element}): {}", parts.join("; "))
}

fn short(number: f64) -> String {
    if number == 0.0 || !number.is_finite() { number.to_string() } else { format!("{number:.2e}") }
}
