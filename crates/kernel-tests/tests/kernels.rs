//! A test for each file under `tests/kernels` at the repository's root, named by its path.

use std::fs;
use std::path::Path;
use std::process::ExitCode;

use libtest_mimic::{Arguments, Trial};

fn main() -> ExitCode {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../tests/kernels").canonicalize().unwrap();
    let (mut trials, mut pending) = (Vec::new(), vec![root.clone()]);
    let has_nvcc = warptape_kernel_tests::has_nvcc();
    while let Some(path) = pending.pop() {
        if path.is_dir() {
            pending.extend(fs::read_dir(path).unwrap().map(|entry| entry.unwrap().path()));
        } else if let Some(extension @ ("cl" | "cu" | "ptx")) = path.extension().and_then(|end| end.to_str())
        {
            let name = path.strip_prefix(&root).unwrap().display().to_string();
            let is_skipped = extension == "cu" && !has_nvcc;
            let cache = Path::new(env!("CARGO_TARGET_TMPDIR"));
            let trial = Trial::test(name, move || Ok(warptape_kernel_tests::test(&path, cache)?));
            trials.push(trial.with_ignored_flag(is_skipped));
        }
    }
    trials.sort_by(|a, b| a.name().cmp(b.name()));
    libtest_mimic::run(&Arguments::from_args(), trials).exit_code()
}
