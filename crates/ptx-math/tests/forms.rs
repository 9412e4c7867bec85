//! Which spellings are forms, and what the common ones cost. `crates/ptx-goldens` tests what they compute.

use warptape_ir::{Builder, Function, SiteId, Type};
use warptape_ptx_math::{Form, Operand, atomic_update};

fn find(text: &str, outputs: usize, inputs: usize) -> Option<Form> {
    let words: Vec<_> = text.split('.').collect();
    Form::find(words[0], &words[1..], outputs, inputs)
}

#[test]
fn every_listed_form_is_found_and_refused_with_one_more_modifier() {
    for form in Form::all() {
        let (text, outputs, inputs) = (form.to_string(), form.outputs.len(), form.inputs.len());
        let found = find(&text, outputs, inputs).unwrap_or_else(|| panic!("{text} is not found"));
        assert_eq!((found.to_string(), &found.inputs), (text.clone(), &form.inputs));
        assert!(find(&format!("{text}.other"), outputs, inputs).is_none(), "{text}");
    }
}

#[test]
fn modifiers_come_in_any_order_but_types_in_theirs() {
    assert_eq!(find("cvt.s32.sat.f32.ftz.rzi", 1, 1).unwrap().to_string(), "cvt.rzi.ftz.sat.s32.f32");
    let form = find("cvt.s8.u64", 1, 1).unwrap();
    assert_eq!(form.outputs, [Operand { ty: Type::I8, signed: true }]);
    assert_eq!(form.inputs, [Operand { ty: Type::I64, signed: false }]);
}

#[test]
fn near_misses_are_refused() {
    let texts = [
        ("add", 2),
        ("add.", 2),
        ("add.s32", 3),
        ("add.s32.s32", 2),
        ("add.sat.u32", 2),
        ("add.rn.rz.f32", 2),
        ("add.ftz.ftz.f32", 2),
        ("add.ftz.f64", 2),
        ("add.f32x2", 2),
        ("add.s32.1:b0", 2),
        ("fma.f32", 3),
        ("mul.s32", 2),
        ("min.abs.f32", 2),
        ("cvt.f16.f32", 1),
        ("cvt.rn.s32.f32", 1),
        ("cvt.sat.s64.s32", 1),
        ("cvt.rn.e4m3x2.f32", 2),
        ("setp.ltu.s32", 2),
        ("setp.lt.b32", 2),
        ("vadd.s32.s32.s32.1:b4", 2),
        ("vadd.s32.s32.s32.1:b0.1:b1", 2),
        ("vadd.s32.s32.s32.9:b0", 2),
        ("vadd.s32.s32.s32", 3),
        ("vadd2.s32.s32.s32.1:h40", 3),
        ("vshl.u32.u32.u32.sat.clamp", 2),
    ];
    for (text, inputs) in texts {
        assert!(find(text, 1, inputs).is_none(), "{text}");
    }
    for (op, ty) in [("inc", "s32"), ("min", "f32"), ("add", "e4m3x2"), ("sub", "u32"), ("add", "é")] {
        assert!(atomic_update(op, ty, false).is_none(), "{op}.{ty}");
    }
}

/// The engine follows addresses through these only while they stay as they are.
#[test]
fn common_instructions_are_few_operations() {
    let cases = [
        ("add.s64", 2, "add"),
        ("mad.lo.s32", 3, "mul add"),
        ("mul.wide.s32", 2, "sign_extend sign_extend mul"),
        ("shl.b64", 2, "shl"),
        ("shr.s32", 2, "shr_s"),
        ("cvt.u64.u32", 1, "zero_extend"),
        ("setp.ge.s32", 2, "cmp.ge_s"),
        ("fma.rn.f32", 3, "fma"),
        ("max.f32", 2, "f_max"),
        ("mul.ftz.f32", 2, "f_mul.nearest_even.flush"),
        ("ex2.approx.ftz.f32", 1, "quick.exp2.flush"),
        ("cvt.f32.f16", 1, "decode.F16.0"),
    ];
    for (text, count, expected) in cases {
        let (form, mut function) = (find(text, 1, count).unwrap(), Function::default());
        let mut builder = Builder::new(&mut function, SiteId(0));
        let mut inputs: Vec<_> =
            form.inputs.iter().map(|input| builder.add_param(Function::ENTRY, input.ty)).collect();
        if text.starts_with("sh") {
            inputs[1] = builder.constant(Type::I32, 2);
        }
        form.emit(&mut builder, &inputs);
        let ops: Vec<_> =
            function.blocks[Function::ENTRY].insts.iter().map(|inst| inst.op.to_string()).collect();
        assert_eq!(ops.join(" "), expected, "{text}");
    }
}
