//! The stream of a program's calls to its GPU API. The recorder makes it; tapes store it; the model and the
//! `api` check read it through [`Consumer`], the same way inside the program's process and from a tape.
//!
//! - **Order.** Calls come in the order in which they returned, over all threads. That is not the order in
//!   which their commands ran. A [`Process`], [`Site`] or [`Device`] comes before the first call to name it.
//! - **Entities** have running numbers from 1, one series for each kind, and a reused handle is a new entity.
//!   A series can have gaps, and a tape can claim any number: keep entities in maps, and expect numbers that
//!   nothing created. A tape numbers across its processes, which never share an entity unless one forked.
//! - **A failed call** is listed with its arguments, as far as they can be read, and changes nothing. What it
//!   would have created has the number `UNKNOWN`.
//! - **Completion** of a command shows in [`Command::blocking`], [`Op::Finish`], [`Op::Wait`],
//!   [`Op::Completed`] and [`Call::waits_for_device`], and in nothing else. The recorder's own commands and waits are not listed.
//! - **Queries** are listed only when they fail or show completion, because programs poll them.
//!
//! Tapes hold these types in postcard, which goes by position. A released type changes only by gaining a
//! variant at the end of an enum. Every string may hold a user's text, unescaped.

mod command;
pub mod cuda;
mod hooks;
mod ids;
mod op;
pub mod opencl;
mod pool;
mod site;

use std::borrow::Cow;

pub use command::{Action, Command, Launch, MapAccess, Place, Span};
pub use hooks::{Family, Hooks};
pub use ids::{
    BufferId, ContextId, DeviceId, EventId, KernelId, LaunchId, Object, ProcessId, ProgramId, QueueId,
    SamplerId, SiteId,
};
pub use op::{
    Access, Backing, Buffer, BufferKind, Image, Kernel, Op, Origin, Param, Sampler, Space, Step, StreamKind,
    Value,
};
pub use pool::{ANNOTATE, Annotate, Pool, annotation};
use serde::{Deserialize, Serialize};
pub use site::{Frame, Language, Site, SourceLine};

/// Reads the stream.
pub trait Consumer {
    /// Live only: the program has made `call`, and the platform has not seen it yet. Its status is
    /// [`Status::Unfinished`], and what it creates is `UNKNOWN`, but for the number of a launch.
    fn enter(&mut self, _call: &Call) {}

    fn record(&mut self, record: &Record);

    /// The stream has ended: the process exits, or the tape has no more. A process that is killed has no end.
    fn end(&mut self) {}
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[expect(clippy::large_enum_variant, reason = "nearly every record is a call")]
pub enum Record {
    Process(Process),
    Site(Site),
    Device(Device),
    Call(Call),
    /// The process reached its exit handlers. Objects' destructors can still make calls after it.
    Exit(ProcessId),
}

/// A process that has made a call.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Process {
    pub id: ProcessId,
    pub pid: u32,
    pub command: Vec<String>,
    pub api: Api,
    /// The calls that are listed. Unless that is all of them, draw no conclusion from a call's absence.
    pub hooks: Hooks,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Api {
    OpenCl,
    Cuda,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Device {
    pub id: DeviceId,
    pub name: String,
    pub platform: String,
    pub version: String,
    pub driver: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Call {
    /// The API's name for it: `clEnqueueReadBuffer`.
    pub function: Cow<'static, str>,
    pub process: ProcessId,
    /// The system's id of the calling thread.
    pub thread: u32,
    pub site: SiteId,
    /// Nanoseconds since recording began, on one clock for all processes. The time between the two includes
    /// what the recorder takes to keep a launch's memory.
    pub entered: u64,
    pub returned: u64,
    pub status: Status,
    /// Whether the program was given the status. It is not if it passes a null `errcode_ret`. A status that
    /// is a function's result is always given; only the site's source can show that it was dropped.
    pub status_given: bool,
    pub op: Op,
    /// The entities that the call created, with the handles or addresses by which the program knows them.
    pub created: Vec<(Object, u64)>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Status {
    Ok,
    /// The API's code and its name: -5, `CL_OUT_OF_RESOURCES`.
    Failed {
        code: i32,
        name: Cow<'static, str>,
    },
    /// The call has not returned. On a tape the process died during it: it is a launch, or was given an object
    /// that had been released.
    Unfinished,
}

impl Call {
    pub fn failed(&self) -> bool {
        matches!(self.status, Status::Failed { .. })
    }

    /// Whether it shows that all the commands of its process have completed.
    pub fn waits_for_device(&self) -> bool {
        self.status == Status::Ok
            && match self.op {
                Op::Synchronize { .. } => true,
                Op::Release { .. } => cuda::frees_after_waiting(&self.function),
                _ => false,
            }
    }

    /// The launch that this call made, if it made one.
    pub fn launch(&self) -> Option<&Launch> {
        match &self.op {
            Op::Enqueue(Command { action: Action::Launch(launch), .. }) if !self.failed() => Some(launch),
            _ => None,
        }
    }
}
