//! Runs a tape's launches again, one at a time, and compares the results with the recorded ones.

use std::time::Duration;

use warptape_calls::LaunchId;
use warptape_launch::Held;
use warptape_replay::{Halt, Programs, Ran, Tolerance, compare, launch_state};
use warptape_report::Report;
use warptape_tape::{Listed, Memory};

use crate::{Driver, Selection, Verdict, gap, not_kept};

pub struct Replay<'a> {
    /// What could not be run, and what stopped a launch.
    pub report: Report,
    /// Launches that the recording's filters left out.
    pub passed_over: u64,
    selection: Selection<'a>,
    programs: Programs<'a>,
    tolerance: Tolerance,
    launches: std::vec::IntoIter<LaunchId>,
}

/// What a launch left; or why it has no results, which the report then has too.
type Results = Result<Result<Ran, String>, Halt>;

impl<'a> Replay<'a> {
    pub fn new(selection: Selection<'a>, programs: Programs<'a>, tolerance: Tolerance) -> Self {
        let chosen = |id: &LaunchId| selection.launch.is_none_or(|only| only == id.0);
        let launches = selection.catalog.launches().filter(chosen).collect::<Vec<_>>().into_iter();
        let mut report = Report::default();
        selection.shortfall().into_iter().for_each(|gap| report.add_unsupported(gap));
        Self { report, passed_over: 0, selection, programs, tolerance, launches }
    }

    /// Replays the next launch with `run`, which is [`emulate`] or a device's. None after the last.
    pub fn advance(
        &mut self,
        run: impl FnOnce(&mut Programs, &Listed, &Memory, &mut Report) -> Results,
    ) -> Result<Option<(Listed, Verdict)>, Halt> {
        let listed = loop {
            let Some(id) = self.launches.next() else { return Ok(None) };
            let listed = crate::listed(self.selection.catalog, id.0, "the tape")?;
            match &listed.memory {
                Err(why) if self.selection.passes_over(why) => self.passed_over += 1,
                _ => break listed,
            }
        };
        let mut times: Vec<Duration> = Vec::new();
        let compared = listed.memory.as_ref().map_err(not_kept).and_then(|memory| {
            let ran = match run(&mut self.programs, &listed, memory, &mut self.report)? {
                Ok(ran) => ran,
                Err(why) => return Ok(Err(why)),
            };
            times = ran.times;
            let replayed: Vec<_> = ran.after.iter().map(Vec::as_slice).collect();
            compare(&mut self.programs, memory, &replayed, self.tolerance).map(Ok)
        });
        let comparison = match compared {
            Err(Halt::Unsupported(why)) => {
                self.report.add_unsupported(gap(&listed, why.clone()));
                Err(why)
            }
            other => other?,
        };
        let kernel = listed.begun.kernel.clone();
        let edited = self.programs.is_edited(&kernel);
        let verdict = Verdict { launch: listed.id.0, kernel, edited, comparison, times };
        Ok(Some((listed, verdict)))
    }
}

pub fn emulate(
    driver: &dyn Driver,
    programs: &mut Programs,
    listed: &Listed,
    memory: &Memory,
    report: &mut Report,
) -> Results {
    let mut state = launch_state(programs, listed, memory, None)?;
    let outcome = crate::run(driver, &mut state, listed.id.0, || None, report);
    if !outcome.completed || !outcome.unsupported.is_empty() {
        let why = outcome.unsupported.into_iter().next().map(|gap| gap.message);
        return Ok(Err(why.unwrap_or_else(|| "it did not run to its end".into())));
    }
    let after = state.memory.into_iter().map(|allocation| match allocation.bytes {
        Held::Owned(bytes) => bytes.into_vec(),
        Held::Borrowed(bytes) => bytes.to_vec(),
    });
    Ok(Ok(Ran { after: after.collect(), times: Vec::new() }))
}
