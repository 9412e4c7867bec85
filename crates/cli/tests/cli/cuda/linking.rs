//! The ways in which a program can come by CUDA, and those that cannot be emulated.

use std::fs;
use std::sync::LazyLock;

use super::build::{FLAGS, build, toolkit};
use crate::sandbox::{Expect, Sandbox};

static DRIVER: LazyLock<Option<String>> = LazyLock::new(|| build("driver/main.c", "-g -cudart none -ldl"));

fn run(sandbox: &Sandbox, words: &[&str]) -> std::process::Command {
    let mut command = sandbox.warptape(&["run", "--report", "report.json", "--"]);
    command.args(words);
    command
}

#[test]
fn the_example_has_its_race() {
    let Some(program) = build("../../examples/reverse.cu", FLAGS) else { return };
    run(&Sandbox::new(), &[&program]).exits(1).says("`tile[63]` is read while another thread writes it");
}

#[test]
fn what_the_header_libraries_do_on_purpose_is_a_note() {
    let Some(program) = build("scenes/libraries.cu", FLAGS) else { return };
    let sandbox = Sandbox::new();
    let ran = run(&sandbox, &[&program]).exits(0);
    for why in ["compact in place", "to one slot", "unset padding", "tiles of several warps"] {
        ran.says(why);
    }
    run(&sandbox, &[&program]).env("BUG", "1").exits(1).says("error[uninitialized]");
}

#[test]
fn the_driver_loads_ptx_and_compressed_fatbins() {
    for form in ["-ptx", "-fatbin --compress-mode=speed -Xfatbin -compress-all"] {
        let (Some(driver), Some(image)) = (&*DRIVER, build("driver/kernels.cu", form)) else { return };
        let sandbox = Sandbox::new();
        assert_eq!(run(&sandbox, &[driver, &image]).exits(0).stdout, "done\n");
        assert_eq!(sandbox.report()["launches"], 5);
        assert_eq!(sandbox.report()["findings"], serde_json::json!([]));
    }
}

#[test]
fn an_image_that_cannot_be_used_is_explained() {
    let machine_code = build("driver/kernels.cu", "-fatbin -gencode arch=compute_80,code=sm_80");
    let (Some(driver), Some(machine_code)) = (&*DRIVER, machine_code) else { return };
    let sandbox = Sandbox::new();
    run(&sandbox, &[driver, &machine_code]).exits(3).says("no PTX").says("-gencode arch=compute_");

    fs::write(sandbox.path("broken"), ".version 8.0\n.target sm_80\n.address_size 64\n.entry k(").unwrap();
    let ran = run(&sandbox, &[driver, "broken"]).exits(2);
    assert!(
        ran.says("in its PTX at 4:").stdout.contains("in its PTX at 4:"),
        "the compiler's log has it too"
    );

    // A header that claims a gigabyte.
    fs::write(
        sandbox.path("broken"),
        [&b"\x50\xed\x55\xba\x01\0\x10\0"[..], &(1u64 << 30).to_le_bytes()].concat(),
    )
    .unwrap();
    run(&sandbox, &[driver, "broken"]).exits(2).says("fewer bytes than it claims");
}

#[test]
fn a_function_that_is_lacking_is_named() {
    let Some(driver) = &*DRIVER else { return };
    run(&Sandbox::new(), &[driver, driver, "lacking"])
        .exits(3)
        .says("cannot emulate the function `cuIpcCloseMemHandle`");
}

#[test]
fn every_function_of_the_headers_is_exported() {
    let Some(toolkit) = toolkit() else { return };
    let sandbox = Sandbox::new();
    let compile = |source: &str, flags: &[&str]| {
        fs::write(
            sandbox.path("all.c"),
            format!("#include <cuda.h>\n#include <cuda_runtime_api.h>\n{source}"),
        )
        .unwrap();
        let mut cc = sandbox.command("cc");
        cc.args(["-w", "all.c", "-I"]).arg(toolkit.join("include")).args(flags).exits(0).stdout
    };
    for stream in ["-DLEGACY", "-DCUDA_API_PER_THREAD_DEFAULT_STREAM"] {
        let declarations = compile("", &["-E", "-P", stream]);
        let pattern = regex_lite::Regex::new(r"(?:CUresult|cudaError_t)\s+(cu\w+)\s*\(").unwrap();
        let names: Vec<_> = pattern.captures_iter(&declarations).map(|found| found[1].to_owned()).collect();
        assert!(names.len() > 700, "{names:?}");
        let uses: String =
            names.iter().map(|name| format!("if (!dlsym(0, {name:?})) puts({name:?});\n")).collect();
        compile(
            &format!("#include <dlfcn.h>\n#include <stdio.h>\nint main() {{ {uses} }}"),
            &["-o", "all", "-ldl"],
        );
        // That one is defined in the header.
        assert_eq!(run(&sandbox, &["./all"]).exits(0).stdout.replace("cuGetProcAddress_v2_ptsz\n", ""), "");
    }
}

#[test]
fn an_rpath_to_the_real_runtime_is_overruled() {
    let Some(toolkit) = toolkit() else { return };
    let paths = format!("-rpath={0}/lib,-rpath={0}/lib64,--disable-new-dtags", toolkit.display());
    // Optimised and without lines, too.
    let flags = format!("{} -O2 -Xlinker {paths}", FLAGS.replace(" -g -lineinfo", ""));
    let Some(program) = build("vector_add.cu", &flags) else { return };
    let sandbox = Sandbox::new();
    assert_eq!(run(&sandbox, &[&program]).exits(0).stderr, "warptape: no findings in 1 launch\n");
    run(&sandbox, &[&program]).env("BUG", "1").exits(1).says("module-1.ptx:").says("st.global.f32");
    sandbox.warptape(&["run", "--checks", "none", "--", &program]).exits(0).says("1 launch");
}

#[test]
fn a_static_runtime_is_told_which_flag_to_add() {
    let Some(program) = build("geometry.cu", &FLAGS.replace("-cudart shared", "-cudart static")) else {
        return;
    };
    run(&Sandbox::new(), &[&program]).exits(3).says("linked statically").says("`nvcc -cudart shared`");
}
