//! Which accesses to one kind of memory, local or global, are ordered before a work-item's next one.
//!
//! A work-item's own are. So are those of its sub-group or group from before their last barrier over that
//! memory. Beyond that, a release hands all that is ordered before it to the acquire that reads it, if each
//! one's scope includes the other. `docs/races.md` gives the rules in full.

use rustc_hash::FxHashMap;
use warptape_engine::{Item, Region, Touch};
use warptape_ir::{Atomic, AtomicOp, Order, SUB_GROUP_SIZE, Scope};
use warptape_launch::MAX_GROUP_SIZE;

use super::clock::Clock;

/// The scopes within which something can be handed on, from the narrowest.
pub const LEVELS: [Scope; 3] = [Scope::SubGroup, Scope::Group, Scope::Device];
const SUB_GROUPS: u32 = MAX_GROUP_SIZE / SUB_GROUP_SIZE;

/// The narrowest scope that holds both work-items.
pub fn distance(a: Item, b: Item) -> Scope {
    if a.group != b.group {
        Scope::Device
    } else if a.index / SUB_GROUP_SIZE != b.index / SUB_GROUP_SIZE {
        Scope::Group
    } else if a.index != b.index {
        Scope::SubGroup
    } else {
        Scope::Item
    }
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
    fenced: [Clock; 3],
    seen: [Clock; 3],
}

/// What has been released through an atomic cell: by level, and by the key of the party that may acquire it.
type Released = FxHashMap<(usize, u64), Clock>;

#[derive(Default)]
struct Group {
    /// By seat, as far as any has been needed.
    parties: Vec<Party>,
    cells: FxHashMap<usize, Released>,
}

pub struct Ordering {
    /// Counts barriers and releases. An access has the time at which it was made.
    pub now: u64,
    /// The levels that the kernel names, if it ever releases.
    levels: Vec<usize>,
    groups: FxHashMap<u64, Group>,
    cells: FxHashMap<(usize, usize), Released>,
}

/// What one work-item is ordered after.
pub struct View<'a> {
    item: Item,
    parties: [Option<&'a Party>; 3],
}

impl View<'_> {
    pub fn follows(&self, other: Item, time: u64) -> bool {
        let met = |position: usize| self.parties[position].is_some_and(|party| time < party.met);
        let knows = |party: &&Party| {
            !party.known.is_empty() && keys(other).iter().any(|&key| time < party.known.get(key))
        };
        let by_barrier = match distance(self.item, other) {
            Scope::Item => true,
            Scope::SubGroup => met(1) || met(2),
            Scope::Group => met(2),
            Scope::Device | Scope::System => false,
        };
        by_barrier || self.parties.iter().flatten().any(knows)
    }
}

impl Ordering {
    pub fn new(levels: Vec<usize>) -> Self {
        Self { now: 0, levels, groups: FxHashMap::default(), cells: FxHashMap::default() }
    }

    pub fn view(&self, item: Item) -> View<'_> {
        let group = self.groups.get(&item.group);
        View { item, parties: seats(item).map(|seat| group?.parties.get(seat)) }
    }

    fn party(&mut self, item: Item, position: usize) -> &mut Party {
        let (parties, seat) =
            (&mut self.groups.entry(item.group).or_default().parties, seats(item)[position]);
        if parties.len() <= seat {
            parties.resize(seat + 1, Party::default());
        }
        &mut parties[seat]
    }

    fn joined(&self, item: Item, part: impl Fn(&Party) -> &Clock) -> Clock {
        let mut all = Clock::default();
        self.view(item).parties.into_iter().flatten().for_each(|party| all.join(part(party)));
        all
    }

    /// All that is ordered before what `item` does next.
    fn past(&mut self, item: Item) -> Clock {
        self.now += 1;
        let mut past = self.joined(item, |party| &party.known);
        let [_, sub_group, group] = self.view(item).parties.map(|party| party.map_or(0, |party| party.met));
        keys(item)
            .into_iter()
            .zip([self.now, sub_group, group])
            .for_each(|(key, time)| past.raise(key, time));
        past
    }

    fn levels_within(&self, scope: Scope) -> Vec<usize> {
        self.levels.iter().copied().filter(|&level| LEVELS[level] <= scope).collect()
    }

    pub fn fence(&mut self, item: Item, order: Order, scope: Scope) {
        let levels = self.levels_within(scope);
        if acquires(order) {
            for &level in &levels {
                let seen = self.joined(item, |party| &party.seen[level]);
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
            let Some(released) = self.released(touch).get(&(level, audience(touch.item, level))).cloned()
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

    /// The second half.
    pub fn write(&mut self, touch: &Touch, atomic: Atomic) {
        if touch.new.is_none() || self.levels.is_empty() {
            return;
        }
        // Updates carry on what others released through the cell, and a store ends it.
        if atomic.op == AtomicOp::Store {
            self.released(touch).clear();
        }
        let past = releases(atomic.order).then(|| self.past(touch.item));
        for level in self.levels_within(atomic.scope) {
            let mut handed = self.joined(touch.item, |party| &party.fenced[level]);
            past.iter().for_each(|past| handed.join(past));
            if !handed.is_empty() {
                self.released(touch).entry((level, audience(touch.item, level))).or_default().join(&handed);
            }
        }
    }

    fn released(&mut self, touch: &Touch) -> &mut Released {
        match touch.region {
            Region::Local => {
                self.groups.entry(touch.item.group).or_default().cells.entry(touch.offset).or_default()
            }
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
            for level in level..LEVELS.len() {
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

    pub fn end_group(&mut self, group: u64) {
        self.groups.remove(&group);
    }
}

/// The key of the party around `item` at a level.
fn audience(item: Item, level: usize) -> u64 {
    keys(item).get(level + 1).copied().unwrap_or(0)
}
