//! Values as text, in gdb's manner.

use std::sync::Arc;

use warptape_ir::{Pure, Rounding, Scalar, Type, eval};

use super::{Expression, Kind, Reader, Snapshot};
use crate::error::{Result, refuse};
use crate::strand::{Known, bits_of};

/// Of one value.
const MAX_SCALARS: usize = 200;
/// A struct around the upper half of a float.
const BFLOAT16: &str = "__nv_bfloat16";

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Format {
    #[default]
    Natural,
    Hex,
    Signed,
    Unsigned,
    Octal,
    Binary,
    Character,
    /// The bits, as a float of their width.
    Float,
}

impl Format {
    pub(crate) fn of(letter: char) -> Result<Self> {
        Ok(match letter {
            'x' | 'a' => Self::Hex,
            'd' => Self::Signed,
            'u' => Self::Unsigned,
            'o' => Self::Octal,
            't' => Self::Binary,
            'c' => Self::Character,
            'f' => Self::Float,
            _ => return refuse!("`{letter}` is no format; there are x, d, u, o, t, c and f"),
        })
    }
}

impl Reader<'_> {
    pub fn show(&self, value: &Arc<Snapshot>, format: Format) -> String {
        let mut text = match (&value.ty.kind, format, value.known.iter().max()) {
            (Kind::Pointer(_), Format::Natural, Some(Known::Value)) => format!("({}) ", value.ty.name),
            _ => String::new(),
        };
        self.write(&Expression::fixed(value.clone()), format, &mut { MAX_SCALARS }, &mut text);
        text
    }

    /// Its value, or why it has none.
    pub fn describe(&self, expression: &Expression, format: Format) -> String {
        self.snapshot(expression)
            .map_or_else(|why| format!("<{why}>"), |value| self.show(&value.into(), format))
    }

    fn write(&self, value: &Expression, format: Format, room: &mut usize, text: &mut String) {
        let is_brain_float = (&*value.ty.name, value.ty.size, format) == (BFLOAT16, 2, Format::Natural);
        if value.part_count() == 0 || is_brain_float {
            *room = room.saturating_sub(1);
            return text.push_str(
                &self.snapshot(value).map_or("<uninitialised>".to_owned(), |it| self.spell(&it, format)),
            );
        }
        text.push('{');
        for index in 0..value.part_count() {
            text.push_str(if index > 0 { ", " } else { "" });
            let (1.., Ok((name, part))) = (*room, value.part(index, &self.scene.kernel.flat.debug)) else {
                text.push_str("...");
                break;
            };
            if let (Kind::Record(_), Some(name)) = (&value.ty.kind, name.strip_prefix('.')) {
                *text += &format!("{name} = ");
            }
            self.write(&part, format, room, text);
        }
        text.push('}');
    }

    fn spell(&self, value: &Snapshot, format: Format) -> String {
        let Scalar { ty, signed } = match (value.known.iter().max(), value.ty.as_scalar()) {
            (Some(Known::Unset), _) => return "<uninitialised>".to_owned(),
            (Some(Known::Value), None) if &*value.ty.name == BFLOAT16 => {
                return float(Type::F32, bits_of(&value.bytes) << 16);
            }
            (Some(Known::Unavailable), _) | (_, None) => return "<not available>".to_owned(),
            (_, Some(scalar)) => scalar,
        };
        let bits = bits_of(&value.bytes);
        match (format, &value.ty.kind) {
            (Format::Natural, Kind::Pointer(_)) => self.address(bits),
            (Format::Natural, _) if &*value.ty.name == "bool" && bits < 2 => (bits == 1).to_string(),
            (Format::Natural, _) if ty.is_float() => float(ty, bits),
            (Format::Float, _) if ty.bits() > 8 => {
                float([Type::F16, Type::F32, Type::F64][ty.bytes() as usize / 4], bits)
            }
            (Format::Natural | Format::Float, _) if !signed => bits.to_string(),
            (Format::Natural | Format::Float | Format::Signed, _) => ty.signed(bits).to_string(),
            (Format::Unsigned, _) => bits.to_string(),
            (Format::Hex, _) => format!("{bits:#x}"),
            (Format::Octal, _) => format!("0{bits:o}"),
            (Format::Binary, _) => format!("{bits:b}"),
            (Format::Character, _) => format!("{} '{}'", bits as i8, (bits as u8).escape_ascii()),
        }
    }

    /// `0x2000 <out+20>`, in bytes.
    pub fn address(&self, address: u64) -> String {
        let (kernel, token) = (self.scene.kernel, self.scene.kernel.lookup(address));
        match (kernel.name(token).0, address.wrapping_sub(kernel.extent(token).0) as i64) {
            (name, _) if name.is_empty() => format!("{address:#x}"),
            (name, 0) => format!("{address:#x} <{name}>"),
            (name, offset) => format!("{address:#x} <{name}{offset:+}>"),
        }
    }
}

/// The fewest digits that tell it from all others.
fn float(ty: Type, bits: u64) -> String {
    fn digits<T: std::fmt::Display + std::fmt::LowerExp + Into<f64> + Copy>(value: T) -> String {
        match value.into().abs() {
            size if size.is_nan() => "nan".to_owned(),
            size if size == 0.0 || (1e-5..1e16).contains(&size) => value.to_string(),
            _ => format!("{value:e}"),
        }
    }
    match ty {
        Type::F64 => digits(f64::from_bits(bits)),
        Type::F32 => digits(f32::from_bits(bits as u32)),
        _ => digits(widen(ty, bits) as f32),
    }
}

pub fn widen(ty: Type, bits: u64) -> f64 {
    f64::from_bits(eval(Pure::FloatToFloat(Rounding::NearestEven), ty, Type::F64, [bits, 0, 0]))
}
