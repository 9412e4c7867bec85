//! What `atom` and `red` compute.

use warptape_ir::Pure::*;
use warptape_ir::{Basic, PackedOp, Pure, Rounding, Type};

use crate::kind::{Class, Kind};

/// The update that the modifier `op` makes to a cell of the PTX type `ty`, and the type of that cell.
/// `shared` says that the cell is in shared memory, where subnormal sums are not flushed.
pub fn atomic_update(op: &str, ty: &str, shared: bool) -> Option<(Pure, Type)> {
    let kind = Kind::parse(ty)?;
    let update = match (op, ty, kind.class) {
        ("and", "b32" | "b64", _) => And,
        ("or", "b32" | "b64", _) => Or,
        ("xor", "b32" | "b64", _) => Xor,
        ("inc", "u32", _) => CountUp,
        ("dec", "u32", _) => CountDown,
        ("add", "u32" | "s32" | "u64" | "s64", _) => Add,
        ("min", "u32" | "u64", _) => MinU,
        ("min", "s32" | "s64", _) => MinS,
        ("max", "u32" | "u64", _) => MaxU,
        ("max", "s32" | "s64", _) => MaxS,
        ("add", "f32", _) if !shared => {
            Rounded { op: Basic::Add, rounding: Rounding::NearestEven, flush: true }
        }
        ("add", "f32" | "f64", _) => FAdd,
        ("add", _, Class::Small(format)) if kind.bits == 16 => Packed(PackedOp::Add, format),
        ("min", _, Class::Small(format)) if kind.bits == 16 => Packed(PackedOp::Min, format),
        ("max", _, Class::Small(format)) if kind.bits == 16 => Packed(PackedOp::Max, format),
        _ => return None,
    };
    Some((update, kind.ty()))
}
