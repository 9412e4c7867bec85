//! The rectangles of the `…Rect` calls: rows of bytes, in slices.

use std::ops::Range;

use opencl_sys::*;

use super::raw::In;
use super::{Result, require};

/// One side of a rectangular transfer, as the program gave it.
pub struct Side {
    pub origin: In<[usize; 3]>,
    pub row_pitch: usize,
    pub slice_pitch: usize,
}

/// Its rows never overlap, and their offsets rise.
#[derive(Clone)]
pub struct Rect {
    /// From its first byte to its last.
    pub span: Range<usize>,
    /// Bytes, rows and slices.
    pub region: [usize; 3],
    pub pitches: [usize; 2],
}

impl Rect {
    pub fn new(side: Side, region: In<[usize; 3]>) -> Result<Self> {
        let (origin, region) = side.origin.get().zip(region.get()).ok_or(CL_INVALID_VALUE)?;
        Self::of(origin, region, [side.row_pitch, side.slice_pitch])
    }

    pub fn of(origin: [usize; 3], region: [usize; 3], [row_pitch, slice_pitch]: [usize; 2]) -> Result<Self> {
        let rect = Self::checked(origin, region, row_pitch, slice_pitch).ok_or(CL_INVALID_VALUE)?;
        require(rect.span.end <= isize::MAX as usize, CL_INVALID_VALUE).map(|()| rect)
    }

    /// A pitch of 0 stands for no padding.
    fn checked(origin: [usize; 3], region: [usize; 3], row_pitch: usize, slice_pitch: usize) -> Option<Self> {
        let pitch = |given, least| if given == 0 { Some(least) } else { (given >= least).then_some(given) };
        let row_pitch = pitch(row_pitch, region[0])?;
        let slice_pitch = pitch(slice_pitch, region[1].checked_mul(row_pitch)?)?;
        let offset = |[x, y, z]: [usize; 3]| {
            x.checked_add(y.checked_mul(row_pitch)?)?.checked_add(z.checked_mul(slice_pitch)?)
        };
        let last = offset([region[0].checked_sub(1)?, region[1].checked_sub(1)?, region[2].checked_sub(1)?])?;
        let start = offset(origin)?;
        Some(Self {
            span: start..start.checked_add(last)?.checked_add(1)?,
            region,
            pitches: [row_pitch, slice_pitch],
        })
    }

    pub fn rows(&self) -> impl Iterator<Item = Range<usize>> {
        let ([bytes, rows, slices], [row_pitch, slice_pitch]) = (self.region, self.pitches);
        let slices = (0..slices).map(move |slice| self.span.start + slice * slice_pitch);
        slices
            .flat_map(move |slice| (0..rows).map(move |row| slice + row * row_pitch))
            .map(move |at| at..at + bytes)
    }

    pub fn overlaps(&self, other: &Self) -> bool {
        let mut theirs = other.rows().peekable();
        self.rows().any(|row| {
            while theirs.next_if(|their| their.end <= row.start).is_some() {}
            theirs.peek().is_some_and(|their| their.start < row.end)
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn overlap_is_exact() {
        let mut rng = fastrand::Rng::with_seed(2);
        let mut overlapping = 0;
        for _ in 0..2000 {
            let region = [(); 3].map(|()| rng.usize(1..4));
            let [a, b] = [(); 2].map(|()| {
                let row_pitch = region[0] + rng.usize(..6);
                let origin = [(); 3].map(|()| rng.usize(..3));
                Rect::checked(origin, region, row_pitch, row_pitch * (region[1] + rng.usize(..3))).unwrap()
            });
            let shared = a.rows().flatten().any(|byte| b.rows().any(|row| row.contains(&byte)));
            assert_eq!(a.overlaps(&b), shared);
            assert_eq!(a.rows().last().unwrap().end, a.span.end);
            overlapping += usize::from(shared);
        }
        assert!((200..1800).contains(&overlapping), "{overlapping}");
    }

    #[test]
    fn empty_narrow_and_huge_rectangles_are_refused() {
        assert!(Rect::checked([0; 3], [4, 0, 1], 0, 0).is_none());
        assert!(Rect::checked([0; 3], [4, 2, 1], 3, 0).is_none());
        assert!(Rect::checked([0; 3], [4, 2, 2], 4, 7).is_none());
        assert!(Rect::checked([0, usize::MAX / 2, 0], [4, 2, 1], 4, 0).is_none());
    }
}
