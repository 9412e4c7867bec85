//! Turns a recorded CUDA launch into the state that the emulator runs.
//!
//! The recorded regions come first in its memory. After them comes what a real device keeps to itself: textures'
//! descriptors, the workspace of a cooperative grid, and a heap.

use std::sync::Arc;

use warptape_ir::ValidModule;
use warptape_launch::{
    Allocation, Arg, BufferAccess, BufferView, Freed, LaunchState, Surroundings, heap_bytes,
};
use warptape_ptx::{Call, GRID_WORKSPACE, GRID_WORKSPACE_BYTES, KernelInfo, Ptx};
use warptape_tape::cuda::{self, Binding};
use warptape_tape::{Argument, Code, Listed, Memory};

use super::code::find_kernel;
use super::reach::Addresses;
use super::texture::descriptor;
use crate::effects::Effects;
use crate::emulate::{buffer_view, pointer};
use crate::{Halt, Programs};

/// CUDA's default.
const HEAP_BYTES: u64 = 8 << 20;
/// Above the addresses of any device, and below the emulator's own.
const WORKSPACE_ADDRESS: u64 = 0xf0 << 48;
const HEAP_ADDRESS: u64 = 0xf1 << 48;

struct Setting {
    memory: Vec<Allocation<'static>>,
    surroundings: Surroundings,
}

/// `allocations` are the regions of `memory`, and `module` is its kernel.
pub fn launch_state(
    programs: &mut Programs,
    listed: &Listed,
    (memory, cuda): (&Memory, &cuda::Launch),
    module: Arc<ValidModule>,
    allocations: Vec<Allocation<'static>>,
) -> Result<LaunchState<'static>, Halt> {
    let gap = |what: &str| Halt::Unsupported(format!("cannot emulate {what}"));
    let code: Code = programs.tape().load(memory.inputs.code)?;
    let ptx = programs.ptx(&code)?.ok_or_else(|| gap("a CUDA launch of a kernel that is not CUDA's"))?;
    let info = find_kernel(&ptx, &code.kernel).ok_or_else(|| gap("a kernel that is not in its module"))?;
    let addresses = Addresses::of(&memory.inputs.regions);
    if let Some(address) = addresses.overlap() {
        return Err(gap(&format!("allocations that overlap, as at {address:#x}")));
    }
    let [grid, block] = grid_of(listed).ok_or_else(|| gap("a grid that is not made of whole blocks"))?;
    let edited = programs.is_edited(&code.kernel);

    let mut setting = Setting { memory: allocations, surroundings: recorded(memory, cuda) };
    setting.surroundings.cluster =
        info.clusters.apply(grid, cuda.cluster).map_err(|flaw| gap(&format!("a launch with {flaw}")))?;
    if edited {
        setting.add_new_variables(&ptx);
    }
    if cuda.cooperative && !setting.binds(GRID_WORKSPACE) {
        setting.add(vec![0; GRID_WORKSPACE_BYTES as usize], Some(WORKSPACE_ADDRESS));
        setting.bind(GRID_WORKSPACE, WORKSPACE_ADDRESS.to_le_bytes().into());
    }
    if cuda.textures.iter().any(|texture| matches!(texture.binding, Binding::Object(_))) {
        return Err(gap("a real device's texture objects"));
    }
    // A kernel that cannot be analysed cannot be run either, and the emulator says why.
    if let Some(effects) = programs.effects(memory.inputs.code) {
        setting.add_textures(&ptx, &effects, cuda, &addresses)?;
        if effects.allocates && cuda.heap.is_none() {
            setting.surroundings.heap =
                Some(setting.add(vec![0; heap_bytes(HEAP_BYTES) as usize], Some(HEAP_ADDRESS)));
        }
    }

    let misfit = |what: String| match edited {
        true => Halt::Usage(format!("the edited source does not fit launch {}: {what}", listed.id)),
        false => gap(&format!("a launch that does not fit its PTX: {what}")),
    };
    let recorded = &memory.inputs.args;
    if edited && !parameters_fit(recorded, info) {
        return Err(misfit(format!("`{}` has other parameters than the recorded kernel", info.name)));
    }
    let Setting { memory, surroundings } = setting;
    let call = Call { module, info, grid, block, parameters: &cuda.parameters, surroundings };
    let mut launch = call.launch(&memory).map_err(|wrong| misfit(wrong.to_string()))?;
    // The recorder may know of closer bounds than the allocation's, as within a pool.
    for (arg, recorded) in launch.args.iter_mut().zip(recorded) {
        let (Argument::Memory(closer), Some(view)) = (recorded, arg.view()) else { continue };
        let offset = view.offset + if let Arg::Interior { start, .. } = *arg { start } else { 0 };
        if (closer.region as usize, closer.offset + closer.start) == (view.allocation, offset) {
            *arg = pointer(closer);
        }
    }
    Ok(LaunchState { launch, memory })
}

/// As far as the recorded arguments' sizes are known.
pub fn parameters_fit(recorded: &[Argument], kernel: &KernelInfo) -> bool {
    let size = |arg: &Argument| if let Argument::Bytes(bytes) = arg { bytes.len() as u64 } else { 8 };
    recorded.is_empty() || recorded.iter().map(size).eq(kernel.params.iter().map(|param| param.size))
}

/// In blocks, and a block in threads.
pub fn grid_of(listed: &Listed) -> Option<[[u32; 3]; 2]> {
    let (mut grid, mut block) = ([0; 3], [0; 3]);
    for d in 0..3 {
        let [global, local] =
            [&listed.launch.global, &listed.launch.local].map(|it| it.get(d).map_or(1, |&n| n));
        block[d] = local.try_into().ok()?;
        grid[d] = global.checked_div(local).filter(|_| global % local == 0)?.try_into().ok()?;
    }
    Some([grid, block])
}

fn whole(allocation: usize, size: u64, number: Option<u64>) -> BufferView {
    BufferView { allocation, offset: 0, size, access: BufferAccess::ReadWrite, number, name: None }
}

fn recorded(memory: &Memory, cuda: &cuda::Launch) -> Surroundings {
    let heap = cuda.heap.map(|heap| heap as usize);
    let known = |number: u64| (number != 0).then_some(number);
    let buffers = memory.inputs.regions.iter().enumerate().filter(|&(index, _)| Some(index) != heap);
    let variables = cuda.variables.iter().filter(|variable| variable.module.is_none());
    let freed = |it: &cuda::Freed| Freed {
        address: it.address,
        size: it.size,
        number: known(it.buffer.0),
        name: None,
    };
    Surroundings {
        dynamic_local_bytes: cuda.dynamic_shared_bytes,
        variables: variables.map(|variable| (variable.symbol.clone(), buffer_view(&variable.view))).collect(),
        buffers: buffers.map(|(index, it)| whole(index, it.before.size(), known(it.buffer.0))).collect(),
        heap,
        freed: cuda.freed.iter().map(freed).collect(),
        ..Surroundings::default()
    }
}

impl Setting {
    fn add(&mut self, bytes: Vec<u8>, address: Option<u64>) -> usize {
        self.memory.push(Allocation { address, ..Allocation::owned(bytes) });
        self.memory.len() - 1
    }

    fn binds(&self, symbol: &str) -> bool {
        self.surroundings.variables.iter().any(|variable| variable.0 == symbol)
    }

    fn bind(&mut self, symbol: &str, bytes: Vec<u8>) {
        let size = bytes.len() as u64;
        let view = whole(self.add(bytes, None), size, None);
        self.surroundings.variables.push((symbol.to_owned(), view));
    }

    /// Those that an edit has brought start as it declares them.
    fn add_new_variables(&mut self, ptx: &Ptx) {
        for variable in ptx.variables().iter().filter(|variable| variable.pointers.is_empty()) {
            if !self.binds(&variable.symbol) && warptape_tape::Tape::require_room(variable.size).is_ok() {
                let mut bytes = vec![0; variable.size as usize];
                bytes.iter_mut().zip(variable.initial.iter()).for_each(|(to, from)| *to = *from);
                self.bind(&variable.symbol, bytes);
            }
        }
    }

    fn add_textures(
        &mut self,
        ptx: &Ptx,
        effects: &Effects,
        cuda: &cuda::Launch,
        addresses: &Addresses,
    ) -> Result<(), Halt> {
        for symbol in ptx.textures() {
            if self.binds(symbol) || !effects.variables.iter().any(|used| *used.0 == **symbol) {
                continue;
            }
            let binding = Binding::Reference { module: None, symbol: symbol.clone() };
            let texture = cuda.textures.iter().find(|texture| texture.binding == binding);
            let described = texture.ok_or("that was not recorded").and_then(|texture| {
                let place = addresses.find(texture.address);
                descriptor(
                    texture,
                    place.map(|(index, offset)| self.memory[index].bytes.len() as u64 - offset),
                )
            });
            let gap = |why| Halt::Unsupported(format!("cannot emulate `{symbol}`, a texture {why}"));
            self.bind(symbol, described.map_err(gap)?.to_bytes().into());
        }
        Ok(())
    }
}
