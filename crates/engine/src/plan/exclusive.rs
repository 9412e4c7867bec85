//! Proves that each work-item has bytes of its own in a buffer, as in `out[get_global_id(0)]`. Such a buffer
//! can have no race and no clash between workers, so it needs neither the screen nor a footprint.
//!
//! All addresses into it must be one linear function of the ids, but for constants that keep them within a few
//! windows, and that function must set the windows of all work-items apart.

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

        // The steps of each allocation's addresses, and the windows that they start from.
        let mut all: Vec<Option<(Axes<i128>, Vec<Window>)>> = vec![None; self.written.len()];
        let mut exclusive = vec![true; all.len()];
        for &(root, access) in accesses {
            let object = self.object(Some(roots[&root].1).filter(|&id| id != ObjectId::NOWHERE)?);
            let Home::Shared { allocation, start } = object.home else { continue };
            let Some((address, bytes)) = access.and_then(|(term, bytes)| Some((values[term]?, bytes))) else {
                exclusive[allocation] = false;
                continue;
            };
            let from = i128::from((address.base as u64).wrapping_sub(object.address) as i64) + start as i128;
            let (steps, windows) = all[allocation].get_or_insert((address.steps, Vec::new()));
            windows.push((from, from + i128::from(bytes)));
            exclusive[allocation] &= *steps == address.steps;
        }
        let holds = |(steps, windows): (Axes<i128>, _)| {
            are_apart(std::array::from_fn(|axis| (steps[axis].abs(), sizes[axis])), windows)
        };
        Some(exclusive.into_iter().zip(all).map(|(is, found)| is && found.is_none_or(holds)).collect())
    }
}

/// From one offset up to another.
type Window = (i128, i128);

/// Whether no two work-items' windows meet. Each axis has a step and a number of ids.
fn are_apart(axes: Axes<(i128, i128)>, mut windows: Vec<Window>) -> bool {
    let never_meet = |width: i128, more: (i128, i128)| {
        let mut axes = [&axes[..], &[more]].concat();
        axes.sort_unstable();
        let widen = |width, &(step, size): &_| (step >= width).then(|| width + step * (size - 1));
        axes.iter().filter(|axis| axis.1 > 1).try_fold(width, widen).is_some_and(|all| all < 1 << 60)
    };
    windows.sort_unstable();
    windows.dedup_by(|next, last| {
        let joins = next.0 <= last.1;
        if joins {
            last.1 = last.1.max(next.1);
        }
        joins
    });
    let (first, last) = (windows[0], windows[windows.len() - 1]);
    if never_meet(last.1 - first.0, (0, 1)) {
        return true;
    }
    // An unrolled loop has windows far apart, with those of other work-items between. They are one more axis.
    let step = windows.iter().fold(0, |step, window| common_divisor(step, window.0 - first.0));
    let width = windows.iter().map(|window| window.1 - window.0).max().unwrap_or(0);
    step > 0 && never_meet(width, (step, (last.0 - first.0) / step + 1))
}

fn common_divisor(a: i128, b: i128) -> i128 {
    if b == 0 { a } else { common_divisor(b, a % b) }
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn windows_that_are_called_apart_share_no_byte() {
        let (mut r, mut spread) = (fastrand::Rng::with_seed(1), 0);
        for _ in 0..20_000 {
            let mut number = || r.choice([0, 1, 2, 3, 4, 6, 8, 12, 16, 24, 48]).unwrap();
            let steps = [number(), number()];
            let windows: Vec<_> =
                (0..3).map(|_| (number(), 1 + number() % 2)).map(|(at, n)| (at, at + n)).collect();
            let mut axes = [(0, 1); 6];
            (axes[0], axes[3]) = ((steps[0], 2), (steps[1], 3));
            if !are_apart(axes, windows.clone()) {
                continue;
            }
            let mut owners = FxHashMap::default();
            for (item, &(from, to)) in (0..6).flat_map(|item| windows.iter().map(move |it| (item, it))) {
                for byte in (from..to).map(|at| at + item % 2 * steps[0] + item / 2 * steps[1]) {
                    assert_eq!(*owners.entry(byte).or_insert(item), item, "{steps:?} {windows:?}");
                }
            }
            spread += usize::from(windows.iter().any(|a| windows.iter().any(|b| a.0 - b.0 > steps[0])));
        }
        assert!(spread > 50, "{spread}");
    }
}
