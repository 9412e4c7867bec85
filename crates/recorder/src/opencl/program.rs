//! Programs. Their code is kept when they are built, since that is when their headers are on disk.
//!
//! Builds from source get `-cl-kernel-arg-info`, without which platforms need not name a kernel's parameters.
//! It changes no code, and the program is told its own options when it asks.

use std::ffi::{c_char, c_void};
use std::slice;

use opencl_sys::*;
use warptape_calls::{Op, Origin, ProgramId, Step};
use warptape_opencl_c::{DeviceTraits, Request};
use warptape_tape::{Entry, Form, Part, Writer, name_of};

use super::Handle;
use super::ask::{answer, ask};
use super::context::Callback;
use super::hook::{Forward, Hook};
use super::objects::{Program, objects};
use crate::peek;
use crate::recorder::Recorder;

type Text = *const c_char;
type Handles = *const Handle;

hooks! {
    clCreateProgramWithSource(context: Handle, count: u32, texts: *mut Text, sizes: *const usize; error) -> Handle =
        |hook| create(hook, context, Origin::Source { size: 0 }, |_| None);
    clCreateProgramWithBinary(context: Handle, count: u32, devices: Handles, sizes: *const usize,
        binaries: *mut *const u8, statuses: *mut i32; error) -> Handle = |hook| {
            let size = peek::one(sizes).unwrap_or(0);
            create(hook, context, Origin::Binary { size: size as u64 }, |tape| {
                // SAFETY: the platform has just read the same bytes.
                let bytes = unsafe { slice::from_raw_parts(peek::one(binaries)?, size) };
                Some(Form::Binary { code: tape.store(bytes).ok()?, name: name_of(bytes) })
            })
        };
    clCreateProgramWithIL(context: Handle, code: *const c_void, size: usize; error) -> Handle =
        |hook| create(hook, context, Origin::Intermediate { size: size as u64 }, |tape| {
            // SAFETY: as above.
            let code = tape.store(unsafe { slice::from_raw_parts(code.cast(), size) }).ok()?;
            Some(Form::Intermediate { code, constants: Vec::new() })
        });
    clCreateProgramWithBuiltInKernels(context: Handle, count: u32, devices: Handles, names: Text; error) -> Handle =
        |hook| create(hook, context, Origin::BuiltIn { names: peek::text(names) }, |_| {
            Some(Form::BuiltIn { names: peek::text(names) })
        });
    clSetProgramSpecializationConstant(program: Handle, id: u32, size: usize, value: *const c_void) -> i32 =
        |hook| specialise(hook, program, id, peek::list(value.cast(), size));
    clBuildProgram(program: Handle, count: u32, devices: Handles, options: Text, notify: Callback, data: Handle)
        -> i32 = |hook| {
            let request = Building { program, step: Step::Build, count, devices, options, headers: Vec::new() };
            // SAFETY: these are the program's own arguments, but for the options.
            build(hook, request, |options| unsafe {
                next!(clBuildProgram(program, count, devices, options, notify, data))
            })
        };
    clCompileProgram(program: Handle, count: u32, devices: Handles, options: Text, length: u32, texts: Handles,
        names: *mut Text, notify: Callback, data: Handle) -> i32 = |hook| {
            let headers = peek::list(names, length as usize).into_iter().zip(peek::list(texts, length as usize));
            let request = Building { program, step: Step::Compile, count, devices, options, headers: headers.collect() };
            // SAFETY: as above.
            build(hook, request, |options| unsafe {
                next!(clCompileProgram(program, count, devices, options, length, texts, names, notify, data))
            })
        };
    clLinkProgram(context: Handle, count: u32, devices: Handles, options: Text, length: u32, parts: Handles,
        notify: Callback, data: Handle; error) -> Handle =
        |hook| link(hook, context, peek::list(parts, length as usize), peek::text(options));
    clRetainProgram(program: Handle) -> i32 = |hook| hook.retain::<Program>(program);
    clReleaseProgram(program: Handle) -> i32 = |hook| hook.release::<Program>(program);
    clSetProgramReleaseCallback(program: Handle, notify: Callback, data: Handle) -> i32 =
        |hook| hook.other::<Program>(program);
    clUnloadCompiler() -> i32 = |hook| hook.plain(|_| Op::Other { objects: Vec::new() });
    clUnloadPlatformCompiler(platform: Handle) -> i32 = |hook| hook.plain(|_| Op::Other { objects: Vec::new() });
    clGetProgramInfo(program: Handle, name: u32, room: usize, out: Handle, size: *mut usize) -> i32 = |hook| {
        let code = hook.query_of::<Program>(program);
        if let (CL_SUCCESS, CL_PROGRAM_BINARIES, Some(recorder)) = (code, name, Recorder::get()) {
            recorder.guard(|| note_binaries(recorder, program, out.cast()));
        }
        code
    };
    clGetProgramBuildInfo(program: Handle, device: Handle, name: u32, room: usize, out: Handle, size: *mut usize)
        -> i32 = |hook| match own_options(program).filter(|_| name == CL_PROGRAM_BUILD_OPTIONS) {
            // SAFETY: the program keeps the contract of a query.
            Some(options) => hook.instead_call(|| unsafe { answer(&options, room, out, size) }).query_of::<Program>(program),
            None => hook.query_of::<Program>(program),
        };
}

fn create(
    hook: Hook<impl Forward<Handle>>,
    context: Handle,
    origin: Origin,
    keep: impl FnOnce(&Writer) -> Option<Form>,
) -> Handle {
    hook.run(
        |_| Op::CreateProgram {
            program: ProgramId::UNKNOWN,
            context: objects().contexts.id(context),
            origin,
        },
        |recorder, call, handle| {
            let parts = recorder.store().and_then(keep).map(|form| Part { form, options: String::new() });
            let code = warptape_tape::Program { parts: parts.into_iter().collect(), link: None };
            let from_source = matches!(call.op, Op::CreateProgram { origin: Origin::Source { .. }, .. });
            let id = objects().create(recorder, call, handle, |_| Program {
                code,
                from_source,
                own_options: None,
            });
            if let Op::CreateProgram { program, origin, .. } = &mut call.op {
                *program = id;
                if let Origin::Source { size } = origin {
                    let with_nul = ask!(clGetProgramInfo(handle, CL_PROGRAM_SOURCE)).size().unwrap_or(0);
                    *size = with_nul.saturating_sub(1) as u64;
                }
            }
        },
    )
}

fn specialise(hook: Hook<impl Forward<i32>>, program: Handle, id: u32, value: Vec<u8>) -> i32 {
    hook.run(
        |_| Op::Other { objects: vec![objects().object::<Program>(program)] },
        |_, _, _| {
            if let Some(program) = objects().programs.get_mut(program)
                && let [Part { form: Form::Intermediate { constants, .. }, .. }] = &mut program.code.parts[..]
            {
                constants.retain(|constant| constant.0 != id);
                constants.push((id, value));
            }
        },
    )
}

struct Building {
    program: Handle,
    step: Step,
    count: u32,
    devices: Handles,
    options: Text,
    /// Each name with its program.
    headers: Vec<(Text, Handle)>,
}

fn build(hook: Hook<impl Forward<i32>>, request: Building, call: impl FnOnce(Text) -> i32) -> i32 {
    let Building { program, step, .. } = request;
    let describe =
        |_| Op::Build { program: objects().programs.id(program), step, options: peek::text(request.options) };
    let Some(entered) = hook.enter(describe) else { return hook.forward().0 };
    // Before the build, because its callback may already create kernels.
    let before = held_program(program);
    let built =
        before.clone().and_then(|before| entered.recorder.guard(|| request.apply(entered.recorder, before)));
    let more = built.as_ref().and_then(|built| built.own_options.as_ref());
    let more = more.map(|own| [b"-cl-kernel-arg-info ", &own[..]].concat());
    let set = |state: Option<Program>| {
        objects().programs.get_mut(program).zip(state).map(|(at, state)| *at = state)
    };
    set(built.clone());
    let code = call(more.as_ref().map_or(request.options, |options| options.as_ptr().cast()));
    if ![CL_SUCCESS, CL_BUILD_PROGRAM_FAILURE, CL_COMPILE_PROGRAM_FAILURE].contains(&code) {
        set(before);
    }
    entered.leave(code, |recorder, call| {
        if let (Op::Build { program: id, .. }, Some(built)) = (&call.op, built) {
            list_code(recorder, *id, built.code);
        }
    });
    code
}

fn held_program(handle: Handle) -> Option<Program> {
    let objects = objects();
    objects.programs.held(handle, objects.programs.id(handle)).cloned()
}

impl Building {
    /// What `program` will be once it is built.
    fn apply(&self, recorder: &Recorder, mut program: Program) -> Program {
        let options = peek::text(self.options);
        if program.from_source {
            // Only the program's own devices are asked, because the list may be wrong.
            let mut devices: Vec<Handle> = ask!(clGetProgramInfo(self.program, CL_PROGRAM_DEVICES)).list();
            let chosen = peek::list(self.devices, self.count as usize);
            devices.retain(|device| chosen.is_empty() || chosen.contains(device));
            let version = |&device: &Handle| ask!(clGetDeviceInfo(device, CL_DEVICE_VERSION)).text();
            let too_old =
                |version: String| version.starts_with("OpenCL 1.0") || version.starts_with("OpenCL 1.1");
            let extend =
                !options.contains("-cl-kernel-arg-info") && !devices.iter().map(version).any(too_old);
            program.own_options = extend.then(|| [peek::c_bytes(self.options), vec![0]].concat());
            let form =
                recorder.store().and_then(|tape| self.keep_source(recorder, tape, &options, devices.first()));
            program.code.parts = form.map(|form| Part { form, options }).into_iter().collect();
        } else if let (None, [part]) = (&program.code.link, &mut program.code.parts[..]) {
            part.options = options;
        }
        program
    }

    fn keep_source(
        &self,
        recorder: &Recorder,
        tape: &Writer,
        options: &str,
        device: Option<&Handle>,
    ) -> Option<Form> {
        let source_of = |program: Handle| ask!(clGetProgramInfo(program, CL_PROGRAM_SOURCE)).bytes();
        let source = source_of(self.program);
        let headers = self.headers.iter().filter(|(_, program)| held_program(*program).is_some());
        let headers: Vec<_> =
            headers.map(|&(name, program)| (peek::text(name), source_of(program))).collect();
        let device = device.filter(|_| !recorder.config.emulated).map(|&device| DeviceTraits {
            version: ask!(clGetDeviceInfo(device, CL_DEVICE_VERSION)).text(),
            extensions: extensions_and_features(device),
            images: ask!(clGetDeviceInfo(device, CL_DEVICE_IMAGE_SUPPORT)).value() == Some(CL_TRUE),
        });
        let request = Request { source: &source, options, headers: &headers, device: device.as_ref() };
        let unit = match warptape_opencl_c::capture(&request) {
            Ok(unit) => Ok(tape.store_value(&unit).ok()?),
            Err(error) => Err(error.to_string()),
        };
        Some(Form::Source { text: tape.store(&source).ok()?, unit })
    }
}

fn extensions_and_features(device: Handle) -> String {
    let mut names = ask!(clGetDeviceInfo(device, CL_DEVICE_EXTENSIONS)).text();
    if ask!(clGetDeviceInfo(device, CL_DEVICE_VERSION)).text().as_str() >= "OpenCL 3" {
        let features: Vec<u8> = ask!(clGetDeviceInfo(device, CL_DEVICE_OPENCL_C_FEATURES)).list();
        for feature in features.chunks_exact(size_of::<cl_name_version>()) {
            let name = std::ffi::CStr::from_bytes_until_nul(&feature[size_of::<cl_version>()..]);
            names.extend([" ", &name.unwrap_or_default().to_string_lossy()]);
        }
    }
    names
}

fn list_code(recorder: &Recorder, id: ProgramId, program: warptape_tape::Program) {
    if !program.parts.is_empty() {
        recorder.write(&Entry::Program { id, program });
    }
}

fn link(hook: Hook<impl Forward<Handle>>, context: Handle, inputs: Vec<Handle>, options: String) -> Handle {
    let describe = |_| {
        let objects = objects();
        let parts = inputs.iter().map(|&input| objects.programs.id(input)).collect();
        let origin = Origin::Linked { parts, options: options.clone() };
        Op::CreateProgram { program: ProgramId::UNKNOWN, context: objects.contexts.id(context), origin }
    };
    hook.run(describe, |recorder, call, handle| {
        let parts_of = |&input: &Handle| Some(objects().programs.get(input)?.code.parts.clone());
        let parts: Option<Vec<_>> =
            inputs.iter().map(|input| parts_of(input).filter(|all| !all.is_empty())).collect();
        let code =
            warptape_tape::Program { parts: parts.unwrap_or_default().concat(), link: Some(options.clone()) };
        let id = objects()
            .create(recorder, call, handle, |_| Program { code: code.clone(), ..Program::default() });
        if let Op::CreateProgram { program, .. } = &mut call.op {
            *program = id;
        }
        list_code(recorder, id, code);
    })
}

/// With their terminator.
fn own_options(program: Handle) -> Option<Vec<u8>> {
    Recorder::get().and_then(|_| held_program(program)?.own_options)
}

/// Libraries cache binaries and load them again. This lets a replay find the source of such a binary.
fn note_binaries(recorder: &Recorder, handle: Handle, binaries: *const *const u8) {
    let Some(program) = recorder.store().and_then(|_| held_program(handle)).map(|held| held.code) else {
        return;
    };
    if binaries.is_null() || program.parts.is_empty() {
        return;
    }
    let sizes: Vec<usize> = ask!(clGetProgramInfo(handle, CL_PROGRAM_BINARY_SIZES)).list();
    for (binary, size) in peek::list(binaries, sizes.len()).into_iter().zip(sizes) {
        if !binary.is_null() && size > 0 {
            // SAFETY: the platform has just written these bytes.
            let name = name_of(unsafe { slice::from_raw_parts(binary, size) });
            recorder.write(&Entry::Binary { name, program: program.clone() });
        }
    }
}
