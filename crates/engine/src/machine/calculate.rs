//! Pure steps, and the writing of results.

use super::Machine;
use crate::code::{Calculation, Class, Reg, Shortcut, Step};
use crate::formula::Formula;
use crate::registers::{Form, spell};

impl Machine<'_> {
    #[inline(always)]
    pub(super) fn calculate(&mut self, step: &Step, calculation: &Calculation) {
        let registers = &mut self.batch.registers;
        let [a, b, c] = step.args;
        let (x, y, z) = (registers.header(a), registers.header(b), registers.header(c));
        if x.form as u8 | y.form as u8 | z.form as u8 == Form::Uniform as u8 {
            let value = calculation.scalar([x.formula.base, y.formula.base, z.formula.base]);
            return self.write_formula(step.dst, Formula::uniform(value));
        }
        if calculation.shortcut != Shortcut::None && self.take_shortcut(step, calculation) {
            return;
        }
        let Some(routine) = calculation.routine else { return self.calculate_by_lane(step, calculation) };

        let (registers, shape) = (&mut self.batch.registers, &self.plan.shape);
        let span = self.batch.schedule.active.span();
        let (a, is_a) = registers.operand(a, span.start, shape, self.isa);
        let (b, is_b) = registers.operand(b, span.start, shape, self.isa);
        let (c, is_c) = registers.operand(c, span.start, shape, self.isa);
        let uniform = u32::from(is_a) | u32::from(is_b) << 1 | u32::from(is_c) << 2;
        let skipped = span.start * registers.header(step.dst).class.chunk_bytes();
        let to = self.begin_write(step.dst).wrapping_add(skipped);
        // SAFETY: the IR is valid, so each register has the class that the routine expects, and the active
        // lanes lie within the batch's chunks.
        unsafe { (routine.vector)(to, a, b, c, uniform, span.len()) };
        self.end_write(step.dst);
    }

    /// Writes the result if it follows from the operands' formulas.
    #[inline(always)]
    fn take_shortcut(&mut self, step: &Step, calculation: &Calculation) -> bool {
        let (registers, shape) = (&self.batch.registers, &self.plan.shape);
        let (x, y) = (registers.header(step.args[0]), registers.header(step.args[1]));
        let (a, b, class) = (&x.formula, &y.formula, Class::of(calculation.from));
        let formula = match calculation.shortcut {
            Shortcut::Select if x.form == Form::Uniform => {
                self.copy_register(step.dst, step.args[if a.base != 0 { 1 } else { 2 }]);
                return true;
            }
            Shortcut::And | Shortcut::Or if x.form == Form::Opaque || y.form == Form::Opaque => {
                let decides = if calculation.shortcut == Shortcut::And { 0 } else { calculation.to.mask() };
                let is = |reg| registers.uniform(reg) == Some(decides);
                (is(step.args[0]) || is(step.args[1])).then_some(Formula::uniform(decides))
            }
            _ if x.form == Form::Opaque || y.form == Form::Opaque => None,
            Shortcut::And if y.form == Form::Uniform => a.masked(b.base, shape, class),
            Shortcut::Or | Shortcut::Xor => a.joined(b, shape, class).or_else(|| b.joined(a, shape, class)),
            Shortcut::Divide { signed, remains } if y.form == Form::Uniform => {
                let is_negative = signed && calculation.from.signed(b.base) < 0;
                let both = a.divided(b.base, signed, shape, class).filter(|_| !is_negative);
                both.map(|both| both[usize::from(remains)])
            }
            Shortcut::Shr { signed } if y.form == Form::Uniform => {
                let divisor = 1 << (b.base as u32 & (calculation.from.bits() - 1));
                a.divided(divisor, signed, shape, class).map(|both| both[0])
            }
            Shortcut::Pick(cmp) => a.compare(b, cmp, shape, class).map(|first| if first { *a } else { *b }),
            Shortcut::Add => a.add(b, class),
            Shortcut::Sub => a.sub(b, class),
            Shortcut::Mul if y.form == Form::Uniform => a.times(b.base, class),
            Shortcut::Mul if x.form == Form::Uniform => b.times(a.base, class),
            Shortcut::Shl if y.form == Form::Uniform => {
                a.times(1 << (b.base as u32 & (calculation.from.bits() - 1)), class)
            }
            Shortcut::Trunc => Some(a.truncate()),
            Shortcut::Extend { signed } => a.extend(shape, signed),
            Shortcut::Cmp(cmp) => a.compare(b, cmp, shape, class).map(|holds| Formula::uniform(holds.into())),
            _ => None,
        };
        let Some(formula) = formula else { return false };
        self.write_formula(step.dst, formula);
        true
    }

    #[inline(never)]
    fn calculate_by_lane(&mut self, step: &Step, calculation: &Calculation) {
        self.write_by_lane(step.dst, |machine, lane| {
            calculation.scalar(step.args.map(|reg| machine.get(reg, lane)))
        });
    }

    #[inline(never)]
    pub(super) fn lookup(&mut self, step: &Step) {
        let (plan, active, address) = (self.plan, *self.batch.schedule.active.mask(), step.args[0]);
        let rank = self.batch.cluster.as_ref().map(|cluster| cluster.rank as u32);
        let token = |machine: &Self, lane| {
            let id = plan.lookup(machine.get(address, lane));
            u64::from(rank.map_or(id, |rank| plan.in_rank(id, rank)).0)
        };
        let first = token(self, active.lowest().unwrap_or(0));
        if self.batch.registers.uniform(address).is_some()
            || active.iter().all(|lane| token(self, lane) == first)
        {
            self.write_formula(step.dst, Formula::uniform(first));
        } else {
            self.write_by_lane(step.dst, token);
        }
    }

    /// Gives each active lane its own value. `value` may read that lane of `dst`, and no other.
    pub(super) fn write_by_lane(&mut self, dst: Reg, mut value: impl FnMut(&Self, usize) -> u64) {
        self.batch.registers.open(dst, &self.plan.shape, self.isa);
        let active = self.batch.schedule.active;
        active.each(|lane| {
            let value = value(self, lane);
            self.batch.registers.put(dst, lane, value);
        });
    }

    #[inline(always)]
    pub(super) fn copy_register(&mut self, dst: Reg, from: Reg) {
        let header = self.batch.registers.header(from);
        if header.form != Form::Opaque {
            return self.write_formula(dst, header.formula);
        }
        if dst == from {
            return;
        }
        let (bytes, span) = (header.class.chunk_bytes(), self.batch.schedule.active.span());
        let source = self.batch.registers.lanes(from);
        // SAFETY: both registers have one class, and the active lanes lie within the batch's chunks.
        unsafe {
            if self.batch.schedule.keeps(dst) {
                self.merge(dst, source);
            } else {
                let to = self.batch.registers.overwrite(dst);
                source
                    .add(span.start * bytes)
                    .copy_to_nonoverlapping(to.add(span.start * bytes), span.len() * bytes);
            }
        }
    }

    #[inline(always)]
    pub(super) fn write_formula(&mut self, dst: Reg, formula: Formula) {
        if self.batch.schedule.keeps(dst) {
            self.merge_formula(dst, &formula);
        } else {
            self.batch.registers.set(dst, formula);
        }
    }

    #[inline(never)]
    fn merge_formula(&mut self, dst: Reg, formula: &Formula) {
        let header = self.batch.registers.header(dst);
        if header.form == Form::Opaque || header.formula != *formula {
            let result = self.scratch.result.as_mut_ptr().cast();
            // SAFETY: the scratch has room for any register.
            unsafe {
                spell(formula, header.class, result, &self.plan.shape, self.isa);
                self.merge(dst, result);
            }
        }
    }

    /// Where to write the chunks of the active lanes of `dst`, idle lanes and all. [`Self::end_write`] must
    /// follow.
    #[inline(always)]
    pub(super) fn begin_write(&mut self, dst: Reg) -> *mut u8 {
        if self.batch.schedule.keeps(dst) {
            self.scratch.result.as_mut_ptr().cast()
        } else {
            self.batch.registers.overwrite(dst)
        }
    }

    #[inline(always)]
    pub(super) fn end_write(&mut self, dst: Reg) {
        if self.batch.schedule.keeps(dst) {
            let result = self.scratch.result.as_ptr().cast();
            // SAFETY: the scratch has room for any register.
            unsafe { self.merge(dst, result) };
        }
    }

    /// # Safety
    /// `from` must be valid for the batch's chunks of the class of `dst`.
    #[inline(always)]
    unsafe fn merge(&mut self, dst: Reg, from: *const u8) {
        let (batch, shape, isa) = (&mut self.batch, &self.plan.shape, self.isa);
        isa.call(
            #[inline(always)]
            // SAFETY: the caller's promise; the active lanes lie within the batch's chunks.
            move || unsafe { batch.registers.merge(dst, from, &batch.schedule.active, shape, isa) },
        );
    }
}
