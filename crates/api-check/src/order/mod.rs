//! Finds commands that touch the same bytes, one of them writing, with nothing to order them.
//!
//! Only what the program asked for counts as order, never the time at which a command ran. The host is one
//! observer: what any of its threads has seen complete comes before all later commands, because their own
//! locks cannot be seen.
//!
//! A command that waits for a user event follows all that the host has seen complete when it sets the event.
//! So it is *held* until then, with all that waits for it, and commands are judged in an order in which they
//! could run.

mod clock;
mod conflict;
mod history;

use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};
use warptape_calls::{Action, Call, Command, EventId, LaunchId, Object, Op, QueueId, Status, StreamKind};

use crate::effects::Use;
use crate::live::Trace;
use crate::objects::Objects;
use crate::{Made, Witness};
use clock::{Chains, Clock};
use history::{History, Work};

/// Each user event that is set looks at all the commands that are held.
const MAX_HELD: usize = 1 << 14;
/// A program may launch on its first queue before it creates its second, so its first launches are traced, up
/// to its first wait for one.
const FIRST_LAUNCHES: u32 = 16;

#[derive(Default)]
pub struct Order {
    chains: Chains,
    queues: FxHashMap<QueueId, Queue>,
    /// Those that the program holds. One without a point is held, or is a user event that has not been set.
    events: FxHashMap<EventId, Option<Point>>,
    held: Vec<Held>,
    history: History,
    /// All the commands of CUDA's legacy stream, and of its blocking streams.
    legacy: Clock,
    blocking: Clock,
    has_given_up: bool,
    /// The program has had two queues, or one that is out of order.
    is_concurrent: bool,
    early_launches: u32,
    /// For the launches whose calls have not returned, where the device will put their traces.
    traces: FxHashMap<LaunchId, Arc<Trace>>,
}

#[derive(Default)]
struct Queue {
    stream: Option<StreamKind>,
    out_of_order: bool,
    /// What every new command follows, and all of its commands.
    barrier: Clock,
    all: Clock,
    /// Whether it has commands that are held, and whether new ones follow any of those.
    holds: bool,
    is_blocked: bool,
    is_released: bool,
}

#[derive(Clone, Default)]
struct Point {
    clock: Clock,
    /// The commands that wait for it never run.
    has_failed: bool,
}

struct Held {
    work: Arc<Work>,
    uses: Vec<Use>,
    event: Option<EventId>,
    /// What it follows so far, and the events that it still waits for.
    after: Point,
    waits: Vec<EventId>,
    /// It follows all the earlier commands of its queue, and all the later ones follow it.
    joins: bool,
    bars: bool,
    returned: u64,
}

impl Point {
    fn follow(&mut self, other: &Self) {
        self.clock.join(&other.clock);
        self.has_failed |= other.has_failed;
    }
}

impl Order {
    /// Where the device is to put the trace of a launch that is being entered, if one may be needed.
    pub fn expect_trace(&mut self, launch: LaunchId) -> Option<Arc<Trace>> {
        let is_early = self.early_launches < FIRST_LAUNCHES;
        self.early_launches += u32::from(is_early);
        if self.has_given_up || !(self.is_concurrent || is_early) {
            self.traces.remove(&launch);
            return None;
        }
        Some(self.traces.entry(launch).insert_entry(Arc::default()).get().clone())
    }

    /// Follows a call that has not failed.
    pub fn call(&mut self, made: Made, uses: &[Use], objects: &Objects, witness: &mut dyn Witness) {
        if self.has_given_up {
            return;
        }
        let call = made.call;
        match call.op {
            Op::CreateQueue { queue, out_of_order, .. } | Op::SetQueueOrder { queue, out_of_order } => {
                self.is_concurrent |= out_of_order || self.queues.keys().any(|&other| other != queue);
                // Changing a queue's order waits for its commands.
                self.finish(queue, call);
                self.queues.entry(queue).or_default().out_of_order = out_of_order;
            }
            Op::CreateStream { queue, kind } => {
                self.is_concurrent |= !self.queues.is_empty();
                self.queues.entry(queue).or_default().stream = Some(kind);
            }
            Op::HostAccess { buffer, offset, write } => {
                self.history.host_access(made, (buffer, offset, write), &self.chains, objects, witness)
            }
            _ if call.waits_for_device() => self.complete(&self.chains.everything()),
            Op::Enqueue(ref command) => self.enqueue(made, command, uses, objects, witness),
            Op::CreateUserEvent { event, .. } => _ = self.events.insert(event, None),
            Op::SetUserEvent { event, status } => drop(self.set([event], status < 0)),
            Op::Finish(queue) => self.finish(queue, call),
            Op::Wait(ref events) => self.wait(events),
            Op::Completed(event) => {
                // An event may have several callbacks, and the first has said it all.
                if self.events.contains_key(&event) || event == EventId::UNKNOWN {
                    self.wait(&[event]);
                }
                if !objects.is_held(Object::Event(event)) {
                    self.events.remove(&event);
                }
            }
            Op::Extension { .. } => self.history.has_unseen_commands = true,
            _ => {}
        }
        self.history.settle(objects, witness);
        // Commands may be held that name a dead buffer or a released queue.
        if self.held.is_empty()
            && matches!(call.op, Op::CreateBuffer(_) | Op::CreateQueue { .. } | Op::CreateStream { .. })
        {
            self.history.sweep(objects);
            self.queues.retain(|_, queue| !queue.is_released);
        }
    }

    /// The program has let go of an event or a queue. Commands may still wait for it.
    pub fn forget(&mut self, object: Object, objects: &Objects) {
        match object {
            Object::Event(event) => {
                let is_due =
                    objects.get(object).is_some_and(|event| event.is_lent) && !self.has_completed(event);
                // A callback that is due will name it.
                if !is_due {
                    self.events.remove(&event);
                }
            }
            Object::Queue(queue) => _ = self.queues.entry(queue).and_modify(|queue| queue.is_released = true),
            _ => {}
        }
    }

    fn has_completed(&self, event: EventId) -> bool {
        matches!(self.events.get(&event), Some(Some(point)) if self.chains.has_completed(&point.clock))
    }

    fn enqueue(
        &mut self,
        made: Made,
        command: &Command,
        uses: &[Use],
        objects: &Objects,
        witness: &mut dyn Witness,
    ) {
        let call = made.call;
        let trace = call.launch().and_then(|launch| self.traces.remove(&launch.id));
        // Nothing is known of a queue that an extension made.
        let Some(queue) = self.queues.get_mut(&command.queue) else { return };
        let is_fence = matches!(command.action, Action::Marker | Action::Barrier);
        let mut new = Held {
            work: Arc::new(Work::new(made, command, queue.out_of_order, trace, objects)),
            uses: uses.to_vec(),
            event: command.event,
            after: Point::default(),
            waits: Vec::new(),
            joins: !queue.out_of_order || is_fence && command.wait.is_empty(),
            bars: !queue.out_of_order || command.action == Action::Barrier,
            returned: call.returned,
        };
        for &event in &command.wait {
            match self.events.get(&event) {
                Some(Some(point)) => new.after.follow(point),
                Some(None) => new.waits.push(event),
                None => new.after.clock.join(&self.chains.everything()),
            }
        }
        self.events.extend(command.event.map(|event| (event, None)));
        let has_completed = command.blocking && call.status == Status::Ok;
        if has_completed && new.is_blocked(queue) {
            let (events, queue) = (new.waits.clone(), Some((command.queue, new.joins)));
            let released = self.catch_up(&events, queue, u64::MAX);
            new.absorb(&released);
            new.waits.clear();
        } else if new.is_blocked(queue) {
            new.follow(queue);
            new.block(queue);
            self.held.push(new);
            return self.limit_held(witness);
        }
        new.follow(self.queues.entry(command.queue).or_default());
        let point = self.start(new);
        if has_completed {
            self.complete(&point.clock);
        }
    }

    fn limit_held(&mut self, witness: &mut dyn Witness) {
        if self.held.len() > MAX_HELD {
            *self = Self { has_given_up: true, ..Self::default() };
            witness.notice(&format!(
                "more than {MAX_HELD} commands wait for user events, so the order of later ones is not checked"
            ));
        }
    }

    /// Judges a command that waits for no user event.
    fn start(&mut self, command: Held) -> Point {
        let Held { work, uses, event, after: mut point, bars, .. } = command;
        let queue = self.queues.entry(work.queue).or_default();
        let kinds = match queue.stream {
            Some(StreamKind::Legacy) => Some((&mut self.legacy, &self.blocking)),
            Some(StreamKind::Blocking) => Some((&mut self.blocking, &self.legacy)),
            _ => None,
        };
        kinds.iter().for_each(|(_, others)| point.clock.join(others));
        let tick = self.chains.append(&mut point.clock);
        kinds.into_iter().for_each(|(own, _)| own.join(&point.clock));
        if !point.has_failed {
            self.history.add(&work, tick, &point.clock, &uses, &self.chains);
        }
        queue.add(&point.clock, bars);
        self.chains.trim(&mut queue.all);
        if let Some(slot) = event.and_then(|event| self.events.get_mut(&event)) {
            *slot = Some(point.clone());
        }
        point
    }

    /// Sets user events, and starts what that lets go. Returns the points of all the events that it reached.
    fn set(&mut self, events: impl IntoIterator<Item = EventId>, has_failed: bool) -> Reached {
        let point = Point { has_failed, ..Point::default() };
        let mut reached = Reached::default();
        for event in events {
            if let Some(slot @ None) = self.events.get_mut(&event) {
                *slot = Some(point.clone());
            }
            reached.insert(event, point.clone());
        }
        for command in &self.held {
            let queue = self.queues.entry(command.work.queue).or_default();
            (queue.holds, queue.is_blocked) = (false, false);
        }
        // Only those of a queue's commands that were held ahead of one are new to it.
        let mut started = FxHashMap::<QueueId, Queue>::default();
        for mut command in std::mem::take(&mut self.held) {
            let (ahead, bars) = (started.entry(command.work.queue).or_default(), command.bars);
            command.follow(ahead);
            command.absorb(&reached);
            let queue = self.queues.entry(command.work.queue).or_default();
            if command.is_blocked(queue) {
                command.block(queue);
                self.held.push(command);
            } else {
                let (event, point) = (command.event, self.start(command));
                ahead.add(&point.clock, bars);
                reached.extend(event.map(|event| (event, point)));
            }
        }
        reached
    }

    /// Something has completed that waits for `events`, and for the barriers of a queue or all of its commands
    /// from before `until`. So the user events behind those have been set, by calls that have yet to return.
    fn catch_up(&mut self, events: &[EventId], queue: Option<(QueueId, bool)>, until: u64) -> Reached {
        let mut events: FxHashSet<_> = events.iter().copied().collect();
        let mut queues: FxHashMap<_, _> = queue.into_iter().collect();
        for command in self.held.iter().rev().filter(|command| command.returned <= until) {
            let is_awaited = command.event.is_some_and(|event| events.remove(&event));
            if is_awaited || queues.get(&command.work.queue).is_some_and(|&all| all || command.bars) {
                events.extend(&command.waits);
                *queues.entry(command.work.queue).or_default() |= command.joins;
            }
        }
        self.set(events, false)
    }

    fn finish(&mut self, id: QueueId, call: &Call) {
        if self.queues.get(&id).is_some_and(|queue| queue.holds) {
            self.catch_up(&[], Some((id, true)), call.entered);
        }
        if let Some(all) = self.queues.get_mut(&id).map(|queue| std::mem::take(&mut queue.all)) {
            self.complete(&all);
        }
        match self.queues.get(&id).and_then(|queue| queue.stream) {
            Some(StreamKind::Legacy) => self.chains.complete(&self.blocking),
            Some(StreamKind::Blocking) => self.chains.complete(&self.legacy),
            _ => {}
        }
    }

    fn wait(&mut self, events: &[EventId]) {
        let is_open = |event: &EventId| matches!(self.events.get(event), Some(None));
        let open: Vec<_> = events.iter().copied().filter(is_open).collect();
        if !open.is_empty() {
            self.catch_up(&open, None, u64::MAX);
        }
        for event in events {
            let point = self.events.get(event).cloned().flatten();
            self.complete(&point.map_or_else(|| self.chains.everything(), |point| point.clock));
        }
    }

    fn complete(&mut self, clock: &Clock) {
        self.chains.complete(clock);
        if self.early_launches > 0 {
            self.early_launches = FIRST_LAUNCHES;
        }
    }
}

type Reached = FxHashMap<EventId, Point>;

impl Queue {
    fn add(&mut self, clock: &Clock, bars: bool) {
        self.all.join(clock);
        if bars {
            self.barrier.clone_from(clock);
        }
    }
}

impl Held {
    fn follow(&mut self, queue: &Queue) {
        self.after.clock.join(if self.joins { &queue.all } else { &queue.barrier });
    }

    fn absorb(&mut self, reached: &Reached) {
        self.waits.retain(|event| reached.get(event).map(|point| self.after.follow(point)).is_none());
    }

    fn is_blocked(&self, queue: &Queue) -> bool {
        !self.waits.is_empty() || queue.is_blocked || self.joins && queue.holds
    }

    fn block(&self, queue: &mut Queue) {
        queue.holds = true;
        queue.is_blocked |= self.bars;
    }
}
