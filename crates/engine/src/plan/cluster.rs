//! The objects of a launch in clusters.
//!
//! A local variable is an object for each rank, one after another, and the cluster's local memory holds them all.
//! A token in a register always names that of the batch's own rank. So an access to another group's variable is
//! never plainly in bounds, and finds its object on the slow way.

use warptape_ir::{Dialect, Space};

use super::{Home, ObjectId, Plan};

impl Plan {
    /// The rank of the group that an object belongs to, if it is one of several.
    #[inline]
    pub fn rank_of(&self, id: ObjectId) -> Option<u32> {
        let object = self.object(id);
        let is_ranked = self.clusters.members() > 1 && matches!(object.home, Home::Local { .. });
        is_ranked.then_some(object.address as u32 >> Space::RANK_SHIFT)
    }

    /// The same variable as the group of this rank has it.
    #[inline]
    pub fn in_rank(&self, id: ObjectId, rank: u32) -> ObjectId {
        self.rank_of(id).map_or(id, |own| ObjectId(id.0 - own + rank))
    }

    /// The object that an access with this token is judged against.
    #[inline]
    pub fn resolve(&self, token: ObjectId, address: u64) -> ObjectId {
        // What was taken for a pointer may have been the offset, or lie outside what it points into.
        if token == ObjectId::NOWHERE && self.program.module.dialect == Dialect::Cuda {
            return self.lookup(address);
        }
        let Some(own) = self.rank_of(token) else { return token };
        let rank =
            Space::ranks_apart(address.wrapping_sub(self.object(token).address) as i64) + i64::from(own);
        if (0..self.clusters.members().into()).contains(&rank) {
            self.in_rank(token, rank as u32)
        } else {
            token
        }
    }
}
