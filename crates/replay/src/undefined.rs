//! The bytes of one buffer that have not been given a value, as intervals. It takes memory in proportion to
//! what has happened to the buffer, and not to the size that a tape claims for it.

use std::collections::BTreeMap;
use std::ops::Range;
use std::rc::Rc;

use warptape_launch::Definedness;

/// Past this many intervals the whole buffer counts as defined.
const MAX_INTERVALS: usize = 1 << 20;

/// The intervals are disjoint, and keyed by their starts.
#[derive(Clone, Default)]
pub struct Undefined(BTreeMap<u64, Interval>);

#[derive(Clone)]
struct Interval {
    len: u64,
    /// What a launch left, from an offset; without it no bit is defined.
    bits: Option<(Rc<[u8]>, usize)>,
}

impl Interval {
    fn part(&self, range: Range<u64>) -> Self {
        let bits = self.bits.as_ref().map(|(bits, from)| (bits.clone(), from + range.start as usize));
        Self { len: range.end - range.start, bits }
    }
}

impl Undefined {
    pub fn all(len: u64) -> Self {
        Self((len > 0).then_some((0, Interval { len, bits: None })).into_iter().collect())
    }

    pub fn of(definedness: &Definedness) -> Self {
        let interval = |bits: &[u8]| (0, Interval { len: bits.len() as u64, bits: Some((bits.into(), 0)) });
        Self(definedness.bits().filter(|bits| !bits.is_empty()).map(interval).into_iter().collect())
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    fn touching(&self, range: Range<u64>) -> impl Iterator<Item = (u64, &Interval)> {
        let below = self.0.range(..range.end).rev().map(|(&start, interval)| (start, interval));
        below.take_while(move |(start, interval)| !range.is_empty() && start + interval.len > range.start)
    }

    /// The part in `range`, counted from its start.
    pub fn slice(&self, range: Range<u64>) -> Self {
        let clip = |(start, interval): (u64, &Interval)| {
            let (from, to) = (start.max(range.start), (start + interval.len).min(range.end));
            (from - range.start, interval.part(from - start..to - start))
        };
        Self(self.touching(range.clone()).map(clip).collect())
    }

    pub fn define(&mut self, range: Range<u64>) {
        let starts: Vec<_> = self.touching(range.clone()).map(|(start, _)| start).collect();
        for (start, interval) in
            starts.into_iter().filter_map(|at| self.0.remove_entry(&at)).collect::<Vec<_>>()
        {
            if start < range.start {
                self.0.insert(start, interval.part(0..range.start - start));
            }
            if start + interval.len > range.end {
                self.0.insert(range.end, interval.part(range.end - start..interval.len));
            }
        }
        if self.0.len() > MAX_INTERVALS {
            self.0.clear();
        }
    }

    /// Replaces `range` with `part`, which is no longer.
    pub fn paste(&mut self, range: Range<u64>, part: Self) {
        self.define(range.clone());
        self.0.extend(part.0.into_iter().map(|(start, interval)| (range.start + start, interval)));
    }

    /// `len` is at least the end of the last interval.
    pub fn definedness(&self, len: usize) -> Definedness {
        let mut definedness = Definedness::defined(len);
        for (&start, interval) in &self.0 {
            let range = start as usize..(start + interval.len) as usize;
            match &interval.bits {
                Some((bits, from)) => {
                    definedness.bits_mut()[range.clone()].copy_from_slice(&bits[*from..][..range.len()])
                }
                None => definedness.undefine(range),
            }
        }
        definedness
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_agrees_with_a_byte_for_each_byte() {
        const LEN: usize = 40;
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..300 {
            let (mut intervals, mut plain) = (Undefined::all(LEN as u64), vec![0; LEN]);
            for _ in 0..8 {
                let len = random.usize(..=12);
                let [from, to] = [(); 2].map(|()| random.usize(..=LEN - len)).map(|start| start..start + len);
                let wide = |range: &Range<usize>| range.start as u64..range.end as u64;
                match random.u8(..3) {
                    0 => {
                        intervals.define(wide(&to));
                        plain[to].fill(u8::MAX);
                    }
                    1 => {
                        intervals.paste(wide(&to), intervals.slice(wide(&from)));
                        plain.copy_within(from, to.start);
                    }
                    _ => {
                        let mut left = Definedness::undefined(len);
                        random.fill(left.bits_mut());
                        plain[to.clone()].copy_from_slice(left.bits_mut());
                        intervals.paste(wide(&to), Undefined::of(&left));
                    }
                }
                assert_eq!(intervals.definedness(LEN).bits_mut(), plain);
            }
        }
    }
}
