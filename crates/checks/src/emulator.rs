//! Runs one launch as often as its checks need.

use std::time::Duration;

use warptape_engine::{EventKind, Pace, Run, Setup, Stop, Waiting};
use warptape_findings::{Check, Whereabouts};
use warptape_launch::LaunchState;

use crate::kernels::Kernels;
use crate::race::Detector;
use crate::scene::{Scene, unsupported};
use crate::{Control, Options, Outcome, barrier, memory};

/// Starting a thread costs about 50 µs, so a launch has to outlast twice that to get any.
const WARM_UP: Duration = Duration::from_micros(100);
/// More workers than this would only wait for each other.
const MAX_THREADS: usize = 256;

/// Runs launches, and keeps their kernels compiled for as long as their modules live.
pub struct Emulator {
    options: Options,
    warm_up: Duration,
    kernels: Kernels,
}

impl Emulator {
    pub fn new(mut options: Options) -> Self {
        if options.threads == 0 {
            options.threads = std::thread::available_parallelism().map_or(1, usize::from);
        }
        options.threads = options.threads.min(MAX_THREADS);
        Self { options, warm_up: WARM_UP, kernels: Kernels::default() }
    }

    /// Uses all its threads even for the shortest launch. That is slower, and changes no result.
    pub fn eager(self) -> Self {
        Self { warm_up: Duration::ZERO, ..self }
    }

    /// A state that does not fit its kernel is reported as unsupported.
    pub fn run(&self, state: &mut LaunchState, control: &Control) -> Outcome {
        let LaunchState { launch, memory } = state;
        let refused = |gap| Outcome { unsupported: vec![gap], ..Outcome::default() };
        let program = match self.kernels.get(launch) {
            Ok(program) => program,
            Err(gap) => return refused(*gap),
        };
        let screens = self.options.checks.has(Check::Race);
        let setup = Setup { seed: self.options.seed, screens, ..Setup::default() };
        let start = match Run::new(program.clone(), launch, memory, setup) {
            Ok(run) => run,
            Err(gap) => {
                return refused(unsupported(&program.module().debug, &launch.kernel, &gap.what, gap.site));
            }
        };
        let (Control { interrupt, groups_done }, module) = (control, program.module());
        let pace = Pace { threads: self.options.threads, warm_up: self.warm_up, interrupt, groups_done };
        let mut run = start.clone();
        let (mut stop, rewind) = run.finish(memory, pace);

        // The launch is deterministic, so each run leaves the same memory and the same log.
        let mut races = Vec::new();
        if !run.log().suspects.is_empty() && !matches!(stop, Stop::Interrupted(_)) {
            let mut detector =
                Detector::new(&module.functions[module.kernels[0].function], run.log().suspects.clone());
            loop {
                rewind.restore(memory);
                run = start.clone();
                stop = run.observe(memory, pace, &mut detector);
                if !detector.wants_more() || matches!(stop, Stop::Interrupted(_)) {
                    break;
                }
                detector.turn_page();
            }
            races = detector.findings(&Scene { launch, module, run: &run });
        }
        for (index, allocation) in memory.iter_mut().enumerate() {
            allocation.defined.define(run.written(index));
        }
        let mut outcome = self.conclude(&Scene { launch, module, run: &run }, stop);
        // A race can be the cause of any other finding, so it comes first.
        outcome.findings.splice(..0, races);
        outcome
    }

    fn conclude(&self, scene: &Scene, stop: Stop) -> Outcome {
        let (log, checks) = (scene.run.log(), self.options.checks);
        let mut outcome =
            Outcome { printed: log.printed.clone(), completed: stop == Stop::Finished, ..Outcome::default() };
        let gap = |what: &str, site| unsupported(&scene.module.debug, &scene.launch.kernel, what, site);
        for event in &log.events {
            if checks.has(Check::Memory) {
                outcome.findings.extend(memory::finding(scene, event));
            }
            if checks.has(Check::Barrier) {
                outcome.findings.extend(barrier::divergence(scene, event));
            }
            if let EventKind::Unprintable(what) = event.kind {
                outcome.unsupported.push(gap(what, Some(event.site)));
            }
        }
        match stop {
            Stop::Finished | Stop::OutOfFuel => {}
            Stop::Unsupported(stopped) => outcome.unsupported.push(gap(&stopped.what, stopped.site)),
            // Whichever checks are on: the only other choice is to hang.
            Stop::Deadlock => outcome.findings.extend(barrier::deadlock(scene)),
            Stop::Interrupted(places) => {
                let place = |waiting: Waiting| Whereabouts {
                    location: scene.location(waiting.site),
                    first: scene.work_item(waiting.first),
                    count: waiting.count,
                };
                outcome.interrupted = places.into_iter().map(place).collect();
            }
        }
        outcome
    }
}
