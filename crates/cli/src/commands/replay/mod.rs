//! `warptape replay`

mod apart;
mod verdict;

use warptape_findings::Checks;
use warptape_relay::Settings;
use warptape_replay::{Device, Gpu, Programs, Tolerance};
use warptape_session::emulate;
use warptape_tape::Catalog;

use crate::options::parse_tolerance;
use crate::status::{Failure, Status};
use crate::supervisor::Supervisor;
use crate::tapes::Selection;
use crate::tools::{self, ToolOptions};
use crate::{loader, options, terminal};
use apart::Apart;
use verdict::Tally;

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
    /// for float, 1e-13 for double, 4e-3 for half, 1.6e-2 for bf16]
    #[arg(long, value_name = "R", value_parser = parse_tolerance)]
    rtol: Option<f64>,
    /// Floats may also differ by this much
    #[arg(long, value_name = "A", value_parser = parse_tolerance, default_value = "0")]
    atol: f64,
    /// The emulator's worker threads; results do not depend on it [default: one for each core]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(..=1024))]
    threads: Option<u16>,
    #[command(flatten)]
    tools: ToolOptions,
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
    Device(Real, Apart),
}

enum Real {
    OpenCl(Device),
    Cuda(Box<Gpu>),
}

impl Replay {
    pub fn execute(self) -> Result<Status, Failure> {
        if self.on == Target::Emulator && (self.device.is_some() || self.repeat.is_some()) {
            return Err(Failure::usage("--device and --repeat need --on device"));
        }
        let tools = self.tools.load()?;
        if self.on == Target::Device && tools.is_some() {
            return Err(Failure::usage("tools run on the emulator, not with --on device"));
        }
        let selection = &self.selection;
        let tape = selection.open()?;
        let catalog = tape.catalog().map_err(|error| selection.file.failure(error))?;
        let (count, programs) = (selection.count(&catalog)?, selection.programs(&catalog)?);
        if self.on == Target::Emulator {
            let settings =
                Settings { checks: Checks::NONE, threads: self.threads.unwrap_or(0).into(), seed: 0 };
            let supervisor = Supervisor::new(settings, count).keeping_stdout().with_tools(tools);
            return self.run_all(&catalog, programs, Runner::Emulator(supervisor));
        }
        apart::run(&selection.file.path, |apart| {
            let device = self.open_device(&catalog)?;
            let (name, moves_memory) = match &device {
                Real::OpenCl(device) => (device.name(), false),
                Real::Cuda(gpu) => (gpu.name(), gpu.moves_memory()),
            };
            terminal::say(&format!("replaying on {name}"));
            if moves_memory {
                terminal::warn(
                    "the recorded addresses are taken, so memory is moved, and with it every aligned word that points there",
                );
            }
            self.run_all(&catalog, programs, Runner::Device(device, apart))
        })
    }

    fn open_device(&self, catalog: &Catalog) -> Result<Real, Failure> {
        let file = &self.selection.file;
        let first = self.selection.launch.or(catalog.kept().next().map(|id| id.0));
        let memory =
            first.map(|number| file.launch(catalog, number)).transpose()?.and_then(|it| it.memory.ok());
        let recorded =
            memory.as_ref().and_then(|memory| catalog.device(memory.inputs.device)).map_or("", |it| &it.name);
        let choice = self.device.as_deref();
        let opened = match memory.is_some_and(|memory| memory.cuda.is_some()) {
            true => {
                Gpu::open(catalog, self.selection.launch, choice, recorded).map(|gpu| Real::Cuda(gpu.into()))
            }
            false => Device::open(loader::open().map_err(Failure::incomplete)?.into(), choice, recorded)
                .map(Real::OpenCl),
        };
        opened.map_err(|halt| file.failure(halt))
    }

    fn run_all<'a>(
        &self,
        catalog: &'a Catalog<'a>,
        programs: Programs<'a>,
        mut runner: Runner,
    ) -> Result<Status, Failure> {
        let (file, tolerance) = (&self.selection.file, Tolerance { rtol: self.rtol, atol: self.atol });
        let mut replay = warptape_session::Replay::new(self.selection.of(catalog), programs, tolerance);
        let mut tally = Tally::new(self.json);
        while runner.stopped().is_none() {
            let next = replay.advance(|programs, listed, memory, report| match &mut runner {
                Runner::Emulator(supervisor) => emulate(supervisor, programs, listed, memory, report),
                Runner::Device(device, apart) => {
                    let runs = self.repeat.unwrap_or(1);
                    let run = || match device {
                        Real::OpenCl(device) => device.run(programs, listed, memory, runs),
                        Real::Cuda(gpu) => gpu.run(programs, listed, memory, runs),
                    };
                    apart.during(listed.id.0, run).map(Ok)
                }
            });
            let Some((listed, verdict)) = next.map_err(|halt| file.failure(halt))? else { break };
            let text = tally.add(&listed, &verdict);
            match &runner {
                Runner::Emulator(supervisor) => supervisor.without_bar(|| terminal::print(&text))?,
                Runner::Device(..) => terminal::print(&text)?,
            }
        }
        let stopped = runner.stopped().unwrap_or(Status::Clean);
        let results = match &runner {
            Runner::Emulator(supervisor) => supervisor.finish_tools(),
            Runner::Device(..) => Default::default(),
        };
        let faulted = matches!(&runner, Runner::Device(Real::Cuda(gpu), _) if gpu.has_faulted());
        let stopped = if faulted { Status::Errors } else { stopped };
        drop(runner);
        tally.passed_over = replay.passed_over;
        let shown = options::show(&replay.report);
        let judged = tally.conclude(&file.path, self.on == Target::Emulator, &results)?;
        Ok(judged.or(shown).or(stopped).or(tools::status(&results)))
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
