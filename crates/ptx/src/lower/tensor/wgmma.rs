//! `wgmma`. Each of the four warps reads its sixteen rows of A and all of B, and multiplies them at once.

use warptape_ir::Pure::*;
use warptape_ir::*;

use super::super::function::{Lowerer, operands};
use super::super::sync::USERS_BARRIERS;
use super::super::{Lowered, broken, unknown};
use super::product::{Product, columns, rows, shape_named};
use super::{access, literal, words};
use crate::syntax::{Instruction, Operand};

const WARPGROUP: u64 = 128;

/// PTX ISA, "Matrix Descriptor Format" and "Canonical Layouts". A matrix is made of atoms of eight lines.
struct Tile {
    start: Value,
    /// The bytes of a line of an atom.
    width: Value,
    /// The bytes from one atom to the next: along its lines, and across them.
    along: Value,
    across: Value,
    /// Lines run along M or N, and not along K.
    is_transposed: bool,
}

impl<'s> Lowerer<'s, '_> {
    pub(super) fn wgmma(&mut self, instruction: &'s Instruction<'s>) -> Lowered {
        match words(instruction, &["sync", "aligned", "satfinite"])[..] {
            ["fence"] => self.go_on(),
            ["commit_group"] => self.flight(Flight::Commit(Queue::Products), None),
            ["wait_group"] => {
                let count = self.read(operands::<1>(instruction, 0)?[0], Type::I32)?;
                self.flight(Flight::Wait(Queue::Products), Some(count));
                // A thread waits for the products of its whole warpgroup, and may then free their tiles alone.
                let thread = self.thread();
                let group = self.with(DivU, thread, WARPGROUP);
                let args = [self.plus(group, USERS_BARRIERS), self.int(WARPGROUP)];
                self.code.emit(Op::NamedBarrier { waits: true }, &args, &[]);
            }
            ["mma_async", shape, d, a, b] => {
                let product = match shape_named(shape) {
                    Some([64, n @ 8..=256, k]) if n % 8 == 0 => {
                        Product::new([16, n, k], [d, a, b], instruction.has("satfinite"))
                    }
                    _ => None,
                };
                let product = product.filter(|it| it.rounds == 2 && matches!(it.bits, 8 | 16 | 32));
                return self.multiply_tiles(instruction, product.ok_or_else(|| unknown(instruction))?);
            }
            _ => return Err(unknown(instruction)),
        }
        Ok(())
    }

    fn tile(&mut self, descriptor: &'s Operand<'s>, is_transposed: bool) -> Lowered<Tile> {
        let descriptor = self.read(descriptor, Type::I64)?;
        let [start, leading, stride] = [0, 16, 32].map(|at| {
            let chunks = self.field(descriptor, at, 14);
            self.with(Shl, chunks, 4)
        });
        let (base, mode) = (self.field(descriptor, 49, 3), self.field(descriptor, 62, 2));
        let has_base = self.with(Cmp(IntCmp::Ne), base, 0);
        self.refuse_if(has_base, "a matrix descriptor with a base offset");
        let (is_plain, chunk, twice_widest) =
            (self.with(Cmp(IntCmp::Eq), mode, 0), self.int(16), self.int(256));
        let swizzled = self.op(ShrU, twice_widest, mode);
        let (along, across) = match is_transposed {
            true => (self.select(is_plain, stride, leading), self.select(is_plain, leading, stride)),
            false => (leading, stride),
        };
        Ok(Tile { start, width: self.select(is_plain, chunk, swizzled), along, across, is_transposed })
    }

    fn load_from_tile(&mut self, tile: &Tile, line: Value, byte: Value, ty: Type) -> Value {
        let (atoms_across, line) = (self.with(ShrU, line, 3), self.with(And, line, 7));
        let (last, log) = (self.with(Sub, tile.width, 1), self.code.pure(TrailingZeros, &[tile.width]));
        let (atoms_along, byte) = (self.op(ShrU, byte, log), self.op(And, byte, last));
        let terms = [(line, tile.width), (atoms_along, tile.along), (atoms_across, tile.across)];
        let offset = terms.into_iter().fold(byte, |sum, (count, step)| self.scale_add(count, step, sum));
        let (address, mask) = (self.op(Add, tile.start, offset), self.with(ShrU, last, 4));
        let address = self.swizzled(address, mask);
        let at = self.code.value(Op::Window(Space::Local), &[address], Type::Ptr);
        self.code.value(Op::Load(access(Space::Local, ty.bytes())), &[at], ty)
    }

    /// The lane's words of some bands and rounds, where the first band starts at row or column `first`.
    fn load_tile(
        &mut self,
        tile: &Tile,
        first: Value,
        places: impl Iterator<Item = (usize, usize)>,
    ) -> Vec<Value> {
        let [quad, place] = self.quad();
        let (own, start) = (self.op(Add, first, quad), self.with(Shl, place, 2));
        let word = |(band, round): (usize, usize)| {
            let (index, byte) = (self.plus(own, 8 * band as u64), self.plus(start, 16 * round as u64));
            if !tile.is_transposed {
                return self.load_from_tile(tile, index, byte, Type::I32);
            }
            let (k, byte) = (self.with(ShrU, byte, 1), self.with(Shl, index, 1));
            let halves = [k, self.plus(k, 1)].map(|line| self.load_from_tile(tile, line, byte, Type::I16));
            self.joined(&halves)
        };
        places.map(word).collect()
    }

    fn multiply_tiles(&mut self, instruction: &'s Instruction<'s>, product: Product) -> Lowered {
        let ([d, a, b, adds], n) = (operands(instruction, 4)?, product.n);
        let options = instruction.operands[4..].iter().map(literal).collect::<Lowered<Vec<_>>>()?;
        let (in_registers, is_float) = (self.all_parts(a).len() > 1, product.sum != Type::I32);
        let (negates, transposed) = match (&options[..], is_float, product.bits, in_registers) {
            ([], false, ..) => (false, [0, 0]),
            (&[a @ (1 | -1), b @ (1 | -1)], true, 8 | 32, _) => (a != b, [0, 0]),
            (&[a @ (1 | -1), b @ (1 | -1), of_b @ (0 | 1)], true, 16, true) => (a != b, [0, of_b]),
            (&[a @ (1 | -1), b @ (1 | -1), of_a @ (0 | 1), of_b @ (0 | 1)], true, 16, false) => {
                (a != b, [of_a, of_b])
            }
            _ => {
                return broken(format!(
                    "`{}` has the wrong scales or transpositions",
                    instruction.spelling()
                ));
            }
        };
        self.gather_warp(instruction);
        self.flight(Flight::Issue(Queue::Products), None);
        let mut a = if in_registers {
            self.read_all(a, 4, Type::I32)?
        } else {
            let (tile, thread) = (self.tile(a, transposed[0] == 1)?, self.thread());
            let warp = self.field(thread, 5, 2);
            let first = self.with(Shl, warp, 4);
            self.load_tile(&tile, first, rows(16, 2))
        };
        if negates {
            let signs = (product.bits - 1..32).step_by(product.bits).map(|bit| 1u64 << bit).sum();
            a.iter_mut().for_each(|word| *word = self.with(Xor, *word, signs));
        }
        let (tile, first) = (self.tile(b, transposed[1] == 1)?, self.int(0));
        let b = self.load_tile(&tile, first, columns(n, 2));
        let (adds, zero) = (self.read(adds, Type::I1)?, self.code.constant(product.sum, 0));
        let mut c = self.read_sums(d, n / 2, product.sum)?;
        c.iter_mut().for_each(|sum| *sum = self.select(adds, *sum, zero));
        let sums = self.multiply(product, &a, &b, &c);
        self.write_sums(d, &sums)
    }
}
