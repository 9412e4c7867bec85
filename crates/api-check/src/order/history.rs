//! The commands that the host has not seen complete, by the memory that they may touch.

use std::collections::VecDeque;
use std::sync::Arc;

use rustc_hash::FxHashMap;
use warptape_calls::{BufferId, BufferKind, Command, LaunchId, Object, QueueId};

use super::clock::{Chains, Clock, Tick};
use super::conflict;
use crate::effects::{Mode, Reach, Store, Use};
use crate::live::Trace;
use crate::objects::Objects;
use crate::sites::Site;
use crate::{Made, Witness};

/// For each store. Past it, the oldest access from the newest one's site makes room, or else the oldest.
const MAX_ACCESSES: usize = 64;
/// Pairs that wait for another thread to finish emulating a launch.
const MAX_UNDECIDED: usize = 4096;

/// A command, as findings name it.
pub struct Work {
    pub site: Arc<Site>,
    pub function: std::borrow::Cow<'static, str>,
    pub queue: QueueId,
    pub out_of_order: bool,
    pub launch: Option<Launch>,
}

pub struct Launch {
    pub id: LaunchId,
    pub kernel: Arc<str>,
    pub trace: Arc<Trace>,
    /// The device fills the trace in. Otherwise the witness is asked for it.
    pub is_traced: bool,
}

#[derive(Clone)]
pub struct Access {
    pub work: Arc<Work>,
    pub used: Use,
    tick: Tick,
}

#[derive(Default)]
pub struct History {
    stores: FxHashMap<Store, Vec<Access>>,
    /// Pairs that nothing orders and whose spans meet, the earlier first.
    undecided: VecDeque<[Access; 2]>,
    /// How many stores there were after the last sweep.
    swept: usize,
    /// An extension may order commands unseen.
    pub has_unseen_commands: bool,
}

impl Work {
    pub fn new(
        made: Made,
        command: &Command,
        out_of_order: bool,
        trace: Option<Arc<Trace>>,
        objects: &Objects,
    ) -> Self {
        let launch = made.call.launch().map(|launch| Launch {
            id: launch.id,
            kernel: objects.kernel(launch.kernel).map(|kernel| kernel.name.clone()).unwrap_or_default(),
            is_traced: trace.is_some(),
            trace: trace.unwrap_or_default(),
        });
        let (site, function) = (made.site.clone(), made.call.function.clone());
        Self { site, function, queue: command.queue, out_of_order, launch }
    }

    fn is_running(&self) -> bool {
        self.launch.as_ref().is_some_and(|launch| launch.is_traced && launch.trace.get().is_none())
    }
}

impl Access {
    /// Whether all that conflicts with `earlier` conflicts with this one too.
    fn covers(&self, earlier: &Self) -> bool {
        let (new, old) = (&self.used, &earlier.used);
        let (outer, inner) = (new.span.bounds(), old.span.bounds());
        let is_solid = new.span.size() == outer.end - outer.start;
        new.reach == Reach::Whole
            && (new.mode == Mode::Write || old.mode == Mode::Read && old.reach == Reach::Whole)
            && (new.span == old.span || is_solid && outer.start <= inner.start && inner.end <= outer.end)
    }

    /// A kernel can cast `const` away, but that is a finding of its own.
    fn may_conflict(&self, other: &Self) -> bool {
        let (ours, theirs) = (self.used.span.bounds(), other.used.span.bounds());
        (self.used.mode != Mode::Read || other.used.mode != Mode::Read)
            && ours.start.max(theirs.start) < ours.end.min(theirs.end)
    }
}

impl History {
    /// Adds a command that follows `clock`, which holds its own `tick`.
    pub fn add(&mut self, work: &Arc<Work>, tick: Tick, clock: &Clock, uses: &[Use], chains: &Chains) {
        for &used in uses {
            let new = Access { work: work.clone(), used, tick };
            let accesses = self.stores.entry(used.store).or_default();
            accesses.retain(|old| {
                if chains.is_complete(old.tick) {
                    return false;
                }
                if clock.holds(old.tick) {
                    return !new.covers(old);
                }
                if new.may_conflict(old) {
                    self.undecided.push_back([old.clone(), new.clone()]);
                }
                true
            });
            if accesses.len() >= MAX_ACCESSES {
                let alike = accesses.iter().position(|old| Arc::ptr_eq(&old.work.site, &work.site));
                accesses.remove(alike.unwrap_or(0));
            }
            accesses.push(new);
        }
    }

    /// Reports the latest command that the host's own access to a byte of a buffer conflicts with.
    pub fn host_access(
        &self,
        made: Made,
        (buffer, offset, write): (BufferId, u64, bool),
        chains: &Chains,
        objects: &Objects,
        witness: &mut dyn Witness,
    ) {
        let Some(&BufferKind::Addressed { address, .. }) = objects.buffer(buffer).map(|it| &it.kind) else {
            return;
        };
        let places = [
            (Store::Host(made.call.process), address.saturating_add(offset)),
            (Store::Buffer(buffer), offset),
        ];
        let finding = places.into_iter().find_map(|(store, at)| {
            let mut pending =
                self.stores.get(&store)?.iter().rev().filter(|access| !chains.is_complete(access.tick));
            pending.find_map(|access| {
                conflict::with_host(made, (buffer, offset, write), access, at, objects, witness)
            })
        });
        finding.into_iter().for_each(|finding| witness.report(finding));
    }

    /// Reports the pairs that conflict: for each later command, once for each earlier site.
    pub fn settle(&mut self, objects: &Objects, witness: &mut dyn Witness) {
        if self.undecided.is_empty() {
            return;
        }
        let mut told: Vec<(*const Work, *const Site, _)> = Vec::new();
        let pairs = Vec::from(std::mem::take(&mut self.undecided));
        for pair in pairs.iter().rev() {
            let [earlier, later] = pair;
            let names = (Arc::as_ptr(&later.work), Arc::as_ptr(&earlier.work.site), later.used.store);
            told.retain(|other| other.0 == names.0);
            if earlier.work.is_running() || later.work.is_running() {
                if self.undecided.len() < MAX_UNDECIDED {
                    self.undecided.push_front(pair.clone());
                }
            } else if !told.contains(&names)
                && let Some(finding) = conflict::between(pair, self.has_unseen_commands, objects, witness)
            {
                told.push(names);
                witness.report(finding);
            }
        }
    }

    /// Forgets the buffers that no new command can name, once they may be half of all.
    pub fn sweep(&mut self, objects: &Objects) {
        if self.stores.len() > 2 * self.swept {
            self.stores.retain(|store, _| match *store {
                Store::Buffer(root) => objects.get(Object::Buffer(root)).is_some_and(|it| !it.is_dead()),
                Store::Host(_) => true,
            });
            self.swept = self.stores.len();
        }
    }
}
