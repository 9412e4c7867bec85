//! Calls every overload that clang's `opencl-c.h` declares for the emulator, and finds each expanded.

use std::fmt::Write;
use std::process::Command;

use warptape_opencl_c::{DeviceTraits, EXTENSIONS, FEATURES};

use crate::*;

/// The declarations, as a name and parameter types.
fn prototypes(clang: &Clang, language: &str) -> Vec<(String, Vec<String>)> {
    let enabled = format!("-cl-ext=-all,+{}", format!("{EXTENSIONS} {FEATURES}").replace(' ', ",+"));
    let mut command = Command::new(&clang.path);
    command.args(["-E", "-P", "--target=spir64", language, "-cl-no-stdinc", "-Xclang", &enabled]);
    let output = command.args(["-include", "opencl-c.h", "-x", "cl", "/dev/null"]).output().unwrap();
    let text = String::from_utf8(output.stdout).unwrap();
    let text: Vec<_> = text.lines().filter(|line| !line.starts_with('#')).collect();
    let parse = |declaration: &str| {
        let (_, rest) = declaration.split_once("__attribute__((overloadable))")?;
        let (name, params) = rest.trim_end().strip_suffix(')')?.rsplit_once('(')?;
        let params = params.split(',').map(str::trim).filter(|&param| !param.is_empty() && param != "void");
        Some((name.split_whitespace().last()?.to_owned(), params.map(String::from).collect()))
    };
    text.join(" ").split(';').filter_map(parse).collect()
}

/// Drops a parameter's name, if it has one.
fn type_only(param: &str) -> &str {
    let start = param.rfind([' ', '*']).map_or(0, |at| at + 1);
    let is_qualifier =
        |word: &str| ["const", "unsigned", "volatile"].contains(&word) || word.starts_with("__");
    if param[..start].split_whitespace().all(is_qualifier) { param } else { &param[..start] }
}

/// Images, device enqueue, and extensions that the header declares for every SPIR device.
fn is_left_out(name: &str, params: &[String]) -> bool {
    let names = [
        "image",
        "ndrange",
        "_event",
        "marker",
        "queue",
        "reserve_id",
        "intel_",
        "amd_",
        "arm_",
        "non_uniform",
        "ballot",
        "clustered",
        "_elect",
        "_mask",
        "broadcast_first",
        "_group_rotate",
        "bitfield_",
        "bit_reverse",
        "dot_",
        "clock_",
        "_logical_",
    ];
    let is_integer_dot = name == "dot" && params[0].contains("char");
    let is_uniform_extra = name.starts_with("work_group_")
        && ["_mul", "_and", "_or", "_xor"].iter().any(|end| name.ends_with(end));
    let is_float_atomic = name.starts_with("atomic_fetch")
        && ["float", "double"].iter().any(|ty| params[0].contains(ty))
        || name.starts_with("atomic_") && params[0].contains("half");
    name != "wait_group_events" && names.iter().any(|part| name.contains(part))
        || is_integer_dot
        || is_uniform_extra
        || is_float_atomic
}

#[test]
fn every_overload_expands() {
    let clangs = clangs();
    let newest = clangs.iter().map(|clang| clang.version).max();
    // Each takes several seconds, so the versions between are left out.
    for clang in
        clangs.iter().filter(|clang| clang.version == clangs[0].version || Some(clang.version) == newest)
    {
        for language in ["-cl-std=CL1.2", "-cl-std=CL3.0"] {
            let mut prototypes = prototypes(clang, language);
            prototypes.retain(|(name, params)| !is_left_out(name, params));
            assert!(prototypes.len() > 7000, "{}", prototypes.len());
            let mut source = "#pragma OPENCL EXTENSION cl_khr_fp16 : enable\n".to_owned();
            for (number, (name, params)) in prototypes.iter().enumerate() {
                let typed =
                    params.iter().enumerate().map(|(at, param)| format!("{} p{at}; ", type_only(param)));
                let args: Vec<_> = (0..params.len()).map(|at| format!("p{at}")).collect();
                let (typed, args) = (typed.collect::<String>(), args.join(", "));
                writeln!(source, "kernel void f{number}(void) {{ {typed}{name}({args}); }}").unwrap();
            }
            let module = built(clang, &unit(&source, &format!("-w {language}"))).module;
            assert!(module.functions.len() >= prototypes.len());
            let mut missing = unsupported(&module);
            missing.retain(|what| !what.contains("invalid"));
            assert_eq!(missing, [""; 0], "clang {} {language}", clang.version);
        }
    }
}

#[test]
fn what_is_missing_has_its_source_name() {
    let source = "int __attribute__((overloadable)) atomic_add(float4, char);\n\
        kernel void k(global int *p, read_only image2d_depth_t image) {\n\
        p[0] = get_image_width(image); p[1] = atomic_add((float4)1, (char)2); }";
    let device =
        DeviceTraits { images: true, extensions: "cl_khr_depth_images".into(), ..Default::default() };
    let request =
        Request { source: source.as_bytes(), options: "-cl-std=CL2.0", headers: &[], device: Some(&device) };
    for clang in clangs() {
        let module = built(&clang, &capture(&request).unwrap()).module;
        assert_eq!(
            unsupported(&module),
            ["the built-in function `atomic_add`", "the built-in function `get_image_width`"]
        );
    }
}
