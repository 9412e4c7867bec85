//! Runs the Python package's tests, on the extension that Cargo has just built.

use std::io::Write;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

/// Lays the package out as its wheel does, and gives the directory for Python's path.
fn stage(root: &Path) -> PathBuf {
    let site = Path::new(env!("CARGO_TARGET_TMPDIR")).join("python-site");
    _ = fs::remove_dir_all(&site);
    let (package, metadata) = (site.join("warptape"), site.join("warptape-0.dist-info"));
    [&package, &metadata].iter().for_each(|it| fs::create_dir_all(it).unwrap());
    for file in fs::read_dir(root.join("crates/python/python/warptape")).unwrap().map(Result::unwrap) {
        symlink(file.path(), package.join(file.file_name())).unwrap();
    }
    let library = env::current_exe().unwrap().with_file_name("libwarptape_python.so");
    symlink(library, package.join("_native.so")).unwrap();
    fs::write(metadata.join("METADATA"), "Name: warptape\nVersion: 0\n").unwrap();
    let project = fs::read_to_string(root.join("pyproject.toml")).unwrap();
    let plug_in = project.split("[project.entry-points.pytest11]\n").nth(1).unwrap().lines().next().unwrap();
    fs::write(metadata.join("entry_points.txt"), format!("[pytest11]\n{}\n", plug_in.replace('"', "")))
        .unwrap();
    site
}

/// `PYTEST_ADDOPTS` passes options on, and `WARPTAPE_TEST_PYTHON` names another interpreter.
#[test]
fn the_package_passes_its_tests() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..");
    let python = env::var_os("WARPTAPE_TEST_PYTHON").map_or(root.join(".venv/bin/python"), PathBuf::from);
    if !python.exists() {
        _ = writeln!(std::io::stderr(), "SKIPPED the Python tests: scripts/test has not made .venv");
        return;
    }
    let mut pytest = Command::new(python);
    pytest
        .args(["-m", "pytest", "-q", "-rs", "-p", "no:cacheprovider", "crates/python/tests"])
        .current_dir(&root);
    pytest
        .env("PYTHONPATH", stage(&root))
        .env("TRITON_CACHE_DIR", concat!(env!("CARGO_TARGET_TMPDIR"), "/triton"))
        .env("XDG_CACHE_HOME", concat!(env!("CARGO_TARGET_TMPDIR"), "/cache"));
    assert!(pytest.status().unwrap().success());
}
