//! Which bytes have a value is known across transfers and launches, live and on a tape.

use crate::sandbox::{Expect, Sandbox, compile};

#[test]
fn each_way_of_writing_defines_its_own_bytes_and_no_others() {
    let program = compile("crates/cli/tests/cli/uninit.c");
    for how in ["write", "rows", "fill", "map", "launch", "part", "copy", "move"] {
        let sandbox = Sandbox::new();
        let run = ["run", "--report", "report.json", "--record", "tape", "--", &program, how];
        for command in [&run[..], &["check", "tape", "--report", "report.json"]] {
            sandbox.warptape(command).exits(1).says("is computed from `from[48]`, which is uninitialised");
            let error = sandbox.error();
            assert_eq!(error["count"], 16, "{how}");
            assert_eq!(error["launch"], sandbox.report()["launches"], "{how}");
        }
    }
}
