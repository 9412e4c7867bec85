//! The IR as text, for people. Nothing reads it back. A module need not be valid to be printed.

use std::fmt::{self, Display, Formatter};

use crate::*;

/// `items`, with commas between them.
fn list<T: Display>(items: impl IntoIterator<Item = T>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
}

/// `LeadingZeros` as `leading_zeros`, and `Cmp(LtS)` as `cmp.lt_s`.
fn word(name: impl fmt::Debug) -> String {
    let mut text = String::new();
    for letter in format!("{name:?}").chars() {
        if letter.is_ascii_uppercase() && text.ends_with(|last: char| last.is_ascii_lowercase()) {
            text.push('_');
        }
        match letter {
            '(' => text.push('.'),
            ')' => {}
            _ => text.push(letter.to_ascii_lowercase()),
        }
    }
    text
}

impl Display for Type {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        f.write_str(&word(self))
    }
}

impl Display for Value {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        write!(f, "v{}", self.0)
    }
}

impl Display for BlockId {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        write!(f, "block{}", self.0)
    }
}

impl Display for Pure {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let sign = |signed| if signed { 's' } else { 'u' };
        match *self {
            Self::FCmp(FloatCmp { less, equal, greater, unordered }) => {
                f.write_str("fcmp")?;
                let outcomes = [(less, ".lt"), (equal, ".eq"), (greater, ".gt"), (unordered, ".nan")];
                outcomes.iter().filter(|(holds, _)| *holds).try_for_each(|(_, name)| f.write_str(name))
            }
            Self::Rounded { op, rounding, flush } => {
                write!(f, "{}.{}{}", op.plain(), word(rounding), if flush { ".flush" } else { "" })
            }
            Self::Quick { function, flush } => {
                write!(f, "quick.{}{}", word(function), if flush { ".flush" } else { "" })
            }
            Self::Packed(op, format) => write!(f, "packed.{}.{format:?}", word(op)),
            Self::Decode { format, index } => write!(f, "decode.{format:?}.{index}"),
            Self::Encode(format, rounding) => write!(f, "encode.{format:?}.{}", word(rounding)),
            Self::FloatToInt { signed, rounding } => {
                write!(f, "float_to_int.{}.{}", sign(signed), word(rounding))
            }
            Self::IntToFloat { signed, rounding } => {
                write!(f, "int_to_float.{}.{}", sign(signed), word(rounding))
            }
            Self::Math(function) => f.write_str(&word(function)),
            _ => f.write_str(&word(self)),
        }
    }
}

impl Display for Access {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        write!(f, "{}.align{}{}", self.space.name(), self.align, if self.volatile { ".volatile" } else { "" })
    }
}

impl Display for Spaces {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        f.write_str(match (self.local, self.global) {
            (true, true) => "local+global",
            (true, false) => "local",
            (false, true) => "global",
            (false, false) => "none",
        })
    }
}

impl Display for Op {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        match self {
            Self::Pure(op) => op.fmt(f),
            Self::Query(query) => f.write_str(&word(query)),
            Self::ImageTrait(asked) => write!(f, "image.{}", word(asked)),
            Self::VarAddr(var) => write!(f, "address var{}", var.0),
            Self::SlotAddr(slot) => write!(f, "address slot{}", slot.0),
            Self::ObjectOf => f.write_str("object_of"),
            Self::Load(access) => write!(f, "load.{access}"),
            Self::Store(access) => write!(f, "store.{access}"),
            Self::LoadPoison(access) => write!(f, "load_poison.{access}"),
            Self::StorePoison(access) => write!(f, "store_poison.{access}"),
            Self::Report(code) => write!(f, "report{code}"),
            Self::Copy { to, from } => write!(f, "copy.{to}.from.{from}"),
            Self::Fill(access) => write!(f, "fill.{access}"),
            Self::Atomic(Atomic { op, ty, space, order, scope }) => {
                write!(f, "atomic.{}.{ty}.{}.{}.{}", word(op), space.name(), word(order), word(scope))
            }
            Self::Barrier { among, spaces } => write!(f, "barrier.{}.{spaces}", word(among)),
            Self::Fence { order, scope, spaces } => {
                write!(f, "fence.{}.{}.{spaces}", word(order), word(scope))
            }
            Self::Collective { among, kind: Collective::ScanExclusive { op, identity } } => {
                write!(f, "{}.scan_exclusive.{op}.from{identity:#x}", word(among))
            }
            Self::Collective { among, kind } => write!(f, "{}.{}", word(among), word(kind)),
            Self::Window(space) => write!(f, "window.{}", space.name()),
            Self::Flight(flight) => write!(f, "flight {flight:?}"),
            Self::NamedBarrier { waits } => f.write_str(if *waits { "barrier.named" } else { "arrive" }),
            Self::Warp(kind) => write!(f, "warp.{}", word(kind)),
            Self::ClusterArrive { releases } => {
                write!(f, "cluster_arrive{}", if *releases { "" } else { ".relaxed" })
            }
            Self::ActiveMask
            | Self::ClusterWindow
            | Self::ClusterWait
            | Self::PrintfPacked
            | Self::AssertionFailed
            | Self::Allocate
            | Self::Free
            | Self::Clock => f.write_str(&word(self)),
            Self::Hook(id) => write!(f, "hook{id}"),
            Self::Count(counter) => write!(f, "count{counter}"),
            Self::Call(callee) => write!(f, "call function{}", callee.0),
            Self::Printf(counts) => write!(f, "printf{counts:?}"),
            Self::Declare(slot) => write!(f, "declare slot{}", slot.0),
            Self::Bind { var, offset } => write!(f, "bind source{}+{offset}", var.0),
            Self::Unsupported(what) => write!(f, "unsupported {what:?}"),
        }
    }
}

/// A function, with the tables that give its instructions their lines.
struct Listing<'a> {
    function: &'a Function,
    debug: Option<&'a DebugInfo>,
}

impl Listing<'_> {
    fn operand(&self, value: Value) -> String {
        match self.function.values.get(value).map(|info| (info.ty, info.kind)) {
            Some((Type::I1, ValueKind::Const(bits))) => (bits != 0).to_string(),
            Some((Type::F32, ValueKind::Const(bits))) => format!("{:?}f32", f32::from_bits(bits as u32)),
            Some((Type::F64, ValueKind::Const(bits))) => format!("{:?}f64", f64::from_bits(bits)),
            Some((ty, ValueKind::Const(bits))) if ty.is_int() => format!("{}{ty}", ty.signed(bits)),
            Some((ty, ValueKind::Const(bits))) => format!("{ty}({bits:#x})"),
            Some((ty, ValueKind::Undefined(_))) => format!("{ty}(undefined)"),
            Some((_, ValueKind::Computed)) | None => value.to_string(),
        }
    }

    fn operands(&self, values: &[Value]) -> String {
        list(values.iter().map(|&value| self.operand(value)))
    }

    fn definitions(&self, values: &[Value]) -> String {
        list(values.iter().map(|&value| match self.function.values.get(value) {
            Some(info) => format!("{value}: {}", info.ty),
            None => value.to_string(),
        }))
    }

    fn edge(&self, edge: &Edge) -> String {
        format!("{}({})", edge.to, self.operands(&edge.args))
    }

    fn end(&self, end: &Terminator) -> String {
        let operands = self.operands(end.operands());
        match end {
            Terminator::Jump(edge) => format!("jump {}", self.edge(edge)),
            Terminator::Branch { then, otherwise, .. } => {
                format!("branch {operands}, {}, {}", self.edge(then), self.edge(otherwise))
            }
            Terminator::Switch { cases, default, .. } => {
                let cases = list(cases.iter().map(|(key, edge)| format!("{key}: {}", self.edge(edge))));
                format!("switch {operands}, [{cases}], {}", self.edge(default))
            }
            Terminator::Return(_) => format!("return {operands}"),
            Terminator::Exit => "exit".into(),
            Terminator::Trap => "trap".into(),
        }
    }

    fn line(&self, f: &mut Formatter, text: &str, site: SiteId) -> fmt::Result {
        match self.debug.and_then(|debug| debug.sites.get(site)?.position) {
            Some(at) => writeln!(f, "    {text:<64} ; {}:{}", at.line, at.column),
            None => writeln!(f, "    {}", text.trim_end()),
        }
    }
}

impl Display for Listing<'_> {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        writeln!(f, "function {:?} -> ({}) {{", self.function.name, list(&self.function.returns))?;
        for (id, slot) in self.function.slots.iter() {
            writeln!(f, "  slot{} = {:?}, {} bytes", id.0, slot.name, slot.size)?;
        }
        for (id, block) in self.function.blocks.iter() {
            writeln!(f, "  {id}({}):", self.definitions(&block.params))?;
            for inst in &block.insts {
                let (results, args) = (self.definitions(&inst.results), self.operands(&inst.args));
                let equals = if results.is_empty() { "" } else { " = " };
                self.line(f, &format!("{results}{equals}{} {args}", inst.op), inst.site)?;
            }
            self.line(f, &self.end(&block.end), block.end_site)?;
        }
        writeln!(f, "}}")
    }
}

impl Display for Function {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        Listing { function: self, debug: None }.fmt(f)
    }
}

impl Display for Module {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        for (id, var) in self.variables.iter() {
            writeln!(f, "var{} = {} {:?}, {} bytes", id.0, var.space.name(), var.name, var.size)?;
        }
        for kernel in &self.kernels {
            let params =
                list(kernel.params.iter().map(|param| format!("{} {}", param.type_name, param.name)));
            writeln!(f, "kernel {:?}({params}) = function{}", kernel.name, kernel.function.0)?;
        }
        for (id, function) in self.functions.iter() {
            write!(f, "function{} = {}", id.0, Listing { function, debug: Some(&self.debug) })?;
        }
        Ok(())
    }
}

impl Display for ValidModule {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        Module::fmt(self, f)
    }
}
