//! A cluster's asynchronous accesses to local memory that nobody has waited for yet; see [`Flight`].

use std::collections::VecDeque;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use warptape_engine::Item;
use warptape_ir::{Flight, Queue, SiteId};

use super::detector::{Manner, Record};

/// An access to one word.
#[derive(Clone, Copy)]
pub struct Pending {
    batch: u64,
    pub manner: Manner,
    pub record: Record,
}

/// The numbers of a work-item's batches in one queue.
#[derive(Default)]
struct Backlog {
    /// Those of each commit.
    committed: VecDeque<Vec<u64>>,
    /// Those since the last commit, of which the last may still be open.
    uncommitted: Vec<u64>,
    open: Option<u64>,
}

#[derive(Default)]
struct Batch {
    words: Vec<usize>,
    /// A signal orders it from where it was issued, even if its work-item waits for it later.
    is_tied: bool,
}

#[derive(Default)]
pub struct Flights {
    words: Vec<SmallVec<[Pending; 1]>>,
    /// Those that are under way.
    batches: FxHashMap<u64, Batch>,
    next: u64,
    backlogs: FxHashMap<(Item, Queue), Backlog>,
    /// By work-item: the site whose accesses are asynchronous, and the batch that they join.
    issuing: FxHashMap<Item, (SiteId, u64)>,
    /// The batches that each signal ends.
    tied: FxHashMap<u64, Vec<u64>>,
}

impl Flights {
    pub fn on(&self, word: usize) -> &[Pending] {
        self.words.get(word).map_or(&[], |pending| pending)
    }

    /// Keeps an access, if it is asynchronous.
    pub fn note(&mut self, word: usize, manner: Manner, record: Record) {
        let issuing = self.issuing.get(&record.item);
        let Some(&(_, batch)) = issuing.filter(|it| it.0 == manner.site && manner.atomic.is_none()) else {
            return;
        };
        self.words.resize_with(self.words.len().max(word + 1), SmallVec::new);
        // A later access stands for an earlier one like it, or a loop that never waits would fill memory.
        let is_alike = |other: &&mut Pending| other.manner == manner && other.record.item == record.item;
        match self.words[word].iter_mut().find(is_alike) {
            Some(other) if other.batch == batch => return,
            Some(other) => *other = Pending { batch, manner, record },
            None => self.words[word].push(Pending { batch, manner, record }),
        }
        self.batches.entry(batch).or_default().words.push(word);
    }

    /// Gives the accesses that `item` has now waited for, with their words. They count as made by it, now.
    pub fn follow(
        &mut self,
        item: Item,
        flight: Flight,
        operand: u64,
        site: SiteId,
    ) -> Vec<(usize, Pending)> {
        self.next += 1;
        let (fresh, mut landed) = (self.next, Vec::new());
        match flight {
            Flight::Issue(queue) => {
                let backlog = self.backlogs.entry((item, queue)).or_default();
                let batch = *backlog.open.get_or_insert(fresh);
                backlog.uncommitted.extend((batch == fresh).then_some(batch));
                self.issuing.insert(item, (site, batch));
            }
            Flight::IssueTied => {
                self.tied.entry(operand).or_default().push(fresh);
                self.issuing.insert(item, (site, fresh));
            }
            Flight::Commit(queue) => {
                let backlog = self.backlogs.entry((item, queue)).or_default();
                backlog.committed.push_back(std::mem::take(&mut backlog.uncommitted));
                backlog.open = None;
            }
            Flight::Wait(queue) => {
                let committed = &mut self.backlogs.entry((item, queue)).or_default().committed;
                let count = committed.len().saturating_sub(operand as usize);
                let due: Vec<_> = committed.drain(..count).flatten().collect();
                due.into_iter().for_each(|batch| self.land(batch, &mut landed));
            }
            Flight::Tie(queue) => {
                let Backlog { committed, uncommitted, open } =
                    self.backlogs.entry((item, queue)).or_default();
                *open = None;
                let tied = self.tied.entry(operand).or_default();
                for batches in committed.iter_mut().chain([uncommitted]) {
                    batches.retain(|batch| self.batches.get_mut(batch).map(|it| it.is_tied = true).is_some());
                    tied.extend_from_slice(batches);
                }
            }
            // The release and the acquire that go with a signal order its accesses, from where they were issued.
            Flight::Signal => {
                let due = self.tied.remove(&operand).unwrap_or_default();
                due.into_iter().for_each(|batch| self.land(batch, &mut Vec::new()));
            }
        }
        landed
    }

    fn land(&mut self, batch: u64, landed: &mut Vec<(usize, Pending)>) {
        let Batch { words, is_tied } = self.batches.remove(&batch).unwrap_or_default();
        for word in words {
            self.words[word].retain(|pending| {
                landed.extend((pending.batch == batch && !is_tied).then_some((word, *pending)));
                pending.batch != batch
            });
        }
    }
}
