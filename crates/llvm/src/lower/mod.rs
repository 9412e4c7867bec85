//! Lowers one function: its parameters, its blocks and the edges between them.
//!
//! A block is lowered only once an edge leads to it, so each definition comes before its uses. An instruction
//! that cannot be lowered becomes `Unsupported` and ends its block; what only it leads to is never looked at.

mod arithmetic;
mod call;
mod cast;
mod intrinsics;
mod memory;
mod narrow;
mod values;
mod wide;

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use rustc_hash::{FxHashMap, FxHashSet};
use warptape_ir::{Arena, BlockId, Builder, Edge, Function, Op, SlotId, Terminator, Type, Value, Values};

use self::narrow::Narrowed;
use crate::Gap;
use crate::kernel::passed_as;
use crate::link::{Linker, is_launchable, source_name};
use crate::metadata::MetaId;
use crate::syntax::*;
use crate::types::{TypeId, Types};

const ILL_TYPED: &str = "an LLVM instruction whose types do not agree";

struct Lowerer<'t, 'p, 'f> {
    builder: Builder<'f>,
    linker: &'f mut Linker<'t, 'p>,
    types: &'f Types<'t>,
    definition: &'f Definition<'t>,
    body: &'f Body<'t>,
    subprogram: Option<MetaId>,
    locals: Arena<Local, Option<(TypeId, Values)>>,
    /// The slot that each `SlotAddr` gives the address of.
    slots: FxHashMap<Value, SlotId>,
    /// The slots that have a `Declare`.
    declared: FxHashSet<SlotId>,
    /// By the index of the instruction.
    narrowed: FxHashMap<usize, Narrowed<'t, 'f>>,
    /// Each label's index among the body's blocks, and its block here once an edge leads to it.
    labels: FxHashMap<Local, (usize, Option<BlockId>)>,
    /// The blocks to lower. The first in the text goes first, so that sites keep the source's order.
    open: BinaryHeap<Reverse<(usize, BlockId)>>,
}

pub fn lower_function<'t>(
    definition: &Definition<'t>,
    body: &Body<'t>,
    types: &Types<'t>,
    linker: &mut Linker<'t, '_>,
) -> Function {
    let subprogram = definition.attachment("dbg");
    let returns = types.scalars(definition.returns).unwrap_or_default().to_vec();
    let mut function = Function { name: source_name(definition.symbol.name), returns, ..Function::default() };
    let head = linker.debug.site("define", subprogram, subprogram, false);
    let mut lowerer = Lowerer {
        builder: Builder::new(&mut function, head),
        linker,
        types,
        definition,
        body,
        subprogram,
        locals: Arena::filled(body.uses.len(), None),
        slots: FxHashMap::default(),
        declared: FxHashSet::default(),
        narrowed: narrow::plan(body, types),
        labels: body
            .blocks
            .iter()
            .enumerate()
            .skip(1)
            .map(|(index, block)| (block.0, (index, None)))
            .collect(),
        open: BinaryHeap::new(),
    };
    match lowerer.parameters() {
        Ok(()) => lowerer.open.push(Reverse((0, Function::ENTRY))),
        Err(gap) => lowerer.give_up(gap),
    }
    while let Some(Reverse((index, block))) = lowerer.open.pop() {
        lowerer.builder.block = block;
        if let Err(gap) = lowerer.block(index) {
            lowerer.give_up(gap);
        }
    }
    function
}

impl<'t, 'f> Lowerer<'t, '_, 'f> {
    fn give_up(&mut self, gap: Gap) {
        self.builder.emit(Op::Unsupported(gap.into()), &[], &[]);
        self.builder.end(Terminator::Trap);
    }

    fn parameters(&mut self) -> Result<(), Gap> {
        let mut gap = None;
        for (local, param) in (0..).map(Local).zip(&self.definition.params) {
            let scalars = if is_launchable(self.definition) {
                passed_as(param, self.types).ok_or_else(|| "a kernel's parameter of an unusual type".into())
            } else {
                self.types.scalars(param.ty).map(|scalars| scalars.to_vec())
            };
            let scalars = scalars.unwrap_or_else(|why| {
                gap = Some(why);
                vec![Type::Ptr]
            });
            let values = scalars.iter().map(|&ty| self.builder.add_param(Function::ENTRY, ty)).collect();
            self.locals[local] = Some((param.ty, values));
        }
        gap.map_or(Ok(()), Err)?;
        for (local, param) in (0..).map(Local).zip(&self.definition.params) {
            if let Some(ty) = param.by_value {
                let original = self.scalar(&Operand { ty: param.ty, expr: Expr::Local(local) })?;
                let copy = self.own_copy(original, ty)?;
                self.locals[local] = Some((param.ty, [copy][..].into()));
            }
        }
        Ok(())
    }

    fn block(&mut self, index: usize) -> Result<(), Gap> {
        let (label, range) = self.body.blocks[index].clone();
        for at in range.skip(self.phis(index).count()) {
            let inst = &self.body.insts[at];
            match &inst.operation {
                Operation::Note => continue,
                Operation::Describe(address, variable) => {
                    self.describe(address, *variable, inst.location);
                    continue;
                }
                _ => {}
            }
            let signed = matches!(inst.operation, Operation::Binary { signed: true, .. });
            self.builder.site = self.linker.debug.site(inst.opcode, inst.location, self.subprogram, signed);
            if let Operation::Call { callee, .. } = inst.operation {
                self.linker.debug.name_call(self.builder.site, callee);
            }
            let step = self.step(at, label);
            if step.is_err() && inst.location.is_none() {
                // A gap must have a place, and the function's head is the nearest that is known.
                self.builder.site = self.linker.debug.site(inst.opcode, self.subprogram, None, false);
            }
            if let Some(end) = step? {
                self.builder.end(end);
                return Ok(());
            }
        }
        Err("an LLVM block that has no end".into())
    }

    /// Lowers one instruction of the block `from`, and returns the block's end if it is that.
    fn step(&mut self, at: usize, from: Local) -> Result<Option<Terminator>, Gap> {
        let inst = &self.body.insts[at];
        Ok(Some(match &inst.operation {
            Operation::Jump(to) => Terminator::Jump(self.edge(from, *to)?),
            Operation::Branch { condition, then, otherwise } => Terminator::Branch {
                condition: self.scalar(condition)?,
                then: self.edge(from, *then)?,
                otherwise: self.edge(from, *otherwise)?,
            },
            Operation::Switch { value, default, cases } => {
                let bits = self.int_bits(value.ty)?;
                let value = self.scalar(value).map_err(|_| "a switch on more than 64 bits")?;
                let value = self.widened(value, bits, false);
                let edge = |&(case, to)| Ok((case & low_bits(bits), self.edge(from, to)?));
                let cases = cases.iter().map(edge).collect::<Result<_, Gap>>()?;
                Terminator::Switch { value, cases, default: self.edge(from, *default)? }
            }
            Operation::Return(None) => Terminator::Return(Values::new()),
            Operation::Return(Some(value)) => Terminator::Return(self.operand(value)?),
            Operation::Unreachable
            | Operation::Call { callee: "llvm.trap" | "llvm.debugtrap" | "llvm.ubsantrap", .. } => {
                Terminator::Trap
            }
            operation => {
                let values = match self.narrowed.get(&at) {
                    Some(&narrowed) => self.narrowed_access(narrowed, inst.ty)?,
                    None => self.operation(operation, inst.ty)?,
                };
                self.check(&values, inst.ty)?;
                if let Some(result) = inst.result {
                    self.locals[result] = Some((inst.ty, values));
                }
                return Ok(None);
            }
        }))
    }

    /// The phis at the start of a block.
    fn phis(
        &self,
        index: usize,
    ) -> impl Iterator<Item = (&'f Inst<'t>, &'f [(Operand<'t>, Local)])> + use<'t, 'f> {
        self.body.insts[self.body.blocks[index].1.clone()].iter().map_while(|inst| match &inst.operation {
            Operation::Phi(incoming) => Some((inst, &incoming[..])),
            _ => None,
        })
    }

    fn edge(&mut self, from: Local, to: Local) -> Result<Edge, Gap> {
        let &(index, known) = self.labels.get(&to).ok_or("a branch to an LLVM label that does not exist")?;
        let mut args = Vec::new();
        for (_, incoming) in self.phis(index) {
            let value = incoming.iter().find(|(_, label)| *label == from);
            args.extend(self.operand(&value.ok_or("an LLVM phi that lacks an edge")?.0)?);
        }
        if let Some(to) = known {
            return Ok(Edge { to, args });
        }
        let block = self.builder.new_block();
        for (phi, _) in self.phis(index) {
            let params =
                self.types.scalars(phi.ty)?.iter().map(|&ty| self.builder.add_param(block, ty)).collect();
            if let Some(result) = phi.result {
                self.locals[result] = Some((phi.ty, params));
            }
        }
        self.labels.insert(to, (index, Some(block)));
        self.open.push(Reverse((index, block)));
        Ok(Edge { to: block, args })
    }

    /// An instruction that does not end its block, or a constant expression. `ty` is that of the result.
    fn operation(&mut self, operation: &Operation<'t>, ty: TypeId) -> Result<Values, Gap> {
        match operation {
            Operation::Binary { op, left, right, .. } => self.binary(*op, left, right),
            Operation::Negate(value) => self.lanewise(warptape_ir::Pure::FNeg, &[value]),
            Operation::Freeze(value) => self.operand(value),
            Operation::IntCompare(holds, left, right) => self.compare(*holds, left, right),
            Operation::FloatCompare(holds, left, right) => {
                self.lanewise(warptape_ir::Pure::FCmp(*holds), &[left, right])
            }
            Operation::Cast(cast, value) => self.cast(*cast, value, ty),
            Operation::Select { condition, then, otherwise } => self.select(condition, then, otherwise),
            Operation::ElementPointer { of, base, indices } => self.element_pointer(*of, base, indices),
            Operation::ExtractElement { vector, index } => self.extract_element(vector, index),
            Operation::InsertElement { vector, element, index } => {
                self.insert_element(vector, element, index)
            }
            Operation::Shuffle { left, right, mask } => self.shuffle(left, right, mask),
            Operation::ExtractValue { aggregate, path } => self.extract_value(aggregate, path),
            Operation::InsertValue { aggregate, member, path } => self.insert_value(aggregate, member, path),
            Operation::Alloca { of, count } => self.slot(*of, *count).map(one),
            Operation::Load(place) => self.load(place, ty, u64::MAX),
            Operation::Store(place, value) => self.store(place, value, u64::MAX),
            Operation::AtomicUpdate(place, op, value) => self.atomic_update(place, *op, value),
            Operation::CompareExchange { place, expected, new } => {
                self.compare_exchange(place, expected, new)
            }
            Operation::Fence(order, scope) => Ok(self.fence(*order, *scope)),
            Operation::Call { callee, args } => self.call(callee, args, ty),
            Operation::Unknown(gap) => Err(gap.clone()),
            _ => Err("an LLVM phi in the middle of a block".into()),
        }
    }
}

fn one(value: Value) -> Values {
    smallvec::smallvec![value]
}

/// A mask of the lowest `bits` bits, of 1 to 64.
fn low_bits(bits: u32) -> u64 {
    u64::MAX >> 64u32.saturating_sub(bits)
}
