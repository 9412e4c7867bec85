//! `wmma`. PTX does not say which lane holds what, so fragments are laid out as those of `mma`.

use warptape_ir::Pure::*;
use warptape_ir::*;

use super::super::function::{Lowerer, operands};
use super::super::{Lowered, unknown};
use super::product::{Product, columns, factor_bits, rounds, rows, shape_named, sum_named, sums, word_type};
use super::{access, space_of, words};
use crate::syntax::{Instruction, Operand};

const SHAPES: [[usize; 3]; 6] = [[16, 16, 16], [32, 8, 16], [8, 32, 16], [16, 16, 8], [8, 8, 4], [8, 8, 32]];

/// A fragment of halves has eight registers, which repeat if it needs fewer.
fn registers(ty: &str, needed: usize) -> usize {
    if ty == "f16" { 8 } else { needed }
}

/// A matrix in memory, whose lines lie `stride` elements apart.
struct Matrix {
    start: Value,
    stride: Value,
    bits: usize,
    space: Space,
    /// Whether the neighbours that a lane holds lie in different lines.
    is_across: bool,
}

impl<'s> Lowerer<'s, '_> {
    pub(super) fn wmma(&mut self, instruction: &'s Instruction<'s>) -> Lowered {
        let mut words = words(instruction, &["sync", "aligned", "row", "col", "satfinite", "rn"]);
        let shape = words.extract_if(.., |word| shape_named(word).is_some()).next().and_then(shape_named);
        let shape = shape.filter(|shape| SHAPES.contains(shape)).ok_or_else(|| unknown(instruction))?;
        self.gather_warp(instruction);
        match words[..] {
            ["mma", d, c] if c == d => self.multiply_fragments(instruction, shape, [d, "f16", "f16"]),
            ["mma", d, a, b, c] if c == d => self.multiply_fragments(instruction, shape, [d, a, b]),
            ["load", side @ ("a" | "b"), ty] => self.load_factors(instruction, shape, side == "a", ty),
            ["load", "c", ty] | ["store", "d", ty] => self.move_sums(instruction, shape, ty),
            _ => Err(unknown(instruction)),
        }
    }

    fn multiply_fragments(
        &mut self,
        instruction: &'s Instruction<'s>,
        shape: [usize; 3],
        types: [&str; 3],
    ) -> Lowered {
        let product =
            Product::new(shape, types, instruction.has("satfinite")).filter(|_| !types[1].starts_with('e'));
        let mut product = product.ok_or_else(|| unknown(instruction))?;
        if product.bits == 32 {
            product.fused = 1;
        }
        let ([d, a, b, c], Product { m, n, rounds, bits, sum, .. }) = (operands(instruction, 0)?, product);
        let a = self.read_all(a, registers(types[1], m / 8 * rounds), word_type(bits))?;
        let b = self.read_all(b, registers(types[2], n / 8 * rounds), word_type(bits))?;
        let c = self.read_sums(c, m * n / 32, sum)?;
        let sums = self.multiply(product, &a, &b, &c);
        self.write_sums(d, &sums)
    }

    /// `size` is the bands' rows or columns, and then the length of those.
    fn matrix(
        &mut self,
        instruction: &'s Instruction<'s>,
        address: &'s Operand<'s>,
        (size, bits): ([usize; 2], usize),
        is_across: bool,
    ) -> Lowered<Matrix> {
        let stride = match instruction.operands.get(2) {
            Some(stride) => self.read(stride, Type::I32)?,
            None => self.int(size[usize::from(!is_across)] as u64),
        };
        let space = space_of(instruction);
        Ok(Matrix { start: self.place(address, space)?, stride, bits, space, is_across })
    }

    /// The address of an element in the lane's line of a band. Lanes lie `each` elements apart in that.
    fn in_matrix(&mut self, matrix: &Matrix, band: usize, each: usize, element: usize) -> Value {
        let ([quad, place], each) = (self.quad(), self.int(each as u64));
        let (line, first) = (self.plus(quad, 8 * band as u64), self.int(element as u64));
        let along = self.scale_add(place, each, first);
        let pair = if matrix.is_across { [along, matrix.stride, line] } else { [line, matrix.stride, along] };
        let [major, stride, minor] = pair.map(|value| self.fit(value, false, Type::I64));
        let index = self.scale_add(major, stride, minor);
        let bytes = match matrix.bits {
            4 => self.with(ShrU, index, 1),
            bits => self.with(Mul, index, bits as u64 / 8),
        };
        self.op(PtrAdd, matrix.start, bytes)
    }

    fn load_factors(
        &mut self,
        instruction: &'s Instruction<'s>,
        [m, n, k]: [usize; 3],
        is_a: bool,
        ty: &str,
    ) -> Lowered {
        let is_across = instruction.has("col") == is_a;
        let bits = factor_bits(ty).filter(|&bits| rounds(k, bits) > 0 && !(bits == 4 && is_across));
        let (bits, [to, address]) = (bits.ok_or_else(|| unknown(instruction))?, operands(instruction, 1)?);
        let matrix = self.matrix(instruction, address, ([if is_a { m } else { n }, k], bits), is_across)?;
        let (each, rounds) = ((32 / bits).max(1), rounds(k, bits));
        let (pieces, piece) = match Type::int(bits as u32) {
            Some(piece) if is_across && each > 1 => (each, piece),
            _ => (1, word_type(bits)),
        };
        let places: Vec<_> = if is_a { rows(m, rounds).collect() } else { columns(n, rounds).collect() };
        self.order_warp();
        let mut words = Vec::new();
        for (band, round) in places {
            let load = |element| {
                let at = self.in_matrix(&matrix, band, each, 4 * each * round + element);
                self.code.value(Op::Load(access(matrix.space, piece.bytes())), &[at], piece)
            };
            let pieces: Values = (0..pieces).map(load).collect();
            words.push(self.joined(&pieces));
        }
        self.order_warp();
        let words: Vec<_> = words.iter().copied().cycle().take(registers(ty, words.len())).collect();
        self.write_all(to, &words)
    }

    fn move_sums(&mut self, instruction: &'s Instruction<'s>, [m, n, _]: [usize; 3], ty: &str) -> Lowered {
        let (ty, [first, second]) =
            (sum_named(ty).ok_or_else(|| unknown(instruction))?, operands(instruction, 1)?);
        let (fragment, address) = if instruction.has("load") { (first, second) } else { (second, first) };
        let matrix =
            self.matrix(instruction, address, ([m, n], ty.bits() as usize), instruction.has("col"))?;
        let place = |(band, column, odd)| self.in_matrix(&matrix, band, 2, 8 * column + usize::from(odd));
        let (places, element): (Vec<_>, _) =
            (sums(m, n).map(place).collect(), access(matrix.space, ty.bytes()));
        self.order_warp();
        if instruction.has("load") {
            let values: Vec<_> =
                places.iter().map(|&at| self.code.value(Op::Load(element), &[at], ty)).collect();
            self.write_sums(fragment, &values)?;
        } else {
            for (value, at) in self.read_sums(fragment, places.len(), ty)?.into_iter().zip(places) {
                self.code.emit(Op::Store(element), &[at, value], &[]);
            }
        }
        self.order_warp();
        Ok(())
    }
}
