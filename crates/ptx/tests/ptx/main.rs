//! What kernels compute is tested under `tests/kernels/cuda`. These tests are about reading.

mod debug;
mod fatbin;
mod hostile;
mod module;

use std::process::Command;

use warptape_ir::ValidModule;
use warptape_ptx::Ptx;

const HEAD: &str = ".version 8.0\n.target sm_80\n.address_size 64\n";

fn parse(text: &str) -> Ptx {
    Ptx::parse("test.ptx", &format!("{HEAD}{text}")).unwrap()
}

fn lower(ptx: &Ptx, source: &str) -> ValidModule {
    ptx.lower(&ptx.kernels()[0].symbol, &|_| Some(source.into())).unwrap()
}

/// What nvcc makes of a file, or nothing if it is not installed.
fn nvcc(name: &str, text: &str, options: &[&str]) -> Option<Vec<u8>> {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join(name), text).unwrap();
    let mut nvcc = Command::new(concat!(env!("CARGO_MANIFEST_DIR"), "/../../scripts/nvcc"));
    let status = nvcc.current_dir(&folder).args(options).args([name, "-o", "out"]).status().unwrap();
    if status.code() == Some(127) {
        eprintln!("skipped: there is no nvcc");
        return None;
    }
    Some(std::fs::read(folder.path().join("out")).unwrap())
}
