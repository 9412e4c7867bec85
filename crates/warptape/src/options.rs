//! How to run launches, and the one place where they are run.

use std::cell::RefCell;
use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;

use warptape_checks::{Control, Emulator, Outcome};
use warptape_findings::Checks;
use warptape_launch::LaunchState;
use warptape_replay::{Halt, Programs, Tolerance};
use warptape_report::Suppressions;
use warptape_session::{Driver, Selection};

use crate::tools::Tools;
use crate::{Error, Result};

/// How to check or replay. The defaults are the command's.
///
/// ```
/// use warptape::{Check, Checks, Options};
///
/// let options = Options::new().checks(Checks::DEFAULT.with(Check::Nan)).threads(1);
/// ```
#[derive(Clone, Debug, Default)]
pub struct Options {
    checks: Option<Checks>,
    threads: usize,
    seed: u64,
    tolerance: Tolerance,
    pub(crate) source: Option<Vec<u8>>,
    rules: String,
    interrupt: Interrupt,
    tools: Option<Tools>,
}

/// Stops work from another thread. Its clones are the same switch, and it cannot be switched back.
#[derive(Clone, Debug, Default)]
pub struct Interrupt(Arc<Control>);

impl Interrupt {
    /// Makes a check give what it has found so far, and a replay the verdicts that it has.
    pub fn set(&self) {
        self.0.interrupt.store(true, SeqCst);
    }
}

impl Options {
    /// The defaults.
    pub fn new() -> Self {
        Self::default()
    }

    /// The checks to make. A replay makes none.
    pub fn checks(self, checks: Checks) -> Self {
        Self { checks: Some(checks), ..self }
    }

    /// Worker threads, or 0 for one on each core. Results do not depend on it.
    pub fn threads(self, threads: usize) -> Self {
        Self { threads, ..self }
    }

    /// Picks another legal schedule of the work-items.
    pub fn seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    /// In a replay, floats may differ by this part of the largest magnitude written. 0 asks for equal bits.
    pub fn rtol(mut self, rtol: f64) -> Self {
        self.tolerance.rtol = Some(rtol);
        self
    }

    /// In a replay, floats may also differ by this much.
    pub fn atol(mut self, atol: f64) -> Self {
        self.tolerance.atol = atol;
        self
    }

    /// Runs the kernels of this OpenCL C or PTX in place of the recorded ones.
    pub fn source(self, source: impl Into<Vec<u8>>) -> Self {
        Self { source: Some(source.into()), ..self }
    }

    /// Leaves out the findings that these rules match. They are the text of a file for `--suppress`.
    pub fn suppress(self, rules: impl Into<String>) -> Self {
        Self { rules: rules.into(), ..self }
    }

    /// Lets `interrupt` stop the work.
    pub fn interrupt(self, interrupt: &Interrupt) -> Self {
        Self { interrupt: interrupt.clone(), ..self }
    }

    /// Has `tools` follow each launch.
    pub fn tools(self, tools: &Tools) -> Self {
        Self { tools: Some(tools.clone()), ..self }
    }

    pub(crate) fn programs<'a>(&self, selection: Selection<'a>) -> std::result::Result<Programs<'a>, Halt> {
        match &self.source {
            Some(source) => selection.edited(source.clone(), "the edited source"),
            None => Ok(Programs::new(selection.catalog)),
        }
    }

    pub(crate) fn suppressions(&self) -> Result<Suppressions> {
        let mut rules = Suppressions::default();
        rules
            .read(&self.rules)
            .map_err(|error| Error::Usage(format!("cannot read the suppressions: {error}")))?;
        Ok(rules)
    }

    pub(crate) fn tolerance(&self) -> Result<Tolerance> {
        let Tolerance { rtol, atol } = self.tolerance;
        let is_valid = rtol.into_iter().chain([atol]).all(|it| it.is_finite() && it >= 0.0);
        is_valid
            .then_some(self.tolerance)
            .ok_or_else(|| Error::Usage("a tolerance is a number from 0 up".into()))
    }

    pub(crate) fn settings(&self, checking: bool) -> warptape_checks::Options {
        let checks = if checking { self.checks.unwrap_or(Checks::DEFAULT) } else { Checks::NONE };
        warptape_checks::Options { checks, threads: self.threads, seed: self.seed }
    }

    pub(crate) fn runner(&self, checking: bool) -> Runner<'_> {
        let settings = self.settings(checking);
        let (printed, notices) = Default::default();
        Runner { options: self, settings, emulator: Emulator::new(settings), printed, notices }
    }
}

pub(crate) struct Runner<'a> {
    options: &'a Options,
    settings: warptape_checks::Options,
    emulator: Emulator,
    pub printed: RefCell<Vec<u8>>,
    pub notices: RefCell<Vec<String>>,
}

impl Driver for Runner<'_> {
    fn options(&self) -> warptape_checks::Options {
        self.settings
    }

    fn control(&self) -> &Control {
        &self.options.interrupt.0
    }

    fn emulate(&self, state: &mut LaunchState, number: u64) -> Outcome {
        match &self.options.tools {
            Some(tools) => tools.run(&self.emulator, state, self.control(), number),
            None => self.emulator.run(state, self.control()),
        }
    }

    fn printed(&self, bytes: &[u8]) {
        self.printed.borrow_mut().extend(bytes);
    }

    fn notice(&self, text: &str) {
        self.notices.borrow_mut().push(text.to_owned());
    }
}
