//! Asks the process's own Python, through the stable functions of CPython 3.9 and later. No Python code is run.
//!
//! That needs the interpreter's lock, which bindings let go of around most calls. Taking it back could deadlock
//! if our caller held a lock that another Python thread waits for. So either the caller knows that it holds
//! none, or a thread of our own waits for the interpreter's, and the caller waits for that one only so long.

use std::ffi::{CStr, c_char, c_int, c_void};
use std::panic::{self, AssertUnwindSafe};
use std::ptr::{self, null_mut};
use std::sync::{Arc, Mutex, OnceLock, mpsc};
use std::time::Duration;

type Object = *mut c_void;

/// Python hands its lock over within 5 ms, unless compiled code keeps it.
const PATIENCE: Duration = Duration::from_secs(2);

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
    attribute = c"PyObject_GetAttrString": fn(Object, *const c_char) -> Object;
    text = c"PyUnicode_AsUTF8": fn(Object) -> *const c_char;
    retain = c"Py_IncRef": fn(Object);
    release = c"Py_DecRef": fn(Object);
    version = c"Py_GetVersion": fn() -> *const c_char;
    modules = c"PyImport_GetModuleDict": fn() -> Object;
    entry = c"PyDict_GetItemString": fn(Object, *const c_char) -> Object;
    item = c"PyList_GetItem": fn(Object, isize) -> Object;
    number = c"PyLong_AsUnsignedLongLong": fn(Object) -> u64;
    new_tuple = c"PyTuple_New": fn(isize) -> Object;
    fill_tuple = c"PyTuple_SetItem": fn(Object, isize, Object) -> c_int;
    call = c"PyObject_CallObject": fn(Object, Object) -> Object;
}

fn symbol(name: &CStr) -> Option<Object> {
    // SAFETY: the name is a C string.
    Some(unsafe { libc::dlsym(libc::RTLD_DEFAULT, name.as_ptr()) }).filter(|address| !address.is_null())
}

#[inline]
fn api() -> Option<&'static Api> {
    static API: OnceLock<Option<Api>> = OnceLock::new();
    API.get_or_init(Api::find).as_ref()
}

/// An address in the module that holds the interpreter, if this process has one that we can read.
pub fn interpreter_address() -> Option<usize> {
    api().map(|api| api.frame as usize)
}

/// Major and minor.
pub fn version() -> Option<(u32, u32)> {
    // SAFETY: it gives a C string, at any time.
    let text = unsafe { CStr::from_ptr((api()?.version)()) }.to_str().ok()?;
    let mut numbers = text.split(|next: char| !next.is_ascii_digit()).map(str::parse);
    Some((numbers.next()?.ok()?, numbers.next()?.ok()?))
}

/// The interpreter, if it is running and is the only one: with several, the functions for the lock cannot be trusted.
#[inline]
fn running() -> Option<&'static Api> {
    // SAFETY: each call only reads a word.
    api().filter(|api| unsafe {
        (api.is_initialized)() != 0
            && (api.is_finalizing)() == 0
            && (api.first_interpreter)() == (api.main_interpreter)()
    })
}

/// The address of this thread's state, if it has one.
#[inline]
pub fn this_thread() -> Option<usize> {
    // SAFETY: the interpreter is running, and the call only reads a word.
    Some(unsafe { (running()?.this_thread)() } as usize).filter(|&state| state != 0)
}

/// Does `work` if the lock can be taken with no risk. `lock_free` says that the caller holds no lock itself.
pub fn with_safe_lock<T>(lock_free: bool, work: impl FnOnce(&Interpreter) -> T) -> Option<T> {
    let (api, thread) = (running()?, this_thread()? as Object);
    // SAFETY: the interpreter is running, and the states are this thread's and its own, which outlive this call.
    unsafe {
        let alone =
            (api.first_thread)((api.main_interpreter)()) == thread && (api.next_thread)(thread).is_null();
        (lock_free || alone || (api.holds_lock)() != 0)
            .then(|| Interpreter::visit(api, (api.take_lock)(), work))?
    }
}

type Job = Arc<Mutex<Option<Box<dyn FnOnce(&Interpreter) + Send>>>>;

/// Does `work` unless the lock cannot be had in time. The calling thread stands still while it is done.
pub fn with_lock<T: Send + 'static>(work: impl FnOnce(&Interpreter) -> T + Send + 'static) -> Option<T> {
    let (api, mut work) = (running()?, Some(work));
    let done = with_safe_lock(false, |python| work.take().map(|work| work(python)));
    let Some(work) = work else { return done? };
    let (give, result) = mpsc::channel();
    let job: Job =
        Arc::new(Mutex::new(Some(Box::new(move |python: &Interpreter| _ = give.send(work(python))))));
    let handed = Box::into_raw(Box::new((api, job.clone())));
    // SAFETY: the thread takes the box, and the two types of function differ only in allowing unwinding.
    unsafe {
        let start = std::mem::transmute::<
            extern "C-unwind" fn(Object) -> Object,
            extern "C" fn(Object) -> Object,
        >(helper);
        let mut thread = 0;
        if libc::pthread_create(&mut thread, ptr::null(), start, handed.cast()) != 0 {
            drop(Box::from_raw(handed));
            return None;
        }
        libc::pthread_detach(thread);
    }
    result.recv_timeout(PATIENCE).ok().or_else(|| {
        drop(job.lock().map(|mut job| job.take()));
        result.try_recv().ok()
    })
}

/// It is no thread of Rust's, because Python ends a thread that wants the lock at exit by unwinding it.
extern "C-unwind" fn helper(handed: Object) -> Object {
    // SAFETY: `with_lock` made the box, and nothing here has a destructor until the lock is held.
    unsafe {
        let handed = handed.cast::<(&'static Api, Job)>();
        let api = (*handed).0;
        let take = std::mem::transmute::<
            unsafe extern "C" fn() -> c_int,
            unsafe extern "C-unwind" fn() -> c_int,
        >(api.take_lock);
        let lock = take();
        let job = Box::from_raw(handed).1;
        // The mutex is held throughout, so a caller that gives up does so before the work or after it.
        Interpreter::visit(api, lock, |python| {
            _ = job.lock().map(|mut job| job.take().map(|work| work(python)))
        });
    }
    null_mut()
}

/// The interpreter, while this thread holds its lock.
pub struct Interpreter(&'static Api);

/// A reference of our own.
pub struct Value<'a>(&'a Interpreter, Object);

impl Interpreter {
    /// `lock` is what taking the lock gave. Exceptions that are under way go on as they were, and no garbage is
    /// collected, since its destructors would make calls of their own.
    unsafe fn visit<T>(api: &'static Api, lock: c_int, work: impl FnOnce(&Self) -> T) -> Option<T> {
        type Switch = unsafe extern "C" fn() -> c_int;
        static COLLECTOR: OnceLock<[Option<usize>; 2]> = OnceLock::new();
        let switches = COLLECTOR
            .get_or_init(|| [c"PyGC_Disable", c"PyGC_Enable"].map(|name| symbol(name).map(|it| it as usize)));
        // SAFETY: the caller holds the lock, and both switches have that type.
        unsafe {
            let [disable, enable] =
                switches.map(|it| it.map(|address| std::mem::transmute::<usize, Switch>(address)));
            let was_collecting = disable.is_some_and(|disable| disable() != 0);
            let [mut kind, mut value, mut trace] = [null_mut(); 3];
            (api.fetch_error)(&mut kind, &mut value, &mut trace);
            let done = panic::catch_unwind(AssertUnwindSafe(|| work(&Self(api))));
            (api.restore_error)(kind, value, trace);
            enable.filter(|_| was_collecting).map(|enable| enable());
            (api.restore_lock)(lock);
            done.ok()
        }
    }

    fn clear_error(&self) {
        // SAFETY: we hold the lock.
        unsafe { (self.0.restore_error)(null_mut(), null_mut(), null_mut()) };
    }

    /// Takes over a new reference, or a failure.
    fn own(&self, object: Object) -> Option<Value<'_>> {
        self.clear_error();
        (!object.is_null()).then(|| Value(self, object))
    }

    unsafe fn share(&self, object: Object) -> Option<Value<'_>> {
        // SAFETY: we hold the lock, and the caller's object is alive or null.
        unsafe { (self.0.retain)(object) };
        self.own(object)
    }

    pub fn none(&self) -> Option<Value<'_>> {
        // SAFETY: it is an object that lasts for ever.
        unsafe { self.share(symbol(c"_Py_NoneStruct")?) }
    }

    /// A module that has been imported.
    pub fn module(&self, name: &CStr) -> Option<Value<'_>> {
        // SAFETY: we hold the lock, and it is a borrowed reference.
        unsafe { self.share((self.0.modules)()) }?.entry(name)
    }

    /// The code and the line of each frame of a thread, innermost first.
    ///
    /// # Safety
    /// `thread` is from [`this_thread`], and that thread is standing still.
    pub unsafe fn frames(&self, thread: usize) -> impl Iterator<Item = (Value<'_>, u32)> {
        let api = self.0;
        // SAFETY: the caller's promise; we hold the lock, and each of these gives a new reference.
        unsafe {
            std::iter::successors(self.own((api.frame)(thread as Object)), move |frame| {
                self.own((api.caller)(frame.1))
            })
            .filter_map(move |frame| {
                Some((self.own((api.code)(frame.1))?, (api.line)(frame.1).max(0) as u32))
            })
        }
    }
}

/// Each method gives nothing where Python would raise an exception.
impl<'a> Value<'a> {
    fn api(&self) -> &'static Api {
        self.0.0
    }

    pub fn address(&self) -> usize {
        self.1 as usize
    }

    pub fn attribute(&self, name: &CStr) -> Option<Self> {
        // SAFETY: we hold the lock and the object, and it is a new reference.
        self.0.own(unsafe { (self.api().attribute)(self.1, name.as_ptr()) })
    }

    /// Of a dictionary.
    pub fn entry(&self, key: &CStr) -> Option<Self> {
        // SAFETY: we hold the lock and the object, and it is a borrowed reference.
        unsafe { self.0.share((self.api().entry)(self.1, key.as_ptr())) }
    }

    /// Of a list.
    pub fn items(self) -> impl Iterator<Item = Value<'a>> {
        // SAFETY: as for `entry`.
        (0..).map_while(move |index| unsafe { self.0.share((self.api().item)(self.1, index)) })
    }

    pub fn number(&self) -> Option<u64> {
        // SAFETY: we hold the lock and the object.
        let number = unsafe { (self.api().number)(self.1) };
        self.0.clear_error();
        Some(number).filter(|&number| number != u64::MAX)
    }

    pub fn text(&self) -> Option<String> {
        // SAFETY: we hold the lock and the object, whose text lasts as long as it does.
        let text = unsafe {
            Some((self.api().text)(self.1)).filter(|it| !it.is_null()).map(|it| CStr::from_ptr(it))
        };
        self.0.clear_error();
        Some(text?.to_string_lossy().into_owned())
    }

    pub fn call(&self, argument: Option<Self>) -> Option<Self> {
        let api = self.api();
        // SAFETY: we hold the lock and the objects. The tuple takes over a reference, and the others are new.
        unsafe {
            let tuple = self.0.own((api.new_tuple)(argument.is_some().into()))?;
            argument.map(|it| (api.fill_tuple)(tuple.1, 0, std::mem::ManuallyDrop::new(it).1));
            self.0.own((api.call)(self.1, tuple.1))
        }
    }
}

impl Drop for Value<'_> {
    fn drop(&mut self) {
        // SAFETY: we hold the lock and this reference.
        unsafe { (self.api().release)(self.1) };
    }
}
