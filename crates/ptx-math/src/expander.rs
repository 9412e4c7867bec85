//! The words that expansions are written in.

use smallvec::smallvec;
use warptape_ir::Pure::*;
use warptape_ir::*;

use crate::Form;
use crate::kind::{Kind, int};

pub struct Expander<'a, 'f> {
    pub builder: &'a mut Builder<'f>,
    pub form: &'a Form,
}

pub fn one(value: Value) -> Values {
    smallvec![value]
}

impl Expander<'_, '_> {
    pub fn opcode(&self) -> &'static str {
        self.form.opcode
    }

    pub fn has(&self, modifier: &str) -> bool {
        self.form.has(modifier)
    }

    /// What goes with the one of these modifiers that the form has.
    pub fn choose<T: Copy>(&self, choices: &[(&str, T)]) -> Option<T> {
        choices.iter().find(|choice| self.has(choice.0)).map(|choice| choice.1)
    }

    /// The first type among the modifiers.
    pub fn kind(&self) -> Kind {
        self.form.kinds[0]
    }

    /// One of two things, by the sign of the first type.
    pub fn by_sign<T>(&self, signed: T, unsigned: T) -> T {
        if self.kind().is_signed() { signed } else { unsigned }
    }

    pub fn type_of(&self, value: Value) -> Type {
        self.builder.type_of(value)
    }

    pub fn known(&self, value: Value) -> Option<u64> {
        self.builder.function.constant(value)
    }

    pub fn constant(&mut self, ty: Type, bits: u64) -> Value {
        self.builder.constant(ty, bits)
    }

    /// A constant of the type of `value`.
    pub fn like(&mut self, value: Value, bits: u64) -> Value {
        self.constant(self.type_of(value), bits)
    }

    /// A number of the float type of `value`.
    pub fn float_like(&mut self, value: Value, number: f64) -> Value {
        let is_single = self.type_of(value) == Type::F32;
        self.like(value, if is_single { (number as f32).to_bits().into() } else { number.to_bits() })
    }

    /// Immediate operands are folded at once, so that a shift or a field at a fixed place is short from the
    /// start, and so are the shadows that checks give it.
    pub fn to(&mut self, op: Pure, args: &[Value], ty: Type) -> Value {
        let known = [0, 1, 2].map(|at| args.get(at).map_or(Some(0), |&arg| self.known(arg)));
        match (op, known) {
            (Select, [Some(condition), ..]) => args[if condition != 0 { 1 } else { 2 }],
            (_, [Some(a), Some(b), Some(c)]) if !ty.is_float() => {
                self.constant(ty, eval(op, self.type_of(args[0]), ty, [a, b, c]))
            }
            (Shl | ShrU | ShrS | RotateLeft | Or | Xor, [_, Some(0), _]) => args[0],
            _ => self.builder.value(Op::Pure(op), args, ty),
        }
    }

    /// An operation that is no conversion.
    pub fn op(&mut self, op: Pure, args: &[Value]) -> Value {
        let ty = if matches!(op, Cmp(_) | FCmp(_)) { Type::I1 } else { self.type_of(args[args.len() - 1]) };
        self.to(op, args, ty)
    }

    pub fn with(&mut self, op: Pure, value: Value, bits: u64) -> Value {
        let constant = self.like(value, bits);
        self.op(op, &[value, constant])
    }

    pub fn with_float(&mut self, op: Pure, value: Value, number: f64) -> Value {
        let constant = self.float_like(value, number);
        self.op(op, &[value, constant])
    }

    pub fn not(&mut self, value: Value) -> Value {
        self.with(Xor, value, u64::MAX)
    }

    pub fn negate(&mut self, value: Value) -> Value {
        let zero = self.like(value, 0);
        self.op(Sub, &[zero, value])
    }

    pub fn select(&mut self, condition: Value, set: Value, clear: Value) -> Value {
        self.op(Select, &[condition, set, clear])
    }

    /// `value` where `condition` holds, and elsewhere a constant.
    pub fn or_else(&mut self, condition: Value, value: Value, bits: u64) -> Value {
        let other = self.like(value, bits);
        self.select(condition, value, other)
    }

    pub fn is_nan(&mut self, value: Value) -> Value {
        self.op(FCmp(FloatCmp::UNORDERED), &[value, value])
    }

    /// Nothing, if `value` has that type already.
    pub fn convert(&mut self, op: Pure, value: Value, ty: Type) -> Value {
        if self.type_of(value) == ty { value } else { self.to(op, &[value], ty) }
    }

    pub fn bits_of(&mut self, value: Value) -> Value {
        self.convert(Bitcast, value, self.type_of(value).as_int())
    }

    pub fn resize(&mut self, value: Value, signed: bool, ty: Type) -> Value {
        let extend = if signed { SignExtend } else { ZeroExtend };
        self.convert(if ty.bits() < self.type_of(value).bits() { Trunc } else { extend }, value, ty)
    }

    /// One element, or two side by side.
    pub fn join(&mut self, elements: &[Value]) -> Value {
        match *elements {
            [element] => element,
            _ => self.to(Join, elements, int(2 * self.type_of(elements[0]).bits())),
        }
    }

    /// The `index`th run of `bits` bits of a word, extended to a word.
    pub fn part(&mut self, word: Value, bits: u32, index: u32, signed: bool) -> Value {
        let lowered = self.with(ShrU, word, (bits * index).into());
        let part = self.resize(lowered, false, int(bits));
        self.resize(part, signed, Type::I32)
    }

    /// `word`, with its `index`th run of `bits` bits replaced by the lowest of `part`.
    pub fn put(&mut self, word: Value, bits: u32, index: u32, part: Value) -> Value {
        let (mask, place) = ((1 << bits) - 1, u64::from(bits * index));
        let (rest, part) = (self.with(And, word, !(mask << place)), self.with(And, part, mask));
        let moved = self.with(RotateLeft, part, place);
        self.op(Or, &[moved, rest])
    }

    /// A signed number, limited to the range of `kind`.
    pub fn clamp(&mut self, value: Value, kind: Kind) -> Value {
        let (least, most) = kind.range();
        let raised = self.with(MaxS, value, least as u64);
        self.with(MinS, raised, most as u64)
    }

    /// A result that is meant to wrap. The mask tells the `overflow` check so, and is then optimised away.
    pub fn wrapped(&mut self, value: Value) -> Value {
        self.with(And, value, u64::MAX)
    }
}
