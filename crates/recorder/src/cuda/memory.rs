//! Allocating, mapping and freeing.

use warptape_calls::{Access, Action, Backing, Buffer, BufferId, BufferKind, ContextId, Object, Op};
use warptape_nvidia::Handle;

use super::objects::objects;
use super::space::{Allocation, Kind};
use super::stream::Stream;
use super::{Arguments, Leave, Visit, on_success};
use crate::counters::Series;
use crate::{peek, turn};

pub fn creation(id: BufferId, new: &Allocation, backing: Backing) -> (Op, Option<(Object, u64)>) {
    let buffer = Buffer {
        id,
        context: ContextId::UNKNOWN,
        kind: BufferKind::Addressed { address: new.address, coherent: new.kind == Kind::Coherent },
        size: new.size,
        access: Access::ReadWrite,
        host_access: Access::ReadWrite,
        backing,
        flags: 0,
    };
    (Op::CreateBuffer(buffer), Some((Object::Buffer(id), new.address)))
}

fn number(visit: &Visit) -> BufferId {
    BufferId(visit.recorder.counters.next(Series::Buffer))
}

fn create(visit: &Visit, new: Allocation, backing: Backing) {
    if new.address != 0 && new.size > 0 {
        let id = number(visit);
        let (op, created) = creation(id, &new, backing);
        visit.list(op, created);
        objects().space.insert(Allocation { id, ..new });
    }
}

/// Takes in memory that no call of the program's has made, unless it is known.
pub fn discover(visit: &Visit, new: Allocation, backing: Backing) -> Allocation {
    let mut objects = objects();
    let known = objects.space.find(new.address).filter(|known| known.end() >= new.end());
    let id = match (known, backing) {
        // The runtime finds a variable's address unseen, so a copy to it can come before its name.
        (Some(known), Backing::Variable { name }) if known.kind != new.kind && known.size == new.size => {
            visit.list_implicit("__cudaRegisterVar", Op::Label { buffer: known.id, text: name }, None);
            known.id
        }
        (Some(known), _) => return known,
        (None, backing) => {
            let function =
                if backing == Backing::Foreign { "__cudaForeignMemory" } else { "__cudaRegisterVar" };
            let id = number(visit);
            let (op, created) = creation(id, &new, backing);
            visit.list_implicit(function, op, created);
            id
        }
    };
    let new = Allocation { id, context: Some(visit.context), ..new };
    objects.space.insert(new);
    new
}

/// The allocation at an address. The driver knows of some that we do not: other processes' and other APIs'.
pub fn find_or_ask(visit: &Visit, address: u64) -> Option<Allocation> {
    let known = objects().space.find(address);
    known.filter(|known| address < known.end()).or_else(|| {
        let mut new = Allocation::default();
        // SAFETY: it takes no handle, and checks the address.
        let found = unsafe { visit.driver.cuMemGetAddressRange(&mut new.address, &mut new.size, address) };
        found.is_ok().then(|| discover(visit, new, Backing::Foreign)).or(known)
    })
}

fn allocating(args: &mut Arguments, kind: Kind, context: Option<Handle>, backing: Backing) -> Leave {
    let (to, size) = (args.result(), args.next());
    on_success(move |visit| {
        let address = to.read();
        create(visit, Allocation { address, size, kind, context, ..Allocation::default() }, backing);
    })
}

pub fn allocate(visit: &Visit, args: &mut Arguments) -> Leave {
    allocating(args, Kind::Device, Some(visit.context), Backing::Fresh)
}

pub fn allocate_in_order(_: &Visit, args: &mut Arguments) -> Leave {
    allocating(args, Kind::Device, None, Backing::Fresh)
}

pub fn allocate_coherent(visit: &Visit, args: &mut Arguments) -> Leave {
    allocating(args, Kind::Coherent, Some(visit.context), Backing::Fresh)
}

/// What is mapped there may have been written through other addresses.
pub fn reserve(_: &Visit, args: &mut Arguments) -> Leave {
    allocating(args, Kind::Reserved, None, Backing::Foreign)
}

pub fn allocate_rows(_: &Visit, args: &mut Arguments) -> Leave {
    let (to, pitch, _, rows): (*const u64, *const u64, u64, u64) =
        (args.next(), args.next(), args.next(), args.next());
    on_success(move |visit| {
        let [address, pitch] = [to, pitch].map(|at| peek::one(at).unwrap_or(0));
        let (size, context) = (pitch.saturating_mul(rows), Some(visit.context));
        create(visit, Allocation { address, size, context, ..Allocation::default() }, Backing::Fresh);
    })
}

pub fn register(visit: &Visit, args: &mut Arguments) -> Leave {
    let (address, size, context) = (args.next(), args.next(), Some(visit.context));
    let new = Allocation { address, size, kind: Kind::Coherent, context, ..Allocation::default() };
    on_success(move |visit| create(visit, new, Backing::Host { address }))
}

pub fn map(_: &Visit, args: &mut Arguments) -> Leave {
    let (address, size): (u64, u64) = (args.next(), args.next());
    on_success(move |_| _ = objects().space.mapped.insert(address, address.saturating_add(size)))
}

pub fn unmap(_: &Visit, args: &mut Arguments) -> Leave {
    let (address, size): (u64, u64) = (args.next(), args.next());
    let pieces: Vec<_> = {
        let mapped = &mut objects().space.mapped;
        let starts: Vec<_> = mapped.range(address..address.saturating_add(size)).map(|it| *it.0).collect();
        starts.iter().filter_map(|start| mapped.remove_entry(start)).collect()
    };
    turn::wait_for_launch();
    Box::new(move |visit, code| {
        if code != 0 {
            objects().space.mapped.extend(pieces);
            visit.list_failure(code);
        }
    })
}

fn freeing(address: u64, op: impl FnOnce(&Visit, BufferId) -> Option<Op> + 'static) -> Leave {
    let old = objects().space.remove(address);
    // Another thread's snapshot may be reading it.
    turn::wait_for_launch();
    Box::new(move |visit, code| match (old, code) {
        (Some(old), 0) => {
            objects().space.note_freed(&old);
            op(visit, old.id).into_iter().for_each(|op| visit.list(op, None));
        }
        (None, 0) => {}
        (_, code) => {
            old.into_iter().for_each(|old| objects().space.insert(old));
            visit.list_failure(code);
        }
    })
}

pub fn free(_: &Visit, args: &mut Arguments) -> Leave {
    freeing(args.next(), |_, id| Some(Op::Release { object: Object::Buffer(id), remaining: 0 }))
}

pub fn free_in_order(visit: &Visit, args: &mut Arguments) -> Leave {
    let (address, stream) = (args.next(), Stream::of(visit, args.next()));
    freeing(address, move |visit, id| stream.command(visit, Action::Free(vec![id])).map(Op::Enqueue))
}

pub fn create_texture(_: &Visit, args: &mut Arguments) -> Leave {
    let to: *const Handle = args.next();
    on_success(move |_| objects().textures.extend(peek::one(to)))
}

pub fn destroy_texture(_: &Visit, args: &mut Arguments) -> Leave {
    objects().textures.remove(&args.next());
    on_success(|_| {})
}
