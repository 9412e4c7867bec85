//! The answers of the `clGet…Info` calls, as the bytes that C expects.

use opencl_sys::*;

use super::handle::Handle;
use super::raw::{HostPtr, Out};
use super::{Result, require};

#[derive(Default)]
pub struct Info(Vec<u8>);

impl Info {
    /// `capacity`, `value` and `size` are the last three arguments of every query.
    pub fn answer(&self, capacity: usize, value: Out<u8>, size: Out<usize>) -> Result {
        require(value.is_null() || capacity >= self.0.len(), CL_INVALID_VALUE)?;
        value.set_all(&self.0);
        size.set(self.0.len());
        Ok(())
    }

    pub fn array<T: Into<Self>>(items: impl IntoIterator<Item = T>) -> Self {
        Self(items.into_iter().flat_map(|item| item.into().0).collect())
    }

    /// An array of `cl_name_version`.
    pub fn versions<'a>(items: impl IntoIterator<Item = (&'a str, cl_version)>) -> Self {
        Self::array(items.into_iter().map(|(name, version)| {
            let mut bytes = version.to_ne_bytes().to_vec();
            bytes.extend(name.bytes().take(CL_NAME_VERSION_MAX_NAME_SIZE - 1));
            bytes.resize(size_of::<cl_name_version>(), 0);
            Self(bytes)
        }))
    }

    pub fn bytes(bytes: &[u8]) -> Self {
        Self(bytes.to_vec())
    }

    pub fn string(bytes: &[u8]) -> Self {
        Self([bytes, &[0]].concat())
    }
}

macro_rules! from_integers {
    ($($ty:ty)*) => {$(
        impl From<$ty> for Info {
            fn from(value: $ty) -> Self {
                Self(value.to_ne_bytes().to_vec())
            }
        }
    )*};
}
from_integers!(i32 u32 u64 usize);

impl From<bool> for Info {
    fn from(value: bool) -> Self {
        cl_bool::from(value).into()
    }
}

impl From<Handle> for Info {
    fn from(handle: Handle) -> Self {
        handle.0.into()
    }
}

impl From<HostPtr> for Info {
    fn from(pointer: HostPtr) -> Self {
        pointer.at(0).expose_provenance().into()
    }
}

impl From<&str> for Info {
    fn from(text: &str) -> Self {
        Self::string(text.as_bytes())
    }
}
