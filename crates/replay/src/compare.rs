//! Compares a replay's memory with the recorded memory, argument by argument.
//!
//! Integers must be equal. Two floats agree if both are NaN, or if they differ by at most `atol + rtol × scale`.
//! The scale is the largest recorded magnitude among the values that either run changed: stale bytes and
//! sentinels in the rest of a buffer must not widen the tolerance. Nor does a value so near the end of its type's
//! range that it stands for "none", which is its own scale. With no tolerance at all, bits must be equal.
//!
//! A block that an extracted tape knows only by its hash agrees if its bits are equal. Otherwise it differs where
//! bits must be equal, and elsewhere nothing can be said. Its replayed values stand in for the recorded ones in the scale:
//! if they are far from those, the launch differs anyway. So "differs" is always right, but may be missed.

use std::fmt;
use std::ops::Range;

use warptape_data::Element;
use warptape_ir::{Scalar, Type};
use warptape_tape::{BLOCK_BYTES, Memory, Omission, name_of};

use crate::layout::{BYTE, Layout};
use crate::{Description, Halt, Operand, Programs, operands};

#[derive(Clone, Copy, Debug, Default)]
pub struct Tolerance {
    /// Without it, each type has its own: about a hundred units in the last place of the scale, and for `half`
    /// four and for `bf16` two.
    pub rtol: Option<f64>,
    pub atol: f64,
}

impl Tolerance {
    fn is_exact(self) -> bool {
        self.rtol == Some(0.0) && self.atol == 0.0
    }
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
    /// The offsets of the blocks whose hashes show a value that does not agree. Each is one in `count`.
    pub blocks: Vec<u64>,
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

/// `replayed` are the new results of `memory`'s regions.
pub fn compare(
    programs: &mut Programs,
    memory: &Memory,
    replayed: &[&[u8]],
    tolerance: Tolerance,
) -> Result<Comparison, Halt> {
    let (tape, operands) = (programs.tape(), operands(memory));
    let (after, digests) = match &memory.after {
        Ok(after) => (after, Vec::new()),
        Err(Omission::Excerpt(excerpt)) => (&excerpt.after, excerpt.digests(tape)?),
        Err(why) => {
            return Err(Halt::Unsupported(format!(
                "cannot compare a launch whose results were not kept: {why}"
            )));
        }
    };
    let (mut comparison, mut in_doubt) = (Comparison::default(), 0);
    let regions = memory.inputs.regions.iter().zip(after).zip(replayed);
    for (index, ((region, &after), &replayed)) in regions.enumerate() {
        let (mut recorded, mut unlike) = (tape.read(after)?, Vec::new());
        for digest in digests.iter().filter(|digest| digest.region == index) {
            let block = digest.block * BLOCK_BYTES..recorded.len().min((digest.block + 1) * BLOCK_BYTES);
            recorded[block.clone()].copy_from_slice(&replayed[block.clone()]);
            unlike.extend((name_of(&replayed[block.clone()]) != digest.name).then_some(block));
        }
        if recorded == replayed && unlike.is_empty() {
            continue;
        }
        in_doubt += unlike.len();
        let before = tape.read(region.before)?;
        for operand in operands.iter().filter(|it| it.region == index && !it.is_repeat) {
            let Range { start, end } = operand.range;
            let [before, recorded, replayed] = [&*before, &recorded, replayed].map(|it| &it[start..end]);
            let mut own = unlike.iter().filter(|it| start <= it.start && it.end <= end).peekable();
            if recorded != replayed || own.peek().is_some() {
                let description = programs.describe(memory, operand)?;
                let sides = Sides { before: [before; 2], recorded, replayed };
                let mut found = sides.of(operand, &description, tolerance);
                found.blocks = (own.map(|block| block.start - start..block.end - start))
                    .filter(|block| needs_equal_bits(&description, tolerance, replayed, block))
                    .map(|block| operand.start + block.start as u64)
                    .collect();
                found.count += found.blocks.len() as u64;
                comparison.differences.push(found);
            }
        }
    }
    match &memory.after {
        Err(why) if in_doubt > 0 && comparison.matches() => Err(Halt::Unsupported(format!(
            "cannot tell whether the results agree within the tolerance, with other bits in {in_doubt} block{} of \
             64 KiB: {why}",
            if in_doubt == 1 { "" } else { "s" },
        ))),
        _ => Ok(comparison),
    }
}

/// Whether any other bits in a block of a buffer are sure not to agree with those that it has.
fn needs_equal_bits(
    description: &Description,
    tolerance: Tolerance,
    buffer: &[u8],
    block: &Range<usize>,
) -> bool {
    let Some(layout) = &description.layout else { return true };
    let Some(element) = layout.element().filter(|it| it.size() * layout.fields.len() == layout.stride) else {
        return false;
    };
    let mut numbers = buffer[block.clone()].chunks_exact(element.size());
    element.is_integer() && layout.one.is_none()
        || tolerance.is_exact()
            && block.start.is_multiple_of(element.size())
            && numbers.all(|bytes| !element.read(bytes).height().is_nan())
}

/// One buffer in two runs, each part of one length. A value that neither run changed is not compared.
pub(crate) struct Sides<'a> {
    pub before: [&'a [u8]; 2],
    pub recorded: &'a [u8],
    pub replayed: &'a [u8],
}

impl Sides<'_> {
    pub fn of(&self, operand: &Operand, description: &Description, tolerance: Tolerance) -> Difference {
        let found = self.compare(description.layout.clone(), tolerance);
        let first =
            found.first.map(|(offset, recorded, replayed)| (operand.start + offset, recorded, replayed));
        Difference { buffer: operand.buffer, parameter: description.name.clone(), first, ..found }
    }

    pub fn compare(&self, layout: Option<Layout>, tolerance: Tolerance) -> Difference {
        let element =
            layout.as_ref().map_or("bytes", |it| it.element().map_or("mixed", Element::name)).to_owned();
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
                let after = [self.recorded, self.replayed].map(bits);
                (at, scalar, after, after != self.before.map(bits))
            })
        };
        // A struct's fields have their own units, so each has its own scale.
        let mixed = layout.fields.iter().any(|field| field.1 != layout.fields[0].1);
        let slot = |at: usize| {
            if mixed { layout.fields.partition_point(|field| field.0 < at % layout.stride) } else { 0 }
        };
        let mut scales = vec![0f64; layout.fields.len() + 1];
        for (at, scalar, [recorded, _], changed) in numbers().filter(|number| number.1.ty.is_float()) {
            let magnitude = number(scalar, layout.half, recorded).real().abs();
            if changed && magnitude < least_sentinel(scalar.ty, layout.half) {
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
            blocks: Vec::new(),
        };
        for (at, scalar, [recorded, replayed], changed) in numbers() {
            found.values += 1;
            if recorded == replayed || !changed {
                continue;
            }
            let (recorded, replayed) =
                (number(scalar, layout.half, recorded), number(scalar, layout.half, replayed));
            let error = match (recorded, replayed) {
                (Number::Integer(a), Number::Integer(b)) => a.abs_diff(b) as f64,
                _ if recorded.real().is_nan() && replayed.real().is_nan() => continue,
                _ => Some((recorded.real() - replayed.real()).abs())
                    .filter(|it| !it.is_nan())
                    .unwrap_or(f64::INFINITY),
            };
            found.largest_error = found.largest_error.max(error);
            if let Some(one) = layout.one.map(f64::from).filter(|_| !tolerance.is_exact()) {
                // Floats that agree may round to neighbours.
                let rtol = tolerance.rtol.unwrap_or(0.0);
                let allowed = 1.0 + ((tolerance.atol + rtol) * one).floor();
                found.allowed = Some((allowed, rtol));
                if error <= allowed {
                    continue;
                }
            } else if scalar.ty.is_float() {
                let rtol = tolerance.rtol.unwrap_or(default_rtol(scalar.ty, layout.half));
                let own = Some(recorded.real().abs()).filter(|it| it.is_finite()).unwrap_or(0.0);
                let allowed = tolerance.atol + rtol * scales[slot(at)].max(own);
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

fn default_rtol(ty: Type, half: Element) -> f64 {
    match ty {
        Type::F16 if half == Element::Bf16 => 1.6e-2,
        Type::F16 => 4e-3,
        Type::F32 => 1e-5,
        _ => 1e-13,
    }
}

/// Kernels write `FLT_MAX`, `1e38` or `1e30f` for a ray that hits nothing or a node that is not reached. Beside
/// such a value, all real results would agree.
fn least_sentinel(ty: Type, half: Element) -> f64 {
    match ty {
        Type::F16 if half == Element::F16 => 65504.0,
        _ => 1e30,
    }
}

fn number(scalar: Scalar, half: Element, bits: u64) -> Number {
    match scalar.ty {
        Type::F16 => Number::Single(half.read(&bits.to_le_bytes()).height() as f32),
        Type::F32 => Number::Single(f32::from_bits(bits as u32)),
        Type::F64 => Number::Double(f64::from_bits(bits)),
        ty if scalar.signed => Number::Integer(ty.signed(bits).into()),
        _ => Number::Integer(bits.into()),
    }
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
        let sides = Sides { before: [&before; 2], recorded: &recorded, replayed: &replayed };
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
    fn a_written_sentinel_is_only_its_own_scale() {
        for none in [f32::MAX, -1e30] {
            let found = floats(&[0.0; 2], &[none, 1.0], &[none, 2.0], None);
            assert_eq!((found.count, found.allowed), (1, Some((1e-5, 1e-5))));
            assert_eq!(floats(&[0.0; 2], &[none, 1.0], &[none * 0.999_999, 1.0], None).count, 0);
        }
    }

    #[test]
    fn nan_equals_only_nan_and_infinity_only_itself() {
        let recorded = [f32::NAN, f32::NAN, f32::INFINITY, f32::INFINITY];
        let found = floats(&[0.0; 4], &recorded, &[-f32::NAN, 1.0, f32::INFINITY, f32::MAX], Some(1e9));
        assert_eq!((found.count, found.largest_error), (2, f64::INFINITY));
    }

    #[test]
    fn an_images_fractions_may_round_to_neighbours() {
        let sides = Sides { before: [&[0; 2]; 2], recorded: &[9, 9], replayed: &[10, 12] };
        let layout = Layout { one: Some(255), ..Layout::of_scalar(BYTE) };
        let count = |rtol| sides.compare(Some(layout.clone()), Tolerance { rtol, atol: 0.0 }).count;
        assert_eq!([Some(0.0), None, Some(1e-2)].map(count), [2, 1, 0]);
    }

    #[test]
    fn integers_and_a_ragged_end_must_be_equal() {
        let sides =
            Sides { before: [&[0; 5]; 2], recorded: &[255, 255, 255, 255, 1], replayed: &[1, 0, 0, 0, 2] };
        let found = sides.compare(Layout::of_type_name("int*"), Tolerance { rtol: Some(9.0), atol: 9.0 });
        assert_eq!((found.count, found.first), (2, Some((0, Number::Integer(-1), Number::Integer(1)))));
    }
}
