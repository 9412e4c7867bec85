//! Finds the pointers among integers, for the dialect that computes addresses with integer arithmetic.
//!
//! An integer that is one pointer plus or minus numbers is split into that pointer and an offset, and an
//! address made from it becomes their `PtrAdd`. So it keeps its object, as in a language with pointers. Where
//! two possible pointers mix, the origin is lost, and the finished address is looked up.

use warptape_ir::Pure::*;
use warptape_ir::*;

use crate::editor::{Editor, inst};
use crate::prune::prune;

/// Constants up to this size are kept apart from a 32-bit offset. Adding them after it has been widened gives
/// another sum only where both lie far outside any object.
const SMALL: u64 = 1 << 24;

/// What an integer is. A merge is the greatest of its inputs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Kind {
    Unseen,
    Number,
    /// It comes from memory or from the host, and is a pointer if only numbers are added to it.
    Candidate,
    Pointer,
    /// Only its low 32 bits are those of a pointer.
    Low,
    Lost,
}

impl Kind {
    fn has_base(self) -> bool {
        matches!(self, Self::Candidate | Self::Pointer | Self::Low)
    }

    fn merge(self, other: Self) -> Self {
        match (self.min(other), self.max(other)) {
            (Self::Number | Self::Candidate | Self::Pointer, Self::Low) => Self::Lost,
            (_, greater) => greater,
        }
    }

    fn sum(self, other: Self) -> Self {
        match (self.min(other), self.max(other)) {
            (Self::Unseen | Self::Number, greater)
            | (Self::Candidate, greater @ (Self::Pointer | Self::Low)) => greater,
            _ => Self::Lost,
        }
    }
}

/// An integer as `base + offset + constant`. The offset has the integer's type.
#[derive(Clone, Copy)]
struct Split {
    base: Value,
    offset: Value,
    constant: u64,
}

pub fn recover(editor: &mut Editor) {
    let kinds = classify(editor);
    let first_new = Value::from_index(editor.function.values.len());
    let params: Arena<BlockId, Vec<Value>> =
        editor.function.blocks.values().map(|block| block.params.clone()).collect();
    let splits = editor.per_value(None);
    let mut splitter = Splitter { editor, kinds, splits, out: Vec::new(), site: SiteId(0) };
    // In reverse post-order, a value has been split before any use.
    params.ids().for_each(|id| splitter.block(id, &params));
    editor.settle();
    prune(editor, |inst| inst.results.first().is_some_and(|&result| result >= first_new));
}

fn classify(editor: &Editor) -> Arena<Value, Kind> {
    let function = &editor.function;
    let fixed = |info: &ValueInfo| match info.kind {
        ValueKind::Const(_) => Kind::Number,
        ValueKind::Computed | ValueKind::Undefined(_) => Kind::Unseen,
    };
    let mut kinds: Arena<Value, Kind> = function.values.values().map(fixed).collect();
    function.params().iter().for_each(|&param| kinds[param] = unknown(function, param));
    let mut changed = true;
    while std::mem::take(&mut changed) {
        let mut raise = |kinds: &mut Arena<Value, Kind>, value: Value, kind: Kind| {
            changed |= kind > kinds[value];
            kinds[value] = kinds[value].max(kind);
        };
        for block in function.blocks.values() {
            for inst in &block.insts {
                for &result in &inst.results {
                    let kind = kind_of(function, &kinds, inst, result);
                    raise(&mut kinds, result, kind);
                }
            }
            for edge in block.end.edges() {
                for (&param, &arg) in function.blocks[edge.to].params.iter().zip(&edge.args) {
                    let kind = kinds[param].merge(kinds[arg]);
                    raise(&mut kinds, param, kind);
                }
            }
        }
    }
    kinds
}

fn unknown(function: &Function, value: Value) -> Kind {
    if function.type_of(value) == Type::I64 { Kind::Candidate } else { Kind::Number }
}

fn kind_of(function: &Function, kinds: &Arena<Value, Kind>, inst: &Inst, result: Value) -> Kind {
    let op = match inst.op {
        _ if !matches!(function.type_of(result), Type::I32 | Type::I64) => return Kind::Number,
        Op::Pure(op) => op,
        Op::Query(_) | Op::Clock => return Kind::Number,
        _ => return unknown(function, result),
    };
    let kind = |position: usize| kinds[inst.args[position]].max(Kind::Number);
    match op {
        Bitcast if function.type_of(inst.args[0]) == Type::Ptr => Kind::Pointer,
        Add | Or | Xor => kind(0).sum(kind(1)),
        Sub if kind(1) == Kind::Number => kind(0),
        Sub => Kind::Lost,
        // A mask that keeps the high bits aligns a pointer.
        And if function
            .constant(inst.args[1])
            .is_some_and(|mask| function.type_of(result).signed(mask) < 0) =>
        {
            kind(0)
        }
        // Masking the difference of two pointers is a way to choose between them.
        And if inst.args.iter().all(|&arg| function.constant(arg).is_none())
            && kind(0).max(kind(1)) >= Kind::Pointer =>
        {
            Kind::Lost
        }
        Select => kinds[inst.args[1]].merge(kinds[inst.args[2]]).max(Kind::Number),
        Trunc | ZeroExtend | SignExtend if matches!(kind(0), Kind::Pointer | Kind::Low) => Kind::Low,
        _ => Kind::Number,
    }
}

struct Splitter<'e> {
    editor: &'e mut Editor,
    kinds: Arena<Value, Kind>,
    splits: Arena<Value, Option<Split>>,
    out: Vec<Inst>,
    site: SiteId,
}

impl Splitter<'_> {
    fn block(&mut self, id: BlockId, params: &Arena<BlockId, Vec<Value>>) {
        let mut block = self.editor.take_block(id);
        self.site = block.insts.first().map_or(block.end_site, |inst| inst.site);
        for &param in &params[id] {
            if !self.kinds[param].has_base() {
                continue;
            }
            self.splits[param] = Some(if id == Function::ENTRY {
                self.split(param)
            } else {
                let [base, offset] =
                    [Type::Ptr, self.editor.type_of(param)].map(|ty| self.editor.computed(ty));
                block.params.extend([base, offset]);
                Split { base, offset, constant: 0 }
            });
        }
        for inst in std::mem::take(&mut block.insts) {
            self.site = inst.site;
            if self.address(&inst) {
                continue;
            }
            self.out.push(inst.clone());
            for &result in &inst.results {
                if self.kinds[result].has_base() {
                    self.splits[result] = Some(self.derive(&inst, result));
                }
            }
        }
        self.site = block.end_site;
        for edge in block.end.edges_mut() {
            for (position, &param) in params[edge.to].iter().enumerate() {
                if self.kinds[param].has_base() {
                    let parts = self.parts(edge.args[position]);
                    edge.args.extend(parts);
                }
            }
        }
        self.editor.function.blocks[id] = Block { insts: std::mem::take(&mut self.out), ..block };
    }

    /// Puts other instructions in place of one that makes an address, and returns whether it did.
    fn address(&mut self, original: &Inst) -> bool {
        let (&[from], &[result]) = (&original.args[..], &original.results[..]) else { return false };
        let is_cast = original.op == Op::Pure(Bitcast) && self.editor.type_of(result) == Type::Ptr;
        let (op, args): (_, Values) = match (&original.op, self.splits[from]) {
            (Op::Window(_) | Op::ClusterWindow, None) => {
                let low = self.pure(ZeroExtend, &[from], Type::I64);
                let high = match original.op {
                    // A matrix descriptor has no room for the rank, and still means the group's own memory.
                    Op::Window(Space::Local) => self.editor.emit(
                        &mut self.out,
                        self.site,
                        Op::Query(Query::LocalWindow),
                        &[],
                        Type::I64,
                    ),
                    Op::ClusterWindow => self.editor.constant(Type::I64, Space::LOCAL_TAG << 56),
                    _ => self.editor.constant(Type::I64, Space::PRIVATE_TAG << 56),
                };
                (Bitcast, [self.pure(Or, &[low, high], Type::I64)].into_iter().collect())
            }
            (Op::Window(_) | Op::ClusterWindow, Some(split)) => (PtrAdd, self.joined(split)),
            (_, Some(split)) if is_cast && self.kinds[from] != Kind::Low => (PtrAdd, self.joined(split)),
            _ => return false,
        };
        self.out.push(inst(Op::Pure(op), &args, &[result], self.site));
        true
    }

    /// The operands of the `PtrAdd` that gives the address.
    fn joined(&mut self, Split { base, offset, constant }: Split) -> Values {
        let ty = self.editor.type_of(offset);
        let wide = if ty == Type::I64 { offset } else { self.pure(SignExtend, &[offset], Type::I64) };
        let constant = self.editor.constant(Type::I64, ty.signed(constant) as u64);
        [self.pure(PtrAdd, &[base, wide], Type::Ptr), constant].into_iter().collect()
    }

    fn pure(&mut self, op: Pure, args: &[Value], ty: Type) -> Value {
        self.editor.emit(&mut self.out, self.site, Op::Pure(op), args, ty)
    }

    /// An integer of no known origin is its own base.
    fn split(&mut self, value: Value) -> Split {
        self.splits[value].unwrap_or_else(|| {
            let ty = self.editor.type_of(value);
            let wide = if ty == Type::I64 { value } else { self.pure(ZeroExtend, &[value], Type::I64) };
            Split {
                base: self.pure(Bitcast, &[wide], Type::Ptr),
                offset: self.editor.constant(ty, 0),
                constant: 0,
            }
        })
    }

    /// The base, and the offset with the constant in it.
    fn parts(&mut self, value: Value) -> [Value; 2] {
        let (Split { base, offset, constant }, ty) = (self.split(value), self.editor.type_of(value));
        let constant = self.editor.constant(ty, constant);
        [base, self.pure(Add, &[offset, constant], ty)]
    }

    fn derive(&mut self, inst: &Inst, result: Value) -> Split {
        let (Op::Pure(op), args, ty) = (&inst.op, &inst.args, self.editor.type_of(result)) else {
            return self.split(result);
        };
        match *op {
            Bitcast => Split { base: args[0], offset: self.editor.constant(ty, 0), constant: 0 },
            Select => {
                let [set, clear] = [args[1], args[2]].map(|arg| self.parts(arg));
                let [base, offset] = [(0, Type::Ptr), (1, ty)]
                    .map(|(part, ty)| self.pure(Select, &[args[0], set[part], clear[part]], ty));
                Split { base, offset, constant: 0 }
            }
            Trunc | ZeroExtend | SignExtend => {
                let [base, offset] = self.parts(args[0]);
                Split { base, offset: self.pure(*op, &[offset], ty), constant: 0 }
            }
            _ => {
                let is_first = self.kinds[args[0]] >= self.kinds[args[1]];
                let (pointer, other) = if is_first { (args[0], args[1]) } else { (args[1], args[0]) };
                let split = self.split(pointer);
                let sum = self
                    .editor
                    .function
                    .constant(other)
                    .map(|bits| eval(*op, ty, ty, [split.constant, bits, 0]));
                match (*op, sum) {
                    (Add | Sub, Some(constant)) if ty.signed(constant).unsigned_abs() < SMALL => {
                        Split { constant, ..split }
                    }
                    (Add | Sub, _) => Split { offset: self.pure(*op, &[split.offset, other], ty), ..split },
                    _ => {
                        let start = self.pure(Bitcast, &[split.base], Type::I64);
                        let start = if ty == Type::I64 { start } else { self.pure(Trunc, &[start], ty) };
                        Split { base: split.base, offset: self.pure(Sub, &[result, start], ty), constant: 0 }
                    }
                }
            }
        }
    }
}
