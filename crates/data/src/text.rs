//! Arrays as text: a line for each row, and a blank line between matrices.

use std::io::{self, Write};

use crate::Array;
use crate::array::Axis;

/// NumPy's `threshold` and `edgeitems`.
const THRESHOLD: usize = 1000;
const EDGE: usize = 3;
/// Many short axes leave much to print even when elided, so whole matrices past these are dropped too.
const MAX_ELIDED_MATRICES: usize = 216;

#[derive(Clone, Copy, Debug)]
pub struct Style {
    /// Significant digits of floats.
    pub digits: usize,
    /// An array of more than 1,000 elements shows three at each end of each axis.
    pub elides: bool,
    /// Columns are padded to one width. Otherwise values are joined by one space.
    pub aligns: bool,
}

impl Default for Style {
    fn default() -> Self {
        Self { digits: 6, elides: true, aligns: true }
    }
}

enum Piece {
    Value(String),
    /// Stands for the values, rows or matrices that are left out.
    Gap,
    Break,
}

impl Array<'_> {
    /// Whether this style leaves some of it out.
    pub fn is_elided(&self, style: Style) -> bool {
        let is_long = self.axes.iter().any(|axis| axis.len > 2 * EDGE);
        let matrices: usize = self.axes.iter().rev().skip(2).map(|axis| axis.len).product();
        style.elides && self.len() > THRESHOLD && (is_long || matrices > MAX_ELIDED_MATRICES)
    }

    pub fn text(&self, style: Style) -> String {
        let mut text = Vec::new();
        _ = self.write_text(style, &mut text);
        String::from_utf8_lossy(&text).into_owned()
    }

    pub fn write_text(&self, style: Style, out: &mut dyn Write) -> io::Result<()> {
        let mut width = 0;
        if style.aligns {
            self.pieces(style, &mut |piece| {
                if let Piece::Value(text) = piece {
                    width = width.max(text.len());
                }
                Ok(())
            })?;
        }
        let mut space = "";
        self.pieces(style, &mut |piece| match piece {
            Piece::Value(text) => write!(out, "{}{text:>width$}", std::mem::replace(&mut space, " ")),
            Piece::Gap => write!(out, "{}...", std::mem::replace(&mut space, " ")),
            Piece::Break => {
                space = "";
                writeln!(out)
            }
        })
    }

    fn pieces(&self, style: Style, visit: &mut dyn FnMut(Piece) -> io::Result<()>) -> io::Result<()> {
        let elides = self.is_elided(style);
        let matrices = if elides { MAX_ELIDED_MATRICES } else { usize::MAX };
        let mut walk = Walk { array: self, digits: style.digits, elides, matrices, visit };
        match &self.axes[..] {
            _ if self.is_empty() => Ok(()),
            [] => walk.along(&[Axis { len: 1, stride: 0 }], 0),
            axes => walk.along(axes, 0),
        }
    }
}

struct Walk<'a> {
    array: &'a Array<'a>,
    digits: usize,
    elides: bool,
    /// How many may still be shown.
    matrices: usize,
    visit: &'a mut dyn FnMut(Piece) -> io::Result<()>,
}

impl Walk<'_> {
    fn along(&mut self, axes: &[Axis], start: isize) -> io::Result<()> {
        let [Axis { len, stride }, ref inner @ ..] = *axes else {
            let value = self.array.element().read(self.array.cell(start));
            return (self.visit)(Piece::Value(value.general(self.digits)));
        };
        self.matrices -= usize::from(axes.len() == 2);
        let mut index = 0;
        while index < len {
            if index > 0 && axes.len() > 2 {
                (self.visit)(Piece::Break)?;
            }
            let is_spent = axes.len() > 2 && self.matrices == 0;
            if is_spent || self.elides && len > 2 * EDGE && index == EDGE {
                (self.visit)(Piece::Gap)?;
                if !inner.is_empty() {
                    (self.visit)(Piece::Break)?;
                }
                index = if is_spent { len } else { len - EDGE };
            } else {
                self.along(inner, start + index as isize * stride)?;
                index += 1;
            }
        }
        if inner.is_empty() { (self.visit)(Piece::Break) } else { Ok(()) }
    }
}
