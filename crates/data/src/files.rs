//! Arrays as CSV and as NumPy's `.npy`. Both hold every value exactly.

use std::io::{self, Write};

use crate::{Array, Element};

impl Array<'_> {
    /// Numbers only: a line for each row, or for each element of a vector. A complex number is two columns.
    pub fn write_csv(&self, out: &mut dyn Write) -> io::Result<()> {
        let columns = if self.axes.len() > 1 { self.columns() } else { 1 };
        self.values().zip(1usize..).try_for_each(|(value, nth)| {
            let end = if nth.is_multiple_of(columns) { '\n' } else { ',' };
            write!(out, "{}{end}", self.element().spell(value))
        })
    }

    /// Version 1.0 of the format. NumPy has no `bf16`, which is widened to `f32`.
    pub fn write_npy(&self, out: &mut dyn Write) -> io::Result<()> {
        let element = self.element();
        let widening: &[u8] = if element == Element::Bf16 { &[0; 2] } else { &[] };
        let kind = if widening.is_empty() { &element.name()[..1] } else { "f" };
        let size = element.size() + widening.len();
        let shape: String = self.axes.iter().map(|axis| format!("{},", axis.len)).collect();
        let header = format!("{{'descr': '<{kind}{size}', 'fortran_order': False, 'shape': ({shape})}}");
        // The data starts at a multiple of 64, after ten bytes, the header and a newline.
        let width = (header.len() + 11).next_multiple_of(64) - 11;
        out.write_all(b"\x93NUMPY\x01\x00")?;
        out.write_all(&(width as u16 + 1).to_le_bytes())?;
        writeln!(out, "{header:width$}")?;
        self.cells().try_for_each(|cell| out.write_all(widening).and_then(|()| out.write_all(cell)))
    }
}
