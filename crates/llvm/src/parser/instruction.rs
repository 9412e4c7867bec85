//! Instructions, each with the type of its result. Those that only compute are constant expressions too.

use warptape_ir::{FloatCmp, IntCmp, MathFn, Order, Pure, Scope};

use super::Parser;
use crate::Gap;
use crate::lexer::Token;
use crate::syntax::*;
use crate::types::{Kind, TypeId};

type Parsed<'t> = Result<(Operation<'t>, TypeId), Gap>;

impl<'t> Parser<'t, '_> {
    pub(super) fn instruction(&mut self, opcode: &'t str) -> Parsed<'t> {
        let effect = match opcode {
            "load" => {
                let volatile = self.flags_have("volatile");
                let ty = self.ty()?;
                let pointer = self.next_operand()?;
                return Ok((Operation::Load(self.place(pointer, volatile)?), ty));
            }
            "store" => {
                let volatile = self.flags_have("volatile");
                let (value, pointer) = (self.operand()?, self.next_operand()?);
                Operation::Store(self.place(pointer, volatile)?, value)
            }
            "alloca" => return self.alloca(),
            "call" => return self.call(),
            "phi" => return self.phi(),
            "atomicrmw" => return self.atomic_update(),
            "cmpxchg" => return self.compare_exchange(),
            "fence" => {
                let (order, scope) = self.ordering().ok_or("it has no ordering")?;
                Operation::Fence(order, scope)
            }
            "br" if self.token == Token::Word("label") => Operation::Jump(self.label()?),
            "br" => Operation::Branch {
                condition: self.operand()?,
                then: self.label()?,
                otherwise: self.label()?,
            },
            "switch" => self.switch()?,
            "ret" if self.eat_word("void") => Operation::Return(None),
            "ret" => Operation::Return(Some(self.operand()?)),
            "unreachable" => Operation::Unreachable,
            "#dbg_declare" => self.describe(),
            _ if opcode.starts_with("#dbg_") => Operation::Note,
            _ => return self.computation(opcode, false),
        };
        Ok((effect, self.types.intern(Kind::Void)))
    }

    /// As a `constant` expression, it opens a parenthesis and gives every operand its type.
    pub(super) fn computation(&mut self, opcode: &str, constant: bool) -> Parsed<'t> {
        let predicate = if matches!(opcode, "icmp" | "fcmp") { self.predicate()? } else { "" };
        let no_signed_wrap = self.flags_have("nsw");
        if constant {
            self.expect(b'(')?;
        }
        if let Some(op) = binary(opcode) {
            let (left, right) = self.pair(constant)?;
            let (ty, signed) = (left.ty, no_signed_wrap || matches!(op, Pure::DivS | Pure::RemS));
            return Ok((Operation::Binary { op, signed, left, right }, ty));
        }
        if let Some(cast) = cast(opcode) {
            let value = self.operand()?;
            self.eat_word("to");
            return Ok((Operation::Cast(cast, value), self.ty()?));
        }
        Ok(match opcode {
            "getelementptr" => self.element_pointer()?,
            "icmp" | "fcmp" => {
                let (left, right) = self.pair(constant)?;
                let mut ty = self.types.intern(Kind::Int(1));
                if let Kind::Vector(_, count) = *self.types.kind(left.ty) {
                    ty = self.vector(ty, count.into());
                }
                match (opcode, int_predicate(predicate), float_predicate(predicate)) {
                    ("icmp", Some(holds), _) => (Operation::IntCompare(holds, left, right), ty),
                    ("fcmp", _, Some(holds)) => (Operation::FloatCompare(holds, left, right), ty),
                    _ => return Err(format!("the predicate is `{predicate}`")),
                }
            }
            "fneg" | "freeze" => {
                let value = self.operand()?;
                let ty = value.ty;
                (if opcode == "fneg" { Operation::Negate(value) } else { Operation::Freeze(value) }, ty)
            }
            "select" => {
                let condition = self.operand()?;
                self.expect(b',')?;
                let (then, otherwise) = self.pair(true)?;
                let ty = then.ty;
                (Operation::Select { condition, then, otherwise }, ty)
            }
            "extractelement" => {
                let (vector, index) = (self.operand()?, self.next_operand()?);
                let ty = self.types.lanes(vector.ty).0;
                (Operation::ExtractElement { vector, index }, ty)
            }
            "insertelement" => {
                let (vector, element, index) = (self.operand()?, self.next_operand()?, self.next_operand()?);
                let ty = vector.ty;
                (Operation::InsertElement { vector, element, index }, ty)
            }
            "shufflevector" => self.shuffle()?,
            "extractvalue" => {
                let aggregate = self.operand()?;
                let (path, ty) = self.path(aggregate.ty)?;
                (Operation::ExtractValue { aggregate, path }, ty)
            }
            "insertvalue" => {
                let (aggregate, member) = (self.operand()?, self.next_operand()?);
                let (ty, (path, _)) = (aggregate.ty, self.path(aggregate.ty)?);
                (Operation::InsertValue { aggregate, member, path }, ty)
            }
            _ => (
                Operation::Unknown(format!("the LLVM instruction `{opcode:.40}`")),
                self.types.intern(Kind::Void),
            ),
        })
    }

    /// Two operands of one type.
    fn pair(&mut self, both_typed: bool) -> Result<(Operand<'t>, Operand<'t>), Gap> {
        let left = self.operand()?;
        self.expect(b',')?;
        let right = if both_typed { self.operand()? } else { self.value(left.ty)? };
        if left.ty == right.ty { Ok((left, right)) } else { Err("its operands differ in type".into()) }
    }

    fn predicate(&mut self) -> Result<&'t str, Gap> {
        loop {
            let word = self.word()?;
            if int_predicate(word).is_some() || float_predicate(word).is_some() {
                return Ok(word);
            }
        }
    }

    /// Whether a comma comes next, and after it something other than the statement's metadata.
    fn goes_on(&mut self) -> bool {
        self.eat(b',') && !matches!(self.token, Token::Meta(_))
    }

    fn element_pointer(&mut self) -> Parsed<'t> {
        let (of, base) = (self.ty()?, self.next_operand()?);
        let mut indices = Vec::new();
        while self.goes_on() {
            indices.push(self.operand()?);
        }
        let ty = base.ty;
        Ok((Operation::ElementPointer { of, base, indices }, ty))
    }

    fn shuffle(&mut self) -> Parsed<'t> {
        let ((left, right), lanes) = (self.pair(true)?, self.next_operand()?);
        let count = self.types.lanes(lanes.ty).1 as usize;
        let lane = |operand: &Operand| operand.literal().map(|lane| lane as u32);
        let mask = match &lanes.expr {
            Expr::Members(lanes) => lanes.iter().map(lane).collect(),
            Expr::Splat(all) => vec![lane(all); count],
            _ => vec![lane(&lanes); count],
        };
        let ty = self.vector(self.types.lanes(left.ty).0, mask.len() as u64);
        Ok((Operation::Shuffle { left, right, mask }, ty))
    }

    /// The indices into an aggregate, and the type that they lead to.
    fn path(&mut self, mut ty: TypeId) -> Result<(Vec<u64>, TypeId), Gap> {
        let mut path = Vec::new();
        while self.goes_on() {
            let index = self.number()?;
            ty = self.types.member(ty, index).ok_or("it names no member")?;
            path.push(index);
        }
        Ok((path, ty))
    }

    fn alloca(&mut self) -> Parsed<'t> {
        let of = self.ty()?;
        let mut count = 1;
        if self.goes_on() && !matches!(self.token, Token::Word("align" | "addrspace")) {
            count = self.operand()?.literal().ok_or("its size is not constant")?;
        }
        Ok((Operation::Alloca { of, count }, self.types.intern(Kind::Pointer(0))))
    }

    /// What follows the operands of an access.
    fn place(&mut self, pointer: Operand<'t>, volatile: bool) -> Result<Place<'t>, Gap> {
        let atomic = self.ordering();
        // A compare-and-exchange has a second, weaker ordering for when it fails.
        self.ordering();
        self.eat(b',');
        Ok(Place { pointer, align: self.alignment()?, volatile, atomic })
    }

    fn ordering(&mut self) -> Option<(Order, Scope)> {
        let mut scope = Scope::System;
        if self.eat_word("syncscope") && self.eat(b'(') {
            scope = match self.take() {
                Token::Quoted("singlethread") => Scope::Item,
                Token::Quoted("subgroup") => Scope::SubGroup,
                Token::Quoted("workgroup") => Scope::Group,
                Token::Quoted("device") => Scope::Device,
                _ => Scope::System,
            };
            self.eat(b')');
        }
        let order = match self.token {
            Token::Word("unordered" | "monotonic") => Order::Relaxed,
            Token::Word("acquire") => Order::Acquire,
            Token::Word("release") => Order::Release,
            Token::Word("acq_rel") => Order::AcquireRelease,
            Token::Word("seq_cst") => Order::Sequential,
            _ => return None,
        };
        self.take();
        Some((order, scope))
    }

    fn atomic_update(&mut self) -> Parsed<'t> {
        let volatile = self.eat_word("volatile");
        let op = match self.word()? {
            "xchg" => None,
            "max" => Some(Pure::MaxS),
            "min" => Some(Pure::MinS),
            "umax" => Some(Pure::MaxU),
            "umin" => Some(Pure::MinU),
            "fmax" => Some(Pure::FMax),
            "fmin" => Some(Pure::FMin),
            "usub_sat" => Some(Pure::SubSatU),
            op @ ("add" | "sub" | "and" | "or" | "xor" | "fadd" | "fsub") => binary(op),
            op => return Err(format!("its operator is `{op:.40}`")),
        };
        let (pointer, value) = (self.operand()?, self.next_operand()?);
        let ty = value.ty;
        Ok((Operation::AtomicUpdate(self.place(pointer, volatile)?, op, value), ty))
    }

    fn compare_exchange(&mut self) -> Parsed<'t> {
        let volatile = self.flags_have("volatile");
        let pointer = self.operand()?;
        self.expect(b',')?;
        let (expected, new) = self.pair(true)?;
        let fields = vec![new.ty, self.types.intern(Kind::Int(1))];
        let ty = self.types.intern(Kind::Struct { fields, packed: false });
        Ok((Operation::CompareExchange { place: self.place(pointer, volatile)?, expected, new }, ty))
    }

    fn call(&mut self) -> Parsed<'t> {
        self.flags_have("");
        let mut ty = self.ty()?;
        if let Kind::Function { returns } = *self.types.kind(ty) {
            ty = returns;
        }
        if self.token == Token::Word("asm") {
            return Ok((Operation::Unknown("inline assembly".into()), ty));
        }
        let mut target = self.value(ty)?.expr;
        // With typed pointers, a call that disagrees with an earlier declaration goes through a cast.
        if let Expr::Operation(cast) = &mut target
            && let Operation::Cast(Cast::Reinterpret, function) = &mut **cast
        {
            target = std::mem::replace(&mut function.expr, Expr::Zero);
        }
        let operation = match target {
            Expr::Global("llvm.dbg.declare") => self.describe(),
            Expr::Global("llvm.experimental.noalias.scope.decl") => Operation::Note,
            Expr::Global(callee) if callee.starts_with("llvm.dbg.") => Operation::Note,
            Expr::Global(callee) => {
                self.expect(b'(')?;
                Operation::Call { callee, args: self.list(b')', Self::argument)? }
            }
            _ => Operation::Unknown("a call through a function pointer".into()),
        };
        Ok((operation, ty))
    }

    fn argument(&mut self) -> Result<Argument<'t>, Gap> {
        let ty = self.ty()?;
        let align = self.attributes()?.align;
        Ok(Argument { operand: self.value(ty)?, align })
    }

    /// A declaration that we cannot read costs the variable its name, and nothing else.
    fn describe(&mut self) -> Operation<'t> {
        self.eat(b'(');
        self.eat_word("metadata");
        let Ok(address) = self.operand() else { return Operation::Note };
        self.eat(b',');
        self.eat_word("metadata");
        self.node().map_or(Operation::Note, |variable| Operation::Describe(address, variable))
    }

    fn phi(&mut self) -> Parsed<'t> {
        self.flags_have("");
        let ty = self.ty()?;
        let mut incoming = Vec::new();
        while self.eat(b'[') {
            incoming.push((self.value(ty)?, self.label()?));
            self.expect(b']')?;
            self.eat(b',');
        }
        Ok((Operation::Phi(incoming), ty))
    }

    /// `[,] [label] %name`
    fn label(&mut self) -> Result<Local, Gap> {
        self.eat(b',');
        self.eat_word("label");
        let Token::Local(name) = self.token else { return Err(self.unexpected("a label")) };
        self.take();
        Ok(self.local(name))
    }

    fn switch(&mut self) -> Result<Operation<'t>, Gap> {
        let (value, default) = (self.operand()?, self.label()?);
        self.expect(b'[')?;
        let mut cases = Vec::new();
        while !self.eat(b']') {
            cases.push((self.operand()?.literal().ok_or("a case is not constant")?, self.label()?));
        }
        Ok(Operation::Switch { value, default, cases })
    }
}

pub(super) fn is_computation(opcode: &str) -> bool {
    binary(opcode).is_some()
        || cast(opcode).is_some()
        || matches!(opcode, "getelementptr" | "icmp" | "fcmp" | "fneg" | "select")
        || matches!(opcode, "extractelement" | "insertelement" | "shufflevector")
}

fn binary(opcode: &str) -> Option<Pure> {
    Some(match opcode {
        "add" => Pure::Add,
        "sub" => Pure::Sub,
        "mul" => Pure::Mul,
        "sdiv" => Pure::DivS,
        "udiv" => Pure::DivU,
        "srem" => Pure::RemS,
        "urem" => Pure::RemU,
        "and" => Pure::And,
        "or" => Pure::Or,
        "xor" => Pure::Xor,
        "shl" => Pure::Shl,
        "ashr" => Pure::ShrS,
        "lshr" => Pure::ShrU,
        "fadd" => Pure::FAdd,
        "fsub" => Pure::FSub,
        "fmul" => Pure::FMul,
        "fdiv" => Pure::FDiv,
        "frem" => Pure::Math(MathFn::Fmod),
        _ => return None,
    })
}

fn cast(opcode: &str) -> Option<Cast> {
    Some(match opcode {
        "trunc" | "zext" | "ptrtoint" | "ptrtoaddr" | "inttoptr" => Cast::Resize { signed: false },
        "sext" => Cast::Resize { signed: true },
        "fptrunc" | "fpext" => Cast::FloatToFloat,
        "fptosi" | "fptoui" => Cast::FloatToInt { signed: opcode == "fptosi" },
        "sitofp" | "uitofp" => Cast::IntToFloat { signed: opcode == "sitofp" },
        "bitcast" | "addrspacecast" => Cast::Reinterpret,
        _ => return None,
    })
}

fn int_predicate(word: &str) -> Option<IntCmp> {
    Some(match word {
        "eq" => IntCmp::Eq,
        "ne" => IntCmp::Ne,
        "slt" => IntCmp::LtS,
        "sle" => IntCmp::LeS,
        "sgt" => IntCmp::GtS,
        "sge" => IntCmp::GeS,
        "ult" => IntCmp::LtU,
        "ule" => IntCmp::LeU,
        "ugt" => IntCmp::GtU,
        "uge" => IntCmp::GeU,
        _ => return None,
    })
}

fn float_predicate(word: &str) -> Option<FloatCmp> {
    // In this order, a predicate's number has one bit for each outcome.
    const PREDICATES: [&str; 16] = [
        "false", "oeq", "ogt", "oge", "olt", "ole", "one", "ord", "uno", "ueq", "ugt", "uge", "ult", "ule",
        "une", "true",
    ];
    let bits = PREDICATES.iter().position(|&predicate| predicate == word)?;
    Some(FloatCmp {
        equal: bits & 1 != 0,
        greater: bits & 2 != 0,
        less: bits & 4 != 0,
        unordered: bits & 8 != 0,
    })
}
