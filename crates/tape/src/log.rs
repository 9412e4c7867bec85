//! Appends whole records to a file that several processes share, any of which may be killed at any moment.
//!
//! They share a page of memory with a robust mutex and the file's committed length. Bytes past that length
//! are a record that its writer did not finish, and whoever takes the mutex next cuts them off.
//!
//! Records that need not be in the file at once go through a [`Queue`], which is emptied before anything else is written.

use std::cell::UnsafeCell;
use std::fs::{File, OpenOptions};
use std::io;
use std::mem::{self, ManuallyDrop};
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicI32, AtomicU64};

use memmap2::{MmapOptions, MmapRaw};

use crate::frame::Frame;
use crate::mutex::{Held, SharedMutex};
use crate::queue::{Positions, Queue};

/// Why a record was not written.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum WriteError {
    /// Calls are still taken.
    #[error("the tape has reached its size limit")]
    NoRoomForMemory,
    #[error("a record is larger than the format allows")]
    Oversized,
    /// Nothing more is taken, from any process.
    #[error("{0}")]
    Closed(Refusal),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Refusal {
    #[error("the tape has been sealed")]
    Sealed,
    #[error("the tape has reached its size limit")]
    SizeLimit,
    #[error("{}", io::Error::from_raw_os_error(*.0))]
    System(i32),
}

impl Refusal {
    fn code(self) -> i32 {
        match self {
            Self::Sealed => -1,
            Self::SizeLimit => -2,
            Self::System(code) => code,
        }
    }

    fn from_code(code: i32) -> Option<Self> {
        match code {
            0 => None,
            -1 => Some(Self::Sealed),
            -2 => Some(Self::SizeLimit),
            _ => Some(Self::System(code)),
        }
    }
}

/// Memory may take all but this part of a size limit, which leaves room to go on listing calls.
const CALLS_SHARE: u64 = 8;

/// What a training step lists in some tens of milliseconds.
const QUEUE_BYTES: usize = 2 << 20;

/// The queue's ring follows it.
#[repr(C)]
struct Shared {
    mutex: SharedMutex,
    queue: Positions,
    /// The file's end and the queue's start after the latest emptying. A writer can die between setting the two.
    emptied: [AtomicU64; 2],
    end: AtomicU64,
    limit: AtomicU64,
    /// The file's device and inode.
    identity: [AtomicU64; 2],
    refusal: AtomicI32,
    memory_full: AtomicBool,
}

pub struct Log {
    page: MmapRaw,
    /// Used under the shared mutex only. It is never closed blindly: the program that we live in may have
    /// closed it, and its number may be one of the program's files by now.
    file: UnsafeCell<ManuallyDrop<File>>,
    /// Where the file may be found again.
    paths: Vec<PathBuf>,
}

// SAFETY: `file` is reached only through `Guard`, which holds the shared mutex.
unsafe impl Sync for Log {}

impl Log {
    /// Starts a log in an empty file. Other processes can join it if it is given a file to share, `control`.
    pub fn create(file: File, control: Option<&Path>, limit: u64) -> io::Result<Self> {
        let page = match control {
            Some(path) => {
                // Written out, because touching a hole on a full disk raises SIGBUS.
                let write = |ring| std::fs::write(path, vec![0; size_of::<Shared>() + ring]);
                // The queue only saves time, so it gives way where room is short.
                if process_file_limit() != u64::MAX || write(QUEUE_BYTES).is_err() {
                    write(0)?;
                }
                map(path)?
            }
            None => MmapOptions::new().len(size_of::<Shared>()).map_anon()?.into(),
        };
        let identity = identity(&file)?;
        let log = Self { page, file: UnsafeCell::new(ManuallyDrop::new(file)), paths: Vec::new() };
        let shared = log.shared();
        shared.limit.store(limit, Relaxed);
        shared.identity.iter().zip(identity).for_each(|(shared, own)| shared.store(own, Relaxed));
        // SAFETY: nobody else knows of the page yet, and it stays mapped.
        unsafe { shared.mutex.start().and(shared.queue.adding.start())? };
        Ok(log)
    }

    /// Joins the log whose file is at one of `paths`.
    pub fn join(paths: Vec<PathBuf>, control: &Path) -> io::Result<Self> {
        let page = map(control)?;
        let file = find(&paths, shared(&page))?;
        Ok(Self { page, file: UnsafeCell::new(ManuallyDrop::new(file)), paths })
    }

    fn shared(&self) -> &Shared {
        shared(&self.page)
    }

    pub fn end(&self) -> u64 {
        self.shared().end.load(Relaxed)
    }

    pub fn refusal(&self) -> Option<Refusal> {
        Refusal::from_code(self.shared().refusal.load(Relaxed))
    }

    pub fn memory_full(&self) -> bool {
        self.shared().memory_full.load(Relaxed)
    }

    fn queue(&self) -> Queue<'_> {
        let start = size_of::<Shared>();
        // SAFETY: the rest of the mapping is the ring.
        unsafe {
            Queue::new(&self.shared().queue, self.page.as_mut_ptr().add(start), self.page.len() - start)
        }
    }

    /// Queues a record that is not memory, if there is room. Whoever writes it out completes its frame.
    #[inline(always)]
    pub fn enqueue(&self, record: &[u8]) -> bool {
        let limit = self.shared().limit.load(Relaxed);
        // Near the limit, each record is measured against it.
        let room = (limit - limit / CALLS_SHARE).saturating_sub(self.end());
        self.refusal().is_none() && self.queue().add(record, room)
    }

    /// Writes what waits in the queue. A failure closes the log.
    pub fn catch_up(&self) {
        if !self.queue().waiting().is_empty() {
            _ = self.lock().map(|mut guard| guard.empty_queue());
        }
    }

    pub fn lock(&self) -> Result<Guard<'_>, WriteError> {
        let shared = self.shared();
        let held = shared.mutex.lock().map_err(|code| WriteError::Closed(Refusal::System(code)))?;
        let mut guard = Guard(self, held);
        if guard.1.is_inherited {
            let [end, taken] = &shared.emptied;
            if end.swap(0, SeqCst) == guard.end() {
                self.queue().release(taken.load(SeqCst));
            }
            guard.cut_back();
        }
        Ok(guard)
    }
}

impl Drop for Log {
    fn drop(&mut self) {
        if is_ours(self.file.get_mut(), shared(&self.page)) {
            // SAFETY: the file is not used again.
            unsafe { ManuallyDrop::drop(self.file.get_mut()) }
        }
    }
}

pub struct Guard<'a>(&'a Log, Held<'a>);

impl Guard<'_> {
    pub fn file(&mut self) -> io::Result<&File> {
        // SAFETY: the mutex is held, and is not recursive, so this is the only reference.
        let file = unsafe { &mut *self.0.file.get() };
        if !is_ours(file, self.0.shared()) {
            *file = ManuallyDrop::new(find(&self.0.paths, self.0.shared())?);
        }
        Ok(file)
    }

    pub fn end(&self) -> u64 {
        self.0.end()
    }

    /// Returns the record's offset. After a failure, nothing more is taken: a gap would make the rest lie.
    pub fn append(&mut self, record: &[u8], is_memory: bool) -> Result<u64, WriteError> {
        let shared = self.0.shared();
        self.empty_queue();
        if let Some(refusal) = self.0.refusal() {
            return Err(WriteError::Closed(refusal));
        }
        let limit = shared.limit.load(Relaxed);
        if is_memory && self.end() + record.len() as u64 > limit - limit / CALLS_SHARE {
            shared.memory_full.store(true, Relaxed);
            return Err(WriteError::NoRoomForMemory);
        }
        self.write(record).map_err(|refusal| {
            self.close(refusal);
            WriteError::Closed(refusal)
        })
    }

    /// A failure closes the log, and what waits in the queue of a closed log is dropped.
    pub fn empty_queue(&mut self) {
        let (queue, [end, taken]) = (self.0.queue(), &self.0.shared().emptied);
        let waiting = queue.waiting();
        if waiting.is_empty() {
            return;
        } else if self.0.refusal().is_none() {
            end.store(self.end() + (waiting.end - waiting.start), SeqCst);
            taken.store(waiting.end, SeqCst);
            // SAFETY: only the holder of the mutex releases what waits.
            let mut records = unsafe { queue.bytes(waiting.clone()) }.concat();
            Frame::complete(&mut records);
            if let Err(refusal) = self.write(&records) {
                self.close(refusal);
            }
        }
        queue.release(waiting.end);
    }

    /// Appends even to a log that is closed.
    pub fn write(&mut self, records: &[u8]) -> Result<u64, Refusal> {
        let (at, end) = (self.end(), self.end() + records.len() as u64);
        if end > self.0.shared().limit.load(Relaxed) {
            return Err(Refusal::SizeLimit);
        } else if end > process_file_limit() {
            // The write would raise SIGXFSZ, which kills the program.
            return Err(Refusal::System(libc::EFBIG));
        }
        if let Err(error) = self.file().and_then(|file| file.write_all_at(records, at)) {
            self.cut_back();
            return Err(Refusal::System(error.raw_os_error().unwrap_or(libc::EIO)));
        }
        self.0.shared().end.store(end, SeqCst);
        Ok(at)
    }

    /// The first reason stays.
    pub fn close(&mut self, refusal: Refusal) {
        _ = self.0.shared().refusal.compare_exchange(0, refusal.code(), Relaxed, Relaxed);
    }

    pub fn cut_back(&mut self) {
        let end = self.end();
        // If this fails too, readers still stop at the last whole record.
        _ = self.file().and_then(|file| file.set_len(end));
    }
}

fn map(path: &Path) -> io::Result<MmapRaw> {
    let page = MmapRaw::map_raw(&OpenOptions::new().read(true).write(true).open(path)?)?;
    if page.len() >= size_of::<Shared>() { Ok(page) } else { Err(io::ErrorKind::InvalidData.into()) }
}

fn shared(page: &MmapRaw) -> &Shared {
    // SAFETY: the mapping is aligned and large enough, and every field allows shared mutation.
    unsafe { &*page.as_ptr().cast() }
}

fn identity(file: &File) -> io::Result<[u64; 2]> {
    file.metadata().map(|status| [status.dev(), status.ino()])
}

fn is_ours(file: &File, shared: &Shared) -> bool {
    identity(file).is_ok_and(|own| own == shared.identity.each_ref().map(|part| part.load(Relaxed)))
}

fn find(paths: &[PathBuf], shared: &Shared) -> io::Result<File> {
    let mut trouble = io::Error::from_raw_os_error(libc::ENOENT);
    for path in paths {
        match OpenOptions::new().read(true).write(true).open(path) {
            // A program that has closed its standard streams must not find the tape in their place.
            Ok(file) if is_ours(&file, shared) => return file.try_clone(),
            Err(error) if error.kind() != io::ErrorKind::NotFound => trouble = error,
            _ => {}
        }
    }
    Err(trouble)
}

fn process_file_limit() -> u64 {
    // SAFETY: zeros are a valid `rlimit`, and the pointer is to a local.
    unsafe {
        let mut limit: libc::rlimit = mem::zeroed();
        if libc::getrlimit(libc::RLIMIT_FSIZE, &mut limit) == 0 { limit.rlim_cur } else { u64::MAX }
    }
}
