//! Decides whether two unordered commands share a byte that one writes, and words the finding.

use std::ops::Range;

use warptape_calls::{BufferId, Object, cuda};
use warptape_findings::{Finding, Kind, Severity};
use warptape_launch::Touched;

use super::history::{Access, Work};
use crate::effects::{Mode, Reach, Store};
use crate::objects::Objects;
use crate::{Made, Witness};

/// Of a rectangle, only this many rows are compared.
const MAX_ROWS: usize = 1 << 16;

#[derive(Clone, Copy, PartialEq)]
enum Touch {
    Read,
    Write,
    Atomic,
}

/// What one command does to a store.
struct Side<'a> {
    access: &'a Access,
    traced: Option<&'a Touched>,
}

impl<'a> Side<'a> {
    fn new(access: &'a Access, witness: &mut dyn Witness) -> Self {
        let traced = access.work.launch.as_ref().and_then(|launch| {
            let all = launch.trace.get_or_init(|| witness.touched(launch.id)).as_ref()?;
            match access.used.reach {
                Reach::Argument(index) => all.get(index),
                _ => all.iter().rfind(|touched| touched.buffer == Some(access.used.buffer.0)),
            }
        });
        Self { access, traced }
    }

    fn is_exact(&self) -> bool {
        self.traced.is_some() || self.access.used.reach == Reach::Whole
    }

    /// In order, from the start of the store.
    fn ranges(&self, touch: Touch) -> Box<dyn Iterator<Item = Range<u64>> + 'a> {
        let (span, mode) = (self.access.used.span, self.access.used.mode);
        let Some(Touched { read, written, atomic, .. }) = self.traced else {
            let does = touch == if mode == Mode::Read { Touch::Read } else { Touch::Write };
            return Box::new(span.rows(u64::MAX).filter(|_| does).into_iter().flatten().take(MAX_ROWS));
        };
        let ranges = match touch {
            Touch::Read => read,
            Touch::Write => written,
            Touch::Atomic => atomic,
        };
        let shift = move |at: u64| at.saturating_add(span.offset);
        Box::new(ranges.iter().map(move |range| shift(range.start)..shift(range.end)))
    }

    fn verb(&self, touch: Touch) -> &'static str {
        match (touch, self.is_exact()) {
            (Touch::Read, true) => "reads",
            (Touch::Read, false) => "may read",
            (Touch::Write, true) => "writes",
            (Touch::Write, false) => "may write",
            (Touch::Atomic, _) => "atomically updates",
        }
    }
}

/// The first bytes that two sorted lists share.
fn first_shared(
    mut ours: impl Iterator<Item = Range<u64>>,
    mut theirs: impl Iterator<Item = Range<u64>>,
) -> Option<Range<u64>> {
    let (mut a, mut b) = (ours.next()?, theirs.next()?);
    loop {
        let shared = a.start.max(b.start)..a.end.min(b.end);
        match () {
            () if !shared.is_empty() => return Some(shared),
            () if a.end <= b.end => a = ours.next()?,
            () => b = theirs.next()?,
        }
    }
}

fn title(work: &Work) -> String {
    match &work.launch {
        Some(launch) => format!("launch {} of `{}`", launch.id, launch.kernel),
        None => format!("`{}`", work.function),
    }
}

/// For the host's access to a byte of a buffer, which is the byte `at` of the memory that `access` is to.
pub fn with_host(
    made: Made,
    (buffer, offset, write): (BufferId, u64, bool),
    access: &Access,
    at: u64,
    objects: &Objects,
    witness: &mut dyn Witness,
) -> Option<Finding> {
    let (work, side) = (&access.work, Side::new(access, witness));
    let clashes = |&touch: &Touch| {
        (write || touch == Touch::Write) && side.ranges(touch).any(|range| range.contains(&at))
    };
    let did = side.verb([Touch::Write, Touch::Read].into_iter().find(clashes).filter(|_| side.is_exact())?);
    let (does, memory) = (if write { "writes" } else { "reads" }, objects.title(Object::Buffer(buffer)));
    let message = format!("the host {does} {memory} without waiting for {}, which {did} it", title(work));
    let mut finding = made.site.finding(Severity::Error, "host", message, format!("{does} byte {offset}"));
    work.site.explain(&mut finding, "unordered command", format!("{did} it, on stream {}", work.queue));
    finding.help =
        Some("the call returns before the work is done: synchronise with that stream first".into());
    Some(Finding { kind: Kind::Unordered, ..finding })
}

pub fn between(
    pair: &[Access; 2],
    is_unsure: bool,
    objects: &Objects,
    witness: &mut dyn Witness,
) -> Option<Finding> {
    use Touch::*;
    let (old, new, used) = (&*pair[0].work, &*pair[1].work, pair[1].used);
    let launch = new.launch.as_ref().or(old.launch.as_ref());
    if !witness.cares_about(launch.map(|launch| launch.id.0)) {
        return None;
    }
    let [earlier, later] = pair.each_ref().map(|access| Side::new(access, witness));
    let clashes = [
        (Write, Read),
        (Write, Write),
        (Read, Write),
        (Write, Atomic),
        (Atomic, Write),
        (Atomic, Read),
        (Read, Atomic),
    ];
    let (first, second, bytes) = clashes.into_iter().find_map(|(first, second)| {
        Some((first, second, first_shared(earlier.ranges(first), later.ranges(second))?))
    })?;

    let (memory, bytes) = match used.store {
        Store::Host(_) => {
            ("the host's memory".to_owned(), format!("{} bytes of it", bytes.end - bytes.start))
        }
        Store::Buffer(_) => {
            let start = objects.buffer(used.buffer).map_or(0, |buffer| buffer.offset);
            let bytes = bytes.start.saturating_sub(start)..bytes.end.saturating_sub(start);
            (objects.title(Object::Buffer(used.buffer)), format!("bytes {bytes:?}"))
        }
    };
    let (does, did) = (later.verb(second), earlier.verb(first));
    let message =
        format!("{} {does} {memory}, and nothing orders it after {}, which {did} it", title(new), title(old));
    let is_exact = earlier.is_exact() && later.is_exact();
    let is_cuda = cuda::owns(&new.function);
    // A pointer says neither whether it is written nor how far, and frameworks put many arrays in one allocation.
    if is_cuda && !is_exact {
        return None;
    }
    let severity = if is_exact && !is_unsure { Severity::Error } else { Severity::Warning };
    let (place, address) = old.site.identity();
    let key = place.map_or(address.to_owned(), |at| format!("{}:{}:{}", at.file, at.line, at.column));
    let queue = if is_cuda { "stream" } else { "queue" };
    let mut finding =
        new.site.finding(severity, &key, message, format!("{does} {bytes}, on {queue} {}", new.queue));
    finding.kind = Kind::Unordered;
    if finding.location.is_none() {
        finding.notes.push(format!("they share {bytes}"));
    }
    old.site.explain(&mut finding, "unordered command", format!("{did} them, on {queue} {}", old.queue));
    if let Some(launch) = launch {
        (finding.kernel, finding.launch) = (Some(launch.kernel.to_string()), Some(launch.id.0));
    }
    if pair[0].used.buffer != used.buffer {
        let other = objects.title(Object::Buffer(pair[0].used.buffer));
        finding.notes.push(format!("the earlier command names {other}, which shares these bytes"));
    }
    if !is_exact {
        finding
            .notes
            .push("only a launch's arguments are known here, and it may touch a part of them".into());
    }
    if is_unsure {
        finding
            .notes
            .push("the program can enqueue through an extension, which may order them unseen".into());
    }
    let queues = match old.queue == new.queue && new.out_of_order {
        true => format!("queue {} runs its commands in any order", new.queue),
        false => "queues do not wait for each other".to_owned(),
    };
    finding.help = Some(match is_cuda {
true => "these streams do not wait for each other: record an event after the earlier command, and have the later one's stream wait for it".into(),
false => format!("{queues}: put the earlier command's event in the later one's wait list"),
});
    Some(finding)
}
