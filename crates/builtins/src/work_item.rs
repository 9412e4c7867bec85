//! Where a work-item stands in its launch, its group and its sub-group.

use warptape_ir::Pure::*;
use warptape_ir::{IntCmp, Op, Query, SUB_GROUP_SIZE, Type, Value};

use crate::call::Call;

pub fn expand(c: &Call) -> Option<Vec<Value>> {
    let width = || c.constant(Type::I32, SUB_GROUP_SIZE.into());
    let size = || c.resize(group_size(c), false, Type::I32);
    let sub_group = || c.op(DivU, [c.resize(local_linear_id(c), false, Type::I32), width()]);
    let value = match c.name.strip_prefix("get_")? {
        "work_dim" => c.emit(Op::Query(Query::Dimensions), &[], &[Type::I32])[0],
        "global_id" => by_dimension(c, Query::GlobalId, 0)?,
        "local_id" => by_dimension(c, Query::LocalId, 0)?,
        "group_id" => by_dimension(c, Query::GroupId, 0)?,
        "global_offset" => by_dimension(c, Query::GlobalOffset, 0)?,
        "global_size" => by_dimension(c, Query::GlobalSize, 1)?,
        // All groups of a launch have one size.
        "local_size" | "enqueued_local_size" => by_dimension(c, Query::LocalSize, 1)?,
        "num_groups" => by_dimension(c, Query::GroupCount, 1)?,
        "local_linear_id" => local_linear_id(c),
        "global_linear_id" => {
            let id = |axis| c.op(Sub, [query(c, Query::GlobalId(axis)), query(c, Query::GlobalOffset(axis))]);
            linear(c, [0, 1, 2].map(id), Query::GlobalSize)
        }
        "sub_group_id" => sub_group(),
        "sub_group_local_id" => sub_group_local_id(c),
        "sub_group_size" => c.op(MinU, [c.op(Sub, [size(), c.op(Mul, [sub_group(), width()])]), width()]),
        "max_sub_group_size" => width(),
        "num_sub_groups" | "enqueued_num_sub_groups" => {
            c.op(DivU, [c.op(Add, [size(), c.constant(Type::I32, (SUB_GROUP_SIZE - 1).into())]), width()])
        }
        _ => return None,
    };
    Some(vec![value])
}

fn query(c: &Call, query: Query) -> Value {
    c.emit(Op::Query(query), &[], &[Type::I64])[0]
}

/// `beyond` is the answer for a dimension that no launch has.
fn by_dimension(c: &Call, along: fn(u8) -> Query, beyond: u64) -> Option<Value> {
    let dimension = c.arg(0, Type::I32)?;
    let beyond = c.constant(Type::I64, beyond);
    Some(match c.known(dimension) {
        Some(axis @ 0..3) => query(c, along(axis as u8)),
        Some(_) => beyond,
        None => (0..3).fold(beyond, |otherwise, axis| {
            let chosen = c.cmp(IntCmp::Eq, dimension, c.int(dimension, axis.into()));
            c.select(chosen, query(c, along(axis)), otherwise)
        }),
    })
}

/// `(z * size(1) + y) * size(0) + x`
pub fn linear(c: &Call, [x, y, z]: [Value; 3], size: fn(u8) -> Query) -> Value {
    let row = c.op(Add, [c.op(Mul, [z, query(c, size(1))]), y]);
    c.op(Add, [c.op(Mul, [row, query(c, size(0))]), x])
}

pub fn local_linear_id(c: &Call) -> Value {
    linear(c, [0, 1, 2].map(|axis| query(c, Query::LocalId(axis))), Query::LocalSize)
}

pub fn group_size(c: &Call) -> Value {
    c.fold(Mul, [0, 1, 2].map(|axis| query(c, Query::LocalSize(axis))))
}

pub fn sub_group_local_id(c: &Call) -> Value {
    let id = c.resize(local_linear_id(c), false, Type::I32);
    c.op(And, [id, c.int(id, (SUB_GROUP_SIZE - 1).into())])
}
