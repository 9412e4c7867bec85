//! What commands do to the contents of buffers.

use std::hash::BuildHasher;
use std::ops::Range;

use rustc_hash::{FxBuildHasher, FxHashMap};
use warptape_calls::{Action, Backing, BufferId, BufferKind, Launch, MapAccess, Place, Span, Value};

use crate::contents::{Contents, Held, Source, State};
use crate::entities::{Buffer, Life, Traffic};
use crate::event::Event;
use crate::notes::Waste;
use crate::{Direction, Model};

/// A box with more rows stands for some bytes within its bounds.
const MAX_ROWS: u64 = 128;

/// A buffer that a launch can reach.
pub struct Reach {
    pub buffer: BufferId,
    pub direction: Direction,
    /// The kernel's code has a store to it, or it can have no other use.
    is_output: bool,
}

/// Bytes of an allocation.
struct Extent {
    root: BufferId,
    ranges: Vec<Range<u64>>,
    /// All of them are meant, and not just some.
    exact: bool,
}

impl Model {
    pub(crate) fn create_buffer(&mut self, declared: &warptape_calls::Buffer, life: Life, event: &Event) {
        let id = declared.id;
        let (root, window) = match declared.backing {
            Backing::Part { parent, offset } if self.buffers.contains_key(&parent) => {
                let Buffer { root, window, .. } = &self.buffers[&parent];
                let start = window.start.saturating_add(offset).min(window.end);
                (*root, start..start.saturating_add(declared.size).min(window.end))
            }
            _ => (id, 0..declared.size),
        };
        let visible = matches!(declared.backing, Backing::Fresh | Backing::Copied { .. })
            && !matches!(declared.kind, BufferKind::Pipe | BufferKind::Addressed { coherent: true, .. });
        self.contents.entry(root).or_insert_with(|| Contents::new(declared.size, visible)).views.push(id);
        let (uploads, downloads, kernels) = Default::default();
        let buffer = Buffer {
            life,
            declared: declared.clone(),
            root,
            window,
            kernels,
            uploads,
            downloads,
            commands: 0,
        };
        self.buffers.insert(id, buffer);
        let whole = Span::linear(0, declared.size);
        match declared.backing {
            Backing::Copied { digest } => self.upload(id, &whole, digest, true, event),
            Backing::Host { .. } | Backing::Variable { .. } => {
                let held = Held { state: State::Transferred, written: true, ..Held::default() };
                self.write(id, &whole, held, None);
            }
            _ => {}
        }
    }

    /// In the order of the arguments, each once.
    pub(crate) fn reach(&self, launch: &Launch) -> Vec<Reach> {
        let kernel = self.kernels.get(&launch.kernel);
        let given =
            launch.args.iter().enumerate().filter_map(|(at, arg)| Some((Some(at), arg.as_ref()?.buffer()?)));
        let mut all: Vec<Reach> = Vec::new();
        let mut places = FxHashMap::default();
        for (at, buffer) in given.chain(launch.indirect.iter().map(|&buffer| (None, buffer))) {
            let learnt = kernel.zip(at).and_then(|(kernel, at)| *kernel.learnt.get(at)?);
            let param = kernel.zip(at).and_then(|(kernel, at)| kernel.declared.params.get(at)?.as_ref());
            let flags = self.buffers.get(&buffer).map(|buffer| buffer.declared.access);
            let allowed =
                [param.map(|param| param.access), flags].into_iter().flatten().map(Direction::allowed_by);
            // Code that goes against a flag is a bug, but devices let it happen.
            let direction = learnt.unwrap_or_else(|| allowed.fold(Direction::BOTH, |both, one| both & one));
            let is_output = direction.writes && (learnt.is_some() || !direction.reads);
            let place = *places.entry(buffer).or_insert(all.len());
            match all.get_mut(place) {
                Some(same) => {
                    (same.direction, same.is_output) =
                        (same.direction | direction, same.is_output || is_output)
                }
                None => all.push(Reach { buffer, direction, is_output }),
            }
        }
        all.retain(|reach| reach.buffer != BufferId::UNKNOWN);
        all
    }

    pub(crate) fn apply(&mut self, action: &Action, event: &Event) {
        for (buffer, _) in &event.buffers {
            self.buffers.entry(*buffer).and_modify(|buffer| buffer.commands += 1);
        }
        let made = |state, result| Held {
            state,
            written: true,
            result,
            unconsumed: Some(event.number),
            ..Held::default()
        };
        match action {
            Action::Launch(launch) => self.run(launch, event),
            Action::Copy { from, to, digest } => match (from, to) {
                (Place::Host { .. }, Place::Host { .. }) => {}
                (Place::Host { .. }, Place::Buffer { buffer, span }) => {
                    self.upload(*buffer, span, *digest, true, event)
                }
                (Place::Buffer { buffer, span }, Place::Host { .. }) => {
                    if self.holds(*buffer, span, |held| held.host_has) {
                        self.waste(Waste::UnchangedDownload, source(event, *buffer, span, false));
                    }
                    self.download(*buffer, span);
                }
                (Place::Buffer { buffer: from, span: read }, Place::Buffer { buffer, span }) => {
                    let result = !self.holds(*from, read, |held| !held.result);
                    self.read(*from, read, false);
                    let state = if result { State::ReadAvailable } else { State::Transferred };
                    self.write(*buffer, span, made(state, result), Some(source(event, *buffer, span, true)));
                }
            },
            Action::Fill { buffer, span, .. } => {
                self.write(*buffer, span, made(State::Transferred, false), None)
            }
            Action::Map { buffer, span, access, .. } if *access != MapAccess::Replace => {
                self.download(*buffer, span)
            }
            Action::Unmap { buffer, mapped: Some((span, access)), .. } if *access != MapAccess::Read => {
                self.upload(*buffer, span, None, *access == MapAccess::Replace, event);
            }
            Action::Opaque(buffers) => buffers.iter().for_each(|&buffer| {
                self.read(buffer, &self.whole(buffer), false);
                self.write(buffer, &self.whole(buffer), Held { written: true, ..Held::default() }, None);
            }),
            Action::Migrate { buffers, discard: true } => {
                buffers
                    .iter()
                    .for_each(|&buffer| self.write(buffer, &self.whole(buffer), Held::default(), None));
            }
            _ => {}
        }
    }

    fn run(&mut self, launch: &Launch, event: &Event) {
        let reach = self.reach(launch);
        let values: Vec<_> = launch.args.iter().flatten().map(identity).collect();
        let shape = FxBuildHasher.hash_one((launch.kernel, &launch.global, &launch.offset, values));
        // Arguments may overlap, and none reads what another writes in the same launch.
        for it in reach.iter().filter(|it| it.direction.reads) {
            self.read(it.buffer, &self.whole(it.buffer), false);
        }
        for &Reach { buffer, is_output, .. } in reach.iter().filter(|it| it.direction.writes) {
            let whole = self.whole(buffer);
            let is_output = is_output || self.holds(buffer, &whole, |held| !held.written);
            let held = Held {
                state: State::ReadAvailable,
                written: true,
                result: true,
                unconsumed: Some(event.number),
                launch: Some(shape),
                ..Held::default()
            };
            if let Some((extent, contents)) = self.contents_at(buffer, &whole) {
                contents.overlay(
                    &extent.ranges,
                    held,
                    is_output.then(|| source(event, buffer, &whole, true)),
                );
            }
        }
    }

    /// Unless it is `sure`, the host only had the chance to write.
    fn upload(&mut self, buffer: BufferId, span: &Span, digest: Option<u64>, sure: bool, event: &Event) {
        let digest =
            digest.zip(self.extent(buffer, span)).and_then(|(digest, extent)| match &extent.ranges[..] {
                [only] => Some((digest, only.start, only.end)),
                _ => None,
            });
        let made = source(event, buffer, span, false);
        if digest.is_some() && self.holds(buffer, span, |held| held.digest == digest) {
            self.waste(Waste::UnchangedUpload, made);
        }
        let held = Held {
            state: State::Transferred,
            written: true,
            unconsumed: sure.then_some(event.number),
            host_has: true,
            digest,
            ..Held::default()
        };
        self.write(buffer, span, held, sure.then_some(made));
        self.buffers.entry(buffer).and_modify(|it| it.uploads.add(Traffic { count: 1, bytes: span.size() }));
    }

    fn download(&mut self, buffer: BufferId, span: &Span) {
        self.read(buffer, span, true);
        self.buffers
            .entry(buffer)
            .and_modify(|it| it.downloads.add(Traffic { count: 1, bytes: span.size() }));
    }

    fn read(&mut self, buffer: BufferId, span: &Span, by_host: bool) {
        if let Some((extent, contents)) = self.contents_at(buffer, span) {
            contents.consume(&extent.ranges, by_host);
            if by_host && !extent.exact {
                let vague = Held { state: State::Transferred, written: true, ..Held::default() };
                contents.overlay(&extent.ranges, vague, None);
            }
        }
    }

    fn write(&mut self, buffer: BufferId, span: &Span, held: Held, source: Option<Source>) {
        let Some((extent, contents)) = self.contents_at(buffer, span) else { return };
        if !extent.exact {
            return contents.overlay(
                &extent.ranges,
                Held { unconsumed: None, host_has: false, ..held },
                None,
            );
        }
        let visible = contents.visible;
        for lost in contents.replace(&extent.ranges, held, source).into_iter().filter(|_| visible) {
            self.waste(Waste::of(&lost), lost);
        }
    }

    /// Whether every byte of the span is sure to pass.
    fn holds(&self, buffer: BufferId, span: &Span, test: impl Fn(&Held) -> bool) -> bool {
        self.extent(buffer, span).is_some_and(|extent| {
            self.contents.get(&extent.root).is_some_and(|it| it.visible && it.all(&extent.ranges, test))
        })
    }

    fn whole(&self, buffer: BufferId) -> Span {
        Span::linear(0, self.buffers.get(&buffer).map_or(0, |it| it.window.end - it.window.start))
    }

    fn contents_at(&mut self, buffer: BufferId, span: &Span) -> Option<(Extent, &mut Contents)> {
        let extent = self.extent(buffer, span)?;
        let contents = self.contents.get_mut(&extent.root)?;
        Some((extent, contents))
    }

    fn extent(&self, buffer: BufferId, span: &Span) -> Option<Extent> {
        let Buffer { root, window, .. } = self.buffers.get(&buffer)?;
        let size = window.end - window.start;
        let shift = |part: Range<u64>| window.start + part.start.min(size)..window.start + part.end.min(size);
        let (bounds, rows) = (span.bounds(), span.rows(size));
        let dense = rows.is_some() && bounds.end - bounds.start == span.size();
        Some(match rows.filter(|_| !dense && span.extent[1].saturating_mul(span.extent[2]) <= MAX_ROWS) {
            Some(rows) => Extent { root: *root, ranges: rows.map(shift).collect(), exact: true },
            None => Extent { root: *root, ranges: vec![shift(bounds)], exact: dense },
        })
    }

    /// The states of a buffer's bytes, counted from its own start.
    pub(crate) fn ranges(&self, buffer: &Buffer) -> Vec<(Range<u64>, State)> {
        let mut ranges: Vec<(Range<u64>, State)> = Vec::new();
        for (part, held) in
            self.contents.get(&buffer.root).into_iter().flat_map(|it| it.within(&buffer.window))
        {
            let joined = ranges.pop_if(|last| last.1 == held.state);
            let start = joined.map_or(part.start - buffer.window.start, |last| last.0.start);
            ranges.push((start..part.end - buffer.window.start, held.state));
        }
        ranges
    }

    pub(crate) fn state(&self, buffer: &Buffer) -> State {
        self.ranges(buffer).into_iter().map(|range| range.1).max().unwrap_or_default()
    }
}

fn source(event: &Event, buffer: BufferId, span: &Span, is_result: bool) -> Source {
    Source { event: event.number, site: event.site, buffer, bytes: span.size(), is_result }
}

/// What tells an argument from another of its parameter.
fn identity(value: &Value) -> (&[u8], Option<BufferId>, u64) {
    match value {
        Value::Bytes(bytes) => (bytes, None, 0),
        Value::Pointer { buffer, offset } => (&[], Some(*buffer), *offset),
        other => (&[], other.buffer(), 0),
    }
}
