//! Float arithmetic. The 16-bit formats are computed as `F32`, which has more than twice their digits.

use warptape_ir::Pure::*;
use warptape_ir::Rounding::*;
use warptape_ir::*;

use crate::expander::{Expander, one};
use crate::kind::{Class, Kind, int};
use crate::table::{Family, family};

pub const FAMILIES: &[Family] = &[
    family("add|sub|mul {RND} {ftz} {sat} f32: A = A A", basic),
    family("add|sub|mul {RND} f64: A = A A", basic),
    family("add|sub|mul {rn} {ftz} {sat} HALF: A = A A", basic),
    family("add|sub|mul {rn} BRAIN: A = A A", basic),
    family("fma RND {ftz} {sat} f32: A = A A A", basic),
    family("fma RND f64: A = A A A", basic),
    // Before PTX 3.2 it needed no rounding mode.
    family("mad {RND} {ftz} {sat} f32: A = A A A", basic),
    family("mad RND f64: A = A A A", basic),
    family("fma rn {ftz} {sat|relu} HALF: A = A A A", basic),
    family("fma rn {relu} BRAIN: A = A A A", basic),
    family("fma rn oob {relu} HALF|BRAIN: A = A A A", basic),
    family("div RND|approx|full {ftz} f32: A = A A", basic),
    family("div RND f64: A = A A", basic),
    family("rcp|sqrt RND|approx {ftz} f32: A = A", basic),
    family("rcp|sqrt RND f64: A = A", basic),
    family("rsqrt|sin|cos|lg2|ex2 approx {ftz} f32: A = A", quick),
    family("ex2 approx HALF: A = A", quick),
    family("ex2 approx ftz BRAIN: A = A", quick),
    family("tanh approx f32|HALF|BRAIN: A = A", quick),
    family("rsqrt approx f64: A = A", |e, x| one(inverse(e, x[0]))),
    family("rcp|rsqrt approx ftz f64: A = A", coarse_inverse),
    family("neg|abs {ftz} f32|HALF: A = A", sign),
    family("neg|abs f64|BRAIN: A = A", sign),
    family("copysign f32|f64: A = A A", |e, x| one(e.op(CopySign, &[x[1], x[0]]))),
    family("min|max {ftz} {NaN} f32|HALF: A = A A", extreme),
    family("min|max {ftz} {NaN} xorsign abs f32|HALF: A = A A", extreme),
    family("min|max {NaN} BRAIN: A = A A", extreme),
    family("min|max {NaN} xorsign abs BRAIN: A = A A", extreme),
    family("min|max f64: A = A A", extreme),
];

impl Expander<'_, '_> {
    pub fn rounding(&self) -> Rounding {
        let modes = [("rz", Zero), ("rm", Down), ("rp", Up), ("rzi", Zero), ("rmi", Down), ("rpi", Up)];
        self.choose(&modes).unwrap_or(NearestEven)
    }

    /// An element of an operand, as an `F32` or an `F64`.
    pub fn element(&mut self, kind: Kind, operand: Value, index: u32) -> Value {
        let Class::Small(format) = kind.class else { return operand };
        self.to(Decode { format, index: index as u8 }, &[operand], Type::F32)
    }

    pub fn encode(&mut self, kind: Kind, value: Value, rounding: Rounding) -> Value {
        let Class::Small(format) = kind.class else { return value };
        self.to(Encode(format, rounding), &[value], int(kind.bits))
    }

    /// An element of this kind, under `.ftz` if the form has it.
    pub fn flushed(&mut self, kind: Kind, value: Value) -> Value {
        if !self.has("ftz") || kind.is_int() || kind.bits == 64 {
            value
        } else if kind.class == Class::Small(Format::F16) {
            self.zero_below(value, LEAST_NORMAL_HALF)
        } else {
            self.op(Flush, &[value])
        }
    }

    fn zero_below(&mut self, value: Value, least: f64) -> Value {
        let (size, zero) = (self.op(FAbs, &[value]), self.like(value, 0));
        let (is_tiny, zero) =
            (self.with_float(FCmp(FloatCmp::LT), size, least), self.op(CopySign, &[zero, value]));
        self.select(is_tiny, zero, value)
    }

    /// A result under `.sat` or `.relu`, if the form has one.
    pub fn limited(&mut self, value: Value) -> Value {
        if self.has("sat") {
            let raised = self.with(FMax, value, 0);
            self.with_float(FMin, raised, 1.0)
        } else if self.has("relu") {
            let (is_negative, zero) = (self.with(FCmp(FloatCmp::LE), value, 0), self.like(value, 0));
            self.select(is_negative, zero, value)
        } else {
            value
        }
    }

    /// Of the `F32` on each side of a result, the odd one. To round that again is to round only once.
    pub fn round_to_odd(&mut self, compute: impl Fn(&mut Self, Rounding) -> Value) -> Value {
        let (below, above) = (compute(self, Down), compute(self, Up));
        let bits = self.bits_of(below);
        let is_odd = self.resize(bits, false, Type::I1);
        self.select(is_odd, below, above)
    }

    /// The bits of an element, with its sign in the highest.
    fn raw(&mut self, operand: Value, index: u32) -> Value {
        let kind = self.kind();
        let class = if kind.bits == 16 { Class::Small(Format::BF16) } else { kind.class };
        let element = self.element(Kind { class, ..kind }, operand, index);
        self.bits_of(element)
    }

    /// Computes each element of the result from those of the operands and its index. `compute` flushes an
    /// `F32` itself.
    fn each(&mut self, x: &[Value], compute: impl Fn(&mut Self, &[Value], u32) -> Value) -> Values {
        let kind = self.kind();
        let is_half = kind.class == Class::Small(Format::F16);
        let element = |index| {
            let operand = |&operand: &Value| {
                let element = self.element(kind, operand, index);
                if is_half { self.flushed(kind, element) } else { element }
            };
            let operands: Values = x.iter().map(operand).collect();
            let mut result = compute(self, &operands, index);
            if is_half && self.has("ftz") {
                // What is less does not round up to a normal number.
                result = self.zero_below(result, LEAST_NORMAL_HALF * (1.0 - 1.0 / 4096.0));
            }
            let result = self.limited(result);
            self.encode(kind, result, NearestEven)
        };
        let elements: Values = (0..kind.count).map(element).collect();
        one(self.join(&elements))
    }

    fn rounded(&mut self, op: Basic, rounding: Rounding, args: &[Value]) -> Value {
        let flush = self.has("ftz") && self.kind().class == Class::Float;
        self.op(
            if flush || rounding != NearestEven { Rounded { op, rounding, flush } } else { op.plain() },
            args,
        )
    }
}

const LEAST_NORMAL_HALF: f64 = 1.0 / 16384.0;
/// The NaN that stands for an element outside a tensor. As a factor under `.oob`, it makes the result zero.
const OUT_OF_BOUNDS: u64 = 0x7ff7;

/// The approximate ones among these are rounded correctly.
fn basic(e: &mut Expander, operands: &[Value]) -> Values {
    let rounding = e.rounding();
    e.each(operands, |e, x, index| match e.opcode() {
        "add" => e.rounded(Basic::Add, rounding, x),
        "sub" => e.rounded(Basic::Sub, rounding, x),
        "mul" => e.rounded(Basic::Mul, rounding, x),
        "sqrt" => e.rounded(Basic::Sqrt, rounding, x),
        "rcp" => {
            let one = e.float_like(x[0], 1.0);
            e.rounded(Basic::Div, rounding, &[one, x[0]])
        }
        "div" if e.has("approx") => {
            // The reciprocal that it multiplies by is zero where it would be subnormal.
            let (size, infinity) = (e.op(FAbs, &[x[1]]), e.float_like(x[1], f64::INFINITY));
            let is_huge = e.with_float(FCmp(FloatCmp::GT), size, 1.0 / f64::from(f32::MIN_POSITIVE));
            let infinity = e.op(CopySign, &[infinity, x[1]]);
            let divisor = e.select(is_huge, infinity, x[1]);
            e.rounded(Basic::Div, rounding, &[x[0], divisor])
        }
        "div" => e.rounded(Basic::Div, rounding, x),
        _ if e.kind().class == Class::Float => e.rounded(Basic::Fma, rounding, x),
        _ => {
            let result = e.round_to_odd(|e, rounding| e.rounded(Basic::Fma, rounding, x));
            operands[..if e.has("oob") { 2 } else { 0 }].iter().fold(result, |result, &factor| {
                let bits = e.raw(factor, index);
                let size = e.with(And, bits, 0x7fff_0000);
                let is_inside = e.with(Cmp(IntCmp::Ne), size, OUT_OF_BOUNDS << 16);
                e.or_else(is_inside, result, 0)
            })
        }
    })
}

fn quick(e: &mut Expander, x: &[Value]) -> Values {
    let function = match e.opcode() {
        "rsqrt" => QuickFn::Rsqrt,
        "sin" => QuickFn::Sin,
        "cos" => QuickFn::Cos,
        "lg2" => QuickFn::Log2,
        "ex2" => QuickFn::Exp2,
        _ => QuickFn::Tanh,
    };
    e.each(x, |e, x, _| e.op(Quick { function, flush: e.has("ftz") }, x))
}

/// The reciprocal of a double, or for `rsqrt` of its root.
fn inverse(e: &mut Expander, value: Value) -> Value {
    let divisor = if e.opcode() == "rsqrt" { e.op(Sqrt, &[value]) } else { value };
    let one = e.float_like(value, 1.0);
    e.op(FDiv, &[one, divisor])
}

/// It reads and writes only the upper word of a double.
fn coarse_inverse(e: &mut Expander, x: &[Value]) -> Values {
    let coarse = |e: &mut Expander, value| {
        let bits = e.bits_of(value);
        let upper = e.with(And, bits, u64::MAX << 32);
        let upper = e.convert(Bitcast, upper, Type::F64);
        e.zero_below(upper, f64::MIN_POSITIVE)
    };
    let operand = coarse(e, x[0]);
    let inverse = inverse(e, operand);
    let (result, is_nan, nan) = (coarse(e, inverse), e.is_nan(inverse), e.like(inverse, 0x7fff_ffff << 32));
    one(e.select(is_nan, nan, result))
}

/// A GPU does these with its adder, which shows in what becomes of a NaN.
fn sign(e: &mut Expander, x: &[Value]) -> Values {
    e.each(x, |e, x, _| {
        let zero = e.float_like(x[0], -0.0);
        if e.opcode() == "abs" && e.kind().bits == 64 {
            let negated = e.op(FSub, &[zero, x[0]]);
            return e.op(FMax, &[x[0], negated]);
        }
        let (op, operand) =
            if e.opcode() == "neg" { (Basic::Sub, x[0]) } else { (Basic::Add, e.op(FAbs, x)) };
        e.rounded(op, NearestEven, &[zero, operand])
    })
}

fn extreme(e: &mut Expander, whole: &[Value]) -> Values {
    e.each(whole, |e, x, index| {
        let operands = [x[0], x[1]].map(|operand| {
            let operand = if e.kind().class == Class::Float { e.flushed(e.kind(), operand) } else { operand };
            if e.has("abs") { e.op(FAbs, &[operand]) } else { operand }
        });
        let mut result = e.op(if e.opcode() == "min" { FMin } else { FMax }, &operands);
        if e.has("xorsign") {
            let signs = [whole[0], whole[1]].map(|operand| e.raw(operand, index));
            let sign = e.op(Xor, &signs);
            let sign = e.convert(Bitcast, sign, Type::F32);
            let (signed, is_nan) = (e.op(CopySign, &[result, sign]), e.is_nan(result));
            result = e.select(is_nan, result, signed);
        }
        if e.has("NaN") {
            let (either, nan) = (e.op(FCmp(FloatCmp::UNORDERED), x), e.op(FAdd, x));
            result = e.select(either, nan, result);
        }
        result
    })
}
