//! How much arithmetic an instruction is.

use warptape_ir::{Dot, Factor, Function, Inst, Op, Pure, Type, Warp};

use crate::{Language, Operations};

/// `steps` are what the instruction was lowered to.
pub fn count(language: Language, opcode: &str, function: &Function, steps: &[&Inst]) -> Operations {
    if language == Language::Cuda {
        return of_products(function, steps).unwrap_or_else(|| of_ptx(opcode));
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

/// A lane's share of a product of matrices, by the type of its sums.
fn of_products(function: &Function, steps: &[&Inst]) -> Option<Operations> {
    let mut all = None;
    for step in steps {
        let Op::Warp(Warp::Dot { dot, .. }) = step.op else { continue };
        let in_word = match dot {
            Dot::Floats { factors: [Factor::Packed(format), _], .. } => 32 / format.bits(),
            Dot::Integers { bits, .. } => 32 / u32::from(bits),
            _ => 1,
        };
        let sum: &mut Operations = all.get_or_insert_default();
        // Four lanes bring words of two factors, and each pair is multiplied and added.
        *match function.type_of(step.results[0]) {
            Type::F16 => &mut sum.half,
            Type::F32 => &mut sum.float,
            Type::F64 => &mut sum.double,
            _ => &mut sum.integer,
        } += 4 * in_word * (step.args.len() as u32 - 2);
    }
    all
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
