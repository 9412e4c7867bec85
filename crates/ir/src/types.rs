//! The types of values, and the kinds of memory.

/// The type of a value. Its bits are held in a `u64`, zero-extended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Type {
    /// A truth value. It is never loaded or stored.
    I1,
    I8,
    I16,
    I32,
    I64,
    F16,
    F32,
    F64,
    /// A 64-bit address. All spaces share one range of addresses, so a cast between spaces changes
    /// nothing. Null is 0.
    Ptr,
}

impl Type {
    pub fn bits(self) -> u32 {
        match self {
            Self::I1 => 1,
            Self::I8 => 8,
            Self::I16 | Self::F16 => 16,
            Self::I32 | Self::F32 => 32,
            Self::I64 | Self::F64 | Self::Ptr => 64,
        }
    }

    pub fn bytes(self) -> u32 {
        self.bits().div_ceil(8)
    }

    /// The bits that a value of this type may have set.
    pub fn mask(self) -> u64 {
        u64::MAX >> (64 - self.bits())
    }

    /// Reads `bits` as a signed number of this width.
    pub fn signed(self, bits: u64) -> i64 {
        let spare = 64 - self.bits();
        ((bits << spare) as i64) >> spare
    }

    pub fn is_int(self) -> bool {
        matches!(self, Self::I1 | Self::I8 | Self::I16 | Self::I32 | Self::I64)
    }

    pub fn is_float(self) -> bool {
        matches!(self, Self::F16 | Self::F32 | Self::F64)
    }

    /// The integer type of the same width.
    pub fn as_int(self) -> Self {
        Self::int(self.bits()).unwrap_or(self)
    }

    /// The integer type of this many bits.
    pub fn int(bits: u32) -> Option<Self> {
        [Self::I1, Self::I8, Self::I16, Self::I32, Self::I64].into_iter().find(|ty| ty.bits() == bits)
    }
}

/// The code of the [`Op::Report`](crate::Op::Report) for an address with another group's rank, where only the group's
/// own local memory may be named. Its detail is the low half of the address.
pub const FOREIGN_RANK: u32 = 1 << 17;

/// Who shares a piece of memory. OpenCL's names; CUDA's "shared" is `Local` and its "local" is `Private`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Space {
    Private,
    Local,
    Global,
    Constant,
    /// Known only from the address. No object lives here.
    Generic,
}

impl Space {
    /// The top byte of the address of every private and of every local object, and of no other.
    pub const PRIVATE_TAG: u64 = 3;
    pub const LOCAL_TAG: u64 = 4;
    /// In a cluster, a local address has the rank of its group from this bit on, as on NVIDIA's devices. There is
    /// room for so many ranks.
    pub const RANK_SHIFT: u32 = 24;
    pub const RANKS: u32 = 128;

    /// The number of ranks that comes nearest to a distance between local addresses.
    pub fn ranks_apart(bytes: i64) -> i64 {
        bytes.wrapping_add(1 << (Self::RANK_SHIFT - 1)) >> Self::RANK_SHIFT
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Private => "private",
            Self::Local => "local",
            Self::Global => "global",
            Self::Constant => "constant",
            Self::Generic => "generic",
        }
    }
}

/// A scalar as the source language sees it, which unlike [`Type`] has a sign.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Scalar {
    pub ty: Type,
    pub signed: bool,
}

/// What an array or a buffer is an array of.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Element {
    /// Bytes from one element to the next, at least 1. For an array of arrays, of the innermost.
    pub size: u64,
    /// What every byte of the element belongs to, if it is a scalar, a vector or a struct of one scalar.
    pub scalar: Option<Scalar>,
}
