use warptape_ir::Op;
use warptape_opencl_c::{Binary, Stage, build, compile};

use crate::*;

/// The file, and the text from the position on, of each atomic in the module.
fn atomics(units: &[Unit]) -> Vec<(String, Option<String>)> {
    let module = build(units).unwrap().module;
    let insts = module
        .functions
        .values()
        .flat_map(|function| function.blocks.values())
        .flat_map(|block| &block.insts);
    let describe = |at: warptape_ir::Position| {
        let file = &module.debug.files[at.file];
        let line = file.text.as_ref().and_then(|text| text.split('\n').nth(at.line as usize - 1));
        (file.name.to_string(), line.map(|line| line[at.column as usize - 1..].to_owned()))
    };
    let atomics = insts.filter(|inst| matches!(inst.op, Op::Atomic(_)));
    let mut found: Vec<_> =
        atomics.map(|inst| describe(module.debug.sites[inst.site].position.unwrap())).collect();
    found.sort();
    found
}

#[test]
fn positions_point_into_the_text() {
    for source in [
        &b"kernel void k(global int *p) {\n\n  atomic_inc(p);\n}"[..],
        b"\xef\xbb\xbfkernel void k(global int *p) { atomic_inc(p);\r\n}\r\n\0",
        b"kernel void k(global int *p) {\r\r/* caf\xe9 */\tatomic_inc(p);\r}",
        b"#line 40\nkernel void k(global int *p) {\n# 7\natomic_inc(p);\n}",
    ] {
        let found = atomics(&[unit("", "").with_source(source)]);
        assert_eq!(found, [("<source>".into(), Some("atomic_inc(p);".into()))]);
    }
}

#[test]
fn a_line_directive_that_names_a_file_moves_the_lines_after_it() {
    let source = r#"kernel void k(global int *p) {
        atomic_add(p, 1);
#line 40 "src/a.cl"
        atomic_add(p, 2);
# 1 "b.h" 1
        atomic_add(p, 3);
#line 7

        atomic_add(p, 4);
#line 40 "src/a.cl"
        atomic_add(p, 5);
#line 2000000000 "far.cl"
        atomic_add(p, 6);
    }"#;
    let units = [unit(source, "")];
    let module = build(&units).unwrap().module;
    let blocks = module.functions.values().flat_map(|function| function.blocks.values());
    let insts = blocks.flat_map(|block| &block.insts).filter(|inst| matches!(inst.op, Op::Atomic(_)));
    let lines: Vec<_> = insts.map(|inst| module.debug.sites[inst.site].position.unwrap().line).collect();
    assert_eq!(lines, [2, 40, 1, 8, 40, 13]);
    let files = [("<source>", 1), ("<source>", 6), ("b.h", 3), ("b.h", 4), ("src/a.cl", 2), ("src/a.cl", 5)];
    assert_eq!(atomics(&units), files.map(|(file, n)| (file.into(), Some(format!("atomic_add(p, {n});")))));
}

#[test]
fn line_directives_hold_where_the_program_can_tell() {
    let source =
        "#line 2\n#if __LINE__ != 2\n#error\n#endif\nkernel void k(global int *p) { atomic_inc(p); }\n";
    assert_eq!(atomics(&[unit(source, "")]), [("<source>".into(), None)]);
}

#[test]
fn units_link_and_keep_their_own_text() {
    let caller = unit("void f(global int *);\nkernel void k(global int *p) { f(p); atomic_inc(p);\n}", "");
    let callee = unit("void f(global int *p) { atomic_dec(p);\n}", "");
    assert_eq!(compile(&caller).unwrap(), "");
    let log = refused(find_clang().unwrap(), std::slice::from_ref(&caller));
    assert_eq!(log, "<source>:2:32: error: `f` is declared but not defined\n");
    assert_eq!(
        atomics(&[caller, callee]),
        [
            ("<source 2>".into(), Some("atomic_dec(p);".into())),
            ("<source>".into(), Some("atomic_inc(p);".into()))
        ]
    );
}

#[test]
fn a_function_defined_twice_does_not_link() {
    let units = [unit("int f(void) { return 1; }", ""), unit("int f(void) { return 2; }", "")];
    assert!(refused(find_clang().unwrap(), &units).contains("`f`"));
}

/// The macro breaks `opencl-c.h`, so only the quick way can succeed.
#[test]
fn ordinary_source_needs_no_second_run() {
    for clang in clangs() {
        for language in ["1.2", "2.0", "3.0"] {
            let source = "kernel void k(global float *p) { sub_group_barrier(0); *p = cos(*p); }";
            assert_eq!(built(&clang, &unit(source, &format!("-Dsin=1 -cl-std=CL{language}"))).log, "");
        }
    }
}

#[test]
fn an_error_gives_clangs_log() {
    for clang in clangs() {
        for options in ["", "-cl-std=CL3.0", "-Dsin=1"] {
            let log = refused(&clang, &[unit("kernel void k(void) {\n  x = 1;\n}", options)]);
            assert!(log.starts_with("<source>:2:3: error: use of undeclared identifier 'x'"), "{log}");
        }
    }
}

/// Tapes and cached binaries hold these bytes.
#[test]
fn the_encoding_of_a_unit_stays() {
    let headers = [("h".to_owned(), b"x".to_vec())];
    let device =
        warptape_opencl_c::DeviceTraits { version: "v".into(), extensions: "e".into(), images: true };
    let request =
        Request { source: b"#include <h>", options: "-w", headers: &headers, device: Some(&device) };
    let binary = Binary { stage: Stage::Executable, units: vec![capture(&request).unwrap()] };
    let mut bytes = binary.encode();
    assert_eq!(bytes[52..], *b"\x02\x01\x0c#include <h>\x02-w\x01\x01\x01h\x01x\x01\x01v\x01e\x01");
    assert_eq!(Binary::decode(&bytes), Some(binary));
    bytes[60] ^= 1;
    assert_eq!(Binary::decode(&bytes), None);
}

#[test]
fn sub_groups_and_half_storage_are_in_every_language() {
    let sub_groups = "#pragma OPENCL EXTENSION cl_khr_subgroups : enable\nkernel void k(global int *p) {\n\
        p[get_sub_group_id()] = sub_group_reduce_add(sub_group_shuffle(*p, 1)); sub_group_barrier(0); }";
    let half = "kernel void k(global half *p) { vstore_half(vload_half(1, p), 0, p); }";
    for clang in clangs() {
        for language in ["1.1", "1.2", "2.0", "3.0"] {
            for source in [sub_groups, half] {
                let module = built(&clang, &unit(source, &format!("-Werror -cl-std=CL{language}"))).module;
                assert_eq!(unsupported(&module), [""; 0]);
            }
        }
    }
}
