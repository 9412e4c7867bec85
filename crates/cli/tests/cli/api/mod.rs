//! The `api` check on a corpus of buggy programs and their twins, under `run` and from a real device's tape.
//! The sources carry their expectations; `calls.c` gives the form.

use std::collections::BTreeSet;
use std::fs;

use serde_json::Value;

use crate::sandbox::{Expect, PYTHON, Sandbox, compile, root, skip};

struct Corpus {
    text: String,
    command: Vec<String>,
}

/// A finding's line, kind and severity.
type Place = (u64, String, String);

impl Corpus {
    fn new(name: &str) -> Self {
        let path = format!("crates/cli/tests/cli/api/{name}");
        let command = match name.ends_with(".py") {
            true => vec![PYTHON.into(), root().join(&path).to_string_lossy().into()],
            false => vec![compile(&path)],
        };
        Self { text: fs::read_to_string(root().join(path)).unwrap(), command }
    }

    fn cases(&self, fatal: bool) -> Vec<&str> {
        let names =
            self.text.lines().filter_map(|line| line.trim().strip_prefix("CASE(")?.strip_suffix("),"));
        names.filter(|name| name.starts_with("fatal_") == fatal).collect()
    }

    /// The marks of one fatal case, or of all that are not fatal, each with its fragment.
    fn marks(&self, fatal: Option<&str>) -> Vec<(Place, &str)> {
        let (mut marks, mut within) = (Vec::new(), None);
        for (number, line) in (1..).zip(self.text.lines()) {
            if line.starts_with("static ") {
                within = line.split([' ', '(']).find(|word| word.starts_with("fatal_"));
            }
            let mark = line.split_once("; //~ ").or(line.split_once("  # ~ ")).filter(|_| within == fatal);
            if let Some([kind, severity, fragment]) =
                mark.map(|(_, mark)| mark.splitn(3, ' ').collect::<Vec<_>>()).as_deref()
            {
                marks.push(((number, kind.to_string(), severity.to_string()), *fragment));
            }
        }
        marks
    }

    /// The findings under `run`, and those from a tape if this machine has PoCL.
    fn findings(&self, variant: &str, cases: &[&str]) -> Vec<Vec<Value>> {
        let sandbox = Sandbox::new();
        let warptape = |words: &[&str]| {
            let mut command = sandbox.warptape(words);
            command.arg("--").args(&self.command).arg(variant).args(cases);
            command
        };
        let status = i32::from(variant == "bug");
        let listed = || sandbox.report()["findings"].as_array().unwrap().clone();
        warptape(&["run", "--report", "report.json"]).exits(status);
        let live = listed();
        if !fs::exists("/etc/OpenCL/vendors/pocl.icd").unwrap() {
            skip("PoCL is not installed; scripts/test installs it");
            return vec![live];
        }
        warptape(&["record", "-o", "app.tape"]).env("OCL_ICD_VENDORS", "pocl.icd").output().unwrap();
        sandbox.warptape(&["check", "app.tape", "--report", "report.json"]).exits(status);
        vec![live, listed()]
    }

    fn finds_its_bugs(&self, fatal: Option<&str>) {
        let marks = self.marks(fatal);
        let cases = fatal.map_or_else(|| self.cases(false), |case| vec![case]);
        for findings in self.findings("bug", &cases) {
            let place = |finding: &Value| {
                let word = |key| finding[key].as_str().unwrap().to_owned();
                (finding["location"]["line"].as_u64().unwrap(), word("kind"), word("severity"))
            };
            let mut found: Vec<_> = findings.iter().map(place).collect();
            found.sort();
            assert_eq!(found, Vec::from_iter(marks.iter().map(|mark| mark.0.clone())), "{findings:#?}");
            for (wanted, fragment) in &marks {
                let finding = findings.iter().find(|finding| place(finding) == *wanted).unwrap();
                assert!(prose(finding).contains(fragment), "no {fragment:?} in {finding:#}");
            }
        }
    }

    fn keeps_silent(&self) {
        for findings in self.findings("twin", &[self.cases(false), self.cases(true)].concat()) {
            assert!(findings.is_empty(), "{findings:#?}");
        }
    }
}

/// What a finding says, without the source that it quotes.
fn prose(finding: &Value) -> String {
    let labels = finding["related"].as_array().unwrap().iter().map(|related| &related["label"]);
    ["message", "label", "notes", "help"]
        .iter()
        .map(|key| &finding[key])
        .chain(labels)
        .map(Value::to_string)
        .collect()
}

#[test]
fn wrong_calls_and_ignored_failures() {
    let corpus = Corpus::new("calls.c");
    corpus.finds_its_bugs(None);
    corpus.cases(true).into_iter().for_each(|case| corpus.finds_its_bugs(Some(case)));
    corpus.keeps_silent();
}

#[test]
fn unordered_commands() {
    let corpus = Corpus::new("order.c");
    corpus.finds_its_bugs(None);
    corpus.keeps_silent();
}

#[test]
fn pyopencl() {
    if !Sandbox::new().command(PYTHON).args(["-c", "import pyopencl"]).status().is_ok_and(|end| end.success())
    {
        return skip("PyOpenCL is not installed; scripts/test installs it");
    }
    let corpus = Corpus::new("arrays.py");
    corpus.finds_its_bugs(None);
    corpus.keeps_silent();
}

#[test]
fn a_released_argument_shows_its_whole_story() {
    for findings in Corpus::new("calls.c").findings("bug", &["fatal_temporary_argument"]) {
        let related = findings[0]["related"].as_array().unwrap();
        let roles: BTreeSet<_> = related.iter().map(|related| related["role"].as_str().unwrap()).collect();
        assert_eq!(roles, ["argument set here", "called from", "created here", "released here"].into());
    }
}

#[test]
fn a_kernels_finding_names_the_launchs_line_and_the_hosts_buffer() {
    let (sandbox, program) = (Sandbox::new(), compile("examples/smooth.c"));
    let tape = sandbox.path("app.tape").to_string_lossy().into_owned();
    for words in [&["run", "--record", &tape, "--", &program][..], &["check", &tape]] {
        let ran = sandbox.warptape(words).current_dir(root()).exits(1);
        ran.says("in launch 1 of `smooth` (smooth.c:48), group 15").says("buffer 1 (`samples`)");
    }
}
