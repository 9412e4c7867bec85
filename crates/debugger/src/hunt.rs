//! Looks forwards or backwards for the next place to stop.
//!
//! Epochs are passed over at full speed as far as the [`Filter`] rules them out. The others are walked, and what
//! is seen there is the answer.

use rustc_hash::FxHashMap;
use warptape_engine::{Item, Region};
use warptape_ir::SiteId;

use crate::error::Result;
use crate::expression::{Located, Reader};
use crate::filter::{Filter, Tests};
use crate::kernel::Kernel;
use crate::lines::LineId;
use crate::moment::{Crew, Eyes, Mark, Shared, Touched, Visit, Walked};
use crate::points::{Location, Point, Station, Trigger, Watch, Watching, is_item};
use crate::strand::Strand;
use crate::timeline::{Sprinted, Timeline};

#[derive(Clone, Debug)]
pub struct Hit {
    /// Before the step that is of interest.
    pub mark: Mark,
    pub item: Item,
    pub cause: Cause,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Cause {
    Goal,
    /// With the point's number.
    Break(u32, Option<LineId>),
    Watch(u32, SiteId),
}

pub type Goal<'a> = &'a mut dyn FnMut(&Visit, &Strand) -> bool;

pub struct Hunt<'a> {
    /// Of several work-items that stop together, it is the one.
    focus: Item,
    /// With a goal, nobody else counts.
    goal: Option<Goal<'a>>,
    stations: FxHashMap<usize, Vec<(u32, &'a Location, &'a Station)>>,
    /// A bit for each step, set where it has stations.
    has_stations: Vec<bool>,
    own: Vec<(u32, &'a Watch)>,
    shared: Vec<(u32, &'a Watch)>,
    spans: Vec<Shared>,
    tests: Tests,
    filter: Option<Option<Filter>>,
    /// Going forward, what lies at this mark has been stopped at already.
    from: Option<Mark>,
    is_forward: bool,
    /// The one that the filter has paused for, while its word is taken that it comes first; and whether that has
    /// turned out to be wrong.
    trusted: Option<Item>,
    is_misled: bool,
    hit: Option<Hit>,
}

impl<'a> Hunt<'a> {
    pub fn new(kernel: &Kernel, points: &'a [Point], focus: Item, goal: Option<Goal<'a>>) -> Self {
        let mut hunt = Self {
            focus,
            goal,
            stations: FxHashMap::default(),
            has_stations: vec![false; kernel.steps.len()],
            own: Vec::new(),
            shared: Vec::new(),
            spans: Vec::new(),
            tests: Tests::default(),
            filter: None,
            from: None,
            is_forward: true,
            trusted: None,
            is_misled: false,
            hit: None,
        };
        for point in points.iter().filter(|point| point.is_enabled) {
            match &point.trigger {
                Trigger::Break(location, stations) => {
                    for station in stations {
                        hunt.stations.entry(station.at).or_default().push((point.number, location, station));
                        hunt.has_stations[station.at] = true;
                        hunt.tests.conditions.push((station.at, station.condition.clone()));
                    }
                }
                Trigger::Watch(watch) => hunt.add_watch(kernel, point.number, watch),
            }
        }
        hunt
    }

    fn add_watch(&mut self, kernel: &Kernel, number: u32, watch: &'a Watch) {
        match watch.shared(kernel) {
            Some((spot, span)) => {
                match span.region {
                    Region::Local => self.tests.conditions.push((0, is_item(kernel, watch.owner))),
                    Region::Allocation(_) => self.tests.spots.push((spot, watch.watching.sides())),
                }
                self.shared.push((number, watch));
                self.spans.push(span);
            }
            None if matches!(watch.located, Located::Own(_)) => {
                self.tests.conditions.push((0, is_item(kernel, watch.owner)));
                self.own.push((number, watch));
            }
            None => {}
        }
    }

    fn crew(&self) -> Crew {
        match self.goal {
            Some(_) => Crew::of([self.focus]),
            None if self.stations.is_empty() => Crew::of(self.own.iter().map(|(_, watch)| watch.owner)),
            None => Crew::All,
        }
    }

    /// The first hit from `from` to the end of its epoch, and else how that ended.
    pub fn forward_in_epoch(
        &mut self,
        timeline: &mut Timeline,
        from: &Mark,
    ) -> Result<std::result::Result<Hit, Walked>> {
        self.walk(timeline, from, &self.crew(), Some(from.clone()))
    }

    fn walk(
        &mut self,
        timeline: &mut Timeline,
        from: &Mark,
        crew: &Crew,
        passed: Option<Mark>,
    ) -> Result<std::result::Result<Hit, Walked>> {
        (self.from, self.is_forward, self.is_misled) = (passed, true, false);
        timeline.seek(from, crew)?;
        let walked = timeline.walk(&Mark::end_of(from.epoch), self)?;
        Ok(self.hit.take().ok_or(walked))
    }

    /// The first hit after `passed`, or from the launch's start. Without one, the timeline stands at the launch's
    /// end or where it halts.
    pub fn forward(&mut self, timeline: &mut Timeline, passed: Option<&Mark>) -> Result<Option<Hit>> {
        let (mut from, end) = (passed.cloned().unwrap_or(Mark::start_of(0)), timeline.kernel.plain.batches());
        // An epoch in which everyone is followed already is walked on. Any other is first shown to the filter.
        let mut asks_filter =
            from.epoch != timeline.epoch() || timeline.crew != Crew::All || self.tests.is_empty();
        loop {
            let mut first = None;
            if asks_filter {
                timeline.enter(from.epoch)?;
                first = self.candidate(timeline, end)?.flatten();
                from = from.max(Mark::start_of(timeline.epoch()));
            }
            if from.epoch >= end {
                return Ok(None);
            }
            // One breakpoint stops the work-item that the filter names before any other.
            let is_single =
                self.own.is_empty()
                    && self.shared.is_empty()
                    && self.stations.values().flatten().all(|it| {
                        self.stations.values().flatten().next().is_some_and(|first| first.0 == it.0)
                    });
            if let Some(item) = first.filter(|_| is_single && !self.stations.is_empty()) {
                self.trusted = Some(item);
                let start = Mark::start_of(from.epoch);
                let found = self.walk(timeline, &start, &Crew::of([item, self.focus]), passed.cloned());
                self.trusted = None;
                if let Ok(hit) = found? {
                    return Ok(Some(hit));
                }
            }
            let crew = if self.tests.is_empty() { Crew::of([]) } else { self.crew() };
            match self.walk(timeline, &from, &crew, passed.cloned())? {
                Ok(hit) => return Ok(Some(hit)),
                Err(Walked::EpochEnded) => timeline.turn_over(),
                Err(_) => return Ok(None),
            }
            (from, asks_filter) = (Mark::start_of(timeline.epoch()), true);
        }
    }

    /// Goes from the start of an epoch to that of the first before `until` that has to be walked, if there is one.
    /// It may know the work-item that stops first in that.
    fn candidate(&mut self, timeline: &mut Timeline, until: u64) -> Result<Option<Option<Item>>> {
        let kernel = timeline.kernel.clone();
        let (run, is_exact) = match &self.tests {
            tests if tests.is_empty() => (&kernel.plain, false),
            tests => match self.filter.get_or_insert_with(|| Filter::new(&kernel, &timeline.memory, tests)) {
                Some(filter) => (&filter.run, filter.is_exact),
                None => return Ok((timeline.epoch() < until).then_some(None)),
            },
        };
        Ok(match timeline.sprint(run, until)? {
            Sprinted::Arrived => None,
            Sprinted::Paused(item) => Some(Some(item).filter(|_| is_exact)),
            Sprinted::Halted => Some(None),
        })
    }

    /// The last hit in the epoch of `before` that lies before it.
    pub fn backward_in_epoch(&mut self, timeline: &mut Timeline, before: &Mark) -> Result<Option<Hit>> {
        (self.from, self.is_forward) = (None, false);
        let mut end = before.clone();
        while end > Mark::start_of(end.epoch) {
            timeline.rewind_before(&end, &self.crew())?;
            let start = timeline.now.mark.clone();
            timeline.walk(&end, self)?;
            if let Some(hit) = self.hit.take() {
                return Ok(Some(hit));
            }
            end = start;
        }
        Ok(None)
    }

    /// The last hit before a mark.
    pub fn backward(&mut self, timeline: &mut Timeline, before: &Mark) -> Result<Option<Hit>> {
        let mut before = before.clone();
        while !self.tests.is_empty() {
            if let Some(hit) = self.backward_in_epoch(timeline, &before)? {
                return Ok(Some(hit));
            }
            // Strides double until they take in a candidate; then the rest is halved.
            let (mut low, mut high, mut stride, mut last) = (0, before.epoch, 1, None);
            while low < high {
                let probe = if last.is_some() { low.midpoint(high) } else { high.saturating_sub(stride) };
                timeline.enter(probe)?;
                let start = timeline.epoch();
                match self.candidate(timeline, high)? {
                    Some(_) => (last, low) = (Some(timeline.epoch()), timeline.epoch().max(probe) + 1),
                    None => (high, stride) = (start, stride * 2),
                }
            }
            let Some(epoch) = last else { break };
            before = Mark::end_of(epoch);
        }
        Ok(None)
    }

    /// Returns whether to stop.
    fn note(&mut self, mark: Mark, item: Item, cause: Cause) -> bool {
        self.hit = Some(Hit { mark, item, cause });
        self.is_forward
    }

    fn breakpoint(&mut self, visit: &Visit) -> Option<(Item, Cause)> {
        let (kernel, is_stepping) = (visit.scene.kernel, self.goal.is_some());
        // The ends of a kernel are one effect, so its work-items may be at different steps.
        if !self.has_stations[visit.at] && visit.effect.is_none() {
            return None;
        }
        let others = visit.strands().filter(|strand| !is_stepping && strand.item != self.focus);
        for strand in visit.strand(self.focus).into_iter().chain(others).filter(|it| self.has_stations[it.at])
        {
            let reader = Reader { scene: visit.scene, item: strand.item, strand: Some(strand) };
            for &(number, location, station) in &self.stations[&strand.at] {
                let holds = reader.scalar(&station.condition);
                let is_new = || self.from.as_ref().is_none_or(|from| visit.mark() > *from);
                if holds == Ok(1) && location.is_reached(kernel, station, strand) && is_new() {
                    return Some((strand.item, Cause::Break(number, station.line)));
                }
                self.is_misled |= holds != Ok(0) && self.trusted == Some(strand.item);
            }
        }
        None
    }
}

impl Tests {
    fn is_empty(&self) -> bool {
        self.conditions.is_empty() && self.spots.is_empty()
    }
}

impl Eyes for Hunt<'_> {
    fn visit(&mut self, visit: &Visit) -> bool {
        let kernel = visit.scene.kernel;
        if let Some((item, cause)) = self.breakpoint(visit) {
            return self.note(visit.mark(), item, cause);
        }
        if self.is_misled {
            return true;
        }
        if let (Some(goal), Some(strand)) = (&mut self.goal, visit.strand(self.focus))
            && goal(visit, strand)
        {
            return self.note(visit.mark(), self.focus, Cause::Goal);
        }
        let is_hit = |(_, watch): &&(u32, &Watch)| {
            (self.goal.is_none() || watch.owner == self.focus)
                && visit
                    .strand(watch.owner)
                    .is_some_and(|it| watch.is_hit_by(kernel, it, visit.effect.is_some()))
        };
        let Some(&(number, watch)) = self.own.iter().find(is_hit) else { return false };
        self.note(visit.mark(), watch.owner, Cause::Watch(number, kernel.steps[visit.at].site))
    }

    fn watched(&self) -> &[Shared] {
        &self.spans
    }

    fn touched(&mut self, mark: Mark, accesses: &[Touched]) -> bool {
        let counts = |access: &&Touched| {
            (self.goal.is_none() || access.item == self.focus)
                && match self.shared[access.watched].1.watching {
                    Watching::Changes => access.changes,
                    Watching::Writes => access.writes,
                    Watching::Reads => access.reads,
                    Watching::Accesses => true,
                }
        };
        // Of several writes in one step, the last is the one that stays.
        let mut all = accesses.iter().filter(counts);
        let Some(&access) = all.clone().rfind(|access| access.writes).or(all.next()) else { return false };
        self.note(mark, access.item, Cause::Watch(self.shared[access.watched].0, access.site))
    }
}
