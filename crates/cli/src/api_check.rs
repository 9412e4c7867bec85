//! Plays a tape's calls to the `api` check, and emulates the launches that it asks about.

use std::collections::HashMap;
use std::sync::Arc;

use warptape_api_check::{Checker, Witness};
use warptape_calls::{BufferId, LaunchId, ProgramId};
use warptape_findings::Finding;
use warptape_launch::Touched;
use warptape_replay::{Programs, launch_state};
use warptape_report::Report;
use warptape_tape::{Catalog, Error};

use crate::supervisor::Supervisor;
use crate::terminal;

pub type BufferNames = HashMap<u64, Arc<str>>;

pub struct Playback<'a, 'tape> {
    pub catalog: &'tape Catalog<'tape>,
    pub programs: &'a mut Programs<'tape>,
    pub supervisor: &'a Supervisor,
    pub report: &'a mut Report,
    /// Only findings about this launch are wanted.
    pub launch: Option<u64>,
    pub names: &'a mut BufferNames,
}

impl Playback<'_, '_> {
    pub fn play(self) -> Result<(), Error> {
        let tape = self.catalog.tape();
        // A launch that was cut out has lost the calls around it.
        if tape.about().extracted.is_some() { Ok(()) } else { tape.play(&mut Checker::new(self)) }
    }
}

impl Witness for Playback<'_, '_> {
    fn report(&mut self, finding: Finding) {
        if self.cares_about(finding.launch) {
            self.report.add_finding(finding);
        }
    }

    fn notice(&mut self, why: &str) {
        self.supervisor.without_bar(|| terminal::warn(why));
    }

    fn cares_about(&self, launch: Option<u64>) -> bool {
        self.supervisor.stopped().is_none() && self.launch.is_none_or(|only| launch == Some(only))
    }

    // Whatever keeps a launch from running is reported when its own turn comes.
    fn touched(&mut self, launch: LaunchId) -> Option<Vec<Touched>> {
        let listed = self.catalog.launch(launch).ok()??;
        let mut state = launch_state(self.programs, &listed, listed.memory.as_ref().ok()?, None).ok()?;
        self.supervisor.trace(&mut state)
    }

    fn parameter_size(&mut self, program: ProgramId, kernel: &str, index: u32) -> Option<u64> {
        self.programs.parameter_size(program, kernel, index as usize)
    }

    fn name(&mut self, buffer: BufferId, name: &Arc<str>) {
        self.names.insert(buffer.0, name.clone());
    }
}
