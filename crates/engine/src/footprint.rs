//! The bytes of shared memory that a worker has touched in a round.
//!
//! If no worker touched a byte that another wrote, the round gave what running its batches in order gives.
//! Atomics that commute and whose result nobody takes are gathered apart and applied when the round ends,
//! so they count only against other kinds of access.

use warptape_ir::{Pure, Type, eval};

use crate::mask::Ones;
use crate::memory::{Memory, PAGE, PageBits, each_page, zeroed_tables};
use crate::plan::Plan;

pub struct Footprint {
    /// For each page of each written allocation, its position in `pages` plus one, or zero.
    tables: Vec<Vec<u32>>,
    pages: Vec<Page>,
}

struct Page {
    allocation: usize,
    number: usize,
    touched: PageBits,
    written: PageBits,
    deferred: Vec<Deferred>,
}

/// Updates of one kind to the cells of a page, each cell's combined into one.
struct Deferred {
    op: Pure,
    ty: Type,
    bits: PageBits,
    /// By offset over four.
    operands: Box<[u64; PAGE / 4]>,
}

/// Whether any number of these updates, in any order, equal one with their operands combined.
pub fn commutes(op: Pure) -> bool {
    use Pure::*;
    matches!(op, Add | And | Or | Xor | MinS | MinU | MaxS | MaxU)
}

impl Footprint {
    pub fn new(plan: &Plan) -> Self {
        Self { tables: zeroed_tables(plan, |_| PAGE), pages: Vec::new() }
    }

    pub fn pages(&self) -> usize {
        self.pages.len()
    }

    #[inline(always)]
    fn page(&mut self, allocation: usize, number: usize) -> &mut Page {
        if self.tables[allocation][number] == 0 {
            self.add_page(allocation, number);
        }
        &mut self.pages[self.tables[allocation][number] as usize - 1]
    }

    #[inline(never)]
    fn add_page(&mut self, allocation: usize, number: usize) {
        self.pages.push(Page {
            allocation,
            number,
            touched: PageBits::NONE,
            written: PageBits::NONE,
            deferred: Vec::new(),
        });
        self.tables[allocation][number] = self.pages.len() as u32;
    }

    #[inline(always)]
    pub fn mark(&mut self, allocation: usize, start: usize, end: usize, write: bool) {
        each_page(
            start,
            end,
            #[inline(always)]
            |number, from, to| {
                let page = self.page(allocation, number);
                page.touched.set(from, to);
                if write {
                    page.written.set(from, to);
                }
            },
        );
    }

    /// Notes an update of a cell whose offset is a multiple of its size.
    #[inline(always)]
    pub fn defer(
        &mut self,
        allocation: usize,
        offset: usize,
        (op, ty): (Pure, Type),
        operand: u64,
        combine: impl Fn(u64, u64) -> u64,
    ) {
        let (deferred, at) = (&mut self.page(allocation, offset / PAGE).deferred, offset % PAGE);
        let kind = deferred.iter().position(|kind| kind.ty == ty && kind.op == op).unwrap_or_else(|| {
            deferred.push(Deferred { op, ty, bits: PageBits::NONE, operands: Box::new([0; PAGE / 4]) });
            deferred.len() - 1
        });
        let Deferred { bits, operands, .. } = &mut deferred[kind];
        if bits.0[at / 64] >> (at % 64) & 1 == 0 {
            bits.set(at, at + ty.bytes() as usize);
            operands[at / 4] = operand;
        } else {
            operands[at / 4] = combine(operands[at / 4], operand);
        }
    }

    pub fn has_deferred(&self) -> bool {
        self.pages.iter().any(|page| !page.deferred.is_empty())
    }

    /// Whether the order of the workers' batches could have mattered.
    pub fn clash(all: &[&Self]) -> bool {
        all.iter().enumerate().any(|(worker, footprint)| {
            footprint.pages.iter().any(|page| {
                let theirs = |other: &&Self| other.tables[page.allocation][page.number].checked_sub(1);
                // The first worker that touched a page looks at it for all.
                let sharers =
                    all[worker..].iter().filter_map(|other| Some(&other.pages[theirs(other)? as usize]));
                all[..worker].iter().all(|other| theirs(other).is_none()) && Page::clash(sharers)
            })
        })
    }

    /// Applies the deferred updates, and starts afresh. No worker may be running.
    pub fn commit(&mut self, memory: &Memory) {
        for page in &self.pages {
            let (start, len) = memory.page(page.allocation, page.number);
            for Deferred { op, ty, bits, operands } in &page.deferred {
                // SAFETY: the page lies in its allocation, and nothing else uses it now.
                let bytes = unsafe { std::slice::from_raw_parts_mut(start, len) };
                let size = ty.bytes() as usize;
                let offsets = bits
                    .0
                    .iter()
                    .enumerate()
                    .flat_map(|(word, &bits)| Ones(bits).map(move |bit| word * 64 + bit));
                for at in offsets.step_by(size) {
                    let mut old = [0; 8];
                    old[..size].copy_from_slice(&bytes[at..at + size]);
                    let new = eval(*op, *ty, *ty, [u64::from_le_bytes(old), operands[at / 4], 0]);
                    bytes[at..at + size].copy_from_slice(&new.to_le_bytes()[..size]);
                }
            }
        }
        for page in self.pages.drain(..) {
            self.tables[page.allocation][page.number] = 0;
        }
    }
}

impl Page {
    fn clash<'p>(mut sharers: impl Iterator<Item = &'p Self> + Clone) -> bool {
        let kinds: Vec<_> = sharers.clone().flat_map(|page| &page.deferred).collect();
        if kinds.is_empty() && sharers.clone().nth(1).is_none() {
            return false;
        }
        let (mut touched, mut written) = (PageBits::NONE, PageBits::NONE);
        let plain = sharers.any(|page| {
            let clash = page.written.meets(&touched) || page.touched.meets(&written);
            touched.add(&page.touched);
            written.add(&page.written);
            clash
        });
        let differ = |a: &Deferred, b: &Deferred| (a.op, a.ty) != (b.op, b.ty) && a.bits.meets(&b.bits);
        plain || kinds.iter().any(|a| a.bits.meets(&touched) || kinds.iter().any(|b| differ(a, b)))
    }
}
