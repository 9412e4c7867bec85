//! Marks: the shadows of the `nan` and `overflow` probes, which name the instruction that made a value what
//! it is. They go through local and private memory as the origins of computed poison do.

use warptape_ir::Pure::*;
use warptape_ir::*;

use super::weaver::Weaver;

/// An instruction that can make a NaN, or wrap.
#[derive(Clone, Copy, Debug)]
pub struct Maker {
    pub op: Pure,
    /// The types of its first operand and of its result.
    pub from: Type,
    pub to: Type,
    pub site: SiteId,
}

/// [`Origin::COMPUTED`], the number of a [`Maker`], and flags. Earlier makers have greater marks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Mark(pub u64);

impl Mark {
    /// The bits that name the maker.
    pub(super) const MAKER: u64 = (1 << 25) - 1;
    /// It has been through memory, which keeps no operands.
    pub(super) const STORED: u64 = 1 << 25;
    /// The maker's arithmetic was declared as signed.
    pub(super) const SIGNED: u64 = 1 << 60;
    /// The value is wrong if it is read as signed, and if it is read as unsigned.
    pub(super) const ABOVE: u64 = 1 << 61;
    pub(super) const BELOW: u64 = 1 << 62;

    /// Adds a maker to the list, and gives its mark.
    pub(super) fn of(makers: &mut Vec<Maker>, maker: Maker) -> u64 {
        makers.push(maker);
        Self::MAKER - 2 * (makers.len() as u64 - 1)
    }

    /// A position in [`Instrumented::makers`](crate::Instrumented::makers).
    pub fn maker(self) -> usize {
        (!self.0 & Self::MAKER) as usize / 2
    }

    /// Whether the operands that were reported with it are the maker's.
    pub fn has_operands(self) -> bool {
        self.0 & Self::STORED == 0
    }
}

impl<const N: usize> Weaver<'_, N> {
    /// The marks of `count` elements in memory. What was never written has an origin, but not a computed one.
    pub fn load_marks(&mut self, access: Access, at: Value, ty: Type, count: usize) -> Values {
        let elements = self.load_poison(access, at, ty, count);
        let mark = |[_, origin]: [Value; 2]| {
            let is_mark = self.convert(Trunc, origin, Type::I1);
            self.only_if(is_mark, origin)
        };
        elements.into_iter().map(mark).collect()
    }

    pub fn store_marks(&mut self, access: Access, at: Value, ty: Type, marks: &[Value]) {
        let element = |&mark: &Value| {
            let is_marked = self.is_nonzero(mark);
            [self.convert(SignExtend, is_marked, ty.as_int()), mark]
        };
        let elements: Vec<_> = marks.iter().map(element).collect();
        self.store_poison(access, at, &elements);
    }
}
