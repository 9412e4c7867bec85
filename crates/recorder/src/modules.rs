//! The executable and the libraries that are loaded in this process.

use std::ffi::{CStr, c_int, c_void};
use std::ops::Range;

#[derive(Clone, Debug)]
pub struct Module {
    pub path: String,
    /// What was added to its addresses when it was loaded.
    pub bias: usize,
    pub range: Range<usize>,
}

impl Module {
    pub fn file_name(&self) -> &str {
        self.path.rsplit('/').next().unwrap_or_default()
    }

    /// Wheels rename their copy to `libOpenCL-HASH.so.1.0.0`.
    pub fn is_loader(&self) -> bool {
        self.file_name().starts_with("libOpenCL")
    }

    pub fn is_virtual_device(&self) -> bool {
        self.file_name().starts_with("libwarptape-device")
    }

    pub fn is_own(&self) -> bool {
        self.range.contains(&(loaded as fn() -> Vec<Self> as usize))
    }
}

pub fn loaded() -> Vec<Module> {
    unsafe extern "C" fn visit(info: *mut libc::dl_phdr_info, _: usize, modules: *mut c_void) -> c_int {
        // SAFETY: the dynamic linker describes a module, and `loaded` passed the vector.
        let (info, name, headers, modules) = unsafe {
            let info = &*info;
            let headers = std::slice::from_raw_parts(info.dlpi_phdr, info.dlpi_phnum.into());
            (info, CStr::from_ptr(info.dlpi_name), headers, &mut *modules.cast::<Vec<Module>>())
        };
        let bias = info.dlpi_addr as usize;
        let segments = || headers.iter().filter(|header| header.p_type == libc::PT_LOAD);
        let start = segments().map(|header| header.p_vaddr as usize).min().unwrap_or(0);
        let end = segments().map(|header| (header.p_vaddr + header.p_memsz) as usize).max().unwrap_or(0);
        let range = bias.wrapping_add(start)..bias.wrapping_add(end);
        modules.push(Module { path: name.to_string_lossy().into_owned(), bias, range });
        0
    }
    let mut modules = Vec::<Module>::new();
    // SAFETY: `visit` takes the vector that it is given here.
    unsafe { libc::dl_iterate_phdr(Some(visit), (&raw mut modules).cast()) };
    // The executable comes first, and has no name.
    if let (Some(first), Ok(path)) = (modules.first_mut(), std::env::current_exe()) {
        first.path = path.to_string_lossy().into_owned();
    }
    modules
}

/// Whether an address lies in the executable or a library.
pub fn holds(address: *const u8) -> bool {
    loaded().iter().any(|module| module.range.contains(&address.addr()))
}

pub fn is_loaded(name: &CStr) -> bool {
    // SAFETY: nothing new is loaded, and the reference is given back.
    unsafe {
        let library = libc::dlopen(name.as_ptr(), libc::RTLD_LAZY | libc::RTLD_NOLOAD);
        !library.is_null() && libc::dlclose(library) == 0
    }
}

/// What the dynamic linker knows of an address: its module's path, and the exported symbol that holds it.
pub fn describe(address: usize) -> (Option<&'static CStr>, Option<&'static CStr>) {
    // SAFETY: zeros are a valid `Dl_info`. Its strings last as long as the module, which is running our caller.
    unsafe {
        let mut info: libc::Dl_info = std::mem::zeroed();
        libc::dladdr(address as *const c_void, &mut info);
        let text = |text: *const libc::c_char| (!text.is_null()).then(|| CStr::from_ptr(text));
        (text(info.dli_fname), text(info.dli_sname))
    }
}
