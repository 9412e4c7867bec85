//! Runs launches under a set of tools, and gathers what they report.

use std::sync::{Arc, OnceLock, Weak};

use rustc_hash::FxHashMap;
use warptape_checks::{Control, Emulator, Outcome};
use warptape_engine::{Pace, Run, Stop};
use warptape_findings::Unsupported;
use warptape_ir::ValidModule;
use warptape_launch::{Allocation, LaunchState};

use crate::survey::survey;
use crate::tool::{Callbacks, Failures};
use crate::watcher::{Audience, Watcher};
use crate::weave::{Woven, weave};
use crate::{Counts, Kernel, Launch, Report, Results, Tool, ToolResult};

const LAUNCH_CALLBACKS: [&str; 4] = ["execution begin", "kernel begin", "kernel end", "execution end"];

/// A kernel that tools have been shown. It outlives its module, which may be built again.
struct Known {
    kernel: Arc<Kernel>,
    callbacks: Callbacks,
    counts: Counts,
    launches: u64,
}

/// A kernel's place among the known ones, and its code with hooks or why there is none. Nothing at all if it cannot
/// be emulated in any case.
type Prepared = Option<(usize, Result<Arc<Woven>, String>)>;

/// Tools, and all that they have seen.
pub struct Session {
    tools: Vec<Tool>,
    failures: Failures,
    known: Vec<Known>,
    /// By the module's address, which the weak pointer keeps from being reused, and the kernel's name.
    prepared: FxHashMap<(usize, String), (Weak<ValidModule>, Prepared)>,
    results: Results,
}

impl Session {
    /// A tool whose name is taken is called `NAME#2`.
    pub fn new(mut tools: Vec<Tool>) -> Self {
        let mut uses = FxHashMap::<String, u32>::default();
        for tool in &mut tools {
            let count = *uses.entry(tool.name.clone()).and_modify(|count| *count += 1).or_insert(1);
            if count > 1 {
                tool.name += &format!("#{count}");
            }
        }
        let failures = Failures(tools.iter().map(|_| OnceLock::new()).collect());
        let results = Self::blank(&tools);
        Self { tools, failures, known: Vec::new(), prepared: FxHashMap::default(), results }
    }

    fn blank(tools: &[Tool]) -> Results {
        Results {
            tools: tools.iter().map(|tool| ToolResult::new(&tool.name)).collect(),
            failures: Vec::new(),
        }
    }

    /// Whether a tool has failed.
    pub fn has_failed(&self) -> bool {
        self.failures.0.iter().any(|failure| failure.get().is_some())
    }

    /// Takes the place of [`Emulator::run`] for launch `number`.
    pub fn run(
        &mut self,
        emulator: &Emulator,
        state: &mut LaunchState,
        control: &Control,
        number: u64,
    ) -> Outcome {
        self.run_tracing(emulator, state, (control, false), number)
    }

    /// Takes the place of [`Emulator::run_tracing`].
    pub fn run_tracing(
        &mut self,
        emulator: &Emulator,
        state: &mut LaunchState,
        (control, traces): (&Control, bool),
        number: u64,
    ) -> Outcome {
        let is_watched = self.failures.0.iter().any(|failure| failure.get().is_none());
        let (index, woven) = match is_watched.then(|| self.prepare(&state.launch)).flatten() {
            Some((index, Ok(woven))) => (index, woven),
            unprepared => {
                let mut outcome = emulator.run_tracing(state, control, traces);
                if let Some((_, Err(what))) = unprepared.filter(|_| outcome.completed) {
                    let (message, kernel) =
                        (format!("tools cannot follow {what}"), state.launch.kernel.clone());
                    outcome.unsupported.push(Unsupported {
                        message,
                        kernel: Some(kernel),
                        launch: None,
                        location: None,
                    });
                }
                return outcome;
            }
        };
        let (known, failures, launch) = (&mut self.known[index], &self.failures, state.launch.clone());
        let follow = |run: &mut Run, memory: &mut [Allocation], pace: Pace| {
            let Known { kernel, callbacks, counts: totals, launches } = known;
            let audience =
                Audience { kernel, callbacks, failures, geometry: launch.geometry, launch: number };
            let announce = |points: [usize; 2], run: &Run, memory: &[Allocation], completed| {
                if points.iter().all(|&point| callbacks.at_launch[point].is_empty()) {
                    return;
                }
                let mut counts = woven.counts.clone();
                counts.add(&run.log().counts, &woven.counters);
                let mut seen = Launch::new(number, (kernel, &counts), &launch, (run, memory));
                seen.completed = completed;
                for point in points {
                    for (tool, call) in &callbacks.at_launch[point] {
                        failures.call(*tool, || call(&seen), || audience.place(LAUNCH_CALLBACKS[point]));
                    }
                }
            };
            announce([0, 1], run, memory, false);
            let stop = if callbacks.has_hooks() {
                let tiles = if callbacks.is_serial { 1 } else { pace.threads };
                let mut watchers: Vec<_> = (0..tiles).map(|tile| Watcher::new(&audience, tile)).collect();
                run.observe_tiles(memory, pace, &mut watchers)
            } else {
                run.finish(memory, pace).0
            };
            announce([2, 3], run, memory, stop == Stop::Finished);
            totals.add(&run.log().counts, &woven.counters);
            *launches += 1;
            stop
        };
        emulator.run_shown(state, (control, traces), &woven.program, follow)
    }

    fn prepare(&mut self, launch: &warptape_launch::Launch) -> Prepared {
        let key = (Arc::as_ptr(&launch.module).addr(), launch.kernel.clone());
        if let Some((_, prepared)) = self.prepared.get(&key) {
            return prepared.clone();
        }
        self.prepared.retain(|_, (module, _)| module.strong_count() > 0);
        let prepared = survey(&launch.module, &launch.kernel).map(|survey| {
            let index = self.known.iter().position(|known| known.kernel.id == survey.kernel.id);
            let index = index.unwrap_or_else(|| self.introduce(&launch.module, &survey.kernel));
            let woven = weave(&survey, &self.known[index].callbacks).map(Arc::new);
            if let (Ok(woven), 0) = (&woven, self.known[index].launches) {
                self.known[index].counts = woven.counts.clone();
            }
            (index, woven)
        });
        self.prepared.insert(key, (Arc::downgrade(&launch.module), prepared.clone()));
        prepared
    }

    fn introduce(&mut self, module: &Arc<ValidModule>, kernel: &Arc<Kernel>) -> usize {
        let mut callbacks = Callbacks::new(module.clone(), kernel.clone());
        for (index, tool) in self.tools.iter_mut().enumerate() {
            callbacks.tool = index;
            let place = || format!("at the build of `{}`", kernel.name);
            self.failures.call(index, || (tool.at_build)(kernel, &mut callbacks), place);
        }
        callbacks.program = None;
        self.known.push(Known { kernel: kernel.clone(), callbacks, counts: Counts::default(), launches: 0 });
        self.known.len() - 1
    }

    /// Completes all kernels, and gives what has been reported since the last call, for another session to
    /// [`absorb`](Self::absorb). A kernel that is launched after this is built again.
    pub fn drain(&mut self) -> Results {
        self.prepared.clear();
        for Known { kernel, callbacks, counts, launches } in std::mem::take(&mut self.known) {
            let mut reports: Vec<_> = self.tools.iter().map(|_| Report::new(&kernel)).collect();
            for (tool, call) in callbacks.at_complete {
                let place = || format!("at the completion of `{}`", kernel.name);
                self.failures.call(tool, || call(&kernel, &counts, &mut reports[tool]), place);
            }
            for (result, mut report) in self.results.tools.iter_mut().zip(reports) {
                report.launches = launches;
                result.add(report);
            }
        }
        let mut results = std::mem::replace(&mut self.results, Self::blank(&self.tools));
        results.failures = self.failed().collect();
        results
    }

    /// Adds what a session with the same tools has reported.
    pub fn absorb(&mut self, other: Results) {
        for (mine, theirs) in self.results.tools.iter_mut().zip(other.tools) {
            theirs.kernels.into_iter().for_each(|report| mine.add(report));
        }
        for (name, failure) in other.failures {
            let tool = self.tools.iter().position(|tool| tool.name == name);
            _ = tool.map(|tool| self.failures.0[tool].set(failure));
        }
    }

    /// Completes all kernels and concludes all tools. One that has failed has no result.
    pub fn finish(mut self) -> Results {
        let mut results = self.drain();
        for (index, (tool, result)) in self.tools.iter_mut().zip(&mut results.tools).enumerate() {
            if let Some(conclude) = tool.at_results.take() {
                self.failures.call(index, || conclude(result), || "at its conclusion".into());
            }
        }
        results.failures = self.failed().collect();
        results.tools.retain(|tool| results.failures.iter().all(|failure| failure.0 != tool.name));
        results
    }

    fn failed(&self) -> impl Iterator<Item = (String, String)> {
        let all = self.tools.iter().zip(&self.failures.0);
        all.filter_map(|(tool, failure)| Some((tool.name.clone(), failure.get()?.clone())))
    }
}
