//! Drives real gdb through warptape's commands.

use std::fs;
use std::io::Write;
use std::process::Stdio;

use crate::model::{PIPELINE, build_fortran, line_of};
use crate::sandbox::{Expect, Ran, Sandbox, skip};

/// Each step is a command, and fragments of what it must print; one that starts with `!` must be absent.
pub type Step<'a> = (&'a str, &'a [&'a str]);

/// Types the steps at gdb's prompt, and gives what each printed.
pub fn drive(sandbox: &Sandbox, words: &[&str], steps: &[Step]) -> Vec<String> {
    const PROMPT: &str = "(the prompt)";
    if sandbox
        .command("gdb")
        .args(["-nx", "-batch", "-ex", "python 1"])
        .output()
        .map_or(true, |it| !it.status.success())
    {
        skip("it needs gdb with Python");
        return Vec::new();
    }
    fs::create_dir_all(sandbox.path("tmp")).unwrap();
    let mut command = sandbox.command("sh");
    command.args(["-c", r#"exec "$@" 2>&1"#, "sh", env!("CARGO_BIN_EXE_warptape"), "gdb"]);
    let (options, program) = words.split_at(words.iter().position(|word| *word == "--").unwrap());
    command
        .args(options)
        .args(["-nx", "-ex", "set confirm off", "-ex", &format!("set prompt {PROMPT}")])
        .args(program);
    let mut gdb = command
        .env("TMPDIR", sandbox.path("tmp"))
        .env_remove("DEBUGINFOD_URLS")
        .stdin(Stdio::piped())
        .spawn()
        .unwrap();
    let typed: String = steps.iter().flat_map(|step| [step.0, "\n"]).collect();
    gdb.stdin.take().unwrap().write_all(typed.as_bytes()).unwrap();
    let all = Ran::of(gdb.wait_with_output().unwrap(), 0).stdout;
    assert!(!all.contains("Traceback") && !all.contains("Python Exception"), "{all}");
    let outputs: Vec<String> = all.split(PROMPT).skip(1).map(str::to_owned).collect();
    assert!(outputs.len() >= steps.len(), "{all}");
    for ((command, fragments), output) in steps.iter().zip(&outputs) {
        for fragment in *fragments {
            let holds =
                fragment.strip_prefix('!').map_or(output.contains(fragment), |it| !output.contains(it));
            assert!(holds, "{fragment:?} fails for `{command}`, which printed:\n{output}\nin:\n{all}");
        }
    }
    outputs
}

#[test]
fn every_command_works_on_a_c_program() {
    let sandbox = Sandbox::new();
    let [create, write, add, twice] = ["CREATE ADD", "WRITE B", "LAUNCH ADD", "LAUNCH TWICE"].map(line_of);
    let steps: &[Step] = &[
        ("info kernels", &["No kernels."]),
        ("push_event early", &["after `run`"]),
        ("info buffers d_b +break", &["no buffer `d_b` yet"]),
        ("event_on step \"a step\" +finish", &["Breakpoint 1"]),
        ("run", &["[New kernel add]", "[New buffer d_sum]", "Break on buffer #2 d_b", &write]),
        (
            "info buffers 1 2",
            &["d_a  256 bytes, READ_WRITE, TRANSFERRED", "d_b  256 bytes, READ_WRITE, WRITE_"],
        ),
        ("print host[5]", &["= 5"]),
        ("next", &["clSetKernelArg(add, 0"]),
        ("info buffers ?break", &["TRANSFERRED\n    break: on\n#3"]),
        ("info buffers -break", &["!break: on"]),
        ("info kernels 1 2 +break", &["#2 twice\n    break: on"]),
        ("continue", &["Break on kernel #1 add", &add]),
        ("info launches", &["No launches."]),
        ("push_event it's mine", &[]),
        ("continue", &["Break on kernel #2 twice", "in step ()", &twice]),
        ("frame", &[&twice]),
        (
            "info kernels +where +use_count -unused",
            &["add  RUNNING", &create, "d_sum: 1 use, write", "!twice"],
        ),
        ("info buffers d_sum +where +use_count", &["READ_AVAILABLE", " in make", "kernel #1 add: 1 use"]),
        ("info buffers -unused", &["d_sum", "!spare"]),
        ("info programs", &["#1 from", "kernel #3 idle"]),
        ("push_event it's mine +after", &[]),
        ("print_flow", &["e18>e12+e13", "[it's mine]", "[/it's mine]", "[doubling]", "[a step]"]),
        ("info kernels add +hide", &["hide: on"]),
        ("info buffers spare +hide", &["hide: on"]),
        ("print_flow", &["!add", "!spare", "write d_a"]),
        ("info kernels ?hide", &["#2 twice\n    hide: off"]),
        ("info kernels -hide -break", &["!: on"]),
        ("print_flow mermaid", &["sequenceDiagram", "launch 1 of add"]),
        ("clean_flow", &[]),
        ("print_flow", &["No events."]),
        ("continue", &["result 16", "exited normally"]),
        ("print_flow", &["loop ", "[/a step]", "... > ", "!create"]),
        ("print_org", &["<-> buffer #3 d_sum: 3 uses"]),
        ("print_org dot", &["b1 -> k1"]),
        ("info events clEnqueueReadBuffer", &["CL_INVALID_VALUE"]),
        ("info notes", &["spare is never released"]),
        ("info model", &["3 kernels, 4 buffers"]),
        ("info kernels 9", &["there is no kernel #9"]),
        ("event_on step", &["usage"]),
        ("help info buffers", &["+use_count", "?break"]),
        ("help event_on", &["+finish"]),
        ("complete info kernels +w", &["info kernels +where"]),
        ("complete info buffers d_s", &["info buffers d_sum"]),
        ("complete disable hooks clFin", &["disable hooks clFinish"]),
        ("complete event_on loo", &["event_on loop"]),
        ("complete print_org d", &["print_org dot"]),
    ];
    drive(&sandbox, &["--", &PIPELINE], steps);
    assert!(
        fs::read_dir(sandbox.path("tmp")).into_iter().flatten().next().is_none(),
        "files were left behind"
    );
}

#[test]
fn a_second_run_starts_a_new_model_and_a_crash_keeps_it() {
    let steps: &[Step] = &[
        ("info kernels twice +break", &[]),
        ("run", &["Break on kernel #2 twice"]),
        ("run crash", &["[New kernel add]", "Break on kernel #2 twice, before: launch 2 "]),
        ("info kernels -break", &["#3 idle", "!#4"]),
        ("continue", &["SIGABRT"]),
        ("info kernels twice +use_count", &["3 launches"]),
        ("kill", &["killed"]),
        ("info buffers d_sum", &["READ_AVAILABLE"]),
        ("set announce off", &[]),
        ("run 5", &["![New kernel", "result 64"]),
        ("info launches", &["#6 twice", "!#7"]),
    ];
    drive(&Sandbox::new(), &["--", &PIPELINE], steps);
}

#[test]
fn each_thread_stops_in_its_own_frame() {
    let twice = line_of("LAUNCH TWICE");
    let stop: Step = ("continue", &["Break on kernel #2 twice", "in step ()", &twice]);
    let start: [Step; 3] =
        [("info kernels twice +break", &[]), ("event_on step s +finish", &[]), ("start", &[])];
    let end: [Step; 2] = [("continue", &["exited normally"]), ("info events marker", &[])];
    let outputs =
        drive(&Sandbox::new(), &["--", &PIPELINE, "threads", "2"], &[&start[..], &[stop; 8], &end].concat());
    if let Some(markers) = outputs.get(12) {
        assert_eq!([markers.matches("[s]").count(), markers.matches(">e").count()], [8, 8], "{markers}");
    }
}

#[test]
fn hooks_are_switched_while_the_program_runs() {
    let steps: &[Step] = &[
        ("info hooks", &["sync     off", "launch   on"]),
        ("tbreak step", &[]),
        ("run", &[]),
        ("disable hooks clEnqueueNDRangeKernel", &[]),
        ("enable hooks sync", &[]),
        ("enable hooks synk", &["no hook is called \"synk\""]),
        ("info hooks", &["sync     on", "except clEnqueueNDRangeKernel"]),
        ("continue", &["result 16"]),
        ("info launches", &["#1 add", "!twice"]),
        ("info events", &["clFinish"]),
        ("info notes", &["hooks were switched off"]),
    ];
    drive(&Sandbox::new(), &["--hooks", "-sync", "--", &PIPELINE], steps);
}

#[test]
fn fortran_buffers_are_announced_by_their_names() {
    let sandbox = Sandbox::new();
    let steps: &[Step] = &[
        ("run", &["[New buffer GPU%psi_c]", "[New buffer GPU%work(2)]", "[New buffer GPU%pinned]"]),
        ("info buffers GPU%scratch +where", &["#4", "created at orbitals.f90:17", "!wrappers.c"]),
        ("complete info buffers GPU%ps", &["info buffers GPU%psi_c"]),
    ];
    if build_fortran(&sandbox) {
        drive(&sandbox, &["--wrapper", "scratch_space:1", "--", "./orbitals"], steps);
    }
}

#[test]
fn a_gdb_that_will_not_do_is_explained() {
    let sandbox = Sandbox::new();
    // `true` answers as a gdb without Python does: with nothing.
    for (gdb, cause) in [("./absent", "cannot run ./absent"), ("true", "lacks Python")] {
        let mut debug = sandbox.warptape(&["gdb", "--", "true"]);
        debug.env("WARPTAPE_GDB", gdb).exits(3).says(cause).says("apt-get install gdb");
        assert!(sandbox.warptape(&["doctor"]).env("WARPTAPE_GDB", gdb).exits(0).stdout.contains(cause));
    }
    sandbox.warptape(&["gdb", "--", "./absent"]).exits(2).says("cannot run ./absent");
    sandbox.warptape(&["gdb", "-batch"]).exits(2).says("no program");
}
