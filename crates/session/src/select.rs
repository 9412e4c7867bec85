//! Choosing a tape's launches, and naming the gaps among them.

use std::fmt::Display;

use warptape_calls::LaunchId;
use warptape_findings::Unsupported;
use warptape_replay::{Halt, Programs};
use warptape_tape::{Catalog, Ending, Listed, Omission};

/// Launch `number`. `name` is what the user calls the tape.
pub fn listed(catalog: &Catalog, number: u64, name: impl Display) -> Result<Listed, Halt> {
    catalog.launch(LaunchId(number))?.ok_or_else(|| {
        let has = match (catalog.launches().next(), catalog.launches().next_back()) {
            (Some(first), Some(last)) if first == last => format!("only launch {first}"),
            (Some(first), Some(last)) => format!("launches {first} to {last}"),
            _ => "no launches".to_owned(),
        };
        Halt::Usage(format!("there is no launch {number}: {name} has {has}"))
    })
}

/// All of a tape's launches, or one that it has.
#[derive(Clone, Copy)]
pub struct Selection<'a> {
    pub catalog: &'a Catalog<'a>,
    pub launch: Option<u64>,
}

impl<'a> Selection<'a> {
    /// The programs, with an edited source in place of the recorded one. `name` is what the user calls it.
    pub fn edited(&self, source: Vec<u8>, name: impl Display) -> Result<Programs<'a>, Halt> {
        let catalog = self.catalog;
        let programs =
            Programs::new(catalog).with_source(source, self.launch.is_some() || catalog.kept().count() == 1);
        for id in catalog.kept() {
            if catalog.launch(id)?.is_some_and(|listed| programs.is_edited(&listed.begun.kernel)) {
                return Ok(programs);
            }
        }
        match catalog.kept().next() {
            Some(_) => Err(Halt::Usage(format!("{name} defines none of the tape's kernels"))),
            None => Ok(programs),
        }
    }

    /// Whether a launch without memory is one that the user chose to do without.
    pub fn passes_over(&self, why: &Omission) -> bool {
        *why == Omission::Filtered && self.launch.is_none() && self.catalog.kept().next().is_some()
    }

    /// The gap that a tape which lacks launches leaves in an answer about all of them.
    pub fn shortfall(&self) -> Option<Unsupported> {
        let which = match self.catalog.tape().ending() {
            _ if self.launch.is_some() => return None,
            Ending::WriteFailed | Ending::SizeLimit => "came after the tape's end",
            _ if self.catalog.hides_launches() => "the recording's --hooks left out",
            _ => return None,
        };
        let message = format!("cannot run the launches that {which}");
        Some(Unsupported { message, kernel: None, launch: None, location: None })
    }
}

pub fn not_kept(why: &Omission) -> Halt {
    Halt::Unsupported(format!("cannot run a launch whose memory was not kept: {why}"))
}

pub fn gap(listed: &Listed, message: String) -> Unsupported {
    Unsupported {
        message,
        kernel: Some(listed.begun.kernel.clone()),
        launch: Some(listed.id.0),
        location: None,
    }
}
