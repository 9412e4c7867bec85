//! `warptape doctor`: tries each thing that warptape needs, rather than looking for its files.

use warptape_opencl_c::Request;
use warptape_relay::Library;
use warptape_report::escape;

use crate::status::{Failure, Status};
use crate::{loader, terminal};

/// What was found, or what is wrong and how to fix it.
type Probe = Result<String, String>;

pub fn execute() -> Result<Status, Failure> {
    let platforms = loader::platforms();
    let loader = platforms.as_ref().map(|_| loader::NAME.to_owned()).map_err(String::clone);
    let probes = [
        ("OpenCL C compiler", true, compiler()),
        ("OpenCL loader", true, loader),
        ("virtual device", true, library(Library::VirtualDevice)),
        ("recorder", true, library(Library::Recorder)),
        ("real platform", false, real_platform(platforms.unwrap_or_default())),
        ("SPIR-V translator", false, spirv_translator()),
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

fn real_platform(names: Vec<String>) -> Probe {
    if names.is_empty() {
        return Err("none, and `record` needs one; for the CPU: sudo apt-get install pocl-opencl-icd".into());
    }
    Ok(names.join(", "))
}
