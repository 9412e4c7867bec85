//! The bytes of its buffers that a launch has touched, for the check of commands that run side by side.
//!
//! It is part of the log, so work that is taken back leaves nothing in it. It takes a bit for each byte of a
//! page that is touched.

use std::ops::Range;

use warptape_launch::{BufferView, Touched};

use crate::memory::{PAGE, PageBits, each_page};
use crate::plan::Home;
use crate::screen::Use;
use crate::target::{Offsets, Target};

/// For each allocation: what was read, what was written, and what atomics touched.
#[derive(Clone, Default)]
pub struct Trace(Vec<[Pages; 3]>);

/// By number, as far as the last that was touched.
#[derive(Clone, Default)]
struct Pages(Vec<Option<Box<PageBits>>>);

impl std::fmt::Debug for Trace {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(f, "Trace of {} allocations", self.0.len())
    }
}

impl Trace {
    fn allocation(&mut self, allocation: usize) -> &mut [Pages; 3] {
        if self.0.len() <= allocation {
            self.0.resize_with(allocation + 1, Default::default);
        }
        &mut self.0[allocation]
    }

    #[inline(never)]
    pub(crate) fn mark(&mut self, target: &Target, offsets: &Offsets, usage: Use) {
        let Home::Shared { allocation, start } = target.object.home else { return };
        let [read, written, atomic] = self.allocation(allocation);
        let pages = match usage {
            Use::READ => read,
            Use::WRITE => written,
            _ => atomic,
        };
        target.each_range(
            offsets,
            #[inline(always)]
            |from, to| {
                each_page(
                    start + from,
                    start + to,
                    #[inline(always)]
                    |page, from, to| pages.get(page).set(from, to),
                )
            },
        );
    }

    pub(crate) fn absorb(&mut self, other: &Self) {
        for (allocation, theirs) in other.0.iter().enumerate() {
            for (ours, theirs) in self.allocation(allocation).iter_mut().zip(theirs) {
                theirs.touched().for_each(|(number, bits)| ours.get(number).add(bits));
            }
        }
    }

    /// What was done to the bytes of `view`, through whichever argument.
    pub fn within(&self, view: &BufferView) -> Touched {
        let untouched = Touched { buffer: view.number, ..Touched::default() };
        let Some(kinds) = self.0.get(view.allocation) else { return untouched };
        let [read, written, atomic] = kinds.each_ref().map(|pages| pages.ranges(view));
        Touched { read, written, atomic, ..untouched }
    }
}

impl Pages {
    #[inline(always)]
    fn get(&mut self, number: usize) -> &mut PageBits {
        if self.0.len() <= number {
            self.0.resize(number + 1, None);
        }
        self.0[number].get_or_insert_with(|| Box::new(PageBits::NONE))
    }

    fn touched(&self) -> impl Iterator<Item = (usize, &PageBits)> {
        self.0.iter().enumerate().filter_map(|(number, bits)| Some((number, bits.as_deref()?)))
    }

    fn ranges(&self, view: &BufferView) -> Vec<Range<u64>> {
        let mut ranges: Vec<Range<u64>> = Vec::new();
        for (number, bits) in self.touched() {
            for (word, mut bits) in bits.0.into_iter().enumerate() {
                while bits != 0 {
                    let first = bits.trailing_zeros();
                    let start = (number * PAGE + word * 64) as u64 + u64::from(first);
                    let end = start + u64::from((bits >> first).trailing_ones());
                    // Clears the lowest run of ones.
                    bits &= bits.wrapping_add(1 << first);
                    let [start, end] = [start, end].map(|at| at.saturating_sub(view.offset).min(view.size));
                    let is_full = ranges.len() == Touched::MAX_RANGES;
                    match ranges.last_mut() {
                        _ if start == end => {}
                        Some(last) if last.end == start => last.end = end,
                        _ if is_full => return ranges,
                        _ => ranges.push(start..end),
                    }
                }
            }
        }
        ranges
    }
}
