//! The program's objects: who made them, who holds them, and where they were let go.
//!
//! An object lives while the program holds it, or while another that was made from it lives: the program can
//! then ask that one for its handle. The latest dead ones are remembered, so that a late use can be explained.

use std::collections::{BTreeMap, VecDeque};
use std::mem::{Discriminant, discriminant};
use std::sync::Arc;

use rustc_hash::FxHashMap;
use warptape_calls::{
    Action, Backing, BufferId, BufferKind, Command, KernelId, Object, Op, ProcessId, Value, cuda,
};
use warptape_findings::{Finding, Severity};

use crate::Made;
use crate::effects::{Mode, Store, Use};
use crate::sites::{Maker, Site};

/// Of each kind; as many as the recorder can still name.
const MAX_DEAD: usize = 4096;

#[derive(Default)]
pub struct Objects {
    entities: FxHashMap<Object, Entity>,
    dead: FxHashMap<Discriminant<Object>, VecDeque<Object>>,
}

pub struct Entity {
    pub created: Arc<Site>,
    pub process: ProcessId,
    references: u32,
    dependents: u32,
    parent: Option<Object>,
    /// Where and when the program let go of its last reference.
    pub released: Option<(Arc<Site>, u64)>,
    /// A callback will be given it, whether or not the program still holds it.
    pub is_lent: bool,
    pub is_cuda: bool,
    /// The program did not ask for it, and cannot release it.
    is_implicit: bool,
    detail: Detail,
}

enum Detail {
    None,
    Buffer(Buffer),
    Kernel(Box<Kernel>),
}

pub struct Buffer {
    pub size: u64,
    /// The buffer that owns its bytes, and where they start in that.
    pub root: BufferId,
    pub offset: u64,
    pub kind: BufferKind,
    pub access: warptape_calls::Access,
    /// It is a root, and nothing can have given it contents.
    is_blank: bool,
    /// The name of the module's variable that it is, or its label.
    variable: Option<Arc<str>>,
}

#[derive(Clone)]
pub struct Kernel {
    pub description: warptape_calls::Kernel,
    pub name: Arc<str>,
    pub args: Vec<Argument>,
}

/// The latest try at setting an argument.
#[derive(Clone, Default)]
pub struct Argument {
    pub site: Option<Arc<Site>>,
    pub failed: bool,
    /// It named a buffer that was alive then.
    pub was_alive: bool,
}

pub fn noun(object: Object) -> &'static str {
    match object {
        Object::Context(_) => "context",
        Object::Queue(_) => "queue",
        Object::Buffer(_) => "buffer",
        Object::Sampler(_) => "sampler",
        Object::Program(_) => "program",
        Object::Kernel(_) => "kernel",
        Object::Event(_) => "event",
    }
}

impl Entity {
    pub fn name(&self) -> Option<Arc<str>> {
        match &self.detail {
            Detail::Kernel(kernel) => Some(kernel.name.clone()),
            Detail::Buffer(buffer) => buffer.variable.clone().or_else(|| self.created.name.clone()),
            Detail::None => None,
        }
    }

    pub fn is_dead(&self) -> bool {
        self.references == 0 && self.dependents == 0
    }
}

impl Objects {
    pub fn get(&self, object: Object) -> Option<&Entity> {
        self.entities.get(&object)
    }

    pub fn is_held(&self, object: Object) -> bool {
        self.get(object).is_some_and(|entity| entity.references > 0)
    }

    pub fn buffer(&self, id: BufferId) -> Option<&Buffer> {
        match &self.get(Object::Buffer(id))?.detail {
            Detail::Buffer(buffer) => Some(buffer),
            _ => None,
        }
    }

    pub fn is_blank(&self, root: BufferId) -> bool {
        self.buffer(root).is_some_and(|buffer| buffer.is_blank)
    }

    pub fn kernel(&self, id: KernelId) -> Option<&Kernel> {
        match &self.get(Object::Kernel(id))?.detail {
            Detail::Kernel(kernel) => Some(kernel),
            _ => None,
        }
    }

    pub fn rename(&mut self, id: BufferId, name: Arc<str>) {
        if let Some(Entity { detail: Detail::Buffer(buffer), .. }) =
            self.entities.get_mut(&Object::Buffer(id))
        {
            buffer.variable = Some(name);
        }
    }

    /// ``buffer 3 (`d_in`)``
    pub fn title(&self, object: Object) -> String {
        let name = self.get(object).and_then(Entity::name).map(|name| format!(" (`{name}`)"));
        format!("{} {}{}", self.noun(object), object.number(), name.unwrap_or_default())
    }

    /// In the words of its API.
    pub fn noun(&self, object: Object) -> &'static str {
        match (object, self.get(object).is_some_and(|entity| entity.is_cuda)) {
            (Object::Queue(_), true) => "stream",
            (Object::Program(_), true) => "module",
            _ => noun(object),
        }
    }

    /// Follows a call that succeeded.
    pub fn apply(&mut self, made: Made, uses: &[Use]) {
        match &made.call.op {
            &Op::CreateContext { context, .. } => {
                self.add(made, Object::Context(context), None, Detail::None)
            }
            &Op::CreateQueue { queue, context, .. } => self.add_to(made, Object::Queue(queue), context),
            &Op::CreateSampler { sampler, context, .. } => {
                self.add_to(made, Object::Sampler(sampler), context)
            }
            &Op::CreateProgram { program, context, .. } => {
                self.add_to(made, Object::Program(program), context)
            }
            &Op::CreateUserEvent { event, context } => self.add_to(made, Object::Event(event), context),
            &Op::CreateStream { queue, .. } => self.add(made, Object::Queue(queue), None, Detail::None),
            &Op::CreateEvent(event) => self.add(made, Object::Event(event), None, Detail::None),
            Op::Synchronize { released } => released.iter().for_each(|&object| self.release(made, object)),
            Op::CreateBuffer(buffer) => self.add_buffer(made, buffer),
            Op::CreateKernels(kernels) => {
                kernels.iter().for_each(|kernel| self.add_kernel(made, kernel, None))
            }
            Op::CloneKernel { kernel, from } => self.add_kernel(made, kernel, Some(*from)),
            Op::SetArg { .. } => self.set_argument(made),
            &Op::Retain(object) => self.retain(made, object),
            &Op::Release { object, .. } => self.release(made, object),
            Op::Enqueue(Command { queue, event, action, .. }) => {
                if let Some(event) = *event {
                    self.add(made, Object::Event(event), Some(Object::Queue(*queue)), Detail::None);
                }
                if let Action::Free(buffers) = action {
                    buffers.iter().for_each(|&buffer| self.release(made, Object::Buffer(buffer)));
                }
            }
            Op::Other { objects } => {
                for object in objects.iter().filter(|object| matches!(object, Object::Event(_))) {
                    self.entities.entry(*object).and_modify(|entity| entity.is_lent = true);
                }
            }
            _ => {}
        }
        for used in uses.iter().filter(|used| used.mode != Mode::Read) {
            if let Store::Buffer(root) = used.store
                && let Some(Entity { detail: Detail::Buffer(buffer), .. }) =
                    self.entities.get_mut(&Object::Buffer(root))
            {
                buffer.is_blank = false;
            }
        }
    }

    pub fn note_failure(&mut self, made: Made) {
        self.set_argument(made);
    }

    fn add_to(&mut self, made: Made, object: Object, context: warptape_calls::ContextId) {
        self.add(made, object, Some(Object::Context(context)), Detail::None);
    }

    fn add(&mut self, made: Made, object: Object, parent: Option<Object>, detail: Detail) {
        if object.number() == 0 || self.entities.contains_key(&object) {
            return;
        }
        let parent = parent.filter(|parent| {
            let alive = self.entities.get_mut(parent).filter(|parent| !parent.is_dead());
            alive.map(|parent| parent.dependents = parent.dependents.saturating_add(1)).is_some()
        });
        let (created, process) = (made.site.clone(), made.call.process);
        self.entities.insert(
            object,
            Entity {
                created,
                process,
                references: 1,
                dependents: 0,
                parent,
                released: None,
                is_lent: false,
                is_cuda: cuda::owns(&made.call.function),
                is_implicit: cuda::is_implicit(&made.call.function),
                detail,
            },
        );
    }

    fn add_buffer(&mut self, made: Made, new: &warptape_calls::Buffer) {
        let (mut root, mut start, mut holder) = (new.id, 0, Object::Context(new.context));
        if let Backing::Part { parent, offset } = new.backing
            && let Some(whole) = self.buffer(parent)
        {
            (root, start, holder) = (whole.root, whole.offset.saturating_add(offset), Object::Buffer(parent));
        }
        let is_blank = new.backing == Backing::Fresh && new.kind == BufferKind::Plain;
        let (size, kind, access) = (new.size, new.kind.clone(), new.access);
        let variable =
            if let Backing::Variable { name } = &new.backing { Some(name.as_str().into()) } else { None };
        let buffer = Buffer { size, root, offset: start, kind, access, is_blank, variable };
        self.add(made, Object::Buffer(new.id), Some(holder), Detail::Buffer(buffer));
    }

    fn add_kernel(&mut self, made: Made, new: &warptape_calls::Kernel, like: Option<KernelId>) {
        let args = like.and_then(|like| self.kernel(like)).map(|like| like.args.clone());
        let kernel = Kernel {
            description: new.clone(),
            name: new.name.as_str().into(),
            args: args.unwrap_or_else(|| vec![Argument::default(); new.params.len()]),
        };
        self.add(
            made,
            Object::Kernel(new.id),
            Some(Object::Program(new.program)),
            Detail::Kernel(kernel.into()),
        );
    }

    fn set_argument(&mut self, made: Made) {
        let Op::SetArg { kernel, index, ref value, .. } = made.call.op else { return };
        let was_alive = matches!(*value, Value::Buffer(buffer) | Value::Pointer { buffer, .. }
            if self.get(Object::Buffer(buffer)).is_some_and(|entity| !entity.is_dead()));
        if let Some(Entity { detail: Detail::Kernel(kernel), .. }) =
            self.entities.get_mut(&Object::Kernel(kernel))
            && let Some(argument) = kernel.args.get_mut(index as usize)
        {
            *argument = Argument { site: Some(made.site.clone()), failed: made.call.failed(), was_alive };
        }
    }

    /// A forked child counts its own copy, which the parent's must not follow.
    fn own(&mut self, made: Made, object: Object) -> Option<&mut Entity> {
        self.entities
            .get_mut(&object)
            .filter(|entity| entity.process == made.call.process && !entity.is_dead())
    }

    fn retain(&mut self, made: Made, object: Object) {
        if let Some(entity) = self.own(made, object) {
            (entity.references, entity.released) = (entity.references.saturating_add(1), None);
        }
    }

    fn release(&mut self, made: Made, mut object: Object) {
        let Some(mut entity) = self.own(made, object).filter(|entity| entity.references > 0) else { return };
        entity.references -= 1;
        if entity.references == 0 {
            entity.released = Some((made.site.clone(), made.call.returned));
        }
        while entity.is_dead() {
            let parent = entity.parent.take();
            let dead = self.dead.entry(discriminant(&object)).or_default();
            dead.push_back(object);
            if dead.len() > MAX_DEAD {
                dead.pop_front().map(|oldest| self.entities.remove(&oldest));
            }
            let Some((parent, holder)) = parent.and_then(|it| Some((it, self.entities.get_mut(&it)?))) else {
                return;
            };
            holder.dependents = holder.dependents.saturating_sub(1);
            if let Some((_, when)) = &mut holder.released {
                *when = made.call.returned;
            }
            (object, entity) = (parent, holder);
        }
    }

    /// A note for each place whose objects `process` still holds. What an interpreter or a library keeps until
    /// the end is its own affair.
    pub fn leaks(&self, process: ProcessId) -> Vec<Finding> {
        let mut places = BTreeMap::<_, Vec<_>>::new();
        for (&object, entity) in &self.entities {
            let is_users = matches!(entity.created.maker, Maker::User | Maker::Header);
            if entity.references > 0 && entity.process == process && is_users && !entity.is_implicit {
                places.entry((entity.created.identity(), self.noun(object))).or_default().push(object);
            }
        }
        let note = |((_, noun), objects): ((_, &str), Vec<Object>)| {
            let first = *objects.iter().min()?;
            let size = |object: &Object| match *object {
                Object::Buffer(id) => {
                    self.buffer(id).filter(|buffer| buffer.root == id).map_or(0, |it| it.size)
                }
                _ => 0,
            };
            let bytes = match objects.iter().map(size).fold(0, u64::saturating_add) {
                0 => String::new(),
                bytes => format!(" ({bytes} bytes)"),
            };
            let message = match objects.len() {
                1 => format!("{} is never released{bytes}", self.title(first)),
                count => format!("{count} {noun}s that are created here are never released{bytes}"),
            };
            let key = format!("leaked {noun}");
            let leak = self.get(first)?.created.finding(Severity::Note, &key, message, "created here");
            Some(Finding { count: objects.len() as u64, ..leak })
        };
        places.into_iter().filter_map(note).collect()
    }
}
