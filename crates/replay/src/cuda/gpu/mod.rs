//! Replays CUDA launches on a real GPU. Unlike emulation, this runs the tape's code unconfined.

mod memory;

use std::collections::HashMap;
use std::ffi::{CStr, CString};
use std::ptr::null;
use std::time::Duration;

use warptape_nvidia::{Attribute, Driver, Error, Handle, LaunchConfig};
use warptape_ptx::{Ptx, fatbin};
use warptape_tape::{Catalog, Code, Content, Listed, Memory, Tape, cuda};

use super::code::{find_kernel, module_of};
use super::state::{grid_of, parameters_fit};
use crate::device::choose;
use crate::{Halt, Programs, Ran};
use memory::{Addresses, Loaded};

/// Each takes megabytes in the driver.
const MAX_MODULES: usize = 256;
/// The legacy stream.
const STREAM: Handle = 0;

pub struct Gpu {
    driver: Driver,
    number: i32,
    name: String,
    addresses: Addresses,
    /// By their stored image or text; the edit has none.
    modules: HashMap<Option<Content>, Result<Handle, String>>,
    /// For timing.
    events: [Handle; 2],
    /// The launch that has ruined the context.
    faulted: Option<u64>,
}

impl From<Error> for Halt {
    fn from(error: Error) -> Self {
        Self::Unsupported(format!("the driver refuses the launch ({error})"))
    }
}

impl Gpu {
    /// Opens a GPU as [`crate::Device::open`] does a device, with room for the launches that are to be run.
    pub fn open(
        catalog: &Catalog,
        only: Option<u64>,
        choice: Option<&str>,
        recorded: &str,
    ) -> Result<Self, Halt> {
        let driver = Driver::open().map_err(Halt::Unsupported)?;
        let all: Vec<_> = driver.devices().map_err(Halt::Unsupported)?.into_iter().zip(0..).collect();
        let (name, number) = choose(&all, choice, recorded)?;
        let (mut context, mut events) = (0, [0; 2]);
        // SAFETY: the driver has just listed the device, and made the context.
        let start = unsafe {
            (driver.cuDevicePrimaryCtxRetain(&mut context, number))
                .and_then(|()| driver.cuCtxSetCurrent(context))
                .and_then(|()| events.iter_mut().try_for_each(|event| driver.cuEventCreate(event, 0)))
        };
        start.map_err(|error| Halt::Unsupported(format!("{name} cannot be used ({error})")))?;
        let addresses = Addresses::reserve(&driver, catalog, only)?;
        Ok(Self { driver, number, name, addresses, modules: HashMap::new(), events, faulted: None })
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    /// Whether some memory cannot have its recorded address, so that the pointers to it are rewritten.
    pub fn moves_memory(&self) -> bool {
        self.addresses.are_moved()
    }

    pub fn has_faulted(&self) -> bool {
        self.faulted.is_some()
    }

    /// Runs a launch `runs` times, each from its recorded inputs.
    pub fn run(
        &mut self,
        programs: &Programs,
        listed: &Listed,
        memory: &Memory,
        runs: u32,
    ) -> Result<Ran, Halt> {
        let gap = |what: &str| Halt::Unsupported(format!("cannot replay {what} on a GPU"));
        let (tape, code): (_, Code) = (programs.tape(), programs.tape().load(memory.inputs.code)?);
        let (Some(cuda), Some(module)) = (&memory.cuda, module_of(&code)) else {
            return Err(Halt::Unsupported(
                "cannot replay OpenCL together with CUDA; choose it with --launch".into(),
            ));
        };
        if let Some(launch) = self.faulted {
            return Err(Halt::Unsupported(format!(
                "cannot go on once launch {launch} has faulted; use --launch"
            )));
        } else if !cuda.textures.is_empty() || cuda.heap.is_some() {
            return Err(gap("a launch with textures, or with the emulator's heap,"));
        }
        let sizes = grid_of(listed).ok_or_else(|| gap("a grid that is not made of whole blocks"))?;
        Tape::require_room(memory.size().saturating_mul(2))?;
        let edit = programs.edit_of(&code.kernel);
        // The driver reads as many bytes as the kernel has parameters. PTX that we cannot read may suit it.
        let edited = edit.and_then(|text| Ptx::parse("", &String::from_utf8_lossy(text)).ok());
        let info = edited.as_ref().and_then(|ptx| find_kernel(ptx, &code.kernel));
        if info.is_some_and(|info| !parameters_fit(&memory.inputs.args, info)) {
            let (id, name) = (listed.id, &listed.begun.kernel);
            return Err(Halt::Usage(format!(
                "the edited source does not fit launch {id}: `{name}` has other parameters than the recorded kernel"
            )));
        }
        let module = self.module(tape, module, edit)?;
        let symbol = CString::new(info.map_or(code.kernel.as_str(), |info| &info.symbol)).unwrap_or_default();
        let mut function = 0;
        // SAFETY: the module is loaded, and the name is a C string.
        unsafe { self.driver.cuModuleGetFunction(&mut function, module, symbol.as_ptr()) }.map_err(
            |error| match edit {
                Some(_) => Halt::Usage(format!("the edited source has no kernel `{}`", code.kernel)),
                None => error.into(),
            },
        )?;

        let loaded = Loaded::new(self, module, &memory.inputs.regions, cuda)?;
        let parameters = loaded.parameters(&cuda.parameters);
        let mut times = Vec::new();
        for _ in 0..runs {
            loaded.write(tape)?;
            match self.launch(function, sizes, cuda, &parameters) {
                Err(error) if error.is_fault() => {
                    drop(loaded);
                    self.faulted = Some(listed.id.0);
                    let code = error.name();
                    return Err(Halt::Unsupported(format!(
                        "it faults on the GPU with {code}; `warptape check` may say why"
                    )));
                }
                time => times.push(time?),
            }
        }
        Ok(Ran { after: loaded.read(tape)?, times })
    }

    fn module(&mut self, tape: &Tape, module: &cuda::Module, edit: Option<&[u8]>) -> Result<Handle, Halt> {
        let stored = module.image.or(module.ptx).filter(|_| edit.is_none());
        if stored.is_none() && edit.is_none() {
            return Err(Halt::Unsupported("cannot replay a kernel whose module was not recorded".into()));
        } else if !self.modules.contains_key(&stored) {
            if self.modules.len() >= MAX_MODULES {
                for old in self.modules.drain().flat_map(|entry| entry.1) {
                    // SAFETY: nothing of these modules is in use.
                    _ = unsafe { self.driver.cuModuleUnload(old) };
                }
            }
            let image = stored.map(|stored| tape.read(stored)).transpose()?;
            let image = image
                .as_deref()
                .or(edit.map(|text| text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(text)))
                .unwrap_or_default();
            // Another kind of GPU can still compile the PTX that a cubin holds.
            let from_text = |why: String| match fatbin::is_binary(image).then(|| fatbin::ptx_of(image)) {
                Some(Ok(text)) => self.load(text.as_bytes()),
                _ => Err(why),
            };
            let loaded = self.load(image).or_else(from_text);
            self.modules.insert(stored, loaded);
        }
        self.modules[&stored].clone().map_err(|why| match edit {
            Some(_) => Halt::Usage(format!("the edited source is not PTX that the driver takes: {why}")),
            None => Halt::Unsupported(format!("cannot load the kernel's module on {}: {why}", self.name)),
        })
    }

    fn load(&self, image: &[u8]) -> Result<Handle, String> {
        /// The options that name a place for the compiler's errors, and its size.
        const ERROR_LOG: [u32; 2] = [5, 6];
        // The driver believes the sizes that an image states.
        let read = |at: u64, size: u64| Some(image.get(at as usize..)?.get(..size as usize)?.to_vec());
        let stated = image.first_chunk().and_then(fatbin::size).or_else(|| fatbin::elf_size(read));
        if fatbin::is_binary(image) && stated.is_none_or(|size| size > image.len() as u64)
            || image.starts_with(&fatbin::WRAPPER_MAGIC.to_le_bytes())
        {
            return Err("its image is cut short".into());
        }
        let (image, mut log, mut module) = ([image, &[0]].concat(), [0u8; 4096], 0);
        let mut values = [log.as_mut_ptr() as u64, log.len() as u64 - 1];
        // SAFETY: the image is whole or ends in a zero, and the log has the room that it says.
        let loaded = unsafe {
            self.driver.cuModuleLoadDataEx(
                &mut module,
                image.as_ptr(),
                2,
                ERROR_LOG.as_ptr(),
                values.as_mut_ptr(),
            )
        };
        let log = CStr::from_bytes_until_nul(&log).unwrap_or_default().to_string_lossy();
        loaded.map(|()| module).map_err(|error| format!("{}\n{log}", error.name()).trim_end().to_owned())
    }

    fn launch(
        &self,
        function: Handle,
        [grid, block]: [[u32; 3]; 2],
        cuda: &cuda::Launch,
        parameters: &[u8],
    ) -> Result<Duration, Error> {
        const MAX_DYNAMIC_SHARED: u32 = 8;
        const LARGE_CLUSTERS: u32 = 14;
        let attributes: Vec<_> = (cuda.cluster.iter().map(|size| Attribute::new(Attribute::CLUSTER, size)))
            .chain(cuda.cooperative.then(|| Attribute::new(Attribute::COOPERATIVE, &[1])))
            .collect();
        let shared_bytes = cuda.dynamic_shared_bytes.min(i32::MAX as u64) as u32;
        let attribute_count = attributes.len() as u32;
        let config = LaunchConfig {
            grid,
            block,
            shared_bytes,
            stream: STREAM,
            attributes: attributes.as_ptr(),
            attribute_count,
        };
        let size = parameters.len();
        let extra = [1, parameters.as_ptr() as u64, 2, &raw const size as u64, 0];
        let (driver, [start, end], mut milliseconds) = (&self.driver, self.events, 0.0);
        // SAFETY: the handles are ours, and the list names the parameters and their size.
        unsafe {
            // If these fail, so does a launch that needs them.
            _ = driver.cuFuncSetAttribute(function, MAX_DYNAMIC_SHARED, shared_bytes as i32);
            _ = driver.cuFuncSetAttribute(function, LARGE_CLUSTERS, 1);
            driver.cuEventRecord(start, STREAM)?;
            driver.cuLaunchKernelEx(
                &config,
                function,
                null(),
                if size == 0 { null() } else { extra.as_ptr() },
            )?;
            driver.cuEventRecord(end, STREAM)?;
            driver.cuStreamSynchronize(STREAM)?;
            driver.cuEventElapsedTime(&mut milliseconds, start, end)?;
        }
        Ok(Duration::try_from_secs_f32(milliseconds / 1e3).unwrap_or_default())
    }
}
