//! Which memory a generic pointer points into, which the top byte of its address tells.

use warptape_ir::{IntCmp, Pure, Space, Type, Value};

use crate::call::Call;
use crate::sync::{GLOBAL_FENCE, LOCAL_FENCE};

/// The name and the mangled parameters of the casts, which clang calls by plain names.
pub fn unmangled(symbol: &str) -> Option<(&str, &str)> {
    let name = symbol.strip_prefix("__")?;
    ["to_global", "to_local", "to_private"].contains(&name).then_some((name, "PU3AS4v"))
}

pub fn expand(c: &Call) -> Option<Vec<Value>> {
    let pointer = c.arg(0, Type::Ptr)?;
    let has_tag = |tag| {
        let address = c.bits(pointer);
        c.cmp(IntCmp::Eq, c.op(Pure::ShrU, [address, c.int(address, 56)]), c.constant(Type::I64, tag))
    };
    let (is_local, is_private) = (|| has_tag(Space::LOCAL_TAG), || has_tag(Space::PRIVATE_TAG));
    let null = c.constant(Type::Ptr, 0);
    Some(vec![match c.name {
        "to_local" => c.select(is_local(), pointer, null),
        "to_private" => c.select(is_private(), pointer, null),
        "to_global" => c.select(c.op(Pure::Or, [is_local(), is_private()]), null, pointer),
        "get_fence" => {
            c.select(is_local(), c.constant(Type::I32, LOCAL_FENCE), c.constant(Type::I32, GLOBAL_FENCE))
        }
        _ => return None,
    }])
}
