//! Launches. The tape has a launch's inputs before its kernel can start, because the launch that faults is the
//! one that the user wants.

use std::sync::{Arc, Once};

use warptape_calls::{Action, Call, Command, Launch, LaunchId, Op, Value};
use warptape_nvidia::{Attribute, Handle, LaunchConfig};
use warptape_tape::{Begun, Entry, Omission, cuda};

use super::code::{Function, MAX_PARAMETERS};
use super::objects::{self, objects};
use super::snapshot::Keeping;
use super::stream::Stream;
use super::{Arguments, Leave, Visit, hooks, routine};
use crate::counters::Series;
use crate::turn;

/// The keys of a launch's `extra` list.
const BUFFER_POINTER: u64 = 1;
const BUFFER_SIZE: u64 = 2;

pub struct Request {
    pub function: Arc<Function>,
    pub stream: Stream,
    /// All but its memory.
    pub launch: cuda::Launch,
    /// Whether the parameters could be read.
    pub is_whole: bool,
}

pub fn plain(visit: &Visit, args: &mut Arguments) -> Leave {
    let (function, [grid, block]) = (args.next(), [(); 2].map(|()| [(); 3].map(|()| args.next())));
    let (shared_bytes, stream, each) = (args.next(), args.next(), args.next());
    let cooperative = visit.function != "cuLaunchKernel";
    let (attributes, attribute_count) = (&Attribute::new(Attribute::COOPERATIVE, &[cooperative.into()]), 1);
    let config = LaunchConfig { grid, block, shared_bytes, stream, attributes, attribute_count };
    launch(
        visit,
        &config,
        function,
        Given { each, extra: if cooperative { std::ptr::null() } else { args.next() } },
    )
}

pub fn extended(visit: &Visit, args: &mut Arguments) -> Leave {
    // SAFETY: the driver is about to read it too.
    match unsafe { args.next::<*const LaunchConfig>().as_ref() } {
        Some(config) => launch(visit, config, args.next(), Given { each: args.next(), extra: args.next() }),
        None => hooks::undescribed(),
    }
}

pub fn unseen(visit: &Visit, _: &mut Arguments) -> Leave {
    static TOLD: [Once; 2] = [Once::new(), Once::new()];
    let is_graph = visit.function == "cuGraphLaunch";
    let message = || match is_graph {
        true => {
            "cannot record the launches inside CUDA graphs; run without graphs (in PyTorch, not in the mode \
                 `reduce-overhead`; in JAX, with XLA_FLAGS=--xla_gpu_enable_command_buffer=)"
                .into()
        }
        false => format!("cannot record launches by {}", visit.function),
    };
    if visit.lists("cuGraphLaunch") {
        TOLD[usize::from(is_graph)].call_once(|| visit.recorder.gap(message()));
    }
    turn::wait_for_launch();
    hooks::undescribed()
}

/// A pointer to `each` argument, or an `extra` list that names a buffer of all.
#[derive(Clone, Copy)]
pub struct Given {
    each: *const *const u8,
    extra: *const [u64; 2],
}

impl Given {
    /// The arguments as the kernel gets them.
    #[inline(always)]
    pub fn read(self, function: &Function) -> Option<Vec<u8>> {
        let Self { each, extra } = self;
        let size =
            function.params.as_ref().map(|params| params.iter().map(|it| it.0 + it.1).max().unwrap_or(0));
        if each.is_null() && size != Some(0) {
            // SAFETY: the driver is about to read the list too, up to its first zero, and what it points to.
            return unsafe {
                let pairs = (0..2).map_while(|at| {
                    (!extra.is_null() && *extra.add(at).cast::<u64>() != 0).then(|| *extra.add(at))
                });
                let value =
                    |key| pairs.clone().find_map(|[own, value]| (own == key && value != 0).then_some(value));
                let (start, given) =
                    (value(BUFFER_POINTER)? as *const u8, *(value(BUFFER_SIZE)? as *const usize));
                let size = size.unwrap_or(given);
                let mut bytes = vec![0; Some(size).filter(|&size| size <= MAX_PARAMETERS)?];
                bytes.as_mut_ptr().copy_from(start, given.min(size));
                Some(bytes)
            };
        }
        let mut bytes = vec![0; size?];
        for (index, &(offset, size)) in function.params.as_ref()?.iter().enumerate() {
            // SAFETY: the driver is about to read the same bytes.
            unsafe {
                bytes[offset..]
                    .as_mut_ptr()
                    .copy_from(Some(*each.add(index)).filter(|it| !it.is_null())?, size)
            };
        }
        Some(bytes)
    }
}

/// The bytes of each argument, and the address that they spell if they are as long as one.
pub fn arguments<'a>(
    params: &'a [(usize, usize)],
    parameters: &'a [u8],
) -> impl ExactSizeIterator<Item = (&'a [u8], Option<u64>)> {
    params.iter().map(|&(offset, size)| {
        let bytes = &parameters[offset..offset + size];
        (bytes, bytes.try_into().ok().map(u64::from_le_bytes))
    })
}

impl Request {
    pub fn arguments(&self) -> impl Iterator<Item = (&[u8], Option<u64>)> {
        let params = self.function.params.as_deref().filter(|_| self.is_whole);
        arguments(params.unwrap_or_default(), &self.launch.parameters)
    }

    fn values(&self) -> Vec<Option<Value>> {
        let space = &objects().space;
        let value = |(bytes, address): (&[u8], Option<u64>)| match address.and_then(|it| space.place(it)) {
            Some((buffer, offset)) => Value::Pointer { buffer, offset },
            None => Value::Bytes(bytes.to_vec()),
        };
        self.arguments().map(value).map(Some).collect()
    }
}

/// Lists a launch that the driver has not taken. The next one gets its number.
pub fn refused(visit: &Visit, mut call: Call, code: i32) {
    let Op::Enqueue(Command { action: Action::Launch(launch), .. }) = &mut call.op else { return };
    let id = std::mem::replace(&mut launch.id, LaunchId::UNKNOWN);
    visit.conclude(call, code, None);
    visit.recorder.counters.give_back(Series::Launch, id.0);
}

fn launch(visit: &Visit, config: &LaunchConfig, handle: Handle, given: Given) -> Leave {
    routine::launch(visit, config, handle, given)
        .unwrap_or_else(|id| in_full(visit, config, handle, given, id))
}

#[inline(never)]
fn in_full(
    visit: &Visit,
    config: &LaunchConfig,
    handle: Handle,
    given: Given,
    id: Option<LaunchId>,
) -> Leave {
    let stream = Stream::of(visit, config.stream);
    if stream.is_captured(visit) {
        return Box::new(|_, _| {});
    }
    let Some(function) = Function::of(visit, handle) else {
        return super::on_success(|visit| {
            visit.recorder.gap("cannot record a kernel that the driver does not name".into())
        });
    };
    let attributes = match config.attributes.is_null() {
        true => &[],
        // SAFETY: the driver is about to read them too.
        false => unsafe { std::slice::from_raw_parts(config.attributes, config.attribute_count as usize) },
    };
    let attribute = |id| attributes.iter().rfind(|it| it.id == id).map(|it| [0, 1, 2].map(|at| it.value[at]));
    let parameters = given.read(&function);
    let (is_whole, parameters) = (parameters.is_some(), parameters.unwrap_or_default());
    let surroundings = cuda::Launch {
        parameters,
        dynamic_shared_bytes: config.shared_bytes.into(),
        cooperative: attribute(Attribute::COOPERATIVE).is_some_and(|value| value[0] != 0),
        cluster: attribute(Attribute::CLUSTER).filter(|size| !size.contains(&0)),
        ..cuda::Launch::default()
    };
    let request = Request { function: function.clone(), stream, launch: surroundings, is_whole };

    let (recorder, gpu) = (visit.recorder, objects::gpu(visit));
    let id = id.unwrap_or_else(|| LaunchId(recorder.counters.next(Series::Launch)));
    let mut launch = Launch {
        id,
        kernel: function.id,
        global: (0..3).map(|d| u64::from(config.grid[d]) * u64::from(config.block[d])).collect(),
        local: config.block.map(u64::from).into(),
        offset: Vec::new(),
        args: request.values(),
        indirect: Vec::new(),
    };
    let (queue, call) = (stream.queue(visit), visit.call(Op::Other { objects: Vec::new() }));
    let Some(call) = call else {
        return Box::new(move |_, code| {
            _ = (code != 0).then(|| recorder.counters.give_back(Series::Launch, id.0))
        });
    };
    // The inputs' bytes are stored first, since what they point to is a part of the call.
    let keeping = recorder
        .store_for(&function.name, id)
        .and_then(|tape| Keeping::start(visit, tape, gpu, request, &mut launch));
    let command =
        Command { queue, wait: Vec::new(), event: None, blocking: false, action: Action::Launch(launch) };
    let call = Call { op: Op::Enqueue(command), ..call };
    recorder.enter(&call);
    let (kernel, omitted) = (function.name.clone(), keeping.as_ref().err().cloned());
    let entry = Entry::Begun(Box::new(Begun { call, kernel, omitted }));
    recorder.write(&entry);
    let Entry::Begun(begun) = entry else { unreachable!() };
    let call = begun.call;
    match &keeping {
        Ok(keeping) => recorder.write(&keeping.inputs),
        Err(_) => turn::wait_for_launch(),
    }

    Box::new(move |visit, code| {
        if code != 0 {
            return refused(visit, call, code);
        }
        let kept = keeping.and_then(|keeping| {
            let after = keeping.finish(visit);
            recorder.write(&match after.clone() {
                Ok(after) => Entry::Outputs(warptape_tape::Outputs { launch: id, after }),
                Err(why) => Entry::Lost { launch: id, why },
            });
            after
        });
        if let Err(Omission::Failed(why)) = kept {
            recorder.launch_gap(&function.name, id, &why);
        }
        visit.conclude(call, 0, None);
    })
}
