//! A batch's registers. Each holds a [`Formula`], or a value for every lane.
//!
//! What a register holds is right for the lanes that still need it. The others may see anything.

use crate::code::{Class, Reg};
use crate::formula::{AXES, Formula, Shape};
use crate::isa::{BitTest, CHUNK, Isa, chunk_of};
use crate::mask::{Lanes, MAX_CHUNKS, Mask};

/// Ordered so that the greatest form among a step's operands says which path it can take.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Form {
    /// A formula without steps.
    Uniform,
    Linear,
    /// Linear, and the lanes have been written out too.
    Spelled,
    /// Only the lanes.
    Opaque,
}

#[derive(Clone, Copy, Debug)]
#[repr(C, align(32))]
pub struct Header {
    pub formula: Formula,
    pub form: Form,
    pub class: Class,
    /// Where its lanes start, in lines.
    at: u32,
}

#[derive(Clone, Copy)]
#[repr(C, align(64))]
struct Line([u8; 64]);

#[derive(Clone)]
pub struct Registers {
    headers: Vec<Header>,
    lines: Vec<Line>,
    chunks: usize,
}

impl Registers {
    /// The bytes that `new` would take.
    pub fn bytes(classes: &[Class], shape: &Shape) -> usize {
        classes.iter().map(|&class| size_of::<Header>() + lines(class, shape) * size_of::<Line>()).sum()
    }

    pub fn new(classes: &[Class], shape: &Shape) -> Self {
        let mut at = 0;
        let mut header = |&class| {
            let header = Header { formula: Formula::uniform(0), form: Form::Uniform, class, at: at as u32 };
            at += lines(class, shape);
            header
        };
        let headers = classes.iter().map(&mut header).collect();
        Self { headers, lines: vec![Line([0; 64]); at], chunks: shape.chunks() }
    }

    pub fn len(&self) -> usize {
        self.headers.len()
    }

    #[inline(always)]
    pub fn header(&self, reg: Reg) -> &Header {
        &self.headers[reg.0 as usize]
    }

    #[inline(always)]
    pub fn uniform(&self, reg: Reg) -> Option<u64> {
        let header = self.header(reg);
        (header.form == Form::Uniform).then_some(header.formula.base)
    }

    #[inline(always)]
    pub fn set(&mut self, reg: Reg, formula: Formula) {
        let header = &mut self.headers[reg.0 as usize];
        header.formula = formula;
        header.form = if formula.is_uniform() { Form::Uniform } else { Form::Linear };
    }

    /// The start of the register's lanes, valid for all the batch's chunks of its class.
    #[inline(always)]
    pub fn lanes(&mut self, reg: Reg) -> *mut u8 {
        self.lines.as_mut_ptr().wrapping_add(self.header(reg).at as usize).cast()
    }

    /// As `lanes`, for a caller that is about to write those that matter.
    #[inline(always)]
    pub fn overwrite(&mut self, reg: Reg) -> *mut u8 {
        self.headers[reg.0 as usize].form = Form::Opaque;
        self.lanes(reg)
    }

    /// As `lanes`, with the values in them whatever the form.
    #[inline(always)]
    pub fn spelled(&mut self, reg: Reg, shape: &Shape, isa: Isa) -> *mut u8 {
        if self.header(reg).form < Form::Spelled {
            self.spell(reg, shape, isa);
        }
        self.lanes(reg)
    }

    #[inline(never)]
    fn spell(&mut self, reg: Reg, shape: &Shape, isa: Isa) {
        let (header, lanes) = (*self.header(reg), self.lanes(reg));
        assert!(shape.chunks() == self.chunks);
        // SAFETY: the register has room for the shape's chunks.
        unsafe { spell(&header.formula, header.class, lanes, shape, isa) };
        if header.form == Form::Linear {
            self.headers[reg.0 as usize].form = Form::Spelled;
        }
    }

    /// An operand for a vector loop: the lanes from a chunk on, or the one value and `true`.
    #[inline(always)]
    pub fn operand(&mut self, reg: Reg, chunk: usize, shape: &Shape, isa: Isa) -> (*const u8, bool) {
        if self.header(reg).form == Form::Uniform {
            (self.headers.as_ptr().wrapping_add(reg.0 as usize).cast(), true)
        } else {
            let skipped = chunk * self.header(reg).class.chunk_bytes();
            (self.spelled(reg, shape, isa).wrapping_add(skipped), false)
        }
    }

    /// The lanes of a truth value that is not uniform.
    #[inline(always)]
    pub fn mask(&self, reg: Reg) -> &Mask {
        let lines = &self.lines[self.header(reg).at as usize..][..size_of::<Mask>() / size_of::<Line>()];
        // SAFETY: the same size and alignment, and any bits are valid.
        unsafe { &*lines.as_ptr().cast() }
    }

    #[inline(always)]
    pub fn get(&self, reg: Reg, lane: usize, shape: &Shape) -> u64 {
        let header = self.header(reg);
        let line = |per_line: usize| &self.lines[header.at as usize + lane / per_line].0;
        match (header.form, header.class) {
            (Form::Uniform, _) => header.formula.base,
            (Form::Linear, class) => header.formula.at(shape, lane, class),
            (_, Class::Bit) => self.mask(reg).has(lane).into(),
            (_, Class::Word) => u32::from_le_bytes(line(16).as_chunks().0[lane % 16]).into(),
            (_, Class::Double) => u64::from_le_bytes(line(8).as_chunks().0[lane % 8]),
        }
    }

    /// Writes one lane of a register that is opaque.
    #[inline(always)]
    pub fn put(&mut self, reg: Reg, lane: usize, value: u64) {
        let Header { at, class, .. } = *self.header(reg);
        let lines = &mut self.lines[at as usize..];
        match class {
            Class::Bit => {
                let byte = &mut lines[lane / 512].0[lane / 8 % 64];
                *byte = *byte & !(1 << (lane % 8)) | (value as u8) << (lane % 8);
            }
            Class::Word => lines[lane / 16].0.as_chunks_mut().0[lane % 16] = (value as u32).to_le_bytes(),
            Class::Double => lines[lane / 8].0.as_chunks_mut().0[lane % 8] = value.to_le_bytes(),
        }
    }

    /// Makes the register opaque with the values that it has, so that some lanes can be replaced.
    #[inline(always)]
    pub fn open(&mut self, reg: Reg, shape: &Shape, isa: Isa) -> *mut u8 {
        self.spelled(reg, shape, isa);
        self.overwrite(reg)
    }

    /// Replaces the given lanes by those at `from`, and keeps the others.
    ///
    /// # Safety
    /// `from` must be valid for the batch's chunks of the register's class, and `lanes` lie within them.
    #[inline(always)]
    pub unsafe fn merge(&mut self, reg: Reg, from: *const u8, lanes: &Lanes, shape: &Shape, isa: Isa) {
        let to = self.open(reg, shape, isa);
        // SAFETY: both are valid for those chunks.
        unsafe {
            match self.header(reg).class {
                Class::Bit => lanes.each_chunk(|chunk, bits| {
                    let to = to.cast::<u16>().add(chunk);
                    *to = *to & !bits | *from.cast::<u16>().add(chunk) & bits;
                }),
                Class::Word => blend::<u32>(to, from, lanes),
                Class::Double => blend::<u64>(to, from, lanes),
            }
        }
    }
}

/// A line more than the lanes need, or registers of a power of two would share few sets of the cache.
fn lines(class: Class, shape: &Shape) -> usize {
    match class {
        Class::Bit => size_of::<Mask>() / size_of::<Line>(),
        _ => (shape.chunks() * class.chunk_bytes() / size_of::<Line>()) | 1,
    }
}

#[inline(always)]
unsafe fn blend<T: Copy + Default>(to: *mut u8, from: *const u8, lanes: &Lanes) {
    let test = BitTest::new();
    for chunk in lanes.span() {
        let bits = lanes.mask().chunks()[chunk];
        // SAFETY: the contract of `Registers::merge`.
        unsafe {
            let to = to.cast::<[T; CHUNK]>().add(chunk);
            let (old, new) = (*to, *from.cast::<[T; CHUNK]>().add(chunk));
            *to = chunk_of(
                #[inline(always)]
                |i| std::hint::select_unpredictable(test.has(bits, i), new[i], old[i]),
            );
        }
    }
}

/// Writes out the lanes of a formula.
///
/// # Safety
/// `to` must be valid for the shape's chunks of `class`.
#[inline(always)]
pub unsafe fn spell(formula: &Formula, class: Class, to: *mut u8, shape: &Shape, isa: Isa) {
    macro_rules! spell {
        ($T:ty) => {{
            // SAFETY: the caller's promise.
            let chunks = unsafe { std::slice::from_raw_parts_mut(to.cast::<[$T; CHUNK]>(), shape.chunks()) };
            if shape.has_rows() {
                let row: [$T; CHUNK] = chunk_of(
                    #[inline(always)]
                    |i| formula.base.wrapping_add_signed(i64::from(formula.steps[0]) * i as i64) as $T,
                );
                for (index, chunk) in chunks.iter_mut().enumerate() {
                    let term = |axis: usize| {
                        i64::from(formula.steps[axis])
                            * i64::from(shape.chunk_starts[axis][index % MAX_CHUNKS])
                    };
                    let start = (term(0) + term(1) + term(2) + term(3)) as $T;
                    *chunk = chunk_of(
                        #[inline(always)]
                        |i| row[i].wrapping_add(start),
                    );
                }
                return;
            }
            chunks.fill([formula.base as $T; CHUNK]);
            for axis in (0..AXES).filter(|&axis| formula.steps[axis] != 0) {
                let step = i64::from(formula.steps[axis]);
                for (chunk, &coordinates) in chunks.iter_mut().zip(&shape.coordinates[axis]) {
                    let old = *chunk;
                    *chunk = chunk_of(
                        #[inline(always)]
                        |i| old[i].wrapping_add((step * i64::from(coordinates[i] as i32)) as $T),
                    );
                }
            }
        }};
    }
    isa.call(
        #[inline(always)]
        || match class {
            // SAFETY: the caller's promise.
            Class::Bit => unsafe { to.write_bytes((formula.base as u8).wrapping_neg(), 2 * shape.chunks()) },
            Class::Word => spell!(u32),
            Class::Double => spell!(u64),
        },
    );
}
