//! The program's pointers. As the real libraries do, we test them for null and otherwise trust them, except
//! for images of code, whose sizes are their own claims.

use std::ffi::CStr;

use warptape_calls::cuda::INVALID_VALUE;

use super::{Result, require};

/// Only an entry point is given one, so what it points to is valid for the call.
#[repr(transparent)]
pub struct Ptr<T>(*mut T);

impl<T> Clone for Ptr<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Ptr<T> {}

impl<T: Copy> Ptr<T> {
    /// # Safety
    /// The program must have given the address for such a value.
    pub unsafe fn at(address: u64) -> Self {
        Self(address as *mut T)
    }

    pub fn address(self) -> u64 {
        self.0 as u64
    }

    pub fn is_null(self) -> bool {
        self.0.is_null()
    }

    pub fn check(self) -> Result<Self> {
        require(!self.is_null(), INVALID_VALUE).map(|()| self)
    }

    /// Another element of the program's array.
    pub fn nth(self, index: usize) -> Self {
        Self(if self.is_null() { self.0 } else { self.0.wrapping_add(index) })
    }

    pub fn get(self) -> Result<T> {
        // SAFETY: see the type. Any bits are a value of the types that entry points name.
        self.check().map(|_| unsafe { self.0.read_unaligned() })
    }

    pub fn set(self, value: T) -> Result {
        // SAFETY: see the type.
        self.check().map(|_| unsafe { self.0.write_unaligned(value) })
    }

    /// For a result that the program need not ask for.
    pub fn offer(self, value: T) {
        _ = self.set(value);
    }

    /// Creates nothing unless there is a place for it.
    pub fn receive(self, create: impl FnOnce() -> Result<T>) -> Result {
        self.check()?.set(create()?)
    }
}

impl Ptr<u8> {
    pub fn bytes<'a>(self, len: usize) -> Result<&'a [u8]> {
        // SAFETY: see the type.
        self.check().map(|_| unsafe { std::slice::from_raw_parts(self.0, len) })
    }

    pub fn c_string<'a>(self) -> Result<&'a [u8]> {
        // SAFETY: see the type.
        self.check().map(|_| unsafe { CStr::from_ptr(self.0.cast()) }.to_bytes())
    }

    pub fn text(self) -> Result<String> {
        self.c_string().map(|bytes| String::from_utf8_lossy(bytes).into_owned())
    }

    pub fn write(self, bytes: &[u8]) -> Result {
        // SAFETY: see the type.
        self.check().map(|_| unsafe { self.0.copy_from(bytes.as_ptr(), bytes.len()) })
    }

    /// As much of `text` as fits in `room` bytes with its NUL. Gives the length without that.
    pub fn write_text(self, text: &str, room: usize) -> Result<usize> {
        let len = text.len().min(room.checked_sub(1).ok_or(INVALID_VALUE)?);
        self.write(&[&text.as_bytes()[..len], b"\0"].concat()).map(|()| len)
    }
}

/// Nothing unless all the bytes can be read. It takes memory only for those that there are.
pub fn peek(address: u64, len: u64) -> Option<Vec<u8>> {
    const PIECE: u64 = 1 << 20;
    let mut bytes = Vec::new();
    for start in (address..address.checked_add(len)?).step_by(PIECE as usize) {
        let (done, size) = (bytes.len(), (address + len - start).min(PIECE) as usize);
        bytes.try_reserve(size).ok()?;
        bytes.resize(done + size, 0);
        let to = bytes[done..].as_mut_ptr();
        let [local, remote] =
            [to.cast(), start as *mut _].map(|iov_base| libc::iovec { iov_base, iov_len: size });
        // SAFETY: the system checks the source, and the target has room. Where a sandbox forbids the call,
        // the program is trusted.
        unsafe {
            let read = libc::process_vm_readv(libc::getpid(), &local, 1, &remote, 1, 0);
            if read < 0 && std::io::Error::last_os_error().raw_os_error() != Some(libc::EFAULT) {
                to.copy_from(start as *const u8, size);
            } else if read as usize != size {
                return None;
            }
        }
    }
    Some(bytes)
}
