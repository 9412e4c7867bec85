//! A long run takes no more memory than a short one.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;

use warptape_calls::*;

use crate::script::*;

thread_local! {
    static HELD: Cell<isize> = const { Cell::new(0) };
}

struct Counting;

// SAFETY: the system's allocator does the work.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        HELD.set(HELD.get() + layout.size() as isize);
        // SAFETY: the caller's promises are passed on.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        HELD.set(HELD.get() - layout.size() as isize);
        // SAFETY: as above.
        unsafe { System.dealloc(block, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

/// The host never waits, so nothing is ever known to be complete.
#[test]
fn memory_does_not_grow_with_the_run() {
    let mut script = Script::new();
    script.queue(1, false);
    script.queue(2, true);
    script.buffer(1, Backing::Fresh);
    script.kernel(1);
    (script.sites, script.lines) = (10, 0);
    let mut held = Vec::new();
    for step in 3..=30_000 {
        script.queue(step, false);
        script.buffer(step, Backing::Fresh);
        script.ok(Op::Enqueue(on(1, launch(1, 1))));
        script.call(Op::Enqueue(on(1, launch(1, step))), -5);
        script.ok(Op::Enqueue(Command { event: Some(EventId(step)), ..on(2, launch(1, step)) }));
        script.ok(Op::Enqueue(Command {
            wait: vec![EventId(step)],
            ..on(step, read(step, Span::linear(0, 8)))
        }));
        script.release(Object::Event(EventId(step)));
        script.release(Object::Buffer(BufferId(step)));
        script.release(Object::Queue(QueueId(step)));
        if step % 6_000 == 0 {
            held.push(HELD.get());
        }
    }
    // A hash table may double once more as its entries turn over.
    assert!(held[4] < 2 * held[0] && held[4] < held[2] + (64 << 10), "{held:?}");
    assert_eq!(script.verdicts(), []);
}
