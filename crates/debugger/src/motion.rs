//! Everything that moves the position.

use std::sync::atomic::Ordering::SeqCst;
use std::time::{Duration, Instant};

use warptape_engine::{EffectKind, Item, Stop as Halt};

use crate::debugger::{Debugger, Position, Standing, Take};
use crate::error::{Error, Result, refuse};
use crate::expression::Format;
use crate::hunt::{Cause, Goal, Hit, Hunt};
use crate::kernel::Kernel;
use crate::lines::LineId;
use crate::moment::{Crew, Mark, Visit, Walked};
use crate::points::{Point, Trigger, Watching};
use crate::strand::{State, Strand};

/// After an interrupt, the epoch that was running is walked for this long, to get into its loop.
const GLIMPSE: Duration = Duration::from_millis(50);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    Forward,
    Backward,
}

/// How far the work-item in focus goes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stride {
    Instruction,
    /// To another line, into calls.
    Line,
    /// To another line, over calls.
    Over,
    /// Out of the selected frame.
    Out,
}

/// Why the position is where it is.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Stop {
    pub reason: Reason,
    /// Sentences for the user, unescaped.
    pub notes: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reason {
    Step,
    Breakpoint(u32),
    Watchpoint(u32),
    /// Of the launch, or of the work-item that was stepped.
    Start,
    End,
    /// The launch cannot go on.
    Halt,
    Interrupt,
    Jump,
}

impl Stop {
    pub(crate) fn new(reason: Reason, note: impl Into<Option<String>>) -> Self {
        Self { reason, notes: note.into().into_iter().collect() }
    }
}

impl Take {
    /// At the first line of the first work-item.
    pub fn start(&mut self) -> Result<Position> {
        let plain = &self.timeline.kernel.plain;
        if plain.batches() == 0 {
            return refuse!("launch {} has no {}s", self.number, self.timeline.kernel.terms().item);
        }
        self.first_line(plain.first_of(0))
    }

    fn first_line(&mut self, item: Item) -> Result<Position> {
        let goal = &mut |visit: &Visit, strand: &Strand| {
            visit.effect.is_some() || strand.enters(visit.scene.kernel).is_some()
        };
        let mark = self.first_visit(item, goal)?.unwrap_or_else(|| self.timeline.now.mark.clone());
        self.entering(mark, item)
    }

    /// The epoch in which a work-item runs.
    pub fn epoch_of(&mut self, item: Item) -> Result<u64> {
        let timeline = &mut self.timeline;
        let turn = timeline.kernel.plain.turn_of(item.group);
        if turn != timeline.epoch() && timeline.now.team(item.group).is_none() {
            timeline.enter(turn)?;
        }
        Ok(timeline.epoch())
    }

    /// The first time that a work-item is about to take a step that meets a goal.
    pub fn first_visit(&mut self, item: Item, goal: Goal) -> Result<Option<Mark>> {
        let (start, kernel) = (Mark::start_of(self.epoch_of(item)?), self.timeline.kernel.clone());
        let found = Hunt::new(&kernel, &[], item, Some(goal)).forward_in_epoch(&mut self.timeline, &start)?;
        Ok(found.ok().map(|hit| hit.mark))
    }

    pub fn at(&self, mark: Mark, item: Item) -> Position {
        Position { launch: self.number, mark, item, frame: 0 }
    }

    /// Where inlined code opens a line, the frame with that line is selected.
    fn entering(&mut self, mark: Mark, item: Item) -> Result<Position> {
        let standing = self.standing(&mark, item)?;
        let line = standing.strand().and_then(|strand| strand.enters(&self.timeline.kernel));
        self.on_line(mark, item, line)
    }

    fn on_line(&mut self, mark: Mark, item: Item, line: Option<LineId>) -> Result<Position> {
        let (standing, kernel) = (self.standing(&mark, item)?, &self.timeline.kernel);
        let frames = standing.strand().map_or(1, |strand| kernel.frames(strand).len());
        let frame = line.map_or(0, |line| frames.saturating_sub(kernel.lines.all[line].depth + 1));
        Ok(Position { frame, ..self.at(mark, item) })
    }
}

fn is_end(visit: &Visit) -> bool {
    visit.effect.is_some_and(|effect| effect.kind == EffectKind::End)
}

/// Whether a work-item has gone as far as a stride asks, from a line in the selected frame.
fn has_arrived(kernel: &Kernel, strand: &Strand, stride: Stride, from: Option<LineId>) -> bool {
    let (lines, step) = (&kernel.lines, &kernel.steps[strand.at]);
    match (stride, from) {
        (Stride::Instruction, _) => step.opens,
        (Stride::Line, _) | (Stride::Over, None) => strand.enters(kernel).is_some(),
        (Stride::Over, Some(from)) => {
            strand.enters(kernel).is_some_and(|line| lines.is_within(from, lines.all[line].call))
        }
        (Stride::Out, _) => {
            step.opens
                && step
                    .line
                    .zip(from)
                    .is_some_and(|(line, from)| !lines.is_within(line, lines.all[from].call))
        }
    }
}

impl Debugger {
    /// Goes to a position that [`Self::position`] gave.
    pub fn go_to(&mut self, position: &Position) -> Result<Stop> {
        self.arrive(position.clone(), None).map(|()| Stop::new(Reason::Jump, None))
    }

    /// Goes to the start of a launch.
    pub fn go_to_launch(&mut self, number: u64) -> Result<Stop> {
        let mut take = (number != self.take.number).then(|| self.load(number)).transpose()?;
        let position = take.as_mut().unwrap_or(&mut self.take).start()?;
        self.arrive(position, take)?;
        self.is_fresh = true;
        Ok(Stop::new(Reason::Start, self.introduction()))
    }

    /// Goes to the end of the launch, past all breakpoints.
    pub fn go_to_end(&mut self) -> Result<Stop> {
        self.hunt(&[], Direction::Forward, Some(self.position.mark.clone()))
    }

    /// Goes from the launch's start to the first place to stop.
    pub fn run(&mut self) -> Result<Stop> {
        self.shown = 0;
        self.hunt(&self.points.clone(), Direction::Forward, None)
    }

    /// Goes to the next place to stop, or to the last.
    pub fn resume(&mut self, direction: Direction) -> Result<Stop> {
        let passed =
            Some(self.position.mark.clone()).filter(|_| !self.is_fresh || direction == Direction::Backward);
        self.hunt(&self.points.clone(), direction, passed)
    }

    fn hunt(&mut self, points: &[Point], direction: Direction, mut passed: Option<Mark>) -> Result<Stop> {
        let kernel = self.kernel().clone();
        let mut hunt = Hunt::new(&kernel, points, self.position.item, None);
        self.take.timeline.interrupted_at = None;
        loop {
            let timeline = &mut self.take.timeline;
            let found = match (direction, &passed) {
                (Direction::Backward, Some(before)) => hunt.backward(timeline, before),
                _ => hunt.forward(timeline, passed.as_ref()),
            };
            match (found, direction) {
                (Ok(Some(hit)), _) => match self.stop_at(&hit, direction)? {
                    Some(stop) => return Ok(stop),
                    None => {
                        passed =
                            Some(if direction == Direction::Forward { hit.mark.after() } else { hit.mark })
                    }
                },
                (Ok(None), Direction::Forward) => return self.stop_at_end(),
                (Ok(None), Direction::Backward) => {
                    let position = self.take.start()?;
                    self.arrive(position, None)?;
                    return Ok(Stop::new(Reason::Start, format!("Launch {} starts here.", self.take.number)));
                }
                (Err(Error::Interrupted), Direction::Forward) => return self.stop_after_interrupt(passed),
                (Err(error), _) => return Err(error),
            }
        }
    }

    /// The timeline stands at the launch's end, or where it halts.
    fn stop_at_end(&mut self) -> Result<Stop> {
        let (timeline, kernel, number) = (&self.take.timeline, self.kernel().clone(), self.take.number);
        let (mark, places) = (timeline.now.mark.clone(), timeline.now.run.whereabouts());
        let (item, stop) = match timeline.now.halt().cloned() {
            None => (None, Stop::new(Reason::End, format!("Launch {number} has ended."))),
            Some(Halt::Unsupported(gap)) => {
                self.is_incomplete = true;
                let item = timeline.now.run.running().map(|lanes| lanes.first());
                (
                    item,
                    Stop::new(Reason::Halt, format!("The launch cannot go on: cannot emulate {}.", gap.what)),
                )
            }
            Some(_) => {
                let item = places.iter().min_by_key(|place| place.at_barrier).map(|place| place.first);
                (
                    item,
                    Stop::new(Reason::Halt, format!("Deadlock: no {} can ever go on.", kernel.terms().item)),
                )
            }
        };
        self.arrive(self.take.at(mark, item.unwrap_or(self.position.item)), None)?;
        Ok(stop)
    }

    fn stop_after_interrupt(&mut self, passed: Option<Mark>) -> Result<Stop> {
        self.control.interrupt.store(false, SeqCst);
        let timeline = &mut self.take.timeline;
        if let Some(turn) = timeline.interrupted_at {
            timeline.enter(turn)?;
        }
        let from = timeline.now.mark.clone().max(passed.unwrap_or(Mark::start_of(0)));
        let first = timeline.kernel.plain.first_of(from.epoch.min(timeline.kernel.plain.batches() - 1));
        timeline.seek(&from, &Crew::of([first]))?;
        let (began, mut last) = (Instant::now(), (from.clone(), first));
        timeline.walk(&Mark::end_of(from.epoch), &mut |visit: &Visit| {
            let step = &visit.scene.kernel.steps[visit.at];
            if let Some(strand) = visit.strands().next().filter(|_| step.opens && step.line.is_some()) {
                last = (visit.mark(), strand.item);
            }
            began.elapsed() > GLIMPSE
        })?;
        self.arrive(self.take.at(last.0, last.1), None)?;
        Ok(Stop::new(Reason::Interrupt, "Interrupted.".to_owned()))
    }

    /// None for a watchpoint whose condition does not hold.
    fn stop_at(&mut self, hit: &Hit, direction: Direction) -> Result<Option<Stop>> {
        let Hit { mark, item, cause } = hit.clone();
        let (position, stop) = match cause {
            Cause::Goal => (self.take.entering(mark, item)?, Stop::new(Reason::Step, None)),
            Cause::Break(number, line) => {
                (self.take.on_line(mark, item, line)?, Stop::new(Reason::Breakpoint(number), None))
            }
            Cause::Watch(number, site) => {
                let Some(notes) = self.watched(number, hit, direction, site)? else { return Ok(None) };
                let mark = if direction == Direction::Forward { mark.after() } else { mark };
                (self.take.at(mark, item), Stop { reason: Reason::Watchpoint(number), notes })
            }
        };
        self.arrive(position, None)?;
        if let Reason::Breakpoint(number) | Reason::Watchpoint(number) = stop.reason {
            self.points.iter_mut().filter(|point| point.number == number).for_each(|point| point.hits += 1);
            self.points.retain(|point| point.number != number || !point.is_temporary);
        }
        Ok(Some(stop))
    }

    /// What to say of a watchpoint's hit.
    fn watched(
        &mut self,
        number: u32,
        hit: &Hit,
        direction: Direction,
        site: warptape_ir::SiteId,
    ) -> Result<Option<Vec<String>>> {
        let Some(point) = self.points.iter().find(|point| point.number == number).cloned() else {
            return Ok(None);
        };
        let (kernel, Trigger::Watch(watch)) = (self.kernel().clone(), &point.trigger) else {
            return Ok(None);
        };
        let (mut values, mut holds) =
            (Vec::new(), point.thread.is_none_or(|id| kernel.item(&id) == Ok(hit.item)));
        for mark in [hit.mark.clone(), hit.mark.after()] {
            // The bytes are read just as the step leaves them.
            self.take.standing(&mark, hit.item)?;
            let strand = self.take.timeline.now.strand(hit.item).filter(|strand| strand.is_alive());
            let mut sight = self.sight(hit.item, strand, 0);
            values.extend(watch.value.as_ref().map(|value| sight.reader.describe(value, Format::Natural)));
            sight.scope.standing = strand.map(|strand| (strand.at, site));
            if let Some(condition) = point.condition.as_ref().filter(|_| mark != hit.mark) {
                holds &=
                    sight.scope.parse(condition).and_then(|it| sight.reader.scalar(&it.truth()?)) == Ok(1);
            }
        }
        let verb = match (watch.watching, values[0] == values[1]) {
            (Watching::Changes | Watching::Writes, _) | (_, false) => "written",
            (Watching::Reads, _) => "read",
            (Watching::Accesses, _) => "accessed",
        };
        let (is, who) =
            (if direction == Direction::Forward { "was" } else { "is about to be" }, kernel.who(hit.item));
        let mut notes = vec![format!(
            "Watchpoint {number}: {} {is} {verb} by {who} at {}",
            point.subject,
            kernel.place(site)
        )];
        if direction == Direction::Backward {
            values.reverse();
        }
        match verb {
            "written" => {
                notes.extend([format!("Old value = {}", values[0]), format!("New value = {}", values[1])])
            }
            _ => notes.push(format!("Value = {}", values[0])),
        }
        Ok(holds.then_some(notes))
    }

    /// Moves the work-item in focus, while the others run as they did. Only its own breakpoints and accesses stop it.
    pub fn step(&mut self, stride: Stride, direction: Direction) -> Result<Stop> {
        let (kernel, Position { mut mark, item, frame, .. }) = (self.kernel().clone(), self.position.clone());
        let strand = match (self.standing()?, direction, stride) {
            (
                Standing::Ended | Standing::Lost(_),
                Direction::Backward,
                Stride::Instruction | Stride::Line | Stride::Over,
            ) => None,
            (standing, ..) => Some(kernel.running(item, standing)?),
        };
        let line = strand.as_ref().and_then(|strand| kernel.steps[strand.at].line.or(strand.line));
        let from = line.and_then(|line| kernel.lines.chain(line).nth(frame));
        if stride == Stride::Out && from.is_none_or(|line| kernel.lines.all[line].depth == 0) {
            return refuse!("the kernel's own frame has no caller to go to");
        }
        let (stamp, mut has_ended) = (strand.map(|strand| strand.stamp), false);
        let goal = &mut |visit: &Visit, strand: &Strand| {
            let is_beyond = match direction {
                Direction::Forward => Some(&strand.stamp) > stamp.as_ref(),
                Direction::Backward => stamp.as_ref().is_none_or(|stamp| strand.stamp < *stamp),
            };
            let has_arrived = is_beyond && has_arrived(&kernel, strand, stride, from);
            has_ended = !has_arrived && direction == Direction::Forward && is_end(visit);
            has_arrived || has_ended
        };
        let points = self.points.clone();
        let mut hunt = Hunt::new(&kernel, &points, item, Some(goal));
        mark = mark.min(Mark::end_of(self.take.epoch_of(item)?));
        let found = loop {
            let found = match direction {
                Direction::Forward => hunt.forward_in_epoch(&mut self.take.timeline, &mark)?,
                Direction::Backward => {
                    hunt.backward_in_epoch(&mut self.take.timeline, &mark)?.ok_or(Walked::Reached)
                }
            };
            match found {
                Ok(hit) if hit.cause != Cause::Goal => match self.stop_at(&hit, direction)? {
                    Some(stop) => return Ok(stop),
                    None => mark = if direction == Direction::Forward { hit.mark.after() } else { hit.mark },
                },
                found => break found,
            }
        };
        let (position, stop) = match found {
            Ok(hit) if has_ended => (self.take.at(hit.mark.after(), item), Stop::new(Reason::End, None)),
            Ok(hit) if matches!(stride, Stride::Instruction | Stride::Out) => {
                (self.take.at(hit.mark, item), Stop::new(Reason::Step, None))
            }
            Ok(hit) => (self.take.entering(hit.mark, item)?, Stop::new(Reason::Step, None)),
            Err(Walked::Reached) => (
                self.take.first_line(item)?,
                Stop::new(Reason::Start, format!("This is where {} starts.", kernel.who(item))),
            ),
            Err(_) => {
                let lost = self.take.timeline.now.strand(item).filter(|strand| strand.state == State::Lost);
                lost.map(|strand| kernel.running(item, Standing::Lost(kernel.steps[strand.at].site)))
                    .transpose()?;
                let stop = self.stop_at_end()?;
                (Position { item, ..self.position() }, stop)
            }
        };
        self.arrive(position, None).map(|()| stop)
    }

    /// Focuses on the work-item with a global id. If that is not running now, it goes to the time at which it is
    /// where the present one is, or as near to that as it comes.
    pub fn focus(&mut self, global: &[u64]) -> Result<Stop> {
        let (kernel, mark) = (self.kernel().clone(), self.position.mark.clone());
        let (item, was_fresh) = (kernel.item(global)?, self.is_fresh);
        let stamp = match self.standing()? {
            Standing::Running(strand) => strand.stamp,
            _ => Default::default(),
        };
        let (position, note) = match self.take.standing(&mark, item)? {
            Standing::Running(_) => (Position { item, ..self.position() }, None),
            standing => {
                let goal = &mut |visit: &Visit, strand: &Strand| {
                    is_end(visit) || strand.stamp >= stamp && kernel.steps[strand.at].line.is_some()
                };
                let Some(found) = self.take.first_visit(item, goal)? else {
                    let (end, who) = (self.take.timeline.now.mark.clone(), kernel.who(item));
                    return match self.take.standing(&end, item)? {
                        Standing::NotStarted => refuse!("the launch halts before {who} starts"),
                        _ => {
                            self.arrive(self.take.at(end, item), None).map(|()| Stop::new(Reason::Jump, None))
                        }
                    };
                };
                let way = if matches!(standing, Standing::NotStarted) { "forward" } else { "back" };
                (
                    self.take.entering(found, item)?,
                    Some(format!("Went {way} to when {} runs.", kernel.who(item))),
                )
            }
        };
        self.arrive(position, None)?;
        self.is_fresh = was_fresh && note.is_none();
        self.position.frame = self.position.frame.min(self.backtrace().map_or(0, |frames| frames.len() - 1));
        Ok(Stop::new(Reason::Jump, note))
    }
}
