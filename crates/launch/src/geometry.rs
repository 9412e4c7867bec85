//! The shape of a launch.

use std::fmt;

use crate::MAX_GROUP_SIZE;

/// Sizes in work-items. Dimensions past `dimensions` have size 1 and offset 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Geometry {
    pub dimensions: u32,
    pub global: [u64; 3],
    pub local: [u32; 3],
    pub offset: [u64; 3],
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum InvalidGeometry {
    Dimensions,
    GroupSize,
    /// The group size does not divide the global size.
    Uneven,
    TooLarge,
}

impl fmt::Display for InvalidGeometry {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Dimensions => write!(f, "a launch that does not have 1, 2 or 3 dimensions"),
            Self::GroupSize => write!(f, "a group that does not have 1 to {MAX_GROUP_SIZE} work-items"),
            Self::Uneven => write!(f, "a global size that is no multiple of the group size"),
            Self::TooLarge => write!(f, "a launch whose ids do not fit in 63 bits"),
        }
    }
}

impl Geometry {
    /// The group size for a launch that leaves it to the device: the largest that divides `global`, first
    /// dimension first, up to the 256 work-items that GPU drivers commonly choose.
    pub fn default_local(global: [u64; 3]) -> [u32; 3] {
        let mut room = 256;
        global.map(|size| {
            let local = (1..=size.min(room.into()) as u32)
                .rev()
                .find(|&n| size.is_multiple_of(u64::from(n)))
                .unwrap_or(1);
            room /= local;
            local
        })
    }

    /// The other methods hold only for a geometry that passes.
    pub fn check(&self) -> Result<(), InvalidGeometry> {
        let items: u128 = self.local.iter().map(|&n| u128::from(n)).product();
        let fits = |n: Option<u64>| n.is_some_and(|n| n <= i64::MAX as u64);
        if !(1..=3).contains(&self.dimensions) {
            Err(InvalidGeometry::Dimensions)
        } else if items == 0 || items > MAX_GROUP_SIZE.into() {
            Err(InvalidGeometry::GroupSize)
        } else if (0..3).any(|d| !self.global[d].is_multiple_of(self.local[d].into())) {
            Err(InvalidGeometry::Uneven)
        } else if !fits(self.global.iter().try_fold(1u64, |all, &n| all.checked_mul(n)))
            || (0..3).any(|d| !fits(self.global[d].checked_add(self.offset[d])))
        {
            Err(InvalidGeometry::TooLarge)
        } else {
            Ok(())
        }
    }

    pub fn group_size(&self) -> u32 {
        self.local.iter().product()
    }

    /// The number of groups along each dimension.
    pub fn groups(&self) -> [u64; 3] {
        [0, 1, 2].map(|d| self.global[d] / u64::from(self.local[d]))
    }

    pub fn group_count(&self) -> u64 {
        self.groups().iter().product()
    }

    /// The id of the `index`th group; the first dimension counts fastest.
    pub fn group_id(&self, index: u64) -> [u64; 3] {
        unflatten(index, self.groups())
    }

    /// The local id of a group's `index`th work-item.
    pub fn local_id(&self, index: u32) -> [u64; 3] {
        unflatten(index.into(), self.local.map(u64::from))
    }

    pub fn global_id(&self, group: u64, item: u32) -> [u64; 3] {
        let (group, local) = (self.group_id(group), self.local_id(item));
        [0, 1, 2].map(|d| self.offset[d] + group[d] * u64::from(self.local[d]) + local[d])
    }
}

pub(crate) fn unflatten(index: u64, [x, y, _]: [u64; 3]) -> [u64; 3] {
    [index % x, index / x % y, index / x / y]
}
