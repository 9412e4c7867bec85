//! A launch's kernel in two forms: optimised, as `check` runs it, and flattened, as the user knows it. The second
//! is laid out here as one list of steps. Nothing in it changes while the launch is debugged.

use std::ops::Range;
use std::sync::Arc;

use rustc_hash::FxHashSet;
use warptape_checks::make_idioms_atomic;
use warptape_engine::{Isa, Object, ObjectId, ObjectKind, Program, Root, Run, Setup};
use warptape_findings::Terms;
use warptape_ir::cfg::{Dominators, Graph, Loops};
use warptape_ir::*;
use warptape_launch::{Allocation, Launch};
use warptape_passes::{flatten, optimize};

use crate::error::{Error, Result};
use crate::lines::{LineId, Lines};

/// Tokens from here on stand for the flattened kernel's slots, of which the optimised one has only some.
pub const FIRST_SLOT: u32 = 1 << 20;
/// Where the slots lie that only the flattened kernel has, and the room between them.
const OWN_SLOTS: u64 = Space::PRIVATE_TAG << 56 | 1 << 31;
const SLOT_SPACING: u64 = 1 << 10;

pub struct Kernel {
    pub launch: Launch,
    pub flat: ValidModule,
    pub program: Arc<Program>,
    /// The optimised kernel at its start.
    pub plain: Run,
    pub steps: Vec<Step>,
    /// The sites of what may be an effect, but for the kernel's ends.
    pub effect_sites: FxHashSet<SiteId>,
    pub blocks: Arena<BlockId, Placed>,
    pub dominators: Dominators,
    pub lines: Lines,
    /// What a work-item's values start as.
    pub values: Vec<u64>,
    pub storage: Arena<SourceVarId, Storage>,
    pub slots: Arena<SlotId, Home>,
    /// The bytes of a work-item's own variables and slots.
    pub own_bytes: usize,
    /// The lines of each file's text.
    texts: Arena<FileId, Vec<Range<usize>>>,
}

/// An instruction or the end of a block.
pub struct Step {
    pub block: BlockId,
    pub site: SiteId,
    /// None for what the source does not spell out, such as the jump at the end of an `if`.
    pub line: Option<LineId>,
    /// The number of the user's instruction that it is part of, from 1, and whether it is its first part.
    pub number: u32,
    pub opens: bool,
    /// Set for arithmetic, which is most of what runs.
    pub pure: Option<Calculation>,
}

#[derive(Clone, Copy)]
pub struct Calculation {
    pub op: Pure,
    pub from: Type,
    pub to: Type,
    pub args: [u32; 3],
    pub result: u32,
}

#[derive(Clone, Default)]
pub struct Placed {
    pub start: usize,
    /// The number of loops around it, and the steps of the one that it heads.
    pub depth: usize,
    pub heads: Range<usize>,
}

/// Where a source variable is.
#[derive(Clone, Debug, PartialEq)]
pub enum Storage {
    Nowhere,
    /// Among a work-item's own bytes, where each `Bind` puts a value of this type.
    Bound(Range<usize>, Type),
    Slot(SlotId),
    Variable(VarId),
}

pub struct Home {
    pub address: u64,
    /// Among a work-item's own bytes.
    pub bytes: Range<usize>,
    /// The engine has it in memory too, where a declaration leaves the old bytes.
    pub is_kept: bool,
}

fn cannot_emulate(what: String) -> Error {
    Error::Incomplete(format!("cannot emulate {what}"))
}

/// Compiles a flattened kernel as `check` does.
pub fn start(
    flat: ValidModule,
    launch: &Launch,
    memory: &[Allocation],
    seed: u64,
) -> Result<(Arc<Program>, Run)> {
    let module = optimize(flat).map_err(|refusal| cannot_emulate(refusal.what))?;
    let program = Arc::new(Program::compile(module, Isa::widest()).map_err(|gap| cannot_emulate(gap.what))?);
    let run = Run::new(program.clone(), launch, memory, Setup { seed, rewinds: true, ..Setup::default() });
    Ok((program, run.map_err(|gap| cannot_emulate(gap.what))?))
}

impl Kernel {
    pub fn new(launch: Launch, memory: &[Allocation], seed: u64) -> Result<Self> {
        let flat = flatten(&launch.module, &launch.kernel).map_err(|refusal| cannot_emulate(refusal.what))?;
        let flat = make_idioms_atomic(flat);
        let (program, plain) = start(flat.clone(), &launch, memory, seed)?;
        let function = &flat.functions[flat.kernels[0].function];
        let mut values: Vec<_> =
            function.values.ids().map(|value| function.constant(value).unwrap_or(0)).collect();
        for (position, param) in function.params().iter().enumerate() {
            values[param.index()] = plain.root(Root::Param(position)).map_or(0, |root| root.0);
        }
        let mut kernel = Self {
            dominators: Dominators::new(&Graph::new(function)),
            texts: flat
                .debug
                .files
                .values()
                .map(|file| line_ranges(file.text.as_deref().unwrap_or("")))
                .collect(),
            effect_sites: effect_sites(function),
            launch,
            flat,
            program,
            plain,
            values,
            steps: Vec::new(),
            blocks: Arena::default(),
            lines: Lines::default(),
            storage: Arena::default(),
            slots: Arena::default(),
            own_bytes: 0,
        };
        kernel.lay_out();
        kernel.place_variables();
        Ok(kernel)
    }

    fn lay_out(&mut self) {
        let (function, debug) = (&self.flat.functions[self.flat.kernels[0].function], &self.flat.debug);
        let loops = Loops::new(&Graph::new(function), &self.dominators);
        // nvcc gives a function's prologue, before which its parameters have no values, no column.
        let has_columns = debug
            .sites
            .values()
            .any(|it| it.position != it.listing && it.position.is_some_and(|at| at.column > 0));
        let is_prologue = |site: &Site| {
            has_columns && site.listing.is_some() && site.position.is_some_and(|at| at.column == 0)
        };
        let (mut steps, mut lines, mut number, mut last) = (Vec::new(), Lines::default(), 0, None);
        let mut blocks = Arena::filled(function.blocks.len(), Placed::default());
        for &id in loops.layout() {
            let block = &function.blocks[id];
            blocks[id] = Placed { start: steps.len(), depth: loops.depth(id) as usize, heads: 0..0 };
            for inst in block.insts.iter().map(Some).chain([None]) {
                let site = inst.map_or(block.end_site, |inst| inst.site);
                let is_real = !matches!(&*debug.sites[site].opcode, "" | "define" | "alloca")
                    && inst.is_none_or(|inst| !self.is_bookkeeping(inst));
                let opens = is_real && last.replace(site) != Some(site);
                number += u32::from(opens);
                let is_spelled = is_real
                    && !is_prologue(&debug.sites[site])
                    && self.is_spelled(site, inst.is_none().then_some(&block.end));
                let line = is_spelled.then(|| lines.add(debug, site)).flatten();
                let pure = inst.and_then(|inst| calculation(function, inst));
                steps.push(Step { block: id, site, line, number, opens, pure });
            }
        }
        for (id, each) in loops.all().iter() {
            let last = loops.blocks(id).last().copied().unwrap_or(each.header);
            let end = blocks[last].start + function.blocks[last].insts.len() + 1;
            blocks[each.header].heads = blocks[each.header].start..end;
        }
        (self.steps, self.lines, self.blocks) = (steps, lines, blocks);
    }

    /// It only says that a variable has come into scope.
    fn is_bookkeeping(&self, inst: &Inst) -> bool {
        let is_unset =
            |value: Value| matches!(self.function().values[value].kind, ValueKind::Undefined(Some(_)));
        match inst.op {
            Op::Declare(_) => true,
            Op::Bind { var, .. } => {
                let is_parameter = self.flat.debug.vars[var].param.is_some_and(|_| {
                    let (site, var) = (&self.flat.debug.sites[inst.site], &self.flat.debug.vars[var]);
                    site.position.is_none_or(|at| at.column == 0 || Some(at) == var.declared)
                });
                is_unset(inst.args[0]) || is_parameter && self.flat.dialect == Dialect::OpenCl
            }
            _ => false,
        }
    }

    /// Clang gives the jumps that leave a scope the places of its braces and keywords, out of order.
    fn is_spelled(&self, site: SiteId, end: Option<&Terminator>) -> bool {
        let site = &self.flat.debug.sites[site];
        let (Dialect::OpenCl, Some(at)) = (self.flat.dialect, site.position) else { return true };
        let text =
            self.text(at.file, at.line).and_then(|line| line.get(at.column.checked_sub(1)? as usize..));
        match (&*site.opcode, end, text) {
            ("ret", ..) | (_, _, None) => true,
            ("br", Some(Terminator::Jump(_)), Some(text)) => {
                ["break", "continue", "goto", "return"].iter().any(|word| text.starts_with(word))
            }
            (_, _, Some(text)) => !text.starts_with('}'),
        }
    }

    fn place_variables(&mut self) {
        let (function, debug) = (&self.flat.functions[self.flat.kernels[0].function], &self.flat.debug);
        let mut storage = Arena::filled(debug.vars.len(), Storage::Nowhere);
        for inst in function.blocks.values().flat_map(|block| &block.insts) {
            if let Op::Bind { var, offset } = inst.op {
                let ty = function.type_of(inst.args[0]);
                let known = if let Storage::Bound(bytes, _) = &storage[var] { bytes.end } else { 0 };
                storage[var] = Storage::Bound(0..known.max((offset + ty.bytes()) as usize), ty);
            }
        }
        let mut used = 0;
        let mut take = |size: usize| {
            used += size;
            used - size..used
        };
        for place in storage.values_mut() {
            if let Storage::Bound(bytes, _) = place {
                *bytes = take(bytes.end);
            }
        }
        let theirs = &self.program.module().functions[self.program.module().kernels[0].function].slots;
        let mut window = OWN_SLOTS;
        for (id, slot) in function.slots.iter() {
            // A pointer to it may go through shared memory, so it has the engine's address where that is clear.
            let is_like = |other: &Slot| {
                (&other.name, other.size, other.source) == (&slot.name, slot.size, slot.source)
            };
            let rank = function.slots.values().take(id.index()).filter(|other| is_like(other)).count();
            let twin = theirs.iter().filter(|(_, other)| is_like(other)).nth(rank);
            let address = twin.and_then(|(twin, _)| self.plain.root(Root::Slot(twin))).map(|root| root.0);
            let bytes = take(slot.size as usize);
            self.slots.push(Home { address: address.unwrap_or(window), bytes, is_kept: twin.is_some() });
            window += (slot.size + SLOT_SPACING).next_multiple_of(SLOT_SPACING);
            slot.source.inspect(|&var| storage[var] = Storage::Slot(id));
        }
        for (id, variable) in self.flat.variables.iter() {
            variable.source.inspect(|&var| storage[var] = Storage::Variable(id));
        }
        (self.storage, self.own_bytes) = (storage, used);
    }

    pub fn function(&self) -> &Function {
        &self.flat.functions[self.flat.kernels[0].function]
    }

    /// None at the end of a block.
    #[inline]
    pub fn inst(&self, at: usize) -> Option<&Inst> {
        let block = self.steps[at].block;
        self.function().blocks[block].insts.get(at - self.blocks[block].start)
    }

    /// A line of a file, from 1.
    pub fn text(&self, file: FileId, line: u32) -> Option<&str> {
        let range = self.texts[file].get(line.checked_sub(1)? as usize)?;
        Some(&self.flat.debug.files[file].text.as_deref()?[range.clone()])
    }

    pub fn line_count(&self, file: FileId) -> u32 {
        self.texts[file].len() as u32
    }

    /// Whether a variable is one of PTX's own.
    pub fn is_register(&self, var: SourceVarId) -> bool {
        self.flat.dialect == Dialect::Cuda && self.flat.debug.vars[var].ty.is_none()
    }

    pub fn terms(&self) -> &'static Terms {
        if self.flat.dialect == Dialect::Cuda { &Terms::CUDA } else { &Terms::OPENCL }
    }

    /// The token of the object that an address belongs to.
    pub fn lookup(&self, address: u64) -> u32 {
        // A struct that is passed by value has a private address too.
        let plain = self.plain.lookup(address).0;
        let is_argument = matches!(self.object(plain).kind, ObjectKind::Argument(_));
        if is_argument || address.wrapping_add(1 << 39) >> 56 != Space::PRIVATE_TAG {
            return plain;
        }
        let distance = |home: &Home| match address.checked_sub(home.address) {
            Some(offset) => (offset + 1).saturating_sub(home.bytes.len() as u64),
            None => home.address - address,
        };
        let nearest = self.slots.iter().min_by_key(|(_, home)| distance(home));
        nearest.map_or(ObjectId::NOWHERE.0, |(id, _)| FIRST_SLOT + id.0)
    }

    /// The address and the size of the object with this token.
    pub fn extent(&self, token: u32) -> (u64, u64) {
        match self.slot(token) {
            Some(home) => (home.address, home.bytes.len() as u64),
            None => (self.object(token).address, self.object(token).size),
        }
    }

    #[inline]
    pub fn slot(&self, token: u32) -> Option<&Home> {
        self.slots.get(SlotId(token.checked_sub(FIRST_SLOT)?))
    }

    /// An empty one for a slot's token.
    #[inline]
    pub fn object(&self, token: u32) -> &Object {
        self.plain.object(ObjectId(token))
    }

    /// What the source, or else the host, calls the object with this token; and the size of its elements.
    pub fn name(&self, token: u32) -> (String, Element) {
        let bytes = Element { size: 1, scalar: None };
        if let Some(slot) = token.checked_sub(FIRST_SLOT).and_then(|id| self.function().slots.get(SlotId(id)))
        {
            return (slot.name.to_string(), slot.element);
        }
        let argument = |position: usize| {
            let param = &self.flat.kernels[0].params[position];
            (
                param.name.clone(),
                if let ParamKind::Pointer { element, .. } = param.kind { element } else { bytes },
            )
        };
        match self.object(token).kind {
            ObjectKind::Argument(position) => argument(position),
            ObjectKind::Variable(id) => {
                (self.flat.variables[id].name.to_string(), self.flat.variables[id].element)
            }
            ObjectKind::Allocation(allocation) => {
                let views = self.launch.args.iter().filter_map(|arg| arg.view());
                let mut views = self.launch.surroundings.buffers.iter().chain(views);
                let view = views.find(|view| view.allocation == allocation && view.offset == 0);
                let name =
                    view.and_then(|view| view.name.clone().or(Some(format!("buffer{}", view.number?))));
                (name.unwrap_or_default(), bytes)
            }
            ObjectKind::Nowhere | ObjectKind::Slot(_) => (String::new(), bytes),
        }
    }
}

fn effect_sites(function: &Function) -> FxHashSet<SiteId> {
    let is_effect = |inst: &&Inst| match inst.op {
        Op::Load(access) | Op::Store(access) | Op::Fill(access) => access.space != Space::Private,
        Op::Copy { to, from } => [to.space, from.space] != [Space::Private; 2],
        _ => true,
    };
    function.blocks.values().flat_map(|block| &block.insts).filter(is_effect).map(|inst| inst.site).collect()
}

fn calculation(function: &Function, inst: &Inst) -> Option<Calculation> {
    let Op::Pure(op) = inst.op else { return None };
    Some(Calculation {
        op,
        from: function.type_of(inst.args[0]),
        to: function.type_of(inst.results[0]),
        args: [0, 1, 2].map(|position| inst.args.get(position).unwrap_or(&inst.args[0]).0),
        result: inst.results[0].0,
    })
}

fn line_ranges(text: &str) -> Vec<Range<usize>> {
    let start = |line: &str| line.as_ptr().addr() - text.as_ptr().addr();
    text.lines().map(|line| start(line)..start(line) + line.len()).collect()
}
