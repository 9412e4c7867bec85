//! Runs kernels through the parser, the passes and the engine.

use std::error::Error;
use std::ops::Range;
use std::sync::Arc;

use warptape_checks::{Control, Emulator, Options};
use warptape_findings::{Checks, Finding};
use warptape_launch::{
    Allocation, Arg, BufferAccess, BufferView, Geometry, Launch, LaunchState, Surroundings,
};
use warptape_ptx::Ptx;
use warptape_ptx::texture::{AddressMode, Descriptor, Kind};

use crate::Probe;
use crate::kernel::{BLOCK, Kernel};
use crate::textures::Texture;

/// The memory of one launch, whose parameters are its first allocations.
#[derive(Default)]
pub struct Launcher {
    memory: Vec<Allocation<'static>>,
}

impl Launcher {
    /// Gives the address of the bytes.
    pub fn allocate(&mut self, bytes: Vec<u8>) -> u64 {
        let address = (0x7f00 + self.memory.len() as u64) << 32;
        self.memory.push(Allocation { address: Some(address), ..Allocation::owned(bytes) });
        address
    }

    /// Runs the first kernel of `text` on a multiple of [`BLOCK`] threads.
    pub fn run(
        &mut self,
        text: &str,
        threads: usize,
        checks: Checks,
    ) -> Result<Vec<Finding>, Box<dyn Error>> {
        let ptx = Ptx::parse("probes.ptx", text)?;
        let module =
            Arc::new(ptx.lower(&ptx.kernels().first().ok_or("there is no kernel")?.symbol, &|_| None)?);
        let view = |(allocation, memory): (usize, &Allocation)| BufferView {
            allocation,
            offset: 0,
            size: memory.bytes.len() as u64,
            access: BufferAccess::ReadWrite,
            number: Some(allocation as u64 + 1),
            name: None,
        };
        let buffers: Vec<_> = self.memory.iter().enumerate().map(view).collect();
        let launch = Launch {
            kernel: module.kernels[0].name.clone(),
            args: buffers.iter().take(module.kernels[0].params.len()).cloned().map(Arg::Buffer).collect(),
            module,
            geometry: Geometry {
                dimensions: 1,
                offset: [0; 3],
                global: [threads as u64, 1, 1],
                local: [BLOCK as u32, 1, 1],
            },
            surroundings: Surroundings { buffers, ..Surroundings::default() },
        };
        let mut state = LaunchState { launch, memory: std::mem::take(&mut self.memory) };
        let outcome =
            Emulator::new(Options { checks, threads: 1, seed: 0 }).run(&mut state, &Control::default());
        self.memory = state.memory;
        match outcome.unsupported.first() {
            Some(gap) => Err(format!("{gap:?}").into()),
            None => Ok(outcome.findings),
        }
    }

    fn bind(&mut self, texture: &Texture) -> u64 {
        let address_mode = match texture.address_mode {
            "wrap" => AddressMode::Wrap,
            "clamp" => AddressMode::Clamp,
            "mirror" => AddressMode::Mirror,
            _ => AddressMode::Border,
        };
        let descriptor = Descriptor {
            data: self.allocate(texture.texels.clone()),
            size: texture.size,
            pitch: (texture.size[0] * texture.channels * texture.channel_bits() / 8).into(),
            channels: texture.channels,
            channel_bits: texture.channel_bits(),
            kind: match &texture.format[..1] {
                "u" => Kind::Unsigned,
                "s" => Kind::Signed,
                _ => Kind::Float,
            },
            normalized_values: texture.normalized_values,
            normalized_coordinates: texture.normalized_coordinates,
            linear: texture.linear,
            address_modes: [address_mode; 3],
            border: texture.border,
        };
        self.allocate(descriptor.to_bytes().into())
    }
}

impl Kernel {
    /// Runs it, and shows `judge` each probe, its results, and where in the outputs they lie.
    pub fn problems(&self, judge: impl Fn(&Probe, &[u8], Range<usize>) -> Option<String>) -> Vec<String> {
        let outputs = match self.emulate() {
            Ok(outputs) => outputs,
            Err(error) => return vec![format!("kernel {}: {error}", self.name)],
        };
        self.probes
            .iter()
            .filter_map(|(probe, bytes)| judge(probe, &outputs[bytes.clone()], bytes.clone()))
            .collect()
    }

    /// Its outputs. It has no bugs, so a finding is an error.
    fn emulate(&self) -> Result<Vec<u8>, Box<dyn Error>> {
        let mut launcher = Launcher::default();
        launcher.allocate(self.inputs.clone());
        launcher.allocate(vec![0; self.output_bytes]);
        for (at, texture) in &self.textures {
            let handle = launcher.bind(texture);
            launcher.memory[0].bytes[*at..][..8].copy_from_slice(&handle.to_le_bytes());
        }
        match launcher.run(&self.ptx, self.cases, Checks::DEFAULT)?.first() {
            Some(finding) => Err(format!("{finding:?}").into()),
            None => Ok(launcher.memory[1].bytes.to_vec()),
        }
    }
}
