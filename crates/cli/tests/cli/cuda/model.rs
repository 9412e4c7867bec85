//! Tapes of CUDA programs, and their model.

use super::build::program;
use crate::gdb::drive;
use crate::sandbox::{Expect, Sandbox};

fn record(name: &str, bug: &str, status: i32) -> Option<Sandbox> {
    let sandbox = Sandbox::new();
    sandbox
        .warptape(&["run", "--record", "app.tape", "--"])
        .args(program(name)?)
        .env("BUG", bug)
        .exits(status);
    Some(sandbox)
}

fn column(sandbox: &Sandbox, listing: &str, key: &str) -> String {
    let text = sandbox.warptape(&["info", "app.tape", listing, "--json"]).exits(0).stdout;
    let rows: Vec<serde_json::Value> = serde_json::from_str(&text).unwrap();
    rows.iter().map(|row| row[key].to_string().replace('"', "")).collect::<Vec<_>>().join(" ")
}

#[test]
fn buffers_have_the_names_of_their_variables_and_kernels_their_directions() {
    let Some(sandbox) = record("vector_add", "0", 0) else { return };
    assert_eq!(column(&sandbox, "buffers", "name"), "d_a d_b d_sum");
    assert_eq!(column(&sandbox, "buffers", "state"), "WRITE_AVAILABLE WRITE_AVAILABLE TRANSFERRED");
    assert_eq!(column(&sandbox, "launches", "running"), "false");
    assert!(!sandbox.warptape(&["info", "app.tape"]).exits(0).stdout.contains("note["));
    let flow = sandbox.warptape(&["flow", "app.tape"]).exits(0).stdout;
    assert!(flow.contains("vector_add_::add") && flow.contains("vector_add.cu:"), "{flow}");
    let org = sandbox.warptape(&["org", "app.tape", "--format", "dot"]).exits(0).stdout;
    assert!(org.contains("b1 -> k1") && org.contains("k1 -> b3") && !org.contains("k1 -> b1"), "{org}");
}

#[test]
fn variables_are_buffers() {
    let Some(sandbox) = record("symbols", "0", 0) else { return };
    let names = column(&sandbox, "buffers", "name");
    assert!(["factors", "counter", "history", "cursor"].iter().all(|name| names.contains(name)), "{names}");
    assert!(!sandbox.warptape(&["info", "app.tape"]).exits(0).stdout.contains("leak"));
}

#[test]
fn an_extracted_launch_has_the_memory_that_it_reaches_through_pointers_and_no_more() {
    let Some(sandbox) = record("linked_memory", "1", 1) else { return };
    sandbox.warptape(&["extract", "app.tape", "--launch", "1", "-o", "app.tape.one"]).exits(0);
    std::fs::rename(sandbox.path("app.tape.one"), sandbox.path("app.tape")).unwrap();
    sandbox.warptape(&["check", "app.tape", "--report", "report.json"]).exits(1);
    let error = sandbox.error();
    assert!(
        error["kind"] == "out-of-bounds" && error.to_string().contains("node->values[threadIdx.x]"),
        "{error}"
    );
    assert_eq!(column(&sandbox, "buffers", "size").split(' ').count(), 5);
    sandbox.warptape(&["replay", "app.tape", "--rtol", "0"]).exits(0);
}

#[test]
fn a_pointer_that_cannot_be_seen_works_but_is_missed_by_a_tape() {
    let (Some(program), sandbox) = (program("linked_memory"), Sandbox::new()) else { return };
    sandbox
        .warptape(&["run", "--"])
        .args(&program)
        .env("HIDDEN", "")
        .exits(0)
        .says("no findings in 2 launches");
    let mut record = sandbox.warptape(&["run", "--record", "app.tape", "--"]);
    record
        .args(&program)
        .env("HIDDEN", "")
        .exits(3)
        .says("reaches buffer 1 through a pointer that is not stored as one");
}

#[test]
fn gdb_stops_at_a_launch_and_lists_the_buffers() {
    let Some(program) = program("vector_add") else { return };
    drive(
        &Sandbox::new(),
        &["--emulate", "--", &program[0], &program[1]],
        &[
            ("info kernels vector_add_::add +break", &[]),
            ("run", &["[New kernel vector_add_::add]", "add<<<4, 256>>>(d_a, d_b, d_sum, n);"]),
            ("print n", &["= 1000"]),
            ("info buffers", &["#1 d_a", "#3 d_sum"]),
            ("next", &["cudaGetLastError"]),
            ("continue", &["exited normally"]),
            ("print_flow", &["d_sum", "vector_add_::add"]),
        ],
    );
}
