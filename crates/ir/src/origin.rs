//! Undefined bits, and where they came from.
//!
//! The `uninit` check gives each value a *poison* of its own width, with a bit set for each undefined bit,
//! and an `I64` *origin*, which means something only where the poison is not zero. The engine keeps both for
//! memory: a store, a fill and an atomic that writes define their bytes, a copy carries poison along, and
//! `Declare` and the start of a group undefine. [`Op::LoadPoison`](crate::Op::LoadPoison) and
//! [`Op::StorePoison`](crate::Op::StorePoison) move poison between memory and values.

use crate::{SiteId, SourceVarId};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Origin {
    /// The load at `site` found undefined bytes in the object with this token.
    Memory { object: u32, site: SiteId },
    /// A variable that was promoted to values, first used at `site`.
    Variable { var: Option<SourceVarId>, site: SiteId },
}

impl Origin {
    /// The bit of an origin that is set once something has been computed from the value, not just copied.
    /// Storing such a value to global memory is a fault.
    pub const COMPUTED: u64 = 1;
    const MEMORY: u64 = 1 << 63;

    pub fn read(object: u32, site: SiteId) -> Self {
        Self::Memory { object, site }
    }

    /// Never zero.
    pub fn bits(self) -> u64 {
        let (what, site) = match self {
            Self::Memory { object, site } => (Self::MEMORY | u64::from(object) << 32, site),
            Self::Variable { var, site } => (var.map_or(1, |var| u64::from(var.0) + 2) << 32, site),
        };
        what | u64::from(site.0 << 1)
    }

    pub fn from_bits(bits: u64) -> Self {
        let (what, site) = (((bits & !Self::MEMORY) >> 32) as u32, SiteId(bits as u32 >> 1));
        if bits & Self::MEMORY != 0 {
            Self::Memory { object: what, site }
        } else {
            Self::Variable { var: what.checked_sub(2).map(SourceVarId), site }
        }
    }
}
