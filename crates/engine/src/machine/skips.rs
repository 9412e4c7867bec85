//! Tells lanes that skip a barrier from lanes that end before it, where a barrier does not wait for those.
//!
//! Lanes skip it if they go on to touch memory in code that the waiting lanes are bound to run as well.

use super::Machine;
use crate::code::{Action, Program};
use crate::schedule::State;

impl Machine<'_> {
    /// The active lanes are about to wait before `block`.
    pub(super) fn look_for_skips(&mut self, block: u32) {
        let (program, batch) = (&self.plan.program, &mut self.batch);
        batch.skipping = batch.skipping - *batch.schedule.active.mask();
        for parked in batch.schedule.parked.iter().filter(|parked| parked.state == State::Ready) {
            if program.share_work(block, parked.block) {
                batch.skipping = batch.skipping | parked.mask;
            }
        }
    }
}

impl Program {
    fn steps_of(&self, block: u32) -> impl DoubleEndedIterator<Item = &Action> {
        let end = self.blocks.get(block as usize + 1).map_or(self.steps.len(), |next| next.start as usize);
        self.steps[self.blocks[block as usize].start as usize..end].iter().map(|step| &step.action)
    }

    /// Whether all ways on from the two blocks have a write to memory in common.
    fn share_work(&self, a: u32, b: u32) -> bool {
        let joins = self.joins.get_or_init(|| self.find_joins());
        let writes =
            |action: &Action| matches!(action, Action::Store(_) | Action::Atomic(..) | Action::PrintfPacked);
        std::iter::successors(common(joins, a, b), |&block| joins[block as usize])
            .any(|block| self.steps_of(block).any(writes))
    }

    fn onward(&self, block: u32) -> &[u32] {
        match self.steps_of(block).next_back() {
            Some(Action::Jump(to) | Action::Meet(to)) => std::slice::from_ref(to),
            Some(Action::Branch(both)) => both,
            Some(Action::Switch(_, all)) => all,
            _ => &[],
        }
    }

    /// Loops come before their exits, so a way back stands for all ways out of the blocks that it spans.
    fn find_joins(&self) -> Vec<Option<u32>> {
        let mut joins = vec![None; self.blocks.len()];
        for block in (0..self.blocks.len() as u32).rev() {
            let first = self.onward(block).iter().fold(block, |first, &to| first.min(to));
            let mut forward =
                (first..=block).flat_map(|from| self.onward(from)).copied().filter(|&to| to > block);
            joins[block as usize] =
                forward.next().and_then(|first| forward.try_fold(first, |a, b| common(&joins, a, b)));
        }
        joins
    }
}

fn common(joins: &[Option<u32>], mut a: u32, mut b: u32) -> Option<u32> {
    while a != b {
        let earlier = if a < b { &mut a } else { &mut b };
        *earlier = joins[*earlier as usize]?;
    }
    Some(a)
}
