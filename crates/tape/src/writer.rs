//! Writes a tape, from any number of threads and processes.

use std::fs::File;
use std::os::fd::FromRawFd;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;
use std::{io, mem, ptr, thread};

use serde::Serialize;
use warptape_calls::Record;

use crate::content::{Packer, Recent, ZEROS, all_zero};
use crate::frame::{FRAME_BYTES, Frame, HEADER_BYTES, Header, Kind};
use crate::log::Log;
use crate::{About, BLOCK_BYTES, Content, Ending, Entry, Error, Refusal, Tape, WriteError, name_of, reader};

/// A recorded program waits for its memory to be stored. This level leaves out entropy coding, which is slow
/// and gains a tenth on floats.
const FAST: i32 = -1;
const SMALL: i32 = 9;

/// Whole blocks cover 7 GiB. Short ones come by the million from small launches, and are cheap to store again.
/// Each number just fills a hash table.
const RECENT_WHOLE: usize = 7 << 14;
const RECENT_SHORT: usize = 7 << 10;

/// A thread pays for its start from about this many blocks.
const BLOCKS_PER_THREAD: usize = 8;
const MAX_THREADS: usize = 8;

/// How often the process that shares a tape writes the calls that others have queued.
const CATCH_UP: Duration = Duration::from_millis(10);

pub struct Writer {
    log: Arc<Log>,
    queues_calls: AtomicBool,
    level: i32,
    threads: usize,
    /// Short blocks, and whole ones.
    recent: [Mutex<Recent>; 2],
    packers: Mutex<Vec<Packer>>,
}

/// What became of a tape.
#[derive(Clone, Copy, Debug)]
pub struct Sealed {
    pub bytes: u64,
    /// What ended the recording early.
    pub refusal: Option<Refusal>,
    /// The size limit kept some memory out.
    pub memory_full: bool,
}

impl Writer {
    /// Starts a tape in an empty file, for this process alone. It compresses harder than a recording does.
    pub fn create(file: File, about: About) -> io::Result<Self> {
        Self::start(Log::create(file, None, u64::MAX)?, SMALL, about)
    }

    /// Starts a tape of at most `limit` bytes, which other processes can join through the new file `control`.
    pub fn share(file: File, about: About, control: &Path, limit: u64) -> io::Result<Self> {
        let writer = Self::start(Log::create(file, Some(control), limit)?, FAST, about)?;
        let log = Arc::downgrade(&writer.log);
        let follow = move || {
            while log.upgrade().map(|log| log.catch_up()).is_some() {
                thread::sleep(CATCH_UP);
            }
        };
        // Without the thread, the writers empty the queue when it is full.
        _ = without_signals(|| thread::Builder::new().spawn(follow));
        Ok(writer)
    }

    /// Joins the shared tape that is at one of `paths`.
    pub fn join(paths: Vec<PathBuf>, control: &Path) -> io::Result<Self> {
        Ok(Self::new(Log::join(paths, control)?, FAST))
    }

    fn new(log: Log, level: i32) -> Self {
        Self {
            log: Arc::new(log),
            queues_calls: AtomicBool::new(false),
            level,
            threads: thread::available_parallelism().map_or(1, |cores| cores.get().min(MAX_THREADS)),
            recent: [RECENT_SHORT, RECENT_WHOLE].map(|capacity| Mutex::new(Recent::new(capacity))),
            packers: Mutex::default(),
        }
    }

    fn start(log: Log, level: i32, about: About) -> io::Result<Self> {
        let writer = Self::new(log, level);
        let header = writer.log.lock().and_then(|mut log| log.append(&Header::OPEN.encode(), false));
        header.and_then(|_| writer.entry(&Entry::About(about))).map_err(io::Error::other)?;
        Ok(writer)
    }

    /// From now on, calls go through memory that the tape's processes share, unless a launch's memory follows them.
    /// They outlive this process, but the last few are lost if the one that shared the tape is killed too.
    pub fn queue_calls(&self) {
        self.queues_calls.store(true, Relaxed);
    }

    pub fn record(&self, record: &Record) -> Result<(), WriteError> {
        self.append(&mut encode(Kind::Call, record)?, matches!(record, Record::Call(_)))
    }

    pub fn entry(&self, entry: &Entry) -> Result<(), WriteError> {
        self.append(
            &mut encode(Kind::Entry, entry)?,
            matches!(entry, Entry::Begun(it) if it.omitted.is_some()),
        )
    }

    /// The record's frame has been marked.
    pub(crate) fn append(&self, record: &mut [u8], can_wait: bool) -> Result<(), WriteError> {
        if can_wait && self.queues_calls.load(Relaxed) && self.log.enqueue(record) {
            return Ok(());
        }
        Frame::complete(record);
        self.log.lock()?.append(record, false).map(drop)
    }

    /// The bytes that are in the file.
    pub fn size(&self) -> u64 {
        self.log.end()
    }

    /// Why memory is no longer taken, if it is not.
    pub fn takes_memory(&self) -> Result<(), WriteError> {
        match self.log.refusal() {
            Some(refusal) => Err(WriteError::Closed(refusal)),
            None if self.log.memory_full() => Err(WriteError::NoRoomForMemory),
            None => Ok(()),
        }
    }

    pub fn store(&self, bytes: &[u8]) -> Result<Content, WriteError> {
        let mut pieces = Pieces::default();
        self.store_piece(&mut pieces, bytes)?;
        self.finish(pieces)
    }

    /// Stores a value in postcard, for [`crate::Tape::load`].
    pub fn store_value(&self, value: &impl Serialize) -> Result<Content, WriteError> {
        self.store(&postcard::to_stdvec(value).map_err(|_| WriteError::Oversized)?)
    }

    /// Stores the next bytes of a content. All pieces but the last must be whole blocks.
    pub fn store_piece(&self, pieces: &mut Pieces, bytes: &[u8]) -> Result<(), WriteError> {
        assert!(pieces.size.is_multiple_of(BLOCK_BYTES as u64), "a piece follows a partial block");
        let first = pieces.blocks.len();
        let count = bytes.len().div_ceil(BLOCK_BYTES);
        pieces.blocks.resize(first + count, ZEROS);
        pieces.size += bytes.len() as u64;
        let jobs = Mutex::new(bytes.chunks(BLOCK_BYTES).zip(&mut pieces.blocks[first..]));
        let next = || lock(&jobs).next();
        let work = || {
            let mut packer = lock(&self.packers).pop().unwrap_or_else(|| Packer::new(self.level));
            while let Some((block, at)) = next() {
                *at = self.store_block(&mut packer, block)?;
            }
            lock(&self.packers).push(packer);
            Ok(())
        };
        let threads = (count / BLOCKS_PER_THREAD).min(self.threads);
        if threads <= 1 {
            return work();
        }
        thread::scope(|scope| {
            // If a thread cannot be started, the others do its share.
            let spawn = |_| thread::Builder::new().spawn_scoped(scope, work).ok();
            let helpers: Vec<_> = without_signals(|| (1..threads).filter_map(spawn).collect());
            let own = work();
            helpers.into_iter().fold(own, |all, helper| {
                all.and(helper.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
            })
        })
    }

    pub fn finish(&self, pieces: Pieces) -> Result<Content, WriteError> {
        let root = match pieces.blocks[..] {
            [] => ZEROS,
            [only] => only,
            _ => self.store(&pieces.blocks.iter().flat_map(|at| at.to_le_bytes()).collect::<Vec<_>>())?.root,
        };
        Ok(Content { size: pieces.size, root })
    }

    fn store_block(&self, packer: &mut Packer, block: &[u8]) -> Result<u64, WriteError> {
        if all_zero(block) {
            return Ok(ZEROS);
        }
        let name = name_of(block);
        let recent = &self.recent[usize::from(block.len() == BLOCK_BYTES)];
        if let Some(at) = lock(recent).find(&name) {
            return Ok(at);
        }
        let record = packer.pack(&name, block);
        let at = self.log.lock()?.append(record, true)?;
        lock(recent).insert(&name, at);
        Ok(at)
    }

    /// Ends the tape for all its writers, and adds the index if there is room.
    pub fn seal(self) -> io::Result<Sealed> {
        let mut log = self.log.lock().map_err(io::Error::other)?;
        log.empty_queue();
        let refusal = self.log.refusal();
        log.close(Refusal::Sealed);
        log.cut_back();
        let end = log.end();
        let extents = reader::scan(log.file()?, HEADER_BYTES..end).map_err(io::Error::other)?.0;
        let index = encode(Kind::Index, &extents).ok().and_then(|mut record| {
            Frame::complete(&mut record);
            log.write(&record).ok()
        });
        let ending = match refusal {
            None | Some(Refusal::Sealed) => Ending::Complete,
            Some(Refusal::SizeLimit) => Ending::SizeLimit,
            Some(Refusal::System(_)) => Ending::WriteFailed,
        };
        let header = Header { ending, length: log.end(), index: index.unwrap_or(0) };
        log.file()?.write_all_at(&header.encode(), 0)?;
        Ok(Sealed { bytes: header.length, refusal, memory_full: self.log.memory_full() })
    }
}

impl Tape {
    /// A tape that `write` fills, and that has no file on any disk.
    pub fn in_memory<E: From<Error>>(
        about: About,
        write: impl FnOnce(&Writer) -> Result<(), E>,
    ) -> Result<Self, E> {
        let start = || -> Result<_, Error> {
            // SAFETY: the name is a C string.
            let file = match unsafe { libc::memfd_create(c"warptape".as_ptr(), libc::MFD_CLOEXEC) } {
                -1 => return Err(io::Error::last_os_error().into()),
                // SAFETY: nothing else owns the new descriptor.
                descriptor => unsafe { File::from_raw_fd(descriptor) },
            };
            Ok((Writer::start(Log::create(file.try_clone()?, None, u64::MAX)?, FAST, about)?, file))
        };
        let (writer, file) = start()?;
        write(&writer)?;
        writer.seal().map_err(Error::from)?;
        Ok(Self::of_file(file)?)
    }
}

/// A content that is being stored a piece at a time, so that no copy of the whole is needed.
#[derive(Default)]
pub struct Pieces {
    pub(crate) size: u64,
    pub(crate) blocks: Vec<u64>,
}

fn encode(kind: Kind, value: &impl Serialize) -> Result<Vec<u8>, WriteError> {
    let mut record = Vec::with_capacity(1024);
    record.resize(FRAME_BYTES as usize, 0);
    let mut record = postcard::to_extend(value, record).map_err(|_| WriteError::Oversized)?;
    Frame::mark(kind, &mut record).map(|()| record)
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Threads that `spawn` starts take no signals, which are meant for the recorded program's own threads.
fn without_signals<T>(spawn: impl FnOnce() -> T) -> T {
    // SAFETY: zeros are a valid `sigset_t`, and the pointers are to locals.
    unsafe {
        let (mut all, mut before) = (mem::zeroed(), mem::zeroed());
        libc::sigfillset(&mut all);
        libc::pthread_sigmask(libc::SIG_SETMASK, &all, &mut before);
        let spawned = spawn();
        libc::pthread_sigmask(libc::SIG_SETMASK, &before, ptr::null_mut());
        spawned
    }
}
