//! A mutex in memory that several processes share, any of which may be killed while it holds it.

use std::cell::UnsafeCell;
use std::io;
use std::mem::MaybeUninit;

#[repr(C)]
pub struct SharedMutex(UnsafeCell<libc::pthread_mutex_t>);

pub struct Held<'a> {
    mutex: &'a SharedMutex,
    /// The last holder died, and may have left its work half done.
    pub is_inherited: bool,
}

impl SharedMutex {
    /// # Safety
    /// Nobody else knows of the mutex yet, and it does not move from now on.
    pub unsafe fn start(&self) -> io::Result<()> {
        let mut attributes = MaybeUninit::uninit();
        // SAFETY: the attributes are initialised first, and the caller's promise.
        let code = unsafe {
            libc::pthread_mutexattr_init(attributes.as_mut_ptr());
            libc::pthread_mutexattr_setpshared(attributes.as_mut_ptr(), libc::PTHREAD_PROCESS_SHARED);
            libc::pthread_mutexattr_setrobust(attributes.as_mut_ptr(), libc::PTHREAD_MUTEX_ROBUST);
            // A signal handler that comes back in gets an error, and not a deadlock.
            libc::pthread_mutexattr_settype(attributes.as_mut_ptr(), libc::PTHREAD_MUTEX_ERRORCHECK);
            libc::pthread_mutex_init(self.0.get(), attributes.as_ptr())
        };
        if code == 0 { Ok(()) } else { Err(io::Error::from_raw_os_error(code)) }
    }

    /// The error is the system's code.
    #[inline]
    pub fn lock(&self) -> Result<Held<'_>, i32> {
        // SAFETY: its maker has started the mutex, and only its holder marks it as consistent.
        unsafe {
            match libc::pthread_mutex_lock(self.0.get()) {
                0 => Ok(Held { mutex: self, is_inherited: false }),
                libc::EOWNERDEAD => {
                    libc::pthread_mutex_consistent(self.0.get());
                    Ok(Held { mutex: self, is_inherited: true })
                }
                code => Err(code),
            }
        }
    }
}

impl Drop for Held<'_> {
    #[inline]
    fn drop(&mut self) {
        // SAFETY: this thread holds the mutex.
        unsafe { libc::pthread_mutex_unlock(self.mutex.0.get()) };
    }
}
