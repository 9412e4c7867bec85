//! Loads and stores of vectors, several words of each lane at a time.
//!
//! Memory holds a lane's elements side by side, and a register holds an element of all lanes, so these transpose.

use super::Machine;
use crate::code::{Reg, Transfer};
use crate::isa::{CHUNK, chunk_of, keep_loop_scalar, transposed};
use crate::mask::Ones;
use crate::plan::Home;
use crate::target::{Offsets, Spots, Target};

type Row = [u32; CHUNK];

/// Some neighbouring words of one lane.
trait Words<const N: usize>: Copy + Default {
    fn split(lanes: [Self; CHUNK]) -> [Row; N];
    fn join(rows: [Row; N]) -> [Self; CHUNK];
}

impl Words<2> for u64 {
    #[inline(always)]
    fn split(lanes: [Self; CHUNK]) -> [Row; 2] {
        let mut rows = [[0; CHUNK]; 2];
        for (i, both) in lanes.into_iter().enumerate() {
            (rows[0][i], rows[1][i]) = (both as u32, (both >> 32) as u32);
        }
        rows
    }

    #[inline(always)]
    fn join([low, high]: [Row; 2]) -> [Self; CHUNK] {
        chunk_of(
            #[inline(always)]
            |i| u64::from(low[i]) | u64::from(high[i]) << 32,
        )
    }
}

impl Words<4> for [u32; 4] {
    #[inline(always)]
    fn split(lanes: [Self; CHUNK]) -> [Row; 4] {
        let mut rows = [[0; CHUNK]; 4];
        for (part, &square) in lanes.as_chunks().0.iter().enumerate() {
            for (row, words) in rows.iter_mut().zip(transposed(square)) {
                row.as_chunks_mut().0[part] = words;
            }
        }
        rows
    }

    #[inline(always)]
    fn join([a, b, c, d]: [Row; 4]) -> [Self; CHUNK] {
        let mut lanes = [[0; 4]; CHUNK];
        for (part, square) in lanes.as_chunks_mut().0.iter_mut().enumerate() {
            let [a, b, c, d] = [a.as_chunks().0, b.as_chunks().0, c.as_chunks().0, d.as_chunks().0];
            *square = transposed([a[part], b[part], c[part], d[part]]);
        }
        lanes
    }
}

/// Whether the loops here can make an access that is plain.
#[inline(always)]
fn suits(target: &Target, transfer: &Transfer) -> bool {
    transfer.count > 1
        && transfer.element == 4
        && !matches!(target.spots, Spots::Same(_))
        && !matches!(target.object.home, Home::Private { .. })
}

/// Visits all the lanes of a chunk in order, each with its offset.
#[inline(always)]
fn each_lane(target: &Target, offsets: &Offsets, chunk: usize, mut visit: impl FnMut(usize, isize)) {
    if let Spots::Rows(stride) = target.spots {
        for i in 0..CHUNK {
            visit(i, offsets.starts[chunk] as isize + i as isize * stride);
        }
    } else {
        for (i, &offset) in offsets.lanes.as_chunks::<CHUNK>().0[chunk].iter().enumerate() {
            visit(i, offset as isize);
        }
    }
}

impl Machine<'_> {
    /// Loads the leading elements, and returns how many.
    #[inline(always)]
    pub(super) fn load_vector(&mut self, target: &Target, transfer: &Transfer, dsts: &[Reg]) -> usize {
        // What a whole row reads from one place is quicker to spread element by element.
        if !suits(target, transfer)
            || target.spots == Spots::Rows(0)
            || dsts.iter().any(|&dst| self.batch.schedule.keeps(dst))
        {
            return 0;
        }
        let (quads, rest) = dsts.as_chunks();
        for (index, &dsts) in quads.iter().enumerate() {
            self.load_words::<[u32; 4], 4>(target, 16 * index, dsts);
        }
        if let Some(&dsts) = rest.first_chunk() {
            self.load_words::<u64, 2>(target, 16 * quads.len(), dsts);
        }
        dsts.len() & !1
    }

    #[inline(always)]
    fn load_words<W: Words<N>, const N: usize>(&mut self, target: &Target, skipped: usize, dsts: [Reg; N]) {
        let start = self.start_of_object(target.object).wrapping_add(skipped);
        let mut to = [std::ptr::null_mut::<Row>(); N];
        for (to, dst) in to.iter_mut().zip(dsts) {
            *to = self.batch.registers.overwrite(dst).cast();
        }
        let offsets = &self.scratch.offsets;
        // SAFETY: the words lie among the target's bytes. The registers have room for the chunks of the lanes.
        unsafe {
            let read = |offset: isize| start.offset(offset).cast::<W>().read_unaligned();
            for chunk in target.lanes.span() {
                keep_loop_scalar();
                let bits = target.lanes.mask().chunks()[chunk];
                if bits == u16::MAX && target.spots == Spots::Rows(size_of::<W>() as isize) {
                    let row = start.offset(offsets.starts[chunk] as isize);
                    for (to, row) in to.into_iter().zip(W::split(row.cast::<[W; CHUNK]>().read_unaligned())) {
                        *to.add(chunk) = row;
                    }
                    continue;
                }
                if bits == u16::MAX {
                    let mut lanes = [W::default(); CHUNK];
                    each_lane(
                        target,
                        offsets,
                        chunk,
                        #[inline(always)]
                        |i, offset| lanes[i] = read(offset),
                    );
                    for (to, row) in to.into_iter().zip(W::split(lanes)) {
                        *to.add(chunk) = row;
                    }
                    continue;
                }
                for (word, to) in to.into_iter().enumerate() {
                    *to.add(chunk) = [0; CHUNK];
                    for i in Ones(bits.into()) {
                        let from = start.add(target.offset(chunk * CHUNK + i, offsets) + 4 * word);
                        (*to.add(chunk))[i] = from.cast::<u32>().read_unaligned();
                    }
                }
            }
        }
    }

    /// Stores the leading elements, and returns how many. No two lanes' bytes may overlap in part.
    #[inline(always)]
    pub(super) fn store_vector(&mut self, target: &Target, transfer: &Transfer, sources: &[Reg]) -> usize {
        if !suits(target, transfer) {
            return 0;
        }
        let (quads, rest) = sources.as_chunks();
        for (index, &sources) in quads.iter().enumerate() {
            self.store_words::<[u32; 4], 4>(target, 16 * index, sources);
        }
        if let Some(&sources) = rest.first_chunk() {
            self.store_words::<u64, 2>(target, 16 * quads.len(), sources);
        }
        sources.len() & !1
    }

    #[inline(always)]
    fn store_words<W: Words<N>, const N: usize>(
        &mut self,
        target: &Target,
        skipped: usize,
        sources: [Reg; N],
    ) {
        let start = self.start_of_object(target.object).wrapping_add(skipped);
        let mut from = [std::ptr::null::<Row>(); N];
        for (from, source) in from.iter_mut().zip(sources) {
            *from = self.batch.registers.spelled(source, &self.plan.shape, self.isa).cast();
        }
        let offsets = &self.scratch.offsets;
        // SAFETY: the words lie among the target's bytes, and its object is not sealed. The registers have the
        // chunks of the lanes.
        unsafe {
            let write = |offset: isize, words: W| start.offset(offset).cast::<W>().write_unaligned(words);
            for chunk in target.lanes.span() {
                keep_loop_scalar();
                let bits = target.lanes.mask().chunks()[chunk];
                if bits == u16::MAX {
                    let mut rows = [[0; CHUNK]; N];
                    for (row, from) in rows.iter_mut().zip(from) {
                        *row = *from.add(chunk);
                    }
                    let lanes = W::join(rows);
                    each_lane(
                        target,
                        offsets,
                        chunk,
                        #[inline(always)]
                        |i, offset| write(offset, lanes[i]),
                    );
                    continue;
                }
                for i in Ones(bits.into()) {
                    let to = start.add(target.offset(chunk * CHUNK + i, offsets)).cast::<u32>();
                    for (word, from) in from.into_iter().enumerate() {
                        to.add(word).write_unaligned((*from.add(chunk))[i]);
                    }
                }
            }
        }
    }
}
