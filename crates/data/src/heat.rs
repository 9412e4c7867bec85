//! Heat maps. Where there are more elements than cells, a cell shows the most alarming of its elements, so
//! that one NaN or one outlier among millions is still seen.

use std::io::{self, Write};

use crate::Array;

/// A picture is shrunk to the first, and a small one enlarged up to the second.
const MAX_PIXELS: usize = 2048;
const SMALL_PIXELS: usize = 512;

/// Dark blue through green to yellow, getting steadily lighter.
const RAMP: [[u8; 3]; 5] = [[38, 24, 92], [52, 86, 148], [32, 146, 142], [104, 200, 96], [250, 232, 60]];
const LEVELS: u8 = 252;
/// After the levels: NaN, infinity, minus infinity, and no element.
const SPECIAL: [[u8; 3]; 4] = [[255, 0, 255], [255, 48, 32], [0, 240, 255], [128, 128, 128]];

/// An array's rows, shrunk by a whole factor each way.
#[derive(Clone, Debug)]
pub struct Grid {
    pub rows: usize,
    pub columns: usize,
    /// The rows and the columns of elements in a cell.
    pub step: [usize; 2],
    /// Row by row: a NaN if there is one, or else the height of largest magnitude. None past the last element.
    pub cells: Vec<Option<f64>>,
}

/// The power of two at which a vector of this length is folded to look about square.
pub fn folded_width(len: usize) -> usize {
    if len <= 16 { len.max(1) } else { 1 << len.next_power_of_two().ilog2().div_ceil(2) }
}

impl Grid {
    /// Of `len` heights that come in rows of `width`, with at most `limit` cells each way.
    pub fn of(heights: impl Iterator<Item = f64>, len: usize, width: usize, limit: usize) -> Self {
        let (width, height) = (width.max(1), len.div_ceil(width.max(1)).max(1));
        let step = [height, width].map(|side| side.div_ceil(limit));
        let (rows, columns) = (height.div_ceil(step[0]), width.div_ceil(step[1]));
        let mut cells: Vec<Option<f64>> = vec![None; rows * columns];
        heights.take(len).enumerate().for_each(|(nth, height)| {
            let cell = &mut cells[nth / width / step[0] * columns + nth % width / step[1]];
            if cell.is_none_or(|old| height.is_nan() || height.abs() > old.abs()) {
                *cell = Some(height);
            }
        });
        Self { rows, columns, step, cells }
    }

    /// Levels run from the least finite cell to the greatest.
    pub fn write_png(&self, out: &mut dyn Write) -> io::Result<()> {
        let finite = || self.cells.iter().flatten().copied().filter(|it| it.is_finite());
        let (low, high) = (finite().fold(f64::MAX, f64::min), finite().fold(f64::MIN, f64::max));
        let colour = |cell: &Option<f64>| match *cell {
            Some(it) if it.is_nan() => LEVELS,
            Some(f64::INFINITY) => LEVELS + 1,
            Some(f64::NEG_INFINITY) => LEVELS + 2,
            None => LEVELS + 3,
            // Halved, since the span of two doubles can overflow.
            Some(it) => {
                ((it / 2.0 - low / 2.0) / (high / 2.0 - low / 2.0) * f64::from(LEVELS - 1)).round() as u8
            }
        };
        let zoom = (SMALL_PIXELS / self.rows.max(self.columns)).clamp(1, 32);
        let mut lines = Vec::new();
        for row in self.cells.chunks(self.columns).flat_map(|row| std::iter::repeat_n(row, zoom)) {
            // The line's filter: none.
            lines.push(0);
            lines.extend(row.iter().flat_map(|cell| std::iter::repeat_n(colour(cell), zoom)));
        }
        let size = [self.columns, self.rows].map(|side| ((side * zoom) as u32).to_be_bytes()).concat();
        let palette: Vec<u8> = (0..LEVELS).map(level).chain(SPECIAL).flatten().collect();
        out.write_all(b"\x89PNG\r\n\x1a\n")?;
        // Eight bits of an index into the palette.
        chunk(out, b"IHDR", &[&size[..], &[8, 3, 0, 0, 0]].concat())?;
        chunk(out, b"PLTE", &palette)?;
        chunk(out, b"IDAT", &miniz_oxide::deflate::compress_to_vec_zlib(&lines, 6))?;
        chunk(out, b"IEND", &[])
    }
}

fn level(level: u8) -> [u8; 3] {
    let place = f64::from(level) / f64::from(LEVELS - 1) * (RAMP.len() - 1) as f64;
    let below = (place as usize).min(RAMP.len() - 2);
    let mix = |from: u8, to: u8| f64::from(from) + (f64::from(to) - f64::from(from)) * (place - below as f64);
    [0, 1, 2].map(|channel| mix(RAMP[below][channel], RAMP[below + 1][channel]).round() as u8)
}

fn chunk(out: &mut dyn Write, kind: &[u8; 4], data: &[u8]) -> io::Result<()> {
    let body = [kind, data].concat();
    out.write_all(&(data.len() as u32).to_be_bytes())?;
    out.write_all(&body)?;
    out.write_all(&crc32fast::hash(&body).to_be_bytes())
}

impl Array<'_> {
    /// Matrices lie one below the other, and a vector is folded.
    pub fn heat_map(&self) -> Grid {
        let width = if self.axes.len() > 1 { self.columns() } else { folded_width(self.len()) };
        Grid::of(self.values().map(|value| value.height()), self.len(), width, MAX_PIXELS)
    }
}
