//! A directory to run warptape in, and a program to run under it.

use std::ffi::OsStr;
use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};
use std::sync::LazyLock;

use serde_json::Value;
use tempfile::TempDir;

pub const CORRECT: &str = "kernel void k(global int *out) { out[get_global_id(0)] += 1; }";
/// Work-item 63 writes past the end, at line 3.
pub const OVERRUN: &str = "kernel void k(global int *out) {
    int i = get_global_id(0);
    out[i + 1] = 7;
}";

/// `host.c`, compiled.
pub static HOST: LazyLock<String> = LazyLock::new(|| compile("crates/cli/tests/cli/host.c"));

/// The system's, which sees the distribution's packages.
pub const PYTHON: &str = "/usr/bin/python3";

pub fn root() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..")
}

/// Compiles a C program, named from the repository's root, and gives the path of the result.
pub fn compile(source: &str) -> String {
    let program = format!("{}/{}", env!("CARGO_TARGET_TMPDIR"), source.replace(['/', '.'], "-"));
    // Renamed into place, since another test process may be running it.
    let new = format!("{program}.{}", std::process::id());
    let mut cc = Command::new("cc");
    assert!(cc.current_dir(root()).args(["-g", "-o", &new, source, "-lOpenCL"]).status().unwrap().success());
    fs::rename(new, &program).unwrap();
    program
}

/// Says, past the capturing of output, that a test cannot run here.
pub fn skip(why: &str) {
    _ = writeln!(std::io::stderr(), "SKIPPED {}: {why}", std::thread::current().name().unwrap_or_default());
}

pub struct Sandbox(TempDir);

impl Sandbox {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    /// A command that runs in the sandbox and leaves the user's cache alone.
    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        command
            .current_dir(self.0.path())
            .env("XDG_CACHE_HOME", concat!(env!("CARGO_TARGET_TMPDIR"), "/cache"));
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    pub fn warptape(&self, arguments: &[&str]) -> Command {
        let mut command = self.command(env!("CARGO_BIN_EXE_warptape"));
        command.args(arguments);
        command
    }

    /// `warptape run` on [`HOST`], with a report for [`Self::report`]. Options and actions are split at spaces.
    pub fn run(&self, options: &str, source: &str, actions: &str) -> Command {
        let mut command = self.warptape(&["run", "--report", "report.json"]);
        command.args(options.split_whitespace()).args(["--", &HOST, source]).args(actions.split_whitespace());
        command
    }

    pub fn json(&self, name: &str) -> Value {
        serde_json::from_slice(&fs::read(self.path(name)).unwrap()).unwrap()
    }

    pub fn report(&self) -> Value {
        self.json("report.json")
    }

    /// The report's only error.
    pub fn error(&self) -> Value {
        let mut findings = self.report()["findings"].as_array().unwrap().clone();
        findings.retain(|finding| finding["severity"] == "error");
        assert_eq!(findings.len(), 1, "{findings:#?}");
        findings.remove(0)
    }
}

#[derive(Debug)]
pub struct Ran {
    pub stdout: String,
    pub stderr: String,
}

impl Ran {
    #[track_caller]
    pub fn of(output: Output, status: i32) -> Self {
        let [stdout, stderr] =
            [output.stdout, output.stderr].map(|bytes| String::from_utf8_lossy(&bytes).into());
        assert_eq!(output.status.code(), Some(status), "\n{stdout}\n{stderr}");
        Self { stdout, stderr }
    }

    #[track_caller]
    pub fn says(&self, fragment: &str) -> &Self {
        assert!(self.stderr.contains(fragment), "no {fragment:?} in:\n{}", self.stderr);
        self
    }
}

pub trait Expect {
    /// Runs it, and demands this exit status.
    fn exits(&mut self, status: i32) -> Ran;
}

impl Expect for Command {
    #[track_caller]
    fn exits(&mut self, status: i32) -> Ran {
        Ran::of(self.output().unwrap(), status)
    }
}
