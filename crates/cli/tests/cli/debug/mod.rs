//! `warptape debug` on tapes: the tutorial, findings, scripts, an editor and a terminal.

use std::fs;
use std::path::Path;
use std::process::Command;
use std::sync::LazyLock;

use crate::cuda::build::{FLAGS, build};
use crate::features::{KERNELS, images_script};
use crate::sandbox::{Expect, OVERRUN, PYTHON, Ran, Sandbox, compile, root, skip};

const NODE_MODULES: &str = concat!(env!("CARGO_TARGET_TMPDIR"), "/../npm/node_modules");

/// The tutorial's tape.
static SLOPES: LazyLock<String> = LazyLock::new(|| {
    let tape = concat!(env!("CARGO_TARGET_TMPDIR"), "/slopes.tape");
    let mut run = Sandbox::new().warptape(&["run", "--record", tape, "--", &compile("examples/slopes.c")]);
    assert!(run.current_dir(root()).exits(0).stdout.starts_with("slopes[63] is 0, and should be 127\n"));
    tape.to_owned()
});

fn debug(sandbox: &Sandbox, words: &[&str], commands: &[&str]) -> Command {
    let mut command = sandbox.warptape(&["debug", "--batch"]);
    command.args(words).args(commands.iter().flat_map(|command| ["-e", command]));
    command
}

/// Gives the commands to the debugger that the first finding's own line starts.
fn follow(sandbox: &Sandbox, ran: &Ran, commands: &[&str]) -> String {
    let line = ran.stderr.lines().find_map(|line| line.split_once("step through it: warptape"));
    let script = format!("\"$0\" {} --batch \"$@\"", line.unwrap_or_else(|| panic!("{}", ran.stderr)).1);
    let mut shell = sandbox.command("sh");
    shell.args(["-c", &script, env!("CARGO_BIN_EXE_warptape")]);
    shell.args(commands.iter().flat_map(|command| ["-e", command])).exits(0).stdout
}

#[track_caller]
fn has(text: &str, fragments: &[&str]) {
    let skip_past = |rest: &str, fragment: &&str| Some(text.len() - rest.split_once(*fragment)?.1.len());
    let found = fragments.iter().try_fold(0, |at, fragment| skip_past(&text[at..], fragment));
    assert!(found.is_some(), "not all of {fragments:?}, in order, in:\n{text}");
}

#[test]
fn the_tutorial_reaches_the_faulty_line_in_another_thread() {
    let page = fs::read_to_string(root().join("docs/debugger.md")).unwrap();
    let dialogue = page.split("```console\n").nth(1).unwrap().split("```").next().unwrap();
    let (typed, said): (Vec<_>, Vec<_>) = dialogue.lines().partition(|line| line.starts_with("(warptape) "));
    let commands: Vec<_> = typed.iter().map(|line| &line["(warptape) ".len()..]).collect();
    assert!(commands.len() <= 5);
    let stdout = debug(&Sandbox::new(), &[&SLOPES, "--launch", "2"], &commands).exits(0).stdout;
    let checkout = root().canonicalize().unwrap();
    assert_eq!(stdout.replace(checkout.to_str().unwrap(), "...").lines().collect::<Vec<_>>(), said);
    has(&stdout, &["work-item 0 of group 0, in slope at examples/slopes.cl:12"]);
}

#[test]
fn a_plain_run_saves_the_faulty_launch_as_it_began() {
    let source = "kernel void k(global int *out) {
        int i = get_global_id(0), before = out[i];
        out[i] += 1;
        for (int j = 0; j < 3; j++)
            if (before == 2 && i == 40) out[i + 12 * j] += 0;
    }";
    let sandbox = Sandbox::new();
    let ran = sandbox.run("--checks memory,uninit", source, "launch=4").exits(1);
    let stdout = follow(&sandbox, &ran, &["print j", "print before", "goto start", "print out[40]"]);
    has(&stdout, &["out-of-bounds", "work-item 40 of group 2", "$1 = 2", "$2 = 2", "$3 = 2"]);
    assert!(!sandbox.run("--save-limit 0", OVERRUN, "launch").exits(1).stderr.contains("debug"));
}

#[test]
fn a_race_is_opened_at_both_accesses_that_no_barrier_lies_between() {
    let source = "kernel void k(global int *out) {
        local int tile[16];
        int l = get_local_id(0), sum = 0;
        for (int turn = 0; turn < 3; turn++) {
            tile[l] = turn + l;
            barrier(CLK_LOCAL_MEM_FENCE);
            sum += tile[15 - l];
        }
        out[get_global_id(0)] = sum;
    }";
    let sandbox = Sandbox::new();
    sandbox.run("--seed 3 --record t.tape", source, "launch").exits(1);
    fs::rename(sandbox.path("t.tape"), sandbox.path("it's a $tape")).unwrap();
    let ran = sandbox.warptape(&["check", "it's a $tape", "--seed", "3"]).exits(1);
    let stdout = follow(&sandbox, &ran, &["print turn", "goto other", "print turn"]);
    has(&stdout, &["race", "5\t", "$1 = 1", "7\t", "$2 = 0"]);
    let stdout =
        debug(&sandbox, &["it's a $tape"], &["info findings", "goto finding 1 other"]).exits(0).stdout;
    has(&stdout, &["1  race in launch 1", "7\t"]);
    debug(&sandbox, &["it's a $tape"], &["goto finding 9"]).exits(2).says("there is no finding 9");
}

#[test]
fn other_findings_are_opened_in_the_turn_in_which_they_happen() {
    let divergent = "kernel void k(global int *out) {
        for (int turn = 0; turn < 2 + (get_local_id(0) < 4); turn++)
            barrier(CLK_GLOBAL_MEM_FENCE);
    }";
    let undefined = "kernel void k(global int *out) {
        local int tile[4];
        if (get_local_id(0) < 2) tile[get_local_id(0)] = 1;
        barrier(CLK_LOCAL_MEM_FENCE);
        for (int turn = 0; turn < 4; turn++)
            if (tile[turn]) out[get_global_id(0)]++;
    }";
    for (source, kind) in [(divergent, "barrier-divergence"), (undefined, "uninitialized")] {
        let sandbox = Sandbox::new();
        let ran = sandbox.run("", source, "launch").exits(1);
        has(&follow(&sandbox, &ran, &["print turn"]), &[kind, "$1 = 2"]);
    }
}

#[test]
fn a_script_ends_at_its_first_wrong_line() {
    let sandbox = Sandbox::new();
    let script =
        "\u{feff}# a comment\r\nBREAK 3 If i == 9\r\n\r\n  run\rprint xs[i]\r\nthread 999\r\nprint 1";
    fs::write(sandbox.path("script"), script).unwrap();
    let ran = debug(&sandbox, &[&SLOPES, "-x", "script"], &[]).exits(2);
    assert!(ran.says("script:5: there is no work-item 999").stdout.ends_with("$1 = 9\n"));
    debug(&sandbox, &[&SLOPES, "-x", "missing"], &[]).exits(2).says("cannot read missing");
    debug(&sandbox, &[&SLOPES, "-x", "/dev/zero"], &[]).exits(2).says("at most 64 KiB");
    debug(&sandbox, &[&SLOPES, "--launch", "3"], &[]).exits(2).says("there is no launch 3");
    debug(&sandbox, &["script"], &[]).exits(2).says("cannot read script");
    let commands =
        ["break 3", "goto launch 2", "info breakpoints", "info buffers", "flow", "org", "matrix heights 2x2"];
    let stdout = debug(&sandbox, &[&SLOPES], &commands).exits(0).stdout;
    has(&stdout, &["not in this kernel", "#2 heights", "host", "kernel #2 slope", "0 1\n4 9\n"]);
}

#[test]
fn what_cannot_be_emulated_is_a_stop_and_status_3() {
    let source = "kernel void k(global int *out) {
        if (get_global_id(0) == 20) __asm__(\"nop\");
    }";
    let sandbox = Sandbox::new();
    sandbox.run("--record t.tape", source, "launch").exits(3);
    has(&debug(&sandbox, &["t.tape"], &["run"]).exits(3).stdout, &["cannot emulate", "work-item 20", "2\t"]);
}

fn script(sandbox: &Sandbox, interpreter: &str, name: &str, tape: &str) -> String {
    let mut command = sandbox.command(interpreter);
    command.env("NODE_PATH", NODE_MODULES);
    command
        .arg(root().join("crates/cli/tests/cli/debug").join(name))
        .args([env!("CARGO_BIN_EXE_warptape"), tape]);
    command.env("TERM", "xterm").env("XDG_STATE_HOME", sandbox.path("state")).exits(0).stdout
}

#[test]
fn a_client_library_drives_a_whole_run() {
    if !Path::new(NODE_MODULES).exists() {
        return skip("the client library is missing; scripts/test installs it");
    }
    assert_eq!(script(&Sandbox::new(), "node", "editor.js", &SLOPES), "debugged\n");
}

#[test]
fn a_terminal_has_completion_history_and_interrupts() {
    let source = "kernel void k(global long *out) {
        long counter = 40;
        while (counter != STOP)
            out[0] = counter++;
    }";
    let sandbox = Sandbox::new();
    sandbox.run("--checks none --record t.tape", &source.replace("STOP", "41"), "launch").exits(0);
    fs::write(sandbox.path("endless.cl"), source.replace("STOP", "0")).unwrap();
    assert_eq!(script(&sandbox, "/usr/bin/python3", "terminal.py", "t.tape"), "typed\n");
}

#[test]
fn cuda_has_registers_and_instructions() {
    let checkpoint = root().join("tests/checkpoints/blend.trace");
    let commands = ["stepi 3", "disassemble", "info registers", "reverse-stepi", "continue"];
    let stdout = debug(&Sandbox::new(), &[checkpoint.to_str().unwrap()], &commands).exits(0).stdout;
    has(&stdout, &["=> *4\t", "%r", "=> *3\t", "Launch 1 has ended."]);
}

#[test]
fn cuda_built_for_debugging_has_variables_and_its_faulty_launch_is_saved() {
    let source = root().join("crates/cli/tests/cli/debug/mirror.cu");
    let Some(program) = build(source.to_str().unwrap(), &FLAGS.replace("-lineinfo", "-G")) else { return };
    let sandbox = Sandbox::new();
    let ran = sandbox.warptape(&["run", "--", &program]).exits(1);
    let commands =
        ["print i", "print pair", "print data[2]", "break twice if threadIdx.x == 3", "rc", "bt", "print v"];
    let stdout = follow(&sandbox, &ran, &commands);
    let values =
        ["$1 = 100", "$2 = {x = 0, n = 100}", "$3 = 128", "thread 67 of block 1", "#1  mirror (", "$4 = 67"];
    has(&stdout, &values);

    sandbox.warptape(&["run", "--record", "t.tape", "--", &program]).exits(1);
    let stdout =
        debug(&sandbox, &["t.tape", "--launch", "2"], &["continue", "origin data[2]"]).exits(0).stdout;
    let trail =
        ["= 128 was written by thread 2", "by thread 3", "tile[60]", "in launch 1", "filled by the host's"];
    has(&stdout, &trail);
}

#[test]
fn names_mean_what_they_do_in_cpp() {
    let source = root().join("crates/cli/tests/cli/debug/members.cu");
    let Some(program) = build(source.to_str().unwrap(), &FLAGS.replace("-lineinfo", "-G")) else { return };
    let sandbox = Sandbox::new();
    sandbox.warptape(&["run", "--record", "t.tape", "--", &program]).exits(0);
    let answers = |commands: &str, fragments: &[&str]| {
        let commands: Vec<_> = commands.split("; ").collect();
        has(&debug(&sandbox, &["t.tape"], &commands).exits(0).stdout, fragments);
    };
    answers(
        "break 8; run; print n; print x + 1; print row[1]; print cursor - in; up; print n; print limits::n",
        &["$1 = 20\n", "$2 = 2.5\n", "$3 = 2\n", "$4 = 0\n", "$5 = 77\n", "$6 = 3\n"],
    );
    answers("break 23; run; print brain; print out[0] + 1", &["$1 = 2.5\n", "$2 = 78.75\n"]);
    answers(
        "break 22; run; origin sum",
        &["sum = 0.75 was ", "scale.by[1] = 0.5 is an argument of the launch"],
    );
    answers("continue; origin in[0]", &["members.cu:23, from more\n"]);
    has(&sandbox.line("print t.tape --launch 1 --buffer out").exits(0).stdout, &["1 f16:\n77.75\n"]);
}

#[test]
fn a_value_is_followed_through_the_blocks_of_a_cluster() {
    let flags = FLAGS.replace("-lineinfo", "-G").replace("compute_80", "compute_90");
    let Some(program) = build("clusters.cu", &flags) else { return };
    let sandbox = Sandbox::new();
    sandbox.warptape(&["run", "--capability", "9.0", "--record", "t.tape", "--", &program]).exits(0);
    let commands = ["break 37 thread 1", "run", "print word", "print *other", "origin *other", "print word"];
    let stdout = debug(&sandbox, &["t.tape", "--launch", "4"], &commands).exits(0).stdout;
    has(&stdout, &["clusters.cu:37", "$1 = 11", "$2 = 10", "written by thread 0", "word = 10 + rank"]);

    // Each block adds one to this bin of the second.
    let commands = ["break 12 thread 70", "run", "print part[1]", "goto start", "watch part[1]", "c", "c"];
    let stdout = debug(&sandbox, &["t.tape", "--launch", "1"], &commands).exits(0).stdout;
    has(&stdout, &["thread 70 of block 1", "Watchpoint 2", "of block 3", "map_shared_rank"]);
}

#[test]
fn steps_pass_the_checks_of_ranks() {
    let Some(program) = build("clusters.cu", &FLAGS.replace("compute_80", "compute_90")) else { return };
    let sandbox = Sandbox::new();
    sandbox.warptape(&["run", "--capability", "9.0", "--record", "t.tape", "--", &program]).exits(0);
    let stdout =
        debug(&sandbox, &["t.tape", "--launch", "1"], &["break 16 thread 70", "run"]).exits(0).stdout;
    has(&stdout, &["thread 70 of block 1", "clusters.cu:16"]);
}

#[test]
fn steps_pass_the_checks_of_pixels() {
    let source = "kernel void k(read_only image2d_t a, write_only image2d_t b) {
        int2 at = (int2)(get_global_id(0), get_global_id(1));
        float4 own = read_imagef(a, at);
        write_imagef(b, at + (int2)(1, 0), own); }";
    let sandbox = Sandbox::new();
    let ran = sandbox.warptape(&["run", "--", PYTHON, &images_script(), "fault", source]).exits(1);
    has(&follow(&sandbox, &ran, &["print at.x"]), &[":4", "$1 = 7"]);
}

#[test]
fn a_finding_that_an_earlier_launch_brings_about_opens() {
    let script = format!(
        "{KERNELS}part = cl.Buffer(context, flags.READ_WRITE, 256)
program.w(queue, (64,), None, part, np.int32(63))
program.k(queue, (64,), None, part, out).wait()"
    );
    let sandbox = Sandbox::new();
    sandbox.warptape(&["record", "-o", "a.tape", "--", PYTHON, "-c", &script]).exits(0);
    has(&follow(&sandbox, &sandbox.line("check a.tape").exits(1), &["backtrace"]), &["work-item 63"]);
}

#[test]
fn origin_does_not_guess_where_an_images_rows_lie_in_a_buffer() {
    let script = format!(
        "{KERNELS}rows = cl.Buffer(context, flags.COPY_HOST_PTR, hostbuf=np.zeros(128, 'f'))
pixel = (ctypes.c_uint * 2)(cl.channel_order.RGBA, cl.channel_type.FLOAT)
shape = (ctypes.c_size_t * 9)(cl.mem_object_type.IMAGE2D, 8, 2, 0, 0, 256, 0, 0, rows.int_ptr)
create, word = ctypes.CDLL('libOpenCL.so.1').clCreateImage, ctypes.c_void_p
create.restype = word
program.draw(queue, (1,), None, cl.Image.from_int_ptr(create(word(context.int_ptr), word(0), pixel, shape, None, None)))
program.k(queue, (64,), None, rows, out).wait()"
    );
    let sandbox = Sandbox::new();
    sandbox.warptape(&["run", "--record", "a.tape", "--", PYTHON, "-c", &script]).exits(0);
    let stdout = debug(&sandbox, &["a.tape", "--launch", "2"], &["continue", "origin o[32]"]).exits(0).stdout;
    has(&stdout, &["a[32] = 0 may have been written in launch 1, through an image"]);
}

#[test]
fn a_saved_launch_keeps_its_clusters() {
    let Some(program) = build("clusters.cu", &FLAGS.replace("compute_80", "compute_90")) else { return };
    let sandbox = Sandbox::new();
    let ran = sandbox.warptape(&["run", "--capability", "9.0", "--", &program]).env("BUG", "1").exits(1);
    has(&follow(&sandbox, &ran, &["backtrace"]), &["Finding", "clusters.cu:13"]);
}

#[test]
fn origin_and_diff_see_what_no_call_shows() {
    let Some(program) = build("scenes/unseen.cu", &FLAGS.replace("compute_80", "compute_90")) else { return };
    let sandbox = Sandbox::new();
    for (tape, cluster) in [("1.tape", "1"), ("2.tape", "2")] {
        sandbox.warptape(&["run", "--record", tape, "--", &program, cluster]).exits(0);
    }
    let commands = ["continue", "origin out[0]", "goto end", "origin out[1]"];
    let stdout = debug(&sandbox, &["1.tape", "--launch", "2"], &commands).exits(0).stdout;
    has(&stdout, &["= 60 was written by the host after launch 1", "= 41 was there when the launch began"]);
    has(&sandbox.line("diff 1.tape 2.tape").exits(1).stdout, &["the cluster size is 1x1x1 in 1.tape, 2x1x1"]);
}
