//! Cuts the slots that can be promoted into parts.

use std::ops::Range;

use warptape_ir::*;

use super::survey::{Addresses, Span};
use crate::editor::Poison;

/// A copy or a fill costs a step for each part. Once the long ones have cost this many, the slots that
/// have any stay in memory.
const MAX_BULK_STEPS: usize = 500_000;
const LONG_BYTES: usize = 32;

/// A pair of sweeps carries boundaries along any chain of copies that runs one way. Parts that still
/// differ are converted with shifts.
const MAX_SWEEPS: usize = 4;

id!(PartId);

#[derive(Clone, Copy)]
pub struct Part {
    pub slot: SlotId,
    pub offset: usize,
    pub ty: Type,
}

impl Part {
    pub fn end(&self) -> usize {
        self.offset + self.ty.bytes() as usize
    }
}

/// What the accesses say about one byte of a slot.
#[derive(Clone, Copy, Default, PartialEq)]
struct Byte {
    touched: bool,
    /// An access or one of its elements starts here, or ends just before.
    boundary: bool,
    /// The type of an element that starts here.
    starts: Option<Type>,
}

impl Byte {
    fn add(&mut self, other: Self) {
        self.touched |= other.touched;
        self.boundary |= other.boundary;
        // The narrowest is the likeliest to be a whole part. A pointer beats an integer, since only a
        // pointer keeps its object.
        let types = self.starts.into_iter().chain(other.starts);
        self.starts = types.min_by_key(|&ty| (ty.bytes(), ty != Type::Ptr, ty));
    }
}

pub struct Parts {
    pub all: Arena<PartId, Part>,
    /// Indices into `all`, by rising offset; none for a slot that stays in memory.
    of_slot: Arena<SlotId, Option<Range<usize>>>,
}

impl Parts {
    pub fn new(function: &Function, addresses: &Addresses, poison: Poison) -> Self {
        let promotable = addresses.promotable(function, poison, false);
        let mut maps: Arena<SlotId, Vec<Byte>> = Arena::filled(function.slots.len(), Vec::new());
        let mut bulk_bytes = Arena::filled(function.slots.len(), 0);
        let mut copies = Vec::new();
        for inst in function.blocks.values().flat_map(|block| &block.insts) {
            let (read, written) = addresses.spans(function, inst);
            let [read, written] = [read, written].map(|span| span.filter(|span| promotable[span.slot]));
            let element = match inst.op {
                Op::Load(_) => Some(function.type_of(inst.results[0])),
                Op::Store(_) => Some(function.type_of(inst.args[1])),
                _ => None,
            };
            for span in read.iter().chain(&written) {
                maps[span.slot].resize(function.slots[span.slot].size as usize + 1, Byte::default());
                mark(&mut maps[span.slot], span.bytes.clone(), element);
                bulk_bytes[span.slot] +=
                    if element.is_none() { span.bytes.len().saturating_sub(LONG_BYTES) } else { 0 };
            }
            copies.extend(read.zip(written));
        }
        spread(&mut maps, &copies);

        let mut all = Vec::new();
        let mut bulk_steps = 0;
        let of_slot = (function.slots.iter())
            .map(|(id, slot)| {
                let start = all.len();
                let grain = slot.element.scalar.map_or(4, |scalar| scalar.ty.bytes() as usize);
                bulk_steps += bulk_bytes[id] / grain;
                (promotable[id] && (bulk_bytes[id] == 0 || bulk_steps <= MAX_BULK_STEPS)).then(|| {
                    cut(id, &maps[id], grain, &mut all);
                    start..all.len()
                })
            })
            .collect();
        Self { all: all.into_iter().collect(), of_slot }
    }

    /// Those that are promoted.
    pub fn slots(&self) -> impl Iterator<Item = SlotId> {
        self.of_slot.ids().filter(|&slot| self.promotes(slot))
    }

    pub fn promotes(&self, slot: SlotId) -> bool {
        self.of_slot[slot].is_some()
    }

    /// The parts that share a byte with `span`.
    pub fn within(&self, span: &Span) -> impl Iterator<Item = PartId> + Clone + use<> {
        let indices = self.of_slot[span.slot].clone().unwrap_or_default();
        let parts = &self.all.values().as_slice()[indices.clone()];
        let first = parts.partition_point(|part| part.end() <= span.bytes.start);
        let last = parts.partition_point(|part| part.offset < span.bytes.end);
        (indices.start + first..indices.start + last).map(PartId::from_index)
    }

    /// What `inst` reads and what it writes of the promoted slots. A declaration writes its whole slot.
    pub fn spans(&self, function: &Function, addresses: &Addresses, inst: &Inst) -> [Option<Span>; 2] {
        let (read, written) = match inst.op {
            Op::Declare(slot) => (None, Some(Span { slot, bytes: 0..usize::MAX })),
            _ => addresses.spans(function, inst),
        };
        [read, written].map(|span| span.filter(|span| self.promotes(span.slot)))
    }
}

fn mark(map: &mut [Byte], bytes: Range<usize>, element: Option<Type>) {
    map[bytes.end].boundary = true;
    let step = element.map_or(bytes.len(), |ty| ty.bytes() as usize);
    for (index, byte) in map[bytes].iter_mut().enumerate() {
        let boundary = index % step == 0;
        byte.add(Byte { touched: true, boundary, starts: element.filter(|_| boundary) });
    }
}

/// Gives both sides of each copy the same boundaries and types.
fn spread(maps: &mut Arena<SlotId, Vec<Byte>>, copies: &[(Span, Span)]) {
    for _ in 0..MAX_SWEEPS {
        let mut changed = false;
        for (from, to) in copies.iter().chain(copies.iter().rev()) {
            for (here, there) in from.bytes.clone().zip(to.bytes.clone()) {
                let (mut both, other) = (maps[from.slot][here], maps[to.slot][there]);
                changed |= both != other;
                both.add(other);
                (maps[from.slot][here], maps[to.slot][there]) = (both, both);
            }
        }
        if !changed {
            break;
        }
    }
}

/// Bytes that are no whole element become integers of at most `grain` bytes.
fn cut(slot: SlotId, map: &[Byte], grain: usize, parts: &mut Vec<Part>) {
    let mut offset = 0;
    while let Some(byte) = map.get(offset) {
        if !byte.touched {
            offset += 1;
            continue;
        }
        let room = 1 + map[offset + 1..].iter().take(7).take_while(|next| !next.boundary).count();
        let fits = |ty: &Type| ty.bytes() as usize <= room;
        let filler = [Type::I64, Type::I32, Type::I16].into_iter().filter(fits).find(|ty| {
            let size = ty.bytes() as usize;
            size <= grain && offset % size == 0
        });
        let part = Part { slot, offset, ty: byte.starts.filter(fits).or(filler).unwrap_or(Type::I8) };
        parts.push(part);
        offset = part.end();
    }
}
