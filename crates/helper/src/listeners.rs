//! Finds warptape's libraries in this process. They may have been opened locally, and at any time.

use std::cell::RefCell;
use std::ffi::{CStr, CString, c_int, c_void};

use warptape_calls::{ANNOTATE, Annotate};

#[derive(Default)]
struct Known {
    /// How many libraries had been loaded when they were looked for.
    loads: u64,
    /// Their libraries are held open.
    listeners: Vec<Annotate>,
}

pub fn tell(kind: u32, handle: u64, size: u64, text: &str) {
    // Each thread has its own, so that there is no lock for a fork to catch.
    thread_local!(static KNOWN: RefCell<Known> = RefCell::default());
    let cached = KNOWN.try_with(|known| Some(known.try_borrow_mut().ok()?.refresh()));
    let listeners = cached.ok().flatten().unwrap_or_else(|| Known::default().refresh());
    if !listeners.is_empty() {
        let text = CString::new(text.replace('\0', "\\0")).unwrap_or_default();
        // SAFETY: the function takes any numbers and a C string.
        listeners.iter().for_each(|annotate| unsafe { annotate(kind, handle, size, text.as_ptr()) });
    }
}

struct Search {
    loads: u64,
    /// None if nothing has been loaded since.
    paths: Option<Vec<CString>>,
}

unsafe extern "C" fn visit(info: *mut libc::dl_phdr_info, _: usize, search: *mut c_void) -> c_int {
    // SAFETY: the dynamic linker describes a library, and `refresh` passed the search.
    let (loads, path, search) =
        unsafe { ((*info).dlpi_adds, CStr::from_ptr((*info).dlpi_name), &mut *search.cast::<Search>()) };
    if search.paths.is_none() && std::mem::replace(&mut search.loads, loads) == loads {
        return 1;
    }
    let name = path.to_bytes().rsplit(|&byte| byte == b'/').next().unwrap_or_default();
    let is_candidate = name.starts_with(b"libwarptape") || name.starts_with(b"libcuda");
    search.paths.get_or_insert_default().extend(is_candidate.then(|| path.to_owned()));
    0
}

impl Known {
    fn refresh(&mut self) -> Vec<Annotate> {
        let mut search = Search { loads: self.loads, paths: None };
        // SAFETY: `visit` takes this search, nothing new is loaded, and a function of this name has this type.
        unsafe {
            libc::dl_iterate_phdr(Some(visit), (&raw mut search).cast());
            self.loads = search.loads;
            for path in search.paths.into_iter().flatten() {
                let library = libc::dlopen(path.as_ptr(), libc::RTLD_LAZY | libc::RTLD_NOLOAD);
                let found = if library.is_null() { library } else { libc::dlsym(library, ANNOTATE.as_ptr()) };
                if !found.is_null() && self.listeners.iter().all(|&known| known as *mut c_void != found) {
                    self.listeners.push(std::mem::transmute::<*mut c_void, Annotate>(found));
                }
            }
        }
        self.listeners.clone()
    }
}
