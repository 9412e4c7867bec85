//! Shorthand over the IR's builder. Its methods take `&self`, so that a formula nests as it is written.

use std::cell::{RefCell, RefMut};

use warptape_ir::*;

pub struct Emitter<'a, 'f>(RefCell<&'a mut Builder<'f>>);

impl<'a, 'f> Emitter<'a, 'f> {
    pub fn new(builder: &'a mut Builder<'f>) -> Self {
        Self(RefCell::new(builder))
    }

    fn builder(&self) -> RefMut<'_, &'a mut Builder<'f>> {
        self.0.borrow_mut()
    }

    pub fn type_of(&self, value: Value) -> Type {
        self.builder().type_of(value)
    }

    pub fn known(&self, value: Value) -> Option<u64> {
        self.builder().function.constant(value)
    }

    pub fn constant(&self, ty: Type, bits: u64) -> Value {
        self.builder().constant(ty, bits)
    }

    /// An integer of the type of `like`.
    pub fn int(&self, like: Value, number: i64) -> Value {
        self.constant(self.type_of(like), number as u64)
    }

    /// The nearest float of the type of `like`.
    pub fn float(&self, like: Value, number: f64) -> Value {
        let ty = self.type_of(like);
        self.constant(ty, float_bits(ty, number))
    }

    pub fn emit(&self, op: Op, args: &[Value], results: &[Type]) -> Vec<Value> {
        self.builder().emit(op, args, results).to_vec()
    }

    pub fn op<const N: usize>(&self, op: Pure, args: [Value; N]) -> Value {
        self.builder().pure(op, &args)
    }

    pub fn cmp(&self, how: IntCmp, a: Value, b: Value) -> Value {
        self.op(Pure::Cmp(how), [a, b])
    }

    pub fn fcmp(&self, how: FloatCmp, a: Value, b: Value) -> Value {
        self.op(Pure::FCmp(how), [a, b])
    }

    pub fn select(&self, condition: Value, then: Value, otherwise: Value) -> Value {
        self.op(Pure::Select, [condition, then, otherwise])
    }

    pub fn convert(&self, op: Pure, value: Value, to: Type) -> Value {
        self.builder().convert(op, value, to)
    }

    pub fn resize(&self, value: Value, signed: bool, to: Type) -> Value {
        self.builder().resize(value, signed, to)
    }

    /// The same bits as an integer.
    pub fn bits(&self, value: Value) -> Value {
        let ty = self.type_of(value);
        self.convert(Pure::Bitcast, value, Type::int(ty.bits()).unwrap_or(ty))
    }

    pub fn is_nonzero(&self, value: Value) -> Value {
        self.cmp(IntCmp::Ne, value, self.int(value, 0))
    }

    pub fn top_bit(&self, value: Value) -> Value {
        let value = self.bits(value);
        self.cmp(IntCmp::LtS, value, self.int(value, 0))
    }

    pub fn is_nan(&self, value: Value) -> Value {
        self.fcmp(FloatCmp::UNORDERED, value, value)
    }

    pub fn is_infinite(&self, value: Value) -> Value {
        self.fcmp(FloatCmp::EQ, self.op(Pure::FAbs, [value]), self.float(value, f64::INFINITY))
    }

    /// `values`, which are at least one, combined from the left.
    pub fn fold(&self, op: Pure, values: impl IntoIterator<Item = Value>) -> Value {
        values.into_iter().reduce(|a, b| self.op(op, [a, b])).expect("an argument has a component")
    }

    /// `pointer + index * bytes`
    pub fn offset(&self, pointer: Value, index: Value, bytes: usize) -> Value {
        self.op(Pure::PtrAdd, [pointer, self.op(Pure::Mul, [index, self.int(index, bytes as i64)])])
    }

    pub fn load(&self, access: Access, pointer: Value, ty: Type, count: usize) -> Vec<Value> {
        self.emit(Op::Load(access), &[pointer], &vec![ty; count])
    }

    pub fn store(&self, access: Access, pointer: Value, values: &[Value]) {
        self.emit(Op::Store(access), &[&[pointer], values].concat(), &[]);
    }

    /// Runs `body` for the case that `value` has; for each case on a branch of its own, if that is not known
    /// yet. A value that is no case is named as `what`.
    pub fn switch<T: Copy>(
        &self,
        value: Value,
        what: &str,
        cases: &[(u64, T)],
        results: &[Type],
        body: impl Fn(T) -> Vec<Value>,
    ) -> Vec<Value> {
        self.branch(value, cases, results, |case| match case {
            Some(case) => body(case),
            None => self.emit(Op::Unsupported(what.into()), &[], results),
        })
    }

    /// As [`Self::switch`], where `body` also takes a value that is no case.
    pub fn branch<T: Copy>(
        &self,
        value: Value,
        cases: &[(u64, T)],
        results: &[Type],
        body: impl Fn(Option<T>) -> Vec<Value>,
    ) -> Vec<Value> {
        if let Some(known) = self.known(value) {
            return body(cases.iter().find(|(bits, _)| *bits == known).map(|&(_, case)| case));
        }
        let start = self.builder().block;
        let after = self.new_block();
        let arm = |case| {
            let block = self.new_block();
            self.builder().block = block;
            let args = body(case);
            self.builder().end(Terminator::Jump(Edge { to: after, args }));
            Edge::from(block)
        };
        let cases = cases.iter().map(|&(bits, case)| (bits, arm(Some(case)))).collect();
        let default = arm(None);
        self.builder().block = start;
        self.leave(Terminator::Switch { value, cases, default }, after);
        results.iter().map(|&ty| self.builder().add_param(after, ty)).collect()
    }

    /// Runs one of the two.
    pub fn either(
        &self,
        condition: Value,
        results: &[Type],
        then: impl Fn() -> Vec<Value>,
        otherwise: impl Fn() -> Vec<Value>,
    ) -> Vec<Value> {
        let [yes, no, after] = [(); 3].map(|()| self.new_block());
        self.leave(Terminator::Branch { condition, then: yes.into(), otherwise: no.into() }, yes);
        self.leave(Terminator::Jump(Edge { to: after, args: then() }), no);
        self.leave(Terminator::Jump(Edge { to: after, args: otherwise() }), after);
        results.iter().map(|&ty| self.builder().add_param(after, ty)).collect()
    }

    /// `from[index]`, or the first of them for an index that is too large.
    pub fn pick(&self, index: Value, from: &[Value]) -> Value {
        (1..from.len()).fold(from[0], |otherwise, at| {
            self.select(self.cmp(IntCmp::Eq, index, self.int(index, at as i64)), from[at], otherwise)
        })
    }

    pub fn when(&self, condition: Value, body: impl FnOnce()) {
        let (then, after) = (self.new_block(), self.new_block());
        self.leave(Terminator::Branch { condition, then: then.into(), otherwise: after.into() }, then);
        body();
        self.leave(Terminator::Jump(after.into()), after);
    }

    /// `for (index = start; index < end; index += step) body(index)`, unsigned.
    pub fn repeat(&self, start: Value, end: Value, step: Value, body: impl FnOnce(Value)) {
        let (head, then, after) = (self.new_block(), self.new_block(), self.new_block());
        let ty = self.type_of(start);
        let index = self.builder().add_param(head, ty);
        self.leave(Terminator::Jump(Edge { to: head, args: vec![start] }), head);
        let condition = self.cmp(IntCmp::LtU, index, end);
        self.leave(Terminator::Branch { condition, then: then.into(), otherwise: after.into() }, then);
        body(index);
        let next = self.op(Pure::Add, [index, step]);
        self.leave(Terminator::Jump(Edge { to: head, args: vec![next] }), after);
    }

    fn new_block(&self) -> BlockId {
        self.builder().new_block()
    }

    /// Ends the current block, and goes on in `next`.
    fn leave(&self, end: Terminator, next: BlockId) {
        let mut builder = self.builder();
        builder.end(end);
        builder.block = next;
    }
}

pub fn float_bits(ty: Type, number: f64) -> u64 {
    match ty {
        Type::F16 | Type::F32 => {
            eval(Pure::FloatToFloat(Rounding::NearestEven), Type::F64, ty, [number.to_bits(), 0, 0])
        }
        _ => number.to_bits(),
    }
}

/// The bits of a float's fraction.
pub fn fraction_bits(ty: Type) -> u32 {
    match ty {
        Type::F16 => 10,
        Type::F32 => 23,
        _ => 52,
    }
}

/// The least and the greatest value of an integer type.
pub fn range(scalar: Scalar) -> (i128, i128) {
    let all = i128::from(scalar.ty.mask());
    if scalar.signed { (-(all / 2) - 1, all / 2) } else { (0, all) }
}

/// The operations that give the lesser and the greater of two values.
pub fn min_max(scalar: Scalar) -> (Pure, Pure) {
    match (scalar.ty.is_float(), scalar.signed) {
        (true, _) => (Pure::FMin, Pure::FMax),
        (false, true) => (Pure::MinS, Pure::MaxS),
        (false, false) => (Pure::MinU, Pure::MaxU),
    }
}

/// The operation that atomics and collectives call `word`.
pub fn combiner(word: &str, scalar: Scalar) -> Option<Pure> {
    Some(match (word, scalar.ty.is_float()) {
        ("min", _) => min_max(scalar).0,
        ("max", _) => min_max(scalar).1,
        ("add", true) => Pure::FAdd,
        ("sub", true) => Pure::FSub,
        ("add", false) => Pure::Add,
        ("sub", false) => Pure::Sub,
        ("and", false) => Pure::And,
        ("or", false) => Pure::Or,
        ("xor", false) => Pure::Xor,
        _ => return None,
    })
}
