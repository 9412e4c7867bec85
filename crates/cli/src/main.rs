//! The `warptape` command. Each subcommand is a file under `commands`; the modules beside it are what they share.

mod api_check;
mod commands;
mod gdb;
mod loader;
mod modelling;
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

use std::process::ExitCode;

use clap::Parser;

/// A flight recorder and checking emulator for GPU kernels.
#[derive(Parser)]
#[command(name = "warptape", bin_name = "warptape", version, after_help = status::HELP)]
struct Arguments {
    #[command(subcommand)]
    command: commands::Command,
}

fn main() -> ExitCode {
    let status = Arguments::parse().command.execute().unwrap_or_else(|failure| {
        terminal::error(&failure.message);
        failure.status
    });
    status.into()
}
