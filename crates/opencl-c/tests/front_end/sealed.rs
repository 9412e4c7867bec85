//! A stranger's unit cannot make clang look at a file. The files here are the tests' own.

use std::fs;

use warptape_opencl_c::DeviceTraits;

use crate::*;

/// A unit as a tape could hold it, which `capture` has never seen.
fn forged(source: &str, options: &str, paths: &[&str]) -> Unit {
    let headers: Vec<_> = paths.iter().map(|path| (vec![path], b"#define GIVEN 1".to_vec())).collect();
    let fields = (source.as_bytes().to_vec(), options, headers, None::<DeviceTraits>);
    postcard::from_bytes(&postcard::to_stdvec(&fields).unwrap()).unwrap()
}

#[test]
fn no_directive_reads_a_file() {
    let directory = tempfile::tempdir().unwrap();
    let (root, file) = (directory.path().display(), directory.path().join("private.h"));
    fs::write(&file, "#error CONTENTS\n").unwrap();
    let path = file.display();
    let up = "../".repeat(40);
    let sources = [
        format!("#include \"{path}\""),
        format!("#include \"{up}{path}\""),
        "#include <private.h>".to_owned(),
        format!("#define S(x) #x\n#include S({path})"),
        format!("??=inc??/\nlude \"{path}\""),
        format!("%:include_next <{path}>"),
        format!("#import \"{path}\""),
        format!("constant char bytes[] = {{\n#embed \"{path}\"\n}};"),
        format!("#pragma GCC dependency \"{path}\""),
        format!("#line 1 \"{path}\"\nint line = __LINE__ +;"),
        format!("#if !__has_include(\"{path}\")\n#error unseen\n#endif"),
        format!(
            "#pragma clang module build m\nmodule m {{ header \"{path}\" }}\n#pragma clang module endbuild\n\
             #pragma clang module import m"
        ),
    ];
    for clang in clangs() {
        for source in &sources {
            let Err(error) = build_with(&clang, &[forged(source, &format!("-I{root}"), &[])]) else {
                panic!("clang {} built {source}", clang.version)
            };
            assert!(!error.to_string().contains("CONTENTS"), "clang {}: {error}", clang.version);
        }
    }
}

#[test]
fn a_header_opens_neither_its_path_nor_its_directory() {
    let directory = tempfile::tempdir().unwrap();
    let path = |name| directory.path().join(name).display().to_string();
    fs::write(path("a.h"), "#error on disk").unwrap();
    fs::write(path("b.h"), "").unwrap();
    let source = format!(
        "#include \"{}\"\n{}",
        path("a.h"),
        requiring(&format!("GIVEN && !__has_include(\"{}\")", path("b.h")))
    );
    for clang in clangs() {
        built(&clang, &forged(&source, "", &[&path("a.h"), &path("new.h")]));
    }
    assert_eq!(fs::read_dir(directory.path()).unwrap().count(), 2);
    assert_eq!(fs::read_to_string(path("a.h")).unwrap(), "#error on disk");
}

#[test]
fn unpacking_stays_in_its_directory() {
    let outer = tempfile::tempdir().unwrap();
    let absolute = format!("/../..{}/b.h", outer.path().display());
    let unit = forged(
        "",
        "-I../../../../../../.. -cl-nv-verbose -cl-mad-enable -DA=\"1 2\"",
        &["../../../../a.h", &absolute],
    );
    let inner = outer.path().join("inner");
    let (_, options) = unit.unpack(&inner).unwrap();
    assert_eq!(options, format!("-I{}/0 -DA=\"1 2\" -cl-mad-enable", inner.display()));
    assert_eq!(fs::read_dir(outer.path()).unwrap().count(), 1);
}

#[test]
fn a_forged_unit_is_checked_like_any_other() {
    let clang = find_clang().unwrap();
    assert!(matches!(build_with(clang, &[forged("", "-load x.so", &[])]), Err(BuildError::Options(_))));
    for path in ["", "/", "a\nb", &"../".repeat(100), &"a/".repeat(5000)] {
        assert!(matches!(build_with(clang, &[forged("", "", &[path])]), Err(BuildError::Unsupported(_))));
    }
}

#[test]
fn clangs_debugging_pragmas_do_nothing() {
    let pragmas = ["crash", "parser_crash", "overflow_stack", "llvm_fatal_error", "assert"];
    let source: String = pragmas.map(|word| format!("#pragma clang __debug {word}\n")).concat();
    for clang in clangs() {
        assert_eq!(
            built(&clang, &forged(&(source.clone() + "kernel void k(void) {}"), "", &[]))
                .module
                .kernels
                .len(),
            1
        );
    }
}

#[test]
fn a_crash_of_clang_is_not_the_sources_fault() {
    let source = format!("kernel void k(global int *p) {{ *p = {}1; }}", "!".repeat(2_000_000));
    let Err(BuildError::Unsupported(why)) = build_with(find_clang().unwrap(), &[forged(&source, "", &[])])
    else {
        panic!()
    };
    assert!(why.contains("crashed on this source, or passed a limit"), "{why}");
}
