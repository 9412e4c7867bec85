//! The model itself, and how each record changes it.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::FxHashMap;
use warptape_calls::{
    Action, BufferId, Call, Command, Consumer, Device, EventId, Family, Frame, Hooks, KernelId, LaunchId,
    Object, Op, Process, ProcessId, ProgramId, Record, SiteId, Status,
};

use crate::completion::Queues;
use crate::contents::Contents;
use crate::entities::{Buffer, Kernel, Launch, Life, Program, Use};
use crate::event::{Event, Kind};
use crate::notes::Notes;
use crate::{Direction, Names, Wrappers};

/// Markers that nothing closes are usual, and must not pile up.
const MAX_OPEN_MARKERS: usize = 1024;

#[derive(Default)]
pub struct Model {
    pub(crate) names: Names,
    pub(crate) processes: Vec<Process>,
    pub(crate) exited: BTreeSet<ProcessId>,
    pub(crate) devices: Vec<Device>,
    pub(crate) programs: BTreeMap<ProgramId, Program>,
    pub(crate) kernels: BTreeMap<KernelId, Kernel>,
    pub(crate) buffers: BTreeMap<BufferId, Buffer>,
    pub(crate) launches: BTreeMap<LaunchId, Launch>,
    /// The API's own events.
    pub(crate) held_events: FxHashMap<EventId, Life>,
    /// By the buffer that owns them.
    pub(crate) contents: BTreeMap<BufferId, Contents>,
    /// The latest ones: the others have been forgotten.
    pub(crate) events: Vec<Event>,
    pub(crate) event_count: u64,
    pub(crate) queues: Queues,
    pub(crate) notes: Notes,
    /// Why some traffic may be missing from the stream.
    pub(crate) blind: Option<&'static str>,
    open_markers: Vec<u64>,
}

impl Consumer for Model {
    fn record(&mut self, record: &Record) {
        self.names.record(record);
        match record {
            Record::Process(process) => {
                self.hooks_are(&process.hooks);
                self.processes.push(process.clone());
            }
            Record::Device(device) => self.devices.push(device.clone()),
            Record::Exit(process) => drop(self.exited.insert(*process)),
            Record::Call(call) => self.call(call),
            Record::Site(_) => {}
        }
    }
}

impl Model {
    pub fn new(wrappers: Wrappers) -> Self {
        Self { names: Names::new(wrappers), ..Self::default() }
    }

    /// The user's own frame at a call site.
    pub fn user_frame(&self, site: SiteId) -> Option<&Frame> {
        self.names.frames(site).first().copied()
    }

    /// The program and the name of a kernel that has yet to be launched or learnt about, if declarations and
    /// flags leave open what this launch of it does.
    pub fn doubts(&self, launch: &warptape_calls::Launch) -> Option<(ProgramId, &str)> {
        let kernel = self.kernels.get(&launch.kernel).filter(|kernel| kernel.learnt.is_empty())?;
        let is_open = self.reach(launch).iter().any(|reach| reach.direction == Direction::BOTH);
        is_open.then_some((kernel.declared.program, &kernel.declared.name))
    }

    /// Tells what a kernel's code does through each of its parameters, for its later launches.
    pub fn learn(&mut self, kernel: KernelId, mut directions: Vec<Option<Direction>>) {
        directions.resize(directions.len().max(1), None);
        self.kernels.entry(kernel).and_modify(|kernel| kernel.learnt = directions);
    }

    /// For a stream that lacks some of the program's calls. `why` completes "no notes, because ...".
    pub fn draw_no_notes(&mut self, why: &'static str) {
        self.blind.get_or_insert(why);
    }

    /// Tells of the hooks that are in force from here on.
    pub fn hooks_are(&mut self, hooks: &Hooks) {
        use Family::*;
        if ![Buffer, Program, Kernel, Launch, Transfer, Sync].iter().all(|&it| hooks.lists_family(it)) {
            self.draw_no_notes("some hooks were switched off");
        }
    }

    /// Adds a user's marker. With `after`, it closes the last one that is open.
    pub fn mark(&mut self, text: &str, after: bool, thread: u32) {
        let (process, now) = self.events.last().map(|last| (last.process, last.returned)).unwrap_or_default();
        self.call(&Call {
            function: "marker".into(),
            process,
            thread,
            site: SiteId::UNKNOWN,
            entered: now,
            returned: now,
            status: Status::Ok,
            status_given: true,
            op: Op::Mark { text: text.to_owned(), after },
            created: Vec::new(),
        });
    }

    /// Forgets the events, and keeps the entities. Numbers go on from where they were.
    pub fn clean_flow(&mut self) {
        self.events = Vec::new();
        self.open_markers.clear();
    }

    pub(crate) fn event(&self, number: u64) -> Option<&Event> {
        self.events.get(self.index_of(number)?)
    }

    fn index_of(&self, event: u64) -> Option<usize> {
        event.checked_sub(self.events.first()?.number).map(|index| index as usize)
    }

    /// The events that the API's events stand for.
    pub(crate) fn numbers_of(&self, held: &[EventId]) -> Vec<u64> {
        held.iter().filter_map(|id| Some(self.held_events.get(id)?.event)).collect()
    }

    fn call(&mut self, call: &Call) {
        let mut event = self.event_of(call);
        self.event_count = event.number;
        if !call.failed() {
            self.change(call, &mut event);
        }
        let shown = match event.kind {
            _ if call.status != Status::Ok => Vec::new(),
            Kind::Wait => event.waits.clone(),
            _ if call.waits_for_device() => self.queues.tails(|_| true),
            _ => event.blocking.then_some(event.number).into_iter().collect(),
        };
        self.events.push(event);
        for (event, launch) in self.queues.complete(shown) {
            if let Some(event) = self.index_of(event).and_then(|index| self.events.get_mut(index)) {
                event.completed = Some(call.returned);
            }
            if let Some(launch) = launch.and_then(|id| self.launches.get_mut(&id)) {
                launch.running = false;
                self.kernels
                    .entry(launch.declared.kernel)
                    .and_modify(|it| it.running = it.running.saturating_sub(1));
            }
        }
    }

    fn change(&mut self, call: &Call, event: &mut Event) {
        let life = |object: Object| Life {
            process: call.process,
            site: call.site,
            event: event.number,
            handle: call.created.iter().find(|made| made.0 == object).map_or(0, |made| made.1),
            released: false,
            is_implicit: warptape_calls::cuda::is_implicit(&call.function),
        };
        match &call.op {
            Op::CreateQueue { queue, out_of_order, .. } | Op::SetQueueOrder { queue, out_of_order } => {
                self.queues.set_order(*queue, *out_of_order);
            }
            Op::CreateBuffer(buffer) if !self.buffers.contains_key(&buffer.id) => {
                self.create_buffer(buffer, life(Object::Buffer(buffer.id)), event);
            }
            Op::CreateProgram { program, origin, .. } => {
                let options = match origin {
                    warptape_calls::Origin::Linked { options, .. } => Some(options.clone()),
                    _ => None,
                };
                let life = life(Object::Program(*program));
                self.programs
                    .insert(*program, Program { life, origin: origin.clone(), options, kernels: Vec::new() });
            }
            Op::Build { program, options, .. } => {
                self.programs.entry(*program).and_modify(|program| program.options = Some(options.clone()));
            }
            Op::CreateKernels(kernels) => {
                kernels.iter().for_each(|it| self.create_kernel(it, life(Object::Kernel(it.id))))
            }
            Op::CloneKernel { kernel, .. } => self.create_kernel(kernel, life(Object::Kernel(kernel.id))),
            Op::CreateStream { queue, kind } => self.queues.set_kind(*queue, *kind),
            Op::Synchronize { released } => {
                released.iter().for_each(|&object| self.set_released(object, true))
            }
            Op::CreateUserEvent { event, .. } => {
                self.queues.create_user_event(*event);
                self.held_events.insert(*event, life(Object::Event(*event)));
            }
            Op::SetUserEvent { event, .. } => self.queues.set_user_event(*event),
            Op::CreateEvent(event) => {
                self.held_events.insert(*event, life(Object::Event(*event)));
            }
            Op::Retain(object) => self.set_released(*object, false),
            Op::Release { object, remaining } => self.set_released(*object, *remaining == 0),
            Op::Enqueue(command) => {
                if let Some(id) = command.event.filter(|&id| id != EventId::UNKNOWN) {
                    // CUDA records an event again and again.
                    let new = life(Object::Event(id));
                    self.held_events.entry(id).and_modify(|old| old.event = new.event).or_insert(new);
                }
                self.enqueue(command, event);
            }
            Op::Extension { .. } => {
                self.draw_no_notes("the program has an extension's commands, which are not listed")
            }
            Op::Mark { after: false, .. } => {
                if self.open_markers.len() == MAX_OPEN_MARKERS {
                    self.open_markers.remove(0);
                }
                self.open_markers.push(event.number);
            }
            Op::Mark { after: true, text } => {
                // Threads, and markers that are never closed, come between a marker and its end.
                let fit = |at: &usize| {
                    self.event(self.open_markers[*at]).map(|it| (it.thread == call.thread, it.text == *text))
                };
                let best = (0..self.open_markers.len()).max_by_key(fit);
                event.waits.extend(best.map(|at| self.open_markers.remove(at)));
                if let Some(opening) =
                    event.waits.first().and_then(|&it| self.event(it)).filter(|_| text.is_empty())
                {
                    event.text.clone_from(&opening.text);
                }
            }
            _ => {}
        }
    }

    fn create_kernel(&mut self, declared: &warptape_calls::Kernel, life: Life) {
        self.programs.entry(declared.program).and_modify(|program| program.kernels.push(declared.id));
        let (learnt, buffers) = Default::default();
        let kernel = Kernel { life, declared: declared.clone(), learnt, launches: 0, running: 0, buffers };
        self.kernels.insert(declared.id, kernel);
    }

    fn set_released(&mut self, object: Object, released: bool) {
        let life = match object {
            Object::Buffer(id) => self.buffers.get_mut(&id).map(|it| &mut it.life),
            Object::Kernel(id) => self.kernels.get_mut(&id).map(|it| &mut it.life),
            Object::Program(id) => self.programs.get_mut(&id).map(|it| &mut it.life),
            Object::Event(id) => self.held_events.get_mut(&id),
            _ => None,
        };
        life.into_iter().for_each(|life| life.released = released);
    }

    fn enqueue(&mut self, command: &Command, event: &Event) {
        self.queues.enqueue(command, event);
        if !event.buffers.is_empty() && !self.queues.keeps_call_order(command.queue) {
            self.draw_no_notes("user events let commands run in another order than their calls");
        }
        self.apply(&command.action, event);
        match &command.action {
            Action::Free(buffers) => {
                buffers.iter().for_each(|&id| self.set_released(Object::Buffer(id), true))
            }
            Action::Launch(launch) => {
                let mut kernel = self.kernels.get_mut(&launch.kernel);
                kernel
                    .iter_mut()
                    .for_each(|it| (it.launches, it.running) = (it.launches + 1, it.running + 1));
                for &(id, direction) in &event.buffers {
                    let once = Use { launches: 1, direction };
                    kernel.iter_mut().for_each(|kernel| kernel.buffers.entry(id).or_default().add(once));
                    self.buffers
                        .entry(id)
                        .and_modify(|it| it.kernels.entry(launch.kernel).or_default().add(once));
                }
                let (declared, buffers) = (launch.clone(), event.buffers.clone());
                let (event, site) = (event.number, event.site);
                self.launches.insert(launch.id, Launch { declared, event, site, buffers, running: true });
            }
            _ => {}
        }
    }
}
