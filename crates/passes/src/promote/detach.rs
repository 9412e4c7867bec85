//! Gives a slot that could be promoted, but for its poison, variables of its own to hold that: one laid out
//! like it for the poison, and one for the origin of each element. All of them then become values.
//!
//! Only the engine can carry poison along a copy, so a slot that is copied stays in memory.

use warptape_ir::Pure::*;
use warptape_ir::*;

use super::survey::{Addresses, Span};
use crate::editor::{Editor, SPILL, inst};

/// In place of an origin: never written, so the origin is the load that finds it.
const UNWRITTEN: u64 = Origin::COMPUTED + 1;

struct Shadows {
    poison: SlotId,
    /// One for each `grain` bytes.
    origins: Vec<SlotId>,
    grain: usize,
    /// Whether some access has wider elements than `grain`.
    is_mixed: bool,
}

pub fn detach(editor: &mut Editor) {
    let (function, addresses) = (&editor.function, Addresses::new(&editor.function));
    let promotable = addresses.promotable(function, editor.poison, true);
    // For each slot, the bits of all its accesses' offsets and element sizes, and whether it has poison.
    let mut seen = Arena::filled(function.slots.len(), (0, 0, false));
    for inst in function.blocks.values().flat_map(|block| &block.insts) {
        if let Some((span, size)) = touched(function, &addresses, inst) {
            let (offsets, sizes, has_poison) = &mut seen[span.slot];
            *offsets |= span.bytes.start | span.bytes.end;
            *sizes |= size;
            *has_poison |= matches!(inst.op, Op::LoadPoison(_) | Op::StorePoison(_));
        }
    }
    let mut shadows = Arena::default();
    for (slot, &(offsets, sizes, has_poison)) in seen.iter() {
        shadows.push((has_poison && promotable[slot]).then(|| {
            let (size, grain) = (editor.function.slots[slot].size, 1 << (offsets | sizes).trailing_zeros());
            let origins = (0..size as usize / grain).map(|_| editor.temporary(8)).collect();
            Shadows { poison: editor.temporary(size), origins, grain, is_mixed: sizes != grain }
        }));
    }
    if shadows.values().all(Option::is_none) {
        return;
    }
    for id in editor.function.blocks.ids() {
        let mut block = editor.take_block(id);
        let mut writer = Writer { editor, out: Vec::new(), site: block.end_site };
        if id == Function::ENTRY {
            shadows.iter().for_each(|(slot, own)| own.iter().for_each(|own| writer.declare(slot, own)));
        }
        for inst in std::mem::take(&mut block.insts) {
            writer.site = inst.site;
            writer.inst(&addresses, &shadows, inst);
        }
        editor.function.blocks[id] = Block { insts: writer.out, ..block };
    }
    editor.settle();
}

/// The bytes of a slot that an instruction surely reaches, and the size of its elements if it has any.
fn touched(function: &Function, addresses: &Addresses, inst: &Inst) -> Option<(Span, usize)> {
    let size = match inst.op {
        Op::LoadPoison(_) => function.type_of(inst.results[0]).bytes(),
        Op::Store(_) | Op::StorePoison(_) => function.type_of(inst.args[1]).bytes(),
        Op::Fill(_) => 0,
        _ => return None,
    };
    let span = addresses.poison_span(function, inst).or_else(|| addresses.spans(function, inst).1)?;
    Some((span, size as usize))
}

struct Writer<'a> {
    editor: &'a mut Editor,
    out: Vec<Inst>,
    site: SiteId,
}

impl Writer<'_> {
    fn inst(&mut self, addresses: &Addresses, shadows: &Arena<SlotId, Option<Shadows>>, inst: Inst) {
        if let Op::Declare(slot) = inst.op {
            shadows[slot].iter().for_each(|own| self.declare(slot, own));
        }
        let found = touched(&self.editor.function, addresses, &inst);
        let Some((own, span, size)) =
            found.and_then(|(span, size)| Some((shadows[span.slot].as_ref()?, span, size)))
        else {
            return self.out.push(inst);
        };
        let starts = span.bytes.clone().step_by(size.max(1));
        match inst.op {
            Op::LoadPoison(_) => {
                let (poisons, origins) = inst.results.split_at(inst.results.len() / 2);
                for ((start, &poison), &origin) in starts.zip(poisons).zip(origins) {
                    let found = self.read(span.slot, own, start, self.editor.type_of(poison));
                    self.editor.replace(poison, found[0]);
                    self.editor.replace(origin, found[1]);
                }
            }
            Op::StorePoison(_) => {
                let (poisons, origins) = inst.args[1..].split_at(inst.args.len() / 2);
                for ((start, &poison), &origin) in starts.zip(poisons).zip(origins) {
                    self.store(own.poison, start, poison);
                    own.within(start, size).iter().for_each(|&cell| self.store(cell, 0, origin));
                }
            }
            _ => {
                self.fill(own, span.bytes.start, span.bytes.len(), 0, 0);
                self.out.push(inst);
            }
        }
    }

    fn declare(&mut self, slot: SlotId, own: &Shadows) {
        self.fill(own, 0, self.editor.function.slots[slot].size as usize, u64::MAX, UNWRITTEN);
    }

    fn fill(&mut self, own: &Shadows, start: usize, len: usize, poison: u64, origin: u64) {
        let (byte, bytes) = (self.editor.constant(Type::I8, poison), self.number(len as u64));
        let (address, origin) = (self.address(own.poison, start), self.number(origin));
        self.out.push(inst(Op::Fill(SPILL), &[address, byte, bytes], &[], self.site));
        own.within(start, len).iter().for_each(|&cell| self.store(cell, 0, origin));
    }

    fn read(&mut self, slot: SlotId, own: &Shadows, start: usize, ty: Type) -> [Value; 2] {
        let Slot { source, element, size, .. } = self.editor.function.slots[slot];
        let index = (size > element.size).then_some(start as u64 / element.size);
        let fresh = Origin { holder: Holder::Variable(source), load: Some(self.site), index }.bits();
        let mut origin = None;
        for (&cell, at) in own.within(start, ty.bytes() as usize).iter().zip((start..).step_by(own.grain)) {
            let stored = self.load(cell, 0, Type::I64);
            let mut found = self.unless_equal(stored, UNWRITTEN, fresh, stored);
            // A wide store gives its origin to its defined parts too.
            if let Some(part) = Type::int(8 * own.grain as u32).filter(|_| own.is_mixed) {
                let poison = self.load(own.poison, at, part);
                found = self.unless_equal(poison, 0, 0, found);
            }
            origin = Some(origin.map_or(found, |earlier| self.worse([earlier, found])));
        }
        [self.load(own.poison, start, ty), origin.expect("an element has at least one grain")]
    }

    /// One that is computed, if either is.
    fn worse(&mut self, origins: [Value; 2]) -> Value {
        let [down, up] = [63, 1].map(|count| self.number(count));
        let ranks = origins.map(|origin| self.emit(Op::Pure(RotateLeft), &[origin, down], Type::I64));
        let worse = self.emit(Op::Pure(MaxU), &ranks, Type::I64);
        self.emit(Op::Pure(RotateLeft), &[worse, up], Type::I64)
    }

    /// `instead` where `value` is `bits`, and `origin` elsewhere.
    fn unless_equal(&mut self, value: Value, bits: u64, instead: u64, origin: Value) -> Value {
        let (bits, instead) = (self.editor.constant(self.editor.type_of(value), bits), self.number(instead));
        let is_equal = self.emit(Op::Pure(Cmp(IntCmp::Eq)), &[value, bits], Type::I1);
        self.emit(Op::Pure(Select), &[is_equal, instead, origin], Type::I64)
    }

    fn load(&mut self, slot: SlotId, offset: usize, ty: Type) -> Value {
        let address = self.address(slot, offset);
        self.emit(Op::Load(SPILL), &[address], ty)
    }

    fn store(&mut self, slot: SlotId, offset: usize, value: Value) {
        let address = self.address(slot, offset);
        self.out.push(inst(Op::Store(SPILL), &[address, value], &[], self.site));
    }

    fn address(&mut self, slot: SlotId, offset: usize) -> Value {
        let (base, bytes) = (self.emit(Op::SlotAddr(slot), &[], Type::Ptr), self.number(offset as u64));
        if offset == 0 { base } else { self.emit(Op::Pure(PtrAdd), &[base, bytes], Type::Ptr) }
    }

    fn number(&mut self, bits: u64) -> Value {
        self.editor.constant(Type::I64, bits)
    }

    fn emit(&mut self, op: Op, args: &[Value], ty: Type) -> Value {
        self.editor.emit(&mut self.out, self.site, op, args, ty)
    }
}

impl Shadows {
    fn within(&self, start: usize, len: usize) -> &[SlotId] {
        &self.origins[start / self.grain..(start + len) / self.grain]
    }
}
