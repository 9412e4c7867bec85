//! OpenCL C's built-in functions, expanded into IR.

use warptape_ir::{Builder, Type, Value};

/// Appends what a call of the built-in with this mangled name does, and returns its result: `returns`
/// values, none for `void`. Each argument is its components, so a scalar or a pointer is one value. It may
/// add blocks, and leaves the builder in the one where the caller goes on.
///
/// The error completes "cannot emulate ...", and means that nothing with an effect was appended.
pub fn expand(
    _builder: &mut Builder,
    _symbol: &str,
    _args: &[Vec<Value>],
    _returns: &[Type],
) -> Result<Vec<Value>, String> {
    todo!()
}
