//! The model inside gdb. `client.py` runs in gdb and knows frames and breakpoints; [`server`] runs beside it and
//! knows the model, which it reads from a tape that grows in a temporary directory. So the model outlives a
//! program that crashes, and asking about it runs nothing in the program.

mod run;
pub mod server;

use std::env;
use std::ffi::OsString;
use std::process::{Command, Stdio};

use crate::modelling::ModelOptions;
use crate::recording::parse_hooks;

pub const SCRIPT: &str = include_str!("client.py");

#[derive(clap::Args)]
pub struct ServerOptions {
    /// The calls to list at the start, as for `record`
    #[arg(long, value_name = "LIST", allow_hyphen_values = true, value_parser = check_hooks)]
    hooks: Option<String>,
    /// Run the program on the emulator. CUDA runs there anyway on a machine with no NVIDIA driver
    #[arg(long)]
    emulate: bool,
    #[command(flatten)]
    pub model: ModelOptions,
}

impl ServerOptions {
    pub fn has(word: &str) -> bool {
        word.split('=')
            .next()
            .is_some_and(|name| ["--hooks", "--emulate", "--wrapper", "--no-compile"].contains(&name))
    }

    /// As they are written on a command line.
    pub fn words(&self) -> Vec<String> {
        let hooks = self.hooks.iter().map(|list| format!("--hooks={}", list.replace('\n', " ")));
        let wrappers = self.model.wrappers.iter().map(|wrapper| format!("--wrapper={wrapper}"));
        let flags = [(self.model.no_compile, "--no-compile"), (self.emulate, "--emulate")];
        hooks
            .chain(wrappers)
            .chain(flags.into_iter().filter(|flag| flag.0).map(|flag| flag.1.into()))
            .collect()
    }
}

fn check_hooks(list: &str) -> Result<String, String> {
    parse_hooks(list).map(|_| list.to_owned())
}

pub fn program() -> OsString {
    env::var_os("WARPTAPE_GDB").filter(|name| !name.is_empty()).unwrap_or("gdb".into())
}

/// Which gdb there is, or why it will not do and how to get one.
pub fn probe() -> Result<String, String> {
    const FIX: &str = "install one with: sudo apt-get install gdb; or name one in WARPTAPE_GDB";
    const ASK: &str = "python import sys; print('python', sys.version_info >= (3, 8), gdb.VERSION)";
    let gdb = program();
    let answer = Command::new(&gdb).args(["-nx", "-batch", "-ex", ASK]).stdin(Stdio::null()).output();
    let name = gdb.display();
    let answer = answer.map_err(|error| format!("cannot run {name}: {error}; {FIX}"))?;
    match String::from_utf8_lossy(&answer.stdout).lines().find_map(|line| line.strip_prefix("python True ")) {
        Some(version) => Ok(format!("{name} {version}, with Python")),
        None => Err(format!("{name} lacks Python 3.8 or later, which warptape's commands need; {FIX}")),
    }
}
