//! Checks a tape: first its calls, and then each launch from its own recorded inputs.

use std::collections::HashMap;
use std::ops::ControlFlow;
use std::sync::Arc;

use warptape_api_check::{Checker, Witness};
use warptape_calls::{BufferId, LaunchId, ProgramId};
use warptape_checks::{Emulator, Options};
use warptape_findings::{Check, Checks, Finding, Unsupported};
use warptape_launch::{Allocation, Touched};
use warptape_replay::{Halt, History, Programs, each_launch, host_location, launch_state, settle};
use warptape_report::Report;
use warptape_tape::{Listed, Memory};

use crate::shard::{Part, Role};
use crate::{Driver, Selection, Shard, gap, not_kept};

#[derive(Default)]
pub struct Checked {
    pub report: Report,
    /// Launches that the recording's filters left out.
    pub passed_over: u64,
    /// Launches of other shards that had to be run.
    pub repeated: u64,
    /// The regions as the selection's one launch left them, if it has only one and that ran to its end.
    pub results: Option<Vec<Allocation<'static>>>,
}

struct Checking<'a, 'tape> {
    selection: Selection<'tape>,
    programs: &'a mut Programs<'tape>,
    driver: &'a dyn Driver,
    /// The first shard has all findings about calls, and others play them only for the buffers' names.
    judges_calls: bool,
    /// For launches whose findings nobody wants.
    tracer: Emulator,
    follower: Emulator,
    names: HashMap<u64, Arc<str>>,
    checked: Checked,
}

/// An interrupted check gives what it has found so far.
pub fn check<'tape>(
    selection: Selection<'tape>,
    shard: Option<Shard>,
    programs: &mut Programs<'tape>,
    driver: &dyn Driver,
) -> Result<Checked, Halt> {
    let (catalog, options) = (selection.catalog, driver.options());
    let part = shard.map(|shard| Part::of(shard, catalog, programs, options.checks)).transpose()?;
    let mut checking = Checking {
        selection,
        programs,
        driver,
        judges_calls: shard.is_none_or(|shard| shard.index == 1),
        tracer: Emulator::new(Options { checks: Checks::NONE, ..options }),
        follower: Emulator::new(Options { checks: Checks::NONE.with(Check::Uninit), ..options }),
        names: HashMap::new(),
        checked: Checked::default(),
    };
    // A launch that was cut out has lost the calls around it.
    if options.checks.has(Check::Api) && catalog.tape().about().extracted.is_none() {
        catalog.tape().play(&mut Checker::new(&mut checking))?;
    }
    each_launch(catalog, selection.launch.map(LaunchId), |listed, history| {
        match (part.as_ref().map_or(Role::Own, |part| part.role(listed.id)), &listed.memory) {
            (Role::Own, _) => checking.own(&listed, history)?,
            (Role::Needed, Ok(memory)) => checking.follow(&listed, memory, history)?,
            (Role::Foreign, Ok(_)) => history.assume(&[], &[]),
            (_, Err(_)) => {}
        }
        Ok(if driver.is_interrupted() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) })
    })?;
    let mut checked = checking.checked;
    selection.shortfall().into_iter().for_each(|gap| checked.report.add_unsupported(gap));
    if driver.is_interrupted() && checked.report.interrupted.is_empty() {
        // Whoever reads or merges the report may never see an exit status.
        let message = "cannot give all the findings of a check that was interrupted".to_owned();
        checked.report.add_unsupported(Unsupported { message, kernel: None, launch: None, location: None });
    }
    checked.report.shard = part.map(|part| part.label(options));
    Ok(checked)
}

impl Checking<'_, '_> {
    fn own(&mut self, listed: &Listed, history: &mut History) -> Result<(), Halt> {
        let checked = match &listed.memory {
            Ok(memory) => self.launch(listed, memory, history),
            Err(why) if self.selection.passes_over(why) => {
                self.checked.passed_over += 1;
                Ok(())
            }
            Err(why) => Err(not_kept(why)),
        };
        match checked {
            Err(Halt::Unsupported(why)) => self.checked.report.add_unsupported(gap(listed, why)),
            other => other?,
        }
        Ok(())
    }

    fn launch(&mut self, listed: &Listed, memory: &Memory, history: &mut History) -> Result<(), Halt> {
        let follows = self.driver.options().checks.has(Check::Uninit);
        let written = if follows { self.programs.may_write(memory) } else { Vec::new() };
        let state = launch_state(self.programs, listed, memory, follows.then_some(&*history));
        history.assume(&memory.inputs.regions, &written);
        let mut state = state?;
        let name = |number: Option<u64>| Some(self.names.get(&number?)?.to_string());
        state.launch.name_buffers(|_, view| name(view.number));
        let around = &mut state.launch.surroundings;
        around.buffers.iter_mut().for_each(|view| view.name = name(view.number));
        around.freed.iter_mut().for_each(|freed| freed.name = name(freed.number));
        let catalog = self.selection.catalog;
        let site = || host_location(catalog, listed.begun.call.site).ok().flatten();
        if crate::run(self.driver, &mut state, listed.id.0, site, &mut self.checked.report).completed {
            settle(history, catalog.tape(), memory, &mut state.memory, &written)?;
            self.checked.results = self.selection.launch.map(|_| state.memory);
        }
        Ok(())
    }

    /// Learns what another shard's launch leaves undefined, by running it unless that is plain.
    fn follow(&mut self, listed: &Listed, memory: &Memory, history: &mut History) -> Result<(), Halt> {
        let (regions, written) = (&memory.inputs.regions, self.programs.may_write(memory));
        let runs = self.programs.makes_undefined(memory) || regions.iter().any(|it| !history.is_defined(it));
        let state = runs.then(|| launch_state(self.programs, listed, memory, Some(history)));
        history.assume(regions, &written);
        let mut state = match state {
            None | Some(Err(Halt::Unsupported(_))) => return Ok(()),
            Some(state) => state?,
        };
        self.checked.repeated += 1;
        if self.follower.run(&mut state, self.driver.control()).completed {
            settle(history, self.selection.catalog.tape(), memory, &mut state.memory, &written)?;
        }
        Ok(())
    }
}

impl Witness for &mut Checking<'_, '_> {
    fn report(&mut self, finding: Finding) {
        if self.cares_about(finding.launch) {
            self.checked.report.add_finding(finding);
        }
    }

    fn notice(&mut self, why: &str) {
        if self.judges_calls {
            self.driver.notice(why);
        }
    }

    fn cares_about(&self, launch: Option<u64>) -> bool {
        self.judges_calls
            && !self.driver.is_interrupted()
            && self.selection.launch.is_none_or(|only| launch == Some(only))
    }

    // Whatever keeps a launch from running is reported when its own turn comes.
    fn touched(&mut self, launch: LaunchId) -> Option<Vec<Touched>> {
        let listed = self.selection.catalog.launch(launch).ok()?.filter(|_| self.judges_calls)?;
        let mut state = launch_state(self.programs, &listed, listed.memory.as_ref().ok()?, None).ok()?;
        self.tracer.run_tracing(&mut state, self.driver.control(), true).touched
    }

    fn parameter_size(&mut self, program: ProgramId, kernel: &str, index: u32) -> Option<u64> {
        self.programs.parameter_size(program, kernel, index as usize)
    }

    fn name(&mut self, buffer: BufferId, name: &Arc<str>) {
        self.names.insert(buffer.0, name.clone());
    }
}
