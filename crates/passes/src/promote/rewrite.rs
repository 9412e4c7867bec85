//! Replaces the accesses to promoted slots, walking the dominator tree with the current value of each part.

use warptape_ir::cfg::{Dominators, Graph};
use warptape_ir::*;

use super::merges;
use super::parts::{Part, PartId, Parts};
use super::survey::{Addresses, Span};
use crate::Refusal;
use crate::editor::{Editor, SPILL, inst};

/// The most elements of one load or store.
const MAX_ELEMENTS: usize = 16;

pub fn rewrite(
    editor: &mut Editor,
    addresses: &Addresses,
    parts: &Parts,
    by_value: &[(Value, u64)],
) -> Result<(), Refusal> {
    let graph = Graph::new(&editor.function);
    let dominators = Dominators::new(&graph);
    let merges = merges::place(&editor.function, &graph, &dominators, addresses, parts)?;
    let current =
        parts.all.values().map(|part| editor.undefined(part.ty, editor.function.slots[part.slot].source));
    let current = current.collect();
    let mut rewriter = Rewriter {
        editor,
        addresses,
        parts,
        by_value,
        current,
        undo: Vec::new(),
        out: Vec::new(),
        site: SiteId(0),
    };
    let mut path: Vec<(BlockId, usize)> = Vec::new();
    for &id in dominators.preorder() {
        while let Some((_, mark)) = path.pop_if(|(above, _)| !dominators.dominates(*above, id)) {
            for (part, value) in rewriter.undo.drain(mark..).rev() {
                rewriter.current[part] = value;
            }
        }
        path.push((id, rewriter.undo.len()));
        rewriter.block(id, &merges);
    }
    // A slot that a copy still goes through is no longer where its variable lives.
    for slot in parts.slots() {
        editor.function.slots[slot].source = None;
    }
    editor.settle();
    Ok(())
}

struct Rewriter<'a> {
    editor: &'a mut Editor,
    addresses: &'a Addresses,
    parts: &'a Parts,
    by_value: &'a [(Value, u64)],
    current: Arena<PartId, Value>,
    /// Earlier values of `current`, for the way back up the tree.
    undo: Vec<(PartId, Value)>,
    out: Vec<Inst>,
    site: SiteId,
}

impl Rewriter<'_> {
    fn block(&mut self, id: BlockId, merges: &Arena<BlockId, Vec<PartId>>) {
        let mut block = self.editor.take_block(id);
        for &part in &merges[id] {
            let param = self.editor.computed(self.parts.all[part].ty);
            block.params.push(param);
            self.set(part, param);
        }
        for inst in std::mem::take(&mut block.insts) {
            self.site = inst.site;
            self.inst(inst);
        }
        for edge in block.end.edges_mut() {
            edge.args.extend(merges[edge.to].iter().map(|&part| self.get(part)));
        }
        self.editor.function.blocks[id] = Block { insts: std::mem::take(&mut self.out), ..block };
    }

    fn inst(&mut self, inst: Inst) {
        let address_of = inst.results.first().and_then(|&result| self.addresses.slot(result));
        if address_of.is_some_and(|slot| self.parts.promotes(slot)) {
            // Only a `Bind` can still want this address, and there is none to show.
            let nowhere = self.editor.undefined(Type::Ptr, None);
            return self.editor.replace(inst.results[0], nowhere);
        }
        match (&inst.op, self.parts.spans(&self.editor.function, self.addresses, &inst)) {
            (Op::Load(_), [Some(span), _]) => {
                for (index, &result) in inst.results.iter().enumerate() {
                    let value = self.read(self.element(&span, index, result));
                    self.editor.replace(result, value);
                }
            }
            (Op::Store(_), [_, Some(span)]) => self.write_elements(&span, &inst.args[1..]),
            (Op::Declare(_), [_, Some(span)]) => {
                let var = self.editor.function.slots[span.slot].source;
                self.assign_each(&span, |this, part| this.editor.undefined(part.ty, var));
            }
            (Op::Fill(_), [_, Some(span)]) => {
                let bits = self.addresses.bits(inst.args[1]).unwrap_or(0) * (u64::MAX / 0xff);
                self.assign_each(&span, |this, part| this.editor.constant(part.ty, bits));
            }
            (Op::Copy { .. }, [Some(from), Some(to)]) => self.assign_each(&to, |this, part| {
                this.read(Part {
                    slot: from.slot,
                    offset: part.offset - to.bytes.start + from.bytes.start,
                    ..part
                })
            }),
            (&Op::Copy { from, .. }, [None, Some(span)]) => self.copy_in(&span, from, inst),
            (&Op::Copy { to, .. }, [Some(span), None]) => self.copy_out(&span, to, inst),
            _ => self.out.push(inst),
        }
    }

    fn copy_in(&mut self, span: &Span, access: Access, mut copy: Inst) {
        let source = copy.args[1];
        if let Some((ty, count)) = self.as_elements(span) {
            let elements: Values = (0..count).map(|_| self.editor.computed(ty)).collect();
            self.out.push(inst(Op::Load(access), &[source], &elements, self.site));
            return self.write_elements(span, &elements);
        }
        // The bytes of a kernel's argument cannot fault or race, and are the same for every work-item.
        if self.by_value.iter().any(|&(param, size)| param == source && span.bytes.len() as u64 <= size) {
            return self.load_parts(span, source, access.space);
        }
        copy.args[0] = self.address(span);
        let staged = copy.args[0];
        self.out.push(copy);
        self.load_parts(span, staged, Space::Private);
    }

    fn copy_out(&mut self, span: &Span, access: Access, mut copy: Inst) {
        if let Some((ty, _)) = self.as_elements(span) {
            let mut args = vec![copy.args[0]];
            args.extend(self.parts.within(span).map(|part| {
                let value = self.get(part);
                self.cast(value, ty)
            }));
            return self.out.push(inst(Op::Store(access), &args, &[], self.site));
        }
        copy.args[1] = self.address(span);
        for part in self.parts.within(span) {
            let address = self.offset(copy.args[1], self.parts.all[part].offset - span.bytes.start);
            let value = self.get(part);
            self.out.push(inst(Op::Store(SPILL), &[address, value], &[], self.site));
        }
        self.out.push(copy);
    }

    /// The type and number of the elements that one access needs to move `span` a part at a time.
    fn as_elements(&self, span: &Span) -> Option<(Type, usize)> {
        let mut types = self.parts.within(span).map(|part| self.parts.all[part].ty);
        let count = types.clone().count();
        let first = types.clone().next().filter(|_| count <= MAX_ELEMENTS)?;
        if types.clone().all(|ty| ty == first) {
            return Some((first, count));
        }
        types.all(|ty| ty.bits() == first.bits()).then(|| (first.as_int(), count))
    }

    fn load_parts(&mut self, span: &Span, start: Value, space: Space) {
        self.assign_each(span, |this, part| {
            let address = this.offset(start, part.offset - span.bytes.start);
            this.emit(Op::Load(Access { space, align: 1, volatile: false }), &[address], part.ty)
        });
    }

    fn address(&mut self, span: &Span) -> Value {
        let base = self.emit(Op::SlotAddr(span.slot), &[], Type::Ptr);
        self.offset(base, span.bytes.start)
    }

    fn offset(&mut self, pointer: Value, bytes: usize) -> Value {
        self.apply(Pure::PtrAdd, pointer, Type::I64, bytes)
    }

    /// Where element `index` of an access lies, if it has the type of `like`.
    fn element(&self, span: &Span, index: usize, like: Value) -> Part {
        let ty = self.editor.type_of(like);
        Part { slot: span.slot, offset: span.bytes.start + index * ty.bytes() as usize, ty }
    }

    /// The bytes of `wanted`, which need not be one of the slot's own parts.
    fn read(&mut self, wanted: Part) -> Value {
        let sources = self.parts.within(&Span { slot: wanted.slot, bytes: wanted.offset..wanted.end() });
        let mut whole = None;
        for id in sources {
            let (part, value) = (self.parts.all[id], self.get(id));
            if (part.offset, part.end()) == (wanted.offset, wanted.end()) {
                return self.cast(value, wanted.ty);
            }
            let piece = self.extract(value, wanted.offset.saturating_sub(part.offset), wanted.ty.as_int());
            let piece = self.shift(Pure::Shl, piece, part.offset.saturating_sub(wanted.offset));
            whole = Some(match whole {
                Some(low) => self.emit(Op::Pure(Pure::Or), &[low, piece], wanted.ty.as_int()),
                None => piece,
            });
        }
        self.cast(whole.expect("every byte that is accessed lies in a part"), wanted.ty)
    }

    fn write_elements(&mut self, span: &Span, elements: &[Value]) {
        let size = self.editor.type_of(elements[0]).bytes() as usize;
        self.assign_each(span, |this, part| {
            let at = part.offset - span.bytes.start;
            let value = this.editor.resolve(elements[at / size]);
            this.extract(value, at % size, part.ty)
        });
    }

    /// All new values are computed before any is assigned, since a copy may overlap itself.
    fn assign_each(&mut self, span: &Span, mut value_of: impl FnMut(&mut Self, Part) -> Value) {
        let values: Values =
            self.parts.within(span).map(|part| value_of(self, self.parts.all[part])).collect();
        for (part, value) in self.parts.within(span).zip(values) {
            self.set(part, value);
            if let Some(var) = self.editor.function.slots[span.slot].source {
                let offset = self.parts.all[part].offset as u32;
                self.out.push(inst(Op::Bind { var, offset }, &[value], &[], self.site));
            }
        }
    }

    fn get(&mut self, part: PartId) -> Value {
        let value = self.current[part];
        self.editor.reads_unwritten |= self.editor.is_undefined(value);
        value
    }

    fn set(&mut self, part: PartId, value: Value) {
        self.undo.push((part, std::mem::replace(&mut self.current[part], value)));
    }

    /// The bytes of `value` from `skipped` on, as a `ty`. Missing bytes are zero.
    fn extract(&mut self, value: Value, skipped: usize, ty: Type) -> Value {
        let ValueInfo { ty: from, kind } = self.editor.function.values[value];
        match kind {
            ValueKind::Const(bits) => return self.editor.constant(ty, bits >> (8 * skipped)),
            ValueKind::Undefined(var) if skipped + ty.bytes() as usize <= from.bytes() as usize => {
                return self.editor.undefined(ty, var);
            }
            _ if skipped == 0 && from.bits() == ty.bits() => return self.convert(Pure::Bitcast, value, ty),
            _ => {}
        }
        let bits = self.convert(Pure::Bitcast, value, from.as_int());
        let bits = self.shift(Pure::ShrU, bits, skipped);
        let resize = if ty.bits() < from.bits() { Pure::Trunc } else { Pure::ZeroExtend };
        let bits = self.convert(resize, bits, ty.as_int());
        self.convert(Pure::Bitcast, bits, ty)
    }

    fn cast(&mut self, value: Value, ty: Type) -> Value {
        self.extract(value, 0, ty)
    }

    fn convert(&mut self, op: Pure, value: Value, to: Type) -> Value {
        if self.editor.type_of(value) == to { value } else { self.emit(Op::Pure(op), &[value], to) }
    }

    fn shift(&mut self, op: Pure, value: Value, bytes: usize) -> Value {
        self.apply(op, value, self.editor.type_of(value), 8 * bytes)
    }

    /// `op` on `value` and a constant of type `ty`, where zero changes nothing.
    fn apply(&mut self, op: Pure, value: Value, ty: Type, amount: usize) -> Value {
        if amount == 0 {
            return value;
        }
        let amount = self.editor.constant(ty, amount as u64);
        self.emit(Op::Pure(op), &[value, amount], self.editor.type_of(value))
    }

    fn emit(&mut self, op: Op, args: &[Value], ty: Type) -> Value {
        self.editor.emit(&mut self.out, self.site, op, args, ty)
    }
}
