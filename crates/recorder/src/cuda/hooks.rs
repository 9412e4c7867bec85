//! Which of the driver's functions are hooked. The others change nothing that the stream describes.

use warptape_calls::Op;

use super::transfer::Side::{Any, Device, Host};
use super::{Arguments, Leave, Visit, code, launch, memory, on_success, stream, transfer};

type Enter = fn(&Visit, &mut Arguments) -> Leave;

pub struct Hook {
    /// As source code spells it.
    pub function: &'static str,
    pub per_thread: bool,
    pub enter: Enter,
}

/// By their symbols, separated by spaces. Where only `_v2` is named, the first version has 32-bit sizes.
const HOOKS: &[(&str, Enter)] = &[
    ("cuMemAlloc_v2", memory::allocate),
    ("cuMemAllocAsync cuMemAllocFromPoolAsync", memory::allocate_in_order),
    ("cuMemAllocManaged cuMemAllocHost_v2 cuMemHostAlloc", memory::allocate_coherent),
    ("cuMemAllocPitch_v2", memory::allocate_rows),
    ("cuMemHostRegister_v2", memory::register),
    ("cuMemAddressReserve", memory::reserve),
    ("cuMemMap", memory::map),
    ("cuMemUnmap", memory::unmap),
    ("cuMemFree_v2 cuMemFreeHost cuMemHostUnregister cuMemAddressFree cuIpcCloseMemHandle", memory::free),
    ("cuMemFreeAsync", memory::free_in_order),
    ("cuTexObjectCreate cuSurfObjectCreate", memory::create_texture),
    ("cuTexObjectDestroy cuSurfObjectDestroy", memory::destroy_texture),
    ("cuMemcpy cuMemcpyAsync", |visit, args| transfer::copy(visit, args, [Any, Any])),
    ("cuMemcpyHtoD_v2 cuMemcpyHtoDAsync_v2", |visit, args| transfer::copy(visit, args, [Device, Host])),
    ("cuMemcpyDtoH_v2 cuMemcpyDtoHAsync_v2", |visit, args| transfer::copy(visit, args, [Host, Device])),
    ("cuMemcpyDtoD_v2 cuMemcpyDtoDAsync_v2", |visit, args| transfer::copy(visit, args, [Device, Device])),
    ("cuMemcpyPeer cuMemcpyPeerAsync", transfer::copy_to_peer),
    ("cuMemcpy2D_v2 cuMemcpy2DUnaligned_v2 cuMemcpy2DAsync_v2", transfer::copy_box::<2>),
    ("cuMemcpy3D_v2 cuMemcpy3DAsync_v2 cuMemcpy3DPeer cuMemcpy3DPeerAsync", transfer::copy_box::<3>),
    ("cuMemsetD8_v2 cuMemsetD8Async cuMemsetD2D8_v2 cuMemsetD2D8Async", transfer::fill::<u8>),
    ("cuMemsetD16_v2 cuMemsetD16Async cuMemsetD2D16_v2 cuMemsetD2D16Async", transfer::fill::<u16>),
    ("cuMemsetD32_v2 cuMemsetD32Async cuMemsetD2D32_v2 cuMemsetD2D32Async", transfer::fill::<u32>),
    ("cuModuleLoadData cuModuleLoadDataEx cuModuleLoadFatBinary cuLibraryLoadData", code::load),
    ("cuModuleLoad cuLibraryLoadFromFile", code::load_file),
    ("cuModuleUnload cuLibraryUnload", code::unload),
    ("cuLibraryGetModule", code::get_module),
    ("cuModuleGetFunction cuLibraryGetKernel", code::get_function),
    ("cuKernelGetFunction", code::get_kernels_function),
    ("cuModuleGetGlobal_v2 cuLibraryGetGlobal cuLibraryGetManaged", code::get_variable),
    ("cuLaunchKernel cuLaunchCooperativeKernel", launch::plain),
    ("cuLaunchKernelEx", launch::extended),
    (
        "cuGraphLaunch cuLaunch cuLaunchGrid cuLaunchGridAsync cuLaunchCooperativeKernelMultiDevice",
        launch::unseen,
    ),
    ("cuStreamCreate cuStreamCreateWithPriority", stream::create),
    ("cuStreamDestroy_v2", stream::destroy),
    ("cuStreamSynchronize cuStreamQuery", stream::finish),
    ("cuCtxSynchronize cuCtxSynchronize_v2", stream::finish_all),
    ("cuStreamWaitEvent", stream::wait),
    ("cuLaunchHostFunc cuStreamAddCallback", stream::call_host),
    ("cuStreamBeginCapture cuStreamBeginCapture_v2 cuStreamBeginCaptureToGraph", stream::begin_capture),
    ("cuStreamEndCapture", stream::end_capture),
    ("cuEventCreate cuIpcOpenEventHandle", stream::create_event),
    ("cuEventDestroy_v2", stream::destroy_event),
    ("cuEventRecord cuEventRecordWithFlags", stream::record),
    ("cuEventSynchronize cuEventQuery", stream::await_event),
    ("cuEventElapsedTime cuEventElapsedTime_v2", stream::time_events),
    (
        "cuMemcpyAtoD_v2 cuMemcpyAtoH_v2 cuMemcpyAtoHAsync_v2 cuMemcpyBatchAsync cuMemcpyBatchAsync_v2 \
         cuMemcpy3DBatchAsync cuMemcpy3DBatchAsync_v2 cuStreamWriteValue32_v2 cuStreamWriteValue64_v2 \
         cuStreamWaitValue32_v2 cuStreamWaitValue64_v2 cuStreamBatchMemOp_v2 cuCtxRecordEvent cuCtxWaitEvent \
         cuWaitExternalSemaphoresAsync cuIpcGetMemHandle",
        |_, _| undescribed(),
    ),
];

/// After such a call memory can change, and commands can be ordered, in ways that the stream does not show.
pub fn undescribed() -> Leave {
    on_success(|visit| visit.list(Op::Extension { name: visit.function.into() }, None))
}

pub fn find(symbol: &str) -> Option<Hook> {
    let plain = symbol.strip_suffix("_ptsz").or(symbol.strip_suffix("_ptds"));
    HOOKS.iter().find_map(|&(names, enter)| {
        let name = names.split(' ').find(|&name| name == plain.unwrap_or(symbol))?;
        Some(Hook { function: name.trim_end_matches("_v2"), per_thread: plain.is_some(), enter })
    })
}
