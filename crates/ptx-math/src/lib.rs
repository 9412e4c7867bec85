//! The meaning of the PTX instructions whose results depend on their operands alone.
//!
//! A [`Form`] is an opcode with its modifiers, and expands to straight-line pure operations. The forms are
//! those of targets up to `sm_90`, and each is held to an H200's results. Where the PTX manual leaves a result
//! open or says otherwise, we do as that GPU does.

mod atomic;
mod bits;
mod compare;
mod convert;
mod expander;
mod float;
mod integer;
mod kind;
mod table;
mod video;

use std::fmt;

use warptape_ir::{Builder, Type, Value, Values};

pub use self::atomic::atomic_update;
use self::expander::Expander;
use self::kind::Kind;
use self::table::Family;

/// Predicates are `I1`. Floats other than `.f32` and `.f64`, and packed values, are integers of their width.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Operand {
    pub ty: Type,
    /// Whether a result is sign-extended into a wider register.
    pub signed: bool,
}

#[derive(Clone)]
pub struct Form {
    pub inputs: Vec<Operand>,
    pub outputs: Vec<Operand>,
    pub reads_carry: bool,
    pub writes_carry: bool,
    opcode: &'static str,
    modifiers: Vec<&'static str>,
    /// The modifiers that are types.
    kinds: Vec<Kind>,
    /// What video instructions write beside an operand, by its position.
    suffixes: Vec<(usize, String)>,
    family: &'static Family,
}

/// Whether any form has this opcode.
pub fn is_arithmetic(opcode: &str) -> bool {
    table::rules(opcode).next().is_some()
}

impl Form {
    /// The form with exactly these modifiers, given without dots, and these numbers of operands.
    ///
    /// A video instruction's operand selectors and minus signs are modifiers too: `1:b0` and `1:-` stand for
    /// `-a.b0`, as the destination is operand 0.
    pub fn find(opcode: &str, modifiers: &[&str], outputs: usize, inputs: usize) -> Option<Self> {
        table::rules(opcode).find_map(|rule| rule.find(modifiers, outputs, inputs))
    }

    /// Every form, in a fixed order. Of the ways to write a video instruction's operands, it gives a sample.
    pub fn all() -> Vec<Self> {
        table::all()
    }

    pub fn opcode(&self) -> &'static str {
        self.opcode
    }

    pub fn modifiers(&self) -> &[&'static str] {
        &self.modifiers
    }

    /// The selector and the minus sign of a video instruction's operand.
    pub fn suffixes(&self, position: usize) -> impl Iterator<Item = &str> {
        self.suffixes.iter().filter(move |suffix| suffix.0 == position).map(|suffix| suffix.1.as_str())
    }

    /// Appends the operations. `inputs` have the types of [`Self::inputs`]. The carry flag is an `I1` after
    /// the other inputs if it is read, and after the other results if it is written.
    pub fn emit(&self, builder: &mut Builder, inputs: &[Value]) -> Values {
        (self.family.expand)(&mut Expander { builder, form: self }, inputs)
    }

    fn has(&self, modifier: &str) -> bool {
        self.modifiers.contains(&modifier)
    }
}

impl fmt::Display for Form {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(self.opcode)?;
        self.modifiers.iter().try_for_each(|modifier| write!(f, ".{modifier}"))?;
        self.suffixes.iter().try_for_each(|(position, suffix)| write!(f, ".{position}:{suffix}"))
    }
}

impl fmt::Debug for Form {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
