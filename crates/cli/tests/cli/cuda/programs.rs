//! The programs in `tests/cuda`, which `docs/development.md` describes.

use serde_json::Value;

use super::build::{self, directive};
use crate::sandbox::{Expect, Sandbox};

/// `//~[2] api warning "a fragment"`
#[derive(Debug)]
struct Mark<'a> {
    bug: u32,
    line: usize,
    kind: &'a str,
    severity: &'a str,
    fragment: &'a str,
}

fn marks(source: &str) -> Vec<Mark<'_>> {
    let each = source
        .lines()
        .enumerate()
        .flat_map(|(at, line)| line.split("//~[").skip(1).map(move |text| (at, text)));
    each.map(|(at, text)| {
        let (bug, rest) = text.split_once(']').unwrap();
        let (words, fragment) = rest.split_once('"').unwrap_or((rest, ""));
        let mut words = words.split_whitespace();
        let (kind, severity) = (words.next().unwrap(), words.next().unwrap_or("error"));
        Mark {
            bug: bug.parse().unwrap(),
            line: at + 1,
            kind,
            severity,
            fragment: fragment.trim().trim_end_matches('"'),
        }
    })
    .collect()
}

/// Each mark must have a finding, and each finding a mark. A bug may cause notes, and the correct twin
/// nothing.
fn judge(report: &Value, marks: &[&Mark], file: &str, words: &str) {
    let findings = report["findings"].as_array().unwrap();
    let is_at = |finding: &Value, mark: &Mark| {
        finding["location"]["file"].as_str().is_some_and(|path| path.ends_with(file))
            && finding["location"]["line"] == mark.line
            && finding["kind"] == mark.kind
    };
    // Not its source line, which has the mark itself.
    let says =
        |finding: &Value, fragment| format!("{}{}", finding["message"], finding["notes"]).contains(fragment);
    for mark in marks {
        let fits = |it: &Value| is_at(it, mark) && it["severity"] == mark.severity && says(it, mark.fragment);
        assert!(findings.iter().any(fits), "nothing for {mark:?} in:\n{words}");
    }
    for finding in findings.iter().filter(|finding| marks.is_empty() || finding["severity"] != "note") {
        assert!(
            marks.iter().any(|mark| is_at(finding, mark)),
            "no mark for {} in:\n{words}",
            finding["message"]
        );
    }
    assert_eq!(report["unsupported"], Value::Array(Vec::new()));
}

/// Runs each variant live, and then from its tape.
fn test(name: &str) {
    let Some(program) = build::program(name) else { return };
    let (file, sandbox) = (format!("{name}.cu"), Sandbox::new());
    let source = build::read(&file);
    let all = marks(&source);
    for bug in 0..=all.iter().map(|mark| mark.bug).max().unwrap_or(0) {
        let marks: Vec<_> = all.iter().filter(|mark| mark.bug == bug).collect();
        let status = marks.iter().any(|mark| mark.severity == "error").into();
        let mut run = sandbox.warptape(&["run", "--report", "report.json", "--record", "app.tape"]);
        run.args(directive(&source, "capability").into_iter().flat_map(|it| ["--capability", it]));
        let ran = run.arg("--").args(&program).env("BUG", bug.to_string()).exits(status);
        // A finding's status would hide that of the program's own checks.
        assert!(!ran.stderr.contains(": not ") && !ran.stderr.contains(": status "), "{}", ran.stderr);
        assert_eq!(ran.stdout.replace('\n', "|"), directive(&source, "prints").unwrap_or_default());
        judge(&sandbox.report(), &marks, &file, &ran.stderr);
        let checked = sandbox.warptape(&["check", "app.tape", "--report", "report.json"]).exits(status);
        judge(&sandbox.report(), &marks, &file, &(checked.stdout + &checked.stderr));
        if bug == 0 {
            sandbox.warptape(&["replay", "app.tape", "--rtol", "0"]).exits(0);
        }
    }
}

macro_rules! programs {
    ($($name:ident)*) => {
        $(#[test]
        fn $name() {
            test(stringify!($name));
        })*

        #[test]
        fn every_program_is_tested() {
            assert_eq!(build::programs(), [$(stringify!($name)),*]);
        }
    };
}

programs! {
    address_spaces arithmetic async_copies atomics calls clusters cooperative definedness device_heap events
    geometry graph_nodes graphs host_functions host_threads last_error linked_memory managed named_barriers parameters
    pinned pitched printf queries reduction reset shared_memory spin_lock sticky_errors
    stream_ordered_memory streams surfaces symbols tensor_maps textures vector_add warps wrong_calls
}
