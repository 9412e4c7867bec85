//! What can be said of a whole array in one line.

use std::fmt;

use crate::{Array, Element, Value};

#[derive(Clone, Debug, PartialEq)]
pub struct Statistics {
    element: Element,
    /// Of the finite values, and for complex ones of their magnitudes.
    pub range: Option<[Value; 2]>,
    pub nans: usize,
    pub infinities: usize,
    /// The indices of the first NaN.
    pub first_nan: Option<Vec<usize>>,
}

impl Array<'_> {
    pub fn statistics(&self) -> Statistics {
        let mut found =
            Statistics { element: self.element(), range: None, nans: 0, infinities: 0, first_nan: None };
        let is_less = |a: Value, b: Value| match (a, b) {
            (Value::Integer(a), Value::Integer(b)) => a < b,
            _ => a.height() < b.height(),
        };
        for (nth, value) in self.values().enumerate() {
            let value = if let Value::Complex(..) = value { Value::Real(value.height()) } else { value };
            match value {
                Value::Real(real) if real.is_nan() => {
                    found.nans += 1;
                    found.first_nan.get_or_insert_with(|| self.indices(nth));
                }
                Value::Real(real) if real.is_infinite() => found.infinities += 1,
                _ => {
                    let [low, high] = found.range.get_or_insert([value; 2]);
                    *low = if is_less(value, *low) { value } else { *low };
                    *high = if is_less(*high, value) { value } else { *high };
                }
            }
        }
        found
    }
}

/// `min -1, max 2.5, 1 NaN (first at [2, 0]), 0 infinite`
impl fmt::Display for Statistics {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self.range {
            Some([low, high]) if self.element.is_complex() => write!(f, "min |{low}|, max |{high}|")?,
            Some([low, high]) => write!(f, "min {low}, max {high}")?,
            None => write!(f, "no finite values")?,
        }
        if self.element.is_integer() {
            return Ok(());
        }
        let first = self.first_nan.as_ref().map(|at| format!(" (first at {at:?})")).unwrap_or_default();
        write!(f, ", {} NaN{first}, {} infinite", self.nans, self.infinities)
    }
}
