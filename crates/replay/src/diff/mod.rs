//! Finds the first launch at which two runs of one program differ.
//!
//! The nth launch of a kernel in one run is paired with its nth in the other, so other calls, handles and
//! addresses do not matter. Where one run has more launches of a kernel, the data chooses those to leave out.
//!
//! A pair differs in a value that either launch changed, or that the host of either gave since the launch
//! before. Other bytes were compared earlier, or are whatever the device's memory held.

mod pair;
mod survey;

use std::collections::{HashMap, VecDeque};

use warptape_calls::LaunchId;
use warptape_data::Element;
use warptape_tape::{Catalog, Likeness, Omission};

use crate::{Halt, Programs, Tolerance};
pub use pair::{Mismatch, Pair};
use survey::{Kind, Surveyed};

/// A launch's counterpart is looked for among so many surplus launches.
const MAX_LOOKAHEAD: usize = 128;
/// Of the kernels that a message lists.
const MAX_LISTED: usize = 6;

/// Two runs. All arrays of two have the first run's part first.
pub struct Differ<'a> {
    catalogs: [&'a Catalog<'a>; 2],
    pub programs: [Programs<'a>; 2],
    likeness: Likeness<'a>,
    tolerance: Tolerance,
    /// The type of the buffers whose own is not known.
    fallback: Option<Element>,
    /// The run that was read last, and so the one that an error is about.
    pub reading: usize,
}

/// What was seen up to the first difference.
#[derive(Default)]
pub struct Contrast {
    pub first: Option<Pair>,
    /// The pairs that agree, and those of them that agree only within the tolerance.
    pub agreeing: u64,
    pub close: u64,
    /// The largest error among those, and its launch.
    pub closest_call: Option<(LaunchId, Mismatch)>,
    /// Launches without a counterpart.
    pub alone: [Vec<LaunchId>; 2],
    /// Pairs that were not compared, or not in full.
    pub gaps: Vec<(LaunchId, Omission)>,
}

type Queues<'s> = HashMap<&'s Kind, [VecDeque<&'s Surveyed>; 2]>;

impl<'a> Differ<'a> {
    pub fn new(catalogs: [&'a Catalog<'a>; 2], tolerance: Tolerance, fallback: Option<Element>) -> Self {
        let (programs, likeness) = (catalogs.map(Programs::new), Likeness::new(catalogs.map(Catalog::tape)));
        Self { catalogs, programs, likeness, tolerance, fallback, reading: 0 }
    }

    fn both<T>(&mut self, mut read: impl FnMut(&mut Self, usize) -> Result<T, Halt>) -> Result<[T; 2], Halt> {
        let mut one = |side| {
            self.reading = side;
            read(self, side)
        };
        Ok([one(0)?, one(1)?])
    }

    /// `progress` is given the part that is done.
    pub fn contrast(&mut self, mut progress: impl FnMut(f64)) -> Result<Contrast, Halt> {
        let runs = self.both(|differ, side| survey::survey(differ.catalogs[side]))?;
        let mut queues = Queues::new();
        for (side, run) in runs.iter().enumerate() {
            run.iter().for_each(|launch| queues.entry(&launch.kind).or_default()[side].push_back(launch));
        }
        require_one_program(&runs, &queues)?;
        let mut contrast = Contrast::default();
        for (done, launch) in runs[0].iter().enumerate() {
            progress(done as f64 / runs[0].len() as f64);
            let queue = queues.entry(&launch.kind).or_default();
            let Some(pair) = self.next_pair(queue, &mut contrast.alone[1])? else {
                contrast.alone[0].push(launch.id);
                continue;
            };
            contrast.gaps.extend(pair.gap.clone().map(|why| (launch.id, why)));
            if pair.first().is_some() {
                contrast.first = Some(pair);
                break;
            }
            contrast.agreeing += u64::from(pair.gap.is_none());
            contrast.close += u64::from(pair.gap.is_none() && !pair.close.is_empty());
            for near in pair.close {
                let error = near.difference.largest_error;
                if contrast.closest_call.as_ref().is_none_or(|known| known.1.difference.largest_error < error)
                {
                    contrast.closest_call = Some((launch.id, near));
                }
            }
        }
        let reached = contrast.first.as_ref().map(|pair| pair.listed[1].id);
        let surplus = queues
            .values()
            .flat_map(|[ours, theirs]| theirs.iter().take(theirs.len().saturating_sub(ours.len())));
        contrast.alone[1].extend(surplus.map(|it| it.id).filter(|&id| reached.is_none_or(|end| id < end)));
        contrast.alone[1].sort();
        Ok(contrast)
    }

    /// Takes the first run's next launch, and its counterpart if it has one. Those of the second run that come
    /// before that are `passed`.
    fn next_pair(
        &mut self,
        [ours, theirs]: &mut [VecDeque<&Surveyed>; 2],
        passed: &mut Vec<LaunchId>,
    ) -> Result<Option<Pair>, Halt> {
        let (surplus, is_ours) = (ours.len().abs_diff(theirs.len()), ours.len() > theirs.len());
        let mut best: Option<(usize, Pair)> = None;
        for skipped in (0..=surplus.min(MAX_LOOKAHEAD)).filter(|_| !theirs.is_empty()) {
            let pair =
                self.pair(if is_ours { [ours[skipped], theirs[0]] } else { [ours[0], theirs[skipped]] })?;
            // Launches that were given the same are counterparts, whatever came of them.
            let settles =
                pair.first().is_none() || skipped == 0 && surplus > 0 && self.is_given_the_same(&pair)?;
            if settles || best.as_ref().is_none_or(|best| pair.remoteness() < best.1.remoteness()) {
                best = Some((skipped, pair));
            }
            if settles {
                break;
            }
        }
        ours.pop_front();
        let Some((skipped, pair)) = best.filter(|best| !is_ours || best.0 == 0) else { return Ok(None) };
        passed.extend(theirs.drain(..skipped).map(|launch| launch.id));
        theirs.pop_front();
        Ok(Some(pair))
    }
}

/// Two programs may share a library's kernels, so it is not enough that some launches pair.
fn require_one_program(runs: &[Vec<Surveyed>; 2], queues: &Queues) -> Result<(), Halt> {
    let paired: usize = queues.values().map(|[ours, theirs]| ours.len().min(theirs.len())).sum();
    let own = [0, 1].map(|side| {
        let mut kinds: Vec<_> =
            queues.iter().filter(|it| it.1[1 - side].is_empty()).map(|it| *it.0).collect();
        kinds.sort();
        kinds
    });
    let is_one_empty = runs[0].is_empty() != runs[1].is_empty();
    if !is_one_empty && (own.iter().any(Vec::is_empty) || 2 * paired >= runs[0].len().min(runs[1].len())) {
        return Ok(());
    }
    let [first, second] = [0, 1].map(|side| {
        let spell = |kind: &&Kind| match own[1 - side].iter().any(|other| other.kernel == kind.kernel) {
            true => format!("`{}` with {} arguments", kind.kernel, kind.arguments),
            false => format!("`{}`", kind.kernel),
        };
        let more = own[side].get(MAX_LISTED).map(|_| "and more".to_owned());
        let names: Vec<_> = own[side].iter().take(MAX_LISTED).map(spell).chain(more).collect();
        if names.is_empty() { "nothing".to_owned() } else { names.join(", ") }
    });
    Err(Halt::Usage(format!(
        "the tapes are of different programs: the first launches {first}, where the second launches {second}"
    )))
}
