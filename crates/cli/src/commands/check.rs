//! `warptape check`

use std::io::Write;
use std::ops::ControlFlow;

use warptape_calls::LaunchId;
use warptape_findings::Check as Kind;
use warptape_replay::{Halt, History, Programs, each_launch, host_location, launch_state, settle};
use warptape_report::{Report, escape};
use warptape_tape::{Catalog, Listed, Memory};

use crate::api_check::{BufferNames, Playback};
use crate::options::CheckOptions;
use crate::status::{Failure, Status};
use crate::supervisor::Supervisor;
use crate::tapes::{self, Selection};

#[derive(clap::Args)]
pub struct Check {
    #[command(flatten)]
    selection: Selection,
    #[command(flatten)]
    check: CheckOptions,
}

struct Checking<'a> {
    catalog: &'a Catalog<'a>,
    programs: Programs<'a>,
    supervisor: Supervisor,
    follows_definedness: bool,
    report: Report,
    names: BufferNames,
}

impl Check {
    pub fn execute(self) -> Result<Status, Failure> {
        let (selection, settings) = (&self.selection, self.check.settings());
        let reporter = self.check.reporter()?;
        let tape = selection.open()?;
        let catalog = tape.catalog().map_err(|error| selection.file.failure(error))?;
        let mut checking = Checking {
            catalog: &catalog,
            programs: selection.programs(&catalog)?,
            supervisor: Supervisor::new(settings, selection.count(&catalog)?),
            follows_definedness: settings.checks.has(Kind::Uninit),
            report: Report::default(),
            names: BufferNames::new(),
        };
        if settings.checks.has(Kind::Api) {
            let Checking { catalog, programs, supervisor, report, names, .. } = &mut checking;
            let playback =
                Playback { catalog, programs, supervisor, report, names, launch: selection.launch };
            playback.play().map_err(|error| selection.file.failure(error))?;
        }
        let mut passed_over = 0;
        let walked = each_launch(&catalog, selection.launch.map(LaunchId), |listed, history| {
            let checked = match &listed.memory {
                Ok(memory) => checking.launch(&listed, memory, history),
                Err(why) if selection.passes_over(&catalog, why) => {
                    passed_over += 1;
                    Ok(())
                }
                Err(why) => Err(Halt::Unsupported(tapes::not_kept(why))),
            };
            match checked {
                Err(Halt::Unsupported(why)) => checking.report.add_unsupported(tapes::gap(&listed, why)),
                other => other?,
            }
            Ok(checking.supervisor.stopped().map_or(ControlFlow::Continue(()), |_| ControlFlow::Break(())))
        });
        let Checking { supervisor, mut report, .. } = checking;
        let stopped = supervisor.stopped().unwrap_or(Status::Clean);
        drop(supervisor);
        walked.map_err(|halt| selection.file.failure(halt))?;
        selection.shortfall(&tape).into_iter().for_each(|gap| report.add_unsupported(gap));
        tapes::tell_passed_over(passed_over);
        Ok(reporter.conclude(report).or(stopped))
    }
}

impl Checking<'_> {
    fn launch(&mut self, listed: &Listed, memory: &Memory, history: &mut History) -> Result<(), Halt> {
        let known = self.follows_definedness.then_some(&*history);
        let mut state = launch_state(&mut self.programs, listed, memory, known)?;
        state.launch.name_buffers(|_, view| Some(self.names.get(&view.number?)?.to_string()));
        let site = || host_location(self.catalog, listed.begun.call.site).ok().flatten();
        let outcome = self.supervisor.run(&mut state, listed.id.0, site, &mut self.report);
        if !outcome.printed.is_empty() {
            _ = self
                .supervisor
                .without_bar(|| std::io::stdout().write_all(printed(&outcome.printed).as_bytes()));
        }
        if outcome.completed && self.follows_definedness {
            settle(history, self.catalog.tape(), memory, state)?;
        }
        Ok(())
    }
}

/// What a stranger's kernel printed, safe for a terminal.
pub fn printed(bytes: &[u8]) -> String {
    let cells = |line: &str| line.split('\t').map(escape).collect::<Vec<_>>().join("\t");
    String::from_utf8_lossy(bytes).split('\n').map(cells).collect::<Vec<_>>().join("\n")
}
