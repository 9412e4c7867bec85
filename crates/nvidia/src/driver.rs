//! The driver's functions, and the structures that they take.

use std::ffi::{CStr, c_char};
use std::fmt;

use warptape_calls::{Status, cuda};

pub const DRIVER: &str = "libcuda.so.1";

/// A context, module, function, stream or event.
pub type Handle = u64;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Error {
    pub function: &'static str,
    /// None if the driver is too old to have the function.
    pub code: Option<i32>,
}

impl Error {
    /// Whether a kernel has faulted, after which its context refuses everything.
    pub fn is_fault(&self) -> bool {
        matches!(self.code, Some(cuda::ILLEGAL_ADDRESS | cuda::LAUNCH_TIMEOUT | cuda::ASSERT | 714..=719))
    }

    /// The code's name.
    pub fn name(&self) -> String {
        match self.code.map(|code| cuda::status(self.function, code)) {
            Some(Status::Failed { code: 714, .. }) => "CUDA_ERROR_HARDWARE_STACK_ERROR".into(),
            Some(Status::Failed { code: 717, .. }) => "CUDA_ERROR_INVALID_ADDRESS_SPACE".into(),
            Some(Status::Failed { code: 718, .. }) => "CUDA_ERROR_INVALID_PC".into(),
            Some(Status::Failed { name, .. }) => name.into_owned(),
            _ => "missing from this driver".into(),
        }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}: {}", self.function, self.name())
    }
}

/// `CUlaunchConfig`
#[repr(C)]
#[derive(Clone, Copy)]
pub struct LaunchConfig {
    pub grid: [u32; 3],
    pub block: [u32; 3],
    pub shared_bytes: u32,
    pub stream: Handle,
    pub attributes: *const Attribute,
    pub attribute_count: u32,
}

/// `CUlaunchAttribute`
#[repr(C, align(8))]
#[derive(Clone, Copy)]
pub struct Attribute {
    pub id: u32,
    padding: u32,
    pub value: [u32; 16],
}

impl Attribute {
    pub const COOPERATIVE: u32 = 2;
    pub const CLUSTER: u32 = 4;

    pub fn new(id: u32, words: &[u32]) -> Self {
        Self { id, padding: 0, value: std::array::from_fn(|at| words.get(at).copied().unwrap_or(0)) }
    }
}

/// `CUmemAllocationProp`
#[repr(C, align(8))]
pub struct MemoryProperties([i32; 8]);

/// `CUmemAccessDesc`
#[repr(C)]
pub struct MemoryAccess([i32; 3]);

const ON_DEVICE: i32 = 1;

impl MemoryProperties {
    pub fn plain(device: i32) -> Self {
        const PINNED: i32 = 1;
        Self([PINNED, 0, ON_DEVICE, device, 0, 0, 0, 0])
    }
}

impl MemoryAccess {
    pub fn read_write(device: i32) -> Self {
        Self([ON_DEVICE, device, 3])
    }
}

/// A function whose arguments are only numbers and references is still unsafe, since it trusts its handles.
macro_rules! functions {
    ($($name:ident $(+ $version:literal)? ($($arg:ident: $type:ty),*);)*) => {
        #[expect(non_snake_case)]
        pub struct Driver {
            $($name: Option<unsafe extern "C" fn($($type),*) -> i32>,)*
        }

        #[expect(non_snake_case)]
        impl Driver {
            /// The error says what to do.
            pub fn open() -> Result<Self, String> {
                let library = crate::open(DRIVER, 0).map_err(|_| {
                    format!("{DRIVER} cannot be loaded; install NVIDIA's driver, or start the container with --gpus")
                })?;
                // SAFETY: these are the types that `cuda.h` declares, and the library is never unloaded.
                Ok(unsafe { Self {
                    $($name: library.get(concat!(stringify!($name), $($version)?).as_bytes()).ok().map(|it| *it),)*
                } })
            }

            $(
                /// # Safety
                /// As for the driver's function of this name.
                #[allow(clippy::too_many_arguments)]
                pub unsafe fn $name(&self, $($arg: $type),*) -> Result<(), Error> {
                    // SAFETY: the caller's promise.
                    match self.$name.map(|function| unsafe { function($($arg),*) }) {
                        Some(0) => Ok(()),
                        code => Err(Error { function: stringify!($name), code }),
                    }
                }
            )*
        }
    };
}

functions! {
    cuInit(flags: u32);
    cuDriverGetVersion(version: &mut i32);
    cuDeviceGetCount(count: &mut i32);
    cuDeviceGetName(name: *mut u8, room: i32, device: i32);
    cuDeviceGetAttribute(value: &mut i32, which: u32, device: i32);
    cuDevicePrimaryCtxRetain(context: &mut Handle, device: i32);
    cuCtxSetCurrent(context: Handle);
    cuCtxGetDevice(device: &mut i32);
    cuCtxRecordEvent(context: Handle, event: Handle);

    cuStreamQuery(stream: Handle);
    cuStreamSynchronize(stream: Handle);
    cuStreamIsCapturing(stream: Handle, status: &mut u32);
    cuEventCreate(event: &mut Handle, flags: u32);
    cuEventRecord(event: Handle, stream: Handle);
    cuEventQuery(event: Handle);
    cuEventElapsedTime(milliseconds: &mut f32, start: Handle, end: Handle);
    cuEventDestroy + "_v2"(event: Handle);

    cuMemcpyAsync(to: u64, from: u64, size: u64, stream: Handle);
    cuMemsetD8Async(to: u64, value: u8, size: u64, stream: Handle);
    cuMemGetAddressRange + "_v2"(start: &mut u64, size: &mut u64, address: u64);
    cuMemAddressReserve(address: &mut u64, size: u64, alignment: u64, wanted: u64, flags: u64);
    cuMemCreate(memory: &mut Handle, size: u64, properties: &MemoryProperties, flags: u64);
    cuMemRelease(memory: Handle);
    cuMemMap(address: u64, size: u64, offset: u64, memory: Handle, flags: u64);
    cuMemUnmap(address: u64, size: u64);
    cuMemSetAccess(address: u64, size: u64, access: &MemoryAccess, count: usize);

    cuModuleLoadDataEx(module: &mut Handle, image: *const u8, count: u32, options: *const u32, values: *mut u64);
    cuModuleUnload(module: Handle);
    cuModuleGetFunction(function: &mut Handle, module: Handle, name: *const c_char);
    cuModuleGetGlobal + "_v2"(address: &mut u64, size: &mut u64, module: Handle, name: *const c_char);
    cuLibraryGetGlobal(address: &mut u64, size: &mut u64, library: Handle, name: *const c_char);
    cuLibraryGetManaged(address: &mut u64, size: &mut u64, library: Handle, name: *const c_char);
    cuFuncGetName(name: &mut *const c_char, function: Handle);
    cuFuncGetModule(module: &mut Handle, function: Handle);
    cuFuncGetParamInfo(function: Handle, index: usize, offset: &mut u64, size: &mut u64);
    cuFuncGetAttribute(value: &mut i32, which: u32, function: Handle);
    cuFuncSetAttribute(function: Handle, which: u32, value: i32);
    cuKernelGetFunction(function: &mut Handle, kernel: Handle);
    cuKernelGetName(name: &mut *const c_char, kernel: Handle);
    cuKernelGetLibrary(library: &mut Handle, kernel: Handle);
    cuKernelGetParamInfo(kernel: Handle, index: usize, offset: &mut u64, size: &mut u64);
    cuLaunchKernelEx(config: &LaunchConfig, function: Handle, arguments: *const u64, extra: *const u64);
}

impl Driver {
    /// The newest CUDA that it runs, as major and minor. The driver need not have been started.
    pub fn version(&self) -> [i32; 2] {
        let mut version = 0;
        // SAFETY: it takes no handle.
        _ = unsafe { self.cuDriverGetVersion(&mut version) };
        [version / 1000, version % 1000 / 10]
    }

    /// Starts the driver, and names its devices. There is at least one.
    pub fn devices(&self) -> Result<Vec<String>, String> {
        let mut count = 0;
        // SAFETY: they take no handles.
        match unsafe { self.cuInit(0).and_then(|()| self.cuDeviceGetCount(&mut count)) } {
            Ok(()) if count > 0 => Ok((0..count).map(|device| self.device_name(device)).collect()),
            Err(error) if error.code != Some(cuda::NO_DEVICE) => {
                Err(format!("NVIDIA's driver does not start ({error}); see what nvidia-smi says"))
            }
            _ => Err("NVIDIA's driver finds no GPU; see nvidia-smi and CUDA_VISIBLE_DEVICES".into()),
        }
    }

    pub fn device_name(&self, device: i32) -> String {
        let mut name = [0; 256];
        // SAFETY: the name has that room, and the driver checks the number.
        _ = unsafe { self.cuDeviceGetName(name.as_mut_ptr(), name.len() as i32 - 1, device) };
        CStr::from_bytes_until_nul(&name).unwrap_or_default().to_string_lossy().into_owned()
    }

    /// 90 for compute capability 9.0.
    pub fn capability(&self, device: i32) -> u64 {
        let [major, minor] = [75, 76].map(|which| {
            let mut value = 0;
            // SAFETY: the driver checks the numbers.
            _ = unsafe { self.cuDeviceGetAttribute(&mut value, which, device) };
            value as u64
        });
        major * 10 + minor
    }

    /// Copies from the device, behind the stream's work, and waits.
    ///
    /// # Safety
    /// The stream and the memory at `from` exist.
    pub unsafe fn read(&self, to: &mut [u8], from: u64, stream: Handle) -> Result<(), Error> {
        // SAFETY: the caller's promise, and the copy has ended when `to` is let go.
        unsafe {
            self.cuMemcpyAsync(to.as_mut_ptr() as u64, from, to.len() as u64, stream)?;
            self.cuStreamSynchronize(stream)
        }
    }
}
