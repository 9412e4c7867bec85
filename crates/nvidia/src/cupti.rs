//! CUPTI, the library through which the driver tells one tool of a program's calls. It comes with the toolkit
//! and with PyTorch's wheels, and not with the driver.

use std::ffi::{CStr, c_char, c_void};
use std::path::{Path, PathBuf};
use std::{env, ptr};

use libloading::os::unix::Library;

use crate::Handle;

/// The driver loads the library that this names, and calls its `InitializeInjection`.
pub const INJECTION: &str = "CUDA_INJECTION64_PATH";
/// The user's own choice of library.
const CHOICE: &str = "WARPTAPE_CUPTI";
const OLDEST: i32 = 12;

/// The domain of the driver's functions, whose callbacks are given a [`CallData`].
pub const CALLS: u32 = 1;
/// The domain of resources, whose callbacks are given the address of a context's handle.
pub const RESOURCES: u32 = 3;
pub const CONTEXT_ENDING: u32 = 2;
/// Well above the number of the driver's functions, which grows by some dozens a year.
const MAX_CALLS: u32 = 2048;

pub type Callback = unsafe extern "C" fn(user: *mut c_void, domain: u32, id: u32, data: *const c_void);

/// `CUpti_CallbackData`
#[repr(C)]
pub struct CallData {
    pub is_exit: u32,
    pub function: *const c_char,
    /// A C struct of the arguments.
    pub arguments: *const u8,
    pub result: *const i32,
    pub symbol: *const c_char,
    pub context: Handle,
    pub context_number: u32,
    /// A word that lasts from a call's entry to its exit.
    pub carried: *mut u64,
}

pub struct Cupti {
    pub path: PathBuf,
    subscribe: unsafe extern "C" fn(&mut Handle, Callback, *mut c_void) -> i32,
    enable: unsafe extern "C" fn(u32, Handle, u32, u32) -> i32,
    name: unsafe extern "C" fn(u32, u32, &mut *const c_char) -> i32,
}

impl Cupti {
    /// Opens one that a driver for CUDA `major` can serve: the program's own if it has one, since two do not
    /// work together. `neighbours` are directories to try first. The error says what to do.
    pub fn find(major: i32, neighbours: &[PathBuf]) -> Result<Self, String> {
        if let Some(path) = env::var_os(CHOICE).filter(|path| !path.is_empty()) {
            return Self::open(path.as_ref(), 0).map_err(|why| format!("{CHOICE} names no CUPTI: {why}"));
        }
        let names: Vec<_> = (OLDEST..=major).rev().map(|major| format!("libcupti.so.{major}")).collect();
        let roots = ["CUDA_HOME", "CUDA_PATH", "CONDA_PREFIX"].into_iter().filter_map(env::var_os);
        let toolkits = (roots.map(PathBuf::from).chain(["/usr/local/cuda".into()]))
            .flat_map(|root| ["lib64", "extras/CUPTI/lib64", "lib"].map(|under| root.join(under)));
        // The empty directory leaves the search to the dynamic linker.
        let directories = neighbours.iter().cloned().chain([PathBuf::new()]).chain(toolkits);
        let mut paths = directories.flat_map(|directory| names.iter().map(move |name| directory.join(name)));
        let loaded = names.iter().find_map(|name| Self::open(name.as_ref(), libc::RTLD_NOLOAD).ok());
        loaded.or_else(|| paths.find_map(|path| Self::open(&path, 0).ok())).ok_or_else(|| match major {
            OLDEST.. => format!(
                "CUPTI is not installed; get it with `pip install 'nvidia-cuda-cupti{}=={major}.*'` or the CUDA \
                 toolkit, and set {CHOICE} to its libcupti.so.{major}",
                if major == OLDEST { "-cu12" } else { "" }
            ),
            _ => format!("the driver is for CUDA {major}; install one for 12.4 or later"),
        })
    }

    fn open(path: &Path, flags: i32) -> Result<Self, libloading::Error> {
        let library: Library = crate::open(path, flags)?;
        // SAFETY: these are the types that `cupti_callbacks.h` declares, and the library is never unloaded.
        unsafe {
            Ok(Self {
                path: path.into(),
                subscribe: *library.get(b"cuptiSubscribe")?,
                enable: *library.get(b"cuptiEnableCallback")?,
                name: *library.get(b"cuptiGetCallbackName")?,
            })
        }
    }

    /// The numbers and symbols of the driver's functions, in order.
    pub fn functions(&self) -> impl Iterator<Item = (u32, &str)> {
        (1..MAX_CALLS).filter_map(|id| {
            let mut name = ptr::null();
            // SAFETY: the number is checked, and the name that comes back is a constant.
            let name = unsafe {
                ((self.name)(CALLS, id, &mut name) == 0 && !name.is_null()).then(|| CStr::from_ptr(name))
            };
            Some((id, name?.to_str().ok()?))
        })
    }

    /// Has `callback` told of these domains' events. The error says what to do.
    pub fn subscribe(&self, callback: Callback, events: &[(u32, u32)]) -> Result<(), String> {
        let mut subscriber = 0;
        // SAFETY: the callback lasts as long as the process, and the handle is the one that was just made.
        let code = unsafe {
            match (self.subscribe)(&mut subscriber, callback, ptr::null_mut()) {
                0 => events.iter().map(|&(domain, id)| (self.enable)(1, subscriber, domain, id)).max(),
                code => Some(code),
            }
        };
        match code {
            None | Some(0) => Ok(()),
            // MAX_LIMIT_REACHED and MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED
            Some(12 | 39) => {
                Err("another profiler is attached, and CUPTI serves one at a time; run without \
                                  torch.profiler, Nsight, compute-sanitizer and cuda-gdb"
                    .into())
            }
            Some(code) => Err(format!(
                "{} refuses, with CUPTI error {code}; set {CHOICE} to one that is no newer than the driver",
                self.path.display()
            )),
        }
    }
}
