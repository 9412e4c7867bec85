//! `info`, `flow` and `org`, on the tapes of real programs.

use std::fs;
use std::sync::LazyLock;

use serde_json::{Value, json};

use crate::sandbox::{Expect, PYTHON, Sandbox, compile, root, skip};

const PROGRAMS: &str = "crates/cli/tests/cli/model";

pub static PIPELINE: LazyLock<String> = LazyLock::new(|| compile(&format!("{PROGRAMS}/pipeline.c")));

/// `pipeline.c:37`, for the line that has this comment.
pub fn line_of(comment: &str) -> String {
    let at = include_str!("model/pipeline.c").lines().position(|line| line.ends_with(comment));
    format!("pipeline.c:{}", at.unwrap() + 1)
}

/// Builds `./orbitals` in the sandbox, unless there is no Fortran compiler.
pub fn build_fortran(sandbox: &Sandbox) -> bool {
    let sources = ["orbitals.f90", "wrappers.c"].map(|name| root().join(PROGRAMS).join(name));
    let built =
        sandbox.command("gfortran").args(["-g", "-o", "orbitals"]).args(sources).arg("-lOpenCL").output();
    built
        .inspect_err(|_| skip("it needs gfortran"))
        .inspect(|it| assert!(it.status.success(), "{it:?}"))
        .is_ok()
}

fn recorded(options: &[&str], program: &[&str]) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.warptape(&["record", "-o", "t"]).args(options).arg("--").args(program).exits(0);
    sandbox
}

fn ask(sandbox: &Sandbox, words: &str) -> String {
    sandbox.warptape(&words.split(' ').collect::<Vec<_>>()).exits(0).stdout
}

fn column(sandbox: &Sandbox, words: &str, key: &str) -> Value {
    let rows: Vec<Value> = serde_json::from_str(&ask(sandbox, &format!("info t {words} --json"))).unwrap();
    rows.iter().map(|row| row[key].clone()).collect()
}

#[test]
fn the_listings_have_the_promised_keys() {
    let sandbox = recorded(&[], &[&PIPELINE]);
    let column = |words, key| column(&sandbox, words, key);
    assert_eq!(column("kernels", "name"), json!(["add", "twice", "idle"]));
    assert_eq!(column("kernels -unused", "launches"), json!([1, 3]));
    assert_eq!(column("buffers", "name"), json!(["d_a", "d_b", "d_sum", "spare"]));
    assert_eq!(column("buffers 1 spare", "access"), json!(["READ_WRITE", "READ_ONLY"]));
    assert_eq!(column("buffers 1 3", "state"), json!(["WRITE_AVAILABLE", "TRANSFERRED"]));
    assert_eq!(column("buffers 1", "size"), json!([256]));
    assert_eq!(column("launches", "kernel"), json!(["add", "twice", "twice", "twice"]));
    assert_eq!(column("programs", "number"), json!([1]));
    assert_eq!(column("events clEnqueueReadBuffer", "status"), json!(["CL_INVALID_VALUE", "ok"]));
    assert_eq!(column("events warptape_mark", "text"), json!(["[doubling]", "[/doubling]"]));
    assert_eq!(column("notes", "kind"), json!(["unused-upload", "leak"]));
    assert!(ask(&sandbox, "info t").contains("buffer #4 spare is never released"));
    assert!(
        ask(&sandbox, "info t kernels 1 +where")
            .contains(&format!("created at {} in main", line_of("CREATE ADD")))
    );
}

#[test]
fn directions_come_from_the_code_or_else_from_declarations() {
    let effects = |sandbox: &Sandbox, options: &str| ask(sandbox, &format!("info t launches 1{options}"));
    let full = recorded(&[], &[&PIPELINE]);
    assert!(effects(&full, "").contains("reads d_a, d_b; writes d_sum"));
    assert!(effects(&full, " --no-compile").contains("updates d_a, d_b, d_sum"));
    let calls_only = recorded(&["--calls-only"], &[&PIPELINE]);
    assert!(effects(&calls_only, "").contains("updates d_a, d_b, d_sum"));
    assert_eq!(column(&calls_only, "notes", "kind"), json!(["unused-upload", "leak"]));
}

#[test]
fn diagrams_fold_a_long_run() {
    let sandbox = recorded(&["--launches", "1"], &[&PIPELINE, "1000"]);
    let flow = ask(&sandbox, "flow t");
    assert!(
        flow.contains("e17>e12+e13") && flow.contains("loop 1,000 times") && flow.lines().count() < 40,
        "{flow}"
    );
    assert!(ask(&sandbox, "flow t --no-fold").lines().count() > 2000);
    assert!(!ask(&sandbox, "flow t --hide twice").contains("twice"));
    assert!(ask(&sandbox, "flow t --format mermaid --events e17").starts_with("sequenceDiagram\n"));
    let trace: Value = serde_json::from_str(&ask(&sandbox, "flow t --format perfetto")).unwrap();
    assert!(trace["traceEvents"].as_array().unwrap().len() > 2000);
    assert!(ask(&sandbox, "org t").contains("<-> buffer #3 d_sum: 1,000 uses"));
    assert!(ask(&sandbox, "org t --format dot").contains("b1 -> k1"));
    assert!(ask(&sandbox, "org t --format org").contains("\n* kernel 2 =twice=\n"));
}

#[test]
fn bad_requests_name_their_cause() {
    let sandbox = recorded(&["--calls-only"], &[&PIPELINE]);
    fs::write(sandbox.path("text"), "no tape").unwrap();
    for (words, cause) in [
        ("info text", "not a tape"),
        ("org absent", "cannot read absent"),
        ("info t kernals", "kernels, buffers"),
        ("info t kernels 9", "no kernel #9"),
        ("info t kernels +break", "warptape gdb"),
        ("info t kernels --jsn", "--jsn"),
        ("info t --wrapper f:0", "counting from 1"),
        ("flow t --format svg", "text, mermaid, perfetto"),
        ("flow t --events 9-3", "no range"),
        ("flow t --hide nobody", "\"nobody\""),
    ] {
        sandbox.warptape(&words.split(' ').collect::<Vec<_>>()).exits(2).says(cause);
    }
}

#[test]
fn fortran_buffers_are_named_through_wrappers() {
    let sandbox = Sandbox::new();
    if build_fortran(&sandbox) {
        sandbox.warptape(&["record", "-o", "t", "./orbitals"]).exits(0);
        let names = column(&sandbox, "buffers --wrapper scratch_space:1", "name");
        assert_eq!(names, json!(["GPU%psi_c", "GPU%work(2)", "GPU%pinned", "GPU%scratch"]));
        let mut info = sandbox.warptape(&["info", "t", "buffers", "4", "+where"]);
        let listing = info.env("WARPTAPE_WRAPPERS", "other, SCRATCH_SPACE:1").exits(0).stdout;
        assert!(
            listing.contains("GPU%scratch") && listing.contains("created at orbitals.f90:17"),
            "{listing}"
        );
    }
}

#[test]
fn python_buffers_are_named() {
    if !Sandbox::new().command(PYTHON).args(["-c", "import pyopencl"]).status().is_ok_and(|it| it.success()) {
        return skip("it needs python3-pyopencl");
    }
    let sandbox = recorded(&[], &[PYTHON, root().join(PROGRAMS).join("names.py").to_str().unwrap()]);
    assert_eq!(column(&sandbox, "buffers", "name"), json!(["d_a", "d_b", "field", "out"]));
}
