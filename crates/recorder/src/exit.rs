//! What happens when the process exits. It runs among the libraries' finalisers, which is after the program's
//! exit handlers and static destructors, so their releases have been seen.

use std::path::Path;
use std::{env, fs, panic};

use warptape_relay::Relay;

use crate::modules::{self, Module};
use crate::recorder::{self, Recorder};

#[used]
#[unsafe(link_section = ".fini_array")]
static FINALISER: extern "C" fn() = {
    extern "C" fn finalise() {
        _ = panic::catch_unwind(report_rival);
        _ = panic::catch_unwind(|| match Recorder::started() {
            Some(recorder) => recorder.end_stream(),
            None if !Recorder::was_called() => report_missed_driver(),
            None => {}
        });
    }
    finalise
};

fn report_rival() {
    if let Some((tool, relay)) = crate::cuda::rival().and_then(|tool| Some((tool, Relay::get()?))) {
        let why = "and the driver takes one at a time; run without it";
        recorder::gap(relay, format!("cannot record CUDA: another tool is attached ({}), {why}", tool.path));
    }
}

/// A process that loaded a driver, though we saw no call, got past both the layer and the preloaded functions.
fn report_missed_driver() {
    let modules = modules::loaded();
    let drivers = installed_drivers();
    // The virtual device is in every process, as the stand-in for CUDA.
    let is_driver = |module: &&Module| {
        !module.is_virtual_device() && drivers.iter().any(|driver| driver == module.file_name())
    };
    let (Some(driver), Some(program)) = (modules.iter().find(is_driver), modules.first()) else { return };
    let why = match modules.iter().find(|module| module.is_loader()) {
        _ if env::var_os("OPENCL_LAYERS").is_none() => {
            "it opens the loader at run time, and OPENCL_LAYERS was taken out of its environment".to_owned()
        }
        Some(loader) => format!(
            "it opens the loader {} at run time, which loads no layers; ocl-icd does from version 2.3",
            loader.path
        ),
        None => "it calls the driver directly, or has a loader built in that loads no layers".to_owned(),
    };
    let message =
        format!("cannot record {}, which used the OpenCL driver {}: {why}", program.path, driver.path);
    if let Some(relay) = Relay::get() {
        recorder::gap(relay, message);
    }
}

/// The file names of the libraries that loaders would try.
fn installed_drivers() -> Vec<String> {
    let places = ["OCL_ICD_VENDORS", "OPENCL_VENDOR_PATH"].into_iter().filter_map(env::var_os);
    let mut names = Vec::new();
    for place in places.chain(["/etc/OpenCL/vendors".into()]) {
        let files = match fs::read_dir(&place) {
            Ok(entries) => entries.flatten().map(|entry| entry.path()).collect(),
            Err(_) => vec![place.into()],
        };
        for file in files {
            let named =
                file.extension().filter(|&end| end == "icd").and_then(|_| fs::read_to_string(&file).ok());
            let library = named.as_deref().map_or(file.as_path(), |text| Path::new(text.trim()));
            names.extend(library.file_name().map(|name| name.to_string_lossy().into_owned()));
        }
    }
    names
}
