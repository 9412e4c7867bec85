//! Vector clocks that share their structure.
//!
//! A lock that ten thousand work-items take has a clock of ten thousand entries, and each of them copies it.
//! So a clock is a tree that is never changed: a copy is free, and a join visits only the parts that differ.
//! After a barrier over all groups every part differs, in the same way for all who join. So a branch
//! remembers a few nodes that it has been found to cover.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

const BITS: u32 = 4;
const FAN: usize = 1 << BITS;

enum Node {
    Times([u64; FAN]),
    Branches([Option<Arc<Node>>; FAN], Memo),
}

/// It saves time and changes no result.
struct Memo {
    id: u64,
    /// The ids of branches that have nothing which this one lacks, the latest first.
    covered: [AtomicU64; 3],
}

impl Memo {
    fn new() -> Self {
        static NEXT: AtomicU64 = AtomicU64::new(1);
        Self { id: NEXT.fetch_add(1, Relaxed), covered: Default::default() }
    }

    fn covers(&self, other: &Self) -> bool {
        self.covered.iter().any(|id| id.load(Relaxed) == other.id)
    }

    fn note(&self, covered: &Self) {
        self.covered.iter().fold(covered.id, |id, slot| slot.swap(id, Relaxed));
    }
}

/// A time for each key; zero at first.
#[derive(Clone, Default)]
pub struct Clock {
    root: Option<Arc<Node>>,
    /// The levels of branches above the times.
    height: u32,
}

fn digit(key: u64, height: u32) -> usize {
    (key >> (BITS * height)) as usize % FAN
}

fn height_for(key: u64) -> u32 {
    key.checked_ilog2().unwrap_or(0) / BITS
}

/// A branch with one child.
fn above(child: Arc<Node>, digit: usize) -> Arc<Node> {
    let mut branches = <[_; FAN]>::default();
    branches[digit] = Some(child);
    Arc::new(Node::Branches(branches, Memo::new()))
}

fn grown(root: &Arc<Node>, from: u32, to: u32) -> Arc<Node> {
    (from..to).fold(root.clone(), |child, _| above(child, 0))
}

impl Clock {
    pub fn is_empty(&self) -> bool {
        self.root.is_none()
    }

    pub fn get(&self, key: u64) -> u64 {
        let (mut node, mut height) =
            (self.root.as_deref().filter(|_| height_for(key) <= self.height), self.height);
        loop {
            match node {
                None => return 0,
                Some(Node::Times(times)) => return times[digit(key, 0)],
                Some(Node::Branches(branches, _)) => {
                    (node, height) = (branches[digit(key, height)].as_deref(), height - 1)
                }
            }
        }
    }

    pub fn raise(&mut self, key: u64, time: u64) {
        if self.get(key) < time {
            let (height, mut times) = (height_for(key), [0; FAN]);
            times[digit(key, 0)] = time;
            let root = (1..=height)
                .fold(Arc::new(Node::Times(times)), |child, level| above(child, digit(key, level)));
            self.join(&Self { root: Some(root), height });
        }
    }

    /// Whether it has all that `other` has.
    pub fn covers(&self, other: &Self) -> bool {
        let (Some(mine), Some(theirs)) = (&self.root, &other.root) else { return other.is_empty() };
        other.height <= self.height && covers(mine, &grown(theirs, other.height, self.height))
    }

    pub fn join(&mut self, other: &Self) {
        let Some(theirs) = &other.root else { return };
        let Some(mine) = &self.root else { return self.clone_from(other) };
        if Arc::ptr_eq(mine, theirs) {
            return;
        }
        let height = self.height.max(other.height);
        let root = join(&grown(mine, self.height, height), &grown(theirs, other.height, height));
        *self = Self { root: Some(root), height };
    }
}

fn covers(a: &Arc<Node>, b: &Arc<Node>) -> bool {
    match (&**a, &**b) {
        _ if Arc::ptr_eq(a, b) => true,
        (Node::Times(a), Node::Times(b)) => a.iter().zip(b).all(|(a, b)| a >= b),
        (Node::Branches(_, memo_a), Node::Branches(_, memo_b)) if memo_a.covers(memo_b) => true,
        (Node::Branches(of_a, memo_a), Node::Branches(of_b, memo_b)) => {
            let has_all = of_a.iter().zip(of_b).all(|children| match children {
                (Some(a), Some(b)) => covers(a, b),
                (_, b) => b.is_none(),
            });
            if has_all {
                memo_a.note(memo_b);
            }
            has_all
        }
        _ => unreachable!("the trees have one height"),
    }
}

/// Gives back one of the two wherever it has all that the other has, the second if both do. That is what
/// keeps clocks sharing.
fn join(a: &Arc<Node>, b: &Arc<Node>) -> Arc<Node> {
    if Arc::ptr_eq(a, b) {
        return b.clone();
    }
    match (&**a, &**b) {
        (Node::Times(of_a), Node::Times(of_b)) => match std::array::from_fn(|i| of_a[i].max(of_b[i])) {
            times if times == *of_b => b.clone(),
            times if times == *of_a => a.clone(),
            times => Arc::new(Node::Times(times)),
        },
        (Node::Branches(_, memo_a), Node::Branches(_, memo_b)) if memo_b.covers(memo_a) => b.clone(),
        (Node::Branches(_, memo_a), Node::Branches(_, memo_b)) if memo_a.covers(memo_b) => a.clone(),
        (Node::Branches(of_a, memo_a), Node::Branches(of_b, memo_b)) => {
            let address = |child: &Option<Arc<Node>>| child.as_ref().map(Arc::as_ptr);
            // Only the children that differ are joined, so that the others' counts are left alone.
            let joined: [_; FAN] = std::array::from_fn(|i| match (&of_a[i], &of_b[i]) {
                (Some(a), Some(b)) if !Arc::ptr_eq(a, b) => Some(join(a, b)),
                _ => None,
            });
            let child =
                |i: usize| [&joined[i], &of_b[i]].into_iter().find(|one| one.is_some()).unwrap_or(&of_a[i]);
            let is_same = |children: &[_; FAN]| (0..FAN).all(|i| address(child(i)) == address(&children[i]));
            if is_same(of_b) {
                memo_b.note(memo_a);
                b.clone()
            } else if is_same(of_a) {
                memo_a.note(memo_b);
                a.clone()
            } else {
                let memo = Memo::new();
                memo.note(memo_a);
                memo.note(memo_b);
                Arc::new(Node::Branches(std::array::from_fn(|i| child(i).clone()), memo))
            }
        }
        _ => unreachable!("the trees have one height"),
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use super::Clock;

    #[test]
    fn clocks_behave_like_maps() {
        let mut random = fastrand::Rng::with_seed(3);
        let keys: Vec<u64> = (0..60).map(|_| random.u64(..) >> random.u32(..64)).collect();
        let mut clocks = vec![(Clock::default(), BTreeMap::<u64, u64>::new()); 6];
        for _ in 0..3000 {
            let (target, mut other) = (random.usize(..6), clocks[random.usize(..6)].clone());
            let (clock, map) = &mut clocks[target];
            let covers = other.1.iter().all(|(key, time)| map.get(key).unwrap_or(&0) >= time);
            assert_eq!(clock.covers(&other.0), covers);
            match random.u8(..20) {
                0 => (*clock, *map, other.1) = Default::default(),
                1..6 => clock.join(&other.0),
                _ => {
                    other.1 = [(keys[random.usize(..60)], random.u64(..100))].into();
                    other.1.iter().for_each(|(&key, &time)| clock.raise(key, time));
                }
            }
            for (key, time) in other.1 {
                map.insert(key, time.max(map.get(&key).copied().unwrap_or(0)));
            }
            assert!(keys.iter().all(|key| clock.get(*key) == map.get(key).copied().unwrap_or(0)));
        }
    }
}
