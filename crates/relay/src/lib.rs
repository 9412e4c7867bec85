//! The channel between the `warptape` command ([`Host`]) and its libraries inside a user's processes
//! ([`Relay`]).
//!
//! It is a private directory, named by an environment variable, that holds
//! - settings, a JSON file for each section;
//! - a log, to which any process appends a line for each thing that it sees for the first time;
//! - counters that all processes map, so that a repeat is one atomic addition and takes no room.
//!
//! Nothing is buffered, so a process that is killed loses nothing. No descriptor stays open and the path is
//! absolute, so programs may close descriptors and change directory. A process that clears its environment
//! is not followed. Past [`MAX_DISTINCT`] different messages, further ones are only counted.

mod counters;
pub mod fork;
mod host;
mod relay;
mod watch;

use std::hash::{DefaultHasher, Hash, Hasher};

pub use counters::{MAX_DISTINCT, Progress};
pub use host::{Host, Received};
pub use relay::Relay;
use serde::{Deserialize, Serialize};
use warptape_findings::{Checks, Finding, Interrupted, Unsupported};
pub use watch::Running;

/// The environment variable that names the directory.
pub const VARIABLE: &str = "WARPTAPE_RELAY";

/// The environment variable that may name a file. A process adds a line to it for each finding and gap, repeats
/// too, so that a test runner can tell which test caused them.
pub const JOURNAL_VARIABLE: &str = "WARPTAPE_JOURNAL";

/// The section with the compute capability that the CUDA device is to claim, as its major and minor number.
pub const CAPABILITY_SECTION: &str = "capability";

const LOG: &str = "log";
const COUNTERS: &str = "counters";
const SETTINGS_SECTION: &str = "emulator";

/// How the emulator is to run.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Settings {
    #[serde(with = "by_name")]
    pub checks: Checks,
    /// 0 for one on each core.
    pub threads: usize,
    pub seed: u64,
}

impl Default for Settings {
    fn default() -> Self {
        Self { checks: Checks::DEFAULT, threads: 0, seed: 0 }
    }
}

mod by_name {
    use serde::{Deserialize, Deserializer, Serializer, de::Error};
    use warptape_findings::Checks;

    pub fn serialize<S: Serializer>(checks: &Checks, to: S) -> Result<S::Ok, S::Error> {
        to.collect_str(checks)
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(from: D) -> Result<Checks, D::Error> {
        String::deserialize(from)?.parse().map_err(D::Error::custom)
    }
}

/// A library that can be inside a user's process.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Library {
    VirtualDevice,
    Recorder,
}

/// A line of the log.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Message {
    Finding(Box<Finding>),
    Unsupported(Unsupported),
    Interrupted(Interrupted),
    /// Something that the user should know, which changes no exit status.
    Notice(String),
    /// The program gave code that cannot be read. A gap has the cause.
    BadInput,
}

/// Names a message's counter. It is the same in every process, because they run one build.
fn fingerprint(identity: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    identity.hash(&mut hasher);
    // Zero marks a free counter.
    hasher.finish().max(1)
}

fn finding_fingerprint(finding: &Finding) -> u64 {
    // With the severity, so that a note cannot hide a later error at the same place.
    fingerprint((0u8, finding.identity(), finding.severity))
}

fn section_file(section: &str) -> String {
    format!("{section}.json")
}
