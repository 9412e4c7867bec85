//! The blocks that the program's pool allocators have declared through the helper library.

use std::ffi::c_char;
use std::sync::{Arc, Mutex};

use warptape_calls::{Annotate, Pool, annotation};
use warptape_relay::fork::PerProcess;

use crate::host::lock;

fn pool() -> &'static Mutex<Arc<Pool>> {
    static POOL: PerProcess<Mutex<Arc<Pool>>> = PerProcess::new();
    POOL.get_or_init(Mutex::default)
}

/// A launch keeps the blocks as they were when it was enqueued, since pools free in the order of a queue.
pub fn now() -> Arc<Pool> {
    lock(pool()).clone()
}

/// These addresses have become a new allocation.
pub fn forget(address: u64, size: u64) {
    let mut pool = lock(pool());
    if !pool.is_empty() {
        Arc::make_mut(&mut pool).forget(address..address.saturating_add(size));
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn warptape_annotate(kind: u32, address: u64, size: u64, _: *const c_char) {
    if matches!(kind, annotation::ALLOCATED | annotation::FREED) {
        Arc::make_mut(&mut lock(pool())).declare(address, (kind == annotation::ALLOCATED).then_some(size));
    }
}

const _: Annotate = warptape_annotate;
