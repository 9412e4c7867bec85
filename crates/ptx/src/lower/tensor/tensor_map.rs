//! Copies of a box of a tensor that a [map](crate::tensor_map) describes, 16 bytes at a time.

use warptape_ir::Pure::*;
use warptape_ir::*;

use super::super::function::Lowerer;
use super::super::{Lowered, broken};
use super::access;
use crate::syntax::Operand;

/// The bits of word 2 for im2col, interleaving, NaN fill and rounding to tf32.
const UNKNOWN_MODES: u64 = 0xf | 3 << 11 | 3 << 15;
/// A hexadecimal digit for each type, from the lowest: its bytes, or 0 if it is not plainly copied.
const TYPE_BYTES: u64 = 0x280_4288_4421;
/// No GPU has this much shared memory.
const MAX_BOX_BYTES: u64 = 1 << 18;

/// What is done with a box.
#[derive(Clone, Copy)]
pub enum Way<'s> {
    Load,
    Store,
    /// With the operation of this name.
    Reduce(&'s str),
}

/// One dimension, in `I64`s. The first is counted in bytes.
#[derive(Clone, Copy)]
struct Axis {
    start: Value,
    size: Value,
    in_box: Value,
    stride: Value,
}

impl<'s> Lowerer<'s, '_> {
    fn wide_field(&mut self, word: Value, start: usize, width: u64) -> Value {
        let field = self.field(word, start as u64, width);
        self.fit(field, false, Type::I64)
    }

    fn axes(&mut self, words: &[Value], coordinates: &[Value]) -> Vec<Axis> {
        let (modes, rank) = (self.with(And, words[2], UNKNOWN_MODES), self.field(words[2], 4, 3));
        self.refuse_unless(modes, 0, "a tensor map with im2col, interleaving, NaN fill or tf32");
        self.refuse_unless(rank, coordinates.len() as u64 - 1, "a tensor map of another rank than its copy");
        let steps = self.field(words[13], 0, 15);
        self.refuse_unless(steps, 0, "a tensor map with element strides");
        let (ty, table) = (self.wide_field(words[2], 7, 4), self.code.constant(Type::I64, TYPE_BYTES));
        let shift = self.with(Shl, ty, 2);
        let element = self.op(ShrU, table, shift);
        let element = self.with(And, element, 15);
        let is_unknown = self.with(Cmp(IntCmp::Eq), element, 0);
        self.refuse_if(is_unknown, "a tensor map of this type");
        let axis = |(index, &coordinate): (usize, &Value)| {
            let byte = 13 * 4 + 3 + index;
            let last = self.wide_field(words[byte / 4], byte % 4 * 8, 8);
            let (start, size) =
                (self.fit(coordinate, true, Type::I64), self.fit(words[8 + index], false, Type::I64));
            let (size, in_box) = (self.plus(size, 1), self.plus(last, 1));
            if index == 0 {
                let [start, size, in_box] = [start, size, in_box].map(|count| self.op(Mul, count, element));
                return Axis { start, size, in_box, stride: self.code.constant(Type::I64, 1) };
            }
            let halves = [words[2 + index], self.field(words[7], 4 * (index as u64 - 1), 4)];
            let chunks = self.code.value(Op::Pure(Join), &halves, Type::I64);
            Axis { start, size, in_box, stride: self.with(Shl, chunks, 4) }
        };
        coordinates.iter().enumerate().map(axis).collect()
    }

    /// Where the 16 bytes at `offset` in the box lie in the tensor, and how many of them it has.
    fn chunk_in_tensor(&mut self, axes: &[Axis], offset: Value) -> [Value; 2] {
        let zero = self.code.constant(Type::I64, 0);
        let (mut rest, mut at, mut bytes) = (offset, zero, zero);
        for (number, axis) in axes.iter().enumerate() {
            let within = self.op(RemU, rest, axis.in_box);
            let index = self.op(Add, axis.start, within);
            if number == 0 {
                let left = self.op(Sub, axis.size, index);
                bytes = self.with(MinU, left, 16);
            }
            let is_inside = self.op(Cmp(IntCmp::LtU), index, axis.size);
            bytes = self.select(is_inside, bytes, zero);
            (rest, at) = (self.op(DivU, rest, axis.in_box), self.scale_add(index, axis.stride, at));
        }
        [at, bytes]
    }

    /// Gives the bytes of the box.
    pub(super) fn copy_box(
        &mut self,
        tile: Value,
        tensor: &'s Operand<'s>,
        rank: usize,
        way: Way,
    ) -> Lowered<Value> {
        let parts = if let Operand::Address(parts) = tensor { &parts[..] } else { &[] };
        let [map, coordinates] = parts else {
            return broken("expected a tensor map and coordinates in brackets");
        };
        let (map, coordinates) =
            (self.pointer(map, Space::Generic)?, self.read_all(coordinates, rank, Type::I32)?);
        let read = Op::Load(access(Space::Generic, 64));
        let (address, words) = (
            self.code.value(read.clone(), &[map], Type::I64),
            self.code.emit(read, &[map], &[Type::I32; 15]),
        );
        let (tensor, axes) =
            (self.code.convert(Bitcast, address, Type::Ptr), self.axes(&words, &coordinates));

        let (low, either) = (self.fit(tile, false, Type::I32), self.op(Or, axes[0].start, axes[0].in_box));
        let (tile_rest, row_rest) = (self.with(And, low, 127), self.with(And, either, 15));
        self.refuse_unless(tile_rest, 0, "a tensor copy whose tile is not aligned to 128 bytes");
        self.refuse_unless(row_rest, 0, "a tensor copy whose rows are not aligned to 16 bytes");
        let (swizzle, one) = (self.field(words[2], 13, 2), self.int(1));
        let (chunks, row) = (self.op(Shl, one, swizzle), self.field(axes[0].in_box, 4, 12));
        let mask = self.with(Sub, chunks, 1);
        let (is_swizzled, differs) =
            (self.with(Cmp(IntCmp::Ne), mask, 0), self.op(Cmp(IntCmp::Ne), row, chunks));
        let is_narrow = self.op(And, is_swizzled, differs);
        self.refuse_if(is_narrow, "a tensor map whose box is not as wide as its swizzle");
        let total = axes[1..].iter().fold(axes[0].in_box, |total, axis| self.op(Mul, total, axis.in_box));
        let is_huge = self.with(Cmp(IntCmp::GtU), total, MAX_BOX_BYTES);
        self.refuse_if(is_huge, "a tensor map whose box is larger than shared memory");

        self.each_chunk(total, |this, offset| {
            let ([at, bytes], short) =
                (this.chunk_in_tensor(&axes, offset), this.fit(offset, false, Type::I32));
            let plain = this.op(Add, low, short);
            let moved = this.swizzled(plain, mask);
            let moved = this.op(Sub, moved, low);
            let (in_tile, in_tensor) = (this.advance(tile, moved), this.advance(tensor, at));
            if let Way::Load = way {
                return this.copy_padded(in_tile, in_tensor, bytes, 16);
            }
            // Where a row ends within these bytes, an H200 still writes them all.
            let is_inside = this.with(Cmp(IntCmp::Ne), bytes, 0);
            if let Way::Reduce(name) = way {
                let code = this.field(words[2], 7, 4);
                return this.when(is_inside, |this| this.reduce_as(code, name, in_tensor, in_tile));
            }
            let [all, none] = [16, 0].map(|bytes| this.code.constant(Type::I64, bytes));
            let copy = Op::Copy { to: access(Space::Global, 16), from: access(Space::Local, 16) };
            let bytes = this.select(is_inside, all, none);
            this.code.emit(copy, &[in_tensor, in_tile, bytes], &[]);
        });
        Ok(self.fit(total, false, Type::I32))
    }
}
