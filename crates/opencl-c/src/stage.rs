//! Sets up one run of clang on a unit, in a scratch directory.
//!
//! The unit's files are written under numbers. An overlay (clang's virtual file system) gives them their
//! paths, so no path that a unit names is ever opened or created on disk. For a build the overlay does not
//! fall through to the real file system: to clang's preprocessor, nothing else exists.

use std::path::{Component, Path, PathBuf};
use std::{env, fs, io};

use serde_json::json;
use tempfile::TempDir;

use crate::device::Macros;
use crate::{BuildError, Clang, SOURCE_NAME, Unit, options};

/// Where the overlay shows our own headers.
pub const OWN_DIRECTORY: &str = "/<warptape>";

pub const MAX_BYTES: usize = 64 << 20;
const MAX_PATHS: usize = 10_000;
const MAX_PATH_BYTES: usize = 4096;
/// How many levels above the working directory a relative path may lead.
const MAX_CLIMB: usize = 64;

/// The same for every run. Debug information comes from `-g`; `-O1` without its passes keeps the bodies of
/// `inline` functions, and every access that the source makes.
const FIXED_ARGS: &[&str] = &[
    "-triple",
    "spir64",
    "-O1",
    "-disable-llvm-passes",
    "-disable-llvm-verifier",
    // With them, every `break`, `continue` and `return` leaves its scopes through a chain of switches.
    "-disable-lifetime-markers",
    "-disable-free",
    "-discard-value-names",
    "-disable-pragma-debug-crash",
    "-debug-info-kind=constructor",
    "-dwarf-version=5",
    "-fdebug-compilation-dir=.",
    "-ffp-contract=on",
    "-ferror-limit",
    "19",
    "-cl-kernel-arg-info",
    // clang wrongly warns of enabling several extensions that the device has, which `-Werror` makes fatal.
    "-Wno-ignored-pragmas",
    "-nostdsysteminc",
    "-nobuiltininc",
    // No clock reaches a result.
    "-Wno-builtin-macro-redefined",
    "-D__DATE__=\"Jan  1 1970\"",
    "-D__TIME__=\"00:00:00\"",
    "-D__TIMESTAMP__=\"Thu Jan  1 00:00:00 1970\"",
    "-I.",
];

/// What clang can see besides the unit's own files.
#[derive(Clone, Copy, PartialEq)]
pub enum View {
    Nothing,
    /// This machine's files, from the process's working directory.
    Machine,
}

/// How clang learns the built-in functions.
#[derive(Clone, Copy)]
pub enum Declarations {
    /// From its own table. That is quick, but has gaps: clang 14 lacks `vload_half`, and all lack most
    /// vendors' extensions.
    Table,
    /// From `opencl-c.h`, which takes several times as long as most programs do.
    Header,
}

/// All that decides what clang makes of a unit.
#[derive(serde::Serialize)]
pub struct Job<'a> {
    #[serde(skip)]
    clang: &'a Clang,
    compiler: &'a str,
    unit: &'a Unit,
    args: Vec<String>,
    prelude: String,
}

impl<'a> Job<'a> {
    pub fn new(clang: &'a Clang, unit: &'a Unit, declarations: Declarations) -> Result<Self, BuildError> {
        check_size(unit)?;
        let macros = Macros::of(unit.device());
        let mut args: Vec<_> = FIXED_ARGS.iter().map(|&arg| arg.to_owned()).collect();
        args.push(macros.option());
        args.extend(options::clang_args(&unit.options)?);
        let base = fs::read_to_string(&clang.base_header).map_err(|error| {
            BuildError::NoCompiler(format!("cannot read `{}`: {error}", clang.base_header.display()))
        })?;
        let mut prelude = "#pragma clang system_header\n#include \"opencl-c-base.h\"\n".to_owned();
        prelude += &macros.corrections(&base);
        match declarations {
            Declarations::Table => args.push("-fdeclare-opencl-builtins".into()),
            Declarations::Header => prelude += "#include \"opencl-c.h\"\n",
        }
        prelude += include_str!("sub_groups.h");
        Ok(Self { clang, compiler: &clang.identity, unit, args, prelude })
    }

    /// Runs clang with `action`, whose last argument takes the path of a file to write. Returns that file's
    /// text, and the log.
    pub fn run(&self, view: View, action: &[&str]) -> Result<(String, String), BuildError> {
        let trouble =
            |error| BuildError::Unsupported(format!("cannot keep clang's temporary files: {error}"));
        let scratch = scratch_directory().map_err(trouble)?;
        let root = scratch.path().canonicalize().map_err(trouble)?;
        let directory = self.lay_out(view, &root).map_err(trouble)?;
        let in_root = |name: &str| root.join(name).to_string_lossy().into_owned();

        let mut args = self.args.clone();
        args.extend([
            "-ivfsoverlay".into(),
            in_root("overlay"),
            "-include".into(),
            format!("{OWN_DIRECTORY}/device.h"),
        ]);
        args.extend(action.iter().map(|&arg| arg.to_owned()));
        args.push(in_root("output"));
        args.extend(["-main-file-name", SOURCE_NAME, "-x", "cl", SOURCE_NAME].map(String::from));
        let log = self.clang.run(&args, &directory, &root)?;
        let output = fs::read(root.join("output")).map_err(trouble)?;
        Ok((String::from_utf8_lossy(&output).into_owned(), log))
    }

    /// Writes the files and the overlay under `root`, and returns the directory for clang to run in.
    fn lay_out(&self, view: View, root: &Path) -> io::Result<PathBuf> {
        let directory = match view {
            // A working directory that has been deleted holds no headers.
            View::Machine => env::current_dir().unwrap_or_else(|_| root.to_owned()),
            View::Nothing => {
                let directory = working_directory(self.unit, root);
                fs::create_dir_all(&directory)?;
                directory
            }
        };
        let mut entries = Vec::new();
        let mut show = |file: &Path, path: &Path| {
            let name = normalise(&directory.join(path));
            entries.push(json!({
                "type": "file", "name": name.to_string_lossy(), "external-contents": file.to_string_lossy(),
            }));
        };
        let write = |name: &str, text: &[u8]| fs::write(root.join(name), text).map(|()| root.join(name));
        let own = Path::new(OWN_DIRECTORY);
        show(&self.clang.base_header, &own.join("opencl-c-base.h"));
        show(&self.clang.base_header.with_file_name("opencl-c.h"), &own.join("opencl-c.h"));
        show(&write("prelude", self.prelude.as_bytes())?, &own.join("device.h"));
        show(&write("source", &self.unit.source)?, Path::new(SOURCE_NAME));
        for (number, header) in self.unit.headers.iter().enumerate() {
            // One file under all its paths, since `#pragma once` goes by the file.
            let file = write(&number.to_string(), &header.text)?;
            header.paths.iter().for_each(|path| show(&file, Path::new(path)));
        }
        // A header may be reached by `..` from a directory that holds none.
        let searched = self.args.iter().filter_map(|arg| arg.strip_prefix("-I"));
        for path in searched.filter(|_| view == View::Nothing) {
            let name = normalise(&directory.join(path));
            entries.push(json!({ "type": "directory", "name": name.to_string_lossy(), "contents": [] }));
        }
        let overlay = json!({
            "version": 0, "case-sensitive": true, "use-external-names": false,
            "fallthrough": view == View::Machine, "roots": entries,
        });
        write("overlay", overlay.to_string().as_bytes())?;
        Ok(directory)
    }
}

/// Stands for the program's working directory: so deep under `root` that no relative path leads out.
pub fn working_directory(unit: &Unit, root: &Path) -> PathBuf {
    let depth = unit.headers().map(|(path, _)| climb(path)).max().unwrap_or(0);
    root.join("d/".repeat(depth + 1))
}

pub fn scratch_directory() -> io::Result<TempDir> {
    use std::os::unix::fs::PermissionsExt;
    let mut builder = tempfile::Builder::new();
    builder.prefix("warptape-").permissions(fs::Permissions::from_mode(0o700));
    builder.tempdir().or_else(|error| {
        ["/tmp", "/dev/shm"].iter().find_map(|place| builder.tempdir_in(place).ok()).ok_or(error)
    })
}

pub fn check_size(unit: &Unit) -> Result<(), BuildError> {
    let bytes = unit.source.len() + unit.headers.iter().map(|header| header.text.len()).sum::<usize>();
    let odd = |path: &str| {
        path.len() > MAX_PATH_BYTES
            || path.contains(char::is_control)
            || climb(path) > MAX_CLIMB
            || Path::new(path).file_name().is_none()
    };
    let why = if bytes > MAX_BYTES {
        format!("the source and its headers are larger than {} MiB", MAX_BYTES >> 20)
    } else if unit.headers.len().max(unit.headers().count()) > MAX_PATHS {
        format!("the source has more than {MAX_PATHS} headers")
    } else if let Some((path, _)) = unit.headers().find(|(path, _)| odd(path)) {
        format!("a header's path cannot be used: {:?}", path.chars().take(200).collect::<String>())
    } else {
        return Ok(());
    };
    Err(BuildError::Unsupported(why))
}

/// Resolves `.` and `..` by the text alone, as clang's overlay does.
pub fn normalise(path: &Path) -> PathBuf {
    let mut parts = Vec::new();
    for part in path.components() {
        match (part, parts.last()) {
            (Component::CurDir, _) | (Component::ParentDir, Some(Component::RootDir)) => {}
            (Component::ParentDir, Some(Component::Normal(_))) => drop(parts.pop()),
            _ => parts.push(part),
        }
    }
    parts.iter().collect()
}

fn climb(path: &str) -> usize {
    normalise(Path::new(path)).components().take_while(|&part| part == Component::ParentDir).count()
}
