//! `print`, `checksum`, `diff`, `view` and the helper library.

mod cuda;
mod diff;
mod helper;
mod print;
mod view;

use std::sync::LazyLock;

use crate::sandbox::{Expect, Ran, Sandbox, compile};

static HEAT: LazyLock<String> = LazyLock::new(|| compile("crates/cli/tests/cli/data/heat.c"));

impl Sandbox {
    /// Records `heat.c` on PoCL.
    fn heat(&self, tape: &str, words: &str) -> &Self {
        self.line(&format!("record -o {tape} -- {} {words}", *HEAT)).exits(0);
        self
    }
}

impl Ran {
    #[track_caller]
    fn shows(&self, fragment: &str) -> &Self {
        assert!(self.stdout.contains(fragment), "no {fragment:?} in:\n{}", self.stdout);
        self
    }
}
