//! Where elements are, and of what type.

use std::borrow::Cow;
use std::ffi::c_void;

use crate::{Element, Error, Value, cuda, opencl};

/// A number that arrays are made of. A complex one is `[re, im]`.
pub trait Number: sealed::Sealed {}

mod sealed {
    pub trait Sealed: Copy {
        const ELEMENT: crate::Element;
        fn value(self) -> crate::Value;
    }
}

macro_rules! numbers {
    ($($type:ty: $element:ident),*) => {$(
        impl Number for $type {}

        impl sealed::Sealed for $type {
            const ELEMENT: Element = Element::$element;

            fn value(self) -> Value {
                Self::ELEMENT.read(bytes_of(&[self]))
            }
        }
    )*};
}

numbers!(i8: I8, i16: I16, i32: I32, i64: I64, u8: U8, u16: U16, u32: U32, u64: U64);
numbers!(f32: F32, f64: F64, [f32; 2]: C64, [f64; 2]: C128);

fn bytes_of<T: Number>(values: &[T]) -> &[u8] {
    // SAFETY: numbers have no padding.
    unsafe { std::slice::from_raw_parts(values.as_ptr().cast(), size_of_val(values)) }
}

/// Elements on the host or on a device. Reading a device's waits for its queue or stream.
#[derive(Clone, Copy, Debug)]
pub struct Memory<'a> {
    pub(crate) place: Place<'a>,
    pub(crate) element: Element,
    /// In bytes.
    pub(crate) offset: usize,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Place<'a> {
    Host(&'a [u8]),
    OpenCl { queue: *mut c_void, buffer: *mut c_void },
    Cuda { stream: *mut c_void, address: u64 },
}

impl<'a> Memory<'a> {
    /// A slice on the host.
    pub fn host<T: Number>(values: &'a [T]) -> Self {
        Self { place: Place::Host(bytes_of(values)), element: T::ELEMENT, offset: 0 }
    }

    /// A `cl_mem`, which is read through a `cl_command_queue`.
    ///
    /// # Safety
    /// Each is null, or is alive for as long as the result is used.
    pub unsafe fn opencl(queue: *mut c_void, buffer: *mut c_void, element: Element) -> Self {
        Self { place: Place::OpenCl { queue, buffer }, element, offset: 0 }
    }

    /// A device pointer, which is read after the work in a `CUstream`.
    ///
    /// # Safety
    /// The stream is a default one, or is alive for as long as the result is used.
    pub unsafe fn cuda(stream: *mut c_void, address: u64, element: Element) -> Self {
        Self { place: Place::Cuda { stream, address }, element, offset: 0 }
    }

    /// The same bytes as another type, such as `f16` in a slice of `u16`.
    pub fn cast(self, element: Element) -> Self {
        Self { element, ..self }
    }

    /// From this many bytes further on.
    pub fn offset(self, bytes: usize) -> Self {
        Self { offset: self.offset.saturating_add(bytes), ..self }
    }

    pub(crate) fn handle(self) -> Option<u64> {
        match self.place {
            Place::OpenCl { buffer, .. } if self.offset == 0 => Some(buffer.addr() as u64),
            Place::Cuda { address, .. } => address.checked_add(self.offset as u64),
            _ => None,
        }
    }

    pub(crate) fn read(self, count: usize) -> Result<Cow<'a, [u8]>, Error> {
        let Self { element, offset, .. } = self;
        let len = count.saturating_mul(element.size());
        let require = |size: usize| match size.checked_sub(offset) {
            Some(room) if len <= room => Ok(()),
            room => Err(Error::Argument(format!(
                "{count} elements are asked for, but the memory has room for {} of {element}",
                room.unwrap_or(0) / element.size()
            ))),
        };
        let room = |size| {
            require(size)?;
            let mut bytes = Vec::new();
            bytes
                .try_reserve_exact(len)
                .map_err(|_| Error::Argument(format!("the host has no room for {len} bytes")))?;
            bytes.resize(len, 0);
            Ok(bytes)
        };
        match self.place {
            _ if count == 0 => Ok(Cow::Borrowed(&[])),
            Place::Host(bytes) => require(bytes.len()).map(|()| Cow::Borrowed(&bytes[offset..][..len])),
            Place::OpenCl { queue, buffer } => {
                // SAFETY: whoever made this answers for the handles.
                unsafe { opencl::read(queue, buffer, offset, room) }.map(Cow::Owned)
            }
            Place::Cuda { stream, address } => {
                // SAFETY: likewise.
                unsafe { cuda::read(stream, address, offset, room) }.map(Cow::Owned)
            }
        }
    }
}
