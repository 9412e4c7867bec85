//! Proves that each work-item has bytes of its own in a buffer, as in `out[get_global_id(0)]`. Such a buffer
//! can have no race and no clash between workers, so it needs neither the screen nor a footprint.
//!
//! All addresses into it must be one linear function of the ids, but for constants that keep them within a
//! window, and that function must set the windows of all work-items apart.

use rustc_hash::FxHashMap;
use warptape_ir::{Arena, Function, Inst, Op, Pure, Query, Type, Value};
use warptape_launch::Geometry;

use super::{Home, ObjectId, Plan, Roots};
use crate::code::{Input, Root};

/// A launch with fewer work-items than this for each term is over before the proof.
const ITEMS_PER_TERM: u64 = 64;
const MAX_DEPTH: u32 = 32;

/// A kernel's accesses, as far as their addresses follow from its inputs.
#[derive(Default)]
pub struct Addresses {
    /// Each refers to earlier ones.
    terms: Vec<Term>,
    /// With the term of the address and the length, if they are known.
    accesses: Vec<(Root, Option<(usize, u64)>)>,
}

enum Term {
    Input(Input, Type),
    /// With the type of its first operand.
    Pure(Pure, Type, [usize; 2]),
}

struct Gatherer<'g> {
    function: &'g Function,
    defs: &'g Arena<Value, Option<&'g Inst>>,
    inputs: &'g Arena<Value, Option<Input>>,
    known: FxHashMap<Value, Option<usize>>,
    terms: Vec<Term>,
}

impl Addresses {
    /// Nothing, if any access could go to any object.
    pub fn of(
        function: &Function,
        defs: &Arena<Value, Option<&Inst>>,
        inputs: &Arena<Value, Option<Input>>,
    ) -> Option<Self> {
        let mut gatherer =
            Gatherer { function, defs, inputs, known: FxHashMap::default(), terms: Vec::new() };
        let mut accesses = Vec::new();
        let bytes =
            |values: &[Value]| Some(values.iter().map(|&it| u64::from(function.type_of(it).bytes())).sum());
        for inst in function.blocks.values().flat_map(|block| &block.insts) {
            let length = match inst.op {
                Op::Load(_) => bytes(&inst.results),
                Op::Store(_) => bytes(&inst.args[2..]),
                Op::Copy { .. } | Op::Fill(_) => function.constant(*inst.args.last()?),
                // Workers gather them apart, and need the footprint to tell when they may.
                Op::Atomic(_) => None,
                Op::Printf(_) | Op::PrintfPacked | Op::Allocate | Op::Free => return None,
                _ => continue,
            };
            for place in inst.args.chunks(2).take(inst.op.places()) {
                let Some(Input::Token(root)) = inputs[place[1]] else { return None };
                if !matches!(root, Root::Slot(_)) {
                    accesses.push((root, gatherer.term(place[0], 0).zip(length)));
                }
            }
        }
        Some(Self { terms: gatherer.terms, accesses })
    }
}

impl Gatherer<'_> {
    fn term(&mut self, value: Value, depth: u32) -> Option<usize> {
        if let Some(&known) = self.known.get(&value) {
            return known;
        }
        let term = match (self.inputs[value], self.defs[value]) {
            (Some(input), _) => Some(Term::Input(input, self.function.type_of(value))),
            (None, Some(&Inst { op: Op::Pure(op), ref args, .. }))
                if args.len() <= 2 && depth < MAX_DEPTH =>
            {
                let operands = [args[0], args[args.len() - 1]].map(|arg| self.term(arg, depth + 1));
                operands[0]
                    .zip(operands[1])
                    .map(|both| Term::Pure(op, self.function.type_of(args[0]), both.into()))
            }
            _ => None,
        };
        let position = term.map(|term| {
            self.terms.push(term);
            self.terms.len() - 1
        });
        self.known.insert(value, position);
        position
    }
}

/// The local id's three dimensions, then the group's.
type Axes<T> = [T; 6];

/// `base + Σ step × id`. The value is this, wrapped to its type.
#[derive(Clone, Copy)]
struct Linear {
    base: i128,
    steps: Axes<i128>,
}

impl Linear {
    fn fixed(base: impl Into<i128>) -> Self {
        Self { base: base.into(), steps: [0; 6] }
    }

    fn constant(self) -> Option<i128> {
        (self.steps == [0; 6]).then_some(self.base)
    }

    /// `self + factor × other`, if its steps are small enough that no sum of them wraps at 64 bits.
    fn plus(self, factor: i128, other: Self) -> Option<Self> {
        let factor = i128::from(factor as i64);
        let steps: Axes<_> = std::array::from_fn(|axis| self.steps[axis] + factor * other.steps[axis]);
        let base = self.base.wrapping_add(factor.wrapping_mul(other.base)) as i64;
        steps.iter().all(|step| step.abs() < 1 << 40).then_some(Self { base: base.into(), steps })
    }

    /// The least and the greatest value.
    fn range(self, sizes: &Axes<i128>) -> (i128, i128) {
        let reaches = self.steps.iter().zip(sizes).map(|(step, size)| step * (size - 1));
        reaches.fold((self.base, self.base), |(low, high), reach| (low + reach.min(0), high + reach.max(0)))
    }

    fn extended(self, from: Type, signed: bool, sizes: &Axes<i128>) -> Option<Self> {
        let least = if signed { -(1 << (from.bits() - 1)) } else { 0 };
        let whole = Self { base: (self.base - least).rem_euclid(1 << from.bits()) + least, ..self };
        let (low, high) = whole.range(sizes);
        (low >= least && high < least + (1 << from.bits())).then_some(whole)
    }
}

fn asked(query: Query, Geometry { global, local, offset, .. }: Geometry) -> Option<Linear> {
    let along = |dimension: u8, base: u64, per_item: u32, per_group: u32| {
        let mut value = Linear::fixed(base);
        value.steps[usize::from(dimension)] = per_item.into();
        value.steps[usize::from(dimension) + 3] = per_group.into();
        value
    };
    Some(match query {
        Query::GlobalId(d) => along(d, offset[usize::from(d)], 1, local[usize::from(d)]),
        Query::LocalId(d) => along(d, 0, 1, 0),
        Query::GroupId(d) => along(d, 0, 0, 1),
        Query::GlobalSize(d) => Linear::fixed(global[usize::from(d)]),
        Query::LocalSize(d) => Linear::fixed(local[usize::from(d)]),
        Query::GroupCount(d) => Linear::fixed(global[usize::from(d)] / u64::from(local[usize::from(d)])),
        _ => return None,
    })
}

impl Plan {
    /// For each allocation, whether no two work-items can touch the same byte of it.
    pub(super) fn exclusive_allocations(&self, roots: &Roots) -> Option<Vec<bool>> {
        let Addresses { terms, accesses } = self.program.addresses.as_ref()?;
        let (groups, local) = (self.geometry.groups(), self.geometry.local);
        let items = self.geometry.group_count().saturating_mul(self.geometry.group_size().into());
        if items < ITEMS_PER_TERM * terms.len() as u64 {
            return None;
        }
        let sizes: Axes<i128> =
            std::array::from_fn(|axis| if axis < 3 { local[axis].into() } else { groups[axis - 3].into() });
        let mut values: Vec<Option<Linear>> = Vec::with_capacity(terms.len());
        for term in terms {
            values.push(match *term {
                Term::Input(Input::Const(bits), ty) => Some(Linear::fixed(ty.signed(bits))),
                Term::Input(Input::Value(root), ty) => Some(Linear::fixed(ty.signed(roots[&root].0))),
                Term::Input(Input::Query(query), _) => asked(query, self.geometry),
                Term::Input(Input::Token(_), _) => None,
                Term::Pure(op, ty, [a, b]) => {
                    values[a].zip(values[b]).and_then(|(a, b)| apply(op, ty, a, b, &sizes))
                }
            });
        }

        // The steps of each allocation's addresses, and the window that they start from.
        let mut windows: Vec<Option<(Axes<i128>, i128, i128)>> = vec![None; self.written.len()];
        let mut exclusive = vec![true; windows.len()];
        for &(root, access) in accesses {
            let object = self.object(Some(roots[&root].1).filter(|&id| id != ObjectId::NOWHERE)?);
            let Home::Shared { allocation, start } = object.home else { continue };
            let Some((address, bytes)) = access.and_then(|(term, bytes)| Some((values[term]?, bytes))) else {
                exclusive[allocation] = false;
                continue;
            };
            let from = i128::from((address.base as u64).wrapping_sub(object.address) as i64) + start as i128;
            let (steps, low, high) = windows[allocation].get_or_insert((address.steps, from, from));
            (*low, *high) = (from.min(*low), (from + i128::from(bytes)).max(*high));
            exclusive[allocation] &= *steps == address.steps;
        }
        let are_apart = |(steps, low, high): (Axes<i128>, i128, i128)| {
            let mut axes: Axes<_> = std::array::from_fn(|axis| (steps[axis].abs(), sizes[axis]));
            axes.sort_unstable();
            let widen = |width, &(step, size): &_| (step >= width).then(|| width + step * (size - 1));
            axes.iter().filter(|axis| axis.1 > 1).try_fold(high - low, widen).is_some_and(|all| all < 1 << 60)
        };
        Some(
            exclusive
                .into_iter()
                .zip(windows)
                .map(|(is, window)| is && window.is_none_or(are_apart))
                .collect(),
        )
    }
}

fn apply(op: Pure, ty: Type, a: Linear, b: Linear, sizes: &Axes<i128>) -> Option<Linear> {
    let zero = Linear::fixed(0);
    match op {
        _ if ty.is_float() => None,
        Pure::Add | Pure::PtrAdd => a.plus(1, b),
        Pure::Sub => a.plus(-1, b),
        Pure::Mul => a.constant().map_or_else(|| zero.plus(b.constant()?, a), |factor| zero.plus(factor, b)),
        Pure::Shl => zero.plus(1 << (b.constant()? as u32 & (ty.bits() - 1)), a),
        Pure::Trunc | Pure::Bitcast => Some(a),
        Pure::ZeroExtend | Pure::SignExtend => a.extended(ty, op == Pure::SignExtend, sizes),
        _ => None,
    }
}
