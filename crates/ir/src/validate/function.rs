//! The rules within one function: ids, types and dominance.

use smallvec::SmallVec;

use super::{Checked, check_object, exists, require};
use crate::cfg::{Dominators, Graph};
use crate::*;

type Types = SmallVec<[Type; 8]>;

pub fn check_signature(_: &Module, function: &Function) -> Checked {
    require(!function.blocks.is_empty(), "it has no entry block")?;
    types_of(function, function.params()).map(drop)
}

pub fn check_body(module: &Module, function: &Function) -> Checked {
    for slot in function.slots.values() {
        check_object(slot.size, slot.element)
            .and(exists(&module.debug.vars, slot.source))
            .map_err(|fault| format!("slot `{}`: {fault}", slot.name))?;
    }
    for info in function.values.values() {
        match info.kind {
            ValueKind::Const(bits) => require(bits <= info.ty.mask(), "a constant does not fit its type")?,
            ValueKind::Undefined(var) => exists(&module.debug.vars, var)?,
            ValueKind::Computed => {}
        }
    }
    for (id, block) in function.blocks.iter() {
        types_of(function, &block.params).map_err(|fault| format!("{id}: {fault}"))?;
        for inst in &block.insts {
            check_inst(module, function, inst).map_err(|fault| {
                let position = module.debug.sites.get(inst.site).and_then(|site| site.position);
                let line = position.map_or(String::new(), |at| format!(" (line {})", at.line));
                format!("{id}, `{}`{line}: {fault}", inst.op)
            })?;
        }
        exists(&module.debug.sites, block.end_site)
            .and_then(|()| check_end(function, &block.end))
            .map_err(|fault| format!("the end of {id}: {fault}"))?;
    }
    check_dominance(function)
}

fn types_of(function: &Function, values: &[Value]) -> Result<Types, String> {
    values.iter().map(|&value| exists(&function.values, value).map(|()| function.type_of(value))).collect()
}

fn check_inst(module: &Module, function: &Function, inst: &Inst) -> Checked {
    use Type::*;
    exists(&module.debug.sites, inst.site)?;
    let (args, results) = (&types_of(function, &inst.args)?[..], &types_of(function, &inst.results)?[..]);
    let is = |takes: &[Type], gives: &[Type]| args == takes && results == gives;
    let place: &[Type] = if function.tracks_objects { &[Ptr, I32] } else { &[Ptr] };
    let rest = args.strip_prefix(place);
    let elements = |types: &[Type]| {
        (1..=16).contains(&types.len()) && types.iter().all(|&ty| ty == types[0] && ty != I1)
    };
    let poisons = |types: &[Type]| {
        let (poisons, origins) = types.split_at(types.len() / 2);
        elements(poisons) && poisons[0].is_int() && origins == vec![I64; poisons.len()]
    };
    let aligned =
        |access: &Access| require(access.align.is_power_of_two(), "the alignment is no power of two");
    let waits =
        |among| require(matches!(among, Scope::SubGroup | Scope::Group), "it needs a group or sub-group");
    let well_typed = match &inst.op {
        Op::Pure(op) => matches!(results, &[to] if op.accepts(args, to)),
        Op::Query(Query::Dimensions | Query::DynamicBytes) => is(&[], &[I32]),
        Op::Query(Query::HasClusters | Query::LocalWindow) => is(&[], &[I64]),
        Op::Query(Query::Image(_, asked)) => asked.is_valid() && is(&[], &[I64]),
        Op::ImageTrait(asked) => asked.is_valid() && is(&[Ptr], &[I64]),
        Op::Query(
            Query::GlobalId(dimension)
            | Query::LocalId(dimension)
            | Query::GroupId(dimension)
            | Query::GlobalSize(dimension)
            | Query::LocalSize(dimension)
            | Query::GroupCount(dimension)
            | Query::ClusterSize(dimension)
            | Query::GlobalOffset(dimension),
        ) => {
            require(*dimension < 3, "the dimension is above 2")?;
            is(&[], &[I64])
        }
        Op::VarAddr(var) => exists(&module.variables, *var).map(|()| is(&[], &[Ptr]))?,
        Op::SlotAddr(slot) => exists(&function.slots, *slot).map(|()| is(&[], &[Ptr]))?,
        Op::ObjectOf => is(&[Ptr], &[I32]),
        Op::Window(space) => matches!(space, Space::Local | Space::Private) && is(&[I32], &[Ptr]),
        Op::ClusterWindow => is(&[I32], &[Ptr]),
        Op::Load(access) => aligned(access).map(|()| args == place && elements(results))?,
        Op::Store(access) => aligned(access).map(|()| rest.is_some_and(elements) && results.is_empty())?,
        Op::LoadPoison(access) => aligned(access).map(|()| args == place && poisons(results))?,
        Op::StorePoison(access) => {
            aligned(access).map(|()| rest.is_some_and(poisons) && results.is_empty())?
        }
        Op::Report(_) => args.first() == Some(&I1) && (2..=6).contains(&args.len()) && results.is_empty(),
        Op::Copy { to, from } => {
            aligned(to).and(aligned(from)).map(|()| is(&[place, place, &[I64]].concat(), &[]))?
        }
        Op::Fill(access) => aligned(access).map(|()| is(&[place, &[I8, I64]].concat(), &[]))?,
        Op::Atomic(Atomic { op, ty, .. }) => {
            require(*ty != I1, "the type is a truth value")?;
            rest == Some(&[*ty; 2][..op.operands()])
                && (results.is_empty() || (results == [*ty] && *op != AtomicOp::Store))
                && !matches!(op, AtomicOp::Update(op) if !op.accepts(&[*ty; 2], *ty))
        }
        Op::Barrier { among, .. } => waits(*among).map(|()| is(&[], &[]))?,
        Op::Fence { .. } | Op::ClusterArrive { .. } | Op::ClusterWait => is(&[], &[]),
        Op::Collective { among, kind } => {
            waits(*among)?;
            args.first().is_some_and(|&ty| match *kind {
                Collective::Shuffle => is(&[ty, I32], &[ty]),
                Collective::ScanExclusive { identity, .. } if identity > ty.mask() => false,
                Collective::Reduce(op)
                | Collective::ScanInclusive(op)
                | Collective::ScanExclusive { op, .. } => is(&[ty], &[ty]) && op.accepts(&[ty; 2], ty),
            })
        }
        Op::NamedBarrier { .. } => is(&[I32, I32], &[]),
        Op::Warp(kind) => match (*kind, args.get(1).copied().unwrap_or(I1)) {
            (Warp::Meet, _) => is(&[I32], &[]),
            (Warp::Shuffle, ty) => is(&[I32, ty, I32, ty], &[ty]),
            (Warp::Reduce(op), ty) => is(&[I32, ty], &[ty]) && op.accepts(&[ty; 2], ty),
            (Warp::Ballot, _) => is(&[I32, I1], &[I32]),
            (Warp::Match, ty) => is(&[I32, ty], &[I32]),
            (Warp::Dot { dot, .. }, ty) => {
                matches!(args.len(), 4 | 6)
                    && args[0] == I32
                    && results == [ty]
                    && args[2..].iter().all(|&word| dot.accepts(ty, word))
            }
        },
        Op::ActiveMask => is(&[], &[I32]),
        Op::Flight(_) => is(&[I32], &[]),
        Op::PrintfPacked => is(&[Ptr, Ptr], &[I32]),
        Op::AssertionFailed => is(&[Ptr, Ptr, I32], &[]),
        Op::Allocate => is(&[I64], &[Ptr]),
        Op::Free => is(&[Ptr], &[]),
        Op::Clock => is(&[], &[I64]),
        Op::Hook(_) => results.is_empty(),
        Op::Count(_) => is(&[I1], &[]),
        Op::Call(callee) => {
            exists(&module.functions, *callee)?;
            let callee = &module.functions[*callee];
            is(&types_of(callee, callee.params())?, &callee.returns)
        }
        Op::Printf(counts) => {
            let elements: usize = counts.iter().map(|&count| usize::from(count)).sum();
            args.first() == Some(&Ptr) && args.len() == 1 + elements && results == [I32]
        }
        Op::Declare(slot) => exists(&function.slots, *slot).map(|()| is(&[], &[]))?,
        Op::Bind { var, .. } => {
            exists(&module.debug.vars, *var).map(|()| args.len() == 1 && results.is_empty())?
        }
        Op::Unsupported(_) => true,
    };
    if well_typed { Ok(()) } else { Err(format!("it does not take {args:?} to {results:?}")) }
}

fn check_end(function: &Function, end: &Terminator) -> Checked {
    for edge in end.edges() {
        exists(&function.blocks, edge.to)?;
        require(edge.to != Function::ENTRY, "it leads to the entry")?;
        let (given, taken) =
            (types_of(function, &edge.args)?, types_of(function, &function.blocks[edge.to].params)?);
        if given != taken {
            return Err(format!("it passes {given:?} to {}, which takes {taken:?}", edge.to));
        }
    }
    let operands = types_of(function, end.operands())?;
    match end {
        Terminator::Branch { .. } => require(operands[0] == Type::I1, "the condition is no i1"),
        Terminator::Switch { cases, .. } => {
            require(operands[0].is_int(), "it switches on no integer")?;
            let mut keys: Vec<u64> = cases.iter().map(|&(key, _)| key).collect();
            keys.sort_unstable();
            require(keys.last() <= Some(&operands[0].mask()), "a case does not fit the type")?;
            require(keys.windows(2).all(|pair| pair[0] != pair[1]), "two cases are equal")
        }
        Terminator::Return(_) => require(operands[..] == function.returns, "it returns the wrong types"),
        Terminator::Jump(_) | Terminator::Exit | Terminator::Trap => Ok(()),
    }
}

fn check_dominance(function: &Function) -> Checked {
    // Where each value is defined: step 0 is a block's parameters, and its instructions follow.
    let mut defined = Arena::filled(function.values.len(), None);
    for (id, block) in function.blocks.iter() {
        let steps = [&block.params[..]].into_iter().chain(block.insts.iter().map(|inst| &inst.results[..]));
        for (step, values) in steps.enumerate() {
            for &value in values {
                if function.values[value].kind != ValueKind::Computed || defined[value].is_some() {
                    return Err(format!("{id}: {value} is defined twice"));
                }
                defined[value] = Some((id, step));
            }
        }
    }
    let graph = Graph::new(function);
    let dominators = Dominators::new(&graph);
    for &id in graph.reverse_post_order() {
        let block = &function.blocks[id];
        let steps = block.insts.iter().map(|inst| &inst.args[..]).chain([block.end.operands()]);
        for (step, values) in steps.chain(block.end.edges().iter().map(|edge| &edge.args[..])).enumerate() {
            for &value in values {
                let available = match defined[value] {
                    Some((home, at)) if home == id => at <= step,
                    Some((home, _)) => dominators.dominates(home, id),
                    None => function.values[value].kind != ValueKind::Computed,
                };
                if !available {
                    return Err(format!("{id}: {value} is used where it may not have been defined"));
                }
            }
        }
    }
    Ok(())
}
