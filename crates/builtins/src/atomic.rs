//! Atomic functions: OpenCL 1.x's, which order nothing, and C11's.
//!
//! A weak compare-exchange never fails spuriously, and one that fails has the order of one that succeeds.

use warptape_ir::{Atomic, AtomicOp, IntCmp, Op, Order, Pure, Scalar, Scope, Space, Type, Value};

use crate::call::Call;
use crate::emit::combiner;
use crate::sync::{Choice, ordered};

pub fn expand(c: &Call) -> Option<Vec<Value>> {
    let word = c.name.strip_prefix("atomic_").or_else(|| c.name.strip_prefix("atom_"))?;
    let scalar = c.scalar(0).filter(|scalar| scalar.ty.bits() >= 32)?;
    let (pointer, access) = c.pointer(0, 1)?;
    let target = Target { pointer, space: access.space, scalar };
    classic(c, word, target).or_else(|| c11(c, word.strip_suffix("_explicit").unwrap_or(word), target))
}

#[derive(Clone, Copy)]
struct Target {
    pointer: Value,
    space: Space,
    scalar: Scalar,
}

impl Target {
    fn results(self, op: AtomicOp) -> Vec<Type> {
        if op == AtomicOp::Store { Vec::new() } else { vec![self.scalar.ty] }
    }

    fn apply(self, c: &Call, op: AtomicOp, operands: &[Value], order: Order, scope: Scope) -> Vec<Value> {
        // A load has nothing to release, and a store nothing to acquire.
        let order = match (op, order) {
            (AtomicOp::Load, Order::Release) | (AtomicOp::Store, Order::Acquire) => Order::Relaxed,
            (AtomicOp::Load, Order::AcquireRelease) => Order::Acquire,
            (AtomicOp::Store, Order::AcquireRelease) => Order::Release,
            _ => order,
        };
        let atomic = Atomic { op, ty: self.scalar.ty, space: self.space, order, scope };
        c.emit(Op::Atomic(atomic), &[&[self.pointer], operands].concat(), &self.results(op))
    }
}

fn classic(c: &Call, word: &str, target: Target) -> Option<Vec<Value>> {
    let operand = |index| c.arg(index, target.scalar.ty);
    let (op, operands) = match word {
        "xchg" => (AtomicOp::Exchange, vec![operand(1)?]),
        "cmpxchg" => (AtomicOp::CompareExchange, vec![operand(1)?, operand(2)?]),
        "inc" => (AtomicOp::Update(Pure::Add), vec![c.constant(target.scalar.ty, 1)]),
        "dec" => (AtomicOp::Update(Pure::Sub), vec![c.constant(target.scalar.ty, 1)]),
        _ => (AtomicOp::Update(combiner(word, target.scalar)?), vec![operand(1)?]),
    };
    let scope = if target.space == Space::Local { Scope::Group } else { Scope::Device };
    Some(target.apply(c, op, &operands, Order::Classic, scope))
}

fn c11(c: &Call, word: &str, target: Target) -> Option<Vec<Value>> {
    let ty = target.scalar.ty;
    let apply = |op, operands: &[Value], order_at, scope_at| {
        let (order, scope) =
            (Choice::of(c, order_at, Order::Sequential)?, Choice::of(c, scope_at, Scope::Device)?);
        Some(ordered(c, order, scope, &target.results(op), |order, scope| {
            target.apply(c, op, operands, order, scope)
        }))
    };
    match word {
        "init" => {
            c.store(c.pointer(0, 1)?.1, target.pointer, &[c.arg(1, ty)?]);
            Some(Vec::new())
        }
        "load" => apply(AtomicOp::Load, &[], 1, 2),
        "store" => apply(AtomicOp::Store, &[c.arg(1, ty)?], 2, 3),
        "exchange" => apply(AtomicOp::Exchange, &[c.arg(1, ty)?], 2, 3),
        "flag_clear" => apply(AtomicOp::Store, &[c.constant(ty, 0)], 1, 2),
        "flag_test_and_set" => {
            Some(vec![c.is_nonzero(apply(AtomicOp::Exchange, &[c.constant(ty, 1)], 1, 2)?[0])])
        }
        "compare_exchange_strong" | "compare_exchange_weak" => {
            let ((place, access), desired) = (c.pointer(1, 1)?, c.arg(2, ty)?);
            let expected = c.load(access, place, ty, 1)[0];
            let old = apply(AtomicOp::CompareExchange, &[expected, desired], 3, 5)?[0];
            let (found, wanted) = (c.bits(old), c.bits(expected));
            // Only on failure: after success, `expected` may be another work-item's to use.
            c.when(c.cmp(IntCmp::Ne, found, wanted), || c.store(access, place, &[old]));
            Some(vec![c.cmp(IntCmp::Eq, found, wanted)])
        }
        _ => {
            let op = combiner(word.strip_prefix("fetch_")?, target.scalar)?;
            apply(AtomicOp::Update(op), &[c.arg(1, ty)?], 2, 3)
        }
    }
}
