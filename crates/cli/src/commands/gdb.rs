//! `warptape gdb`: becomes gdb, with a script that starts `warptape gdb-server` and asks it about the model.

use std::env;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Command;

use crate::gdb::{self, ServerOptions};
use crate::program::cannot_start;
use crate::status::{Failure, Status};

#[derive(clap::Args)]
#[command(override_usage = "warptape gdb [OPTIONS] [GDB OPTIONS] -- PROGRAM [ARGS]...")]
pub struct Gdb {
    #[command(flatten)]
    server: ServerOptions,
    /// Any options for gdb, such as -batch, -x FILE and -ex COMMAND; then --, the program and its arguments
    #[arg(required = true, allow_hyphen_values = true, trailing_var_arg = true, value_name = "WORD")]
    words: Vec<OsString>,
}

impl Gdb {
    pub fn execute(self) -> Result<Status, Failure> {
        let (own, program) = match self.words.iter().position(|word| word == "--") {
            _ if !self.words[0].as_bytes().starts_with(b"-") => (&[][..], &self.words[..]),
            Some(at) if at + 1 < self.words.len() => (&self.words[..at], &self.words[at + 1..]),
            _ => return Err(Failure::usage("no program was given: it follows gdb's options and --")),
        };
        if let Some(late) = own.iter().filter_map(|word| word.to_str()).find(|word| ServerOptions::has(word))
        {
            return Err(Failure::usage(format!("{late} must come before gdb's own options")));
        }
        // gdb would only mention these, and go on without a program or a model.
        find(&program[0])?;
        self.server.model.builder()?;
        gdb::probe().map_err(Failure::incomplete)?;

        let this = crate::launcher()
            .map_err(|error| Failure::incomplete(format!("cannot find warptape itself: {error}")))?;
        let error = Command::new(gdb::program())
            .env("WARPTAPE_GDB_SCRIPT", gdb::SCRIPT)
            .env("WARPTAPE_GDB_SERVER", this)
            .env("WARPTAPE_GDB_OPTIONS", self.server.words().join("\n"))
            .args([
                "-q",
                "-iex",
                "python import os; exec(compile(os.environ['WARPTAPE_GDB_SCRIPT'], 'warptape', 'exec'), {})",
            ])
            .args(own)
            .arg("--args")
            .args(program)
            .exec();
        Err(Failure::incomplete(format!("cannot start gdb: {error}")))
    }
}

/// gdb looks in the working directory, and then along `PATH`.
fn find(program: &OsStr) -> Result<(), Failure> {
    let directories = env::var_os("PATH").filter(|_| !program.as_bytes().contains(&b'/')).unwrap_or_default();
    if Path::new(program).is_file() || env::split_paths(&directories).any(|it| it.join(program).is_file()) {
        return Ok(());
    }
    let error = std::fs::metadata(program).err().unwrap_or(std::io::ErrorKind::IsADirectory.into());
    Err(cannot_start(Path::new(program), &error))
}
