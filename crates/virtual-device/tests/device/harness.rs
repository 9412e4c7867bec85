//! Builds the C cases, and runs a program with the device as its only platform and a relay listening.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus, Stdio};
use std::sync::OnceLock;
use std::time::Duration;
use std::{env, fs, thread};

use tempfile::TempDir;
use warptape_relay::{Host, Message, Settings};

pub fn tests_directory() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/device")
}

/// Whether the command succeeds; if not, says that tests are skipped for want of `what`.
pub fn available(what: &str, probe: &mut Command) -> bool {
    let found = probe.stdin(Stdio::null()).output().is_ok_and(|output| output.status.success());
    if !found {
        // Past the test runner, which hides what passing tests print.
        let _ = writeln!(std::io::stderr(), "SKIPPED: this test needs {what}");
    }
    found
}

fn cases() -> Option<&'static Path> {
    static BUILT: OnceLock<Option<PathBuf>> = OnceLock::new();
    let build = || {
        let probe = ["-include", "CL/cl.h", "-fsyntax-only", "-xc", "-"];
        available("a C compiler and OpenCL's headers", Command::new("cc").args(probe)).then_some(())?;
        let sources =
            fs::read_dir(tests_directory().join("cases")).unwrap().map(|entry| entry.unwrap().path());
        // Renamed into place, since another test process may be running the last one.
        let fresh = TempDir::new_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
        let mut cc = Command::new("cc");
        cc.args(sources.filter(|path| path.extension().is_some_and(|extension| extension == "c")));
        cc.args(["-Wall", "-rdynamic", "-pthread", "-lOpenCL", "-lm", "-ldl", "-o"])
            .arg(fresh.path().join("cases"));
        assert!(cc.status().unwrap().success());
        let program = Path::new(env!("CARGO_TARGET_TMPDIR")).join("virtual-device-cases");
        fs::rename(fresh.path().join("cases"), &program).unwrap();
        Some(program)
    };
    BUILT.get_or_init(build).as_deref()
}

pub struct Run {
    command: Command,
    directory: TempDir,
    interrupt: bool,
}

#[derive(Debug)]
pub struct Ended {
    pub status: ExitStatus,
    pub stdout: String,
    pub stderr: String,
    pub messages: Vec<Message>,
    pub launches: u64,
}

impl Run {
    pub fn new(command: Command) -> Self {
        Self { command, directory: TempDir::new().unwrap(), interrupt: false }
    }

    pub fn case(name: &str) -> Option<Self> {
        let mut command = Command::new(cases()?);
        command.arg(name);
        Some(Self::new(command))
    }

    /// Sends SIGINT once a launch has shown progress.
    pub fn interrupted(self) -> Self {
        Self { interrupt: true, ..self }
    }

    pub fn end(mut self) -> Ended {
        let directory = self.directory.path();
        let host = Host::create(directory).unwrap();
        host.set_settings(&Settings::default()).unwrap();
        let library = env::current_exe().unwrap().with_file_name("libwarptape_virtual_device.so");
        fs::write(directory.join("warptape.icd"), library.to_str().unwrap()).unwrap();
        self.command.env("OCL_ICD_VENDORS", directory.join("")).env(warptape_relay::VARIABLE, directory);
        let mut child = self.command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        while self.interrupt && child.try_wait().unwrap().is_none() {
            if host.progress().is_some() {
                // SAFETY: it takes no pointers, and the child has not been waited for.
                unsafe { libc::kill(child.id() as i32, libc::SIGINT) };
                break;
            }
            thread::sleep(Duration::from_millis(10));
        }
        let output = child.wait_with_output().unwrap();
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        let received = host.finish();
        Ended {
            status: output.status,
            stdout: text(&output.stdout),
            stderr: text(&output.stderr),
            messages: received.messages,
            launches: received.launches,
        }
    }

    /// The program must succeed, and nothing be reported.
    pub fn clean(self) -> Ended {
        let ended = self.end();
        assert!(ended.status.success() && ended.messages.is_empty(), "{ended:#?}");
        ended
    }
}
