//! An open file, and what is done with all of its launches.

use std::fmt;
use std::path::Path;
use std::sync::{Arc, Mutex, PoisonError};

use serde::de::DeserializeOwned;
use warptape_launch::Allocation;
use warptape_model::{Model, Query, Wrappers};
use warptape_replay::Halt;
use warptape_session::{Builder, Driver, Replay, Selection, Shard, emulate};
use warptape_tape::Catalog;

use crate::{Error, Launch, Options, Report, Result, Verdict, model};

/// A recorded run, or an Ocelot checkpoint. Its clones share one open file, and threads may share it.
///
/// Nothing in the file is trusted, and emulating it reads no other file.
#[derive(Clone)]
pub struct Tape(Arc<Shared>);

struct Shared {
    tape: Arc<warptape_tape::Tape>,
    name: String,
    model: Mutex<Option<Model>>,
}

impl Tape {
    /// Opens a tape or a checkpoint, which it tells apart by their content. It reads none of a tape's memory.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        let name = path.as_ref().display().to_string();
        let tape = warptape_session::open(path.as_ref()).map_err(|halt| Error::of(halt, &name))?;
        Ok(Self::new(tape, name))
    }

    pub(crate) fn new(tape: warptape_tape::Tape, name: String) -> Self {
        Self(Arc::new(Shared { tape: tape.into(), name, model: Mutex::default() }))
    }

    /// The recorded program and its arguments.
    pub fn command(&self) -> &[String] {
        &self.0.tape.about().command
    }

    /// What `warptape info FILE TOPIC --json` prints. An empty topic gives the summary.
    pub fn info(&self, topic: &str) -> Result<String> {
        let query = Query::parse(&Vec::from_iter(topic.split_whitespace())).map_err(Error::Usage)?;
        let mut model = self.0.model.lock().unwrap_or_else(PoisonError::into_inner);
        let model = match &mut *model {
            Some(model) => model,
            None => {
                let builder =
                    Builder::new(Wrappers::from_env().map_err(|why| Error::Usage(why.to_string()))?, true);
                model.insert(builder.of_tape(&self.0.tape).map_err(|error| self.error(error))?)
            }
        };
        model.json(&query).map_err(Error::Usage)
    }

    fn list<T: DeserializeOwned>(&self, topic: &str) -> Result<Vec<T>> {
        let unreadable = |error| Error::Unsupported(format!("cannot list the {topic}: {error}"));
        serde_json::from_str(&self.info(topic)?).map_err(unreadable)
    }

    /// In order of creation.
    pub fn programs(&self) -> Result<Vec<model::Program>> {
        self.list("programs")
    }

    /// In order of creation.
    pub fn kernels(&self) -> Result<Vec<model::Kernel>> {
        self.list("kernels")
    }

    /// In order of creation.
    pub fn buffers(&self) -> Result<Vec<model::Buffer>> {
        self.list("buffers")
    }

    /// In the order in which their calls returned.
    pub fn events(&self) -> Result<Vec<model::Event>> {
        self.list("events")
    }

    /// In order, with those whose memory was not kept.
    pub fn launches(&self) -> Result<Vec<Launch>> {
        self.catalog()?.launches().map(|id| self.launch(id.0)).collect()
    }

    /// They are numbered from 1.
    pub fn launch(&self, number: u64) -> Result<Launch> {
        let listed = warptape_session::listed(&self.catalog()?, number, &self.0.name);
        Ok(Launch::new(self.clone(), listed.map_err(|halt| self.error(halt))?))
    }

    /// Checks the calls and every launch, as `warptape check` does.
    pub fn check(&self, options: &Options) -> Result<Report> {
        Ok(self.check_some(None, None, options)?.0)
    }

    /// Checks part `index` of `count`, from 1. [`Report::merge`] joins the parts' reports.
    pub fn check_shard(&self, index: u32, count: u32, options: &Options) -> Result<Report> {
        Ok(self.check_some(None, Some(Shard::new(index, count).map_err(Error::Usage)?), options)?.0)
    }

    /// Runs every launch again on the emulator, and compares its results with the recorded ones. Launches that
    /// the recording's filters left out have no verdict. If the tape ended before its program, one that is not
    /// compared stands for the rest.
    pub fn replay(&self, options: &Options) -> Result<Vec<Verdict>> {
        self.replay_some(None, options)
    }

    /// For the Python package's debugger. It is no part of this crate's interface.
    #[doc(hidden)]
    pub fn reel(&self, launch: Option<u64>, options: &Options) -> warptape_debugger::Reel {
        let source = options.source.clone().map(|source| (source, "the source".to_owned()));
        let (tape, name) = (self.0.tape.clone(), self.0.name.clone());
        warptape_debugger::Reel { tape, name, launch, source, options: options.settings(true) }
    }

    pub(crate) fn check_some(
        &self,
        launch: Option<u64>,
        shard: Option<Shard>,
        options: &Options,
    ) -> Result<(Report, Option<Vec<Allocation<'static>>>)> {
        let (catalog, rules, runner) = (self.catalog()?, options.suppressions()?, options.runner(true));
        let selection = Selection { catalog: &catalog, launch };
        self.0.tape.shortfall().into_iter().for_each(|text| runner.notice(text));
        let checked = options
            .programs(selection)
            .and_then(|mut programs| warptape_session::check(selection, shard, &mut programs, &runner));
        let mut checked = checked.map_err(|halt| self.error(halt))?;
        checked.report.suppress(&rules);
        let report =
            Report { inner: checked.report, printed: runner.printed.take(), notices: runner.notices.take() };
        Ok((report, checked.results))
    }

    pub(crate) fn replay_some(&self, launch: Option<u64>, options: &Options) -> Result<Vec<Verdict>> {
        let (catalog, runner) = (self.catalog()?, options.runner(false));
        let selection = Selection { catalog: &catalog, launch };
        let programs = options.programs(selection).map_err(|halt| self.error(halt))?;
        let (mut replay, mut verdicts) = (Replay::new(selection, programs, options.tolerance()?), Vec::new());
        while !runner.is_interrupted() {
            let next = replay.advance(|programs, listed, memory, report| {
                emulate(&runner, programs, listed, memory, report)
            });
            let Some((_, inner)) = next.map_err(|halt| self.error(halt))? else { break };
            verdicts.push(Verdict { inner, printed: runner.printed.take() });
        }
        if let Some(gap) = selection.shortfall() {
            let launch = catalog.launches().next_back().map_or(1, |last| last.0.saturating_add(1));
            let (kernel, edited, times) = Default::default();
            let inner =
                warptape_session::Verdict { launch, kernel, edited, comparison: Err(gap.message), times };
            verdicts.push(Verdict { inner, printed: Vec::new() });
        }
        Ok(verdicts)
    }

    pub(crate) fn file(&self) -> &warptape_tape::Tape {
        &self.0.tape
    }

    pub(crate) fn catalog(&self) -> Result<Catalog<'_>> {
        self.0.tape.catalog().map_err(|error| self.error(error))
    }

    pub(crate) fn error(&self, halt: impl Into<Halt>) -> Error {
        Error::of(halt, &self.0.name)
    }
}

impl fmt::Debug for Tape {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_tuple("Tape").field(&self.0.name).finish()
    }
}
