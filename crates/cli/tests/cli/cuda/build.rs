//! Builds CUDA programs, and keeps them by their contents.

use std::fs::{self, File};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::PathBuf;
use std::process::Command;
use std::sync::LazyLock;

use crate::sandbox::{root, skip};

/// PTX alone, since assembling it takes time and only a real device could use the result.
pub const FLAGS: &str = "-cudart shared -g -lineinfo -w -gencode arch=compute_80,code=compute_80";

pub fn path(name: &str) -> PathBuf {
    root().join("tests/cuda").join(name).canonicalize().unwrap()
}

pub fn read(name: &str) -> String {
    fs::read_to_string(path(name)).unwrap()
}

/// The names of the programs, in order.
pub fn programs() -> Vec<String> {
    let files =
        fs::read_dir(path(".")).unwrap().map(|entry| entry.unwrap().file_name().into_string().unwrap());
    let mut names: Vec<_> = files.filter_map(|file| Some(file.strip_suffix(".cu")?.to_owned())).collect();
    names.sort();
    names
}

/// What follows `//@ NAME:` in a program.
pub fn directive<'a>(source: &'a str, name: &str) -> Option<&'a str> {
    source.lines().find_map(|line| line.strip_prefix("//@ ")?.strip_prefix(name)?.strip_prefix(": "))
}

/// Nothing, and the test is skipped, if there is no nvcc.
fn version() -> Option<&'static [u8]> {
    static VERSION: LazyLock<Option<Vec<u8>>> = LazyLock::new(|| {
        let output = Command::new(root().join("scripts/nvcc")).arg("--version").output().unwrap();
        output.status.success().then_some(output.stdout)
    });
    VERSION.as_deref().or_else(|| {
        skip("it needs nvcc");
        None
    })
}

/// The directory that nvcc has its headers and libraries in.
pub fn toolkit() -> Option<PathBuf> {
    version()?;
    let plan = Command::new(root().join("scripts/nvcc"))
        .args(["--dryrun", "-E"])
        .arg(path("geometry.cu"))
        .output()
        .unwrap();
    String::from_utf8_lossy(&plan.stderr)
        .lines()
        .find_map(|line| line.strip_prefix("#$ TOP="))
        .map(PathBuf::from)
}

/// Runs nvcc, unless it has made this before. `write` is given a place for sources, and names the one to
/// compile.
fn cached(flags: &str, contents: impl Hash, write: impl FnOnce(PathBuf) -> PathBuf) -> Option<String> {
    let mut hasher = DefaultHasher::new();
    (version()?, flags, contents, read("case.h"), path(".")).hash(&mut hasher);
    let output = format!("{}/cuda-{:016x}", env!("CARGO_TARGET_TMPDIR"), hasher.finish());
    let lock = File::create(format!("{output}.lock")).unwrap();
    lock.lock().unwrap();
    if !fs::exists(&output).unwrap() {
        let (source, new) = (write(format!("{output}.cu").into()), format!("{output}.new"));
        let mut nvcc = Command::new(root().join("scripts/nvcc"));
        assert!(nvcc.args(flags.split(' ')).arg(source).args(["-o", &new]).status().unwrap().success());
        fs::rename(new, &output).unwrap();
    }
    Some(output)
}

pub fn build(file: &str, flags: &str) -> Option<String> {
    cached(flags, read(file), |_| path(file))
}

/// The words that run a program. Starting nvcc takes longer than compiling one, so those that need no flags
/// of their own are namespaces of one executable.
pub fn program(name: &str) -> Option<Vec<String>> {
    let source = |name: &str| read(&format!("{name}.cu"));
    if let Some(flags) = directive(&source(name), "nvcc") {
        return Some(vec![build(&format!("{name}.cu"), &format!("{FLAGS} {flags}"))?]);
    }
    if let Some(capability) = directive(&source(name), "capability") {
        let flags = FLAGS.replace("compute_80", &format!("compute_{}", capability.replace('.', "")));
        return Some(vec![build(&format!("{name}.cu"), &flags)?]);
    }
    let is_plain = |source: &str| directive(source, "nvcc").or(directive(source, "capability")).is_none();
    let all = programs().into_iter().map(|name| (source(&name), name));
    let all: Vec<_> = all.filter(|(source, _)| is_plain(source)).collect();
    let write = |file: PathBuf| {
        let (mut headers, mut bodies, mut main) =
            (format!("#include {:?}\n", path("case.h")), String::new(), String::new());
        for (source, name) in &all {
            headers.extend(source.split_inclusive('\n').filter(|line| line.starts_with("#include <")));
            bodies += &format!("namespace {name}_ {{\n#include {:?}\n}}\n", path(&format!("{name}.cu")));
            main += &format!("if (!strcmp(argv[1], {name:?})) return {name}_::main();\n");
        }
        fs::write(&file, format!("{headers}{bodies}int main(int, char **argv) {{\n{main}return 2;\n}}\n"))
            .unwrap();
        file
    };
    Some(vec![cached(FLAGS, &all, write)?, name.into()])
}
