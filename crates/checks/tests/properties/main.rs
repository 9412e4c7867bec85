//! Seeded random kernels against plain models of them. `WARPTAPE_SEEDS=N` runs N times as many.

mod lanes;
mod linear;
mod races;
mod undefined;
mod workers;

use std::sync::Arc;

use warptape_ir::ValidModule;
use warptape_launch::{Allocation, Arg, BufferAccess, BufferView, Geometry, Launch, LaunchState};
use warptape_opencl_c::Request;

fn seeds(usual: u64) -> std::ops::Range<u64> {
    0..usual * std::env::var("WARPTAPE_SEEDS").map_or(1, |times| times.parse().unwrap())
}

fn compile(source: &str) -> Arc<ValidModule> {
    let request =
        Request { source: source.as_bytes(), options: "-cl-std=CL3.0 -w", headers: &[], device: None };
    let built = warptape_opencl_c::capture(&request).and_then(|unit| warptape_opencl_c::build(&[unit]));
    built.unwrap_or_else(|error| panic!("{error}\n{source}")).module
}

fn geometry(groups: [u64; 2], local: [u32; 2]) -> Geometry {
    let global = [groups[0] * u64::from(local[0]), groups[1] * u64::from(local[1]), 1];
    Geometry { dimensions: 2, global, local: [local[0], local[1], 1], offset: [0; 3] }
}

/// A launch whose arguments are these buffers.
fn state(
    module: &Arc<ValidModule>,
    kernel: &str,
    geometry: Geometry,
    buffers: Vec<Vec<u8>>,
) -> LaunchState<'static> {
    let view = |(allocation, bytes): (usize, &Vec<u8>)| {
        let (size, access) = (bytes.len() as u64, BufferAccess::ReadWrite);
        Arg::Buffer(BufferView { allocation, offset: 0, size, access, number: None, name: None })
    };
    let args = buffers.iter().enumerate().map(view).collect();
    let launch = Launch {
        module: module.clone(),
        kernel: kernel.to_owned(),
        geometry,
        args,
        surroundings: Default::default(),
    };
    LaunchState { launch, memory: buffers.into_iter().map(Allocation::owned).collect() }
}
