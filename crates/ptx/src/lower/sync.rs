//! Fences, barriers, and what the threads of a warp do together.

use warptape_ir::Pure::*;
use warptape_ir::*;

use super::function::{Lowerer, operands};
use super::{Lowered, broken, only, unknown};
use crate::syntax::{Instruction, Operand};

const ALL: Spaces = Spaces { local: true, global: true };

/// The barriers that PTX can name. The IR's others are for warpgroups.
pub const USERS_BARRIERS: u64 = 16;

pub fn order_named(name: &str) -> Option<Order> {
    Some(match name {
        "relaxed" => Order::Relaxed,
        "acquire" => Order::Acquire,
        "release" => Order::Release,
        "acq_rel" => Order::AcquireRelease,
        "sc" => Order::Sequential,
        _ => return None,
    })
}

pub fn scope_named(name: &str) -> Option<Scope> {
    Some(match name {
        "cta" => Scope::Group,
        "cluster" => Scope::Cluster,
        "gpu" | "gl" => Scope::Device,
        "sys" => Scope::System,
        _ => return None,
    })
}

impl<'s> Lowerer<'s, '_> {
    pub fn fence(&mut self, instruction: &Instruction) -> Lowered {
        // One that is restricted to a part of shared memory counts for all of it.
        let restricts = |word: &str| word == "mbarrier_init" || word.starts_with("sync_restrict::shared::");
        let is_restricted = instruction.modifiers.iter().any(|word| restricts(word));
        // All our accesses go through one proxy.
        if instruction.has("proxy") && !is_restricted {
            self.go_on();
            return Ok(());
        }
        only(instruction, |word| {
            let is_proxy = matches!(word, "proxy" | "async::generic");
            order_named(word).is_some() || scope_named(word).is_some() || restricts(word) || is_proxy
        })?;
        let spaces = Spaces { local: true, global: !is_restricted };
        let usual = if instruction.opcode == "membar" { Order::Sequential } else { Order::AcquireRelease };
        let order = instruction.modifiers.iter().find_map(|modifier| order_named(modifier)).unwrap_or(usual);
        let scope = instruction.modifiers.iter().find_map(|modifier| scope_named(modifier));
        self.code.emit(
            Op::Fence { order, scope: scope.ok_or_else(|| unknown(instruction))?, spaces },
            &[],
            &[],
        );
        Ok(())
    }

    pub fn barrier(&mut self, instruction: &'s Instruction<'s>) -> Lowered {
        let words: Vec<&str> = instruction
            .modifiers
            .iter()
            .copied()
            .filter(|word| !matches!(*word, "cta" | "aligned"))
            .collect();
        // Without `.aligned`, threads may come to one barrier by different instructions.
        let is_aligned = instruction.opcode == "bar" || instruction.has("aligned");
        match (&words[..], &instruction.operands[..]) {
            (["warp", "sync"], [members]) => {
                let members = self.read(members, Type::I32)?;
                self.code.emit(Op::Warp(Warp::Meet), &[members], &[]);
            }
            ([word @ ("sync" | "arrive")], [number, count @ ..]) if count.len() <= 1 => {
                let (number, none) = (self.read(number, Type::I32)?, self.code.constant(Type::I32, 0));
                let count = count.first().map_or(Ok(none), |count| self.read(count, Type::I32))?;
                if is_aligned && *word == "sync" && [number, count] == [none; 2] {
                    self.code.emit(Op::Barrier { among: Scope::Group, spaces: ALL }, &[], &[]);
                } else {
                    let number = self.with(RemU, number, USERS_BARRIERS);
                    self.code.emit(Op::NamedBarrier { waits: *word == "sync" }, &[number, count], &[]);
                }
            }
            (["red", op @ ("popc" | "and" | "or"), _], [to, _, vote]) => {
                let vote = self.read(vote, Type::I1)?;
                let vote = self.code.convert(ZeroExtend, vote, Type::I32);
                let kind = Collective::Reduce(if *op == "popc" {
                    Add
                } else if *op == "and" {
                    And
                } else {
                    Or
                });
                self.code.emit(Op::Barrier { among: Scope::Group, spaces: ALL }, &[], &[]);
                let all = self.code.value(Op::Collective { among: Scope::Group, kind }, &[vote], Type::I32);
                let result = if *op == "popc" { all } else { self.code.convert(Trunc, all, Type::I1) };
                self.write(to, result, false)?;
            }
            _ => return Err(unknown(instruction)),
        }
        Ok(())
    }

    /// The first `N` operands, and the mask after them. The forms from before Volta take whoever is there.
    fn with_members<const N: usize>(
        &mut self,
        instruction: &'s Instruction<'s>,
    ) -> Lowered<([&'s Operand<'s>; N], Value)> {
        let first = operands(instruction, 1)?;
        match (instruction.has("sync"), instruction.operands.get(N)) {
            (true, Some(members)) => Ok((first, self.read(members, Type::I32)?)),
            (false, None) => Ok((first, self.code.value(Op::ActiveMask, &[], Type::I32))),
            _ => {
                broken(format!("`{}` takes a mask of members exactly if it has `.sync`", instruction.opcode))
            }
        }
    }

    fn ballot(&mut self, members: Value, vote: Value) -> Value {
        self.code.value(Op::Warp(Warp::Ballot), &[members, vote], Type::I32)
    }

    /// The members that have not ended.
    pub fn present(&mut self, members: Value) -> Value {
        let yes = self.code.constant(Type::I1, 1);
        self.ballot(members, yes)
    }

    pub fn shfl(&mut self, instruction: &'s Instruction<'s>) -> Lowered {
        let (["sync", mode, "b32"] | [mode, "sync", "b32"] | [mode, "b32"]) = instruction.modifiers[..]
        else {
            return Err(unknown(instruction));
        };
        let ([to, value, b, c], members) = self.with_members(instruction)?;
        let (value, b, c) =
            (self.read(value, Type::I32)?, self.read(b, Type::I32)?, self.read(c, Type::I32)?);
        let (lane, b, segment) = (self.lane(), self.with(And, b, 31), self.with(ShrU, c, 8));
        let segment = self.with(And, segment, 31);
        let within = self.with(Xor, segment, 31);
        let [first, clamp] = [[lane, segment], [c, within]].map(|pair| self.code.pure(And, &pair));
        let limit = self.code.pure(Or, &[first, clamp]);
        let (source, test) = match mode {
            "up" => (self.code.pure(Sub, &[lane, b]), IntCmp::GeS),
            "down" => (self.code.pure(Add, &[lane, b]), IntCmp::LeS),
            "bfly" => (self.code.pure(Xor, &[lane, b]), IntCmp::LeS),
            "idx" => {
                let index = self.code.pure(And, &[b, within]);
                (self.code.pure(Or, &[first, index]), IntCmp::LeS)
            }
            _ => return Err(unknown(instruction)),
        };
        let is_valid = self.code.pure(Cmp(test), &[source, limit]);
        let source = self.code.pure(Select, &[is_valid, source, lane]);
        // PTX ISA: the value of a thread that takes no part is unpredictable.
        let args = [members, value, source, self.code.undefined(Type::I32)];
        let result = self.code.value(Op::Warp(Warp::Shuffle), &args, Type::I32);
        self.write_pair(to, result, |_| is_valid)
    }

    pub fn vote(&mut self, instruction: &'s Instruction<'s>) -> Lowered {
        let (["sync", mode, _] | [mode, "sync", _] | [mode, _]) = instruction.modifiers[..] else {
            return Err(unknown(instruction));
        };
        let ([to, vote], members) = self.with_members(instruction)?;
        let yes = self.read(vote, Type::I1)?;
        let no = self.with(Xor, yes, 1);
        let mut nobody = |vote| {
            let votes = self.ballot(members, vote);
            self.with(Cmp(IntCmp::Eq), votes, 0)
        };
        let result = match mode {
            "ballot" => self.ballot(members, yes),
            "all" => nobody(no),
            "any" => {
                let none = nobody(yes);
                self.with(Xor, none, 1)
            }
            "uni" => {
                let either = [yes, no].map(nobody);
                self.code.pure(Or, &either)
            }
            _ => return Err(unknown(instruction)),
        };
        self.write(to, result, false)
    }

    pub fn match_lanes(&mut self, instruction: &'s Instruction<'s>) -> Lowered {
        only(instruction, |modifier| matches!(modifier, "any" | "all" | "sync" | "b32" | "b64"))?;
        let ([to, value], members) = self.with_members(instruction)?;
        let value = self.read(value, if instruction.has("b64") { Type::I64 } else { Type::I32 })?;
        let alike = self.code.value(Op::Warp(Warp::Match), &[members, value], Type::I32);
        if instruction.has("any") {
            return self.write(to, alike, false);
        }
        let (present, none) = (self.present(members), self.code.constant(Type::I32, 0));
        let all = self.code.pure(Cmp(IntCmp::Eq), &[alike, present]);
        let result = self.code.pure(Select, &[all, alike, none]);
        self.write_pair(to, result, |_| all)
    }

    pub fn redux(&mut self, instruction: &'s Instruction<'s>) -> Lowered {
        let (["sync", op, ty] | [op, "sync", ty]) = instruction.modifiers[..] else {
            return Err(unknown(instruction));
        };
        let op = match (op, ty) {
            ("add", "s32" | "u32") => Add,
            ("min", "s32") => MinS,
            ("min", "u32") => MinU,
            ("max", "s32") => MaxS,
            ("max", "u32") => MaxU,
            ("and", "b32") => And,
            ("or", "b32") => Or,
            ("xor", "b32") => Xor,
            _ => return Err(unknown(instruction)),
        };
        let ([to, value], members) = self.with_members(instruction)?;
        let value = self.read(value, Type::I32)?;
        let result = self.code.value(Op::Warp(Warp::Reduce(op)), &[members, value], Type::I32);
        self.write(to, result, false)
    }

    pub fn elect(&mut self, instruction: &'s Instruction<'s>) -> Lowered {
        let ([to], members) = self.with_members(instruction)?;
        let present = self.present(members);
        let leader = self.code.pure(TrailingZeros, &[present]);
        self.write_pair(to, leader, |this| {
            let lane = this.lane();
            this.code.pure(Cmp(IntCmp::Eq), &[lane, leader])
        })
    }

    pub fn activemask(&mut self, instruction: &'s Instruction<'s>) -> Lowered {
        let ([to], mask) = (operands(instruction, 0)?, self.code.value(Op::ActiveMask, &[], Type::I32));
        self.write(to, mask, false)
    }
}
