use warptape_opencl_c::{DeviceTraits, EXTENSIONS, FEATURES};

use crate::*;

#[test]
fn options_define_what_they_should() {
    let clang = find_clang().unwrap();
    for (options, condition) in [
        ("", "__OPENCL_C_VERSION__ == 120 && !defined __FAST_RELAXED_MATH__ && !__FINITE_MATH_ONLY__"),
        (
            "\u{feff} -D A -DB=2\r\n\t-D C=\"1 + 2\" '-DD=2 * 2' -DE='a' -DF(x)=x+1",
            "A && B + C + D == 9 && E == 97 && F(1) == 2",
        ),
        ("-DA -U A", "!defined A"),
        ("-cl-std=cl2.0", "__OPENCL_C_VERSION__ == 200"),
        ("-cl-std=CL2.0 -cl-std=CL1.1", "__OPENCL_C_VERSION__ == 110"),
        ("-Werror -cl-fast-relaxed-math", "__FAST_RELAXED_MATH__ && __FINITE_MATH_ONLY__"),
        ("-cl-nv-maxrregcount=32 -cl-nv-verbose -cl-mad-enable -cl-opt-disable -g -O3 -Wall", "1"),
    ] {
        assert_eq!(built(clang, &unit(&requiring(condition), options)).log, "", "{options}");
    }
    built(clang, &unit("constant char text[] = T; kernel void k(void) {}", r#"-DT=\"a\ b\""#));
}

#[test]
fn all_other_options_are_refused() {
    for options in [
        "-fplugin=x.so",
        "@file",
        "-Xclang -load",
        "-include x.h",
        "-o x",
        "-Wp,-MD,x",
        "-cl-std=CL9",
        "x.cl",
        "-D",
        "-I",
        "-D @file",
        "-D -load",
        "-D\"A=1\n#include <x>\"",
        "-DA=\"1",
        "-DA\0B",
        "é",
    ] {
        assert!(matches!(try_unit("", options), Err(BuildError::Options(_))), "{options}");
    }
}

#[test]
fn warnings_reach_the_log() {
    let source = "#warning mind this\nkernel void k(void) {}";
    for clang in clangs() {
        assert!(built(&clang, &unit(source, "")).log.starts_with("<source>:1:2: warning: mind this"));
        assert_eq!(built(&clang, &unit(source, "-w")).log, "");
        assert!(refused(&clang, &[unit(source, "-Werror")]).starts_with("<source>:1:2: error: mind this"));
    }
}

#[test]
fn fast_math_changes_no_instruction() {
    let source = "kernel void k(global float *p) { p[0] = p[1] != p[1] ? p[2] * 0 : p[3] / 3; }";
    let text = |options| built(find_clang().unwrap(), &unit(source, options)).module.to_string();
    assert_eq!(text(""), text("-cl-fast-relaxed-math -cl-opt-disable"));
}

#[test]
fn macros_describe_the_emulator() {
    let all = |names: &str| names.replace(' ', " && ");
    let always = format!(
        "{} && __OPENCL_VERSION__ == 300 && __ENDIAN_LITTLE__ && __IMAGE_SUPPORT__ \
         && !defined cl_khr_subgroup_ballot && !defined cl_intel_subgroups",
        all(EXTENSIONS)
    );
    let in_3 = format!("{always} && {} && !defined __opencl_c_pipes", all(FEATURES));
    for clang in clangs() {
        for (options, condition) in [("", &always), ("-cl-std=CL2.0", &always), ("-cl-std=CL3.0", &in_3)] {
            assert_eq!(built(&clang, &unit(&requiring(condition), options)).log, "");
        }
    }
}

#[test]
fn macros_describe_a_recorded_device() {
    let device = DeviceTraits {
        version: "OpenCL 1.2 Vendor".into(),
        extensions: "cl_khr_fp16  cl_nv_pragma_unroll cl_khr_3d_image_writes cl_x,+cl_khr_fp64 ".into(),
        images: true,
    };
    let source = requiring(
        "__OPENCL_VERSION__ == 120 && __IMAGE_SUPPORT__ && cl_khr_fp16 && cl_nv_pragma_unroll && !defined cl_khr_fp64",
    );
    for clang in clangs() {
        for options in ["", "-cl-std=CL3.0"] {
            let request = Request { source: source.as_bytes(), options, headers: &[], device: Some(&device) };
            assert_eq!(built(&clang, &capture(&request).unwrap()).log, "");
        }
    }
}
