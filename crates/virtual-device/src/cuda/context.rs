//! Contexts. They share the device's memory and streams, and differ in what ends with them.

use rustc_hash::FxHashSet;
use warptape_calls::Op;
use warptape_calls::cuda::{ASSERT, CONTEXT_IS_DESTROYED, INVALID_CONTEXT, INVALID_VALUE, UNSUPPORTED_LIMIT};

use super::handle::{Handle, Kind};
use super::{Device, Result, require};

pub const PRIMARY: Handle = Kind::Context.handle(1);
const HEAP_LIMIT: usize = 2;
/// The stack, the text of `printf`, the heap, the depth and the number of nested launches, and two sizes of
/// the cache. Only the heap's has an effect.
const LIMITS: [u64; 7] = [1024, 1 << 20, 8 << 20, 2, 2048, 64, 0];

pub struct Contexts {
    /// Those besides the primary one.
    live: FxHashSet<Handle>,
    created: u64,
    /// The references to the primary context, without the runtime's.
    retained: u32,
    runtime_is_bound: bool,
    pub flags: u32,
    pub cache_preference: i32,
    limits: [u64; 7],
}

impl Default for Contexts {
    fn default() -> Self {
        let live = FxHashSet::default();
        Self {
            live,
            created: 1,
            retained: 0,
            runtime_is_bound: false,
            flags: 0,
            cache_preference: 0,
            limits: LIMITS,
        }
    }
}

impl Contexts {
    pub fn primary_is_active(&self) -> bool {
        self.retained > 0 || self.runtime_is_bound
    }

    pub fn heap_capacity(&self) -> u64 {
        self.limits[HEAP_LIMIT]
    }

    pub fn limit(&self, which: u32) -> Result<u64> {
        self.limits.get(which as usize).copied().ok_or(UNSUPPORTED_LIMIT)
    }

    pub fn retain_primary(&mut self) -> Handle {
        self.retained += 1;
        PRIMARY
    }

    fn check(&self, context: Handle) -> Result {
        require(context == PRIMARY || self.live.contains(&context), INVALID_CONTEXT)
    }
}

impl Device {
    pub(super) fn current_context(&mut self) -> Handle {
        self.thread().contexts.last().copied().unwrap_or(0)
    }

    pub(super) fn context(&mut self) -> Result<Handle> {
        let context = self.current_context();
        require(context != 0, INVALID_CONTEXT)?;
        let is_live =
            self.contexts.live.contains(&context) || context == PRIMARY && self.contexts.primary_is_active();
        require(is_live, CONTEXT_IS_DESTROYED).map(|()| context)
    }

    pub(super) fn bind_primary(&mut self) {
        if self.thread().contexts.is_empty() {
            self.thread().contexts.push(PRIMARY);
        }
        self.contexts.runtime_is_bound |= self.current_context() == PRIMARY;
    }

    pub(super) fn create_context(&mut self) -> Handle {
        self.contexts.created += 1;
        let context = Kind::Context.handle(self.contexts.created);
        self.contexts.live.insert(context);
        self.thread().contexts.push(context);
        context
    }

    pub(super) fn push_context(&mut self, context: Handle) -> Result {
        self.contexts.check(context).map(|()| self.thread().contexts.push(context))
    }

    pub(super) fn pop_context(&mut self) -> Result<Handle> {
        self.thread().contexts.pop().ok_or(INVALID_CONTEXT)
    }

    pub(super) fn set_context(&mut self, context: Handle) -> Result {
        if context != 0 {
            self.contexts.check(context)?;
        }
        self.thread().contexts.pop();
        self.thread().contexts.extend((context != 0).then_some(context));
        Ok(())
    }

    pub(super) fn destroy_context(&mut self, context: Handle) -> Result {
        require(context != 0, INVALID_VALUE)?;
        require(self.contexts.live.remove(&context), INVALID_CONTEXT)?;
        self.thread().contexts.pop_if(|current| *current == context);
        self.clear_context(context);
        Ok(())
    }

    pub(super) fn release_primary(&mut self) -> Result {
        self.contexts.retained = self.contexts.retained.checked_sub(1).ok_or(INVALID_CONTEXT)?;
        if !self.contexts.primary_is_active() {
            self.clear_context(PRIMARY);
        }
        Ok(())
    }

    /// Releases all that was created in it.
    pub(super) fn clear_context(&mut self, context: Handle) {
        self.finish_all();
        let mut released = self.clear_streams(context);
        released.extend(self.clear_modules(context));
        released.extend(self.clear_memory(context));
        // A process does not get its device back after any other fault.
        self.fault.take_if(|fault| *fault == ASSERT);
        self.contexts.limits = LIMITS;
        self.list(Op::Synchronize { released }, None);
    }

    pub(super) fn set_limit(&mut self, which: u32, value: u64) -> Result {
        require(which as usize != HEAP_LIMIT || self.space.heap.is_none(), INVALID_VALUE)?;
        *self.contexts.limits.get_mut(which as usize).ok_or(UNSUPPORTED_LIMIT)? = value;
        Ok(())
    }
}
