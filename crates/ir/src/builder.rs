//! Appends instructions to a function. It checks nothing: [`validate`](crate::validate) does.

use rustc_hash::FxHashMap;

use crate::*;

pub struct Builder<'f> {
    pub function: &'f mut Function,
    /// Where new instructions go.
    pub block: BlockId,
    /// The site that new instructions get.
    pub site: SiteId,
    constants: FxHashMap<ValueInfo, Value>,
}

impl<'f> Builder<'f> {
    /// Starts at the end of the entry block, and makes one if there is none.
    pub fn new(function: &'f mut Function, site: SiteId) -> Self {
        let mut builder = Self { function, block: Function::ENTRY, site, constants: FxHashMap::default() };
        if builder.function.blocks.is_empty() {
            builder.new_block();
        }
        builder
    }

    /// A block that traps until it is given another end.
    pub fn new_block(&mut self) -> BlockId {
        let block =
            Block { params: Vec::new(), insts: Vec::new(), end: Terminator::Trap, end_site: self.site };
        self.function.blocks.push(block)
    }

    pub fn add_param(&mut self, block: BlockId, ty: Type) -> Value {
        let value = self.computed(ty);
        self.function.blocks[block].params.push(value);
        value
    }

    pub fn end(&mut self, end: Terminator) {
        let block = &mut self.function.blocks[self.block];
        block.end = end;
        block.end_site = self.site;
    }

    pub fn type_of(&self, value: Value) -> Type {
        self.function.type_of(value)
    }

    /// The constant with the low bits of `bits`.
    pub fn constant(&mut self, ty: Type, bits: u64) -> Value {
        self.interned(ValueInfo { ty, kind: ValueKind::Const(bits & ty.mask()) })
    }

    pub fn undefined(&mut self, ty: Type) -> Value {
        self.interned(ValueInfo { ty, kind: ValueKind::Undefined(None) })
    }

    pub fn emit(&mut self, op: Op, args: &[Value], results: &[Type]) -> Values {
        let results: Values = results.iter().map(|&ty| self.computed(ty)).collect();
        let inst = Inst { op, args: args.into(), results: results.clone(), site: self.site };
        self.function.blocks[self.block].insts.push(inst);
        results
    }

    /// An instruction with one result.
    pub fn value(&mut self, op: Op, args: &[Value], result: Type) -> Value {
        self.emit(op, args, &[result])[0]
    }

    /// An operation whose result type follows from its operands: any but a conversion.
    pub fn pure(&mut self, op: Pure, args: &[Value]) -> Value {
        use MathFn::*;
        let result = match op {
            Pure::Cmp(_) | Pure::FCmp(_) => Type::I1,
            Pure::Select => self.type_of(args[1]),
            Pure::Math(FrexpExponent | Ilogb | LgammaSign | RemquoQuotient) => Type::I32,
            _ => self.type_of(args[0]),
        };
        self.value(Op::Pure(op), args, result)
    }

    /// A conversion; nothing, if `value` has that type already.
    pub fn convert(&mut self, op: Pure, value: Value, to: Type) -> Value {
        if self.type_of(value) == to { value } else { self.value(Op::Pure(op), &[value], to) }
    }

    /// An integer, cut or extended to `to`.
    pub fn resize(&mut self, value: Value, signed: bool, to: Type) -> Value {
        let op = match (to.bits() < self.type_of(value).bits(), signed) {
            (true, _) => Pure::Trunc,
            (false, true) => Pure::SignExtend,
            (false, false) => Pure::ZeroExtend,
        };
        self.convert(op, value, to)
    }

    fn computed(&mut self, ty: Type) -> Value {
        self.function.values.push(ValueInfo { ty, kind: ValueKind::Computed })
    }

    fn interned(&mut self, info: ValueInfo) -> Value {
        *self.constants.entry(info).or_insert_with(|| self.function.values.push(info))
    }
}
