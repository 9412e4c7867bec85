//! Vector clocks that share their structure.
//!
//! A lock that ten thousand work-items take has a clock of ten thousand entries, and each of them copies it.
//! So a clock is a tree that is never changed: a copy is free, and a join visits only the parts that differ.

use std::sync::Arc;

const BITS: u32 = 4;
const FAN: usize = 1 << BITS;

enum Node {
    Times([u64; FAN]),
    Branches([Option<Arc<Node>>; FAN]),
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
    Arc::new(Node::Branches(branches))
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
                Some(Node::Branches(branches)) => {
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

    pub fn join(&mut self, other: &Self) {
        let Some(theirs) = &other.root else { return };
        let Some(mine) = &self.root else { return self.clone_from(other) };
        let height = self.height.max(other.height);
        let grown = |root: &Arc<Node>, from| (from..height).fold(root.clone(), |child, _| above(child, 0));
        *self = Self { root: Some(join(&grown(mine, self.height), &grown(theirs, other.height))), height };
    }
}

/// Gives back one of the two wherever it has all that the other has, the second if both do. That is what
/// keeps clocks sharing.
fn join(a: &Arc<Node>, b: &Arc<Node>) -> Arc<Node> {
    if Arc::ptr_eq(a, b) {
        return b.clone();
    }
    let joined = match (&**a, &**b) {
        (Node::Times(a), Node::Times(b)) => Node::Times(std::array::from_fn(|i| a[i].max(b[i]))),
        (Node::Branches(a), Node::Branches(b)) => {
            Node::Branches(std::array::from_fn(|i| match (&a[i], &b[i]) {
                (Some(a), Some(b)) => Some(join(a, b)),
                (a, b) => a.clone().or_else(|| b.clone()),
            }))
        }
        _ => unreachable!("the trees have one height"),
    };
    let is_same = |node: &&Arc<Node>| match (&***node, &joined) {
        (Node::Times(a), Node::Times(b)) => a == b,
        (Node::Branches(a), Node::Branches(b)) => {
            a.iter().zip(b).all(|(a, b)| a.as_ref().map(Arc::as_ptr) == b.as_ref().map(Arc::as_ptr))
        }
        _ => false,
    };
    [b, a].into_iter().find(is_same).cloned().unwrap_or_else(|| Arc::new(joined))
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
