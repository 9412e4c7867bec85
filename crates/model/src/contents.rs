//! What each byte of an allocation holds, and whether anybody has consumed it.
//!
//! A write is wasted only if none of its bytes is consumed: clearing a buffer and then replacing a part is
//! usual. Past [`MAX_SEGMENTS`] ranges an allocation is taken as one, and what it held draws no note.

use std::ops::Range;

use warptape_calls::{BufferId, SiteId};

/// Each launch visits all the segments of its buffers.
const MAX_SEGMENTS: usize = 512;

/// In rising order of interest: a buffer has the highest state among its bytes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum State {
    #[default]
    WriteAvailable,
    Transferred,
    ReadAvailable,
    Overwritten,
}

impl State {
    pub fn name(self) -> &'static str {
        match self {
            Self::WriteAvailable => "WRITE_AVAILABLE",
            Self::Transferred => "TRANSFERRED",
            Self::ReadAvailable => "READ_AVAILABLE",
            Self::Overwritten => "OVERWRITTEN",
        }
    }
}

/// A write that is sure to have happened.
#[derive(Clone, Copy, Debug)]
pub struct Source {
    pub event: u64,
    pub site: SiteId,
    pub buffer: BufferId,
    pub bytes: u64,
    pub is_result: bool,
}

/// The digest of an upload, and the range that it went to.
pub type Digest = (u64, u64, u64);

#[derive(Clone, Copy, Default, PartialEq)]
pub struct Held {
    pub state: State,
    pub written: bool,
    /// Output of the device that the host has not read.
    pub result: bool,
    /// The event that wrote it, until it is consumed.
    pub unconsumed: Option<u64>,
    /// The host has these very bytes, or had them.
    pub host_has: bool,
    pub digest: Option<Digest>,
    /// A hash of the launch that wrote it. An equal launch is taken to write the same bytes.
    pub launch: Option<u64>,
}

pub struct Contents {
    /// Each with its end. They start at 0, and neighbours differ.
    segments: Vec<(u64, Held)>,
    /// The writes of which nothing has been consumed.
    sources: Vec<Source>,
    /// All its traffic shows in calls.
    pub visible: bool,
    /// The buffers that share it.
    pub views: Vec<BufferId>,
}

impl Contents {
    pub fn new(size: u64, visible: bool) -> Self {
        Self { segments: vec![(size, Held::default())], sources: Vec::new(), visible, views: Vec::new() }
    }

    pub fn within(&self, range: &Range<u64>) -> impl Iterator<Item = (Range<u64>, &Held)> + use<'_> {
        let Range { mut start, end } = *range;
        let first = self.segments.partition_point(|segment| segment.0 <= start);
        self.segments[first..].iter().map_while(move |(stop, held)| {
            let part = start..end.min(*stop);
            start = *stop;
            (!part.is_empty()).then_some((part, held))
        })
    }

    /// Whether the ranges hold any byte, and all their bytes pass.
    pub fn all(&self, ranges: &[Range<u64>], test: impl Fn(&Held) -> bool) -> bool {
        let mut parts = ranges.iter().flat_map(|range| self.within(range)).peekable();
        parts.peek().is_some() && parts.all(|(_, held)| test(held))
    }

    pub fn unconsumed(&self) -> &[Source] {
        &self.sources
    }

    /// The ranges are read by the host, or else on the device.
    pub fn consume(&mut self, ranges: &[Range<u64>], by_host: bool) {
        self.excuse(ranges);
        self.change(ranges, |held| {
            let result = held.result && !by_host;
            let state = match (by_host, result) {
                (true, _) => State::Transferred,
                (false, true) => State::ReadAvailable,
                (false, false) => State::WriteAvailable,
            };
            Held { state, result, unconsumed: None, host_has: held.host_has || by_host, ..held }
        });
    }

    /// Every byte of the ranges gets `new`. Gives the writes that are thereby wasted.
    pub fn replace(&mut self, ranges: &[Range<u64>], new: Held, source: Option<Source>) -> Vec<Source> {
        self.change(ranges, |old| match old.unconsumed {
            Some(_) => Held { state: State::Overwritten, ..new },
            None => new,
        });
        self.sources.extend(source.filter(|_| ranges.iter().any(|range| !range.is_empty())));
        let mut left: Vec<u64> = self.segments.iter().filter_map(|segment| segment.1.unconsumed).collect();
        left.sort_unstable();
        let is_gone =
            |it: &mut Source| Some(it.event) != new.unconsumed && left.binary_search(&it.event).is_err();
        self.sources.extract_if(.., is_gone).collect()
    }

    /// Some bytes of the ranges get `new`, as when a kernel writes. What was there may show through.
    pub fn overlay(&mut self, ranges: &[Range<u64>], new: Held, source: Option<Source>) {
        self.excuse(ranges);
        self.change(ranges, |old| match old.unconsumed {
            Some(_) if new.launch.is_some() && old.launch == new.launch => {
                Held { state: State::Overwritten, ..new }
            }
            _ => new,
        });
        self.sources.extend(source);
    }

    /// The writes in the ranges can no longer be called wasted.
    fn excuse(&mut self, ranges: &[Range<u64>]) {
        let parts = ranges.iter().flat_map(|range| self.within(range));
        let mut events: Vec<u64> = parts.filter_map(|(_, held)| held.unconsumed).collect();
        events.sort_unstable();
        self.sources.retain(|source| events.binary_search(&source.event).is_err());
    }

    /// The ranges are in order and apart.
    fn change(&mut self, ranges: &[Range<u64>], change: impl Fn(Held) -> Held) {
        let size = self.segments.last().map_or(0, |segment| segment.0);
        let mut changed: Vec<(u64, Held)> = Vec::with_capacity(self.segments.len() + 2);
        let mut at = 0;
        for range in ranges.iter().chain([&(size..size)]) {
            let before = self.within(&(at..range.start)).map(|(part, held)| (part.end, *held));
            for (end, held) in before.chain(self.within(range).map(|(part, held)| (part.end, change(*held))))
            {
                changed.pop_if(|last| last.1 == held);
                changed.push((end, held));
            }
            at = range.end;
        }
        if changed.len() > MAX_SEGMENTS {
            let state = changed.iter().map(|segment| segment.1.state).max().unwrap_or_default();
            let result = changed.iter().any(|segment| segment.1.result);
            changed = vec![(size, Held { state, result, written: true, ..Held::default() })];
            self.sources.clear();
        }
        self.segments = changed;
    }
}
