//! The commands that show values.

use warptape_data::{Array, Element, Misfit, Shape, Slices, Style};
use warptape_ir::{Scalar, Type};

use super::{Console, number, split};
use crate::debugger::Sight;
use crate::error::{Error, Result, refuse};
use crate::expression::{CType, Expression, Format, Kind};
use crate::inspect::spell_ids;

/// Of one `x`.
const MAX_EXAMINED: u64 = 1 << 16;

/// The letters after a slash, and what follows them.
fn options(text: &str) -> (&str, &str) {
    text.strip_prefix('/').map_or(("", text), split)
}

fn formatted(text: &str) -> Result<(Format, &str)> {
    match options(text) {
        (_, "") => refuse!("an expression is missing"),
        ("", text) => Ok((Format::Natural, text)),
        (letters, text) => Ok((Format::of(number(letters, "a format")?)?, text)),
    }
}

/// The scalar that a type is made of.
fn innermost(ty: &CType) -> Option<Scalar> {
    match &ty.kind {
        Kind::Array(of, _) | Kind::Vector(of, _) => innermost(of),
        _ => ty.as_scalar(),
    }
}

impl Sight<'_> {
    /// The address that an expression gives, and what lies there if its type says.
    fn pointer(&self, expression: Expression) -> Result<(u64, Option<Scalar>)> {
        let (ty, ..) = expression.clone().scalar()?;
        Ok((
            self.reader.scalar(&expression.integer()?)?,
            ty.pointee(self.scope.debug()).as_ref().and_then(innermost),
        ))
    }

    /// The bytes from an address to the end of its object.
    fn rest(&self, address: u64) -> Result<u64> {
        let (start, size) = self.scope.kernel.extent(self.reader.spot(address, 1)?.0.token);
        Ok(start + size - address)
    }
}

impl Console {
    pub(super) fn print(&mut self, text: &str) -> Result<()> {
        let (format, text) = formatted(text)?;
        let (number, value) = self.debugger.print(text, format)?;
        self.answer([format!("${number} = {}", value.text)])
    }

    pub(super) fn whatis(&mut self, text: &str) -> Result<()> {
        let text = self.debugger.look(|sight| {
            let (ty, debug) = (sight.scope.parse(text)?.ty, sight.scope.debug());
            let Kind::Record(fields) = &ty.kind else { return Ok(ty.name.to_string()) };
            let members =
                fields.iter().map(|field| format!(" {} {};", CType::of(debug, field.ty).name, field.name));
            Ok(format!("{} {{{} }}", ty.name, members.collect::<String>()))
        })?;
        self.answer([format!("type = {text}")])
    }

    pub(super) fn display(&mut self, text: &str) -> Result<()> {
        let (format, text) = formatted(text)?;
        let value = self.debugger.evaluate(text, format)?;
        self.displays.push((format, text.to_owned()));
        self.answer([format!("{text} = {}", value.text)])
    }

    pub(super) fn show_displays(&mut self) {
        for (format, text) in self.displays.clone() {
            if let Ok(value) = self.debugger.evaluate(&text, format) {
                self.say(format!("{text} = {}", value.text));
            }
        }
    }

    pub(super) fn lanes(&mut self, text: &str) -> Result<()> {
        let (format, text) = formatted(text)?;
        let (whole_group, text) = match split(text) {
            (flag, rest) if flag.eq_ignore_ascii_case("-group") && !rest.is_empty() => (true, rest),
            _ => (false, text),
        };
        let (lanes, focus) = (self.debugger.lanes(text, format, whole_group)?, self.debugger.thread());
        for run in lanes.chunk_by(|a, b| a.1.text == b.1.text) {
            let ids: Vec<_> = run.iter().map(|lane| lane.0.clone()).collect();
            self.say(format!(
                "{} {}: {}",
                if ids.contains(&focus) { '*' } else { ' ' },
                spell_ids(&ids, 32),
                run[0].1.text
            ));
        }
        Ok(())
    }

    pub(super) fn examine(&mut self, text: &str) -> Result<()> {
        let (options, text) = options(text);
        let (digits, letters) =
            options.split_at(options.find(|it: char| !it.is_ascii_digit()).unwrap_or(options.len()));
        let count = if digits.is_empty() { 1 } else { number(digits, "a count")? };
        if count > MAX_EXAMINED || text.is_empty() {
            return refuse!("`x` takes an address, and shows at most {MAX_EXAMINED} values");
        }
        let (mut format, mut size, mut is_text) = (Format::Natural, None, false);
        for letter in letters.chars() {
            match (letter, "bhwg".find(letter)) {
                (_, Some(power)) => size = Type::int(8 << power),
                ('s', _) => is_text = true,
                _ => format = Format::of(letter)?,
            }
        }
        let lines = self.debugger.look(|sight| {
            let ((address, scalar), reader) = (sight.pointer(sight.scope.parse(text)?)?, &sight.reader);
            if is_text {
                let (bytes, _) = reader.memory(address, sight.rest(address)?.min(200))?;
                let text = bytes.split(|&byte| byte == 0).next().unwrap_or_default().escape_ascii();
                return Ok(vec![format!("{}:\t\"{text}\"", reader.address(address))]);
            }
            let size = size.or((format == Format::Character).then_some(Type::I8));
            let (ty, format) = match (size, scalar) {
                (None, Some(scalar)) => (CType::scalar(scalar.ty, scalar.signed), format),
                _ => (
                    CType::scalar(size.unwrap_or(Type::I32), false),
                    if format == Format::Natural { Format::Hex } else { format },
                ),
            };
            reader.memory(address, count * ty.size)?;
            let addresses: Vec<_> = (0..count).map(|index| address + index * ty.size).collect();
            let value = |&address: &u64| {
                format!("\t{}", reader.describe(&Expression::in_memory(ty.clone(), address), format))
            };
            let line = |row: &[u64]| {
                format!("{}:{}", reader.address(row[0]), row.iter().map(value).collect::<String>())
            };
            Ok(addresses.chunks((16 / ty.size).min(8) as usize).map(line).collect())
        })?;
        self.answer(lines)
    }

    pub(super) fn matrix(&mut self, mut text: &str) -> Result<()> {
        let misfit = |Misfit(why)| Error::Usage(why);
        let (mut shape, mut element, mut slices) = (None::<Shape>, None::<Element>, None::<Slices>);
        while let Some((rest, word)) = text.rsplit_once(char::is_whitespace) {
            match word.strip_prefix('[').and_then(|word| word.strip_suffix(']')) {
                Some(slice) => slices = Some(slice.parse().map_err(misfit)?),
                None if word.parse::<Element>().is_ok() => element = word.parse().ok(),
                None if word.contains(['x', 'X'])
                    && !word.starts_with("0x")
                    && word.parse::<Shape>().is_ok() =>
                {
                    shape = word.parse().ok()
                }
                None => break,
            }
            text = rest.trim_end();
        }
        let text = self.debugger.look(|sight| {
            let expression = sight.scope.parse(text)?;
            let (mut lengths, mut ty) = (Vec::new(), expression.ty.clone());
            while let Kind::Array(of, count) = ty.kind.clone() {
                lengths.push(Some(count as usize));
                ty = (*of).clone();
            }
            let (bytes, known, scalar) = if lengths.is_empty() {
                let (address, scalar) = sight.pointer(expression)?;
                let (bytes, known) = sight.reader.memory(address, sight.rest(address)?)?;
                (bytes, known, scalar)
            } else {
                let value = sight.reader.snapshot(&expression)?;
                (value.bytes.into(), value.known.into(), innermost(&ty))
            };
            if known.iter().any(|&known| known != crate::strand::Known::Value) {
                return refuse!("not all of it is initialised; `print` shows which elements are");
            }
            let own = scalar.and_then(|Scalar { ty, signed }| {
                format!(
                    "{}{}",
                    if ty.is_float() {
                        'f'
                    } else if signed {
                        'i'
                    } else {
                        'u'
                    },
                    ty.bits()
                )
                .parse()
                .ok()
            });
            let is_plain = element.is_none() && ty.as_scalar().is_some() && !lengths.is_empty();
            let Some(element) = element.or(own) else {
                return refuse!("its elements have no known type: name one, such as f32");
            };
            let array = match shape.or(is_plain.then_some(Shape(lengths))) {
                Some(shape) => Array::shaped(&bytes, element, 0, &shape, None).map_err(misfit)?,
                None => Array::new(&bytes, element),
            };
            Ok(slices
                .map_or(Ok(array.clone()), |slices| array.sliced(&slices))
                .map_err(misfit)?
                .text(Style::default()))
        })?;
        self.answer(text.lines())
    }
}
