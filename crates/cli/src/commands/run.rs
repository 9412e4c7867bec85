//! `warptape run`

use std::ffi::OsString;

use warptape_relay::Library;

use crate::options::CheckOptions;
use crate::program::Program;
use crate::status::{Failure, Status};

#[derive(clap::Args)]
pub struct Run {
    #[command(flatten)]
    check: CheckOptions,
    /// The program and its arguments
    #[arg(required = true, trailing_var_arg = true, value_name = "PROGRAM")]
    command: Vec<OsString>,
}

impl Run {
    pub fn execute(self) -> Result<Status, Failure> {
        let reporter = self.check.reporter()?;
        let mut program = Program::new(&self.command)?;
        program.use_virtual_device(&self.check.settings())?;
        let ended = program.run(Library::VirtualDevice)?;
        Ok(reporter.conclude(ended.report).or(ended.status))
    }
}
