//! Streams, events and the capture of graphs.

use warptape_calls::{Action, Command, EventId, Object, Op, QueueId, StreamKind};
use warptape_nvidia::Handle;

use super::objects::{StreamKey, objects};
use super::{Arguments, Leave, Visit, hooks, on_success};
use crate::caller::caller;
use crate::counters::Series;
use crate::turn::{self, Hold};

const LEGACY: Handle = 1;
const PER_THREAD: Handle = 2;
const NON_BLOCKING: u32 = 1;

/// A handle that means the same to every function of the driver.
#[derive(Clone, Copy)]
pub struct Stream(pub Handle);

impl Stream {
    pub fn of(visit: &Visit, handle: Handle) -> Self {
        Self(match handle {
            0 if visit.per_thread => PER_THREAD,
            0 => LEGACY,
            _ => handle,
        })
    }

    #[inline]
    pub fn key(self, visit: &Visit) -> StreamKey {
        match self.0 {
            LEGACY => StreamKey::Legacy { context: visit.context },
            PER_THREAD => StreamKey::PerThread { context: visit.context, thread: caller().thread },
            own => StreamKey::Own(own),
        }
    }

    /// A stream that no call was seen to create is listed now.
    pub fn queue(self, visit: &Visit) -> QueueId {
        let (context, key) = (visit.context, self.key(visit));
        let (function, kind) = match self.0 {
            LEGACY => ("cudaStreamLegacy", StreamKind::Legacy),
            PER_THREAD => ("cudaStreamPerThread", StreamKind::Blocking),
            _ => ("__cudaForeignStream", StreamKind::Blocking),
        };
        let create = || {
            let queue = QueueId(visit.recorder.counters.next(Series::Queue));
            visit.list_implicit(
                function,
                Op::CreateStream { queue, kind },
                Some((Object::Queue(queue), self.0)),
            );
            (queue, context)
        };
        objects().streams.entry(key).or_insert_with(create).0
    }

    /// If so, what is put on it does not run, but becomes a part of a graph.
    pub fn is_captured(self, visit: &Visit) -> bool {
        let (mut status, may_be) = (0, !objects().captures.is_empty());
        // SAFETY: the program is passing this handle itself.
        may_be && unsafe { visit.driver.cuStreamIsCapturing(self.0, &mut status) }.is_ok() && status != 0
    }

    pub fn command(self, visit: &Visit, action: Action) -> Option<Command> {
        let queue = (!self.is_captured(visit)).then(|| self.queue(visit))?;
        Some(Command { queue, wait: Vec::new(), event: None, blocking: false, action })
    }

    /// Lists a command, as `adjust` leaves it.
    pub fn list(self, visit: &Visit, action: Action, adjust: impl FnOnce(&mut Command)) {
        if let Some(mut command) = self.command(visit, action) {
            adjust(&mut command);
            visit.list(Op::Enqueue(command), None);
        }
    }
}

pub fn create(_: &Visit, args: &mut Arguments) -> Leave {
    let (to, flags): (_, u32) = (args.result(), args.next());
    let kind = if flags & NON_BLOCKING == 0 { StreamKind::Blocking } else { StreamKind::NonBlocking };
    on_success(move |visit| {
        let (queue, handle) = (QueueId(visit.recorder.counters.next(Series::Queue)), to.read());
        visit.list(Op::CreateStream { queue, kind }, Some((Object::Queue(queue), handle)));
        objects().streams.insert(StreamKey::Own(handle), (queue, visit.context));
    })
}

fn releasing(object: Option<Object>) -> Leave {
    let release = |object| Op::Release { object, remaining: 0 };
    on_success(move |visit| object.into_iter().for_each(|object| visit.list(release(object), None)))
}

pub fn destroy(_: &Visit, args: &mut Arguments) -> Leave {
    let mut objects = objects();
    let queue = objects.streams.remove(&StreamKey::Own(args.next())).map(|old| old.0);
    queue.inspect(|queue| drop(objects.captures.remove(queue)));
    releasing(queue.map(Object::Queue))
}

pub fn finish(visit: &Visit, args: &mut Arguments) -> Leave {
    let stream = Stream::of(visit, args.next());
    on_success(move |visit| visit.list(Op::Finish(stream.queue(visit)), None))
}

pub fn finish_all(_: &Visit, _: &mut Arguments) -> Leave {
    on_success(|visit| visit.list(Op::Synchronize { released: Vec::new() }, None))
}

pub fn wait(visit: &Visit, args: &mut Arguments) -> Leave {
    let (stream, event) = (Stream::of(visit, args.next()), event(args.next()));
    match event {
        Some(event) => on_success(move |visit| stream.list(visit, Action::Barrier, |it| it.wait.push(event))),
        None => hooks::undescribed(),
    }
}

/// It is listed as blocking, since it can tell the rest of the program how far its stream has come.
pub fn call_host(visit: &Visit, args: &mut Arguments) -> Leave {
    let stream = Stream::of(visit, args.next());
    on_success(move |visit| stream.list(visit, Action::Opaque(Vec::new()), |it| it.blocking = true))
}

pub fn begin_capture(visit: &Visit, args: &mut Arguments) -> Leave {
    let (stream, hold) = (Stream::of(visit, args.next()), Hold::new());
    turn::wait_for_launch();
    on_success(move |visit| {
        let queue = stream.queue(visit);
        objects().captures.insert(queue, hold);
    })
}

/// A capture that was spoilt fails here, and ends all the same.
pub fn end_capture(visit: &Visit, args: &mut Arguments) -> Leave {
    let stream = Stream::of(visit, args.next());
    Box::new(move |visit, code| {
        if !stream.is_captured(visit) {
            let queue = stream.queue(visit);
            objects().captures.remove(&queue);
        }
        if code != 0 {
            visit.list_failure(code);
        }
    })
}

fn event(handle: Handle) -> Option<EventId> {
    objects().events.get(&handle).map(|known| known.0)
}

pub fn create_event(_: &Visit, args: &mut Arguments) -> Leave {
    let to = args.result();
    on_success(move |visit| {
        let (id, handle) = (EventId(visit.recorder.counters.next(Series::Event)), to.read());
        visit.list(Op::CreateEvent(id), Some((Object::Event(id), handle)));
        objects().events.insert(handle, (id, visit.context));
    })
}

pub fn destroy_event(_: &Visit, args: &mut Arguments) -> Leave {
    releasing(objects().events.remove(&args.next()).map(|old| Object::Event(old.0)))
}

pub fn record(visit: &Visit, args: &mut Arguments) -> Leave {
    let (event, stream) = (event(args.next()), Stream::of(visit, args.next()));
    on_success(move |visit| stream.list(visit, Action::Marker, |it| it.event = event))
}

fn awaiting(handles: &[Handle]) -> Leave {
    match handles.iter().map(|&handle| event(handle)).collect() {
        Some(events) => on_success(move |visit| visit.list(Op::Wait(events), None)),
        None => hooks::undescribed(),
    }
}

pub fn await_event(_: &Visit, args: &mut Arguments) -> Leave {
    awaiting(&[args.next()])
}

/// That it succeeds shows that both events have completed.
pub fn time_events(_: &Visit, args: &mut Arguments) -> Leave {
    args.next::<*const f32>();
    awaiting(&[args.next(), args.next()])
}
