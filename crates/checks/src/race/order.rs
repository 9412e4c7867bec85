//! Which accesses to one kind of memory, local or global, are ordered before a work-item's next one.
//!
//! A work-item's own are. So are those of its sub-group or group from before their last barrier over that
//! memory. Beyond that, a release hands all that is ordered before it to the acquire that reads it, if each
//! one's scope includes the other. `docs/races.md` gives the rules in full.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use warptape_engine::{Item, Region, Touch};
use warptape_ir::{Atomic, AtomicOp, Order, SUB_GROUP_SIZE, Scope};
use warptape_launch::{Clusters, MAX_GROUP_SIZE};

use super::clock::Clock;

/// The scopes within which something can be handed on, from the narrowest.
pub const LEVELS: [Scope; 4] = [Scope::SubGroup, Scope::Group, Scope::Cluster, Scope::Device];
const SUB_GROUPS: u32 = MAX_GROUP_SIZE / SUB_GROUP_SIZE;

/// The narrowest scope that holds both work-items.
pub fn distance(clusters: &Clusters, a: Item, b: Item) -> Scope {
    if a.group != b.group {
        if clusters.of(a.group) == clusters.of(b.group) { Scope::Cluster } else { Scope::Device }
    } else if a.index / SUB_GROUP_SIZE != b.index / SUB_GROUP_SIZE {
        Scope::Group
    } else if a.index != b.index {
        Scope::SubGroup
    } else {
        Scope::Item
    }
}

/// The narrowest scope that holds a whole cluster.
pub fn of_cluster(clusters: &Clusters) -> Scope {
    if clusters.members() > 1 { Scope::Cluster } else { Scope::Group }
}

pub fn releases(order: Order) -> bool {
    matches!(order, Order::Release | Order::AcquireRelease | Order::Sequential)
}

fn acquires(order: Order) -> bool {
    matches!(order, Order::Acquire | Order::AcquireRelease | Order::Sequential | Order::Classic)
}

/// Where a work-item, its sub-group and its group stand among the parties of their group.
fn seats(item: Item) -> [usize; 3] {
    [1 + SUB_GROUPS + item.index, 1 + item.index / SUB_GROUP_SIZE, 0].map(|seat| seat as usize)
}

/// The same, as keys of a clock.
fn keys(item: Item) -> [u64; 3] {
    seats(item).map(|seat| item.group << 11 | seat as u64)
}

/// A work-item, a sub-group or a group. What a party has, all its members have.
#[derive(Clone, Default)]
struct Party {
    /// The time of its last barrier.
    met: u64,
    /// What it has acquired.
    known: Clock,
    /// By level: what its fences have readied for an atomic to release, and what its atomics have read for a
    /// fence to acquire.
    fenced: [Clock; LEVELS.len()],
    seen: [Clock; LEVELS.len()],
}

/// The keys of cells lie between those of one group's parties and those of the next.
fn cell_key(number: u64) -> u64 {
    const _: () = assert!(1 + SUB_GROUPS + MAX_GROUP_SIZE <= 1536);
    (number / 512) << 11 | (1536 + number % 512)
}

/// An atomic cell through which something has been released.
#[derive(Default)]
struct Cell {
    /// By level, and by the key of the party that may acquire it.
    released: FxHashMap<(usize, u64), Clock>,
    /// The key under which clocks hold the time of the cell's own atomics, and its size.
    own: Option<(u64, usize)>,
}

#[derive(Default)]
struct Group {
    /// By seat, as far as any has been needed.
    parties: Vec<Party>,
    /// What is ordered before the arrivals at each gate that has not opened.
    gates: FxHashMap<u32, Clock>,
}

/// What the groups of a cluster share.
#[derive(Default)]
struct Cluster {
    cells: FxHashMap<usize, Cell>,
    /// What has been released to its barrier since that last opened, and before that.
    arrived: Clock,
    opened: Clock,
}

pub struct Ordering {
    /// Counts barriers and releases. An access has the time at which it was made.
    pub now: u64,
    /// The levels that the kernel names, if it ever releases.
    levels: Vec<usize>,
    groups: FxHashMap<u64, Group>,
    layout: Clusters,
    clusters: FxHashMap<u64, Cluster>,
    cells: FxHashMap<(usize, usize), Cell>,
    keyed_cells: u64,
}

/// What one work-item is ordered after.
pub struct View<'a> {
    item: Item,
    parties: [Option<&'a Party>; 3],
    pub clusters: &'a Clusters,
}

/// The key of the widest party through which a clock holds an access of `item`, if it does.
pub fn holder(clock: &Clock, item: Item, time: u64) -> Option<u64> {
    keys(item).into_iter().rev().find(|&key| !clock.is_empty() && time < clock.get(key))
}

impl View<'_> {
    /// All that it has acquired.
    pub fn known(&self) -> Clock {
        self.joined(|party| &party.known)
    }

    fn joined(&self, part: impl Fn(&Party) -> &Clock) -> Clock {
        let mut all = Clock::default();
        self.parties.into_iter().flatten().for_each(|party| all.join(part(party)));
        all
    }

    pub fn follows(&self, other: Item, time: u64) -> bool {
        let met = |position: usize| self.parties[position].is_some_and(|party| time < party.met);
        let by_barrier = match distance(self.clusters, self.item, other) {
            Scope::Item => true,
            Scope::SubGroup => met(1) || met(2),
            Scope::Group => met(2),
            Scope::Cluster | Scope::Device | Scope::System => false,
        };
        by_barrier || self.parties.iter().flatten().any(|party| holder(&party.known, other, time).is_some())
    }
}

impl Ordering {
    pub fn new(levels: Vec<usize>, layout: Clusters) -> Self {
        let (groups, clusters, cells) = Default::default();
        Self { now: 0, levels, groups, layout, clusters, cells, keyed_cells: 0 }
    }

    pub fn view(&self, item: Item) -> View<'_> {
        let group = self.groups.get(&item.group);
        View { item, parties: seats(item).map(|seat| group?.parties.get(seat)), clusters: &self.layout }
    }

    fn cluster(&mut self, group: u64) -> &mut Cluster {
        self.clusters.entry(self.layout.of(group)).or_default()
    }

    /// The key of those around `item` at a level.
    fn audience(&self, item: Item, level: usize) -> u64 {
        match LEVELS[level] {
            Scope::Cluster => self.layout.of(item.group),
            _ => keys(item).get(level + 1).copied().unwrap_or(0),
        }
    }

    fn party(&mut self, item: Item, position: usize) -> &mut Party {
        let (parties, seat) =
            (&mut self.groups.entry(item.group).or_default().parties, seats(item)[position]);
        if parties.len() <= seat {
            parties.resize(seat + 1, Party::default());
        }
        &mut parties[seat]
    }

    /// The time before which the atomics on a word are ordered before `touch`, because it has acquired from
    /// them or from a later one. That lets the last group reset the counter with a plain store.
    pub fn settled(&self, touch: &Touch, word: usize) -> u64 {
        let key = |start: usize| self.cell(touch, start)?.own.filter(|own| start + own.1 > word * 4);
        let parties = self.view(touch.item).parties.into_iter().flatten();
        let time = |(key, _)| parties.map(|party| party.known.get(key)).max();
        key(word * 4).or_else(|| key(word / 2 * 8)).and_then(time).unwrap_or(0)
    }

    /// All that is ordered before what `item` does next.
    fn past(&mut self, item: Item) -> Clock {
        self.now += 1;
        let mut past = self.view(item).known();
        let [_, sub_group, group] = self.view(item).parties.map(|party| party.map_or(0, |party| party.met));
        keys(item)
            .into_iter()
            .zip([self.now, sub_group, group])
            .for_each(|(key, time)| past.raise(key, time));
        past
    }

    fn levels_within(&self, scope: Scope) -> SmallVec<[usize; LEVELS.len()]> {
        self.levels.iter().copied().filter(|&level| LEVELS[level] <= scope).collect()
    }

    pub fn fence(&mut self, item: Item, order: Order, scope: Scope) {
        let levels = self.levels_within(scope);
        if acquires(order) {
            for &level in &levels {
                let seen = self.view(item).joined(|party| &party.seen[level]);
                self.party(item, 0).known.join(&seen);
            }
        }
        if releases(order) {
            let past = self.past(item);
            levels.into_iter().for_each(|level| self.party(item, 0).fenced[level] = past.clone());
        }
    }

    /// The first half of an atomic, which comes before its access is checked.
    pub fn read(&mut self, touch: &Touch, atomic: Atomic) {
        if atomic.op == AtomicOp::Store {
            return;
        }
        // A failed compare-and-exchange is taken to acquire as one that succeeds does.
        for level in self.levels_within(atomic.scope) {
            let Some(cell) = self.cell(touch, touch.offset) else { return };
            let Some(released) = cell.released.get(&(level, self.audience(touch.item, level))).cloned()
            else {
                continue;
            };
            let party = self.party(touch.item, 0);
            if acquires(atomic.order) {
                party.known.join(&released)
            } else {
                party.seen[level].join(&released)
            }
        }
    }

    /// The second half. `is_watched` tells whether the cell's own accesses are checked.
    pub fn write(&mut self, touch: &Touch, atomic: Atomic, is_watched: bool) {
        if touch.new.is_none() || self.levels.is_empty() {
            return;
        }
        // Updates carry on what others released through the cell, and a store ends it.
        if atomic.op == AtomicOp::Store && self.cell(touch, touch.offset).is_some() {
            self.cell_mut(touch).released.clear();
        }
        let past = releases(atomic.order).then(|| self.past(touch.item));
        for level in self.levels_within(atomic.scope) {
            let mut handed = self.view(touch.item).joined(|party| &party.fenced[level]);
            past.iter().for_each(|past| handed.join(past));
            if handed.is_empty() {
                continue;
            }
            let own = is_watched.then(|| self.stamp(touch));
            let audience = self.audience(touch.item, level);
            let clock = self.cell_mut(touch).released.entry((level, audience)).or_default();
            clock.join(&handed);
            own.into_iter().for_each(|(key, time)| clock.raise(key, time));
        }
    }

    /// The cell's key, and a time that is later than all its atomics so far.
    fn stamp(&mut self, touch: &Touch) -> (u64, u64) {
        let fresh = cell_key(self.keyed_cells);
        let key = self.cell_mut(touch).own.get_or_insert((fresh, touch.old.len())).0;
        self.keyed_cells += u64::from(key == fresh);
        self.now += 1;
        (key, self.now)
    }

    fn cell(&self, touch: &Touch, offset: usize) -> Option<&Cell> {
        match touch.region {
            Region::Local => self.clusters.get(&self.layout.of(touch.item.group))?.cells.get(&offset),
            Region::Allocation(allocation) => self.cells.get(&(allocation, offset)),
        }
    }

    fn cell_mut(&mut self, touch: &Touch) -> &mut Cell {
        match touch.region {
            Region::Local => self.cluster(touch.item.group).cells.entry(touch.offset).or_default(),
            Region::Allocation(allocation) => self.cells.entry((allocation, touch.offset)).or_default(),
        }
    }

    /// A barrier of the sub-group or group that starts with `first`. Even one that is not over this memory
    /// shares what its members have acquired, read or fenced.
    pub fn barrier(&mut self, first: Item, among: Scope, covers: bool) {
        let (position, level) = if among == Scope::SubGroup { (1, 0) } else { (2, 1) };
        let mut party = std::mem::take(self.party(first, position));
        let parties = &mut self.groups.entry(first.group).or_default().parties;
        let from = if among == Scope::SubGroup { seats(first)[0] } else { 1 };
        let count = if among == Scope::SubGroup { SUB_GROUP_SIZE as usize } else { usize::MAX };
        for member in parties.iter_mut().skip(from).take(count) {
            party.known.join(&std::mem::take(&mut member.known));
            for &level in self.levels.iter().filter(|&&named| named >= level) {
                party.known.join(&member.fenced[level]);
                party.fenced[level].join(&std::mem::take(&mut member.fenced[level]));
                party.seen[level].join(&std::mem::take(&mut member.seen[level]));
            }
        }
        if covers {
            self.now += 1;
            party.met = self.now;
        }
        *self.party(first, position) = party;
    }

    pub fn arrive(&mut self, item: Item, gate: u32) {
        let past = self.past(item);
        self.groups.entry(item.group).or_default().gates.entry(gate).or_default().join(&past);
    }

    pub fn open(&mut self, group: u64, gate: u32, waiters: &[Item]) {
        let past =
            self.groups.get_mut(&group).and_then(|group| group.gates.remove(&gate)).unwrap_or_default();
        waiters.iter().for_each(|&item| self.party(item, 0).known.join(&past));
    }

    pub fn arrive_in_cluster(&mut self, item: Item, releases: bool) {
        let mut handed = if releases { self.past(item) } else { Clock::default() };
        for &level in self.levels.iter().filter(|&&level| LEVELS[level] >= of_cluster(&self.layout)) {
            handed.join(&self.view(item).joined(|party| &party.fenced[level]));
        }
        self.cluster(item.group).arrived.join(&handed);
    }

    pub fn open_cluster(&mut self, group: u64) {
        let cluster = self.cluster(group);
        cluster.opened = std::mem::take(&mut cluster.arrived);
    }

    pub fn pass_cluster(&mut self, item: Item) {
        let opened = self.cluster(item.group).opened.clone();
        self.party(item, 0).known.join(&opened);
    }

    pub fn end_group(&mut self, group: u64) {
        self.groups.remove(&group);
        self.clusters.remove(&self.layout.of(group));
    }
}
