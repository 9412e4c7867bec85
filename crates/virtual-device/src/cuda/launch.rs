//! Launches: their checks, their record, and their run on the emulator.

use std::sync::{Arc, LazyLock};

use warptape_calls::cuda::{
    self, ASSERT, COOPERATIVE_LAUNCH_TOO_LARGE, INVALID_CONFIGURATION, INVALID_PTX, INVALID_VALUE,
    LAUNCH_FAILED, LAUNCH_TIMEOUT,
};
use warptape_calls::{Action, BufferId, Call, Command, LaunchId, Op, Value};
use warptape_ir::{ParamKind, Space, ValidModule};
use warptape_launch::{LaunchState, Touched};
use warptape_passes::Reach;
use warptape_tape::tap::Series;

use super::handle::Handle;
use super::module::{self, Function};
use super::raw::Ptr;
use super::reach::Reached;
use super::space::Kind;
use super::stream::{Slot, Work};
use super::taping::Taping;
use super::{Device, Result, properties, refuse, require, watch};
use crate::runner::{self, Interrupted};
use crate::{host, memory};

const COMPILER_STACK: usize = 4 << 20;
/// Of the ranges that a launch wrote in a managed buffer, so many are watched.
const GUARDED_RANGES: usize = 4;
/// An attribute is its id, four bytes of padding and 64 of its value.
const ATTRIBUTE_WORDS: usize = 18;

#[derive(Clone, Copy, Default)]
pub struct Configuration {
    pub grid: [u32; 3],
    pub block: [u32; 3],
    /// Bytes of dynamic shared memory.
    pub shared: u64,
    pub stream: Handle,
    pub cooperative: bool,
    /// In blocks.
    pub cluster: Option<[u32; 3]>,
}

#[derive(Clone)]
pub struct Request {
    pub function: Handle,
    pub configuration: Configuration,
    /// All the arguments, each at its parameter's offset.
    pub parameters: Vec<u8>,
}

/// A kernel as the engine takes it.
pub struct Lowered {
    pub module: Arc<ValidModule>,
    pub reach: Reach,
    /// The places among the PTX's variables of those that it names.
    pub variables: Vec<usize>,
}

impl Configuration {
    fn sizes(&self) -> [Vec<u64>; 2] {
        let global = [0, 1, 2].map(|axis| u64::from(self.grid[axis]) * u64::from(self.block[axis]));
        let dimensions = global.iter().rposition(|&size| size != 1).map_or(1, |last| last + 1);
        [global[..dimensions].to_vec(), self.block[..dimensions].iter().map(|&size| size.into()).collect()]
    }

    /// With the attributes of `cudaLaunchKernelEx` or `cuLaunchKernelEx`.
    pub fn with(mut self, attributes: Ptr<u32>, count: u32) -> Result<Self> {
        for attribute in (0..count as usize).map(|at| attributes.nth(at * ATTRIBUTE_WORDS)) {
            let value = |word: usize| attribute.nth(2 + word).get();
            match attribute.get()? {
                2 => self.cooperative = value(0)? != 0,
                4 => self.cluster = Some([value(0)?, value(1)?, value(2)?]).filter(|&size| size != [0; 3]),
                // Hints about caches, priority and scheduling, and leave to overlap that need not be taken.
                0 | 1 | 3 | 5 | 6 | 8..=11 | 14 | 16 => {}
                other => return Err(refuse(format_args!("the launch attribute {other}"))),
            }
        }
        Ok(self)
    }
}

impl Function {
    pub fn max_threads(&self) -> u64 {
        let bound = self.info.required_threads.or(self.info.max_threads);
        let product = |sizes: [u32; 3]| sizes.iter().fold(1u64, |all, &size| all.saturating_mul(size.into()));
        bound.map_or(cuda::MAX_THREADS, product).min(cuda::MAX_THREADS)
    }

    pub fn dynamic_shared_limit(&self) -> u64 {
        self.max_dynamic_shared
            .unwrap_or(properties::SHARED_BYTES.saturating_sub(self.info.static_shared_bytes))
    }

    /// How many of its blocks a multiprocessor holds.
    pub fn occupancy(&self, threads: u64, shared: u64) -> u64 {
        let fits = threads <= self.max_threads() && shared <= self.dynamic_shared_limit();
        if fits { properties::occupancy(threads, shared + self.info.static_shared_bytes) } else { 0 }
    }

    /// From a list of pointers to the arguments, or from the driver's `extra` list that has them packed.
    fn pack(&self, arguments: Ptr<u64>, extra: Ptr<u64>) -> Result<Vec<u8>> {
        let mut block = vec![0; self.info.param_bytes as usize];
        // SAFETY: the program gave each of the addresses for a value of that size.
        let at = |address| unsafe { Ptr::<u8>::at(address) };
        if arguments.is_null() && !block.is_empty() {
            let (mut start, mut size) = (0, 0);
            for entry in (0..).map(|pair| extra.nth(2 * pair)) {
                match entry.get()? {
                    0 => break,
                    1 => start = entry.nth(1).get()?,
                    // SAFETY: as above.
                    2 => size = unsafe { Ptr::<usize>::at(entry.nth(1).get()?) }.get()?,
                    _ => return Err(INVALID_VALUE),
                }
            }
            require(size >= block.len(), INVALID_VALUE)?;
            return at(start).bytes(block.len()).map(<[u8]>::to_vec);
        }
        for (index, param) in self.info.params.iter().enumerate() {
            let bytes = at(arguments.nth(index).get()?).bytes(param.size as usize)?;
            block[param.offset as usize..][..bytes.len()].copy_from_slice(bytes);
        }
        Ok(block)
    }
}

impl Device {
    pub(super) fn request(
        &mut self,
        function: u64,
        configuration: Configuration,
        arguments: Ptr<u64>,
        extra: Ptr<u64>,
    ) -> Result {
        static BLOCKS: LazyLock<bool> =
            LazyLock::new(|| std::env::var_os("CUDA_LAUNCH_BLOCKING").is_some_and(|it| it == "1"));
        let work = self.prepare(function, configuration, arguments, extra)?;
        let queue = self.queue(configuration.stream)?;
        let blocks = *BLOCKS && !self.captures.is_capturing(queue);
        self.submit(configuration.stream, blocks, work)
    }

    /// Takes a copy of the arguments.
    pub(super) fn prepare(
        &mut self,
        function: u64,
        configuration: Configuration,
        arguments: Ptr<u64>,
        extra: Ptr<u64>,
    ) -> Result<Work> {
        let function = self.find_function(function)?;
        let parameters = self.modules.function(function)?.pack(arguments, extra)?;
        Ok(Work::Launch(Request { function, configuration, parameters }))
    }

    pub(super) fn check_launch(&mut self, request: &Request) -> Result {
        let Configuration { grid, block, shared, cooperative, .. } = request.configuration;
        let ([global, local], function) =
            (request.configuration.sizes(), self.modules.function(request.function)?);
        let is_older = cuda::is_runtime(self.call.function) && properties::runtime_version() < 13000;
        let error = if is_older { INVALID_CONFIGURATION } else { INVALID_VALUE };
        require(cuda::flaw(&global, &local).is_none(), error)?;
        function.clusters_of(&request.configuration)?;
        let (threads, blocks) =
            (local.iter().product(), grid.iter().map(|&size| u64::from(size)).product::<u64>());
        let occupancy = function.occupancy(threads, shared);
        require(
            occupancy > 0 && function.info.required_threads.is_none_or(|sizes| sizes == block),
            INVALID_VALUE,
        )?;
        require(
            !cooperative || blocks <= occupancy * properties::MOST_MULTIPROCESSORS,
            COOPERATIVE_LAUNCH_TOO_LARGE,
        )
    }

    fn lower(&mut self, function: Handle) -> Result<Arc<Lowered>> {
        let Function { module, info, lowered, .. } = self.modules.function(function)?;
        if let Some(lowered) = lowered {
            return Ok(lowered.clone());
        }
        let (module, symbol, name) = (*module, info.symbol.clone(), info.name.clone());
        let ptx = self.modules.module(module)?.ptx.clone();
        let lowered = host::isolated(COMPILER_STACK, || {
            let module = ptx.lower(&symbol, &module::source).map_err(|error| {
                refuse(format_args!("`{name}`: in its PTX at {error}"));
                INVALID_PTX
            })?;
            // The emulator says why, if a kernel cannot be flattened.
            let flat = warptape_passes::flatten(&module, &module.kernels[0].name).ok();
            let reach = flat.as_ref().map(warptape_passes::reach).unwrap_or_default();
            let named =
                flat.as_ref().unwrap_or(&module).variables.values().filter(|it| it.space != Space::Local);
            let variables =
                named.filter_map(|it| ptx.variables().iter().position(|own| *own.symbol == *it.symbol));
            let variables = variables.collect();
            Ok::<_, i32>(Arc::new(Lowered { module: Arc::new(module), reach, variables }))
        })?;
        Ok(self.modules.function(function)?.lowered.insert(lowered).clone())
    }

    fn describe(&mut self, request: &Request, lowered: Option<&Lowered>) -> Result<warptape_calls::Launch> {
        let (function, [global, local]) =
            (&*self.modules.function(request.function)?, request.configuration.sizes());
        let value = |(index, param): (usize, &warptape_ptx::ParamInfo)| {
            let bytes = &request.parameters[param.offset as usize..][..param.size as usize];
            let kind = lowered.map(|lowered| &lowered.module.kernels[0].params[index].kind);
            let address = bytes.try_into().map_or(0, u64::from_le_bytes);
            let holder =
                self.space.near(address).filter(|it| it.id != BufferId::UNKNOWN && it.address <= address);
            Some(match holder {
                Some(it) => Value::Pointer { buffer: it.id, offset: address - it.address },
                None if address == 0 && matches!(kind, Some(ParamKind::Pointer { .. })) => Value::Null,
                None => Value::Bytes(bytes.to_vec()),
            })
        };
        let mut args: Vec<_> = function.info.params.iter().enumerate().map(value).collect();
        let size = request.configuration.shared;
        args.extend((size > function.dynamic_shared_limit()).then_some(Some(Value::Local { size })));
        let (id, offset, indirect) = (LaunchId::UNKNOWN, Vec::new(), Vec::new());
        Ok(warptape_calls::Launch { id, kernel: function.id, global, local, offset, args, indirect })
    }

    pub(super) fn launch(&mut self, slot: Slot, request: &Request) -> Result {
        let lowered = match self.check_launch(request).and_then(|()| self.lower(request.function)) {
            Ok(lowered) => lowered,
            Err(error) => {
                let action = Action::Launch(self.describe(request, None)?);
                return self.enqueue(slot, action, Err(error), |_, _| Ok(()));
            }
        };
        let mut reached = self.roots(request, &lowered)?;
        let mut launch = self.describe(request, Some(&lowered))?;
        launch.id = LaunchId(self.call.number(Series::Launch));
        let name = &lowered.module.kernels[0].name;
        let taping = self.call.listener().and_then(|tap| Taping::new(tap, name, launch.id));
        self.complete_reach(&mut reached, taping.as_ref().is_some_and(Taping::keeps_memory));
        let is_argument =
            |id: &BufferId| launch.args.iter().flatten().any(|value| value.buffer() == Some(*id));
        let seen = reached.memory[..reached.seen].iter().map(|allocation| allocation.id);
        launch.indirect = seen.filter(|id| *id != BufferId::UNKNOWN && !is_argument(id)).collect();
        let (queue, blocking) = (slot.queue, slot.blocking);
        self.enqueue(slot, Action::Launch(launch), Ok(()), |device, call| {
            let touched = device.run(request, &lowered, &reached, taping, call)?;
            for (allocation, touched) in reached.memory.iter().zip(&touched).filter(|_| !blocking) {
                // Pinned memory is left out, since programs poll it for their kernels' flags.
                if allocation.kind.is_managed() {
                    device.guard(
                        queue,
                        allocation,
                        &touched.written[..touched.written.len().min(GUARDED_RANGES)],
                        true,
                    );
                }
            }
            Ok(())
        })
    }

    /// Gives what it did with each allocation, if it was traced.
    fn run(
        &mut self,
        request: &Request,
        lowered: &Lowered,
        reached: &Reached,
        mut taping: Option<Taping>,
        call: &mut Call,
    ) -> Result<Vec<Touched>> {
        let mut ticket = runner::ticket();
        ticket.launch = call.launch().map_or(0, |launch| launch.id.0);
        if taping.as_ref().is_some_and(Taping::keeps_memory) && reached.memory.len() > reached.seen {
            ticket.trace.get_or_insert_default();
        }
        let (device, module) = (self.call.device(), self.modules.function(request.function)?.module);
        let program = self.modules.module(module)?.taped.clone();
        let function = &*self.modules.function(request.function)?;
        let (info, cluster) = (&function.info, function.clusters_of(&request.configuration)?);
        reached.memory.iter().filter(|it| it.kind.is_shared()).for_each(|it| watch::open(&it.range()));
        let stores: Vec<_> = reached.memory.iter().map(|allocation| &allocation.store).collect();
        let mut memory = memory::lend(&mut self.turn, &stores).0;
        memory.iter_mut().zip(&reached.memory).for_each(|(lent, own)| lent.address = Some(own.address));
        let Configuration { grid, block, shared, .. } = request.configuration;
        let (module, parameters, surroundings) =
            (lowered.module.clone(), &request.parameters[..], reached.surroundings(shared, cluster));
        let launch =
            warptape_ptx::Call { module, info, grid, block, parameters, surroundings }.launch(&memory);
        let mut state = LaunchState { launch: launch.map_err(|_| INVALID_VALUE)?, memory };
        if let Some(taping) = &mut taping {
            taping.begin(call, (device, program, info), request, reached, &state);
        }

        self.fault = match runner::get().launch(&ticket, &mut state) {
            Ok(ending) if ending.asserted => Some(ASSERT),
            Ok(ending) => ending.trapped.then_some(LAUNCH_FAILED),
            Err(Interrupted) => Some(LAUNCH_TIMEOUT),
        };
        let traced = ticket.trace.as_ref().and_then(|trace| trace.get()?.as_deref());
        let touched = traced.and_then(|all| all.get(state.launch.args.len()..)).unwrap_or_default();
        let hidden = reached.memory.iter().zip(touched).skip(reached.seen).filter(|(_, touched)| {
            !(touched.read.is_empty() && touched.written.is_empty() && touched.atomic.is_empty())
        });
        let hidden: Vec<_> = hidden.map(|(allocation, _)| allocation).collect();
        if let Some(taping) = taping {
            taping.end(&state.memory[..reached.seen], hidden.first().map(|allocation| allocation.id));
        }
        if let Op::Enqueue(Command { action: Action::Launch(launch), .. }) = &mut call.op {
            launch.indirect.extend(hidden.iter().filter(|it| it.kind != Kind::Internal).map(|it| it.id));
        }
        Ok(touched.to_vec())
    }
}
