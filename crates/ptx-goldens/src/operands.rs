//! Seeded operands: the edges of each type against each other, then numbers that are made to round badly.

use fastrand::Rng;
use warptape_ir::Type;

/// What an operand is drawn from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Shape {
    Int(Type),
    /// One or two floats with this many bits, and this many of them in the fraction.
    Float {
        ty: Type,
        bits: u32,
        fraction: u32,
    },
    /// Doubles whose only NaN is one quiet one.
    Tame,
    Below(u32),
    /// A number of either sign, most often a small one.
    Within(i64),
    /// Few values in each warp, and often only one.
    Clustered(Type),
    /// The last operand of `shfl`.
    Segment,
    /// A place along this many texels, or beyond them.
    Coordinate {
        size: u32,
        normalized: bool,
    },
}

const DOUBLE: Shape = Shape::Float { ty: Type::F64, bits: 64, fraction: 52 };

impl Shape {
    /// That of an operand of type `ty` to an instruction that reads the PTX type `name`.
    pub fn of(ty: Type, name: &str) -> Self {
        let (bits, fraction) = match (ty, name.trim_end_matches("x2")) {
            (Type::F32, _) => (32, 23),
            (Type::F64, _) => return DOUBLE,
            (Type::I16 | Type::I32, "f16") => (16, 10),
            (Type::I16 | Type::I32, "bf16") => (16, 7),
            (Type::I8, _) => return Self::Int(Type::I16),
            _ => return Self::Int(ty),
        };
        Self::Float { ty, bits, fraction }
    }

    pub fn ty(self) -> Type {
        match self {
            Self::Int(ty) | Self::Float { ty, .. } | Self::Clustered(ty) => ty,
            Self::Tame => Type::F64,
            Self::Below(_) | Self::Within(_) | Self::Segment | Self::Coordinate { .. } => Type::I32,
        }
    }

    fn edges(self) -> Vec<u64> {
        match self {
            Self::Int(ty) if ty != Type::I1 => {
                let (top, width) = (1 << (ty.bits() - 1), u64::from(ty.bits()));
                let others = [0xff, 0x100, 0x7fff, 0x8000, 0x80_0000, 0xffff_ffff, !0, !1];
                [0, 1, 2, width - 1, width, width + 1, top - 1, top, top + 1]
                    .into_iter()
                    .chain(others)
                    .collect()
            }
            Self::Float { bits, fraction, .. } => {
                let (sign, least) = (1 << (bits - 1), 1 << fraction);
                let (infinity, one) = (sign - least, sign / 2 - least);
                let numbers =
                    [0, 1, least - 1, least, least + 1, one - least, one - 2, one - 1, one, one + 1];
                let sizes = numbers.into_iter().chain([
                    infinity - 1,
                    infinity,
                    infinity + 1,
                    infinity + least / 2 + 2,
                    sign - 9,
                ]);
                sizes.flat_map(|size| [size, size | sign]).collect()
            }
            Self::Tame => DOUBLE.edges(),
            _ => Vec::new(),
        }
    }

    fn draw(self, edges: &[u64], random: &mut Rng) -> u64 {
        let kind = random.u8(..8);
        match self {
            _ if kind == 0 && !edges.is_empty() => edges[below(random, edges.len() as u64) as usize],
            Self::Int(ty) | Self::Clustered(ty) => match kind {
                1 | 2 => below(random, 70),
                3 => (random.i64(..) >> random.u32(..64)) as u64,
                4 => near_tie(random, ty.bits()) >> random.u32(..ty.bits()),
                5 => {
                    u64::from_le_bytes([(); 8].map(|()| [0, 1, 0x7f, 0x80, 0xff][below(random, 5) as usize]))
                }
                _ => random.u64(..),
            },
            Self::Float { bits, fraction, .. } => {
                let bias = (1 << (bits - fraction - 2)) - 1;
                // Where some float or integer type ends.
                let limits = [-149, -133, -126, -24, -14, -8, 7, 15, 23, 31, 52, 63, 127, -bias, bias];
                let exponent = match kind {
                    1 => return random.u64(..) >> (64 - bits),
                    2..=4 => limits[below(random, limits.len() as u64) as usize] + random.i64(-2..=2),
                    _ => random.i64(-6..=8),
                };
                let digits =
                    if random.bool() { near_tie(random, fraction) } else { below(random, 1 << fraction) };
                below(random, 2) << (bits - 1)
                    | ((exponent + bias).clamp(0, 2 * bias) as u64) << fraction
                    | digits
            }
            Self::Tame => DOUBLE.draw(edges, random),
            Self::Below(limit) => below(random, limit.into()),
            Self::Within(limit) => (random.i64(-limit..=limit) >> random.u32(..4)) as u64,
            Self::Segment if kind < 2 => random.u64(..),
            Self::Segment => (32 - (1 << below(random, 6))) << 8 | (31 * below(random, 2)),
            Self::Coordinate { size, normalized } => {
                let size = size as f32;
                let place = match kind {
                    0 => random.i32(-80..120) as f32 / 4.0,
                    1 | 4 => (random.f32() * size).floor(),
                    2 | 3 => (random.f32() * 5.0 - 2.0) * size,
                    _ => random.f32() * size,
                };
                (if normalized { place / size } else { place }).to_bits().into()
            }
        }
    }
}

fn below(random: &mut Rng, limit: u64) -> u64 {
    random.u64(..limit)
}

/// Digits that end in a run of zeros, or one off from that.
fn near_tie(random: &mut Rng, bits: u32) -> u64 {
    let digits = (random.u64(..) | 1) << random.u32(..bits);
    digits.wrapping_add_signed([0, 0, 1, -1][below(random, 4) as usize]) & u64::MAX >> (64 - bits)
}

/// For each operand, its value in each case.
pub fn columns(shapes: &[Shape], cases: usize) -> Vec<Vec<u64>> {
    let (random, mut columns, mut period) = (&mut Rng::with_seed(1), Vec::<Vec<u64>>::new(), 1);
    let pairs: usize = shapes.iter().take(2).map(|shape| shape.edges().len().max(1)).product();
    let edge_cases = (pairs * if shapes.len() > 2 { 5 } else { 1 }).min(cases / 2);
    for (position, &shape) in shapes.iter().enumerate() {
        let edges = shape.edges();
        let earlier =
            position.checked_sub(1).filter(|&earlier| shapes[earlier] == shape && !edges.is_empty());
        let (mut column, mut cluster) = (Vec::new(), [0; 4]);
        for case in 0..cases {
            let mut value = match (earlier, random.u8(..8)) {
                _ if case < edge_cases && !edges.is_empty() => match position < 2 && pairs <= edge_cases {
                    true => edges[case / period % edges.len()],
                    false => edges[below(random, edges.len() as u64) as usize],
                },
                (Some(earlier), 0) => columns[earlier][case],
                (Some(earlier), 1) => cancelling(shape, &columns[..=earlier], case) ^ below(random, 4),
                _ => shape.draw(&edges, random),
            };
            match shape {
                Shape::Float { ty: Type::I32, .. } => {
                    value = value & 0xffff | shape.draw(&edges, random) << 16
                }
                Shape::Tame if f64::from_bits(value).is_nan() => value = 0xfff8 << 48 | 5,
                Shape::Clustered(_) => {
                    if case % 32 == 0 {
                        let is_mixed = random.bool();
                        cluster = [(); 4].map(|()| if is_mixed { shape.draw(&[], random) } else { value });
                    }
                    value = cluster[below(random, 4) as usize];
                }
                _ => {}
            }
            column.push(value & shape.ty().mask());
        }
        period = edges.len().max(1);
        columns.push(column);
    }
    columns
}

/// What nearly cancels the product of the earlier operands.
fn cancelling(shape: Shape, earlier: &[Vec<u64>], case: usize) -> u64 {
    let (first, last) = (earlier[0][case], earlier[earlier.len() - 1][case]);
    let Shape::Float { ty, bits, .. } = shape else { return !last };
    let product = match ty {
        Type::F32 if earlier.len() == 2 => {
            (f32::from_bits(first as u32) * f32::from_bits(last as u32)).min(f32::MAX).to_bits().into()
        }
        Type::F64 if earlier.len() == 2 => {
            (f64::from_bits(first) * f64::from_bits(last)).min(f64::MAX).to_bits()
        }
        _ => last,
    };
    product ^ 1 << (bits - 1)
}
