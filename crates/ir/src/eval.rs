//! The meaning of every pure operation.

use crate::{Pure, Type};

/// The bits of `op` on `args`. `from` is the type of the first operand and `to` that of the result.
/// Operands that `op` does not have are ignored.
pub fn eval(_op: Pure, _from: Type, _to: Type, _args: [u64; 3]) -> u64 {
    todo!()
}
