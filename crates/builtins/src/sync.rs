//! Barriers and fences, and the flags, orders and scopes that they share with atomics.

use warptape_ir::{Op, Order, Pure, Scope, Spaces, Type, Value};

use crate::call::Call;

// The values are those of clang's `opencl-c-base.h`.
const ORDERS: [(u64, Order); 5] = [
    (0, Order::Relaxed),
    (2, Order::Acquire),
    (3, Order::Release),
    (4, Order::AcquireRelease),
    (5, Order::Sequential),
];
const SCOPES: [(u64, Scope); 5] =
    [(0, Scope::Item), (1, Scope::Group), (2, Scope::Device), (3, Scope::System), (4, Scope::SubGroup)];
pub const LOCAL_FENCE: u64 = 1;
pub const GLOBAL_FENCE: u64 = 2;
const IMAGE_FENCE: u64 = 4;

/// An order or a scope: an argument, or the default where the call has none.
#[derive(Clone, Copy)]
pub enum Choice<T> {
    Given(Value),
    Default(T),
}

impl<T: Copy> Choice<T> {
    pub fn of(c: &Call, index: usize, default: T) -> Option<Self> {
        if index < c.args.len() {
            c.arg(index, Type::I32).map(Self::Given)
        } else {
            Some(Self::Default(default))
        }
    }

    fn switch(
        self,
        c: &Call,
        what: &str,
        cases: &[(u64, T)],
        results: &[Type],
        body: impl Fn(T) -> Vec<Value>,
    ) -> Vec<Value> {
        match self {
            Self::Given(value) => {
                c.switch(value, &format!("`{}` with an invalid {what}", c.name), cases, results, body)
            }
            Self::Default(case) => body(case),
        }
    }
}

pub fn ordered(
    c: &Call,
    order: Choice<Order>,
    scope: Choice<Scope>,
    results: &[Type],
    body: impl Fn(Order, Scope) -> Vec<Value>,
) -> Vec<Value> {
    order.switch(c, "memory order", &ORDERS, results, |order| {
        scope.switch(c, "memory scope", &SCOPES, results, |scope| body(order, scope))
    })
}

pub fn expand(c: &Call) -> Option<Vec<Value>> {
    match c.name {
        "barrier" | "work_group_barrier" => barrier(c, Scope::Group),
        "sub_group_barrier" => barrier(c, Scope::SubGroup),
        // OpenCL 1.x has no scopes, and programs rely on these between groups. GPUs make all three a full fence.
        "mem_fence" | "read_mem_fence" | "write_mem_fence" => with_spaces(c, |spaces| {
            fence(c, Order::AcquireRelease, if spaces.global { Scope::Device } else { Scope::Group }, spaces)
        }),
        "atomic_work_item_fence" => {
            let (order, scope) = (Choice::Given(c.arg(1, Type::I32)?), Choice::Given(c.arg(2, Type::I32)?));
            with_spaces(c, |spaces| {
                ordered(c, order, scope, &[], |order, scope| fence(c, order, scope, spaces))
            })
        }
        _ => None,
    }
}

fn barrier(c: &Call, among: Scope) -> Option<Vec<Value>> {
    let scope = Choice::of(c, 1, among)?;
    with_spaces(c, |spaces| {
        scope.switch(c, "memory scope", &SCOPES, &[], |scope| {
            // A barrier releases on entry and acquires on exit. Among those who wait, the IR's does too.
            if scope > among {
                fence(c, Order::Release, scope, spaces);
            }
            c.emit(Op::Barrier { among, spaces }, &[], &[]);
            if scope > among { fence(c, Order::Acquire, scope, spaces) } else { Vec::new() }
        })
    })
}

fn fence(c: &Call, order: Order, scope: Scope, spaces: Spaces) -> Vec<Value> {
    if order != Order::Relaxed && (spaces.local || spaces.global) {
        c.emit(Op::Fence { order, scope, spaces }, &[], &[]);
    }
    Vec::new()
}

/// Runs `body` for the fence flags in the first argument.
fn with_spaces(c: &Call, body: impl Fn(Spaces) -> Vec<Value>) -> Option<Vec<Value>> {
    const ALL: u64 = LOCAL_FENCE | GLOBAL_FENCE | IMAGE_FENCE;
    let flags = c.arg(0, Type::I32)?;
    let flags = match c.known(flags) {
        Some(flags) => c.constant(Type::I32, flags & ALL),
        None => c.op(Pure::And, [flags, c.constant(Type::I32, ALL)]),
    };
    // Images lie in global memory.
    let case = |bits| (bits, Spaces { local: bits & LOCAL_FENCE != 0, global: bits & !LOCAL_FENCE != 0 });
    Some(c.switch(flags, "invalid fence flags", &(0..=ALL).map(case).collect::<Vec<_>>(), &[], body))
}
