//! `warptape record`

use std::ffi::OsString;
use std::path::PathBuf;

use warptape_calls::Hooks;
use warptape_relay::Library;
use warptape_tape::recording::{Config, Ranges};

use crate::options;
use crate::program::Program;
use crate::recording::{Recording, parse_hooks, parse_size};
use crate::status::{Failure, Status};

#[derive(clap::Args)]
pub struct Record {
    /// The tape to write. It will hold the program's data, and only its owner can read it
    #[arg(short, long, value_name = "TAPE")]
    output: PathBuf,
    /// Keep the memory only of kernels in whose names this is found
    #[arg(long, value_name = "REGEX", value_parser = parse_regex, conflicts_with = "calls_only")]
    kernel: Option<String>,
    /// Keep the memory only of these launches: 3,10-20,100-
    #[arg(long, value_name = "LIST", conflicts_with = "calls_only")]
    launches: Option<Ranges>,
    /// List the calls, keep no memory, and add no synchronisation
    #[arg(long)]
    calls_only: bool,
    /// The calls to list: all, none, core, functions such as clFinish, and the families context, buffer,
    /// program, kernel, launch, transfer, sync and query, joined by commas; a minus switches one off
    #[arg(long, value_name = "LIST", value_parser = parse_hooks, allow_hyphen_values = true)]
    hooks: Option<Hooks>,
    /// Keep the tape within this size, such as 500M
    #[arg(long, value_name = "SIZE", value_parser = parse_size)]
    max_size: Option<u64>,
    /// The program and its arguments
    #[arg(required = true, trailing_var_arg = true, value_name = "PROGRAM")]
    command: Vec<OsString>,
}

fn parse_regex(pattern: &str) -> Result<String, regex_lite::Error> {
    regex_lite::Regex::new(pattern).map(|_| pattern.to_owned())
}

impl Record {
    pub fn execute(self) -> Result<Status, Failure> {
        let Self { output, kernel, launches, calls_only, hooks, max_size, command } = self;
        let config =
            Config { hooks: hooks.unwrap_or_default(), calls_only, kernel, launches, ..Config::default() };
        let mut program = Program::new(&command)?;
        let recording = Recording::start(&mut program, &output, max_size, config)?;
        let ended = program.run(Library::Recorder)?;
        Ok(options::show(&ended.report).or(recording.finish()).or(ended.status))
    }
}
