//! Cuts one launch out as a tape of its own, with only the memory that it can reach.
//!
//! The new tape's calls are the fewest that lead to the launch: each buffer is created with its contents, at
//! the site where the real one was, and all numbers start again from 1.

use std::collections::HashMap;
use std::fs::File;
use std::ops::ControlFlow;

use warptape_calls::*;
use warptape_tape::{
    About, Argument, Begun, Catalog, Code, Content, Entry, Form, Inputs, Listed, Memory, Outputs, Program,
    Region, Shape, Tape, WriteError, Writer,
};

use crate::{Halt, Programs, each_launch};

const CONTEXT: ContextId = ContextId(1);
const DEVICE: DeviceId = DeviceId(1);
const QUEUE: QueueId = QueueId(1);
const PROGRAM: ProgramId = ProgramId(1);
const KERNEL: KernelId = KernelId(1);
const LAUNCH: LaunchId = LaunchId(1);

impl From<WriteError> for Halt {
    fn from(error: WriteError) -> Self {
        cannot_write(error)
    }
}

fn cannot_write(error: impl std::fmt::Display) -> Halt {
    Halt::Usage(format!("cannot write the new tape: {error}"))
}

/// Writes the launch to `file`, which is empty, and returns the new tape's size.
pub fn extract(catalog: &Catalog, listed: &Listed, memory: &Memory, file: File) -> Result<u64, Halt> {
    let tape = catalog.tape();
    let about = About {
        writer: env!("CARGO_PKG_VERSION").into(),
        extracted: tape.about().extracted.or(Some(listed.id)),
        ..tape.about().clone()
    };
    let mut creations = Creations { wanted: buffers_of(&memory.inputs).map(|id| (id, None)).collect() };
    tape.play(&mut creations)?;
    let mut cut = Cut {
        catalog,
        out: Writer::create(file, about).map_err(cannot_write)?,
        template: Call { process: ProcessId(1), entered: 0, returned: 0, ..listed.begun.call.clone() },
        creations: creations.wanted,
        sites: HashMap::new(),
        buffers: HashMap::new(),
    };
    let regions = cut.regions(listed.id, memory)?;
    let code = cut.set_up(memory)?;
    let inputs = cut.bind(&memory.inputs, regions, code)?;
    cut.launch(listed, inputs, memory)?;
    let sealed = cut.out.seal().map_err(cannot_write)?;
    Ok(sealed.bytes)
}

fn buffers_of(inputs: &Inputs) -> impl Iterator<Item = BufferId> {
    let named = inputs.args.iter().filter_map(|arg| match arg {
        Argument::Memory(view) => Some(view.buffer),
        _ => None,
    });
    named.chain(inputs.regions.iter().map(|region| region.buffer))
}

/// Finds the calls that created some buffers.
struct Creations {
    wanted: HashMap<BufferId, Option<Call>>,
}

impl Consumer for Creations {
    fn record(&mut self, record: &Record) {
        if let Record::Call(call @ Call { op: Op::CreateBuffer(buffer), .. }) = record
            && let Some(found) = self.wanted.get_mut(&buffer.id)
        {
            *found = Some(call.clone());
        }
    }
}

struct Cut<'a> {
    catalog: &'a Catalog<'a>,
    out: Writer,
    /// The launch's call, which the made-up ones copy.
    template: Call,
    creations: HashMap<BufferId, Option<Call>>,
    /// The new numbers. A buffer is known by its old number, its region and its size.
    sites: HashMap<SiteId, SiteId>,
    buffers: HashMap<(BufferId, usize, u64), BufferId>,
}

impl Cut<'_> {
    fn copy(&self, content: Content) -> Result<Content, Halt> {
        Ok(self.out.store(&self.catalog.tape().read(content)?)?)
    }

    /// The regions' contents, with what the earlier calls had left undefined.
    fn regions(&self, launch: LaunchId, memory: &Memory) -> Result<Vec<Region>, Halt> {
        let mut regions = Vec::new();
        each_launch(self.catalog, Some(launch), |_, history| {
            for region in &memory.inputs.regions {
                Tape::require_room(region.before.size().saturating_mul(2))?;
                let definedness = history.definedness(self.catalog.tape(), region)?;
                let defined = definedness.bits().map(|bits| self.out.store(bits)).transpose()?;
                regions.push(Region { before: self.copy(region.before)?, defined, offset: 0, ..*region });
            }
            Ok(ControlFlow::Break(()))
        })?;
        Ok(regions)
    }

    fn call(&mut self, function: &str, site: SiteId, op: Op) -> Result<Call, Halt> {
        let next = SiteId(self.sites.len() as u64 + 1);
        let id = *self.sites.entry(site).or_insert(next);
        if id == next {
            let frames = self.catalog.site(site)?.map(|site| site.frames).unwrap_or_default();
            self.out.record(&Record::Site(Site { id, frames }))?;
        }
        let function = function.to_owned().into();
        Ok(Call { function, site: id, op, status: Status::Ok, ..self.template.clone() })
    }

    fn list(&mut self, function: &str, op: Op) -> Result<(), Halt> {
        let call = self.call(function, self.template.site, op)?;
        Ok(self.out.record(&Record::Call(call))?)
    }

    /// Lists the calls up to the kernel's creation, and returns its stored code.
    fn set_up(&mut self, memory: &Memory) -> Result<Content, Halt> {
        let tape = self.catalog.tape();
        let command = tape.about().command.clone();
        let process =
            Process { id: ProcessId(1), pid: 0, command, api: Api::OpenCl, hooks: Hooks::default() };
        self.out.record(&Record::Process(process))?;
        let device = self.catalog.device(memory.inputs.device).cloned().unwrap_or_default();
        self.out.record(&Record::Device(Device { id: DEVICE, ..device }))?;
        self.list("clCreateContext", Op::CreateContext { context: CONTEXT, devices: vec![DEVICE] })?;
        let queue = Op::CreateQueue {
            queue: QUEUE,
            context: CONTEXT,
            device: DEVICE,
            out_of_order: false,
            profiling: false,
        };
        self.list("clCreateCommandQueue", queue)?;

        let code: Code = tape.load(memory.inputs.code)?;
        let program = self.copy_program(Programs::new(self.catalog).origin(&code.program)?)?;
        let (function, origin) = match program.parts.first().map(|part| &part.form) {
            Some(Form::Source { text, .. }) => {
                ("clCreateProgramWithSource", Origin::Source { size: text.size() })
            }
            Some(Form::Intermediate { code, .. }) => {
                ("clCreateProgramWithIL", Origin::Intermediate { size: code.size() })
            }
            Some(Form::Binary { code, .. }) => {
                ("clCreateProgramWithBinary", Origin::Binary { size: code.size() })
            }
            _ => ("clCreateProgramWithBuiltInKernels", Origin::BuiltIn { names: code.kernel.clone() }),
        };
        self.list(function, Op::CreateProgram { program: PROGRAM, context: CONTEXT, origin })?;
        let options = program.parts.first().map(|part| part.options.clone()).unwrap_or_default();
        self.list("clBuildProgram", Op::Build { program: PROGRAM, step: Step::Build, options })?;
        self.out.entry(&Entry::Program { id: PROGRAM, program: program.clone() })?;
        let kernel =
            Kernel { id: KERNEL, program: PROGRAM, name: code.kernel.clone(), params: code.params.clone() };
        self.list("clCreateKernel", Op::CreateKernels(vec![kernel]))?;
        Ok(self.out.store_value(&Code { program, ..code })?)
    }

    fn copy_program(&self, mut program: Program) -> Result<Program, Halt> {
        for part in &mut program.parts {
            let contents = match &mut part.form {
                Form::Source { text, unit } => [Some(text), unit.as_mut().ok()],
                Form::Intermediate { code, .. } | Form::Binary { code, .. } => [Some(code), None],
                Form::BuiltIn { .. } | Form::Cuda(_) => [None, None],
            };
            for content in contents.into_iter().flatten() {
                *content = self.copy(*content)?;
            }
        }
        Ok(program)
    }

    /// Creates the buffers, and renumbers the regions and arguments to fit.
    fn bind(&mut self, old: &Inputs, mut regions: Vec<Region>, code: Content) -> Result<Inputs, Halt> {
        let mut args = old.args.clone();
        for (index, region) in regions.iter_mut().enumerate() {
            let size = region.before.size();
            let mut views: Vec<_> = args
                .iter_mut()
                .filter_map(|arg| match arg {
                    Argument::Memory(view) if view.region as usize == index => Some(view),
                    _ => None,
                })
                .collect();
            // An argument that covers its region is the buffer itself.
            let whole = views.iter().find(|view| view.size == size);
            let (like, access) =
                whole.map_or((region.buffer, Access::ReadWrite), |view| (view.buffer, view.access));
            let kind = match region.shape {
                Shape::Bytes => BufferKind::Plain,
                Shape::Image(image) => BufferKind::Image(image),
                Shape::Addressed { address } => BufferKind::Addressed { address, coherent: false },
            };
            region.buffer =
                self.create((like, index, size), kind, access, Backing::Copied { digest: None })?;
            for view in &mut views {
                let backing = Backing::Part { parent: region.buffer, offset: view.offset };
                view.buffer =
                    self.create((view.buffer, index, view.size), BufferKind::Plain, view.access, backing)?;
            }
        }
        Ok(Inputs { launch: LAUNCH, device: DEVICE, code, args, regions })
    }

    fn create(
        &mut self,
        key: (BufferId, usize, u64),
        kind: BufferKind,
        access: Access,
        backing: Backing,
    ) -> Result<BufferId, Halt> {
        let next = BufferId(self.buffers.len() as u64 + 1);
        let id = *self.buffers.entry(key).or_insert(next);
        if id == next {
            let buffer = Buffer {
                id,
                context: CONTEXT,
                kind,
                size: key.2,
                access,
                host_access: Access::ReadWrite,
                backing,
                flags: 0,
            };
            let real = self.creations.get(&key.0).cloned().flatten();
            let (function, site) =
                real.map_or(("clCreateBuffer".into(), SiteId::UNKNOWN), |call| (call.function, call.site));
            let call = self.call(&function, site, Op::CreateBuffer(buffer))?;
            self.out.record(&Record::Call(call))?;
        }
        Ok(id)
    }

    fn launch(&mut self, listed: &Listed, inputs: Inputs, memory: &Memory) -> Result<(), Halt> {
        let mut args = Vec::new();
        let mut samplers = 0;
        for (index, arg) in inputs.args.iter().enumerate() {
            let (value, size) = match *arg {
                Argument::Bytes(ref bytes) => (Value::Bytes(bytes.clone()), bytes.len() as u64),
                Argument::Local { size } => (Value::Local { size }, size),
                Argument::Null => (Value::Null, 8),
                Argument::Sampler(state) => {
                    samplers += 1;
                    let sampler = SamplerId(samplers);
                    self.list("clCreateSampler", Op::CreateSampler { sampler, context: CONTEXT, state })?;
                    (Value::Sampler(sampler), 8)
                }
                Argument::Memory(view) if view.start == 0 => (Value::Buffer(view.buffer), 8),
                Argument::Memory(view) => (Value::Pointer { buffer: view.buffer, offset: view.start }, 8),
            };
            self.list(
                "clSetKernelArg",
                Op::SetArg { kernel: KERNEL, index: index as u32, size, value: value.clone() },
            )?;
            args.push(Some(value));
        }
        let addressed =
            inputs.regions.iter().filter(|region| matches!(region.shape, Shape::Addressed { .. }));
        let indirect = addressed.map(|region| region.buffer).collect();
        let action =
            Action::Launch(Launch { id: LAUNCH, kernel: KERNEL, args, indirect, ..listed.launch.clone() });
        let op =
            Op::Enqueue(Command { queue: QUEUE, wait: Vec::new(), event: None, blocking: false, action });
        let call = Call {
            entered: 1,
            returned: 1,
            ..self.call(&listed.begun.call.function, self.template.site, op)?
        };
        let unfinished = Call { status: Status::Unfinished, ..call.clone() };
        self.out.entry(&Entry::Begun(Box::new(Begun { call: unfinished, ..listed.begun.clone() })))?;
        self.out.entry(&Entry::Inputs(inputs))?;
        self.out.entry(&match &memory.after {
            Ok(after) => {
                let after = after.iter().map(|&content| self.copy(content)).collect::<Result<_, _>>()?;
                Entry::Outputs(Outputs { launch: LAUNCH, after })
            }
            Err(why) => Entry::Lost { launch: LAUNCH, why: why.clone() },
        })?;
        Ok(self.out.record(&Record::Call(call))?)
    }
}
