//! Building inside host programs of every kind. Each is this test binary, started again.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::process::Command;

use warptape_opencl_c::{INSTALL_CLANG, build};

use crate::*;

#[test]
#[ignore = "the other tests here run it"]
fn host_program() {
    // SAFETY: ignoring a signal runs no code of ours, and this process runs no other test.
    unsafe { libc::signal(libc::SIGCHLD, libc::SIG_IGN) };
    for source in [&requiring("!defined INJECTED && !__has_include(<injected.h>)")[..], "wrong"] {
        match try_unit(source, "").and_then(|unit| build(&[unit])) {
            Ok(built) => println!("built {} kernel{}", built.module.kernels.len(), built.log),
            Err(error) => println!("{error:?}"),
        }
    }
}

fn run_host(cache: &Path, variables: &[(&str, &str)]) -> String {
    let mut host = Command::new(std::env::current_exe().unwrap());
    host.args(["--ignored", "--exact", "--nocapture", "host::host_program"]);
    let output = host.env("XDG_CACHE_HOME", cache).envs(variables.iter().copied()).output().unwrap();
    String::from_utf8(output.stdout).unwrap()
}

#[track_caller]
fn assert_normal(output: &str) {
    assert!(output.contains("built 1 kernel\nSource(\"<source>:1:1: error"), "{output}");
}

#[test]
fn the_hosts_environment_does_not_reach_clang() {
    let directory = tempfile::tempdir().unwrap();
    fs::write(directory.path().join("injected.h"), "").unwrap();
    let variables = [
        ("CPATH", directory.path().to_str().unwrap()),
        ("CCC_OVERRIDE_OPTIONS", "+-DINJECTED"),
        ("LD_PRELOAD", "/absent/library.so"),
        ("TMPDIR", "/absent"),
    ];
    assert_normal(&run_host(directory.path(), &variables));
}

#[test]
fn a_missing_clang_gives_the_install_command() {
    let cache = tempfile::tempdir().unwrap();
    for variables in [&[("PATH", "/absent"), ("WARPTAPE_CLANG", "")][..], &[("WARPTAPE_CLANG", "/bin/true")]]
    {
        let output = run_host(cache.path(), variables);
        assert!(output.contains("NoCompiler(") && output.contains(INSTALL_CLANG), "{output}");
    }
}

#[test]
fn the_cache_is_private_and_survives_damage() {
    let cache = tempfile::tempdir().unwrap();
    assert_normal(&run_host(cache.path(), &[]));
    let directory = cache.path().join("warptape/opencl-c");
    assert_eq!(fs::metadata(&directory).unwrap().permissions().mode() & 0o777, 0o700);
    let entry = fs::read_dir(&directory).unwrap().next().unwrap().unwrap().path();
    let whole = fs::read(&entry).unwrap();
    fs::write(&entry, &whole[..whole.len() / 2]).unwrap();
    assert_normal(&run_host(cache.path(), &[]));
    assert_eq!(fs::read(&entry).unwrap(), whole);
    // A file stands where the directory would be.
    assert_normal(&run_host(&entry, &[]));
}

#[test]
fn clang_runs_within_its_limits_also_behind_a_wrapper() {
    let directory = tempfile::tempdir().unwrap();
    let (wrapper, limits) = (directory.path().join("wrapper"), directory.path().join("limits"));
    let clang = &find_clang().unwrap().path;
    fs::write(&wrapper, format!("#!/bin/sh\ncat /proc/self/limits > {limits:?}\nexec {clang:?} \"$@\"\n"))
        .unwrap();
    fs::set_permissions(&wrapper, fs::Permissions::from_mode(0o700)).unwrap();
    assert_normal(&run_host(directory.path(), &[("WARPTAPE_CLANG", wrapper.to_str().unwrap())]));
    let limits = fs::read_to_string(limits).unwrap().split_whitespace().collect::<Vec<_>>().join(" ");
    for limit in ["cpu time 60 60", "file size 268435456 268435456", "address space 4294967296 4294967296"] {
        assert!(limits.contains(limit), "{limits}");
    }
}
