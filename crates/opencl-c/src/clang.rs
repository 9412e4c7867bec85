//! Finds clang, and runs it within limits from inside any host program.
//!
//! We call the compiler proper (`-cc1`), which unlike the driver reads no configuration file and no options
//! from the environment. A shell stands between: it sets the limits without our forking the host, and it
//! prints the exit status, which a host that ignores `SIGCHLD` or reaps every child would keep from us.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Read};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::OnceLock;
use std::{env, ops::RangeInclusive};

use crate::BuildError;

/// The command that installs a clang.
pub const INSTALL_CLANG: &str = "sudo apt-get install clang";

/// The N in the names `clang-N` that we look for. Its start is the oldest version that works.
const VERSIONS: RangeInclusive<u32> = 14..=40;

const CPU_SECONDS: u64 = 60;
const MEMORY_MIB: u64 = 4096;
const OUTPUT_MIB: u64 = 256;
const LOG_BYTES: u64 = 1 << 20;

#[derive(Clone, Debug)]
pub struct Clang {
    pub path: PathBuf,
    /// The major version.
    pub version: u32,
    /// Its `opencl-c-base.h`, which defines the language's types and constants.
    pub(crate) base_header: PathBuf,
    /// Changes whenever the compiler does.
    pub(crate) identity: String,
}

/// `WARPTAPE_CLANG` if it is set; else `clang` on the `PATH`, else the newest `clang-N`.
pub fn find_clang() -> Result<&'static Clang, BuildError> {
    static FOUND: OnceLock<Clang> = OnceLock::new();
    if let Some(clang) = FOUND.get() {
        return Ok(clang);
    }
    let clang = match env::var_os("WARPTAPE_CLANG").filter(|name| !name.is_empty()) {
        Some(name) => Clang::named(name).map_err(|why| missing(&format!("WARPTAPE_CLANG: {why}")))?,
        None => std::iter::once("clang".to_owned())
            .chain(VERSIONS.rev().map(|version| format!("clang-{version}")))
            .find_map(|name| Clang::named(name).ok())
            .ok_or_else(|| missing("none is on the PATH"))?,
    };
    Ok(FOUND.get_or_init(|| clang))
}

fn missing(why: &str) -> BuildError {
    let oldest = VERSIONS.start();
    BuildError::NoCompiler(format!(
        "compiling OpenCL C needs clang {oldest} or later ({why}); install it with `{INSTALL_CLANG}`"
    ))
}

impl Clang {
    /// The clang with this path, or with this name on the `PATH`. The error says why it will not do.
    pub fn named(name: impl AsRef<Path>) -> Result<Self, String> {
        let name = name.as_ref();
        let (path, file) = locate(name).ok_or_else(|| format!("`{}` is not a program", name.display()))?;
        let resources = resources_beside(&path).or_else(|| ask_for_resources(&path)).unwrap_or_default();
        let version = resources
            .file_name()
            .and_then(|name| name.to_str()?.split('.').next()?.parse().ok())
            .ok_or_else(|| format!("`{}` is not clang", path.display()))?;
        if version < *VERSIONS.start() {
            return Err(format!("`{}` is version {version}", path.display()));
        }
        let base_header = resources.join("include/opencl-c-base.h");
        if !base_header.is_file() {
            return Err(format!("`{}` is missing", base_header.display()));
        }
        let identity = format!("{path:?} {resources:?} {} {}", file.len(), file.mtime());
        Ok(Self { path, version, base_header, identity })
    }

    /// Runs the compiler in `directory`, with `scratch` for its own files, and returns its warnings.
    pub(crate) fn run(
        &self,
        args: &[String],
        directory: &Path,
        scratch: &Path,
    ) -> Result<String, BuildError> {
        run_within_limits(&self.path, &[&["-cc1".to_owned()], args].concat(), directory, scratch)
    }
}

/// Returns what the program wrote.
pub fn run_within_limits(
    program: &Path,
    args: &[String],
    directory: &Path,
    scratch: &Path,
) -> Result<String, BuildError> {
    let log_path = scratch.join("log");
    let run = || -> io::Result<(String, Vec<u8>)> {
        // `ulimit` counts memory in KiB and files in blocks of 512 bytes. It fails only where a lower
        // limit holds already.
        let script = format!(
            "{{ ulimit -c 0; ulimit -t {CPU_SECONDS}; ulimit -v {}; ulimit -f {}; }} 2>&-; \
                 \"$@\" >&2; echo $?",
            MEMORY_MIB << 10,
            OUTPUT_MIB << 11,
        );
        let mut shell = clean_command(Path::new("/bin/sh"));
        shell.args(["-c", &script, "sh"]).arg(program).args(args);
        shell.current_dir(directory).env("TMPDIR", scratch).stderr(File::create(&log_path)?);
        let status = first_line(&mut shell)?;
        let mut log = Vec::new();
        File::open(&log_path)?.take(LOG_BYTES).read_to_end(&mut log)?;
        Ok((status, log))
    };
    let (status, log) = run()
        .map_err(|error| BuildError::Unsupported(format!("cannot run `{}`: {error}", program.display())))?;
    let cut = if log.len() as u64 == LOG_BYTES { "\n(the log is cut here)\n" } else { "" };
    let log = String::from_utf8_lossy(&log).into_owned() + cut;
    match status.as_str() {
        "0" => Ok(log),
        "1" => Err(BuildError::Source(log)),
        "126" | "127" => Err(missing(log.trim())),
        _ => Err(BuildError::Unsupported(format!(
            "`{}` crashed on this source, or passed a limit ({CPU_SECONDS} s of processor time, \
                 {MEMORY_MIB} MiB of memory, {OUTPUT_MIB} MiB of output)",
            program.display()
        ))),
    }
}

pub fn locate(name: &Path) -> Option<(PathBuf, fs::Metadata)> {
    let program = |path: PathBuf| {
        let file = fs::metadata(&path).ok().filter(|file| file.is_file() && file.mode() & 0o111 != 0)?;
        // Links stay as they are: ccache and its kind go by the name that they are called by.
        Some((std::path::absolute(path).ok()?, file))
    };
    if name.components().count() > 1 {
        return program(name.to_owned());
    }
    let search = env::var_os("PATH").unwrap_or_else(|| "/usr/local/bin:/usr/bin:/bin".into());
    env::split_paths(&search).find_map(|directory| program(directory.join(name)))
}

/// The resource directory of an ordinary installation, which saves starting clang to ask for it.
fn resources_beside(clang: &Path) -> Option<PathBuf> {
    let clang = clang.canonicalize().ok()?;
    let prefix = clang.parent()?.parent()?;
    let mut versions = fs::read_dir(prefix.join("lib/clang")).ok()?;
    let only = versions.next()?.ok()?.path();
    (clang.file_name()?.to_str()?.starts_with("clang") && versions.next().is_none()).then_some(only)
}

fn ask_for_resources(clang: &Path) -> Option<PathBuf> {
    first_line(clean_command(clang).arg("-print-resource-dir")).ok().map(PathBuf::from)
}

/// Leaves the host's environment behind: our own preloaded libraries and layers, and clang's variables.
fn clean_command(program: &Path) -> Command {
    let mut command = Command::new(program);
    command.env_clear().env("LLVM_DISABLE_SYMBOLIZATION", "1").stdin(Stdio::null()).stderr(Stdio::null());
    command.envs(["PATH", "LD_LIBRARY_PATH"].into_iter().filter_map(|name| Some((name, env::var_os(name)?))));
    command
}

fn first_line(command: &mut Command) -> io::Result<String> {
    let mut child = command.stdout(Stdio::piped()).spawn()?;
    let mut line = String::new();
    let read = child.stdout.take().map(|pipe| BufReader::new(pipe.take(4096)).read_line(&mut line));
    // This fails where the host has reaped the child for us.
    let _ = child.wait();
    read.transpose()?;
    Ok(line.trim_end().to_owned())
}
