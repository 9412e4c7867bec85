//! What the commands that read a tape's launches share: opening it, and choosing launches.

use std::fs::File;
use std::io::Read;
use std::path::PathBuf;

use warptape_replay::{Halt, Programs};
use warptape_report::counted;
use warptape_tape::{Catalog, Listed, Tape};

use crate::status::Failure;
use crate::terminal;

/// More than the compiler takes.
const MAX_SOURCE_BYTES: u64 = 65 << 20;

#[derive(clap::Args)]
pub struct TapeFile {
    /// A tape, or an Ocelot checkpoint
    #[arg(value_name = "FILE")]
    pub path: PathBuf,
}

impl TapeFile {
    /// Warns of a tape that does not hold its whole run.
    pub fn open(&self) -> Result<Tape, Failure> {
        let tape = warptape_session::open(&self.path).map_err(|error| self.failure(error))?;
        if let Some(shortfall) = tape.shortfall() {
            terminal::warn(&format!("{}: {shortfall}", self.path.display()));
        }
        Ok(tape)
    }

    pub fn failure(&self, cause: impl Into<Halt>) -> Failure {
        match cause.into() {
            Halt::Tape(error) => Failure::file("read", &self.path, error),
            Halt::Unsupported(why) => Failure::incomplete(why),
            Halt::Usage(why) => Failure::usage(why),
        }
    }

    pub fn launch(&self, catalog: &Catalog, number: u64) -> Result<Listed, Failure> {
        warptape_session::listed(catalog, number, self.path.display()).map_err(|halt| self.failure(halt))
    }
}

/// The launches that `replay` and `check` run, and the source that they run.
#[derive(clap::Args)]
pub struct Selection {
    #[command(flatten)]
    pub file: TapeFile,
    /// Only this launch; they are numbered from 1
    #[arg(long, value_name = "N")]
    pub launch: Option<u64>,
    /// Run the kernels of this file in place of the recorded ones, with the recorded options and headers. For
    /// CUDA it is PTX
    #[arg(long, value_name = "EDITED")]
    pub source: Option<PathBuf>,
}

impl Selection {
    /// A tape that is to be read whole is tested whole first, so that damage does not cut the work short.
    pub fn open(&self) -> Result<Tape, Failure> {
        let tape = self.file.open()?;
        if self.launch.is_none() {
            tape.verify().map_err(|error| self.file.failure(error))?;
        }
        Ok(tape)
    }

    /// How many launches are to be run.
    pub fn count(&self, catalog: &Catalog) -> Result<u64, Failure> {
        match self.launch {
            Some(number) => self.file.launch(catalog, number).map(|_| 1),
            None => Ok(catalog.kept().count() as u64),
        }
    }

    /// The edited source, and its name.
    pub fn source(&self) -> Result<Option<(Vec<u8>, String)>, Failure> {
        let Some(path) = &self.source else { return Ok(None) };
        let mut source = Vec::new();
        let read = File::open(path).and_then(|file| file.take(MAX_SOURCE_BYTES).read_to_end(&mut source));
        read.map_err(|error| Failure::file("read", path, error))?;
        Ok(Some((source, path.display().to_string())))
    }

    pub fn programs<'a>(&self, catalog: &'a Catalog<'a>) -> Result<Programs<'a>, Failure> {
        let Some((source, name)) = self.source()? else { return Ok(Programs::new(catalog)) };
        self.of(catalog).edited(source, name).map_err(|halt| self.file.failure(halt))
    }

    pub fn of<'a>(&self, catalog: &'a Catalog<'a>) -> warptape_session::Selection<'a> {
        warptape_session::Selection { catalog, launch: self.launch }
    }
}

pub fn tell_passed_over(launches: u64) {
    if launches > 0 {
        terminal::say(&format!(
            "passed over {} that the recording's filters left out",
            counted(launches, "launch")
        ));
    }
}
