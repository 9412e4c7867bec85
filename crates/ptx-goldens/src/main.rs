//! Makes the goldens; see `docs/ptx-arithmetic.md`.

use std::error::Error;
use std::path::Path;
use std::process::ExitCode;
use std::{env, fs};

use warptape_ptx_goldens::{Goldens, Kernel, kernels, probes};

type Result<T = ()> = std::result::Result<T, Box<dyn Error>>;

const USAGE: &str = "usage: warptape-ptx-goldens write|keep|compare FOLDER
  write    writes the kernels and their operands, for probe.py to run
  keep     replaces the goldens by the results that probe.py has added
  compare  shows the operands for which the emulator differs from those results";

fn main() -> ExitCode {
    let args: Vec<_> = env::args().skip(1).collect();
    let done = match &args[..] {
        [command, folder] if command == "write" => write(folder.as_ref()),
        [command, folder] if command == "keep" => keep(folder.as_ref()),
        [command, folder] if command == "compare" => compare(folder.as_ref()),
        _ => Err(USAGE.into()),
    };
    done.inspect_err(|error| eprintln!("{error}")).map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}

fn write(folder: &Path) -> Result {
    let kernels = kernels(probes());
    fs::create_dir_all(folder)?;
    for kernel in &kernels {
        fs::write(folder.join(&kernel.name).with_extension("ptx"), &kernel.ptx)?;
        fs::write(folder.join(&kernel.name).with_extension("in"), &kernel.inputs)?;
    }
    Ok(fs::write(folder.join("kernels.json"), serde_json::to_vec(&kernels)?)?)
}

fn gpu_results(folder: &Path, kernel: &Kernel) -> Result<Vec<u8>> {
    let path = |extension| folder.join(&kernel.name).with_extension(extension);
    let read = |extension| {
        fs::read(path(extension)).map_err(|error| format!("{}: {error}", path(extension).display()))
    };
    let results = read("out")?;
    if read("ptx")? != kernel.ptx.as_bytes()
        || read("in")? != kernel.inputs
        || results.len() != kernel.output_bytes
    {
        return Err(format!("the probes have changed since {} was written", folder.display()).into());
    }
    Ok(results)
}

fn keep(folder: &Path) -> Result {
    let mut goldens = Goldens::default();
    for kernel in kernels(probes()) {
        let results = gpu_results(folder, &kernel)?;
        kernel.probes.iter().for_each(|(probe, bytes)| goldens.add(probe, &results[bytes.clone()]));
    }
    Ok(goldens.write(&fs::read_to_string(folder.join("device"))?)?)
}

fn compare(folder: &Path) -> Result {
    let mut problems = 0;
    for kernel in kernels(probes()) {
        let theirs = gpu_results(folder, &kernel)?;
        let found = kernel.problems(|probe, ours, bytes| probe.judge(ours, &theirs[bytes]));
        found.iter().for_each(|problem| println!("{problem}"));
        problems += found.len();
    }
    if problems == 0 { Ok(()) } else { Err(format!("{problems} problems").into()) }
}
