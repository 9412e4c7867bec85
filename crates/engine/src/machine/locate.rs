//! Works out which bytes an access touches, and holds them against their object.

use warptape_ir::SiteId;
use warptape_launch::BufferAccess;

use super::Machine;
use crate::code::{Class, IndexKind, Step, Transfer};
use crate::formula::Formula;
use crate::isa::{CHUNK, bits_of, chunk_of};
use crate::log::{EventKind, Place};
use crate::mask::{Lanes, Mask};
use crate::plan::{Home, Object, ObjectId};
use crate::registers::Form;
use crate::target::{Intent, Spots, Target};

impl<'a> Machine<'a> {
    /// The usual case, in which `lanes`, the active ones, all go to one object and none is at fault.
    #[inline(always)]
    pub(super) fn locate<'t>(
        &mut self,
        step: &Step,
        transfer: &Transfer,
        intent: Intent,
        lanes: &'t Lanes,
    ) -> Option<Target<'t>>
    where
        'a: 't,
    {
        let id = ObjectId(self.batch.registers.uniform(step.args[2])? as u32);
        let object = self.plan.object(id);
        let limit = object.open.checked_sub(transfer.bytes())?;
        if forbids(object, intent) {
            return None;
        }
        let spots = match self.locate_by_formula(step, transfer, object, limit) {
            Some(spots) => spots,
            None => self.locate_by_lanes(step, transfer, object, limit)?,
        };
        Some(Target { id, object, lanes, spots, bytes: transfer.bytes() as usize })
    }

    #[inline(always)]
    fn locate_by_formula(
        &mut self,
        step: &Step,
        transfer: &Transfer,
        object: &Object,
        limit: u64,
    ) -> Option<Spots> {
        let (registers, shape) = (&self.batch.registers, &self.plan.shape);
        let (base, index) = (registers.header(step.args[0]), registers.header(step.args[1]));
        if base.form == Form::Opaque || index.form == Form::Opaque {
            return None;
        }
        let misaligned = u64::from(transfer.align - 1);
        if base.form == Form::Uniform && index.form == Form::Uniform {
            let address = address(transfer, base.formula.base, index.formula.base);
            let offset = address.wrapping_sub(object.address);
            return (offset <= limit && address & misaligned == 0).then_some(Spots::Same(offset as usize));
        }
        let index = match transfer.index {
            IndexKind::Wide => index.formula,
            kind => index.formula.extend(shape, kind == IndexKind::Signed32)?,
        };
        let Formula { base: address, steps } =
            index.times(transfer.scale as u64, Class::Double)?.add(&base.formula, Class::Double)?;
        let address = address.wrapping_add_signed(transfer.offset);
        let (offset, stride) = (address.wrapping_sub(object.address) as i64, shape.stride(steps)?);
        let low_bits = address | (steps[0] | steps[1] | steps[2] | steps[3]) as u64;
        if low_bits & misaligned != 0 || offset.unsigned_abs() > 1 << 60 {
            return None;
        }

        let (active, starts) = (&self.batch.schedule.active, &mut self.scratch.offsets.starts);
        let span = active.span();
        for block in span.start / CHUNK..span.end.div_ceil(CHUNK) {
            let mut sum = [offset; CHUNK];
            for (axis, step) in steps.into_iter().enumerate() {
                let coordinates = shape.chunk_starts[axis].as_chunks::<CHUNK>().0[block];
                sum = chunk_of(
                    #[inline(always)]
                    |i| sum[i] + i64::from(step) * i64::from(coordinates[i]),
                );
            }
            starts.as_chunks_mut().0[block] = sum;
        }
        let inside = |offset: i64| offset as u64 <= limit;
        let (low, high) = shape.reach(steps);
        let mut fits = true;
        if !(inside(offset + low) && inside(offset + high)) {
            // The lanes that would overrun may be idle.
            active.each_chunk(|chunk, bits| {
                let at = |lane: u32| starts[chunk] + i64::from(lane) * stride;
                fits &= inside(at(bits.trailing_zeros())) && inside(at(bits.ilog2()));
            });
        }
        fits.then_some(Spots::Rows(stride as isize))
    }

    #[inline(always)]
    fn locate_by_lanes(
        &mut self,
        step: &Step,
        transfer: &Transfer,
        object: &Object,
        limit: u64,
    ) -> Option<Spots> {
        self.isa.call(
            #[inline(always)]
            move || {
                self.spell_offsets(step, transfer, object);
                let (active, misaligned) = (&self.batch.schedule.active, u64::from(transfer.align - 1));
                let mut faults = 0;
                for chunk in active.span() {
                    let offsets = self.scratch.offsets.lanes.as_chunks::<CHUNK>().0[chunk];
                    let faulty = bits_of(
                        #[inline(always)]
                        |i| (offsets[i] > limit) | (offsets[i] & misaligned != 0),
                    );
                    faults |= faulty & active.mask().chunks()[chunk];
                }
                (faults == 0 && object.address & misaligned == 0).then_some(Spots::Scattered)
            },
        )
    }

    /// Fills in the offsets for the chunks of the active lanes.
    #[inline(always)]
    fn spell_offsets(&mut self, step: &Step, transfer: &Transfer, object: &Object) {
        let (registers, shape, [base, index, _]) = (&mut self.batch.registers, &self.plan.shape, step.args);
        let span = self.batch.schedule.active.span();
        let offsets = &mut self.scratch.offsets.lanes.as_chunks_mut::<CHUNK>().0[span.clone()];
        let start =
            address(transfer, registers.uniform(base).unwrap_or(0), registers.uniform(index).unwrap_or(0));
        let (start, scale) = (start.wrapping_sub(object.address), transfer.scale as u64);
        macro_rules! chunks {
            ($reg:expr, $T:ty) => {{
                let lanes = registers.spelled($reg, shape, self.isa).cast::<[$T; CHUNK]>();
                // SAFETY: the register has this class, and the active lanes lie within the batch's chunks.
                unsafe { std::slice::from_raw_parts(lanes.add(span.start), span.len()) }
            }};
        }
        macro_rules! scaled {
            // Vectors of 64 bits are slow to multiply.
            ($T:ty) => {
                if scale.is_power_of_two() {
                    scaled!($T, wrapping_shl, scale.ilog2())
                } else {
                    scaled!($T, wrapping_mul, scale)
                }
            };
            ($T:ty, $how:ident, $by:expr) => {
                for (offsets, &index) in offsets.iter_mut().zip(chunks!(index, $T)) {
                    *offsets = chunk_of(
                        #[inline(always)]
                        |i| start.wrapping_add((index[i] as u64).$how($by)),
                    );
                }
            };
        }
        match transfer.index {
            _ if registers.uniform(index).is_some() => offsets.fill([start; CHUNK]),
            IndexKind::Signed32 => scaled!(i32),
            IndexKind::Unsigned32 => scaled!(u32),
            IndexKind::Wide => scaled!(u64),
        }
        if registers.uniform(base).is_none() {
            for (offsets, &base) in offsets.iter_mut().zip(chunks!(base, u64)) {
                let old = *offsets;
                *offsets = chunk_of(
                    #[inline(always)]
                    |i| old[i].wrapping_add(base[i]),
                );
            }
        }
    }

    /// Any access: reports the lanes that are at fault, and visits the others, object by object.
    pub(super) fn each_target(
        &mut self,
        step: &Step,
        transfer: &Transfer,
        intent: Intent,
        visit: &mut dyn FnMut(&mut Self, &Target),
    ) {
        let active = self.batch.schedule.active;
        let located = self.isa.call(
            #[inline(always)]
            || self.locate(step, transfer, intent, &active),
        );
        if let Some(target) = located {
            return visit(self, &target);
        }
        let ([base, index, token], mut rest) = (step.args, *active.mask());
        while let Some(first) = rest.lowest() {
            let object_of = |lane| match ObjectId(self.get(token, lane) as u32) {
                id if id != ObjectId::NOWHERE && !self.plan.is_clustered => id,
                id => self.plan.resolve(id, address(transfer, self.get(base, lane), self.get(index, lane))),
            };
            let id = object_of(first);
            let part = rest.filter(|lane| object_of(lane) == id);
            rest = rest - part;
            let mut allowed = Mask::NONE;
            for lane in part.iter() {
                let address = address(transfer, self.get(base, lane), self.get(index, lane));
                if let Some(offset) =
                    self.judge(step.site, lane, (id, address, transfer.bytes()), transfer.align, intent)
                {
                    self.scratch.offsets.lanes[lane] = offset as u64;
                    allowed.insert(lane);
                }
            }
            if !allowed.is_empty() {
                let (object, bytes) = (self.plan.object(id), transfer.bytes() as usize);
                let target =
                    Target { id, object, lanes: &Lanes::new(allowed), spots: Spots::Scattered, bytes };
                if self.plan.is_clustered {
                    self.visit(step.site, &target, intent);
                }
                visit(self, &target);
            }
        }
    }

    /// Reports what is wrong with one lane's access, and gives its offset if it is to be made all the same.
    pub(super) fn judge(
        &mut self,
        site: SiteId,
        lane: usize,
        (id, address, bytes): (ObjectId, u64, u64),
        align: u32,
        intent: Intent,
    ) -> Option<usize> {
        let object = self.plan.object(id);
        let offset = address.wrapping_sub(object.address);
        let place = Place { object: id, offset: offset as i64, bytes, write: intent != Intent::Read };
        if object.size.checked_sub(bytes).is_none_or(|limit| offset > limit) {
            self.note(EventKind::OutOfBounds(place), site, lane, 1);
            return None;
        }
        if self.plan.heap == Some(id)
            && let Some(vicinity) = self.stray(offset as usize, bytes as usize)
        {
            self.note(EventKind::Stray(place, vicinity), site, lane, 1);
            return None;
        }
        if !address.is_multiple_of(align.into()) {
            self.note(EventKind::Misaligned(place, align), site, lane, 1);
        }
        if forbids(object, intent) {
            self.note(
                EventKind::Forbidden(Place { write: object.access != BufferAccess::WriteOnly, ..place }),
                site,
                lane,
                1,
            );
        }
        (object.access != BufferAccess::Sealed || intent == Intent::Read).then_some(offset as usize)
    }

    /// The first byte of an object; in private memory, that of the first lane.
    #[inline(always)]
    pub(super) fn start_of_object(&mut self, object: &Object) -> *mut u8 {
        match object.home {
            Home::Shared { allocation, start } => self.memory.start(allocation).wrapping_add(start),
            Home::Constant { start } => self.plan.constants.as_ptr().cast_mut().wrapping_add(start),
            Home::Local { start } => self.batch.local.as_mut_ptr().wrapping_add(start),
            Home::Private { start } => {
                self.batch.private.as_mut_ptr().wrapping_add(start * self.plan.width())
            }
        }
    }

    #[inline(always)]
    pub(super) fn offset_of(&self, target: &Target, lane: usize) -> usize {
        target.offset(lane, &self.scratch.offsets)
    }
}

#[inline(always)]
fn forbids(object: &Object, intent: Intent) -> bool {
    match object.access {
        BufferAccess::ReadWrite => false,
        BufferAccess::ReadOnly | BufferAccess::Sealed => intent != Intent::Read,
        BufferAccess::WriteOnly => intent != Intent::Write,
    }
}

#[inline(always)]
pub fn address(transfer: &Transfer, base: u64, index: u64) -> u64 {
    let index = if transfer.index == IndexKind::Signed32 { index as i32 as u64 } else { index };
    base.wrapping_add(index.wrapping_mul(transfer.scale as u64)).wrapping_add_signed(transfer.offset)
}
