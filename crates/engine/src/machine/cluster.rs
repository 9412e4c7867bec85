//! Runs the groups of a cluster, and keeps its barrier; see [`warptape_ir::Op::ClusterArrive`].
//!
//! Each group is a batch, and they share one turn. The one that runs carries the others and the cluster's local
//! memory, and hands both on when it ends, waits or has looped for long. So from outside a cluster is one batch.

use super::lifetimes::Lifetimes;
use super::{Batch, Machine, Pause};
use crate::code::Step;
use crate::log::EventKind;
use crate::mask::Mask;

#[derive(Clone)]
pub struct Cluster {
    /// By rank, with a gap for the one that runs.
    batches: Vec<Option<Batch>>,
    pub(super) rank: usize,
    arrivals: Vec<Arrivals>,
    pub(super) lifetimes: Lifetimes,
    /// How many batches in a row have been stuck, and the count of changes at which they were.
    stuck: (usize, u64),
    /// The batch yields only to the others of the cluster.
    pub(super) gives_way: bool,
}

/// A group's lanes at the barrier.
#[derive(Clone, Copy)]
struct Arrivals {
    /// Those that have arrived since it last opened, and those for whose latest arrival it has opened.
    pending: Mask,
    passed: Mask,
}

impl Batch {
    /// Itself, and the others of its cluster.
    pub fn with_peers(&self) -> impl Iterator<Item = &Self> {
        std::iter::once(self).chain(self.cluster.iter().flat_map(|cluster| cluster.batches.iter().flatten()))
    }

    /// The lanes that have not ended.
    fn alive(&self) -> Mask {
        let active = if self.next.is_some() { *self.schedule.active.mask() } else { Mask::NONE };
        self.schedule.parked.iter().fold(active, |all, parked| all | parked.mask)
    }
}

impl Machine<'_> {
    #[inline(never)]
    pub(super) fn start_cluster(&mut self, turn: u64, first_group: u64) {
        let (plan, members) = (self.plan, self.plan.clusters.members() as usize);
        let group = |rank: usize| plan.clusters.member(plan.clusters.of(first_group), rank as u32);
        let mut spares = self.batch.cluster.take().into_iter().flat_map(|old| old.batches).flatten();
        let first = (plan.setup.seed % members as u64) as usize;
        let peer = |rank| {
            let mut batch = spares.next().unwrap_or_else(|| {
                let mut batch = Batch { local: Vec::new(), ..Batch::new(plan) };
                batch.planes.drop_local();
                batch
            });
            batch.start(plan, turn, group(rank), 1);
            batch
        };
        let mut batches: Vec<_> = (0..members).filter(|&rank| rank != first).map(peer).map(Some).collect();
        batches.insert(first, None);
        self.batch.start(plan, turn, group(first), 1);
        self.batch.cluster = Some(Box::new(Cluster {
            batches,
            rank: first,
            arrivals: vec![Arrivals { pending: Mask::NONE, passed: Mask::NONE }; members],
            lifetimes: Lifetimes::new(members),
            stuck: (0, 0),
            gives_way: false,
        }));
    }

    #[inline(never)]
    pub(super) fn run_cluster(&mut self, fuel: &mut u64) -> Pause {
        loop {
            let pause = self.run_batch(fuel);
            if pause == Pause::Ended {
                self.end_life();
            }
            let alive = self.batch.with_peers().filter(|batch| !batch.has_ended()).count();
            let (changes, Some(cluster)) = (self.batch.changes, &mut self.batch.cluster) else {
                return pause;
            };
            let stuck_before = if cluster.stuck.1 == changes { cluster.stuck.0 } else { 0 };
            match pause {
                Pause::OutOfFuel | Pause::Asked | Pause::Unsupported(_) => return pause,
                Pause::Stuck => cluster.stuck = (stuck_before + 1, changes),
                Pause::Ended | Pause::Yielded => cluster.stuck.0 = 0,
            }
            let yields = pause == Pause::Yielded && !std::mem::take(&mut cluster.gives_way);
            let is_over = yields || cluster.stuck.0 >= alive;
            self.hand_on();
            if let (0, Some(observer)) = (alive, &mut self.observer) {
                self.batch.with_peers().for_each(|batch| observer.end_group(batch.first_group));
            }
            if is_over {
                return pause;
            }
        }
    }

    /// Turns to the next group that has not ended, if there is another.
    fn hand_on(&mut self) {
        let Some(mut cluster) = self.batch.cluster.take() else { return };
        let members = cluster.batches.len();
        let mut ranks = (1..members).map(|step| (cluster.rank + step) % members);
        let next = ranks.find_map(|rank| Some((rank, cluster.batches[rank].take_if(|it| !it.has_ended())?)));
        if let Some((rank, mut batch)) = next {
            batch.changes = self.batch.changes;
            std::mem::swap(&mut batch.local, &mut self.batch.local);
            batch.planes.swap_local(&mut self.batch.planes, self.plan);
            cluster.batches[cluster.rank] = Some(std::mem::replace(&mut self.batch, batch));
            cluster.rank = rank;
        }
        self.batch.cluster = Some(cluster);
    }

    #[inline(never)]
    pub(super) fn arrive_in_cluster(&mut self, step: &Step, releases: bool) {
        let active = *self.batch.schedule.active.mask();
        // Lanes may have ended since the last arrival.
        self.open_cluster_barrier(self.remaining() | active);
        let Some(cluster) = &mut self.batch.cluster else { return };
        let Arrivals { pending, passed } = cluster.arrivals[cluster.rank];
        cluster.arrivals[cluster.rank] = Arrivals { pending: pending | active, passed: passed - active };
        cluster.lifetimes.arrive(cluster.rank, active);
        if let Some(lane) = (pending & active).lowest() {
            self.note(EventKind::ArrivedTwice, step.site, lane, (pending & active).count());
        }
        if let Some(observer) = &mut self.observer {
            let item = |lane| self.plan.item(self.batch.first_group, lane);
            active.iter().for_each(|lane| observer.arrive_in_cluster(item(lane), releases));
        }
        self.open_cluster_barrier(self.remaining() | active);
    }

    /// Opens the barrier if all have arrived that have not ended. In this batch, those are `remaining`.
    pub(super) fn open_cluster_barrier(&mut self, remaining: Mask) {
        let Some(cluster) = &mut self.batch.cluster else { return };
        let Cluster { batches, arrivals, lifetimes, .. } = &mut **cluster;
        let alive = || batches.iter().map(|batch| batch.as_ref().map_or(remaining, Batch::alive));
        if arrivals.iter().all(|lanes| lanes.pending.is_empty())
            || alive().zip(&*arrivals).any(|(alive, lanes)| !(alive - lanes.pending).is_empty())
        {
            return;
        }
        for lanes in arrivals {
            *lanes = Arrivals { pending: Mask::NONE, passed: lanes.pending };
        }
        lifetimes.open(alive());
        self.batch.changes += 1;
        self.observer.iter_mut().for_each(|observer| observer.open_cluster(self.batch.first_group));
    }

    /// Those of `lanes`, which wait at the barrier, for which it has opened. They are told so only once.
    pub(super) fn pass_cluster_barrier(&mut self, lanes: Mask) -> Mask {
        let Some(cluster) = &mut self.batch.cluster else { return Mask::NONE };
        let passed = &mut cluster.arrivals[cluster.rank].passed;
        let lanes = lanes & *passed;
        *passed = *passed - lanes;
        if !lanes.is_empty() {
            cluster.lifetimes.pass(cluster.rank);
        }
        if let Some(observer) = &mut self.observer {
            lanes.iter().for_each(|lane| observer.pass_cluster(self.plan.item(self.batch.first_group, lane)));
        }
        lanes
    }
}
