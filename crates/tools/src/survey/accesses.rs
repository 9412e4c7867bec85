//! The accesses to memory that the user's instructions make.

use warptape_ir::{self as ir, AtomicOp, Function, Inst, Op, Value};

use super::{Surveyor, family};
use crate::{Access, AccessKind, Language, Space};

impl Surveyor<'_> {
    /// How parameters, images, textures and the frames of recursive calls are kept is the emulator's own affair.
    pub(super) fn is_access(&self, step: &Inst) -> bool {
        let opcode = &*self.module.debug.sites[step.site].opcode;
        if step.op.places() == 0 || self.language == Language::OpenCl {
            let is_image = ["call read_image", "call write_image", "call get_image"]
                .iter()
                .any(|name| opcode.starts_with(name));
            return step.op.places() > 0 && !opcode.is_empty() && !is_image;
        }
        let is_hidden = ["", "call", "ret", "tex", "tld4", "txq", "suld", "sust", "sured", "suq"]
            .contains(&family(opcode));
        let is_private = accesses(self.function, step).iter().any(|access| access.space == Space::Private);
        !is_hidden && !opcode.contains(".param") && (!is_private || opcode.contains(".local"))
    }
}

/// In the order of [`accesses`].
pub fn places(step: &Inst) -> impl Iterator<Item = (Value, Option<Value>)> {
    let length = step.args.last().copied().filter(|_| matches!(step.op, Op::Copy { .. } | Op::Fill(_)));
    (0..step.op.places()).rev().map(move |place| (step.args[2 * place], length))
}

pub fn accesses(function: &Function, step: &Inst) -> Vec<Access> {
    let size =
        |values: &[Value]| Some(values.iter().map(|&value| u64::from(function.type_of(value).bytes())).sum());
    let length = || function.constant(*step.args.last()?);
    let access = |kind, space, bytes| Access { kind, space: space_of(space), bytes };
    match step.op {
        Op::Load(load) => vec![access(AccessKind::Load, load.space, size(&step.results))],
        Op::Store(store) => vec![access(AccessKind::Store, store.space, size(&step.args[2..]))],
        Op::Fill(fill) => vec![access(AccessKind::Store, fill.space, length())],
        Op::Copy { to, from } => {
            vec![
                access(AccessKind::Load, from.space, length()),
                access(AccessKind::Store, to.space, length()),
            ]
        }
        Op::Atomic(atomic) => {
            let kind = match atomic.op {
                AtomicOp::Load => AccessKind::Load,
                AtomicOp::Store => AccessKind::Store,
                _ => AccessKind::Atomic,
            };
            vec![access(kind, atomic.space, Some(atomic.ty.bytes().into()))]
        }
        _ => Vec::new(),
    }
}

fn space_of(space: ir::Space) -> Space {
    match space {
        ir::Space::Private => Space::Private,
        ir::Space::Local => Space::Shared,
        ir::Space::Global => Space::Global,
        ir::Space::Constant => Space::Constant,
        ir::Space::Generic => Space::Generic,
    }
}
