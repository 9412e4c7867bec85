//! Launches. The tape has a launch's inputs before its kernel can start, because the launch that kills the
//! process is the one that the user wants.
//!
//! Where it is safe to, the launching thread waits for both snapshots; otherwise see [`super::deferred`].

use std::ptr::null_mut;

use opencl_sys::*;
use warptape_calls::{Action, Command, Launch, LaunchId, Op};
use warptape_tape::{Begun, Content, Entry, Omission, Outputs, Writer};

use super::hook::{Entered, Forward, Hook, Queued};
use super::objects::{Objects, objects};
use super::plan::Plan;
use super::snapshot::{self, Events, Progress};
use super::{Handle, deferred};
use crate::counters::Series;
use crate::peek;
use crate::recorder::Recorder;
use crate::turn::Turn;

hooks! {
    clEnqueueNDRangeKernel(queue: Handle, kernel: Handle, dimensions: u32, offset: *const usize,
        global: *const usize, local: *const usize, count: u32, wait: *const Handle, event: *mut Handle) -> i32 =
        |hook| {
            let sizes = |of: *const usize| peek::list(of.cast(), if dimensions <= 3 { dimensions as usize } else { 0 });
            // SAFETY: these are the program's own arguments, but for events that we hold.
            let enqueue = |at: Queued| unsafe {
                next!(clEnqueueNDRangeKernel(queue, kernel, dimensions, offset, global, local, at.count, at.wait, at.event))
            };
            launch(hook, Queued::new(queue, count, wait, event), kernel, || [global, local, offset].map(sizes), enqueue)
        };
    clEnqueueTask(queue: Handle, kernel: Handle, count: u32, wait: *const Handle, event: *mut Handle) -> i32 =
        |hook| {
            // SAFETY: as above.
            let enqueue = |at: Queued| unsafe { next!(clEnqueueTask(queue, kernel, at.count, at.wait, at.event)) };
            launch(hook, Queued::new(queue, count, wait, event), kernel, || [vec![1], vec![1], vec![]], enqueue)
        };
}

/// A launch whose memory is to be kept.
pub struct Keeping {
    pub recorder: &'static Recorder,
    pub tape: &'static Writer,
    pub id: LaunchId,
    pub plan: Plan,
}

/// What the platform made of a launch.
pub struct Enqueued {
    pub code: i32,
    /// See [`super::objects::Event::stands_for`].
    pub stands_for: Option<Handle>,
}

fn launch(
    hook: Hook<impl Forward<i32>>,
    queued: Queued,
    kernel: Handle,
    geometry: impl FnOnce() -> [Vec<u64>; 3],
    enqueue: impl FnOnce(Queued) -> i32,
) -> i32 {
    let mut id = LaunchId::UNKNOWN;
    let entered = hook.enter(|recorder| {
        id = LaunchId(recorder.counters.next(Series::Launch));
        let objects = objects();
        queued.describe(&objects, Action::Launch(describe(&objects, id, kernel, geometry())))
    });
    let Some(mut entered) = entered else { return hook.forward().0 };
    let recorder = entered.recorder;
    let name = objects().kernels.get(kernel).map(|kernel| kernel.code.kernel.clone()).unwrap_or_default();
    let keeping = recorder.guard(|| begin(&entered, id, &name, queued, kernel));
    let Enqueued { code, stands_for } = match keeping.unwrap_or(Err(Omission::CallsOnly)) {
        Ok(keeping) => match Turn::take().filter(|_| !keeping.plan.talks_to_host) {
            Some(turn) => Enqueued { code: keeping.waiting(turn, queued, enqueue), stands_for: None },
            None => deferred::launch(keeping, queued, enqueue),
        },
        Err(why) => {
            let code = enqueue(queued);
            if let (CL_SUCCESS, Omission::Failed(why)) = (code, why) {
                recorder.launch_gap(&name, id, &why);
            }
            Enqueued { code, stands_for: None }
        }
    };
    if code != CL_SUCCESS
        && let Op::Enqueue(Command { action: Action::Launch(launch), .. }) = &mut entered.call.op
    {
        launch.id = LaunchId::UNKNOWN;
    }
    entered.leave(code, |recorder, call| queued.note_event(recorder, call, stands_for));
    if code != CL_SUCCESS {
        recorder.counters.give_back(Series::Launch, id.0);
    }
    code
}

fn describe(
    objects: &Objects,
    id: LaunchId,
    handle: Handle,
    [global, local, offset]: [Vec<u64>; 3],
) -> Launch {
    let kernel = objects.kernels.get(handle);
    let args = kernel.iter().flat_map(|kernel| &kernel.args).map(|arg| arg.as_ref().map(|arg| arg.0.clone()));
    let indirect = kernel.iter().flat_map(|kernel| &kernel.indirect).map(|svm| svm.id).collect();
    Launch { id, kernel: objects.kernels.id(handle), global, local, offset, args: args.collect(), indirect }
}

/// Puts the launch on the tape, and decides whether its memory follows.
fn begin(
    entered: &Entered,
    id: LaunchId,
    name: &str,
    queued: Queued,
    kernel: Handle,
) -> Result<Keeping, Omission> {
    let recorder = entered.recorder;
    if !entered.listed || !recorder.has_tape() {
        return Err(Omission::Filtered);
    }
    let keeping = recorder.store_for(name, id).and_then(|tape| {
        // Our own commands must not be the first to trip over a wrong list, or make a right one of it.
        if queued.wait_list().len() != queued.count as usize || (queued.count == 0) != queued.wait.is_null() {
            return Err(Omission::Failed("its wait list cannot be read".into()));
        }
        let plan = Plan::new(&objects(), queued.queue, kernel).map_err(Omission::Failed)?;
        Ok(Keeping { recorder, tape, id, plan })
    });
    let omitted = keeping.as_ref().err().cloned();
    recorder.write(&Entry::Begun(Box::new(Begun {
        call: entered.call.clone(),
        kernel: name.to_owned(),
        omitted,
    })));
    keeping
}

impl Keeping {
    fn waiting(mut self, mut turn: Turn, queued: Queued, enqueue: impl FnOnce(Queued) -> i32) -> i32 {
        let recorder = self.recorder;
        let before = recorder.guard(|| {
            // The virtual device runs commands as they come.
            if !recorder.config.emulated {
                flush_others(queued.queue);
            }
            let wait = queued.wait_list();
            let before = snapshot::take(
                self.tape,
                &mut self.plan,
                queued.queue,
                &wait,
                Progress::new(true),
                &mut turn.0,
            );
            self.keep_inputs(before?)
        });
        let mut own = null_mut();
        let event = if queued.event.is_null() { &raw mut own } else { queued.event };
        let code = enqueue(Queued { event, ..queued });
        if code != CL_SUCCESS {
            return code;
        }
        let _own = Events(Some(own).filter(|own| !own.is_null()).into_iter().collect());
        recorder.guard(|| {
            let ran = peek::list(event, 1);
            let after = before?.and_then(|()| match self.plan.talks_to_host {
                true => Err(Omission::Failed("it reaches SVM with atomics that it did not declare".into())),
                false => snapshot::take(
                    self.tape,
                    &mut self.plan,
                    queued.queue,
                    &ran,
                    Progress::new(false),
                    &mut turn.0,
                ),
            });
            self.keep_outputs(after);
            Some(())
        });
        code
    }

    pub fn keep_inputs(&self, before: Vec<Content>) -> Result<(), Omission> {
        let code = self.tape.store_value(&*self.plan.code).map_err(Omission::from)?;
        self.tape.entry(&Entry::Inputs(self.plan.inputs(self.id, code, before))).map_err(Omission::from)
    }

    pub fn keep_outputs(&self, after: Result<Vec<Content>, Omission>) {
        match after {
            Ok(after) => self.recorder.write(&Entry::Outputs(Outputs { launch: self.id, after })),
            Err(why) => {
                if let Omission::Failed(why) = &why {
                    self.recorder.launch_gap(&self.plan.code.kernel, self.id, why);
                }
                self.recorder.write(&Entry::Lost { launch: self.id, why });
            }
        }
    }
}

/// The launch may wait for a command on a queue that the program meant to flush later.
fn flush_others(queue: Handle) {
    let others: Vec<_> = {
        let objects = objects();
        // SAFETY: the program holds these queues, and cannot release one while we have the lock.
        let retained =
            |&other: &Handle| other != queue && unsafe { next!(clRetainCommandQueue(other)) } == CL_SUCCESS;
        objects.queues.handles().filter(retained).collect()
    };
    for other in others {
        // SAFETY: we hold this reference.
        unsafe {
            next!(clFlush(other));
            next!(clReleaseCommandQueue(other));
        }
    }
}
