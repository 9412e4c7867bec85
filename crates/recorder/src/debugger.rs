//! The recorder's side of `warptape gdb`.

use warptape_calls::{Call, Hooks, Object, Op, Record};
use warptape_relay::Relay;
use warptape_tape::debugging::{HOOKS_SECTION, Link, Word};

use crate::lock::Lock;

pub struct Debugger {
    link: Link,
    relay: &'static Relay,
    /// With their version.
    hooks: Lock<(u32, Hooks)>,
}

impl Debugger {
    pub fn find(relay: &'static Relay) -> Option<Self> {
        Some(Self { link: Link::open(relay.directory()).ok()?, relay, hooks: Lock::default() })
    }

    pub fn with_hooks<T>(&self, ask: impl FnOnce(&Hooks) -> T) -> T {
        let version = self.link.get(Word::HooksVersion);
        let mut known = self.hooks.lock();
        if known.0 != version
            && let Some(hooks) = self.relay.section(HOOKS_SECTION)
        {
            *known = (version, hooks);
        }
        ask(&known.1)
    }

    /// No lock may be held, so that the user can call the API from gdb's prompt.
    pub fn entering(&self, call: &Call) {
        if matches!(call.op, Op::Enqueue(_))
            && self.link.get(Word::BeforeCommand) != 0
            && let Err(error) = self.link.showing(call, || warptape_tell_debugger())
        {
            self.relay.notice(&format!("cannot stop before a command: {error}"));
        }
    }

    pub fn listed(&self, record: &Record) {
        let is_announced = |made: &(Object, u64)| {
            matches!(made.0, Object::Program(_) | Object::Kernel(_) | Object::Buffer(_))
        };
        if let Record::Call(call) = record
            && call.created.iter().any(is_announced)
            && self.link.get(Word::AfterCreation) != 0
        {
            warptape_tell_debugger();
        }
    }
}

/// See [`warptape_tape::debugging::TRAP`].
#[unsafe(no_mangle)]
#[inline(never)]
extern "C" fn warptape_tell_debugger() {
    // A body of its own, which is neither removed nor shared with another function.
    std::hint::black_box(warptape_tape::debugging::TRAP);
}
