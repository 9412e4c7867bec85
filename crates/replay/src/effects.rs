//! What a kernel's instructions say about its memory: which buffers it may write, and what numbers they hold.
//!
//! An access belongs to the parameters and variables that its object can be. One through any other pointer may
//! reach all memory.

use std::sync::Arc;

use warptape_ir::*;

#[derive(Debug, Default)]
pub struct Effects {
    pub params: Vec<Use>,
    pub variables: Vec<(Arc<str>, Use)>,
    /// Through pointers that were loaded or whose origin is lost, and by instructions that we do not know.
    pub elsewhere: Use,
    /// Whether it has values or memory of its own that start undefined.
    pub makes_undefined: bool,
    pub allocates: bool,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Use {
    pub written: bool,
    /// The values that are computed and stored, and those that are only moved.
    computed: Seen,
    moved: Seen,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
enum Seen {
    #[default]
    Nothing,
    Only(Type),
    /// Several types, of which this is the size of the smallest.
    Mixed(u32),
}

impl Seen {
    fn add(&mut self, ty: Type) {
        *self = match *self {
            Self::Nothing => Self::Only(ty),
            Self::Only(known) if known == ty => *self,
            Self::Only(known) => Self::Mixed(known.bits().min(ty.bits())),
            Self::Mixed(bits) => Self::Mixed(bits.min(ty.bits())),
        }
    }
}

impl Use {
    /// The type of the buffer's elements. Where types mix it is an integer, so that all bits are compared.
    pub fn scalar(&self) -> Option<Scalar> {
        match if self.computed == Seen::Nothing { self.moved } else { self.computed } {
            Seen::Nothing => None,
            Seen::Only(Type::Ptr) => Some(Scalar { ty: Type::I64, signed: false }),
            Seen::Only(ty) => Some(Scalar { ty, signed: ty != Type::I8 }),
            Seen::Mixed(bits) => [Type::I8, Type::I16, Type::I32, Type::I64]
                .into_iter()
                .find(|ty| ty.bits() == bits)
                .map(|ty| Scalar { ty, signed: false }),
        }
    }
}

/// How a value comes about.
#[derive(Clone, Default)]
struct Maker<'a> {
    inst: Option<&'a Inst>,
    /// The values that it is a copy of one of.
    copies: Vec<Value>,
}

/// What an access does, as far as that matters here.
#[derive(Clone, Copy, PartialEq)]
struct Touch {
    writes: bool,
    computed: bool,
    ty: Option<Type>,
}

impl Effects {
    /// None if the kernel cannot be emulated.
    pub fn of(module: &ValidModule, kernel: &str) -> Option<Self> {
        // A module of PTX holds the one kernel, under its demangled name.
        let kernel = if module.dialect == Dialect::Cuda { &module.kernels.first()?.name } else { kernel };
        let flat = warptape_passes::flatten(module, kernel).ok()?;
        let kernel = flat.kernels.first()?;
        let function = &flat.functions[kernel.function];
        let makers = makers(function);
        let insts = || function.blocks.values().flat_map(|block| &block.insts);
        let is_local = |param: &Param| matches!(param.kind, ParamKind::Pointer { space: Space::Local, .. });
        let mut effects = Self {
            params: vec![Use::default(); kernel.params.len()],
            variables: flat.variables.values().map(|it| (it.symbol.clone(), Use::default())).collect(),
            elsewhere: Use::default(),
            makes_undefined: function.slots.values().next().is_some()
                || kernel.params.iter().any(is_local)
                || flat.variables.values().any(|variable| variable.space == Space::Local)
                || function.values.values().any(|value| matches!(value.kind, ValueKind::Undefined(_)))
                || insts().any(|inst| inst.op == Op::Allocate),
            allocates: insts().any(|inst| matches!(inst.op, Op::Allocate | Op::Free)),
        };
        let positions = kernel.params.iter().enumerate().flat_map(|(at, param)| match param.kind {
            ParamKind::Scalars { count, .. } => std::iter::repeat_n(None, count as usize),
            _ => std::iter::repeat_n(Some(at), 1),
        });
        let mut position = Arena::filled(function.values.len(), None);
        function.params().iter().zip(positions).for_each(|(&value, at)| position[value] = at);

        // Accesses of one kind share a walk, which keeps the time linear.
        let mut kinds: Vec<(Touch, Vec<Value>)> = Vec::new();
        for inst in insts() {
            effects.elsewhere.written |= matches!(inst.op, Op::Unsupported(_));
            for touch in touches(function, &makers, inst) {
                match kinds.iter_mut().find(|kind| kind.0 == touch) {
                    Some(kind) => kind.1.push(inst.args[1]),
                    None => kinds.push((touch, vec![inst.args[1]])),
                }
            }
        }
        for (touch, mut tokens) in kinds {
            let mut seen = Arena::filled(function.values.len(), false);
            while let Some(token) = tokens.pop() {
                let Maker { inst, copies } = &makers[token];
                if std::mem::replace(&mut seen[token], true) {
                    continue;
                } else if !copies.is_empty() {
                    tokens.extend(copies);
                    continue;
                }
                let root = inst.filter(|inst| inst.op == Op::ObjectOf).map(|inst| inst.args[0]);
                let maker = root.and_then(|root| makers[root].inst).map(|inst| &inst.op);
                let used = match (root.and_then(|root| position[root]), maker) {
                    (Some(at), _) => &mut effects.params[at],
                    (_, Some(Op::VarAddr(variable))) => &mut effects.variables[variable.0 as usize].1,
                    (_, Some(Op::SlotAddr(_))) => continue,
                    _ => &mut effects.elsewhere,
                };
                used.written |= touch.writes;
                let seen = if touch.computed { &mut used.computed } else { &mut used.moved };
                touch.ty.into_iter().for_each(|ty| seen.add(ty));
            }
        }
        Some(effects)
    }
}

fn makers(function: &Function) -> Arena<Value, Maker<'_>> {
    let mut makers: Arena<Value, Maker> = Arena::filled(function.values.len(), Maker::default());
    for block in function.blocks.values() {
        for inst in &block.insts {
            let copies = match inst.op {
                Op::Pure(Pure::Select) => &inst.args[1..],
                _ => &[],
            };
            for &result in &inst.results {
                makers[result] = Maker { inst: Some(inst), copies: copies.to_vec() };
            }
        }
        for edge in block.end.edges() {
            for (&arg, &param) in edge.args.iter().zip(&function.blocks[edge.to].params) {
                makers[param].copies.push(arg);
            }
        }
    }
    makers
}

fn touches(function: &Function, makers: &Arena<Value, Maker>, inst: &Inst) -> Vec<Touch> {
    let is_own = |space| matches!(space, Space::Private | Space::Local);
    let moved = |value| Touch { writes: false, computed: false, ty: Some(function.type_of(value)) };
    let stored = |value| match computed_type(function, makers, value) {
        None => Touch { writes: true, ..moved(value) },
        ty => Touch { writes: true, computed: true, ty },
    };
    match inst.op {
        Op::Load(access) if !is_own(access.space) => inst.results.iter().map(|&it| moved(it)).collect(),
        Op::Store(access) if !is_own(access.space) => inst.args[2..].iter().map(|&it| stored(it)).collect(),
        Op::Copy { to, .. } | Op::Fill(to) if !is_own(to.space) => {
            vec![Touch { writes: true, computed: false, ty: None }]
        }
        Op::Atomic(Atomic { op, ty, space, .. }) if !is_own(space) => match op {
            AtomicOp::Load => vec![Touch { writes: false, computed: false, ty: Some(ty) }],
            AtomicOp::Update(_) => vec![Touch { writes: true, computed: true, ty: Some(ty) }],
            _ => inst.args.last().map(|&value| stored(value)).into_iter().collect(),
        },
        _ => Vec::new(),
    }
}

/// PTX stores floats as plain bits, so casts are seen through. None for a constant or what was only loaded.
fn computed_type(function: &Function, makers: &Arena<Value, Maker>, value: Value) -> Option<Type> {
    /// Values that are looked at for one store.
    const PATIENCE: usize = 64;
    let (mut work, mut found) = (vec![value], None);
    for next in 0..PATIENCE {
        let Some(&value) = work.get(next) else { break };
        let (Maker { inst, copies }, ty) = (&makers[value], function.type_of(value));
        let sources = match inst.map(|inst| (&inst.op, &inst.args[..])) {
            _ if ty.is_float() => return Some(ty),
            Some((Op::Pure(Pure::Bitcast), args)) => args,
            Some((Op::Warp(Warp::Shuffle), args)) => &args[1..2],
            Some((Op::Load(_), _)) | None => copies,
            Some(_) if !copies.is_empty() => copies,
            Some(_) => {
                found = Some(ty);
                continue;
            }
        };
        for source in sources.iter().take(PATIENCE) {
            if !work.contains(source) {
                work.push(*source);
            }
        }
    }
    found
}
