//! Events: every listed call and every marker, numbered in one series, with its participants.

use std::borrow::Cow;

use warptape_calls::{
    Action, BufferId, Call, Command, KernelId, LaunchId, MapAccess, Object, Op, Place, ProcessId, QueueId,
    SiteId, Span, Status,
};

use crate::{Direction, Model};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Kind {
    Create,
    /// Of the last reference.
    Release,
    Build,
    Argument,
    Launch,
    Upload,
    Download,
    Copy,
    Fill,
    Map,
    Unmap,
    /// Any other command.
    Command,
    Wait,
    Signal,
    Marker,
    MarkerEnd,
    Other,
}

pub struct Event {
    pub number: u64,
    pub kind: Kind,
    pub function: Cow<'static, str>,
    pub process: ProcessId,
    pub thread: u32,
    pub site: SiteId,
    pub entered: u64,
    pub returned: u64,
    /// When the host was shown that its command had completed.
    pub completed: Option<u64>,
    pub status: Status,
    pub queue: Option<QueueId>,
    pub blocking: bool,
    /// The events that it waited for, or the marker that it closes.
    pub waits: Vec<u64>,
    /// The handle of the API's event that stands for it.
    pub handle: Option<u64>,
    pub launch: Option<LaunchId>,
    pub kernels: Vec<KernelId>,
    pub buffers: Vec<(BufferId, Direction)>,
    /// What it is about, if that is neither a kernel nor a buffer.
    pub object: Option<Object>,
    /// The offset and size of a transfer.
    pub bytes: Option<(u64, u64)>,
    /// A marker's text, or the name of a kernel that could not be created.
    pub text: String,
}

impl Kind {
    pub fn name(self) -> &'static str {
        match self {
            Self::Create => "create",
            Self::Release => "release",
            Self::Build => "build",
            Self::Argument => "argument",
            Self::Launch => "launch",
            Self::Upload => "upload",
            Self::Download => "download",
            Self::Copy => "copy",
            Self::Fill => "fill",
            Self::Map => "map",
            Self::Unmap => "unmap",
            Self::Command => "command",
            Self::Wait => "wait",
            Self::Signal => "signal",
            Self::Marker => "marker",
            Self::MarkerEnd => "marker-end",
            Self::Other => "other",
        }
    }
}

impl Event {
    pub fn failed(&self) -> bool {
        matches!(self.status, Status::Failed { .. })
    }

    pub fn is_marker(&self) -> bool {
        matches!(self.kind, Kind::Marker | Kind::MarkerEnd)
    }

    /// Whether the flow shows it. Bookkeeping, such as setting arguments, is only listed.
    pub fn flows(&self) -> bool {
        match self.kind {
            _ if self.failed() => true,
            Kind::Argument | Kind::Other => false,
            Kind::Create | Kind::Release => match self.object {
                Some(Object::Event(_)) => self.kind == Kind::Create,
                other => other.is_none(),
            },
            _ => true,
        }
    }

    fn is_about(&mut self, object: Object) {
        match object {
            _ if object.number() == 0 => {}
            Object::Kernel(kernel) => self.kernels.push(kernel),
            Object::Buffer(buffer) => self.touches(buffer, Direction::NONE),
            _ => self.object = Some(object),
        }
    }

    fn touches(&mut self, buffer: BufferId, direction: Direction) {
        self.buffers.extend((buffer != BufferId::UNKNOWN).then_some((buffer, direction)));
    }

    fn moves(&mut self, kind: Kind, buffer: BufferId, span: &Span, direction: Direction) -> Kind {
        self.touches(buffer, direction);
        self.bytes = Some((span.offset, span.size()));
        kind
    }
}

impl Model {
    /// The event that `call` would be next.
    pub(crate) fn event_of(&self, call: &Call) -> Event {
        let mut event = Event {
            number: self.event_count + 1,
            kind: Kind::Other,
            function: call.function.clone(),
            process: call.process,
            thread: call.thread,
            site: call.site,
            entered: call.entered,
            returned: call.returned,
            completed: None,
            status: call.status.clone(),
            queue: None,
            blocking: false,
            waits: Vec::new(),
            handle: call.created.iter().find(|made| matches!(made.0, Object::Event(_))).map(|made| made.1),
            launch: None,
            kernels: Vec::new(),
            buffers: Vec::new(),
            object: None,
            bytes: None,
            text: String::new(),
        };
        let (kind, objects) = match &call.op {
            Op::CreateContext { context, .. } => (Kind::Create, vec![Object::Context(*context)]),
            Op::CreateQueue { queue, .. } | Op::CreateStream { queue, .. } => {
                (Kind::Create, vec![Object::Queue(*queue)])
            }
            Op::CreateSampler { sampler, .. } => (Kind::Create, vec![Object::Sampler(*sampler)]),
            Op::CreateProgram { program, .. } => (Kind::Create, vec![Object::Program(*program)]),
            Op::CreateUserEvent { event, .. } => (Kind::Create, vec![Object::Event(*event)]),
            Op::CloneKernel { kernel, .. } => (Kind::Create, vec![Object::Kernel(kernel.id)]),
            Op::CreateBuffer(buffer) => {
                event.bytes = Some((0, buffer.size));
                (Kind::Create, vec![Object::Buffer(buffer.id)])
            }
            Op::CreateKernels(kernels) => {
                event.text = kernels.iter().filter(|_| call.failed()).map(|it| it.name.as_str()).collect();
                (Kind::Create, kernels.iter().map(|kernel| Object::Kernel(kernel.id)).collect())
            }
            Op::Build { program, .. } => (Kind::Build, vec![Object::Program(*program)]),
            Op::SetArg { kernel, index, value, .. } => {
                event.text = index.to_string();
                value.buffer().into_iter().for_each(|buffer| event.touches(buffer, Direction::NONE));
                (Kind::Argument, vec![Object::Kernel(*kernel)])
            }
            Op::SetIndirect { kernel, .. } => (Kind::Other, vec![Object::Kernel(*kernel)]),
            Op::Release { object, remaining: 0 } => (Kind::Release, vec![*object]),
            Op::Release { object, .. } | Op::Retain(object) => (Kind::Other, vec![*object]),
            Op::Other { objects } => (Kind::Other, objects.clone()),
            Op::Enqueue(command) => (self.describe_command(command, &mut event), Vec::new()),
            Op::Finish(queue) => {
                (event.blocking, event.waits) = (true, self.queues.outstanding(*queue, call.entered));
                (Kind::Wait, vec![Object::Queue(*queue)])
            }
            Op::Wait(events) => {
                (event.blocking, event.waits) = (true, self.numbers_of(events));
                (Kind::Wait, Vec::new())
            }
            Op::Completed(done) => {
                event.waits = self.numbers_of(&[*done]);
                (Kind::Wait, Vec::new())
            }
            Op::SetUserEvent { event: user, .. } => (Kind::Signal, vec![Object::Event(*user)]),
            Op::Message(text) => {
                event.text.clone_from(text);
                (Kind::Marker, Vec::new())
            }
            Op::Label { buffer, .. } | Op::Block { buffer, .. } => {
                (Kind::Other, vec![Object::Buffer(*buffer)])
            }
            Op::Mark { text, after } => {
                event.text.clone_from(text);
                (if *after { Kind::MarkerEnd } else { Kind::Marker }, Vec::new())
            }
            Op::Flush(queue) | Op::SetQueueOrder { queue, .. } => (Kind::Other, vec![Object::Queue(*queue)]),
            Op::Extension { .. } => (Kind::Other, Vec::new()),
            Op::CreateEvent(made) => (Kind::Other, vec![Object::Event(*made)]),
            Op::Synchronize { .. } => {
                (event.blocking, event.waits) = (true, self.queues.tails(|_| true));
                (Kind::Wait, Vec::new())
            }
            Op::HostAccess { buffer, .. } => (Kind::Other, vec![Object::Buffer(*buffer)]),
        };
        objects.into_iter().for_each(|object| event.is_about(object));
        Event { kind, ..event }
    }

    fn describe_command(&self, command: &Command, event: &mut Event) -> Kind {
        event.queue = Some(command.queue);
        event.blocking = command.blocking;
        event.waits = self.numbers_of(&command.wait);
        let mut all = |buffers: &[BufferId], direction| {
            buffers.iter().for_each(|&buffer| event.touches(buffer, direction));
            Kind::Command
        };
        match &command.action {
            Action::Marker | Action::Barrier => Kind::Command,
            Action::Migrate { buffers, .. } | Action::Free(buffers) => all(buffers, Direction::NONE),
            Action::Opaque(buffers) => all(buffers, Direction::BOTH),
            Action::Launch(launch) => {
                event.launch = Some(launch.id).filter(|&id| id != LaunchId::UNKNOWN);
                event.is_about(Object::Kernel(launch.kernel));
                event.buffers = self.reach(launch).iter().map(|it| (it.buffer, it.direction)).collect();
                Kind::Launch
            }
            Action::Copy { from, to, .. } => match (from, to) {
                (Place::Host { .. }, Place::Host { .. }) => Kind::Command,
                (Place::Host { .. }, Place::Buffer { buffer, span }) => {
                    event.moves(Kind::Upload, *buffer, span, Direction::WRITE)
                }
                (Place::Buffer { buffer, span }, Place::Host { .. }) => {
                    event.moves(Kind::Download, *buffer, span, Direction::READ)
                }
                (Place::Buffer { buffer: from, .. }, Place::Buffer { buffer, span }) => {
                    event.touches(*from, Direction::READ);
                    event.moves(Kind::Copy, *buffer, span, Direction::WRITE)
                }
            },
            Action::Fill { buffer, span, .. } => event.moves(Kind::Fill, *buffer, span, Direction::WRITE),
            Action::Map { buffer, span, access, .. } => {
                let reads = *access != MapAccess::Replace;
                event.moves(Kind::Map, *buffer, span, Direction { reads, writes: false })
            }
            Action::Unmap { buffer, mapped: Some((span, access)), .. } => {
                let writes = *access != MapAccess::Read;
                event.moves(Kind::Unmap, *buffer, span, Direction { reads: false, writes })
            }
            Action::Unmap { buffer, .. } => {
                event.touches(*buffer, Direction::NONE);
                Kind::Unmap
            }
        }
    }
}
