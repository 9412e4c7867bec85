//! The checks that follow values do so through PTX's arithmetic. Each bug has a twin that stays silent.

use warptape_findings::{Checks, Kind};
use warptape_ptx_goldens::Launcher;

/// What is found when `%result` is stored after `code`. `%one` is 1 and `%infinity` an `f32`, though neither
/// is a constant; `%unset` is undefined, and `%out` an address with a word for the thread.
fn findings(code: &str) -> Vec<(Kind, String)> {
    let text = format!(
        ".version 8.4\n.target sm_90\n.address_size 64
        .entry test(.param .u64 out) {{
            .reg .b32 %one, %infinity, %unset, %result, %a, %b;
            .reg .b16 %h, %k;
            .reg .b64 %out;
            .reg .pred %p;
            ld.param.u64 %out, [out]; mov.u32 %a, %tid.x; mad.wide.u32 %out, %a, 4, %out;
            mov.u32 %one, %nctaid.x; mul.lo.u32 %infinity, %one, 0x7f800000;
            {code}
            st.global.b32 [%out], %result;
        }}"
    );
    let mut launcher = Launcher::default();
    launcher.allocate(vec![0; 1024]);
    let findings = launcher.run(&text, 128, Checks::ALL).unwrap();
    findings.into_iter().map(|finding| (finding.kind, finding.message)).collect()
}

/// `?` stands for `bug` and then for `twin`.
fn expect(kind: Kind, words: &str, code: &str, bug: &str, twin: &str) {
    let found = findings(&code.replace('?', bug));
    assert!(found.len() == 1 && found[0].0 == kind && found[0].1.contains(words), "{code}: {found:?}");
    assert_eq!(findings(&code.replace('?', twin)), [], "{code}");
}

#[test]
fn undefined_bits_stay_in_their_part_of_a_word() {
    let cases = [
        ("prmt.b32 %a, %one, %unset, ?;", "0x0400", "0x3210"),
        ("lop3.b32 %a, %one, %one, %unset, ?;", "0x96", "0xc0"),
        ("bfi.b32 %a, %one, %unset, 0, 16; bfe.s32 %a, %a, ?, 8;", "12", "8"),
        ("shf.r.wrap.b32 %a, %one, %unset, ?;", "1", "32"),
        ("cvt.rn.f16x2.f32 %a, %unset, %one; add.f16x2 %a, %a, %a; and.b32 %a, %a, ?;", "0x10000", "0xffff"),
        ("fma.rm.ftz.f32 %a, %one, %one, ?; ex2.approx.f32 %a, %a;", "%unset", "%one"),
        ("add.cc.u32 %b, %infinity, ?; addc.u32 %a, 0, 0;", "%unset", "%one"),
    ];
    for (code, bug, twin) in cases {
        let code = format!("{code} popc.b32 %a, %a; setp.eq.u32 %p, %a, 0; @%p exit; mov.b32 %result, 0;");
        expect(Kind::Uninitialized, "", &code, bug, twin);
    }
}

#[test]
fn nans_are_followed_through_modes_and_small_formats() {
    let cases = [
        ("`inf - inf`", "sub.rz.ftz.f32 %result, %infinity, ?;", "%infinity", "%one"),
        ("`sin(inf)`", "sin.approx.f32 %a, ?; neg.ftz.f32 %result, %a;", "%infinity", "%one"),
        (
            "`inf - inf`",
            "cvt.rn.bf16x2.f32 %a, ?, %one; sub.bf16x2 %a, %a, %a; mul.bf16x2 %result, %a, %a;",
            "%infinity",
            "%one",
        ),
        ("`inf - inf`", "sub.f32 %a, %infinity, %infinity; min?.f32 %result, %a, %one;", ".NaN", ""),
        ("`inf - inf`", "sub?.f32 %result, %infinity, %infinity;", "", ".sat"),
    ];
    for (words, code, bug, twin) in cases {
        expect(Kind::Nan, words, code, bug, twin);
    }
}

#[test]
fn arithmetic_that_is_meant_to_wrap_is_no_overflow() {
    let twins = ["add.cc.u32 %a, %b, %b;", "shf.l.wrap.b32 %a, 0, %b, 2;", "sad.u32 %a, %b, 0, %b;"];
    let code = "shl.b32 %b, %one, 31; ? mad.wide.u32 %out, %a, 4, %out; mov.b32 %result, 0;";
    for twin in twins {
        expect(Kind::Overflow, "wraps", code, "add.u32 %a, %b, %b;", twin);
    }
}
