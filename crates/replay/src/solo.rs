//! Writes a tape of one launch, whether that was cut out of another, read from a checkpoint or made by hand.
//!
//! Its calls are the fewest that lead to the launch: each buffer is created with its contents, at the site
//! where the real one was, and all numbers start again from 1.

use std::collections::HashMap;

use warptape_calls::*;
use warptape_ir::{self as ir, ParamKind};
use warptape_tape::{
    About, Argument, Begun, Code, Content, Entry, Form, Inputs, Omission, Outputs, Region, Shape, View,
    WriteError, Writer, cuda,
};

const PROCESS: ProcessId = ProcessId(1);
const CONTEXT: ContextId = ContextId(1);
const DEVICE: DeviceId = DeviceId(1);
const QUEUE: QueueId = QueueId(1);
const PROGRAM: ProgramId = ProgramId(1);
const KERNEL: KernelId = KernelId(1);
const LAUNCH: LaunchId = LaunchId(1);

type Results = Result<Vec<Content>, Omission>;

/// Its contents are those of the tape that it is written to.
pub struct Solo {
    /// The kernel's name as users know it.
    pub kernel: String,
    pub code: Code,
    /// The global size, the group size and the offset, as [`Launch`] has them.
    pub geometry: [Vec<u64>; 3],
    pub args: Vec<Argument>,
    pub regions: Vec<Region>,
    pub cuda: Option<Box<cuda::Launch>>,
    pub after: Result<Vec<Content>, Omission>,
}

/// What is known of the program that made the launch.
#[derive(Default)]
pub struct Provenance {
    pub command: Vec<String>,
    pub device: Device,
    /// The launch's own call, and those that created its buffers.
    pub call: Option<Call>,
    pub creations: HashMap<BufferId, Call>,
    pub sites: HashMap<SiteId, Vec<Frame>>,
}

impl Provenance {
    /// For a tape that was not cut out of another.
    pub fn about(&self) -> About {
        let writer = env!("CARGO_PKG_VERSION").into();
        About { writer, command: self.command.clone(), emulated: false, extracted: Some(LAUNCH) }
    }
}

impl Solo {
    /// A kernel's parameters, as a platform would describe them.
    pub fn parameters(kernel: &ir::Kernel) -> Vec<Option<Param>> {
        let describe = |ir::Param { name, type_name, kind, .. }: &ir::Param| {
            let (space, is_const) = match *kind {
                ParamKind::Pointer { space: ir::Space::Local, .. } => (Space::Local, false),
                ParamKind::Pointer { space: ir::Space::Constant, .. } => (Space::Constant, true),
                ParamKind::Pointer { is_const, .. } => (Space::Global, is_const),
                _ => (Space::Private, false),
            };
            let access = if is_const { Access::ReadOnly } else { Access::ReadWrite };
            Some(Param { name: name.clone(), type_name: type_name.clone(), space, access })
        };
        kernel.params.iter().map(describe).collect()
    }

    pub fn write(self, out: &Writer, provenance: &Provenance) -> Result<(), WriteError> {
        self.write_with(out, provenance, Ok)
    }

    /// When all but the results and the launch's own call is on the tape, `store` gives what is to stand for them.
    pub(crate) fn write_with<E: From<WriteError>>(
        mut self,
        out: &Writer,
        provenance: &Provenance,
        store: impl FnOnce(Results) -> Result<Results, E>,
    ) -> Result<(), E> {
        let is_cuda = self.cuda.is_some();
        let mut calls = Calls { out, provenance, is_cuda, sites: HashMap::new(), buffers: HashMap::new() };
        calls.set_up(&self)?;
        calls.create_buffers(&mut self)?;
        let after = self.after.clone();
        let call = calls.begin(self)?;
        out.entry(&match store(after)? {
            Ok(after) => Entry::Outputs(Outputs { launch: LAUNCH, after }),
            Err(why) => Entry::Lost { launch: LAUNCH, why },
        })?;
        Ok(out.record(&Record::Call(call))?)
    }
}

struct Calls<'a> {
    out: &'a Writer,
    provenance: &'a Provenance,
    is_cuda: bool,
    /// The new numbers. A buffer is known by its old number, its region and its size.
    sites: HashMap<SiteId, SiteId>,
    buffers: HashMap<(BufferId, usize, u64), BufferId>,
}

impl Calls<'_> {
    /// `names` are OpenCL's and CUDA's for it.
    fn call(&mut self, names: [&str; 2], site: Option<SiteId>, op: Op) -> Result<Call, WriteError> {
        let real = self.provenance.call.as_ref();
        let site = site.or(real.map(|call| call.site)).unwrap_or(SiteId::UNKNOWN);
        let next = SiteId(self.sites.len() as u64 + 1);
        let id = *self.sites.entry(site).or_insert(next);
        if id == next {
            let frames = self.provenance.sites.get(&site).cloned().unwrap_or_default();
            self.out.record(&Record::Site(Site { id, frames }))?;
        }
        Ok(Call {
            function: names[usize::from(self.is_cuda)].to_owned().into(),
            process: PROCESS,
            thread: real.map_or(0, |call| call.thread),
            site: id,
            entered: 0,
            returned: 0,
            status: Status::Ok,
            status_given: true,
            op,
            created: Vec::new(),
        })
    }

    fn list(&mut self, names: [&str; 2], op: Op) -> Result<(), WriteError> {
        let call = self.call(names, None, op)?;
        self.out.record(&Record::Call(call))
    }

    /// Lists the calls up to the kernel's creation.
    fn set_up(&mut self, Solo { kernel, code, .. }: &Solo) -> Result<(), WriteError> {
        let (command, api) =
            (self.provenance.command.clone(), if self.is_cuda { Api::Cuda } else { Api::OpenCl });
        self.out.record(&Record::Process(Process {
            id: PROCESS,
            pid: 0,
            command,
            api,
            hooks: Hooks::default(),
        }))?;
        self.out.record(&Record::Device(Device { id: DEVICE, ..self.provenance.device.clone() }))?;
        self.list(
            ["clCreateContext", "cuCtxCreate"],
            Op::CreateContext { context: CONTEXT, devices: vec![DEVICE] },
        )?;
        let queue = Op::CreateQueue {
            queue: QUEUE,
            context: CONTEXT,
            device: DEVICE,
            out_of_order: false,
            profiling: false,
        };
        self.list(["clCreateCommandQueue", "cuStreamCreate"], queue)?;

        let first = code.program.parts.first();
        let (function, origin) = match first.map(|part| &part.form) {
            Some(Form::Source { text, .. }) => {
                ("clCreateProgramWithSource", Origin::Source { size: text.size() })
            }
            Some(Form::Intermediate { code, .. } | Form::Cuda(cuda::Module { ptx: Some(code), .. })) => {
                ("clCreateProgramWithIL", Origin::Intermediate { size: code.size() })
            }
            Some(Form::Binary { code, .. } | Form::Cuda(cuda::Module { image: Some(code), .. })) => {
                ("clCreateProgramWithBinary", Origin::Binary { size: code.size() })
            }
            _ => ("clCreateProgramWithBuiltInKernels", Origin::BuiltIn { names: code.kernel.clone() }),
        };
        self.list(
            [function, "cuModuleLoadData"],
            Op::CreateProgram { program: PROGRAM, context: CONTEXT, origin },
        )?;
        if !self.is_cuda {
            let options = first.map(|part| part.options.clone()).unwrap_or_default();
            self.list(["clBuildProgram"; 2], Op::Build { program: PROGRAM, step: Step::Build, options })?;
        }
        self.out.entry(&Entry::Program { id: PROGRAM, program: code.program.clone() })?;
        let kernel =
            Kernel { id: KERNEL, program: PROGRAM, name: kernel.clone(), params: code.params.clone() };
        self.list(["clCreateKernel", "cuModuleGetFunction"], Op::CreateKernels(vec![kernel]))
    }

    /// It renumbers the regions and views to fit.
    fn create_buffers(&mut self, Solo { args, regions, cuda, .. }: &mut Solo) -> Result<(), WriteError> {
        let mut views: Vec<Vec<&mut View>> = regions.iter().map(|_| Vec::new()).collect();
        for arg in args {
            if let Argument::Memory(view) = arg {
                views[view.region as usize].push(view);
            }
        }
        let mut names = HashMap::new();
        if let Some(cuda) = cuda {
            cuda.freed.iter_mut().for_each(|freed| freed.buffer = BufferId::UNKNOWN);
            for cuda::Variable { symbol, view, .. } in &mut cuda.variables {
                names.insert((view.region as usize, view.size), warptape_ptx::demangle(symbol));
                views[view.region as usize].push(view);
            }
        }
        for (index, (region, views)) in regions.iter_mut().zip(views).enumerate() {
            let size = region.before.size();
            // An argument that covers its region is the buffer itself.
            let whole = views.iter().find(|view| view.size == size);
            let (like, access) =
                whole.map_or((region.buffer, Access::ReadWrite), |view| (view.buffer, view.access));
            let kind = match region.shape {
                Shape::Bytes => BufferKind::Plain,
                Shape::Image(image) => BufferKind::Image(image),
                Shape::Addressed { address } => BufferKind::Addressed { address, coherent: false },
            };
            let variable = names.remove(&(index, size)).map(|name| Backing::Variable { name });
            let backing = variable.unwrap_or(Backing::Copied { digest: None });
            region.buffer = self.create((like, index, size), kind, access, backing)?;
            region.offset = 0;
            for view in views {
                let backing = Backing::Part { parent: region.buffer, offset: view.offset };
                view.buffer =
                    self.create((view.buffer, index, view.size), BufferKind::Plain, view.access, backing)?;
            }
        }
        Ok(())
    }

    fn create(
        &mut self,
        key: (BufferId, usize, u64),
        kind: BufferKind,
        access: Access,
        backing: Backing,
    ) -> Result<BufferId, WriteError> {
        let next = BufferId(self.buffers.len() as u64 + 1);
        let id = *self.buffers.entry(key).or_insert(next);
        if id == next {
            let real = self.provenance.creations.get(&key.0);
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
            let names = real.map_or(["clCreateBuffer", "cuMemAlloc"], |call| [&*call.function; 2]);
            let site = real.map_or(SiteId::UNKNOWN, |call| call.site);
            let call = self.call(names, Some(site), Op::CreateBuffer(buffer))?;
            self.out.record(&Record::Call(call))?;
        }
        Ok(id)
    }

    fn set_argument(&mut self, index: usize, arg: &Argument) -> Result<Value, WriteError> {
        let (value, size) = match *arg {
            Argument::Bytes(ref bytes) => (Value::Bytes(bytes.clone()), bytes.len() as u64),
            Argument::Local { size } => (Value::Local { size }, size),
            Argument::Null => (Value::Null, 8),
            Argument::Sampler(state) => {
                let sampler = SamplerId(index as u64 + 1);
                self.list(["clCreateSampler"; 2], Op::CreateSampler { sampler, context: CONTEXT, state })?;
                (Value::Sampler(sampler), 8)
            }
            Argument::Memory(view) if view.start == 0 && !self.is_cuda => (Value::Buffer(view.buffer), 8),
            Argument::Memory(view) => (Value::Pointer { buffer: view.buffer, offset: view.start }, 8),
        };
        if !self.is_cuda {
            let op = Op::SetArg { kernel: KERNEL, index: index as u32, size, value: value.clone() };
            self.list(["clSetKernelArg"; 2], op)?;
        }
        Ok(value)
    }

    /// Gives the call that is to end the launch.
    fn begin(&mut self, solo: Solo) -> Result<Call, WriteError> {
        let Solo { kernel, code, geometry: [global, local, offset], args, regions, cuda, .. } = solo;
        let values = args.iter().enumerate().map(|(index, arg)| self.set_argument(index, arg).map(Some));
        let values = values.collect::<Result<_, _>>()?;
        let is_given = |region: &Region| {
            args.iter().any(|arg| matches!(arg, Argument::Memory(view) if view.buffer == region.buffer))
        };
        let reached = regions.iter().filter(|it| match self.is_cuda {
            true => !is_given(it),
            false => matches!(it.shape, Shape::Addressed { .. }),
        });
        let indirect = reached.map(|region| region.buffer).collect();
        let action = Action::Launch(Launch {
            id: LAUNCH,
            kernel: KERNEL,
            global,
            local,
            offset,
            args: values,
            indirect,
        });
        let op =
            Op::Enqueue(Command { queue: QUEUE, wait: Vec::new(), event: None, blocking: false, action });
        let real = self.provenance.call.as_ref();
        let names = real.map_or(["clEnqueueNDRangeKernel", "cuLaunchKernel"], |call| [&*call.function; 2]);
        let call = Call { entered: 1, returned: 1, ..self.call(names, None, op)? };
        let unfinished = Call { status: Status::Unfinished, ..call.clone() };
        self.out.entry(&Entry::Begun(Box::new(Begun { call: unfinished, kernel, omitted: None })))?;
        let inputs =
            Inputs { launch: LAUNCH, device: DEVICE, code: self.out.store_value(&code)?, args, regions };
        self.out.entry(&match cuda {
            Some(cuda) => Entry::CudaInputs(inputs, cuda),
            None => Entry::Inputs(inputs),
        })?;
        Ok(call)
    }
}
