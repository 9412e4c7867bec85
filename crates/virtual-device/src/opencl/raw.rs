//! A caller's pointers. Each type here has the layout of the C argument that it stands for, and only an
//! entry point's caller makes one that is not null. That caller promises what the specification asks of it:
//! a pointer that is not null is valid for as many elements as its other arguments say. So a count given to
//! a method here must be the one that the specification gives for that argument.

use std::borrow::Cow;
use std::ffi::{CStr, c_char, c_void};
use std::ptr::NonNull;

use opencl_sys::*;

use super::{Result, require};

/// An array or a value to read, or null.
#[repr(transparent)]
#[derive(Clone, Copy)]
pub struct In<T>(*const T);

impl<T: Copy> In<T> {
    pub const NULL: Self = Self(std::ptr::null());

    pub fn is_null(self) -> bool {
        self.0.is_null()
    }

    /// Nothing if the pointer is null.
    pub fn elements(self, count: usize) -> Option<impl ExactSizeIterator<Item = T>> {
        // SAFETY: the caller's promise. It does not cover alignment, which `void *` arguments lack.
        (!self.is_null()).then(|| (0..count).map(move |index| unsafe { self.0.add(index).read_unaligned() }))
    }

    pub fn get(self) -> Option<T> {
        self.elements(1)?.next()
    }

    /// A list that may be empty, in which case it must be null; otherwise `error`.
    pub fn list(self, count: cl_uint, error: cl_int) -> Result<impl Iterator<Item = T>> {
        require((count == 0) == self.is_null(), error)?;
        Ok(self.elements(count as usize).into_iter().flatten())
    }
}

impl In<u8> {
    pub fn bytes<'call>(self, len: usize) -> Option<&'call [u8]> {
        // SAFETY: the caller's promise, which holds until the entry point returns.
        (!self.is_null() && len <= isize::MAX as usize)
            .then(|| unsafe { std::slice::from_raw_parts(self.0, len) })
    }

    /// A string that ends in a zero.
    pub fn c_string<'call>(self) -> Option<&'call [u8]> {
        // SAFETY: as in `bytes`.
        (!self.is_null()).then(|| unsafe { CStr::from_ptr(self.0.cast::<c_char>()) }.to_bytes())
    }

    pub fn text<'call>(self) -> Option<Cow<'call, str>> {
        self.c_string().map(String::from_utf8_lossy)
    }

    /// For a `void *` whose size is known to be that of a `T`.
    pub fn cast<T>(self) -> In<T> {
        In(self.0.cast())
    }
}

impl In<u64> {
    /// A property list with its closing zero, or an empty one for null.
    pub fn properties(self) -> Vec<u64> {
        let mut words = self.elements(usize::MAX).into_iter().flatten();
        let mut list = Vec::new();
        while let Some(name) = words.next() {
            list.push(name);
            if name == 0 {
                break;
            }
            list.extend(words.next());
        }
        list
    }
}

/// The names and values of a property list; `repeated` if a name comes twice.
pub fn pairs(list: &[u64], repeated: cl_int) -> Result<impl Iterator<Item = (u64, u64)>> {
    let pairs = list.chunks_exact(2).map(|pair| (pair[0], pair[1]));
    let repeats = |(index, (name, _))| pairs.clone().take(index).any(|earlier| earlier.0 == name);
    require(!pairs.clone().enumerate().any(repeats), repeated)?;
    Ok(pairs)
}

/// An array or a value to write, or null if the caller does not want it.
#[repr(transparent)]
#[derive(Clone, Copy)]
pub struct Out<T>(*mut T);

impl<T: Copy> Out<T> {
    pub const NULL: Self = Self(std::ptr::null_mut());

    pub fn is_null(self) -> bool {
        self.0.is_null()
    }

    pub fn set(self, value: T) {
        self.set_all(&[value]);
    }

    pub fn set_all(self, values: &[T]) {
        if !self.is_null() {
            // SAFETY: the caller's promise; bytes need no alignment.
            unsafe {
                std::ptr::copy_nonoverlapping(
                    values.as_ptr().cast::<u8>(),
                    self.0.cast(),
                    size_of_val(values),
                )
            };
        }
    }
}

impl Out<u8> {
    /// For `CL_PROGRAM_BINARIES`, whose output is an array of places to write to.
    pub fn first_pointer(self) -> Self {
        In::<Self>(self.0.cast()).get().unwrap_or(Self::NULL)
    }
}

/// A pointer that is used after the call returns: the data of a transfer, or of a callback.
#[repr(transparent)]
#[derive(Clone, Copy, PartialEq)]
pub struct HostPtr(*mut c_void);

// SAFETY: OpenCL lets a driver use these pointers from any thread.
unsafe impl Send for HostPtr {}
// SAFETY: as above.
unsafe impl Sync for HostPtr {}

impl HostPtr {
    pub const NULL: Self = Self(std::ptr::null_mut());

    pub fn new(pointer: *mut u8) -> Self {
        Self(pointer.cast())
    }

    pub fn non_null(self) -> Option<NonNull<u8>> {
        NonNull::new(self.0.cast())
    }

    pub fn at(self, offset: usize) -> *mut u8 {
        self.0.cast::<u8>().wrapping_add(offset)
    }

    pub fn as_input(self) -> In<u8> {
        In(self.0.cast())
    }
}
