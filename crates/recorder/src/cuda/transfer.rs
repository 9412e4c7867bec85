//! Copies and fills.

use warptape_calls::{Action, BufferId, Place, Span};

use super::objects::objects;
use super::space::{Allocation, Kind};
use super::stream::Stream;
use super::{Arguments, Leave, Visit, hooks, memory, on_success};
use crate::peek::{self, Plain};
use crate::turn;

/// Where a call says that an address lies.
#[derive(Clone, Copy, PartialEq)]
pub enum Side {
    Host,
    Device,
    Any,
}

#[derive(Clone, Copy)]
struct End {
    side: Side,
    address: u64,
    /// It counts from the address.
    span: Span,
}

impl End {
    /// Its allocation too, unless it lies in the host's ordinary memory.
    fn place(self, visit: &Visit) -> (Place, Option<Allocation>) {
        let Self { side, address, span } = self;
        let allocation = match side {
            Side::Host => objects().space.find(address).filter(|it| address < it.end()),
            _ => memory::find_or_ask(visit, address).filter(|it| address < it.end()),
        };
        match allocation.or((side == Side::Device).then(Allocation::default)) {
            Some(it) => {
                let span = Span { offset: span.offset.saturating_add(address - it.address), ..span };
                (Place::Buffer { buffer: it.id, span }, Some(it))
            }
            None => (Place::Host { address, span }, None),
        }
    }
}

fn is_async(visit: &Visit) -> bool {
    visit.function.ends_with("Async")
}

/// Reads the last argument, if there is one. No other thread's transfer starts between a launch's snapshots.
fn stream(visit: &Visit, args: &mut Arguments) -> Stream {
    turn::wait_for_launch();
    Stream::of(visit, if is_async(visit) { args.next() } else { 0 })
}

fn copying(stream: Stream, ends: [End; 2]) -> Leave {
    on_success(move |visit| {
        let [(to, target), (mut from, source)] = ends.map(|end| end.place(visit));
        let on_host = [target, source].map(|end| end.is_none_or(|it| it.kind == Kind::Coherent));
        // The driver's rules: a copy within the device never waits, and one to pageable memory always does.
        let blocking = !is_async(visit) && on_host.contains(&true) || target.is_none();
        if let (Place::Host { address, .. }, false) = (&mut from, blocking) {
            *address = 0;
        }
        stream.list(visit, Action::Copy { from, to, digest: None }, |it| it.blocking = blocking);
    })
}

/// `sides` are those of the destination and the source.
pub fn copy(visit: &Visit, args: &mut Arguments, sides: [Side; 2]) -> Leave {
    let (ends, span) = (sides.map(|side| (side, args.next())), Span::linear(0, args.next()));
    copying(stream(visit, args), ends.map(|(side, address)| End { side, address, span }))
}

pub fn copy_to_peer(visit: &Visit, args: &mut Arguments) -> Leave {
    let [to, _, from, _, size]: [u64; 5] = std::array::from_fn(|_| args.next());
    let end = |address| End { side: Side::Device, address, span: Span::linear(0, size) };
    copying(stream(visit, args), [to, from].map(end))
}

/// Every field of a `CUDA_MEMCPY2D` or `CUDA_MEMCPY3D` takes a word: the source's, the destination's, the extent.
pub fn copy_box<const DIMENSIONS: usize>(visit: &Visit, args: &mut Arguments) -> Leave {
    let each = if DIMENSIONS == 2 { 7 } else { 11 };
    let words = peek::list(args.next::<*const u64>(), 2 * each + DIMENSIONS);
    let extent = [0, 1, 2].map(|d| words.get(2 * each + d).copied().unwrap_or(1));
    let end = |first: usize| {
        let ([x, y, z], [kind, host, device], [row, rows]) = match *words.get(first..first + each)? {
            [x, y, kind, host, device, _, row] => ([x, y, 0], [kind, host, device], [row, 0]),
            [x, y, z, _, kind, host, device, _, _, row, rows] => {
                ([x, y, z], [kind, host, device], [row, rows])
            }
            _ => return None,
        };
        let (side, address) = match kind as u32 {
            1 => (Side::Host, host),
            2 => (Side::Device, device),
            4 => (Side::Any, device),
            _ => return None,
        };
        let pitch = [row, row.saturating_mul(rows)];
        let offset = x.saturating_add(y.saturating_mul(pitch[0])).saturating_add(z.saturating_mul(pitch[1]));
        Some(End { side, address, span: Span { offset, extent, pitch } })
    };
    match end(each).zip(end(0)) {
        Some(ends) => copying(stream(visit, args), ends.into()),
        // Arrays are not followed.
        None => hooks::undescribed(),
    }
}

pub fn fill<T: Plain + Into<u64>>(visit: &Visit, args: &mut Arguments) -> Leave {
    let has_rows = visit.function.contains("D2D");
    let (address, pitch): (u64, u64) = (args.next(), if has_rows { args.next() } else { 0 });
    let pattern = args.next::<T>().into().to_le_bytes()[..size_of::<T>()].to_vec();
    let (count, rows): (u64, u64) = (args.next(), if has_rows { args.next() } else { 1 });
    let span =
        Span { offset: 0, extent: [count.saturating_mul(size_of::<T>() as u64), rows, 1], pitch: [pitch, 0] };
    let stream = stream(visit, args);
    on_success(move |visit| {
        let (place, allocation) = End { side: Side::Device, address, span }.place(visit);
        let (buffer, span) = match place {
            Place::Buffer { buffer, span } => (buffer, span),
            Place::Host { span, .. } => (BufferId::UNKNOWN, span),
        };
        let blocking = !is_async(visit) && allocation.is_some_and(|it| it.kind == Kind::Coherent);
        stream.list(visit, Action::Fill { buffer, span, pattern }, |it| it.blocking = blocking);
    })
}
