//! Failed calls that the program ignores.
//!
//! A failure alone is no finding: programs probe, retry, fall back and give up. It takes evidence, of two kinds.
//! The source may show that the status is lost. Or the program may go on to use what the call failed to make,
//! so a failure stays *open* until it is made good. A failure that follows from an open one is laid to that one.
//!
//! CUDA's runtime keeps a status that is lost for `cudaGetLastError`, so it is ignored only if the program ends
//! without asking.

use std::collections::VecDeque;
use std::mem::discriminant;
use std::sync::Arc;

use rustc_hash::FxHashSet;
use warptape_calls::{
    Action, BufferId, Call, Command, ContextId, Family, KernelId, Object, Op, ProcessId, ProgramId, Status,
    Value, cuda,
};
use warptape_findings::{Finding, Severity};

use crate::effects::{self, Mode, Reach, Store, Use};
use crate::handling::Handling;
use crate::misuse::Misuse;
use crate::objects::{Objects, noun};
use crate::sites::Site;
use crate::{Made, Witness};

const MAX_OPEN: usize = 64;
/// They fail to say that there is none, which their count shows too.
const ENUMERATIONS: [&str; 2] = ["clGetPlatformIDs", "clGetDeviceIDs"];
/// A wait fails when a command has, which the program may learn from the event.
const COMMAND_FAILED: &str = "CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST";

#[derive(Default)]
pub struct Failures {
    open: VecDeque<Open>,
    /// Processes that have enqueued nothing since a call failed.
    stalled: FxHashSet<ProcessId>,
}

struct Open {
    call: Call,
    site: Arc<Site>,
    handling: Handling,
    /// The kind of object that it did not create.
    null: Option<Object>,
    /// The buffers that it did not write.
    unwritten: Vec<BufferId>,
    told: Told,
}

enum Told {
    Nothing,
    /// This finding, which more evidence makes an error.
    Doubt(Box<Finding>),
    /// A wrong call that the program noticed. It is an error if the program gets no further.
    Refusal(Box<Finding>),
    /// It is due unless the program asks for the last error. A wrong call has been told as a warning.
    Unasked {
        finding: Box<Finding>,
        is_wrong: bool,
    },
    /// All that there is to say.
    All,
}

impl Failures {
    pub fn failed(
        &mut self,
        made: Made,
        objects: &Objects,
        misuse: Option<Misuse>,
        witness: &mut dyn Witness,
    ) {
        let Made { call, site } = made;
        if matches!(&*call.function, "cudaGetLastError" | "cudaPeekAtLastError") {
            return self.of(call.process).for_each(Open::notice);
        }
        let is_cuda = cuda::owns(&call.function);
        let mut open = Open {
            call: call.clone(),
            site: site.clone(),
            handling: site.handling(call),
            null: product(&call.op),
            unwritten: buffers(&effects::of(call, objects), |mode| mode != Mode::Read).collect(),
            told: Told::All,
        };
        let is_ours = witness.is_to_blame()
            || is_cuda && matches!(call.status, Status::Failed { code, .. } if cuda::is_blameless(code));
        // An error path releases and drains whatever may have been created.
        let is_cleaning_up = match call.op {
            Op::Release { .. } if !is_cuda => true,
            Op::Release { .. }
            | Op::Finish(_)
            | Op::Flush(_)
            | Op::Wait(_)
            | Op::Enqueue(Command { action: Action::Unmap { .. }, .. }) => {
                self.stalled.contains(&call.process)
            }
            _ => false,
        };
        match misuse {
            Some(Misuse { mut finding, is_undefined }) => {
                finding.notes.push(format!("the call fails with {}", code(call)));
                if open.can_be_asked_for() && !is_undefined {
                    open.told = Told::Unasked { finding: Box::new(finding.clone()), is_wrong: true };
                    finding.severity = Severity::Warning;
                } else if open.handling.is_noticed() && !is_undefined {
                    let is_error = finding.severity == Severity::Error;
                    finding.severity = Severity::Warning;
                    if open.handling == Handling::Seen && is_error {
                        open.told = Told::Refusal(Box::new(finding.clone()));
                    }
                }
                witness.report(finding);
            }
            None if is_ours || is_cleaning_up => {}
            None if self.follows_from_open(&open, objects, witness) => {}
            None => open.told = open.judge_alone(objects, witness),
        }
        if !is_query(call) && !is_cleaning_up {
            self.stalled.insert(call.process);
            self.open.retain(|old| !(Arc::ptr_eq(&old.site, site) && old.is_same_loss(&open)));
            self.open.push_back(open);
            if self.open.len() > MAX_OPEN {
                self.open.pop_front();
            }
        }
    }

    /// Whether `later` failed for want of what an open failure did not make, and needs no finding of its own.
    fn follows_from_open(&mut self, later: &Open, objects: &Objects, witness: &mut dyn Witness) -> bool {
        let mut nulls = Vec::new();
        effects::each_named(&later.call.op, |object| {
            nulls.extend(Some(object).filter(|it| it.number() == 0))
        });
        let Some((cause, what)) = self.of(later.call.process).find_map(|open| {
            let null = open.null.filter(|null| nulls.iter().any(|it| discriminant(it) == discriminant(null)));
            let what = match (&open.call.op, &later.call.op) {
                _ if null.is_some() => format!("is given the {} that was not created", noun(null?)),
                (Op::Build { program, .. }, Op::CreateKernels(kernels))
                    if kernels.iter().any(|kernel| kernel.program == *program) =>
                {
                    "is given the program that was not built".into()
                }
                _ if open.is_argument_of(&later.call) => "launches the kernel without the argument".into(),
                _ => return None,
            };
            Some((open, what))
        }) else {
            return false;
        };
        if cause.handling.is_noticed() && matches!(cause.told, Told::Nothing) {
            return false;
        }
        // A program may test only the last of several steps.
        let is_caught = later.handling.is_noticed() && !matches!(cause.told, Told::Refusal(_));
        let severity = if is_caught { Severity::Warning } else { Severity::Error };
        cause.went_on(Made { call: &later.call, site: &later.site }, &what, severity, objects, witness);
        // What this call did not make is used in its turn, and that is more evidence against the first.
        matches!(cause.told, Told::All | Told::Unasked { .. }) || later.handling.is_noticed()
    }

    pub fn succeeded(&mut self, made: Made, uses: &[Use], objects: &Objects, witness: &mut dyn Witness) {
        let call = made.call;
        if matches!(call.op, Op::Enqueue(_)) && self.stalled.remove(&call.process) {
            let refusals = self.of(call.process).filter(|open| matches!(open.told, Told::Refusal(_)));
            refusals.for_each(|open| open.told = Told::All);
        }
        if self.open.is_empty() {
            return;
        }
        self.open
            .retain(|open| matches!(open.told, Told::Unasked { .. }) || !open.is_made_good_by(call, uses));
        for open in self.of(call.process).filter(|open| !open.handling.is_noticed()) {
            let stale = buffers(uses, |mode| mode != Mode::Write).find(|root| open.unwritten.contains(root));
            if let Some(root) = stale {
                // Without the source, this may be a fall-back that fetches its input. A blank buffer holds none.
                let is_read = buffers(uses, |mode| mode == Mode::Read).any(|read| read == root);
                let is_sure = open.handling == Handling::Stored || is_read && objects.is_blank(root);
                let what = format!("uses {}, which was not written", objects.title(Object::Buffer(root)));
                open.went_on(
                    made,
                    &what,
                    if is_sure { Severity::Error } else { Severity::Warning },
                    objects,
                    witness,
                );
                open.unwritten.clear();
            } else if open.is_argument_of(call) {
                open.went_on(
                    made,
                    "launches the kernel with its old argument",
                    Severity::Error,
                    objects,
                    witness,
                );
            } else if matches!(
                (&open.call.op, &call.op),
                (Op::CreateBuffer(_), Op::SetArg { value: Value::Null, .. })
            ) {
                // A null buffer is a legal argument, and may be meant.
                open.went_on(made, "sets a null buffer", Severity::Warning, objects, witness);
            }
        }
    }

    /// Returns whether the process seems to have given up after a failure.
    pub fn exit(&mut self, process: ProcessId, witness: &mut dyn Witness) -> bool {
        let gave_up = self.stalled.remove(&process);
        for open in self.of(process) {
            match std::mem::replace(&mut open.told, Told::All) {
                Told::Refusal(finding) => {
                    witness.report(Finding { severity: Severity::Error, count: 0, ..*finding });
                }
                Told::Unasked { mut finding, is_wrong } => {
                    finding.notes.push("the program never asks `cudaGetLastError` about it".into());
                    witness.report(Finding { count: u64::from(!is_wrong), ..*finding });
                }
                Told::Nothing
                    if open.handling == Handling::Stored && matches!(open.call.op, Op::Enqueue(_)) =>
                {
                    let label = "the status is stored, and the next lines do not look at it";
                    witness.report(open.finding(Severity::Note, "is not tried again", label, None));
                }
                _ => {}
            }
        }
        gave_up
    }

    /// The latest first.
    fn of(&mut self, process: ProcessId) -> impl Iterator<Item = &mut Open> {
        self.open.iter_mut().rev().filter(move |open| open.call.process == process)
    }
}

impl Open {
    fn can_be_asked_for(&self) -> bool {
        cuda::is_runtime(&self.call.function)
            && (self.handling.is_lost() || self.handling == Handling::Stored)
    }

    /// The program has been given the last error.
    fn notice(&mut self) {
        if !cuda::is_runtime(&self.call.function) {
            return;
        }
        self.handling = Handling::Seen;
        self.told = match std::mem::replace(&mut self.told, Told::All) {
            Told::Unasked { finding, is_wrong: true } if finding.severity == Severity::Error => {
                Told::Refusal(finding)
            }
            Told::Unasked { .. } => Told::All,
            told => told,
        };
    }

    /// Judges it by its source alone.
    fn judge_alone(&self, objects: &Objects, witness: &mut dyn Witness) -> Told {
        let call = &self.call;
        let severity = match &call.op {
            _ if !self.handling.is_lost() || ENUMERATIONS.contains(&&*call.function) => return Told::Nothing,
            _ if is_query(call) && !call.function.contains("Profiling") => Severity::Note,
            _ if code(call) == COMMAND_FAILED => Severity::Warning,
            // A build's status can be asked for later, and the others change no result.
            Op::Build { .. } | Op::Other { .. } | Op::Flush(_) => Severity::Warning,
            _ => Severity::Error,
        };
        let label = match self.handling {
            Handling::Overwritten => "the status is overwritten before it is looked at",
            _ if !call.status_given => "the kernel does not run",
            _ => "the status is discarded",
        };
        let finding = self.finding(severity, "the program ignores that", label, Some(objects));
        if self.can_be_asked_for() {
            return Told::Unasked { finding: Box::new(finding), is_wrong: false };
        }
        witness.report(finding.clone());
        if severity == Severity::Error { Told::All } else { Told::Doubt(Box::new(finding)) }
    }

    /// The program has relied on this call in a later one.
    fn went_on(
        &mut self,
        later: Made,
        what: &str,
        severity: Severity,
        objects: &Objects,
        witness: &mut dyn Witness,
    ) {
        let mut finding = match &self.told {
            Told::Nothing => {
                let label =
                    if self.call.status_given { "fails here" } else { "the error code is not asked for" };
                self.finding(severity, "the program goes on", label, Some(objects))
            }
            // It has been counted.
            Told::Doubt(told) | Told::Refusal(told) if severity > told.severity => {
                Finding { severity, count: 0, ..(**told).clone() }
            }
            _ => return,
        };
        later.site.explain(&mut finding, "relied on here", format!("`{}` {what}", later.call.function));
        witness.report(finding.clone());
        self.told = if severity == Severity::Error { Told::All } else { Told::Doubt(Box::new(finding)) };
    }

    fn finding(&self, severity: Severity, sequel: &str, label: &str, objects: Option<&Objects>) -> Finding {
        let (function, code) = (&self.call.function, code(&self.call));
        let message = format!("`{function}` fails with {code}, and {sequel}");
        let mut finding = self.site.finding(severity, &format!("{function} {code}"), message, label);
        let kernel = kernel_of(&self.call).and_then(|kernel| objects?.kernel(kernel));
        finding.kernel = kernel.map(|kernel| kernel.name.to_string());
        finding.notes.extend(particulars(&self.call.op));
        finding
    }

    fn is_argument_of(&self, launch: &Call) -> bool {
        matches!((&self.call.op, &launch.op), (Op::SetArg { .. }, Op::Enqueue(_)))
            && kernel_of(&self.call) == kernel_of(launch)
    }

    fn is_same_loss(&self, other: &Self) -> bool {
        self.unwritten == other.unwritten && argument_of(&self.call) == argument_of(&other.call)
    }

    /// Whether `call` is a retry or a fall-back.
    fn is_made_good_by(&self, call: &Call, uses: &[Use]) -> bool {
        match (&self.call.op, &call.op) {
            (Op::SetArg { .. }, Op::SetArg { .. }) => argument_of(&self.call) == argument_of(call),
            (Op::Build { program, .. }, Op::Build { program: again, .. }) => program == again,
            (Op::Enqueue(_), Op::Enqueue(_)) if self.unwritten.is_empty() => {
                self.call.function == call.function
            }
            (Op::Enqueue(failed), Op::Enqueue(_)) => {
                // A launch may stand in for a launch, but it is the usual reader of an upload.
                let is_launch = matches!(failed.action, Action::Launch(_));
                let writes = |used: &&Use| {
                    used.mode == Mode::Write
                        || is_launch && used.mode == Mode::Either && used.reach != Reach::Whole
                };
                uses.iter()
                    .filter(writes)
                    .any(|used| matches!(used.store, Store::Buffer(root) if self.unwritten.contains(&root)))
            }
            _ => false,
        }
    }
}

fn buffers(uses: &[Use], wanted: impl Fn(Mode) -> bool) -> impl Iterator<Item = BufferId> {
    uses.iter().filter(move |used| wanted(used.mode)).filter_map(|used| match used.store {
        Store::Buffer(root) => Some(root),
        Store::Host(_) => None,
    })
}

fn code(call: &Call) -> &str {
    match &call.status {
        Status::Failed { name, .. } => name,
        Status::Ok | Status::Unfinished => "",
    }
}

fn is_query(call: &Call) -> bool {
    let function = &call.function;
    function.starts_with("clGet")
        || cuda::owns(function)
            && cuda::family(function) == Family::Query
            && (function.contains("Get") || function.contains("Occupancy"))
}

fn argument_of(call: &Call) -> Option<(KernelId, u32)> {
    if let Op::SetArg { kernel, index, .. } = call.op { Some((kernel, index)) } else { None }
}

fn kernel_of(call: &Call) -> Option<KernelId> {
    match &call.op {
        Op::Enqueue(Command { action: Action::Launch(launch), .. }) => Some(launch.kernel),
        _ => argument_of(call).map(|(kernel, _)| kernel),
    }
}

/// What a call creates.
fn product(op: &Op) -> Option<Object> {
    Some(match *op {
        Op::CreateContext { .. } => Object::Context(ContextId::UNKNOWN),
        Op::CreateQueue { queue, .. } | Op::CreateStream { queue, .. } => Object::Queue(queue),
        Op::CreateBuffer(ref buffer) => Object::Buffer(buffer.id),
        Op::CreateSampler { sampler, .. } => Object::Sampler(sampler),
        Op::CreateProgram { .. } => Object::Program(ProgramId::UNKNOWN),
        Op::CreateKernels(_) => Object::Kernel(KernelId::UNKNOWN),
        Op::CreateUserEvent { event, .. } | Op::Enqueue(Command { event: Some(event), .. }) => {
            Object::Event(event)
        }
        _ => return None,
    })
}

/// The arguments that most often explain a failure.
fn particulars(op: &Op) -> Option<String> {
    match op {
        Op::Enqueue(Command { action: Action::Launch(launch), .. }) if !launch.local.is_empty() => {
            Some(format!("the global size is {:?}, and the local size is {:?}", launch.global, launch.local))
        }
        Op::CreateBuffer(buffer) => {
            Some(format!("it asks for {} bytes, with the flags {:#x}", buffer.size, buffer.flags))
        }
        Op::CreateKernels(kernels) => kernels.first().map(|kernel| format!("it asks for `{}`", kernel.name)),
        Op::SetArg { index, size, .. } => Some(format!("it sets argument {index}, with a size of {size}")),
        _ => None,
    }
}
