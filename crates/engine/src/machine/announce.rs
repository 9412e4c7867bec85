//! Tells those who follow the run of an access that is about to be made.

use warptape_ir::{Atomic, SiteId};

use super::Machine;
use crate::memory::each_page;
use crate::observer::Touch;
use crate::plan::Home;
use crate::screen::Use;
use crate::target::Target;

impl Machine<'_> {
    /// To the journal, the footprint and the screen.
    #[inline(always)]
    pub(super) fn announce(&mut self, target: &Target, write: bool, usage: Use) {
        self.screen(target, usage);
        let Home::Shared { allocation, start } = target.object.home else { return };
        let journal = self.journal.filter(|_| write);
        let is_contested = self.plan.is_contested(allocation);
        if !(is_contested && self.footprint.is_some()
            || journal.is_some() && self.plan.is_written(allocation))
        {
            return;
        }
        self.isa.call(
            #[inline(always)]
            move || {
                target.each_range(
                    &self.scratch.offsets,
                    #[inline(always)]
                    |from, to| {
                        if let Some(journal) = journal {
                            each_page(start + from, start + to, |page, _, _| {
                                journal.protect(allocation, page, &mut self.saved, self.memory)
                            });
                        }
                        if let (true, Some(footprint)) = (is_contested, &mut self.footprint) {
                            footprint.mark(allocation, start + from, start + to, write);
                        }
                    },
                );
            },
        );
    }

    #[inline(always)]
    pub(super) fn screen(&mut self, target: &Target, usage: Use) {
        if self.plan.setup.traces {
            self.log.trace.mark(target, &self.scratch.offsets, usage);
        }
        if let Some(screen) = &mut self.screen
            && screen.covers(target.id)
        {
            self.isa.call(
                #[inline(always)]
                || screen.touch(target, &self.scratch.offsets, usage, &mut self.log.suspects),
            );
        }
    }

    /// Whether the observer wants the plain accesses to this target.
    #[inline(always)]
    pub(super) fn is_observed(&mut self, target: &Target) -> bool {
        self.shows_accesses() && self.ask_observer(target)
    }

    #[inline(always)]
    pub(super) fn shows_accesses(&self) -> bool {
        self.observer.as_ref().is_some_and(|observer| observer.follows_accesses())
    }

    #[cold]
    fn ask_observer(&mut self, target: &Target) -> bool {
        let (Some(observer), Some((region, start))) = (&mut self.observer, target.object.region()) else {
            return false;
        };
        let mut watched = false;
        target.each_range(&self.scratch.offsets, |from, to| {
            watched |= observer.watches(region, start + from, start + to)
        });
        watched
    }

    /// Shows the observer one lane's access. `new` is what it writes.
    pub(super) fn show(
        &mut self,
        target: &Target,
        lane: usize,
        site: SiteId,
        atomic: Option<Atomic>,
        new: Option<&[u8]>,
    ) {
        let Some((region, start)) = target.object.region() else { return };
        let (item, offset) = (self.item(lane), self.offset_of(target, lane));
        let first = self.start_of_object(target.object).wrapping_add(offset);
        let Some(observer) = &mut self.observer else { return };
        // SAFETY: the target's bytes lie within the object, and an observed run has one thread.
        let old = unsafe { std::slice::from_raw_parts(first, target.bytes) };
        observer.access(&Touch {
            item,
            site,
            object: target.id,
            region,
            offset: start + offset,
            atomic,
            old,
            new,
        });
    }
}
