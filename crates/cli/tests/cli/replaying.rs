//! `replay`, `check` and `extract`.

use std::fs;

use serde_json::json;
use warptape_calls::{Op, Record};

use crate::sandbox::{Expect, HOST, OVERRUN, PYTHON, Ran, Sandbox, root};
use crate::tapes::{BOTH, column};

#[test]
fn an_edit_that_changes_the_output_is_described() {
    let sandbox = Sandbox::new();
    sandbox.record("", "plain", 0);
    let edit =
        "kernel void halve(global float *x) { int i = get_global_id(0); x[i] *= i < 1000 ? 0.5f : 0.75f; }";
    fs::write(sandbox.path("edit.cl"), format!("\u{feff}{edit}\r\n")).unwrap();
    for on in BOTH {
        let launches = sandbox.replay(&format!("a.tape --on {on} --source edit.cl"), 1);
        assert_eq!(column(&launches, "matches"), [true, false, true]);
        let found = &launches[1]["buffers"][0];
        let facts =
            ["buffer", "parameter", "type", "offset", "count", "largest_error"].map(|key| found[key].clone());
        assert_eq!(json!(facts), json!([2, "x", "f32", 4000, 24, 255.75]));
        assert_eq!(launches[1]["seconds"].is_f64(), *on == "device");
    }
    let text = sandbox.line("replay a.tape --launch 2 --source edit.cl").exits(1).stdout;
    assert!(
        text.contains("24 of 1,024 values differ; first at offset 4000: recorded 500.0, now 750.0"),
        "{text}"
    );
    sandbox.replay("a.tape --source edit.cl --atol 256", 0);
}

#[test]
fn last_bits_match_unless_equal_bits_are_asked_for() {
    let sandbox = Sandbox::new();
    sandbox.record("", "plain", 0);
    fs::write(
        sandbox.path("edit.cl"),
        "kernel void halve(global float *x) { x[get_global_id(0)] *= 0.5000001f; }",
    )
    .unwrap();
    let text = sandbox.line("replay a.tape --launch 2 --source edit.cl").exits(0).stdout;
    assert!(text.contains("within tolerance") && text.contains("rtol 1e-5"), "{text}");
    sandbox.replay("a.tape --source edit.cl --rtol 0", 1);
}

#[test]
fn padding_is_left_out_and_fields_have_their_own_types() {
    let kernel = |body: &str| {
        format!(
            "typedef struct {{ char tag; float3 at; }} P; kernel void k(global P *p) {{ p->tag = 1; p->at = 1.f; {body} }}"
        )
    };
    let sandbox = Sandbox::new();
    sandbox.line("record -o a.tape --").args([&*HOST, &kernel(""), "launch"]).exits(0);
    for (body, status) in [
        ("((global char *)p)[2] = 9; ((global float *)p)[7] = 9; p->at.z = 1.0000001f;", 0),
        ("p->tag = 2;", 1),
        ("p->at.z = 2;", 1),
    ] {
        fs::write(sandbox.path("edit.cl"), kernel(body)).unwrap();
        assert_eq!(sandbox.replay("a.tape --source edit.cl", status)[0]["buffers"][0]["type"], "mixed");
    }
}

#[test]
fn a_kernel_in_an_included_file_is_extracted_and_edited_there() {
    let sandbox = Sandbox::new();
    let kernel = "kernel void k(global int *p) { p[0] = VALUE; }\n";
    fs::write(
        sandbox.path("declared.h"),
        "// For k().\nstruct S { int a; };\nkernel void k(global int *p);\n",
    )
    .unwrap();
    fs::write(sandbox.path("k.cl"), kernel).unwrap();
    let source = "#define VALUE 7\n#include \"declared.h\"\n#include \"k.cl\"\n";
    sandbox.line("record -o a.tape --").args([&*HOST, source, "launch"]).exits(0);
    sandbox.line("extract a.tape --launch 1 --format source -o edit.cl").exits(0);
    assert_eq!(fs::read_to_string(sandbox.path("edit.cl")).unwrap(), kernel);
    let edits =
        [(kernel.into(), 0), (kernel.replace("VALUE", "VALUE + 1"), 1), (source.replace('7', "8"), 1)];
    for (edit, status) in edits {
        fs::write(sandbox.path("edit.cl"), edit).unwrap();
        for on in BOTH {
            sandbox.line(&format!("replay a.tape --on {on} --source edit.cl")).exits(status);
        }
    }
}

#[test]
fn a_header_is_found_above_a_directory_that_has_none() {
    let sandbox = Sandbox::new();
    fs::create_dir_all(sandbox.path("inc/sub")).unwrap();
    fs::write(sandbox.path("inc/k.h"), "kernel void k(global int *p) { p[0] = 3; }").unwrap();
    let script = "import pyopencl as cl
context = cl.create_some_context(False)
program = cl.Program(context, '#include \"../k.h\"').build('-Iinc/sub')
program.k(cl.CommandQueue(context), (1,), None, cl.Buffer(context, 0, 4)).wait()";
    sandbox.warptape(&["run", "--record", "a.tape", "--", PYTHON, "-c", script]).exits(0);
    fs::remove_dir_all(sandbox.path("inc")).unwrap();
    for on in BOTH {
        sandbox.line(&format!("replay a.tape --on {on}")).exits(0);
    }
}

#[test]
fn an_edit_that_does_not_fit_is_the_users_fault() {
    let sandbox = Sandbox::new();
    sandbox.record("", "plain", 0);
    for (source, cause) in [
        ("kernel void halve(global float *x) { y = 1; }", "does not compile"),
        ("kernel void halve(global float *x, int more) {}", "does not fit launch 2"),
        ("kernel void other() {}", "defines none of the tape's kernels"),
    ] {
        fs::write(sandbox.path("edit.cl"), source).unwrap();
        BOTH.iter().for_each(|on| {
            _ = sandbox.line(&format!("replay a.tape --on {on} --source edit.cl")).exits(2).says(cause)
        });
    }
    sandbox.line("replay a.tape --launch 4").exits(2).says("has launches 1 to 3");
    sandbox
        .line("replay a.tape --on device --device nonesuch")
        .exits(2)
        .says("1  Portable Computing Language");
}

#[test]
fn check_names_the_kernels_line_and_the_hosts() {
    let sandbox = Sandbox::new();
    sandbox.line("run --checks none --record a.tape --").args([&*HOST, OVERRUN, "launch"]).exits(0);
    sandbox.line("check a.tape --report report.json").exits(1).says("host.c:");
    let error = sandbox.error();
    assert_eq!(
        json!([error["location"]["line"], error["launch"], error["access"]["buffer"]]),
        json!([3, 1, 1])
    );
}

#[test]
fn unwritten_bytes_are_followed_through_transfers_and_launches() {
    for way in 0..5 {
        let sandbox = Sandbox::new();
        sandbox.record("", &format!("halves {way}"), 0);
        sandbox.line("check a.tape --checks uninit --report report.json").exits(1);
        let error = sandbox.error();
        assert_eq!(
            json!([error["kind"], error["location"]["line"], error["count"]]),
            json!(["uninitialized", 3, 512])
        );
        // What a launch that is not emulated could have written counts as written.
        let (launch, status) = if way == 4 { (2, 0) } else { (1, 1) };
        sandbox.line(&format!("check a.tape --checks uninit --launch {launch}")).exits(status);
        sandbox.line(&format!("extract a.tape --launch {launch} -o b.tape")).exits(0);
        sandbox.line("check b.tape --checks uninit").exits(status);

        sandbox.record("", &format!("halves 1{way}"), 0);
        sandbox.line("check a.tape --checks uninit").exits(0);
    }
}

#[test]
fn an_extracted_launch_stands_alone_with_only_what_it_reaches() {
    for (scene, launch, on, sizes) in [
        ("buffers", 1, BOTH, &[6144, 4096, 4096][..]),
        ("svm", 1, BOTH, &[16, 64, 16, 16]),
        ("images", 1, &["device"], &[480, 2048, 4096]),
        ("programs", 3, BOTH, &[4096, 4096]),
    ] {
        let sandbox = Sandbox::new();
        sandbox.record("", scene, 0);
        fs::rename(sandbox.path("a.tape"), sandbox.path("whole.tape")).unwrap();
        sandbox.line(&format!("extract whole.tape --launch {launch} -o a.tape")).exits(0);
        sandbox.replays_exactly(1, on);
        let stream = sandbox.stream("a.tape");
        let size = |op: &Op| if let Op::CreateBuffer(buffer) = op { Some(buffer.size) } else { None };
        assert_eq!(stream.calls().filter_map(|call| size(&call.op)).collect::<Vec<_>>(), sizes);
    }
}

#[test]
fn extract_gives_the_source_and_never_replaces_its_tape() {
    let sandbox = Sandbox::new();
    sandbox.record("", "plain", 0);
    sandbox.line("extract a.tape --launch 1 -o a.tape").exits(2).says("is being read");
    sandbox.line("extract a.tape --launch 1 --format source -o k.cl").exits(0);
    assert!(fs::read_to_string(sandbox.path("k.cl")).unwrap().starts_with("kernel void add("));
    assert_eq!(column(&sandbox.replay("a.tape --source k.cl", 0), "edited"), [true; 3]);
}

/// `tests/tapes/make` made it. Every later release must go on reading it.
#[test]
fn the_sample_of_version_1_reads() {
    let sandbox = Sandbox::new();
    fs::copy(root().join("tests/tapes/version-1.tape"), sandbox.path("a.tape")).unwrap();
    assert_eq!(column(&sandbox.replay("a.tape", 0), "matches"), [true; 17]);
    let stream = sandbox.stream("a.tape");
    assert_eq!(stream.0.iter().filter(|record| matches!(record, Record::Process(_))).count(), 7);
    assert!(stream.line(stream.first("clCreateUserEvent")).starts_with("cl_event events[4] ="));
    assert!(matches!(stream.first("clSetUserEventStatus").op, Op::SetUserEvent { status: 0, .. }));
    assert_eq!(stream.calls().filter(|call| call.failed()).count(), 6);
}

#[test]
fn ctrl_c_stops_an_endless_kernel_and_says_where_it_was() {
    let sandbox = Sandbox::new();
    sandbox.record("", "plain", 0);
    let endless = "kernel void halve(volatile global float *x) { for (long n = 0; n >= 0; n++) x[get_global_id(0)] = n; }";
    fs::write(sandbox.path("edit.cl"), endless).unwrap();
    for command in ["check", "replay"] {
        let child = sandbox.line(&format!("{command} a.tape --launch 2 --source edit.cl")).spawn().unwrap();
        let is_emulating = || {
            let stat = fs::read_to_string(format!("/proc/{}/stat", child.id())).unwrap();
            // proc(5): its own user time, in hundredths of a second.
            stat.split(' ').nth(13).unwrap().parse::<u32>().unwrap() > 50
        };
        assert!((0..1200).any(|_| is_emulating() || {
            std::thread::sleep(std::time::Duration::from_millis(50));
            false
        }));
        // SAFETY: the child has not been waited for, so the id is its own.
        unsafe { libc::kill(child.id() as i32, libc::SIGINT) };
        Ran::of(child.wait_with_output().unwrap(), 128 + libc::SIGINT).says("launch 2").says("<source>:1");
    }
}
