//! OpenCL C's format strings: C99's, with a vector specifier.
//!
//! The host's `printf` is not used, because its output follows the locale and the C library.

use warptape_ir::{Pure, Rounding, Type, eval};

/// The elements of a scalar or a vector.
pub type Argument = Vec<(Type, u64)>;

/// The most for a width or a precision. C promises 4,095 characters for one conversion.
const MAX_FIELD: usize = 60_000;

#[derive(Default)]
struct Spec {
    left: bool,
    plus: bool,
    space: bool,
    alternate: bool,
    zeros: bool,
    width: usize,
    precision: Option<usize>,
    /// The width that the length modifier gives an integer.
    length: Option<Type>,
    conversion: u8,
}

/// The text for `template`, or what is wrong with it. `string` reads at most so many bytes at an address.
pub fn format(
    mut template: &[u8],
    arguments: &[Argument],
    mut string: impl FnMut(u64, usize) -> Vec<u8>,
) -> Result<Vec<u8>, &'static str> {
    let (mut text, mut arguments) = (Vec::new(), arguments.iter());
    let mut next = || {
        arguments.next().filter(|argument| !argument.is_empty()).ok_or("a `printf` with too few arguments")
    };
    while let Some(&byte) = template.split_off_first() {
        if byte != b'%' || eat(&mut template, b"%") {
            text.push(byte);
            continue;
        }
        let (spec, count) = Spec::parse(&mut template, &mut || Ok(next()?[0].1 as i32))?;
        let argument = next()?;
        // A vector of three may be passed as one of four.
        if argument.len() != count && (count, argument.len()) != (3, 4) {
            return Err("a `printf` whose vector specifier does not fit its argument");
        }
        for (position, &(ty, bits)) in argument[..count].iter().enumerate() {
            text.extend((position > 0).then_some(b','));
            let (prefix, body, zeros) = match spec.conversion {
                b'd' | b'i' | b'o' | b'u' | b'x' | b'X' if !ty.is_float() => spec.integer(ty, bits),
                b'f' | b'F' | b'e' | b'E' | b'g' | b'G' | b'a' | b'A' if ty.is_float() => {
                    spec.float(ty, bits)
                }
                b'c' if ty.is_int() => (String::new(), vec![bits as u8], false),
                b's' if ty == Type::Ptr => {
                    (String::new(), string(bits, spec.precision.unwrap_or(usize::MAX)), false)
                }
                b'p' if !ty.is_float() => (String::new(), format!("{bits:#x}").into(), false),
                _ => return Err("a `printf` conversion that is unknown or does not fit its argument"),
            };
            let padding = spec.width.saturating_sub(prefix.len() + body.len());
            let fill = |byte, here: bool| std::iter::repeat_n(byte, if here { padding } else { 0 });
            text.extend(
                fill(b' ', !spec.left && !zeros).chain(prefix.bytes()).chain(fill(b'0', !spec.left && zeros)),
            );
            text.extend(body.into_iter().chain(fill(b' ', spec.left)));
        }
    }
    Ok(text)
}

/// The types in which C passes the arguments that `template` takes, as far as it can be read.
pub fn promoted_types(mut template: &[u8]) -> Vec<Type> {
    let mut types = Vec::new();
    while let Some(&byte) = template.split_off_first() {
        if byte != b'%' || eat(&mut template, b"%") {
            continue;
        }
        let mut star = || {
            types.push(Type::I32);
            Ok(0)
        };
        let Ok((spec, _)) = Spec::parse(&mut template, &mut star) else { break };
        types.push(match spec.conversion.to_ascii_lowercase() {
            b'f' | b'e' | b'g' | b'a' => Type::F64,
            b's' | b'p' => Type::Ptr,
            _ => spec.length.unwrap_or(Type::I32).max(Type::I32),
        });
    }
    types
}

fn eat(template: &mut &[u8], prefix: &[u8]) -> bool {
    template.strip_prefix(prefix).map(|rest| *template = rest).is_some()
}

fn number(template: &mut &[u8]) -> usize {
    let (digits, rest) = template.split_at(template.iter().take_while(|byte| byte.is_ascii_digit()).count());
    *template = rest;
    digits
        .iter()
        .fold(0, |sum: usize, digit| sum.saturating_mul(10).saturating_add(usize::from(digit - b'0')))
}

/// A sign or base, the digits, and whether the padding goes between them as zeros.
type Field = (String, Vec<u8>, bool);

impl Spec {
    /// Reads what follows a `%`, and gives the number of elements too.
    fn parse(
        template: &mut &[u8],
        star: &mut dyn FnMut() -> Result<i32, &'static str>,
    ) -> Result<(Self, usize), &'static str> {
        let mut spec = Self::default();
        while let Some(flag) = template.first() {
            *match flag {
                b'-' => &mut spec.left,
                b'+' => &mut spec.plus,
                b' ' => &mut spec.space,
                b'#' => &mut spec.alternate,
                b'0' => &mut spec.zeros,
                _ => break,
            } = true;
            *template = &template[1..];
        }
        if eat(template, b"*") {
            let width = star()?;
            (spec.width, spec.left) = (width.unsigned_abs() as usize, spec.left || width < 0);
        } else {
            spec.width = number(template);
        }
        if eat(template, b".") {
            spec.precision =
                if eat(template, b"*") { usize::try_from(star()?).ok() } else { Some(number(template)) };
        }
        if spec.width.max(spec.precision.unwrap_or(0)) > MAX_FIELD {
            return Err("a `printf` field of more than 60,000 characters");
        }
        let count = if eat(template, b"v") { number(template) } else { 1 };
        let lengths = [
            ("hh", Type::I8),
            ("hl", Type::I32),
            ("h", Type::I16),
            ("ll", Type::I64),
            ("l", Type::I64),
            ("z", Type::I64),
        ];
        spec.length = lengths
            .into_iter()
            .find(|(modifier, _)| eat(template, modifier.as_bytes()))
            .map(|length| length.1);
        spec.conversion =
            *template.split_off_first().ok_or("a `printf` format that ends within a conversion")?;
        Ok((spec, count))
    }

    fn sign(&self, negative: bool) -> String {
        [(negative, "-"), (self.plus, "+"), (self.space, " ")]
            .into_iter()
            .find(|sign| sign.0)
            .map_or("", |sign| sign.1)
            .to_owned()
    }

    fn integer(&self, ty: Type, bits: u64) -> Field {
        let ty = ty.min(self.length.unwrap_or(Type::I32));
        let (signed, bits) = (ty.signed(bits), bits & ty.mask());
        let base = |base: &str| if self.alternate && bits != 0 { base.to_owned() } else { String::new() };
        let (prefix, digits) = match self.conversion {
            b'd' | b'i' => (self.sign(signed < 0), signed.unsigned_abs().to_string()),
            b'u' => (String::new(), bits.to_string()),
            b'o' => (String::new(), format!("{bits:o}")),
            b'x' => (base("0x"), format!("{bits:x}")),
            _ => (base("0X"), format!("{bits:X}")),
        };
        let digits = digits.trim_start_matches('0');
        let least = self.precision.unwrap_or(1).max(if self.alternate && self.conversion == b'o' {
            digits.len() + 1
        } else {
            0
        });
        (prefix, format!("{digits:0>least$}").into(), self.zeros && self.precision.is_none())
    }

    fn float(&self, ty: Type, bits: u64) -> Field {
        let wide = if ty == Type::F64 {
            bits
        } else {
            eval(Pure::FloatToFloat(Rounding::NearestEven), ty, Type::F64, [bits, 0, 0])
        };
        let (mut prefix, value) = (self.sign(wide >> 63 != 0), f64::from_bits(wide).abs());
        let precision = self.precision.unwrap_or(6);
        let (mut digits, exponent) = match self.conversion.to_ascii_lowercase() {
            _ if !value.is_finite() => {
                ((if value.is_nan() { "nan" } else { "inf" }).to_owned(), String::new())
            }
            b'f' => (format!("{value:.precision$}"), String::new()),
            b'e' => scientific(value, precision).0,
            b'g' => self.general(value, precision.max(1)),
            _ => {
                prefix += "0x";
                hexadecimal(value, self.precision)
            }
        };
        if self.alternate && value.is_finite() && !digits.contains('.') {
            digits.push('.');
        }
        digits += &exponent;
        if self.conversion.is_ascii_uppercase() {
            prefix.make_ascii_uppercase();
            digits.make_ascii_uppercase();
        }
        (prefix, digits.into(), self.zeros && value.is_finite())
    }

    fn general(&self, value: f64, significant: usize) -> (String, String) {
        let ((mut digits, mut suffix), exponent) = scientific(value, significant - 1);
        if (-4..significant as i32).contains(&exponent) {
            (digits, suffix) =
                (format!("{value:.*}", (significant as i32 - 1 - exponent) as usize), String::new());
        }
        if !self.alternate && digits.contains('.') {
            digits = digits.trim_end_matches('0').trim_end_matches('.').to_owned();
        }
        (digits, suffix)
    }
}

/// The digits and the suffix, and the exponent.
fn scientific(value: f64, precision: usize) -> ((String, String), i32) {
    let text = format!("{value:.precision$e}");
    let (digits, exponent) = text.split_once('e').unwrap_or((&text, "0"));
    let exponent: i32 = exponent.parse().unwrap_or(0);
    ((digits.to_owned(), format!("e{exponent:+03}")), exponent)
}

fn hexadecimal(value: f64, precision: Option<usize>) -> (String, String) {
    const DIGITS: usize = 13;
    let (biased, fraction) = ((value.to_bits() >> 52) as i32, value.to_bits() & ((1 << 52) - 1));
    let mut significand = u64::from(biased != 0) << 52 | fraction;
    if let Some(kept @ ..DIGITS) = precision {
        let dropped = 4 * (DIGITS - kept);
        // To nearest, and a tie to even.
        significand =
            (significand + (1 << (dropped - 1)) - 1 + (significand >> dropped & 1)) >> dropped << dropped;
    }
    let fraction = format!("{:013x}", significand & ((1 << 52) - 1));
    let fraction = format!("{:0<1$}", fraction.trim_end_matches('0'), precision.unwrap_or(0));
    let point = if fraction.is_empty() { "" } else { "." };
    (
        format!("{}{point}{fraction}", significand >> 52),
        format!("p{:+}", if value == 0.0 { 0 } else { biased.max(1) - 1023 }),
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    fn show(template: &str, arguments: &[Argument]) -> Result<String, &'static str> {
        format(template.as_bytes(), arguments, |_, most| b"text"[..most.min(4)].to_vec())
            .map(|text| String::from_utf8(text).unwrap())
    }

    fn int(value: i32) -> Argument {
        vec![(Type::I32, u64::from(value as u32))]
    }

    #[test]
    fn integers_print_as_in_c() {
        for (template, value, text) in [
            ("%d%%", -7, "-7%"),
            ("%+05d", 42, "+0042"),
            ("%-5i|", 42, "42   |"),
            ("%8.3d", -5, "    -005"),
            ("%.0d", 0, ""),
            ("%u", -1, "4294967295"),
            ("%#x", 255, "0xff"),
            ("%#o", 8, "010"),
            ("%hhd", 255, "-1"),
            ("%3c", 65, "  A"),
        ] {
            assert_eq!(show(template, &[int(value)]).unwrap(), text, "{template}");
        }
    }

    #[test]
    fn floats_print_as_in_c() {
        for (template, value, text) in [
            ("%f", 1.5, "1.500000"),
            ("%.0f", 2.5, "2"),
            ("%#.0f", 3.0, "3."),
            ("%010.2f", -1.005, "-000001.00"),
            ("%e", 12345.678, "1.234568e+04"),
            ("%g", 100000.0, "100000"),
            ("%g", 999999.5, "1e+06"),
            ("%G", 0.00001234, "1.234E-05"),
            ("%g", 0.0, "0"),
            ("%#g", 1.0, "1.00000"),
            ("%a", 0.75, "0x1.8p-1"),
            ("%.1A", 1.97, "0X2.0P+0"),
            ("%05f", f64::NEG_INFINITY, " -inf"),
        ] {
            assert_eq!(
                show(template, &[vec![(Type::F64, f64::to_bits(value))]]).unwrap(),
                text,
                "{template}"
            );
        }
    }

    #[test]
    fn vectors_strings_and_stars() {
        let vector = vec![(Type::F32, 1f32.to_bits().into()), (Type::F32, 2.5f32.to_bits().into())];
        assert_eq!(show("%4.1v2hlf", &[vector]).unwrap(), " 1.0, 2.5");
        assert_eq!(show("%*.*s|", &[int(-5), int(2), vec![(Type::Ptr, 1)]]).unwrap(), "te   |");
    }

    #[test]
    fn a_format_that_does_not_fit_is_refused() {
        for template in ["%d %d", "%f", "%v4hld", "%n", "%", "%99999999999999999999999d"] {
            assert!(show(template, &[int(1)]).is_err(), "{template}");
        }
    }
}
