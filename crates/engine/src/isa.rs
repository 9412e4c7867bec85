//! Chooses the vector instructions at run time.
//!
//! The hot loops are plain Rust over chunks of [`CHUNK`] lanes. They are compiled once for each
//! instruction set, and the compiler vectorises them. All sets give the same bits.

/// The lanes that a vector loop handles at once: one AVX-512 register of 32-bit values.
pub const CHUNK: usize = 16;

/// An instruction set that this processor has.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Isa(Level);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Level {
    /// SSE2 or NEON.
    Baseline,
    #[cfg(target_arch = "x86_64")]
    Avx2,
    #[cfg(target_arch = "x86_64")]
    Avx512,
}

/// A loop over registers: the destination, three operands, a bit for each operand that is one value for
/// all lanes, and the number of chunks.
pub(crate) type LoopFn = unsafe fn(*mut u8, *const u8, *const u8, *const u8, u32, usize);

pub(crate) trait Loop {
    /// # Safety
    /// Each pointer must be valid for `chunks` chunks of its type, or for a `u64` if it is marked uniform.
    unsafe fn run(dst: *mut u8, operands: [*const u8; 3], uniform: u32, chunks: usize);
}

macro_rules! compiled_for {
    ($module:ident $(, $features:literal)?) => {
        mod $module {
            $(#[target_feature(enable = $features)])?
            #[inline(never)]
            pub unsafe fn call<R>(body: impl FnOnce() -> R) -> R {
                body()
            }

            $(#[target_feature(enable = $features)])?
            pub unsafe fn run<L: super::Loop>(
                dst: *mut u8,
                a: *const u8,
                b: *const u8,
                c: *const u8,
                uniform: u32,
                chunks: usize,
            ) {
                // SAFETY: the caller keeps the contract of `Loop::run`.
                unsafe { L::run(dst, [a, b, c], uniform, chunks) }
            }
        }
    };
}

compiled_for!(baseline);
#[cfg(target_arch = "x86_64")]
compiled_for!(avx2, "avx2,fma,bmi1,bmi2,lzcnt,popcnt");
#[cfg(target_arch = "x86_64")]
compiled_for!(avx512, "avx512f,avx512bw,avx512cd,avx512dq,avx512vl,avx2,fma,bmi1,bmi2,lzcnt,popcnt");

impl Isa {
    /// All that this processor has, the widest last.
    pub fn available() -> Vec<Self> {
        #[allow(unused_mut, reason = "other processors have only the baseline")]
        let mut all = vec![Self(Level::Baseline)];
        #[cfg(target_arch = "x86_64")]
        {
            macro_rules! has {
                ($($feature:tt)*) => { $(is_x86_feature_detected!($feature))&&* };
            }
            if has!("avx2" "fma" "bmi1" "bmi2" "lzcnt" "popcnt") {
                all.push(Self(Level::Avx2));
                if has!("avx512f" "avx512bw" "avx512cd" "avx512dq" "avx512vl") {
                    all.push(Self(Level::Avx512));
                }
            }
        }
        all
    }

    pub fn widest() -> Self {
        Self::available().pop().unwrap_or(Self(Level::Baseline))
    }

    pub fn name(self) -> &'static str {
        match self.0 {
            Level::Baseline => "baseline",
            #[cfg(target_arch = "x86_64")]
            Level::Avx2 => "AVX2",
            #[cfg(target_arch = "x86_64")]
            Level::Avx512 => "AVX-512",
        }
    }

    /// Runs `body`, compiled for this set. Only what is inlined into it gains, so the closure and all that
    /// it calls in its loops must be `#[inline(always)]`.
    #[inline(always)]
    pub(crate) fn call<R>(self, body: impl FnOnce() -> R) -> R {
        // SAFETY: an `Isa` exists only for features that were detected.
        unsafe {
            match self.0 {
                Level::Baseline => baseline::call(body),
                #[cfg(target_arch = "x86_64")]
                Level::Avx2 => avx2::call(body),
                #[cfg(target_arch = "x86_64")]
                Level::Avx512 => avx512::call(body),
            }
        }
    }

    pub(crate) fn loop_fn<L: Loop>(self) -> LoopFn {
        match self.0 {
            Level::Baseline => baseline::run::<L>,
            #[cfg(target_arch = "x86_64")]
            Level::Avx2 => avx2::run::<L>,
            #[cfg(target_arch = "x86_64")]
            Level::Avx512 => avx512::run::<L>,
        }
    }
}

/// Keeps the compiler from vectorising the loop around it. Left alone, it vectorises loops over chunks
/// across the chunks, with gathers and scatters that are many times slower than the loop.
#[inline(always)]
pub(crate) fn keep_loop_scalar() {
    // SAFETY: it is no instruction at all.
    unsafe { std::arch::asm!("", options(nomem, nostack, preserves_flags)) };
}

/// Asks for a cache line early. Any address will do.
#[inline(always)]
pub(crate) fn prefetch(_address: *const u8) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: a prefetch never faults.
    unsafe {
        std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T0 }>(_address.cast());
    }
}

/// Zeroes what may well be empty. The C library's `memset` takes 100 ns for no bytes at an address that is
/// not mapped, as an empty vector's is.
#[inline(always)]
pub(crate) fn wipe<T: Copy + Default>(items: &mut [T]) {
    if !std::hint::black_box(items.is_empty()) {
        items.fill(T::default());
    }
}

/// A chunk from its lanes. Unlike `array::from_fn`, it is always inlined.
#[inline(always)]
pub(crate) fn chunk_of<T: Copy + Default>(mut lane: impl FnMut(usize) -> T) -> [T; CHUNK] {
    keep_loop_scalar();
    let mut chunk = [T::default(); CHUNK];
    for (i, slot) in chunk.iter_mut().enumerate() {
        *slot = lane(i);
    }
    chunk
}

/// A bit for each lane of a chunk for which `holds`.
#[inline(always)]
pub(crate) fn bits_of(holds: impl Fn(usize) -> bool) -> u16 {
    let bytes = chunk_of(
        #[inline(always)]
        |i| -i8::from(holds(i)),
    );
    #[cfg(target_arch = "x86_64")]
    // SAFETY: SSE2 is part of x86-64, and any 16 bytes are a vector.
    return unsafe {
        std::arch::x86_64::_mm_movemask_epi8(std::mem::transmute::<[i8; CHUNK], std::arch::x86_64::__m128i>(
            bytes,
        )) as u16
    };
    #[cfg(not(target_arch = "x86_64"))]
    (0..CHUNK).fold(0, |bits, i| bits | (bytes[i] as u16 & 1 << i))
}

/// The columns of a square as its rows. The compiler does not find these shuffles.
#[inline(always)]
pub(crate) fn transposed(square: [[u32; 4]; 4]) -> [[u32; 4]; 4] {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: SSE is part of x86-64, any 16 bytes are a vector, and shuffles keep all bits.
    return unsafe {
        use std::arch::x86_64::{__m128, _MM_TRANSPOSE4_PS};
        let [mut a, mut b, mut c, mut d] = std::mem::transmute::<[[u32; 4]; 4], [__m128; 4]>(square);
        _MM_TRANSPOSE4_PS(&mut a, &mut b, &mut c, &mut d);
        std::mem::transmute::<[__m128; 4], [[u32; 4]; 4]>([a, b, c, d])
    };
    #[cfg(not(target_arch = "x86_64"))]
    std::array::from_fn(|column| square.map(|row| row[column]))
}

/// Tests the bit of a lane in a way that vectorises. If the compiler sees the constants, it rewrites the
/// first and the last lane's test, and the lanes no longer look alike.
#[derive(Clone, Copy)]
pub(crate) struct BitTest([u32; CHUNK]);

impl BitTest {
    #[inline(always)]
    pub fn new() -> Self {
        static BITS: [u32; CHUNK] =
            [1, 2, 4, 8, 0x10, 0x20, 0x40, 0x80, 0x100, 0x200, 0x400, 0x800, 0x1000, 0x2000, 0x4000, 0x8000];
        Self(*std::hint::black_box(&BITS))
    }

    #[inline(always)]
    pub fn has(&self, bits: u16, lane: usize) -> bool {
        u32::from(bits) & self.0[lane] != 0
    }
}

/// Runs `body` with IEEE 754's default rounding and with subnormals. A host program may have switched on
/// flush-to-zero, and new threads inherit that; compiled Rust assumes the default.
pub fn with_default_floats<R>(body: impl FnOnce() -> R) -> R {
    struct Restore(u64);
    impl Drop for Restore {
        fn drop(&mut self) {
            swap_float_control(self.0);
        }
    }
    let _restore = Restore(swap_float_control(if cfg!(target_arch = "x86_64") { 0x1f80 } else { 0 }));
    // The call keeps the compiler from moving arithmetic across the switch.
    Isa(Level::Baseline).call(body)
}

fn swap_float_control(new: u64) -> u64 {
    #[allow(unused_mut, reason = "other processors have no such mode")]
    let mut old = 0u64;
    #[cfg(target_arch = "x86_64")]
    // SAFETY: it writes four bytes of `old`, and loads the default or a value that it stored before.
    unsafe {
        std::arch::asm!("stmxcsr [{}]", "ldmxcsr [{}]", in(reg) &raw mut old, in(reg) &raw const new, options(nostack));
    }
    #[cfg(target_arch = "aarch64")]
    // SAFETY: it loads the default or a value that it stored before.
    unsafe {
        std::arch::asm!("mrs {}, fpcr", "msr fpcr, {}", out(reg) old, in(reg) new, options(nostack));
    }
    old
}
