//! Emulates launches in warptape's own process, with a progress bar and an orderly stop on Ctrl-C.

use std::ffi::c_int;
use std::sync::atomic::AtomicI32;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::{Arc, LazyLock, Mutex, MutexGuard, PoisonError};
use std::thread;
use std::time::Duration;

use warptape_checks::{Control, Emulator, Options, Outcome};
use warptape_launch::LaunchState;
use warptape_relay::Settings;
use warptape_session::Driver;
use warptape_tools::{Results, Session};

use crate::progress::Bar;
use crate::status::Status;
use crate::terminal;

const TICK: Duration = Duration::from_millis(100);
/// Work that has not stopped this many ticks after a signal is abandoned.
const PATIENCE: u32 = 50;
const SIGNALS: [c_int; 2] = [libc::SIGINT, libc::SIGTERM];

static CONTROL: LazyLock<Control> = LazyLock::new(Control::default);
static SIGNAL: AtomicI32 = AtomicI32::new(0);

/// There is one at a time.
pub struct Supervisor {
    emulator: Emulator,
    options: Options,
    keeps_stdout: bool,
    tools: Mutex<Option<Session>>,
    shared: Arc<Mutex<Shared>>,
    displaced: [libc::sighandler_t; 2],
}

struct Shared {
    bar: Bar,
    launches: u64,
    launches_begun: u64,
    /// The number of groups in the latest launch, and its name; none before the first and after the last.
    latest: Option<(u64, String)>,
}

fn lock<T>(shared: &Mutex<T>) -> MutexGuard<'_, T> {
    shared.lock().unwrap_or_else(PoisonError::into_inner)
}

extern "C" fn interrupt(signal: c_int) {
    SIGNAL.store(signal, SeqCst);
    CONTROL.interrupt.store(true, SeqCst);
}

impl Supervisor {
    /// `launches` is how many will be run.
    pub fn new(settings: Settings, launches: u64) -> Self {
        let Settings { checks, threads, seed } = settings;
        LazyLock::force(&CONTROL);
        // SAFETY: the handler only stores to atomics, which exist by now.
        let displaced = SIGNALS.map(|signal| unsafe {
            libc::signal(signal, interrupt as extern "C" fn(c_int) as libc::sighandler_t)
        });
        let shared =
            Arc::new(Mutex::new(Shared { bar: Bar::new(), launches, launches_begun: 0, latest: None }));
        let weak = Arc::downgrade(&shared);
        thread::spawn(move || {
            let mut ticks_since_signal = 0;
            while let Some(shared) = weak.upgrade() {
                lock(&shared).draw();
                drop(shared);
                ticks_since_signal += u32::from(SIGNAL.load(SeqCst) != 0);
                if ticks_since_signal > PATIENCE {
                    std::process::exit(128 + SIGNAL.load(SeqCst));
                }
                thread::sleep(TICK);
            }
        });
        let options = Options { checks, threads, seed };
        Self {
            emulator: Emulator::new(options),
            options,
            keeps_stdout: false,
            tools: Mutex::default(),
            shared,
            displaced,
        }
    }

    /// Sends what kernels print to stderr, since stdout has the command's results.
    pub fn keeping_stdout(mut self) -> Self {
        self.keeps_stdout = true;
        self
    }

    /// Has these tools follow each launch.
    pub fn with_tools(mut self, tools: Option<Session>) -> Self {
        self.tools = Mutex::new(tools);
        self
    }

    /// What the tools say, after the last launch.
    pub fn finish_tools(&self) -> Results {
        self.without_bar(|| lock(&self.tools).take().map(Session::finish).unwrap_or_default())
    }

    /// The status to end with, once the user has asked to stop. Run no further launch then.
    pub fn stopped(&self) -> Option<Status> {
        Some(SIGNAL.load(SeqCst)).filter(|&signal| signal != 0).map(Status::signal)
    }

    /// Keeps the bar off the terminal while `write` uses it.
    pub fn without_bar<T>(&self, write: impl FnOnce() -> T) -> T {
        let mut shared = lock(&self.shared);
        shared.bar.hide();
        write()
    }
}

impl Driver for Supervisor {
    fn options(&self) -> Options {
        self.options
    }

    fn control(&self) -> &Control {
        &CONTROL
    }

    fn emulate(&self, state: &mut LaunchState, number: u64) -> Outcome {
        let geometry = state.launch.geometry;
        let groups = geometry.check().map_or(1, |()| geometry.group_count().max(1));
        let mut shared = lock(&self.shared);
        CONTROL.groups_done.store(0, Relaxed);
        shared.launches_begun += 1;
        shared.latest = Some((groups, format!("launch {number} of `{}`", state.launch.kernel)));
        drop(shared);
        match &mut *lock(&self.tools) {
            Some(tools) => tools.run(&self.emulator, state, &CONTROL, number),
            None => self.emulator.run(state, &CONTROL),
        }
    }

    fn printed(&self, bytes: &[u8]) {
        let text = terminal::printed(bytes);
        self.without_bar(
            || if self.keeps_stdout { terminal::write(&text) } else { _ = terminal::print(&text) },
        );
    }

    fn notice(&self, text: &str) {
        self.without_bar(|| terminal::warn(text));
    }
}

impl Shared {
    fn draw(&mut self) {
        if let Some((groups, name)) = &self.latest {
            let part = (CONTROL.groups_done.load(Relaxed) as f64 / *groups as f64).min(1.0);
            self.bar.show(name, ((self.launches_begun - 1) as f64 + part) / self.launches.max(1) as f64);
        }
    }
}

impl Drop for Supervisor {
    fn drop(&mut self) {
        let mut shared = lock(&self.shared);
        shared.latest = None;
        shared.bar.hide();
        for (signal, handler) in SIGNALS.into_iter().zip(self.displaced) {
            // SAFETY: it puts back what was there.
            unsafe { libc::signal(signal, handler) };
        }
    }
}
