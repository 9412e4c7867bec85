//! The end of the channel that the command holds.

use std::collections::HashSet;
use std::fs::{self, File};
use std::io::{self, BufRead, BufReader};
use std::path::{self, Path, PathBuf};
use std::sync::atomic::Ordering::{Relaxed, SeqCst};

use serde::Serialize;

use crate::counters::Mapped;
use crate::{
    COUNTERS, LOG, Library, Message, Progress, SETTINGS_SECTION, Settings, finding_fingerprint, section_file,
};

pub struct Host {
    directory: PathBuf,
    counters: Mapped,
    log: BufReader<File>,
    /// A line whose end has not been written yet.
    partial: Vec<u8>,
    seen: HashSet<u64>,
    messages: Vec<Message>,
    unreadable: u64,
}

/// All that the processes of a run sent.
#[derive(Debug)]
pub struct Received {
    /// In order of arrival. A finding appears once for each severity, with its whole count.
    pub messages: Vec<Message>,
    pub launches: u64,
    /// Sightings that could not be passed on, and how many of them were errors.
    pub lost: u64,
    pub lost_errors: u64,
}

impl Host {
    /// Sets the channel up in `directory`, which the caller has made private and will remove.
    pub fn create(directory: &Path) -> io::Result<Self> {
        let directory = path::absolute(directory)?;
        File::create(directory.join(LOG))?;
        Ok(Self {
            counters: Mapped::create(&directory.join(COUNTERS))?,
            log: BufReader::new(File::open(directory.join(LOG))?),
            directory,
            partial: Vec::new(),
            seen: HashSet::new(),
            messages: Vec::new(),
            unreadable: 0,
        })
    }

    /// The value that programs need in [`crate::VARIABLE`].
    pub fn directory(&self) -> &Path {
        &self.directory
    }

    pub fn set_settings(&self, settings: &Settings) -> io::Result<()> {
        self.set_section(SETTINGS_SECTION, settings)
    }

    /// Settings of a library's own, which it reads with [`crate::Relay::section`].
    pub fn set_section(&self, name: &str, value: &impl Serialize) -> io::Result<()> {
        fs::write(self.directory.join(section_file(name)), serde_json::to_vec(value)?)
    }

    pub fn was_loaded(&self, library: Library) -> bool {
        self.counters.loaded.load(Relaxed) >> library as u8 & 1 == 1
    }

    pub fn launches(&self) -> u64 {
        self.counters.launches.load(Relaxed)
    }

    /// The long launch that is running, or that was when its process died.
    pub fn progress(&self) -> Option<Progress> {
        self.counters.progress()
    }

    /// While this is set, the end of a long launch waits a moment for it to be cleared.
    pub fn set_bar_shown(&self, shown: bool) {
        self.counters.bar_shown.store(shown.into(), SeqCst);
    }

    /// The messages that have arrived since the last call. Findings have their first count only.
    pub fn poll(&mut self) -> &[Message] {
        let before = self.messages.len();
        while self.log.read_until(b'\n', &mut self.partial).is_ok() && self.partial.ends_with(b"\n") {
            let line = std::mem::take(&mut self.partial);
            match serde_json::from_slice(&line) {
                Ok(Message::Finding(finding)) if !self.seen.insert(finding_fingerprint(&finding)) => {}
                Ok(message) => self.messages.push(message),
                Err(_) if line == b"\n" => {}
                Err(_) => self.unreadable += 1,
            }
        }
        &self.messages[before..]
    }

    pub fn finish(mut self) -> Received {
        self.poll();
        for message in &mut self.messages {
            if let Message::Finding(finding) = message
                && let Some(count) = self.counters.find(finding_fingerprint(finding))
            {
                finding.count = finding.count.max(count.load(Relaxed));
            }
        }
        Received {
            launches: self.launches(),
            lost: self.counters.lost.load(Relaxed) + self.unreadable + u64::from(!self.partial.is_empty()),
            lost_errors: self.counters.lost_errors.load(Relaxed),
            messages: self.messages,
        }
    }
}
