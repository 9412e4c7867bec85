//! Folds a sequence into nested loops, the shortest bodies first.
//!
//! Items match if they have one shape, whatever their details; so do loops, whatever their counts. A repeat of
//! `period` items covers a multiple of `period`, so only those places are tried, and a sweep over all periods
//! takes time n log n.

use std::hash::BuildHasher;

use rustc_hash::{FxBuildHasher, FxHashMap};

const MAX_PERIOD: usize = 4096;
/// A fold can bring shorter repeats to light, so the sweep starts again; but not without end.
const MAX_RESTARTS: usize = 200;

pub struct Item {
    /// Even for a leaf, and odd for a loop.
    shape: u64,
    detail: u64,
    /// The positions of its first and last leaves.
    pub first: usize,
    pub last: usize,
    pub repeat: Option<Box<Repeat>>,
}

pub struct Repeat {
    pub count: u64,
    /// Some turn differs from the first in its details.
    pub varies: bool,
    /// The first turn.
    pub body: Vec<Item>,
}

/// A position, then a shape, which is a small number, and a hash of the details.
pub type Leaf = (usize, (u64, u64));

pub fn fold(leaves: impl Iterator<Item = Leaf>, enabled: bool) -> Vec<Item> {
    let leaf = |(at, (shape, detail))| Item { shape: 2 * shape, detail, first: at, last: at, repeat: None };
    let mut items: Vec<Item> = leaves.map(leaf).collect();
    let mut shapes = FxHashMap::default();
    let (mut period, mut restarts) = (1, 0);
    while enabled && period <= MAX_PERIOD.min(items.len() / 2) {
        let runs = runs(&items, period);
        if !runs.is_empty() {
            items = replace(items, period, &runs, &mut shapes);
            restarts += 1;
        }
        period = if runs.is_empty() || restarts > MAX_RESTARTS { period + 1 } else { 1 };
    }
    items
}

/// The start of each run, and its number of turns.
fn runs(items: &[Item], period: usize) -> Vec<(usize, usize)> {
    let repeats = |at: usize| items.get(at + period).is_some_and(|later| later.shape == items[at].shape);
    let (mut found, mut free, mut probe) = (Vec::new(), 0, 0);
    while probe + period < items.len() {
        let end = (probe..).find(|&at| !repeats(at)).unwrap_or(probe);
        if end > probe {
            let start = (free..probe).rfind(|&at| !repeats(at)).map_or(free, |at| at + 1);
            let turns = (end - start) / period + 1;
            if turns > 1 {
                found.push((start, turns));
                free = start + turns * period;
            }
        }
        probe = (probe + period).max(free);
    }
    found
}

fn replace(
    items: Vec<Item>,
    period: usize,
    runs: &[(usize, usize)],
    shapes: &mut FxHashMap<Vec<u64>, u64>,
) -> Vec<Item> {
    let mut items = items.into_iter();
    let (mut folded, mut at) = (Vec::new(), 0);
    for &(start, turns) in runs {
        folded.extend(items.by_ref().take(start - at));
        let body: Vec<Item> = items.by_ref().take(period).collect();
        let (mut varies, mut last) = (false, 0);
        for (item, same) in items.by_ref().take((turns - 1) * period).zip(body.iter().cycle()) {
            (varies, last) = (varies || item.detail != same.detail, item.last);
        }
        let next = 2 * shapes.len() as u64 + 1;
        let shape = *shapes.entry(body.iter().map(|item| item.shape).collect()).or_insert(next);
        let detail =
            FxBuildHasher.hash_one((turns, varies, body.iter().map(|item| item.detail).collect::<Vec<_>>()));
        let first = body[0].first;
        folded.push(Item {
            shape,
            detail,
            first,
            last,
            repeat: Some(Box::new(Repeat { count: turns as u64, varies, body })),
        });
        at = start + turns * period;
    }
    folded.extend(items);
    folded
}

#[cfg(test)]
mod tests {
    use super::*;

    fn spell(text: &[u8], items: &[Item]) -> String {
        let one = |item: &Item| match &item.repeat {
            Some(it) => {
                format!("{}{}({})", it.count, if it.varies { "~" } else { "" }, spell(text, &it.body))
            }
            None => char::from(text[item.first]).into(),
        };
        items.iter().map(one).collect()
    }

    /// A letter's case is its detail.
    fn folded(text: &str) -> String {
        let leaves = text.bytes().map(|it| (u64::from(it.to_ascii_lowercase()), u64::from(it)));
        spell(text.as_bytes(), &fold(leaves.enumerate(), true))
    }

    #[test]
    fn loops_nest_and_keep_what_is_around_them() {
        assert_eq!(folded("xabbbcabbbcy"), "x2(a3(b)c)y");
        assert_eq!(folded("abcabcab"), "2(abc)ab");
        assert_eq!(folded("abcd"), "abcd");
        assert_eq!(folded(&("x".to_owned() + &"abc".repeat(7)).repeat(9)), "9(x7(abc))");
    }

    #[test]
    fn turns_that_differ_in_detail_or_count_are_marked() {
        assert_eq!(folded("abaBab"), "3~(ab)");
        assert_eq!(folded("abbabbb"), "2~(a2(b))");
    }

    #[test]
    fn no_leaf_is_lost_or_taken_twice() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..300 {
            let leaves: Vec<_> = (0..random.usize(..200)).map(|_| (random.u64(..3), 0)).collect();
            let mut next = 0;
            for item in fold(leaves.iter().copied().enumerate(), true) {
                assert_eq!(item.first, next);
                next = item.last + 1;
            }
            assert_eq!(next, leaves.len());
        }
    }
}
