//! Reads LLVM IR text into the IR.

use warptape_ir::Module;

#[derive(Debug, thiserror::Error)]
#[error("LLVM IR, line {line}: {message}")]
pub struct ReadError {
    pub line: usize,
    pub message: String,
}

/// Reads and links what clang wrote for one or more translation units. Source files are named as the debug
/// information names them, and have no text yet.
pub fn read(_units: &[&str]) -> Result<Module, ReadError> {
    todo!()
}
