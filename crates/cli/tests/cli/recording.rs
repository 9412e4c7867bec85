//! `record`: the whole API, the ways into a program, and the options.

use std::collections::BTreeSet;
use std::fs;
use std::os::unix::fs::PermissionsExt;

use serde_json::json;
use warptape_calls::{Action, BufferId, Command, Op, Place, Span, Status, Value};

use crate::sandbox::{Expect, Sandbox};
use crate::tapes::{BOTH, column};

fn recorded(scene: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.record("", scene, 0);
    sandbox
}

#[test]
fn sub_buffers_host_pointers_and_null_arguments_replay() {
    let sandbox = recorded("buffers");
    sandbox.replays_exactly(5, BOTH);
    let stream = sandbox.stream("a.tape");
    let Op::Enqueue(Command { action: Action::Copy { from, .. }, .. }) =
        &stream.first("clEnqueueCopyBufferRect").op
    else {
        panic!("the copy is no copy")
    };
    let span = Span { offset: 72, extent: [32, 4, 1], pitch: [64, 256] };
    assert_eq!(*from, Place::Buffer { buffer: BufferId(4), span });
    let args = [
        Value::Buffer(BufferId(2)),
        Value::Null,
        Value::Null,
        Value::Local { size: 8 },
        Value::Bytes(vec![0; 8]),
    ];
    assert_eq!(stream.first("clEnqueueTask").launch().unwrap().args, args.map(Some));
}

#[test]
fn images_replay() {
    let sandbox = recorded("images");
    sandbox.replays_exactly(1, &["device"]);
    assert_eq!(column(&sandbox.replay("a.tape", 0), "matches"), [true]);
    sandbox.line("check a.tape").exits(0);
}

#[test]
fn interior_and_stored_pointers_replay_and_are_in_bounds() {
    let sandbox = recorded("svm");
    sandbox.replays_exactly(1, BOTH);
    sandbox.line("check a.tape").exits(0);
}

#[test]
fn headers_links_and_binaries_need_nothing_but_the_tape() {
    recorded("programs").replays_exactly(3, BOTH);
}

#[test]
fn a_binary_from_an_earlier_run_is_a_gap_unless_it_is_our_own() {
    let sandbox = recorded("cached");
    sandbox.replays_exactly(1, BOTH);
    sandbox.record("", "cached", 0);
    sandbox.replays_exactly(1, &["device"]);
    sandbox.line("replay a.tape").exits(3).says("loaded as a device's binary");

    fs::remove_file(sandbox.path("cache.bin")).unwrap();
    for _ in 0..2 {
        sandbox.line("run --record a.tape -- SCENES cached").exits(0);
        sandbox.replays_exactly(1, BOTH);
    }
}

#[test]
fn user_events_and_callbacks_do_not_deadlock() {
    for (scene, launches) in [("gated", 3), ("callback", 2)] {
        let sandbox = Sandbox::new();
        let expected = sandbox.record("", scene, 0).stdout;
        sandbox.replays_exactly(launches, BOTH);
        // The upload is listed after the launches that read it.
        sandbox.line("check a.tape --checks uninit").exits(0);
        assert_eq!(
            sandbox.line(&format!("run --checks none --record a.tape -- SCENES {scene}")).exits(0).stdout,
            expected
        );
        sandbox.replays_exactly(launches, &["emulator"]);
    }
}

#[test]
fn threads_that_share_a_buffer_take_turns() {
    recorded("threads").replays_exactly(43, &["emulator"]);
}

#[test]
fn children_share_the_tape_and_a_closed_descriptor_is_not_written_to() {
    let sandbox = recorded("family");
    assert_eq!(column(&sandbox.replay("a.tape", 0), "number"), (1..=9).collect::<Vec<_>>());
    let stream = sandbox.stream("a.tape");
    let launchers: BTreeSet<_> =
        stream.calls().filter(|call| call.launch().is_some()).map(|call| call.process).collect();
    assert_eq!(launchers.len(), 3);
}

#[test]
fn failed_calls_are_listed_and_not_numbered() {
    let sandbox = recorded("mistakes");
    assert_eq!(column(&sandbox.replay("a.tape", 0), "number"), [1]);
    let stream = sandbox.stream("a.tape");
    let name = |call: &warptape_calls::Call| match &call.status {
        Status::Failed { name, .. } => Some((name.to_string(), call.status_given)),
        _ => None,
    };
    let expected = ["KERNEL_ARGS", "ARG_INDEX", "ARG_SIZE", "VALUE", "WORK_GROUP_SIZE", "BUFFER_SIZE"];
    let expected = expected.map(|what| (format!("CL_INVALID_{what}"), what != "BUFFER_SIZE"));
    assert_eq!(stream.calls().filter_map(name).collect::<Vec<_>>(), expected);
}

#[test]
fn sites_have_their_callers_and_their_text() {
    let stream = recorded("plain").stream("a.tape");
    let launch = stream.first("clEnqueueNDRangeKernel");
    let functions: Vec<_> =
        stream.site(launch).frames.iter().map(|frame| frame.function.clone().unwrap()).collect();
    assert_eq!(functions, ["run", "plain", "main"]);
    assert!(stream.line(launch).starts_with("OK(clEnqueueNDRangeKernel(queue, kernel, 1,"));
}

#[test]
fn either_way_in_is_enough_and_both_list_a_call_once() {
    let sandbox = Sandbox::new();
    let counts = ["", "-u OPENCL_LAYERS", "-u LD_PRELOAD"].map(|without| {
        sandbox.line(&format!("record -o a.tape -- env {without} SCENES plain")).exits(0);
        sandbox.replays_exactly(3, &["emulator"]);
        sandbox.stream("a.tape").calls().count()
    });
    assert_eq!(counts, [counts[0]; 3]);
}

const SCRIPT: &str = "
import threading, numpy as np, pyopencl as cl
context = cl.Context(cl.get_platforms()[0].get_devices())
program = cl.Program(context, '#include <pyopencl-complex.h>\\nkernel void k(global float *x) { x[get_global_id(0)] += 2; }').build()
def work():
    queue, values, kernel = cl.CommandQueue(context), np.arange(64, dtype='f'), cl.Kernel(program, 'k')
    d_x = cl.Buffer(context, cl.mem_flags.COPY_HOST_PTR, hostbuf=values)
    for _ in range(20):
        kernel(queue, values.shape, None, d_x)
    cl.enqueue_copy(queue, values, d_x)
    sums.append(values.sum())
sums, threads = [], [threading.Thread(target=work) for _ in range(3)]
[thread.start() for thread in threads], [thread.join() for thread in threads]
print(*sums)
";

#[test]
fn pyopencl_replays_also_the_second_time_and_has_python_sites() {
    let sandbox = Sandbox::new();
    fs::write(sandbox.path("app.py"), SCRIPT).unwrap();
    // Unrecorded, it fills its cache of binaries.
    let expected =
        sandbox.command("/usr/bin/python3").arg("app.py").env("OCL_ICD_VENDORS", "pocl.icd").exits(0).stdout;
    for without in ["", "-u OPENCL_LAYERS"] {
        assert_eq!(
            sandbox
                .line(&format!("record -o a.tape -- env {without} /usr/bin/python3 app.py"))
                .exits(0)
                .stdout,
            expected
        );
        sandbox.replays_exactly(60, BOTH);
        let stream = sandbox.stream("a.tape");
        assert!(stream.line(stream.first("clCreateBuffer")).starts_with("d_x = cl.Buffer("));
        assert_eq!(
            stream.line(stream.first("clEnqueueNDRangeKernel")),
            "kernel(queue, values.shape, None, d_x)"
        );
    }
}

#[test]
fn a_loader_opened_at_run_time_is_recorded_or_the_reason_is_given() {
    let sandbox = Sandbox::new();
    let script = "from ctypes import *; CDLL('libOpenCL.so.1').clCreateContextFromType(None, c_ulong(2), None, None, None)";
    fs::write(sandbox.path("app.py"), script).unwrap();
    sandbox.line("record -o a.tape -- /usr/bin/python3 app.py").exits(0);
    assert_eq!(sandbox.stream("a.tape").first("clCreateContextFromType").status, Status::Ok);
    let missed = sandbox.line("record -o a.tape -- env -u OPENCL_LAYERS /usr/bin/python3 app.py").exits(3);
    missed.says("used the OpenCL driver").says("OPENCL_LAYERS was taken out");
}

#[test]
fn filters_choose_the_memory_and_every_launch_is_listed() {
    let sandbox = Sandbox::new();
    sandbox.record("--kernel ^a --launches 2-", "plain", 0).says("3 launches, 1 with memory");
    assert_eq!(sandbox.stream("a.tape").calls().filter_map(|call| call.launch()).count(), 3);
    assert_eq!(column(&sandbox.replay("a.tape", 0), "number"), [3]);
    sandbox.line("replay a.tape --launch 1").exits(3).says("left it out");
    sandbox.record("--kernel nothing", "plain", 0).says("chose none");
    sandbox.line("check a.tape").exits(3);
}

#[test]
fn calls_only_keeps_nothing_to_replay() {
    let sandbox = Sandbox::new();
    sandbox.record("--calls-only", "steady 5", 0);
    assert!(sandbox.size("a.tape") < 30_000);
    assert_eq!(column(&sandbox.replay("a.tape", 3), "matches"), vec![json!(null); 5]);
    sandbox.line("extract a.tape --launch 1 -o b.tape").exits(3).says("--calls-only");
}

#[test]
fn hooks_hide_calls_and_change_no_launch() {
    let sandbox = Sandbox::new();
    sandbox.record("--hooks launch,clCreateBuffer", "halves 10", 0);
    let stream = sandbox.stream("a.tape");
    let functions: BTreeSet<_> = stream.calls().map(|call| &*call.function).collect();
    assert_eq!(functions, ["clCreateBuffer", "clEnqueueNDRangeKernel"].into());
    // The upload is not listed, so nothing may be taken for unwritten.
    sandbox.line("check a.tape").exits(0);
}

#[test]
fn a_tape_whose_hooks_hid_its_launches_is_not_called_clean() {
    let sandbox = Sandbox::new();
    sandbox.record("--hooks -launch", "halves 10", 0);
    for command in ["check a.tape", "replay a.tape"] {
        sandbox.line(command).exits(3).says("--hooks left out");
    }
}

#[test]
fn an_unchanged_buffer_is_stored_once() {
    let sandbox = Sandbox::new();
    sandbox.record("", "steady 50", 0);
    assert!((1 << 20..5 << 18).contains(&sandbox.size("a.tape")), "{}", sandbox.size("a.tape"));
    assert_eq!(sandbox.path("a.tape").metadata().unwrap().permissions().mode() & 0o777, 0o600);
}

#[test]
fn wrong_options_are_named() {
    let sandbox = Sandbox::new();
    for (options, cause) in [
        ("-o a.tape --kernel (", "--kernel"),
        ("-o a.tape --launches 5-2", "runs backwards"),
        ("-o a.tape --launches 0", "from 1 up"),
        ("-o a.tape --hooks clFinnish", "no hook is called"),
        ("-o a.tape --max-size lots", "a size is"),
        ("-o nowhere/a.tape", "cannot write nowhere/a.tape: its directory does not exist"),
        ("-o .", "directory"),
        ("-o /dev/null", "not a plain file"),
    ] {
        sandbox.line(&format!("record {options} -- touch ran")).exits(2).says(cause);
    }
    assert_eq!(fs::read_dir(sandbox.path("")).unwrap().count(), 0);
}
