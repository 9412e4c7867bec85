//! What the engine has counted for tools, without calling them.

use crate::{Block, Instruction};

/// How often something ran.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Count {
    /// Once for each thread, a warp or sub-group, each time that it came there.
    pub threads: u64,
    /// Once for each of their active lanes.
    pub lanes: u64,
}

/// The counters of a kernel. Those that no tool has asked for are zero.
#[derive(Clone, Debug, Default)]
pub struct Counts {
    /// For each instruction, the counters of its active and of its enabled lanes.
    pub(crate) instructions: Vec<[usize; 2]>,
    pub(crate) ways: Vec<Vec<usize>>,
    pub(crate) values: Vec<Count>,
}

impl Counts {
    /// How often an instruction or a part was reached.
    pub fn instruction(&self, instruction: &Instruction) -> Count {
        self.of(instruction.id, 0)
    }

    /// The same, without the lanes that its predicate switched off.
    pub fn enabled(&self, instruction: &Instruction) -> Count {
        self.of(instruction.id, 1)
    }

    /// How often a block was entered.
    pub fn block(&self, block: &Block) -> Count {
        self.of(block.instructions.start, 0)
    }

    /// How often the block was left for one of its successors, given by its place among them. The place after
    /// the last is for the lanes that a guarded return ends.
    pub fn way(&self, block: &Block, successor: usize) -> Count {
        let counter = self.ways.get(block.id).and_then(|ways| ways.get(successor));
        counter.map_or_else(Count::default, |&counter| self.values[counter])
    }

    fn of(&self, instruction: usize, which: usize) -> Count {
        self.instructions
            .get(instruction)
            .map_or_else(Count::default, |counters| self.values[counters[which]])
    }

    /// `shared` lists the counters that each of the engine's stands for.
    pub(crate) fn add(&mut self, counted: &[warptape_engine::Count], shared: &[Vec<usize>]) {
        for (count, counters) in counted.iter().zip(shared) {
            for &counter in counters {
                self.values[counter].threads += count.warps;
                self.values[counter].lanes += count.lanes;
            }
        }
    }
}
