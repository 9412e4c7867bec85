//! Works out which memory a launch can reach, and through which handles it can be read.
//!
//! Arguments that overlap share an area. SVM is reached through arguments, through the kernel's declared list,
//! and through any aligned word in reachable memory that points into it.

use std::ops::Range;
use std::sync::Arc;

use warptape_calls::{Access, BufferId, BufferKind, DeviceId, Image, LaunchId, Value};
use warptape_tape::{Argument, Code, Content, Inputs, Region, Shape, View};

use super::Handle;
use super::objects::{Allocation, Memory, Objects};

pub struct Plan {
    pub code: Arc<Code>,
    pub context: Handle,
    pub areas: Vec<Area>,
    /// The kernel may be waiting for the host while it runs.
    pub talks_to_host: bool,
    device: DeviceId,
    args: Vec<Argument>,
    /// The context's SVM that is not among the areas, by address.
    unreached: Vec<Allocation>,
}

pub struct Area {
    root: BufferId,
    /// In the root.
    range: Range<u64>,
    pub source: Source,
}

pub enum Source {
    /// They cover the area between them.
    Buffers(Vec<Piece>),
    Image {
        handle: Handle,
        image: Image,
        hidden: bool,
    },
    Address(u64),
}

#[derive(Clone)]
pub struct Piece {
    pub handle: Handle,
    /// In the root.
    pub range: Range<u64>,
    /// Its flags forbid the host to read it.
    pub hidden: bool,
}

impl Area {
    pub fn start(&self) -> u64 {
        self.range.start
    }

    pub fn size(&self) -> u64 {
        self.range.end - self.range.start
    }
}

/// An argument that is memory, before it is known which area it lies in.
struct Bound {
    root: BufferId,
    /// For an image, which has an area of its own.
    image: Option<Handle>,
    range: Range<u64>,
    start: u64,
    buffer: BufferId,
    access: Access,
}

impl Plan {
    /// Or why the launch's memory cannot be kept.
    pub fn new(objects: &Objects, queue: Handle, kernel: Handle) -> Result<Self, String> {
        let queue = objects.queues.get(queue).ok_or("its queue was created through an extension")?;
        let kernel = objects.kernels.get(kernel).ok_or("its kernel was created through an extension")?;
        if kernel.code.program.parts.is_empty() {
            return Err(
                "its program was created through an extension, or used while it was being linked".into()
            );
        }
        let mut plan = Self {
            code: kernel.code.clone(),
            context: queue.context as Handle,
            areas: Vec::new(),
            talks_to_host: false,
            device: queue.device,
            args: Vec::new(),
            unreached: objects
                .allocations
                .values()
                .filter(|svm| svm.context == queue.context)
                .copied()
                .collect(),
        };
        let mut bound = Vec::new();
        for (index, arg) in kernel.args.iter().enumerate() {
            let trouble = |what: &str| format!("its argument {index} {what}");
            let (value, word) =
                arg.as_ref().ok_or_else(|| trouble("was not set, or was set through an extension"))?;
            let handle = *word as Handle;
            let gone = || trouble("was released, or created through an extension");
            let arg = match *value {
                Value::Bytes(ref bytes) => Argument::Bytes(bytes.clone()),
                Value::Local { size } => Argument::Local { size },
                Value::Sampler(id) => Argument::Sampler(*objects.samplers.held(handle, id).ok_or_else(gone)?),
                Value::Null => Argument::Null,
                Value::Buffer(id) => {
                    let memory = objects.buffers.held(handle, id).ok_or_else(gone)?;
                    bound.push((index, plan.add_memory(objects, handle, memory).map_err(trouble)?));
                    Argument::Null
                }
                Value::Pointer { buffer, offset: start } => {
                    let svm = objects.allocation(*word as u64).filter(|svm| svm.id == buffer);
                    let svm = svm.ok_or_else(|| trouble("points outside what clSVMAlloc has given"))?;
                    plan.reach(svm.address);
                    let (range, access) = (0..svm.size, svm.access);
                    bound.push((index, Bound { root: buffer, image: None, range, start, buffer, access }));
                    Argument::Null
                }
            };
            plan.args.push(arg);
        }
        for svm in &kernel.indirect {
            plan.reach(svm.address);
        }
        for (index, bound) in bound {
            plan.args[index] =
                Argument::Memory(plan.view(&bound).map_err(|what| format!("its argument {index} {what}"))?);
        }
        Ok(plan)
    }

    fn add_memory(
        &mut self,
        objects: &Objects,
        handle: Handle,
        memory: &Memory,
    ) -> Result<Bound, &'static str> {
        let Memory { ref buffer, root, offset, root_address } = *memory;
        let hidden = matches!(buffer.host_access, Access::WriteOnly | Access::None);
        let range = offset..offset + buffer.size;
        let mut bound = Bound {
            root,
            image: None,
            range: range.clone(),
            start: 0,
            buffer: buffer.id,
            access: buffer.access,
        };
        match (&buffer.kind, root_address) {
            (BufferKind::Pipe, _) => return Err("is a pipe, which the host cannot read"),
            (&BufferKind::Image(image), _) => {
                bound.image = Some(handle);
                if !self.areas.iter().any(|area| area.image() == bound.image) {
                    self.areas.push(Area { root, range, source: Source::Image { handle, image, hidden } });
                }
            }
            (_, Some(address)) if objects.locate(address).0 == root => self.reach(address),
            (_, Some(_)) => return Err("lies in SVM that was freed"),
            (_, None) => self.add_piece(root, Piece { handle, range, hidden }),
        }
        Ok(bound)
    }

    fn add_piece(&mut self, root: BufferId, piece: Piece) {
        let (mut range, mut pieces) = (piece.range.clone(), vec![piece.clone()]);
        // Areas do not overlap each other, so all that are to be joined overlap the new piece itself.
        self.areas.retain_mut(|area| match &mut area.source {
            Source::Buffers(theirs) if area.root == root && overlap(&area.range, &piece.range) => {
                range = range.start.min(area.range.start)..range.end.max(area.range.end);
                pieces.append(theirs);
                false
            }
            _ => true,
        });
        pieces.sort_by_key(|piece| piece.range.start);
        self.areas.push(Area { root, range, source: Source::Buffers(pieces) });
    }

    fn view(&self, bound: &Bound) -> Result<View, &'static str> {
        let touches = |area: &Area| area.root == bound.root && overlap(&area.range, &bound.range);
        if self.areas.iter().any(|area| touches(area) && area.image() != bound.image) {
            return Err("shares its bytes with an image in another argument");
        }
        let holds = |area: &Area| {
            touches(area) && area.range.start <= bound.range.start && bound.range.end <= area.range.end
        };
        let region = self.areas.iter().position(holds).ok_or("reaches outside its allocation")?;
        Ok(View {
            region: region as u32,
            offset: bound.range.start - self.areas[region].range.start,
            size: bound.range.end - bound.range.start,
            start: bound.start,
            buffer: bound.buffer,
            access: bound.access,
        })
    }

    /// Adds the SVM that `address` lies in, if it is not an area yet.
    fn reach(&mut self, address: u64) {
        let Some(index) = self.unreached.partition_point(|svm| svm.address <= address).checked_sub(1) else {
            return;
        };
        if address - self.unreached[index].address < self.unreached[index].size {
            let svm = self.unreached.remove(index);
            self.talks_to_host |= svm.atomics;
            self.areas.push(Area { root: svm.id, range: 0..svm.size, source: Source::Address(svm.address) });
        }
    }

    /// Adds the SVM that `bytes` point into.
    pub fn follow(&mut self, bytes: &[u8]) {
        let (Some(first), Some(last)) = (self.unreached.first(), self.unreached.last()) else { return };
        let all = first.address..last.address + last.size;
        let words = bytes.as_chunks().0.iter().map(|&word| u64::from_ne_bytes(word));
        words.filter(|word| all.contains(word)).for_each(|address| self.reach(address));
    }

    pub fn inputs(&self, launch: LaunchId, code: Content, before: Vec<Content>) -> Inputs {
        let region = |(area, before): (&Area, Content)| {
            let shape = match area.source {
                Source::Buffers(_) => Shape::Bytes,
                Source::Image { image, .. } => Shape::Image(image),
                Source::Address(address) => Shape::Addressed { address },
            };
            Region { buffer: area.root, offset: area.range.start, shape, before, defined: None }
        };
        let regions = self.areas.iter().zip(before).map(region).collect();
        Inputs { launch, device: self.device, code, args: self.args.clone(), regions }
    }
}

impl Area {
    fn image(&self) -> Option<Handle> {
        match self.source {
            Source::Image { handle, .. } => Some(handle),
            _ => None,
        }
    }
}

fn overlap(a: &Range<u64>, b: &Range<u64>) -> bool {
    a.start < b.end && b.start < a.end
}
