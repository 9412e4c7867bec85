//! What the debugger takes from a tape: launches, findings, the model, and who wrote a buffer between launches.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

use warptape_calls::{
    Action, Backing, BufferId, Call, Consumer, LaunchId, MapAccess, Op, Place, Record, SiteId, Span,
};
use warptape_checks::{Control, Emulator, Options, Outcome};
use warptape_findings::{Finding, Location};
use warptape_launch::LaunchState;
use warptape_model::{Model, Names, Wrappers};
use warptape_replay::{Halt, Programs, host_location, launch_state};
use warptape_session::{Builder, Driver, Selection, Shard, check, listed, not_kept};
use warptape_tape::{Argument, Catalog, Region, Shape, Tape};

use crate::error::{Error, Result, refuse};

/// A tape, and how to run it.
pub struct Reel {
    pub tape: Arc<Tape>,
    /// What the user calls it.
    pub name: String,
    /// The launch to start in, whose findings alone are then numbered.
    pub launch: Option<u64>,
    /// An edited source, and its name.
    pub source: Option<(Vec<u8>, String)>,
    pub options: Options,
}

/// A launch at its start, with the buffer that owns each of its allocations and where in that they start.
pub struct Loaded {
    pub state: LaunchState<'static>,
    /// Each one's buffer, and where it starts in that. The rows of an image that is made from a buffer may lie elsewhere,
    /// and no call names the heap.
    pub regions: Vec<(BufferId, Option<u64>)>,
}

/// Something that may have written bytes of a buffer.
pub enum Writer {
    Launch(u64),
    /// With what the call did, as it completes "was ...".
    Host(&'static str, String, Option<Location>),
    /// From these bytes of another buffer.
    Copy(String, Option<Location>, BufferId, Range<u64>),
}

impl From<Halt> for Error {
    fn from(halt: Halt) -> Self {
        match halt {
            Halt::Tape(error) => error.into(),
            Halt::Unsupported(why) => Self::Incomplete(why),
            Halt::Usage(why) => Self::Usage(why),
        }
    }
}

impl From<warptape_tape::Error> for Error {
    fn from(error: warptape_tape::Error) -> Self {
        Self::Usage(format!("cannot read the tape: {error}"))
    }
}

impl Reel {
    fn programs<'a>(&self, catalog: &'a Catalog<'a>) -> Result<Programs<'a>> {
        let Some((source, name)) = &self.source else { return Ok(Programs::new(catalog)) };
        Ok(Selection { catalog, launch: self.launch }.edited(source.clone(), name)?)
    }

    pub(crate) fn first_launch(&self) -> Result<u64> {
        let catalog = self.tape.catalog()?;
        let first = catalog.kept().next().or(catalog.launches().next()).map(|id| id.0);
        self.launch.or(first).map_or_else(|| refuse!("{} has no launches", self.name), Ok)
    }

    pub(crate) fn load(&self, number: u64) -> Result<Loaded> {
        let catalog = self.tape.catalog()?;
        let listed = listed(&catalog, number, &self.name)?;
        let memory = listed.memory.as_ref().map_err(not_kept)?;
        let mut state = launch_state(&mut self.programs(&catalog)?, &listed, memory, None)?;
        let mut names = Names::new(Wrappers::from_env().map_err(Error::Usage)?);
        self.tape.play(&mut names)?;
        state.launch.name_buffers(|_, view| Some(names.buffer(BufferId(view.number?))?.to_owned()));
        let place = |(index, region): (usize, &Region)| {
            let is_borrowed = |arg: &Argument| match arg {
                Argument::Memory(view) => view.region as usize == index && view.buffer != region.buffer,
                _ => false,
            };
            let has_rows = matches!(region.shape, Shape::Image(image) if image.extent[1] > 1);
            let is_repacked = has_rows && memory.inputs.args.iter().any(is_borrowed);
            let is_heap = memory.cuda.as_ref().is_some_and(|cuda| cuda.heap == Some(index as u32));
            (region.buffer, (!is_repacked && !is_heap).then_some(region.offset))
        };
        Ok(Loaded { state, regions: memory.inputs.regions.iter().enumerate().map(place).collect() })
    }

    /// As `check` numbers them.
    /// `with_past` also runs the earlier launches that may have left a chosen launch's bytes undefined.
    pub(crate) fn findings(&self, control: &Control, with_past: bool) -> Result<Vec<Finding>> {
        let catalog = self.tape.catalog()?;
        let place = catalog.kept().position(|id| Some(id.0) == self.launch).filter(|_| with_past);
        let shard = place.and_then(|place| Shard::new(place as u32 + 1, catalog.kept().count() as u32).ok());
        let driver = Silent { emulator: Emulator::new(self.options), options: self.options, control };
        let selection = Selection { catalog: &catalog, launch: self.launch.filter(|_| shard.is_none()) };
        let checked = check(selection, shard, &mut self.programs(&catalog)?, &driver)?;
        if driver.is_interrupted() {
            Err(Error::Interrupted)
        } else {
            Ok(checked.report.findings().into_iter().cloned().collect())
        }
    }

    /// Bytes of a buffer as the tape has them before a launch, or after it.
    pub(crate) fn recorded(
        &self,
        launch: u64,
        is_after: bool,
        buffer: BufferId,
        bytes: &Range<u64>,
    ) -> Option<Vec<u8>> {
        let memory = self.tape.catalog().ok()?.launch(LaunchId(launch)).ok()??.memory.ok()?;
        let within = |(index, region): (usize, &Region)| {
            let [start, end] = [bytes.start, bytes.end].map(|at| at.checked_sub(region.offset));
            let content = if is_after { memory.after.as_ref().ok()?[index] } else { region.before };
            Some(self.tape.read(content).ok()?.get(start? as usize..end? as usize)?.to_vec())
        };
        let regions = memory.inputs.regions.iter().enumerate();
        regions.filter(|(_, it)| it.buffer == buffer && !matches!(it.shape, Shape::Image(_))).find_map(within)
    }

    pub(crate) fn model(&self) -> Result<Model> {
        Ok(Builder::new(Wrappers::from_env().map_err(Error::Usage)?, true).of_tape(&self.tape)?)
    }

    /// What may have written bytes of a buffer before a launch, or before the call that an earlier answer ended
    /// with: from the latest back to the first that is sure to have, each with its place among the calls.
    pub(crate) fn writers(
        &self,
        before: Before,
        buffer: BufferId,
        bytes: Range<u64>,
    ) -> Result<Vec<(u64, Writer)>> {
        let catalog = self.tape.catalog()?;
        let mut search = Search {
            catalog: &catalog,
            before,
            buffer,
            bytes,
            calls: 0,
            is_over: false,
            roots: HashMap::new(),
            found: Vec::new(),
        };
        self.tape.play(&mut search)?;
        search.found.reverse();
        Ok(search.found)
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Before {
    Launch(u64),
    Call(u64),
}

struct Search<'a> {
    catalog: &'a Catalog<'a>,
    before: Before,
    buffer: BufferId,
    bytes: Range<u64>,
    calls: u64,
    is_over: bool,
    /// For each sub-buffer, the buffer that owns its bytes and where they start.
    roots: HashMap<BufferId, (BufferId, u64)>,
    found: Vec<(u64, Writer)>,
}

impl Search<'_> {
    fn root(&self, buffer: BufferId) -> (BufferId, u64) {
        self.roots.get(&buffer).copied().unwrap_or((buffer, 0))
    }

    /// The place of the first wanted byte within a span: in its row, its row and its slice.
    fn position(&self, buffer: BufferId, span: &Span) -> Option<[u64; 3]> {
        let (root, start) = self.root(buffer);
        let mut rest =
            self.bytes.start.checked_sub(start)?.checked_sub(span.offset).filter(|_| root == self.buffer)?;
        let mut position = [0; 3];
        for axis in [2, 1].into_iter().filter(|&axis| span.extent[axis] > 1) {
            position[axis] = rest.checked_div(span.pitch[axis - 1])?;
            rest %= span.pitch[axis - 1];
        }
        position[0] = rest;
        (0..3).all(|axis| position[axis] < span.extent[axis]).then_some(position)
    }

    fn place(&self, site: SiteId) -> Option<Location> {
        host_location(self.catalog, site).ok().flatten()
    }

    fn writer(&self, call: &Call) -> Option<Writer> {
        let host = |what| Some(Writer::Host(what, call.function.to_string(), self.place(call.site)));
        let action = match &call.op {
            Op::Enqueue(command) => &command.action,
            Op::CreateBuffer(buffer) if buffer.id == self.buffer => {
                return match buffer.backing {
                    Backing::Fresh => host("not written since it was allocated"),
                    Backing::Variable { .. } => host("initialised"),
                    _ => host("uploaded"),
                };
            }
            _ => return None,
        };
        match action {
            Action::Copy { from, to: Place::Buffer { buffer, span }, .. } => {
                match (self.position(*buffer, span)?, from) {
                    (_, Place::Host { .. }) => host("uploaded"),
                    ([x, y, z], Place::Buffer { buffer, span }) => {
                        let (root, start) = self.root(*buffer);
                        let steps = [
                            span.offset,
                            x,
                            y.saturating_mul(span.pitch[0]),
                            z.saturating_mul(span.pitch[1]),
                        ];
                        let first = steps.into_iter().fold(start, u64::saturating_add);
                        let bytes = first..first.saturating_add(self.bytes.end - self.bytes.start);
                        Some(Writer::Copy(call.function.to_string(), self.place(call.site), root, bytes))
                    }
                }
            }
            Action::Fill { buffer, span, .. } => self.position(*buffer, span).and_then(|_| host("filled")),
            Action::Map { buffer, span, access: MapAccess::ReadWrite | MapAccess::Replace, .. } => {
                self.position(*buffer, span).and_then(|_| host("mapped for the host to write"))
            }
            Action::Opaque(buffers) if buffers.iter().any(|&it| self.root(it).0 == self.buffer) => {
                host("handed to other code")
            }
            Action::Launch(launch) => {
                let mut reached = launch
                    .args
                    .iter()
                    .flatten()
                    .filter_map(|arg| arg.buffer())
                    .chain(launch.indirect.iter().copied());
                reached.any(|it| self.root(it).0 == self.buffer).then_some(Writer::Launch(launch.id.0))
            }
            _ => None,
        }
    }
}

impl Consumer for Search<'_> {
    fn record(&mut self, record: &Record) {
        let Record::Call(call) = record else { return };
        self.calls += 1;
        self.is_over |= self.before == Before::Call(self.calls)
            || !call.failed()
                && call.launch().is_some_and(|launch| self.before == Before::Launch(launch.id.0));
        if self.is_over || call.failed() {
            return;
        }
        if let Op::CreateBuffer(buffer) = &call.op
            && let Backing::Part { parent, offset } = buffer.backing
        {
            let (root, start) = self.root(parent);
            self.roots.insert(buffer.id, (root, start.saturating_add(offset)));
        }
        if let Some(writer) = self.writer(call) {
            if !matches!(writer, Writer::Launch(_)) {
                self.found.clear();
            }
            self.found.push((self.calls, writer));
        }
    }
}

struct Silent<'a> {
    emulator: Emulator,
    options: Options,
    control: &'a Control,
}

impl Driver for Silent<'_> {
    fn options(&self) -> Options {
        self.options
    }

    fn control(&self) -> &Control {
        self.control
    }

    fn emulate(&self, state: &mut LaunchState, _number: u64) -> Outcome {
        self.emulator.run(state, self.control)
    }

    fn printed(&self, _bytes: &[u8]) {}

    fn notice(&self, _text: &str) {}
}
