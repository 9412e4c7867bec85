//! What a call does, in words that suit any GPU API. Sizes and offsets are in bytes, and are the program's
//! claims: they can be out of range, and their sums can overflow.

use serde::{Deserialize, Serialize};

use crate::{
    BufferId, Command, ContextId, DeviceId, EventId, KernelId, Object, ProgramId, QueueId, SamplerId,
};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Op {
    /// A call that changes nothing that the stream describes, with the objects that it names.
    Other {
        objects: Vec<Object>,
    },
    CreateContext {
        context: ContextId,
        devices: Vec<DeviceId>,
    },
    CreateQueue {
        queue: QueueId,
        context: ContextId,
        device: DeviceId,
        out_of_order: bool,
        profiling: bool,
    },
    /// The order of a queue was changed after its creation.
    SetQueueOrder {
        queue: QueueId,
        out_of_order: bool,
    },
    CreateBuffer(Buffer),
    CreateSampler {
        sampler: SamplerId,
        context: ContextId,
        state: Sampler,
    },
    CreateProgram {
        program: ProgramId,
        context: ContextId,
        origin: Origin,
    },
    Build {
        program: ProgramId,
        step: Step,
        options: String,
    },
    /// One kernel, or all those of a program.
    CreateKernels(Vec<Kernel>),
    /// `kernel` starts with the arguments of `from`.
    CloneKernel {
        kernel: Kernel,
        from: KernelId,
    },
    /// `size` is the size that the program gave.
    SetArg {
        kernel: KernelId,
        index: u32,
        size: u64,
        value: Value,
    },
    /// The allocations that a kernel may reach through pointers in memory.
    SetIndirect {
        kernel: KernelId,
        buffers: Vec<BufferId>,
    },
    /// An entity starts with one reference. A platform keeps it alive while others use it, so a program can
    /// get its handle from a query and retain it after its last release.
    Retain(Object),
    /// `remaining` counts the program's references after this one is gone. Freeing is releasing.
    Release {
        object: Object,
        remaining: u32,
    },
    Enqueue(Command),
    Flush(QueueId),
    /// Shows that all the commands that the queue had when the call was entered have completed.
    Finish(QueueId),
    /// Shows that these events have completed.
    Wait(Vec<EventId>),
    /// The program learnt that an event has completed, or failed: from a query, or because its callback is
    /// about to run, which is listed as a call of `callback` at the site that set it.
    Completed(EventId),
    /// An event that the host completes, with [`Op::SetUserEvent`].
    CreateUserEvent {
        event: EventId,
        context: ContextId,
    },
    /// A negative `status` makes the commands that wait for the event fail.
    SetUserEvent {
        event: EventId,
        status: i32,
    },
    /// The program was given the address of an extension's function that enqueues commands. Calls to it are
    /// not listed, so from here on memory can change, and commands can be ordered, unseen.
    Extension {
        name: String,
    },
    /// A marker of the program's own. With `after`, it closes the last one that is open.
    Mark {
        text: String,
        after: bool,
    },
    /// A queue of CUDA's, which runs its commands in order.
    CreateStream {
        queue: QueueId,
        kind: StreamKind,
    },
    /// An event of CUDA's. It stands for the latest command that names it as its own, and is not waited for
    /// before there is one.
    CreateEvent(EventId),
    /// Shows that every command has completed. A context or a module that ends takes `released` along.
    Synchronize {
        released: Vec<Object>,
    },
    /// No call: the host touched this byte of a buffer, where a command was not known to have completed. Its
    /// function is `host`.
    HostAccess {
        buffer: BufferId,
        offset: u64,
        write: bool,
    },
    /// Words of the program's own, from the helper library.
    Message(String),
    /// The program's own name for a buffer, in place of any other.
    Label {
        buffer: BufferId,
        text: String,
    },
    /// A pool has given out a block of an allocation, or with no size has taken one back. See [`crate::Pool`].
    Block {
        buffer: BufferId,
        offset: u64,
        size: Option<u64>,
    },
}

/// Commands and waits of the legacy stream follow all earlier commands of blocking streams, and the other way
/// round.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum StreamKind {
    Legacy,
    Blocking,
    NonBlocking,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Buffer {
    pub id: BufferId,
    pub context: ContextId,
    pub kind: BufferKind,
    /// An image counts as its pixels, tightly packed.
    pub size: u64,
    /// What kernels may do, and what the host may do. A sub-buffer has what it inherits.
    pub access: Access,
    pub host_access: Access,
    pub backing: Backing,
    /// The API's own flags.
    pub flags: u64,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum BufferKind {
    Plain,
    Image(Image),
    /// Memory that the program names by address (SVM). If it is `coherent`, the host reads and writes it with
    /// no call.
    Addressed {
        address: u64,
        coherent: bool,
    },
    Pipe,
}

/// Where a buffer's bytes come from.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Backing {
    /// New memory, in which nothing has been written.
    Fresh,
    /// A copy of host memory. See [`crate::Action::Copy`] for the digest.
    Copied { digest: Option<u64> },
    /// The host's own memory, at this address.
    Host { address: u64 },
    /// Another buffer's bytes: a sub-buffer, an image over a buffer, or a buffer over SVM.
    Part { parent: BufferId, offset: u64 },
    /// Another API's object, such as an OpenGL buffer.
    Foreign,
    /// A module's variable, which starts with its initialiser.
    Variable { name: String },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Access {
    ReadWrite,
    ReadOnly,
    WriteOnly,
    None,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Image {
    /// The API's codes for the kind of image, the order of its channels and their type.
    pub kind: u32,
    pub order: u32,
    pub channel: u32,
    pub pixel_size: u64,
    /// Pixels in a row, rows and slices, each at least 1. An array's layers take the first unused dimension.
    pub extent: [u64; 3],
}

/// The modes are the API's codes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Sampler {
    pub normalized: bool,
    pub addressing: u32,
    pub filter: u32,
}

/// What a program was made from. The code itself is in the tape, outside the stream.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Origin {
    Source {
        size: u64,
    },
    /// SPIR-V or PTX.
    Intermediate {
        size: u64,
    },
    Binary {
        size: u64,
    },
    BuiltIn {
        names: String,
    },
    Linked {
        parts: Vec<ProgramId>,
        options: String,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Step {
    /// To an executable.
    Build,
    /// To an object, for linking.
    Compile,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Kernel {
    pub id: KernelId,
    pub program: ProgramId,
    pub name: String,
    /// One for each parameter; `None` where the platform does not describe it, as is usual for binaries.
    pub params: Vec<Option<Param>>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Param {
    pub name: String,
    /// As the platform spells it: `float4*`, `uint`, `image2d_t`.
    pub type_name: String,
    pub space: Space,
    /// What the declaration lets the kernel do: `ReadOnly` for `const`, `constant` and `read_only`.
    pub access: Access,
}

/// What a parameter points to. One that is passed by value is `Private`, and an image is `Global`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Space {
    Private,
    Global,
    Constant,
    Local,
}

/// A kernel's argument.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Value {
    /// A scalar, a vector or a struct. For a parameter that is not described, eight zeros may be a null buffer.
    Bytes(#[serde(serialize_with = "at_once")] Vec<u8>),
    Buffer(BufferId),
    /// A pointer into an [`BufferKind::Addressed`] allocation. If it is `UNKNOWN`, `offset` is the address.
    Pointer {
        buffer: BufferId,
        offset: u64,
    },
    Null,
    /// For a parameter that is not described, a size of 8 may be a null buffer.
    Local {
        size: u64,
    },
    Sampler(SamplerId),
}

impl Value {
    /// The memory that it names.
    pub fn buffer(&self) -> Option<BufferId> {
        match *self {
            Self::Buffer(buffer) | Self::Pointer { buffer, .. } => Some(buffer),
            _ => None,
        }
    }
}

/// The same in postcard as a byte at a time, which is slow for the kilobytes that CUDA's libraries pass.
fn at_once<S: serde::Serializer>(bytes: &[u8], to: S) -> Result<S::Ok, S::Error> {
    to.serialize_bytes(bytes)
}
