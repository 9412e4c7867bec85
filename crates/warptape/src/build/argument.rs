//! Arguments, and how they are fitted to parameters.

use warptape_calls::{Access, BufferId};
use warptape_ir::{Dialect, Kernel, Param, ParamKind, Space, Type};
use warptape_replay::Halt;
use warptape_tape::{self as tape, Region, Shape, Tape, View, Writer};

use super::Built;

/// What a parameter is given.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Argument {
    /// A buffer with these bytes.
    Buffer(Vec<u8>),
    /// A buffer of so many bytes, none of which has been given a value. They read as zeros.
    Uninitialized(u64),
    /// The buffer of the earlier argument at this position, from 0.
    Alias(usize),
    /// A null pointer.
    Null,
    /// So many bytes of OpenCL's local memory.
    Local(u64),
    /// A number, which takes its parameter's type if that has room for it.
    Integer(i128),
    /// A number, which is rounded to its parameter's `float` or `double`.
    Float(f64),
    /// A scalar, a vector or a struct, byte for byte.
    Bytes(Vec<u8>),
}

/// A number that arrays are made of.
pub trait Scalar: sealed::Bytes {}

mod sealed {
    pub trait Bytes: Copy {
        fn read(bytes: &[u8]) -> Self;
        fn write(self) -> impl IntoIterator<Item = u8>;
    }
}

macro_rules! scalars {
    ($($type:ty)*) => {$(
        impl Scalar for $type {}

        impl sealed::Bytes for $type {
            fn read(bytes: &[u8]) -> Self {
                Self::from_le_bytes(bytes.as_chunks().0[0])
            }

            fn write(self) -> impl IntoIterator<Item = u8> {
                self.to_le_bytes()
            }
        }
    )*};
}

scalars!(i8 i16 i32 i64 u8 u16 u32 u64 f32 f64);

impl Argument {
    /// A buffer with these numbers.
    pub fn array<T: Scalar>(values: &[T]) -> Self {
        Self::Buffer(values.iter().flat_map(|value| value.write()).collect())
    }

    /// The bytes of a value for `param`, if this is one.
    fn value(&self, param: &Param, dialect: Dialect) -> Option<Vec<u8>> {
        let (ty, size) = match param.kind {
            ParamKind::Scalars { ty, count, size } => ((count == 1).then_some(ty), size),
            ParamKind::Struct { size } => (None, size),
            // PTX does not tell pointers from other 64-bit integers.
            ParamKind::Pointer { .. } if dialect == Dialect::Cuda => (Some(Type::I64), 8),
            _ => return None,
        };
        match (self, ty) {
            (Self::Bytes(bytes), _) => (bytes.len() as u64 == size).then(|| bytes.clone()),
            (&Self::Float(value), Some(Type::F32)) => Some((value as f32).to_le_bytes().into()),
            (&Self::Float(value), Some(Type::F64)) => Some(value.to_le_bytes().into()),
            (&Self::Integer(value), Some(ty)) if ty.is_float() => {
                Self::Float(value as f64).value(param, dialect)
            }
            (&Self::Integer(value), Some(_)) if (1..=8).contains(&size) => {
                let fits = (-1 << (8 * size - 1)..1 << (8 * size)).contains(&value);
                fits.then(|| value.to_le_bytes()[..size as usize].into())
            }
            _ => None,
        }
    }

    fn words(&self) -> String {
        match self {
            Self::Buffer(_) | Self::Uninitialized(_) => "a buffer".into(),
            Self::Alias(position) => format!("the buffer of argument {position}"),
            Self::Null => "a null pointer".into(),
            Self::Local(_) => "local memory".into(),
            Self::Integer(value) => format!("the integer {value}"),
            Self::Float(value) => format!("the float {value:?}"),
            Self::Bytes(bytes) => format!("a value of {} bytes", bytes.len()),
        }
    }
}

/// A launch's arguments and memory, as a tape has them.
#[derive(Default)]
pub struct Bound {
    pub args: Vec<tape::Argument>,
    pub regions: Vec<Region>,
}

impl Bound {
    pub fn of(arguments: &[Argument], kernel: &Kernel, dialect: Dialect, out: &Writer) -> Built<Self> {
        let (name, given, wanted) = (&kernel.name, arguments.len(), kernel.params.len());
        if given != wanted {
            return Err(Halt::Usage(format!(
                "`{name}` has {wanted} parameters, and was given {given} arguments"
            )));
        }
        let mut bound = Self::default();
        for (argument, param) in arguments.iter().zip(&kernel.params) {
            let (is_local, is_buffer) = match param.kind {
                ParamKind::Pointer { space, .. } => (space == Space::Local, space != Space::Local),
                ParamKind::Scalars { ty, size, .. } => {
                    (false, dialect == Dialect::Cuda && size == 8 && !ty.is_float())
                }
                _ => (false, false),
            };
            let fitted = match *argument {
                Argument::Buffer(ref bytes) if is_buffer => {
                    Some(tape::Argument::Memory(bound.add(bytes, out)?))
                }
                Argument::Uninitialized(size) if is_buffer => {
                    Tape::require_room(size)
                        .map_err(|_| Halt::Usage(format!("there is no room for {size} bytes")))?;
                    let view = bound.add(&vec![0; size as usize], out)?;
                    let region = &mut bound.regions[view.region as usize];
                    region.defined = Some(region.before);
                    Some(tape::Argument::Memory(view))
                }
                Argument::Alias(position) if is_buffer => {
                    bound.args.get(position).filter(|arg| matches!(arg, tape::Argument::Memory(_))).cloned()
                }
                Argument::Null if is_buffer => Some(tape::Argument::Null),
                Argument::Local(size) if is_local => Some(tape::Argument::Local { size }),
                _ => argument.value(param, dialect).map(tape::Argument::Bytes),
            };
            let (Param { name, type_name, .. }, what) = (param, argument.words());
            let misfit = || Halt::Usage(format!("{what} does not fit the parameter `{type_name} {name}`"));
            bound.args.push(fitted.ok_or_else(misfit)?);
        }
        Ok(bound)
    }

    pub fn add(&mut self, bytes: &[u8], out: &Writer) -> Built<View> {
        let region = self.regions.len() as u32;
        let (buffer, before) = (BufferId(u64::from(region) + 1), out.store(bytes)?);
        self.regions.push(Region { buffer, offset: 0, shape: Shape::Bytes, before, defined: None });
        Ok(View { region, offset: 0, size: before.size(), start: 0, buffer, access: Access::ReadWrite })
    }
}
