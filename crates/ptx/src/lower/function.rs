//! Walks a function's statements: scopes, labels, guards and branches.

use rustc_hash::{FxHashMap, FxHashSet};
use warptape_ir::*;

use super::depot::Depot;
use super::locals::Locals;
use super::sites::Lines;
use super::usage::Usage;
use super::{Fault, Linker, Lowered, broken, only, unknown};
use crate::Error;
use crate::names::demangle;
use crate::syntax::{At, Declaration, Instruction, Operand, Routine, Statement};

/// What one pair of braces declares.
#[derive(Default)]
pub struct Names<'s> {
    pub single: FxHashMap<&'s str, &'s Declaration>,
    /// `%r<5>`, by what stands before the number.
    pub numbered: FxHashMap<&'s str, &'s Declaration>,
    labels: FxHashMap<&'s str, BlockId>,
    pub targets: FxHashMap<&'s str, &'s [&'s str]>,
}

impl<'s> Names<'s> {
    pub fn declare(&mut self, declaration: &'s Declaration) {
        let names = if declaration.range.is_some() { &mut self.numbered } else { &mut self.single };
        names.insert(&declaration.name, declaration);
    }
}

pub struct Lowerer<'s, 'a> {
    pub linker: &'s mut Linker<'a>,
    pub code: Builder<'s>,
    pub routine: &'s Routine,
    pub usage: Usage<'s>,
    pub lines: Lines,
    pub locals: Locals<'s>,
    pub depot: Depot,
    /// The innermost is last.
    pub scopes: Vec<Names<'s>>,
    /// The addresses that the entry block has taken: by declaration, name and part of a vector.
    pub homes: FxHashMap<(At, &'s str, u32), Value>,
    pub carry: Option<Value>,
    /// For each result that is no scalar, where the caller wants it.
    pub result_places: Vec<Value>,
    pub prologue: SiteId,
    /// Whether the shared addresses of the instruction at hand may be those of other blocks.
    pub reaches_cluster: bool,
    /// Where only some threads use the addresses of the instruction at hand, whether this one does.
    pub uses_address: Option<Value>,
}

/// Also gives the parameters of a kernel.
pub fn lower(
    linker: &mut Linker,
    routine: &Routine,
    body: &[Statement],
) -> Result<(Function, Vec<Param>), Error> {
    let mut function = Function { name: demangle(&routine.symbol), ..Function::default() };
    let locs = body.iter().filter_map(|one| if let Statement::Loc(loc) = one { Some(loc) } else { None });
    let lines = linker.sites.enter(&routine.symbol, routine.is_kernel, locs);
    let prologue = linker.sites.call(lines.current);
    let mut lowerer = Lowerer {
        linker,
        code: Builder::new(&mut function, prologue),
        routine,
        usage: Usage::of(routine, body),
        lines,
        locals: Locals::default(),
        depot: Depot::default(),
        scopes: vec![Names::default()],
        homes: FxHashMap::default(),
        carry: None,
        result_places: Vec::new(),
        prologue,
        reaches_cluster: false,
        uses_address: None,
    };
    lowerer.read_locals(body);
    lowerer.split_depot(body);
    lowerer.go_on();
    let signature = &routine.signature;
    signature.params.iter().chain(&signature.returns).for_each(|one| lowerer.scopes[0].declare(one));
    let mut params = Vec::new();
    lowerer.attempt(routine.at, |this| match routine.is_kernel {
        true => this.take_kernel_params(&mut params),
        false => this.take_params(),
    })?;
    lowerer.statements(body)?;
    // Falling off the end is no instruction.
    lowerer.code.site = lowerer.linker.sites.call(lowerer.lines.current);
    lowerer.attempt(routine.at, Lowerer::give_results)?;
    Ok((function, params))
}

impl<'s> Lowerer<'s, '_> {
    fn attempt(&mut self, at: At, lower: impl FnOnce(&mut Self) -> Lowered) -> Result<(), Error> {
        match lower(self) {
            Ok(()) => {}
            Err(Fault::Broken(message)) => return Err(at.error(message)),
            Err(Fault::Gap(what)) => _ = self.code.emit(Op::Unsupported(what.into()), &[], &[]),
        }
        Ok(())
    }

    /// The scopes in the order in which they open, with their labels, which can be used before they stand.
    fn gather_labels(&mut self, body: &'s [Statement<'s>]) -> Result<Vec<Names<'s>>, Error> {
        let (mut all, mut open) = (Vec::<Names>::new(), Vec::new());
        // Most labels of a build with lines only mark places for DWARF.
        let mut used = FxHashSet::default();
        for statement in body {
            match statement {
                Statement::Instruction(one) if one.opcode == "bra" => {
                    one.operands.iter().for_each(|to| to.each_name(&mut |name| _ = used.insert(name)))
                }
                Statement::Targets(_, targets) => used.extend(targets),
                _ => {}
            }
        }
        for statement in body {
            let innermost = open.last().copied().unwrap_or(0);
            match statement {
                Statement::Open => {
                    open.push(all.len());
                    all.push(Names::default());
                }
                Statement::Close => _ = open.pop(),
                Statement::Label(name, at) if used.contains(name) => {
                    let earlier = all[innermost].labels.insert(name, self.code.new_block());
                    if earlier.is_some() {
                        return Err(at.error(format!("the label `{name}` is defined twice")));
                    }
                }
                Statement::Targets(name, targets) => _ = all[innermost].targets.insert(name, targets),
                _ => {}
            }
        }
        Ok(all)
    }

    fn statements(&mut self, body: &'s [Statement<'s>]) -> Result<(), Error> {
        let mut scopes = self.gather_labels(body)?.into_iter();
        for (index, statement) in body.iter().enumerate() {
            let innermost = self.scopes.len() - 1;
            self.locals.statement = index;
            match statement {
                Statement::Open => self.scopes.extend(scopes.next()),
                Statement::Close => _ = self.scopes.pop(),
                Statement::Declare(declaration) => self.scopes[innermost].declare(declaration),
                Statement::Label(name, _) => {
                    self.code.site = self.linker.sites.call(self.lines.current);
                    self.scopes[innermost]
                        .labels
                        .get(name)
                        .copied()
                        .into_iter()
                        .for_each(|block| self.jump(block));
                    self.pass_label();
                }
                Statement::Targets(..) => {}
                Statement::Loc(loc) => self.linker.sites.follow(&mut self.lines, loc),
                Statement::Instruction(instruction) => {
                    self.code.site = self.linker.sites.instruction(self.lines.current, instruction);
                    self.guarded(instruction)?;
                }
            }
        }
        Ok(())
    }

    fn guarded(&mut self, instruction: &'s Instruction<'s>) -> Result<(), Error> {
        let mut join = None;
        self.attempt(instruction.at, |this| {
            let Some(guard) = &instruction.guard else { return this.instruction(instruction) };
            let condition = this.read(guard, Type::I1)?;
            let otherwise = *join.insert(this.code.new_block());
            if instruction.opcode == "bra" {
                let then = this.branch_target(instruction)?;
                this.branch(condition, then, otherwise);
                this.code.block = otherwise;
                return Ok(());
            }
            let then = this.code.new_block();
            this.branch(condition, then, otherwise);
            this.instruction(instruction)
        })?;
        if let Some(join) = join.filter(|&join| join != self.code.block) {
            self.jump(join);
        }
        Ok(())
    }

    fn instruction(&mut self, instruction: &'s Instruction<'s>) -> Lowered {
        self.reaches_cluster = instruction.opcode == "cvta" || instruction.has("shared::cluster");
        self.uses_address = None;
        match instruction.opcode {
            "mov" => self.mov(instruction),
            "st" | "red" if instruction.has("async") => self.tensor(instruction),
            "ld" | "ldu" => self.ld(instruction),
            "st" => self.st(instruction),
            "atom" | "red" => self.atom(instruction),
            "cvta" => self.cvta(instruction),
            "isspacep" => self.isspacep(instruction),
            "membar" | "fence" => self.fence(instruction),
            "barrier" if instruction.has("cluster") => self.cluster_barrier(instruction),
            "mapa" => self.mapa(instruction),
            "getctarank" => self.getctarank(instruction),
            "bar" | "barrier" => self.barrier(instruction),
            "shfl" => self.shfl(instruction),
            "vote" => self.vote(instruction),
            "match" => self.match_lanes(instruction),
            "redux" => self.redux(instruction),
            "elect" => self.elect(instruction),
            "activemask" => self.activemask(instruction),
            "tex" | "tld4" => self.tex(instruction),
            "txq" | "suq" => self.txq(instruction),
            "suld" | "sust" => self.surface(instruction),
            "ldmatrix" | "stmatrix" | "movmatrix" | "mma" | "wmma" | "wgmma" | "mbarrier" | "cp" => {
                self.tensor(instruction)
            }
            "call" => self.call(instruction),
            "ret" => self.give_results(),
            "exit" => self.leave(Terminator::Exit),
            "trap" | "brkpt" => self.leave(Terminator::Trap),
            "bra" => self.branch_target(instruction).and_then(|to| self.leave(Terminator::Jump(to.into()))),
            "brx" => self.brx(instruction),
            // A cache policy is opaque, and only hints take it.
            "createpolicy" => {
                let policy = self.code.constant(Type::I64, 0);
                self.write(operands::<1>(instruction, usize::MAX)?[0], policy, false)
            }
            // Launches run one after another, and the rest only change how fast a device is.
            "griddepcontrol" | "nanosleep" | "prefetch" | "prefetchu" | "applypriority" | "pmevent"
            | "setmaxnreg" => {
                self.go_on();
                Ok(())
            }
            "add" => self.take_depot_address(instruction).unwrap_or_else(|| self.arithmetic(instruction)),
            _ => self.arithmetic(instruction),
        }
    }

    fn label(&self, name: &str) -> Lowered<BlockId> {
        let found = self.scopes.iter().rev().find_map(|scope| scope.labels.get(name));
        found.map_or_else(|| broken(format!("there is no label `{name}`")), |&block| Ok(block))
    }

    pub fn targets(&self, operand: &Operand) -> Option<&'s [&'s str]> {
        let Operand::Name(name) = operand else { return None };
        self.scopes.iter().rev().find_map(|scope| scope.targets.get(name.text)).copied()
    }

    fn branch_target(&self, instruction: &Instruction) -> Lowered<BlockId> {
        only(instruction, |modifier| modifier == "uni")?;
        match &instruction.operands[..] {
            [Operand::Name(name)] => self.label(name.text),
            [_, _] => Err(unknown(instruction)),
            _ => broken("`bra` takes a label"),
        }
    }

    fn brx(&mut self, instruction: &'s Instruction<'s>) -> Lowered {
        only(instruction, |modifier| matches!(modifier, "idx" | "uni"))?;
        let [index, list] = operands(instruction, 0)?;
        let Some(labels) = self.targets(list) else { return broken("`brx` takes a `.branchtargets` list") };
        let cases = (0..).zip(labels).map(|(key, label)| Ok((key, self.label(label)?.into())));
        let cases = cases.collect::<Lowered<_>>()?;
        let (value, default) = (self.read(index, Type::I32)?, self.code.new_block().into());
        self.leave(Terminator::Switch { value, cases, default })
    }

    /// Ends the block. What follows is reached only through a label.
    pub fn leave(&mut self, end: Terminator) -> Lowered {
        self.code.end(end);
        self.code.block = self.code.new_block();
        Ok(())
    }

    /// Ends the block, and goes on in `to`.
    pub fn jump(&mut self, to: BlockId) {
        self.code.end(Terminator::Jump(to.into()));
        self.code.block = to;
    }

    /// Ends the block, and goes on in `then`.
    pub fn branch(&mut self, condition: Value, then: BlockId, otherwise: BlockId) {
        self.code.end(Terminator::Branch { condition, then: then.into(), otherwise: otherwise.into() });
        self.code.block = then;
    }

    /// A jump to the next instruction, which is how one without effect is still there to be counted.
    pub fn go_on(&mut self) {
        let next = self.code.new_block();
        self.jump(next);
    }
}

/// The first `N` operands of an instruction that has those, and at most `optional` more.
pub fn operands<'s, const N: usize>(
    instruction: &'s Instruction<'s>,
    optional: usize,
) -> Lowered<[&'s Operand<'s>; N]> {
    let given = instruction.operands.len();
    match instruction.operands.first_chunk() {
        Some(first) if given - N <= optional => Ok(first.each_ref()),
        _ => broken(format!("`{}` takes {N} operands, not {given}", instruction.spelling())),
    }
}
