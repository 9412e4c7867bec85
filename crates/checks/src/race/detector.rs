//! Finds the races in the regions that the screen suspects, by watching every access to them.
//!
//! Each word of memory remembers its accesses by site. Where nothing is released, two of a site stand for
//! all: if any is unordered with a later access, one of the two that lie furthest apart is.

use std::collections::BTreeSet;

use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;
use warptape_engine::{Item, ObjectId, Observer, Region, Touch};
use warptape_ir::{Flight, Function, Inst, Op, Order, SUB_GROUP_SIZE, Scope, SiteId, Spaces, Warp};
use warptape_launch::Clusters;

use super::clock::Clock;
use super::flights::{Flights, Pending};
use super::order::{LEVELS, Ordering, View, distance, holder, of_cluster, releases};

/// Global memory is watched in pages, and at most this many in one run: 4 MiB, which takes 100 to 400 MiB.
const PAGE: usize = 4096;
const MAX_PAGES: usize = 1024;
/// A list of this many records is worth a proof, so that it is not searched for every later access.
const LONG: usize = 16;

/// An allocation and a page of it.
pub type Page = (usize, usize);

/// What the accesses of one site to some bytes of a word have in common.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Manner {
    pub site: SiteId,
    pub object: ObjectId,
    pub write: bool,
    pub atomic: Option<Scope>,
    /// A bit for each byte of the word.
    bytes: u8,
}

#[derive(Clone, Copy)]
pub struct Record {
    pub item: Item,
    time: u64,
    /// What it wrote, in the places that it has in the word.
    value: [u8; 4],
}

#[derive(Clone)]
struct Accesses {
    manner: Manner,
    records: SmallVec<[Record; 2]>,
    /// A clock that holds all the records and nothing more.
    proof: Option<Box<Clock>>,
}

impl Accesses {
    /// Whether the work-item has acquired them all. If not, barriers may still order them.
    fn are_known(&mut self, view: &View) -> bool {
        let known = view.known();
        if self.proof.as_ref().is_some_and(|proof| known.covers(proof)) {
            return true;
        }
        let entry = |record: &Record| Some((holder(&known, record.item, record.time)?, record.time + 1));
        let Some(entries) = self.records.iter().rev().map(entry).collect::<Option<Vec<_>>>() else {
            return false;
        };
        let mut proof = Clock::default();
        entries.into_iter().for_each(|(key, time)| proof.raise(key, time));
        self.proof = Some(Box::new(proof));
        true
    }
}

type Word = Vec<Accesses>;

/// The first race between two sites.
pub struct Race {
    pub earlier: (Manner, Item),
    pub later: (Manner, Item),
    pub region: Region,
    /// Of the later access, from the start of the region.
    pub offset: usize,
    pub bytes: usize,
    pub same_value: bool,
    /// A barrier that lies between the two, but is not over this memory.
    pub barrier: Option<SiteId>,
    /// Whether the later work-item had looked at an atomic, as at a lock or a flag that the earlier may share.
    pub has_looked: bool,
    /// Whether the earlier access is asynchronous, and had not been waited for.
    pub is_in_flight: bool,
    /// How many accesses at the later site raced with one at the earlier.
    pub count: u64,
}

impl Race {
    /// Whether the two have a write in common: one site's, to one object.
    pub fn shares_a_write(&self, other: &Self) -> bool {
        let writes = |race: &Self| {
            [race.earlier.0, race.later.0]
                .into_iter()
                .filter(|one| one.write)
                .map(|one| (one.site, one.object))
        };
        writes(self).any(|mine| writes(other).any(|theirs| mine == theirs))
    }
}

/// Without clusters, a group.
#[derive(Default)]
struct Cluster {
    local: Vec<Word>,
    hints: Hints,
    flights: Flights,
}

/// What a cluster has done that may have been meant to order its accesses.
#[derive(Default)]
struct Hints {
    /// For local and for global memory, the last barrier that was not over it, and its time: by the number of
    /// the sub-group, or none for the group's.
    passed: FxHashMap<(usize, Option<u32>), (u64, SiteId)>,
    /// The work-items that have used the result of an atomic.
    lookers: FxHashSet<Item>,
}

impl Hints {
    /// A barrier that `item` and the maker of `earlier` have both passed since, without effect.
    fn barrier_after(
        &self,
        clusters: &Clusters,
        earlier: &Record,
        item: Item,
        space: usize,
    ) -> Option<SiteId> {
        let parties = match distance(clusters, earlier.item, item) {
            Scope::SubGroup => &[None, Some(item.index / SUB_GROUP_SIZE)][..],
            Scope::Group => &[None],
            _ => &[],
        };
        let mut passed = parties.iter().filter_map(|&party| self.passed.get(&(space, party)));
        passed.find(|passed| earlier.time < passed.0).map(|passed| passed.1)
    }

    fn has_looked(&self, earlier: Item, later: Item) -> bool {
        if earlier.group != later.group {
            // One work-item may wait for its whole group.
            return !self.lookers.is_empty();
        }
        self.lookers.contains(&earlier) && self.lookers.contains(&later)
    }
}

pub struct Detector {
    suspects: BTreeSet<Region>,
    /// The pages that earlier runs have examined.
    examined: FxHashSet<Page>,
    pages: FxHashMap<Page, Vec<Word>>,
    /// Whether some pages have to wait for another run.
    pub overflowed: bool,
    layout: Clusters,
    clusters: FxHashMap<u64, Cluster>,
    /// For local and for global memory, if any of it is suspected.
    orderings: [Option<Ordering>; 2],
    levels: Vec<usize>,
    /// Whether only barriers of whole groups and sub-groups order accesses.
    is_simple: bool,
    /// The sites of barriers, as opposed to collectives, and of atomics whose results are used.
    barriers: FxHashSet<SiteId>,
    looks: FxHashSet<SiteId>,
    pub races: Vec<Race>,
    positions: FxHashMap<(SiteId, SiteId, ObjectId, bool), usize>,
}

pub fn has_flights(function: &Function) -> bool {
    function.blocks.values().flat_map(|block| &block.insts).any(|inst| matches!(inst.op, Op::Flight(_)))
}

impl Detector {
    pub fn new(function: &Function, layout: Clusters, suspects: BTreeSet<Region>) -> Self {
        let insts = || function.blocks.values().flat_map(|block| &block.insts);
        let sites = |is_one: fn(&&Inst) -> bool| insts().filter(is_one).map(|inst| inst.site).collect();
        let synchronising: Vec<_> = insts()
            .filter_map(|inst| match inst.op {
                Op::Atomic(atomic) => Some((atomic.order, atomic.scope)),
                Op::Fence { order, scope, .. } => Some((order, scope)),
                _ => None,
            })
            .collect();
        let reach = |scope: Scope| {
            if scope == Scope::Cluster { of_cluster(&layout) } else { scope.min(Scope::Device) }
        };
        let is_named = |level: &usize| synchronising.iter().any(|op| reach(op.1) == LEVELS[*level]);
        let any_release = synchronising.iter().any(|op| releases(op.0));
        let levels: Vec<_> = (0..LEVELS.len()).filter(|level| any_release && is_named(level)).collect();
        let is_gate = |inst: &Inst| match inst.op {
            Op::Warp(Warp::Meet) => function.constant(inst.args[0]) != Some(u32::MAX.into()),
            _ => matches!(inst.op, Op::NamedBarrier { .. } | Op::ClusterWait),
        };
        let (examined, pages, clusters, races, positions) = Default::default();
        let mut detector = Self {
            suspects,
            examined,
            pages,
            overflowed: false,
            layout,
            clusters,
            orderings: [None, None],
            is_simple: levels.is_empty() && !insts().any(is_gate),
            levels,
            barriers: sites(|inst| matches!(inst.op, Op::Barrier { .. })),
            looks: sites(|inst| matches!(inst.op, Op::Atomic(_)) && !inst.results.is_empty()),
            races,
            positions,
        };
        detector.start_ordering();
        detector
    }

    fn start_ordering(&mut self) {
        let suspected = [self.suspects.contains(&Region::Local), self.suspects.last() > Some(&Region::Local)];
        self.orderings =
            suspected.map(|suspected| suspected.then(|| Ordering::new(self.levels.clone(), self.layout)));
    }

    /// Gets ready to examine, in another run, the pages for which there was no room.
    pub fn turn_page(&mut self) {
        self.examined.extend(self.pages.drain().map(|(page, _)| page));
        self.suspects.remove(&Region::Local);
        self.clusters.clear();
        self.overflowed = false;
        self.start_ordering();
    }

    fn cluster(&mut self, group: u64) -> &mut Cluster {
        self.clusters.entry(self.layout.of(group)).or_default()
    }

    pub fn examined_bytes(&self) -> usize {
        (self.examined.len() + self.pages.len()) * PAGE
    }

    /// A page is watched from its first access on, or not at all in this run.
    fn admits(&mut self, page: Page) -> bool {
        if self.pages.contains_key(&page) {
            return true;
        }
        let (wanted, has_room) = (!self.examined.contains(&page), self.pages.len() < MAX_PAGES);
        self.overflowed |= wanted && !has_room;
        wanted && has_room && self.pages.insert(page, vec![Word::new(); PAGE / 4]).is_none()
    }

    fn check(&mut self, touch: &Touch) {
        let (space, end) = (usize::from(touch.region != Region::Local), touch.offset + touch.old.len());
        let Some(ordering) = &self.orderings[space] else { return };
        let (view, cluster) =
            (ordering.view(touch.item), self.clusters.entry(self.layout.of(touch.item.group)).or_default());
        // All that can reach local memory are in one cluster.
        let widest = if space == 0 { of_cluster(&self.layout) } else { Scope::Device };
        let atomic = touch.atomic.map(|atomic| atomic.scope.min(widest));
        let mut counted = SmallVec::<[usize; 4]>::new();
        for index in touch.offset / 4..end.div_ceil(4) {
            let word = match touch.region {
                Region::Local => {
                    cluster.local.resize_with(cluster.local.len().max(index + 1), Word::new);
                    &mut cluster.local[index]
                }
                Region::Allocation(allocation) => match self.pages.get_mut(&(allocation, index * 4 / PAGE)) {
                    Some(page) => &mut page[index % (PAGE / 4)],
                    None => continue,
                },
            };
            let mut manner = Manner {
                site: touch.site,
                object: touch.object,
                write: touch.new.is_some(),
                atomic,
                bytes: 0,
            };
            let mut record = Record { item: touch.item, time: ordering.now, value: [0; 4] };
            for at in touch.offset.max(index * 4)..end.min(index * 4 + 4) {
                manner.bytes |= 1 << (at % 4);
                record.value[at % 4] = touch.new.map_or(0, |new| new[at - touch.offset]);
            }
            let mut found = SmallVec::<[(Manner, Record, bool, bool); 2]>::new();
            let flying = if space == 0 { cluster.flights.on(index) } else { &[] };
            for pending in flying.iter().filter(|pending| conflict(&pending.manner, &manner, widest)) {
                let is_same = pending.manner.write
                    && manner.write
                    && atomic.is_none()
                    && !differ(pending.manner.bytes & manner.bytes, &pending.record, &record);
                found.push((pending.manner, pending.record, is_same, true));
            }
            for accesses in word.iter_mut() {
                let theirs = accesses.manner;
                if !conflict(&theirs, &manner, widest)
                    || found.iter().any(|known| known.0 == theirs)
                    || accesses.records.len() >= LONG && accesses.are_known(&view)
                {
                    continue;
                }
                let is_after_atomics = theirs.atomic.is_some() && atomic.is_none();
                let settled = if is_after_atomics { ordering.settled(touch, index) } else { 0 };
                let earlier = racing(accesses, (&manner, &record), &view, settled);
                found.extend(earlier.map(|(earlier, same_value)| (theirs, *earlier, same_value, false)));
            }
            for (theirs, earlier, same_value, is_in_flight) in found {
                let position = *self
                    .positions
                    .entry((theirs.site, touch.site, touch.object, same_value))
                    .or_insert(self.races.len());
                if position == self.races.len() {
                    self.races.push(Race {
                        earlier: (theirs, earlier.item),
                        later: (manner, touch.item),
                        region: touch.region,
                        offset: touch.offset,
                        bytes: touch.old.len(),
                        same_value,
                        barrier: cluster.hints.barrier_after(&self.layout, &earlier, touch.item, space),
                        is_in_flight,
                        has_looked: cluster.hints.has_looked(earlier.item, touch.item),
                        count: 0,
                    });
                }
                if !counted.contains(&position) {
                    counted.push(position);
                    self.races[position].count += 1;
                }
            }
            remember(word, manner, record, &view, self.is_simple);
            if space == 0 {
                cluster.flights.note(index, manner, record);
            }
        }
    }
}

/// Whether two such accesses can race.
fn conflict(a: &Manner, b: &Manner, widest: Scope) -> bool {
    a.bytes & b.bytes != 0 && (a.write || b.write) && a.atomic.min(b.atomic) != Some(widest)
}

/// One of the earlier accesses that races with the later one, and whether all that do wrote what it writes.
/// Those from before `settled` do not.
fn racing<'r>(
    Accesses { manner: theirs, records, .. }: &'r Accesses,
    (mine, record): (&Manner, &Record),
    view: &View,
    settled: u64,
) -> Option<(&'r Record, bool)> {
    let (shared, safe_within) = (theirs.bytes & mine.bytes, theirs.atomic.min(mine.atomic));
    let races = |earlier: &&Record| {
        Some(distance(view.clusters, earlier.item, record.item)) > safe_within
            && !view.follows(earlier.item, earlier.time)
    };
    let mut racing =
        records.iter().rev().take_while(|earlier| earlier.time >= settled).filter(races).peekable();
    let first = *racing.peek()?;
    // An update that happens to leave the same value has also read.
    if !(theirs.write && mine.write) || theirs.atomic.is_some() || mine.atomic.is_some() {
        return Some((first, false));
    }
    let differs = |earlier: &&Record| differ(shared, earlier, record);
    // Any two of a site that differ have been reported against each other, so a few are enough to look at.
    Some(racing.take(4).find(differs).map_or((first, true), |earlier| (earlier, false)))
}

/// Whether two writes differ in any of these bytes.
fn differ(bytes: u8, a: &Record, b: &Record) -> bool {
    (0..4).any(|byte| bytes >> byte & 1 != 0 && a.value[byte] != b.value[byte])
}

fn remember(word: &mut Word, manner: Manner, record: Record, view: &View, two_suffice: bool) {
    let Some(Accesses { records, proof, .. }) = word.iter_mut().find(|entry| entry.manner == manner) else {
        word.reserve_exact(1);
        return word.push(Accesses { manner, records: [record].into_iter().collect(), proof: None });
    };
    *proof = None;
    // What is ordered before this access is ordered before all that this one is. A long list is searched for
    // those only when it has doubled.
    let is_needed = |earlier: &mut Record| !view.follows(earlier.item, earlier.time);
    if records.len() <= 2 || records.len() == records.capacity() {
        records.retain(is_needed);
        records.reserve(if records.len() > 2 { records.len() } else { 0 });
    } else if !records.last_mut().is_some_and(is_needed) {
        records.pop();
    }
    match records.as_mut_slice() {
        [first, second] if two_suffice => {
            if distance(view.clusters, first.item, record.item)
                > distance(view.clusters, first.item, second.item)
            {
                *second = record;
            }
        }
        _ => records.push(record),
    }
}

impl Observer for Detector {
    fn watches(&mut self, region: Region, from: usize, to: usize) -> bool {
        self.suspects.contains(&region)
            && match region {
                Region::Local => true,
                Region::Allocation(allocation) => {
                    (from / PAGE..to.div_ceil(PAGE)).filter(|&page| self.admits((allocation, page))).count()
                        > 0
                }
            }
    }

    fn access(&mut self, touch: &Touch) {
        let Some(atomic) = touch.atomic else { return self.check(touch) };
        self.orderings.iter_mut().flatten().for_each(|ordering| ordering.read(touch, atomic));
        let is_watched = self.watches(touch.region, touch.offset, touch.offset + touch.old.len());
        if is_watched {
            self.check(touch);
        }
        if self.looks.contains(&touch.site) {
            self.cluster(touch.item.group).hints.lookers.insert(touch.item);
        }
        self.orderings.iter_mut().flatten().for_each(|ordering| ordering.write(touch, atomic, is_watched));
    }

    fn fence(&mut self, item: Item, order: Order, scope: Scope, spaces: Spaces) {
        for (ordering, covers) in self.orderings.iter_mut().zip([spaces.local, spaces.global]) {
            if let (Some(ordering), true) = (ordering, covers) {
                ordering.fence(item, order, scope);
            }
        }
    }

    fn flight(&mut self, item: Item, flight: Flight, operand: u64, site: SiteId) {
        let Some(ordering) = &self.orderings[0] else { return };
        let (view, cluster) =
            (ordering.view(item), self.clusters.entry(self.layout.of(item.group)).or_default());
        for (word, Pending { manner, record, .. }) in cluster.flights.follow(item, flight, operand, site) {
            remember(
                &mut cluster.local[word],
                manner,
                Record { time: ordering.now, ..record },
                &view,
                self.is_simple,
            );
        }
    }

    fn barrier(&mut self, first: Item, among: Scope, spaces: Spaces, site: SiteId) {
        for (space, covers) in [spaces.local, spaces.global].into_iter().enumerate() {
            let Some(ordering) = &mut self.orderings[space] else { continue };
            ordering.barrier(first, among, covers);
            if !covers && self.barriers.contains(&site) {
                ordering.now += 1;
                let party = (among == Scope::SubGroup).then_some(first.index / SUB_GROUP_SIZE);
                let hints = &mut self.clusters.entry(self.layout.of(first.group)).or_default().hints;
                hints.passed.insert((space, party), (ordering.now, site));
            }
        }
    }

    fn arrive(&mut self, item: Item, gate: u32) {
        self.orderings.iter_mut().flatten().for_each(|ordering| ordering.arrive(item, gate));
    }

    fn open(&mut self, group: u64, gate: u32, waiters: &[Item]) {
        self.orderings.iter_mut().flatten().for_each(|ordering| ordering.open(group, gate, waiters));
    }

    fn arrive_in_cluster(&mut self, item: Item, releases: bool) {
        self.orderings.iter_mut().flatten().for_each(|ordering| ordering.arrive_in_cluster(item, releases));
    }

    fn open_cluster(&mut self, group: u64) {
        self.orderings.iter_mut().flatten().for_each(|ordering| ordering.open_cluster(group));
    }

    fn pass_cluster(&mut self, item: Item) {
        self.orderings.iter_mut().flatten().for_each(|ordering| ordering.pass_cluster(item));
    }

    fn renew(&mut self, allocation: usize, from: usize, to: usize) {
        for index in from / 4..to.div_ceil(4) {
            if let Some(page) = self.pages.get_mut(&(allocation, index * 4 / PAGE)) {
                page[index % (PAGE / 4)].clear();
            }
        }
    }

    fn end_group(&mut self, group: u64) {
        self.clusters.remove(&self.layout.of(group));
        self.orderings.iter_mut().flatten().for_each(|ordering| ordering.end_group(group));
    }
}
