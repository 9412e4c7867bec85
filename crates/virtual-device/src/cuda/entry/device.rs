//! Errors, versions, the device and its contexts.

use warptape_calls::cuda::{self, INVALID_CONTEXT, INVALID_DEVICE, INVALID_VALUE};

use super::text;
use crate::cuda::context::PRIMARY;
use crate::cuda::handle::Handle;
use crate::cuda::properties::{self, check};
use crate::cuda::raw::Ptr;
use crate::cuda::stream::PRIORITIES;
use crate::cuda::{Device, Result, require, start};

#[unsafe(no_mangle)]
extern "C" fn cudaGetErrorName(code: i32) -> u64 {
    text(cuda::describe(code).map_or("unrecognized error code", |words| words[0]))
}

#[unsafe(no_mangle)]
extern "C" fn cudaGetErrorString(code: i32) -> u64 {
    text(cuda::describe(code).map_or("unrecognized error code", |words| words[2]))
}

fn describe(code: i32, which: usize, to: Ptr<u64>) -> Result {
    let words = cuda::describe(code);
    to.set(words.map_or(0, |words| text(words[which])))?;
    require(words.is_some(), INVALID_VALUE)
}

fn as_result(code: i32) -> Result {
    require(code == 0, code)
}

#[unsafe(no_mangle)]
extern "C" fn cuInit(flags: u32) -> i32 {
    _ = crate::host::catch_panic(start);
    crate::cuda::serve("cuInit", crate::cuda::Needs::Driver, false, &mut |_| {
        require(flags == 0, INVALID_VALUE)
    })
}

fn reset(device: &mut Device) -> Result {
    device.clear_context(PRIMARY);
    Ok(())
}

/// For a setting that is kept, and changes nothing.
fn keep<T>(place: &mut T, value: T) -> Result {
    *place = value;
    Ok(())
}

entries! { Nothing, d:
    cuGetErrorName: (code: i32, name: Ptr<u64>) = describe(code, 1, name);
    cuGetErrorString: (code: i32, string: Ptr<u64>) = describe(code, 2, string);
    cuDriverGetVersion, cudaDriverGetVersion: (version: Ptr<i32>) = version.set(properties::VERSION);
    cudaRuntimeGetVersion: (version: Ptr<i32>) = version.set(properties::runtime_version());
    cudaGetLastError: () = as_result(std::mem::take(&mut d.thread().last_error));
    cudaPeekAtLastError: () = as_result(d.thread().last_error);
}

entries! { Driver, d:
    cuDeviceGetCount, cudaGetDeviceCount: (count: Ptr<i32>) = count.set(1);
    cuDeviceGet: (device: Ptr<i32>, ordinal: i32) = check(ordinal).and_then(|()| device.set(0));
    cudaGetDevice: (device: Ptr<i32>) = device.set(0);
    cudaChooseDevice: (device: Ptr<i32>, wish: Ptr<u8>) = wish.check().and_then(|_| device.set(0));
    cudaSetDevice: (device: i32) =
        check(device).and_then(|()| d.set_context(PRIMARY)).map(|()| d.bind_primary());
    cudaInitDevice: (device: i32) = check(device);
    cuDeviceGetAttribute, cudaDeviceGetAttribute: (value: Ptr<i32>, which: u32, device: i32) =
        check(device).and_then(|()| value.set(properties::attribute(which)? as i32));
    cudaGetDeviceProperties: (to: Ptr<u8>, device: i32) =
        check(device).and_then(|()| to.write(&properties::structure(13)));
    cudaGetDeviceProperties/v2: (to: Ptr<u8>, device: i32) =
        check(device).and_then(|()| to.write(&properties::structure(12)));
    cuDeviceGetName: (name: Ptr<u8>, room: i32, device: i32) =
        check(device).and_then(|()| name.write_text(properties::NAME, room.max(0) as usize).map(drop));
    cuDeviceGetPCIBusId, cudaDeviceGetPCIBusId: (name: Ptr<u8>, room: i32, device: i32) =
        check(device).and_then(|()| name.write_text(properties::BUS, room.max(0) as usize).map(drop));
    cuDeviceGetByPCIBusId, cudaDeviceGetByPCIBusId: (device: Ptr<i32>, name: Ptr<u8>) =
        require(properties::BUS.ends_with(&name.text()?), INVALID_DEVICE).and_then(|()| device.set(0));
    cuDeviceGetUuid/any: (uuid: Ptr<[u8; 16]>, device: i32) =
        check(device).and_then(|()| uuid.set(properties::UUID));
    cuDeviceTotalMem/v2: (bytes: Ptr<u64>, device: i32) =
        check(device).and_then(|()| bytes.set(properties::memory()));
    cuDeviceComputeCapability: (major: Ptr<i32>, minor: Ptr<i32>, device: i32) = {
        check(device)?;
        major.set(properties::capability()[0] as i32).and(minor.set(properties::capability()[1] as i32))
    };
    cuDeviceCanAccessPeer, cudaDeviceCanAccessPeer: (can: Ptr<i32>, device: i32, peer: i32) =
        check(device).and(check(peer)).and_then(|()| can.set(0));
    // The only device is not its own peer.
    cudaDeviceEnablePeerAccess, cudaDeviceDisablePeerAccess: () = Err(INVALID_DEVICE);
    cudaSetDeviceFlags, cuCtxSetFlags: (flags: u32) = keep(&mut d.contexts.flags, flags);
    cudaGetDeviceFlags, cuCtxGetFlags: (flags: Ptr<u32>) = flags.set(d.contexts.flags);
    // There is no profiler to start, and no cache to clear.
    cudaProfilerStart, cudaProfilerStop, cuProfilerStart, cuProfilerStop, cudaCtxResetPersistingL2Cache,
        cuCtxResetPersistingL2Cache: () = Ok(());
    cudaDeviceReset, cudaThreadExit: () = reset(d);
    cuModuleGetLoadingMode: (mode: Ptr<i32>) = mode.set(2);

    cuDevicePrimaryCtxRetain: (context: Ptr<Handle>, device: i32) =
        check(device).and_then(|()| context.receive(|| Ok(d.contexts.retain_primary())));
    cuDevicePrimaryCtxRelease/any: (device: i32) = check(device).and_then(|()| d.release_primary());
    cuDevicePrimaryCtxReset/any: (device: i32) = check(device).and_then(|()| reset(d));
    cuDevicePrimaryCtxSetFlags/any: (device: i32, flags: u32) =
        check(device).and_then(|()| keep(&mut d.contexts.flags, flags));
    cuDevicePrimaryCtxGetState: (device: i32, flags: Ptr<u32>, active: Ptr<i32>) =
        check(device)
            .and_then(|()| flags.set(d.contexts.flags)
                .and(active.set(d.contexts.primary_is_active().into())));
    cuCtxCreate/v2: (context: Ptr<Handle>, _flags: u32, device: i32) =
        check(device).and_then(|()| context.receive(|| Ok(d.create_context())));
    cuCtxCreate/v3: (context: Ptr<Handle>, _affinity: u64, _count: i32, _flags: u32, device: i32) =
        check(device).and_then(|()| context.receive(|| Ok(d.create_context())));
    cuCtxCreate/v4: (context: Ptr<Handle>, _affinity: u64, _flags: u32, device: i32) =
        check(device).and_then(|()| context.receive(|| Ok(d.create_context())));
    cuCtxDestroy/any: (context: Handle) = d.destroy_context(context);
    cuCtxGetCurrent: (context: Ptr<Handle>) = context.set(d.current_context());
    cuCtxSetCurrent: (context: Handle) = d.set_context(context);
    cuCtxPushCurrent/any: (context: Handle) = d.push_context(context);
    cuCtxPopCurrent/any: (context: Ptr<Handle>) = d.pop_context().map(|popped| context.offer(popped));
    cuCtxGetDevice: (device: Ptr<i32>) = d.context().and_then(|_| device.set(0));
    cuCtxGetDevice/v2: (device: Ptr<i32>, context: Handle) =
        require(context != 0 || d.context().is_ok(), INVALID_CONTEXT).and_then(|()| device.set(0));
    cuCtxGetApiVersion: (_context: Handle, version: Ptr<u32>) = version.set(3020);
    cuCtxGetId: (context: Handle, id: Ptr<u64>) = id.set(if context == 0 { d.context()? } else { context });
}

entries! { Context, d:
    cudaDeviceSynchronize, cudaThreadSynchronize, cuCtxSynchronize/any: () = d.synchronize();
    cudaDeviceGetLimit, cuCtxGetLimit: (value: Ptr<u64>, which: u32) = value.set(d.contexts.limit(which)?);
    cudaDeviceSetLimit, cuCtxSetLimit: (which: u32, value: u64) = d.set_limit(which, value);
    cudaDeviceGetCacheConfig, cuCtxGetCacheConfig: (choice: Ptr<i32>) =
        choice.set(d.contexts.cache_preference);
    cudaDeviceSetCacheConfig, cuCtxSetCacheConfig: (choice: i32) =
        keep(&mut d.contexts.cache_preference, choice);
    // Banks have had four bytes, whatever is asked for, since compute capability 5.0.
    cudaDeviceGetSharedMemConfig, cuCtxGetSharedMemConfig: (choice: Ptr<i32>) = choice.set(1);
    cudaDeviceSetSharedMemConfig, cuCtxSetSharedMemConfig: (choice: u32) =
        require(choice <= 2, INVALID_VALUE);
    cudaDeviceGetStreamPriorityRange, cuCtxGetStreamPriorityRange: (least: Ptr<i32>, greatest: Ptr<i32>) = {
        least.offer(PRIORITIES.0);
        greatest.offer(PRIORITIES.1);
        Ok(())
    };
}
