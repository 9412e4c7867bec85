//! Puts the recorder into a program, and looks after its tape from start to seal.

use std::ffi::OsString;
use std::fs::{self, OpenOptions};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::symlink;
use std::path::{self, Path, PathBuf};

use tempfile::NamedTempFile;
use warptape_calls::{Hooks, cuda, opencl};
use warptape_nvidia::cupti::INJECTION;
use warptape_relay::Library;
use warptape_report::{counted, size};
use warptape_tape::recording::{CONTROL_FILE, Config, SECTION, Target};
use warptape_tape::{About, Refusal, Sealed, Tape, Writer};

use crate::program::Program;
use crate::status::{Failure, Status};
use crate::terminal;

/// Has `program` and its children load the recorder.
pub fn attach(program: &mut Program, config: &Config) -> Result<(), Failure> {
    let cannot = |error| Failure::incomplete(format!("cannot set the recorder up: {error}"));
    let mut library = program.install(Library::Recorder)?;
    // These lists have no quoting.
    let is_listable = |path: &Path| !path.as_os_str().as_bytes().iter().any(|byte| b": \t\n".contains(byte));
    if !is_listable(&library) {
        let link = program.host.directory().join("recorder.so");
        symlink(&library, &link).map_err(cannot)?;
        library = link;
    }
    if !is_listable(&library) {
        return Err(cannot(io::Error::other("set TMPDIR to a directory with no space or colon in its path")));
    }
    program.host.set_section(SECTION, config).map_err(cannot)?;
    program.append("OPENCL_LAYERS", library.as_os_str());
    program.preload(&library);
    // A profiler that warptape itself runs under keeps its place, and the recorder says so if CUDA is used.
    if !config.emulated && std::env::var_os(INJECTION).is_none_or(|tool| tool.is_empty()) {
        program.command.env(INJECTION, &library);
    }
    Ok(())
}

/// A new file that is to replace `path`, and the real place of that. Only its owner can read it.
pub fn draft(path: &Path) -> Result<(NamedTempFile, PathBuf), Failure> {
    let attempt = || {
        let target = fs::canonicalize(path).or_else(|_| path::absolute(path))?;
        match fs::metadata(&target) {
            Ok(old) if old.is_dir() => return Err(io::ErrorKind::IsADirectory.into()),
            Ok(old) if !old.is_file() => return Err(io::Error::other("it is not a plain file")),
            Ok(_) => drop(OpenOptions::new().write(true).open(&target)?),
            Err(error) if error.kind() != io::ErrorKind::NotFound => return Err(error),
            Err(_) if path.as_os_str().as_bytes().ends_with(b"/") => {
                return Err(io::ErrorKind::IsADirectory.into());
            }
            Err(_) => {}
        }
        let directory = target.parent().unwrap_or(&target);
        // Its error would name the draft, which the user has never heard of.
        let draft = tempfile::Builder::new().prefix(".warptape-").tempfile_in(directory).map_err(
            |error| match error.kind() {
                io::ErrorKind::NotFound => io::Error::other("its directory does not exist"),
                kind => kind.into(),
            },
        )?;
        Ok((draft, target))
    };
    attempt().map_err(|error: io::Error| Failure::file("write", path, error))
}

pub struct Recording {
    writer: Writer,
    /// It is removed when dropped, unless it has been moved into place.
    draft: NamedTempFile,
    target: PathBuf,
    /// As the user spelled it.
    name: PathBuf,
    config: Config,
}

impl Recording {
    /// Starts a tape of at most `limit` bytes, and attaches the recorder with `config`.
    pub fn start(
        program: &mut Program,
        path: &Path,
        limit: Option<u64>,
        mut config: Config,
    ) -> Result<Self, Failure> {
        let (draft, target) = draft(path)?;
        let words = [program.command.get_program()].into_iter().chain(program.command.get_args());
        let about = About {
            writer: env!("CARGO_PKG_VERSION").into(),
            command: words.map(|word| word.to_string_lossy().into_owned()).collect(),
            emulated: config.emulated,
            extracted: None,
        };
        let control = program.host.directory().join(CONTROL_FILE);
        let writer =
            draft.reopen().and_then(|file| Writer::share(file, about, &control, limit.unwrap_or(u64::MAX)));
        let writer = writer.map_err(|error| Failure::file("write", path, error))?;
        config.tape = Some(Target { draft: draft.path().into(), path: OsString::from(&target) });
        attach(program, &config)?;
        if !config.calls_only && !config.emulated {
            // From its cache PyOpenCL loads a device's binary, which cannot be emulated.
            program.command.env("PYOPENCL_NO_CACHE", "1");
            // CuPy would keep no PTX, and JAX would put all its arrays into one allocation of most of the GPU.
            for (name, value) in [("CUPY_COMPILE_WITH_PTX", "1"), ("XLA_PYTHON_CLIENT_ALLOCATOR", "platform")]
            {
                program.command.env(name, std::env::var_os(name).unwrap_or(value.into()));
            }
        }
        Ok(Self { writer, draft, target, name: path.to_owned(), config })
    }

    /// Seals the tape of a program that has ended, and says what it holds.
    pub fn finish(self) -> Status {
        let name = self.name.clone();
        self.seal().unwrap_or_else(|error| {
            terminal::error(&format!("cannot finish {}: {error}", name.display()));
            Status::Incomplete
        })
    }

    fn seal(self) -> Result<Status, warptape_tape::Error> {
        let name = self.name.display();
        let Sealed { bytes, refusal, memory_full } = self.writer.seal()?;
        if self.draft.path().exists() {
            if self.target.exists() {
                terminal::warn(&format!(
                    "the program created no OpenCL context and made no CUDA call, so {name} is left as it was"
                ));
                return Ok(if refusal.is_some() { Status::Incomplete } else { Status::Clean });
            }
            self.draft.persist(&self.target).map_err(|failed| failed.error)?;
        }
        let tape = Tape::open(&self.target)?;
        let catalog = tape.catalog()?;
        let (launches, kept) = (catalog.launches().len() as u64, catalog.kept().count() as u64);
        let memory = match kept {
            _ if self.config.calls_only => ", calls only".to_owned(),
            _ if kept < launches => format!(", {kept} with memory"),
            _ => String::new(),
        };
        terminal::say(&format!(
            "recorded {}{memory} in {name} ({})",
            counted(launches, "launch"),
            size(bytes)
        ));
        let shortfall = match refusal {
            Some(Refusal::SizeLimit) => {
                "reached its size limit, and the program ran on unrecorded".to_owned()
            }
            Some(cause) => format!("could not be written, and the program ran on unrecorded: {cause}"),
            None if memory_full => {
                "reached its size limit, and later launches are listed without memory".to_owned()
            }
            None => {
                if kept == 0
                    && launches > 0
                    && (self.config.kernel.is_some() || self.config.launches.is_some())
                {
                    terminal::warn("--kernel and --launches chose none of the launches");
                }
                if let Some(launch) = catalog.unfinished().next() {
                    terminal::say(&format!(
                        "launch {launch} never finished; try: warptape check {name} --launch {launch}"
                    ));
                }
                return Ok(Status::Clean);
            }
        };
        terminal::warn(&format!("{name} {shortfall}"));
        Ok(Status::Incomplete)
    }
}

pub fn parse_hooks(list: &str) -> Result<Hooks, String> {
    Hooks::parse(list, &opencl::functions().chain(cuda::functions()).collect::<Vec<_>>())
}

/// Reads `500M`, `1.5GiB` or `65536`.
pub fn parse_size(text: &str) -> Result<u64, String> {
    let text = text.trim().to_ascii_uppercase();
    let (number, unit) =
        text.split_at(text.find(|next: char| next.is_ascii_alphabetic()).unwrap_or(text.len()));
    let power = ["", "K", "M", "G", "T"]
        .iter()
        .position(|&known| known == unit.trim_end_matches('B').trim_end_matches('I'));
    match number
        .trim()
        .parse::<f64>()
        .ok()
        .zip(power)
        .map(|(number, power)| number * 1024f64.powi(power as i32))
    {
        Some(bytes) if bytes >= 4096.0 => Ok(bytes as u64),
        Some(_) => Err("a tape needs at least 4K".into()),
        None => Err("a size is a number of bytes, with K, M, G or T for powers of 1,024".into()),
    }
}

#[test]
fn sizes_read_and_print() {
    assert_eq!(
        ["65536", "500m", "1.5 GiB", "4KB"].map(parse_size),
        [65536, 500 << 20, 3 << 29, 4096].map(Ok)
    );
    assert!(["", "M", "-5M", "100", "5X", "inf"].into_iter().all(|text| parse_size(text).is_err()));
    assert_eq!([1, 1536, 3 << 30].map(size), ["1 byte", "1.5 KiB", "3.0 GiB"]);
}
