//! Keeps a launch's memory without waiting, for when the device may be waiting for the host.
//!
//! ```text
//! reads ─► marker ─► [store inputs] ─► gate ─► kernel ─► reads ─► marker ─► [store outputs] ─► gate ─► marker
//! ```
//!
//! The stores run in event callbacks, and the gates are user events that they set. The program is given the
//! last marker as the launch's event, so nothing that it orders after the launch can overtake the reads.

use std::ffi::c_void;
use std::ptr::null_mut;
use std::sync::{Arc, Mutex, PoisonError};

use opencl_sys::*;
use warptape_tape::Omission;

use super::Handle;
use super::hook::Queued;
use super::launch::{Enqueued, Keeping};
use super::snapshot::{Batch, Events, Progress, check, list};

struct Shared {
    keeping: Keeping,
    /// Whether the launch is still to be kept: it was accepted, and nothing has gone wrong.
    wanted: bool,
}

/// One snapshot, between the enqueueing of its reads and their callback.
struct Stage {
    shared: Arc<Mutex<Shared>>,
    is_after: bool,
    batch: Batch,
    /// It completes when the reads have.
    marker: Handle,
    gate: Handle,
    _events: Events,
}

pub fn launch(keeping: Keeping, queued: Queued, enqueue: impl FnOnce(Queued) -> i32) -> Enqueued {
    let plain = |code| Enqueued { code, stands_for: None };
    if keeping.plan.areas.is_empty() {
        let kept = keeping.keep_inputs(Vec::new());
        let code = enqueue(queued);
        if code == CL_SUCCESS {
            keeping.keep_outputs(kept.map(|()| Vec::new()));
        }
        return plain(code);
    }
    // Our callbacks may come on any thread, and the plan's handles are not used from them.
    #[expect(clippy::arc_with_non_send_sync)]
    let shared = Arc::new(Mutex::new(Shared { keeping, wanted: true }));
    let mut wait = queued.wait_list();
    let before = match Stage::new(&shared, false, queued.queue, &wait) {
        Ok(before) => before,
        Err(why) => {
            let code = enqueue(queued);
            if code == CL_SUCCESS {
                lock(&shared).give_up(why);
            }
            return plain(code);
        }
    };
    wait.push(before.gate);
    let (mut ran, (count, wait)) = (null_mut(), list(&wait));
    let code = enqueue(Queued { count, wait, event: &mut ran, ..queued });
    lock(&shared).wanted = code == CL_SUCCESS;
    if code != CL_SUCCESS {
        before.arm();
        return plain(code);
    }
    let mut end = Events::default();
    let after = Stage::new(&shared, true, queued.queue, &[ran]);
    let stand_in = after
        .as_ref()
        .ok()
        .and_then(|after| marker(&mut end, queued.queue, &[after.marker, after.gate]).ok());
    let after = after.map_err(|why| lock(&shared).give_up(why));
    before.arm();
    after.into_iter().for_each(Stage::arm);
    if queued.event.is_null() {
        end.0.push(ran);
        return plain(code);
    }
    // The program takes over our reference to the marker, and our picture of it the one to the kernel's event.
    end.0.clear();
    // SAFETY: the program gave this place for the event.
    unsafe { *queued.event = stand_in.unwrap_or(ran) };
    Enqueued { code, stands_for: stand_in.map(|_| ran) }
}

fn lock(shared: &Mutex<Shared>) -> std::sync::MutexGuard<'_, Shared> {
    shared.lock().unwrap_or_else(PoisonError::into_inner)
}

fn marker(events: &mut Events, queue: Handle, wait: &[Handle]) -> Result<Handle, Omission> {
    let (count, wait) = list(wait);
    // SAFETY: the platform has accepted the queue, and the events are ours.
    events.add(|event| unsafe { next!(clEnqueueMarkerWithWaitList(queue, count, wait, event)) })
}

impl Shared {
    fn give_up(&mut self, why: Omission) {
        if std::mem::take(&mut self.wanted) {
            self.keeping.keep_outputs(Err(why));
        }
    }
}

impl Stage {
    fn new(
        shared: &Arc<Mutex<Shared>>,
        is_after: bool,
        queue: Handle,
        wait: &[Handle],
    ) -> Result<Box<Self>, Omission> {
        // No callback has been set yet, so the platform cannot come back for this lock.
        let plan = &lock(shared).keeping.plan;
        let batch = Batch::of_all(plan, queue, wait)?;
        let mut events = Events::default();
        let marker = marker(&mut events, queue, &batch.events.0)?;
        let gate = events.add(|event| {
            let mut code = CL_INVALID_OPERATION;
            // SAFETY: the queue keeps its context alive, and `add` gives a place for the event.
            unsafe { *event = next!(clCreateUserEvent(plan.context, &mut code)) };
            code
        })?;
        Ok(Box::new(Self { shared: shared.clone(), is_after, batch, marker, gate, _events: events }))
    }

    /// Has the stage stored and its gate opened when its reads have completed.
    fn arm(self: Box<Self>) {
        unsafe extern "C" fn complete(_: Handle, status: i32, stage: *mut c_void) {
            // SAFETY: `arm` made the box, and this is called once.
            unsafe { Box::from_raw(stage.cast::<Stage>()) }.finish(status);
        }
        // The callback may run, and release the stage's reference, before the platform is done with the event.
        let marker = Events(vec![self.marker]);
        let stage = Box::into_raw(self);
        // SAFETY: the marker is ours. The platform takes the box if it accepts the call.
        unsafe {
            next!(clRetainEvent(marker.0[0]));
            let code = next!(clSetEventCallback(marker.0[0], CL_COMPLETE, Some(complete), stage.cast()));
            if code != CL_SUCCESS {
                Box::from_raw(stage).finish(code);
            }
        }
    }

    fn finish(mut self, status: i32) {
        let shared = self.shared.clone();
        let recorder = lock(&shared).keeping.recorder;
        recorder.guard(|| {
            let mut shared = lock(&shared);
            let status =
                if status == CL_COMPLETE { CL_SUCCESS } else { CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST };
            if let Err(why) = check(status).and_then(|()| self.store(&mut shared)) {
                shared.give_up(why);
            }
        });
        // If the reads failed because of their wait list, so does what is behind the gate.
        // SAFETY: the gate is ours.
        unsafe { next!(clSetUserEventStatus(self.gate, CL_COMPLETE)) };
    }

    fn store(&mut self, shared: &mut Shared) -> Result<(), Omission> {
        self.batch.landed();
        let Shared { keeping, wanted: true } = shared else { return Ok(()) };
        let mut progress = Progress::new(!self.is_after);
        // SAFETY: the marker has completed, and so have the reads.
        unsafe { self.batch.store(keeping.tape, &mut keeping.plan, &mut progress)? };
        if progress.contents.len() < keeping.plan.areas.len() {
            let why = "it reaches SVM that it did not declare, while the device was waiting for the host";
            Err(Omission::Failed(why.into()))
        } else if self.is_after {
            keeping.keep_outputs(Ok(progress.contents));
            Ok(())
        } else {
            keeping.keep_inputs(progress.contents)
        }
    }
}
