//! Real libraries give the same results recorded as unrecorded, and their launches replay bit for bit. PoCL
//! takes minutes to compile their kernels, so these run with `cargo test -- --ignored`.

use std::path::Path;

use crate::sandbox::{Expect, Sandbox, skip};
use crate::tapes::column;

/// `verdict` picks the lines of the program's output that have its results.
fn round_trip(program: &str, arguments: &str, verdict: &str) {
    if !Path::new("/usr/bin").join(program).exists() {
        return skip(&format!("{program} is not installed; it is in clblast-tests or clfft-client"));
    }
    let sandbox = Sandbox::new();
    let results = |text: String| {
        text.lines().filter(|line| line.contains(verdict)).map(String::from).collect::<Vec<_>>()
    };
    let mut plain = sandbox.command(program);
    let expected =
        results(plain.args(arguments.split(' ')).env("OCL_ICD_VENDORS", "pocl.icd").exits(0).stdout);
    assert!(!expected.is_empty());
    assert_eq!(
        results(sandbox.line(&format!("record -o a.tape -- {program} {arguments}")).exits(0).stdout),
        expected
    );
    let exact = column(&sandbox.replay("a.tape --on device", 0), "exact");
    assert!(!exact.is_empty() && exact.iter().all(|exact| exact == true));
}

#[test]
#[ignore = "slow"]
fn clblast_axpy() {
    round_trip("clblast_test_xaxpy", "-q", "test(s)");
}

#[test]
#[ignore = "slow"]
fn clblast_gemv() {
    round_trip("clblast_test_xgemv", "-q", "test(s)");
}

#[test]
#[ignore = "slow"]
fn clfft() {
    round_trip("clFFT-client", "-c -x 64 -y 32", "PASS");
}
