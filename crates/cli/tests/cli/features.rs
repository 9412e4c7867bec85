//! OpenCL's optional features on the virtual device: images, shared memory and SPIR-V.

use std::fs;

use crate::sandbox::{Expect, PYTHON, Sandbox, compile, root, skip};

pub fn images_script() -> String {
    root().join("crates/cli/tests/cli/images.py").display().to_string()
}

#[test]
fn images_give_what_pocl_gives() {
    for scene in ["sampling", "transfers"] {
        let (sandbox, script) = (Sandbox::new(), images_script());
        sandbox.command(PYTHON).args([&script, scene, "results.npz"]).exits(0);
        sandbox.warptape(&["run", "--", PYTHON, &script, scene, "results.npz"]).exits(0);
    }
}

#[test]
fn faults_with_images_are_found_and_their_twins_are_silent() {
    for (body, finding) in [
        (
            "write_imagef(b, at, read_imagef(a, at + (int2)(BUG, 0)));",
            "pixel (8, 0) of `a` is read, but `a` has 8 × 4",
        ),
        ("if (BUG || at.y) write_imagef(b, at - (int2)(0, 1), 1);", "pixel (0, -1) of `b` is written"),
        (
            "write_imagef(b, at, BUG ? convert_float4(read_imageui(a, at)) : read_imagef(a, at));",
            "`a` is read as integers, but its channels are for floats",
        ),
        ("if (!BUG) write_imagef(b, at, 1); write_imagef(b, at, 2 * read_imagef(b, at));", "uninitialised"),
        (
            "write_imagef(b, at, at.x); barrier(BUG ? CLK_LOCAL_MEM_FENCE : CLK_IMAGE_MEM_FENCE);
             float4 other = read_imagef(b, (int2)(7, 3) - at); barrier(CLK_IMAGE_MEM_FENCE);
             write_imagef(b, at, other);",
            "while another work-item",
        ),
    ] {
        for bug in [0, 1] {
            let source = format!(
                "#define BUG {bug}\nkernel void k(read_only image2d_t a, read_write image2d_t b) {{
                 int2 at = (int2)(get_global_id(0), get_global_id(1)); {body} }}"
            );
            let sandbox = Sandbox::new();
            let mut run = sandbox.warptape(&["run", "--checks=all", "--", PYTHON, &images_script()]);
            let ran = run.args(["fault", &source]).exits(bug);
            assert_eq!(ran.stderr.contains(finding), bug == 1, "{}", ran.stderr);
            if bug == 1 && body.contains("barrier") {
                ran.says("add CLK_IMAGE_MEM_FENCE");
            }
        }
    }
}

#[test]
fn scenes_with_shared_memory_give_what_pocl_gives() {
    let (sandbox, scenes) = (Sandbox::new(), compile("crates/cli/tests/cli/scenes.c"));
    let real = sandbox.command(&scenes).arg("svm").exits(0);
    let emulated = sandbox.warptape(&["run", "--record", "a.tape", "--", &scenes, "svm"]).exits(0);
    assert_eq!(emulated.stdout, real.stdout);
    sandbox.line("replay a.tape --rtol 0").exits(0);
}

/// The start of a script.
pub const KERNELS: &str = "import ctypes, sys, numpy as np, pyopencl as cl
context = cl.create_some_context(False)
queue, flags = cl.CommandQueue(context), cl.mem_flags
program = cl.Program(context, '''kernel void w(global float *a, int n) { if (get_global_id(0) < n) a[get_global_id(0)] = 1; }
kernel void k(global float *a, global float *o) { o[get_global_id(0)] = 2 * a[get_global_id(0)]; }
kernel void by_value(ulong a, global float *o) { *o = *(global float *)a; }
kernel void draw(write_only image2d_t a) { write_imagef(a, (int2)(0, 1), 1); }''').build()
out = cl.Buffer(context, flags.READ_WRITE, 256)
";

#[test]
fn a_buffer_over_shared_memory_shares_what_has_been_written() {
    let script = format!(
        "{KERNELS}shared = cl.csvm_empty(context, 96, 'f', alignment=128)[32:]
over = cl.Buffer(context, flags.USE_HOST_PTR, hostbuf=shared)
assert over.offset == 0
program.w(queue, (64,), None, over, np.int32(sys.argv[1]))
program.k(queue, (64,), None, cl.SVM(shared), out).wait()"
    );
    for (written, status) in [("64", 0), ("63", 1)] {
        let ran = Sandbox::new().warptape(&["run", "--", PYTHON, "-c", &script, written]).exits(status);
        assert_eq!(
            ran.stderr.contains("`a[95]`") || ran.stderr.contains("`a[63]`"),
            status == 1,
            "{}",
            ran.stderr
        );
    }
}

#[test]
fn a_shared_address_in_an_integer_argument_moves_on_a_device() {
    let script = format!(
        "{KERNELS}shared, kernel = cl.SVMAllocation(context, 256, 128, flags.READ_WRITE), program.by_value
cl.enqueue_copy(queue, shared, np.ones(64, 'f'))
word, SVM_PTRS = ctypes.c_void_p, 0x11B6
ctypes.CDLL('libOpenCL.so.1').clSetKernelExecInfo(word(kernel.int_ptr), SVM_PTRS, word(8), ctypes.byref(word(shared.svm_ptr)))
kernel(queue, (1,), None, np.uint64(shared.svm_ptr), out).wait()"
    );
    let sandbox = Sandbox::new();
    sandbox.warptape(&["record", "-o", "a.tape", "--", PYTHON, "-c", &script]).exits(0);
    sandbox.line("replay a.tape --on device").exits(0);
}

#[test]
fn spirv_runs_is_checked_at_its_lines_and_replays() {
    const SOURCE: &str = "kernel void k(global int *out, int shift) {
        local int tile[64];
        tile[get_local_id(0)] = get_global_id(0) * 3;
        barrier(CLK_LOCAL_MEM_FENCE);
        out[get_global_id(0) + shift] = tile[63 - get_local_id(0)] + sqrt(4.0f);
    }";
    const HOST: &str = "import sys, numpy as np, pyopencl as cl, pyopencl.array as array
queue = cl.CommandQueue(cl.create_some_context(False))
out = array.to_device(queue, np.zeros(64, np.int32))
program = cl.Program(queue.context, open('k.spv', 'rb').read()).build()
program.k(queue, (64,), (64,), out.data, np.int32(sys.argv[1]))
print(out.get()[:2])";
    let clang = warptape_opencl_c::find_clang().unwrap();
    let Ok(translator) = clang.spirv_translator() else { return skip("llvm-spirv is not installed") };
    let sandbox = Sandbox::new();
    fs::write(sandbox.path("k.cl"), SOURCE).unwrap();
    for level in ["-O0", "-O2"] {
        let flags = ["-c", "-emit-llvm", "--target=spir64", "-gline-tables-only", level, "k.cl"];
        sandbox.command(&clang.path).args(flags).exits(0);
        sandbox.command(&translator).arg("k.bc").exits(0);
        let run =
            |shift| ["run", "--report", "report.json", "--record", "a.tape", "--", PYTHON, "-c", HOST, shift];
        assert_eq!(sandbox.warptape(&run("0")).exits(0).stdout, "[191 188]\n");
        sandbox.line("replay a.tape").exits(0);
        sandbox.warptape(&run("1")).exits(1).says("4 bytes at offset 256");
        assert_eq!(sandbox.error()["location"]["line"], 5);
    }
}
