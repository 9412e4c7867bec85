//! Which commands have not been shown to be complete. A command that is complete shows the same of all that it
//! had to wait for: its wait list, and what the order of its queue puts before it.

use std::collections::BTreeMap;

use rustc_hash::{FxHashMap, FxHashSet};
use warptape_calls::{Action, Command, EventId, LaunchId, QueueId, StreamKind};

#[derive(Default)]
pub struct Queues {
    /// By queue, then by event.
    pending: BTreeMap<(QueueId, u64), Pending>,
    queue_of: FxHashMap<u64, QueueId>,
    out_of_order: FxHashSet<QueueId>,
    last_barrier: FxHashMap<QueueId, u64>,
    streams: FxHashMap<QueueId, StreamKind>,
    /// User events that have not been set, and the first queue that has touched a buffer meanwhile.
    unset: FxHashSet<EventId>,
    busy_meanwhile: Option<QueueId>,
}

struct Pending {
    waits: Vec<u64>,
    /// It waits for all the earlier commands of its queue.
    follows_all: bool,
    enqueued: u64,
    launch: Option<LaunchId>,
}

impl Queues {
    pub fn set_order(&mut self, queue: QueueId, out_of_order: bool) {
        match out_of_order {
            true => self.out_of_order.insert(queue),
            false => self.out_of_order.remove(&queue),
        };
    }

    pub fn set_kind(&mut self, queue: QueueId, kind: StreamKind) {
        self.streams.insert(queue, kind);
    }

    pub fn create_user_event(&mut self, event: EventId) {
        self.unset.insert(event);
    }

    pub fn set_user_event(&mut self, event: EventId) {
        self.unset.remove(&event);
        self.busy_meanwhile.take_if(|_| self.unset.is_empty());
    }

    /// Tells of a command on buffers. False if it could overtake one that a user event holds back.
    pub fn keeps_call_order(&mut self, queue: QueueId) -> bool {
        self.unset.is_empty()
            || *self.busy_meanwhile.get_or_insert(queue) == queue && !self.out_of_order.contains(&queue)
    }

    /// The last command that is pending on each stream that is `wanted`.
    pub fn tails(&self, wanted: impl Fn(StreamKind) -> bool) -> Vec<u64> {
        let last_before = |end| self.pending.range(..end).next_back().map(|(&key, _)| key);
        let tails = std::iter::successors(last_before((QueueId(u64::MAX), u64::MAX)), |tail| {
            last_before((tail.0, 0))
        });
        let tails = tails.filter(|(queue, _)| self.streams.get(queue).is_some_and(|&kind| wanted(kind)));
        let mut events: Vec<_> = tails.map(|tail| tail.1).collect();
        events.sort_unstable();
        events
    }

    /// The commands of other streams that a stream waits for without being told to.
    fn implied(&self, queue: QueueId) -> Vec<u64> {
        match self.streams.get(&queue) {
            Some(StreamKind::Legacy) => self.tails(|kind| kind == StreamKind::Blocking),
            Some(StreamKind::Blocking) => self.tails(|kind| kind == StreamKind::Legacy),
            _ => Vec::new(),
        }
    }

    pub fn enqueue(&mut self, command: &Command, event: &crate::event::Event) {
        let queue = command.queue;
        let gathers = matches!(command.action, Action::Marker | Action::Barrier) && command.wait.is_empty();
        let pending = Pending {
            waits: event
                .waits
                .iter()
                .chain(self.last_barrier.get(&queue))
                .copied()
                .chain(self.implied(queue))
                .collect(),
            follows_all: gathers || !self.out_of_order.contains(&queue),
            enqueued: event.returned,
            launch: event.launch,
        };
        if command.action == Action::Barrier {
            self.last_barrier.insert(queue, event.number);
        }
        self.pending.insert((queue, event.number), pending);
        self.queue_of.insert(event.number, queue);
    }

    /// The commands that finishing a queue at `time` waits for, without those that the last one implies.
    pub fn outstanding(&self, queue: QueueId, time: u64) -> Vec<u64> {
        let mut found = Vec::new();
        let commands = self.pending.range((queue, 0)..=(queue, u64::MAX)).rev();
        for (&(_, event), pending) in commands.skip_while(|(_, pending)| pending.enqueued > time) {
            found.push(event);
            if pending.follows_all {
                break;
            }
        }
        found.reverse();
        found.extend(self.implied(queue));
        found
    }

    /// Gives all the commands that are now known to be complete, with their launches.
    pub fn complete(&mut self, mut events: Vec<u64>) -> Vec<(u64, Option<LaunchId>)> {
        let mut done = Vec::new();
        while let Some(event) = events.pop() {
            let Some(queue) = self.queue_of.remove(&event) else { continue };
            let Some(pending) = self.pending.remove(&(queue, event)) else { continue };
            done.push((event, pending.launch));
            events.extend(pending.waits);
            if pending.follows_all {
                for (&(_, earlier), before) in self.pending.range((queue, 0)..(queue, event)).rev() {
                    events.push(earlier);
                    if before.follows_all {
                        break;
                    }
                }
            }
        }
        done
    }
}
