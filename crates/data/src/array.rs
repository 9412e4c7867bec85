//! Arrays over borrowed bytes, and the shapes, strides and slices that users write.

use std::fmt;
use std::str::FromStr;

use crate::{Element, Misfit, Value};

/// As in NumPy 1.
const MAX_AXES: usize = 32;

#[derive(Clone, Debug)]
pub struct Array<'a> {
    bytes: &'a [u8],
    element: Element,
    /// The index of the first element among all that the bytes hold.
    first: usize,
    pub(crate) axes: Vec<Axis>,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Axis {
    pub len: usize,
    pub stride: isize,
}

/// `4x8`. One length may be `?` or `-1`, and is then whatever fits.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Shape(pub Vec<Option<usize>>);

/// `1,64`: the elements from one index to the next, along each axis.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Strides(pub Vec<isize>);

/// `2:10,::-1,3`
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Slices(Vec<Slice>);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Slice {
    Index(i64),
    Range { start: Option<i64>, stop: Option<i64>, step: i64 },
}

impl<'a> Array<'a> {
    /// All the whole elements of `bytes`, along one axis.
    pub fn new(bytes: &'a [u8], element: Element) -> Self {
        Self { bytes, element, first: 0, axes: vec![Axis { len: bytes.len() / element.size(), stride: 1 }] }
    }

    /// The array whose first element is the `offset`th of `bytes`. Without strides, rows follow each other. It
    /// need not use all the bytes.
    pub fn shaped(
        bytes: &'a [u8],
        element: Element,
        offset: usize,
        shape: &Shape,
        strides: Option<&Strides>,
    ) -> Result<Self, Misfit> {
        let held = bytes.len() / element.size();
        let there_are = format!("there are {held} of {element} ({} bytes)", bytes.len());
        let room = held
            .checked_sub(offset)
            .ok_or_else(|| Misfit(format!("the offset is {offset}, but {there_are}")))?;
        if shape.0.len() > MAX_AXES || shape.0.iter().filter(|len| len.is_none()).count() > 1 {
            return Err(Misfit(format!(
                "a shape has at most {MAX_AXES} lengths, and one unknown among them"
            )));
        }
        let known = shape.0.iter().flatten().try_fold(1usize, |all, &len| all.checked_mul(len.max(1)));
        let known = known.ok_or_else(|| Misfit(format!("the shape {shape} is too large: {there_are}")))?;
        if shape.0.contains(&None) && (strides.is_some() || !room.is_multiple_of(known)) {
            return Err(Misfit(match strides {
                Some(_) => format!("with strides, the shape {shape} needs all its lengths"),
                None => format!("the shape {shape} needs a multiple of {known} elements, and gets {room}"),
            }));
        }
        let mut axes: Vec<_> =
            shape.0.iter().map(|len| Axis { len: len.unwrap_or(room / known), stride: 0 }).collect();
        match strides {
            Some(Strides(given)) if given.len() != axes.len() => {
                return Err(Misfit(format!(
                    "the shape {shape} needs {} strides, not {}",
                    axes.len(),
                    given.len()
                )));
            }
            Some(Strides(given)) => axes.iter_mut().zip(given).for_each(|(axis, &it)| axis.stride = it),
            None => {
                axes.iter_mut().rfold(1isize, |stride, axis| {
                    axis.stride = stride;
                    stride.saturating_mul(axis.len.try_into().unwrap_or(isize::MAX))
                });
            }
        }
        let array = Self { bytes, element, first: offset, axes };
        let reach = |side: fn(i128, i128) -> i128| {
            let far = |axis: &Axis| side(0, axis.len.saturating_sub(1) as i128 * axis.stride as i128);
            array.axes.iter().map(far).fold(offset as i128, i128::saturating_add)
        };
        let what = match strides {
            Some(_) => format!("the shape {shape} with these strides"),
            None => format!("the shape {shape}"),
        };
        match (reach(i128::min), reach(i128::max)) {
            // Else a walk over the other axes could take for ever.
            _ if array.is_empty() && known <= held.max(1 << 20) => Ok(array),
            (low, _) if low < 0 => {
                Err(Misfit(format!("{what} starts {} elements too early; give it an offset", -low)))
            }
            (_, high) if high >= held as i128 => {
                Err(Misfit(format!("{what} needs {} elements, but {there_are}", high.saturating_add(1))))
            }
            _ if known > held.max(1 << 20) => {
                Err(Misfit(format!("{what} has {known} elements, but {there_are}")))
            }
            _ => Ok(array),
        }
    }

    /// An index takes its axis away, and a range is cut to fit.
    pub fn sliced(&self, Slices(slices): &Slices) -> Result<Self, Misfit> {
        if slices.len() > self.axes.len() {
            let (count, shape) = (slices.len(), self.shape());
            return Err(Misfit(format!("the slice has {count} parts, but the shape is {shape}")));
        }
        let (mut first, mut axes) = (self.first as i128, Vec::new());
        for (slice, axis) in slices.iter().zip(&self.axes) {
            let (len, stride) = (axis.len as i128, axis.stride as i128);
            let from_end = |index: i64| i128::from(index) + if index < 0 { len } else { 0 };
            match *slice {
                Slice::Index(index) if (0..len).contains(&from_end(index)) => {
                    first += from_end(index) * stride
                }
                Slice::Index(index) => {
                    return Err(Misfit(format!("there is no index {index} along an axis of {len}")));
                }
                Slice::Range { start, stop, step } => {
                    let (step, ends) = (i128::from(step), if step > 0 { [0, len] } else { [len - 1, -1] });
                    let place = |at: i64| from_end(at).clamp(ends[0].min(ends[1]), ends[0].max(ends[1]));
                    let (start, stop) = (start.map_or(ends[0], place), stop.map_or(ends[1], place));
                    let len = ((stop - start + step - step.signum()) / step).max(0);
                    first += if len > 0 { start * stride } else { 0 };
                    axes.push(Axis {
                        len: len as usize,
                        stride: if len > 1 { (stride * step) as isize } else { 0 },
                    });
                }
            }
        }
        axes.extend(&self.axes[slices.len()..]);
        Ok(Self { first: first as usize, axes, ..*self })
    }

    pub fn element(&self) -> Element {
        self.element
    }

    pub fn shape(&self) -> Shape {
        Shape(self.axes.iter().map(|axis| Some(axis.len)).collect())
    }

    pub fn len(&self) -> usize {
        self.axes.iter().map(|axis| axis.len).product()
    }

    pub fn is_empty(&self) -> bool {
        self.axes.iter().any(|axis| axis.len == 0)
    }

    /// The length of the last axis.
    pub fn columns(&self) -> usize {
        self.axes.last().map_or(1, |axis| axis.len)
    }

    /// In order, the last index counting fastest.
    pub fn values(&self) -> impl Iterator<Item = Value> {
        self.cells().map(|bytes| self.element.read(bytes))
    }

    /// The indices of the `nth` of [`Self::values`].
    pub fn indices(&self, mut nth: usize) -> Vec<usize> {
        let mut indices = vec![0; self.axes.len()];
        for (index, axis) in indices.iter_mut().zip(&self.axes).rev() {
            (*index, nth) = (nth % axis.len.max(1), nth / axis.len.max(1));
        }
        indices
    }

    pub(crate) fn cells(&self) -> impl Iterator<Item = &'a [u8]> {
        let (last, outer) = self.axes.split_last().unwrap_or((&Axis { len: 1, stride: 0 }, &[]));
        (0..self.len() / last.len.max(1)).flat_map(move |row| {
            let step =
                |(at, row), axis: &Axis| (at + (row % axis.len) as isize * axis.stride, row / axis.len);
            let start = outer.iter().rfold((0, row), step).0;
            (0..last.len as isize).map(move |column| self.cell(start + column * last.stride))
        })
    }

    /// `from_first` counts elements.
    #[inline]
    pub(crate) fn cell(&self, from_first: isize) -> &'a [u8] {
        &self.bytes[self.first.wrapping_add_signed(from_first) * self.element.size()..][..self.element.size()]
    }
}

impl fmt::Display for Shape {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let lengths = self.0.iter().map(|len| len.map_or("?".to_owned(), |len| len.to_string()));
        f.write_str(&lengths.reduce(|all, one| format!("{all}x{one}")).unwrap_or_else(|| "()".to_owned()))
    }
}

/// The items of a list that may be in brackets, and may end in a separator as Python's tuples do.
fn items<'a>(text: &'a str, separators: &'a [char]) -> impl Iterator<Item = &'a str> {
    let bare = text.trim_matches(|c: char| c.is_whitespace() || "()[]\u{feff}".contains(c));
    bare.strip_suffix(',').unwrap_or(bare).split(separators).map(str::trim)
}

const TIMES: [char; 5] = ['x', 'X', '×', '*', ','];

impl FromStr for Shape {
    type Err = Misfit;

    fn from_str(text: &str) -> Result<Self, Misfit> {
        let length = |word: &str| if matches!(word, "?" | "-1") { Ok(None) } else { word.parse().map(Some) };
        let lengths = items(text, &TIMES).map(length).collect::<Result<_, _>>();
        lengths.map(Self).map_err(|_| Misfit(format!("{text:?} is not a shape such as 4x8 or ?x8")))
    }
}

impl FromStr for Strides {
    type Err = Misfit;

    fn from_str(text: &str) -> Result<Self, Misfit> {
        let strides = items(text, &TIMES).map(str::parse).collect::<Result<_, _>>();
        strides.map(Self).map_err(|_| Misfit(format!("{text:?} is not a list of strides such as 1,64")))
    }
}

impl FromStr for Slices {
    type Err = Misfit;

    fn from_str(text: &str) -> Result<Self, Misfit> {
        let slice = |item: &str| {
            let bound = |word: &str| if word.is_empty() { Some(None) } else { word.parse().ok().map(Some) };
            let (start, stop, step) =
                match item.split(':').map(str::trim).map(bound).collect::<Option<Vec<_>>>()?[..] {
                    [index] => return index.map(Slice::Index),
                    [start, stop] => (start, stop, 1),
                    [start, stop, step] => (start, stop, step.unwrap_or(1)),
                    _ => return None,
                };
            (step != 0).then_some(Slice::Range { start, stop, step })
        };
        items(text, &[',']).map(slice).collect::<Option<_>>().map(Self).ok_or_else(|| {
            Misfit(format!("{text:?} is not a slice such as 3 or 2:10,::-1, with no step of 0"))
        })
    }
}
