//! `warptape replay`

mod apart;
mod verdict;

use warptape_calls::LaunchId;
use warptape_findings::Checks;
use warptape_relay::Settings;
use warptape_replay::{Device, Halt, Programs, Tolerance, compare, launch_state};
use warptape_report::Report;
use warptape_tape::{Catalog, Listed, Memory};

use super::check::printed;
use crate::options::parse_tolerance;
use crate::status::{Failure, Status};
use crate::supervisor::Supervisor;
use crate::tapes::{self, Selection};
use crate::{loader, options, terminal};
use apart::Apart;
use verdict::{Tally, Verdict};

#[derive(clap::Args)]
pub struct Replay {
    #[command(flatten)]
    selection: Selection,
    /// Where to run. A device runs the tape's code for real: use it only on tapes that you trust
    #[arg(long, value_enum, default_value = "emulator", ignore_case = true)]
    on: Target,
    /// With --on device: its number, or a part of its name or its platform's [default: the recorded one, or
    /// else the first]
    #[arg(long, value_name = "DEVICE")]
    device: Option<String>,
    /// With --on device: run each launch this often, and give the median time
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=1_000_000))]
    repeat: Option<u32>,
    /// Floats may differ by this part of the largest magnitude written; 0 asks for equal bits [default: 1e-5
    /// for float, 1e-13 for double, 4e-3 for half]
    #[arg(long, value_name = "R", value_parser = parse_tolerance)]
    rtol: Option<f64>,
    /// Floats may also differ by this much
    #[arg(long, value_name = "A", value_parser = parse_tolerance, default_value = "0")]
    atol: f64,
    /// The emulator's worker threads; results do not depend on it [default: one for each core]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(..=1024))]
    threads: Option<u16>,
    /// Print the results as JSON
    #[arg(long)]
    json: bool,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Target {
    Emulator,
    Device,
}

enum Runner {
    Emulator(Supervisor),
    Device(Device, Apart),
}

impl Replay {
    pub fn execute(self) -> Result<Status, Failure> {
        if self.on == Target::Emulator && (self.device.is_some() || self.repeat.is_some()) {
            return Err(Failure::usage("--device and --repeat need --on device"));
        }
        let selection = &self.selection;
        let tape = selection.open()?;
        let catalog = tape.catalog().map_err(|error| selection.file.failure(error))?;
        let (count, programs) = (selection.count(&catalog)?, selection.programs(&catalog)?);
        if self.on == Target::Emulator {
            let settings =
                Settings { checks: Checks::NONE, threads: self.threads.unwrap_or(0).into(), seed: 0 };
            return self.run_all(&catalog, programs, Runner::Emulator(Supervisor::new(settings, count)));
        }
        apart::run(&selection.file.path, |apart| {
            let device = self.open_device(&catalog)?;
            terminal::say(&format!("replaying on {}", device.name()));
            self.run_all(&catalog, programs, Runner::Device(device, apart))
        })
    }

    fn open_device(&self, catalog: &Catalog) -> Result<Device, Failure> {
        let file = &self.selection.file;
        let first = self.selection.launch.or(catalog.kept().next().map(|id| id.0));
        let memory =
            first.map(|number| file.launch(catalog, number)).transpose()?.and_then(|it| it.memory.ok());
        let recorded =
            memory.and_then(|memory| catalog.device(memory.inputs.device)).map_or("", |it| &it.name);
        let loader = loader::open().map_err(Failure::incomplete)?;
        Device::open(loader.into(), self.device.as_deref(), recorded).map_err(|halt| file.failure(halt))
    }

    fn run_all(
        &self,
        catalog: &Catalog,
        mut programs: Programs,
        mut runner: Runner,
    ) -> Result<Status, Failure> {
        let selection = &self.selection;
        let (mut report, mut tally) = (Report::default(), Tally::new(self.json));
        for LaunchId(number) in
            catalog.launches().filter(|id| selection.launch.is_none_or(|only| only == id.0))
        {
            let listed = selection.file.launch(catalog, number)?;
            let ran = match &listed.memory {
                Ok(memory) => self.run_one(&mut runner, &mut programs, &listed, memory, &mut report),
                Err(why) if selection.passes_over(catalog, why) => {
                    tally.passed_over += 1;
                    continue;
                }
                Err(why) => Err(Halt::Unsupported(tapes::not_kept(why))),
            };
            let verdict = match ran {
                Err(Halt::Unsupported(why)) => {
                    report.add_unsupported(tapes::gap(&listed, why.clone()));
                    Verdict::unknown(why)
                }
                other => other.map_err(|halt| selection.file.failure(halt))?,
            };
            let text = tally.add(&listed, programs.is_edited(&listed.begun.kernel), &verdict);
            match &runner {
                Runner::Emulator(supervisor) => supervisor.without_bar(|| terminal::print(&text))?,
                Runner::Device(..) => terminal::print(&text)?,
            }
            if runner.stopped().is_some() {
                break;
            }
        }
        let stopped = runner.stopped().unwrap_or(Status::Clean);
        drop(runner);
        selection.shortfall(catalog.tape()).into_iter().for_each(|gap| report.add_unsupported(gap));
        let shown = options::show(&report);
        Ok(tally.conclude(&selection.file.path, self.on == Target::Emulator)?.or(shown).or(stopped))
    }

    fn run_one(
        &self,
        runner: &mut Runner,
        programs: &mut Programs,
        listed: &Listed,
        memory: &Memory,
        report: &mut Report,
    ) -> Result<Verdict, Halt> {
        let tolerance = Tolerance { rtol: self.rtol, atol: self.atol };
        let judge = |programs: &mut Programs, replayed: Vec<&[u8]>| match &memory.after {
            Ok(after) => compare(programs, memory, after, &replayed, tolerance),
            Err(why) => {
                Err(Halt::Unsupported(format!("cannot compare a launch whose results were not kept: {why}")))
            }
        };
        match runner {
            Runner::Emulator(supervisor) => {
                let mut state = launch_state(programs, listed, memory, None)?;
                let outcome = supervisor.run(&mut state, listed.id.0, || None, report);
                if !outcome.printed.is_empty() {
                    supervisor.without_bar(|| terminal::write(&printed(&outcome.printed)));
                }
                if !outcome.completed || !outcome.unsupported.is_empty() {
                    let why = outcome.unsupported.into_iter().next().map(|gap| gap.message);
                    return Ok(Verdict::unknown(why.unwrap_or_else(|| "it did not run to its end".into())));
                }
                let comparison = judge(programs, state.memory.iter().map(|it| &*it.bytes).collect())?;
                Ok(Verdict { comparison: Ok(comparison), times: Vec::new() })
            }
            Runner::Device(device, apart) => {
                let runs = self.repeat.unwrap_or(1);
                let ran = apart.during(listed.id.0, || device.run(programs, listed, memory, runs))?;
                let comparison = judge(programs, ran.after.iter().map(Vec::as_slice).collect())?;
                Ok(Verdict { comparison: Ok(comparison), times: ran.times })
            }
        }
    }
}

impl Runner {
    fn stopped(&self) -> Option<Status> {
        match self {
            Self::Emulator(supervisor) => supervisor.stopped(),
            Self::Device(..) => None,
        }
    }
}
