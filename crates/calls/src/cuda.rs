//! CUDA's own names and rules, for the driver and the runtime alike. A call is listed under the name that source
//! code uses: `cuMemAlloc`, not `cuMemAlloc_v2`.
//!
//! What a program never creates itself is listed just before its first use, with no site: see [`is_implicit`].
//! The launch of a graph is listed as a call for each of its commands.

use std::collections::HashMap;
use std::sync::LazyLock;

use crate::{Family, Hooks, Status};

/// Names are separated by spaces. A function that is not here is a query.
const FUNCTIONS: [(Family, &str); 7] = [
    (
        Family::Context,
        "cudaDeviceReset cuCtxDestroy cuDevicePrimaryCtxRelease cuDevicePrimaryCtxReset cudaStreamLegacy \
         cudaStreamPerThread cudaStreamCreate cudaStreamCreateWithFlags cudaStreamCreateWithPriority \
         cudaStreamDestroy cuStreamCreate cuStreamCreateWithPriority cuStreamDestroy __cudaGraphBranch",
    ),
    (
        Family::Sync,
        "cudaDeviceSynchronize cudaThreadSynchronize cuCtxSynchronize cudaStreamSynchronize \
         cuStreamSynchronize cudaStreamQuery cuStreamQuery cudaStreamWaitEvent cuStreamWaitEvent \
         cudaEventCreate cudaEventCreateWithFlags cuEventCreate cudaEventDestroy cuEventDestroy \
         cudaEventRecord cudaEventRecordWithFlags cuEventRecord cuEventRecordWithFlags cudaEventQuery \
         cuEventQuery cudaEventSynchronize cuEventSynchronize cudaEventElapsedTime cuEventElapsedTime \
         cudaLaunchHostFunc cuLaunchHostFunc cudaStreamAddCallback cuStreamAddCallback __cudaGraphEdge host",
    ),
    (Family::Kernel, "__cudaRegisterFunction cuModuleGetFunction cuLibraryGetKernel cudaLibraryGetKernel"),
    (
        Family::Launch,
        "cudaLaunchKernel cudaLaunchKernelExC cudaLaunchCooperativeKernel cuLaunchKernel cuLaunchKernelEx \
         cuLaunchCooperativeKernel cudaGraphLaunch cuGraphLaunch",
    ),
    (
        Family::Buffer,
        "cudaMalloc cudaMallocManaged cudaMallocPitch cudaMalloc3D cudaMallocAsync cudaMallocFromPoolAsync \
         cudaMallocHost cudaHostAlloc cudaHostRegister cudaMallocArray cudaMalloc3DArray cudaFree \
         cudaFreeAsync cudaFreeHost cudaHostUnregister cudaFreeArray cuMemAlloc cuMemAllocManaged \
         cuMemAllocPitch cuMemAllocAsync cuMemAllocFromPoolAsync cuMemAllocHost cuMemHostAlloc \
         cuMemHostRegister cuArrayCreate cuArray3DCreate cuMemFree cuMemFreeAsync cuMemFreeHost \
         cuMemHostUnregister cuArrayDestroy __cudaRegisterVar",
    ),
    (
        Family::Program,
        "__cudaRegisterFatBinary cuModuleLoad cuModuleLoadData cuModuleLoadDataEx cuModuleLoadFatBinary \
         cuModuleUnload cuLibraryLoadData cuLibraryLoadFromFile cuLibraryUnload cudaLibraryLoadData \
         cudaLibraryLoadFromFile cudaLibraryUnload",
    ),
    (
        Family::Transfer,
        "cudaMemcpy cudaMemcpyAsync cudaMemcpy2D cudaMemcpy2DAsync cudaMemcpy3D cudaMemcpy3DAsync \
         cudaMemcpyPeer cudaMemcpyPeerAsync cudaMemcpyToSymbol cudaMemcpyToSymbolAsync cudaMemcpyFromSymbol \
         cudaMemcpyFromSymbolAsync cudaMemcpy2DToArray cudaMemcpy2DToArrayAsync cudaMemcpy2DFromArray \
         cudaMemcpy2DFromArrayAsync cudaMemcpy2DArrayToArray cudaMemcpyToArray cudaMemcpyToArrayAsync \
         cudaMemcpyFromArray cudaMemcpyFromArrayAsync cudaMemset cudaMemsetAsync cudaMemset2D \
         cudaMemset2DAsync cudaMemset3D cudaMemset3DAsync cuMemcpy cuMemcpyAsync cuMemcpyHtoD \
         cuMemcpyHtoDAsync cuMemcpyDtoH cuMemcpyDtoHAsync cuMemcpyDtoD cuMemcpyDtoDAsync cuMemcpyHtoA \
         cuMemcpyAtoH cuMemcpy2D cuMemcpy2DUnaligned cuMemcpy2DAsync cuMemcpy3D cuMemcpy3DAsync cuMemsetD8 \
         cuMemsetD16 cuMemsetD32 cuMemsetD8Async cuMemsetD16Async cuMemsetD32Async cuMemsetD2D8 \
         cuMemsetD2D16 cuMemsetD2D32 cuMemsetD2D8Async cuMemsetD2D16Async cuMemsetD2D32Async",
    ),
];

macro_rules! codes {
    ($($name:ident = $code:literal $runtime:literal $text:literal,)*) => {
        $(pub const $name: i32 = $code;)*

        /// A code's name in the runtime and in the driver, and the text that programs print for it.
        pub fn describe(code: i32) -> Option<[&'static str; 3]> {
            Some(match code {
                0 => ["cudaSuccess", "CUDA_SUCCESS", "no error"],
                $($code => [concat!("cudaError", $runtime), concat!("CUDA_ERROR_", stringify!($name)), $text],)*
                _ => return None,
            })
        }
    };
}

codes! {
    INVALID_VALUE = 1 "InvalidValue" "invalid argument",
    OUT_OF_MEMORY = 2 "MemoryAllocation" "out of memory",
    NOT_INITIALIZED = 3 "InitializationError" "initialization error",
    DEINITIALIZED = 4 "CudartUnloading" "driver shutting down",
    INVALID_CONFIGURATION = 9 "InvalidConfiguration" "invalid configuration argument",
    INVALID_PITCH = 12 "InvalidPitchValue" "invalid pitch argument",
    INVALID_SYMBOL = 13 "InvalidSymbol" "invalid device symbol",
    INVALID_DEVICE_POINTER = 17 "InvalidDevicePointer" "invalid device pointer",
    INVALID_CHANNELS = 20 "InvalidChannelDescriptor" "invalid channel descriptor",
    INVALID_DIRECTION = 21 "InvalidMemcpyDirection" "invalid copy direction for memcpy",
    INVALID_FILTER = 26 "InvalidFilterSetting" "linear filtering not supported for non-float type",
    INVALID_NORMALIZATION = 27 "InvalidNormSetting" "read as normalized float not supported for data type",
    INSUFFICIENT_DRIVER = 35 "InsufficientDriver" "CUDA driver version is insufficient for CUDA runtime version",
    MISSING_CONFIGURATION = 52 "MissingConfiguration" "__global__ function call is not configured",
    INVALID_FUNCTION = 98 "InvalidDeviceFunction" "invalid device function",
    NO_DEVICE = 100 "NoDevice" "no CUDA-capable device is detected",
    INVALID_DEVICE = 101 "InvalidDevice" "invalid device ordinal",
    INVALID_IMAGE = 200 "InvalidKernelImage" "device kernel image is invalid",
    INVALID_CONTEXT = 201 "DeviceUninitialized" "invalid device context",
    NO_BINARY_FOR_GPU = 209 "NoKernelImageForDevice" "no kernel image is available for execution on the device",
    UNSUPPORTED_LIMIT = 215 "UnsupportedLimit" "limit is not supported on this architecture",
    INVALID_PTX = 218 "InvalidPtx" "a PTX JIT compilation failed",
    FILE_NOT_FOUND = 301 "FileNotFound" "file not found",
    INVALID_HANDLE = 400 "InvalidResourceHandle" "invalid resource handle",
    ILLEGAL_STATE = 401 "IllegalState" "the operation cannot be performed in the present state",
    NOT_FOUND = 500 "SymbolNotFound" "named symbol not found",
    NOT_READY = 600 "NotReady" "device not ready",
    ILLEGAL_ADDRESS = 700 "IllegalAddress" "an illegal memory access was encountered",
    LAUNCH_OUT_OF_RESOURCES = 701 "LaunchOutOfResources" "too many resources requested for launch",
    LAUNCH_TIMEOUT = 702 "LaunchTimeout" "the launch timed out and was terminated",
    CONTEXT_IS_DESTROYED = 709 "ContextIsDestroyed" "context is destroyed",
    ASSERT = 710 "Assert" "device-side assert triggered",
    HOST_MEMORY_ALREADY_REGISTERED = 712 "HostMemoryAlreadyRegistered"
        "part or all of the requested memory range is already mapped",
    HOST_MEMORY_NOT_REGISTERED = 713 "HostMemoryNotRegistered"
        "pointer does not correspond to a registered memory region",
    ILLEGAL_INSTRUCTION = 715 "IllegalInstruction" "an illegal instruction was encountered",
    MISALIGNED_ADDRESS = 716 "MisalignedAddress" "misaligned address",
    LAUNCH_FAILED = 719 "LaunchFailure" "unspecified launch failure",
    COOPERATIVE_LAUNCH_TOO_LARGE = 720 "CooperativeLaunchTooLarge" "too many blocks in cooperative launch",
    NOT_PERMITTED = 800 "NotPermitted" "operation not permitted",
    NOT_SUPPORTED = 801 "NotSupported" "operation not supported",
    STREAM_CAPTURE_UNSUPPORTED = 900 "StreamCaptureUnsupported" "operation not permitted when stream is capturing",
    STREAM_CAPTURE_INVALIDATED = 901 "StreamCaptureInvalidated"
        "operation failed due to a previous error during capture",
    STREAM_CAPTURE_MERGE = 902 "StreamCaptureMerge" "operation would result in a merge of separate capture sequences",
    STREAM_CAPTURE_UNMATCHED = 903 "StreamCaptureUnmatched" "capture was not ended in the same stream as it began",
    STREAM_CAPTURE_UNJOINED = 904 "StreamCaptureUnjoined" "capturing stream has unjoined work",
    STREAM_CAPTURE_ISOLATION = 905 "StreamCaptureIsolation" "dependency created on uncaptured work in another stream",
    STREAM_CAPTURE_IMPLICIT = 906 "StreamCaptureImplicit"
        "operation would make the legacy stream depend on a capturing blocking stream",
    CAPTURED_EVENT = 907 "CapturedEvent" "operation not permitted on an event last recorded in a capturing stream",
    GRAPH_EXEC_UPDATE_FAILURE = 910 "GraphExecUpdateFailure" "the graph update was not performed",
    INVALID_CLUSTER_SIZE = 912 "InvalidClusterSize" "a kernel launch error has occurred due to cluster misconfiguration",
    UNKNOWN = 999 "Unknown" "unknown error",
}

pub const MAX_BLOCK: [u64; 3] = [1024, 1024, 64];
pub const MAX_GRID: [u64; 3] = [(1 << 31) - 1, 65535, 65535];
pub const MAX_THREADS: u64 = 1024;

pub fn functions() -> impl Iterator<Item = &'static str> {
    FUNCTIONS.iter().flat_map(|(_, names)| names.split(' '))
}

pub fn family(function: &str) -> Family {
    static FAMILIES: LazyLock<HashMap<&str, Family>> = LazyLock::new(|| {
        let members =
            |&(family, names): &(Family, &'static str)| names.split(' ').map(move |name| (name, family));
        FUNCTIONS.iter().flat_map(members).collect()
    });
    FAMILIES.get(function).copied().unwrap_or(Family::Query)
}

pub fn is_listed(hooks: &Hooks, function: &str) -> bool {
    hooks.lists(function, family(function))
}

/// Whether a listed function is CUDA's.
pub fn owns(function: &str) -> bool {
    function.starts_with("cu") || function.starts_with("__cu")
}

/// The runtime keeps each failure for `cudaGetLastError`, and the driver does not.
pub fn is_runtime(function: &str) -> bool {
    function.starts_with("cuda")
}

/// Whether what it creates is not the program's to release.
pub fn is_implicit(function: &str) -> bool {
    function.starts_with("__cuda")
        || matches!(function, "cudaStreamLegacy" | "cudaStreamPerThread")
        || owns(function) && family(function) == Family::Kernel
}

/// Whether it releases memory only when the whole device has finished.
pub fn frees_after_waiting(function: &str) -> bool {
    owns(function) && family(function) == Family::Buffer && !function.ends_with("Async")
}

/// Whether a code tells of an earlier kernel's fault, of work under way or of a feature that the device lacks,
/// and so of nothing that is wrong with the call.
pub fn is_blameless(code: i32) -> bool {
    matches!(code, NOT_READY | ILLEGAL_ADDRESS | LAUNCH_TIMEOUT | ASSERT | 714..=LAUNCH_FAILED)
        || matches!(code, NOT_SUPPORTED | NO_BINARY_FOR_GPU)
}

pub fn status(function: &str, code: i32) -> Status {
    let name = describe(code).map(|names| names[usize::from(!is_runtime(function))]);
    match code {
        0 => Status::Ok,
        _ => Status::Failed { code, name: name.map_or_else(|| format!("error {code}").into(), Into::into) },
    }
}

/// What no device accepts about a launch's sizes, which count threads. It completes "is launched with ...".
pub fn flaw(global: &[u64], local: &[u64]) -> Option<String> {
    let axes = || ["x", "y", "z"].into_iter().zip(global.iter().zip(local)).enumerate();
    let threads = local.iter().fold(1u64, |all, &size| all.saturating_mul(size));
    if threads == 0 {
        return Some("blocks of no threads".into());
    } else if threads > MAX_THREADS {
        return Some(format!("blocks of {threads} threads, and the most is {MAX_THREADS}"));
    }
    axes().find_map(|(at, (axis, (&global, &local)))| match global / local {
        _ if local > MAX_BLOCK[at] => {
            Some(format!("{local} threads in a block along {axis}, and the most is {}", MAX_BLOCK[at]))
        }
        0 => Some("a grid of no blocks".into()),
        blocks if blocks > MAX_GRID[at] => {
            Some(format!("{blocks} blocks along {axis}, and the most is {}", MAX_GRID[at]))
        }
        _ => None,
    })
}

#[test]
fn each_limit_of_a_launch_is_named() {
    assert_eq!(flaw(&[1024 * MAX_GRID[0], 65535, 65535], &[1024, 1, 1]), None);
    for (global, local, wanted) in [
        ([0, 1, 1], [0, 1, 1], "blocks of no threads"),
        ([0, 1, 1], [8, 1, 1], "a grid of no blocks"),
        ([64, 32, 1], [64, 32, 1], "blocks of 2048 threads, and the most is 1024"),
        ([1, 1, 65], [1, 1, 65], "65 threads in a block along z, and the most is 64"),
        ([1, 131072, 1], [1, 2, 1], "65536 blocks along y, and the most is 65535"),
    ] {
        assert_eq!(flaw(&global, &local).as_deref(), Some(wanted));
    }
}
