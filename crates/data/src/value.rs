//! One element's value, in a form that holds every type exactly.

use std::fmt;
use std::str::FromStr;

use crate::Misfit;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Value {
    Integer(i128),
    Real(f64),
    Complex(f64, f64),
}

impl Value {
    /// The real and the imaginary part.
    #[inline]
    pub fn parts(self) -> [f64; 2] {
        match self {
            Self::Integer(value) => [value as f64, 0.0],
            Self::Real(value) => [value, 0.0],
            Self::Complex(re, im) => [re, im],
        }
    }

    /// Where it stands on a scale: itself, or a complex number's magnitude.
    #[inline]
    pub fn height(self) -> f64 {
        match self {
            Self::Complex(re, im) if re.is_nan() || im.is_nan() => f64::NAN,
            Self::Complex(re, im) => re.hypot(im),
            _ => self.parts()[0],
        }
    }

    /// As C's `%.{digits}g`, but integers in full, and complex numbers as `re,im`.
    pub fn general(self, digits: usize) -> String {
        self.spelled(|real| general(real, digits))
    }

    pub(crate) fn spelled(self, real: impl Fn(f64) -> String) -> String {
        match self {
            Self::Integer(value) => value.to_string(),
            Self::Real(value) => real(value),
            Self::Complex(re, im) => format!("{},{}", real(re), real(im)),
        }
    }
}

/// C's `%g`.
impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(&self.general(6))
    }
}

/// C's `%.{digits}g` in any locale. A NaN is `nan` whatever its sign.
pub fn general(value: f64, digits: usize) -> String {
    if !value.is_finite() {
        return value.to_string().to_ascii_lowercase();
    }
    // No double has more.
    let digits = digits.clamp(1, 767);
    let trimmed = |text: &str| match text.contains('.') {
        true => text.trim_end_matches('0').trim_end_matches('.').to_owned(),
        false => text.to_owned(),
    };
    let scientific = format!("{value:.*e}", digits - 1);
    let (mantissa, exponent) = scientific.split_once('e').unwrap_or_default();
    let exponent: i32 = exponent.parse().unwrap_or(0);
    if (-4..digits as i32).contains(&exponent) {
        trimmed(&format!("{value:.*}", (digits as i32 - 1 - exponent) as usize))
    } else {
        format!("{}e{exponent:+03}", trimmed(mantissa))
    }
}

/// `7`, `1.5e3`, `1,-2`, or Python's `(1-2j)`.
impl FromStr for Value {
    type Err = Misfit;

    fn from_str(word: &str) -> Result<Self, Misfit> {
        let text = word.trim().trim_start_matches('(').trim_end_matches(')').to_ascii_lowercase();
        let real = |text: &str| text.replace(' ', "").parse::<f64>().ok();
        let complex = || {
            let (re, im) = text.split_once(',').or_else(|| {
                let text = text.strip_suffix(['i', 'j'])?;
                let is_sign = |at: &usize| *at > 0 && !text[..*at].ends_with('e');
                let sign = text.rmatch_indices(['+', '-']).map(|found| found.0).find(is_sign);
                Some(sign.map_or(("0", text), |at| text.split_at(at)))
            })?;
            Some(Self::Complex(real(re)?, real(im)?))
        };
        let plain = text.parse().ok().map(Self::Integer).or_else(|| text.parse().ok().map(Self::Real));
        plain.or_else(complex).ok_or_else(|| {
            Misfit(format!("{word:?} is not a number; a complex one is written RE,IM, as in 1.5,-2"))
        })
    }
}
