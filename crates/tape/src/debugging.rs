//! What a debugger and the recorder share beside the tape, in the relay's directory.
//!
//! The recorder calls [`TRAP`], which does nothing, where the debugger has asked to look: after a call that
//! created something, and before a command. For a command it leaves the call in a file meanwhile, since the
//! tape gets it only when it returns. No lock is shared, because the debugger stops threads anywhere.

use std::fs::{self, OpenOptions};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::SeqCst;

use memmap2::MmapRaw;
use warptape_calls::Call;

/// The function of the recorder on which the debugger keeps a breakpoint.
pub const TRAP: &str = "warptape_tell_debugger";
/// The relay's section with the hooks that are now in force.
pub const HOOKS_SECTION: &str = "hooks";

const PAGE_FILE: &str = "debugger";

#[derive(Clone, Copy)]
pub enum Word {
    /// 1 if the recorder is to call [`TRAP`] then.
    AfterCreation,
    BeforeCommand,
    /// It changes when [`HOOKS_SECTION`] has.
    HooksVersion,
}

type Page = [AtomicU32; Word::HooksVersion as usize + 1];

pub struct Link {
    page: MmapRaw,
    directory: PathBuf,
}

impl Link {
    pub fn create(directory: &Path) -> io::Result<Self> {
        fs::write(directory.join(PAGE_FILE), [0; size_of::<Page>()])?;
        Self::open(directory)
    }

    /// Fails if there is no debugger.
    pub fn open(directory: &Path) -> io::Result<Self> {
        let page =
            MmapRaw::map_raw(&OpenOptions::new().read(true).write(true).open(directory.join(PAGE_FILE))?)?;
        if page.len() < size_of::<Page>() {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
        Ok(Self { page, directory: directory.to_owned() })
    }

    fn page(&self) -> &Page {
        // SAFETY: the mapping is aligned and large enough, and atomics allow shared mutation.
        unsafe { &*self.page.as_ptr().cast() }
    }

    pub fn get(&self, word: Word) -> u32 {
        self.page()[word as usize].load(SeqCst)
    }

    pub fn set(&self, word: Word, value: u32) {
        self.page()[word as usize].store(value, SeqCst);
    }

    /// Lets the debugger find `call` while `trap` runs.
    pub fn showing(&self, call: &Call, trap: impl FnOnce()) -> io::Result<()> {
        let path = self.call_file(call.thread);
        fs::write(&path, postcard::to_stdvec(call).map_err(io::Error::other)?)?;
        trap();
        fs::remove_file(path)
    }

    /// The call that a thread is about to make.
    pub fn shown(&self, thread: u32) -> Option<Call> {
        postcard::from_bytes(&fs::read(self.call_file(thread)).ok()?).ok()
    }

    fn call_file(&self, thread: u32) -> PathBuf {
        self.directory.join(format!("entering-{thread}"))
    }
}
