//! Sums over the rows and columns that a sub-group holds; see [`warptape_ir::Warp::Dot`].

use warptape_ir::{Dot, Line, SUB_GROUP_SIZE, Type};

use super::Machine;
use crate::code::{Reg, Step};
use crate::formula::Formula;
use crate::mask::MAX_LANES;

const WIDTH: usize = SUB_GROUP_SIZE as usize;

/// The registers of a lane's part of a row (side 0) or of a column (side 1).
#[inline(always)]
fn factors(step: &Step, side: usize) -> impl Iterator<Item = Reg> {
    // The first is the last of `args`, and `more` ends with the result.
    let count = step.more.len() / 2;
    (side * count..(side + 1) * count).map(|at| at.checked_sub(1).map_or(step.args[2], |at| step.more[at]))
}

impl<'a> Machine<'a> {
    /// Reads what the four lanes from `first` on hold. Those that are not `present` hold zeros.
    #[inline(always)]
    fn read_line(
        &self,
        (dot, side): (Dot, usize),
        first: usize,
        present: u32,
        step_of: &impl Fn(usize) -> &'a Step,
        line: &mut Line,
    ) {
        let (mut words, mut length) = ([0; 8], 4);
        for lane in (first..first + 4).filter(|lane| present >> (lane % WIDTH) & 1 != 0) {
            for (round, reg) in factors(step_of(lane), side).enumerate() {
                (words[round * 4 + lane % 4], length) = (self.get(reg, lane), length.max(round * 4 + 4));
            }
        }
        dot.read(side, &words[..length], line);
    }

    /// The result of one lane, whose partners may stand at other steps.
    #[cold]
    pub(super) fn dot_of(
        &self,
        (dot, odd, ty): (Dot, bool, Type),
        lane: usize,
        present: u32,
        step_of: impl Fn(usize) -> &'a Step,
    ) -> u64 {
        let [mut row, mut column] = [Line::default(); 2];
        let holder = lane / WIDTH * WIDTH + lane % 4 * 8 + usize::from(odd) * 4;
        self.read_line((dot, 0), lane / 4 * 4, present, &step_of, &mut row);
        self.read_line((dot, 1), holder, present, &step_of, &mut column);
        dot.sum(ty, self.get(step_of(lane).args[1], lane), &row, &column)
    }

    /// The usual case, in which each active lane names its whole sub-group.
    #[inline(never)]
    pub(super) fn dot_all(&mut self, step: &'a Step, (dot, odd, ty): (Dot, bool, Type)) {
        let operands = || [step.args[1]].into_iter().chain(factors(step, 0)).chain(factors(step, 1));
        let greater = |most: u64, reg| Some(most.max(self.batch.registers.uniform(reg)?));
        if dot == Dot::Greatest
            && let Some(most) = operands().try_fold(0, greater)
        {
            return self.write_formula(step.dst, Formula::uniform(most));
        }
        let (active, mut results) = (*self.batch.schedule.active.mask(), [0; MAX_LANES]);
        self.isa.call(
            #[inline(always)]
            || {
                let (mut row, mut columns) = (Line::default(), [Line::default(); 4]);
                for number in self.sub_groups().filter(|&number| active.sub_group(number) != 0) {
                    let (first, present) = (number * WIDTH, active.sub_group(number));
                    for (index, column) in columns.iter_mut().enumerate() {
                        let holder = first + index * 8 + usize::from(odd) * 4;
                        self.read_line((dot, 1), holder, present, &|_| step, column);
                    }
                    for holder in (first..first + WIDTH).step_by(4) {
                        self.read_line((dot, 0), holder, present, &|_| step, &mut row);
                        for lane in (holder..holder + 4).filter(|&lane| active.has(lane)) {
                            results[lane] =
                                dot.sum(ty, self.get(step.args[1], lane), &row, &columns[lane % 4]);
                        }
                    }
                }
            },
        );
        self.write_by_lane(step.dst, |_, lane| results[lane]);
    }
}
