//! This process's recorder: its settings, its tape, and the stream that it feeds. It knows no GPU API.

use std::panic::{self, AssertUnwindSafe};
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicU64};
use std::sync::{Once, OnceLock};
use std::{env, fs, io, process};

use regex_lite::Regex;
use warptape_calls::{
    Api, BufferId, Call, Consumer, Hooks, LaunchId, Op, Process, ProcessId, Record, SiteId, Status, cuda,
};
use warptape_findings::Unsupported;
use warptape_relay::{Library, Relay};
use warptape_tape::recording::{CONTROL_FILE, Config, SECTION};
use warptape_tape::{Entry, Omission, WriteError, Writer};

use crate::annotation::Handles;
use crate::caller::{Caller, caller};
use crate::counters::{Counters, Series};
use crate::debugger::Debugger;
use crate::lock::{self, Lock, Locked};
use crate::site::Sites;

static RECORDER: OnceLock<Option<Recorder>> = OnceLock::new();

pub struct Recorder {
    pub config: Config,
    pub counters: Counters,
    /// Set by CUDA's first call.
    pub api: OnceLock<Api>,
    relay: &'static Relay,
    debugger: Option<Debugger>,
    tape: Option<Writer>,
    kernel_filter: Option<Regex>,
    sites: Sites,
    stream: Lock<Stream>,
    /// The process that the stream has introduced; a forked child has yet to be.
    pid: AtomicU32,
    process: AtomicU64,
    /// Every call is listed, and only the tape hears of them.
    is_plain: bool,
    /// A fault of our own has left the records in doubt, so there are no more.
    broken: AtomicBool,
}

struct Stream {
    consumers: Vec<Box<dyn Consumer + Send>>,
    handles: Handles,
}

impl Recorder {
    /// None if this call is to go by unrecorded.
    #[inline]
    pub fn get() -> Option<&'static Self> {
        let recorder = RECORDER.get_or_init(|| panic::catch_unwind(Self::start).ok().flatten()).as_ref();
        recorder.filter(|recorder| !recorder.broken.load(Relaxed) && !lock::held())
    }

    pub fn started() -> Option<&'static Self> {
        RECORDER.get()?.as_ref()
    }

    /// Whether any call has come by, recorded or not.
    pub fn was_called() -> bool {
        RECORDER.get().is_some()
    }

    fn start() -> Option<Self> {
        let relay = Relay::get()?;
        let config = relay.section(SECTION)?;
        relay.loaded(Library::Recorder);
        Self::new(relay, config)
            .inspect_err(|error| gap(relay, format!("cannot record a process: {error}")))
            .ok()
    }

    fn new(relay: &'static Relay, config: Config) -> io::Result<Self> {
        let control = relay.directory().join(CONTROL_FILE);
        let consumers = crate::consumers::for_run(relay, &config);
        let debugger = Debugger::find(relay);
        Ok(Self {
            relay,
            is_plain: debugger.is_none() && consumers.is_empty() && config.hooks.lists_all(),
            debugger,
            counters: Counters::open(relay.directory())?,
            tape: config.tape.as_ref().map(|target| Writer::join(target.paths(), &control)).transpose()?,
            kernel_filter: config.kernel.as_deref().map(Regex::new).transpose().map_err(io::Error::other)?,
            sites: Sites::default(),
            api: OnceLock::new(),
            stream: Lock::new(Stream { consumers, handles: Handles::default() }),
            pid: AtomicU32::new(0),
            process: AtomicU64::new(0),
            broken: AtomicBool::new(false),
            config,
        })
    }

    /// Runs `work`, and if it panics, stops recording and says so.
    pub fn guard<T>(&self, work: impl FnOnce() -> T) -> Option<T> {
        let done = panic::catch_unwind(AssertUnwindSafe(work)).ok();
        if done.is_none() {
            self.broken.store(true, Relaxed);
            self.gap("cannot record the rest of a process, because of a fault in warptape".into());
        }
        done
    }

    /// Tells the user of something that is missing from the recording.
    pub fn gap(&self, message: String) {
        gap(self.relay, message);
    }

    pub fn launch_gap(&self, kernel: &str, launch: LaunchId, why: &str) {
        // A tape that has failed is reported once, by the command.
        if self.tape.as_ref().is_some_and(|tape| tape.takes_memory().is_err()) {
            return;
        }
        self.relay.unsupported(&Unsupported {
            message: format!("cannot keep the launch's memory: {why}"),
            kernel: Some(kernel.to_owned()),
            launch: Some(launch.0),
            location: None,
        });
    }

    /// A debugger can switch the hooks at any time.
    pub fn with_hooks<T>(&self, ask: impl FnOnce(&Hooks) -> T) -> T {
        match &self.debugger {
            Some(debugger) => debugger.with_hooks(ask),
            None => ask(&self.config.hooks),
        }
    }

    pub fn lists_cuda(&self, function: &str) -> bool {
        self.is_plain || self.with_hooks(|hooks| cuda::is_listed(hooks, function))
    }

    /// The tape, if it gets every call and nothing else gets any.
    pub fn sole_listener(&self) -> Option<&Writer> {
        self.tape.as_ref().filter(|_| self.is_plain)
    }

    pub fn chooses_kernel(&self, kernel: &str) -> bool {
        self.kernel_filter.as_ref().is_none_or(|filter| filter.is_match(kernel))
    }

    pub fn chooses_launch(&self, launch: LaunchId) -> bool {
        self.config.launches.as_ref().is_none_or(|numbers| numbers.contains(launch.0))
    }

    pub fn has_tape(&self) -> bool {
        self.tape.is_some()
    }

    /// The tape, if it is to hold code and memory.
    pub fn store(&self) -> Option<&Writer> {
        self.tape.as_ref().filter(|_| !self.config.calls_only)
    }

    /// The tape, if it is to hold this launch's memory.
    pub fn store_for(&self, kernel: &str, launch: LaunchId) -> Result<&Writer, Omission> {
        let tape = self.store().ok_or(Omission::CallsOnly)?;
        if !self.chooses_launch(launch) || !self.chooses_kernel(kernel) {
            return Err(Omission::Filtered);
        }
        tape.takes_memory().map(|()| tape).map_err(Omission::from)
    }

    /// The run has started in earnest, so its tape may replace an earlier one.
    #[inline]
    pub fn publish_tape(&self) {
        static ONCE: Once = Once::new();
        if let Some(target) = &self.config.tape {
            // Another process may have done it. If it fails otherwise, the command tries again and reports.
            ONCE.call_once(|| _ = fs::rename(&target.draft, &target.path));
        }
    }

    /// For programs that make more calls than there is time to write singly. A debugger reads each at once.
    pub fn queue_calls(&self) {
        self.tape.iter().filter(|_| self.debugger.is_none()).for_each(Writer::queue_calls);
    }

    pub fn write(&self, entry: &Entry) {
        self.tape.iter().for_each(|tape| self.written(tape.entry(entry)));
    }

    /// The command learns of a tape that is closed from the tape itself.
    #[inline]
    pub fn written(&self, result: Result<(), WriteError>) {
        if let Err(error @ WriteError::Oversized) = result {
            self.gap(format!("cannot record a call: {error}"));
        }
    }

    /// Where the program is now. It must hold none of our locks, because Python may run destructors.
    pub fn site(&self) -> SiteId {
        self.site_at(None)
    }

    /// In a signal handler, `interrupted` is the instruction that was.
    pub fn site_at(&self, interrupted: Option<usize>) -> SiteId {
        self.sites.here(interrupted, |frames| self.introduce(frames))
    }

    /// As [`Self::site`], for calls that come from deep inside a framework.
    #[inline]
    pub fn site_for_cuda(&self) -> SiteId {
        self.sites.python_first(|frames| self.introduce(frames))
    }

    fn introduce(&self, frames: Vec<warptape_calls::Frame>) -> SiteId {
        let id = SiteId(self.counters.next(Series::Site));
        self.emit(&Record::Site(warptape_calls::Site { id, frames }));
        id
    }

    /// A call that is being entered.
    pub fn call(&self, function: &'static str, site: SiteId, op: Op) -> Call {
        let (now, caller) = (self.counters.now(), caller());
        Call {
            function: function.into(),
            process: self.process(caller),
            thread: caller.thread,
            site,
            entered: now,
            returned: now,
            status: Status::Unfinished,
            status_given: true,
            op,
            created: Vec::new(),
        }
    }

    pub fn enter(&self, call: &Call) {
        self.stream.lock().consumers.iter_mut().for_each(|consumer| consumer.enter(call));
        self.debugger.iter().for_each(|debugger| debugger.entering(call));
    }

    pub fn emit(&self, record: &Record) {
        self.deliver(&mut self.stream(), record);
        self.debugger.iter().for_each(|debugger| debugger.listed(record));
    }

    /// The buffer of a handle or an address, and the offset in it.
    pub fn find_buffer(&self, handle: u64) -> Option<(BufferId, u64)> {
        self.stream.lock().handles.find(handle)
    }

    fn deliver(&self, stream: &mut Stream, record: &Record) {
        stream.handles.follow(record);
        self.tape.iter().for_each(|tape| self.written(tape.record(record)));
        stream.consumers.iter_mut().for_each(|consumer| consumer.record(record));
    }

    #[inline]
    pub fn process(&self, caller: Caller) -> ProcessId {
        if self.pid.load(Acquire) != caller.process {
            drop(self.stream());
        }
        ProcessId(self.process.load(Relaxed))
    }

    fn stream(&self) -> Locked<'_, Stream> {
        let mut stream = self.stream.lock();
        let pid = caller().process;
        if self.pid.load(Relaxed) != pid {
            let id = ProcessId(self.counters.next(Series::Process));
            let process = Process {
                id,
                pid,
                command: env::args_os().map(|word| word.to_string_lossy().into_owned()).collect(),
                api: self.api.get().copied().unwrap_or(Api::OpenCl),
                hooks: self.config.hooks.clone(),
            };
            self.deliver(&mut stream, &Record::Process(process));
            self.process.store(id.0, Relaxed);
            self.pid.store(pid, Release);
        }
        stream
    }

    pub fn end_stream(&self) {
        // A forked child that made no call has no stream to end.
        if lock::held() || self.broken.load(Relaxed) || self.pid.load(Relaxed) != process::id() {
            return;
        }
        let mut stream = self.stream.lock();
        let exit = Record::Exit(ProcessId(self.process.load(Relaxed)));
        self.deliver(&mut stream, &exit);
        stream.consumers.drain(..).for_each(|mut consumer| consumer.end());
    }
}

pub fn gap(relay: &Relay, message: String) {
    relay.unsupported(&Unsupported { message, kernel: None, launch: None, location: None });
}
