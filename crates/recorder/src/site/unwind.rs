//! Walks the stack by rules that it remembers. The system's unwinder reads a function's tables again for every
//! frame, which takes longer than a launch.
//!
//! It knows only the plain rules of x86-64, and gives up on any other. It reads nothing outside the thread's stack.

use std::cell::OnceCell;
use std::ffi::c_void;
use std::ops::Range;

use gimli::{
    BaseAddresses, CfaRule, EhFrame, EhFrameOffset, NativeEndian, RegisterRule, UnwindContext, UnwindSection,
    X86_64,
};
use rustc_hash::FxHashMap;

use super::native::remembered;
use crate::lock::Lock;

#[derive(Default)]
pub struct Unwinder(Lock<FxHashMap<usize, Option<Rule>>>);

/// How to get from a frame to its caller's, whose stack pointer lies just above the return address.
#[derive(Clone, Copy)]
struct Rule {
    /// The caller's stack pointer counts from the frame pointer, or else from the stack pointer.
    has_frame_pointer: bool,
    distance: isize,
    /// Where the caller's frame pointer is, from its stack pointer. None if it is unchanged.
    saved: Option<isize>,
}

impl Unwinder {
    /// Gives `visit` each return address until it says false. None if the walk could not get that far.
    #[inline(never)]
    pub fn trace(&self, visit: &mut dyn FnMut(usize) -> bool) -> Option<()> {
        let [mut address, mut stack, mut frame] = registers()?;
        let top = own_stack().filter(|own| own.contains(&stack))?.end;
        loop {
            let rule = remembered(&self.0, address, || Rule::before(address))?;
            let above =
                if rule.has_frame_pointer { frame } else { stack }.checked_add_signed(rule.distance)?;
            let word = |offset| {
                let at = above.checked_add_signed(offset).filter(|&at| at >= stack && at <= top - 8)?;
                // SAFETY: it lies in the part of this thread's stack that is in use.
                Some(unsafe { (at as *const usize).read_unaligned() })
            };
            [address, stack, frame] = [word(-8)?, above, rule.saved.map_or(Some(frame), word)?];
            if !visit(address) {
                return Some(());
            }
        }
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
        let &CfaRule::RegisterAndOffset { register, offset: distance } = row.cfa() else { return None };
        let saved = match row.register(X86_64::RBP) {
            None | Some(RegisterRule::SameValue) => None,
            Some(RegisterRule::Offset(offset)) => Some(offset as isize),
            Some(_) => return None,
        };
        let is_plain = [X86_64::RSP, X86_64::RBP].contains(&register)
            && row.register(X86_64::RA) == Some(RegisterRule::Offset(-8))
            && !entry.is_signal_trampoline();
        is_plain.then_some(Self {
            has_frame_pointer: register == X86_64::RBP,
            distance: distance as isize,
            saved,
        })
    }
}

#[cfg(target_arch = "x86_64")]
#[test]
fn it_sees_the_callers_that_the_systems_unwinder_does() {
    /// Its frame has a size that only the frame pointer tells.
    #[repr(align(256))]
    struct Aligned(#[expect(dead_code)] u8);

    #[inline(never)]
    fn descend(unwinder: &Unwinder, depth: usize) {
        let aligned = Aligned(0);
        if std::hint::black_box(depth) > 0 {
            descend(unwinder, depth - 1);
        } else {
            let (mut ours, mut theirs) = (Vec::new(), Vec::new());
            let walked = unwinder.trace(&mut |address| {
                ours.push(address);
                ours.len() < 12
            });
            backtrace::trace(|frame| {
                theirs.push(frame.ip() as usize);
                true
            });
            assert!(
                walked.is_some() && theirs.windows(11).any(|run| run == &ours[1..]),
                "{ours:x?} {theirs:x?}"
            );
        }
        std::hint::black_box(&aligned);
    }
    let unwinder = Unwinder::default();
    [8, 8, 9].into_iter().for_each(|depth| descend(&unwinder, depth));
}
