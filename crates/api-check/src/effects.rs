//! What a call names, and the memory that its command may touch.

use warptape_calls::{
    Access, Action, BufferId, BufferKind, Call, Command, Launch, MapAccess, Object, Op, Place, ProcessId,
    Span, Value,
};

use crate::objects::Objects;

/// Memory with offsets of its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Store {
    /// A buffer that is no part of another.
    Buffer(BufferId),
    Host(ProcessId),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    Read,
    Write,
    /// It may do either, or neither.
    Either,
}

#[derive(Clone, Copy)]
pub struct Use {
    pub store: Store,
    /// The buffer that the program named.
    pub buffer: BufferId,
    /// From the start of the store.
    pub span: Span,
    pub mode: Mode,
    pub reach: Reach,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Reach {
    /// All of the span is touched.
    Whole,
    /// A launch is given the span as this argument.
    Argument(usize),
    /// A launch may reach the buffer in another way.
    Indirect,
    Unknown,
}

/// Spans that do not fit their buffers are left out.
pub fn of(call: &Call, objects: &Objects) -> Vec<Use> {
    let Op::Enqueue(Command { action, .. }) = &call.op else { return Vec::new() };
    let part = |id, span: Option<Span>, mode, reach| {
        let buffer = objects.buffer(id).filter(|buffer| buffer.kind != BufferKind::Pipe)?;
        let span = span.unwrap_or(Span::linear(0, buffer.size));
        span.rows(buffer.size).map(drop)?;
        let span = Span { offset: span.offset.checked_add(buffer.offset)?, ..span };
        Some(Use { store: Store::Buffer(buffer.root), buffer: id, span, mode, reach })
    };
    let place = |place: &Place, mode| match *place {
        Place::Buffer { buffer, span } => part(buffer, Some(span), mode, Reach::Whole),
        Place::Host { address: 0, .. } => None,
        Place::Host { address, span } => {
            let span = Span { offset: span.offset.checked_add(address)?, ..span };
            let store = Store::Host(call.process);
            Some(Use { store, buffer: BufferId::UNKNOWN, span, mode, reach: Reach::Whole })
        }
    };
    // The host reaches coherent memory with or without a map.
    let mapped = |id, span, mode| match objects.buffer(id)?.kind {
        BufferKind::Addressed { coherent: true, .. } => None,
        _ => part(id, Some(span), mode, Reach::Whole),
    };
    let all = |buffers: &[BufferId], mode, reach| -> Vec<_> {
        buffers.iter().filter_map(|&id| part(id, None, mode, reach)).collect()
    };
    match *action {
        Action::Launch(ref launch) if launch.global.is_empty() || launch.global.contains(&0) => Vec::new(),
        Action::Launch(ref launch) => {
            let argument = |(index, value): (usize, &Option<Value>)| {
                let id = value.as_ref()?.buffer()?;
                part(id, None, declared(launch, index, id, objects), Reach::Argument(index))
            };
            let indirect = all(&launch.indirect, Mode::Either, Reach::Indirect);
            launch.args.iter().enumerate().filter_map(argument).chain(indirect).collect()
        }
        Action::Copy { ref from, ref to, .. } => {
            place(from, Mode::Read).into_iter().chain(place(to, Mode::Write)).collect()
        }
        Action::Fill { buffer, span, .. } => {
            Vec::from_iter(part(buffer, Some(span), Mode::Write, Reach::Whole))
        }
        Action::Map { buffer, span, access, .. } => {
            let mode = if access == MapAccess::Replace { Mode::Write } else { Mode::Read };
            Vec::from_iter(mapped(buffer, span, mode))
        }
        Action::Unmap { buffer, mapped: Some((span, MapAccess::ReadWrite | MapAccess::Replace)), .. } => {
            Vec::from_iter(mapped(buffer, span, Mode::Write))
        }
        Action::Migrate { ref buffers, discard: true } | Action::Free(ref buffers) => {
            all(buffers, Mode::Write, Reach::Whole)
        }
        Action::Opaque(ref buffers) => all(buffers, Mode::Either, Reach::Unknown),
        Action::Unmap { .. } | Action::Migrate { .. } | Action::Marker | Action::Barrier => Vec::new(),
    }
}

/// What the parameter and the buffer's flags let a launch do.
fn declared(launch: &Launch, index: usize, buffer: BufferId, objects: &Objects) -> Mode {
    let param =
        objects.kernel(launch.kernel).and_then(|kernel| kernel.description.params.get(index)?.as_ref());
    let limits = [param.map(|param| param.access), objects.buffer(buffer).map(|buffer| buffer.access)];
    if limits.contains(&Some(Access::ReadOnly)) { Mode::Read } else { Mode::Either }
}

/// Visits the objects whose handles the program passed to a call. A launch's arguments are not among them.
pub fn each_named(op: &Op, mut visit: impl FnMut(Object)) {
    use Object::*;
    match *op {
        Op::Other { ref objects } => objects.iter().copied().for_each(visit),
        Op::CreateBuffer(ref buffer) => visit(match buffer.backing {
            warptape_calls::Backing::Part { parent, .. } => Buffer(parent),
            _ => Context(buffer.context),
        }),
        Op::CreateQueue { context, .. }
        | Op::CreateSampler { context, .. }
        | Op::CreateProgram { context, .. }
        | Op::CreateUserEvent { context, .. } => visit(Context(context)),
        Op::SetQueueOrder { queue, .. } | Op::Flush(queue) | Op::Finish(queue) => visit(Queue(queue)),
        Op::Build { program, .. } => visit(Program(program)),
        Op::CreateKernels(ref kernels) => kernels.iter().take(1).for_each(|it| visit(Program(it.program))),
        Op::CloneKernel { from: kernel, .. } | Op::SetIndirect { kernel, .. } => visit(Kernel(kernel)),
        Op::SetArg { kernel, ref value, .. } => {
            visit(Kernel(kernel));
            match *value {
                Value::Buffer(buffer) => visit(Buffer(buffer)),
                Value::Sampler(sampler) => visit(Sampler(sampler)),
                _ => {}
            }
        }
        Op::Retain(object) | Op::Release { object, .. } => visit(object),
        Op::Wait(ref events) => events.iter().for_each(|&event| visit(Event(event))),
        Op::SetUserEvent { event, .. } => visit(Event(event)),
        Op::Enqueue(ref command) => {
            visit(Queue(command.queue));
            command.wait.iter().for_each(|&event| visit(Event(event)));
            match &command.action {
                Action::Launch(launch) => visit(Kernel(launch.kernel)),
                Action::Migrate { buffers, .. } | Action::Free(buffers) | Action::Opaque(buffers) => {
                    buffers.iter().for_each(|&buffer| visit(Buffer(buffer)));
                }
                &Action::Unmap { buffer, .. } => visit(Buffer(buffer)),
                action => transfers(action).for_each(|(buffer, ..)| visit(Buffer(buffer))),
            }
        }
        // A callback is given an event that the program may have released.
        Op::Completed(_) | Op::CreateContext { .. } | Op::Extension { .. } | Op::Mark { .. } => {}
        Op::Message(_) | Op::Label { .. } | Op::Block { .. } => {}
        Op::CreateStream { .. } | Op::CreateEvent(_) | Op::Synchronize { .. } | Op::HostAccess { .. } => {}
    }
}

/// The ranges of buffers that a command states, each with its verb.
pub fn transfers(action: &Action) -> impl Iterator<Item = (BufferId, Span, &'static str)> {
    let place = |place: &Place, verb| match *place {
        Place::Buffer { buffer, span } => Some((buffer, span, verb)),
        Place::Host { .. } => None,
    };
    let both = match *action {
        Action::Copy { ref from, ref to, .. } => [place(from, "reads"), place(to, "writes")],
        Action::Fill { buffer, span, .. } => [Some((buffer, span, "fills")), None],
        Action::Map { buffer, span, .. } => [Some((buffer, span, "maps")), None],
        _ => [None, None],
    };
    both.into_iter().flatten()
}
