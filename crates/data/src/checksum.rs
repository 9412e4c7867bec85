//! Sums an array on the host, and holds a device's reduction to that sum.
//!
//! A tree of `n` additions in precision ε is off by at most `⌈log2 n⌉ × ε/2 × Σ|x|`. The default tolerance is
//! `(⌈log2 n⌉ + 1) × ε × Σ|x|`, which leaves as much again for the short serial runs of real reductions. The real
//! and the imaginary part each have their own. Integers must be equal, and nothing agrees with a NaN or an
//! infinity.

use std::fmt;

use crate::{Array, Element, Value, general};

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Checksum {
    element: Element,
    count: usize,
    /// Exact for integers.
    pub sum: Value,
    /// The default, for the real and the imaginary part.
    pub tolerance: [f64; 2],
}

/// A value that is not the sum. It prints as a sentence with both numbers.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Mismatch {
    checksum: Checksum,
    value: Value,
    /// The first part that does not agree, its error, and its tolerance.
    part: usize,
    error: f64,
    tolerance: f64,
}

/// Neumaier's summation, whose own error does not grow with the count.
#[derive(Clone, Copy, Default)]
struct Total {
    sum: f64,
    lost: f64,
    magnitudes: f64,
}

impl Total {
    #[inline]
    fn add(&mut self, value: f64) {
        let sum = self.sum + value;
        self.lost +=
            if self.sum.abs() >= value.abs() { self.sum - sum + value } else { value - sum + self.sum };
        self.sum = sum;
        self.magnitudes += value.abs();
    }

    fn sum(self) -> f64 {
        if self.sum.is_finite() { self.sum + self.lost } else { self.sum }
    }
}

impl Array<'_> {
    pub fn checksum(&self) -> Checksum {
        let (element, count) = (self.element(), self.len());
        let (mut whole, [mut re, mut im]) = (0, [Total::default(); 2]);
        self.values().for_each(|value| match value {
            Value::Integer(value) => whole += value,
            Value::Real(value) => re.add(value),
            Value::Complex(real, imaginary) => {
                re.add(real);
                im.add(imaginary);
            }
        });
        let sum = match element {
            _ if element.is_integer() => Value::Integer(whole),
            _ if element.is_complex() => Value::Complex(re.sum(), im.sum()),
            _ => Value::Real(re.sum()),
        };
        let depth = f64::from(count.next_power_of_two().ilog2() + 1);
        // Devices may flush single precision's subnormals.
        let flushed = match element {
            Element::F32 | Element::C64 | Element::Bf16 => count as f64 * f64::from(f32::MIN_POSITIVE),
            _ => 0.0,
        };
        let tolerance = |part: Total| {
            depth * element.epsilon() * part.magnitudes.min(f64::MAX) + flushed.min(part.magnitudes)
        };
        Checksum { element, count, sum, tolerance: [re, im].map(tolerance) }
    }
}

impl Checksum {
    /// `tolerance` is the largest error of either part that agrees, in place of the default.
    pub fn verify(&self, value: Value, tolerance: Option<f64>) -> Result<(), Box<Mismatch>> {
        for part in 0..2 {
            let error = match (self.sum, value) {
                (Value::Integer(sum), Value::Integer(value)) if part == 0 => sum.abs_diff(value) as f64,
                _ => (self.sum.parts()[part] - value.parts()[part]).abs(),
            };
            let tolerance = tolerance.unwrap_or(self.tolerance[part]);
            if !(error.is_finite() && error <= tolerance) {
                return Err(Box::new(Mismatch { checksum: *self, value, part, error, tolerance }));
            }
        }
        Ok(())
    }

    /// With enough digits to show any error that matters.
    pub fn spell(&self, value: Value) -> String {
        value.general(if self.element.is_integer() || self.element.epsilon() < 1e-10 { 17 } else { 9 })
    }
}

impl fmt::Display for Mismatch {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Self { checksum, value, part, error, tolerance } = *self;
        let Checksum { element, count, sum, .. } = checksum;
        let [sum_text, value_text] = [sum, value].map(|it| checksum.spell(it));
        write!(f, "the sum of {count} {element} is {sum_text}, and the value is {value_text}")?;
        if !error.is_finite() {
            return write!(f, "; a NaN or an infinity agrees with nothing");
        }
        let whose = match part {
            0 if !element.is_complex() => "they",
            0 => "their real parts",
            _ => "their imaginary parts",
        };
        write!(
            f,
            "; {whose} differ by {}, and the tolerance is {}",
            general(error, 3),
            general(tolerance, 3)
        )?;
        let bits = 8 * element.size();
        if element.is_integer() && error % 2f64.powi(bits as i32) == 0.0 {
            write!(f, "; the value has wrapped at {bits} bits")?;
        }
        Ok(())
    }
}
