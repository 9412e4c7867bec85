//! `warptape._native`, on which the Python package is built. It is a thin layer over the `warptape` crate and the
//! command, and passes plain data: bytes, and the JSON that the command writes. `_native.pyi` gives its types.

mod build;
mod debug;
mod helper;
mod journal;
mod launch;
mod tape;
mod tools;
mod work;

use std::ffi::OsString;
use std::path::PathBuf;

use pyo3::prelude::*;

/// Runs the command, and gives its exit status.
#[pyfunction]
fn main(py: Python, words: Vec<OsString>, launcher: Option<PathBuf>) -> u8 {
    py.detach(|| warptape_cli::main(words, launcher))
}

#[pymodule]
mod _native {
    #[pymodule_export]
    use super::{
        build::build,
        debug::Debugger,
        helper::{helper_block, helper_checksum, helper_label, helper_mark, helper_matrix, helper_message},
        journal::read_journal,
        launch::{Launch, Operand, Run},
        main,
        tape::{Tape, merge, render},
        tools::{LaunchState, ThreadState, Tools},
        work::Options,
    };

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");
    #[pymodule_export]
    const RELAY_VARIABLE: &str = warptape_relay::VARIABLE;
    #[pymodule_export]
    const JOURNAL_VARIABLE: &str = warptape_relay::JOURNAL_VARIABLE;
}
