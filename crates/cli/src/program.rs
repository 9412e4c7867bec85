//! A user's program with warptape's libraries inside it: its environment, its run, and what it sent back.

use std::ffi::{OsStr, OsString};
use std::io::{self, ErrorKind};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use tempfile::TempDir;
use warptape_embedded::Installed;
use warptape_findings::Unsupported;
use warptape_relay::{Host, Library, MAX_DISTINCT, Message, Settings};
use warptape_report::{Report, counted, thousands};

use crate::progress::Bar;
use crate::status::{Failure, Status};
use crate::{loader, process, terminal};

const CUDA_LIBRARIES: [&str; 5] =
    ["libcuda.so.1", "libcuda.so", "libcudart.so.12", "libcudart.so.13", "libcudart.so"];

pub struct Program {
    /// Its standard streams are warptape's own.
    pub command: Command,
    pub host: Host,
    libraries: Vec<Installed>,
    directory: TempDir,
}

/// A program that has ended, with all the processes that it started.
pub struct Ended {
    pub report: Report,
    /// The program's own, unless errors were found that the report has no room for.
    pub status: Status,
    /// The relay's, with what the processes have left in it.
    pub directory: TempDir,
}

impl Program {
    /// `words` are the program and its arguments.
    pub fn new(words: &[OsString]) -> Result<Self, Failure> {
        let (name, arguments) = words.split_first().ok_or_else(|| Failure::usage("no program was given"))?;
        let attempt = |parent: PathBuf| -> io::Result<_> {
            let directory = warptape_embedded::private_directory(&parent)?;
            Ok((Host::create(directory.path())?, directory))
        };
        let [first, others @ ..] = warptape_embedded::temporary_directories();
        let (host, directory) = attempt(first)
            .or_else(|error| others.into_iter().find_map(|parent| attempt(parent).ok()).ok_or(error))
            .map_err(cannot_set_up)?;
        let mut command = Command::new(name);
        command.args(arguments).env(warptape_relay::VARIABLE, host.directory());
        Ok(Self { command, host, libraries: Vec::new(), directory })
    }

    /// Puts a library on disk for the length of the run, and gives its path.
    pub fn install(&mut self, library: Library) -> Result<PathBuf, Failure> {
        let installed = warptape_embedded::install(library).map_err(Failure::incomplete)?;
        let path = installed.path().to_owned();
        self.libraries.push(installed);
        Ok(path)
    }

    /// Adds an item to a list in the program's environment.
    pub fn append(&mut self, variable: &str, item: &OsStr) {
        let set = self.command.get_envs().find(|set| set.0 == variable).map(|set| set.1.map(OsStr::to_owned));
        let before = set.unwrap_or_else(|| env::var_os(variable)).filter(|list| !list.is_empty());
        let items: Vec<_> = before.as_deref().into_iter().chain([item]).collect();
        self.command.env(variable, items.join(OsStr::new(":")));
    }

    /// Loads a library into each process before all others but those that were preloaded earlier.
    pub fn preload(&mut self, library: &Path) {
        self.append("LD_PRELOAD", library.as_os_str());
        // AddressSanitizer refuses to start behind any preloaded library, though ours replace nothing of its own.
        const ANY_ORDER: &str = "verify_asan_link_order=0";
        if !self.command.get_envs().any(|set| set.0 == "ASAN_OPTIONS") {
            self.append("ASAN_OPTIONS", ANY_ORDER.as_ref());
        }
    }

    /// Makes the emulator the program's CUDA device, and gives the library's path.
    ///
    /// A library that is loaded already is taken for any of its name, so preloading wins over a program's `rpath`.
    pub fn emulate_cuda(&mut self, settings: &Settings) -> Result<PathBuf, Failure> {
        let library = self.install(Library::VirtualDevice)?;
        for name in CUDA_LIBRARIES {
            let alias = self.libraries[self.libraries.len() - 1].alias(name).map_err(cannot_set_up)?;
            self.preload(&alias);
        }
        self.host.set_settings(settings).map_err(cannot_set_up)?;
        Ok(library)
    }

    /// Makes the emulator the program's only OpenCL platform, and its CUDA device.
    pub fn use_virtual_device(&mut self, settings: &Settings) -> Result<(), Failure> {
        let library = self.emulate_cuda(settings)?;
        // A directory, with its slash, is the one form of OCL_ICD_VENDORS that every loader takes.
        let vendors = self.host.directory().join("vendors/");
        fs::create_dir(&vendors)
            .and_then(|()| {
                fs::write(vendors.join("warptape.icd"), [library.as_os_str().as_bytes(), b"\n"].concat())
            })
            .map_err(cannot_set_up)?;
        self.command.env("OCL_ICD_VENDORS", &vendors).env("OPENCL_VENDOR_PATH", &vendors);
        // These add platforms, or choose among those that are now hidden.
        for variable in ["OCL_ICD_FILENAMES", "OCL_ICD_DEFAULT_PLATFORM", "PYOPENCL_CTX", "PYOPENCL_TEST"] {
            self.command.env_remove(variable);
        }
        Ok(())
    }

    /// Runs it to its end. An error means that it never started. The user is told if it died of a signal, or
    /// never loaded the library `expected`.
    pub fn run(mut self, expected: Library) -> Result<Ended, Failure> {
        let name = PathBuf::from(self.command.get_program());
        let mut bar = Bar::new();
        let exit = process::run(&mut self.command, || follow(&mut self.host, &mut bar));
        drop(bar);
        let exit = exit.map_err(|error| cannot_start(&name, &error))?;
        tell_notices(self.host.poll());
        if let Some(signal) = exit.signal() {
            let during =
                self.host.progress().map(|at| format!(" during launch {} of `{}`", at.launch, at.kernel));
            let cause = process::signal_name(signal);
            terminal::say(&format!("{} was ended by {cause}{}", name.display(), during.unwrap_or_default()));
        }
        if !self.host.was_loaded(expected) {
            let driver =
                (expected == Library::Recorder).then(warptape_nvidia::Driver::open).and_then(Result::err);
            let fixes = loader::open().err().into_iter().chain(driver.map(|fix| format!("for CUDA, {fix}")));
            let hint: String = fixes.map(|fix| format!("\n{fix}")).collect();
            let unless = match expected {
                Library::Recorder => {
                    "\nor its calls were out of reach: in a process that is static or setuid, has a cleared \
                     environment, or goes around the loader"
                }
                Library::VirtualDevice => "",
            };
            terminal::warn(&format!(
                "{} never used OpenCL or CUDA, so warptape saw nothing{unless}{hint}",
                name.display()
            ));
        }

        let received = self.host.finish();
        let mut report = Report::default();
        report.launches = received.launches;
        let has_bad_input = received.messages.iter().any(|message| matches!(message, Message::BadInput));
        for message in received.messages {
            match message {
                Message::Finding(finding) => report.add_finding(*finding),
                Message::Unsupported(gap) => report.add_unsupported(gap),
                Message::Interrupted(stop) => report.interrupted.push(stop),
                Message::Notice(_) | Message::BadInput => {}
            }
        }
        if received.lost > 0 {
            let message = format!(
                "cannot report {}: a run has room for {} different ones, and needs space in its temporary directory",
                counted(received.lost, "further finding"),
                thousands(MAX_DISTINCT)
            );
            report.add_unsupported(Unsupported { message, kernel: None, launch: None, location: None });
        }
        let status = match (exit.signal(), exit.code()) {
            _ if has_bad_input => Status::Usage,
            _ if received.lost_errors > 0 => Status::Errors,
            (Some(signal), _) => Status::signal(signal),
            (_, Some(code @ 1..)) => Status::Own(code as u8),
            _ => Status::Clean,
        };
        Ok(Ended { report, status, directory: self.directory })
    }
}

fn follow(host: &mut Host, bar: &mut Bar) {
    let news = host.poll();
    if news.iter().any(|message| matches!(message, Message::Notice(_))) {
        bar.hide();
        tell_notices(news);
    }
    // Announced before the progress is read, so that a launch cannot end unseen between the two.
    host.set_bar_shown(bar.is_due());
    match host.progress() {
        Some(at) => bar.show(
            &format!("launch {} of `{}`", at.launch, at.kernel),
            at.groups_done as f64 / at.groups as f64,
        ),
        None => bar.hide(),
    }
    host.set_bar_shown(bar.is_due());
}

fn tell_notices(messages: &[Message]) {
    for message in messages {
        if let Message::Notice(text) = message {
            terminal::warn(text);
        }
    }
}

fn cannot_set_up(error: io::Error) -> Failure {
    Failure::incomplete(format!("cannot write temporary files: {error}; set TMPDIR to a writable directory"))
}

pub fn cannot_start(name: &Path, error: &io::Error) -> Failure {
    let on_path = !name.as_os_str().as_bytes().contains(&b'/');
    let cause = match error.kind() {
        ErrorKind::NotFound if on_path && name.is_file() => {
            format!("command not found; the file here is ./{}", name.display())
        }
        ErrorKind::NotFound if on_path => "command not found".to_owned(),
        ErrorKind::NotFound if name.is_file() => "the interpreter that it names does not exist".to_owned(),
        _ => error.to_string(),
    };
    Failure::file("run", name, cause)
}
