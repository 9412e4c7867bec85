//! Finds the components that an access to a vector really names.
//!
//! clang reads `v[i].w` by loading the whole vector, and writes `v[i].x` by loading it, changing one lane and
//! storing it all. Taken as written, two threads that write `.x` and `.y` would race, and a write-only buffer
//! would be read. In unoptimised IR these patterns come from nothing else: a vector that the source reads
//! whole is used whole, and an assignment such as `p[i] = p[i].yxzw` has a load of its own, at its own place.
//!
//! Private vectors are narrowed too, so that a computed index is checked as an array's is.
//!
//! A store to a bit-field is left as the load and the store of its storage unit. C counts neighbouring
//! bit-fields as one memory location, and a device does lose one of two such writes.

use rustc_hash::FxHashMap;
use warptape_ir::Arena;

use crate::syntax::*;
use crate::types::{Kind, Types};

/// What an instruction does instead of what it says. A mask has one bit for each lane.
#[derive(Clone, Copy)]
pub enum Narrowed<'t, 'f> {
    /// The other lanes are undefined, and nothing uses them.
    LoadLanes(&'f Place<'t>, u64),
    StoreLanes(&'f Place<'t>, &'f Operand<'t>, u64),
    LoadElement {
        place: &'f Place<'t>,
        index: &'f Operand<'t>,
    },
    StoreElement {
        place: &'f Place<'t>,
        element: &'f Operand<'t>,
        index: &'f Operand<'t>,
    },
    /// Nothing uses its result any more.
    Dropped,
}

/// The uses of a vector that take single lanes, and those lanes.
#[derive(Clone, Copy, Default)]
struct Demand {
    uses: u32,
    lanes: u64,
}

struct Planner<'t, 'f> {
    body: &'f Body<'t>,
    types: &'f Types<'t>,
    definitions: Arena<Local, Option<usize>>,
    demands: Arena<Local, Demand>,
    plan: FxHashMap<usize, Narrowed<'t, 'f>>,
}

pub fn plan<'t, 'f>(body: &'f Body<'t>, types: &'f Types<'t>) -> FxHashMap<usize, Narrowed<'t, 'f>> {
    let mut definitions = Arena::filled(body.uses.len(), None);
    for (at, inst) in body.insts.iter().enumerate() {
        if let Some(result) = inst.result {
            definitions[result] = Some(at);
        }
    }
    let demands = Arena::filled(body.uses.len(), Demand::default());
    let mut planner = Planner { body, types, definitions, demands, plan: FxHashMap::default() };
    // Backwards, so that uses come first. One that does not is not counted, and its vector stays whole.
    for (at, inst) in body.insts.iter().enumerate().rev() {
        planner.visit(at, inst);
    }
    planner.plan
}

impl<'t, 'f> Planner<'t, 'f> {
    fn visit(&mut self, at: usize, inst: &'f Inst<'t>) {
        match &inst.operation {
            Operation::Store(place, value) if self.is_vector(value) && place.atomic.is_none() => {
                self.component_store(at, place, value);
            }
            Operation::ExtractElement { vector, index } => match index.literal() {
                Some(lane @ ..64) => self.demand(vector, 1 << lane),
                _ => drop(self.indexed_load(at, vector, index)),
            },
            Operation::Shuffle { left, right, mask } => {
                let (wanted, count) = (self.wanted(inst), self.types.lanes(left.ty).1);
                let picked = (0..64).zip(mask).filter(|(lane, _)| wanted >> lane & 1 == 1);
                let sources = picked.filter_map(|(_, source)| 1u128.checked_shl((*source)?));
                let sources = sources.fold(0, |all, source| all | source);
                self.demand(left, sources as u64);
                self.demand(right, (sources >> count) as u64);
            }
            Operation::Load(place) if self.wanted(inst) != u64::MAX && place.atomic.is_none() => {
                let lanes = self.wanted(inst);
                self.plan.entry(at).or_insert(Narrowed::LoadLanes(place, lanes));
            }
            _ => {}
        }
    }

    fn is_vector(&self, operand: &Operand) -> bool {
        matches!(self.types.kind(operand.ty), Kind::Vector(..))
    }

    fn demand(&mut self, vector: &Operand, lanes: u64) {
        if let Some(local) = vector.local().filter(|_| self.is_vector(vector)) {
            self.demands[local].uses += 1;
            self.demands[local].lanes |= lanes;
        }
    }

    /// The lanes of its result that are used. A result that nothing uses was still asked for by the source.
    fn wanted(&self, inst: &Inst) -> u64 {
        match inst.result.map(|result| (self.demands[result], self.body.uses[result])) {
            Some((demand, uses)) if demand.uses == uses && uses > 0 => demand.lanes,
            _ => u64::MAX,
        }
    }

    /// The instruction that computes `operand` for this one use.
    fn sole_source(&self, operand: &Operand) -> Option<(usize, &'f Operation<'t>)> {
        let at = self.definitions[operand.local().filter(|&local| self.body.uses[local] == 1)?]?;
        Some((at, &self.body.insts[at].operation))
    }

    /// `v[i][k]`. The load moves to after the index, which C leaves open.
    fn indexed_load(&mut self, at: usize, vector: &Operand, index: &'f Operand<'t>) -> Option<()> {
        let mut source = self.sole_source(vector)?;
        if let Operation::Shuffle { left, mask, .. } = source.1
            && mask[..] == [Some(0), Some(1), Some(2)]
        {
            source = self.sole_source(left)?;
        }
        let (load, Operation::Load(place)) = source else { return None };
        if place.atomic.is_none() && self.is_vector(vector) {
            self.plan.insert(load, Narrowed::Dropped);
            self.plan.insert(at, Narrowed::LoadElement { place, index });
        }
        Some(())
    }

    /// An assignment to components is a load, one or two instructions that merge the new lanes in, and the
    /// store, all in a row and at one place in the source.
    fn component_store(&mut self, at: usize, place: &'f Place<'t>, value: &'f Operand<'t>) -> Option<()> {
        let insts = &self.body.insts;
        let is_merge = |inst: &Inst| {
            matches!(inst.operation, Operation::Shuffle { .. } | Operation::InsertElement { .. })
        };
        let load = (at.saturating_sub(3)..at).rfind(|&before| !is_merge(&insts[before]))?;
        let Operation::Load(source) = &insts[load].operation else { return None };
        if source != place || insts[load].ty != value.ty || insts[load].location != insts[at].location {
            return None;
        }
        let loaded = insts[load].result?;
        let store = match (self.body.uses[loaded], self.sole_source(value)) {
            // Every lane is replaced, as in `v[i].wzyx = w`.
            (0, _) => Narrowed::StoreLanes(place, value, u64::MAX),
            (1, Some((insert, Operation::InsertElement { vector, element, index })))
                if vector.local() == Some(loaded) =>
            {
                match index.literal() {
                    Some(lane @ ..64) => Narrowed::StoreLanes(place, value, 1 << lane),
                    _ => {
                        self.plan.insert(insert, Narrowed::Dropped);
                        Narrowed::StoreElement { place, element, index }
                    }
                }
            }
            (1, Some((_, Operation::Shuffle { left, right, mask })))
                if left.local() == Some(loaded) && right.expr != Expr::Undefined =>
            {
                let mut replaced = 0;
                for (lane, &source) in (0..64).zip(mask) {
                    match source? {
                        source if source == lane => {}
                        source if source as usize >= mask.len() => replaced |= 1 << lane,
                        _ => return None,
                    }
                }
                Narrowed::StoreLanes(place, value, replaced)
            }
            _ => return None,
        };
        self.plan.insert(load, Narrowed::Dropped);
        self.plan.insert(at, store);
        Some(())
    }
}
