//! A probe for each form of each pure instruction.

use warptape_ir::Type;
use warptape_ptx_math::Form;

use crate::Probe;
use crate::operands::Shape;
use crate::tolerance::Tolerance;

pub fn probes() -> Vec<Probe> {
    Form::all().iter().flat_map(|form| immediates(form).into_iter().map(|last| probe(form, &last))).collect()
}

/// The ways to give the last operands as constants, which both compilers treat apart.
fn immediates(form: &Form) -> Vec<Vec<i64>> {
    let each = |values: &[i64]| values.iter().map(|&value| vec![value]).collect();
    let mut ways: Vec<Vec<i64>> = match form.opcode() {
        "lop3" if form.outputs.len() == 1 => return (0..256).map(|table| vec![table]).collect(),
        "lop3" => return vec![vec![0x80], vec![0x16]],
        "shl" | "shr" | "shf" => each(&[0, 1, 13, 31, 32, 64]),
        "prmt" => each(&[0x3210, 0x5410, 0x7632, 0x8a4f]),
        // NVIDIA's assembler makes nothing of a `bfi.b32` with a constant length of 32 or more.
        "bfe" | "bfi" => vec![vec![0, 8], vec![5, 0], vec![24, 16], vec![3, 31]],
        "div" | "rem" if form.inputs[0].ty.is_int() => each(&[1, 7, 8, -1]),
        _ => Vec::new(),
    };
    ways.insert(0, Vec::new());
    ways
}

fn cases(form: &Form) -> usize {
    let is_float = form.modifiers().last().is_some_and(|ty| ty.contains('f'));
    match form.opcode() {
        _ if Tolerance::of(form).is_some() => 1024,
        "lop3" => 128,
        "set" | "setp" => 256,
        opcode if opcode.starts_with('v') => 512,
        "add" | "sub" | "mul" | "fma" | "div" | "rcp" | "sqrt" if is_float => 8192,
        _ => 2048,
    }
}

fn probe(form: &Form, immediates: &[i64]) -> Probe {
    let ty = form.modifiers().last().unwrap_or(&"");
    let mut inputs: Vec<_> = form.inputs.iter().map(|operand| Shape::of(operand.ty, ty)).collect();
    let mut outputs: Vec<_> = form.outputs.iter().map(|operand| operand.ty).collect();
    let first =
        inputs.iter().rposition(|shape| shape.ty() != Type::I1).map_or(0, |last| last + 1) - immediates.len();
    inputs.drain(first..first + immediates.len());
    if form.opcode() == "fns" {
        // The manual gives no other base a meaning.
        inputs[1..].copy_from_slice(&[Shape::Below(32), Shape::Within(40)]);
    }

    let mut operands: Vec<_> = (0..inputs.len()).map(|index| format!("<{index}>")).collect();
    operands.splice(first..first, immediates.iter().map(i64::to_string));
    operands.insert(0, ["<=0>", "<=0>|<=1>"][outputs.len() - 1].into());
    for (position, operand) in operands.iter_mut().enumerate() {
        for suffix in form.suffixes(position) {
            *operand = if suffix == "-" { format!("-{operand}") } else { format!("{operand}.{suffix}") };
        }
    }
    let mut code = format!("{}.{} {};", form.opcode(), form.modifiers().join("."), operands.join(", "));
    if form.reads_carry {
        code = format!("add.cc.u32 %spare, <{}>, -1; {code}", inputs.len());
        inputs.push(Shape::Below(2));
    }
    if form.writes_carry {
        code += " addc.u32 <=1>, 0, 0;";
        outputs.push(Type::I32);
    }
    let mut name = format!("{form}/{}/{}", form.outputs.len(), form.inputs.len());
    name.extend(immediates.iter().map(|value| format!(",{value}")));
    let is_old = form.opcode() == "mad" && outputs[0].is_float() && !form.modifiers()[0].starts_with('r');
    Probe {
        is_old,
        tolerance: Tolerance::of(form),
        ..Probe::new(name, &inputs, &outputs, cases(form), &code)
    }
}
