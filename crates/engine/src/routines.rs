//! Vector loops for the common pure operations.
//!
//! [`warptape_ir::eval`] defines what each means, and runs those that have no loop here lane by lane. A
//! test holds every loop to it. Loops also compute the idle lanes of their chunks, so none may trap.

use std::mem::MaybeUninit;

use warptape_ir::{FloatCmp, IntCmp, Pure, Rounding, Type};

use crate::isa::{BitTest, CHUNK, Isa, Loop, LoopFn, bits_of, chunk_of};

#[derive(Clone, Copy, Debug)]
pub struct Routine {
    pub scalar: fn(u64, u64, u64) -> u64,
    pub vector: LoopFn,
}

/// A Rust type that stands for an IR type, and how a register holds a chunk of it.
trait Lane: Copy {
    type Chunk: Copy;
    fn from_bits(bits: u64) -> Self;
    fn into_bits(self) -> u64;
    fn get(chunk: &Self::Chunk, lane: usize, test: &BitTest) -> Self;
    fn collect(lane: impl Fn(usize) -> Self) -> Self::Chunk;
    /// Whether results that were computed without care for NaNs must be computed again.
    #[inline(always)]
    fn needs_care(_: &Self::Chunk) -> bool {
        false
    }
}

macro_rules! lanes {
    ($($ty:ty as $held:ty: $from:expr, $into:expr $(, $needs_care:expr)?;)*) => {$(
        impl Lane for $ty {
            type Chunk = [$held; CHUNK];
            $(#[inline(always)]
            fn needs_care(chunk: &Self::Chunk) -> bool {
                chunk.iter().fold(false, #[inline(always)] |any, &bits| any | $needs_care($from(bits)))
            })?
            #[inline(always)]
            fn from_bits(bits: u64) -> Self {
                $from(bits as $held)
            }
            #[inline(always)]
            fn into_bits(self) -> u64 {
                let held: $held = $into(self);
                held as u64
            }
            #[inline(always)]
            fn get(chunk: &Self::Chunk, lane: usize, _: &BitTest) -> Self {
                $from(chunk[lane])
            }
            #[inline(always)]
            fn collect(lane: impl Fn(usize) -> Self) -> Self::Chunk {
                chunk_of(#[inline(always)] |i| $into(lane(i)))
            }
        }
    )*};
}

lanes! {
    u8 as u32: |x| x as u8, u32::from;
    i8 as u32: |x| x as i8, |x| u32::from(x as u8);
    u16 as u32: |x| x as u16, u32::from;
    i16 as u32: |x| x as i16, |x| u32::from(x as u16);
    u32 as u32: u32::from, u32::from;
    i32 as u32: u32::cast_signed, i32::cast_unsigned;
    u64 as u64: u64::from, u64::from;
    i64 as u64: u64::cast_signed, i64::cast_unsigned;
    f32 as u32: f32::from_bits, |x: f32| if x.is_nan() { 0x7fff_ffff } else { x.to_bits() };
    f64 as u64: f64::from_bits, f64::to_bits, f64::is_nan;
    Unsure as u32: Unsure, |x: Unsure| x.0, |x: Unsure| f32::from_bits(x.0).is_nan();
}

/// The bits of an `f32`, in which a NaN may stand for any result.
#[derive(Clone, Copy)]
struct Unsure(u32);

/// The result of an operation on these operands, of which the first NaN is passed on. Only doubles do that,
/// and only with `CARE`.
#[inline(always)]
fn double<const CARE: bool>(result: f64, [a, b, c]: [f64; 3]) -> f64 {
    let or = |x: f64, other: u64| if x.is_nan() { x.to_bits() } else { other };
    if CARE && result.is_nan() { f64::from_bits(or(a, or(b, or(c, 1 << 63))) | 0x7ff8 << 48) } else { result }
}

#[inline(always)]
fn single<const CARE: bool>(result: f32, _: [f32; 3]) -> f32 {
    result
}

/// The bits of `result`, or if it is a NaN those of `nan`, quieted. It serves operations with one operand, for
/// which [`double`] is not vectorised.
#[inline(always)]
fn double_or(result: f64, nan: u64) -> u64 {
    if result.is_nan() { nan | 0x7ff8 << 48 } else { result.to_bits() }
}

#[inline(always)]
fn single_or(result: f32, _: u32) -> u32 {
    result.into_bits() as u32
}

#[inline(always)]
fn widened(a: f32) -> u64 {
    double_or(a.into(), (i64::from(a.to_bits() as i32) << 29) as u64)
}

#[inline(always)]
fn narrowed(a: f64) -> u32 {
    let nan = (a.to_bits() >> 32) as u32 & 1 << 31 | 0x7fc0_0000 | (a.to_bits() >> 29) as u32 & 0x7f_ffff;
    if a.is_nan() { nan } else { (a as f32).to_bits() }
}

impl Lane for bool {
    type Chunk = u16;
    fn from_bits(bits: u64) -> Self {
        bits != 0
    }
    fn into_bits(self) -> u64 {
        self.into()
    }
    #[inline(always)]
    fn get(chunk: &u16, lane: usize, test: &BitTest) -> Self {
        test.has(*chunk, lane)
    }
    #[inline(always)]
    fn collect(lane: impl Fn(usize) -> Self) -> u16 {
        bits_of(lane)
    }
}

/// Sixteen truth values at once, for the operations that need not take them apart.
#[derive(Clone, Copy)]
struct Packed(u16);

impl Lane for Packed {
    type Chunk = u16;
    fn from_bits(bits: u64) -> Self {
        Self((bits as u16).wrapping_neg())
    }
    fn into_bits(self) -> u64 {
        (self.0 & 1).into()
    }
    fn get(chunk: &u16, _: usize, _: &BitTest) -> Self {
        Self(*chunk)
    }
    fn collect(lane: impl Fn(usize) -> Self) -> u16 {
        lane(0).0
    }
}

/// An operand that the operation does not have.
impl Lane for () {
    type Chunk = ();
    fn from_bits(_: u64) {}
    fn into_bits(self) -> u64 {
        0
    }
    fn get(_: &(), _: usize, _: &BitTest) {}
    fn collect(_: impl Fn(usize)) {}
}

/// Room for one chunk that does not straddle cache lines.
#[repr(align(64))]
struct Spare<T>(MaybeUninit<T>);

/// An operand's chunks. One value for all lanes is one chunk that is read again and again.
struct Stream<T: Lane> {
    at: *const T::Chunk,
    step: usize,
}

impl<T: Lane> Stream<T> {
    #[inline(always)]
    unsafe fn new(at: *const u8, uniform: bool, spare: &mut Spare<T::Chunk>) -> Self {
        if !uniform {
            return Self { at: at.cast(), step: 1 };
        }
        // SAFETY: a uniform operand points to a `u64`.
        let value = T::from_bits(unsafe { at.cast::<u64>().read() });
        Self {
            at: spare.0.write(T::collect(
                #[inline(always)]
                |_| value,
            )),
            step: 0,
        }
    }

    #[inline(always)]
    unsafe fn next(&mut self) -> T::Chunk {
        // SAFETY: the caller reads no more chunks than the operand has.
        let chunk = unsafe { self.at.read() };
        self.at = self.at.wrapping_add(self.step);
        chunk
    }
}

#[inline(always)]
unsafe fn run<A: Lane, B: Lane, C: Lane, R: Lane>(
    dst: *mut u8,
    [a, b, c]: [*const u8; 3],
    uniform: u32,
    chunks: usize,
    apply: impl Fn(A, B, C) -> R,
    with_care: impl Fn(A, B, C) -> R,
) {
    let mut spare =
        (Spare(MaybeUninit::uninit()), Spare(MaybeUninit::uninit()), Spare(MaybeUninit::uninit()));
    let test = BitTest::new();
    // SAFETY: the contract of `Loop::run`. A chunk is read whole before its result is written, so the
    // destination may be an operand.
    unsafe {
        let mut a = Stream::<A>::new(a, uniform & 1 != 0, &mut spare.0);
        let mut b = Stream::<B>::new(b, uniform & 2 != 0, &mut spare.1);
        let mut c = Stream::<C>::new(c, uniform & 4 != 0, &mut spare.2);
        for chunk in 0..chunks {
            let (a, b, c) = (a.next(), b.next(), c.next());
            let mut result = R::collect(
                #[inline(always)]
                |i| apply(A::get(&a, i, &test), B::get(&b, i, &test), C::get(&c, i, &test)),
            );
            if R::needs_care(&result) {
                result = R::collect(
                    #[inline(always)]
                    |i| with_care(A::get(&a, i, &test), B::get(&b, i, &test), C::get(&c, i, &test)),
                );
            }
            dst.cast::<R::Chunk>().add(chunk).write(result);
        }
    }
}

/// The routine for a closure over one to three lanes, which may read `CARE`: see [`Lane::needs_care`].
macro_rules! routine {
    ($isa:ident, |$a:ident: $A:ty| -> $R:ty $body:block) => {
        routine!($isa, |$a: $A, _b: (), _c: ()| -> $R $body)
    };
    ($isa:ident, |$a:ident: $A:ty, $b:ident: $B:ty| -> $R:ty $body:block) => {
        routine!($isa, |$a: $A, $b: $B, _c: ()| -> $R $body)
    };
    ($isa:ident, |$a:ident: $A:ty, $b:ident: $B:ty, $c:ident: $C:ty| -> $R:ty $body:block) => {{
        #[inline(always)]
        fn apply<const CARE: bool>($a: $A, $b: $B, $c: $C) -> $R $body
        struct This;
        impl Loop for This {
            #[inline(always)]
            unsafe fn run(dst: *mut u8, operands: [*const u8; 3], uniform: u32, chunks: usize) {
                // SAFETY: the same contract.
                unsafe { run(dst, operands, uniform, chunks, apply::<false>, apply::<true>) }
            }
        }
        Some(Routine {
            scalar: |a, b, c| apply::<true>(Lane::from_bits(a), Lane::from_bits(b), Lane::from_bits(c)).into_bits(),
            vector: $isa.loop_fn::<This>(),
        })
    }};
}

mod conversions;
mod halves;
mod modes;

/// The routine for `op` from a first operand of type `from` to a result of type `to`, if there is one.
pub fn find(isa: Isa, op: Pure, from: Type, to: Type) -> Option<Routine> {
    if op == Pure::Select {
        return match to.bits() {
            1 => {
                routine!(isa, |c: Packed, a: Packed, b: Packed| -> Packed { Packed(c.0 & a.0 | !c.0 & b.0) })
            }
            64 => routine!(isa, |c: bool, a: u64, b: u64| -> u64 { if c { a } else { b } }),
            _ => routine!(isa, |c: bool, a: u32, b: u32| -> u32 { if c { a } else { b } }),
        };
    }
    if let Some(routine) = modes::find(isa, op, from).or_else(|| halves::find(isa, op, from, to)) {
        return Some(routine);
    }
    match from {
        Type::I1 => truth(isa, op, to),
        Type::I8 => int8(isa, op, to).or_else(|| narrow(isa, op, to)),
        Type::I16 => int16(isa, op, to).or_else(|| narrow(isa, op, to)),
        Type::I32 => int32(isa, op, to).or_else(|| wide32(isa, op, to)).or_else(|| only32(isa, op)),
        Type::I64 | Type::Ptr => {
            int64(isa, op, to).or_else(|| wide64(isa, op, to)).or_else(|| only64(isa, op))
        }
        Type::F16 => None,
        Type::F32 => float32(isa, op, to).or_else(|| conversions::from_single(isa, op, to)),
        Type::F64 => float64(isa, op, to).or_else(|| conversions::from_double(isa, op, to)),
    }
}

fn truth(isa: Isa, op: Pure, to: Type) -> Option<Routine> {
    match (op, to) {
        (Pure::And, _) => routine!(isa, |a: Packed, b: Packed| -> Packed { Packed(a.0 & b.0) }),
        (Pure::Or, _) => routine!(isa, |a: Packed, b: Packed| -> Packed { Packed(a.0 | b.0) }),
        (Pure::Xor | Pure::Cmp(IntCmp::Ne), _) => {
            routine!(isa, |a: Packed, b: Packed| -> Packed { Packed(a.0 ^ b.0) })
        }
        (Pure::ZeroExtend, Type::I64) => routine!(isa, |a: bool| -> u64 { a.into() }),
        (Pure::ZeroExtend, _) => routine!(isa, |a: bool| -> u32 { a.into() }),
        (Pure::SignExtend, Type::I8) => routine!(isa, |a: bool| -> i8 { -i8::from(a) }),
        (Pure::SignExtend, Type::I16) => routine!(isa, |a: bool| -> i16 { -i16::from(a) }),
        (Pure::SignExtend, Type::I32) => routine!(isa, |a: bool| -> i32 { -i32::from(a) }),
        (Pure::SignExtend, Type::I64) => routine!(isa, |a: bool| -> i64 { -i64::from(a) }),
        _ => None,
    }
}

/// Narrow integers are held zero-extended, so the unsigned operations on 32 bits serve them too.
fn narrow(isa: Isa, op: Pure, to: Type) -> Option<Routine> {
    use {IntCmp::*, Pure::*};
    match op {
        And | Or | Xor | MinU | MaxU | Trunc | ZeroExtend | Cmp(Eq | Ne | LtU | LeU | GtU | GeU) => {
            wide32(isa, op, to)
        }
        IntToFloat { signed: false, .. } | CountOnes => wide32(isa, op, to),
        RemU => only32(isa, op),
        _ => None,
    }
}

macro_rules! integers {
    ($($name:ident: $U:ty, $S:ty;)*) => {$(
        fn $name(isa: Isa, op: Pure, to: Type) -> Option<Routine> {
            use {IntCmp::*, Pure::*};
            match (op, to) {
                (Add | PtrAdd, _) => routine!(isa, |a: $U, b: $U| -> $U { a.wrapping_add(b) }),
                (Sub, _) => routine!(isa, |a: $U, b: $U| -> $U { a.wrapping_sub(b) }),
                (Mul, _) => routine!(isa, |a: $U, b: $U| -> $U { a.wrapping_mul(b) }),
                (AddSatU, _) => routine!(isa, |a: $U, b: $U| -> $U { a.saturating_add(b) }),
                (AddSatS, _) => routine!(isa, |a: $S, b: $S| -> $S { a.saturating_add(b) }),
                (SubSatU, _) => routine!(isa, |a: $U, b: $U| -> $U { a.saturating_sub(b) }),
                (SubSatS, _) => routine!(isa, |a: $S, b: $S| -> $S { a.saturating_sub(b) }),
                (Shl, _) => routine!(isa, |a: $U, b: $U| -> $U { a.wrapping_shl(b as _) }),
                (ShrU, _) => routine!(isa, |a: $U, b: $U| -> $U { a.wrapping_shr(b as _) }),
                (ShrS, _) => routine!(isa, |a: $S, b: $U| -> $S { a.wrapping_shr(b as _) }),
                (MinS, _) => routine!(isa, |a: $S, b: $S| -> $S { a.min(b) }),
                (MaxS, _) => routine!(isa, |a: $S, b: $S| -> $S { a.max(b) }),
                (Cmp(LtS), _) => routine!(isa, |a: $S, b: $S| -> bool { a < b }),
                (Cmp(LeS), _) => routine!(isa, |a: $S, b: $S| -> bool { a <= b }),
                (Cmp(GtS), _) => routine!(isa, |a: $S, b: $S| -> bool { a > b }),
                (Cmp(GeS), _) => routine!(isa, |a: $S, b: $S| -> bool { a >= b }),
                (SignExtend, Type::I64) => routine!(isa, |a: $S| -> i64 { a as _ }),
                (SignExtend, Type::I32) => routine!(isa, |a: $S| -> i32 { a as _ }),
                (SignExtend, Type::I16) => routine!(isa, |a: $S| -> i16 { a as _ }),
                (IntToFloat { signed: true, rounding: Rounding::NearestEven }, Type::F32) => routine!(isa, |a: $S| -> f32 { a as _ }),
                (IntToFloat { signed: true, rounding: Rounding::NearestEven }, Type::F64) => routine!(isa, |a: $S| -> f64 { a as _ }),
                _ => None,
            }
        }
    )*};
}

integers! {
    int8: u8, i8;
    int16: u16, i16;
    int32: u32, i32;
    int64: u64, i64;
}

macro_rules! wide_integers {
    ($($name:ident: $U:ty;)*) => {$(
        fn $name(isa: Isa, op: Pure, to: Type) -> Option<Routine> {
            use {IntCmp::*, Pure::*, Rounding::NearestEven};
            match (op, to) {
                (And, _) => routine!(isa, |a: $U, b: $U| -> $U { a & b }),
                (Or, _) => routine!(isa, |a: $U, b: $U| -> $U { a | b }),
                (Xor, _) => routine!(isa, |a: $U, b: $U| -> $U { a ^ b }),
                (RotateLeft, _) => routine!(isa, |a: $U, b: $U| -> $U { a.rotate_left(b as _) }),
                (MinU, _) => routine!(isa, |a: $U, b: $U| -> $U { a.min(b) }),
                (MaxU, _) => routine!(isa, |a: $U, b: $U| -> $U { a.max(b) }),
                (LeadingZeros, _) => routine!(isa, |a: $U| -> $U { a.leading_zeros() as _ }),
                (TrailingZeros, _) => routine!(isa, |a: $U| -> $U { a.trailing_zeros() as _ }),
                (CountOnes, _) => routine!(isa, |a: $U| -> $U { a.count_ones() as _ }),
                (Cmp(Eq), _) => routine!(isa, |a: $U, b: $U| -> bool { a == b }),
                (Cmp(Ne), _) => routine!(isa, |a: $U, b: $U| -> bool { a != b }),
                (Cmp(LtU), _) => routine!(isa, |a: $U, b: $U| -> bool { a < b }),
                (Cmp(LeU), _) => routine!(isa, |a: $U, b: $U| -> bool { a <= b }),
                (Cmp(GtU), _) => routine!(isa, |a: $U, b: $U| -> bool { a > b }),
                (Cmp(GeU), _) => routine!(isa, |a: $U, b: $U| -> bool { a >= b }),
                (Trunc, Type::I1) => routine!(isa, |a: $U| -> bool { a & 1 != 0 }),
                (Trunc, Type::I8) => routine!(isa, |a: $U| -> u8 { a as _ }),
                (Trunc, Type::I16) => routine!(isa, |a: $U| -> u16 { a as _ }),
                (Trunc, Type::I32) => routine!(isa, |a: $U| -> u32 { a as _ }),
                (ZeroExtend, Type::I64) => routine!(isa, |a: $U| -> u64 { a as _ }),
                (IntToFloat { signed: false, rounding: NearestEven }, Type::F32) => routine!(isa, |a: $U| -> f32 { a as _ }),
                (IntToFloat { signed: false, rounding: NearestEven }, Type::F64) => routine!(isa, |a: $U| -> f64 { a as _ }),
                _ => None,
            }
        }
    )*};
}

wide_integers! {
    wide32: u32;
    wide64: u64;
}

/// Vector units have no integer division, but a double holds the quotient of 32-bit numbers closely enough
/// that cutting off its fraction is exact.
fn only32(isa: Isa, op: Pure) -> Option<Routine> {
    #[inline(always)]
    fn unsigned(a: u32, b: u32) -> u32 {
        // SAFETY: the divisor is at least 1, so the quotient is at most `a`.
        unsafe { (f64::from(a) / f64::from(b.max(1))).to_int_unchecked() }
    }
    #[inline(always)]
    fn signed(a: i32, b: i32) -> i32 {
        let (magnitude, sign) = (unsigned(a.unsigned_abs(), b.unsigned_abs()) as i32, (a ^ b) >> 31);
        (magnitude ^ sign).wrapping_sub(sign)
    }
    match op {
        Pure::DivU => {
            routine!(isa, |a: u32, b: u32| -> u32 { unsigned(a, b) | u32::from(b == 0).wrapping_neg() })
        }
        Pure::DivS => routine!(isa, |a: i32, b: i32| -> i32 { signed(a, b) | -i32::from(b == 0) }),
        Pure::RemU => {
            routine!(isa, |a: u32, b: u32| -> u32 { a.wrapping_sub(unsigned(a, b).wrapping_mul(b)) })
        }
        Pure::RemS => routine!(isa, |a: i32, b: i32| -> i32 { a.wrapping_sub(signed(a, b).wrapping_mul(b)) }),
        Pure::MulHiU => {
            routine!(isa, |a: u32, b: u32| -> u32 { ((u64::from(a) * u64::from(b)) >> 32) as u32 })
        }
        Pure::MulHiS => {
            routine!(isa, |a: i32, b: i32| -> i32 { ((i64::from(a) * i64::from(b)) >> 32) as i32 })
        }
        _ => None,
    }
}

/// These have no vector instructions, but a loop of their own still beats `eval`.
fn only64(isa: Isa, op: Pure) -> Option<Routine> {
    match op {
        Pure::DivU => routine!(isa, |a: u64, b: u64| -> u64 { a.checked_div(b).unwrap_or(u64::MAX) }),
        Pure::RemU => routine!(isa, |a: u64, b: u64| -> u64 { a.checked_rem(b).unwrap_or(a) }),
        Pure::DivS => routine!(isa, |a: i64, b: i64| -> i64 { if b == 0 { -1 } else { a.wrapping_div(b) } }),
        Pure::RemS => routine!(isa, |a: i64, b: i64| -> i64 { if b == 0 { a } else { a.wrapping_rem(b) } }),
        Pure::MulHiU => {
            routine!(isa, |a: u64, b: u64| -> u64 { ((u128::from(a) * u128::from(b)) >> 64) as u64 })
        }
        Pure::MulHiS => {
            routine!(isa, |a: i64, b: i64| -> i64 { ((i128::from(a) * i128::from(b)) >> 64) as i64 })
        }
        _ => None,
    }
}

macro_rules! floats {
    ($($name:ident: $F:ty, $U:ty, $settled:ident, $or:ident, $other:path, $Other:ty, $convert:ident;)*) => {$(
        fn $name(isa: Isa, op: Pure, to: Type) -> Option<Routine> {
            use Pure::*;
            const SIGN: $U = !(<$U>::MAX >> 1);
            /// Of two equal numbers, which may be zeros of either sign, `tie` picks the bits.
            #[inline(always)]
            fn pick(a: $F, b: $F, first: bool, tie: $U) -> $F {
                let picked = if first | b.is_nan() { a } else { b };
                if a == b { <$F>::from_bits(tie) } else { picked }
            }
            match (op, to) {
                (FAdd, _) => routine!(isa, |a: $F, b: $F| -> $F { $settled::<CARE>(a + b, [b, a, a]) }),
                (FSub, _) => routine!(isa, |a: $F, b: $F| -> $F { $settled::<CARE>(a - b, [b, a, a]) }),
                (FMul, _) => routine!(isa, |a: $F, b: $F| -> $F { $settled::<CARE>(a * b, [b, a, a]) }),
                (FDiv, _) => routine!(isa, |a: $F, b: $F| -> $F { $settled::<CARE>(a / b, [a, b, b]) }),
                (Fma, _) => routine!(isa, |a: $F, b: $F, c: $F| -> $F { $settled::<CARE>(a.mul_add(b, c), [b, c, a]) }),
                (Sqrt, _) => routine!(isa, |a: $F| -> $F { $settled::<CARE>(a.sqrt(), [a; 3]) }),
                (FMin, _) => routine!(isa, |a: $F, b: $F| -> $F { $settled::<CARE>(pick(a, b, a < b, a.to_bits() | b.to_bits()), [b, a, a]) }),
                (FMax, _) => routine!(isa, |a: $F, b: $F| -> $F { $settled::<CARE>(pick(a, b, a > b, a.to_bits() & b.to_bits()), [b, a, a]) }),
                (FNeg, _) => routine!(isa, |a: $U| -> $U { a ^ SIGN }),
                (FAbs, _) => routine!(isa, |a: $U| -> $U { a & !SIGN }),
                (CopySign, _) => routine!(isa, |a: $U, b: $U| -> $U { a & !SIGN | b & SIGN }),
                (Round(Rounding::NearestEven), _) => routine!(isa, |a: $F| -> $U { $or(a.round_ties_even(), a.to_bits()) }),
                (Round(Rounding::Zero), _) => routine!(isa, |a: $F| -> $U { $or(a.trunc(), a.to_bits()) }),
                (Round(Rounding::Up), _) => routine!(isa, |a: $F| -> $U { $or(a.ceil(), a.to_bits()) }),
                (Round(Rounding::Down), _) => routine!(isa, |a: $F| -> $U { $or(a.floor(), a.to_bits()) }),
                (FCmp(FloatCmp::EQ), _) => routine!(isa, |a: $F, b: $F| -> bool { a == b }),
                (FCmp(FloatCmp::NE), _) => routine!(isa, |a: $F, b: $F| -> bool { a != b }),
                (FCmp(FloatCmp::LT), _) => routine!(isa, |a: $F, b: $F| -> bool { a < b }),
                (FCmp(FloatCmp::LE), _) => routine!(isa, |a: $F, b: $F| -> bool { a <= b }),
                (FCmp(FloatCmp::GT), _) => routine!(isa, |a: $F, b: $F| -> bool { a > b }),
                (FCmp(FloatCmp::GE), _) => routine!(isa, |a: $F, b: $F| -> bool { a >= b }),
                (FCmp(FloatCmp::UNORDERED), _) => routine!(isa, |a: $F, b: $F| -> bool { a.is_nan() | b.is_nan() }),
                (FCmp(FloatCmp { less, equal, greater, unordered }), _) => match (less, equal, greater, unordered) {
                    (true, false, false, true) => routine!(isa, |a: $F, b: $F| -> bool { (a >= b) ^ true }),
                    (true, true, false, true) => routine!(isa, |a: $F, b: $F| -> bool { (a > b) ^ true }),
                    (false, false, true, true) => routine!(isa, |a: $F, b: $F| -> bool { (a <= b) ^ true }),
                    (false, true, true, true) => routine!(isa, |a: $F, b: $F| -> bool { (a < b) ^ true }),
                    (true, false, true, false) => routine!(isa, |a: $F, b: $F| -> bool { (a < b) | (a > b) }),
                    (false, true, false, true) => routine!(isa, |a: $F, b: $F| -> bool { !((a < b) | (a > b)) }),
                    (true, true, true, false) => routine!(isa, |a: $F, b: $F| -> bool { !(a.is_nan() | b.is_nan()) }),
                    _ => None,
                },
                (FloatToFloat(Rounding::NearestEven), $other) => routine!(isa, |a: $F| -> $Other { $convert(a) }),
                _ => None,
            }
        }
    )*};
}

floats! {
    float32: f32, u32, single, single_or, Type::F64, u64, widened;
    float64: f64, u64, double, double_or, Type::F32, u32, narrowed;
}

#[cfg(test)]
mod tests;
