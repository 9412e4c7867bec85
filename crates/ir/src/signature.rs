//! The operands that each pure operation takes.

use crate::{MathFn, Pure, Type};

impl Pure {
    /// The number of operands.
    pub fn arity(self) -> usize {
        use MathFn::*;
        use Pure::*;
        match self {
            Fma | Select => 3,
            Rounded { op, .. } => op.plain().arity(),
            Flush | Quick { .. } | Decode { .. } | Encode(..) => 1,
            Math(Atan2 | Atan2pi | Fdim | Fmod | Hypot | NextAfter | Pow | Powr | Remainder) => 2,
            Math(Ldexp | Pown | Rootn | RemquoQuotient) => 2,
            LeadingZeros | TrailingZeros | CountOnes | FNeg | FAbs | Sqrt | Round(_) | Math(_) => 1,
            Bitcast | Trunc | ZeroExtend | SignExtend => 1,
            FloatToFloat(_) | FloatToInt { .. } | IntToFloat { .. } => 1,
            _ => 2,
        }
    }

    /// Whether it is defined from operands of these types to a result of type `to`.
    pub fn accepts(self, args: &[Type], to: Type) -> bool {
        use MathFn::*;
        use Pure::*;
        if args.len() != self.arity() {
            return false;
        }
        let from = args[0];
        let alike = args.iter().all(|&ty| ty == from);
        let closed = alike && from == to;
        match self {
            And | Or | Xor => closed && from.is_int(),
            Math(Ldexp | Pown | Rootn) => from.is_float() && args[1] == Type::I32 && to == from,
            Math(FrexpExponent | Ilogb | LgammaSign | RemquoQuotient) => {
                alike && from.is_float() && to == Type::I32
            }
            FAdd | FSub | FMul | FDiv | Fma | FMin | FMax | FNeg | FAbs | CopySign | Sqrt | Round(_)
            | Math(_) => closed && from.is_float(),
            Rounded { .. } => closed && matches!(from, Type::F32 | Type::F64),
            Flush | Quick { .. } => closed && from == Type::F32,
            Packed(_, format) => closed && matches!(from, Type::I16 | Type::I32) && format.bits() == 16,
            Join => alike && from.is_int() && to.is_int() && to.bits() == 2 * from.bits(),
            Decode { format, index } => {
                matches!(from, Type::I16 | Type::I32)
                    && u32::from(index) < from.bits() / format.bits()
                    && to == Type::F32
            }
            Encode(format, _) => {
                matches!(from, Type::F32 | Type::F64) && Some(to) == Type::int(format.bits())
            }
            Cmp(_) => alike && !from.is_float() && to == Type::I1,
            FCmp(_) => alike && from.is_float() && to == Type::I1,
            Select => args == [Type::I1, to, to],
            PtrAdd => args == [Type::Ptr, Type::I64] && to == Type::Ptr,
            Bitcast => from != to && from.bits() == to.bits(),
            Trunc => from.is_int() && to.is_int() && to.bits() < from.bits(),
            ZeroExtend | SignExtend => from.is_int() && to.is_int() && to.bits() > from.bits(),
            FloatToFloat(_) => from.is_float() && to.is_float() && from != to,
            FloatToInt { .. } => from.is_float() && to.is_int(),
            IntToFloat { .. } => from.is_int() && to.is_float(),
            _ => closed && from.is_int() && from != Type::I1,
        }
    }
}
