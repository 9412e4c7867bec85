//! A warp's product of matrices in registers, and `mma`.
//!
//! Matrices are cut into bands of eight rows or columns. Four lanes hold one of those, a word each in a *round*.

use warptape_ir::Pure::*;
use warptape_ir::*;

use super::super::function::{Lowerer, operands};
use super::super::{Lowered, unknown};
use super::words;
use crate::syntax::{Instruction, Operand};

/// `m16n8k8`
pub fn shape_named(name: &str) -> Option<[usize; 3]> {
    let (m, rest) = name.strip_prefix('m')?.split_once('n')?;
    let (n, k) = rest.split_once('k')?;
    Some([m.parse::<u16>().ok()?, n.parse().ok()?, k.parse().ok()?].map(usize::from))
}

/// The bits that a factor of this type takes.
pub fn factor_bits(name: &str) -> Option<usize> {
    Some(match name {
        "s4" | "u4" => 4,
        "s8" | "u8" | "e4m3" | "e5m2" => 8,
        "f16" | "bf16" => 16,
        "tf32" => 32,
        "f64" => 64,
        _ => return None,
    })
}

pub fn sum_named(name: &str) -> Option<Type> {
    Some(match name {
        "f16" => Type::F16,
        "f32" => Type::F32,
        "f64" => Type::F64,
        "s32" => Type::I32,
        _ => return None,
    })
}

/// The rounds that `k` factors take.
pub fn rounds(k: usize, bits: usize) -> usize {
    k * bits.min(32) / 128
}

pub fn word_type(bits: usize) -> Type {
    if bits == 64 { Type::F64 } else { Type::I32 }
}

/// The band and the round of each register of A.
pub fn rows(m: usize, rounds: usize) -> impl Iterator<Item = (usize, usize)> {
    let pair = (m / 8).min(2);
    (0..m / 8 * rounds).map(move |at| (at / (pair * rounds) * pair + at % pair, at / pair % rounds))
}

/// The same, of B.
pub fn columns(n: usize, rounds: usize) -> impl Iterator<Item = (usize, usize)> {
    (0..n / 8 * rounds).map(move |at| (at / rounds, at % rounds))
}

/// The bands of A and of B of each of a lane's sums, and whether its column is odd.
pub fn sums(m: usize, n: usize) -> impl Iterator<Item = (usize, usize, bool)> {
    rows(m, n / 8).flat_map(|(row, column)| [false, true].map(|odd| (row, column, odd)))
}

#[derive(Clone, Copy)]
pub struct Product {
    pub m: usize,
    pub n: usize,
    pub rounds: usize,
    /// How many rounds are summed before the sum is rounded.
    pub fused: usize,
    pub bits: usize,
    pub dot: Dot,
    pub sum: Type,
}

impl Product {
    pub fn new([m, n, k]: [usize; 3], [sum, a, b]: [&str; 3], saturates: bool) -> Option<Self> {
        let (bits, sum) = (factor_bits(a).filter(|&bits| factor_bits(b) == Some(bits))?, sum_named(sum)?);
        let float = |name| match name {
            "f16" => Some(Factor::Packed(Format::F16)),
            "e4m3" => Some(Factor::Packed(Format::E4M3)),
            "e5m2" => Some(Factor::Packed(Format::E5M2)),
            "bf16" if sum == Type::F32 => Some(Factor::Packed(Format::BF16)),
            "tf32" if sum == Type::F32 => Some(Factor::TF32),
            _ => None,
        };
        let dot = match sum {
            Type::I32 if [a, b].iter().all(|name| name.starts_with(['s', 'u'])) => Dot::Integers {
                bits: bits as u8,
                signed: [a, b].map(|name| name.starts_with('s')),
                saturates,
            },
            _ if saturates => return None,
            Type::F64 if bits == 64 => Dot::Doubles,
            Type::F16 | Type::F32 if a == b || bits == 8 => {
                Dot::Floats { factors: [float(a)?, float(b)?], kept: if bits == 8 { 13 } else { 25 } }
            }
            _ => return None,
        };
        let rounds = rounds(k, bits);
        let fits = rounds * 128 == k * bits.min(32) && matches!((rounds, bits), (1 | 2, _) | (4, 64));
        fits.then_some(Self { m, n, rounds, fused: rounds.min(2), bits, dot, sum })
    }
}

impl<'s> Lowerer<'s, '_> {
    /// Halves lie two in a register.
    pub(super) fn read_sums(
        &mut self,
        operand: &'s Operand<'s>,
        count: usize,
        ty: Type,
    ) -> Lowered<Vec<Value>> {
        if ty != Type::F16 {
            return self.read_all(operand, count, ty);
        }
        let mut halves = Vec::new();
        for word in self.read_all(operand, count / 2, Type::I32)? {
            halves.extend([word, self.with(ShrU, word, 16)].map(|bits| self.fit(bits, false, ty)));
        }
        Ok(halves)
    }

    pub(super) fn write_sums(&mut self, operand: &'s Operand<'s>, sums: &[Value]) -> Lowered {
        if self.code.type_of(sums[0]) != Type::F16 {
            return self.write_all(operand, sums);
        }
        let halves: Vec<_> = sums.iter().map(|&half| self.fit(half, false, Type::I16)).collect();
        let words: Vec<_> = halves.chunks(2).map(|pair| self.joined(pair)).collect();
        self.write_all(operand, &words)
    }

    /// `a · b + c`
    pub(super) fn multiply(&mut self, product: Product, a: &[Value], b: &[Value], c: &[Value]) -> Vec<Value> {
        let (Product { m, n, rounds, fused, dot, sum, .. }, all) = (product, self.int(u64::MAX));
        let one = |((band, column, odd), &addend): ((usize, usize, bool), &Value)| {
            let row: Values = rows(m, rounds).zip(a).filter(|it| it.0.0 == band).map(|it| *it.1).collect();
            let steps = row.chunks(fused).zip(b[column * rounds..].chunks(fused));
            steps.fold(addend, |addend, (row, column)| {
                self.code.value(
                    Op::Warp(Warp::Dot { dot, odd }),
                    &[&[all, addend], row, column].concat(),
                    sum,
                )
            })
        };
        sums(m, n).zip(c).map(one).collect()
    }

    /// An H100 has no `mma` for 8-bit floats. It multiplies halves, in two passes, and adds `c` last.
    fn multiply_widened(
        &mut self,
        product: Product,
        formats: [Format; 2],
        factors: [&[Value]; 2],
        c: &[Value],
    ) -> Vec<Value> {
        let dot = Dot::Floats { factors: [Factor::Packed(Format::F16); 2], kept: 25 };
        let mut sums = vec![self.code.constant(Type::F32, 0); c.len()];
        for first in [0, 2] {
            let [a, b] = [0, 1].map(|side| {
                let widened = |&word: &Value| {
                    let halves = [first, first + 1].map(|index| {
                        let value =
                            self.code.convert(Decode { format: formats[side], index }, word, Type::F32);
                        self.code.convert(Encode(Format::F16, Rounding::NearestEven), value, Type::I16)
                    });
                    self.joined(&halves)
                };
                factors[side].iter().map(widened).collect::<Vec<_>>()
            });
            sums = self.multiply(Product { dot, ..product }, &a, &b, &sums);
        }
        sums.into_iter().zip(c).map(|(sum, &c)| self.op(FAdd, sum, c)).collect()
    }

    pub(super) fn mma(&mut self, instruction: &'s Instruction<'s>) -> Lowered {
        let product = match words(instruction, &["sync", "aligned", "satfinite", "rn"])[..] {
            [shape, "row", "col", d, a, b, c] | ["row", "col", shape, d, a, b, c] if c == d => {
                shape_named(shape)
                    .and_then(|shape| Product::new(shape, [d, a, b], instruction.has("satfinite")))
            }
            _ => None,
        };
        let product =
            product.filter(|it| matches!((it.m, it.n), (8 | 16, 8))).ok_or_else(|| unknown(instruction))?;
        let narrow = match product.dot {
            Dot::Floats { factors: [Factor::Packed(a), Factor::Packed(b)], .. } if product.bits == 8 => {
                Some([a, b])
            }
            _ => None,
        };
        if narrow.is_some() && (product.rounds, product.sum) != (2, Type::F32) {
            return Err(unknown(instruction));
        }
        let ([d, a, b, c], word) = (operands(instruction, 0)?, word_type(product.bits));
        let a = self.read_all(a, product.m / 8 * product.rounds, word)?;
        let (b, c) =
            (self.read_all(b, product.rounds, word)?, self.read_sums(c, product.m / 4, product.sum)?);
        self.gather_warp(instruction);
        let sums = match narrow {
            Some(formats) => self.multiply_widened(product, formats, [&a, &b], &c),
            None => self.multiply(product, &a, &b, &c),
        };
        self.write_sums(d, &sums)
    }
}
