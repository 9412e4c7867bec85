//! Follows a run access by access. It costs nothing where there is no observer.

use warptape_ir::{Atomic, Order, Scope, SiteId, Spaces};

use crate::log::Item;
use crate::plan::ObjectId;

/// Memory that work-items share.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Region {
    /// That of the work-item's own group.
    Local,
    Allocation(usize),
}

/// One work-item's access, just before it is made. Faulty ones that are left out are not shown.
pub struct Touch<'a> {
    pub item: Item,
    pub site: SiteId,
    pub object: ObjectId,
    pub region: Region,
    /// From the start of the region.
    pub offset: usize,
    pub atomic: Option<Atomic>,
    /// What the bytes hold, and what it writes to them. A failed compare-and-exchange writes nothing.
    pub old: &'a [u8],
    pub new: Option<&'a [u8]>,
}

/// Calls come in the one order in which everything takes effect.
pub trait Observer: Send {
    /// Whether to show a plain access to these bytes of a region. It may be shown all the same, if another
    /// lane's is wanted. Atomics are always shown.
    fn watches(&mut self, region: Region, from: usize, to: usize) -> bool;
    fn access(&mut self, touch: &Touch);
    fn fence(&mut self, item: Item, order: Order, scope: Scope, spaces: Spaces);
    /// The group or sub-group whose first work-item this is has met.
    fn barrier(&mut self, first: Item, among: Scope, spaces: Spaces, site: SiteId);
    fn end_group(&mut self, group: u64);
}
