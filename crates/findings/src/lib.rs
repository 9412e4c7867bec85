//! What warptape found, as data. The checks make it, and the `report` crate alone renders it.
//!
//! Every string here may hold a user's text, unescaped.

mod check;

pub use check::{Check, Checks};
use serde::{Deserialize, Serialize};

/// A fault in the user's program.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Finding {
    pub kind: Kind,
    pub severity: Severity,
    /// What happened the first time, in one line.
    pub message: String,
    pub kernel: Option<String>,
    /// The number of the first launch that it happened in.
    pub launch: Option<u64>,
    /// The host's line that made that launch, for a finding inside a kernel.
    pub launched_at: Option<Location>,
    /// How often it happened, over all work-items.
    pub count: u64,
    pub location: Option<Location>,
    /// What to write under `location`: who did what.
    pub label: String,
    pub related: Vec<Related>,
    pub work_item: Option<WorkItem>,
    pub access: Option<Access>,
    pub notes: Vec<String>,
    pub help: Option<String>,
    /// What tells it from other findings of its kind, kernel and location; the same in every launch and
    /// every run. Findings that agree in all four are one finding.
    pub key: String,
}

impl Finding {
    /// A finding that happened once, and says nothing more yet.
    pub fn new(kind: Kind, severity: Severity, message: String) -> Self {
        Self {
            kind,
            severity,
            message,
            kernel: None,
            launch: None,
            launched_at: None,
            count: 1,
            location: None,
            label: String::new(),
            related: Vec::new(),
            work_item: None,
            access: None,
            notes: Vec::new(),
            help: None,
            key: String::new(),
        }
    }

    /// Findings with equal identities are one finding.
    pub fn identity(&self) -> (Kind, Option<&str>, Option<&Location>, &str) {
        (self.kind, self.kernel.as_deref(), self.location.as_ref(), &self.key)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Kind {
    OutOfBounds,
    Misaligned,
    UseAfterFree,
    AccessMode,
    Assert,
    Race,
    BarrierDivergence,
    Deadlock,
    Uninitialized,
    Api,
    Unordered,
    Nan,
    Overflow,
    OrderDependent,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    Note,
    Warning,
    Error,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Location {
    pub file: String,
    pub line: u32,
    /// In bytes, from 1; 0 if unknown.
    pub column: u32,
    pub function: Option<String>,
    /// The text of that line, without its ending.
    pub source: Option<String>,
}

/// Another place that explains a finding.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Related {
    /// A fixed phrase for scripts: `called from`, `declared here`, `earlier write`.
    pub role: String,
    pub location: Location,
    /// What to write under it.
    pub label: String,
    pub work_item: Option<WorkItem>,
}

/// Ids, with as many entries as the launch has dimensions.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct WorkItem {
    pub global: Vec<u64>,
    pub local: Vec<u64>,
    pub group: Vec<u64>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub cuda: bool,
}

impl WorkItem {
    pub fn terms(&self) -> &'static Terms {
        if self.cuda { &Terms::CUDA } else { &Terms::OPENCL }
    }
}

/// What a language calls things.
#[derive(Debug)]
pub struct Terms {
    pub item: &'static str,
    pub sub_group: &'static str,
    pub group: &'static str,
    pub local: &'static str,
    pub private: &'static str,
}

impl Terms {
    pub const OPENCL: Self = Self {
        item: "work-item",
        sub_group: "sub-group",
        group: "group",
        local: "local",
        private: "private",
    };
    pub const CUDA: Self =
        Self { item: "thread", sub_group: "warp", group: "block", local: "shared", private: "local" };
}

/// The access that a finding is about.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Access {
    /// The parameter or variable, as the kernel names it.
    pub object: String,
    /// `global`, `constant`, `local` or `private`.
    pub space: String,
    pub write: bool,
    /// Bytes from the start of the object, bytes accessed, and the object's bytes.
    pub offset: i64,
    pub bytes: u64,
    pub object_bytes: u64,
    /// The element that the offset lies in, and the number of elements.
    pub index: i64,
    pub length: u64,
    /// The buffer's running number.
    pub buffer: Option<u64>,
}

/// Something that warptape could not emulate or record: our gap, not the user's fault.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Unsupported {
    /// A whole sentence without its full stop: "cannot emulate the built-in `read_imagef`".
    pub message: String,
    pub kernel: Option<String>,
    pub launch: Option<u64>,
    pub location: Option<Location>,
}

/// A launch that was stopped before its end, and where its work-items were.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Interrupted {
    pub kernel: String,
    pub launch: u64,
    pub places: Vec<Whereabouts>,
}

/// Work-items of one group that stand at one place.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Whereabouts {
    pub location: Option<Location>,
    pub first: WorkItem,
    pub count: u32,
}
