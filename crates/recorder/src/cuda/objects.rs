//! What the program holds, by its handles.

use std::sync::LazyLock;

use rustc_hash::{FxHashMap, FxHashSet};
use warptape_calls::{Device, DeviceId, EventId, Object, Op, QueueId, Record};
use warptape_nvidia::Handle;

use super::Visit;
use super::code::Modules;
use super::space::Space;
use crate::counters::Series;
use crate::lock::{Lock, Locked};
use crate::turn::{self, Hold};

#[derive(Default)]
pub struct Objects {
    pub space: Space,
    pub modules: Modules,
    /// Each has its context beside it. The default streams have keys of their own.
    pub streams: FxHashMap<StreamKey, (QueueId, Handle)>,
    pub events: FxHashMap<Handle, (EventId, Handle)>,
    /// The streams that are being captured into graphs, which any wait of ours would spoil.
    pub captures: FxHashMap<QueueId, Hold>,
    /// Texture and surface objects.
    pub textures: FxHashSet<Handle>,
    gpus: FxHashMap<i32, Gpu>,
    by_context: FxHashMap<Handle, Gpu>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum StreamKey {
    Own(Handle),
    Legacy { context: Handle },
    PerThread { context: Handle, thread: u32 },
}

#[derive(Clone, Copy)]
pub struct Gpu {
    pub id: DeviceId,
    pub capability: u64,
}

impl Objects {
    #[inline]
    pub fn knows_gpu(&self, context: Handle) -> bool {
        self.by_context.contains_key(&context)
    }
}

#[inline(always)]
pub fn objects() -> Locked<'static, Objects> {
    static OBJECTS: LazyLock<Lock<Objects>> = LazyLock::new(Lock::default);
    OBJECTS.lock()
}

/// The device of the call's context, which is listed when it is first asked for.
pub fn gpu(visit: &Visit) -> Gpu {
    if let Some(&gpu) = objects().by_context.get(&visit.context) {
        return gpu;
    }
    let (driver, mut number) = (visit.driver, 0);
    // SAFETY: it takes no handle.
    _ = unsafe { driver.cuCtxGetDevice(&mut number) };
    let (name, capability, [major, minor]) =
        (driver.device_name(number), driver.capability(number), driver.version());
    let mut objects = objects();
    let gpu = *objects.gpus.entry(number).or_insert_with(|| {
        let id = DeviceId(visit.recorder.counters.next(Series::Device));
        visit.recorder.emit(&Record::Device(Device {
            id,
            name,
            platform: "NVIDIA CUDA".into(),
            version: format!("compute capability {}.{}", capability / 10, capability % 10),
            driver: format!("CUDA {major}.{minor}"),
        }));
        Gpu { id, capability }
    });
    objects.by_context.insert(visit.context, gpu);
    gpu
}

/// A context takes all that it holds along.
pub fn end_context(visit: &Visit) {
    turn::wait_for_launch();
    let mut objects = objects();
    let Objects { space, modules, streams, events, by_context, .. } = &mut *objects;
    by_context.remove(&visit.context);
    modules.end_context(visit.context);
    let buffers = space.remove_all(|it| it.context == Some(visit.context)).into_iter().map(Object::Buffer);
    let streams = streams.extract_if(|_, it| it.1 == visit.context).map(|(_, it)| Object::Queue(it.0));
    let events = events.extract_if(|_, it| it.1 == visit.context).map(|(_, it)| Object::Event(it.0));
    let released = buffers.chain(streams).chain(events).collect();
    visit.list_implicit(visit.function, Op::Synchronize { released }, None);
}
