//! Kernels and their arguments.

use std::ffi::{c_char, c_void};
use std::sync::Arc;

use opencl_sys::*;
use warptape_calls::{Access, Call, KernelId, Op, Param, Space, Value};
use warptape_tape::Code;

use super::Handle;
use super::ask::ask;
use super::hook::{Forward, Hook};
use super::objects::{Kernel, Objects, objects};
use crate::peek;
use crate::recorder::Recorder;

hooks! {
    clCreateKernel(program: Handle, name: *const c_char; error) -> Handle = |hook| hook.run(
        |_| Op::CreateKernels(vec![unmade(&objects(), program, peek::text(name))]),
        |recorder, call, kernel| call.op = Op::CreateKernels(vec![introduce(recorder, call, program, kernel)]),
    );
    clCreateKernelsInProgram(program: Handle, room: u32, out: *mut Handle, count: *mut u32) -> i32 =
        |hook| create_all(hook, program, room, out, count);
    clCloneKernel(from: Handle; error) -> Handle = |hook| clone(hook, from);
    clRetainKernel(kernel: Handle) -> i32 = |hook| hook.retain::<Kernel>(kernel);
    clReleaseKernel(kernel: Handle) -> i32 = |hook| hook.release::<Kernel>(kernel);
    clSetKernelArg(kernel: Handle, index: u32, size: usize, value: *const c_void) -> i32 =
        |hook| set_arg(hook, kernel, index, size, |objects, param| classify(objects, param, size, value));
    clSetKernelArgSVMPointer(kernel: Handle, index: u32, address: *const c_void) -> i32 =
        |hook| set_arg(hook, kernel, index, size_of::<Handle>(), |objects, _| pointer(objects, address));
    clSetKernelExecInfo(kernel: Handle, name: u32, size: usize, value: *const c_void) -> i32 = |hook| match name {
        CL_KERNEL_EXEC_INFO_SVM_PTRS => set_indirect(hook, kernel, peek::list(value.cast(), size / 8)),
        _ => hook.other::<Kernel>(kernel),
    };
}

fn unmade(objects: &Objects, program: Handle, name: String) -> warptape_calls::Kernel {
    let program = objects.programs.id(program);
    warptape_calls::Kernel { id: KernelId::UNKNOWN, program, name, params: Vec::new() }
}

fn describe(id: KernelId, kernel: &Kernel) -> warptape_calls::Kernel {
    let (name, params) = (kernel.code.kernel.clone(), kernel.code.params.clone());
    warptape_calls::Kernel { id, program: kernel.program, name, params }
}

fn introduce(
    recorder: &Recorder,
    call: &mut Call,
    program: Handle,
    handle: Handle,
) -> warptape_calls::Kernel {
    let name = ask!(clGetKernelInfo(handle, CL_KERNEL_FUNCTION_NAME)).text();
    let count: u32 = ask!(clGetKernelInfo(handle, CL_KERNEL_NUM_ARGS)).value().unwrap_or(0);
    let params = (0..count).map(|index| param(handle, index)).collect();
    let mut objects = objects();
    let code = objects.programs.get(program).map(|program| program.code.clone()).unwrap_or_default();
    let kernel = Kernel {
        code: Arc::new(Code { kernel: name, params, program: code }),
        program: objects.programs.id(program),
        args: vec![None; count as usize],
        indirect: Vec::new(),
    };
    describe(objects.create(recorder, call, handle, |_| kernel.clone()), &kernel)
}

fn param(kernel: Handle, index: u32) -> Option<Param> {
    let space = match ask!(clGetKernelArgInfo(kernel, index, CL_KERNEL_ARG_ADDRESS_QUALIFIER)).value()? {
        CL_KERNEL_ARG_ADDRESS_GLOBAL => Space::Global,
        CL_KERNEL_ARG_ADDRESS_CONSTANT => Space::Constant,
        CL_KERNEL_ARG_ADDRESS_LOCAL => Space::Local,
        _ => Space::Private,
    };
    let qualifiers: u64 = ask!(clGetKernelArgInfo(kernel, index, CL_KERNEL_ARG_TYPE_QUALIFIER)).value()?;
    let access = match ask!(clGetKernelArgInfo(kernel, index, CL_KERNEL_ARG_ACCESS_QUALIFIER)).value()? {
        CL_KERNEL_ARG_ACCESS_WRITE_ONLY => Access::WriteOnly,
        CL_KERNEL_ARG_ACCESS_READ_ONLY => Access::ReadOnly,
        _ if space == Space::Constant || qualifiers & u64::from(CL_KERNEL_ARG_TYPE_CONST) != 0 => {
            Access::ReadOnly
        }
        _ => Access::ReadWrite,
    };
    let [name, type_name] = [CL_KERNEL_ARG_NAME, CL_KERNEL_ARG_TYPE_NAME]
        .map(|what| ask!(clGetKernelArgInfo(kernel, index, what)).text());
    // PoCL's headers rename the built-ins with macros, and so too a parameter such as `step` or `length`.
    let name = name.strip_prefix("_cl_").map(str::to_owned).unwrap_or(name);
    Some(Param { name, type_name, space, access })
}

fn create_all(
    hook: Hook<impl Forward<i32>>,
    program: Handle,
    room: u32,
    out: *mut Handle,
    count: *mut u32,
) -> i32 {
    let mut own = 0;
    let count = if count.is_null() { &raw mut own } else { count };
    // SAFETY: these are the program's own arguments, with a place for the count.
    let hook =
        hook.instead_call(move || unsafe { next!(clCreateKernelsInProgram(program, room, out, count)) });
    hook.run(
        |_| Op::Other { objects: vec![objects().object::<super::objects::Program>(program)] },
        |recorder, call, _| {
            let handles = peek::list(out, peek::one(count).unwrap_or(0).min(room) as usize);
            if !handles.is_empty() {
                let kernels =
                    handles.into_iter().map(|handle| introduce(recorder, call, program, handle)).collect();
                call.op = Op::CreateKernels(kernels);
            }
        },
    )
}

fn clone(hook: Hook<impl Forward<Handle>>, from: Handle) -> Handle {
    hook.run(
        |_| Op::Other { objects: vec![objects().object::<Kernel>(from)] },
        |recorder, call, handle| {
            let mut objects = objects();
            if let Some(kernel) = objects.kernels.get(from).cloned() {
                let id = objects.create(recorder, call, handle, |_| kernel.clone());
                call.op = Op::CloneKernel { kernel: describe(id, &kernel), from: objects.kernels.id(from) };
            }
        },
    )
}

/// `value` gives the argument, and the handle or address that it names.
fn set_arg(
    hook: Hook<impl Forward<i32>>,
    kernel: Handle,
    index: u32,
    size: usize,
    value: impl FnOnce(&Objects, Option<&Param>) -> (Value, usize),
) -> i32 {
    let handle = std::cell::Cell::new(0);
    hook.run(
        |_| {
            let objects = objects();
            let param = objects.kernels.get(kernel).and_then(|kernel| kernel.code.params.get(index as usize));
            let (value, named) = value(&objects, param.and_then(Option::as_ref));
            handle.set(named);
            Op::SetArg { kernel: objects.kernels.id(kernel), index, size: size as u64, value }
        },
        |_, call, _| {
            if let Op::SetArg { value, .. } = &call.op
                && let Some(arg) =
                    objects().kernels.get_mut(kernel).and_then(|it| it.args.get_mut(index as usize))
            {
                *arg = Some((value.clone(), handle.get()));
            }
        },
    )
}

/// Without a description of the parameter, eight bytes that equal a live handle are taken for it.
fn classify(objects: &Objects, param: Option<&Param>, size: usize, value: *const c_void) -> (Value, usize) {
    let is_memory = param.map(|param| matches!(param.space, Space::Global | Space::Constant));
    if value.is_null() {
        return (if is_memory == Some(true) { Value::Null } else { Value::Local { size: size as u64 } }, 0);
    }
    let bytes = peek::list(value.cast(), size);
    let Ok(word) = bytes[..].try_into().map(usize::from_ne_bytes) else { return (Value::Bytes(bytes), 0) };
    let handle = word as Handle;
    let (buffer, sampler) = (objects.buffers.id(handle), objects.samplers.id(handle));
    let value = match is_memory {
        // A sampler's type may be spelled as a typedef, so the handle decides.
        _ if objects.samplers.held(handle, sampler).is_some() => Value::Sampler(sampler),
        _ if param.is_some_and(|param| param.type_name == "sampler_t") => Value::Sampler(sampler),
        Some(true) if handle.is_null() => Value::Null,
        Some(true) => Value::Buffer(buffer),
        None if objects.buffers.held(handle, buffer).is_some() => Value::Buffer(buffer),
        _ => Value::Bytes(bytes),
    };
    (value, word)
}

fn pointer(objects: &Objects, address: *const c_void) -> (Value, usize) {
    let (buffer, offset) = objects.locate(address as u64);
    (if address.is_null() { Value::Null } else { Value::Pointer { buffer, offset } }, address as usize)
}

fn set_indirect(hook: Hook<impl Forward<i32>>, kernel: Handle, addresses: Vec<u64>) -> i32 {
    hook.run(
        |_| {
            let objects = objects();
            let buffers = addresses.iter().map(|&address| objects.locate(address).0).collect();
            Op::SetIndirect { kernel: objects.kernels.id(kernel), buffers }
        },
        |_, _, _| {
            let mut objects = objects();
            let indirect =
                addresses.iter().filter_map(|&address| objects.allocation(address).copied()).collect();
            if let Some(kernel) = objects.kernels.get_mut(kernel) {
                kernel.indirect = indirect;
            }
        },
    )
}
