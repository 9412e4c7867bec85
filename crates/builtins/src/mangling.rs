//! Reads the Itanium-mangled names of built-ins, as far as clang uses that scheme for OpenCL C.

use warptape_ir::{Scalar, Space, Type};

/// No built-in has more than a pointer to a qualified atomic scalar.
const MAX_DEPTH: usize = 8;

/// A parameter's type; for a pointer, the type that it points to.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Param {
    /// None for enumerations, events, images and `void`.
    pub scalar: Option<Scalar>,
    /// The components of a vector, else 1.
    pub count: usize,
    pub space: Space,
    pub volatile: bool,
    pub image: Option<ImageKind>,
}

const OTHER: Param = Param { scalar: None, count: 1, space: Space::Private, volatile: false, image: None };

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct ImageKind {
    pub dimensions: u8,
    pub is_array: bool,
}

impl ImageKind {
    /// From a name such as `ocl_image2d_array_ro`. Images of depths and of several samples have none.
    fn named(name: &str) -> Option<Self> {
        let (dimensions, is_array) = match name.strip_prefix("ocl_image")?.rsplit_once('_')?.0 {
            "1d" | "1d_buffer" => (1, false),
            "1d_array" => (1, true),
            "2d" => (2, false),
            "2d_array" => (2, true),
            "3d" => (3, false),
            _ => return None,
        };
        Some(Self { dimensions, is_array })
    }
}

/// The function's name in the source, and its mangled parameters.
pub fn split(symbol: &str) -> Option<(&str, &str)> {
    let mut reader = Reader { rest: symbol.strip_prefix("_Z")?, seen: Vec::new() };
    Some((reader.name()?, reader.rest))
}

pub fn params(mangled: &str) -> Option<Vec<Param>> {
    let mut reader = Reader { rest: if mangled == "v" { "" } else { mangled }, seen: Vec::new() };
    let mut params = Vec::new();
    while !reader.rest.is_empty() {
        params.push(reader.param(0)?);
    }
    Some(params)
}

struct Reader<'a> {
    rest: &'a str,
    /// The types that `S_`, `S0_` and so on stand for.
    seen: Vec<Param>,
}

impl<'a> Reader<'a> {
    fn eat(&mut self, prefix: &str) -> bool {
        self.rest.strip_prefix(prefix).map(|rest| self.rest = rest).is_some()
    }

    fn until_underscore(&mut self) -> Option<&'a str> {
        let word;
        (word, self.rest) = self.rest.split_once('_')?;
        Some(word)
    }

    fn name(&mut self) -> Option<&'a str> {
        let (length, rest) = self.rest.split_at(self.rest.find(|next: char| !next.is_ascii_digit())?);
        let name;
        (name, self.rest) = rest.split_at_checked(length.parse().ok()?)?;
        Some(name)
    }

    fn param(&mut self, depth: usize) -> Option<Param> {
        if depth > MAX_DEPTH {
            return None;
        }
        let param = if self.eat("P") {
            let is_qualified = self.rest.starts_with("U3AS") || self.rest.starts_with(['r', 'V', 'K', 'S']);
            let pointee = self.param(depth + 1)?;
            // clang writes nothing for `private`, but counts the type that it qualifies.
            self.seen.extend((!is_qualified).then_some(pointee));
            pointee
        } else if self.eat("U7_Atomic") {
            self.param(depth + 1)?
        } else if self.eat("Dv") {
            let count = self.until_underscore()?.parse().ok().filter(|count| (1..=16).contains(count))?;
            Param { count, ..self.param(depth + 1)? }
        } else if self.rest.starts_with(['U', 'r', 'V', 'K']) {
            let space = if self.eat("U") { space(self.name()?)? } else { Space::Private };
            let [_, volatile, _] = ["r", "V", "K"].map(|qualifier| self.eat(qualifier));
            Param { space, volatile, ..self.param(depth + 1)? }
        } else if self.rest.starts_with(|next: char| next.is_ascii_digit()) {
            Param { image: ImageKind::named(self.name()?), ..OTHER }
        } else if self.eat("S") {
            let index = match self.until_underscore()? {
                "" => 0,
                digits => usize::from_str_radix(digits, 36).ok()?.checked_add(1)?,
            };
            return self.seen.get(index).copied();
        } else {
            return self.fundamental();
        };
        self.seen.push(param);
        Some(param)
    }

    fn fundamental(&mut self) -> Option<Param> {
        use Type::*;
        const CODES: [(&str, Type, bool); 14] = [
            ("b", I1, false),
            ("c", I8, true),
            ("a", I8, true),
            ("h", I8, false),
            ("s", I16, true),
            ("t", I16, false),
            ("i", I32, true),
            ("j", I32, false),
            ("l", I64, true),
            ("m", I64, false),
            ("Dh", F16, true),
            ("DF16_", F16, true),
            ("f", F32, true),
            ("d", F64, true),
        ];
        if self.eat("v") {
            return Some(OTHER);
        }
        let (_, ty, signed) = CODES.into_iter().find(|(code, ..)| self.eat(code))?;
        Some(Param { scalar: Some(Scalar { ty, signed }), ..OTHER })
    }
}

/// SPIR's numbering.
fn space(qualifier: &str) -> Option<Space> {
    let spaces = [Space::Private, Space::Global, Space::Constant, Space::Local, Space::Generic];
    spaces.get(qualifier.strip_prefix("AS")?.parse::<usize>().ok()?).copied()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn substitutions_keep_the_element_and_take_a_new_space() {
        let (name, mangled) = split("_Z21async_work_group_copyPU3AS3Dv4_jPU3AS1KS_m9ocl_event").unwrap();
        let uint4 = Param { scalar: Some(Scalar { ty: Type::I32, signed: false }), count: 4, ..OTHER };
        let size = Param { scalar: Some(Scalar { ty: Type::I64, signed: false }), ..OTHER };
        let expected =
            [Param { space: Space::Local, ..uint4 }, Param { space: Space::Global, ..uint4 }, size, OTHER];
        assert_eq!((name, params(mangled).unwrap()), ("async_work_group_copy", expected.to_vec()));
    }

    #[test]
    fn broken_names_are_refused() {
        for symbol in ["_Z", "_Z9sin", "_Z1é", "_Z99999999999999999999999x"] {
            assert_eq!(split(symbol), None, "{symbol}");
        }
        for mangled in ["S_", "Dv0_f", "Dv4", "PU3AS9f", "x", &"P".repeat(100_000)] {
            assert_eq!(params(mangled), None);
        }
    }
}
