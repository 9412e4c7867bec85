//! Value numbering: each pure instruction is folded, and computed only if no dominator has computed it.

use rustc_hash::FxHashMap;
use warptape_ir::cfg::{Dominators, Graph};
use warptape_ir::*;

use crate::editor::{Editor, edge_taken, for_each_use_at_end, inst};

/// No group has this many work-items.
const GROUP_SIZE_CEILING: u64 = 1 << 24;

/// A pure operation on values. Operands that it does not have repeat the first.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Expr {
    pub op: Pure,
    pub args: [Value; 3],
    pub ty: Type,
}

impl Expr {
    fn new(op: Pure, args: &[Value], ty: Type) -> Self {
        Self { op, args: std::array::from_fn(|index| *args.get(index).unwrap_or(&args[0])), ty }
    }
}

pub struct Numbering<'a> {
    pub editor: &'a mut Editor,
    dominators: &'a Dominators,
    /// The last block that computed each expression. In preorder, a block that does not dominate the
    /// current one dominates no later one either.
    available: FxHashMap<Expr, (BlockId, Value)>,
    facts: Arena<Value, Facts>,
    block: BlockId,
    site: SiteId,
    out: Vec<Inst>,
}

#[derive(Clone, Copy)]
struct Facts {
    expr: Option<Expr>,
    /// The value is at most this, read as unsigned.
    ceiling: u64,
}

const UNKNOWN: Facts = Facts { expr: None, ceiling: u64::MAX };

/// Also makes undefined values zero, and branches on constants jumps.
pub fn number_values(editor: &mut Editor) {
    for value in editor.function.values.ids() {
        if let ValueInfo { ty, kind: ValueKind::Undefined(_) } = editor.function.values[value] {
            let zero = editor.constant(ty, 0);
            editor.replace(value, zero);
        }
    }
    let dominators = Dominators::new(&Graph::new(&editor.function));
    let mut numbering = Numbering {
        facts: editor.per_value(UNKNOWN),
        editor,
        dominators: &dominators,
        available: FxHashMap::default(),
        block: Function::ENTRY,
        site: SiteId(0),
        out: Vec::new(),
    };
    for &id in dominators.preorder() {
        numbering.visit(id);
    }
    editor.settle();
}

impl Numbering<'_> {
    fn visit(&mut self, id: BlockId) {
        let mut block = self.editor.take_block(id);
        self.block = id;
        for mut inst in std::mem::take(&mut block.insts) {
            self.site = inst.site;
            match inst.op {
                Op::Pure(op) => {
                    inst.args.iter_mut().for_each(|arg| *arg = self.editor.resolve(*arg));
                    let result = inst.results[0];
                    let value =
                        self.intern(Expr::new(op, &inst.args, self.editor.type_of(result)), Some(result));
                    self.editor.replace(result, value);
                    continue;
                }
                Op::Query(Query::LocalId(_) | Query::LocalSize(_)) => {
                    self.facts[inst.results[0]].ceiling = GROUP_SIZE_CEILING;
                }
                Op::Report(_) if self.are_zero(&inst.args[..1]) => continue,
                Op::StorePoison(_) if self.are_zero(&inst.args[1..=inst.args.len() / 2]) => continue,
                _ => {}
            }
            self.out.push(inst);
        }
        self.site = block.end_site;
        for_each_use_at_end(&mut block.end, |value| *value = self.editor.resolve(*value));
        while let Some(simpler) = self.simpler_end(&block.end) {
            block.end = simpler;
        }
        self.editor.function.blocks[id] = Block { insts: std::mem::take(&mut self.out), ..block };
    }

    fn are_zero(&mut self, values: &[Value]) -> bool {
        values.iter().all(|&value| {
            let value = self.editor.resolve(value);
            self.bits(value) == Some(0)
        })
    }

    fn simpler_end(&mut self, end: &Terminator) -> Option<Terminator> {
        let &operand = end.operands().first()?;
        let branch = |condition, then: &Edge, otherwise: &Edge| {
            Some(Terminator::Branch { condition, then: then.clone(), otherwise: otherwise.clone() })
        };
        let same = |a: &Edge, b: &Edge| a.to == b.to && a.args == b.args;
        if let Some(bits) = self.bits(operand) {
            return edge_taken(end, bits).cloned().map(Terminator::Jump);
        }
        match end {
            Terminator::Branch { then, otherwise, .. } if same(then, otherwise) => {
                Some(Terminator::Jump(then.clone()))
            }
            Terminator::Branch { then, otherwise, .. } => branch(self.negated(operand)?, otherwise, then),
            Terminator::Switch { cases, default, .. } => {
                if let Some((condition, [set, clear])) = self.two_valued(operand) {
                    return branch(condition, edge_taken(end, set)?, edge_taken(end, clear)?);
                }
                let mut own = cases.iter().filter(|(_, edge)| !same(edge, default));
                match (own.next(), own.next()) {
                    (None, _) => Some(Terminator::Jump(default.clone())),
                    (Some((key, edge)), None) => {
                        let key = self.editor.constant(self.editor.type_of(operand), *key);
                        branch(self.make(Pure::Cmp(IntCmp::Eq), &[operand, key], Type::I1), edge, default)
                    }
                    _ => None,
                }
            }
            _ => None,
        }
    }

    /// A value for `op` on `args`, which is available here.
    pub fn make(&mut self, op: Pure, args: &[Value], ty: Type) -> Value {
        self.intern(Expr::new(op, args, ty), None)
    }

    fn intern(&mut self, expr: Expr, name: Option<Value>) -> Value {
        let expr = self.ordered(expr);
        if let Some(value) = self.fold(expr) {
            return value;
        }
        if let Some(&(block, value)) = self.available.get(&expr)
            && self.dominators.dominates(block, self.block)
        {
            return value;
        }
        let value = name.unwrap_or_else(|| self.editor.computed(expr.ty));
        self.out.push(inst(Op::Pure(expr.op), &expr.args[..expr.op.arity()], &[value], self.site));
        self.available.insert(expr, (self.block, value));
        while self.facts.len() <= value.index() {
            self.facts.push(UNKNOWN);
        }
        self.facts[value] = Facts { expr: Some(expr), ceiling: self.ceiling_of(expr).unwrap_or(u64::MAX) };
        value
    }

    pub fn bits(&self, value: Value) -> Option<u64> {
        self.editor.function.constant(value)
    }

    pub fn expr(&self, value: Value) -> Option<Expr> {
        self.facts.get(value)?.expr
    }

    /// A bound on `value`, read as unsigned.
    pub fn ceiling(&self, value: Value) -> u64 {
        let known = self.facts.get(value).unwrap_or(&UNKNOWN).ceiling;
        self.bits(value).unwrap_or(known.min(self.editor.type_of(value).mask()))
    }

    fn ceiling_of(&self, expr: Expr) -> Option<u64> {
        let [a, b, c] = expr.args.map(|arg| self.ceiling(arg));
        let constant = self.bits(expr.args[1]);
        // A bound beyond the type means that the operation may wrap, and `ceiling` then ignores it.
        match expr.op {
            Pure::Trunc | Pure::ZeroExtend | Pure::RemU => Some(a),
            Pure::And | Pure::MinU => Some(a.min(b)),
            Pure::Add => a.checked_add(b),
            Pure::Mul => a.checked_mul(b),
            Pure::Shl => a.checked_mul(1 << (constant? % u64::from(expr.ty.bits()))),
            Pure::ShrU => Some(a >> (constant? % u64::from(expr.ty.bits()))),
            Pure::DivU => a.checked_div(constant?),
            Pure::Select => Some(b.max(c)),
            _ => None,
        }
    }
}
