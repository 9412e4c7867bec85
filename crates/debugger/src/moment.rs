//! The run within one epoch, with the work-items that are followed beside it.
//!
//! The engine's effects cut the epoch into *events*. Before each, the followed work-items take their own steps up
//! to it, in the order of their stamps and side by side where those are equal. Those that the effect leaves out go
//! as far as the first that takes part. So a [`Mark`] names the same state whoever is followed.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::sync::Arc;

use smallvec::smallvec;
use warptape_engine::{Effect, EffectKind, Item, Keeper, Observer, Region, Run, Running, Stop, Touch};
use warptape_ir::{Op, SiteId};
use warptape_launch::{Allocation, Clusters};

use crate::kernel::Kernel;
use crate::strand::{Stamp, State, Strand, bits_of};

/// After this many steps without an effect there is an event all the same, so that an endless loop has marks.
const QUIET_STEPS: u64 = 1 << 16;
/// The steps of work-items between two chances to take a checkpoint or to be interrupted, and what an event
/// counts as.
const BREATH: usize = 4096;
const EVENT_COST: usize = 128;

/// An exact point in a launch's time.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Mark {
    pub(crate) epoch: u64,
    pub(crate) event: u64,
    /// The steps with lower stamps have been taken.
    pub(crate) stamp: Stamp,
}

impl Mark {
    pub(crate) fn start_of(epoch: u64) -> Self {
        Self { epoch, event: 0, stamp: Stamp::new() }
    }

    pub(crate) fn end_of(epoch: u64) -> Self {
        Self { event: u64::MAX, ..Self::start_of(epoch) }
    }

    /// Just after the step that is about to be taken here.
    pub(crate) fn after(&self) -> Self {
        match self.stamp == effect_stamp() {
            true => Self { event: self.event + 1, ..Self::start_of(self.epoch) },
            false => Self { stamp: self.stamp.iter().copied().chain([0]).collect(), ..*self },
        }
    }
}

/// That of an event's effect, which comes after all its other steps.
fn effect_stamp() -> Stamp {
    smallvec![u64::MAX]
}

/// Who is followed.
#[derive(Clone, Debug, PartialEq)]
pub enum Crew {
    Some(BTreeSet<Item>),
    All,
}

impl Crew {
    pub fn of(items: impl IntoIterator<Item = Item>) -> Self {
        Self::Some(items.into_iter().collect())
    }

    /// Returns whether it has grown.
    pub fn add(&mut self, other: &Self) -> bool {
        match (&mut *self, other) {
            (Self::All, _) => false,
            (Self::Some(own), Self::Some(others)) if others.is_subset(own) => false,
            (Self::Some(own), Self::Some(others)) => {
                own.extend(others);
                true
            }
            (_, Self::All) => {
                *self = Self::All;
                true
            }
        }
    }
}

/// Bytes that work-items share.
#[derive(Clone, Debug, PartialEq)]
pub struct Shared {
    pub region: Region,
    /// Whose local memory it is. Without clusters, that is a group.
    pub cluster: u64,
    pub bytes: Range<usize>,
}

/// An access to bytes that are watched.
#[derive(Clone, Copy)]
pub struct Touched {
    /// An index into [`Eyes::watched`].
    pub watched: usize,
    pub item: Item,
    pub site: SiteId,
    pub reads: bool,
    pub writes: bool,
    pub changes: bool,
}

/// What can be read at a mark.
#[derive(Clone, Copy)]
pub struct Scene<'a> {
    pub kernel: &'a Kernel,
    pub run: &'a Run,
    pub memory: &'a [Allocation<'static>],
}

/// Work-items that are about to take a step together.
pub struct Visit<'a> {
    pub scene: Scene<'a>,
    /// The step of the first of them; the others may be at another end of the kernel.
    pub at: usize,
    /// All that take part, followed or not, if the step is an effect.
    pub effect: Option<&'a Effect>,
    epoch: u64,
    event: u64,
    strands: &'a [Strand],
    cohort: &'a [usize],
}

impl<'a> Visit<'a> {
    pub fn strands(&self) -> impl Iterator<Item = &'a Strand> + use<'a> {
        let strands = self.strands;
        self.cohort.iter().map(move |&index| &strands[index])
    }

    pub fn strand(&self, item: Item) -> Option<&'a Strand> {
        let found = self.cohort.binary_search_by_key(&item, |&index| self.strands[index].item);
        found.ok().map(|position| &self.strands[self.cohort[position]])
    }

    pub fn mark(&self) -> Mark {
        let stamp =
            self.effect.map_or_else(|| self.strands[self.cohort[0]].stamp.clone(), |_| effect_stamp());
        Mark { epoch: self.epoch, event: self.event, stamp }
    }
}

/// Looks on while a moment moves. An answer of `true` stops it.
pub trait Eyes {
    fn visit(&mut self, _visit: &Visit) -> bool {
        false
    }
    fn watched(&self) -> &[Shared] {
        &[]
    }
    /// The effect at `mark` has made these accesses, in this order.
    fn touched(&mut self, _mark: Mark, _accesses: &[Touched]) -> bool {
        false
    }
}

impl<F: FnMut(&Visit) -> bool> Eyes for F {
    fn visit(&mut self, visit: &Visit) -> bool {
        self(visit)
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum Walked {
    Reached,
    /// By the eyes.
    Stopped,
    EpochEnded,
    /// The launch cannot go on.
    Halted(Stop),
    /// It is time to look at the clock.
    Breath,
    /// It cannot go on unless this work-item has been followed too.
    Needs(Item),
}

#[derive(Clone)]
enum Next {
    Unknown { has_met: bool },
    Effect(Effect),
    Quiet(Running),
    Over(Stop),
}

#[derive(Clone)]
pub struct Moment {
    pub mark: Mark,
    pub run: Run,
    next: Next,
    /// The batches that have started, by their first groups: how many groups they have, and who is followed.
    teams: BTreeMap<u64, (u32, Arc<Vec<Strand>>)>,
}

/// What a moment works on.
pub struct Stage<'a> {
    pub kernel: &'a Kernel,
    pub crew: &'a Crew,
    pub memory: &'a mut [Allocation<'static>],
    pub keeper: &'a mut Keeper,
}

impl Moment {
    pub fn start_of(kernel: &Kernel, epoch: u64) -> Self {
        let (mark, run) = (Mark::start_of(epoch), kernel.plain.part(epoch, epoch + 1));
        Self { mark, run, next: Next::Unknown { has_met: false }, teams: BTreeMap::new() }
    }

    /// The followed work-items of a group's batch, if that has started in this epoch.
    pub fn team(&self, group: u64) -> Option<&[Strand]> {
        let (first, (groups, strands)) = self.teams.range(..=group).next_back()?;
        (group - first < u64::from(*groups)).then_some(&strands[..])
    }

    pub fn strands(&self) -> impl Iterator<Item = &Strand> {
        self.teams.values().flat_map(|team| team.1.iter())
    }

    pub fn strand(&self, item: Item) -> Option<&Strand> {
        let team = self.team(item.group)?;
        team.binary_search_by_key(&item, |strand| strand.item).ok().map(|index| &team[index])
    }

    /// Why the launch cannot go on from here, if it cannot.
    pub fn halt(&self) -> Option<&Stop> {
        if let Next::Over(stop) = &self.next {
            Some(stop).filter(|&stop| *stop != Stop::Finished)
        } else {
            None
        }
    }

    /// About what it takes up.
    pub fn bytes(&self, kernel: &Kernel) -> u64 {
        let each = size_of::<Strand>() + 8 * kernel.values.len() + 2 * kernel.own_bytes;
        let is_busy = |team: &&(u32, Arc<Vec<Strand>>)| team.1.iter().any(Strand::is_alive);
        self.run.bytes()
            + self.teams.values().filter(is_busy).map(|team| (team.1.len() * each) as u64).sum::<u64>()
    }

    /// Goes forward, but not past `until`.
    pub fn walk(&mut self, stage: &mut Stage, until: &Mark, eyes: &mut dyn Eyes) -> Walked {
        let mut work = 0;
        loop {
            let (lanes, effect) = match self.next {
                Next::Unknown { has_met } => {
                    self.next =
                        match (self.run.approach(stage.memory, has_met, QUIET_STEPS), self.run.running()) {
                            (Ok(effect), _) => Next::Effect(effect),
                            (Err(Stop::OutOfFuel), Some(lanes)) => Next::Quiet(lanes),
                            (Err(stop), _) => Next::Over(stop),
                        };
                    continue;
                }
                Next::Over(Stop::Finished) => return Walked::EpochEnded,
                Next::Over(ref stop) => return Walked::Halted(stop.clone()),
                Next::Effect(effect) => (effect.lanes, Some(effect)),
                Next::Quiet(lanes) => (lanes, None),
            };
            let team = self.teams.entry(lanes.first_group).or_insert_with(|| recruit(stage, &lanes));
            let strands = Arc::make_mut(&mut team.1);
            let limit = (until.event <= self.mark.event).then_some(&until.stamp);
            let scene = Scene { kernel: stage.kernel, run: &self.run, memory: stage.memory };
            if let Some(walked) =
                take_own_steps(scene, strands, &lanes, (&mut self.mark, limit), &mut work, eyes)
            {
                return walked;
            }
            self.mark.stamp = limit.cloned().unwrap_or_else(effect_stamp);
            if limit.is_some() {
                return Walked::Reached;
            }
            let (mut stops, mark) = (false, self.mark.clone());
            let mut next =
                Next::Unknown { has_met: effect.is_some_and(|effect| effect.kind == EffectKind::Barrier) };
            if let Some(effect) = &effect {
                let cohort = gather(scene, strands, effect);
                if let Some(&first) = cohort.first() {
                    let (at, Mark { epoch, event, .. }) = (strands[first].at, &mark);
                    let (epoch, event, effect) = (*epoch, *event, Some(effect));
                    if eyes.visit(&Visit { scene, at, effect, epoch, event, strands, cohort: &cohort }) {
                        return Walked::Stopped;
                    }
                }
                work += cohort.len();
                match perform(&mut self.run, stage, effect, (strands, &cohort), eyes.watched()) {
                    Ok(accesses) => stops = !accesses.is_empty() && eyes.touched(mark.clone(), &accesses),
                    Err(stop) => next = Next::Over(stop),
                }
            }
            (self.mark, self.next, work) = (mark.after(), next, work + EVENT_COST);
            if stops {
                return Walked::Stopped;
            } else if work >= BREATH || effect.is_none() {
                return Walked::Breath;
            }
        }
    }
}

fn recruit(stage: &Stage, lanes: &Running) -> (u32, Arc<Vec<Strand>>) {
    let groups = lanes.first_group..lanes.first_group + u64::from(lanes.groups);
    let size = stage.kernel.launch.geometry.group_size();
    let items: Vec<_> = match stage.crew {
        Crew::All => groups.flat_map(|group| (0..size).map(move |index| Item { group, index })).collect(),
        Crew::Some(items) => items.iter().copied().filter(|item| groups.contains(&item.group)).collect(),
    };
    (lanes.groups, Arc::new(items.into_iter().map(|item| Strand::new(stage.kernel, item)).collect()))
}

/// Takes the steps before an event, unless something comes between.
fn take_own_steps(
    scene: Scene,
    strands: &mut [Strand],
    lanes: &Running,
    (mark, limit): (&mut Mark, Option<&Stamp>),
    work: &mut usize,
    eyes: &mut dyn Eyes,
) -> Option<Walked> {
    let leader = strands.binary_search_by_key(&lanes.first(), |strand| strand.item).ok();
    let is_left_out = |strand: &Strand| strand.state == State::Ready && !lanes.has(strand.item);
    if leader.is_none() && strands.iter().any(is_left_out) {
        return Some(Walked::Needs(lanes.first()));
    }
    let mut cohort: Vec<usize> = Vec::new();
    loop {
        let horizon = leader.map(|leader| &strands[leader]).filter(|leader| leader.state != State::Ready);
        let horizon = horizon.map(|leader| &leader.stamp);
        // The stamp at which others may join the cohort, or some of it may have to stay behind.
        let mut fence: Option<&Stamp> = None;
        cohort.clear();
        for (index, strand) in strands.iter().enumerate().filter(|(_, strand)| strand.state == State::Ready) {
            if horizon.is_some_and(|horizon| strand.stamp >= *horizon) && !lanes.has(strand.item) {
                continue;
            }
            match cohort.first().map(|&first| &strands[first].stamp) {
                Some(least) if strand.stamp == *least => cohort.push(index),
                Some(least) if strand.stamp > *least => {
                    fence = fence.into_iter().chain([&strand.stamp]).min()
                }
                least => (fence, cohort) = (least, vec![index]),
            }
        }
        let first = *cohort.first()?;
        let fence = fence
            .into_iter()
            .chain(horizon.filter(|&horizon| *horizon > strands[first].stamp))
            .min()
            .cloned();
        loop {
            let (at, stamp) = (strands[first].at, &strands[first].stamp);
            let visit = Visit {
                scene,
                at,
                effect: None,
                epoch: mark.epoch,
                event: mark.event,
                strands,
                cohort: &cohort,
            };
            let (stamp, walked) = match limit {
                Some(limit) if stamp >= limit => (limit, Some(Walked::Reached)),
                _ if *work >= BREATH => (stamp, Some(Walked::Breath)),
                _ => (stamp, eyes.visit(&visit).then_some(Walked::Stopped)),
            };
            if walked.is_some() {
                mark.stamp.clone_from(stamp);
                return walked;
            }
            let mut are_ready = true;
            for &index in &cohort {
                strands[index].step(scene.kernel);
                are_ready &= strands[index].state == State::Ready;
            }
            *work += cohort.len();
            let has_branched = cohort.len() > 1 && scene.kernel.inst(at).is_none();
            if !are_ready
                || has_branched
                || fence.as_ref().is_some_and(|fence| strands[first].stamp >= *fence)
            {
                break;
            }
        }
    }
}

/// The followed work-items that take part in an effect. Those that were about to do something else are lost.
fn gather(scene: Scene, strands: &mut [Strand], effect: &Effect) -> Vec<usize> {
    let (Scene { kernel, run, .. }, mut stored) = (scene, Vec::new());
    let mut cohort = Vec::new();
    for (index, strand) in strands.iter_mut().enumerate() {
        if !strand.is_alive() || !effect.lanes.has(strand.item) {
            continue;
        }
        let mut agrees = strand.state == State::Waiting(effect.kind)
            && (effect.kind == EffectKind::End || kernel.steps[strand.at].site == effect.site);
        if agrees && effect.kind == EffectKind::Access {
            for (ours, theirs) in strand.spots(kernel).into_iter().zip(run.places(effect, strand.item)) {
                if let Some((ours, theirs)) =
                    ours.zip(theirs).filter(|(ours, _)| kernel.slot(ours.token).is_none())
                {
                    let address = run.object(theirs.object).address.wrapping_add_signed(theirs.offset);
                    agrees &= (ours.address, ours.bytes) == (address, theirs.bytes);
                }
            }
            if let Some(inst) = kernel.inst(strand.at).filter(|inst| matches!(inst.op, Op::Store(_))) {
                agrees &=
                    !run.moved(effect, strand.item, &mut stored) || *strand.stored(kernel, inst) == *stored;
            }
        }
        if agrees { cohort.push(index) } else { strand.give_up(State::Lost) }
    }
    cohort
}

/// Has the engine take the effect's step, and tells the work-items what came of it.
fn perform(
    run: &mut Run,
    stage: &mut Stage,
    effect: &Effect,
    (strands, cohort): (&mut [Strand], &[usize]),
    watched: &[Shared],
) -> Result<Vec<Touched>, Stop> {
    let kernel = stage.kernel;
    let op = cohort.first().and_then(|&first| kernel.inst(strands[first].at)).map(|inst| &inst.op);
    // The bytes that a copy brings into private memory may be overwritten by the time that it is made.
    let copied = |&index: &usize| {
        let (item, span) = (strands[index].item, strands[index].own_spans(kernel)[1].clone()?);
        let from = run.places(effect, item)[0]?;
        let contents = run.contents(stage.memory, from.object, item.group)?;
        Some(contents.get(usize::try_from(from.offset).ok()?..)?.get(..span.len())?.to_vec())
    };
    let copies: Vec<_> = cohort.iter().filter(|_| matches!(op, Some(Op::Copy { .. }))).map(copied).collect();
    let mut witness =
        Witness { watched, clusters: kernel.launch.clusters(), accesses: Vec::new(), atomics: Vec::new() };
    if effect.kind != EffectKind::Barrier
        && let stop @ Stop::Unsupported(_) = run.perform(stage.memory, stage.keeper, &mut witness)
    {
        return Err(stop);
    }
    witness.atomics.sort_unstable();
    let mut given = Vec::new();
    for (position, &index) in cohort.iter().enumerate() {
        let item = strands[index].item;
        given.clear();
        match op {
            Some(Op::Copy { .. }) => given.extend(copies[position].iter().flatten()),
            Some(Op::Load(_)) => _ = run.moved(effect, item, &mut given),
            Some(Op::Atomic(_)) => {
                let found = witness.atomics.binary_search_by_key(&item, |atomic| atomic.0);
                given.extend(found.map_or(0, |found| witness.atomics[found].1).to_le_bytes());
            }
            _ if effect.kind == EffectKind::Other => given.extend(run.result(effect, item).to_le_bytes()),
            _ => {}
        }
        strands[index].pass(kernel, &given);
    }
    Ok(witness.accesses)
}

struct Witness<'a> {
    watched: &'a [Shared],
    clusters: Clusters,
    accesses: Vec<Touched>,
    /// What each atomic found. The optimised kernel may have no use for that.
    atomics: Vec<(Item, u64)>,
}

impl Observer for Witness<'_> {
    fn watches(&mut self, region: Region, from: usize, to: usize) -> bool {
        self.watched
            .iter()
            .any(|span| span.region == region && from < span.bytes.end && span.bytes.start < to)
    }

    fn access(&mut self, touch: &Touch) {
        self.atomics.extend(touch.atomic.map(|_| (touch.item, bits_of(touch.old))));
        for (watched, span) in self.watched.iter().enumerate() {
            let (from, to) =
                (span.bytes.start.max(touch.offset), span.bytes.end.min(touch.offset + touch.old.len()));
            if span.region == touch.region
                && from < to
                && (span.region != Region::Local || span.cluster == self.clusters.of(touch.item.group))
            {
                let part = from - touch.offset..to - touch.offset;
                self.accesses.push(Touched {
                    watched,
                    item: touch.item,
                    site: touch.site,
                    reads: touch.new.is_none() || touch.atomic.is_some(),
                    writes: touch.new.is_some(),
                    changes: touch.new.is_some_and(|new| new[part.clone()] != touch.old[part]),
                });
            }
        }
    }
}
