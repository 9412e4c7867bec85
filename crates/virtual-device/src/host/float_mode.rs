//! The floating-point control register. A program may flush denormals (`-ffast-math`), round another way or
//! trap (`-ffpe-trap`), while Rust code assumes the default, and threads that we start inherit the mode.

/// Runs `work` in the default mode, then gives the program back its mode and its exception flags.
pub fn with_default<T>(work: impl FnOnce() -> T) -> T {
    struct Restore(Mode);
    impl Drop for Restore {
        fn drop(&mut self) {
            exchange(self.0);
        }
    }

    // Out of line, so that none of its arithmetic is moved across the switches.
    #[inline(never)]
    fn call<T>(work: impl FnOnce() -> T) -> T {
        work()
    }

    let _restore = Restore(exchange(DEFAULT));
    call(work)
}

#[cfg(target_arch = "x86_64")]
type Mode = u32;
/// Every exception masked, round to nearest.
#[cfg(target_arch = "x86_64")]
const DEFAULT: Mode = 0x1f80;

#[cfg(target_arch = "x86_64")]
fn exchange(new: Mode) -> Mode {
    let mut old = 0;
    // SAFETY: the mode is the default or the caller's own, and no arithmetic of ours runs in the latter.
    unsafe {
        std::arch::asm!("stmxcsr [{}]", "ldmxcsr [{}]", in(reg) &mut old, in(reg) &new, options(nostack))
    };
    old
}

/// The control and the status register.
#[cfg(target_arch = "aarch64")]
type Mode = [u64; 2];
#[cfg(target_arch = "aarch64")]
const DEFAULT: Mode = [0, 0];

#[cfg(target_arch = "aarch64")]
fn exchange(new: Mode) -> Mode {
    let (control, status);
    // SAFETY: the mode is the default or the caller's own, and no arithmetic of ours runs in the latter.
    unsafe {
        std::arch::asm!(
            "mrs {}, fpcr", "mrs {}, fpsr", "msr fpcr, {}", "msr fpsr, {}",
            out(reg) control, out(reg) status, in(reg) new[0], in(reg) new[1], options(nostack),
        );
    }
    [control, status]
}
