use std::ffi::OsStr;
use std::fs::{self, File};
use std::os::unix::process::ExitStatusExt;
use std::process::Command;

use crate::sandbox::{Expect, Sandbox, root};

/// Builds `./app` with the flags that warptape gives, unless it is to do without the library.
pub fn built(compiler: impl AsRef<OsStr>, options: &str, source: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    let which = if options.contains("DISABLE") { "--cflags" } else { "" };
    let flags = sandbox.line(&format!("helper -o lib {which}")).exits(0).stdout;
    let mut command = sandbox.command(compiler);
    command.args(["-g", "-o", "app"]).arg(root().join("crates/cli/tests/cli/data").join(source));
    command.args(options.split(' ')).args(flags.split_whitespace()).exits(0);
    sandbox
}

const C: &str = "-std=c99 -Wall -Wextra -Werror -pedantic -pthread -lOpenCL";

fn plain(sandbox: &Sandbox, scene: &str) -> Command {
    let mut command = sandbox.command("./app");
    command.arg(scene).env("OCL_ICD_VENDORS", "pocl.icd");
    command
}

#[test]
fn it_prints_the_same_plain_recorded_and_emulated() {
    let sandbox = built("cc", C, "helper.c");
    let commands = ["record -o a -- ./app tour", "run -- ./app tour"].map(|line| sandbox.line(line));
    for mut command in [plain(&sandbox, "tour")].into_iter().chain(commands) {
        assert_eq!(
            command.exits(0).says("Trace: [trouble]\n").stdout,
            "first 100%s \\u{1b}[2J\nTrace: [inside]\n<psi>:\n0 0.25 0.5\n0.75 1 1.25\npairs:\n1,1 1,1\n\n"
        );
    }
    let flow = sandbox.line("flow a").exits(0);
    flow.shows("[100%s \\u{1b}[2J]")
        .shows("[solve]")
        .shows("[Trace: [inside]]")
        .shows("[/solve]")
        .shows("helper.c:");
    sandbox.line("print a --launch 1 --buffer <psi> --slice :2").exits(0).shows("0 0.25");
    assert_eq!(sandbox.line("run -- ./app labelled").exits(1).says("buffer 1 (`psi`)").stdout, "");
}

#[test]
fn checksums_name_the_caller_and_can_abort_or_be_compiled_away() {
    let sandbox = built("cc", C, "helper.c");
    let ran = plain(&sandbox, "sums").exits(0);
    assert_eq!(ran.stdout, "011010012222");
    let source = include_str!("helper.c");
    let line = 1 + source.lines().position(|line| line.contains("10000, 9999.f))")).unwrap();
    ran.says(&format!(
        "helper.c:{line}: checksum failed: the sum of 10000 f32 is 10000, and the value is 9999"
    ));
    ran.says("imaginary parts differ")
        .says("10001 elements are asked for, but the memory has room for 10000");
    assert_eq!(plain(&sandbox, "abort").output().unwrap().status.signal(), Some(libc::SIGABRT));

    let ran = plain(&built("cc", &format!("{C} -DWARPTAPE_DISABLE"), "helper.c"), "sums").exits(0);
    assert_eq!((&*ran.stdout, &*ran.stderr), ("000000000000", ""));
}

#[test]
fn eight_threads_print_without_interleaving() {
    let sandbox = built("cc", C, "helper.c");
    let both = File::create(sandbox.path("out")).unwrap();
    plain(&sandbox, "threads").stdout(both.try_clone().unwrap()).stderr(both).exits(0);
    let (all, rows) =
        (fs::read_to_string(sandbox.path("out")).unwrap(), (["1"; 60].join(" ") + "\n").repeat(50));
    let mut rest = &*all;
    for _ in 0..8 * 10 * 2 {
        let mut pieces =
            (0..8).flat_map(|thread| [format!("{thread}:\n{rows}"), format!("Trace: [{thread}]\n")]);
        rest = pieces.find_map(|piece| rest.strip_prefix(&piece)).expect("a whole piece");
    }
    assert_eq!(rest, "");
}

#[test]
fn templates_know_their_types() {
    let sandbox = built("c++", "-std=c++11 -Wall -Wextra -Werror -pedantic", "helper.cpp");
    let ran = sandbox.command("./app").exits(0);
    assert_eq!(ran.stdout, "waves:\n1,2\n0.5,-1e+10\n\nsteps:\n-1 2\n3 4\n01022");
    ran.says("helper.cpp:12: checksum failed");
}

/// The scenes `overrun`, `freed` and `pool` of `./app`, live and from their tapes.
pub fn holds_pointers_to_their_blocks(sandbox: &Sandbox) {
    for (scene, status, words) in [
        ("overrun", 1, "error[out-of-bounds]"),
        ("freed", 1, "after its block was given back to its pool"),
        ("pool", 0, "in 2 launches"),
    ] {
        sandbox.line(&format!("run --checks memory -- ./app {scene}")).exits(status).says(words);
        sandbox.line(&format!("run --record a -- ./app {scene}")).exits(status);
        sandbox.line("check a").exits(status).says(words);
        sandbox.line("extract a --launch 1 -o one").exits(0);
        sandbox.line("check one").exits(status);
    }
}

#[test]
fn a_pools_blocks_bound_the_pointers_into_them() {
    let sandbox = built("cc", C, "helper.c");
    holds_pointers_to_their_blocks(&sandbox);
    sandbox.line("record -o a.tape -- ./app pool").exits(0);
    sandbox.replays_exactly(2, crate::tapes::BOTH);
}
