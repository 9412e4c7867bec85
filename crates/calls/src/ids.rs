//! The running numbers of entities.

use std::fmt;

use serde::{Deserialize, Serialize};

macro_rules! ids {
    ($($(#[$doc:meta])* $name:ident,)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
        pub struct $name(pub u64);

        impl $name {
            /// Stands for a handle that is null or that no listed call returned, and for what a failed call
            /// did not create. A handle that was released keeps its number until it is reused.
            pub const UNKNOWN: Self = Self(0);
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
                self.0.fmt(f)
            }
        }
    )*};
}

ids! {
    ProcessId,
    SiteId,
    DeviceId,
    ContextId,
    /// A command queue or a stream.
    QueueId,
    /// Any memory: a buffer, a sub-buffer, an image, a pipe or an allocation with an address.
    BufferId,
    SamplerId,
    /// A program or a module.
    ProgramId,
    KernelId,
    /// An event that the program holds. A command for which it asked no event has none.
    EventId,
    /// Failed launches are not counted.
    LaunchId,
}

/// An entity that a program creates and releases.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Object {
    Context(ContextId),
    Queue(QueueId),
    Buffer(BufferId),
    Sampler(SamplerId),
    Program(ProgramId),
    Kernel(KernelId),
    Event(EventId),
}

impl Object {
    /// Its running number; 0 if it is unknown.
    pub fn number(self) -> u64 {
        match self {
            Self::Context(ContextId(number))
            | Self::Queue(QueueId(number))
            | Self::Buffer(BufferId(number))
            | Self::Sampler(SamplerId(number))
            | Self::Program(ProgramId(number))
            | Self::Kernel(KernelId(number))
            | Self::Event(EventId(number)) => number,
        }
    }
}
