//! The `api` check: wrong calls, failures that the program ignores, leaks, and commands that nothing orders.
//!
//! It reads the stream of calls and nothing else, so it says the same inside the program's process and from a
//! tape. What only the emulator knows, it asks of a [`Witness`]. Its memory grows with the objects that the
//! program holds, and every other table has a limit, past which findings are missed and never made up.

mod arguments;
mod cuda;
mod effects;
mod failures;
mod handling;
pub mod live;
mod misuse;
mod objects;
mod order;
mod sites;

use std::sync::Arc;

use rustc_hash::FxHashSet;
use warptape_calls::{
    BufferId, Call, Consumer, Family, LaunchId, Object, Op, ProcessId, ProgramId, Record, Status,
};
use warptape_findings::{Finding, Severity};
use warptape_launch::Touched;

use failures::Failures;
use misuse::Misuse;
use objects::Objects;
use order::Order;
use sites::{Site, Sites};

/// Takes what the check finds, and tells it what no call shows.
pub trait Witness {
    /// Repeats are reported again, and are the receiver's to merge.
    fn report(&mut self, finding: Finding);

    /// A part of the check cannot be made. `why` is a whole sentence.
    fn notice(&mut self, why: &str);

    /// Whether findings about this launch, or about none, are worth working out.
    fn cares_about(&self, _launch: Option<u64>) -> bool {
        true
    }

    /// Learns the host's name for a new buffer.
    fn name(&mut self, _buffer: BufferId, _name: &Arc<str>) {}

    /// What a launch did with each of its arguments. It is asked only where the answer decides a finding.
    fn touched(&mut self, _launch: LaunchId) -> Option<Vec<Touched>> {
        None
    }

    /// The size of a parameter that is passed by value, and is being set by the current call.
    fn parameter_size(&mut self, _program: ProgramId, _kernel: &str, _index: u32) -> Option<u64> {
        None
    }

    /// Whether the current call failed only because warptape lacks something.
    fn is_to_blame(&mut self) -> bool {
        false
    }
}

pub struct Checker<W> {
    witness: W,
    sites: Sites,
    objects: Objects,
    failures: Failures,
    order: Order,
    /// Some calls are not listed, so nothing follows from a call's absence.
    partial: bool,
    /// The program can call functions that are never listed.
    has_extensions: bool,
    /// A process's own consumers see nothing after its exit, so neither does a tape's.
    exited: FxHashSet<ProcessId>,
}

/// A call with its site.
#[derive(Clone, Copy)]
struct Made<'a> {
    call: &'a Call,
    site: &'a Arc<Site>,
}

impl<W: Witness> Checker<W> {
    pub fn new(witness: W) -> Self {
        Self {
            witness,
            sites: Sites::default(),
            objects: Objects::default(),
            failures: Failures::default(),
            order: Order::default(),
            partial: false,
            has_extensions: false,
            exited: FxHashSet::default(),
        }
    }

    pub fn into_witness(self) -> W {
        self.witness
    }

    fn call(&mut self, call: &Call) {
        if let Op::Label { buffer, text } = &call.op {
            let name = text.as_str().into();
            self.witness.name(*buffer, &name);
            return self.objects.rename(*buffer, name);
        }
        let made = Made { call, site: &self.sites.of(call) };
        let Self { witness, objects, failures, order, .. } = self;
        if self.partial {
            if call.failed() {
                failures.failed(made, objects, None, witness);
            }
            return;
        }
        self.has_extensions |= matches!(call.op, Op::Extension { .. });
        let mut misuse = misuse::find(made, objects, witness);
        if let Some(Misuse { finding, is_undefined: true }) = &mut misuse
            && self.has_extensions
            && call.status == Status::Ok
        {
            finding.severity = Severity::Warning;
            finding.notes.push("an extension may have given this handle to a new object, unseen".into());
        }
        if call.failed() {
            failures.failed(made, objects, misuse, witness);
            return objects.note_failure(made);
        }
        misuse.into_iter().for_each(|misuse| witness.report(misuse.finding));
        let uses = effects::of(call, objects);
        failures.succeeded(made, &uses, objects, witness);
        order.call(made, &uses, objects, witness);
        objects.apply(made, &uses);
        if let Op::CreateBuffer(buffer) = &call.op
            && let Some(name) = objects.get(Object::Buffer(buffer.id)).and_then(|entity| entity.name())
        {
            witness.name(buffer.id, &name);
        }
        if let Op::Release { object: object @ (Object::Event(_) | Object::Queue(_)), .. } = call.op
            && !objects.is_held(object)
        {
            order.forget(object, objects);
        }
    }
}

impl<W: Witness> Consumer for Checker<W> {
    fn record(&mut self, record: &Record) {
        match record {
            Record::Process(process) => {
                use Family::*;
                let needed = [Context, Buffer, Program, Kernel, Launch, Transfer, Sync];
                if !self.partial && !needed.into_iter().all(|family| process.hooks.lists_family(family)) {
                    self.partial = true;
                    self.witness.notice(
                        "some calls were not recorded, so the api check looks only for discarded failures",
                    );
                }
            }
            Record::Site(site) => self.sites.add(site),
            Record::Device(_) => {}
            Record::Call(call) if self.exited.contains(&call.process) => {}
            Record::Call(call) => self.call(call),
            &Record::Exit(process) => {
                self.exited.insert(process);
                let gave_up = self.failures.exit(process, &mut self.witness);
                if !gave_up {
                    self.objects.leaks(process).into_iter().for_each(|leak| self.witness.report(leak));
                }
            }
        }
    }
}
