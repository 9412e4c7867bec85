//! Finding the driver's functions by name, and telling when NVIDIA's own runtime is the one that asks.

use std::ffi::{CStr, CString};

use warptape_calls::cuda::{INVALID_VALUE, NOT_FOUND, NOT_SUPPORTED};

use crate::cuda::raw::Ptr;
use crate::cuda::{Result, properties, refuse, require};
use crate::host;

const PER_THREAD: u64 = 2;

/// The versions of CUDA that brought a function with other arguments under an old name. Other suffixes are
/// older than `cuGetProcAddress`, or take what their predecessors took.
const SINCE: [(&str, i32); 12] = [
    ("cuCtxCreate_v3", 11040),
    ("cuCtxCreate_v4", 12050),
    ("cuCtxGetDevice_v2", 13000),
    ("cuCtxSynchronize_v2", 13000),
    ("cuGetProcAddress_v2", 12000),
    ("cuGraphAddDependencies_v2", 12030),
    ("cuGraphExecUpdate_v2", 12000),
    ("cuMemAdvise_v2", 12020),
    ("cuMemPrefetchAsync_v2", 12020),
    ("cuStreamGetCaptureInfo_v2", 11030),
    ("cuStreamGetCaptureInfo_v3", 12030),
    ("cuStreamGetCtx_v2", 12050),
];

fn open(path: &CStr) -> Option<*mut libc::c_void> {
    // SAFETY: the path is a C string, and nothing new is loaded.
    Some(unsafe { libc::dlopen(path.as_ptr(), libc::RTLD_LAZY | libc::RTLD_NOLOAD) })
        .filter(|it| !it.is_null())
}

/// 0 if the API has no such function.
fn find(name: &str, version: i32, per_thread: bool) -> u64 {
    // SAFETY: zeros are a valid `Dl_info`, and this library's path lasts as long as it does.
    let own = unsafe {
        let mut info: libc::Dl_info = std::mem::zeroed();
        (libc::dladdr(open as *const libc::c_void, &mut info) != 0).then(|| CStr::from_ptr(info.dli_fname))
    };
    let Some(library) = own.and_then(open) else { return 0 };
    let versions = ["_v4", "_v3", "_v2", ""].map(|suffix| format!("{name}{suffix}"));
    let is_due = |symbol: &&String| SINCE.iter().all(|&(newer, since)| newer != *symbol || version >= since);
    let twins = &["_ptsz", "_ptds", ""][if per_thread { 0 } else { 2 }..];
    let symbols = versions
        .iter()
        .filter(is_due)
        .flat_map(|symbol| twins.iter().map(move |twin| format!("{symbol}{twin}")));
    // SAFETY: the library is open, and the name is a C string.
    let address = |symbol: CString| unsafe { libc::dlsym(library, symbol.as_ptr()) } as u64;
    let is_api = name
        .strip_prefix("cu")
        .is_some_and(|rest| rest.starts_with(|first: char| first.is_ascii_uppercase()));
    symbols.filter(|_| is_api).flat_map(CString::new).map(address).find(|&address| address != 0).unwrap_or(0)
}

/// It takes no lock of ours, since it asks the dynamic linker, which calls constructors with its own held.
fn look_up(
    name: Ptr<u8>,
    to: Ptr<u64>,
    version: i32,
    flags: u64,
    status: Option<Ptr<i32>>,
    per_thread: bool,
) -> i32 {
    let work = || -> Result {
        require(flags <= PER_THREAD, INVALID_VALUE)?;
        let address = find(&name.text()?, version, flags == PER_THREAD || flags == 0 && per_thread);
        to.set(address)?;
        status.inspect(|status| status.offer((address == 0).into()));
        require(address != 0 || status.is_some(), NOT_FOUND)
    };
    host::catch_panic(work).unwrap_or(Err(NOT_SUPPORTED)).err().unwrap_or(0)
}

#[unsafe(no_mangle)]
extern "C" fn cuGetProcAddress(name: Ptr<u8>, to: Ptr<u64>, version: i32, flags: u64) -> i32 {
    look_up(name, to, version, flags, None, false)
}

macro_rules! with_status {
    ($($name:ident $per_thread:literal),*) => {$(
        #[unsafe(no_mangle)]
        extern "C" fn $name(name: Ptr<u8>, to: Ptr<u64>, version: i32, flags: u64, status: Ptr<i32>) -> i32 {
            look_up(name, to, version, flags, Some(status), $per_thread)
        }
    )*};
}

with_status!(cuGetProcAddress_v2 false, cudaGetDriverEntryPointByVersion false,
    cudaGetDriverEntryPointByVersion_ptsz true);

#[unsafe(no_mangle)]
extern "C" fn cudaGetDriverEntryPoint(name: Ptr<u8>, to: Ptr<u64>, flags: u64, status: Ptr<i32>) -> i32 {
    look_up(name, to, properties::runtime_version(), flags, Some(status), false)
}

#[unsafe(no_mangle)]
extern "C" fn cudaGetDriverEntryPoint_ptsz(name: Ptr<u8>, to: Ptr<u64>, flags: u64, status: Ptr<i32>) -> i32 {
    look_up(name, to, properties::runtime_version(), flags, Some(status), true)
}

/// NVIDIA's runtime and libraries cannot start without these tables, which are not documented.
#[unsafe(no_mangle)]
extern "C" fn cuGetExportTable(table: Ptr<u64>) -> i32 {
    table.offer(0);
    _ = host::catch_panic(|| {
        refuse(
            "NVIDIA's own CUDA runtime, which is linked statically into the program or a library that it uses: \
             link with `nvcc -cudart shared` (in CMake, set CMAKE_CUDA_RUNTIME_LIBRARY to Shared). \
             cuBLAS and its kin always have theirs built in",
        )
    });
    NOT_SUPPORTED
}

/// Our functions would take the place of an older runtime's, whose structures differ.
pub fn refuse_old_runtime() {
    if [c"libcudart.so.11.0", c"libcudart.so.10.2", c"libcudart.so.10.1"]
        .into_iter()
        .any(|name| open(name).is_some())
    {
        refuse("a CUDA runtime before version 12: build the program with CUDA 12 or 13");
    }
}
