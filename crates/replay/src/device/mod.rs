//! Replays launches on a real OpenCL device. Unlike emulation, this runs the tape's code unconfined, and gives
//! its source to a compiler that can read files.

mod api;
mod build;
mod memory;

use std::collections::HashMap;
use std::ffi::CString;
use std::ptr::{null, null_mut};
use std::time::Duration;

use libloading::Library;
use opencl_sys::*;
use warptape_tape::{Code, Content, Listed, Memory, Tape};

use crate::{Halt, Programs};
use api::{Api, Handle, Owned, call, create};
use memory::Loaded;

/// Each takes megabytes in a driver.
const MAX_PROGRAMS: usize = 256;

pub struct Device {
    api: &'static Api,
    name: String,
    handle: Handle,
    /// By the stored code of a launch.
    programs: HashMap<Content, Result<Owned, String>>,
    queue: Owned,
    context: Owned,
}

pub struct Ran {
    /// The regions after the last run.
    pub after: Vec<Vec<u8>>,
    /// The kernel's own time in each run, by the device's clock.
    pub times: Vec<Duration>,
}

impl Device {
    /// Opens the device whose number, from 1, is `choice`, or whose name holds it. With no choice, it is the one
    /// called `recorded`, or else the first.
    pub fn open(loader: Library, choice: Option<&str>, recorded: &str) -> Result<Self, Halt> {
        let api = Api::new(loader);
        let all = list(api);
        if all.is_empty() {
            let fix = "sudo apt-get install pocl-opencl-icd gives one that runs on the CPU";
            return Err(Halt::Unsupported(format!("there is no OpenCL device; {fix}")));
        }
        let (name, handle) = choose(&all, choice, recorded)?;
        // SAFETY: the platform has just listed the device.
        unsafe {
            let context =
                create!(api, clCreateContext(null(), 1, &handle, None, null_mut()), clReleaseContext)?;
            let flags = CL_QUEUE_PROFILING_ENABLE;
            let queue =
                create!(api, clCreateCommandQueue(context.handle, handle, flags), clReleaseCommandQueue)?;
            Ok(Self { api, name, handle, programs: HashMap::new(), queue, context })
        }
    }

    /// With its platform's.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Runs a launch `runs` times, each from its recorded inputs.
    pub fn run(
        &mut self,
        programs: &Programs,
        listed: &Listed,
        memory: &Memory,
        runs: u32,
    ) -> Result<Ran, Halt> {
        let (api, inputs) = (self.api, &memory.inputs);
        if memory.cuda.is_some() {
            return Err(Halt::Unsupported(
                "cannot replay CUDA together with OpenCL; choose it with --launch".into(),
            ));
        }
        // The host's copy, the device's and the recorded results.
        Tape::require_room(memory.size().saturating_mul(2))?;
        let program = self.program(programs, inputs.code)?;
        let misfit = |halt: Halt| match halt {
            Halt::Unsupported(why) if programs.is_edited(&listed.begun.kernel) => {
                Halt::Usage(format!("the edited source does not fit launch {}: {why}", listed.id))
            }
            other => other,
        };
        let name = CString::new(listed.begun.kernel.as_str()).unwrap_or_default();
        // SAFETY: the program has been built, and the name is a C string.
        let kernel = unsafe { create!(api, clCreateKernel(program, name.as_ptr()), clReleaseKernel) }
            .map_err(misfit)?;
        let mut loaded = Loaded::new(self, inputs)?;
        loaded.bind(kernel.handle).map_err(misfit)?;
        let mut times = Vec::new();
        for _ in 0..runs {
            loaded.write(programs.tape())?;
            times.push(self.launch(kernel.handle, &listed.launch).map_err(misfit)?);
        }
        Ok(Ran { after: loaded.read()?, times })
    }

    fn program(&mut self, programs: &Programs, stored: Content) -> Result<Handle, Halt> {
        if !self.programs.contains_key(&stored) {
            let code: Code = programs.tape().load(stored)?;
            let built = match build::program(self, programs.tape(), programs.resolve(&code)?) {
                Ok(program) => Ok(program),
                Err(Halt::Unsupported(why)) => Err(why),
                Err(other) => return Err(other),
            };
            if self.programs.len() >= MAX_PROGRAMS {
                self.programs.clear();
            }
            self.programs.insert(stored, built);
        }
        self.programs[&stored]
            .as_ref()
            .map(|program| program.handle)
            .map_err(|why| Halt::Unsupported(why.clone()))
    }

    fn launch(&self, kernel: Handle, launch: &warptape_calls::Launch) -> Result<Duration, Halt> {
        let (api, queue) = (self.api, self.queue.handle);
        if launch.global.is_empty() || launch.global.contains(&0) {
            return Ok(Duration::ZERO);
        }
        let dimensions = launch.global.len().min(3);
        // Padded, because a tape's lists need not have one length.
        let lists = [&launch.offset, &launch.global, &launch.local].map(|sizes| {
            (!sizes.is_empty()).then(|| [0, 1, 2].map(|d| sizes.get(d).map_or(0, |&n| n as usize)))
        });
        let [offset, global, local] =
            lists.each_ref().map(|list| list.as_ref().map_or(null(), |it| it.as_ptr()));
        let mut event = Owned::new(null_mut(), api.clReleaseEvent);
        // SAFETY: the handles are ours, and each list has three entries.
        unsafe {
            let out = &mut event.handle;
            call!(
                api,
                clEnqueueNDRangeKernel(
                    queue,
                    kernel,
                    dimensions as u32,
                    offset,
                    global,
                    local,
                    0,
                    null(),
                    out
                )
            )?;
            call!(api, clWaitForEvents(1, &event.handle))?;
            let mut times = [0u64; 2];
            for (what, time) in
                [CL_PROFILING_COMMAND_START, CL_PROFILING_COMMAND_END].into_iter().zip(&mut times)
            {
                call!(
                    api,
                    clGetEventProfilingInfo(event.handle, what, 8, (&raw mut *time).cast(), null_mut())
                )?;
            }
            Ok(Duration::from_nanos(times[1].saturating_sub(times[0])))
        }
    }
}

/// See [`Device::open`].
pub(crate) fn choose<T: Clone>(
    all: &[(String, T)],
    choice: Option<&str>,
    recorded: &str,
) -> Result<(String, T), Halt> {
    let named = |part: &str| all.iter().find(|(name, _)| name.to_lowercase().contains(&part.to_lowercase()));
    let found = match choice.map(str::trim) {
        None => named(recorded).or(all.first()),
        Some(choice) => {
            let numbered = choice.parse::<usize>().ok().and_then(|number| all.get(number.checked_sub(1)?));
            numbered.or_else(|| named(choice))
        }
    };
    found.cloned().ok_or_else(|| {
        let lines: String =
            all.iter().zip(1..).map(|((name, _), number)| format!("\n{number}  {name}")).collect();
        Halt::Usage(format!("no device is {:?}; there are:{lines}", choice.unwrap_or_default()))
    })
}

/// Every device, named as `PLATFORM: DEVICE`.
fn list(api: &Api) -> Vec<(String, Handle)> {
    let mut all = Vec::new();
    // SAFETY: each handle comes from the loader, and `text` and `handles` pass places with the room they say.
    unsafe {
        for platform in api::handles(|room, out, count| call!(api, clGetPlatformIDs(room, out, count))) {
            let prefix = api::text(|room, out, size| {
                call!(api, clGetPlatformInfo(platform, CL_PLATFORM_NAME, room, out, size))
            });
            let kind = CL_DEVICE_TYPE_ALL;
            for device in
                api::handles(|room, out, count| call!(api, clGetDeviceIDs(platform, kind, room, out, count)))
            {
                let name = api::text(|room, out, size| {
                    call!(api, clGetDeviceInfo(device, CL_DEVICE_NAME, room, out, size))
                });
                all.push((format!("{prefix}: {name}"), device));
            }
        }
    }
    all
}

/// Rewrites the aligned words of the bytes at `address`. Each move is the old address, the new one and a size. A
/// pointer just past an allocation belongs to it.
pub(crate) fn relocate(bytes: &mut [u8], address: u64, moves: impl Iterator<Item = [u64; 3]>) {
    let mut moves: Vec<_> = moves.collect();
    moves.sort_unstable();
    let aligned = bytes.get_mut(address.wrapping_neg() as usize % 8..).filter(|_| !moves.is_empty());
    for word in aligned.unwrap_or_default().as_chunks_mut().0 {
        let address = u64::from_le_bytes(*word);
        if let Some(&[from, to, size]) = moves[..moves.partition_point(|it| it[0] <= address)].last()
            && address - from <= size
        {
            *word = to.wrapping_add(address - from).to_le_bytes();
        }
    }
}
