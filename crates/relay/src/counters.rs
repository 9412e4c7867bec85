//! The memory that the command shares with every process. It takes no lock, since any of them may die at
//! any moment.

use std::fs::{self, OpenOptions};
use std::io;
use std::ops::Deref;
use std::path::Path;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicU8, AtomicU64};
use std::thread::sleep;
use std::time::Duration;

use memmap2::MmapRaw;

/// The most different findings and other messages of one run.
pub const MAX_DISTINCT: u64 = 10_000;
/// Enough more than [`MAX_DISTINCT`] that probes stay short.
const SLOTS: usize = 16_384;
const NAME_BYTES: usize = 64;

#[repr(C)]
pub struct Counters {
    /// A bit for each [`crate::Library`].
    pub loaded: AtomicU64,
    pub launches: AtomicU64,
    /// Sightings that are in no line of the log, and how many of them were errors.
    pub lost: AtomicU64,
    pub lost_errors: AtomicU64,
    /// Not 0 while the command has a progress bar on the terminal.
    pub bar_shown: AtomicU64,
    distinct: AtomicU64,
    running: SharedProgress,
    slots: [Slot; SLOTS],
}

#[repr(C)]
struct Slot {
    fingerprint: AtomicU64,
    count: AtomicU64,
}

/// A reader may see parts of two launches, which costs one frame of a progress bar.
#[repr(C)]
struct SharedProgress {
    launch: AtomicU64,
    groups_done: AtomicU64,
    /// 0 while no long launch runs.
    groups: AtomicU64,
    kernel: [AtomicU8; NAME_BYTES],
}

/// How far a long launch has come.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Progress {
    /// Cut to 64 bytes.
    pub kernel: String,
    pub launch: u64,
    pub groups_done: u64,
    pub groups: u64,
}

impl Counters {
    fn probe(&self, fingerprint: u64) -> impl Iterator<Item = &Slot> {
        let (before, after) = self.slots.split_at(fingerprint as usize % SLOTS);
        after.iter().chain(before)
    }

    /// The counter of a message that is in the log.
    pub fn find(&self, fingerprint: u64) -> Option<&AtomicU64> {
        self.probe(fingerprint)
            .map(|slot| (slot.fingerprint.load(Relaxed), &slot.count))
            .take_while(|&(held, _)| held != 0)
            .find_map(|(held, count)| (held == fingerprint).then_some(count))
    }

    pub fn has_room(&self) -> bool {
        self.distinct.load(Relaxed) < MAX_DISTINCT
    }

    /// The counter of a message that has just been put in the log, by this thread and perhaps by others.
    pub fn claim(&self, fingerprint: u64) -> Option<&AtomicU64> {
        self.probe(fingerprint).find_map(|slot| {
            match slot.fingerprint.compare_exchange(0, fingerprint, Relaxed, Relaxed) {
                Ok(_) => {
                    self.distinct.fetch_add(1, Relaxed);
                    Some(&slot.count)
                }
                Err(held) => (held == fingerprint).then_some(&slot.count),
            }
        })
    }

    pub fn set_progress(&self, kernel: &str, launch: u64, groups_done: u64, groups: u64) {
        let padded = kernel.bytes().chain(std::iter::repeat(0));
        self.running.kernel.iter().zip(padded).for_each(|(shared, byte)| shared.store(byte, Relaxed));
        self.running.launch.store(launch, Relaxed);
        self.running.groups_done.store(groups_done, Relaxed);
        self.running.groups.store(groups, Relaxed);
    }

    /// Gives the command a moment to take its bar off the terminal, which the program may write to next.
    pub fn clear_progress(&self) {
        self.running.groups.store(0, SeqCst);
        (0..40)
            .take_while(|_| self.bar_shown.load(SeqCst) != 0)
            .for_each(|_| sleep(Duration::from_millis(5)));
    }

    pub fn progress(&self) -> Option<Progress> {
        let groups = self.running.groups.load(SeqCst);
        let name: Vec<u8> =
            self.running.kernel.iter().map(|byte| byte.load(Relaxed)).take_while(|&byte| byte != 0).collect();
        (groups > 0).then(|| Progress {
            kernel: String::from_utf8_lossy(&name).into_owned(),
            launch: self.running.launch.load(Relaxed),
            groups_done: self.running.groups_done.load(Relaxed).min(groups),
            groups,
        })
    }
}

pub struct Mapped(MmapRaw);

impl Mapped {
    pub fn create(path: &Path) -> io::Result<Self> {
        // Written out, because touching a hole in a sparse file on a full disk raises SIGBUS.
        fs::write(path, vec![0; size_of::<Counters>()])?;
        Self::open(path)
    }

    pub fn open(path: &Path) -> io::Result<Self> {
        let map = MmapRaw::map_raw(&OpenOptions::new().read(true).write(true).open(path)?)?;
        if map.len() != size_of::<Counters>() {
            return Err(io::Error::other("the counters are those of another version of warptape"));
        }
        Ok(Self(map))
    }
}

impl Deref for Mapped {
    type Target = Counters;

    fn deref(&self) -> &Counters {
        // SAFETY: the mapping is page-aligned and of the right size, and `Counters` is all atomics, for which
        // any bytes and any concurrent writes are valid.
        unsafe { &*self.0.as_ptr().cast() }
    }
}
