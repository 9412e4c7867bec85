//! Runs one launch as often as its checks need.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use warptape_engine::{
    Event, EventKind, Pace, Program, Region, Rewind, Run, Setup, Stop, Undefined, Waiting,
};
use warptape_findings::{Check, Checks, Finding, Whereabouts};
use warptape_launch::{Allocation, Arg, LaunchState, Surroundings};
use warptape_passes::Probe;

use crate::follow::{Followed, Leads, follow};
use crate::kernels::{Kernel, Kernels, Variant};
use crate::overflow::Wraps;
use crate::race::{Detector, has_flights};
use crate::rehearsal::{Gap, Stage, begin, stand_in};
use crate::scene::{Scene, unsupported};
use crate::{Control, Options, Outcome, barrier, cluster, heap, image, memory, nan, order, uninit};

/// Starting a thread costs about 50 µs, so a launch has to outlast twice that to get any.
const WARM_UP: Duration = Duration::from_micros(100);
/// More workers than this would only wait for each other.
pub const MAX_THREADS: usize = 256;

/// Runs launches, and keeps their kernels compiled for as long as their modules live.
pub struct Emulator {
    options: Options,
    warm_up: Duration,
    kernels: Kernels,
    keeps: Option<Keeps>,
}

type Keeps = Box<dyn Fn(&[Finding], u64) -> bool + Send + Sync>;

impl Emulator {
    pub fn new(mut options: Options) -> Self {
        if options.threads == 0 {
            options.threads = std::thread::available_parallelism().map_or(1, usize::from);
        }
        options.threads = options.threads.min(MAX_THREADS);
        Self { options, warm_up: WARM_UP, kernels: Kernels::default(), keeps: None }
    }

    /// Gives [`Outcome::inputs`] where `wanted` holds for a launch's findings and the size of its memory, and the
    /// checks have kept what it overwrote.
    pub fn keeping(self, wanted: impl Fn(&[Finding], u64) -> bool + Send + Sync + 'static) -> Self {
        Self { keeps: Some(Box::new(wanted)), ..self }
    }

    /// Uses all its threads even for the shortest launch. That is slower, and changes no result.
    pub fn eager(self) -> Self {
        Self { warm_up: Duration::ZERO, ..self }
    }

    /// A state that does not fit its kernel is reported as unsupported.
    pub fn run(&self, state: &mut LaunchState, control: &Control) -> Outcome {
        self.run_tracing(state, control, false)
    }

    /// Runs a launch on one thread and under no check, or says why it did not run to its end.
    pub fn follow(
        &self,
        state: &mut LaunchState,
        leads: Leads,
        control: &Control,
    ) -> Result<Followed, String> {
        let Control { interrupt, groups_done } = control;
        let pace = Pace { threads: 1, warm_up: self.warm_up, interrupt, groups_done };
        follow(&self.kernels.get(&state.launch), state, leads, pace)
    }

    /// With `traces`, it also gives [`Outcome::touched`].
    pub fn run_tracing(&self, state: &mut LaunchState, control: &Control, traces: bool) -> Outcome {
        let mut rewind = None;
        let mut outcome = self.check(state, control, traces, &mut rewind);
        let bytes = || state.memory.iter().map(|allocation| allocation.bytes.len() as u64).sum();
        let rewind =
            rewind.filter(|_| self.keeps.as_ref().is_some_and(|wanted| wanted(&outcome.findings, bytes())));
        outcome.inputs = rewind.map(|rewind| crate::Inputs(inputs(&state.memory, &rewind)));
        outcome
    }

    /// `kept` gets what the launch overwrote, if that was kept.
    fn check(
        &self,
        state: &mut LaunchState,
        control: &Control,
        traces: bool,
        kept: &mut Option<Rewind>,
    ) -> Outcome {
        let Options { checks, threads, seed } = self.options;
        let (kernel, Control { interrupt, groups_done }) = (self.kernels.get(&state.launch), control);
        let pace = Pace { threads, warm_up: self.warm_up, interrupt, groups_done };
        let runs_again = [Check::Uninit, Check::Nan, Check::Overflow, Check::Order];
        let setup = Setup {
            seed,
            is_last: true,
            traces,
            undefined: if checks.has(Check::Uninit) { Undefined::Track } else { Undefined::Ignore },
            screens: checks.has(Check::Race),
            rewinds: runs_again.iter().any(|&check| checks.has(check)) || kernel.wants_rewind(&state.memory),
        };
        let performance = match Performance::give(&kernel, state, setup, pace) {
            Ok(performance) => performance,
            Err(gap) => return Outcome { unsupported: vec![*gap], ..Outcome::default() },
        };
        let Performance { variant, run, stop, rewind, races } = performance;
        let LaunchState { launch, memory } = state;
        for (index, allocation) in memory.iter_mut().enumerate() {
            match run.written(index) {
                written if written.is_empty() => {}
                _ if checks.has(Check::Uninit) && stop == Stop::Finished => allocation.defined.compact(),
                written => allocation.defined.define(written),
            }
        }

        let scene = Scene { launch, module: variant.program.module(), run: &run };
        let is_astray = |event: &Event| matches!(event.kind, EventKind::OutOfBounds(_));
        let wants_wraps = checks.has(Check::Overflow)
            || checks.has(Check::Memory) && run.log().events.iter().any(is_astray);
        let rehearses = wants_wraps || checks.has(Check::Nan) || checks.has(Check::Order);
        let rewind = (setup.rewinds || setup.screens).then(|| &*kept.insert(rewind));
        let mut stage = (rehearses && !matches!(stop, Stop::Interrupted(_)))
            .then(|| Stage::new(&scene, &kernel, memory, rewind, (seed, pace)));
        let wraps = stage.as_mut().filter(|_| wants_wraps).map(Wraps::find).transpose();

        let mut outcome = self.conclude(&scene, stop, wraps.as_ref().ok().and_then(Option::as_ref));
        // A race can be the cause of any other finding, and an undefined value of any but a race.
        outcome.findings.splice(..0, uninit::findings(&scene, &races));
        outcome.findings.splice(..0, races);
        crate::libraries::excuse(&mut outcome.findings);
        let Some(stage) = &mut stage else { return outcome };
        let warnings = [
            checks
                .has(Check::Overflow)
                .then(|| wraps.map(|wraps| wraps.iter().flat_map(Wraps::findings).collect())),
            checks.has(Check::Nan).then(|| nan::findings(stage)),
            (checks.has(Check::Order) && outcome.completed)
                .then(|| order::findings(stage, &scene, &variant.program)),
        ];
        for warnings in warnings.into_iter().flatten() {
            match warnings {
                Ok(findings) => outcome.findings.extend(findings),
                Err(gap) => outcome.unsupported.push(*gap),
            }
        }
        outcome
    }

    /// As [`Self::run_tracing`], and `show` takes one run of `program`, the kernel with hooks or counters, to its
    /// end. Without checks that is the only run. With them it works on a copy of memory, so that they find the same.
    pub fn run_shown(
        &self,
        state: &mut LaunchState,
        (control, traces): (&Control, bool),
        program: &Arc<Program>,
        show: impl FnOnce(&mut Run, &mut [Allocation], Pace) -> Stop,
    ) -> Outcome {
        let Options { checks, threads, seed } = self.options;
        let Control { interrupt, groups_done } = control;
        let pace = Pace { threads, warm_up: self.warm_up, interrupt, groups_done };
        let mut run = match begin(program, &state.launch, &state.memory, Setup { seed, ..Setup::default() }) {
            Ok(run) => run,
            Err(gap) => {
                let mut outcome = self.run_tracing(state, control, traces);
                outcome.unsupported.extend(outcome.completed.then_some(*gap));
                return outcome;
            }
        };
        let stop = if checks == Checks::NONE && !traces {
            let stop = show(&mut run, &mut state.memory, pace);
            for (index, allocation) in state.memory.iter_mut().enumerate() {
                allocation.defined.define(run.written(index));
            }
            stop
        } else {
            let copies =
                state.memory.iter_mut().enumerate().map(|(index, real)| stand_in(&run, index, real).0);
            let mut copies: Vec<_> = copies.collect();
            let stop = show(&mut run, &mut copies, pace);
            drop(copies);
            if !matches!(stop, Stop::Interrupted(_)) {
                return self.run_tracing(state, control, traces);
            }
            stop
        };
        self.conclude(&Scene { launch: &state.launch, module: program.module(), run: &run }, stop, None)
    }

    fn conclude(&self, scene: &Scene, stop: Stop, wraps: Option<&Wraps>) -> Outcome {
        let (log, checks) = (scene.run.log(), self.options.checks);
        let mut outcome =
            Outcome { printed: log.printed.clone(), completed: stop == Stop::Finished, ..Outcome::default() };
        if outcome.completed && scene.run.setup().traces {
            let touched = |arg: &Arg| arg.view().map(|view| log.trace.within(view)).unwrap_or_default();
            let Surroundings { buffers, variables, .. } = &scene.launch.surroundings;
            let others =
                buffers.iter().chain(variables.iter().map(|it| &it.1)).map(|view| log.trace.within(view));
            outcome.touched = Some(scene.launch.args.iter().map(touched).chain(others).collect());
        }
        let gap = |what: &str, site| unsupported(&scene.module.debug, &scene.launch.kernel, what, site);
        for event in &log.events {
            outcome.asserted |= matches!(event.kind, EventKind::Asserted(..));
            outcome.trapped |= matches!(event.kind, EventKind::Trap);
            if checks.has(Check::Memory)
                && let Some(mut finding) = [cluster::finding, heap::finding, image::finding, memory::finding]
                    .into_iter()
                    .find_map(|word| word(scene, event))
                && !uninit::explains(scene, event)
            {
                wraps.inspect(|wraps| wraps.explain(event, &mut finding));
                outcome.findings.push(finding);
            }
            if checks.has(Check::Barrier) {
                outcome.findings.extend(barrier::divergence(scene, event));
            }
            if let EventKind::Unprintable(what) = event.kind {
                outcome.unsupported.push(gap(what, Some(event.site)));
            }
        }
        match stop {
            Stop::Finished | Stop::OutOfFuel | Stop::Paused => {}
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

/// A copy of memory as it was before a launch.
fn inputs(memory: &[Allocation], rewind: &Rewind) -> Vec<Allocation<'static>> {
    let copy = |allocation: &Allocation| {
        let mut copy =
            Allocation { address: allocation.address, ..Allocation::owned(allocation.bytes.to_vec()) };
        *copy.defined = (*allocation.defined).clone();
        // What has become wholly defined has no bits to put the old ones back in.
        copy.defined.bits_mut();
        copy
    };
    let mut inputs: Vec<_> = memory.iter().map(copy).collect();
    rewind.restore(&mut inputs);
    inputs.iter_mut().for_each(|allocation| allocation.defined.compact());
    inputs
}

/// The run whose results the user gets.
struct Performance {
    variant: Arc<Variant>,
    run: Run,
    stop: Stop,
    rewind: Rewind,
    races: Vec<Finding>,
}

impl Performance {
    /// The launch is deterministic, so each run that it takes leaves the same bytes.
    fn give(kernel: &Kernel, state: &mut LaunchState, setup: Setup, pace: Pace) -> Result<Self, Gap> {
        let LaunchState { launch, memory } = state;
        let probe = (setup.undefined == Undefined::Track).then_some(Probe::Trusting);
        let variant = kernel.variant(launch, probe)?;
        let start = begin(&variant.program, launch, memory, setup)?;
        let mut run = start.clone();
        let (mut stop, rewind) = run.finish(memory, pace);
        let is_over = !matches!(stop, Stop::Interrupted(_));
        if is_over && variant.probe == Some(Probe::Trusting) && run.log().read_undefined {
            kernel.needs_tracking.store(true, Relaxed);
            rewind.restore(memory);
            drop(rewind);
            return Self::give(kernel, state, setup, pace);
        }

        let (module, mut races) = (variant.program.module(), Vec::new());
        let (function, mut suspects) =
            (&module.functions[module.kernels[0].function], run.log().suspects.clone());
        // The screen takes a barrier to order every access before it.
        suspects.extend((setup.screens && has_flights(function)).then_some(Region::Local));
        if is_over && !suspects.is_empty() {
            let mut detector = Detector::new(function, launch.clusters(), suspects);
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
        Ok(Self { variant, run, stop, rewind, races })
    }
}
