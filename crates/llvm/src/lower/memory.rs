//! Slots, addresses, loads, stores and atomics.

use warptape_ir::*;

use super::narrow::Narrowed;
use super::{ILL_TYPED, Lowerer, one};
use crate::Gap;
use crate::link::is_launchable;
use crate::metadata::MetaId;
use crate::syntax::{Operand, Place};
use crate::types::{Kind, Leaf, Leaves, TypeId, container};

/// The most elements that one `Load` or `Store` moves.
const MAX_ELEMENTS: usize = 16;

impl<'t> Lowerer<'t, '_, '_> {
    /// A new slot's address.
    pub(super) fn slot(&mut self, of: TypeId, count: u64) -> Result<Value, Gap> {
        let size = self.types.layout(of)?.size.saturating_mul(count);
        if size > MAX_OBJECT_SIZE {
            return Err(format!("a private array of {size} bytes"));
        }
        let slot = Slot { name: "".into(), size, element: self.types.element(of), source: None };
        let slot = self.builder.function.slots.push(slot);
        let address = self.builder.value(Op::SlotAddr(slot), &[], Type::Ptr);
        self.slots.insert(address, slot);
        Ok(address)
    }

    pub(super) fn declare(&mut self, slot: SlotId) {
        self.declared.insert(slot);
        self.builder.emit(Op::Declare(slot), &[], &[]);
    }

    /// Ties a slot to its source variable. The note stands where the declaration does, before any initialiser,
    /// so it also starts the variable's life if no `lifetime.start` has.
    pub(super) fn describe(
        &mut self,
        address: &Operand<'t>,
        variable: MetaId,
        location: Option<MetaId>,
    ) -> Option<()> {
        let (_, address) = self.locals[address.local()?].as_ref()?;
        let id = *self.slots.get(address.first()?)?;
        let slot = &mut self.builder.function.slots[id];
        let described = self.linker.debug.variable(variable)?;
        slot.name = described.name;
        slot.element = described.element.unwrap_or(slot.element);
        slot.source = Some(described.source);
        if !described.is_param && !self.declared.contains(&id) {
            self.builder.site = self.linker.debug.site("alloca", location, self.subprogram, false);
            self.declare(id);
        }
        Some(())
    }

    /// Copies a struct that was passed by value, so that the caller's stays as it is.
    pub(super) fn own_copy(&mut self, original: Value, ty: TypeId) -> Result<Value, Gap> {
        let copy = self.slot(ty, 1)?;
        let size = self.builder.constant(Type::I64, self.types.layout(ty)?.size);
        let to = Access { space: Space::Private, align: 1, volatile: false };
        let from = if is_launchable(self.definition) { Access { space: Space::Generic, ..to } } else { to };
        self.builder.emit(Op::Copy { to, from }, &[copy, original, size], &[]);
        Ok(copy)
    }

    /// An integer as an `I64`.
    pub(super) fn index(&mut self, index: &Operand<'t>, signed: bool) -> Result<Value, Gap> {
        let bits = self.int_bits(index.ty)?;
        let low = match self.operand(index)?[..] {
            [low] => low,
            [low, _] if bits > 64 => low,
            _ => return Err("a vector of addresses".into()),
        };
        let low = self.widened(low, bits, signed);
        Ok(self.builder.resize(low, signed, Type::I64))
    }

    pub(super) fn element_pointer(
        &mut self,
        of: TypeId,
        base: &Operand<'t>,
        indices: &[Operand<'t>],
    ) -> Result<Values, Gap> {
        let mut pointer = self.scalar(base)?;
        let offset = self.types.element_offset(of, indices, |index, stride| {
            let index = self.index(index, true)?;
            pointer = self.stepped(pointer, index, stride);
            Ok(())
        })?;
        Ok(one(self.moved(pointer, offset)))
    }

    fn stepped(&mut self, pointer: Value, index: Value, stride: u64) -> Value {
        let bytes = if stride == 1 { index } else { self.with_constant(Pure::Mul, index, stride) };
        self.builder.pure(Pure::PtrAdd, &[pointer, bytes])
    }

    fn moved(&mut self, pointer: Value, bytes: u64) -> Value {
        if bytes == 0 {
            return pointer;
        }
        let bytes = self.builder.constant(Type::I64, bytes);
        self.builder.pure(Pure::PtrAdd, &[pointer, bytes])
    }

    fn address(&mut self, place: &Place<'t>) -> Result<(Value, Access), Gap> {
        let access = Access {
            space: self.types.space(place.pointer.ty)?,
            align: place.align,
            volatile: place.volatile,
        };
        Ok((self.scalar(&place.pointer)?, access))
    }

    /// The part of an access that starts `offset` bytes in.
    fn part(&mut self, (pointer, access): (Value, Access), offset: u64) -> (Value, Access) {
        (self.moved(pointer, offset), aligned_after(access, offset))
    }

    fn leaves_in_memory(&self, ty: TypeId) -> Result<Leaves, Gap> {
        let leaves = self.types.leaves(ty)?;
        if matches!(self.types.kind(ty), Kind::Vector(..)) && !leaves.iter().all(is_whole) {
            return Err("a vector of bits in memory".into());
        }
        Ok(leaves)
    }

    /// Loads the scalars that have their bit set in `wanted`, and leaves the others undefined.
    pub(super) fn load(&mut self, place: &Place<'t>, ty: TypeId, wanted: u64) -> Result<Values, Gap> {
        if place.atomic.is_some() {
            return self.atomic(place, AtomicOp::Load, ty, &[]);
        }
        let address = self.address(place)?;
        let leaves = self.leaves_in_memory(ty)?;
        self.load_leaves(address, &leaves, wanted)
    }

    fn load_leaves(&mut self, address: (Value, Access), leaves: &[Leaf], wanted: u64) -> Result<Values, Gap> {
        let mut values = Values::new();
        for (run, is_wanted) in runs(leaves, wanted) {
            let first = run[0];
            if !is_wanted {
                values.extend(run.iter().map(|leaf| self.builder.undefined(leaf.ty)));
            } else if is_whole(&first) {
                let (pointer, access) = self.part(address, first.offset);
                values.extend(self.builder.emit(
                    Op::Load(access),
                    &[pointer],
                    &[first.ty; MAX_ELEMENTS][..run.len()],
                ));
            } else {
                let (pieces, stored) = pieces(first);
                let parts = self.load_leaves(address, &pieces, u64::MAX)?;
                let joined = self.reinterpret(&parts, &pieces, &[stored])?[0];
                let joined = self.builder.resize(joined, false, first.ty);
                values.push(if first.bits < stored.bits { self.masked(joined, first.bits) } else { joined });
            }
        }
        Ok(values)
    }

    pub(super) fn store(
        &mut self,
        place: &Place<'t>,
        value: &Operand<'t>,
        mut wanted: u64,
    ) -> Result<Values, Gap> {
        if place.atomic.is_some() {
            return self.atomic(place, AtomicOp::Store, value.ty, &[value]);
        }
        let (values, address) = (self.operand(value)?, self.address(place)?);
        // clang stores a 3-vector as four lanes, of which the last is padding.
        if self.types.lanes(value.ty).1 == 4 && self.is_undefined(values[3]) {
            wanted &= 0b111;
        }
        let leaves = self.leaves_in_memory(value.ty)?;
        self.store_leaves(address, &leaves, &values, wanted)?;
        Ok(Values::new())
    }

    fn store_leaves(
        &mut self,
        address: (Value, Access),
        leaves: &[Leaf],
        mut values: &[Value],
        wanted: u64,
    ) -> Result<(), Gap> {
        for (run, is_wanted) in runs(leaves, wanted) {
            let (first, elements);
            (first, (elements, values)) = (run[0], values.split_at(run.len()));
            if is_wanted && is_whole(&first) {
                let (pointer, access) = self.part(address, first.offset);
                let mut args = one(pointer);
                args.extend_from_slice(elements);
                self.builder.emit(Op::Store(access), &args, &[]);
            } else if is_wanted {
                let (pieces, stored) = pieces(first);
                let value = self.builder.resize(elements[0], false, stored.ty);
                let parts = self.reinterpret(&[value], &[stored], &pieces)?;
                self.store_leaves(address, &pieces, &parts, u64::MAX)?;
            }
        }
        Ok(())
    }

    pub(super) fn narrowed_access(&mut self, narrowed: Narrowed<'t, '_>, ty: TypeId) -> Result<Values, Gap> {
        match narrowed {
            Narrowed::LoadLanes(place, lanes) => self.load(place, ty, lanes),
            Narrowed::StoreLanes(place, value, lanes) => self.store(place, value, lanes),
            Narrowed::LoadElement { place, index } => {
                let (address, leaves) = self.element_address(place, ty, index)?;
                self.load_leaves(address, &leaves, u64::MAX)
            }
            Narrowed::StoreElement { place, element, index } => {
                let (address, leaves) = self.element_address(place, element.ty, index)?;
                let values = self.operand(element)?;
                self.store_leaves(address, &leaves, &values, u64::MAX).map(|()| Values::new())
            }
            Narrowed::Dropped => self.undefined(ty),
        }
    }

    fn element_address(
        &mut self,
        vector: &Place<'t>,
        element: TypeId,
        index: &Operand<'t>,
    ) -> Result<((Value, Access), Leaves), Gap> {
        let leaves = self.types.leaves(element)?;
        if !leaves.iter().all(is_whole) {
            return Err("a vector of bits in memory".into());
        }
        let ((pointer, access), index) = (self.address(vector)?, self.index(index, true)?);
        let stride = self.types.layout(element)?.size;
        Ok(((self.stepped(pointer, index, stride), aligned_after(access, stride)), leaves))
    }

    fn atomic(
        &mut self,
        place: &Place<'t>,
        op: AtomicOp,
        ty: TypeId,
        operands: &[&Operand<'t>],
    ) -> Result<Values, Gap> {
        let (order, scope) = place.atomic.ok_or(ILL_TYPED)?;
        let [Leaf { ty, bits: 32 | 64, .. }] = self.types.leaves(ty)?[..] else {
            return Err("an atomic access that is not 32 or 64 bits wide".into());
        };
        let (pointer, Access { space, .. }) = self.address(place)?;
        let mut args = one(pointer);
        for operand in operands {
            args.push(self.scalar(operand)?);
        }
        let results: &[Type] = if op == AtomicOp::Store { &[] } else { &[ty] };
        Ok(self.builder.emit(Op::Atomic(Atomic { op, ty, space, order, scope }), &args, results))
    }

    pub(super) fn atomic_update(
        &mut self,
        place: &Place<'t>,
        op: Option<Pure>,
        value: &Operand<'t>,
    ) -> Result<Values, Gap> {
        self.atomic(place, op.map_or(AtomicOp::Exchange, AtomicOp::Update), value.ty, &[value])
    }

    /// The old value, and whether it was the expected one.
    pub(super) fn compare_exchange(
        &mut self,
        place: &Place<'t>,
        expected: &Operand<'t>,
        new: &Operand<'t>,
    ) -> Result<Values, Gap> {
        let mut results = self.atomic(place, AtomicOp::CompareExchange, new.ty, &[expected, new])?;
        let expected = self.scalar(expected)?;
        results.push(self.builder.pure(Pure::Cmp(IntCmp::Eq), &[results[0], expected]));
        Ok(results)
    }

    pub(super) fn fence(&mut self, order: Order, scope: Scope) -> Values {
        self.builder.emit(Op::Fence { order, scope, spaces: Spaces { local: true, global: true } }, &[], &[])
    }
}

/// What is still known of the alignment after a step of `bytes`, or of any multiple of it.
fn aligned_after(access: Access, bytes: u64) -> Access {
    Access { align: 1 << (u64::from(access.align) | bytes).trailing_zeros(), ..access }
}

/// Whether it fills the bytes of its type, so that the IR can move it.
fn is_whole(leaf: &Leaf) -> bool {
    leaf.bits == leaf.ty.bytes() * 8
}

/// Cuts scalars into runs that one access can move, each with whether `wanted` has its bits set.
fn runs(leaves: &[Leaf], wanted: u64) -> impl Iterator<Item = (&[Leaf], bool)> {
    let is_wanted = move |index: usize| index >= 64 || wanted >> index & 1 == 1;
    let mut next = 0;
    std::iter::from_fn(move || {
        let (start, first) = (next, leaves.get(next)?);
        let continues = |index: usize| {
            let offset = first.offset + (index - start) as u64 * u64::from(first.ty.bytes());
            leaves.get(index) == Some(&Leaf { offset, ..*first }) && is_wanted(index) == is_wanted(start)
        };
        next += 1;
        while is_whole(first) && next - start < MAX_ELEMENTS && continues(next) {
            next += 1;
        }
        Some((&leaves[start..next], is_wanted(start)))
    })
}

/// The accesses that cover the bytes of an integer of an odd width and no others, and all those bytes as one.
fn pieces(odd: Leaf) -> (Leaves, Leaf) {
    let bits = odd.bits.next_multiple_of(8);
    let mut offset = odd.offset;
    let pieces = [64, 32, 16, 8].into_iter().filter(|piece| bits & piece != 0).map(|bits| {
        offset += u64::from(bits / 8);
        Leaf { ty: container(bits), bits, offset: offset - u64::from(bits / 8) }
    });
    (pieces.collect(), Leaf { ty: container(bits), bits, offset: odd.offset })
}
