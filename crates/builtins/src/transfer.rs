//! Vector loads and stores, and a group's copies between local and global memory.
//!
//! An asynchronous copy happens at once, shared among the group's work-items, and waiting for any event is a
//! barrier. So a use before the wait is a race, but a wait for the wrong event goes unnoticed.

use warptape_ir::{Op, Pure, Rounding, Scope, Space, Spaces, Type, Value};

use crate::call::Call;
use crate::convert::split_rounding;
use crate::work_item::{group_size, local_linear_id};

pub fn expand(c: &Call) -> Option<Vec<Value>> {
    match c.name {
        "async_work_group_copy" => copy(c, c.constant(Type::I64, 1)),
        "async_work_group_strided_copy" => copy(c, c.arg(3, Type::I64)?),
        "wait_group_events" => {
            let spaces = Spaces { local: true, global: true };
            Some(c.emit(Op::Barrier { among: Scope::Group, spaces }, &[], &[]))
        }
        // A hint that "does not affect the functional behavior", so its range may pass a buffer's end.
        "prefetch" => Some(Vec::new()),
        _ => load_or_store(c),
    }
}

fn load_or_store(c: &Call) -> Option<Vec<Value>> {
    let (name, rounding) = split_rounding(c.name);
    let (stores, aligned) = match name.trim_end_matches(|last: char| last.is_ascii_digit()) {
        "vload" | "vload_half" => (false, false),
        "vloada_half" => (false, true),
        "vstore" | "vstore_half" => (true, false),
        "vstorea_half" => (true, true),
        _ => return None,
    };
    let (count, index_at) = if stores { (c.args.first()?.len(), 1) } else { (c.returns.len(), 0) };
    let (base, access) = c.pointer(index_at + 1, if aligned { count } else { 1 })?;
    let element = c.scalar(index_at + 1)?.ty;
    let stride = if aligned { count.next_power_of_two() } else { count };
    let pointer = c.offset(base, c.arg(index_at, Type::I64)?, stride * element.bytes() as usize);
    let round = Pure::FloatToFloat(rounding.unwrap_or(Rounding::NearestEven));
    if stores {
        c.store(access, pointer, &c.each_of(|[x]| c.convert(round, x, element))?);
        return Some(Vec::new());
    }
    let result = *c.returns.first()?;
    Some(c.load(access, pointer, element, count).into_iter().map(|x| c.convert(round, x, result)).collect())
}

/// `stride` is the step through global memory, in elements.
fn copy(c: &Call, stride: Value) -> Option<Vec<Value>> {
    // Vectors of three are copied as vectors of four.
    let (ty, count) = (c.scalar(0)?.ty, c.params[0].count.next_power_of_two());
    let ((to, write), (from, read)) = (c.pointer(0, count)?, c.pointer(1, count)?);
    let elements = c.arg(2, Type::I64)?;
    c.gather(Scope::Group);
    // No work-item may count on copying the element that it goes on to use. Kernels use their own, a
    // neighbour's or the opposite one, so each starts at one that lies two thirds of the group further on.
    let size = group_size(c);
    let shift = c.op(Pure::DivU, [c.op(Pure::Add, [size, size]), c.constant(Type::I64, 3)]);
    let first = c.op(Pure::RemU, [c.op(Pure::Add, [local_linear_id(c), shift]), size]);
    c.repeat(first, elements, size, |index| {
        let at = |base, space| {
            let index = if space == Space::Local { index } else { c.op(Pure::Mul, [index, stride]) };
            c.offset(base, index, count * ty.bytes() as usize)
        };
        let element = c.load(read, at(from, read.space), ty, count);
        c.store(write, at(to, write.space), &element);
    });
    // Events are never told apart, so any value will do.
    Some(c.returns.iter().map(|&event| c.constant(event, 0)).collect())
}
