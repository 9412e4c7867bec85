//! Report files and suppressions.

use std::fs;

use crate::sandbox::{CORRECT, Expect, OVERRUN, Sandbox};

#[test]
fn a_wrong_file_is_found_before_the_program_runs() {
    let sandbox = Sandbox::new();
    fs::write(sandbox.path("notes.txt"), "race\nremember the milk\n").unwrap();
    fs::create_dir(sandbox.path("folder.json")).unwrap();
    for (options, cause) in [
        ("--report nowhere/r.json", "cannot write nowhere/r.json: No such file"),
        ("--report folder.json", "cannot write folder.json: Is a directory"),
        ("--report notes.txt", "ends in .json or .sarif"),
        ("--suppress absent", "cannot read absent: No such file"),
        ("--suppress /dev/zero", "at most 16 MiB"),
        ("--suppress notes.txt", "notes.txt: line 2: no finding has the kind `remember`"),
        ("--write-suppressions notes.txt", "cannot add rules to notes.txt: line 2"),
    ] {
        assert_eq!(sandbox.run(options, CORRECT, "print").exits(2).says(cause).stdout, "");
    }
}

#[test]
fn a_report_that_cannot_be_written_does_not_hide_the_findings() {
    let ran = Sandbox::new().run("--report /dev/full", OVERRUN, "launch").exits(2);
    ran.says("error[out-of-bounds]").says("cannot write /dev/full: No space left");
}

#[test]
fn generated_suppressions_accept_known_findings_and_no_new_ones() {
    let sandbox = Sandbox::new();
    let rules = || fs::read_to_string(sandbox.path("known")).unwrap();
    sandbox.run("--write-suppressions known", OVERRUN, "launch").exits(1);
    let first = rules();
    assert!(first.ends_with("\nout-of-bounds k <source>:3\n"), "{first}");

    let both = "--suppress known --write-suppressions known";
    let ran = sandbox.run(both, OVERRUN, "launch").exits(0);
    assert_eq!(ran.stderr, "warptape: no findings in 1 launch; 1 suppressed\n");
    assert_eq!((&sandbox.report()["suppressed"][0]["kind"], &rules()), (&"out-of-bounds".into(), &first));

    sandbox.run(both, &format!("\n{OVERRUN}"), "launch").exits(1);
    assert!(rules().starts_with(&first) && rules().ends_with("<source>:4\n"));
}

#[test]
fn sarif_and_json_come_from_one_run() {
    let sandbox = Sandbox::new();
    sandbox.run("--report out.SARIF", OVERRUN, "launch").exits(1);
    let result = &sandbox.json("out.SARIF")["runs"][0]["results"][0];
    assert_eq!(result["ruleId"], sandbox.error()["kind"]);
    assert_eq!(result["locations"][0]["physicalLocation"]["region"]["startLine"], 3);
}

#[test]
fn a_report_replaces_a_file_but_follows_the_programs_output() {
    let sandbox = Sandbox::new();
    fs::write(sandbox.path("old.json"), "x".repeat(1000)).unwrap();
    let mut run = sandbox.warptape(&["run", "--report=old.json", "--report=/dev/stdout", "echo", "first"]);
    run.stdout(fs::File::create(sandbox.path("out")).unwrap()).exits(0);
    assert_eq!(sandbox.json("old.json")["schema"], 1);
    assert!(fs::read_to_string(sandbox.path("out")).unwrap().starts_with("first\n{"));
}

#[test]
fn check_takes_the_suppressions_that_run_wrote() {
    let sandbox = Sandbox::new();
    sandbox.run("--record app.tape --write-suppressions known", OVERRUN, "launch=2").exits(1);
    sandbox.warptape(&["check", "app.tape"]).exits(1).says("1 error in 2 launches");
    sandbox
        .warptape(&["check", "app.tape", "--suppress=known", "--report=out.sarif"])
        .exits(0)
        .says("1 suppressed");
    assert_eq!(sandbox.json("out.sarif")["runs"][0]["results"][0]["suppressions"][0]["kind"], "external");
}
