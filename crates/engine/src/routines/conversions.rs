//! Loops that turn floats into integers. They saturate, as `as` does, but that is not vectorised.

use super::*;

macro_rules! from_floats {
    ($($name:ident: $F:ty;)*) => {$(
        pub fn $name(isa: Isa, op: Pure, to: Type) -> Option<Routine> {
            macro_rules! saturated {
                ($I:ty, $a:expr) => {{
                    let (a, least, beyond) = ($a, <$I>::MIN as $F, 2.0 * (<$I>::MAX / 2 + 1) as $F);
                    let fits = (a >= least) & (a < beyond);
                    // SAFETY: what is converted lies within the range of the result.
                    let inside: $I = unsafe { (if fits { a } else { 0.0 }).to_int_unchecked() };
                    inside | if a >= beyond { <$I>::MAX } else { 0 } | if a < least { <$I>::MIN } else { 0 }
                }};
            }
            let Pure::FloatToInt { signed, rounding } = op else { return None };
            match (to, signed, rounding) {
                (Type::I32, true, Rounding::Zero) => routine!(isa, |a: $F| -> i32 { saturated!(i32, a) }),
                (Type::I32, true, Rounding::NearestEven) => routine!(isa, |a: $F| -> i32 { saturated!(i32, a.round_ties_even()) }),
                (Type::I32, true, Rounding::Down) => routine!(isa, |a: $F| -> i32 { saturated!(i32, a.floor()) }),
                (Type::I32, true, Rounding::Up) => routine!(isa, |a: $F| -> i32 { saturated!(i32, a.ceil()) }),
                (Type::I32, false, Rounding::Zero) => routine!(isa, |a: $F| -> u32 { saturated!(u32, a) }),
                (Type::I32, false, Rounding::NearestEven) => routine!(isa, |a: $F| -> u32 { saturated!(u32, a.round_ties_even()) }),
                (Type::I64, true, Rounding::Zero) => routine!(isa, |a: $F| -> i64 { saturated!(i64, a) }),
                (Type::I64, false, Rounding::Zero) => routine!(isa, |a: $F| -> u64 { saturated!(u64, a) }),
                (Type::I16, true, Rounding::Zero) => routine!(isa, |a: $F| -> i16 { saturated!(i32, a).clamp(-0x8000, 0x7fff) as i16 }),
                (Type::I16, false, Rounding::Zero) => routine!(isa, |a: $F| -> i32 { saturated!(i32, a).clamp(0, 0xffff) }),
                (Type::I16, false, Rounding::NearestEven) => routine!(isa, |a: $F| -> i32 { saturated!(i32, a.round_ties_even()).clamp(0, 0xffff) }),
                (Type::I8, true, Rounding::Zero) => routine!(isa, |a: $F| -> i8 { saturated!(i32, a).clamp(-0x80, 0x7f) as i8 }),
                (Type::I8, false, Rounding::Zero) => routine!(isa, |a: $F| -> i32 { saturated!(i32, a).clamp(0, 0xff) }),
                (Type::I8, false, Rounding::NearestEven) => routine!(isa, |a: $F| -> i32 { saturated!(i32, a.round_ties_even()).clamp(0, 0xff) }),
                _ => None,
            }
        }
    )*};
}

from_floats! {
    from_single: f32;
    from_double: f64;
}
