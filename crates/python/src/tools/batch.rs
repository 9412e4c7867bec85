//! Gathers the executions of each instruction as the rows of an array, so that Python is called once for many.
//!
//! A row is 64-bit words: its place in the launch's order, the thread's id, its mask and its enabled lanes. With
//! values, 32 words follow for each operand, for the addresses and the sizes of each access, and for each result.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, PoisonError};

use pyo3::types::PyByteArray;
use warptape::tools::{self, Callbacks, Instruction, Thread};

use super::Callee;

/// All instructions' rows are passed on when together they take this much.
const MAX_WAITING_BYTES: usize = 32 << 20;

#[derive(Default)]
struct Waiting {
    /// The number of rows and their bytes, by instruction.
    rows: BTreeMap<usize, (usize, Vec<u8>)>,
    bytes: usize,
    order: u64,
}

impl Waiting {
    /// Gives the number of rows that the instruction now has.
    fn add(&mut self, thread: &Thread, instruction: &Instruction, has_values: bool) -> tools::Result<usize> {
        let (count, bytes) = self.rows.entry(instruction.id).or_default();
        let before = bytes.len();
        let head = [self.order, thread.id(), thread.mask().into(), thread.enabled().into()];
        bytes.extend_from_slice(head.map(u64::to_ne_bytes).as_flattened());
        let operands = (0..instruction.operands.len()).map(|index| thread.operand(index));
        let places =
            (0..instruction.accesses.len()).flat_map(|index| [thread.addresses(index), thread.sizes(index)]);
        let results = (0..instruction.results.len()).map(|index| thread.result(index));
        for lanes in has_values.then(|| operands.chain(places).chain(results)).into_iter().flatten() {
            bytes.extend_from_slice(lanes?.map(u64::to_ne_bytes).as_flattened());
        }
        (*count, self.bytes, self.order) = (*count + 1, self.bytes + bytes.len() - before, self.order + 1);
        Ok(*count)
    }

    fn pass_on(&mut self, callee: &Callee, chosen: impl Fn(usize) -> bool) -> tools::Result {
        for (&id, (count, bytes)) in self.rows.iter_mut().filter(|(id, rows)| chosen(**id) && rows.0 > 0) {
            let (count, bytes) = (std::mem::take(count), std::mem::take(bytes));
            self.bytes -= bytes.len();
            callee.1.catch(|py| callee.0.call1(py, (id, count, PyByteArray::new(py, &bytes))).map(drop))?;
        }
        Ok(())
    }
}

pub fn register<'k>(
    on: &mut Callbacks,
    instructions: impl Iterator<Item = &'k Instruction>,
    callee: Callee,
    size: usize,
    has_values: bool,
) {
    let shared = Arc::new((Mutex::new(Waiting::default()), callee));
    let ended = shared.clone();
    on.after(instructions, move |thread, instruction| {
        let mut waiting = shared.0.lock().unwrap_or_else(PoisonError::into_inner);
        let is_full = waiting.add(thread, instruction, has_values)? >= size;
        match waiting.bytes >= MAX_WAITING_BYTES {
            true => waiting.pass_on(&shared.1, |_| true),
            false if is_full => waiting.pass_on(&shared.1, |id| id == instruction.id),
            false => Ok(()),
        }
    });
    on.kernel_end(move |_| {
        std::mem::take(&mut *ended.0.lock().unwrap_or_else(PoisonError::into_inner))
            .pass_on(&ended.1, |_| true)
    });
}
