//! Stand-ins for CUDA's driver and shared runtime, with one device. `entry` is the only way in.
//!
//! One lock covers the [`Device`], and every command runs in the call that makes it. Streams and events only
//! say what *would* be ordered, for the `api` check. Wrong use gets CUDA's error code, and that check reports
//! it.

mod capture;
mod cluster;
mod context;
mod entry;
mod graph;
mod handle;
mod launch;
mod listing;
mod memory;
mod module;
mod properties;
mod raw;
mod reach;
mod space;
mod stream;
mod taping;
mod texture;
mod transfer;
mod watch;

use std::cell::Cell;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{LazyLock, Mutex, OnceLock};

use rustc_hash::FxHashMap;
use warptape_calls::QueueId;
use warptape_calls::cuda::{
    self, DEINITIALIZED, NOT_INITIALIZED, NOT_PERMITTED, NOT_READY, NOT_SUPPORTED, UNKNOWN,
};
use warptape_relay::fork;

use crate::memory::Turn;
use crate::{host, runner};
use handle::Handle;
use listing::Listing;

/// The error is a code of [`cuda`].
type Result<T = (), E = i32> = std::result::Result<T, E>;

fn require(condition: bool, error: i32) -> Result {
    if condition { Ok(()) } else { Err(error) }
}

/// Makes the run incomplete, and gives the error for the call. `what` completes "cannot emulate ...".
fn refuse(what: impl std::fmt::Display) -> i32 {
    runner::get().unsupported(format!("cannot emulate {what}"));
    NOT_SUPPORTED
}

struct Device {
    turn: Turn,
    /// The call that is being served.
    call: Listing,
    threads: FxHashMap<u64, Thread>,
    contexts: context::Contexts,
    space: space::Space,
    modules: module::Modules,
    streams: stream::Streams,
    captures: capture::Captures,
    graphs: graph::Graphs,
    textures: texture::Textures,
    /// What a kernel's fault makes of all later calls that need a context.
    fault: Option<i32>,
}

/// What CUDA keeps for each of the host's threads.
#[derive(Default)]
struct Thread {
    last_error: i32,
    contexts: Vec<Handle>,
    /// Those of the `<<<...>>>` whose arguments are being evaluated.
    configurations: Vec<launch::Configuration>,
    /// Its next launch is one of those, whose status goes nowhere.
    has_popped: bool,
    stream: Option<QueueId>,
    capture_mode: i32,
}

/// What must hold before a call is served. The runtime sees to the first two itself.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Needs {
    Nothing,
    /// `cuInit` has been called.
    Driver,
    /// The thread has a context, in which no kernel has faulted.
    Context,
}

static DEVICE: LazyLock<Mutex<Device>> = LazyLock::new(|| {
    Mutex::new(Device {
        // SAFETY: it is made once, and OpenCL's turns are for other stores.
        turn: unsafe { Turn::new() },
        call: Listing::default(),
        threads: FxHashMap::default(),
        contexts: Default::default(),
        space: Default::default(),
        modules: Default::default(),
        streams: Default::default(),
        captures: Default::default(),
        graphs: Default::default(),
        textures: Default::default(),
        fault: None,
    })
});

/// The generation of the process that started CUDA. As with NVIDIA's driver, a child that it forks has none.
static STARTED: OnceLock<u64> = OnceLock::new();

thread_local! {
    /// Why this thread can make no call now: it runs a host function, or a signal has interrupted another
    /// call.
    static BARRED: Cell<Option<i32>> = const { Cell::new(None) };
    static THREAD: u64 = {
        static NEXT: AtomicU64 = AtomicU64::new(0);
        NEXT.fetch_add(1, Relaxed)
    };
}

fn start() {
    STARTED.get_or_init(|| {
        runner::get();
        host::recorder::find();
        entry::refuse_old_runtime();
        fork::generation()
    });
}

/// Serves one call. `per_thread` says what its null stream means.
fn serve(
    function: &'static str,
    needs: Needs,
    per_thread: bool,
    work: &mut dyn FnMut(&mut Device) -> Result,
) -> i32 {
    if let Some(error) = BARRED.get() {
        return error;
    } else if STARTED.get().is_some_and(|&generation| generation != fork::generation()) {
        return NOT_INITIALIZED;
    }
    let is_runtime = !function.starts_with("cu") || cuda::is_runtime(function);
    let outcome = host::catch_panic(|| {
        if is_runtime && needs > Needs::Nothing {
            start();
        }
        let call = Listing::begin(function, per_thread);
        BARRED.set(Some(DEINITIALIZED));
        let mut device = host::lock(&DEVICE);
        device.call = call;
        if function == "cudaLaunchKernel" {
            device.call.drops_status = std::mem::take(&mut device.thread().has_popped);
        }
        let code = device.admit(needs, is_runtime).and_then(|()| work(&mut device)).err().unwrap_or(0);
        watch::close();
        if is_runtime && !matches!(code, 0 | NOT_READY) && function != "cudaGetLastError" {
            device.thread().last_error = code;
        }
        let call = std::mem::take(&mut device.call);
        drop(device);
        BARRED.set(None);
        call.end(code);
        code
    });
    outcome.unwrap_or_else(|panic| {
        BARRED.set(None);
        refuse(format_args!("`{function}`, because of a bug in warptape: {panic}"));
        UNKNOWN
    })
}

impl Device {
    fn thread(&mut self) -> &mut Thread {
        self.threads.entry(THREAD.with(|thread| *thread)).or_default()
    }

    fn admit(&mut self, needs: Needs, is_runtime: bool) -> Result {
        require(needs == Needs::Nothing || STARTED.get().is_some(), NOT_INITIALIZED)?;
        if needs == Needs::Context {
            if is_runtime {
                self.bind_primary();
            }
            self.context()?;
            self.fault.map_or(Ok(()), Err)?;
        }
        Ok(())
    }
}

/// Runs a function of the program's that CUDA forbids to call it.
fn barring_calls(work: impl FnOnce()) {
    BARRED.set(Some(NOT_PERMITTED));
    work();
}
