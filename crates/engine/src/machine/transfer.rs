//! Loads and stores.

use super::Machine;
use crate::code::{Reg, Step, Transfer};
use crate::formula::Formula;
use crate::isa::{CHUNK, chunk_of, keep_loop_scalar, prefetch};
use crate::mask::{Lanes, Ones};
use crate::plan::{Home, Object};
use crate::screen::Use;
use crate::target::{Intent, Spots, Target};

/// A two-dimensional group walks too many rows at once for the processor to foresee. The next groups will
/// want the bytes this far along each.
const AHEAD: isize = 128;

/// An element in memory, and the lane of a register that holds it.
trait Cell: Copy + Default {
    type Lane: Copy + Default + Into<u64>;
    fn widen(self) -> Self::Lane;
    fn narrow(bits: u64) -> Self;
}

macro_rules! cells {
    ($($cell:ty: $lane:ty),*) => {$(
        impl Cell for $cell {
            type Lane = $lane;
            #[inline(always)]
            fn widen(self) -> $lane {
                self.into()
            }
            #[inline(always)]
            fn narrow(bits: u64) -> Self {
                bits as Self
            }
        }
    )*};
}

cells!(u8: u32, u16: u32, u32: u32, u64: u64);

macro_rules! by_size {
    ($size:expr, $self:ident.$method:ident($($arg:expr),*)) => {
        match $size {
            4 => $self.$method::<u32>($($arg),*),
            8 => $self.$method::<u64>($($arg),*),
            1 => $self.$method::<u8>($($arg),*),
            _ => $self.$method::<u16>($($arg),*),
        }
    };
}

/// An object's bytes as one lane sees them, for the steps that go lane by lane.
#[derive(Clone, Copy)]
pub struct Bytes {
    start: *mut u8,
    size: usize,
    /// The bytes from one word to the next.
    pitch: usize,
}

impl Bytes {
    #[inline(always)]
    fn byte(&self, offset: usize) -> *mut u8 {
        self.start.wrapping_add(offset / 4 * self.pitch + offset % 4)
    }

    /// Cuts a range into words, where it starts at one, and bytes: each one's place, position and length.
    #[inline(always)]
    fn each_piece(&self, offset: usize, len: usize, mut visit: impl FnMut(*mut u8, usize, usize)) {
        assert!(offset + len <= self.size);
        let words = if offset.is_multiple_of(4) { len / 4 * 4 } else { 0 };
        (0..words).step_by(4).for_each(|done| visit(self.byte(offset + done), done, 4));
        (words..len).for_each(|done| visit(self.byte(offset + done), done, 1));
    }

    #[inline(always)]
    pub fn read(&self, offset: usize, to: &mut [u8]) {
        // SAFETY: the pieces lie within the object and the slice.
        self.each_piece(
            offset,
            to.len(),
            #[inline(always)]
            |at, done, len| unsafe { at.copy_to(to.as_mut_ptr().add(done), len) },
        );
    }

    #[inline(always)]
    pub fn write(&self, offset: usize, from: &[u8]) {
        // SAFETY: the pieces lie within the object and the slice.
        self.each_piece(
            offset,
            from.len(),
            #[inline(always)]
            |at, done, len| unsafe { at.copy_from(from.as_ptr().add(done), len) },
        );
    }

    /// The place of a word that lies in one piece, as nearly all do.
    #[inline(always)]
    fn word(&self, offset: usize, size: usize) -> Option<*mut u32> {
        (size == 4 && offset.is_multiple_of(4) && offset + 4 <= self.size).then(|| self.byte(offset).cast())
    }

    #[inline(always)]
    pub fn get(&self, offset: usize, size: usize) -> u64 {
        if let Some(word) = self.word(offset, size) {
            // SAFETY: it lies within the object.
            return unsafe { word.read_unaligned() }.into();
        }
        let mut bytes = [0; 8];
        self.read(offset, &mut bytes[..size]);
        u64::from_le_bytes(bytes)
    }

    #[inline(always)]
    pub fn put(&self, offset: usize, size: usize, value: u64) {
        match self.word(offset, size) {
            // SAFETY: it lies within the object.
            Some(word) => unsafe { word.write_unaligned(value as u32) },
            None => self.write(offset, &value.to_le_bytes()[..size]),
        }
    }
}

impl Machine<'_> {
    #[inline(always)]
    pub(super) fn bytes(&mut self, object: &Object, lane: usize) -> Bytes {
        let start = self.start_of_object(object);
        self.bytes_at(start, object, lane)
    }

    /// `start` is that of the object, or of a plane that is laid out like it.
    #[inline(always)]
    pub(super) fn bytes_at(&self, start: *mut u8, object: &Object, lane: usize) -> Bytes {
        let size = object.size as usize;
        match object.home {
            Home::Private { .. } => {
                Bytes { start: start.wrapping_add(lane * 4), size, pitch: self.plan.width() * 4 }
            }
            _ => Bytes { start, size, pitch: 4 },
        }
    }

    /// Visits the lanes in the order in which their writes and atomics take effect.
    #[inline(always)]
    pub(super) fn in_turn(&mut self, lanes: &Lanes, mut visit: impl FnMut(&mut Self, usize)) {
        let seed = self.plan.setup.seed;
        if seed == 0 {
            return lanes.each(|lane| visit(self, lane));
        }
        let mut order: Vec<_> = lanes.mask().iter().collect();
        let turn = (seed / 2).wrapping_mul(0x9e37_79b9) as usize % order.len().max(1);
        order.rotate_left(turn);
        if seed % 2 == 1 {
            order.reverse();
        }
        order.into_iter().for_each(|lane| visit(self, lane));
    }

    /// Whether the vector loops can make this access. In private memory, no element may straddle words.
    #[inline(always)]
    fn is_plain(&mut self, target: &Target, transfer: &Transfer) -> bool {
        let within_words = u64::from(transfer.align) >= transfer.element.min(4);
        (within_words || !matches!(target.object.home, Home::Private { .. })) && !self.is_observed(target)
    }

    #[inline(always)]
    pub(super) fn load(&mut self, step: &Step, transfer: &Transfer) {
        self.isa.call(
            #[inline(always)]
            move || {
                let lanes = self.batch.schedule.active;
                let Some(target) = self
                    .locate(step, transfer, Intent::Read, &lanes)
                    .filter(|target| self.is_plain(target, transfer))
                else {
                    return self.load_by_lane(step, transfer);
                };
                self.begin_load(transfer, &target);
                let done = self.load_vector(&target, transfer, &step.more);
                for (element, &dst) in step.more.iter().enumerate().skip(done) {
                    by_size!(transfer.element, self.load_element(&target, element, dst));
                }
            },
        );
    }

    #[inline(always)]
    fn begin_load(&mut self, transfer: &Transfer, target: &Target) {
        if transfer.volatile {
            self.batch.stall.polls(matches!(target.object.home, Home::Shared { .. }));
        }
        if !(transfer.is_quiet && matches!(target.object.home, Home::Local { .. })) {
            self.announce(target, false, Use::READ);
        }
        self.expect_defined(target);
    }

    #[cold]
    fn load_by_lane(&mut self, step: &Step, transfer: &Transfer) {
        step.more.iter().for_each(|&dst| self.clear(dst));
        let size = transfer.element as usize;
        self.each_target(step, transfer, Intent::Read, &mut |machine, target| {
            machine.begin_load(transfer, target);
            let observed = machine.is_observed(target);
            target.lanes.each(|lane| {
                if observed {
                    machine.show(target, lane, step.site, None, None);
                }
                let (bytes, offset) = (machine.bytes(target.object, lane), machine.offset_of(target, lane));
                for (element, &dst) in step.more.iter().enumerate() {
                    machine.batch.registers.put(dst, lane, bytes.get(offset + element * size, size));
                }
            });
        });
    }

    /// Zeroes the active lanes of a register, and readies it to be written lane by lane.
    pub(super) fn clear(&mut self, dst: Reg) {
        self.write_formula(dst, Formula::uniform(0));
        self.batch.registers.open(dst, &self.plan.shape, self.isa);
    }

    #[inline(always)]
    fn load_element<C: Cell>(&mut self, target: &Target, element: usize, dst: Reg) {
        let (skipped, size) = (element * size_of::<C>(), size_of::<C>());
        if matches!(target.object.home, Home::Private { .. }) {
            return self.load_private::<C>(target, skipped, dst);
        }
        let start = self.start_of_object(target.object).wrapping_add(skipped);
        let last_row = target.object.size as isize - (skipped + CHUNK * size) as isize;
        // SAFETY: an offset of `target` with `skipped` added lies within the object. So does a whole
        // row that starts between 0 and `last_row`. The register has room for the chunks of the lanes.
        unsafe {
            let read = |offset: isize| start.offset(offset).cast::<C>().read_unaligned().widen();
            if let Spots::Same(offset) = target.spots {
                return self.write_formula(dst, Formula::uniform(read(offset as isize).into()));
            }
            let to = self.begin_write(dst).cast::<[C::Lane; CHUNK]>();
            let offsets = &self.scratch.offsets;
            macro_rules! each_chunk {
                (|$chunk:ident, $bits:ident, $row:ident| $body:expr) => {
                    for $chunk in target.lanes.span() {
                        let ($bits, $row) =
                            (target.lanes.mask().chunks()[$chunk], offsets.starts[$chunk] as isize);
                        keep_loop_scalar();
                        if $bits != 0 {
                            $body
                        }
                    }
                };
            }
            // Idle lanes are zeroed. An integer left there would be a subnormal to the next operation on floats,
            // and some processors take a hundred cycles over one.
            let some = |chunk: usize, bits: u16, row: isize, stride: isize| {
                *to.add(chunk) = Default::default();
                Ones(bits.into()).for_each(|i| (*to.add(chunk))[i] = read(row + i as isize * stride));
            };
            match target.spots {
                Spots::Rows(0) => each_chunk!(|chunk, bits, row| *to.add(chunk) = [read(row); CHUNK]),
                Spots::Rows(stride) if stride == size as isize => each_chunk!(|chunk, bits, row| {
                    if (0..=last_row).contains(&row) {
                        prefetch(start.wrapping_offset(row + AHEAD));
                        let cells = start.offset(row).cast::<[C; CHUNK]>().read_unaligned();
                        *to.add(chunk) = chunk_of(
                            #[inline(always)]
                            |i| cells[i].widen(),
                        );
                    } else {
                        some(chunk, bits, row, stride);
                    }
                }),
                Spots::Rows(stride) => each_chunk!(|chunk, bits, row| if bits == u16::MAX {
                    for i in 0..CHUNK {
                        keep_loop_scalar();
                        (*to.add(chunk))[i] = read(row + i as isize * stride);
                    }
                } else {
                    some(chunk, bits, row, stride);
                }),
                // Gather instructions are slower than this on most processors.
                _ => each_chunk!(|chunk, bits, _row| {
                    let (to, offsets) = (to.add(chunk), &offsets.lanes.as_chunks::<CHUNK>().0[chunk]);
                    if bits == u16::MAX {
                        for (i, &offset) in offsets.iter().enumerate() {
                            keep_loop_scalar();
                            (*to)[i] = read(offset as isize);
                        }
                    } else {
                        *to = Default::default();
                        Ones(bits.into()).for_each(|i| (*to)[i] = read(offsets[i] as isize));
                    }
                }),
            }
        }
        self.end_write(dst);
    }

    #[inline(always)]
    fn load_private<C: Cell>(&mut self, target: &Target, skipped: usize, dst: Reg) {
        let (words, width) = (self.start_of_object(target.object).cast::<u32>(), self.plan.width());
        let to = self.begin_write(dst).cast::<C::Lane>();
        // SAFETY: an offset of `target` with `skipped` added lies within the object, which has that word for
        // every lane of the batch's chunks. The register has room for those.
        unsafe {
            let join = |offset: usize, low: u32, high: u32| {
                C::narrow((u64::from(low) | u64::from(high) << 32) >> (8 * ((offset + skipped) % 4))).widen()
            };
            let high = if size_of::<C>() == 8 { width } else { 0 };
            if let Spots::Same(offset) = target.spots {
                for chunk in target.lanes.span() {
                    let row = |word| {
                        words
                            .add((offset + skipped) / 4 * width + chunk * CHUNK + word)
                            .cast::<[u32; CHUNK]>()
                    };
                    let (low, high) = (row(0).read_unaligned(), row(high).read_unaligned());
                    *to.cast::<[C::Lane; CHUNK]>().add(chunk) = chunk_of(
                        #[inline(always)]
                        |i| join(offset, low[i], high[i]),
                    );
                }
            } else {
                target.lanes.each(|lane| {
                    let offset = self.offset_of(target, lane);
                    let word = words.add((offset + skipped) / 4 * width + lane);
                    *to.add(lane) = join(offset, word.read_unaligned(), word.add(high).read_unaligned());
                });
            }
        }
        self.end_write(dst);
    }

    #[inline(always)]
    pub(super) fn store(&mut self, step: &Step, transfer: &Transfer) {
        if self.batch.stall.is_wary() {
            return self.store_by_lane(step, transfer);
        }
        self.batch.changes += 1;
        self.isa.call(
            #[inline(always)]
            move || {
                let lanes = self.batch.schedule.active;
                // Vectors that overlap in part have to be written lane by lane, or the result would be a mix
                // that no order of the lanes gives.
                let in_order = |target: &Target| {
                    let apart =
                        matches!(target.spots, Spots::Rows(stride) if stride.unsigned_abs() >= target.bytes);
                    transfer.count == 1 || apart || u64::from(transfer.align) >= transfer.bytes()
                };
                let target = self.locate(step, transfer, Intent::Write, &lanes);
                let Some(target) = target.filter(|target| {
                    self.is_plain(target, transfer) && self.plan.setup.seed == 0 && in_order(target)
                }) else {
                    return self.store_by_lane(step, transfer);
                };
                self.announce(&target, true, Use::WRITE);
                self.define(&target);
                let done = self.store_vector(&target, transfer, &step.more);
                for (element, &from) in step.more.iter().enumerate().skip(done) {
                    by_size!(transfer.element, self.store_element(&target, element, from));
                }
            },
        );
    }

    #[cold]
    fn store_by_lane(&mut self, step: &Step, transfer: &Transfer) {
        let size = transfer.element as usize;
        // Sixteen elements of eight bytes, and room to write the last one whole.
        let (mut old, mut new) = ([0; 16 * 8], [0; 17 * 8]);
        self.each_target(step, transfer, Intent::Write, &mut |machine, target| {
            machine.announce(target, true, Use::WRITE);
            machine.define(target);
            let observed = machine.is_observed(target);
            machine.in_turn(target.lanes, |machine, lane| {
                for (element, &from) in step.more.iter().enumerate() {
                    new[element * size..][..8].copy_from_slice(&machine.get(from, lane).to_le_bytes());
                }
                if observed {
                    machine.show(target, lane, step.site, None, Some(&new[..target.bytes]));
                }
                let (bytes, offset) = (machine.bytes(target.object, lane), machine.offset_of(target, lane));
                if machine.batch.stall.is_wary() {
                    bytes.read(offset, &mut old[..target.bytes]);
                    machine.batch.changes += u64::from(old[..target.bytes] != new[..target.bytes]);
                }
                bytes.write(offset, &new[..target.bytes]);
            });
        });
    }

    #[inline(always)]
    fn store_element<C: Cell>(&mut self, target: &Target, element: usize, from: Reg) {
        let (skipped, size) = (element * size_of::<C>(), size_of::<C>());
        let from = self.batch.registers.spelled(from, &self.plan.shape, self.isa).cast::<C::Lane>();
        if matches!(target.object.home, Home::Private { .. }) {
            return self.store_private::<C>(target, skipped, from);
        }
        let start = self.start_of_object(target.object).wrapping_add(skipped);
        // SAFETY: an offset of `target` with `skipped` added lies within the object, which is not sealed.
        // The register has the chunks of the lanes.
        unsafe {
            let write = |lane: usize, offset: usize| {
                start.add(offset).cast::<C>().write_unaligned(C::narrow((*from.add(lane)).into()))
            };
            let Spots::Rows(stride) = target.spots else {
                return target.lanes.each(|lane| write(lane, self.offset_of(target, lane)));
            };
            for chunk in target.lanes.span() {
                let (bits, row) =
                    (target.lanes.mask().chunks()[chunk], self.scratch.offsets.starts[chunk] as isize);
                if bits == u16::MAX && stride == size as isize {
                    prefetch(start.wrapping_offset(row + AHEAD));
                    let values = *from.cast::<[C::Lane; CHUNK]>().add(chunk);
                    start.offset(row).cast::<[C; CHUNK]>().write_unaligned(chunk_of(
                        #[inline(always)]
                        |i| C::narrow(values[i].into()),
                    ));
                } else {
                    Ones(bits.into())
                        .for_each(|i| write(chunk * CHUNK + i, (row + i as isize * stride) as usize));
                }
            }
        }
    }

    #[inline(always)]
    fn store_private<C: Cell>(&mut self, target: &Target, skipped: usize, from: *const C::Lane) {
        let (words, width) = (self.start_of_object(target.object).cast::<u32>(), self.plan.width());
        if size_of::<C>() < 4 {
            // SAFETY: as in `load_private`.
            return target.lanes.each(|lane| unsafe {
                let offset = self.offset_of(target, lane) + skipped;
                words
                    .add(offset / 4 * width + lane)
                    .byte_add(offset % 4)
                    .cast::<C>()
                    .write_unaligned(C::narrow((*from.add(lane)).into()));
            });
        }
        for half in 0..size_of::<C>() / 4 {
            let part = |value: C::Lane| (value.into() >> (32 * half)) as u32;
            // SAFETY: as in `load_private`.
            unsafe {
                let word =
                    |offset: usize, lane: usize| words.add(((offset + skipped) / 4 + half) * width + lane);
                for chunk in target.lanes.span() {
                    let (bits, values) =
                        (target.lanes.mask().chunks()[chunk], *from.cast::<[C::Lane; CHUNK]>().add(chunk));
                    if let (u16::MAX, Spots::Same(offset)) = (bits, target.spots) {
                        word(offset, chunk * CHUNK).cast::<[u32; CHUNK]>().write_unaligned(chunk_of(
                            #[inline(always)]
                            |i| part(values[i]),
                        ));
                    } else {
                        for (i, lane) in Ones(bits.into()).map(|i| (i, chunk * CHUNK + i)) {
                            word(self.offset_of(target, lane), lane).write_unaligned(part(values[i]));
                        }
                    }
                }
            }
        }
    }
}
