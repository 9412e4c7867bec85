//! The one device, and what it says of itself. Programs shape their work by these answers, so none depends
//! on the number of threads; only the size of memory depends on the machine.

use opencl_sys::*;
use warptape_launch::{MAX_ALLOCATION_BYTES, MAX_GROUP_SIZE};
use warptape_opencl_c::{EXTENSIONS, FEATURES};

use super::handle::{Handle, Header, header};
use super::info::Info;
use super::raw::{In, Out};
use super::{Result, image, platform, require};
use crate::{host, memory};

pub const GROUP_SIZE: usize = MAX_GROUP_SIZE as usize;
pub const SUB_GROUP_SIZE: usize = 32;
/// As on AMD's and Intel's GPUs; NVIDIA's have 48 KiB.
pub const LOCAL_BYTES: u64 = 64 << 10;
pub const QUEUE_PROPERTIES: cl_command_queue_properties =
    CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE | CL_QUEUE_PROFILING_ENABLE;

pub fn handle() -> Handle {
    static DEVICE: Header = header();
    Handle::of(&DEVICE)
}

pub fn check(device: Handle) -> Result {
    require(device == handle(), CL_INVALID_DEVICE)
}

/// For queries in which null stands for the only device.
pub fn check_optional(device: Handle) -> Result {
    if device == Handle::NULL { Ok(()) } else { check(device) }
}

/// A list that may be left out.
pub fn check_list(count: cl_uint, devices: In<Handle>) -> Result {
    devices.list(count, CL_INVALID_VALUE)?.try_for_each(check)
}

pub fn of_type(wanted: cl_device_type) -> Result<Handle> {
    let ours = CL_DEVICE_TYPE_DEFAULT | CL_DEVICE_TYPE_GPU;
    let known = ours | CL_DEVICE_TYPE_CPU | CL_DEVICE_TYPE_ACCELERATOR | CL_DEVICE_TYPE_CUSTOM;
    require(wanted == CL_DEVICE_TYPE_ALL || (wanted != 0 && wanted & !known == 0), CL_INVALID_DEVICE_TYPE)?;
    require(wanted & ours != 0, CL_DEVICE_NOT_FOUND).map(|()| handle())
}

pub fn timers(device: Handle, times: &[Out<cl_ulong>]) -> Result {
    check(device)?;
    require(times.iter().all(|time| !time.is_null()), CL_INVALID_VALUE)?;
    let now = host::now();
    times.iter().for_each(|time| time.set(now));
    Ok(())
}

/// The machine's memory, in whole GiB.
fn global_bytes() -> u64 {
    static BYTES: std::sync::OnceLock<u64> = std::sync::OnceLock::new();
    *BYTES.get_or_init(|| (host::physical_memory() >> 30).clamp(1, MAX_ALLOCATION_BYTES >> 30) << 30)
}

/// Leaves room for a buffer's definedness.
pub fn max_buffer_bytes() -> u64 {
    global_bytes() / 2
}

fn lists(list: &str, name: &str) -> bool {
    list.split_whitespace().any(|listed| listed == name)
}

/// `base`, and each bit whose feature the compiler has.
fn with_features(base: cl_bitfield, bits: &[(&str, cl_bitfield)]) -> Info {
    bits.iter().filter(|(feature, _)| lists(FEATURES, feature)).fold(base, |all, (_, bit)| all | bit).into()
}

pub fn info(device: Handle, name: cl_device_info) -> Result<Info> {
    check(device)?;
    identity(name)
        .or_else(|| limits(name))
        .or_else(|| language(name))
        .or_else(|| images(name))
        .or_else(|| absent(name))
        .ok_or(CL_INVALID_VALUE)
}

fn identity(name: cl_device_info) -> Option<Info> {
    Some(match name {
        CL_DEVICE_TYPE => CL_DEVICE_TYPE_GPU.into(),
        CL_DEVICE_NAME => "warptape emulator".into(),
        CL_DEVICE_VENDOR => platform::NAME.into(),
        // No vendor has this number, so that no library takes a vendor's private path.
        CL_DEVICE_VENDOR_ID => 0u32.into(),
        CL_DEVICE_PLATFORM => platform::handle().into(),
        CL_DEVICE_PROFILE => platform::PROFILE.into(),
        CL_DEVICE_VERSION => platform::VERSION.into(),
        CL_DEVICE_NUMERIC_VERSION => platform::NUMERIC_VERSION.into(),
        CL_DRIVER_VERSION => env!("CARGO_PKG_VERSION").into(),
        CL_DEVICE_LATEST_CONFORMANCE_VERSION_PASSED => "v0000-01-01-00".into(),
        CL_DEVICE_REFERENCE_COUNT => 1u32.into(),
        CL_DEVICE_AVAILABLE
        | CL_DEVICE_COMPILER_AVAILABLE
        | CL_DEVICE_LINKER_AVAILABLE
        | CL_DEVICE_ENDIAN_LITTLE
        | CL_DEVICE_PREFERRED_INTEROP_USER_SYNC => true.into(),
        CL_DEVICE_EXECUTION_CAPABILITIES => CL_EXEC_KERNEL.into(),
        CL_DEVICE_QUEUE_ON_HOST_PROPERTIES => QUEUE_PROPERTIES.into(),
        CL_DEVICE_PROFILING_TIMER_RESOLUTION => 1usize.into(),
        _ => return None,
    })
}

fn limits(name: cl_device_info) -> Option<Info> {
    Some(match name {
        CL_DEVICE_MAX_COMPUTE_UNITS => 4u32.into(),
        CL_DEVICE_MAX_CLOCK_FREQUENCY => 1000u32.into(),
        CL_DEVICE_ADDRESS_BITS => 64u32.into(),
        CL_DEVICE_MAX_WORK_ITEM_DIMENSIONS => 3u32.into(),
        CL_DEVICE_MAX_WORK_GROUP_SIZE => GROUP_SIZE.into(),
        CL_DEVICE_MAX_WORK_ITEM_SIZES => Info::array([GROUP_SIZE; 3]),
        CL_DEVICE_PREFERRED_WORK_GROUP_SIZE_MULTIPLE => SUB_GROUP_SIZE.into(),
        CL_DEVICE_GLOBAL_MEM_SIZE => global_bytes().into(),
        CL_DEVICE_MAX_MEM_ALLOC_SIZE | CL_DEVICE_MAX_CONSTANT_BUFFER_SIZE => max_buffer_bytes().into(),
        CL_DEVICE_MAX_CONSTANT_ARGS => 64u32.into(),
        CL_DEVICE_MAX_PARAMETER_SIZE => 4096usize.into(),
        CL_DEVICE_PRINTF_BUFFER_SIZE => (1usize << 20).into(),
        CL_DEVICE_MEM_BASE_ADDR_ALIGN => (memory::ALIGNMENT as cl_uint * 8).into(),
        CL_DEVICE_MIN_DATA_TYPE_ALIGN_SIZE | CL_DEVICE_GLOBAL_MEM_CACHELINE_SIZE => {
            (memory::ALIGNMENT as cl_uint).into()
        }
        CL_DEVICE_GLOBAL_MEM_CACHE_TYPE => CL_READ_WRITE_CACHE.into(),
        CL_DEVICE_GLOBAL_MEM_CACHE_SIZE => (1u64 << 20).into(),
        CL_DEVICE_SVM_CAPABILITIES => {
            (CL_DEVICE_SVM_COARSE_GRAIN_BUFFER | CL_DEVICE_SVM_FINE_GRAIN_BUFFER).into()
        }
        CL_DEVICE_LOCAL_MEM_TYPE => CL_LOCAL.into(),
        CL_DEVICE_LOCAL_MEM_SIZE => LOCAL_BYTES.into(),
        _ => return None,
    })
}

/// What kernels can use, which is what the compiler lists.
fn language(name: cl_device_info) -> Option<Info> {
    let floats = CL_FP_DENORM | CL_FP_INF_NAN | CL_FP_ROUND_TO_NEAREST | CL_FP_FMA;
    let floats = floats | CL_FP_ROUND_TO_ZERO | CL_FP_ROUND_TO_INF;
    let (double, half) = (lists(EXTENSIONS, "cl_khr_fp64"), lists(EXTENSIONS, "cl_khr_fp16"));
    let atomics = CL_DEVICE_ATOMIC_ORDER_RELAXED | CL_DEVICE_ATOMIC_SCOPE_WORK_GROUP;
    let more_atomics = [
        ("__opencl_c_atomic_order_acq_rel", CL_DEVICE_ATOMIC_ORDER_ACQ_REL),
        ("__opencl_c_atomic_order_seq_cst", CL_DEVICE_ATOMIC_ORDER_SEQ_CST),
        ("__opencl_c_atomic_scope_device", CL_DEVICE_ATOMIC_SCOPE_DEVICE),
        ("__opencl_c_atomic_scope_all_devices", CL_DEVICE_ATOMIC_SCOPE_ALL_DEVICES),
    ];
    Some(match name {
        CL_DEVICE_EXTENSIONS => EXTENSIONS.into(),
        CL_DEVICE_EXTENSIONS_WITH_VERSION => platform::extension_versions(EXTENSIONS),
        CL_DEVICE_OPENCL_C_VERSION => "OpenCL C 1.2 warptape".into(),
        CL_DEVICE_OPENCL_C_ALL_VERSIONS => Info::versions(
            [(1, 0), (1, 1), (1, 2), (3, 0)]
                .map(|(major, minor)| ("OpenCL C", make_version(major, minor, 0))),
        ),
        CL_DEVICE_OPENCL_C_FEATURES => {
            Info::versions(FEATURES.split_whitespace().map(|feature| (feature, platform::NUMERIC_VERSION)))
        }
        CL_DEVICE_IL_VERSION => spirv_versions()
            .map(|minor| format!("SPIR-V_1.{minor}"))
            .collect::<Vec<_>>()
            .join(" ")
            .as_str()
            .into(),
        CL_DEVICE_ILS_WITH_VERSION => {
            Info::versions(spirv_versions().map(|minor| ("SPIR-V", make_version(1, minor, 0))))
        }
        CL_DEVICE_SINGLE_FP_CONFIG => (floats | CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT).into(),
        CL_DEVICE_DOUBLE_FP_CONFIG => if double { floats } else { 0 }.into(),
        CL_DEVICE_HALF_FP_CONFIG => if half { floats } else { 0 }.into(),
        CL_DEVICE_PREFERRED_VECTOR_WIDTH_CHAR..=CL_DEVICE_PREFERRED_VECTOR_WIDTH_FLOAT
        | CL_DEVICE_NATIVE_VECTOR_WIDTH_CHAR..=CL_DEVICE_NATIVE_VECTOR_WIDTH_FLOAT => 1u32.into(),
        CL_DEVICE_PREFERRED_VECTOR_WIDTH_DOUBLE | CL_DEVICE_NATIVE_VECTOR_WIDTH_DOUBLE => double.into(),
        CL_DEVICE_PREFERRED_VECTOR_WIDTH_HALF | CL_DEVICE_NATIVE_VECTOR_WIDTH_HALF => half.into(),
        CL_DEVICE_ATOMIC_MEMORY_CAPABILITIES => with_features(atomics, &more_atomics),
        CL_DEVICE_ATOMIC_FENCE_CAPABILITIES => {
            with_features(atomics | CL_DEVICE_ATOMIC_ORDER_ACQ_REL, &more_atomics)
        }
        // 0 stands for each type's natural alignment.
        CL_DEVICE_PREFERRED_PLATFORM_ATOMIC_ALIGNMENT
        | CL_DEVICE_PREFERRED_GLOBAL_ATOMIC_ALIGNMENT
        | CL_DEVICE_PREFERRED_LOCAL_ATOMIC_ALIGNMENT => 0u32.into(),
        CL_DEVICE_MAX_NUM_SUB_GROUPS => ((GROUP_SIZE / SUB_GROUP_SIZE) as cl_uint).into(),
        CL_DEVICE_SUB_GROUP_INDEPENDENT_FORWARD_PROGRESS => true.into(),
        CL_DEVICE_GENERIC_ADDRESS_SPACE_SUPPORT => lists(FEATURES, "__opencl_c_generic_address_space").into(),
        CL_DEVICE_WORK_GROUP_COLLECTIVE_FUNCTIONS_SUPPORT => {
            lists(FEATURES, "__opencl_c_work_group_collective_functions").into()
        }
        _ => return None,
    })
}

/// The minor versions; none without the translator.
fn spirv_versions() -> std::ops::Range<cl_uint> {
    let translates = warptape_opencl_c::find_clang().is_ok_and(|clang| clang.spirv_translator().is_ok());
    0..if translates { 5 } else { 0 }
}

fn images(name: cl_device_info) -> Option<Info> {
    Some(match name {
        CL_DEVICE_IMAGE_SUPPORT => true.into(),
        CL_DEVICE_MAX_READ_IMAGE_ARGS
        | CL_DEVICE_MAX_WRITE_IMAGE_ARGS
        | CL_DEVICE_MAX_READ_WRITE_IMAGE_ARGS
        | CL_DEVICE_MAX_SAMPLERS => 128u32.into(),
        CL_DEVICE_IMAGE_PITCH_ALIGNMENT | CL_DEVICE_IMAGE_BASE_ADDRESS_ALIGNMENT => 1u32.into(),
        CL_DEVICE_IMAGE2D_MAX_WIDTH | CL_DEVICE_IMAGE2D_MAX_HEIGHT => image::MAX_2D.into(),
        CL_DEVICE_IMAGE3D_MAX_WIDTH..=CL_DEVICE_IMAGE3D_MAX_DEPTH => image::MAX_3D.into(),
        CL_DEVICE_IMAGE_MAX_BUFFER_SIZE => image::MAX_BUFFER_PIXELS.into(),
        CL_DEVICE_IMAGE_MAX_ARRAY_SIZE => image::MAX_LAYERS.into(),
        _ => return None,
    })
}

/// The answers that the specification gives for a device without each optional feature.
fn absent(name: cl_device_info) -> Option<Info> {
    Some(match name {
        CL_DEVICE_PIPE_SUPPORT
        | CL_DEVICE_ERROR_CORRECTION_SUPPORT
        | CL_DEVICE_HOST_UNIFIED_MEMORY
        | CL_DEVICE_NON_UNIFORM_WORK_GROUP_SUPPORT => false.into(),
        CL_DEVICE_MAX_PIPE_ARGS
        | CL_DEVICE_PIPE_MAX_ACTIVE_RESERVATIONS
        | CL_DEVICE_PIPE_MAX_PACKET_SIZE
        | CL_DEVICE_QUEUE_ON_DEVICE_PREFERRED_SIZE
        | CL_DEVICE_QUEUE_ON_DEVICE_MAX_SIZE
        | CL_DEVICE_MAX_ON_DEVICE_QUEUES
        | CL_DEVICE_MAX_ON_DEVICE_EVENTS
        | CL_DEVICE_PARTITION_MAX_SUB_DEVICES => 0u32.into(),
        CL_DEVICE_MAX_GLOBAL_VARIABLE_SIZE
        | CL_DEVICE_GLOBAL_VARIABLE_PREFERRED_TOTAL_SIZE
        | CL_DEVICE_PARTITION_PROPERTIES
        | CL_DEVICE_PARENT_DEVICE => 0usize.into(),
        CL_DEVICE_QUEUE_ON_DEVICE_PROPERTIES
        | CL_DEVICE_DEVICE_ENQUEUE_CAPABILITIES
        | CL_DEVICE_PARTITION_AFFINITY_DOMAIN => 0u64.into(),
        CL_DEVICE_BUILT_IN_KERNELS => "".into(),
        CL_DEVICE_BUILT_IN_KERNELS_WITH_VERSION | CL_DEVICE_PARTITION_TYPE => Info::default(),
        _ => return None,
    })
}
