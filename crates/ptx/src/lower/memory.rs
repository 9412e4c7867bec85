//! Addresses, loads, stores and atomics.
//!
//! An address in shared or local memory is the low 32 bits of the generic one. Those in the other spaces are
//! generic already.

use warptape_ir::*;
use warptape_ptx_math::atomic_update;

use super::arithmetic::{lanes, vector_length};
use super::function::{Lowerer, operands};
use super::operands::Meaning;
use super::sync::{order_named, scope_named};
use super::{Fault, Lowered, broken, only, unknown};
use crate::syntax::{DataType, Declaration, Instruction, Operand, StateSpace};

/// Modifiers that only steer caches.
fn is_hint(modifier: &str) -> bool {
    matches!(modifier, "ca" | "cg" | "cs" | "lu" | "cv" | "wb" | "wt" | "nc" | "weak" | "mmio")
        || modifier.starts_with("L1::")
        || modifier.starts_with("L2::")
}

fn is_common(modifier: &str) -> bool {
    is_hint(modifier)
        || StateSpace::named(modifier).is_some()
        || DataType::named(modifier).is_some_and(|data| data.ty != Type::I1)
        || vector_length(modifier).is_some()
        || order_named(modifier).is_some()
        || scope_named(modifier).is_some()
}

fn space_of(space: Option<StateSpace>) -> Space {
    match space {
        Some(StateSpace::Local) => Space::Private,
        Some(StateSpace::Shared) => Space::Local,
        Some(StateSpace::Global) => Space::Global,
        Some(StateSpace::Const) => Space::Constant,
        // A kernel's parameters are constant, and a function's are private.
        Some(StateSpace::Param | StateSpace::Reg) | None => Space::Generic,
    }
}

fn has_window(space: Space) -> bool {
    matches!(space, Space::Local | Space::Private)
}

/// What `ld`, `st`, `atom` and `red` have in common.
struct Transfer {
    data: DataType,
    count: usize,
    access: Access,
    order: Option<Order>,
    scope: Scope,
}

impl Transfer {
    fn of(instruction: &Instruction) -> Lowered<Self> {
        let data = instruction.data_type().ok_or_else(|| unknown(instruction))?;
        let (count, modifiers) = (lanes(instruction) * data.parts as usize, || instruction.modifiers.iter());
        let access = Access {
            space: space_of(instruction.space()),
            align: data.ty.bytes() * count as u32,
            volatile: instruction.has("volatile"),
        };
        let order = modifiers().find_map(|modifier| order_named(modifier));
        let scope = modifiers().find_map(|modifier| scope_named(modifier)).unwrap_or(Scope::Device);
        Ok(Self { data, count, access, order, scope })
    }

    /// PTX ISA, "Vector Data-types": each element of a vector is an atomic of its own.
    fn atomic(&self, op: AtomicOp, ty: Type) -> Op {
        let order = self.order.unwrap_or(Order::Classic);
        Op::Atomic(Atomic { op, ty, space: self.access.space, order, scope: self.scope })
    }

    fn offset(&self, element: usize) -> u64 {
        element as u64 * u64::from(self.data.ty.bytes())
    }
}

impl<'s> Lowerer<'s, '_> {
    /// What `mov` gives for a variable.
    pub fn address_in_space(&mut self, pointer: Value, of: &Declaration, ty: Type) -> Lowered<Value> {
        let is_private = of.space == StateSpace::Param && !self.routine.is_kernel;
        let whole = self.code.convert(Pure::Bitcast, pointer, Type::I64);
        match ty {
            Type::I32 | Type::I64 if has_window(space_of(Some(of.space))) => {
                let low = self.code.convert(Pure::Trunc, whole, Type::I32);
                Ok(self.code.convert(Pure::ZeroExtend, low, ty))
            }
            Type::I64 => Ok(whole),
            Type::I32 if is_private => Ok(self.code.convert(Pure::Trunc, whole, ty)),
            Type::I32 => Err(short_address()),
            _ => broken(format!("the address of `{}` needs an integer of 32 or 64 bits", of.name)),
        }
    }

    /// The `Ptr` to `array[index]`.
    pub fn element(&mut self, operand: &'s Operand<'s>) -> Lowered<(Value, &'s Declaration)> {
        let Operand::Element(name, index) = operand else { return broken("expected an address in brackets") };
        let Meaning::Memory(array) = self.meaning(name.text) else {
            return broken(format!("`{}` is no array", name.text));
        };
        let (start, index) = (self.home(array, name.text)?, self.read(index, Type::I32)?);
        let index = self.fit(index, true, Type::I64);
        let offset = self.with(Pure::Mul, index, array.ty.bytes() * u64::from(array.lanes));
        Ok((self.code.pure(Pure::PtrAdd, &[start, offset]), array))
    }

    /// The `Ptr` that a variable, a register or a constant gives as an address in `space`.
    pub fn pointer(&mut self, operand: &'s Operand<'s>, space: Space) -> Lowered<Value> {
        if let Operand::Name(name) = operand {
            match self.meaning(name.text) {
                Meaning::Memory(declaration) => {
                    return self.home(declaration, name.text).map(|start| self.plus(start, name.offset));
                }
                Meaning::Register(register) if register.ty.ty == Type::I32 && !has_window(space) => {
                    return Err(short_address());
                }
                _ => {}
            }
        }
        Ok(if has_window(space) {
            let low = self.read(operand, Type::I32)?;
            let is_anyones = space == Space::Local && self.reaches_cluster;
            if space == Space::Local && !is_anyones {
                self.expect_own_rank(low);
            }
            self.code.value(if is_anyones { Op::ClusterWindow } else { Op::Window(space) }, &[low], Type::Ptr)
        } else {
            let address = self.read(operand, Type::I64)?;
            self.code.convert(Pure::Bitcast, address, Type::Ptr)
        })
    }

    pub fn place(&mut self, operand: &'s Operand<'s>, space: Space) -> Lowered<Value> {
        match operand {
            Operand::Address(parts) if parts.len() == 1 => {
                let own = if let Operand::Name(name) = &parts[0] { self.in_depot(name) } else { None };
                own.map_or_else(|| self.pointer(&parts[0], space), Ok)
            }
            _ => Ok(self.element(operand)?.0),
        }
    }

    pub fn ld(&mut self, instruction: &'s Instruction<'s>) -> Lowered {
        only(instruction, |modifier| is_common(modifier) || modifier == "volatile")?;
        let (transfer, [to, from]) = (Transfer::of(instruction)?, operands(instruction, 1)?);
        let (parts, at) = (self.parts(to, transfer.count)?, self.place(from, transfer.access.space)?);
        let ty = transfer.data.ty;
        let values: Values = match transfer.order {
            None => self.code.emit(Op::Load(transfer.access), &[at], &[ty; 16][..transfer.count]),
            Some(_) => (0..transfer.count)
                .map(|element| {
                    let at = self.plus(at, transfer.offset(element));
                    self.code.value(transfer.atomic(AtomicOp::Load, ty), &[at], ty)
                })
                .collect(),
        };
        parts
            .iter()
            .zip(values)
            .try_for_each(|(&part, value)| self.write_part(part, value, transfer.data.signed))
    }

    pub fn st(&mut self, instruction: &'s Instruction<'s>) -> Lowered {
        only(instruction, |modifier| is_common(modifier) || modifier == "volatile")?;
        let (transfer, [to, from]) = (Transfer::of(instruction)?, operands(instruction, 1)?);
        let mut has_sink = false;
        from.each_name(&mut |name| has_sink |= name == "_");
        if has_sink {
            return Err(Fault::Gap(format!("`{}` with `_` among its values", instruction.spelling())));
        }
        let mut args: Values = [self.place(to, transfer.access.space)?].into_iter().collect();
        for part in self.parts(from, transfer.count)? {
            args.push(self.read_part(part, transfer.data.ty)?);
        }
        if transfer.order.is_none() {
            self.code.emit(Op::Store(transfer.access), &args, &[]);
            return Ok(());
        }
        for (element, &value) in args[1..].iter().enumerate() {
            let at = self.plus(args[0], transfer.offset(element));
            self.code.emit(transfer.atomic(AtomicOp::Store, transfer.data.ty), &[at, value], &[]);
        }
        Ok(())
    }

    pub fn atom(&mut self, instruction: &'s Instruction<'s>) -> Lowered {
        let transfer = Transfer::of(instruction)?;
        let mut rest =
            instruction.modifiers.iter().filter(|&&modifier| !is_common(modifier) && modifier != "noftz");
        let (Some(&name), None, 1) = (rest.next(), rest.next(), transfer.data.parts) else {
            return Err(unknown(instruction));
        };
        let type_name = instruction.modifiers.iter().rfind(|modifier| DataType::named(modifier).is_some());
        let update =
            |shared| atomic_update(name, type_name?, shared).map(|(op, ty)| (AtomicOp::Update(op), ty));
        let (op, ty) = match name {
            "cas" => (AtomicOp::CompareExchange, transfer.data.ty),
            "exch" => (AtomicOp::Exchange, transfer.data.ty),
            _ => update(transfer.access.space == Space::Local).ok_or_else(|| unknown(instruction))?,
        };
        let if_shared = update(true).filter(|other| transfer.access.space == Space::Generic && other.0 != op);
        let (results, given) = instruction
            .operands
            .split_at_checked(usize::from(instruction.opcode == "atom"))
            .unwrap_or_default();
        let Some((address, inputs)) = given.get(..=op.operands()).and_then(<[_]>::split_first) else {
            return broken(format!("`{}` needs more operands", instruction.spelling()));
        };
        let (start, mut old) = (self.place(address, transfer.access.space)?, Values::new());
        for element in 0..transfer.count {
            let mut args: Values = [self.plus(start, transfer.offset(element))].into_iter().collect();
            for input in inputs {
                args.push(self.read_part(self.parts(input, transfer.count)?[element], ty)?);
            }
            let (atomic, types) = (transfer.atomic(op, ty), &[ty][..results.len()]);
            old.extend(match if_shared {
                Some((other, _)) => self.by_space([transfer.atomic(other, ty), atomic], &args, types),
                None => self.code.emit(atomic, &args, types),
            });
        }
        let Some(result) = results.first() else { return Ok(()) };
        let parts = self.parts(result, transfer.count)?;
        parts.iter().zip(old).try_for_each(|(&part, value)| self.write_part(part, value, false))
    }

    /// The first operation where the address among `args` lies in shared memory, and the second elsewhere.
    fn by_space(&mut self, ops: [Op; 2], args: &[Value], results: &[Type]) -> Values {
        let address = self.code.convert(Pure::Bitcast, args[0], Type::I64);
        let tag = self.with(Pure::ShrU, address, 56);
        let is_shared = self.with(Pure::Cmp(IntCmp::Eq), tag, Space::LOCAL_TAG);
        let [shared, other, done] = [(); 3].map(|()| self.code.new_block());
        self.branch(is_shared, shared, other);
        for (block, op) in [shared, other].into_iter().zip(ops) {
            self.code.block = block;
            let args = self.code.emit(op, args, results).into_vec();
            self.code.end(Terminator::Jump(Edge { to: done, args }));
        }
        self.code.block = done;
        results.iter().map(|&ty| self.code.add_param(done, ty)).collect()
    }

    pub fn cvta(&mut self, instruction: &'s Instruction<'s>) -> Lowered {
        only(instruction, |word| matches!(word, "to" | "u32" | "u64") || StateSpace::named(word).is_some())?;
        let ([to, from], space) = (operands(instruction, 0)?, space_of(instruction.space()));
        if instruction.has("u32") {
            return Err(short_address());
        }
        let result = if instruction.has("to") && has_window(space) {
            let low = self.read(from, Type::I32)?;
            self.code.convert(Pure::ZeroExtend, low, Type::I64)
        } else {
            // Even where nothing changes, this tells the passes that the integer is a pointer.
            let pointer = self.pointer(from, space)?;
            self.code.convert(Pure::Bitcast, pointer, Type::I64)
        };
        self.write(to, result, false)
    }

    pub fn isspacep(&mut self, instruction: &'s Instruction<'s>) -> Lowered {
        let [to, address] = operands(instruction, 0)?;
        let address = self.read(address, Type::I64)?;
        let tag = self.with(Pure::ShrU, address, 56);
        let holds = match instruction.space() {
            Some(StateSpace::Shared) => {
                let is_shared = self.with(Pure::Cmp(IntCmp::Eq), tag, Space::LOCAL_TAG);
                let is_near = if self.reaches_cluster { is_shared } else { self.is_in_own_block(address) };
                self.code.pure(Pure::And, &[is_shared, is_near])
            }
            Some(StateSpace::Local) => self.with(Pure::Cmp(IntCmp::Eq), tag, Space::PRIVATE_TAG),
            Some(StateSpace::Global) => {
                let others = [Space::LOCAL_TAG, Space::PRIVATE_TAG];
                let others = others.map(|other| self.with(Pure::Cmp(IntCmp::Ne), tag, other));
                self.code.pure(Pure::And, &others)
            }
            // An address does not tell constants and parameters from global memory.
            _ => return Err(unknown(instruction)),
        };
        self.write(to, holds, false)
    }
}

fn short_address() -> Fault {
    Fault::Gap("a 32-bit address outside shared and local memory".into())
}
