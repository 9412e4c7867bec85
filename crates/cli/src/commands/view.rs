//! `warptape view`

use std::collections::{BTreeMap, HashSet};
use std::path::PathBuf;

use warptape_calls::LaunchId;
use warptape_checks::{Control, Emulator, Options};
use warptape_findings::Checks;
use warptape_page::{Counts, Page};
use warptape_replay::{Halt, Programs, launch_state};
use warptape_report::{Report, size};
use warptape_session::Selection;
use warptape_tape::Catalog;

use crate::modelling::ModelOptions;
use crate::options::CheckOptions;
use crate::progress::Bar;
use crate::status::{Failure, Status};
use crate::supervisor::Supervisor;
use crate::tapes::TapeFile;
use crate::terminal;
use crate::tools::ToolOptions;

/// The engine counts for these by itself, so each costs next to nothing.
const USUAL_TOOLS: [&str; 3] = ["icount", "mem", "divergence"];
/// Of the kernels whose first launch is counted.
const MAX_COUNTED: usize = 200;

#[derive(clap::Args)]
pub struct View {
    #[command(flatten)]
    file: TapeFile,
    /// The page to write
    #[arg(short, long, value_name = "PAGE.html")]
    output: PathBuf,
    /// Launches whose buffers and counts must be on the page, joined by commas
    #[arg(long, value_name = "N", value_delimiter = ',')]
    launch: Vec<u64>,
    #[command(flatten)]
    check: CheckOptions,
    #[command(flatten)]
    tools: ToolOptions,
    #[command(flatten)]
    model: ModelOptions,
}

impl View {
    pub fn execute(self) -> Result<Status, Failure> {
        let (file, settings) = (&self.file, self.check.settings());
        let tools = self.tools.or(if settings.checks == Checks::NONE { &[] } else { &USUAL_TOOLS });
        let has_tools = tools.load()?.is_some();
        let (reporter, tape) = (self.check.reporter()?, file.open()?);
        let output = file.output(&self.output)?;
        let catalog = tape.catalog().map_err(|error| file.failure(error))?;
        let wanted = self.launch.iter().map(|&number| Ok(file.launch(&catalog, number)?.id));
        let wanted = wanted.collect::<Result<Vec<LaunchId>, Failure>>()?;
        let model = self.model.builder()?.of_tape(&tape).map_err(|error| file.failure(error))?;
        let mut programs = Programs::new(&catalog);
        let mut left_out: Vec<_> = tape.shortfall().into_iter().map(str::to_owned).collect();
        let (mut report, mut counts, mut stopped) = (Report::default(), BTreeMap::new(), None);
        if settings.checks != Checks::NONE {
            let supervisor = Supervisor::new(settings, catalog.kept().count() as u64).keeping_stdout();
            let all = Selection { catalog: &catalog, launch: None };
            let checked = warptape_session::check(all, None, &mut programs, &supervisor);
            report = checked.map_err(|halt| file.failure(halt))?.report;
            stopped = supervisor.stopped();
        }
        if has_tools && stopped.is_none() {
            let emulator = Emulator::new(Options {
                checks: Checks::NONE,
                threads: settings.threads,
                seed: settings.seed,
            });
            let chosen = to_count(&catalog, &wanted, &mut left_out).map_err(|halt| file.failure(halt))?;
            let mut bar = Bar::new();
            for (done, &id) in chosen.iter().enumerate() {
                bar.show("counting by line", done as f64 / chosen.len() as f64);
                counts.extend(
                    count(file, &catalog, &mut programs, (&emulator, &tools), id)?.map(|it| (id, it)),
                );
            }
        }
        left_out.extend(stopped.map(|_| "the checks were interrupted".to_owned()));
        reporter.file(&mut report).into_iter().try_for_each(Err)?;

        let (title, checks) = (file.path.display().to_string(), settings.checks.to_string());
        let page = Page {
            title: &title,
            catalog: &catalog,
            model: &model,
            report: &report,
            checks,
            counts,
            wanted: &wanted,
            left_out,
        };
        let mut bar = Bar::new();
        let written = page.write(&mut programs, &mut |what, done| bar.show(what, done));
        drop(bar);
        let (html, left_out) = written.map_err(|halt| file.failure(halt))?;
        output.write(|out| out.write_all(html.as_bytes()))?;
        left_out.iter().for_each(|line| terminal::say(line));
        if settings.checks != Checks::NONE {
            terminal::say(&report.summary());
        }
        terminal::say(&format!("wrote {} ({})", self.output.display(), size(html.len() as u64)));
        Ok(stopped.unwrap_or(Status::Clean))
    }
}

/// The launches that the user wants, and the first of each kernel.
fn to_count(
    catalog: &Catalog,
    wanted: &[LaunchId],
    left_out: &mut Vec<String>,
) -> Result<Vec<LaunchId>, Halt> {
    let (mut chosen, mut seen) = (wanted.to_vec(), HashSet::new());
    for id in catalog.kept() {
        let Some(Ok(memory)) = catalog.launch(id)?.map(|listed| listed.memory) else { continue };
        if seen.insert(memory.inputs.code) && !wanted.contains(&id) {
            if seen.len() > MAX_COUNTED {
                left_out
                    .push(format!("only the first {MAX_COUNTED} kernels have counts; --launch N adds one"));
                break;
            }
            chosen.push(id);
        }
    }
    Ok(chosen)
}

/// None for a launch that does not run to its end, which the checks explain.
fn count(
    file: &TapeFile,
    catalog: &Catalog,
    programs: &mut Programs,
    (emulator, tools): (&Emulator, &ToolOptions),
    id: LaunchId,
) -> Result<Option<Counts>, Failure> {
    let listed = file.launch(catalog, id.0)?;
    let (Ok(memory), Some(mut session)) = (&listed.memory, tools.load()?) else { return Ok(None) };
    let mut state = match launch_state(programs, &listed, memory, None) {
        Err(Halt::Unsupported(_)) => return Ok(None),
        other => other.map_err(|halt| file.failure(halt))?,
    };
    let completed = session.run(emulator, &mut state, &Control::default(), id.0).completed;
    let results = session.finish();
    if let Some(failure) = results.failures().pop() {
        return Err(Failure::usage(failure));
    }
    let lines = results.tools.into_iter().filter_map(|mut tool| Some((tool.name, tool.kernels.pop()?.lines)));
    Ok(completed.then(|| lines.collect()))
}
