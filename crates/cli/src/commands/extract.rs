//! `warptape extract`

use std::io::{Seek, Write};
use std::path::PathBuf;

use warptape_replay::{Programs, export, extract};
use warptape_report::size;

use crate::recording::draft;
use crate::status::{Failure, Status};
use crate::tapes::TapeFile;
use crate::terminal;

#[derive(clap::Args)]
pub struct Extract {
    #[command(flatten)]
    file: TapeFile,
    /// The launch; they are numbered from 1
    #[arg(long, value_name = "N")]
    launch: u64,
    /// The file to write
    #[arg(short, long, value_name = "OUT")]
    output: PathBuf,
    #[arg(long, value_enum, default_value = "tape", ignore_case = true)]
    format: Format,
    /// Keep all its results, even if that makes the tape more than 10 MB larger than the launch's memory
    #[arg(long)]
    all_results: bool,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    /// A tape of this launch alone, in which it is launch 1
    Tape,
    /// A checkpoint for GPU Ocelot, of a CUDA launch
    Ocelot,
    /// The file that defines its kernel, to edit for --source
    Source,
}

impl Extract {
    pub fn execute(self) -> Result<Status, Failure> {
        let (file, output) = (&self.file, &self.output);
        let tape = file.open()?;
        let catalog = tape.catalog().map_err(|error| file.failure(error))?;
        let listed = file.launch(&catalog, self.launch)?;
        let memory = listed.memory.as_ref().map_err(|why| {
            Failure::incomplete(format!(
                "cannot extract launch {}, whose memory was not kept: {why}",
                listed.id
            ))
        })?;
        file.protect(output)?;
        let cannot_write = |error| Failure::file("write", output, error);
        let (mut draft, target) = draft(output)?;
        let mut shortfall = None;
        let bytes = match self.format {
            Format::Tape => {
                let new = draft.reopen().map_err(cannot_write)?;
                let made = extract(&catalog, &listed, memory, new, self.all_results)
                    .map_err(|halt| file.failure(halt))?;
                shortfall = made.shortfall;
                made.bytes
            }
            Format::Ocelot => {
                let state = export(&tape, &listed, memory).map_err(|halt| file.failure(halt))?;
                state.write(&mut draft).and_then(|()| draft.stream_position()).map_err(cannot_write)?
            }
            Format::Source => {
                let source =
                    Programs::new(&catalog).source(memory.inputs.code).map_err(|halt| file.failure(halt))?;
                draft.write_all(&source).map_err(cannot_write)?;
                source.len() as u64
            }
        };
        draft.persist(target).map_err(|failed| cannot_write(failed.error))?;
        let (number, kernel) = (listed.id, &listed.begun.kernel);
        terminal::say(&format!(
            "wrote launch {number} of `{kernel}` to {} ({})",
            output.display(),
            size(bytes)
        ));
        shortfall.inspect(|why| terminal::say(&why.to_string()));
        Ok(Status::Clean)
    }
}
