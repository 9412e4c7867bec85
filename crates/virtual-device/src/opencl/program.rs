//! Programs: source, SPIR-V or a binary, and what building, compiling or linking has made of it. A build runs inside
//! its call, which then makes the callback.

use std::sync::{Arc, Mutex};

use opencl_sys::*;
use warptape_ir::ValidModule;
use warptape_opencl_c::{self as opencl_c, BadConstant, Binary, BuildError, Request, Spirv, Stage, Unit};

use super::callback::{self, Notify};
use super::context::{self, Context};
use super::handle::{Handle, Kind, Object, Ref};
use super::info::Info;
use super::raw::{HostPtr, In, Out};
use super::{Result, device, require};
use crate::host::{self, lock};
use crate::runner;

/// The system provides only the pages that are touched.
const COMPILER_STACK: usize = 64 << 20;

/// What `clLinkProgram` takes. The first two choose the output, and the others permit optimisations.
const LINK_OPTIONS: [&str; 9] = [
    "-create-library",
    "-enable-link-options",
    "-cl-denorms-are-zero",
    "-cl-no-signed-zeros",
    "-cl-no-signed-zeroes",
    "-cl-unsafe-math-optimizations",
    "-cl-finite-math-only",
    "-cl-fast-relaxed-math",
    "-cl-no-subgroup-ifp",
];

pub struct Program {
    pub context: Ref<Context>,
    origin: Origin,
    state: Mutex<State>,
}

impl Kind for Program {
    const INVALID: cl_int = CL_INVALID_PROGRAM;
}

enum Origin {
    Source(Vec<u8>),
    /// As it was given, and with the constants that have been set since.
    Intermediate(Vec<u8>, Mutex<Spirv>),
    Binary(Arc<Binary>),
    Link,
}

struct State {
    status: cl_build_status,
    options: String,
    log: String,
    binary: Option<Arc<Binary>>,
    /// Each kernel object shares it.
    executable: Option<Arc<Executable>>,
}

pub struct Executable {
    pub module: Arc<ValidModule>,
    /// Its language lets a device take a global size that is no multiple of the group's.
    pub allows_partial_groups: bool,
}

/// What a successful build leaves.
struct Product {
    binary: Arc<Binary>,
    executable: Option<Executable>,
    log: String,
}

/// The arguments that building, compiling and linking share.
pub struct Job {
    options: String,
    notify: Notify,
    data: HostPtr,
}

impl Job {
    pub fn new(
        count: cl_uint,
        devices: In<Handle>,
        options: In<u8>,
        notify: Notify,
        data: HostPtr,
    ) -> Result<Self> {
        device::check_list(count, devices)?;
        callback::check(notify.is_some(), data)?;
        Ok(Self { options: options.text().unwrap_or_default().into_owned(), notify, data })
    }
}

fn make_executable(units: Vec<Unit>) -> std::result::Result<Product, BuildError> {
    let built = opencl_c::build(&units)?;
    let allows_partial_groups = units.iter().map(Unit::options).any(|options| {
        (options.contains("-cl-std=CL2") || options.contains("-cl-std=CL3"))
            && !options.contains("-cl-uniform-work-group-size")
    });
    let binary = Arc::new(Binary { stage: Stage::Executable, units });
    crate::keeping::remember(&built.module, &binary);
    let executable = Some(Executable { module: built.module, allows_partial_groups });
    Ok(Product { binary, executable, log: built.log })
}

fn new(context: Ref<Context>, origin: Origin) -> Ref<Program> {
    let binary = if let Origin::Binary(binary) = &origin { Some(Arc::clone(binary)) } else { None };
    let state =
        State { status: CL_BUILD_NONE, options: String::new(), log: String::new(), binary, executable: None };
    Object::new(Program { context, origin, state: Mutex::new(state) })
}

pub fn from_source(
    context: Handle,
    count: cl_uint,
    strings: In<In<u8>>,
    lengths: In<usize>,
) -> Result<Handle> {
    let context = Context::lookup(context)?;
    require(count > 0, CL_INVALID_VALUE)?;
    let mut lengths = lengths.elements(count as usize).into_iter().flatten();
    let mut source = Vec::new();
    for string in strings.list(count, CL_INVALID_VALUE)? {
        let text = match lengths.next() {
            None | Some(0) => string.c_string(),
            Some(length) => string.bytes(length),
        };
        // Programs often count a string's closing zero in its length.
        source.extend(text.ok_or(CL_INVALID_VALUE)?.iter().take_while(|&&byte| byte != 0));
    }
    new(context, Origin::Source(source)).give()
}

pub fn from_il(context: Handle, code: In<u8>, length: usize) -> Result<Handle> {
    let context = Context::lookup(context)?;
    let code = code.bytes(length).ok_or(CL_INVALID_VALUE)?;
    let module = Spirv::new(code).ok_or(CL_INVALID_VALUE)?;
    new(context, Origin::Intermediate(code.to_vec(), Mutex::new(module))).give()
}

pub fn from_binary(
    context: Handle,
    (count, devices): (cl_uint, In<Handle>),
    lengths: In<usize>,
    binaries: In<In<u8>>,
    statuses: Out<cl_int>,
) -> Result<Handle> {
    let context = Context::lookup(context)?;
    context::listed_device(count, devices)?;
    let given = lengths.list(count, CL_INVALID_VALUE)?.zip(binaries.list(count, CL_INVALID_VALUE)?);
    let decode = |(length, bytes): (usize, In<u8>)| {
        Binary::decode(bytes.bytes(length).filter(|_| length > 0).ok_or(CL_INVALID_VALUE)?)
            .ok_or(CL_INVALID_BINARY)
    };
    let decoded: Vec<_> = given.map(decode).collect();
    statuses
        .set_all(&decoded.iter().map(|one| *one.as_ref().err().unwrap_or(&CL_SUCCESS)).collect::<Vec<_>>());
    let binary = decoded.into_iter().collect::<Result<Vec<_>>>()?.swap_remove(0);
    new(context, Origin::Binary(Arc::new(binary))).give()
}

/// A link that fails still gives a program, which holds the log.
pub fn link(
    context: &Ref<Context>,
    job: &Job,
    count: cl_uint,
    inputs: In<Handle>,
    linked: &mut Handle,
) -> Result {
    require(count > 0, CL_INVALID_VALUE)?;
    let mut units = Vec::new();
    for input in inputs.list(count, CL_INVALID_VALUE)? {
        let input = Program::lookup(input)?;
        let binary = lock(&input.state).binary.clone().filter(|binary| binary.stage != Stage::Executable);
        units.extend_from_slice(&binary.ok_or(CL_INVALID_OPERATION)?.units);
    }
    let has = |option| job.options.split_whitespace().any(|word| word == option);
    let library = has("-create-library");
    let known = job.options.split_whitespace().all(|word| LINK_OPTIONS.contains(&word));
    require(known && (library || !has("-enable-link-options")), CL_INVALID_LINKER_OPTIONS)?;
    let program = new(Arc::clone(context), Origin::Link);
    *linked = program.give()?;
    program.attempt(job, [CL_INVALID_LINKER_OPTIONS, CL_LINK_PROGRAM_FAILURE], || {
        if library {
            let binary = Arc::new(Binary { stage: Stage::Library, units });
            return Ok(Product { binary, executable: None, log: String::new() });
        }
        make_executable(units)
    })
}

impl Object<Program> {
    pub fn build(&self, job: &Job) -> Result {
        require(!matches!(self.origin, Origin::Link), CL_INVALID_OPERATION)?;
        self.attempt(job, [CL_INVALID_BUILD_OPTIONS, CL_BUILD_PROGRAM_FAILURE], || match &self.origin {
            // A binary has been compiled, with options of its own.
            Origin::Binary(binary) => make_executable(binary.units.clone()),
            _ => make_executable(vec![self.unit(&job.options, &[])?]),
        })
    }

    /// For a program of source or SPIR-V.
    fn unit(&self, options: &str, headers: &[(String, Vec<u8>)]) -> std::result::Result<Unit, BuildError> {
        match &self.origin {
            Origin::Intermediate(_, module) => Ok(lock(module).unit()),
            _ => {
                let source = self.source().unwrap_or_default();
                opencl_c::capture(&Request { source, options, headers, device: None })
            }
        }
    }

    pub fn specialise(&self, id: cl_uint, size: usize, value: In<u8>) -> Result {
        let Origin::Intermediate(_, module) = &self.origin else { return Err(CL_INVALID_PROGRAM) };
        let value = value.bytes(size).ok_or(CL_INVALID_VALUE)?;
        lock(module).specialise(id, value).map_err(|bad| match bad {
            BadConstant::Unknown => CL_INVALID_SPEC_ID,
            BadConstant::Size => CL_INVALID_VALUE,
        })
    }

    pub fn compile(&self, job: &Job, count: cl_uint, headers: In<Handle>, names: In<In<u8>>) -> Result {
        let header = |(header, name): (Handle, In<u8>)| {
            let text = Program::lookup(header)?.source().ok_or(CL_INVALID_OPERATION)?.to_vec();
            Ok((name.text().ok_or(CL_INVALID_VALUE)?.into_owned(), text))
        };
        let headers = headers.list(count, CL_INVALID_VALUE)?.zip(names.list(count, CL_INVALID_VALUE)?);
        let headers = headers.map(header).collect::<Result<Vec<_>>>()?;
        require(matches!(self.origin, Origin::Source(_) | Origin::Intermediate(..)), CL_INVALID_OPERATION)?;
        self.attempt(job, [CL_INVALID_COMPILER_OPTIONS, CL_COMPILE_PROGRAM_FAILURE], || {
            let unit = self.unit(&job.options, &headers)?;
            let log = opencl_c::compile(&unit)?;
            Ok(Product {
                binary: Arc::new(Binary { stage: Stage::Object, units: vec![unit] }),
                executable: None,
                log,
            })
        })
    }

    /// Runs `make`, and keeps what comes of it. The two codes are for bad options and for any other failure.
    fn attempt(
        &self,
        job: &Job,
        [bad_options, failure]: [cl_int; 2],
        make: impl FnOnce() -> std::result::Result<Product, BuildError>,
    ) -> Result {
        let mut state = lock(&self.state);
        let has_kernels =
            state.executable.as_ref().is_some_and(|executable| Arc::strong_count(executable) > 1);
        require(state.status != CL_BUILD_IN_PROGRESS && !has_kernels, CL_INVALID_OPERATION)?;
        (state.status, state.executable) = (CL_BUILD_IN_PROGRESS, None);
        drop(state);

        let made = host::catch_panic(|| host::isolated(COMPILER_STACK, make));
        let made =
            made.unwrap_or_else(|panic| Err(BuildError::Unsupported(format!("a bug in warptape: {panic}"))));
        if let Err(error @ (BuildError::NoCompiler(_) | BuildError::Unsupported(_))) = &made {
            runner::get().unsupported(format!("cannot build a program: {error}"));
        }

        let mut state = lock(&self.state);
        state.options.clone_from(&job.options);
        let result = match made {
            Ok(Product { binary, executable, log }) => {
                (state.status, state.log) = (CL_BUILD_SUCCESS, log);
                (state.binary, state.executable) = (Some(binary), executable.map(Arc::new));
                Ok(())
            }
            Err(error) => {
                (state.status, state.log) = (CL_BUILD_ERROR, error.to_string());
                state.binary.take_if(|_| !matches!(self.origin, Origin::Binary(_) | Origin::Link));
                Err(if matches!(error, BuildError::Options(_)) { bad_options } else { failure })
            }
        };
        drop(state);
        if let Some(notify) = job.notify {
            notify(self.handle, job.data);
        }
        result
    }

    fn source(&self) -> Option<&[u8]> {
        if let Origin::Source(source) = &self.origin { Some(source) } else { None }
    }

    pub fn executable(&self) -> Result<Arc<Executable>> {
        lock(&self.state).executable.clone().ok_or(CL_INVALID_PROGRAM_EXECUTABLE)
    }

    fn encoded(&self) -> Vec<u8> {
        lock(&self.state).binary.as_deref().map(Binary::encode).unwrap_or_default()
    }

    pub fn query(&self, name: cl_program_info, capacity: usize, value: Out<u8>, size: Out<usize>) -> Result {
        if name != CL_PROGRAM_BINARIES {
            return self.info(name)?.answer(capacity, value, size);
        }
        require(value.is_null() || capacity >= size_of::<Out<u8>>(), CL_INVALID_VALUE)?;
        value.first_pointer().set_all(&self.encoded());
        size.set(size_of::<Out<u8>>());
        Ok(())
    }

    fn info(&self, name: cl_program_info) -> Result<Info> {
        Ok(match name {
            CL_PROGRAM_REFERENCE_COUNT => self.retains().into(),
            CL_PROGRAM_CONTEXT => self.context.handle.into(),
            CL_PROGRAM_NUM_DEVICES => 1u32.into(),
            CL_PROGRAM_DEVICES => device::handle().into(),
            CL_PROGRAM_SOURCE => Info::string(self.source().unwrap_or_default()),
            CL_PROGRAM_IL => match &self.origin {
                Origin::Intermediate(code, _) => Info::bytes(code),
                _ => Info::default(),
            },
            CL_PROGRAM_BINARY_SIZES => self.encoded().len().into(),
            CL_PROGRAM_NUM_KERNELS => self.executable()?.module.kernels.len().into(),
            CL_PROGRAM_KERNEL_NAMES => {
                let executable = self.executable()?;
                let names: Vec<_> = executable.module.kernels.iter().map(|kernel| &kernel.name[..]).collect();
                names.join(";").as_str().into()
            }
            CL_PROGRAM_SCOPE_GLOBAL_CTORS_PRESENT | CL_PROGRAM_SCOPE_GLOBAL_DTORS_PRESENT => {
                self.executable().map(|_| false)?.into()
            }
            _ => return Err(CL_INVALID_VALUE),
        })
    }

    pub fn build_info(&self, device: Handle, name: cl_program_build_info) -> Result<Info> {
        device::check(device)?;
        let state = lock(&self.state);
        Ok(match name {
            CL_PROGRAM_BUILD_STATUS => state.status.into(),
            CL_PROGRAM_BUILD_OPTIONS => state.options.as_str().into(),
            CL_PROGRAM_BUILD_LOG => state.log.as_str().into(),
            CL_PROGRAM_BINARY_TYPE => Info::from(match state.binary.as_ref().map(|binary| binary.stage) {
                None => CL_PROGRAM_BINARY_TYPE_NONE,
                Some(Stage::Object) => CL_PROGRAM_BINARY_TYPE_COMPILED_OBJECT,
                Some(Stage::Library) => CL_PROGRAM_BINARY_TYPE_LIBRARY,
                Some(Stage::Executable) => CL_PROGRAM_BINARY_TYPE_EXECUTABLE,
            }),
            CL_PROGRAM_BUILD_GLOBAL_VARIABLE_TOTAL_SIZE => 0usize.into(),
            _ => return Err(CL_INVALID_VALUE),
        })
    }
}
