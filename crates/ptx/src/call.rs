//! Turns a CUDA launch, live or recorded, into the one that the emulator runs.

use std::sync::Arc;

use warptape_ir::ValidModule;
use warptape_launch::{Allocation, Arg, Geometry, Launch, Surroundings};

use crate::{KernelInfo, WrongSize};

pub struct Call<'a> {
    /// What [`crate::Ptx::lower`] made of `info`.
    pub module: Arc<ValidModule>,
    pub info: &'a KernelInfo,
    /// In blocks, and in threads.
    pub grid: [u32; 3],
    pub block: [u32; 3],
    pub parameters: &'a [u8],
    pub surroundings: Surroundings,
}

impl Call<'_> {
    /// A pointer among the parameters belongs to the smallest of the surroundings' buffers that holds it.
    pub fn launch(self, memory: &[Allocation]) -> Result<Launch, WrongSize> {
        let Self { module, info, grid, block, parameters, surroundings } = self;
        let locate = |address: u64| {
            let holders = surroundings.buffers.iter().filter_map(|view| {
                let start =
                    address.checked_sub(memory.get(view.allocation)?.address?.checked_add(view.offset)?)?;
                (start < view.size).then_some((view, start))
            });
            holders.min_by_key(|(view, _)| view.size).map(|(view, start)| match start {
                0 => Arg::Buffer(view.clone()),
                _ => Arg::Interior { view: view.clone(), start },
            })
        };
        let kernel = &module.kernels[0];
        let args = info.bind(kernel, parameters, locate)?;
        let global = [0, 1, 2].map(|d| u64::from(grid[d]) * u64::from(block[d]));
        let dimensions = global.iter().rposition(|&size| size > 1).map_or(1, |last| last as u32 + 1);
        let geometry = Geometry { dimensions, global, local: block, offset: [0; 3] };
        Ok(Launch { kernel: kernel.name.clone(), module, geometry, args, surroundings })
    }
}
