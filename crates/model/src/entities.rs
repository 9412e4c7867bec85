//! What a program creates. An entity stays in the model after its release.

use std::collections::BTreeMap;
use std::ops::{BitAnd, BitOr, Range};

use warptape_calls::{Access, BufferId, KernelId, ProcessId, SiteId};

/// What a kernel or a command does to a buffer.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Direction {
    pub reads: bool,
    pub writes: bool,
}

impl Direction {
    pub const NONE: Self = Self { reads: false, writes: false };
    pub const READ: Self = Self { reads: true, writes: false };
    pub const WRITE: Self = Self { reads: false, writes: true };
    pub const BOTH: Self = Self { reads: true, writes: true };

    pub(crate) fn allowed_by(access: Access) -> Self {
        match access {
            Access::ReadWrite => Self::BOTH,
            Access::ReadOnly => Self::READ,
            Access::WriteOnly => Self::WRITE,
            Access::None => Self::NONE,
        }
    }

    pub(crate) fn name(self) -> &'static str {
        self.pick(["none", "read", "write", "read-write"])
    }

    pub(crate) fn verb(self) -> &'static str {
        self.pick(["ignores", "reads", "writes", "updates"])
    }

    /// One of the words for none, reading, writing and both.
    pub(crate) fn pick<T: Copy>(self, words: [T; 4]) -> T {
        words[usize::from(self.reads) + 2 * usize::from(self.writes)]
    }
}

impl BitOr for Direction {
    type Output = Self;
    fn bitor(self, other: Self) -> Self {
        Self { reads: self.reads || other.reads, writes: self.writes || other.writes }
    }
}

impl BitAnd for Direction {
    type Output = Self;
    fn bitand(self, other: Self) -> Self {
        Self { reads: self.reads && other.reads, writes: self.writes && other.writes }
    }
}

#[derive(Clone, Copy)]
pub struct Life {
    pub process: ProcessId,
    pub site: SiteId,
    /// The event that created it.
    pub event: u64,
    pub handle: u64,
    pub released: bool,
    /// The program did not ask for it, and cannot release it.
    pub is_implicit: bool,
}

pub struct Program {
    pub life: Life,
    pub origin: warptape_calls::Origin,
    /// Those of its last build.
    pub options: Option<String>,
    pub kernels: Vec<KernelId>,
}

pub struct Kernel {
    pub life: Life,
    pub declared: warptape_calls::Kernel,
    /// What its code does through each parameter, where that is known.
    pub learnt: Vec<Option<Direction>>,
    pub launches: u64,
    /// The launches that have not been shown to be complete.
    pub running: u64,
    pub buffers: BTreeMap<BufferId, Use>,
}

/// The launches of a kernel that had a buffer among their arguments.
#[derive(Clone, Copy, Default)]
pub struct Use {
    pub launches: u64,
    pub direction: Direction,
}

pub struct Buffer {
    pub life: Life,
    pub declared: warptape_calls::Buffer,
    /// The buffer that owns its bytes, and which of them it has.
    pub root: BufferId,
    pub window: Range<u64>,
    pub kernels: BTreeMap<KernelId, Use>,
    pub uploads: Traffic,
    pub downloads: Traffic,
    /// All the commands that touched it.
    pub commands: u64,
}

#[derive(Clone, Copy, Default)]
pub struct Traffic {
    pub count: u64,
    pub bytes: u64,
}

pub struct Launch {
    pub declared: warptape_calls::Launch,
    pub event: u64,
    pub site: SiteId,
    pub buffers: Vec<(BufferId, Direction)>,
    pub running: bool,
}

impl Kernel {
    pub fn state(&self) -> &'static str {
        if self.running > 0 { "RUNNING" } else { "IDLE" }
    }
}

impl Buffer {
    pub fn access(&self) -> &'static str {
        Direction::allowed_by(self.declared.access).pick([
            "NO_ACCESS",
            "READ_ONLY",
            "WRITE_ONLY",
            "READ_WRITE",
        ])
    }
}

impl Use {
    pub fn add(&mut self, other: Self) {
        self.launches += other.launches;
        self.direction = self.direction | other.direction;
    }
}

impl Traffic {
    pub fn add(&mut self, other: Self) {
        self.count += other.count;
        self.bytes = self.bytes.saturating_add(other.bytes);
    }
}
