//! Looks at bytes as a typed array. It knows nothing of tapes or devices, and is small enough to run inside
//! users' programs.
//!
//! An [`Array`] borrows little-endian bytes, and is checked against them once, when it is given its shape.
//! Shapes, strides and slices mean what they do in NumPy, but count elements and never bytes.

mod array;
mod checksum;
mod element;
mod files;
mod heat;
mod statistics;
mod text;
mod value;

pub use array::{Array, Shape, Slices, Strides};
pub use checksum::{Checksum, Mismatch};
pub use element::{Element, spell_bytes};
pub use heat::{Grid, folded_width};
pub use statistics::Statistics;
pub use text::Style;
pub use value::{Value, general};

/// A type, shape, slice or number that cannot be used, as a whole sentence. It may quote the user's text.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Misfit(pub String);

impl std::fmt::Display for Misfit {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for Misfit {}
