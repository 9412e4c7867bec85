//! Operations whose result depends on their operands alone.
//!
//! Unless an entry says otherwise, the operands and the result have one type. Floats are IEEE 754 with
//! subnormals, rounded to nearest even. A computed NaN does not depend on the host, and is the one that an
//! NVIDIA GPU gives. Below 64 bits it has all bits but the sign. An operation from or to `F64` passes on
//! an operand's sign and payload, quieted: the second operand's before the third's and the first's, but a
//! dividend's first; without one it gives `0xfff8 << 48`. `Math` gives `0x7ff8 << 48`. `FNeg`, `FAbs`,
//! `CopySign`, `Flush`, `Select` and `Bitcast` only move bits.

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Pure {
    // Integers, wrapping. `I1` takes only `And`, `Or` and `Xor`.
    Add,
    Sub,
    Mul,
    /// The upper half of the double-width product.
    MulHiS,
    MulHiU,
    /// Division by zero gives all ones; the most negative number over -1 gives itself.
    DivS,
    DivU,
    /// The remainder by zero is the dividend.
    RemS,
    RemU,
    And,
    Or,
    Xor,
    /// The count is taken modulo the width, in all shifts.
    Shl,
    ShrS,
    ShrU,
    RotateLeft,
    MinS,
    MinU,
    MaxS,
    MaxU,
    AddSatS,
    AddSatU,
    SubSatS,
    SubSatU,
    /// One operand. Zero gives the width.
    LeadingZeros,
    TrailingZeros,
    CountOnes,
    /// A counter that runs from 0 to `b`: 0 if `a >= b`, else `a + 1`.
    CountUp,
    /// `b` if `a` is 0 or greater than `b`, else `a - 1`.
    CountDown,

    FAdd,
    FSub,
    FMul,
    FDiv,
    /// `a * b + c`, rounded once.
    Fma,
    /// The other operand if one is NaN; -0 is less than +0.
    FMin,
    FMax,
    FNeg,
    FAbs,
    CopySign,
    Sqrt,
    /// To a whole number of the same float type.
    Round(Rounding),
    Math(MathFn),
    /// On `F32` or `F64`, rounded once. With `flush`, subnormal operands become zeros, and so do results
    /// that are below the least normal number when rounded to full precision.
    Rounded {
        op: Basic,
        rounding: Rounding,
        flush: bool,
    },
    /// An `F32`; if it is subnormal, the zero of its sign.
    Flush,
    /// On one `F32`. With `flush`, a subnormal operand or result becomes zero.
    Quick {
        function: QuickFn,
        flush: bool,
    },
    /// On each of the 16-bit floats that two `I16` or two `I32` hold.
    Packed(PackedOp, Format),

    /// Two integers or two pointers; gives `I1`.
    Cmp(IntCmp),
    /// Two floats; gives `I1`.
    FCmp(FloatCmp),
    /// An `I1`, the value if it is set, the value if it is not.
    Select,
    /// A `Ptr` and an `I64` of bytes. The result belongs to the same object as the operand, wherever it
    /// points.
    PtrAdd,

    // Conversions: one operand but for `Join`, and a result of another type.
    /// Between any two types of one width, pointers included.
    Bitcast,
    /// To a narrower integer; to `I1`, the lowest bit.
    Trunc,
    ZeroExtend,
    SignExtend,
    /// Two integers, as the lower and the upper half of one of twice their width.
    Join,
    /// One of the floats that an `I16` or an `I32` holds, counted from the lowest bits; gives `F32`. A
    /// `BF16` NaN keeps its bits.
    Decode {
        format: Format,
        index: u8,
    },
    /// An `F32` or an `F64`; gives an integer of the format's width.
    Encode(Format, Rounding),
    FloatToFloat(Rounding),
    /// Always saturates, and NaN gives 0.
    FloatToInt {
        signed: bool,
        rounding: Rounding,
    },
    IntToFloat {
        signed: bool,
        rounding: Rounding,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Rounding {
    NearestEven,
    Zero,
    Up,
    Down,
}

/// The operations that IEEE 754 rounds correctly.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Basic {
    Add,
    Sub,
    Mul,
    Div,
    Fma,
    Sqrt,
}

impl Basic {
    /// The same, rounded to nearest and with subnormals.
    pub fn plain(self) -> Pure {
        match self {
            Self::Add => Pure::FAdd,
            Self::Sub => Pure::FSub,
            Self::Mul => Pure::FMul,
            Self::Div => Pure::FDiv,
            Self::Fma => Pure::Fma,
            Self::Sqrt => Pure::Sqrt,
        }
    }
}

/// What a GPU's special function unit approximates, as [`quick`](crate::quick) computes it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum QuickFn {
    Exp2,
    Log2,
    Sin,
    Cos,
    Tanh,
    Rsqrt,
}

/// Floats that are held in integers, and computed with as `F32`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Format {
    F16,
    /// The upper half of an `F32`.
    BF16,
    /// It has no infinity: what is beyond 448 becomes 448.
    E4M3,
    E5M2,
}

impl Format {
    pub fn bits(self) -> u32 {
        match self {
            Self::F16 | Self::BF16 => 16,
            Self::E4M3 | Self::E5M2 => 8,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum PackedOp {
    Add,
    Min,
    Max,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum IntCmp {
    Eq,
    Ne,
    LtS,
    LeS,
    GtS,
    GeS,
    LtU,
    LeU,
    GtU,
    GeU,
}

/// The outcomes of a comparison for which it holds; exactly one of the four happens.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct FloatCmp {
    pub less: bool,
    pub equal: bool,
    pub greater: bool,
    pub unordered: bool,
}

impl FloatCmp {
    const NEVER: Self = Self { less: false, equal: false, greater: false, unordered: false };
    pub const EQ: Self = Self { equal: true, ..Self::NEVER };
    /// C's `!=`, which holds for NaN.
    pub const NE: Self = Self { less: true, greater: true, unordered: true, equal: false };
    pub const LT: Self = Self { less: true, ..Self::NEVER };
    pub const LE: Self = Self { equal: true, ..Self::LT };
    pub const GT: Self = Self { greater: true, ..Self::NEVER };
    pub const GE: Self = Self { equal: true, ..Self::GT };
    pub const UNORDERED: Self = Self { unordered: true, ..Self::NEVER };
}

/// Functions of floats, with the special cases of C99 and OpenCL C, computed without the host's library.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum MathFn {
    // One float.
    Acos,
    Acosh,
    Acospi,
    Asin,
    Asinh,
    Asinpi,
    Atan,
    Atanh,
    Atanpi,
    Cbrt,
    Cos,
    Cosh,
    Cospi,
    Erf,
    Erfc,
    Exp,
    Exp2,
    Exp10,
    Expm1,
    /// The fraction that `frexp` returns.
    FrexpFraction,
    Lgamma,
    Log,
    Log2,
    Log10,
    Log1p,
    Logb,
    /// C's `round`: halves go away from zero.
    RoundAway,
    Sin,
    Sinh,
    Sinpi,
    Tan,
    Tanh,
    Tanpi,
    Tgamma,
    // Two floats.
    Atan2,
    Atan2pi,
    Fdim,
    Fmod,
    Hypot,
    NextAfter,
    Pow,
    Powr,
    Remainder,
    // A float and an `I32`.
    Ldexp,
    Pown,
    Rootn,
    // One float; gives `I32`.
    FrexpExponent,
    Ilogb,
    LgammaSign,
    // Two floats; gives `I32`: the sign and the low seven bits of the quotient.
    RemquoQuotient,
}
