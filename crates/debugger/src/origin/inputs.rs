//! What goes into one step of a work-item: the variables and the reads that its operands were computed from.

use std::sync::Arc;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use warptape_engine::{Item, ObjectKind};
use warptape_ir::*;

use crate::debugger::Take;
use crate::error::Result;
use crate::expression::{CType, Expression, Format, Kind, Located, Reader, Scope, Snapshot};
use crate::kernel::{FIRST_SLOT, Kernel};
use crate::moment::{Crew, Mark, Visit};
use crate::strand::{Known, Spot, Strand};

/// Of one value; the latest are kept.
const MAX_INPUTS: usize = 6;

/// A step, and what goes into it.
pub struct Inputs {
    pub at: usize,
    pub listed: Vec<Input>,
    /// There are others.
    pub is_cut: bool,
}

/// A value that another was computed from.
#[derive(Clone)]
pub struct Input {
    pub subject: String,
    /// The step that read or set it, and whose that was.
    pub mark: Mark,
    pub at: usize,
    pub item: Item,
    pub source: Source,
}

#[derive(Clone, PartialEq)]
pub enum Source {
    Read(Located),
    /// The step itself set it.
    Variable,
    /// It is an operand of this work-item's step at the same mark.
    Exchange(Item),
    /// It completes the subject.
    Other(&'static str),
}

/// What is remembered of an input until it is asked for.
struct Leaf {
    mark: Mark,
    at: usize,
    /// Which of the step's results it is, and the bytes that it came from.
    result: usize,
    spot: Option<Spot>,
    source: Source,
}

type Leaves = SmallVec<[(Arc<Leaf>, u64); 2]>;

impl Take {
    /// The step that a work-item is about to take at a mark, and what goes into the bytes that it writes.
    pub(super) fn inputs(
        &mut self,
        mark: &Mark,
        item: Item,
        written: Option<&Located>,
    ) -> Result<Option<Inputs>> {
        let kernel = self.timeline.kernel.clone();
        let mut tracer = Tracer { kernel: &kernel, leaves: FxHashMap::default(), pending: Vec::new() };
        self.timeline.seek(&Mark::start_of(mark.epoch), &Crew::of([item]))?;
        self.timeline.walk(mark, &mut |visit: &Visit| {
            visit.strand(item).inspect(|strand| tracer.follow(visit, strand));
            false
        })?;
        let strand = self.timeline.now.strand(item).filter(|strand| strand.is_alive());
        let Some((strand, inst)) = strand.and_then(|strand| Some((strand, kernel.inst(strand.at)?))) else {
            return Ok(None);
        };
        tracer.settle(strand);
        // The bytes of interest, from the start of those that the step writes.
        let [from, to] = strand.spots(&kernel);
        let (skipped, length) = match (written, to, &strand.own_spans(&kernel)[1]) {
            (Some(Located::Memory(spot)), Some(to), _) => {
                (spot.address.wrapping_sub(to.address) as i64, spot.bytes)
            }
            (Some(Located::Own(bytes)), _, Some(to)) => {
                (bytes.start as i64 - to.start as i64, bytes.len() as u64)
            }
            _ => (0, u64::MAX >> 1),
        };
        let part =
            skipped.max(0) as u64..length.saturating_add_signed(skipped).min(to.map_or(0, |to| to.bytes));
        let reader = Reader { scene: self.timeline.scene(), item, strand: Some(strand) };
        let operands = match (&inst.op, from) {
            (Op::Copy { .. }, Some(from)) => {
                let spot = Spot {
                    address: from.address.wrapping_add(part.start),
                    bytes: part.end.saturating_sub(part.start),
                    ..from
                };
                let (name, ty) = name_of(&kernel, spot, Type::I8);
                let subject = format!(
                    "{name} = {}",
                    reader.describe(&Expression::in_memory(ty, spot.address), Format::Natural)
                );
                let (at, source) = (strand.at, read_of(&kernel, spot));
                let listed = vec![Input { subject, mark: mark.clone(), at, item, source }];
                return Ok(Some(Inputs { at, listed, is_cut: false }));
            }
            (Op::Store(_), _) => {
                let size = u64::from(kernel.function().type_of(inst.args[2]).bytes());
                inst.args
                    .get(2 + (part.start / size) as usize..2 + part.end.div_ceil(size) as usize)
                    .unwrap_or_default()
            }
            (Op::Atomic(_) | Op::Fill(_), _) => &inst.args[2..],
            (Op::Warp(_), _) => inst.args.get(1..2).unwrap_or_default(),
            _ => inst.args.get(..1).unwrap_or_default(),
        };
        let input = |(leaf, bits): &(Arc<Leaf>, u64)| {
            let (name, ty) = leaf.name(&kernel);
            let value = Snapshot {
                bytes: bits.to_le_bytes()[..ty.size.min(8) as usize].into(),
                known: vec![Known::Value; 8],
                ty,
            };
            // PTX exchanges bits, whatever they mean.
            let is_bits = matches!(leaf.source, Source::Exchange(_)) && kernel.flat.dialect == Dialect::Cuda;
            let subject = format!(
                "{name} = {}",
                reader.show(&value.into(), if is_bits { Format::Hex } else { Format::Natural })
            );
            Input { subject, mark: leaf.mark.clone(), at: leaf.at, item, source: leaf.source.clone() }
        };
        let leaves = tracer.union(operands);
        let is_cut = leaves.len() > MAX_INPUTS;
        let mut inputs: Vec<_> = leaves.iter().skip(is_cut.into()).map(input).collect();
        // `x[i] * x[i]` reads twice.
        inputs.dedup_by(|a, b| a.subject == b.subject && a.source == b.source);
        inputs.sort_by_key(|input| !matches!(input.source, Source::Read(_) | Source::Exchange(_)));
        Ok(Some(Inputs { at: strand.at, listed: inputs, is_cut }))
    }
}

fn read_of(kernel: &Kernel, spot: Spot) -> Source {
    match (spot.own(kernel), spot.within(kernel)) {
        (Some(own), _) => Source::Read(Located::Own(own)),
        (None, Some(_)) => Source::Read(Located::Memory(spot)),
        (None, None) => Source::Other("is what a read out of bounds gave"),
    }
}

/// Follows one work-item, and keeps for each of its values what it was computed from.
struct Tracer<'a> {
    kernel: &'a Kernel,
    leaves: FxHashMap<Value, Leaves>,
    /// The results of the last step, whose bits are still to be seen.
    pending: Vec<Value>,
}

impl Tracer<'_> {
    fn union(&self, values: &[Value]) -> Leaves {
        let mut all = Leaves::new();
        for leaf in values.iter().filter_map(|value| self.leaves.get(value)).flatten() {
            if all.iter().all(|known| !Arc::ptr_eq(&known.0, &leaf.0)) {
                all.push(leaf.clone());
            }
        }
        // One more than is listed shows that some are left out.
        all.drain(..all.len().saturating_sub(MAX_INPUTS + 1));
        all
    }

    fn settle(&mut self, strand: &Strand) {
        for value in self.pending.drain(..) {
            self.leaves.entry(value).and_modify(|leaves| leaves[0].1 = strand.value(value));
        }
    }

    fn follow(&mut self, visit: &Visit, strand: &Strand) {
        self.settle(strand);
        let (kernel, at) = (self.kernel, strand.at);
        let Some(inst) = kernel.inst(at) else {
            let Some(edge) = strand.edge(kernel) else { return };
            let passed: Vec<_> = edge.args.iter().map(|&arg| self.union(&[arg])).collect();
            return self.leaves.extend(kernel.function().blocks[edge.to].params.iter().copied().zip(passed));
        };
        let operand = |position: usize| strand.value(inst.args[position]);
        let neighbour = |size: u32, lane: u64| {
            let index = u64::from(strand.item.index / size * size) + lane;
            let item = Item { index: index as u32, ..strand.item };
            Some(item).filter(|_| {
                lane < size.into()
                    && visit.effect.is_some_and(|it| {
                        index < kernel.launch.geometry.group_size().into() && it.lanes.has(item)
                    })
            })
        };
        let mut made = |value: Value, result, spot, source| {
            self.leaves.insert(
                value,
                [(Arc::new(Leaf { mark: visit.mark(), at, result, spot, source }), 0)].into_iter().collect(),
            );
            self.pending.push(value);
        };
        let (exchanged, copied): (_, &[Value]) = match inst.op {
            Op::Pure(Pure::Select) => (None, &inst.args[if operand(0) != 0 { 1..2 } else { 2..3 }]),
            Op::Pure(_) => (None, &inst.args),
            Op::Warp(Warp::Shuffle) => match neighbour(SUB_GROUP_SIZE, operand(2)) {
                Some(from) => (Some(from).filter(|&from| from != strand.item), &inst.args[1..2]),
                None => (None, &inst.args[3..]),
            },
            Op::Collective { among, kind: Collective::Shuffle } => {
                let size = if among == warptape_ir::Scope::SubGroup {
                    SUB_GROUP_SIZE
                } else {
                    kernel.launch.geometry.group_size()
                };
                (neighbour(size, operand(1)).filter(|&from| from != strand.item), &inst.args[..1])
            }
            Op::Collective { .. } | Op::Warp(_) => (Some(strand.item), &[]),
            Op::Load(_) => {
                let (Some(all), size) =
                    (strand.spots(kernel)[0], kernel.function().type_of(inst.results[0]).bytes())
                else {
                    return;
                };
                for (index, &result) in inst.results.iter().enumerate() {
                    let spot = Spot {
                        address: all.address.wrapping_add(index as u64 * u64::from(size)),
                        bytes: size.into(),
                        ..all
                    };
                    made(
                        result,
                        index,
                        Some(spot),
                        read_of(kernel, if all.within(kernel).is_some() { spot } else { all }),
                    );
                }
                return;
            }
            Op::Atomic(_) => {
                let cell = strand.spots(kernel)[0];
                return inst
                    .results
                    .iter()
                    .for_each(|&result| made(result, 0, cell, Source::Other("is what an atomic found")));
            }
            Op::Bind { var, .. } => {
                // Registers and the parameters of calls only pass a value on.
                let (value, step) = (inst.args[0], &kernel.steps[at]);
                let is_passing = kernel.is_register(var)
                    || step.line.is_none() && kernel.flat.debug.sites[step.site].inlined_at.is_some();
                // A copy of a variable is the same value, which keeps its first name.
                // So is the one that nvcc makes where ways join, on the line of the `for` or the `if`.
                let binds_it = |(leaf, bits): &(Arc<Leaf>, u64)| {
                    let is_moved = kernel.flat.dialect == Dialect::Cuda && *bits == strand.value(value);
                    leaf.source == Source::Variable
                        && kernel
                            .inst(leaf.at)
                            .is_some_and(|it| it.args[0] == value || is_moved && it.op == inst.op)
                };
                let is_named =
                    matches!(self.leaves.get(&value).map(|it| &it[..]), Some([only]) if binds_it(only));
                if !is_named && !is_passing && kernel.function().values[value].kind == ValueKind::Computed {
                    let leaf =
                        Leaf { mark: visit.mark(), at, result: 0, spot: None, source: Source::Variable };
                    self.leaves.insert(value, [(Arc::new(leaf), strand.value(value))].into_iter().collect());
                }
                return;
            }
            _ => (None, &[]),
        };
        match (inst.results.first(), exchanged) {
            (Some(&result), Some(from)) => made(result, 0, None, Source::Exchange(from)),
            (Some(&result), None) => _ = self.leaves.insert(result, self.union(copied)),
            (None, _) => {}
        }
    }
}

impl Leaf {
    fn name(&self, kernel: &Kernel) -> (String, CType) {
        let (Some(inst), debug) = (kernel.inst(self.at), &kernel.flat.debug) else {
            return (String::new(), CType::int());
        };
        let ty = kernel.function().type_of(*inst.results.get(self.result).unwrap_or(&inst.args[0]));
        match (&inst.op, self.spot) {
            (_, Some(spot)) => name_of(kernel, spot, ty),
            (&Op::Bind { var, offset }, _) => {
                let whole = debug.vars[var].ty.map_or(CType::of_register(ty), |ty| CType::of(debug, ty));
                descend(debug, debug.vars[var].name.to_string(), whole, offset.into(), CType::of_register(ty))
            }
            _ => ("a value".to_owned(), CType::of_register(ty)),
        }
    }
}

/// An expression for some bytes of memory, and their type. They were read as values of `ty`.
fn name_of(kernel: &Kernel, spot: Spot, ty: Type) -> (String, CType) {
    let (debug, (name, element), (start, size)) =
        (&kernel.flat.debug, kernel.name(spot.token), kernel.extent(spot.token));
    let read = CType::of_register(ty).repeated(spot.bytes / u64::from(ty.bytes()));
    let source = match kernel.object(spot.token).kind {
        _ if name.is_empty() => return (format!("the memory at {:#x}", spot.address), read),
        _ if spot.token >= FIRST_SLOT => kernel.function().slots[SlotId(spot.token - FIRST_SLOT)].source,
        ObjectKind::Variable(id) => kernel.flat.variables[id].source,
        _ => None,
    };
    let named = Scope { kernel, standing: None, history: &[] }.name(&name);
    let is_argument = matches!(kernel.object(spot.token).kind, ObjectKind::Argument(_));
    let by_value = named.as_ref().ok().filter(|it| is_argument && matches!(it.ty.kind, Kind::Record(_)));
    let declared = source.and_then(|var| debug.vars[var].ty).map(|ty| CType::of(debug, ty));
    let declared = declared.or(by_value.map(|it| it.ty.clone())).filter(|ty| ty.size == size);
    if let (Some(whole), Some(span)) = (declared, spot.within(kernel)) {
        return descend(debug, name, whole, span.start as u64, read);
    }
    let pointer = named.and_then(Expression::scalar).ok();
    let (element, start) = match pointer.and_then(|(ty, _, node)| ty.pointee(debug).zip(node.constant())) {
        Some((to, first)) if to.size > 0 => (to, first),
        _ => (CType::of_element(element), start),
    };
    let (offset, size) = (spot.address.wrapping_sub(start) as i64, element.size as i64);
    descend(
        debug,
        format!("{name}[{}]", offset.div_euclid(size)),
        element,
        offset.rem_euclid(size) as u64,
        read,
    )
}

/// Names the part of a value that starts at an offset and has the size of `read`.
fn descend(
    debug: &DebugInfo,
    mut name: String,
    mut ty: CType,
    mut offset: u64,
    read: CType,
) -> (String, CType) {
    while offset > 0 || ty.size != read.size || ty.as_scalar().is_none() && read.as_scalar().is_some() {
        let (index, start) = match &ty.kind {
            Kind::Array(of, _) | Kind::Vector(of, _) if of.size > 0 => {
                (offset / of.size, offset / of.size * of.size)
            }
            Kind::Record(fields) => {
                let found =
                    fields.iter().rposition(|field| field.bits.is_none() && field.bit_offset / 8 <= offset);
                found.map_or((u64::MAX, 0), |index| (index as u64, fields[index].bit_offset / 8))
            }
            _ => (u64::MAX, 0),
        };
        let whole = Expression::in_memory(ty, 0);
        match (index < whole.part_count()).then(|| whole.part(index, debug)) {
            Some(Ok((suffix, part))) => (name, ty, offset) = (name + &suffix, part.ty, offset - start),
            _ => return (format!("*({} *)((char *)&{name} + {offset})", read.name), read),
        }
    }
    (name, ty)
}
