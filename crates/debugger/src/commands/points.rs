//! The commands for breakpoints and watchpoints.

use warptape_report::{counted, id};

use super::{Console, global_id, number, split};
use crate::error::{Result, refuse};
use crate::points::Watching;
use crate::settings::Terms;

/// What comes before a word that stands alone, and what comes after it.
fn around<'t>(text: &'t str, word: &str) -> (&'t str, Option<&'t str>) {
    let stands_alone = |&at: &usize| {
        let (before, after) = (&text[..at], &text[at + word.len()..]);
        (before.is_empty() || before.ends_with(char::is_whitespace))
            && (after.is_empty() || after.starts_with(|letter: char| letter.is_whitespace() || letter == '('))
    };
    match text.to_ascii_lowercase().match_indices(word).map(|(at, _)| at).find(stands_alone) {
        Some(at) => (text[..at].trim(), Some(text[at + word.len()..].trim())),
        None => (text, None),
    }
}

fn narrowed(text: &str) -> Result<(&str, Terms)> {
    let (rest, condition) = around(text, "if");
    let (subject, thread) = around(rest, "thread");
    if condition == Some("") {
        return refuse!("a condition is missing after `if`");
    }
    let (condition, thread) = (condition.map(str::to_owned), thread.map(global_id).transpose()?);
    Ok((subject, Terms { condition, thread, is_temporary: false }))
}

impl Console {
    pub(super) fn set_breakpoint(&mut self, text: &str, is_temporary: bool) -> Result<()> {
        let (place, terms) = narrowed(text)?;
        let (number, _) = self.debugger.set_breakpoint(place, Terms { is_temporary, ..terms })?;
        let subject = self.debugger.points().last().map(|point| point.subject.clone());
        self.answer([format!("Breakpoint {number} at {}", subject.unwrap_or_default())])
    }

    pub(super) fn set_watchpoint(&mut self, text: &str, watching: Watching) -> Result<()> {
        // Every watchpoint is what gdb's flag asks for.
        let (subject, terms) =
            narrowed(if let ("-l" | "-location", rest) = split(text) { rest } else { text })?;
        let number = self.debugger.set_watchpoint(subject, watching, terms)?;
        self.answer([format!("Watchpoint {number}: {subject}")])
    }

    pub(super) fn condition(&mut self, text: &str) -> Result<()> {
        let (which, condition) = split(text);
        self.debugger.set_condition(
            number(which, "a breakpoint's number")?,
            (!condition.is_empty()).then(|| condition.to_owned()),
        )
    }

    fn numbers(&self, text: &str) -> Result<Vec<u32>> {
        match text {
            "" => Ok(self.debugger.points().iter().map(|point| point.number).collect()),
            _ => text.split_whitespace().map(|word| number(word, "a breakpoint's number")).collect(),
        }
    }

    pub(super) fn delete(&mut self, text: &str) -> Result<()> {
        self.debugger.delete(&self.numbers(text)?)
    }

    pub(super) fn enable(&mut self, text: &str, is_enabled: bool) -> Result<()> {
        self.debugger.enable(&self.numbers(text)?, is_enabled)
    }

    pub(super) fn list_points(&mut self) -> Result<()> {
        if self.debugger.points().is_empty() {
            self.say("There are no breakpoints or watchpoints.");
        }
        for point in self.debugger.points().to_vec() {
            let kind = match point.watching() {
                None if point.is_temporary => "tbreak",
                None => "break",
                Some(Watching::Changes | Watching::Writes) => "watch",
                Some(Watching::Reads) => "rwatch",
                Some(Watching::Accesses) => "awatch",
            };
            let details = [
                point.thread.map(|global| format!(" thread {}", id(&global[..self.debugger.thread().len()]))),
                point.condition.as_ref().map(|condition| format!(" if {condition}")),
                (!point.is_enabled).then(|| "; disabled".to_owned()),
                point.is_pending().then(|| "; not in this kernel".to_owned()),
                (point.hits > 0).then(|| format!("; stopped {}", counted(point.hits, "time"))),
            ];
            self.say(format!(
                "{:<3}{kind} {}{}",
                point.number,
                point.subject,
                details.into_iter().flatten().collect::<String>()
            ));
        }
        Ok(())
    }
}
