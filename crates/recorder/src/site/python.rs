//! Reads the calling thread's Python stack, through the stable functions of CPython 3.9 and later.
//!
//! That needs the interpreter's lock, which bindings let go of around most calls. Taking it back could
//! deadlock if our caller held a lock that another Python thread waits for, so it is taken only where that
//! cannot be. Otherwise the site has its native frames alone.

use std::ffi::{CStr, c_char, c_int, c_void};
use std::path::Path;
use std::ptr::null_mut;
use std::sync::OnceLock;

use warptape_calls::{Frame, Language};

use super::{MAX_DEPTH, source};

type Object = *mut c_void;

#[derive(Hash)]
pub struct Place {
    file: String,
    function: String,
    line: u32,
}

impl Place {
    pub fn into_frame(self) -> Frame {
        Frame {
            language: Language::Python,
            function: Some(self.function),
            line: Some(source::line(Path::new(&self.file), self.line, 0)),
            ..Frame::default()
        }
    }
}

macro_rules! api {
    ($($field:ident = $($name:literal)|+: fn($($arg:ty),*) $(-> $result:ty)?;)*) => {
        struct Api {
            $($field: unsafe extern "C" fn($($arg),*) $(-> $result)?,)*
        }

        impl Api {
            fn find() -> Option<Self> {
                // SAFETY: these are the signatures that CPython documents.
                Some(unsafe { Self { $($field: std::mem::transmute::<Object, unsafe extern "C" fn($($arg),*) $(-> $result)?>(
                    [$($name),+].into_iter().find_map(symbol)?
                ),)* } })
            }
        }
    };
}

api! {
    is_initialized = c"Py_IsInitialized": fn() -> c_int;
    is_finalizing = c"Py_IsFinalizing" | c"_Py_IsFinalizing": fn() -> c_int;
    this_thread = c"PyGILState_GetThisThreadState": fn() -> Object;
    next_thread = c"PyThreadState_Next": fn(Object) -> Object;
    main_interpreter = c"PyInterpreterState_Main": fn() -> Object;
    first_interpreter = c"PyInterpreterState_Head": fn() -> Object;
    first_thread = c"PyInterpreterState_ThreadHead": fn(Object) -> Object;
    holds_lock = c"PyGILState_Check": fn() -> c_int;
    take_lock = c"PyGILState_Ensure": fn() -> c_int;
    restore_lock = c"PyGILState_Release": fn(c_int);
    fetch_error = c"PyErr_Fetch": fn(*mut Object, *mut Object, *mut Object);
    restore_error = c"PyErr_Restore": fn(Object, Object, Object);
    frame = c"PyThreadState_GetFrame": fn(Object) -> Object;
    caller = c"PyFrame_GetBack": fn(Object) -> Object;
    code = c"PyFrame_GetCode": fn(Object) -> Object;
    line = c"PyFrame_GetLineNumber": fn(Object) -> c_int;
    attribute = c"PyObject_GetAttr": fn(Object, Object) -> Object;
    intern = c"PyUnicode_InternFromString": fn(*const c_char) -> Object;
    text = c"PyUnicode_AsUTF8": fn(Object) -> *const c_char;
    release = c"Py_DecRef": fn(Object);
}

fn symbol(name: &CStr) -> Option<Object> {
    // SAFETY: the name is a C string.
    Some(unsafe { libc::dlsym(libc::RTLD_DEFAULT, name.as_ptr()) }).filter(|address| !address.is_null())
}

fn api() -> Option<&'static Api> {
    static API: OnceLock<Option<Api>> = OnceLock::new();
    API.get_or_init(Api::find).as_ref()
}

/// An address in the module that holds the interpreter, if this process has one that we can read.
pub fn interpreter_address() -> Option<usize> {
    api().map(|api| api.frame as usize)
}

/// Innermost first. `lock_free` says that the native frames below Python hold no lock.
pub fn stack(lock_free: bool) -> Vec<Place> {
    let Some(api) = api() else { return Vec::new() };
    // SAFETY: the interpreter is running, this thread is one of its own, and `read` is called with its lock.
    // The calls before that only read a word each, and are given no state but this thread's and the main
    // interpreter's, which outlive this call.
    unsafe {
        if (api.is_initialized)() == 0 || (api.is_finalizing)() != 0 {
            return Vec::new();
        }
        let (thread, main) = ((api.this_thread)(), (api.main_interpreter)());
        // With several interpreters, the functions for the lock cannot be trusted.
        if thread.is_null() || (api.first_interpreter)() != main {
            return Vec::new();
        }
        let alone = (api.first_thread)(main) == thread && (api.next_thread)(thread).is_null();
        if !(lock_free || alone || (api.holds_lock)() != 0) {
            return Vec::new();
        }
        let lock = (api.take_lock)();
        let places = api.read(thread);
        (api.restore_lock)(lock);
        places
    }
}

impl Api {
    unsafe fn read(&self, thread: Object) -> Vec<Place> {
        let mut places = Vec::new();
        // SAFETY: the caller holds the interpreter's lock. Each new reference is checked, and released once.
        unsafe {
            // Objects are released while exceptions unwind, and those must go on as they were.
            let [mut kind, mut value, mut trace] = [null_mut(); 3];
            (self.fetch_error)(&mut kind, &mut value, &mut trace);
            let names = [c"co_filename", c"co_name"].map(|name| (self.intern)(name.as_ptr()));
            let mut frame = (self.frame)(thread);
            while !frame.is_null() && places.len() < MAX_DEPTH && !names.contains(&null_mut()) {
                let code = (self.code)(frame);
                let [file, function] = names.map(|name| {
                    let value = (self.attribute)(code, name);
                    let text = if value.is_null() { std::ptr::null() } else { (self.text)(value) };
                    let text = (!text.is_null()).then(|| CStr::from_ptr(text).to_string_lossy().into_owned());
                    (self.release)(value);
                    (self.restore_error)(null_mut(), null_mut(), null_mut());
                    text.unwrap_or_default()
                });
                places.push(Place { file, function, line: (self.line)(frame).max(0) as u32 });
                let caller = (self.caller)(frame);
                [code, std::mem::replace(&mut frame, caller)]
                    .into_iter()
                    .for_each(|done| (self.release)(done));
            }
            names.into_iter().chain([frame]).for_each(|done| (self.release)(done));
            (self.restore_error)(kind, value, trace);
        }
        places
    }
}
