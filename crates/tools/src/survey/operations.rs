//! How much arithmetic an instruction is.

use warptape_ir::{Function, Inst, Op, Pure, Type};

use crate::{Language, Operations};

/// `steps` are what the instruction was lowered to.
pub fn count(language: Language, opcode: &str, function: &Function, steps: &[&Inst]) -> Operations {
    let is_matrix = opcode.starts_with("mma") || opcode.starts_with("wmma.mma");
    if language == Language::Cuda && !is_matrix {
        return of_ptx(opcode);
    }
    // What these compute is an address or an id.
    let indexes = opcode == "getelementptr"
        || steps.iter().any(|step| step.op.places() > 0 || matches!(step.op, Op::Query(_)));
    let mut sum = Operations::default();
    for step in steps.iter().filter(|_| !indexes) {
        let Op::Pure(op) = step.op else { continue };
        let weight = weight(op);
        match function.type_of(step.results[0]) {
            Type::F16 => sum.half += weight,
            Type::F32 => sum.float += weight,
            Type::F64 => sum.double += weight,
            Type::I1 | Type::Ptr => {}
            _ => sum.integer += weight,
        }
    }
    // A built-in on floats may work on their bits.
    if sum.half + sum.float + sum.double > 0 {
        sum.integer = 0;
    }
    sum
}

fn weight(op: Pure) -> u32 {
    use Pure::*;
    match op {
        Fma => 2,
        Cmp(_) | FCmp(_) | Select | PtrAdd | FNeg | FAbs | CopySign | Round(_) => 0,
        Bitcast
        | Trunc
        | ZeroExtend
        | SignExtend
        | FloatToFloat(_)
        | FloatToInt { .. }
        | IntToFloat { .. } => 0,
        _ => 1,
    }
}

/// By the opcode, since flushing, rounding and saturation take steps of their own here.
fn of_ptx(opcode: &str) -> Operations {
    let name = super::family(opcode);
    let ty = opcode.rsplit('.').next().unwrap_or_default();
    let each = match name {
        "fma" | "mad" | "mad24" | "madc" | "sad" => 2,
        "dp2a" => 4,
        "dp4a" => 8,
        "add" | "addc" | "sub" | "subc" | "mul" | "mul24" | "div" | "rem" | "min" | "max" => 1,
        "rcp" | "sqrt" | "rsqrt" | "sin" | "cos" | "lg2" | "ex2" | "tanh" => 1,
        "and" | "or" | "xor" | "not" | "cnot" | "lop3" | "shl" | "shr" | "shf" => 1,
        "popc" | "clz" | "bfind" | "brev" | "bfe" | "bfi" => 1,
        "neg" | "abs" if ty.starts_with('s') => 1,
        _ => 0,
    };
    let (ty, count) = ty.strip_suffix("x2").map_or((ty, each), |ty| (ty, 2 * each));
    let none = Operations::default();
    match ty {
        "pred" => none,
        "f16" | "bf16" => Operations { half: count, ..none },
        "f32" => Operations { float: count, ..none },
        "f64" => Operations { double: count, ..none },
        _ => Operations { integer: count, ..none },
    }
}
