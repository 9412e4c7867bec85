//! The functions of `warptape_helper.h`. They print through C's streams, so their lines keep their place among
//! the program's own.

use std::borrow::Cow;
use std::ffi::{CStr, c_char, c_int, c_uint, c_void};
use std::panic::{AssertUnwindSafe, catch_unwind};

use crate::memory::Place;
use crate::{Element, Error, Memory, text};

unsafe extern "C" {
    static mut stdout: *mut libc::FILE;
    static mut stderr: *mut libc::FILE;
    fn flockfile(file: *mut libc::FILE);
    fn funlockfile(file: *mut libc::FILE);
}

fn write(text: &str, is_error: bool) {
    // SAFETY: these are the C library's streams. The lock of stdout serves both, which may be one terminal.
    unsafe {
        let (turn, to) = (stdout, if is_error { stderr } else { stdout });
        flockfile(turn);
        libc::fflush(turn);
        libc::fwrite(text.as_ptr().cast(), 1, text.len(), to);
        libc::fflush(to);
        funlockfile(turn);
    }
}

pub fn complain(error: &Error) {
    write(&format!("warptape: {error}\n"), true);
}

fn status(work: impl FnOnce() -> Result<(), Error>) -> c_int {
    let panicked = |_| Err(Error::Device("the helper library has a bug".into()));
    match catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(panicked).inspect_err(complain) {
        Ok(()) => 0,
        Err(Error::Mismatch(_)) => 1,
        Err(Error::Argument(_)) => 2,
        Err(Error::Device(_)) => 3,
    }
}

/// A C string that the caller keeps alive, or null.
#[repr(transparent)]
struct Text(*const c_char);

impl Text {
    fn get(&self) -> Cow<'_, str> {
        // SAFETY: only callers of the functions below make one.
        if self.0.is_null() { "".into() } else { unsafe { CStr::from_ptr(self.0) }.to_string_lossy() }
    }
}

/// `warptape_memory`, whose pointers the caller answers for.
#[repr(C)]
struct Given {
    kind: c_int,
    queue: *mut c_void,
    handle: *mut c_void,
    offset: usize,
}

fn element(code: c_int) -> Result<Element, Error> {
    let known = Element::ALL.into_iter().find(|&it| it as c_int == code);
    known.ok_or_else(|| Error::Argument(format!("{code} is not a warptape_type")))
}

impl Given {
    fn memory(&self, element: Element, count: usize) -> Result<Memory<'_>, Error> {
        let Self { queue, handle, offset, .. } = *self;
        let bytes = count.checked_mul(element.size()).and_then(|len| len.checked_add(offset));
        let place = match (self.kind, bytes.filter(|&bytes| isize::try_from(bytes).is_ok())) {
            (_, None) => return Err(Error::Argument(format!("no memory holds {count} of {element}"))),
            _ if count == 0 && handle.is_null() => Place::Host(&[]),
            _ if handle.is_null() => return Err(Error::Argument("the memory is null".into())),
            // SAFETY: C has no sizes to check on the host, so the caller's count must hold.
            (0, Some(bytes)) => Place::Host(unsafe { std::slice::from_raw_parts(handle.cast(), bytes) }),
            (1, _) => Place::OpenCl { queue, buffer: handle },
            (2, _) => Place::Cuda { stream: queue, address: handle.addr() as u64 },
            _ => return Err(Error::Argument("the memory is of no known kind".into())),
        };
        Ok(Memory { place, element, offset })
    }
}

macro_rules! exports {
    ($($name:ident($($arg:ident: $type:ty),*) $(-> $result:ty)? = $body:expr;)*) => {$(
        #[unsafe(no_mangle)]
        extern "C" fn $name($($arg: $type),*) $(-> $result)? {
            $body
        }
    )*};
}

exports! {
    warptape_setup(flags: c_uint) = crate::setup(flags & 1 != 0);
    warptape_teardown() = crate::teardown();
    warptape_message(words: Text) = write(&text::message(&words.get()), false);
    warptape_trace_info(words: Text) = write(&text::trace(&words.get()), false);
    warptape_trace_error(words: Text) = write(&text::trace(&words.get()), true);
    warptape_begin(words: Text) = crate::begin(&words.get());
    warptape_end(words: Text) = crate::end(&words.get());
    warptape_label(given: Given, name: Text) =
        _ = given.memory(Element::U8, 0).map(|memory| crate::label(memory, &name.get()));
    warptape_pool_allocated(block: *const c_void, bytes: usize) = crate::pool_allocated(block.addr() as u64, bytes as u64);
    warptape_pool_freed(block: *const c_void) = crate::pool_freed(block.addr() as u64);
}

#[unsafe(no_mangle)]
extern "C" fn warptape_print(label: Text, given: Given, code: c_int, rows: usize, columns: usize) -> c_int {
    status(|| {
        let memory = given.memory(element(code)?, rows.saturating_mul(columns))?;
        text::matrix(&label.get(), memory, rows, columns).map(|text| write(&text, false))
    })
}

#[unsafe(no_mangle)]
extern "C" fn warptape_checksum(
    given: Given,
    code: c_int,
    count: usize,
    value: *mut c_void,
    value_code: c_int,
    tolerance: f64,
    file: Text,
    line: c_int,
) -> c_int {
    status(|| {
        let (value, of_value) =
            (Given { kind: 0, queue: value, handle: value, offset: 0 }, element(value_code)?);
        let value = of_value.read(&value.memory(of_value, 1)?.read(1)?);
        let tolerance = Some(tolerance).filter(|&it| it != -1.0);
        text::checksum(
            given.memory(element(code)?, count)?,
            count,
            value,
            tolerance,
            (&file.get(), line as u32),
        )
    })
}
