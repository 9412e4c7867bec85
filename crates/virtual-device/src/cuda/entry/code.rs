//! Modules, libraries, kernels and launches.

use std::path::Path;

use warptape_calls::cuda::{FILE_NOT_FOUND, INVALID_VALUE, MAX_THREADS};

use super::text;
use crate::cuda::handle::Handle;
use crate::cuda::launch::Configuration;
use crate::cuda::module::{MAX_IMAGE_BYTES, Rejection, read_file};
use crate::cuda::raw::Ptr;
use crate::cuda::space::Allocation;
use crate::cuda::{Device, Result, properties, refuse, require};

#[repr(C)]
#[derive(Clone, Copy)]
pub struct Dim3(pub [u32; 3]);

/// A `cudaLaunchConfig_t`, or with a narrower size a `CUlaunchConfig`.
#[repr(C)]
#[derive(Clone, Copy)]
struct Extended<Size> {
    grid: [u32; 3],
    block: [u32; 3],
    shared: Size,
    stream: Handle,
    attributes: Ptr<u32>,
    count: u32,
}

impl<Size: Into<u64>> Extended<Size> {
    fn read(self) -> Result<Configuration> {
        configure(self.grid, self.block, self.shared.into(), self.stream).with(self.attributes, self.count)
    }
}

pub fn configure(grid: [u32; 3], block: [u32; 3], shared: u64, stream: Handle) -> Configuration {
    Configuration { grid, block, shared, stream, cooperative: false, cluster: None }
}

/// The options of the driver's compiler. Only its logs mean anything here.
struct Options(u32, Ptr<u32>, Ptr<u64>);

impl Options {
    fn conclude(self, to: Ptr<Handle>, loaded: Result<Handle, Rejection>) -> Result {
        let value = |wanted| {
            (0..self.0 as usize).find(|&at| self.1.nth(at).get() == Ok(wanted)).map(|at| self.2.nth(at))
        };
        let errors = loaded.as_ref().err().map_or("", |rejection| &rejection.1);
        // Each log's buffer is followed in number by its size.
        for (option, log) in [(3, ""), (5, errors)] {
            if let (Some(buffer), Some(size)) = (value(option), value(option + 1)) {
                // SAFETY: the program gave the buffer for this.
                let written = unsafe { Ptr::at(buffer.get()?) }.write_text(log, size.get()? as u32 as usize);
                size.set(written.unwrap_or(0) as u64)?;
            }
        }
        to.set(loaded.map_err(|rejection| rejection.0)?)
    }
}

fn load(
    d: &mut Device,
    to: Ptr<Handle>,
    load: impl FnOnce(&mut Device, Option<Handle>) -> Result<Handle, Rejection>,
) -> Result {
    let context = d.context()?;
    to.receive(|| load(d, Some(context)).map_err(|rejection| rejection.0))
}

/// The kinds up to 2 are cubins, PTX and fatbins.
fn add_input(d: &mut Device, link: Handle, kind: u32, bytes: &[u8]) -> Result {
    let input = d.link(link)?.get_or_insert_default();
    if kind > 2 || !input.is_empty() {
        return Err(refuse("the linking of several inputs, or of an object file or a library"));
    }
    *input = [bytes, b"\0"].concat();
    Ok(())
}

fn give_variable(variable: &Allocation, address: Ptr<u64>, size: Ptr<u64>) -> Result {
    address.offer(variable.address);
    size.offer(variable.size);
    Ok(())
}

/// By `CUfunction_attribute`.
fn attribute(d: &mut Device, function: u64, which: u32) -> Result<i32> {
    let module = d.function(function)?.module;
    let ptx = d.modules.module(module)?.ptx.clone();
    let constants = ptx.variables().iter().filter(|it| it.space == warptape_ir::Space::Constant);
    let function = d.function(function)?;
    let value = match which {
        0 => function.max_threads(),
        1 => function.info.static_shared_bytes,
        2 => constants.fold(0, |all, it| it.size.saturating_add(all)),
        4 => properties::REGISTERS,
        5 => ptx.target().into(),
        6 => properties::capability()[0] * 10 + properties::capability()[1],
        8 => function.dynamic_shared_limit(),
        9 => return Ok(function.carveout),
        10..=15 => return Ok(function.cluster_attribute(which)),
        // Nothing is spilled.
        3 | 7 => 0,
        _ => return Err(INVALID_VALUE),
    };
    Ok(value.min(i32::MAX as u64) as i32)
}

fn set_attribute(d: &mut Device, function: u64, which: u32, value: i32) -> Result {
    let function = d.function(function)?;
    let room = properties::MAX_SHARED_BYTES.saturating_sub(function.info.static_shared_bytes);
    match which {
        8 if u64::try_from(value).is_ok_and(|bytes| bytes <= room) => {
            function.max_dynamic_shared = Some(value as u64)
        }
        9 if (-1..=100).contains(&value) => function.carveout = value,
        10..=15 => return function.set_cluster_attribute(which, value),
        _ => return Err(INVALID_VALUE),
    }
    Ok(())
}

/// The start of a `cudaFuncAttributes`.
fn attributes(d: &mut Device, function: u64) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    for (at, which) in [1, 2, 3, 0].into_iter().chain(4..=15).enumerate() {
        bytes.extend(&i64::from(attribute(d, function, which)?).to_le_bytes()[..if at < 3 { 8 } else { 4 }]);
    }
    Ok(bytes)
}

fn occupancy(d: &mut Device, function: u64, threads: i32, shared: u64) -> Result<i32> {
    require(threads > 0, INVALID_VALUE)?;
    Ok(d.function(function)?.occupancy(threads as u64, shared) as i32)
}

/// `shared` is the program's function, which must not call us.
fn best_block(d: &mut Device, function: u64, shared: impl Fn(i32) -> u64, limit: i32) -> Result<[i32; 2]> {
    let most = attribute(d, function, 0)?.min(if limit > 0 { limit } else { MAX_THREADS as i32 });
    let mut best = [0, 0];
    for threads in [most].into_iter().chain((1..=most / 32).rev().map(|warps| warps * 32)) {
        let blocks = occupancy(d, function, threads, shared(threads))?;
        if blocks * threads > best[0] * best[1] {
            best = [blocks, threads];
        }
    }
    Ok([best[0] * properties::attribute(16)? as i32, best[1]])
}

fn none() -> Ptr<u64> {
    // SAFETY: null is never read.
    unsafe { Ptr::at(0) }
}

fn launch(d: &mut Device, function: u64, configuration: Configuration, arguments: Ptr<u64>) -> Result {
    d.request(function, configuration, arguments, none())
}

/// What nvcc 13 makes of `<<<...>>>`.
macro_rules! chevrons {
    ($($name:ident $per_thread:literal),*) => {$(
        #[unsafe(no_mangle)]
        extern "C" fn $name(function: u64, grid: Dim3, block: Dim3, arguments: Ptr<u64>, shared: u64,
            stream: Handle) -> i32 {
            crate::cuda::serve("cudaLaunchKernel", crate::cuda::Needs::Context, $per_thread, &mut |d| {
                launch(d, function, configure(grid.0, block.0, shared, stream), arguments)
            })
        }
    )*};
}

chevrons!(__cudaLaunchKernel false, __cudaLaunchKernel_ptsz true);

entries! { Context, d:
    cuModuleLoad: (to: Ptr<Handle>, path: Ptr<u8>) = {
        let path = path.text()?;
        load(d, to, |d, context| d.load_file(&path, context))
    };
    cuModuleLoadData, cuModuleLoadFatBinary: (to: Ptr<Handle>, image: u64) =
        load(d, to, |d, context| d.load_data(image, context));
    cuModuleLoadDataEx: (to: Ptr<Handle>, image: u64, count: u32, options: Ptr<u32>, values: Ptr<u64>) = {
        let context = d.context()?;
        Options(count, options, values).conclude(to.check()?, d.load_data(image, Some(context)))
    };
    cuLinkCreate/any: (count: u32, options: Ptr<u32>, values: Ptr<u64>, to: Ptr<Handle>) =
        Options(count, options, values).conclude(to.check()?, Ok(d.create_link()));
    cuLinkAddData/any: (link: Handle, kind: u32, data: Ptr<u8>, size: usize) =
        add_input(d, link, kind, data.bytes(size)?);
    cuLinkAddFile/any: (link: Handle, kind: u32, path: Ptr<u8>) =
        add_input(d, link, kind, &read_file(Path::new(&path.text()?), MAX_IMAGE_BYTES).ok_or(FILE_NOT_FOUND)?);
    cuLinkComplete: (link: Handle, image: Ptr<u64>, size: Ptr<usize>) = {
        let input = d.link(link)?.as_ref().filter(|it| !it.is_empty()).ok_or(INVALID_VALUE)?;
        size.offer(input.len());
        image.set(input.as_ptr() as u64)
    };
    cuLinkDestroy: (link: Handle) = d.link(link).map(|input| *input = None);
    cuModuleGetFunction: (to: Ptr<Handle>, module: Handle, name: Ptr<u8>) =
        to.receive(|| d.get_function(module, &name.text()?));
    cuModuleGetGlobal/v2, cuLibraryGetGlobal, cuLibraryGetManaged, cudaLibraryGetGlobal,
        cudaLibraryGetManaged:
        (address: Ptr<u64>, size: Ptr<u64>, module: Handle, name: Ptr<u8>) =
            give_variable(&*d.get_variable(module, &name.text()?)?, address, size);
    cuLibraryGetModule: (to: Ptr<Handle>, library: Handle) =
        d.modules.module(library).and_then(|_| to.set(library));
    cuKernelGetFunction, cudaGetKernel, cudaGetFuncBySymbol: (to: Ptr<Handle>, function: u64) =
        to.receive(|| d.find_function(function));

    cudaFuncGetAttributes: (to: Ptr<u8>, function: u64) = to.write(&attributes(d, function)?);
    cudaFuncSetAttribute, cuFuncSetAttribute, cudaKernelSetAttributeForDevice:
        (function: u64, which: u32, value: i32) =
        set_attribute(d, function, which, value);
    cudaFuncSetCacheConfig, cuFuncSetCacheConfig, cuKernelSetCacheConfig, cudaFuncSetSharedMemConfig,
        cuFuncSetSharedMemConfig:
        (function: u64, choice: u32) = d.function(function).and_then(|_| require(choice <= 3, INVALID_VALUE));
    cuFuncLoad: (function: u64) = d.function(function).map(drop);
    cudaOccupancyMaxActiveBlocksPerMultiprocessor, cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags,
        cuOccupancyMaxActiveBlocksPerMultiprocessor, cuOccupancyMaxActiveBlocksPerMultiprocessorWithFlags:
        (blocks: Ptr<i32>, function: u64, threads: i32, shared: u64) =
            blocks.set(occupancy(d, function, threads, shared)?);
    cuOccupancyMaxPotentialBlockSize, cuOccupancyMaxPotentialBlockSizeWithFlags:
        (grid: Ptr<i32>, block: Ptr<i32>, function: u64, bytes: Option<extern "C" fn(i32) -> u64>,
            shared: u64, limit: i32) = {
        let best = best_block(d, function, |threads| bytes.map_or(shared, |bytes| bytes(threads)), limit)?;
        grid.set(best[0]).and(block.set(best[1]))
    };
    cudaOccupancyMaxActiveClusters: (count: Ptr<i32>, function: u64, how: Ptr<Extended<u64>>) =
        count.set(d.function(function)?.active_clusters(how.get()?.read()?)?);
    cuOccupancyMaxActiveClusters: (count: Ptr<i32>, function: u64, how: Ptr<Extended<u32>>) =
        count.set(d.function(function)?.active_clusters(how.get()?.read()?)?);
    cudaOccupancyMaxPotentialClusterSize: (size: Ptr<i32>, function: u64, how: Ptr<Extended<u64>>) =
        size.set(d.function(function)?.potential_cluster_size(how.get()?.read()?)?);
    cuOccupancyMaxPotentialClusterSize: (size: Ptr<i32>, function: u64, how: Ptr<Extended<u32>>) =
        size.set(d.function(function)?.potential_cluster_size(how.get()?.read()?)?);
    cudaOccupancyAvailableDynamicSMemPerBlock, cuOccupancyAvailableDynamicSMemPerBlock:
        (bytes: Ptr<u64>, function: u64, blocks: i32, threads: i32) = {
        require(blocks > 0 && occupancy(d, function, threads, 0)? >= blocks, INVALID_VALUE)?;
        let function = d.function(function)?;
        let share = properties::shared_for(blocks as u64) - function.info.static_shared_bytes;
        bytes.set(share.min(function.dynamic_shared_limit()))
    };

    cudaLaunchKernel/sz:
        (function: u64, grid: Dim3, block: Dim3, arguments: Ptr<u64>, shared: u64, stream: Handle) =
        launch(d, function, configure(grid.0, block.0, shared, stream), arguments);
    cudaLaunchCooperativeKernel/sz:
        (function: u64, grid: Dim3, block: Dim3, arguments: Ptr<u64>, shared: u64, stream: Handle) =
        launch(d, function, Configuration { cooperative: true, ..configure(grid.0, block.0, shared, stream) },
            arguments);
    cudaLaunchKernelExC/sz: (how: Ptr<Extended<u64>>, function: u64, arguments: Ptr<u64>) =
        launch(d, function, how.get()?.read()?, arguments);
    cuLaunchKernel/sz:
        (function: u64, gx: u32, gy: u32, gz: u32, x: u32, y: u32, z: u32, shared: u32, stream: Handle,
            arguments: Ptr<u64>, extra: Ptr<u64>) =
        d.request(function, configure([gx, gy, gz], [x, y, z], shared.into(), stream), arguments, extra);
    cuLaunchCooperativeKernel/sz:
        (function: u64, gx: u32, gy: u32, gz: u32, x: u32, y: u32, z: u32, shared: u32, stream: Handle,
            arguments: Ptr<u64>) =
        launch(d, function,
            Configuration { cooperative: true, ..configure([gx, gy, gz], [x, y, z], shared.into(), stream) },
                arguments);
    cuLaunchKernelEx/sz: (how: Ptr<Extended<u32>>, function: u64, arguments: Ptr<u64>, extra: Ptr<u64>) =
        d.request(function, how.get()?.read()?, arguments, extra);
}

entries! { Driver, d:
    cuLibraryLoadData, cudaLibraryLoadData:
        (to: Ptr<Handle>, image: u64, options: Ptr<u32>, values: Ptr<u64>, count: u32) =
        Options(count, options, values).conclude(to.check()?, d.load_data(image, None));
    cuLibraryLoadFromFile, cudaLibraryLoadFromFile:
        (to: Ptr<Handle>, path: Ptr<u8>, options: Ptr<u32>, values: Ptr<u64>, count: u32) =
        Options(count, options, values).conclude(to.check()?, d.load_file(&path.text()?, None));
    cuModuleUnload, cuLibraryUnload, cudaLibraryUnload: (module: Handle) = d.unload(module);
    cuLibraryGetKernel, cudaLibraryGetKernel: (to: Ptr<Handle>, library: Handle, name: Ptr<u8>) =
        to.receive(|| d.get_function(library, &name.text()?));
    cuLibraryGetKernelCount, cudaLibraryGetKernelCount, cuModuleGetFunctionCount:
        (count: Ptr<u32>, module: Handle) =
        count.set(d.modules.module(module)?.ptx.kernels().len() as u32);
    cuLibraryEnumerateKernels, cudaLibraryEnumerateKernels, cuModuleEnumerateFunctions:
        (to: Ptr<Handle>, room: u32, module: Handle) = {
        let ptx = d.modules.module(module)?.ptx.clone();
        ptx.kernels().iter().take(room as usize).enumerate().try_for_each(|(at, kernel)| {
            to.nth(at)
                .receive(|| d.implicitly("__cudaRegisterFunction",
                    |d| d.get_function(module, &kernel.symbol)))
        })
    };
    cuFuncGetAttribute, cuKernelGetAttribute: (value: Ptr<i32>, which: u32, function: u64) =
        value.set(attribute(d, function, which)?);
    cuKernelSetAttribute: (which: u32, value: i32, function: u64) = set_attribute(d, function, which, value);
    cuFuncGetModule, cuKernelGetLibrary: (module: Ptr<Handle>, function: u64) =
        module.set(d.function(function)?.module);
    cuFuncGetName, cuKernelGetName, cudaFuncGetName: (name: Ptr<u64>, function: u64) =
        name.set(text(&d.function(function)?.info.symbol));
    cuFuncGetParamInfo, cuKernelGetParamInfo, cudaFuncGetParamInfo:
        (function: u64, index: usize, offset: Ptr<u64>, size: Ptr<u64>) = {
        let param = d.function(function)?.info.params.get(index).ok_or(INVALID_VALUE)?;
        size.offer(param.size);
        offset.set(param.offset)
    };
}
