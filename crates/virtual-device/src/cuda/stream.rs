//! Streams, events and host functions.
//!
//! Commands run at once, so all that is kept of their order is which guards of `watch` lie before the end of
//! each stream and before each event.

use std::ops::Range;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::Duration;

use rustc_hash::FxHashMap;
use warptape_calls::cuda::{CAPTURED_EVENT, INVALID_HANDLE, INVALID_VALUE, NOT_READY, OUT_OF_MEMORY};
use warptape_calls::{Action, Call, Command, EventId, Object, Op, QueueId, StreamKind};
use warptape_findings::Check;
use warptape_tape::tap::Series;

use super::capture::Frontier;
use super::handle::{Handle, Kind};
use super::launch::Request;
use super::space::Allocation;
use super::transfer::{Copy, Fill};
use super::watch::{self, Guards};
use super::{Device, Result, barring_calls, require};
use crate::{host, runner};

const LEGACY: Handle = 1;
const PER_THREAD: Handle = 2;
const NON_BLOCKING: u32 = 1;
const DISABLE_TIMING: u32 = 2;
/// The least and the greatest.
pub const PRIORITIES: (i32, i32) = (0, -5);

/// The call that enqueues a host function waits this long for it, and then returns: the function may want a
/// lock that its caller holds.
const GRACE: Duration = Duration::from_millis(100);
const PATIENCE: Duration = Duration::from_secs(10);

#[derive(Default)]
pub struct Streams {
    all: FxHashMap<QueueId, Stream>,
    events: FxHashMap<EventId, Event>,
    legacy: Option<QueueId>,
    /// Of all commands, of the legacy stream's, and of the blocking streams'.
    guards: [Guards; 3],
    /// It is disconnected when the host function that is running returns.
    host_function: Option<Receiver<()>>,
}

pub struct Stream {
    pub kind: StreamKind,
    pub priority: i32,
    /// None if the program did not create it.
    pub context: Option<Handle>,
    guards: Guards,
}

#[derive(Default)]
struct Event {
    context: Option<Handle>,
    is_timed: bool,
    recorded: Option<u64>,
    /// It was last recorded in a capture.
    captured: Option<Frontier>,
    guards: Guards,
}

/// A command that a graph can hold.
#[derive(Clone)]
pub enum Work {
    Launch(Request),
    Copy(Copy),
    Fill(Fill),
    Host(HostFunction),
    /// A node that only orders others.
    Empty,
}

impl Work {
    fn moves_nothing(&self) -> bool {
        matches!(self, Self::Copy(Copy { extent, .. }) | Self::Fill(Fill { extent, .. }) if extent.contains(&0))
    }
}

#[derive(Clone, Copy)]
pub enum HostFunction {
    Plain(extern "C" fn(u64), u64),
    /// It is given its stream and a status too.
    Callback(extern "C" fn(Handle, i32, u64), Handle, u64),
}

/// A command's place in the order.
#[derive(Clone, Default)]
pub struct Slot {
    pub queue: QueueId,
    pub wait: Vec<EventId>,
    pub event: Option<EventId>,
    pub blocking: bool,
}

impl Slot {
    pub fn on(queue: QueueId) -> Self {
        Self { queue, ..Self::default() }
    }
}

impl Streams {
    /// The guards that a new command of a stream follows.
    fn behind(&self, queue: QueueId) -> Guards {
        self.all.get(&queue).map_or(0, |stream| match stream.kind {
            StreamKind::Legacy => stream.guards | self.guards[2],
            StreamKind::Blocking => stream.guards | self.guards[1],
            StreamKind::NonBlocking => stream.guards,
        })
    }

    fn extend(&mut self, queue: QueueId, guards: Guards) {
        let Some(stream) = self.all.get_mut(&queue) else { return };
        stream.guards |= guards;
        self.guards[0] |= guards;
        match stream.kind {
            StreamKind::Legacy => self.guards[1] |= guards,
            StreamKind::Blocking => self.guards[2] |= guards,
            StreamKind::NonBlocking => {}
        }
    }

    fn complete(&mut self, guards: Guards) {
        self.await_host_function();
        if guards != 0 {
            watch::remove(guards);
            let streams = self.all.values_mut().map(|stream| &mut stream.guards);
            let events = self.events.values_mut().map(|event| &mut event.guards);
            streams.chain(events).chain(&mut self.guards).for_each(|set| *set &= !guards);
        }
    }

    fn host_function_runs(&mut self, patience: Duration) -> bool {
        self.host_function
            .take_if(|running| running.recv_timeout(patience) != Err(RecvTimeoutError::Timeout));
        self.host_function.is_some()
    }

    fn await_host_function(&mut self) {
        while self.host_function_runs(PATIENCE) {
            runner::get().notice(
                "a host function has not returned. Commands run one at a time, in the order of their calls, so if \
                 it waits for something that the program does after a later call, it will wait for ever",
            );
        }
    }
}

impl Device {
    /// The stream that a handle means.
    pub(super) fn queue(&mut self, handle: Handle) -> Result<QueueId> {
        match handle {
            0 => self.queue(if self.call.per_thread { PER_THREAD } else { LEGACY }),
            LEGACY => {
                let known = self.streams.legacy;
                let queue = known.unwrap_or_else(|| self.own_stream("cudaStreamLegacy", StreamKind::Legacy));
                Ok(*self.streams.legacy.insert(queue))
            }
            PER_THREAD => {
                let known = self.thread().stream;
                let queue =
                    known.unwrap_or_else(|| self.own_stream("cudaStreamPerThread", StreamKind::Blocking));
                Ok(*self.thread().stream.insert(queue))
            }
            _ => match QueueId(Kind::Stream.number(handle)) {
                queue if self.streams.all.contains_key(&queue) => Ok(queue),
                queue => self.fail(Op::Other { objects: vec![Object::Queue(queue)] }, INVALID_HANDLE),
            },
        }
    }

    pub(super) fn stream(&mut self, handle: Handle) -> Result<&Stream> {
        self.queue(handle).map(|queue| &self.streams.all[&queue])
    }

    pub(super) fn stream_kind(&self, queue: QueueId) -> Option<StreamKind> {
        self.streams.all.get(&queue).map(|stream| stream.kind)
    }

    pub(super) fn own_stream(&mut self, function: &'static str, kind: StreamKind) -> QueueId {
        self.implicitly(function, |device| {
            device.add_stream(Stream { kind, priority: 0, context: None, guards: 0 })
        })
    }

    fn add_stream(&mut self, stream: Stream) -> QueueId {
        let queue = QueueId(self.call.number(Series::Queue));
        let created = (Object::Queue(queue), Kind::Stream.handle(queue.0));
        self.list(Op::CreateStream { queue, kind: stream.kind }, Some(created));
        self.streams.all.insert(queue, stream);
        queue
    }

    pub(super) fn create_stream(&mut self, flags: u32, priority: i32) -> Result<Handle> {
        require(flags <= NON_BLOCKING, INVALID_VALUE)?;
        let kind = if flags == NON_BLOCKING { StreamKind::NonBlocking } else { StreamKind::Blocking };
        let (priority, context) = (priority.clamp(PRIORITIES.1, PRIORITIES.0), Some(self.context()?));
        Ok(Kind::Stream.handle(self.add_stream(Stream { kind, priority, context, guards: 0 }).0))
    }

    pub(super) fn destroy_stream(&mut self, handle: Handle) -> Result {
        let queue = QueueId(Kind::Stream.number(handle));
        self.listed(Op::Release { object: Object::Queue(queue), remaining: 0 }, |device, _| {
            require(
                device.streams.all.get(&queue).is_some_and(|stream| stream.context.is_some()),
                INVALID_HANDLE,
            )?;
            device.streams.all.remove(&queue);
            device.captures.leave(queue);
            Ok(())
        })
    }

    /// Runs a command, or adds it to its stream's capture. `is_synchronous` is what the function's name says.
    pub(super) fn submit(&mut self, stream: Handle, is_synchronous: bool, work: Work) -> Result {
        let queue = self.queue(stream)?;
        if work.moves_nothing() {
            return Ok(());
        }
        if is_synchronous {
            self.forbid_captured(queue)?;
        }
        self.forbid_implicit(queue)?;
        if self.captures.is_capturing(queue) && self.check(&work).is_ok() {
            return self.captures.capture(queue, work, self.call.site);
        }
        // What failed its check is listed as it fails again here.
        self.perform(Slot { blocking: is_synchronous, ..Slot::on(queue) }, &work)
    }

    pub(super) fn check(&mut self, work: &Work) -> Result {
        match work {
            _ if work.moves_nothing() => Err(INVALID_VALUE),
            Work::Launch(request) => self.check_launch(request),
            Work::Copy(copy) => self.check_copy(copy),
            Work::Fill(fill) => self.check_fill(fill),
            Work::Host(_) | Work::Empty => Ok(()),
        }
    }

    pub(super) fn perform(&mut self, slot: Slot, work: &Work) -> Result {
        self.streams.await_host_function();
        match work {
            Work::Launch(request) => self.launch(slot, request),
            Work::Copy(copy) => self.copy(slot, copy),
            Work::Fill(fill) => self.fill(slot, fill),
            &Work::Host(function) => self.call_host(slot, function),
            Work::Empty => self.implicitly("__cudaGraphEdge", |device| device.fence(slot)),
        }
    }

    /// Lists a command, and unless its `verdict` is bad has `work` run it.
    pub(super) fn enqueue(
        &mut self,
        Slot { queue, wait, event, blocking }: Slot,
        action: Action,
        verdict: Result,
        work: impl FnOnce(&mut Self, &mut Call) -> Result,
    ) -> Result {
        let awaited = wait.iter().filter_map(|event| self.streams.events.get(event));
        let before = awaited.fold(self.streams.behind(queue), |all, event| all | event.guards);
        self.listed(Op::Enqueue(Command { queue, wait, event, blocking, action }), |device, call| {
            verdict?;
            device.streams.extend(queue, before);
            work(device, call)?;
            let guards = device.streams.behind(queue);
            event
                .and_then(|event| device.streams.events.get_mut(&event))
                .into_iter()
                .for_each(|it| it.guards = guards);
            if blocking {
                device.streams.complete(guards);
            }
            Ok(())
        })
    }

    /// A command that only orders others.
    pub(super) fn fence(&mut self, slot: Slot) -> Result {
        let action = if slot.wait.is_empty() { Action::Marker } else { Action::Barrier };
        self.enqueue(slot, action, Ok(()), |_, _| Ok(()))
    }

    /// The latest command of a stream uses these bytes until the program has waited for it.
    pub(super) fn guard(
        &mut self,
        queue: QueueId,
        allocation: &Allocation,
        ranges: &[Range<u64>],
        is_written: bool,
    ) {
        if runner::get().checks(Check::Api) && self.call.listener().is_some() {
            ranges
                .iter()
                .for_each(|bytes| self.streams.extend(queue, watch::add(allocation, bytes, is_written)));
        }
    }

    /// It is listed as blocking, since it can tell the rest of the program how far its stream has come.
    fn call_host(&mut self, slot: Slot, function: HostFunction) -> Result {
        self.enqueue(Slot { blocking: true, ..slot }, Action::Opaque(Vec::new()), Ok(()), |_, _| Ok(()))?;
        let (running, ended) = mpsc::channel();
        let run = move || {
            let _running = running;
            barring_calls(|| match function {
                HostFunction::Plain(function, data) => function(data),
                HostFunction::Callback(function, stream, data) => function(stream, 0, data),
            });
        };
        watch::close();
        std::thread::Builder::new().stack_size(8 << 20).spawn(run).map_err(|_| OUT_OF_MEMORY)?;
        self.streams.host_function = Some(ended);
        self.streams.host_function_runs(GRACE);
        Ok(())
    }

    pub(super) fn finish_all(&mut self) {
        self.streams.complete(self.streams.guards[0]);
    }

    pub(super) fn synchronize(&mut self) -> Result {
        self.forbid_any_capture()?;
        self.finish_all();
        self.list(Op::Synchronize { released: Vec::new() }, None);
        Ok(())
    }

    /// Unless it `waits`, it only asks.
    pub(super) fn finish(&mut self, stream: Handle, waits: bool) -> Result {
        let queue = self.queue(stream)?;
        self.forbid_captured(queue)?;
        self.forbid_implicit(queue)?;
        require(waits || !self.streams.host_function_runs(Duration::ZERO), NOT_READY)?;
        self.streams.complete(self.streams.behind(queue));
        self.list(Op::Finish(queue), None);
        Ok(())
    }

    fn add_event(&mut self, event: Event) -> EventId {
        let id = EventId(self.call.number(Series::Event));
        self.list(Op::CreateEvent(id), Some((Object::Event(id), Kind::Event.handle(id.0))));
        self.streams.events.insert(id, event);
        id
    }

    pub(super) fn own_event(&mut self) -> EventId {
        self.add_event(Event::default())
    }

    pub(super) fn create_event(&mut self, flags: u32) -> Result<Handle> {
        require(flags < 8, INVALID_VALUE)?;
        let event = Event {
            context: Some(self.context()?),
            is_timed: flags & DISABLE_TIMING == 0,
            ..Event::default()
        };
        Ok(Kind::Event.handle(self.add_event(event).0))
    }

    fn event(&mut self, handle: Handle) -> Result<(EventId, &mut Event)> {
        let id = EventId(Kind::Event.number(handle));
        if !self.streams.events.contains_key(&id) {
            return self.fail(Op::Other { objects: vec![Object::Event(id)] }, INVALID_HANDLE);
        }
        Ok((id, self.streams.events.entry(id).or_default()))
    }

    pub(super) fn destroy_event(&mut self, handle: Handle) -> Result {
        let id = EventId(Kind::Event.number(handle));
        self.listed(Op::Release { object: Object::Event(id), remaining: 0 }, |device, _| {
            device.streams.events.remove(&id).map(drop).ok_or(INVALID_HANDLE)
        })
    }

    pub(super) fn record(&mut self, event: Handle, stream: Handle) -> Result {
        let queue = self.queue(stream)?;
        self.forbid_implicit(queue)?;
        let captured = self.captures.frontier(queue);
        let (id, event) = self.event(event)?;
        event.captured = captured;
        if event.captured.is_some() {
            return Ok(());
        }
        event.recorded = Some(host::now());
        self.fence(Slot { event: Some(id), ..Slot::on(queue) })
    }

    pub(super) fn wait_in(&mut self, stream: Handle, event: Handle) -> Result {
        let queue = self.queue(stream)?;
        self.forbid_implicit(queue)?;
        let (id, event) = self.event(event)?;
        match (event.captured.clone(), event.recorded) {
            (Some(frontier), _) => self.captures.follow(queue, &frontier),
            (None, None) => Ok(()),
            (None, Some(_)) => {
                self.forbid_outside_event(queue)?;
                self.fence(Slot { wait: vec![id], ..Slot::on(queue) })
            }
        }
    }

    /// Unless it `waits`, it only asks.
    pub(super) fn finish_event(&mut self, event: Handle, waits: bool) -> Result {
        let (id, event) = self.event(event)?;
        require(event.captured.is_none(), CAPTURED_EVENT)?;
        if let Some(guards) = event.recorded.map(|_| event.guards) {
            require(waits || !self.streams.host_function_runs(Duration::ZERO), NOT_READY)?;
            self.streams.complete(guards);
            self.list(Op::Wait(vec![id]), None);
        }
        Ok(())
    }

    /// In milliseconds of the host's time. That it succeeds shows that both events have completed.
    pub(super) fn elapsed(&mut self, start: Handle, end: Handle) -> Result<f32> {
        let [start, end] = [start, end].map(|handle| {
            let (id, event) = self.event(handle)?;
            require(event.captured.is_none(), CAPTURED_EVENT)?;
            Ok::<_, i32>((id, event.guards, event.recorded.filter(|_| event.is_timed).ok_or(INVALID_HANDLE)?))
        });
        let (start, end) = (start?, end?);
        self.streams.complete(start.1 | end.1);
        self.list(Op::Wait(vec![start.0, end.0]), None);
        Ok(end.2.wrapping_sub(start.2) as i64 as f32 / 1e6)
    }

    pub(super) fn clear_streams(&mut self, context: Handle) -> Vec<Object> {
        let Streams { all, events, .. } = &mut self.streams;
        let streams = all.extract_if(|_, it| it.context == Some(context)).map(|it| Object::Queue(it.0));
        let events = events.extract_if(|_, it| it.context == Some(context)).map(|it| Object::Event(it.0));
        let mut released: Vec<_> = streams.chain(events).collect();
        released.sort_unstable();
        released
    }
}
