//! Compares a replay's memory with the recorded memory, argument by argument.
//!
//! Integers must be equal. Two floats agree if both are NaN, or if they differ by at most `atol + rtol × scale`.
//! The scale is the largest recorded magnitude among the values that either run changed: stale bytes and
//! sentinels in the rest of a buffer must not widen the tolerance. With no tolerance at all, bits must be equal.

use std::fmt;
use std::ops::Range;

use warptape_ir::{Scalar, Type};
use warptape_tape::{Argument, Code, Content, Memory, Shape};

use crate::layout::{BYTE, Layout};
use crate::{Halt, Programs};

#[derive(Clone, Copy, Debug, Default)]
pub struct Tolerance {
    /// Without it, each type has its own: about a hundred units in the last place of the scale, and for `half`
    /// four.
    pub rtol: Option<f64>,
    pub atol: f64,
}

/// Empty if every byte is the same.
#[derive(Debug, Default)]
pub struct Comparison {
    pub differences: Vec<Difference>,
}

/// A buffer whose bytes are not the recorded ones.
#[derive(Clone, Debug, PartialEq)]
pub struct Difference {
    pub buffer: u64,
    /// None for memory that is reached through pointers in memory.
    pub parameter: Option<String>,
    /// `f32`; `mixed` for a struct of several types; `bytes` if the type is not known.
    pub element: String,
    /// The numbers in the buffer, and those of them that do not agree.
    pub values: u64,
    pub count: u64,
    /// The first that does not agree: its offset in bytes, its recorded value and its new one.
    pub first: Option<(u64, Number, Number)>,
    /// Over all numbers, also those that agree. It is infinite where only one side is finite.
    pub largest_error: f64,
    /// The largest error that agrees, and its relative part, if a float differs.
    pub allowed: Option<(f64, f64)>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Number {
    Integer(i128),
    Single(f32),
    Double(f64),
}

impl fmt::Display for Number {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Integer(value) => write!(f, "{value}"),
            Self::Single(value) => write!(f, "{value:?}"),
            Self::Double(value) => write!(f, "{value:?}"),
        }
    }
}

impl Comparison {
    pub fn matches(&self) -> bool {
        self.differences.iter().all(|difference| difference.count == 0)
    }
}

/// `after` are the recorded results of `memory`'s regions, and `replayed` the new ones.
pub fn compare(
    programs: &mut Programs,
    memory: &Memory,
    after: &[Content],
    replayed: &[&[u8]],
    tolerance: Tolerance,
) -> Result<Comparison, Halt> {
    let (tape, inputs) = (programs.tape(), &memory.inputs);
    let mut comparison = Comparison::default();
    for (index, ((region, &after), &replayed)) in inputs.regions.iter().zip(after).zip(replayed).enumerate() {
        let recorded = tape.read(after)?;
        if recorded == replayed {
            continue;
        }
        let (before, code) = (tape.read(region.before)?, tape.load::<Code>(inputs.code)?);
        // A device replay needs no clang, so the platform's own names for the types must do if there is none.
        let module = programs.module(inputs.code).ok();
        let mut views: Vec<(Range<usize>, u64, Option<usize>)> = Vec::new();
        for (position, arg) in inputs.args.iter().enumerate() {
            let Argument::Memory(view) = arg else { continue };
            let range = view.offset as usize..(view.offset + view.size) as usize;
            if view.region as usize == index && !views.iter().any(|seen| seen.0 == range) {
                views.push((range, view.buffer.0, Some(position)));
            }
        }
        // Memory that no argument names is reached through pointers.
        let unnamed = uncovered(views.iter().map(|view| view.0.clone()).collect(), recorded.len());
        views.extend(unnamed.into_iter().map(|range| (range, region.buffer.0, None)));
        for (range, buffer, position) in views {
            let start = if position.is_some() { 0 } else { range.start as u64 };
            let sides = Sides {
                before: &before[range.clone()],
                recorded: &recorded[range.clone()],
                replayed: &replayed[range],
            };
            if sides.recorded == sides.replayed {
                continue;
            }
            let param = position.and_then(|at| code.params.get(at)?.as_ref());
            let declared = module.as_deref().zip(position);
            let layout = match region.shape {
                Shape::Image(image) => Layout::of_image(&image),
                _ => declared
                    .and_then(|(module, at)| Layout::of_param(module, &code.kernel, at))
                    .or_else(|| Layout::of_type_name(&param?.type_name)),
            };
            let in_source = declared.and_then(|(module, at)| module.kernel(&code.kernel)?.params.get(at));
            let name = param.map(|param| param.name.clone()).or(in_source.map(|param| param.name.clone()));
            let parameter = name.or(position.map(|at| format!("argument {at}")));
            let found = sides.compare(layout, tolerance);
            let first = found.first.map(|(offset, recorded, replayed)| (start + offset, recorded, replayed));
            comparison.differences.push(Difference { buffer, parameter, first, ..found });
        }
    }
    Ok(comparison)
}

fn uncovered(mut ranges: Vec<Range<usize>>, len: usize) -> Vec<Range<usize>> {
    ranges.sort_by_key(|range| range.start);
    let (mut gaps, mut end) = (Vec::new(), 0);
    for range in ranges.into_iter().chain(std::iter::once(len..len)) {
        gaps.extend((end < range.start).then_some(end..range.start));
        end = end.max(range.end);
    }
    gaps
}

struct Sides<'a> {
    before: &'a [u8],
    recorded: &'a [u8],
    replayed: &'a [u8],
}

impl Sides<'_> {
    fn compare(&self, layout: Option<Layout>, tolerance: Tolerance) -> Difference {
        let element = layout.as_ref().map_or("bytes".to_owned(), element_name);
        let layout = layout.unwrap_or_else(|| Layout::of_scalar(BYTE));
        let len = self.recorded.len();
        let whole = len - len % layout.stride;
        let numbers = || {
            let elements = (0..whole).step_by(layout.stride);
            let fields =
                elements.flat_map(|start| layout.fields.iter().map(move |&(at, it)| (start + at, it)));
            fields.chain((whole..len).map(|at| (at, BYTE))).map(|(at, scalar)| {
                let bits = |side: &[u8]| {
                    side[at..][..scalar.ty.bytes() as usize]
                        .iter()
                        .rfold(0, |all, &byte| all << 8 | u64::from(byte))
                };
                (at, scalar, [self.before, self.recorded, self.replayed].map(bits))
            })
        };
        // A struct's fields have their own units, so each has its own scale.
        let mixed = layout.fields.iter().any(|field| field.1 != layout.fields[0].1);
        let slot = |at: usize| {
            if mixed { layout.fields.partition_point(|field| field.0 < at % layout.stride) } else { 0 }
        };
        let mut scales = vec![0f64; layout.fields.len() + 1];
        for (at, scalar, [before, recorded, replayed]) in numbers().filter(|number| number.1.ty.is_float()) {
            let magnitude = number(scalar, recorded).real().abs();
            if (recorded != before || replayed != before) && magnitude.is_finite() {
                scales[slot(at)] = scales[slot(at)].max(magnitude);
            }
        }
        let mut found = Difference {
            buffer: 0,
            parameter: None,
            element,
            values: 0,
            count: 0,
            first: None,
            largest_error: 0.0,
            allowed: None,
        };
        for (at, scalar, [_, recorded, replayed]) in numbers() {
            found.values += 1;
            if recorded == replayed {
                continue;
            }
            let (recorded, replayed) = (number(scalar, recorded), number(scalar, replayed));
            let error = match (recorded, replayed) {
                (Number::Integer(a), Number::Integer(b)) => a.abs_diff(b) as f64,
                _ if recorded.real().is_nan() && replayed.real().is_nan() => continue,
                _ => Some((recorded.real() - replayed.real()).abs())
                    .filter(|it| !it.is_nan())
                    .unwrap_or(f64::INFINITY),
            };
            found.largest_error = found.largest_error.max(error);
            if scalar.ty.is_float() {
                let rtol = tolerance.rtol.unwrap_or(default_rtol(scalar.ty));
                let allowed = tolerance.atol + rtol * scales[slot(at)];
                found.allowed = found.allowed.filter(|known| known.0 >= allowed).or(Some((allowed, rtol)));
                if error <= allowed && error.is_finite() && (rtol > 0.0 || tolerance.atol > 0.0) {
                    continue;
                }
            }
            found.count += 1;
            found.first.get_or_insert((at as u64, recorded, replayed));
        }
        found
    }
}

fn default_rtol(ty: Type) -> f64 {
    match ty {
        Type::F16 => 4e-3,
        Type::F32 => 1e-5,
        _ => 1e-13,
    }
}

fn element_name(layout: &Layout) -> String {
    match layout.fields[0].1 {
        first if layout.fields.iter().any(|field| field.1 != first) => "mixed".to_owned(),
        Scalar { ty, .. } if ty.is_float() => format!("f{}", ty.bits()),
        Scalar { ty, signed } => format!("{}{}", if signed { 'i' } else { 'u' }, 8 * ty.bytes()),
    }
}

fn number(scalar: Scalar, bits: u64) -> Number {
    match scalar.ty {
        Type::F16 => Number::Single(from_half(bits as u16)),
        Type::F32 => Number::Single(f32::from_bits(bits as u32)),
        Type::F64 => Number::Double(f64::from_bits(bits)),
        ty if scalar.signed => Number::Integer(ty.signed(bits).into()),
        _ => Number::Integer(bits.into()),
    }
}

fn from_half(bits: u16) -> f32 {
    let magnitude = match bits & 0x7fff {
        0x7c00 => f32::INFINITY,
        0x7c01.. => f32::NAN,
        // The bits in a float's places are the value over 2^112, subnormals too.
        rest => f32::from_bits(u32::from(rest) << 13) * f32::from_bits((127 + 112) << 23),
    };
    if bits >> 15 == 1 { -magnitude } else { magnitude }
}

impl Number {
    fn real(self) -> f64 {
        match self {
            Self::Integer(value) => value as f64,
            Self::Single(value) => value.into(),
            Self::Double(value) => value,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn floats(before: &[f32], recorded: &[f32], replayed: &[f32], rtol: Option<f64>) -> Difference {
        let [before, recorded, replayed] = [before, recorded, replayed]
            .map(|side| side.iter().flat_map(|it| it.to_le_bytes()).collect::<Vec<_>>());
        let sides = Sides { before: &before, recorded: &recorded, replayed: &replayed };
        sides.compare(Layout::of_type_name("float4*"), Tolerance { rtol, atol: 0.0 })
    }

    #[test]
    fn last_bits_agree_unless_equal_bits_are_asked_for() {
        let (recorded, replayed) = ([100.0, 0.5, 0.0], [100.0, 0.5005, -0.0]);
        assert_eq!(floats(&[1.0; 3], &recorded, &replayed, None).count, 0);
        let exact = floats(&[1.0; 3], &recorded, &replayed, Some(0.0));
        assert_eq!((exact.count, exact.first), (2, Some((4, Number::Single(0.5), Number::Single(0.5005)))));
    }

    #[test]
    fn an_untouched_sentinel_does_not_widen_the_tolerance() {
        let found = floats(&[f32::MAX, 0.0], &[f32::MAX, 1.0], &[f32::MAX, 2.0], None);
        assert_eq!((found.count, found.largest_error, found.allowed), (1, 1.0, Some((1e-5, 1e-5))));
    }

    #[test]
    fn nan_equals_only_nan_and_infinity_only_itself() {
        let recorded = [f32::NAN, f32::NAN, f32::INFINITY, f32::INFINITY];
        let found = floats(&[0.0; 4], &recorded, &[-f32::NAN, 1.0, f32::INFINITY, f32::MAX], Some(1e9));
        assert_eq!((found.count, found.largest_error), (2, f64::INFINITY));
    }

    #[test]
    fn integers_and_a_ragged_end_must_be_equal() {
        let sides = Sides { before: &[0; 5], recorded: &[255, 255, 255, 255, 1], replayed: &[1, 0, 0, 0, 2] };
        let found = sides.compare(Layout::of_type_name("int*"), Tolerance { rtol: Some(9.0), atol: 9.0 });
        assert_eq!((found.count, found.first), (2, Some((0, Number::Integer(-1), Number::Integer(1)))));
    }

    #[test]
    fn views_that_overlap_leave_no_byte_out() {
        assert_eq!(uncovered(vec![4..9, 2..8, 3..5], 10), [0..2, 9..10]);
        assert!(uncovered(vec![5..10, 0..5], 10).is_empty());
    }

    #[test]
    fn halves_widen_exactly() {
        assert_eq!([0x3c00, 0xc000, 0x7bff, 1].map(from_half), [1.0, -2.0, 65504.0, 1.0 / 16_777_216.0]);
    }
}
