//! The bytes of its buffers that a launch has touched, for the check of commands that run side by side.
//!
//! It is part of the log, so work that is taken back leaves nothing in it. It takes a bit for each byte of a
//! page that is touched.

use std::ops::Range;

use rustc_hash::FxHashMap;
use warptape_launch::{BufferView, Touched};

use crate::memory::{PAGE, PageBits, each_page};
use crate::screen::Use;
use crate::target::{Offsets, Target};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Kind {
    Read,
    Write,
    Atomic,
}

/// By allocation, kind of access and page.
#[derive(Clone, Default)]
pub struct Trace(FxHashMap<(usize, Kind, usize), Box<PageBits>>);

impl std::fmt::Debug for Trace {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(f, "Trace of {} pages", self.0.len())
    }
}

impl Trace {
    #[inline(never)]
    pub(crate) fn mark(&mut self, target: &Target, offsets: &Offsets, usage: Use) {
        let crate::plan::Home::Shared { allocation, start } = target.object.home else { return };
        let kind = match usage {
            Use::READ => Kind::Read,
            Use::WRITE => Kind::Write,
            _ => Kind::Atomic,
        };
        target.each_range(offsets, |from, to| {
            each_page(start + from, start + to, |page, from, to| {
                self.page((allocation, kind, page)).set(from, to)
            });
        });
    }

    #[inline(always)]
    fn page(&mut self, key: (usize, Kind, usize)) -> &mut PageBits {
        self.0.entry(key).or_insert_with(|| Box::new(PageBits::NONE))
    }

    pub(crate) fn absorb(&mut self, other: &Self) {
        other.0.iter().for_each(|(&key, bits)| self.page(key).add(bits));
    }

    /// What was done to the bytes of `view`, through whichever argument.
    pub fn within(&self, view: &BufferView) -> Touched {
        let [read, written, atomic] =
            [Kind::Read, Kind::Write, Kind::Atomic].map(|kind| self.ranges(view, kind));
        Touched { read, written, atomic }
    }

    fn ranges(&self, view: &BufferView, kind: Kind) -> Vec<Range<u64>> {
        let mut pages: Vec<_> =
            self.0.iter().filter(|(key, _)| (key.0, key.1) == (view.allocation, kind)).collect();
        pages.sort_unstable_by_key(|(key, _)| key.2);
        let mut ranges: Vec<Range<u64>> = Vec::new();
        for (key, bits) in pages {
            for (word, mut bits) in bits.0.into_iter().enumerate() {
                while bits != 0 {
                    let first = bits.trailing_zeros();
                    let start = (key.2 * PAGE + word * 64) as u64 + u64::from(first);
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
