//! Walks back from a value to the step that wrote it, and on through what that computed it from.
//!
//! A write is found as a watchpoint finds it, in reverse. The writer is then run again from its start, with each
//! of its values carrying the variables and the reads that it was computed from. Only data is followed: neither
//! the index of a read nor the condition of a branch is an input.

mod inputs;

use std::ops::Range;

use warptape_calls::BufferId;
use warptape_engine::{Item, ObjectKind, Region};
use warptape_findings::Location;
use warptape_ir::Op;

use self::inputs::{Input, Inputs, Source};
use crate::debugger::{Debugger, Position, Take};
use crate::error::{Error, Result, refuse};
use crate::expression::{Format, Located};
use crate::hunt::Hunt;
use crate::moment::Mark;
use crate::motion::{Reason, Stop};
use crate::places::Frame;
use crate::points::{Point, Trigger, Watch, Watching};
use crate::reel::{Before, Writer};
use crate::strand::Spot;

/// The first input of each entry is followed this far. Others are followed while there are fewer entries.
const MAX_DEPTH: usize = 64;
const MAX_ENTRIES: usize = 24;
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

    fn end(&mut self, subject: String, story: String, host: Option<Location>) -> Result<()> {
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
        Ok(())
    }

    fn explain(&mut self, launch: u64, input: Input, is_first: bool) -> Result<()> {
        let Input { subject, mark, at, item, source } = input;
        let kernel = self.take(launch)?.timeline.kernel.clone();
        let who = kernel.who(item);
        let (debug, is_set) = (&kernel.flat.debug, source == Source::Variable);
        // Not every step without a line is the kernel's prologue.
        let takes_argument = is_set
            && kernel.steps[at].line.is_none()
            && debug.sites[kernel.steps[at].site].inlined_at.is_none()
            && kernel
                .inst(at)
                .is_some_and(|it| matches!(it.op, Op::Bind { var, .. } if debug.vars[var].param.is_some()));
        let located = match source {
            Source::Read(located) => located,
            Source::Variable if takes_argument => {
                return self.end(subject, "is an argument of the launch".to_owned(), None);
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
                return self.end(
                    subject,
                    format!("{story} at {}", kernel.place(kernel.steps[at].site)),
                    None,
                );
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
                Region::Allocation(index) => match regions.get(index) {
                    Some(&(buffer, Some(start))) => {
                        let bytes = start + span.bytes.start as u64..start + span.bytes.end as u64;
                        return self.before(Before::Launch(launch), (buffer, bytes), subject, is_first);
                    }
                    _ => "was there when the launch began".to_owned(),
                },
                Region::Local => format!("has not been written by {}", kernel.group(item)),
            },
            (None, Located::Own(_)) => format!("has not been set by {who}"),
            (None, Located::Memory(spot))
                if matches!(kernel.object(spot.token).kind, ObjectKind::Argument(_)) =>
            {
                "is an argument of the launch".to_owned()
            }
            (None, Located::Memory(_)) => "is a constant of the launch".to_owned(),
        };
        self.end(subject, story, None)
    }

    /// Looks on the tape for what wrote bytes of a buffer.
    fn before(
        &mut self,
        before: Before,
        (buffer, bytes): (BufferId, Range<u64>),
        subject: String,
        is_first: bool,
    ) -> Result<()> {
        let reel = self.debugger.reel()?;
        let found = match before {
            Before::Launch(reader) => reel.recorded(reader, false, buffer, &bytes),
            Before::Call(_) => None,
        };
        for (index, (call, writer)) in reel.writers(before, buffer, bytes.clone())?.into_iter().enumerate() {
            let launch = match writer {
                Writer::Host(what, function, at) => {
                    return self.end(subject, format!("was {what} by the host's {function}"), at);
                }
                Writer::Copy(function, at, from, bytes) => {
                    self.end(subject, format!("was copied by the host's {function}"), at)?;
                    let subject = format!("byte {} of buffer {}", bytes.start, from.0);
                    return self.deeper((0, 0, Item { group: 0, index: 0 }), |search| {
                        search.before(Before::Call(call), (from, bytes), subject, is_first)
                    });
                }
                Writer::Launch(launch) if index == MAX_LAUNCHES => {
                    return self.end(
                        subject,
                        format!("was written in launch {launch} or before; the search gives up there"),
                        None,
                    );
                }
                Writer::Launch(launch) => launch,
            };
            // Managed and pinned memory are written with no call.
            if let Some(found) = &found
                && self
                    .debugger
                    .reel()?
                    .recorded(launch, true, buffer, &bytes)
                    .is_some_and(|left| left != *found)
            {
                return self.end(subject, format!("was written by the host after launch {launch}"), None);
            }
            let take = match self.take(launch) {
                Err(Error::Incomplete(why)) => {
                    return self.end(
                        subject,
                        format!("may have been written in launch {launch}: {why}"),
                        None,
                    );
                }
                take => take?,
            };
            if take.regions.contains(&(buffer, None)) {
                let story = format!("may have been written in launch {launch}, through an image");
                return self.end(subject, story, None);
            }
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
        self.end(subject, "was there before all that the tape lists".to_owned(), None)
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
        let inputs = take.inputs(&mark, item, written.as_ref())?;
        let is_listed = |(entry, at): &(Origin, Option<Position>)| {
            entry.subject == subject && at.as_ref() == Some(&position)
        };
        if let Some(index) = self.entries.iter().position(is_listed) {
            return self.end(subject, format!("is entry {}", index + 1), None);
        }
        let Some(Inputs { at, listed: inputs, is_cut }) = inputs else {
            return self.end(subject, format!("{story}, which cannot be followed"), None);
        };
        // A loop's own earlier turns would fill the list.
        let is_followed =
            !self.path.contains(&(launch, at, item)) && (is_first || self.entries.len() < MAX_ENTRIES);
        let (frame, thread, depth) =
            (Some(kernel.frame(kernel.steps[at].site)), Some(kernel.id(item)), self.path.len());
        let has_more = is_cut || !is_followed && !inputs.is_empty();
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
                    .checked_sub(region.1?)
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
}
