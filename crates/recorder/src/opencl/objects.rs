//! Our picture of the program's objects, by handle. One that was released is remembered until its handle is
//! reused or a few thousand more have gone, so that a late use can be named and memory stays bounded.

use std::cell::Cell;
use std::collections::{BTreeMap, VecDeque};
use std::sync::{Arc, LazyLock};

use rustc_hash::FxHashMap;
use warptape_calls::{
    Buffer, BufferId, Call, ContextId, DeviceId, EventId, KernelId, MapAccess, Object, ProgramId, QueueId,
    Sampler, SamplerId, Span, Value,
};
use warptape_tape::Code;

use super::Handle;
use crate::counters::Series;
use crate::lock::{Lock, Locked};
use crate::recorder::Recorder;
use crate::turn::Hold;

const MAX_RELEASED: usize = 4096;

thread_local! {
    /// Set when this thread asks for the number of a handle that the program has released.
    pub static MET_RELEASED: Cell<bool> = const { Cell::new(false) };
}

pub fn objects() -> Locked<'static, Objects> {
    static OBJECTS: LazyLock<Lock<Objects>> = LazyLock::new(Lock::default);
    OBJECTS.lock()
}

#[derive(Default)]
pub struct Objects {
    pub devices: FxHashMap<usize, DeviceId>,
    pub contexts: Table<Context>,
    pub queues: Table<Queue>,
    pub buffers: Table<Memory>,
    pub samplers: Table<Sampler>,
    pub programs: Table<Program>,
    pub kernels: Table<Kernel>,
    pub events: Table<Event>,
    /// SVM that has not been freed, by address.
    pub allocations: BTreeMap<u64, Allocation>,
    /// Maps that have not been undone, by buffer and address, the latest last.
    pub maps: FxHashMap<(BufferId, u64), Vec<(Span, MapAccess)>>,
}

pub struct Context;

pub struct Queue {
    pub device: DeviceId,
    pub context: usize,
}

#[derive(Clone)]
pub struct Memory {
    pub buffer: Buffer,
    /// The buffer that owns its bytes, and where they start in that.
    pub root: BufferId,
    pub offset: u64,
    /// The root's address, if it is SVM.
    pub root_address: Option<u64>,
}

#[derive(Clone, Copy)]
pub struct Allocation {
    pub id: BufferId,
    pub address: u64,
    pub size: u64,
    pub context: usize,
    pub access: warptape_calls::Access,
    /// The host may talk to a running kernel through it.
    pub atomics: bool,
}

#[derive(Clone, Default)]
pub struct Program {
    /// It has no parts unless code is being kept.
    pub code: warptape_tape::Program,
    pub from_source: bool,
    /// The program's own options, if the platform was given more.
    pub own_options: Option<Vec<u8>>,
}

#[derive(Clone)]
pub struct Kernel {
    pub code: Arc<Code>,
    pub program: ProgramId,
    /// Each with the handle or address that it was set from.
    pub args: Vec<Option<(Value, usize)>>,
    pub indirect: Vec<Allocation>,
}

pub struct Event {
    /// It is a user event that has not been set.
    pub hold: Option<Hold>,
    /// The launch's own event, if the program was given a marker in its place.
    pub stands_for: Option<usize>,
}

pub trait Entity: Sized {
    type Id: Copy + Default + PartialEq;
    const SERIES: Series;

    fn id(number: u64) -> Self::Id;
    fn object(id: Self::Id) -> Object;
    fn table(objects: &mut Objects) -> &mut Table<Self>;
    fn table_in(objects: &Objects) -> &Table<Self>;
}

macro_rules! entities {
    ($($entity:ident: $id:ident, $kind:ident, $table:ident;)*) => {$(
        impl Entity for $entity {
            type Id = $id;
            const SERIES: Series = Series::$kind;

            fn id(number: u64) -> $id {
                $id(number)
            }

            fn object(id: $id) -> Object {
                Object::$kind(id)
            }

            fn table(objects: &mut Objects) -> &mut Table<Self> {
                &mut objects.$table
            }

            fn table_in(objects: &Objects) -> &Table<Self> {
                &objects.$table
            }
        }
    )*};
}

entities! {
    Context: ContextId, Context, contexts;
    Queue: QueueId, Queue, queues;
    Memory: BufferId, Buffer, buffers;
    Sampler: SamplerId, Sampler, samplers;
    Program: ProgramId, Program, programs;
    Kernel: KernelId, Kernel, kernels;
    Event: EventId, Event, events;
}

pub struct Table<E: Entity> {
    slots: FxHashMap<usize, Slot<E>>,
    released: VecDeque<(usize, E::Id)>,
}

pub struct Slot<E: Entity> {
    pub id: E::Id,
    /// The program's own.
    pub references: u32,
    pub entity: E,
}

impl<E: Entity> Default for Table<E> {
    fn default() -> Self {
        Self { slots: FxHashMap::default(), released: VecDeque::new() }
    }
}

impl<E: Entity> Table<E> {
    pub fn slot(&self, handle: Handle) -> Option<&Slot<E>> {
        self.slots.get(&(handle as usize))
    }

    pub fn id(&self, handle: Handle) -> E::Id {
        let slot = self.slot(handle);
        MET_RELEASED.set(MET_RELEASED.get() || slot.is_some_and(|slot| slot.references == 0));
        slot.map(|slot| slot.id).unwrap_or_default()
    }

    pub fn get(&self, handle: Handle) -> Option<&E> {
        self.slot(handle).map(|slot| &slot.entity)
    }

    pub fn get_mut(&mut self, handle: Handle) -> Option<&mut E> {
        self.slots.get_mut(&(handle as usize)).map(|slot| &mut slot.entity)
    }

    /// The entity `id`, if the program still holds it.
    pub fn held(&self, handle: Handle, id: E::Id) -> Option<&E> {
        self.slot(handle).filter(|slot| slot.id == id && slot.references > 0).map(|slot| &slot.entity)
    }

    pub fn handles(&self) -> impl Iterator<Item = Handle> {
        self.slots.iter().filter(|(_, slot)| slot.references > 0).map(|(&handle, _)| handle as Handle)
    }

    pub fn retain(&mut self, handle: Handle) {
        if let Some(slot) = self.slots.get_mut(&(handle as usize)) {
            slot.references = slot.references.saturating_add(1);
        }
    }

    /// The references that remain, unless there was none to release.
    pub fn release(&mut self, handle: Handle) -> Option<u32> {
        let slot = self.slots.get_mut(&(handle as usize))?;
        slot.references = slot.references.checked_sub(1)?;
        let remaining = slot.references;
        if remaining == 0 {
            self.released.push_back((handle as usize, slot.id));
        }
        if self.released.len() > MAX_RELEASED
            && let Some((oldest, id)) = self.released.pop_front()
            && self.slots.get(&oldest).is_some_and(|slot| slot.id == id && slot.references == 0)
        {
            self.slots.remove(&oldest);
        }
        Some(remaining)
    }
}

impl Objects {
    pub fn object<E: Entity>(&self, handle: Handle) -> Object {
        E::object(E::table_in(self).id(handle))
    }

    /// Numbers an entity that `call` created.
    pub fn create<E: Entity>(
        &mut self,
        recorder: &Recorder,
        call: &mut Call,
        handle: Handle,
        make: impl FnOnce(E::Id) -> E,
    ) -> E::Id {
        let id = E::id(recorder.counters.next(E::SERIES));
        E::table(self).slots.insert(handle as usize, Slot { id, references: 1, entity: make(id) });
        call.created.push((E::object(id), handle as u64));
        id
    }

    /// The SVM that `address` lies in, or just past.
    pub fn allocation(&self, address: u64) -> Option<&Allocation> {
        self.allocations
            .range(..=address)
            .next_back()
            .map(|(_, at)| at)
            .filter(|at| address - at.address <= at.size)
    }

    /// The SVM at `address` and the offset in it; or an unknown buffer and the address.
    pub fn locate(&self, address: u64) -> (BufferId, u64) {
        self.allocation(address).map_or((BufferId::UNKNOWN, address), |at| (at.id, address - at.address))
    }
}
