//! Follows a run access by access. It costs nothing where there is no observer.

use std::ops::ControlFlow;

use warptape_ir::{Atomic, Flight, Order, Scope, SiteId, Spaces};

use crate::log::Item;
use crate::machine::View;
use crate::plan::ObjectId;

/// Memory that work-items share.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Region {
    /// That of the work-item's own cluster, which without clusters is its group.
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
    /// Whether to show it any access at all. If not, memory is as fast as with no observer.
    fn follows_accesses(&self) -> bool {
        true
    }
    /// Whether to show a plain access to these bytes of a region. It may be shown all the same, if another
    /// lane's is wanted. Atomics are always shown.
    fn watches(&mut self, _region: Region, _from: usize, _to: usize) -> bool {
        false
    }
    fn access(&mut self, _touch: &Touch) {}
    fn fence(&mut self, _item: Item, _order: Order, _scope: Scope, _spaces: Spaces) {}
    fn flight(&mut self, _item: Item, _flight: Flight, _operand: u64, _site: SiteId) {}
    /// The group or sub-group whose first work-item this is has met.
    fn barrier(&mut self, _first: Item, _among: Scope, _spaces: Spaces, _site: SiteId) {}
    /// A work-item has come to a gate of its group: a named barrier, or a meeting of a part of a sub-group.
    fn arrive(&mut self, _item: Item, _gate: u32) {}
    /// The gate opens, and what `waiters` do next follows all arrivals since it last did.
    fn open(&mut self, _group: u64, _gate: u32, _waiters: &[Item]) {}
    /// A work-item has arrived at its cluster's barrier.
    fn arrive_in_cluster(&mut self, _item: Item, _releases: bool) {}
    /// The barrier of this group's cluster opens.
    fn open_cluster(&mut self, _group: u64) {}
    /// A work-item has waited for that.
    fn pass_cluster(&mut self, _item: Item) {}
    /// These bytes of an allocation have become a new block of the heap.
    fn renew(&mut self, _allocation: usize, _from: usize, _to: usize) {}
    /// The groups of a cluster end together.
    fn end_group(&mut self, _group: u64) {}
    /// Work-items have come to an [`Op::Hook`](warptape_ir::Op::Hook). A break pauses the run just after it.
    fn hook(&mut self, _id: u32, _view: &mut View) -> ControlFlow<()> {
        ControlFlow::Continue(())
    }
}
