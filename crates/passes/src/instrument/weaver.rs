//! The walk that all probes share: it carries shadows along edges, and leaves the rest to a [`Rules`].

use warptape_ir::Pure::*;
use warptape_ir::*;

use super::Sighting;
use crate::editor::{Editor, inst};

/// How a probe's shadows of `N` values follow from the kernel's instructions.
pub trait Rules<const N: usize> {
    fn types(ty: Type) -> [Type; N];
    /// Whether a block's parameter can have any shadow but zeros.
    fn follows(&self, _param: Value) -> bool {
        true
    }
    fn begin(&mut self, _weaver: &mut Weaver<N>, _id: BlockId, _params: &[Value]) {}
    /// Must [`Weaver::keep`] the instruction.
    fn inst(&mut self, weaver: &mut Weaver<N>, inst: &Inst);
    fn end(&mut self, _weaver: &mut Weaver<N>, _id: BlockId, _end: &Terminator) {}
}

pub struct Weaver<'a, const N: usize> {
    pub editor: &'a mut Editor,
    pub site: SiteId,
    types: fn(Type) -> [Type; N],
    shadows: Arena<Value, Option<[Value; N]>>,
    out: Vec<Inst>,
}

/// `given` are the shadows of values that no instruction computes.
pub fn weave<const N: usize, R: Rules<N>>(editor: &mut Editor, rules: &mut R, given: &[(Value, [Value; N])]) {
    let shadows = editor.per_value(None);
    let mut weaver = Weaver { editor, site: SiteId(0), types: R::types, shadows, out: Vec::new() };
    given.iter().for_each(|&(value, shadow)| weaver.set(value, shadow));
    let params: Arena<BlockId, Vec<Value>> =
        weaver.editor.function.blocks.values().map(|block| block.params.clone()).collect();
    // In reverse post-order, a value has its shadow before any use.
    for id in params.ids() {
        let mut block = weaver.editor.take_block(id);
        for &param in params[id].iter().filter(|&&param| id != Function::ENTRY && rules.follows(param)) {
            let shadow = R::types(weaver.type_of(param)).map(|ty| weaver.editor.computed(ty));
            block.params.extend(shadow);
            weaver.set(param, shadow);
        }
        weaver.site = block.insts.first().map_or(block.end_site, |inst| inst.site);
        rules.begin(&mut weaver, id, &params[id]);
        for inst in &block.insts {
            weaver.site = inst.site;
            rules.inst(&mut weaver, inst);
        }
        weaver.site = block.end_site;
        rules.end(&mut weaver, id, &block.end);
        for edge in block.end.edges_mut() {
            for (index, _) in params[edge.to].iter().enumerate().filter(|&(_, &param)| rules.follows(param)) {
                edge.args.extend(weaver.shadow(edge.args[index]));
            }
        }
        weaver.editor.function.blocks[id] = Block { insts: std::mem::take(&mut weaver.out), ..block };
    }
}

impl<const N: usize> Weaver<'_, N> {
    pub fn shadow(&mut self, value: Value) -> [Value; N] {
        self.shadows[value]
            .unwrap_or_else(|| (self.types)(self.type_of(value)).map(|ty| self.constant(ty, 0)))
    }

    pub fn set(&mut self, value: Value, shadow: [Value; N]) {
        self.shadows[value] = Some(shadow);
    }

    /// Whether the shadow is zeros whatever happens.
    pub fn is_clean(&self, value: Value) -> bool {
        self.shadows[value].is_none()
    }

    pub fn keep(&mut self, inst: &Inst) {
        self.out.push(inst.clone());
    }

    pub fn type_of(&self, value: Value) -> Type {
        self.editor.type_of(value)
    }

    pub fn constant(&mut self, ty: Type, bits: u64) -> Value {
        self.editor.constant(ty, bits)
    }

    pub fn emit(&mut self, op: Op, args: &[Value], results: &[Type]) -> Values {
        let results: Values = results.iter().map(|&ty| self.editor.computed(ty)).collect();
        self.out.push(inst(op, args, &results, self.site));
        results
    }

    /// An operation that is no conversion.
    pub fn op(&mut self, op: Pure, args: &[Value]) -> Value {
        let ty = if matches!(op, Cmp(_) | FCmp(_)) { Type::I1 } else { self.type_of(args[args.len() - 1]) };
        self.emit(Op::Pure(op), args, &[ty])[0]
    }

    /// `op` on a value and a constant of its type.
    pub fn with(&mut self, op: Pure, value: Value, bits: u64) -> Value {
        let constant = self.constant(self.type_of(value), bits);
        self.op(op, &[value, constant])
    }

    pub fn not(&mut self, value: Value) -> Value {
        self.with(Xor, value, u64::MAX)
    }

    pub fn is_nonzero(&mut self, value: Value) -> Value {
        if self.type_of(value) == Type::I1 { value } else { self.with(Cmp(IntCmp::Ne), value, 0) }
    }

    /// `value` where `condition` holds, and zero elsewhere.
    pub fn only_if(&mut self, condition: Value, value: Value) -> Value {
        let zero = self.constant(self.type_of(value), 0);
        self.op(Select, &[condition, value, zero])
    }

    /// Nothing, if `value` has that type already.
    pub fn convert(&mut self, op: Pure, value: Value, to: Type) -> Value {
        if self.type_of(value) == to { value } else { self.emit(Op::Pure(op), &[value], &[to])[0] }
    }

    /// The bits of any value, as an `I64`.
    pub fn widened(&mut self, value: Value) -> Value {
        let bits = self.convert(Bitcast, value, self.type_of(value).as_int());
        self.convert(ZeroExtend, bits, Type::I64)
    }

    /// Combines `values`, which have the type `ty`, with an operation that zero does not affect.
    pub fn fold(&mut self, op: Pure, ty: Type, values: &[Value]) -> Value {
        let zero = self.constant(ty, 0);
        let others = values.iter().copied().filter(|&value| value != zero);
        others.reduce(|a, b| self.op(op, &[a, b])).unwrap_or(zero)
    }

    /// `rest` is the key, then the details.
    pub fn report(&mut self, sighting: Sighting, condition: Value, rest: &[Value]) {
        self.emit(Op::Report(sighting as u32), &[&[condition], rest].concat(), &[]);
    }

    /// The poison and the origin of each of `count` elements of type `ty` in memory.
    pub fn load_poison(&mut self, access: Access, at: Value, ty: Type, count: usize) -> Vec<[Value; 2]> {
        let types = [vec![ty.as_int(); count], vec![Type::I64; count]].concat();
        let both = self.emit(Op::LoadPoison(access), &[at], &types);
        (0..count).map(|index| [both[index], both[count + index]]).collect()
    }

    pub fn store_poison(&mut self, access: Access, at: Value, elements: &[[Value; 2]]) {
        let part = |index: usize| elements.iter().map(move |element| element[index]);
        let args: Values = [at].into_iter().chain(part(0)).chain(part(1)).collect();
        self.emit(Op::StorePoison(access), &args, &[]);
    }

    /// The shadow of the result of a [`Warp::Shuffle`] with these arguments.
    pub fn shuffled(&mut self, args: &[Value]) -> [Value; N] {
        let (value, fallback) = (self.shadow(args[1]), self.shadow(args[3]));
        std::array::from_fn(|part| {
            let args = [args[0], value[part], args[2], fallback[part]];
            self.emit(Op::Warp(Warp::Shuffle), &args, &[self.type_of(value[part])])[0]
        })
    }

    /// The greatest of one part of the shadows of the values that a [`Warp::Dot`] with these arguments sums.
    pub fn dotted(&mut self, odd: bool, args: &[Value], part: usize) -> Value {
        let shadows: Values = args[1..].iter().map(|&arg| self.shadow(arg)[part]).collect();
        let op = Op::Warp(Warp::Dot { dot: Dot::Greatest, odd });
        self.emit(op, &[&args[..1], &shadows[..]].concat(), &[Type::I64])[0]
    }

    /// What a collective gives when each work-item brings `shadow` in place of its value: the one that is
    /// shuffled, or the greatest of those that are combined.
    pub fn collect(&mut self, among: Scope, kind: Collective, shadow: Value, lane: &[Value]) -> Value {
        let kind = match kind {
            Collective::Shuffle => kind,
            Collective::Reduce(_) => Collective::Reduce(MaxU),
            Collective::ScanInclusive(_) => Collective::ScanInclusive(MaxU),
            Collective::ScanExclusive { .. } => Collective::ScanExclusive { op: MaxU, identity: 0 },
        };
        self.emit(Op::Collective { among, kind }, &[&[shadow], lane].concat(), &[self.type_of(shadow)])[0]
    }
}

/// How an atomic reaches its cell.
pub fn cell(atomic: Atomic) -> Access {
    Access { space: atomic.space, align: atomic.ty.bytes(), volatile: false }
}
