//! Reads PTX, from version 2.3 on, and lowers one kernel at a time to the IR. See `docs/ptx.md`.
//!
//! Parsing checks the syntax of the whole module and the meaning of none of it. An instruction that we do not
//! know becomes [`Op::Unsupported`](warptape_ir::Op::Unsupported), and so costs only the launches that reach it.

mod call;
mod comments;
mod dwarf;
pub mod fatbin;
mod info;
mod lexer;
mod lower;
mod names;
mod parse;
mod relining;
mod syntax;
pub mod tensor_map;
pub mod texture;

use std::sync::{Arc, OnceLock};

pub use call::Call;
pub use comments::without_comments;
pub use info::{ClusterRules, KernelInfo, ParamInfo, VariableInfo, WrongSize};
pub use names::demangle;
use syntax::{At, Symbol, Unit};
use warptape_ir::ValidModule;

/// The symbol of the eight bytes that `%envreg1` and `%envreg2` read. A cooperative launch binds it to the
/// address of [`GRID_WORKSPACE_BYTES`] zeros, through which the grid synchronises. Unbound, it is null.
pub const GRID_WORKSPACE: &str = "%envreg";
pub const GRID_WORKSPACE_BYTES: u64 = 8;
/// What `%nsmid` gives, and so what the virtual device claims.
pub const MULTIPROCESSORS: u64 = 8;

/// The longest PTX, also once it is unpacked. The largest libraries have modules of some tens of MiB.
const MAX_TEXT_BYTES: usize = 512 << 20;

/// What is wrong with a module's text.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{line}:{column}: {message}")]
pub struct Error {
    /// From 1. Columns count bytes.
    pub line: u32,
    pub column: u32,
    pub message: String,
}

const START: At = At { line: 1, column: 1 };

/// Gives the text of a source file that [`Ptx::files`] lists.
pub type Sources<'a> = dyn Fn(&str) -> Option<Arc<str>> + 'a;

pub struct Ptx {
    name: Arc<str>,
    text: Arc<str>,
    unit: Unit,
    /// Code that does not is spared the checks of addresses' ranks.
    mentions_clusters: bool,
    /// Read when the first kernel is lowered.
    dwarf: OnceLock<dwarf::Dwarf>,
    kernels: Vec<KernelInfo>,
    variables: Vec<VariableInfo>,
    textures: Vec<String>,
}

impl Ptx {
    /// `name` is the file that findings name where they show a line of the PTX itself.
    pub fn parse(name: &str, text: &str) -> Result<Self, Error> {
        if text.len() > MAX_TEXT_BYTES {
            return Err(START.error(format!("the PTX is longer than {} MiB", MAX_TEXT_BYTES >> 20)));
        }
        let text = text.trim_start_matches('\u{feff}').trim_end_matches('\0');
        let unit = parse::unit(text)?;
        let kernels = unit.routines.iter().filter(|routine| routine.is_kernel && routine.body.is_some());
        let textures = unit.variables.iter().filter(|variable| variable.is_texture);
        Ok(Self {
            dwarf: OnceLock::new(),
            mentions_clusters: text.contains("cluster"),
            name: name.into(),
            text: text.into(),
            kernels: kernels.map(|routine| KernelInfo::new(&unit, routine)).collect::<Result<_, _>>()?,
            variables: info::variables(&unit)?,
            textures: textures.map(|variable| variable.name.clone()).collect(),
            unit,
        })
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    /// The `75` of `.target sm_75`.
    pub fn target(&self) -> u32 {
        self.unit.target
    }

    pub fn kernels(&self) -> &[KernelInfo] {
        &self.kernels
    }

    pub fn kernel(&self, symbol: &str) -> Option<&KernelInfo> {
        self.kernels.iter().find(|kernel| kernel.symbol == symbol)
    }

    /// A launch gives each its memory by its symbol.
    pub fn variables(&self) -> &[VariableInfo] {
        &self.variables
    }

    /// The symbols of the texture and surface references. A launch binds each to a [`texture::Descriptor`].
    pub fn textures(&self) -> &[String] {
        &self.textures
    }

    /// The paths of the source files that its line information names, but for the toolkit's: no finding lies
    /// there, and a tape should not pass them on.
    pub fn files(&self) -> Vec<&str> {
        self.unit.files.values().map(String::as_str).filter(|path| !lower::sites::is_toolkit(path)).collect()
    }

    /// For each of a kernel's parameters, what floats it is seen to write there: `f16`, `bf16`, `f32` or `f64`.
    pub fn stored_floats(&self, symbol: &str) -> Option<Vec<Option<&'static str>>> {
        let &Symbol::Routine(index) = self.unit.symbols.get(symbol)? else { return None };
        let routine = &self.unit.routines[index];
        Some(lower::usage::Usage::stored_floats(routine, &parse::body(&self.text, routine.body?).ok()?))
    }

    /// A module of this one kernel, under its demangled name, and all that it can call.
    pub fn lower(&self, symbol: &str, sources: &Sources) -> Result<ValidModule, Error> {
        match (self.kernel(symbol), self.unit.symbols.get(symbol)) {
            (Some(info), Some(&Symbol::Routine(index))) => lower::kernel(self, info, index, sources),
            _ => Err(START.error(format!("the module has no kernel `{symbol}`"))),
        }
    }
}
