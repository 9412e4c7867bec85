//! Undefined bits, and where they came from.
//!
//! The `uninit` check gives each value a *poison* of its own width, with a bit set for each undefined bit,
//! and an `I64` *origin*, which is above [`Origin::COMPUTED`] exactly where the poison is not zero. The engine
//! keeps both for memory: a store, a fill and an atomic that writes define their bytes, a copy carries poison
//! along, and `Declare` and the start of a group undefine. [`Op::LoadPoison`](crate::Op::LoadPoison) and
//! [`Op::StorePoison`](crate::Op::StorePoison) move poison between memory and values.

use crate::{SiteId, SourceVarId};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Origin {
    pub holder: Holder,
    /// The load that found the undefined bits. A variable that is no array has none.
    pub load: Option<SiteId>,
    /// The element that they lie in. Only the first four million can be named.
    pub index: Option<u64>,
}

/// What was never written.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Holder {
    /// By its token.
    Object(u32),
    /// A variable that was promoted to values, if it has a name.
    Variable(Option<SourceVarId>),
}

/// Bits of an origin that hold a number plus one, or zero if there is none or it does not fit.
struct Field {
    shift: u32,
    width: u32,
}

const LOAD: Field = Field { shift: 1, width: 24 };
const HOLDER: Field = Field { shift: 25, width: 16 };
const INDEX: Field = Field { shift: 41, width: 22 };
const IN_MEMORY: u64 = 1 << 63;

impl Field {
    const fn mask(&self) -> u64 {
        ((1 << self.width) - 1) << self.shift
    }

    fn pack(&self, number: Option<u64>) -> u64 {
        number.filter(|&number| number < self.mask() >> self.shift).map_or(0, |number| number + 1)
            << self.shift
    }

    fn unpack(&self, bits: u64) -> Option<u64> {
        ((bits & self.mask()) >> self.shift).checked_sub(1)
    }
}

impl Origin {
    /// The bit of an origin that is set once something has been computed from the value, not just copied.
    /// Storing such a value to global memory is a fault.
    pub const COMPUTED: u64 = 1;
    /// The bits that tell one fault from another: all but the index.
    pub const KEY: u64 = !INDEX.mask();

    /// Always above [`Self::COMPUTED`].
    pub fn bits(self) -> u64 {
        let holder = match self.holder {
            Holder::Object(token) => IN_MEMORY | HOLDER.pack(Some(token.into())),
            Holder::Variable(var) => {
                HOLDER.pack(var.map(|var| u64::from(var.0) + 1)).max(HOLDER.pack(Some(0)))
            }
        };
        holder | LOAD.pack(self.load.map(|site| site.0.into())) | INDEX.pack(self.index)
    }

    pub fn from_bits(bits: u64) -> Self {
        let number = HOLDER.unpack(bits).unwrap_or(0) as u32;
        let holder = if bits & IN_MEMORY != 0 {
            Holder::Object(number)
        } else {
            Holder::Variable(number.checked_sub(1).map(SourceVarId))
        };
        Self { holder, load: LOAD.unpack(bits).map(|site| SiteId(site as u32)), index: INDEX.unpack(bits) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_origin_keeps_what_fits_and_never_names_something_else() {
        let variable = |number| Holder::Variable(Some(SourceVarId(number)));
        let bare = Origin { holder: Holder::Variable(None), load: None, index: None };
        for holder in [Holder::Object(0), Holder::Object(65_534), bare.holder, variable(0), variable(65_533)]
        {
            for (load, index) in
                [(None, None), (Some(SiteId(0)), Some(0)), (Some(SiteId(9)), Some(4_000_000))]
            {
                let origin = Origin { holder, load, index };
                assert!(origin.bits() > Origin::COMPUTED);
                assert_eq!(Origin::from_bits(origin.bits() | Origin::COMPUTED), origin);
            }
        }
        let huge = Origin { holder: variable(65_534), load: Some(SiteId(1 << 24)), index: Some(u64::MAX) };
        assert_eq!(Origin::from_bits(huge.bits()), bare);
    }
}
