//! Reads the LLVM IR text that clang 14 to 22 writes for `spir64` into the IR.
//!
//! A first pass over each unit indexes its types, variables, functions and metadata. Then only what the
//! kernels reach is parsed and lowered, one function at a time. Whatever is not understood inside a function
//! becomes [`Op::Unsupported`](warptape_ir::Op::Unsupported) at its place, so it costs only the launches
//! that get there.
//!
//! The text is taken line by line, as LLVM prints it. Types and constants nest at most 100 deep, a value
//! in registers has at most 4,096 scalars, and a program's initialisers hold at most 256 MiB. Broken text
//! gives an error or a module that `validate` may refuse, never a panic. At those limits, an optimised build
//! needs 256 KiB of stack.

mod debug;
mod kernel;
mod layout;
mod lexer;
mod link;
mod lower;
mod metadata;
mod parser;
mod source_types;
mod syntax;
mod types;
mod variables;

use warptape_ir::Module;

/// Bounds every recursion. C promises 63 levels of nested structs.
const MAX_NESTING: u32 = 100;

/// Something that cannot be read or lowered, in words that complete "cannot emulate ...".
type Gap = String;

#[derive(Debug, thiserror::Error)]
pub enum ReadError {
    /// The user's fault: a symbol has no definition, or two. The text suits a build log.
    #[error("{0}")]
    Link(String),
    /// Our gap, or text that clang did not write. The line counts within its unit.
    #[error("LLVM IR, line {line}: {message}")]
    Unreadable { line: usize, message: String },
}

/// Reads and links what clang wrote for one or more translation units. Source files are named as the debug
/// information names them, and have no text yet.
pub fn read(units: &[&str]) -> Result<Module, ReadError> {
    let mut types = types::Types::default();
    let mut program = syntax::Program::default();
    for (unit, text) in (0..).zip(units) {
        parser::index_unit(text, syntax::UnitId(unit), &mut types, &mut program)?;
    }
    link::link(&program, &mut types)
}
