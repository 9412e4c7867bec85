//! Tools in C, and the examples.

use std::fs;
use std::process::Command;

use tempfile::TempDir;
use warptape::tools::{Tools, load};
use warptape::{Options, Tape};

use crate::{attempt, launch, unchecked};

#[allow(dead_code, reason = "its `main` is not called")]
#[path = "../../../../examples/tools/loads.rs"]
mod example;

const ROOT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../..");

/// Gives the library's path, and what keeps it there.
fn compile(name: &str, source: &str, header: &str) -> (String, TempDir) {
    let directory = tempfile::tempdir().unwrap();
    fs::write(directory.path().join("warptape_tool.h"), header).unwrap();
    fs::write(directory.path().join("tool.c"), source).unwrap();
    let library = format!("{}/{name}.so", directory.path().display());
    let flags = [
        "-std=c99",
        "-Wall",
        "-pedantic",
        "-Werror",
        "-shared",
        "-fPIC",
        "-pthread",
        "tool.c",
        "-o",
        &library,
    ];
    assert!(Command::new("cc").current_dir(&directory).args(flags).status().unwrap().success());
    (library, directory)
}

#[test]
fn a_tool_in_c_gets_its_callbacks_and_is_told_of_its_mistakes() {
    let (library, _directory) = compile("narrator", include_str!("narrator.c"), &warptape_toolbox::header());
    let launch = launch("kernel void k(global float *a) { *a = 2; }", 3, 3);
    let run = |options: &str| attempt(&launch, unchecked(2), [load(&format!("{library}:{options}"))?]);
    assert_eq!(
        run("count=-3,loud=yes").unwrap().tool("narrator").unwrap().kernels[0].notes,
        ["-3 0.5 1; build k 2; execution begin a=0 0; kernel begin a=0 0; thread begin 7 after nothing; \
          before store:1 by 1 of 40000000 over 0; again store:1 by 1 of 40000000 over 0; \
          after store:1 by 1 of 40000000 over 2; thread end 7 after thread begin; kernel end a=2 3; \
          execution end a=2 3; complete"]
    );
    for (options, message) in [
        (
            "mistake=kept",
            "`narrator` failed before `store` (<source>:1), in launch 1 of `k`: `mask` was given a state that",
        ),
        ("mistake=stray", "a state is valid only until its callback returns, and only on that thread"),
        (
            "mistake=stage",
            "at execution begin, in launch 1 of `k`: `mask`: it is only for the callbacks of threads",
        ),
        ("mistake=index", "`operand`: there is no operand 2: `store` has 2"),
        ("mistake=copy", "at the build of `k`: `on_before`: the instruction is not one of this kernel's"),
        ("mistake=null", "`on_before`: the callback is null"),
        ("mistake=fail", "in launch 1 of `k`: it has seen enough"),
        ("count=1.5", "`count` takes a whole number, not `1.5`"),
        ("quiet=1", "it has no option `quiet`, only mistake, count, scale, loud"),
    ] {
        let error = run(options).expect_err(options).to_string();
        assert!(error.contains(message) && error.contains("narrator"), "{error}");
    }
}

#[test]
fn a_library_that_is_no_tool_of_this_version_is_refused() {
    let later = warptape_toolbox::header().replace("#define WT_VERSION ", "#define WT_VERSION 90");
    let (later, _directory) = compile("later", include_str!("narrator.c"), &later);
    let (plain, directory) = compile("plain", "int nothing;", "");
    let text = format!("{}/tool.c", directory.path().display());
    for (path, message) in
        [(later, "built for version 901 of the API"), (plain, "it has no entry point"), (text, "tool.c: ")]
    {
        let error = load(&path).err().unwrap().to_string();
        assert!(
            error.contains(&format!("cannot load the tool `{path}`: ")) && error.contains(message),
            "{error}"
        );
    }
}

#[test]
fn the_examples_agree_with_each_other_and_with_the_manual() {
    let read = |path: &str| fs::read_to_string(format!("{ROOT}/{path}")).unwrap();
    let (library, _directory) =
        compile("example", &read("examples/tools/loads.c"), &warptape_toolbox::header());
    let tape = format!("{ROOT}/tests/tapes/version-1.tape");
    let tools = Tools::new([load(&library).unwrap(), load("mem").unwrap()]);
    Tape::open(&tape).unwrap().replay(&Options::new().tools(&tools)).unwrap();
    let mut results = tools.finish().unwrap();
    let loads = results.tools.pop().unwrap().total("loads");
    assert!(loads > 0 && results.tools[0].total("loads") == loads);
    assert_eq!(example::analyse(&tape).unwrap(), results.text());
    for language in ["c", "rs", "py"] {
        assert!(
            read("docs/writing-tools.md").contains(&read(&format!("examples/tools/loads.{language}"))),
            "{language}"
        );
    }
}
