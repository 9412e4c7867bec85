//! When commands run: as early as their order allows, one at a time, oldest first, on the thread whose call
//! made them ready. So a command is usually over, and its findings are out, when its enqueueing call returns,
//! and nothing is left to do at exit. Only a user event keeps commands waiting.
//!
//! A command fails if an event in its wait list does. A failure does not spread along a queue.

use std::collections::hash_map::Entry;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Condvar, MutexGuard, PoisonError};

use opencl_sys::*;
use rustc_hash::{FxBuildHasher, FxHashMap};
use warptape_relay::fork::{self, ForkLock};

use super::callback::{self, Call};
use super::event::Event;
use super::handle::{Handle, Ref};
use super::{Result, entry};
use crate::host;
use crate::memory::Turn;

/// Called once, and dropped only after the turn is over, since it may hold the last reference to a buffer.
pub type Work = Box<dyn FnMut(&mut Turn) -> Result + Send>;

struct Command {
    event: Ref<Event>,
    work: Work,
    /// How many events it still waits for.
    blockers: usize,
    doomed: bool,
}

/// What follows when an event moves on.
#[derive(Default)]
struct Followers {
    /// Each with whether the event is in its wait list, and not just before it in its queue.
    commands: Vec<(u64, bool)>,
    /// Each with the status that it waits for.
    calls: Vec<(cl_int, Call)>,
}

/// A queue's commands that have not ended.
#[derive(Default)]
struct Backlog {
    open: BTreeSet<u64>,
    /// The latest that every later command follows.
    barrier: Option<u64>,
}

/// The command that has the turn.
struct Running {
    event: Ref<Event>,
    generation: u64,
    thread: libc::pthread_t,
}

impl Running {
    /// Waiting for it would never end. Either it belongs to the parent of this forked process, or we are in
    /// a signal handler on top of it: one that calls `exit` runs the program's OpenCL clean-up.
    fn is_abandoned(&self) -> bool {
        self.generation != fork::generation() || self.thread == host::thread()
    }
}

/// Everything is by event id. No object may be dropped while this is locked: its callbacks may call us.
struct Schedule {
    blocked: FxHashMap<u64, Command>,
    ready: BTreeMap<u64, Command>,
    followers: FxHashMap<u64, Followers>,
    backlogs: FxHashMap<Handle, Backlog>,
    running: Option<Running>,
    /// Waking nobody would cost a system call for each command.
    sleepers: usize,
}

static SCHEDULE: ForkLock<Schedule> = ForkLock::new(Schedule {
    blocked: FxHashMap::with_hasher(FxBuildHasher),
    ready: BTreeMap::new(),
    followers: FxHashMap::with_hasher(FxBuildHasher),
    backlogs: FxHashMap::with_hasher(FxBuildHasher),
    running: None,
    sleepers: 0,
});
static CHANGED: Condvar = Condvar::new();

type Locked = MutexGuard<'static, Schedule>;

pub fn submit(event: &Ref<Event>, waits: &[Ref<Event>], work: Work) {
    let mut schedule = SCHEDULE.lock();
    let mut blockers: Vec<_> =
        waits.iter().filter(|wait| !wait.ended()).map(|wait| (wait.id, true)).collect();
    if let Some(queue) = &event.queue {
        let backlog = schedule.backlogs.entry(queue.handle).or_default();
        let joins = [CL_COMMAND_MARKER, CL_COMMAND_BARRIER].contains(&event.kind) && waits.is_empty();
        if joins && !queue.in_order() {
            blockers.extend(backlog.open.iter().map(|&id| (id, false)));
        } else {
            blockers.extend(backlog.barrier.map(|id| (id, false)));
        }
        backlog.open.insert(event.id);
        if queue.in_order() || event.kind == CL_COMMAND_BARRIER {
            backlog.barrier = Some(event.id);
        }
    }
    for &(id, listed) in &blockers {
        schedule.followers.entry(id).or_default().commands.push((event.id, listed));
    }
    let doomed = waits.iter().any(|wait| wait.status() < 0);
    let command = Command { event: Arc::clone(event), work, blockers: blockers.len(), doomed };
    if blockers.is_empty() {
        schedule.ready.insert(event.id, command);
    } else {
        schedule.blocked.insert(event.id, command);
    }
    // Another thread may be the one that runs it.
    drive(schedule, |_| event.status() != CL_RUNNING);
}

pub fn end_user_event(event: &Event, status: cl_int) {
    let calls = SCHEDULE.lock().advance(event, status);
    callback::post(calls);
    drive(SCHEDULE.lock(), |_| true);
}

/// Makes `call` once `event` has reached `status`, or failed.
pub fn call_at(event: &Event, status: cl_int, call: Call) {
    let mut schedule = SCHEDULE.lock();
    if event.status() > status {
        schedule.followers.entry(event.id).or_default().calls.push((status, call));
    } else {
        drop(schedule);
        callback::post(vec![call]);
    }
}

/// Returns the status that it ended with.
pub fn wait_for_event(event: &Event) -> cl_int {
    if !event.ended() {
        drive(SCHEDULE.lock(), |_| event.ended());
    }
    event.status()
}

/// Waits for the commands that the queue has now.
pub fn wait_for_queue(queue: Handle) {
    let schedule = SCHEDULE.lock();
    if let Some(&last) = schedule.backlogs.get(&queue).and_then(|backlog| backlog.open.last()) {
        drive(schedule, |schedule| {
            schedule.backlogs.get(&queue).is_none_or(|backlog| backlog.open.range(..=last).next().is_none())
        });
    }
}

/// Runs commands until none is ready and `done` holds.
fn drive(mut schedule: Locked, done: impl Fn(&Schedule) -> bool) {
    loop {
        if let Some(running) = schedule.running.take_if(|running| running.is_abandoned()) {
            end(schedule, running.event, CL_OUT_OF_RESOURCES);
        } else if schedule.running.is_none()
            && let Some((_, command)) = schedule.ready.pop_first()
        {
            run(schedule, command);
        } else if schedule.ready.is_empty() && done(&schedule) {
            return;
        } else {
            schedule.sleepers += 1;
            schedule = CHANGED.wait(schedule).unwrap_or_else(PoisonError::into_inner);
            schedule.sleepers -= 1;
            continue;
        }
        schedule = SCHEDULE.lock();
    }
}

fn run(mut schedule: Locked, Command { event, mut work, doomed, .. }: Command) {
    if doomed {
        return end(schedule, event, CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST);
    }
    schedule.running =
        Some(Running { event: Arc::clone(&event), generation: fork::generation(), thread: host::thread() });
    let calls = schedule.advance(&event, CL_RUNNING);
    drop(schedule);
    callback::post(calls);
    // SAFETY: `running` keeps every other thread from here, and the turn ends before it is cleared.
    let result = entry::guard("a command", || work(&mut unsafe { Turn::new() }));
    let mut schedule = SCHEDULE.lock();
    if schedule.running.take_if(|running| running.event.id == event.id).is_some() {
        end(schedule, event, result.err().unwrap_or(CL_COMPLETE));
    }
}

fn end(mut schedule: Locked, event: Ref<Event>, status: cl_int) {
    let calls = schedule.advance(&event, status);
    drop(schedule);
    callback::post(calls);
}

impl Schedule {
    /// Sets an event's status, and returns the callbacks that are due.
    fn advance(&mut self, event: &Event, status: cl_int) -> Vec<Call> {
        event.set_status(status);
        let calls = self.followers.get_mut(&event.id).map(|followers| &mut followers.calls);
        let due = calls.into_iter().flat_map(|calls| calls.extract_if(.., |(at, _)| status <= *at));
        let due = due.map(|(_, call)| call).collect();
        if event.ended() {
            self.unblock_followers(event);
            self.leave_backlog(event);
            if self.sleepers > 0 {
                CHANGED.notify_all();
            }
        }
        due
    }

    fn unblock_followers(&mut self, event: &Event) {
        for (id, listed) in self.followers.remove(&event.id).unwrap_or_default().commands {
            let Entry::Occupied(mut entry) = self.blocked.entry(id) else { continue };
            let command = entry.get_mut();
            command.doomed |= listed && event.status() < 0;
            command.blockers -= 1;
            if command.blockers == 0 {
                self.ready.insert(id, entry.remove());
            }
        }
    }

    fn leave_backlog(&mut self, event: &Event) {
        let Some(queue) = &event.queue else { return };
        let Entry::Occupied(mut entry) = self.backlogs.entry(queue.handle) else { return };
        let backlog = entry.get_mut();
        backlog.open.remove(&event.id);
        backlog.barrier.take_if(|id| *id == event.id);
        if backlog.open.is_empty() {
            entry.remove();
        }
    }
}
