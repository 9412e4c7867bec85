//! Walks the stack by rules that it remembers. The system's unwinder reads a function's tables again for every
//! frame, which takes longer than a launch.
//!
//! It knows only the rules that compilers make for x86-64, and gives up on any other. It reads nothing outside the thread's stack.

use std::cell::OnceCell;
use std::ffi::c_void;
use std::ops::Range;

use gimli::{
    BaseAddresses, CfaRule, EhFrame, EhFrameOffset, NativeEndian, Reader, RegisterRule, UnwindContext,
    UnwindExpression, UnwindSection, X86_64,
};
use rustc_hash::FxHashMap;

use super::native::{Role, Symbols};
use crate::lock::Lock;

#[derive(Default)]
pub struct Unwinder(Lock<Steps>);

#[derive(Default)]
struct Steps {
    /// In the order in which they were met, so that a caller often lies right after what it calls.
    all: Vec<Step>,
    by_address: FxHashMap<usize, usize>,
}

#[derive(Clone, Copy)]
struct Step {
    address: usize,
    role: Role,
    rule: Option<Rule>,
}

/// How to get from a frame to its caller's, whose stack pointer lies just above the return address.
#[derive(Clone, Copy)]
enum Rule {
    /// The caller's stack pointer is `distance` above a register. Its frame pointer is `saved` that far from it, or 0
    /// if it is unchanged.
    Plain { has_frame_pointer: bool, distance: i32, saved: i16 },
    /// The frame is aligned, and has both pointers at offsets from its own frame pointer.
    Aligned { stack: i16, frame: i16 },
}

impl Unwinder {
    /// Gives `visit` each return address until it says false. None if the walk could not get that far. `visit` runs
    /// under a lock.
    #[inline(always)]
    pub fn trace(&self, symbols: &Symbols, mut visit: impl FnMut(usize, Role) -> bool) -> Option<()> {
        let [mut address, mut stack, mut frame] = registers()?;
        let (bottom, top) = (stack, own_stack().filter(|own| own.contains(&stack))?.end);
        let (mut steps, mut next) = (self.0.lock(), 0);
        loop {
            if steps.all.get(next).is_none_or(|step| step.address != address) {
                let Some(&known) = steps.by_address.get(&address) else {
                    drop(steps);
                    self.learn(address, symbols);
                    steps = self.0.lock();
                    continue;
                };
                next = known;
            }
            let Step { role, rule, .. } = steps.all[next];
            if stack != bottom && !visit(address, role) {
                return Some(());
            }
            let word = |base: usize, offset: i16| {
                let at = base.checked_add_signed(offset.into()).filter(|&at| at >= stack && at <= top - 8)?;
                // SAFETY: it lies in the part of this thread's stack that is in use.
                Some(unsafe { (at as *const usize).read_unaligned() })
            };
            let (above, outer) = match rule? {
                Rule::Plain { has_frame_pointer, distance, saved } => {
                    let above = if has_frame_pointer { frame } else { stack }
                        .checked_add_signed(distance as isize)?;
                    (above, if saved == 0 { frame } else { word(above, saved)? })
                }
                Rule::Aligned { stack: above, frame: outer } => (word(frame, above)?, word(frame, outer)?),
            };
            [address, stack, frame, next] = [word(above, -8)?, above, outer, next + 1];
        }
    }

    #[cold]
    fn learn(&self, address: usize, symbols: &Symbols) {
        let step = Step { address, role: symbols.role(address), rule: Rule::before(address) };
        let Steps { all, by_address } = &mut *self.0.lock();
        by_address.insert(address, all.len());
        all.push(step);
    }
}

/// The next instruction, the stack pointer and the frame pointer.
#[cfg(target_arch = "x86_64")]
#[inline(always)]
fn registers() -> Option<[usize; 3]> {
    let (next, stack, frame);
    // SAFETY: it only copies registers.
    unsafe {
        std::arch::asm!(
            "lea rax, [rip]", "mov rcx, rsp", "mov rdx, rbp",
            out("rax") next, out("rcx") stack, out("rdx") frame, options(nomem, nostack, preserves_flags),
        );
    }
    Some([next, stack, frame])
}

#[cfg(not(target_arch = "x86_64"))]
fn registers() -> Option<[usize; 3]> {
    None
}

#[inline]
fn own_stack() -> Option<Range<usize>> {
    thread_local!(static OWN: OnceCell<Option<Range<usize>>> = const { OnceCell::new() });
    // SAFETY: the attributes are read only once they have been filled in, and the pointers are to locals.
    let ask = || unsafe {
        let (mut attributes, mut start, mut size) = (std::mem::zeroed(), std::ptr::null_mut(), 0);
        (libc::pthread_getattr_np(libc::pthread_self(), &mut attributes) == 0).then(|| {
            libc::pthread_attr_getstack(&attributes, &mut start, &mut size);
            libc::pthread_attr_destroy(&mut attributes);
            start as usize..start as usize + size
        })
    };
    OWN.with(|own| own.get_or_init(ask).clone())
}

unsafe extern "C" {
    fn _Unwind_Find_FDE(address: *const c_void, bases: &mut [usize; 3]) -> *const u32;
}

impl Rule {
    /// For the instruction that ends at `address`.
    fn before(address: usize) -> Option<Self> {
        let inside = address.checked_sub(1)?;
        // SAFETY: the unwinder gives a function's entry in a module's table, or null. An entry starts with its length
        // and the distance back to its common part, and the module is running one of our callers.
        let (table, offset) = unsafe {
            let entry = _Unwind_Find_FDE(inside as *const c_void, &mut [0; 3]);
            let [length, back] = Some(entry).filter(|it| !it.is_null())?.cast::<[u32; 2]>().read_unaligned();
            let offset = (back as usize).checked_sub(4).filter(|_| length != u32::MAX)?;
            (std::slice::from_raw_parts(entry.cast::<u8>().sub(offset), offset + 4 + length as usize), offset)
        };
        let bases = BaseAddresses::default().set_eh_frame(table.as_ptr() as u64);
        let (table, mut context) = (EhFrame::new(table, NativeEndian), UnwindContext::new());
        let entry = table.fde_from_offset(&bases, EhFrameOffset(offset), EhFrame::cie_from_offset).ok()?;
        let row = entry.unwind_info_for_address(&table, &bases, &mut context, inside as u64).ok()?;
        if row.register(X86_64::RA) != Some(RegisterRule::Offset(-8)) || entry.is_signal_trampoline() {
            return None;
        }
        // An expression that adds a number to the frame pointer, and then does `rest`.
        let from_frame = |expression: &UnwindExpression<usize>, rest: &[u8]| {
            let mut code = expression.get(&table).ok()?.0;
            let (first, offset) = (code.read_u8().ok()?, code.read_sleb128().ok()?);
            offset.try_into().ok().filter(|_| first == gimli::DW_OP_breg6.0 && code.slice() == rest)
        };
        let saved = match (row.cfa(), row.register(X86_64::RBP)) {
            (CfaRule::Expression(stack), Some(RegisterRule::Expression(frame))) => {
                let stack = from_frame(stack, &[gimli::DW_OP_deref.0])?;
                return Some(Self::Aligned { stack, frame: from_frame(&frame, &[])? });
            }
            (_, None | Some(RegisterRule::SameValue)) => 0,
            (_, Some(RegisterRule::Offset(offset))) => offset.try_into().ok()?,
            _ => return None,
        };
        let &CfaRule::RegisterAndOffset { register, offset } = row.cfa() else { return None };
        let (has_frame_pointer, distance) = (register == X86_64::RBP, offset.try_into().ok()?);
        (has_frame_pointer || register == X86_64::RSP).then_some(Self::Plain {
            has_frame_pointer,
            distance,
            saved,
        })
    }
}

#[cfg(all(test, target_arch = "x86_64"))]
mod tests {
    use super::*;

    // The frame that GCC makes where it has both to align the stack and to grow it, as in much of cuBLAS.
    std::arch::global_asm!(
        ".globl call_aligned",
        "call_aligned:",
        ".cfi_startproc",
        "lea r10, [rsp + 8]",
        ".cfi_def_cfa r10, 0",
        "and rsp, -64",
        "push qword ptr [r10 - 8]",
        "push rbp",
        "mov rbp, rsp",
        ".cfi_escape 0x10, 6, 2, 0x76, 0",
        "push r10",
        ".cfi_escape 0x0f, 3, 0x76, 0x78, 6",
        "sub rsp, 40",
        "call rdx",
        "mov r10, [rbp - 8]",
        "leave",
        "lea rsp, [r10 - 8]",
        "ret",
        ".cfi_endproc",
    );

    #[expect(improper_ctypes)]
    unsafe extern "C" {
        fn call_aligned(unwinder: &Unwinder, depth: usize, function: extern "C" fn(&Unwinder, usize));
    }

    /// Its frame has a size that only the frame pointer tells.
    #[repr(align(256))]
    struct Aligned(#[expect(dead_code)] u8);

    extern "C" fn descend(unwinder: &Unwinder, depth: usize) {
        let aligned = Aligned(0);
        if depth > 0 {
            // SAFETY: it only calls the function.
            unsafe { call_aligned(unwinder, depth - 1, descend) };
        } else {
            let (mut ours, mut theirs) = (Vec::new(), Vec::new());
            let walked = unwinder.trace(&Symbols::default(), |address, _| {
                ours.push(address);
                ours.len() < 12
            });
            backtrace::trace(|frame| {
                theirs.push(frame.ip() as usize);
                true
            });
            assert!(walked.is_some() && theirs.windows(12).any(|run| run == ours), "{ours:x?} {theirs:x?}");
        }
        std::hint::black_box(&aligned);
    }

    #[test]
    fn it_sees_the_callers_that_the_systems_unwinder_does() {
        let unwinder = Unwinder::default();
        [4, 4, 5].into_iter().for_each(|depth| descend(&unwinder, depth));
    }
}
