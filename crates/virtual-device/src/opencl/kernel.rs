//! Kernel objects and their arguments.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex, Weak};

use opencl_sys::*;
use warptape_ir::{self as ir, ParamKind, Space, ValidModule};
use warptape_launch::{BufferAccess, Freed};

use super::buffer::Buffer;
use super::device::{self, GROUP_SIZE, SUB_GROUP_SIZE};
use super::handle::{Handle, Kind, Object, Ref};
use super::info::Info;
use super::program::{Executable, Program};
use super::raw::{HostPtr, In, Out};
use super::sampler::Sampler;
use super::{Result, require};
use crate::host::lock;

pub struct Kernel {
    pub program: Ref<Program>,
    pub executable: Arc<Executable>,
    /// Among the module's kernels.
    index: usize,
    pub args: Mutex<Vec<Option<Argument>>>,
    /// It has been told of shared memory that it reaches through stored pointers.
    pub follows_pointers: AtomicBool,
}

impl Kind for Kernel {
    const INVALID: cl_int = CL_INVALID_KERNEL;
}

#[derive(Clone)]
pub enum Argument {
    Bytes(Vec<u8>),
    /// The specification forbids a kernel to retain its arguments.
    Buffer(Weak<Object<Buffer>>),
    /// A pointer into shared memory, and what its allocation was.
    Shared(HostPtr, Freed),
    Null,
    Local(u64),
}

pub fn create(program: Handle, name: In<u8>) -> Result<Handle> {
    let program = Program::lookup(program)?;
    let executable = program.executable()?;
    let name = name.c_string().ok_or(CL_INVALID_VALUE)?;
    let index = executable.module.kernels.iter().position(|kernel| kernel.name.as_bytes() == name);
    Object::create(Kernel::new(program, executable, index.ok_or(CL_INVALID_KERNEL_NAME)?))
}

pub fn create_all(program: Handle, capacity: cl_uint, kernels: Out<Handle>, count: Out<cl_uint>) -> Result {
    let program = Program::lookup(program)?;
    let executable = program.executable()?;
    let total = executable.module.kernels.len();
    if !kernels.is_null() {
        require(capacity as usize >= total, CL_INVALID_VALUE)?;
        let create =
            |index| Object::create(Kernel::new(Arc::clone(&program), Arc::clone(&executable), index));
        kernels.set_all(&(0..total).map(create).collect::<Result<Vec<_>>>()?);
    }
    count.set(total as cl_uint);
    Ok(())
}

impl Kernel {
    fn new(program: Ref<Program>, executable: Arc<Executable>, index: usize) -> Self {
        let args = Mutex::new(vec![None; executable.module.kernels[index].params.len()]);
        Self { program, executable, index, args, follows_pointers: false.into() }
    }

    pub fn module(&self) -> &Arc<ValidModule> {
        &self.executable.module
    }

    pub fn ir(&self) -> &ir::Kernel {
        &self.module().kernels[self.index]
    }

    /// Its local variables and the local arguments set so far.
    pub fn local_bytes(&self) -> u64 {
        lock(&self.args).iter().fold(self.ir().local_bytes, |sum, arg| match arg {
            Some(Argument::Local(size)) => sum.saturating_add(*size),
            _ => sum,
        })
    }

    fn param(&self, index: cl_uint) -> Result<&ir::Param> {
        self.ir().params.get(index as usize).ok_or(CL_INVALID_ARG_INDEX)
    }

    fn max_group_size(&self) -> usize {
        let required = self.ir().required_group_size.map(|sizes| sizes.map(|size| size as usize));
        required.and_then(items).map_or(GROUP_SIZE, |items| items.min(GROUP_SIZE))
    }
}

/// An image has to be of its parameter's kind, and allow what that does.
fn check_image(param: &ir::Param, image: &Buffer) -> Result {
    let kind = match &param.type_name[..] {
        "image1d_t" => Some(CL_MEM_OBJECT_IMAGE1D),
        "image1d_buffer_t" => Some(CL_MEM_OBJECT_IMAGE1D_BUFFER),
        "image1d_array_t" => Some(CL_MEM_OBJECT_IMAGE1D_ARRAY),
        "image2d_t" => Some(CL_MEM_OBJECT_IMAGE2D),
        "image2d_array_t" => Some(CL_MEM_OBJECT_IMAGE2D_ARRAY),
        "image3d_t" => Some(CL_MEM_OBJECT_IMAGE3D),
        // A `typedef` hides it.
        _ => None,
    };
    require(kind.is_none() || kind == image.shape.map(|shape| shape.kind), CL_INVALID_ARG_VALUE)?;
    let allowed = match image.access() {
        BufferAccess::ReadWrite => true,
        BufferAccess::ReadOnly | BufferAccess::Sealed => param.access_qualifier != "write_only",
        BufferAccess::WriteOnly => param.access_qualifier != "read_only",
    };
    require(allowed, CL_INVALID_ARG_VALUE)
}

fn items(sizes: impl IntoIterator<Item = usize>) -> Option<usize> {
    sizes.into_iter().try_fold(1, usize::checked_mul)
}

impl Object<Kernel> {
    pub fn duplicate(&self) -> Result<Handle> {
        let args = Mutex::new(lock(&self.args).clone());
        Object::create(Kernel {
            args,
            follows_pointers: self.follows_pointers.load(Relaxed).into(),
            ..Kernel::new(Arc::clone(&self.program), Arc::clone(&self.executable), self.index)
        })
    }

    pub fn set_arg(&self, index: cl_uint, given: usize, value: In<u8>) -> Result {
        let argument = match self.param(index)?.kind {
            ParamKind::Scalars { size, .. } | ParamKind::Struct { size } => {
                require(!value.is_null(), CL_INVALID_ARG_VALUE)?;
                if given as u64 != size {
                    crate::host::recorder::exchange(|exchange| exchange.parameter_size = Some(size));
                    return Err(CL_INVALID_ARG_SIZE);
                }
                Argument::Bytes(value.bytes(given).ok_or(CL_INVALID_ARG_VALUE)?.to_vec())
            }
            ParamKind::Pointer { space: Space::Local, .. } => {
                require(value.is_null(), CL_INVALID_ARG_VALUE)?;
                require(given > 0, CL_INVALID_ARG_SIZE)?;
                Argument::Local(given as u64)
            }
            ParamKind::Pointer { .. } => {
                require(given == size_of::<Handle>(), CL_INVALID_ARG_SIZE)?;
                match value.cast::<Handle>().get() {
                    None | Some(Handle::NULL) => Argument::Null,
                    Some(handle) => Argument::Buffer(Arc::downgrade(&self.memory(handle, false)?)),
                }
            }
            ParamKind::Image | ParamKind::Sampler if given != size_of::<Handle>() => {
                return Err(CL_INVALID_ARG_SIZE);
            }
            ParamKind::Image => {
                let image = self.memory(value.cast().get().ok_or(CL_INVALID_ARG_VALUE)?, true)?;
                check_image(self.param(index)?, &image)?;
                Argument::Buffer(Arc::downgrade(&image))
            }
            ParamKind::Sampler => {
                let sampler = Sampler::lookup(value.cast().get().ok_or(CL_INVALID_ARG_VALUE)?)?;
                self.program.context.check_same(&sampler.context).or(Err(CL_INVALID_SAMPLER))?;
                Argument::Bytes(sampler.bytes.clone())
            }
            ParamKind::Opaque => return Err(CL_INVALID_ARG_VALUE),
        };
        lock(&self.args)[index as usize] = Some(argument);
        Ok(())
    }

    fn memory(&self, handle: Handle, is_image: bool) -> Result<Ref<Buffer>> {
        let buffer = Buffer::lookup(handle)?;
        let fits =
            self.program.context.check_same(&buffer.context).is_ok() && buffer.shape.is_some() == is_image;
        require(fits, CL_INVALID_MEM_OBJECT).map(|()| buffer)
    }

    pub fn set_shared(&self, index: cl_uint, pointer: HostPtr) -> Result {
        let takes_one =
            matches!(self.param(index)?.kind, ParamKind::Pointer { space, .. } if space != Space::Local);
        require(takes_one, CL_INVALID_ARG_VALUE)?;
        let argument = if pointer == HostPtr::NULL {
            Argument::Null
        } else {
            let shared = self.program.context.heap.find(pointer).ok_or(CL_INVALID_ARG_VALUE)?;
            let (address, size) = (shared.address as u64, shared.size as u64);
            Argument::Shared(pointer, Freed { address, size, number: Some(shared.number), name: None })
        };
        lock(&self.args)[index as usize] = Some(argument);
        Ok(())
    }

    pub fn set_exec_info(&self, name: cl_kernel_exec_info, size: usize, value: In<u8>) -> Result {
        match name {
            CL_KERNEL_EXEC_INFO_SVM_PTRS if size.is_multiple_of(size_of::<HostPtr>()) => {
                self.follows_pointers.store(size > 0, Relaxed);
                Ok(())
            }
            CL_KERNEL_EXEC_INFO_SVM_FINE_GRAIN_SYSTEM if size == size_of::<cl_bool>() => require(
                value.cast::<cl_bool>().get().ok_or(CL_INVALID_VALUE)? == CL_FALSE,
                CL_INVALID_OPERATION,
            ),
            _ => Err(CL_INVALID_VALUE),
        }
    }

    pub fn info(&self, name: cl_kernel_info) -> Result<Info> {
        Ok(match name {
            CL_KERNEL_FUNCTION_NAME => self.ir().name.as_str().into(),
            CL_KERNEL_NUM_ARGS => (self.ir().params.len() as cl_uint).into(),
            CL_KERNEL_REFERENCE_COUNT => self.retains().into(),
            CL_KERNEL_CONTEXT => self.program.context.handle.into(),
            CL_KERNEL_PROGRAM => self.program.handle.into(),
            CL_KERNEL_ATTRIBUTES => self.ir().attributes.as_str().into(),
            _ => return Err(CL_INVALID_VALUE),
        })
    }

    pub fn arg_info(&self, index: cl_uint, name: cl_kernel_arg_info) -> Result<Info> {
        let param = self.param(index)?;
        let qualifier = |word| match word {
            "const" => CL_KERNEL_ARG_TYPE_CONST,
            "restrict" => CL_KERNEL_ARG_TYPE_RESTRICT,
            "volatile" => CL_KERNEL_ARG_TYPE_VOLATILE,
            "pipe" => CL_KERNEL_ARG_TYPE_PIPE,
            _ => CL_KERNEL_ARG_TYPE_NONE,
        };
        Ok(match name {
            CL_KERNEL_ARG_NAME => param.name.as_str().into(),
            CL_KERNEL_ARG_TYPE_NAME => param.type_name.as_str().into(),
            CL_KERNEL_ARG_TYPE_QUALIFIER => param
                .type_qualifiers
                .split_whitespace()
                .fold(0u64, |all, word| all | u64::from(qualifier(word)))
                .into(),
            CL_KERNEL_ARG_ADDRESS_QUALIFIER => Info::from(match param.kind {
                ParamKind::Pointer { space: Space::Local, .. } => CL_KERNEL_ARG_ADDRESS_LOCAL,
                ParamKind::Pointer { space: Space::Constant, .. } => CL_KERNEL_ARG_ADDRESS_CONSTANT,
                ParamKind::Pointer { .. } | ParamKind::Image => CL_KERNEL_ARG_ADDRESS_GLOBAL,
                _ => CL_KERNEL_ARG_ADDRESS_PRIVATE,
            }),
            CL_KERNEL_ARG_ACCESS_QUALIFIER => Info::from(match param.access_qualifier.as_str() {
                "read_only" => CL_KERNEL_ARG_ACCESS_READ_ONLY,
                "write_only" => CL_KERNEL_ARG_ACCESS_WRITE_ONLY,
                "read_write" => CL_KERNEL_ARG_ACCESS_READ_WRITE,
                _ => CL_KERNEL_ARG_ACCESS_NONE,
            }),
            _ => return Err(CL_INVALID_VALUE),
        })
    }

    pub fn group_info(&self, device: Handle, name: cl_kernel_work_group_info) -> Result<Info> {
        device::check_optional(device)?;
        Ok(match name {
            CL_KERNEL_WORK_GROUP_SIZE => self.max_group_size().into(),
            CL_KERNEL_COMPILE_WORK_GROUP_SIZE => {
                Info::array(self.ir().required_group_size.unwrap_or_default().map(|size| size as usize))
            }
            CL_KERNEL_LOCAL_MEM_SIZE => self.local_bytes().into(),
            CL_KERNEL_PREFERRED_WORK_GROUP_SIZE_MULTIPLE => SUB_GROUP_SIZE.into(),
            // The least that a work-item needs, which is all that the specification asks for.
            CL_KERNEL_PRIVATE_MEM_SIZE => 0u64.into(),
            _ => return Err(CL_INVALID_VALUE),
        })
    }

    /// `capacity` is that of the answer, which tells how many dimensions a local size should have.
    pub fn sub_group_info(
        &self,
        device: Handle,
        name: cl_kernel_sub_group_info,
        (input_bytes, input): (usize, In<usize>),
        capacity: usize,
    ) -> Result<Info> {
        device::check_optional(device)?;
        let dimensions = |bytes: usize| {
            let count = bytes / size_of::<usize>();
            require(bytes.is_multiple_of(size_of::<usize>()) && (1..=3).contains(&count), CL_INVALID_VALUE)
                .map(|()| count)
        };
        let product = || input.elements(dimensions(input_bytes)?).and_then(items).ok_or(CL_INVALID_VALUE);
        Ok(match name {
            CL_KERNEL_MAX_SUB_GROUP_SIZE_FOR_NDRANGE => product().map(|_| SUB_GROUP_SIZE)?.into(),
            CL_KERNEL_SUB_GROUP_COUNT_FOR_NDRANGE => product()?.div_ceil(SUB_GROUP_SIZE).into(),
            CL_KERNEL_LOCAL_SIZE_FOR_SUB_GROUP_COUNT => {
                require(input_bytes == size_of::<usize>(), CL_INVALID_VALUE)?;
                let sizes = self.local_size_for(product()?).unwrap_or_default();
                Info::array(sizes.into_iter().take(if capacity == 0 { 3 } else { dimensions(capacity)? }))
            }
            CL_KERNEL_MAX_NUM_SUB_GROUPS => self.max_group_size().div_ceil(SUB_GROUP_SIZE).into(),
            CL_KERNEL_COMPILE_NUM_SUB_GROUPS => 0usize.into(),
            _ => return Err(CL_INVALID_VALUE),
        })
    }

    fn local_size_for(&self, sub_groups: usize) -> Option<[usize; 3]> {
        let sizes = match self.ir().required_group_size {
            Some(sizes) => sizes.map(|size| size as usize),
            None => [sub_groups.checked_mul(SUB_GROUP_SIZE)?, 1, 1],
        };
        let items = items(sizes)?;
        ((1..=GROUP_SIZE).contains(&items) && items.div_ceil(SUB_GROUP_SIZE) == sub_groups).then_some(sizes)
    }
}
