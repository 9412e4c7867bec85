//! The `warptape` command. Each subcommand is a file under `commands`; the modules beside it are what they share.

mod commands;
mod gdb;
mod loader;
mod modelling;
mod opening;
mod options;
mod output;
mod process;
mod program;
mod progress;
mod recording;
mod status;
mod supervisor;
mod tapes;
mod terminal;
mod tools;

use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::OnceLock;

use clap::{CommandFactory, Parser};

/// A flight recorder and checking emulator for GPU kernels.
#[derive(Parser)]
#[command(name = "warptape", bin_name = "warptape", version, after_help = status::HELP)]
struct Arguments {
    #[command(subcommand)]
    command: commands::Command,
}

static LAUNCHER: OnceLock<PathBuf> = OnceLock::new();

/// Runs a command line, whose first word is the command's own name, and gives the exit status. It may end the
/// process instead. `launcher` is the file that starts warptape, where that is not the running executable.
pub fn main(words: impl IntoIterator<Item = OsString>, launcher: Option<PathBuf>) -> u8 {
    _ = launcher.map(|path| LAUNCHER.set(path));
    let words: Vec<_> = words.into_iter().collect();
    let listed = tools::list(Arguments::command(), &words);
    let status =
        listed.unwrap_or_else(|| Arguments::parse_from(words).command.execute()).unwrap_or_else(|failure| {
            terminal::error(&failure.message);
            failure.status
        });
    status.into()
}

/// The file that starts warptape.
fn launcher() -> std::io::Result<PathBuf> {
    LAUNCHER.get().cloned().map_or_else(std::env::current_exe, Ok)
}
