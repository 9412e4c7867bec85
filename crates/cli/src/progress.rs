//! A progress bar on stderr, for work that has lasted half a second, when stderr is a terminal.
//!
//! The terminal is shared with the user's program, whose last line may be unfinished. So the bar is drawn
//! after the cursor and leaves it where it was, which the usual crates, owning whole lines, do not.

use std::time::{Duration, Instant};

use warptape_report::escape;

use crate::terminal;

const DELAY: Duration = Duration::from_millis(500);
const CELLS: usize = 24;
const ERASE_TO_END: &str = "\x1b[K";
/// Saves the cursor and turns wrapping off; and the reverse.
const ENTER: &str = "\x1b7\x1b[?7l";
const LEAVE: &str = "\x1b[?7h\x1b8";

pub struct Bar {
    enabled: bool,
    since: Option<Instant>,
    drawn: bool,
}

impl Bar {
    pub fn new() -> Self {
        Self { enabled: terminal::is_interactive(), since: None, drawn: false }
    }

    /// Whether [`Self::show`] would draw.
    pub fn is_due(&self) -> bool {
        self.enabled && self.since.is_some_and(|since| since.elapsed() >= DELAY)
    }

    /// `done` goes from 0 to 1.
    pub fn show(&mut self, what: &str, done: f64) {
        let seconds = self.since.get_or_insert_with(Instant::now).elapsed().as_secs();
        if self.is_due() && !in_background() {
            let done = done.clamp(0.0, 1.0);
            let cells = "=".repeat((done * CELLS as f64) as usize);
            let text =
                format!("[{cells:CELLS$}] {:3.0}% {seconds} s, {}", (done * 100.0).floor(), escape(what));
            terminal::write(&format!("{ENTER}{text}{ERASE_TO_END}{LEAVE}"));
            self.drawn = true;
        }
    }

    pub fn hide(&mut self) {
        self.since = None;
        if std::mem::take(&mut self.drawn) {
            terminal::write(ERASE_TO_END);
        }
    }
}

impl Drop for Bar {
    fn drop(&mut self) {
        self.hide();
    }
}

fn in_background() -> bool {
    // SAFETY: they take no pointers.
    let (foreground, own) = unsafe { (libc::tcgetpgrp(libc::STDERR_FILENO), libc::getpgrp()) };
    foreground > 0 && foreground != own
}
