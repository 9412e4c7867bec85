//! What a kernel and its launches say of clusters.

use warptape_calls::cuda::{INVALID_CLUSTER_SIZE, INVALID_VALUE, NOT_PERMITTED};
use warptape_launch::MAX_CLUSTER_SIZE;

use super::launch::Configuration;
use super::module::Function;
use super::{Result, properties, refuse, require};

/// Larger clusters have to be allowed for each kernel.
const PORTABLE_SIZE: u32 = 8;

/// A kernel's attributes that the program has set.
#[derive(Clone, Copy, Default)]
pub struct Choices {
    size: [u32; 3],
    allows_large: bool,
    policy: i32,
}

impl Function {
    /// By `CUfunction_attribute`, from 10 to 15.
    pub fn cluster_attribute(&self, which: u32) -> i32 {
        let (rules, Choices { size, allows_large, policy }) = (self.info.clusters, self.clusters);
        match which {
            10 => rules.is_explicit.into(),
            11..=13 => rules.required.unwrap_or(size)[which as usize - 11] as i32,
            14 => allows_large.into(),
            _ => policy,
        }
    }

    pub fn set_cluster_attribute(&mut self, which: u32, value: i32) -> Result {
        match (which, value) {
            (11..=13, _) if self.info.clusters.required.is_some() => return Err(NOT_PERMITTED),
            (11..=13, 0..) => self.clusters.size[which as usize - 11] = value as u32,
            (14, _) => self.clusters.allows_large = value != 0,
            (15, 0..=2) => self.clusters.policy = value,
            _ => return Err(INVALID_VALUE),
        }
        Ok(())
    }

    fn largest_cluster(&self) -> u32 {
        let allowed = if self.clusters.allows_large { MAX_CLUSTER_SIZE } else { PORTABLE_SIZE };
        allowed.min(self.info.clusters.most.unwrap_or(allowed))
    }

    /// The clusters of a launch, wherever their size comes from.
    pub fn clusters_of(&self, configuration: &Configuration) -> Result<Option<[u32; 3]>> {
        let mut rules = self.info.clusters;
        if rules.counts_clusters {
            return Err(refuse("a kernel whose grid counts clusters (`.blocksareclusters`)"));
        }
        rules.required = rules.required.or(Some(self.clusters.size).filter(|&size| size != [0; 3]));
        rules.most = Some(self.largest_cluster());
        rules.apply(configuration.grid, configuration.cluster).map_err(|_| INVALID_CLUSTER_SIZE)
    }

    /// How many blocks of a launch the whole device holds.
    fn resident_blocks(&self, Configuration { block, shared, .. }: Configuration) -> Result<u64> {
        let threads = block.iter().fold(1u64, |all, &size| all.saturating_mul(size.into()));
        require(threads > 0, INVALID_VALUE)?;
        Ok(self.occupancy(threads, shared) * properties::MULTIPROCESSORS)
    }

    pub fn active_clusters(&self, configuration: Configuration) -> Result<i32> {
        let Some(size) = self.clusters_of(&configuration)? else { return Ok(0) };
        let blocks = self.resident_blocks(configuration)?;
        // A launch of any size that is allowed works, so there is room for one.
        Ok((blocks / u64::from(size.iter().product::<u32>())).max(blocks.min(1)) as i32)
    }

    /// As on Hopper, a size that the launch asks for must be valid, and one that the kernel requires is no limit.
    pub fn potential_cluster_size(&self, configuration: Configuration) -> Result<i32> {
        if configuration.cluster.is_some() {
            self.clusters_of(&configuration)?;
        }
        Ok(if self.resident_blocks(configuration)? == 0 { 0 } else { self.largest_cluster() as i32 })
    }
}
