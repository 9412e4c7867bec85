//! Turns a recorded launch into the state that the emulator runs.

use warptape_calls::Access;
use warptape_ir::{Kernel, Param, ParamKind, Space};
use warptape_launch::{
    Allocation, Arg, BufferAccess, BufferView, Definedness, Geometry, Held, Image, InvalidGeometry, Launch,
    LaunchState, PixelFormat, Surroundings, sampler_bytes,
};
use warptape_tape::{Argument, Listed, Memory, Shape, Tape, View};

use crate::{Halt, History, Programs};

/// Without a `history`, all memory counts as defined.
pub fn launch_state(
    programs: &mut Programs,
    listed: &Listed,
    memory: &Memory,
    history: Option<&History>,
) -> Result<LaunchState<'static>, Halt> {
    let mut state = unconfined(programs, listed, memory, history)?;
    // A view of a part of an allocation with an address is a block of a pool.
    state.confine(|position, _| {
        let Argument::Memory(view) = memory.inputs.args.get(position)? else { return None };
        let region = &memory.inputs.regions[view.region as usize];
        let Shape::Addressed { address } = region.shape else { return None };
        (view.size < region.before.size()).then(|| address + view.offset..address + view.offset + view.size)
    });
    Ok(state)
}

fn unconfined(
    programs: &mut Programs,
    listed: &Listed,
    memory: &Memory,
    history: Option<&History>,
) -> Result<LaunchState<'static>, Halt> {
    let (tape, name) = (programs.tape(), &listed.begun.kernel);
    let module = programs.module(memory.inputs.code)?;
    if let Some(cuda) = &memory.cuda {
        let allocations = allocations(tape, memory, history)?;
        return crate::cuda::state::launch_state(programs, listed, (memory, cuda), module, allocations);
    }
    let edited = programs.is_edited(name);
    let misfit = |what: String| match edited {
        true => Halt::Usage(format!("the edited source does not fit launch {}: {what}", listed.id)),
        false => Halt::Unsupported(format!("cannot emulate a launch that does not fit its source: {what}")),
    };
    let kernel = module.kernel(name).ok_or_else(|| misfit(format!("it has no kernel `{name}`")))?;
    if let Some(variable) = module.variables.values().find(|it| it.space == Space::Global && !it.read_only) {
        let name = &variable.name;
        return Err(Halt::Unsupported(format!(
            "cannot emulate a recorded program with the global variable `{name}`, whose value no tape holds"
        )));
    }
    let (given, wanted) = (memory.inputs.args.len(), kernel.params.len());
    if given != wanted {
        return Err(misfit(format!("`{name}` has {wanted} parameters, and was given {given} arguments")));
    }
    let mut args = Vec::new();
    for (recorded, param) in memory.inputs.args.iter().zip(&kernel.params) {
        let wrong = || {
            misfit(format!("`{}` has the type `{}`, and its argument does not", param.name, param.type_name))
        };
        args.push(argument(recorded, param)?.ok_or_else(wrong)?);
    }
    let geometry = geometry_of(listed, kernel)?;

    let surroundings = Surroundings { images: images(memory)?, ..Surroundings::default() };
    let launch = Launch { module, kernel: name.clone(), geometry, args, surroundings };
    Ok(LaunchState { launch, memory: allocations(tape, memory, history)? })
}

fn allocations(
    tape: &Tape,
    memory: &Memory,
    history: Option<&History>,
) -> Result<Vec<Allocation<'static>>, Halt> {
    // The bytes, their definedness, and the recorded results.
    Tape::require_room(memory.size().saturating_mul(2))?;
    let mut allocations = Vec::new();
    for region in &memory.inputs.regions {
        let mut allocation = Allocation::owned(tape.read(region.before)?);
        if let Shape::Addressed { address } = region.shape {
            allocation.address = Some(address);
        }
        if let Some(history) = history {
            allocation.defined = Held::Owned(Box::new(history.definedness(tape, region)?));
        }
        allocations.push(allocation);
    }
    Ok(allocations)
}

fn images(memory: &Memory) -> Result<Vec<(usize, Image)>, Halt> {
    let shaped = memory.inputs.args.iter().enumerate().filter_map(|(position, arg)| {
        let Argument::Memory(view) = arg else { return None };
        let Shape::Image(image) = memory.inputs.regions[view.region as usize].shape else { return None };
        Some((position, image))
    });
    let image = |(position, image): (usize, warptape_calls::Image)| {
        let warptape_calls::Image { order, channel, extent, .. } = image;
        let format = PixelFormat::find(order, channel).ok_or_else(|| {
            Halt::Unsupported(format!(
                "cannot emulate images of channel order {order:#x} and type {channel:#x}"
            ))
        })?;
        Ok((position, Image::packed(format, extent)))
    };
    shaped.map(image).collect()
}

/// None if it does not fit.
fn argument(recorded: &Argument, param: &Param) -> Result<Option<Arg>, Halt> {
    let gap = |what: &str| Err(Halt::Unsupported(format!("cannot emulate {what}, such as `{}`", param.name)));
    Ok(Some(match (&param.kind, recorded) {
        (ParamKind::Image, Argument::Memory(view)) => Arg::Buffer(buffer_view(view)),
        (ParamKind::Sampler, Argument::Sampler(it)) => {
            return Ok(sampler_bytes(it.normalized, it.addressing, it.filter).map(Arg::Bytes));
        }
        (ParamKind::Opaque, _) => return gap(&format!("parameters of type `{}`", param.type_name)),
        (ParamKind::Scalars { size, .. } | ParamKind::Struct { size }, Argument::Bytes(bytes))
            if bytes.len() as u64 == *size =>
        {
            Arg::Bytes(bytes.clone())
        }
        (ParamKind::Pointer { space: Space::Local, .. }, &Argument::Local { size }) => Arg::Local { size },
        (ParamKind::Pointer { space: Space::Local, .. }, _) => return Ok(None),
        // The two ways to pass a null buffer, as they look to a recorder that does not know the parameter.
        (ParamKind::Pointer { .. }, Argument::Null | Argument::Local { size: 8 }) => Arg::Null,
        (ParamKind::Pointer { .. }, Argument::Bytes(bytes)) if *bytes == [0; 8] => Arg::Null,
        (ParamKind::Pointer { .. }, Argument::Memory(view)) => pointer(view),
        _ => return Ok(None),
    }))
}

pub(crate) fn pointer(view: &View) -> Arg {
    match view.start {
        0 => Arg::Buffer(buffer_view(view)),
        start => Arg::Interior { view: buffer_view(view), start },
    }
}

pub(crate) fn buffer_view(view: &View) -> BufferView {
    BufferView {
        allocation: view.region as usize,
        offset: view.offset,
        size: view.size,
        access: match view.access {
            Access::ReadOnly => BufferAccess::ReadOnly,
            Access::WriteOnly => BufferAccess::WriteOnly,
            Access::ReadWrite | Access::None => BufferAccess::ReadWrite,
        },
        number: (view.buffer.0 != 0).then_some(view.buffer.0),
        name: None,
    }
}

/// The sizes are as a call has them, and `required` is the group size that the kernel declares.
pub fn geometry(
    global: &[u64],
    local: &[u64],
    offset: &[u64],
    required: Option<[u32; 3]>,
) -> Result<Geometry, InvalidGeometry> {
    let three = |sizes: &[u64], missing: u64| [0, 1, 2].map(|d| sizes.get(d).copied().unwrap_or(missing));
    let dimensions = global.len().clamp(1, 4) as u32;
    // OpenCL 2.1 takes no size to mean no work.
    let global = if global.is_empty() { [0, 1, 1] } else { three(global, 1) };
    let local = match local.is_empty() {
        true => required.unwrap_or_else(|| Geometry::default_local(global)),
        false => three(local, 1).map(|size| u32::try_from(size).unwrap_or(u32::MAX)),
    };
    let geometry = Geometry { dimensions, global, local, offset: three(offset, 0) };
    geometry.check().map(|()| geometry)
}

fn geometry_of(listed: &Listed, kernel: &Kernel) -> Result<Geometry, Halt> {
    let warptape_calls::Launch { global, local, offset, .. } = &listed.launch;
    geometry(global, local, offset, kernel.required_group_size)
        .map_err(|flaw| Halt::Unsupported(format!("cannot emulate {flaw}")))
}

/// Notes in `history` what a launch has defined, now that it has been emulated to its end. `written` is
/// from [`Programs::may_write`].
pub fn settle(
    history: &mut History,
    tape: &Tape,
    memory: &Memory,
    results: &mut [Allocation],
    written: &[bool],
) -> Result<(), Halt> {
    let regions = memory.inputs.regions.iter().zip(results).enumerate();
    for ((index, (region, allocation)), _) in regions.zip(written).filter(|(_, written)| **written) {
        allocation.defined.compact();
        // Later launches start from the device's results. Where the device wrote bytes that the emulator left
        // alone, as it may with another group size or order of atomics, the emulator's picture does not hold.
        let after =
            memory.after.as_ref().ok().map(|after| after[index]).filter(|&after| after != region.before);
        if let (Some(bits), Some(after)) = (allocation.defined.bits(), after) {
            let (before, after) = (tape.read(region.before)?, tape.read(after)?);
            let missed =
                |at: usize| bits[at] == 0 && allocation.bytes[at] == before[at] && after[at] != before[at];
            if (0..bits.len()).any(missed) {
                *allocation.defined = Definedness::defined(before.len());
            }
        }
        history.set_definedness(region, &allocation.defined);
    }
    Ok(())
}
