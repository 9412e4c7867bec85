//! Follows a tape's calls to learn which bytes have never been given a value when each launch begins.
//!
//! In doubt, a byte counts as defined: if a launch that was not emulated could have written it, if the host
//! had it mapped for writing, or if the order of the calls may not be that of their commands.

use std::collections::{HashMap, HashSet};
use std::ops::{ControlFlow, Range};

use warptape_calls::{
    Access, Action, Backing, Buffer, BufferId, BufferKind, Call, Consumer, EventId, Launch, LaunchId,
    MapAccess, Op, Place, Record, Span,
};
use warptape_launch::Definedness;
use warptape_tape::{Catalog, Error, Listed, Region, Tape};

use crate::Halt;
use crate::undefined::Undefined;

/// A transfer of more rows counts as one of all the bytes between its first and last.
const MAX_ROWS: u64 = 1 << 16;

#[derive(Default)]
pub struct History {
    buffers: HashMap<BufferId, Placed>,
    /// By the buffer that owns the bytes. One that is all defined is not here.
    undefined: HashMap<BufferId, Undefined>,
    /// The allocations that have addresses.
    addressed: HashSet<BufferId>,
    /// Buffers that can be written with no call that names them.
    unwatched: HashSet<BufferId>,
    /// While a user event is unset, commands may run in any order.
    unset: HashSet<EventId>,
    /// Some calls are not listed.
    blind: bool,
    /// The current launch's effect has been noted.
    settled: bool,
}

struct Placed {
    root: BufferId,
    range: Range<u64>,
    read_only: bool,
}

/// Visits a tape's launches, or only one, in the order of their calls, with the history up to each.
pub fn each_launch(
    catalog: &Catalog,
    only: Option<LaunchId>,
    visit: impl FnMut(Listed, &mut History) -> Result<ControlFlow<()>, Halt>,
) -> Result<(), Halt> {
    let mut walk =
        Walk { catalog, only, visit, history: History::default(), flow: Ok(ControlFlow::Continue(())) };
    catalog.tape().play(&mut walk)?;
    walk.flow.map(drop)
}

struct Walk<'a, F> {
    catalog: &'a Catalog<'a>,
    only: Option<LaunchId>,
    visit: F,
    history: History,
    flow: Result<ControlFlow<()>, Halt>,
}

impl<F: FnMut(Listed, &mut History) -> Result<ControlFlow<()>, Halt>> Consumer for Walk<'_, F> {
    fn record(&mut self, record: &Record) {
        match record {
            _ if !matches!(self.flow, Ok(ControlFlow::Continue(()))) => {}
            Record::Process(process) => self.history.blind |= !process.hooks.lists_all(),
            Record::Call(call) if !call.failed() => {
                self.history.settled = false;
                if let Some(launch) =
                    call.launch().filter(|launch| self.only.is_none_or(|id| id == launch.id))
                {
                    self.flow = match self.catalog.launch(launch.id) {
                        Ok(Some(listed)) => (self.visit)(listed, &mut self.history),
                        Ok(None) => Err(Halt::Tape(Error::Corrupt {
                            at: 0,
                            what: format!("launch {} never began", launch.id),
                        })),
                        Err(error) => Err(error.into()),
                    };
                }
                self.history.follow(call);
            }
            _ => {}
        }
    }
}

impl History {
    pub(crate) fn definedness(&self, tape: &Tape, region: &Region) -> Result<Definedness, Error> {
        let len = region.before.size() as usize;
        if let Some(stored) = region.defined {
            let mut definedness = Definedness::undefined(len);
            definedness.bits_mut().copy_from_slice(&tape.read(stored)?);
            return Ok(definedness);
        }
        Ok(self.undefined(region).definedness(len))
    }

    pub(crate) fn undefined(&self, region: &Region) -> Undefined {
        self.known(region.buffer).map(|all| all.slice(range_of(region))).unwrap_or_default()
    }

    pub fn is_defined(&self, region: &Region) -> bool {
        let known = self.known(region.buffer);
        region.defined.is_none() && known.is_none_or(|all| all.slice(range_of(region)).is_empty())
    }

    /// Takes the current launch to have defined all of the regions that are `written`, and nothing else.
    pub fn assume(&mut self, regions: &[Region], written: &[bool]) {
        for (region, _) in regions.iter().zip(written).filter(|(_, written)| **written) {
            self.paste(region.buffer, range_of(region), Undefined::default());
        }
        self.settled = true;
    }

    pub(crate) fn set_definedness(&mut self, region: &Region, definedness: &Definedness) {
        self.paste(region.buffer, range_of(region), Undefined::of(definedness));
    }

    /// What is sure to be undefined in a buffer that owns its bytes.
    fn known(&self, root: BufferId) -> Option<&Undefined> {
        self.undefined
            .get(&root)
            .filter(|_| !self.blind && self.unset.is_empty() && !self.unwatched.contains(&root))
    }

    fn follow(&mut self, call: &Call) {
        match &call.op {
            Op::CreateBuffer(buffer) => self.create(buffer),
            Op::CreateUserEvent { event, .. } => drop(self.unset.insert(*event)),
            Op::SetUserEvent { event, .. } => drop(self.unset.remove(event)),
            Op::Extension { .. } => self.blind = true,
            Op::Enqueue(command) => match &command.action {
                Action::Launch(launch) if !self.settled => self.assume_written(launch),
                Action::Copy { from, to: Place::Buffer { buffer, span }, .. } => {
                    self.copy(from, *buffer, span)
                }
                Action::Fill { buffer, span, .. }
                | Action::Map { buffer, span, access: MapAccess::ReadWrite | MapAccess::Replace, .. }
                | Action::Unmap {
                    buffer,
                    mapped: Some((span, MapAccess::ReadWrite | MapAccess::Replace)),
                    ..
                } => {
                    self.define(*buffer, span);
                }
                Action::Opaque(buffers) => buffers.iter().for_each(|&buffer| self.define_all(buffer)),
                _ => {}
            },
            _ => {}
        }
    }

    fn create(&mut self, buffer: &Buffer) {
        let mut placed =
            Placed { root: buffer.id, range: 0..buffer.size, read_only: buffer.access == Access::ReadOnly };
        match (&buffer.backing, &buffer.kind) {
            // Its rows need not lie where ours do.
            (Backing::Part { parent, .. }, BufferKind::Image(_)) => {
                self.unwatched.extend(self.buffers.get(parent).map(|parent| parent.root));
            }
            (Backing::Part { parent, offset }, _) => {
                if let Some(parent) = self.buffers.get(parent) {
                    placed.root = parent.root;
                    placed.range = parent.within(*offset..offset.saturating_add(buffer.size));
                }
            }
            (_, BufferKind::Addressed { coherent: true, .. })
            | (Backing::Host { .. } | Backing::Foreign, _) => {
                self.unwatched.insert(buffer.id);
            }
            (Backing::Fresh, _) => drop(self.undefined.insert(buffer.id, Undefined::all(buffer.size))),
            _ => {}
        }
        self.addressed.extend(matches!(buffer.kind, BufferKind::Addressed { .. }).then_some(buffer.id));
        self.buffers.insert(buffer.id, placed);
    }

    fn assume_written(&mut self, launch: &Launch) {
        for buffer in launch.args.iter().flatten().filter_map(|arg| arg.buffer()) {
            if self.buffers.get(&buffer).is_some_and(|placed| !placed.read_only) {
                self.define_all(buffer);
            }
        }
        // Any memory may hold pointers to these.
        if !self.addressed.is_empty() {
            self.undefined.retain(|buffer, _| !self.addressed.contains(buffer));
        }
    }

    /// The buffer that owns a span's bytes and their ranges in it, unless there are too many.
    fn rows(&self, buffer: BufferId, span: &Span) -> Option<(BufferId, Vec<Range<u64>>)> {
        let placed = self
            .buffers
            .get(&buffer)
            .filter(|_| span.extent[1].saturating_mul(span.extent[2]) <= MAX_ROWS)?;
        let rows = span.rows(placed.range.end - placed.range.start)?;
        Some((placed.root, rows.map(|row| placed.within(row)).collect()))
    }

    fn define(&mut self, buffer: BufferId, span: &Span) {
        let Some(placed) =
            self.buffers.get(&buffer).filter(|placed| self.undefined.contains_key(&placed.root))
        else {
            return;
        };
        let (root, rows) =
            self.rows(buffer, span).unwrap_or_else(|| (placed.root, vec![placed.within(span.bounds())]));
        rows.into_iter().for_each(|row| self.paste(root, row, Undefined::default()));
    }

    fn define_all(&mut self, buffer: BufferId) {
        self.define(buffer, &Span::linear(0, u64::MAX));
    }

    fn copy(&mut self, from: &Place, to: BufferId, span: &Span) {
        let source = match from {
            Place::Buffer { buffer, span: theirs } if theirs.extent == span.extent => {
                self.rows(*buffer, theirs)
            }
            _ => None,
        };
        let source = source.and_then(|(root, rows)| Some((self.known(root)?, rows)));
        let (Some((undefined, from)), Some((root, rows))) = (source, self.rows(to, span)) else {
            return self.define(to, span);
        };
        let parts: Vec<_> = from.into_iter().map(|row| undefined.slice(row)).collect();
        rows.into_iter().zip(parts).for_each(|(row, part)| self.paste(root, row, part));
    }

    fn paste(&mut self, root: BufferId, range: Range<u64>, part: Undefined) {
        // Memory that no call created has no history: each launch stores its definedness.
        if root == BufferId::UNKNOWN {
            return;
        }
        let undefined = self.undefined.entry(root).or_default();
        undefined.paste(range, part);
        if undefined.is_empty() {
            self.undefined.remove(&root);
        }
    }
}

impl Placed {
    /// A range of its own bytes, as a range of its root's.
    fn within(&self, range: Range<u64>) -> Range<u64> {
        let place = |offset: u64| self.range.start.saturating_add(offset).min(self.range.end);
        place(range.start)..place(range.end)
    }
}

fn range_of(region: &Region) -> Range<u64> {
    region.offset..region.offset + region.before.size()
}
