//! Turns into notes what NVIDIA's header libraries do on purpose, and their users cannot change.
//!
//! Each is a fault by the letter, so no rule of a check excuses it. An entry is as narrow as its library allows.

use warptape_findings::{Finding, Kind, Severity};

struct Habit {
    /// Parts of the names of its kernels, after `cub::` or `thrust::`.
    kernels: &'static [&'static str],
    fits: fn(&Finding) -> bool,
    why: &'static str,
}

const HABITS: [Habit; 3] = [
    Habit {
        kernels: &["::DeviceSelectSweepKernel<", "::UniqueAgent<"],
        fits: |finding| is_race(finding, "global", true, "earlier read"),
        why: "CUB and Thrust compact in place on purpose: a block has used what it read before it sets its relaxed flag",
    },
    Habit {
        kernels: &["::DeviceRleSweepKernel<"],
        fits: |finding| is_race(finding, "local", true, "earlier write"),
        why: "CUB's threads write what they discard to one slot on purpose",
    },
    Habit {
        kernels: &["::DeviceSegmentedRadixSortKernel<", "::DeviceReduceByKeyKernel<", "::SetOpAgent<"],
        fits: |finding| {
            finding.kind == Kind::Uninitialized
                && finding.access.as_ref().is_none_or(|it| it.space != "global")
        },
        why: "CUB and Thrust compute with a tile's unset padding on purpose, and discard or cancel the result",
    },
];

fn is_race(finding: &Finding, space: &str, writes: bool, other: &str) -> bool {
    finding.kind == Kind::Race
        && finding.access.as_ref().is_some_and(|it| it.space == space && it.write == writes)
        && finding.related.iter().any(|it| it.role == other)
}

fn reason(finding: &Finding, kernel: &str) -> Option<&'static str> {
    if finding.kind == Kind::Race && finding.access.as_ref().is_some_and(|it| it.object == "%reserved_smem") {
        return Some(
            "this is the memory of cooperative groups, whose tiles of several warps let a shuffle order it",
        );
    }
    let is_theirs = kernel.starts_with("cub::") || kernel.starts_with("thrust::");
    let shows = |habit: &&Habit| habit.kernels.iter().any(|it| kernel.contains(it)) && (habit.fits)(finding);
    HABITS.iter().find(shows).filter(|_| is_theirs).map(|habit| habit.why)
}

pub fn excuse(findings: &mut [Finding]) {
    for finding in findings.iter_mut().filter(|it| it.severity == Severity::Error) {
        if let Some(why) = finding.kernel.as_deref().and_then(|kernel| reason(finding, kernel)) {
            (finding.severity, finding.help) = (Severity::Note, None);
            finding.notes.push(why.to_owned());
        }
    }
}
