//! What the tools that use callbacks share: sums by instruction, and the bytes that an access touches.

use std::ops::RangeInclusive;

use warptape_tools::{Instruction, Kernel, PerTile, Report, Result, Space, Thread, lanes_of};

/// Of a longer copy, tools that visit each word or line see this much. A wrong length must not hang them.
pub const MAX_VISITED_BYTES: u64 = 1 << 20;

/// `N` columns for each instruction.
#[derive(Clone, Default)]
pub struct Sums<const N: usize>(PerTile<Vec<Option<[u64; N]>>>);

impl<const N: usize> Sums<N> {
    pub fn add(&self, thread: &Thread, instruction: &Instruction, amounts: [u64; N]) {
        let mut rows = self.0.of(thread);
        if rows.len() <= instruction.id {
            rows.resize(instruction.id + 1, None);
        }
        let row = rows[instruction.id].get_or_insert([0; N]);
        row.iter_mut().zip(amounts).for_each(|(sum, amount)| *sum = sum.saturating_add(amount));
    }

    pub fn report(&self, kernel: &Kernel, columns: [&str; N], report: &mut Report) {
        report.columns(&columns);
        for rows in self.0.take() {
            for (instruction, row) in kernel.instructions().iter().chain(kernel.parts()).zip(rows) {
                for (column, amount) in columns.iter().zip(row.into_iter().flatten()) {
                    report.add(&instruction.location, column, amount);
                }
            }
        }
    }
}

/// Those that may access this space.
pub fn accessors(kernel: &Kernel, space: Space) -> impl Iterator<Item = &Instruction> {
    kernel
        .accessors()
        .filter(move |it| it.accesses.iter().any(|access| [space, Space::Generic].contains(&access.space)))
}

/// The bytes that one lane touches.
#[derive(Clone, Copy)]
pub struct Span {
    pub lane: usize,
    pub address: u64,
    pub bytes: u64,
}

impl Span {
    /// The numbers of the aligned pieces of `1 << shift` bytes that it touches.
    pub fn pieces(&self, shift: u32) -> RangeInclusive<u64> {
        self.address >> shift..=self.address.saturating_add(self.bytes.min(MAX_VISITED_BYTES) - 1) >> shift
    }
}

/// What the lanes touch in one space, by an instruction's access number `access`.
pub fn spans(thread: &Thread, instruction: &Instruction, access: usize, space: Space) -> Result<Vec<Span>> {
    let described = instruction.accesses[access];
    let addresses = thread.addresses(access)?;
    let sizes = described.bytes.map_or_else(|| thread.sizes(access), |bytes| Ok([bytes; _]))?;
    let mut spans = Vec::with_capacity(addresses.len());
    let all =
        lanes_of(thread.enabled()).map(|lane| Span { lane, address: addresses[lane], bytes: sizes[lane] });
    spans.extend(all.filter(|span| span.bytes > 0 && described.space.at(span.address) == space));
    Ok(spans)
}
