//! Reads what a program's arguments point to. A platform refuses a wrong size or count without reading, so a
//! program that passes one runs on, and must do so under the recorder too.

use std::ffi::{CStr, c_char};
use std::io;

/// More than any call's list or value.
const MAX_BYTES: usize = 1 << 20;

/// Any bits are a value of it.
pub trait Plain: Copy {}
impl Plain for u8 {}
impl Plain for u16 {}
impl Plain for u32 {}
impl Plain for u64 {}
impl Plain for usize {}
impl<T> Plain for *mut T {}
impl<T> Plain for *const T {}
impl Plain for opencl_sys::cl_image_format {}
impl Plain for opencl_sys::cl_image_desc {}

/// `count` values, or none if they cannot all be read.
pub fn list<T: Plain>(from: *const T, count: usize) -> Vec<T> {
    let bytes = count.saturating_mul(size_of::<T>());
    if from.is_null() || bytes == 0 || bytes > MAX_BYTES {
        return Vec::new();
    }
    let mut values = Vec::<T>::with_capacity(count);
    let local = libc::iovec { iov_base: values.as_mut_ptr().cast(), iov_len: bytes };
    let remote = libc::iovec { iov_base: from.cast_mut().cast(), iov_len: bytes };
    // SAFETY: the kernel checks the source, and the target has room. Where a sandbox forbids the call, we rely
    // on the program to keep the API's contract, as its platform does.
    unsafe {
        let read = libc::process_vm_readv(libc::getpid(), &local, 1, &remote, 1, 0);
        if read < 0 && io::Error::last_os_error().raw_os_error() != Some(libc::EFAULT) {
            from.cast::<u8>().copy_to_nonoverlapping(values.as_mut_ptr().cast(), bytes);
        } else if read as usize != bytes {
            return values;
        }
        values.set_len(count);
    }
    values
}

pub fn one<T: Plain>(from: *const T) -> Option<T> {
    list(from, 1).pop()
}

/// The bytes of a C string; none for a null pointer.
pub fn c_bytes(from: *const c_char) -> Vec<u8> {
    // A piece ends on a multiple of this, so it never reaches into a page that the string does not.
    const PIECE: usize = 256;
    let mut bytes = Vec::new();
    while bytes.len() < MAX_BYTES {
        let at = from.wrapping_add(bytes.len());
        let piece = list(at.cast::<u8>(), PIECE - at.addr() % PIECE);
        match CStr::from_bytes_until_nul(&piece) {
            Ok(last) => return [&bytes, last.to_bytes()].concat(),
            Err(_) if piece.is_empty() => break,
            Err(_) => bytes.extend(piece),
        }
    }
    bytes
}

pub fn text(from: *const c_char) -> String {
    String::from_utf8_lossy(&c_bytes(from)).into_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn unreadable_memory_gives_nothing() {
        assert_eq!(list([7u32, 8].as_ptr(), 2), [7, 8]);
        assert!(list(std::ptr::without_provenance::<u32>(64), 2).is_empty());
        assert!(list([7u32].as_ptr(), usize::MAX).is_empty());
        assert_eq!(text(std::ptr::null()), "");
    }

    #[test]
    fn a_long_string_is_read_whole() {
        let long = std::ffi::CString::new("-D A ".repeat(300)).unwrap();
        assert_eq!(c_bytes(long.as_ptr()), long.as_bytes());
    }
}
