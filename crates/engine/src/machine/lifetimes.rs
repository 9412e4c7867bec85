//! Finds accesses to the local memory of another group that may not have started, or may have ended.
//!
//! That must not depend on which group happens to run first. So each group has a vector clock of what it has *heard*
//! of the others: through the cluster's barrier, or by an atomic that reads what one of theirs wrote, with any order
//! and scope. A visitor must have heard of its host, and the host must have heard of the visit when it ends.
//! What one work-item has heard counts for its whole group, and all global memory counts as one cell.

use rustc_hash::FxHashMap;
use warptape_ir::SiteId;
use warptape_launch::MAX_CLUSTER_SIZE;

use super::Machine;
use crate::log::{EventKind, Item, Place};
use crate::mask::Mask;
use crate::observer::Region;
use crate::plan::Home;
use crate::target::{Intent, Target};

/// By rank: 1 once that group has started, and one more for each visit that it has made.
#[derive(Clone, Copy, Default)]
struct Heard([u64; MAX_CLUSTER_SIZE as usize]);

impl Heard {
    fn join(&mut self, other: Self) {
        self.0.iter_mut().zip(other.0).for_each(|(mine, theirs)| *mine = theirs.max(*mine));
    }
}

#[derive(Clone)]
struct Life {
    heard: Heard,
    has_ended: bool,
    /// Its lanes that have made a visit since they last arrived at the barrier.
    abroad: Mask,
    /// The latest visit to it of each rank at each site.
    visits: Vec<Visit>,
}

#[derive(Clone, Copy)]
struct Visit {
    rank: usize,
    time: u64,
    site: SiteId,
    place: Place,
    item: Item,
    lanes: u32,
}

#[derive(Clone)]
pub struct Lifetimes {
    lives: Vec<Life>,
    /// What the barrier has been told since it last opened, and what it was told before that.
    told: Heard,
    opened: Heard,
    /// What atomics have left in each word of local memory, and in global memory.
    cells: FxHashMap<Option<usize>, Heard>,
}

impl Lifetimes {
    pub fn new(members: usize) -> Self {
        let life = |rank| {
            let heard = Heard(std::array::from_fn(|other| (other == rank).into()));
            Life { heard, has_ended: false, abroad: Mask::NONE, visits: Vec::new() }
        };
        let (told, opened, cells) = Default::default();
        Self { lives: (0..members).map(life).collect(), told, opened, cells }
    }

    pub fn arrive(&mut self, rank: usize, lanes: Mask) {
        let life = &mut self.lives[rank];
        life.abroad = life.abroad - lanes;
        self.told.join(life.heard);
    }

    /// The barrier has waited for lanes that ended in place of arriving.
    pub fn open(&mut self, alive: impl Iterator<Item = Mask>) {
        for (life, alive) in self.lives.iter_mut().zip(alive) {
            if life.has_ended || !(life.abroad - alive).is_empty() {
                self.told.join(life.heard);
                life.abroad = life.abroad & alive;
            }
        }
        self.opened = self.told;
    }

    pub fn pass(&mut self, rank: usize) {
        self.lives[rank].heard.join(self.opened);
    }
}

impl Machine<'_> {
    /// For an access that is about to be made, and may go to another group.
    pub(super) fn visit(&mut self, site: SiteId, target: &Target, intent: Intent) {
        let (Some(host), Some(lane), false) =
            (self.plan.rank_of(target.id), target.lanes.mask().lowest(), self.muted)
        else {
            return;
        };
        let (item, offset, host) = (self.item(lane), self.offset_of(target, lane) as i64, host as usize);
        let Some(cluster) = self.batch.cluster.as_mut().filter(|cluster| cluster.rank != host) else {
            return;
        };
        let place =
            Place { object: target.id, offset, bytes: target.bytes as u64, write: intent != Intent::Read };
        let (rank, lives, lanes) = (cluster.rank, &mut cluster.lifetimes.lives, target.lanes.mask().count());
        let visitor = &mut lives[rank];
        visitor.heard.0[rank] += 1;
        visitor.abroad = visitor.abroad | *target.lanes.mask();
        let (visit, is_early) = (
            Visit { rank, time: visitor.heard.0[rank], site, place, item, lanes },
            visitor.heard.0[host] == 0,
        );
        let Life { has_ended, ref mut visits, .. } = lives[host];
        match visits.iter_mut().find(|old| (old.rank, old.site) == (rank, site)) {
            Some(old) => *old = visit,
            None => visits.push(visit),
        }
        if is_early {
            self.note(EventKind::TooEarly(place), site, lane, lanes);
        }
        if has_ended {
            self.note(EventKind::TooLate(place), site, lane, lanes);
        }
        // The screen knows only one group's work-items and barriers.
        self.log.suspects.extend(self.screen.is_some().then_some(Region::Local));
    }

    /// For an atomic of a launch in clusters.
    #[inline(never)]
    pub(super) fn pass_word(&mut self, target: &Target, hears: bool, tells: bool) {
        let Some(cluster) = &mut self.batch.cluster else { return };
        let Lifetimes { lives, cells, .. } = &mut cluster.lifetimes;
        let heard = &mut lives[cluster.rank].heard;
        let mut exchange = |cell| {
            if let (true, Some(&left)) = (hears, cells.get(&cell)) {
                heard.join(left);
            }
            if tells {
                cells.entry(cell).or_default().join(*heard);
            }
        };
        match target.object.home {
            Home::Local { start } => target.each_range(&self.scratch.offsets, |from, to| {
                ((start + from) / 4..(start + to).div_ceil(4)).for_each(|word| exchange(Some(word)));
            }),
            Home::Shared { .. } => exchange(None),
            Home::Constant { .. } | Home::Private { .. } => {}
        }
    }

    /// The running group has ended.
    pub(super) fn end_life(&mut self) {
        let Some(cluster) = &mut self.batch.cluster else { return };
        let life = &mut cluster.lifetimes.lives[cluster.rank];
        life.has_ended = true;
        for Visit { rank, time, site, place, item, lanes } in life.visits.drain(..) {
            if life.heard.0[rank] < time {
                self.log.note(EventKind::TooLate(place), site, item, lanes.into(), self.batch.turn);
            }
        }
    }
}
