//! The running numbers and the clock, which all the processes of a run share through a mapped file.

use std::fs::OpenOptions;
use std::io;
use std::os::fd::AsRawFd;
use std::path::Path;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use memmap2::MmapRaw;
pub use warptape_tape::tap::Series;

/// The first word is the time at which recording began.
type Words = [AtomicU64; Series::Launch as usize + 1];

pub struct Counters(MmapRaw);

impl Counters {
    pub fn open(directory: &Path) -> io::Result<Self> {
        let path = directory.join(warptape_tape::recording::COUNTERS_FILE);
        let file = OpenOptions::new().read(true).write(true).create(true).truncate(false).open(path)?;
        // SAFETY: the call takes no pointers. It leaves what another process has written.
        match unsafe { libc::posix_fallocate(file.as_raw_fd(), 0, size_of::<Words>() as libc::off_t) } {
            0 => {}
            code => return Err(io::Error::from_raw_os_error(code)),
        }
        let counters = Self(MmapRaw::map_raw(&file)?);
        _ = counters.words()[0].compare_exchange(0, monotonic(), Relaxed, Relaxed);
        Ok(counters)
    }

    fn words(&self) -> &Words {
        // SAFETY: the mapping is aligned and at least this large, and atomics allow shared mutation.
        unsafe { &*self.0.as_ptr().cast() }
    }

    #[inline]
    pub fn next(&self, series: Series) -> u64 {
        self.words()[series as usize].fetch_add(1, Relaxed) + 1
    }

    /// Lets the next entity have `number`, unless a later one has been given out.
    pub fn give_back(&self, series: Series, number: u64) {
        _ = self.words()[series as usize].compare_exchange(number, number - 1, Relaxed, Relaxed);
    }

    /// Nanoseconds since recording began.
    #[inline]
    pub fn now(&self) -> u64 {
        monotonic().saturating_sub(self.words()[0].load(Relaxed))
    }
}

#[inline]
fn monotonic() -> u64 {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: the pointer is to a local.
    unsafe { libc::clock_gettime(libc::CLOCK_MONOTONIC, &mut time) };
    time.tv_sec as u64 * 1_000_000_000 + time.tv_nsec as u64
}
