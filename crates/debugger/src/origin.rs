//! Walks back from a value to the step that wrote it, and on through what that computed it from.
//!
//! A write is found as a watchpoint finds it, in reverse. The writer is then run again from its start, with each
//! of its values carrying the variables and the reads that it was computed from. Only data is followed: neither
//! the index of a read nor the condition of a branch is an input.

use std::ops::Range;
use std::sync::Arc;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use warptape_calls::BufferId;
use warptape_engine::{Item, ObjectKind, Region};
use warptape_findings::Location;
use warptape_ir::*;

use crate::debugger::{Debugger, Position, Take};
use crate::error::{Error, Result, refuse};
use crate::expression::{CType, Expression, Format, Kind, Located, Reader, Scope, Snapshot};
use crate::hunt::Hunt;
use crate::kernel::{FIRST_SLOT, Kernel};
use crate::moment::{Crew, Mark, Visit};
use crate::motion::{Reason, Stop};
use crate::places::Frame;
use crate::points::{Point, Trigger, Watch, Watching};
use crate::reel::{Before, Writer};
use crate::strand::{Known, Spot, Strand};

/// The first input of each entry is followed this far. Others are followed while there are fewer entries.
const MAX_DEPTH: usize = 64;
const MAX_ENTRIES: usize = 24;
/// Of one value; the latest are kept.
const MAX_INPUTS: usize = 6;
/// The launches that are run in the search for one write, and those that are kept in memory.
const MAX_LAUNCHES: usize = 64;
const MAX_KEPT: usize = 3;

/// An entry of the answer. Those that follow it with a greater depth are what it was computed from.
#[derive(Clone, Debug)]
pub struct Origin {
    pub depth: usize,
    /// `tile[3] = 7`
    pub subject: String,
    /// Completes the subject: `was written by work-item 3`.
    pub story: String,
    /// In a kernel or in the host program.
    pub frame: Option<Frame>,
    pub launch: Option<u64>,
    /// A global id.
    pub thread: Option<Vec<u64>>,
    /// It has inputs that are not listed.
    pub has_more: bool,
}

/// A value that another was computed from.
#[derive(Clone)]
struct Input {
    subject: String,
    /// The step that read or set it, and whose that was.
    mark: Mark,
    at: usize,
    item: Item,
    source: Source,
}

#[derive(Clone, PartialEq)]
enum Source {
    Read(Located),
    /// The step itself set it.
    Variable,
    /// It is an operand of this work-item's step at the same mark.
    Exchange(Item),
    /// It completes the subject.
    Other(&'static str),
}

/// What is remembered of an input until it is asked for.
struct Leaf {
    mark: Mark,
    at: usize,
    /// Which of the step's results it is, and the bytes that it came from.
    result: usize,
    spot: Option<Spot>,
    source: Source,
}

type Leaves = SmallVec<[(Arc<Leaf>, u64); 2]>;

struct Search<'a> {
    debugger: &'a mut Debugger,
    others: Vec<Take>,
    entries: Vec<(Origin, Option<Position>)>,
    /// The steps of the entries that lead to the present one.
    path: Vec<(u64, usize, Item)>,
}

impl Debugger {
    /// Goes to the step that last wrote what an expression names, if a kernel did, and lists where that value
    /// came from.
    pub fn origin(&mut self, text: &str) -> Result<Vec<Origin>> {
        let (watch, value) = (self.watch_of(text, Watching::Writes)?, self.evaluate(text, Format::Natural)?);
        let Position { launch, mark, item, .. } = self.position();
        let input = Input {
            subject: format!("{text} = {}", value.text),
            mark,
            at: usize::MAX,
            item,
            source: Source::Read(watch.located),
        };
        let mut search = Search { debugger: self, others: Vec::new(), entries: Vec::new(), path: Vec::new() };
        search.explain(launch, input, true)?;
        let Search { mut others, entries, .. } = search;
        let (entries, positions): (Vec<_>, Vec<_>) = entries.into_iter().unzip();
        if let Some(first) = positions[0].clone() {
            others.retain(|take| take.number == first.launch);
            self.arrive(first, others.pop())?;
        }
        self.origins = positions;
        Ok(entries)
    }

    /// Goes to an entry of the last [`Self::origin`], from 1.
    pub fn go_to_origin(&mut self, number: usize) -> Result<Stop> {
        match self.origins.get(number.wrapping_sub(1)).cloned() {
            Some(Some(position)) => self.arrive(position, None).map(|()| Stop::new(Reason::Jump, None)),
            Some(None) => refuse!("entry {number} is no step of a kernel"),
            None => refuse!("the last `origin` has listed no entry {number}"),
        }
    }
}

impl Search<'_> {
    fn take(&mut self, launch: u64) -> Result<&mut Take> {
        if launch == self.debugger.take.number {
            return Ok(&mut self.debugger.take);
        }
        let kept =
            self.others.iter().position(|take| take.number == launch).map(|index| self.others.remove(index));
        self.others.drain(..self.others.len().saturating_sub(MAX_KEPT - 1));
        self.others.push(kept.map_or_else(|| self.debugger.load(launch), Ok)?);
        let last = self.others.len() - 1;
        Ok(&mut self.others[last])
    }

    fn end(&mut self, subject: String, story: String, host: Option<Location>) {
        let frame = host.map(|at| Frame {
            function: at.function.unwrap_or_default(),
            file: at.file,
            line: at.line,
            column: at.column,
            source: at.source,
        });
        let entry = Origin {
            depth: self.path.len(),
            subject,
            story,
            frame,
            launch: None,
            thread: None,
            has_more: false,
        };
        self.entries.push((entry, None));
    }

    fn explain(&mut self, launch: u64, input: Input, is_first: bool) -> Result<()> {
        let Input { subject, mark, at, item, source } = input;
        let kernel = self.take(launch)?.timeline.kernel.clone();
        let who = kernel.who(item);
        let located = match source {
            Source::Read(located) => located,
            Source::Variable
                if kernel.steps[at].line.is_none()
                    && kernel.flat.debug.sites[kernel.steps[at].site].inlined_at.is_none() =>
            {
                return Ok(self.end(subject, "is an argument of the launch".to_owned(), None));
            }
            Source::Variable => {
                return self.step(launch, (mark, item), subject, format!("was set by {who}"), None, is_first);
            }
            Source::Exchange(from) if from == item => {
                return self.step(
                    launch,
                    (mark, item),
                    subject,
                    format!("was combined from others' values and that of {who}"),
                    None,
                    is_first,
                );
            }
            Source::Exchange(from) => {
                return self.step(
                    launch,
                    (mark, from),
                    subject,
                    format!("was handed over by {}", kernel.who(from)),
                    None,
                    is_first,
                );
            }
            Source::Other(story) => {
                return Ok(self.end(
                    subject,
                    format!("{story} at {}", kernel.place(kernel.steps[at].site)),
                    None,
                ));
            }
        };
        let watch = Watch { watching: Watching::Writes, owner: item, located: located.clone(), value: None };
        if let Some((mark, item)) = self.take(launch)?.last_write(&watch, &mark)? {
            return self.step(
                launch,
                (mark, item),
                subject,
                format!("was written by {}", kernel.who(item)),
                Some(located),
                is_first,
            );
        }
        let regions = &self.take(launch)?.regions;
        let story = match (watch.shared(&kernel).map(|it| it.1), located) {
            (Some(span), _) => match span.region {
                Region::Allocation(index) if index < regions.len() => {
                    let (buffer, start) = regions[index];
                    let bytes = start + span.bytes.start as u64..start + span.bytes.end as u64;
                    return self.before(Before::Launch(launch), (buffer, bytes), subject, is_first);
                }
                Region::Allocation(_) => "was there when the launch began".to_owned(),
                Region::Local => format!("has not been written by {}", kernel.group(item)),
            },
            (None, Located::Own(_)) => format!("has not been set by {who}"),
            (None, Located::Memory(_)) => "is a constant of the launch".to_owned(),
        };
        Ok(self.end(subject, story, None))
    }

    /// Looks on the tape for what wrote bytes of a buffer.
    fn before(
        &mut self,
        before: Before,
        (buffer, bytes): (BufferId, Range<u64>),
        subject: String,
        is_first: bool,
    ) -> Result<()> {
        for (index, (call, writer)) in
            self.debugger.reel()?.writers(before, buffer, bytes.clone())?.into_iter().enumerate()
        {
            let launch = match writer {
                Writer::Host(what, function, at) => {
                    return Ok(self.end(subject, format!("was {what} by the host's {function}"), at));
                }
                Writer::Copy(function, at, from, bytes) => {
                    self.end(subject, format!("was copied by the host's {function}"), at);
                    let subject = format!("byte {} of buffer {}", bytes.start, from.0);
                    return self.deeper((0, 0, Item { group: 0, index: 0 }), |search| {
                        search.before(Before::Call(call), (from, bytes), subject, is_first)
                    });
                }
                Writer::Launch(launch) if index == MAX_LAUNCHES => {
                    return Ok(self.end(
                        subject,
                        format!("was written in launch {launch} or before; the search gives up there"),
                        None,
                    ));
                }
                Writer::Launch(launch) => launch,
            };
            let take = match self.take(launch) {
                Err(Error::Incomplete(why)) => {
                    return Ok(self.end(
                        subject,
                        format!("may have been written in launch {launch}: {why}"),
                        None,
                    ));
                }
                take => take?,
            };
            let (kernel, Some(spot)) = (take.timeline.kernel.clone(), take.spot_of(buffer, &bytes)) else {
                continue;
            };
            let watch = Watch {
                watching: Watching::Writes,
                owner: kernel.plain.first_of(0),
                located: Located::Memory(spot),
                value: None,
            };
            Hunt::new(&kernel, &[], watch.owner, None).forward(&mut take.timeline, None)?;
            let end = take.timeline.now.mark.clone();
            if let Some((mark, item)) = take.last_write(&watch, &end)? {
                let story = format!(
                    "was written in launch {launch} of `{}` by {}",
                    kernel.launch.kernel,
                    kernel.who(item)
                );
                return self.step(launch, (mark, item), subject, story, Some(watch.located), is_first);
            }
        }
        Ok(self.end(subject, "was there before all that the tape lists".to_owned(), None))
    }

    fn deeper(
        &mut self,
        step: (u64, usize, Item),
        explain: impl FnOnce(&mut Self) -> Result<()>,
    ) -> Result<()> {
        if self.path.len() == MAX_DEPTH {
            self.entries.last_mut().into_iter().for_each(|last| last.0.has_more = true);
            return Ok(());
        }
        self.path.push(step);
        explain(self)?;
        self.path.pop();
        Ok(())
    }

    /// Lists the step that a work-item is about to take, and then its inputs. `written` is the part of its work
    /// that is of interest.
    fn step(
        &mut self,
        launch: u64,
        (mark, item): (Mark, Item),
        subject: String,
        story: String,
        written: Option<Located>,
        is_first: bool,
    ) -> Result<()> {
        let take = self.take(launch)?;
        let (kernel, position) = (take.timeline.kernel.clone(), take.at(mark.clone(), item));
        let Some((at, inputs)) = take.inputs(&mark, item, written.as_ref())? else {
            return Ok(self.end(subject, format!("{story}, which cannot be followed"), None));
        };
        // A loop's own earlier turns would fill the list.
        let is_followed =
            !self.path.contains(&(launch, at, item)) && (is_first || self.entries.len() < MAX_ENTRIES);
        let (frame, thread, depth) =
            (Some(kernel.frame(kernel.steps[at].site)), Some(kernel.id(item)), self.path.len());
        let has_more = !is_followed && !inputs.is_empty();
        self.entries.push((
            Origin { depth, subject, story, frame, launch: Some(launch), thread, has_more },
            Some(position),
        ));
        let own = self.entries.len() - 1;
        self.deeper((launch, at, item), |search| {
            for (index, input) in inputs.into_iter().enumerate().filter(|_| is_followed) {
                if index > 0 && search.entries.len() >= 2 * MAX_ENTRIES {
                    search.entries[own].0.has_more = true;
                    break;
                }
                search.explain(launch, input, is_first && index == 0)?;
            }
            Ok(())
        })
    }
}

impl Take {
    fn last_write(&mut self, watch: &Watch, before: &Mark) -> Result<Option<(Mark, Item)>> {
        let (kernel, points) =
            (self.timeline.kernel.clone(), [Point::new(String::new(), Trigger::Watch(watch.clone()))]);
        let mut hunt = Hunt::new(&kernel, &points, watch.owner, None);
        let hit = match watch.shared(&kernel).map(|it| it.1.region) {
            Some(Region::Allocation(_)) => hunt.backward(&mut self.timeline, before)?,
            _ => hunt.backward_in_epoch(&mut self.timeline, before)?,
        };
        Ok(hit.map(|hit| (hit.mark, hit.item)))
    }

    /// Bytes of a buffer, if the launch can write them.
    fn spot_of(&self, buffer: BufferId, bytes: &Range<u64>) -> Option<Spot> {
        let kernel = &self.timeline.kernel;
        self.regions.iter().enumerate().filter(|(_, region)| region.0 == buffer).find_map(
            |(index, region)| {
                let offset = bytes
                    .start
                    .checked_sub(region.1)
                    .filter(|&it| kernel.plain.written(index).contains(&(it as usize)))?;
                let token = index as u32 + 1;
                let (start, size) = kernel.extent(token);
                Some(Spot {
                    token,
                    address: start + offset,
                    bytes: (bytes.end - bytes.start).min(size.checked_sub(offset)?),
                })
            },
        )
    }

    /// The step that a work-item is about to take at a mark, and what goes into the bytes that it writes.
    fn inputs(
        &mut self,
        mark: &Mark,
        item: Item,
        written: Option<&Located>,
    ) -> Result<Option<(usize, Vec<Input>)>> {
        let kernel = self.timeline.kernel.clone();
        let mut tracer = Tracer { kernel: &kernel, leaves: FxHashMap::default(), pending: Vec::new() };
        self.timeline.seek(&Mark::start_of(mark.epoch), &Crew::of([item]))?;
        self.timeline.walk(mark, &mut |visit: &Visit| {
            visit.strand(item).inspect(|strand| tracer.follow(visit, strand));
            false
        })?;
        let strand = self.timeline.now.strand(item).filter(|strand| strand.is_alive());
        let Some((strand, inst)) = strand.and_then(|strand| Some((strand, kernel.inst(strand.at)?))) else {
            return Ok(None);
        };
        tracer.settle(strand);
        // The bytes of interest, from the start of those that the step writes.
        let [from, to] = strand.spots(&kernel);
        let (skipped, length) = match (written, to, &strand.own_spans(&kernel)[1]) {
            (Some(Located::Memory(spot)), Some(to), _) => {
                (spot.address.wrapping_sub(to.address) as i64, spot.bytes)
            }
            (Some(Located::Own(bytes)), _, Some(to)) => {
                (bytes.start as i64 - to.start as i64, bytes.len() as u64)
            }
            _ => (0, u64::MAX >> 1),
        };
        let part =
            skipped.max(0) as u64..length.saturating_add_signed(skipped).min(to.map_or(0, |to| to.bytes));
        let reader = Reader { scene: self.timeline.scene(), item, strand: Some(strand) };
        let operands = match (&inst.op, from) {
            (Op::Copy { .. }, Some(from)) => {
                let spot = Spot {
                    address: from.address.wrapping_add(part.start),
                    bytes: part.end.saturating_sub(part.start),
                    ..from
                };
                let (name, ty) = name_of(&kernel, spot, Type::I8);
                let subject = format!(
                    "{name} = {}",
                    reader.describe(&Expression::in_memory(ty, spot.address), Format::Natural)
                );
                return Ok(Some((
                    strand.at,
                    vec![Input {
                        subject,
                        mark: mark.clone(),
                        at: strand.at,
                        item,
                        source: read_of(&kernel, spot),
                    }],
                )));
            }
            (Op::Store(_), _) => {
                let size = u64::from(kernel.function().type_of(inst.args[2]).bytes());
                inst.args
                    .get(2 + (part.start / size) as usize..2 + part.end.div_ceil(size) as usize)
                    .unwrap_or_default()
            }
            (Op::Atomic(_) | Op::Fill(_), _) => &inst.args[2..],
            (Op::Warp(_), _) => inst.args.get(1..2).unwrap_or_default(),
            _ => inst.args.get(..1).unwrap_or_default(),
        };
        let input = |(leaf, bits): &(Arc<Leaf>, u64)| {
            let (name, ty) = leaf.name(&kernel);
            let value = Snapshot {
                bytes: bits.to_le_bytes()[..ty.size.min(8) as usize].into(),
                known: vec![Known::Value; 8],
                ty,
            };
            let subject = format!("{name} = {}", reader.show(&value.into(), Format::Natural));
            Input { subject, mark: leaf.mark.clone(), at: leaf.at, item, source: leaf.source.clone() }
        };
        let mut inputs: Vec<_> = tracer.union(operands).iter().map(input).collect();
        inputs.sort_by_key(|input| !matches!(input.source, Source::Read(_) | Source::Exchange(_)));
        Ok(Some((strand.at, inputs)))
    }
}

fn read_of(kernel: &Kernel, spot: Spot) -> Source {
    match (spot.own(kernel), spot.within(kernel)) {
        (Some(own), _) => Source::Read(Located::Own(own)),
        (None, Some(_)) => Source::Read(Located::Memory(spot)),
        (None, None) => Source::Other("is what a read out of bounds gave"),
    }
}

/// Follows one work-item, and keeps for each of its values what it was computed from.
struct Tracer<'a> {
    kernel: &'a Kernel,
    leaves: FxHashMap<Value, Leaves>,
    /// The results of the last step, whose bits are still to be seen.
    pending: Vec<Value>,
}

impl Tracer<'_> {
    fn union(&self, values: &[Value]) -> Leaves {
        let mut all = Leaves::new();
        for leaf in values.iter().filter_map(|value| self.leaves.get(value)).flatten() {
            if all.iter().all(|known| !Arc::ptr_eq(&known.0, &leaf.0)) {
                all.push(leaf.clone());
            }
        }
        all.drain(..all.len().saturating_sub(MAX_INPUTS));
        all
    }

    fn settle(&mut self, strand: &Strand) {
        for value in self.pending.drain(..) {
            self.leaves.entry(value).and_modify(|leaves| leaves[0].1 = strand.value(value));
        }
    }

    fn follow(&mut self, visit: &Visit, strand: &Strand) {
        self.settle(strand);
        let (kernel, at) = (self.kernel, strand.at);
        let Some(inst) = kernel.inst(at) else {
            let Some(edge) = strand.edge(kernel) else { return };
            let passed: Vec<_> = edge.args.iter().map(|&arg| self.union(&[arg])).collect();
            return self.leaves.extend(kernel.function().blocks[edge.to].params.iter().copied().zip(passed));
        };
        let operand = |position: usize| strand.value(inst.args[position]);
        let neighbour = |size: u32, lane: u64| {
            let index = u64::from(strand.item.index / size * size) + lane;
            let item = Item { index: index as u32, ..strand.item };
            Some(item).filter(|_| {
                lane < size.into()
                    && visit.effect.is_some_and(|it| {
                        index < kernel.launch.geometry.group_size().into() && it.lanes.has(item)
                    })
            })
        };
        let mut made = |value: Value, result, spot, source| {
            self.leaves.insert(
                value,
                [(Arc::new(Leaf { mark: visit.mark(), at, result, spot, source }), 0)].into_iter().collect(),
            );
            self.pending.push(value);
        };
        let (exchanged, copied): (_, &[Value]) = match inst.op {
            Op::Pure(Pure::Select) => (None, &inst.args[if operand(0) != 0 { 1..2 } else { 2..3 }]),
            Op::Pure(_) => (None, &inst.args),
            Op::Warp(Warp::Shuffle) => match neighbour(SUB_GROUP_SIZE, operand(2)) {
                Some(from) => (Some(from).filter(|&from| from != strand.item), &inst.args[1..2]),
                None => (None, &inst.args[3..]),
            },
            Op::Collective { among, kind: Collective::Shuffle } => {
                let size = if among == warptape_ir::Scope::SubGroup {
                    SUB_GROUP_SIZE
                } else {
                    kernel.launch.geometry.group_size()
                };
                (neighbour(size, operand(1)).filter(|&from| from != strand.item), &inst.args[..1])
            }
            Op::Collective { .. } | Op::Warp(_) => (Some(strand.item), &[]),
            Op::Load(_) => {
                let (Some(all), size) =
                    (strand.spots(kernel)[0], kernel.function().type_of(inst.results[0]).bytes())
                else {
                    return;
                };
                for (index, &result) in inst.results.iter().enumerate() {
                    let spot = Spot {
                        address: all.address.wrapping_add(index as u64 * u64::from(size)),
                        bytes: size.into(),
                        ..all
                    };
                    made(
                        result,
                        index,
                        Some(spot),
                        read_of(kernel, if all.within(kernel).is_some() { spot } else { all }),
                    );
                }
                return;
            }
            Op::Atomic(_) => {
                let cell = strand.spots(kernel)[0];
                return inst
                    .results
                    .iter()
                    .for_each(|&result| made(result, 0, cell, Source::Other("is what an atomic found")));
            }
            Op::Bind { var, .. } => {
                let (value, is_register) = (inst.args[0], kernel.flat.debug.vars[var].name.starts_with('%'));
                // A copy of a variable is the same value, which keeps its first name.
                let binds_it = |leaf: &Leaf| {
                    leaf.source == Source::Variable
                        && kernel.inst(leaf.at).is_some_and(|it| it.args[0] == value)
                };
                let is_named =
                    matches!(self.leaves.get(&value).map(|it| &it[..]), Some([(leaf, _)]) if binds_it(leaf));
                if !is_named && !is_register && kernel.function().values[value].kind == ValueKind::Computed {
                    let leaf =
                        Leaf { mark: visit.mark(), at, result: 0, spot: None, source: Source::Variable };
                    self.leaves.insert(value, [(Arc::new(leaf), strand.value(value))].into_iter().collect());
                }
                return;
            }
            _ => (None, &[]),
        };
        match (inst.results.first(), exchanged) {
            (Some(&result), Some(from)) => made(result, 0, None, Source::Exchange(from)),
            (Some(&result), None) => _ = self.leaves.insert(result, self.union(copied)),
            (None, _) => {}
        }
    }
}

impl Leaf {
    fn name(&self, kernel: &Kernel) -> (String, CType) {
        let (Some(inst), debug) = (kernel.inst(self.at), &kernel.flat.debug) else {
            return (String::new(), CType::int());
        };
        let ty = kernel.function().type_of(*inst.results.get(self.result).unwrap_or(&inst.args[0]));
        match (&inst.op, self.spot) {
            (_, Some(spot)) => name_of(kernel, spot, ty),
            (&Op::Bind { var, offset }, _) => {
                let whole = debug.vars[var].ty.map_or(CType::of_register(ty), |ty| CType::of(debug, ty));
                descend(debug, debug.vars[var].name.to_string(), whole, offset.into(), CType::of_register(ty))
            }
            _ => ("a value".to_owned(), CType::of_register(ty)),
        }
    }
}

/// An expression for some bytes of memory, and their type. They were read as values of `ty`.
fn name_of(kernel: &Kernel, spot: Spot, ty: Type) -> (String, CType) {
    let (debug, (name, element), (start, size)) =
        (&kernel.flat.debug, kernel.name(spot.token), kernel.extent(spot.token));
    let read = CType::of_register(ty).repeated(spot.bytes / u64::from(ty.bytes()));
    let source = match kernel.object(spot.token).kind {
        _ if name.is_empty() => return (format!("the memory at {:#x}", spot.address), read),
        _ if spot.token >= FIRST_SLOT => kernel.function().slots[SlotId(spot.token - FIRST_SLOT)].source,
        ObjectKind::Variable(id) => kernel.flat.variables[id].source,
        _ => None,
    };
    let declared =
        source.and_then(|var| debug.vars[var].ty).map(|ty| CType::of(debug, ty)).filter(|ty| ty.size == size);
    if let (Some(whole), Some(span)) = (declared, spot.within(kernel)) {
        return descend(debug, name, whole, span.start as u64, read);
    }
    let pointer =
        Scope { kernel, standing: None, history: &[] }.name(&name).and_then(Expression::scalar).ok();
    let (element, start) = match pointer.and_then(|(ty, _, node)| ty.pointee(debug).zip(node.constant())) {
        Some((to, first)) if to.size > 0 => (to, first),
        _ => (CType::of_element(element), start),
    };
    let (offset, size) = (spot.address.wrapping_sub(start) as i64, element.size as i64);
    descend(
        debug,
        format!("{name}[{}]", offset.div_euclid(size)),
        element,
        offset.rem_euclid(size) as u64,
        read,
    )
}

/// Names the part of a value that starts at an offset and has the size of `read`.
fn descend(
    debug: &DebugInfo,
    mut name: String,
    mut ty: CType,
    mut offset: u64,
    read: CType,
) -> (String, CType) {
    while offset > 0 || ty.size != read.size || ty.as_scalar().is_none() && read.as_scalar().is_some() {
        let (index, start) = match &ty.kind {
            Kind::Array(of, _) | Kind::Vector(of, _) if of.size > 0 => {
                (offset / of.size, offset / of.size * of.size)
            }
            Kind::Record(fields) => {
                let found =
                    fields.iter().rposition(|field| field.bits.is_none() && field.bit_offset / 8 <= offset);
                found.map_or((u64::MAX, 0), |index| (index as u64, fields[index].bit_offset / 8))
            }
            _ => (u64::MAX, 0),
        };
        let whole = Expression::in_memory(ty, 0);
        match (index < whole.part_count()).then(|| whole.part(index, debug)) {
            Some(Ok((suffix, part))) => (name, ty, offset) = (name + &suffix, part.ty, offset - start),
            _ => return (format!("*({} *)((char *)&{name} + {offset})", read.name), read),
        }
    }
    (name, ty)
}
