//! The binary needs nothing beside it, and says what the machine lacks.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use crate::sandbox::{CORRECT, Expect, HOST, OVERRUN, Sandbox, skip};

const ONLY_OURS: &str = "1 warptape\n";

#[test]
fn a_copy_of_the_binary_unpacks_its_device_into_a_private_cache() {
    let sandbox = Sandbox::new();
    // Not `fs::copy`: a process that another test forks meanwhile would hold the file open for writing.
    sandbox.command("cp").args([env!("CARGO_BIN_EXE_warptape"), "."]).exits(0);
    let mut copy = sandbox.command(sandbox.path("warptape"));
    copy.env_remove("XDG_CACHE_HOME").env_remove("LD_LIBRARY_PATH").env("HOME", sandbox.path("home"));
    copy.args(["run", "--", &HOST, OVERRUN, "launch"]).exits(1).says("out[64]");
    let cache = fs::metadata(sandbox.path("home/.cache/warptape/lib")).unwrap();
    assert_eq!(cache.permissions().mode() & 0o777, 0o700);
}

#[test]
fn the_emulator_is_the_only_platform_whatever_the_environment_chose() {
    let sandbox = Sandbox::new();
    let mut run = sandbox.run("", CORRECT, "platforms");
    run.env("OCL_ICD_VENDORS", "pocl.icd").env("OCL_ICD_FILENAMES", "libpocl.so.2");
    assert_eq!(run.exits(0).stdout, ONLY_OURS);
}

#[test]
fn an_unwritable_cache_or_temporary_directory_is_done_without() {
    let sandbox = Sandbox::new();
    let mut run = sandbox.run("", CORRECT, "launch platforms");
    run.env("XDG_CACHE_HOME", "/dev/null/cache").env("TMPDIR", "/dev/null/tmp");
    assert_eq!(run.exits(0).stdout, ONLY_OURS);
}

#[test]
fn a_noexec_cache_is_done_without() {
    let sandbox = Sandbox::new();
    fs::create_dir(sandbox.path("cache")).unwrap();
    let with_noexec_cache = |words: &[&str]| -> Command {
        let mut command = sandbox.command("unshare");
        command.args(["-rm", "sh", "-c", r#"mount -t tmpfs -o noexec none cache && exec "$@""#, "sh"]);
        command.args(words).env("XDG_CACHE_HOME", sandbox.path("cache"));
        command
    };
    if !with_noexec_cache(&["true"]).status().is_ok_and(|status| status.success()) {
        return skip("it needs a mount namespace of its own");
    }
    let ran =
        with_noexec_cache(&[env!("CARGO_BIN_EXE_warptape"), "run", &HOST, CORRECT, "platforms"]).exits(0);
    assert_eq!(ran.stdout, ONLY_OURS);
}

#[test]
fn doctor_finds_a_working_machine_well() {
    let ran = Sandbox::new().warptape(&["doctor"]).exits(0);
    assert!(ran.stdout.contains("clang") && !ran.stdout.contains("missing"), "{ran:?}");
}

#[test]
fn a_missing_clang_gives_the_command_that_installs_it() {
    let sandbox = Sandbox::new();
    let fix = "apt-get install clang";
    assert!(sandbox.warptape(&["doctor"]).env("PATH", sandbox.path("")).exits(3).stdout.contains(fix));
    sandbox.run("", CORRECT, "launch").env("PATH", sandbox.path("")).exits(3).says(fix);
}

#[test]
fn a_missing_loader_gives_the_command_that_installs_it() {
    let sandbox = Sandbox::new();
    fs::write(sandbox.path("libOpenCL.so.1"), "").unwrap();
    let fix = "apt-get install ocl-icd-libopencl1";
    assert!(
        sandbox.warptape(&["doctor"]).env("LD_LIBRARY_PATH", sandbox.path("")).exits(3).stdout.contains(fix)
    );
    sandbox.run("", CORRECT, "launch").env("LD_LIBRARY_PATH", sandbox.path("")).exits(127).says(fix);
}
