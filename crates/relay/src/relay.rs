//! The end of the channel that is inside a user's process. No method fails or panics: what cannot be sent is
//! counted, and the command says so.

use std::fs::{self, OpenOptions};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::sync::atomic::Ordering::Relaxed;

use serde::de::DeserializeOwned;
use warptape_findings::{Finding, Interrupted, Severity, Unsupported};

use crate::counters::Mapped;
use crate::{
    COUNTERS, JOURNAL_VARIABLE, LOG, Library, Message, Running, SETTINGS_SECTION, Settings, VARIABLE,
    finding_fingerprint, fingerprint, section_file, watch,
};

pub struct Relay {
    directory: PathBuf,
    counters: Mapped,
}

impl Relay {
    /// This process's relay; none if no `warptape` command is listening.
    pub fn get() -> Option<&'static Self> {
        static RELAY: OnceLock<Option<Relay>> = OnceLock::new();
        RELAY.get_or_init(|| Self::open(Path::new(&std::env::var_os(VARIABLE)?)).ok()).as_ref()
    }

    pub fn open(directory: &Path) -> io::Result<Self> {
        Ok(Self { directory: directory.to_owned(), counters: Mapped::open(&directory.join(COUNTERS))? })
    }

    /// A private directory that all processes of the run share, and that is removed after it.
    pub fn directory(&self) -> &Path {
        &self.directory
    }

    /// Reads a file, so call it once.
    pub fn settings(&self) -> Settings {
        self.section(SETTINGS_SECTION).unwrap_or_default()
    }

    /// What the command gave to [`crate::Host::set_section`].
    pub fn section<T: DeserializeOwned>(&self, name: &str) -> Option<T> {
        serde_json::from_slice(&fs::read(self.directory.join(section_file(name))).ok()?).ok()
    }

    pub fn loaded(&self, library: Library) {
        self.counters.loaded.fetch_or(1 << library as u8, Relaxed);
    }

    /// Counts a launch, and gives its number among those of all processes, from 1.
    pub fn count_launch(&self) -> u64 {
        self.counters.launches.fetch_add(1, Relaxed) + 1
    }

    /// Send every finding of every launch: a repeat only adds its count.
    pub fn finding(&self, finding: &Finding) {
        let message = || Message::Finding(Box::new(finding.clone()));
        journal(message);
        if !self.send(finding_fingerprint(finding), finding.count, message)
            && finding.severity == Severity::Error
        {
            self.counters.lost_errors.fetch_add(1, Relaxed);
        }
    }

    /// Whether no process has sent it yet.
    pub fn is_new(&self, finding: &Finding) -> bool {
        self.counters.find(finding_fingerprint(finding)).is_none()
    }

    /// Repeats, which differ only in their launch, are dropped.
    pub fn unsupported(&self, gap: &Unsupported) {
        let identity = (1u8, &gap.message, &gap.kernel, &gap.location);
        let message = || Message::Unsupported(gap.clone());
        journal(message);
        self.send(fingerprint(identity), 1, message);
    }

    pub fn interrupted(&self, stop: Interrupted) {
        self.send(fingerprint((2u8, &stop.kernel, stop.launch)), 1, || Message::Interrupted(stop));
    }

    /// Shown once, however often it is sent.
    pub fn notice(&self, text: &str) {
        self.send(fingerprint((3u8, text)), 1, || Message::Notice(text.to_owned()));
    }

    pub fn bad_input(&self) {
        self.send(fingerprint(4u8), 1, || Message::BadInput);
    }

    /// Runs a launch by calling `run`. If that takes long, its progress is passed on, and SIGINT and SIGTERM
    /// set `launch.interrupt` and reach the program only when `run` has returned. So `run` itself must call
    /// [`Self::interrupted`].
    pub fn watch<T>(&'static self, launch: Running, run: impl FnOnce() -> T) -> T {
        watch::watch(&self.counters, launch, run)
    }

    /// Whether the message is in the log.
    fn send(&self, fingerprint: u64, count: u64, message: impl FnOnce() -> Message) -> bool {
        // The line comes before the claim: two processes may then both write it, but none can die between
        // the two and make the others keep silent.
        let counter = self.counters.find(fingerprint).or_else(|| {
            (self.counters.has_room() && append(&self.directory.join(LOG), &message()).is_ok())
                .then(|| self.counters.claim(fingerprint))?
        });
        match counter {
            Some(counter) => _ = counter.fetch_update(Relaxed, Relaxed, |n| Some(n.saturating_add(count))),
            None => _ = self.counters.lost.fetch_add(1, Relaxed),
        }
        counter.is_some()
    }
}

fn journal(message: impl FnOnce() -> Message) {
    // It is read each time, since a test runner sets it while the process runs.
    if let Some(path) = std::env::var_os(JOURNAL_VARIABLE) {
        _ = append(Path::new(&path), &message());
    }
}

fn append(path: &Path, message: &Message) -> io::Result<()> {
    // One write, which O_APPEND keeps whole. The first newline ends a line that a full disk cut short.
    let line = format!("\n{}\n", serde_json::to_string(message)?);
    OpenOptions::new().append(true).open(path)?.write_all(line.as_bytes())
}
