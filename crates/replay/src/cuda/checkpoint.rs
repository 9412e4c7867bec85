//! Turns an Ocelot checkpoint into a tape of one launch, and a CUDA launch into a checkpoint.
//!
//! The tape keeps all that the checkpoint says, other modules too. Its buffers are the allocations in the order
//! of their addresses, and then the variables.

use std::io;

use warptape_calls::{Access, BufferId, Device};
use warptape_ocelot::{self as ocelot, DeviceMemory, KernelCall, LaunchState};
use warptape_ptx::{GRID_WORKSPACE, ParamInfo, Ptx};
use warptape_tape::cuda::{self, Binding};
use warptape_tape::{
    Argument, Code, Content, Form, Listed, Memory, Omission, Part, Program, Region, Shape, Tape, View, Writer,
};

use super::code::{file_name, module_of, text_of};
use super::reach::{Addresses, reachable};
use super::state::grid_of;
use super::texture;
use crate::{Halt, Provenance, Solo};

fn broken(what: String) -> Halt {
    Halt::Tape(io::Error::new(io::ErrorKind::InvalidData, what).into())
}

pub fn import(state: &LaunchState) -> Result<Tape, Halt> {
    let device = Device { name: state.device.clone(), platform: "GPU Ocelot".into(), ..Device::default() };
    let provenance = Provenance { command: vec![state.application.clone()], device, ..Provenance::default() };
    Tape::in_memory(provenance.about(), |out| Ok(solo(state, out)?.write(out, &provenance)?))
}

fn solo(state: &LaunchState, out: &Writer) -> Result<Solo, Halt> {
    let KernelCall { module: own, kernel, grid, block, parameters, .. } = &state.launch;
    let missing = || broken(format!("the launch's module {own:?} is not listed"));
    let ptx = Ptx::parse(&file_name(own), &state.modules.get(own).ok_or_else(missing)?.ptx)
        .map_err(|error| broken(format!("the PTX of {own:?} is broken at {error}")))?;
    let info =
        ptx.kernel(kernel).ok_or_else(|| broken(format!("the module {own:?} has no kernel {kernel:?}")))?;
    // Lowering finds the faults that parsing does not, and they are the file's too.
    let lowered = ptx
        .lower(kernel, &|_| None)
        .map_err(|error| broken(format!("the PTX of {own:?} is broken at {error}")))?;
    if (parameters.len() as u64) < info.param_bytes {
        let (takes, has) = (info.param_bytes, parameters.len());
        return Err(broken(format!(
            "{kernel:?} takes {takes} bytes of parameters, and the launch has {has}"
        )));
    } else if grid.iter().chain(block).any(|&size| size == 0) {
        return Err(broken(format!("the launch has no threads: its grid is {grid:?} of {block:?}")));
    }

    let foreign = |module: &String| (module != own).then(|| module.clone());
    let mut cuda = cuda::Launch {
        parameters: parameters.clone(),
        dynamic_shared_bytes: state.launch.dynamic_shared_bytes,
        static_shared_bytes: state.launch.static_shared_bytes,
        ..cuda::Launch::default()
    };
    let mut regions = allocations(&state.before, out)?;
    for ((module, symbol), bytes) in &state.before.variables {
        regions.push(region(regions.len(), Shape::Bytes, out.store(bytes)?));
        let view = view(&regions, regions.len() - 1, 0);
        cuda.variables.push(cuda::Variable { module: foreign(module), symbol: symbol.clone(), view });
    }
    let mut program = Program::default();
    for (name, module) in &state.modules {
        cuda.textures.extend(module.textures.iter().map(|(symbol, it)| {
            texture::import(Binding::Reference { module: foreign(name), symbol: symbol.clone() }, it)
        }));
        let ptx = Some(out.store(module.ptx.as_bytes())?);
        let module = cuda::Module { name: name.clone(), ptx, ..cuda::Module::default() };
        match name == own {
            true => program.parts.push(Part { form: Form::Cuda(module), options: String::new() }),
            false => cuda.other_modules.push(module),
        }
    }

    let addresses = Addresses::of(&regions);
    if let Some(address) = addresses.overlap() {
        return Err(broken(format!("the allocation at {address:#x} starts within another")));
    }
    let argument = |&ParamInfo { offset, size }: &ParamInfo| {
        let bytes = &parameters[offset as usize..][..size as usize];
        match bytes.try_into().ok().and_then(|bytes| addresses.find(u64::from_le_bytes(bytes))) {
            Some((index, start)) => Argument::Memory(view(&regions, index, start)),
            None => Argument::Bytes(bytes.to_vec()),
        }
    };
    let args: Vec<_> = info.params.iter().map(argument).collect();
    let after = match unlike(&state.before, &state.after) {
        Some(why) => Err(Omission::Failed(why)),
        None => {
            let all = state.after.allocations.values().chain(state.after.variables.values());
            Ok(all.map(|bytes| out.store(bytes)).collect::<Result<_, _>>()?)
        }
    };
    let local = block.map(u64::from);
    Ok(Solo {
        kernel: info.name.clone(),
        code: Code { kernel: kernel.clone(), params: Solo::parameters(&lowered.kernels[0]), program },
        geometry: [(0..3).map(|d| u64::from(grid[d]) * local[d]).collect(), local.into(), Vec::new()],
        args,
        regions,
        cuda: Some(Box::new(cuda)),
        after,
    })
}

fn allocations(memory: &DeviceMemory, out: &Writer) -> Result<Vec<Region>, Halt> {
    let mut regions = Vec::new();
    for (&address, bytes) in &memory.allocations {
        if address == 0 || address.checked_add(bytes.len() as u64).is_none() {
            return Err(broken(format!("no allocation of {} bytes can lie at {address:#x}", bytes.len())));
        }
        regions.push(region(regions.len(), Shape::Addressed { address }, out.store(bytes)?));
    }
    Ok(regions)
}

fn region(index: usize, shape: Shape, before: Content) -> Region {
    Region { buffer: BufferId(index as u64 + 1), offset: 0, shape, before, defined: None }
}

fn view(regions: &[Region], index: usize, start: u64) -> View {
    let Region { buffer, before, .. } = regions[index];
    View { region: index as u32, offset: 0, size: before.size(), start, buffer, access: Access::ReadWrite }
}

/// Why `after` cannot be the results of `before`, if it cannot.
fn unlike(before: &DeviceMemory, after: &DeviceMemory) -> Option<String> {
    let [listed, results] = [before, after].map(|memory| {
        let allocations = memory.allocations.iter().map(|(at, bytes)| (format!("{at:#x}"), bytes.len()));
        let variables =
            memory.variables.iter().map(|((m, name), bytes)| (format!("{name} of {m}"), bytes.len()));
        allocations.chain(variables).collect::<std::collections::BTreeSet<_>>()
    });
    let (name, _) = listed.symmetric_difference(&results).next()?;
    Some(match results.is_empty() {
        true => "the checkpoint has no memory after the launch".into(),
        false => format!("the checkpoint does not list {name} with one size before and after the launch"),
    })
}

/// It refuses a launch that would run differently from the checkpoint.
pub fn export(tape: &Tape, listed: &Listed, memory: &Memory) -> Result<LaunchState, Halt> {
    let cannot = |what: &str| Halt::Unsupported(format!("an Ocelot checkpoint cannot hold {what}"));
    let memory = reachable(tape, memory)?;
    let code: Code = tape.load(memory.inputs.code)?;
    let (Some(cuda), Some(own)) = (&memory.cuda, module_of(&code)) else {
        return Err(Halt::Usage(format!(
            "launch {} is OpenCL's, and Ocelot's checkpoints hold only CUDA",
            listed.id
        )));
    };
    let [grid, block] = grid_of(listed).ok_or_else(|| cannot("a grid that is not made of whole blocks"))?;
    if cuda.cluster.is_some_and(|cluster| cluster != [1; 3]) {
        return Err(cannot("a launch with clusters"));
    } else if cuda.cooperative && !cuda.variables.iter().any(|variable| variable.symbol == GRID_WORKSPACE) {
        return Err(cannot("a cooperative launch"));
    }
    let mut state = LaunchState {
        application: tape.about().command.first().cloned().unwrap_or_default(),
        device: tape.catalog()?.device(memory.inputs.device).map(|it| it.name.clone()).unwrap_or_default(),
        launch: KernelCall {
            module: own.name.clone(),
            kernel: code.kernel.clone(),
            grid,
            block,
            dynamic_shared_bytes: cuda.dynamic_shared_bytes,
            static_shared_bytes: cuda.static_shared_bytes,
            parameters: cuda.parameters.clone(),
        },
        ..LaunchState::default()
    };
    for module in cuda.other_modules.iter().chain([own]) {
        let ptx = String::from_utf8_lossy(&text_of(tape, module)?).trim_end_matches('\0').to_owned();
        state.modules.insert(module.name.clone(), ocelot::Module { ptx, ..ocelot::Module::default() });
    }
    for it in &cuda.textures {
        let Binding::Reference { module, symbol } = &it.binding else {
            return Err(cannot("a texture object"));
        };
        let texture = texture::export(it).ok_or_else(|| cannot("a texture with a pitch or a border"))?;
        let module = state.modules.entry(module.as_ref().unwrap_or(&own.name).clone()).or_default();
        module.textures.insert(symbol.clone(), texture);
    }

    let sizes = cuda.variables.iter().map(|variable| variable.view.size);
    Tape::require_room(sizes.fold(memory.size(), u64::saturating_add).saturating_mul(2))?;
    let before: Vec<_> = memory.inputs.regions.iter().map(|region| region.before).collect();
    let sides =
        [(&mut state.before, &before)].into_iter().chain([&mut state.after].into_iter().zip(&memory.after));
    for (side, contents) in sides {
        *side = device_memory(tape, (&memory, cuda), &own.name, contents)?.map_err(cannot)?;
    }
    Ok(state)
}

/// Or what a checkpoint cannot hold.
fn device_memory(
    tape: &Tape,
    (memory, cuda): (&Memory, &cuda::Launch),
    own: &str,
    contents: &[Content],
) -> Result<Result<DeviceMemory, &'static str>, Halt> {
    let (regions, mut side) = (&memory.inputs.regions, DeviceMemory::default());
    let mut is_variable = vec![false; regions.len()];
    for cuda::Variable { module, symbol, view } in &cuda.variables {
        is_variable[view.region as usize] = true;
        let range = view.offset as usize..(view.offset + view.size) as usize;
        let name = (module.as_deref().unwrap_or(own).to_owned(), symbol.clone());
        side.variables.insert(name, tape.read_part(contents[view.region as usize], range)?);
    }
    for (index, (region, &content)) in regions.iter().zip(contents).enumerate() {
        match region.shape {
            _ if cuda.heap == Some(index as u32) => {
                if tape.read(content)?.iter().any(|&byte| byte != 0) {
                    return Ok(Err("the heap of a kernel's `malloc`"));
                }
            }
            _ if is_variable[index] => {}
            Shape::Addressed { address } => drop(side.allocations.insert(address, tape.read(content)?)),
            _ => return Ok(Err("memory that has no address")),
        }
    }
    let (addresses, mut names_variable) = (Addresses::of(regions), false);
    for bytes in side.allocations.values().chain(side.variables.values()).chain([&cuda.parameters]) {
        names_variable |=
            addresses.pointers(bytes).any(|at| addresses.find(at).is_some_and(|it| is_variable[it.0]));
    }
    Ok(if names_variable {
        Err("a pointer to a module's variable, which has no address there")
    } else {
        Ok(side)
    })
}
