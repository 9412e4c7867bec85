//! The table of commands.

mod doctor;
mod run;

use crate::status::{Failure, Status};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Run a program with the emulator as its only device, and check its kernels
    Run(run::Run),
    /// Say what is installed, what is missing, and the command that fixes it
    Doctor,
}

impl Command {
    pub fn execute(self) -> Result<Status, Failure> {
        match self {
            Self::Run(run) => run.execute(),
            Self::Doctor => doctor::execute(),
        }
    }
}
