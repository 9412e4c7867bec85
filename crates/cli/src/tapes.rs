//! What the commands that read a tape's launches share: opening it, choosing launches, and naming gaps.

use std::fs::File;
use std::io::Read;
use std::path::PathBuf;

use warptape_calls::LaunchId;
use warptape_findings::Unsupported;
use warptape_replay::{Halt, Programs};
use warptape_report::counted;
use warptape_tape::{Catalog, Ending, Listed, Omission, Tape};

use crate::status::Failure;
use crate::terminal;

/// More than the compiler takes.
const MAX_SOURCE_BYTES: u64 = 65 << 20;

#[derive(clap::Args)]
pub struct TapeFile {
    /// The tape
    #[arg(value_name = "FILE")]
    pub path: PathBuf,
}

impl TapeFile {
    /// Warns of a tape that does not hold its whole run.
    pub fn open(&self) -> Result<Tape, Failure> {
        let tape = Tape::open(&self.path).map_err(|error| self.failure(error))?;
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
        catalog.launch(LaunchId(number)).map_err(|error| self.failure(error))?.ok_or_else(|| {
            let has = match (catalog.launches().next(), catalog.launches().next_back()) {
                (Some(first), Some(last)) if first == last => format!("only launch {first}"),
                (Some(first), Some(last)) => format!("launches {first} to {last}"),
                _ => "no launches".to_owned(),
            };
            Failure::usage(format!("there is no launch {number}: {} has {has}", self.path.display()))
        })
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
    /// Run the kernels of this file in place of the recorded ones, with the recorded options and headers
    #[arg(long, value_name = "EDITED")]
    source: Option<PathBuf>,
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

    pub fn programs<'a>(&self, catalog: &'a Catalog<'a>) -> Result<Programs<'a>, Failure> {
        let Some(path) = &self.source else { return Ok(Programs::new(catalog)) };
        let mut source = Vec::new();
        let read = File::open(path).and_then(|file| file.take(MAX_SOURCE_BYTES).read_to_end(&mut source));
        read.map_err(|error| Failure::file("read", path, error))?;
        let programs =
            Programs::new(catalog).with_source(source, self.launch.is_some() || catalog.kept().count() == 1);
        for id in catalog.kept() {
            if programs.is_edited(&self.file.launch(catalog, id.0)?.begun.kernel) {
                return Ok(programs);
            }
        }
        match catalog.kept().next() {
            Some(_) => Err(Failure::usage(format!("{} defines none of the tape's kernels", path.display()))),
            None => Ok(programs),
        }
    }

    /// Whether a launch without memory is one that the user chose to do without.
    pub fn passes_over(&self, catalog: &Catalog, why: &Omission) -> bool {
        *why == Omission::Filtered && self.launch.is_none() && catalog.kept().next().is_some()
    }

    /// The gap that a tape which ends early leaves in an answer about all of its launches.
    pub fn shortfall(&self, tape: &Tape) -> Option<Unsupported> {
        let short = self.launch.is_none() && matches!(tape.ending(), Ending::WriteFailed | Ending::SizeLimit);
        let message = "cannot run the launches that came after the tape's end".to_owned();
        short.then_some(Unsupported { message, kernel: None, launch: None, location: None })
    }
}

pub fn not_kept(why: &Omission) -> String {
    format!("cannot run a launch whose memory was not kept: {why}")
}

pub fn gap(listed: &Listed, message: String) -> Unsupported {
    Unsupported {
        message,
        kernel: Some(listed.begun.kernel.clone()),
        launch: Some(listed.id.0),
        location: None,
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
