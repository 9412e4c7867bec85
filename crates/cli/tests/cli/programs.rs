//! Starting programs and following them, whatever they do.

use std::fs;

use crate::sandbox::{Expect, HOST, OVERRUN, Sandbox};

fn shell(sandbox: &Sandbox, script: &str) -> std::process::Command {
    sandbox.warptape(&["run", "--report", "report.json", "--", "sh", "-c", script, &HOST, OVERRUN])
}

#[test]
fn streams_and_status_are_the_programs_own() {
    let sandbox = Sandbox::new();
    fs::write(sandbox.path("input"), "in\n").unwrap();
    let mut run = shell(&sandbox, "cat; printf 'no newline'; echo aside >&2; exit 42");
    let ran = run.stdin(fs::File::open(sandbox.path("input")).unwrap()).exits(42);
    assert_eq!(ran.stdout, "in\nno newline");
    ran.says("aside\n").says("sh never used OpenCL");
    assert_eq!(sandbox.report()["launches"], 0);
}

#[test]
fn a_program_that_cannot_start_is_named_and_leaves_the_old_report() {
    let sandbox = Sandbox::new();
    fs::write(sandbox.path("report.json"), "1").unwrap();
    for (program, cause) in [
        ("no-such-program", "cannot run no-such-program: command not found"),
        ("report.json", "the file here is ./report.json"),
        ("./report.json", "Permission denied"),
    ] {
        let reports = ["run", "--report", "report.json", "--report", "new.json", "--", program];
        sandbox.warptape(&reports).exits(2).says(cause);
    }
    assert!(sandbox.report() == 1 && !sandbox.path("new.json").exists());
}

#[test]
fn a_crash_loses_no_finding() {
    for signal in [libc::SIGKILL, libc::SIGSEGV] {
        let sandbox = Sandbox::new();
        let ran = sandbox.run("", OVERRUN, &format!("launch=3 raise={signal}")).exits(1);
        ran.says(&format!("was ended by signal {signal}"));
        assert_eq!(sandbox.error()["count"], 3);
    }
    shell(&Sandbox::new(), "kill -KILL $$").exits(128 + libc::SIGKILL);
}

#[test]
fn a_program_may_close_descriptors_change_directory_and_fork() {
    let sandbox = Sandbox::new();
    sandbox.run("", OVERRUN, "detach launch fork launch").env("TMPDIR", ".").exits(1);
    assert_eq!([&sandbox.error()["count"], &sandbox.report()["launches"]], [3, 3]);
    assert_eq!(fs::read_dir(sandbox.path("")).unwrap().count(), 1, "only the report is left");
}

#[test]
fn children_are_followed_even_when_they_outlive_the_program() {
    let sandbox = Sandbox::new();
    shell(&sandbox, r#"(sleep 0.3; "$0" "$1" launch=2) >/dev/null 2>&1 & "$0" "$1" launch; exit 0"#).exits(1);
    assert_eq!([&sandbox.error()["count"], &sandbox.report()["launches"]], [3, 3]);
}

#[test]
fn buffers_are_numbered_across_processes_as_launches_are() {
    let number = |script| {
        let sandbox = Sandbox::new();
        shell(&sandbox, script).exits(1);
        sandbox.error()["access"]["buffer"].as_u64().unwrap()
    };
    assert_eq!(number(r#""$0" "$1" launch"#), 1);
    assert_eq!(number(r#""$0" "$1"; "$0" "$1" launch"#), 2);
}
