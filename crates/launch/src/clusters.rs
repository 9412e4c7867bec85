//! How a launch's groups form clusters: boxes of groups that run together, and reach each other's local memory.

use crate::geometry::unflatten;

/// The most groups in a cluster, as on NVIDIA's devices.
pub const MAX_CLUSTER_SIZE: u32 = 16;

/// Groups are named by their indices. In a launch without clusters, each is a cluster of its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Clusters {
    size: [u64; 3],
    groups: [u64; 3],
}

impl Clusters {
    /// Or what is wrong, which completes "a launch with ...".
    pub fn new(groups: [u64; 3], size: [u32; 3]) -> Result<Self, String> {
        let (size, [x, y, z]) = (size.map(u64::from), size);
        let members = size.iter().fold(1u64, |all, &along| all.saturating_mul(along));
        if !(1..=MAX_CLUSTER_SIZE.into()).contains(&members) {
            Err(format!("clusters of {members} blocks, where there can be 1 to {MAX_CLUSTER_SIZE}"))
        } else if (0..3).any(|d| !groups[d].is_multiple_of(size[d])) {
            Err(format!("a grid that is not made of whole clusters of ({x}, {y}, {z}) blocks"))
        } else {
            Ok(Self { size, groups })
        }
    }

    pub(crate) fn none(groups: [u64; 3]) -> Self {
        Self { size: [1; 3], groups }
    }

    /// The number of groups in each.
    #[inline]
    pub fn members(&self) -> u32 {
        self.size.iter().product::<u64>() as u32
    }

    fn grid(&self) -> [u64; 3] {
        [0, 1, 2].map(|d| self.groups[d] / self.size[d])
    }

    pub fn count(&self) -> u64 {
        self.grid().iter().product()
    }

    /// The index of the cluster that has this group; the first dimension counts fastest.
    #[inline]
    pub fn of(&self, group: u64) -> u64 {
        if self.size == [1; 3] {
            return group;
        }
        let id = unflatten(group, self.groups);
        flatten([0, 1, 2].map(|d| id[d] / self.size[d]), self.grid())
    }

    /// A group's place in its cluster, counted in the same way.
    #[inline]
    pub fn rank(&self, group: u64) -> u32 {
        if self.size == [1; 3] {
            return 0;
        }
        let id = unflatten(group, self.groups);
        flatten([0, 1, 2].map(|d| id[d] % self.size[d]), self.size) as u32
    }

    /// The group with this rank in a cluster.
    pub fn member(&self, cluster: u64, rank: u32) -> u64 {
        let (outer, inner) = (unflatten(cluster, self.grid()), unflatten(rank.into(), self.size));
        flatten([0, 1, 2].map(|d| outer[d] * self.size[d] + inner[d]), self.groups)
    }
}

fn flatten([x, y, z]: [u64; 3], sizes: [u64; 3]) -> u64 {
    x + sizes[0] * (y + sizes[1] * z)
}

#[test]
fn each_group_has_one_place() {
    let clusters = Clusters::new([4, 6, 4], [2, 3, 2]).unwrap();
    assert_eq!((clusters.count(), clusters.members()), (8, 12));
    assert_eq!([clusters.member(0, 2), clusters.member(1, 0), clusters.member(2, 1)], [4, 2, 13]);
    for group in 0..96 {
        assert_eq!(clusters.member(clusters.of(group), clusters.rank(group)), group);
    }
    assert!(Clusters::new([3, 1, 1], [2, 1, 1]).is_err() && Clusters::new([4, 1, 1], [0, 1, 1]).is_err());
}
