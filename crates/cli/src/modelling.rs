//! The options of the commands that make a tape's model.

use warptape_model::{Model, Names, Wrapper, Wrappers};
use warptape_session::Builder;
use warptape_tape::Tape;

use crate::status::Failure;
use crate::tapes::TapeFile;

#[derive(clap::Args, Default)]
pub struct ModelOptions {
    /// A function, class or macro of yours that makes buffers: NAME if it returns one, NAME:N if the buffer is
    /// its Nth argument. Buffers are named where it is called
    #[arg(long = "wrapper", value_name = "NAME[:N]", value_delimiter = ',')]
    pub wrappers: Vec<Wrapper>,
    /// Do not compile the kernels to see what they read and write; go by declarations and flags
    #[arg(long)]
    pub no_compile: bool,
}

impl ModelOptions {
    pub fn builder(&self) -> Result<Builder, Failure> {
        let mut wrappers = Wrappers::from_env().map_err(Failure::usage)?;
        wrappers.extend(self.wrappers.iter().cloned());
        Ok(Builder::new(wrappers, !self.no_compile))
    }

    pub fn model(&self, file: &TapeFile) -> Result<Model, Failure> {
        self.builder()?.of_tape(&file.open()?).map_err(|error| file.failure(error))
    }
}

/// The buffers' names and the calls' sites, which cost far less than the model.
pub fn names(file: &TapeFile, tape: &Tape) -> Result<Names, Failure> {
    let mut names = Names::new(Wrappers::from_env().map_err(Failure::usage)?);
    tape.play(&mut names).map_err(|error| file.failure(error))?;
    Ok(names)
}
