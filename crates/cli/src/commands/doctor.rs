//! `warptape doctor`: tries each thing that warptape needs, rather than looking for its files.

use std::env;
use std::process::Command;

use warptape_nvidia::Driver;
use warptape_nvidia::cupti::Cupti;
use warptape_opencl_c::Request;
use warptape_relay::{Library, Settings};
use warptape_report::escape;

use crate::program::Program;
use crate::status::{Failure, Status};
use crate::{loader, terminal};

/// What was found, or what is wrong and how to fix it.
type Probe = Result<String, String>;

pub fn execute() -> Result<Status, Failure> {
    let platforms = loader::platforms();
    let loader = platforms.as_ref().map(|_| loader::NAME.to_owned()).map_err(String::clone);
    let driver = Driver::open();
    let probes = [
        ("OpenCL C compiler", true, compiler()),
        ("OpenCL loader", true, loader),
        ("virtual device", true, library(Library::VirtualDevice)),
        ("recorder", true, library(Library::Recorder)),
        ("real platform", false, real_platform(platforms.unwrap_or_default())),
        ("NVIDIA GPU", false, gpus(&driver)),
        ("CUPTI", false, cupti(&driver)),
        ("SPIR-V translator", false, spirv_translator()),
        ("CUDA stand-ins", true, stand_ins()),
        ("CUDA compiler", false, nvcc()),
        ("gdb", false, crate::gdb::probe()),
    ];
    let (mut text, mut status) = (String::new(), Status::Clean);
    for (name, needed, probe) in probes {
        let (verdict, detail) = match probe {
            Ok(found) => ("ok", found),
            Err(fix) if needed => {
                status = Status::Incomplete;
                ("missing", fix)
            }
            Err(fix) => ("optional", fix),
        };
        let detail = detail.lines().map(escape).collect::<Vec<_>>().join(&format!("\n{:29}", ""));
        text += &format!("{verdict:9} {name:18} {detail}\n");
    }
    terminal::print(&text)?;
    Ok(status)
}

fn compiler() -> Probe {
    // Source that the build cache has not seen, so that clang does run.
    let source = format!("// {:?}\nkernel void k(global int *p) {{ *p = 1; }}", std::time::SystemTime::now());
    let request = Request { source: source.as_bytes(), options: "", headers: &[], device: None };
    warptape_opencl_c::capture(&request)
        .and_then(|unit| warptape_opencl_c::compile(&unit))
        .and_then(|_| warptape_opencl_c::find_clang())
        .map(|clang| format!("{} (clang {})", clang.path.display(), clang.version))
        .map_err(|error| error.to_string())
}

fn spirv_translator() -> Probe {
    let clang = warptape_opencl_c::find_clang().map_err(|_| "none without clang")?;
    let found =
        clang.spirv_translator().map_err(|install| format!("none, for programs in SPIR-V: {install}"))?;
    Ok(found.display().to_string())
}

fn library(library: Library) -> Probe {
    let installed = warptape_embedded::install(library).map_err(|error| error.to_string())?;
    // SAFETY: it is our own library, which does nothing until a loader calls it.
    unsafe { libloading::Library::new(installed.path()) }.map_err(|error| error.to_string())?;
    Ok(installed.path().display().to_string())
}

/// In a process of their own, where no real driver has taken their names.
fn stand_ins() -> Probe {
    let mut program =
        Program::new(&[env::current_exe().map_err(|error| error.to_string())?.into(), "--version".into()])
            .map_err(|failure| failure.message)?;
    program.emulate_cuda(&Settings::default()).map_err(|failure| failure.message)?;
    let output = program.command.output().map_err(|error| error.to_string())?;
    // The dynamic linker goes on without a library that it cannot preload, but says so.
    match String::from_utf8_lossy(&output.stderr).trim() {
        "" if output.status.success() => Ok("libcuda.so.1, libcudart.so.12 and libcudart.so.13".into()),
        complaint => Err(format!("programs cannot load them ({}): {complaint}", output.status)),
    }
}

fn nvcc() -> Probe {
    let output = Command::new(env::var_os("NVCC").unwrap_or("nvcc".into())).arg("--version").output();
    let text = output.map(|output| String::from_utf8_lossy(&output.stdout).into_owned()).unwrap_or_default();
    let release = text.split_once("release ").and_then(|(_, rest)| rest.split(',').next()).ok_or(
        "no nvcc on PATH or in NVCC; it needs no GPU: pip install 'cuda-toolkit[nvcc,cudart,cccl,crt,nvvm]==13.0.*', \
         then see \"Getting nvcc\" in docs/cuda.md",
    )?;
    match release.split('.').next() {
        Some("12" | "13") => Ok(format!("nvcc {release}; link with -cudart shared")),
        _ => Err(format!("nvcc {release} is here, but programs must be built with version 12 or 13")),
    }
}

fn gpus(driver: &Result<Driver, String>) -> Probe {
    let none = |why: &String| format!("none, for `record` and `--on device` with CUDA: {why}");
    let driver = driver.as_ref().map_err(none)?;
    let (names, [major, minor]) = (driver.devices().map_err(|why| none(&why))?, driver.version());
    match (major, minor) >= (12, 4) {
        true => Ok(format!("{} (CUDA {major}.{minor})", names.join(", "))),
        false => {
            Err(format!("the driver is for CUDA {major}.{minor}, and `record` needs one for 12.4 or later"))
        }
    }
}

fn cupti(driver: &Result<Driver, String>) -> Probe {
    let driver = driver.as_ref().map_err(|_| "none without NVIDIA's driver")?;
    let found = Cupti::find(driver.version()[0], &[]);
    Ok(found
        .map_err(|why| format!("none, unless a program brings its own, as PyTorch does: {why}"))?
        .path
        .display()
        .to_string())
}

fn real_platform(names: Vec<String>) -> Probe {
    if names.is_empty() {
        return Err("none, and `record` needs one; for the CPU: sudo apt-get install pocl-opencl-icd".into());
    }
    Ok(names.join(", "))
}
