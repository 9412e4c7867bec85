//! Finds the accesses whose slot and bytes are known before the kernel runs.

use std::ops::Range;

use warptape_ir::*;

use crate::editor::{Poison, evaluate};

/// Larger variables stay in memory. It is the size of a 16 by 16 tile of doubles.
pub const MAX_SLOT_SIZE: u64 = 2048;

#[derive(Clone, Copy)]
enum Known {
    Nothing,
    Bits(u64),
    Address(SlotId, u64),
}

/// Bytes within a slot of at most [`MAX_SLOT_SIZE`].
#[derive(Clone)]
pub struct Span {
    pub slot: SlotId,
    pub bytes: Range<usize>,
}

/// The values that are constants, or a slot's address plus a constant.
pub struct Addresses(Arena<Value, Known>);

impl Addresses {
    pub fn new(function: &Function) -> Self {
        let constants =
            function.values.ids().map(|value| function.constant(value).map_or(Known::Nothing, Known::Bits));
        let mut this = Self(constants.collect());
        for inst in function.blocks.values().flat_map(|block| &block.insts) {
            let known = match inst.op {
                Op::SlotAddr(slot) => Known::Address(slot, 0),
                Op::Pure(Pure::PtrAdd) => match (this.0[inst.args[0]], this.0[inst.args[1]]) {
                    (Known::Address(slot, offset), Known::Bits(step)) => {
                        Known::Address(slot, offset.wrapping_add(step))
                    }
                    _ => continue,
                },
                _ => match evaluate(function, inst, |value| this.bits(value)) {
                    Some(bits) => Known::Bits(bits),
                    None => continue,
                },
            };
            this.0[inst.results[0]] = known;
        }
        this
    }

    pub fn bits(&self, value: Value) -> Option<u64> {
        match self.0[value] {
            Known::Bits(bits) => Some(bits),
            _ => None,
        }
    }

    pub fn slot(&self, value: Value) -> Option<SlotId> {
        match self.0[value] {
            Known::Address(slot, _) => Some(slot),
            _ => None,
        }
    }

    fn span(&self, function: &Function, at: Value, access: &Access, size: u64) -> Option<Span> {
        let Known::Address(slot, offset) = self.0[at] else { return None };
        let (end, room) = (offset.checked_add(size)?, function.slots[slot].size);
        let faultless = matches!(access.space, Space::Private | Space::Generic)
            && offset.is_multiple_of(access.align.into())
            && (offset < end && end <= room);
        (faultless && room <= MAX_SLOT_SIZE).then_some(Span { slot, bytes: offset as usize..end as usize })
    }

    /// The bytes of a slot whose poison `inst` loads or stores.
    pub fn poison_span(&self, function: &Function, inst: &Inst) -> Option<Span> {
        let (access, both) = match &inst.op {
            Op::LoadPoison(access) => (access, &inst.results[..]),
            Op::StorePoison(access) => (access, &inst.args[1..]),
            _ => return None,
        };
        self.span(function, inst.args[0], access, bytes_of(function, &both[..both.len() / 2]))
    }

    /// What `inst` reads and what it writes, where that is a faultless access to a slot. The address that
    /// is written to is always the first argument.
    pub fn spans(&self, function: &Function, inst: &Inst) -> (Option<Span>, Option<Span>) {
        let span = |place: usize, access, size| self.span(function, inst.args[place], access, size?);
        let size = |elements: &[Value]| Some(bytes_of(function, elements));
        match &inst.op {
            Op::Load(access) => (span(0, access, size(&inst.results)), None),
            Op::Store(access) => (None, span(0, access, size(&inst.args[1..]))),
            Op::Fill(access) => (None, span(0, access, self.bits(inst.args[1]).and(self.bits(inst.args[2])))),
            Op::Copy { to, from } => {
                (span(1, from, self.bits(inst.args[2])), span(0, to, self.bits(inst.args[2])))
            }
            _ => (None, None),
        }
    }

    /// The slots that are mentioned, and whose address is used in no way that promotion cannot replace,
    /// once their poison is `detached`.
    pub fn promotable(&self, function: &Function, poison: Poison, detached: bool) -> Arena<SlotId, bool> {
        let mut mentioned = Arena::filled(function.slots.len(), false);
        let mut escaped = Vec::new();
        for block in function.blocks.values() {
            for inst in &block.insts {
                let (read, written) = self.spans(function, inst);
                let harmless = |index: usize| match inst.op {
                    Op::Bind { .. } => true,
                    Op::Pure(Pure::PtrAdd) => self.slot(inst.results[0]).is_some(),
                    Op::LoadPoison(_) | Op::StorePoison(_) => {
                        detached && self.poison_span(function, inst).is_some()
                    }
                    Op::Copy { .. } if poison == Poison::Tracked => false,
                    Op::Copy { .. } if index == 1 => read.is_some(),
                    Op::Load(_) => read.is_some(),
                    _ => index == 0 && written.is_some(),
                };
                let uses = inst.args.iter().enumerate().filter(|&(index, _)| !harmless(index));
                escaped.extend(uses.filter_map(|(_, &arg)| self.slot(arg)));
                if let Op::SlotAddr(slot) | Op::Declare(slot) = inst.op {
                    mentioned[slot] = true;
                }
            }
            let passed = block.end.edges().into_iter().flat_map(|edge| &edge.args);
            escaped.extend(passed.chain(block.end.operands()).filter_map(|&arg| self.slot(arg)));
        }
        for slot in escaped {
            mentioned[slot] = false;
        }
        mentioned
    }
}

fn bytes_of(function: &Function, elements: &[Value]) -> u64 {
    u64::from(function.type_of(elements[0]).bytes()) * elements.len() as u64
}
