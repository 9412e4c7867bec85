//! Keeps the memory that a launch can reach: what its arguments and its module's variables point into, and so on
//! from there. Nothing says which bytes are pointers, so any aligned eight that spell an address are taken for one.
//!
//! The launching thread waits for the device, but never without end: a kernel may be waiting for the host.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use warptape_calls::{Access, Backing, BufferId, Launch, Value};
use warptape_nvidia::Error;
use warptape_tape::{
    Argument, BLOCK_BYTES, Code, Content, Entry, Inputs, Omission, Pieces, Region, Shape, View, Writer, cuda,
};

use super::launch::Request;
use super::objects::{Gpu, objects};
use super::pool::Pool;
use super::space::{Allocation, Kind};
use super::stream::Stream;
use super::{Visit, memory};
use crate::counters::Series;
use crate::turn::Turn;

/// What is read at a time. It bounds the recorder's memory, and keeps all the tape's threads busy.
const BATCH_BYTES: u64 = 256 * BLOCK_BYTES as u64;
/// For the launch's own stream. A display's watchdog allows a kernel less.
const PATIENCE: Duration = Duration::from_secs(20);
/// For other streams, and for all once a wait has been in vain.
const SHORT_PATIENCE: Duration = Duration::from_millis(500);
/// Programs that count from one, or that skip a border, pass a pointer to just outside their memory.
const MARGIN: u64 = 1 << 16;

#[derive(Clone)]
struct Area {
    range: Range<u64>,
    allocation: Allocation,
    /// It is one block of a pool.
    is_block: bool,
}

pub struct Keeping {
    pub inputs: Entry,
    areas: Vec<Area>,
    reader: Reader,
}

struct Reader {
    tape: &'static Writer,
    stream: Stream,
    turn: Turn,
}

/// The areas that have been found.
struct Reach {
    areas: Vec<Area>,
    by_start: BTreeMap<u64, usize>,
    pool: Pool,
    freed: Vec<cuda::Freed>,
}

fn words(bytes: &[u8], step: usize) -> impl Iterator<Item = u64> {
    bytes.windows(8).step_by(step).flat_map(<[u8; 8]>::try_from).map(u64::from_le_bytes)
}

impl Reach {
    /// The index of an address's area. Only an argument counts as pointing to a pool's free memory: any other
    /// word that does is most likely stale.
    fn follow(&mut self, address: u64, is_argument: bool) -> Option<usize> {
        let known = self.by_start.range(..=address).next_back().map(|entry| *entry.1);
        if let Some(index) = known.filter(|&index| self.areas[index].range.contains(&address)) {
            return Some(index);
        }
        let space = &objects().space;
        let Some(allocation) = space.find(address) else {
            self.freed.extend(space.freed_at(address).filter(|freed| !self.freed.contains(freed)));
            return None;
        };
        let whole = match allocation.kind {
            Kind::Reserved => space.run(address)?,
            _ => allocation.address..allocation.end(),
        };
        let area = match self
            .pool
            .block(address)
            .filter(|it| whole.contains(&it.range.start) && it.range.end <= whole.end)
        {
            Some(block) if block.is_free && !is_argument => return None,
            Some(block) => Area { range: block.range, allocation, is_block: true },
            None => Area {
                allocation: space.find(whole.start).unwrap_or(allocation),
                range: whole,
                is_block: false,
            },
        };
        Some(*self.by_start.entry(area.range.start).or_insert_with(|| {
            self.areas.push(area);
            self.areas.len() - 1
        }))
    }

    fn follow_argument(&mut self, visit: &Visit, address: u64) -> Option<usize> {
        // No device has an address this low, and sizes and seeds need not trouble the driver.
        if !(1 << 32..1 << 57).contains(&address) {
            return None;
        } else if memory::find_or_ask(visit, address).is_some() {
            return self.follow(address, true);
        }
        let near = {
            let space = &objects().space;
            space.near(address, MARGIN).filter(|_| space.freed_at(address).is_none())
        };
        self.follow(near.map_or(address, |it| it.address), false);
        None
    }

    fn follow_all(&mut self, bytes: &[u8], step: usize) {
        let span = objects().space.span();
        let is_near = |word: u64| word.wrapping_sub(span.start) < span.end - span.start;
        words(bytes, step).filter(|&word| is_near(word)).for_each(|word| _ = self.follow(word, false));
    }

    /// A block of a pool is listed as a buffer of its own, when a launch is first given it.
    fn view(&self, visit: &Visit, index: usize, address: u64) -> Option<View> {
        let Area { range, allocation, is_block } = &self.areas[index];
        let (size, start) = (range.end - range.start, address.checked_sub(range.start)?);
        let list = || {
            let id = BufferId(visit.recorder.counters.next(Series::Buffer));
            let backing = Backing::Part {
                parent: allocation.id,
                offset: range.start.saturating_sub(allocation.address),
            };
            let (op, created) =
                memory::creation(id, &Allocation { address: range.start, size, ..*allocation }, backing);
            visit.list_implicit("__cudaPoolBlock", op, created);
            id
        };
        let buffer = match is_block {
            true => *objects()
                .space
                .blocks
                .entry(allocation.id)
                .or_default()
                .entry((range.start, size))
                .or_insert_with(list),
            false => allocation.id,
        };
        (start <= size).then_some(View {
            region: index as u32,
            offset: 0,
            size,
            start,
            buffer,
            access: Access::ReadWrite,
        })
    }
}

fn failed<T>(why: &str) -> Result<T, Omission> {
    Err(Omission::Failed(why.into()))
}

impl Keeping {
    /// Stores the inputs' bytes, and tells `launch` what they are.
    pub fn start(
        visit: &Visit,
        tape: &'static Writer,
        gpu: Gpu,
        request: Request,
        launch: &mut Launch,
    ) -> Result<Self, Omission> {
        let function = &request.function;
        let Some(module) = &function.module else {
            return failed("its module was loaded by no public function of the driver");
        };
        if !request.is_whole {
            return failed("its arguments cannot be read; that needs a driver for CUDA 12.4 or later");
        }
        let stored = module.store(visit, tape, gpu)?;
        let textures = objects().textures.clone();
        let is_given_one = || words(&request.launch.parameters, 8).any(|word| textures.contains(&word));
        let samples = |kernels: &Vec<String>| kernels.iter().any(|kernel| **kernel == *function.symbol);
        if !textures.is_empty() && stored.samplers.as_ref().map_or_else(is_given_one, samples) {
            return failed("it may use a texture or surface object, and a GPU's are not recorded");
        }
        let code =
            Code { kernel: function.symbol.to_string(), params: Vec::new(), program: stored.program.clone() };
        let code = tape.store_value(&code).map_err(Omission::from)?;
        // This may wait for Python's lock, whose holder may be waiting for the turn.
        let pool = Pool::ask();
        let Some(turn) = Turn::take() else {
            return failed("a graph was being captured, which a wait would spoil");
        };
        let mut reader = Reader { tape, stream: request.stream, turn };
        reader.settle(visit).map_err(|why| Omission::Failed(format!("earlier work {why}")))?;

        let mut reach = Reach { areas: Vec::new(), by_start: BTreeMap::new(), pool, freed: Vec::new() };
        // First, so that arguments that point to them are known.
        let variables = module.variables(visit, stored);
        let mut args = Vec::new();
        for ((bytes, address), value) in request.arguments().zip(&mut launch.args) {
            let view = address
                .and_then(|it| reach.follow_argument(visit, it).and_then(|at| reach.view(visit, at, it)));
            args.push(view.map_or_else(|| Argument::Bytes(bytes.to_vec()), Argument::Memory));
            if let Some(view) = view.filter(|view| {
                reach.areas[view.region as usize].is_block || value.as_ref().and_then(Value::buffer).is_none()
            }) {
                *value = Some(Value::Pointer { buffer: view.buffer, offset: view.start });
            }
        }
        let mut surroundings = request.launch;
        surroundings.cluster = surroundings.cluster.or_else(|| function.required_cluster(visit));
        for (symbol, Allocation { address, size, .. }) in variables {
            let view = reach.follow(address, true).and_then(|index| reach.view(visit, index, address));
            surroundings.variables.extend(view.map(|view| cuda::Variable {
                module: None,
                symbol,
                view: View { size, ..view },
            }));
        }
        // A packed struct can have a pointer at any word.
        reach.follow_all(&surroundings.parameters, 4);

        let mut regions = Vec::new();
        while let Some(Area { range, allocation, .. }) = reach.areas.get(regions.len()).cloned() {
            let skew = range.start.wrapping_neg() as usize % 8;
            let before = reader
                .store(visit, &range, |bytes| reach.follow_all(bytes.get(skew..).unwrap_or_default(), 8))?;
            let (offset, shape) =
                (range.start.saturating_sub(allocation.address), Shape::Addressed { address: range.start });
            regions.push(Region { buffer: allocation.id, offset, shape, before, defined: None });
        }
        let is_argument = |index: usize| {
            args.iter().any(|arg| matches!(arg, Argument::Memory(view) if view.region as usize == index))
        };
        let others = reach.areas.iter().enumerate().filter(|&(index, _)| !is_argument(index));
        launch.indirect = others
            .filter_map(|(index, area)| Some(reach.view(visit, index, area.range.start)?.buffer))
            .collect();
        surroundings.freed = reach.freed;
        let inputs = Inputs { launch: launch.id, device: gpu.id, code, args, regions };
        Ok(Self { inputs: Entry::CudaInputs(inputs, Box::new(surroundings)), areas: reach.areas, reader })
    }

    /// Waits for the launch, and stores what it has left.
    pub fn finish(mut self, visit: &Visit) -> Result<Vec<Content>, Omission> {
        let advice = "its inputs are kept for `warptape check`";
        self.reader.finish(visit).map_err(|why| Omission::Failed(format!("it {why}; {advice}")))?;
        self.areas.iter().map(|area| self.reader.store(visit, &area.range, |_| {})).collect()
    }
}

/// Whether `query` came to say that the work is done.
fn poll(patience: Duration, query: impl Fn() -> Result<(), Error>) -> Result<bool, Error> {
    let start = Instant::now();
    loop {
        match query() {
            Err(error) if error.code == Some(warptape_calls::cuda::NOT_READY) => match start.elapsed() {
                waited if waited > patience => return Ok(false),
                waited if waited > Duration::from_millis(1) => {
                    std::thread::sleep((waited / 16).min(patience / 64))
                }
                _ => std::hint::spin_loop(),
            },
            done => return done.map(|()| true),
        }
    }
}

impl Reader {
    /// Waits for the stream. The error is a predicate of the work on it.
    fn finish(&self, visit: &Visit) -> Result<(), String> {
        static WAITED_IN_VAIN: AtomicBool = AtomicBool::new(false);
        let patience = if WAITED_IN_VAIN.load(Relaxed) { SHORT_PATIENCE } else { PATIENCE };
        // SAFETY: the program is using this stream itself.
        match poll(patience, || unsafe { visit.driver.cuStreamQuery(self.stream.0) }) {
            Ok(true) => Ok(()),
            Ok(false) => {
                WAITED_IN_VAIN.store(true, Relaxed);
                Err(format!("did not end within {patience:?}, and may hang or be waiting for the host"))
            }
            Err(error) if error.is_fault() => Err(format!("faulted on the device with {}", error.name())),
            Err(error) => Err(format!("cannot be waited for ({error})")),
        }
    }

    /// Also gives other streams a while to finish, since they may be writing to the same allocations.
    fn settle(&self, visit: &Visit) -> Result<(), String> {
        const UNTIMED: u32 = 2;
        self.finish(visit)?;
        let (driver, mut event) = (visit.driver, 0);
        // SAFETY: the context is the current one, and the event is ours.
        unsafe {
            if driver.cuEventCreate(&mut event, UNTIMED).is_ok() {
                _ = driver
                    .cuCtxRecordEvent(visit.context, event)
                    .and_then(|()| poll(SHORT_PATIENCE, || driver.cuEventQuery(event)));
                _ = driver.cuEventDestroy(event);
            }
        }
        Ok(())
    }

    fn store(
        &mut self,
        visit: &Visit,
        range: &Range<u64>,
        mut see: impl FnMut(&[u8]),
    ) -> Result<Content, Omission> {
        let (mut pieces, room) = (Pieces::default(), &mut *self.turn.0);
        for start in range.clone().step_by(BATCH_BYTES as usize) {
            let size = (range.end - start).min(BATCH_BYTES) as usize;
            room.resize(room.len().max(size), 0);
            // SAFETY: the stream is the launch's, and nothing is freed while we have the turn.
            unsafe { visit.driver.read(&mut room[..size], start, self.stream.0) }
                .map_err(|error| Omission::Failed(format!("the driver refused to read it ({error})")))?;
            self.tape.store_piece(&mut pieces, &room[..size]).map_err(Omission::from)?;
            see(&room[..size]);
        }
        self.tape.finish(pieces).map_err(Omission::from)
    }
}
