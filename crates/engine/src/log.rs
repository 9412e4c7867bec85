//! What happened in a run that its user has to hear of.

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;
use warptape_ir::{Origin, SiteId};

use crate::observer::Region;
use crate::plan::ObjectId;
use crate::trace::Trace;

/// The most that one launch prints. Devices keep 1 to 16 MiB.
pub const MAX_PRINTED_BYTES: usize = 64 << 20;

/// A work-item: the index of its group and its index in the group, first dimension fastest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Item {
    pub group: u64,
    pub index: u32,
}

/// Bytes within or near an object.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Place {
    pub object: ObjectId,
    pub offset: i64,
    pub bytes: u64,
    pub write: bool,
}

/// What lies at an address of the heap that may not be touched.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Vicinity {
    Freed,
    /// The nearest block starts at this offset of the heap, and has this size.
    Block(u64, u64),
    Nothing,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum EventKind {
    OutOfBounds(Place),
    Misaligned(Place, u32),
    /// Against the object's [`access`](crate::Object::access).
    Forbidden(Place),
    Trap,
    /// With the places of the condition's text and of the file's name, and the line.
    Asserted([Place; 2], u32),
    /// An access to the heap that lies in no block.
    Stray(Place, Vicinity),
    /// An access to the local memory of another group, which may not have started, or may have ended.
    TooEarly(Place),
    TooLate(Place),
    /// The work-item arrives at its cluster's barrier again before that has opened.
    ArrivedTwice,
    /// A pointer is freed that is not the start of a block, or not any more.
    BadFree {
        was_freed: bool,
    },
    /// The work-item leaves itself out of the members of a warp's operation.
    NotMember(u32),
    /// The work-item waits at a barrier that `other` has passed by, on its way to code that comes after it.
    Skipped {
        other: Item,
    },
    /// Something computed from an undefined value, with the bits of its [`Origin`].
    StoredUndefined(Place, u64),
    /// An [`Op::Report`](warptape_ir::Op::Report).
    Reported {
        code: u32,
        key: u64,
        details: [u64; 4],
    },
    /// The work-item waits at a barrier that `other` does not come to. That one waits at another, or has
    /// ended.
    Diverged {
        other: Item,
        elsewhere: Option<SiteId>,
        sub_group: bool,
    },
    /// A `printf` whose format does not fit its arguments, or one past [`MAX_PRINTED_BYTES`].
    Unprintable(&'static str),
}

/// The first time that something happened at a site, and how often it did.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Event {
    pub kind: EventKind,
    pub site: SiteId,
    pub item: Item,
    pub count: u64,
    /// The turn of the batch that it first happened in.
    turn: u64,
}

type Key = (SiteId, std::mem::Discriminant<EventKind>, u32, u64);

impl Event {
    fn key(&self) -> Key {
        let (code, key) = match self.kind {
            EventKind::OutOfBounds(place) | EventKind::Misaligned(place, _) | EventKind::Forbidden(place) => {
                (place.object.0, place.write.into())
            }
            EventKind::TooEarly(place) | EventKind::TooLate(place) => (place.object.0, 0),
            EventKind::Diverged { elsewhere, .. } => (0, elsewhere.map_or(0, |site| u64::from(site.0) + 1)),
            EventKind::StoredUndefined(place, origin) => (place.object.0, origin & Origin::KEY),
            EventKind::Reported { code, key, .. } => (code, key),
            EventKind::Stray(place, vicinity) => ((vicinity == Vicinity::Freed).into(), place.write.into()),
            EventKind::Asserted(_, line) => (line, 0),
            EventKind::BadFree { was_freed } => (was_freed.into(), 0),
            EventKind::Trap
            | EventKind::Unprintable(_)
            | EventKind::ArrivedTwice
            | EventKind::NotMember(_)
            | EventKind::Skipped { .. } => (0, 0),
        };
        (self.site, std::mem::discriminant(&self.kind), code, key)
    }
}

/// What has passed an [`Op::Count`](warptape_ir::Op::Count).
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Count {
    pub warps: u64,
    pub lanes: u64,
}

impl std::ops::AddAssign for Count {
    #[inline(always)]
    fn add_assign(&mut self, other: Self) {
        (self.warps, self.lanes) = (self.warps + other.warps, self.lanes + other.lanes);
    }
}

#[derive(Clone, Debug, Default)]
pub struct Log {
    /// In the order in which they first happened.
    pub events: Vec<Event>,
    pub printed: Vec<u8>,
    /// Whether a load or an atomic has read an undefined bit.
    pub read_undefined: bool,
    /// The regions in which the screen could not rule out a race.
    pub suspects: BTreeSet<Region>,
    /// Empty unless the [`Setup`](crate::Setup) asks for it.
    pub trace: Trace,
    /// By counter. Those past its end are zero.
    pub counts: Vec<Count>,
    positions: FxHashMap<Key, usize>,
    /// The turn of each batch that printed, and where its text ends.
    printers: Vec<(u64, usize)>,
}

impl Log {
    #[cold]
    pub(crate) fn note(&mut self, kind: EventKind, site: SiteId, item: Item, count: u64, turn: u64) {
        self.add(Event { kind, site, item, count, turn });
    }

    fn add(&mut self, event: Event) {
        let position = *self.positions.entry(event.key()).or_insert(self.events.len());
        match self.events.get_mut(position) {
            Some(first) => first.count += event.count,
            None => self.events.push(event),
        }
    }

    pub(crate) fn print(&mut self, text: &[u8], turn: u64) {
        self.printed.extend_from_slice(text);
        self.printers.pop_if(|last| last.0 == turn);
        self.printers.push((turn, self.printed.len()));
    }

    pub(crate) fn take_printed(&mut self) -> Vec<u8> {
        self.printers.clear();
        std::mem::take(&mut self.printed)
    }

    /// Adds the logs of workers, each of which ran its batches in order, as if one had run them all.
    pub(crate) fn absorb(&mut self, logs: &[Self]) {
        let mut events: Vec<_> = logs.iter().flat_map(|log| &log.events).collect();
        events.sort_by_key(|event| event.turn);
        events.into_iter().for_each(|event| self.add(event.clone()));
        let mut texts = Vec::new();
        for log in logs {
            self.trace.absorb(&log.trace);
            self.counts.resize(self.counts.len().max(log.counts.len()), Count::default());
            self.counts.iter_mut().zip(&log.counts).for_each(|(sum, &count)| *sum += count);
            self.read_undefined |= log.read_undefined;
            self.suspects.extend(&log.suspects);
            let starts = [0].into_iter().chain(log.printers.iter().map(|printer| printer.1));
            texts.extend(
                log.printers.iter().zip(starts).map(|(&(turn, end), start)| (turn, &log.printed[start..end])),
            );
        }
        texts.sort_by_key(|text| text.0);
        texts.into_iter().for_each(|(_, text)| self.printed.extend_from_slice(text));
    }
}
