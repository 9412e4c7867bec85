//! The commands that move, and what is said at a stop.

use warptape_report::counted;

use super::{Console, global_id, nothing, number, pick, split};
use crate::debugger::{Debugger, Standing};
use crate::error::{Error, Result, refuse};
use crate::motion::{Direction, Reason, Stop, Stride};
use crate::places::Frame;

pub const TARGETS: [&str; 6] = ["finding", "other", "origin", "launch", "start", "end"];
/// Of what the kernel has printed since the last stop.
const MAX_OUTPUT_LINES: usize = 40;

fn count(text: &str) -> Result<u64> {
    if text.is_empty() {
        Ok(1)
    } else {
        number::<std::num::NonZeroU64>(text, "a count from 1").map(u64::from)
    }
}

impl Console {
    pub(super) fn run(&mut self, text: &str) -> Result<()> {
        nothing(text)?;
        self.travel(Debugger::run, true)
    }

    pub(super) fn resume(&mut self, text: &str, direction: Direction) -> Result<()> {
        let goes_on = |reason| matches!(reason, Reason::Breakpoint(_) | Reason::Watchpoint(_));
        self.travel(repeated(count(text)?, move |it| it.resume(direction), goes_on), true)
    }

    pub(super) fn step(&mut self, text: &str, stride: Stride, direction: Direction) -> Result<()> {
        self.travel(
            repeated(count(text)?, move |it| it.step(stride, direction), |reason| reason == Reason::Step),
            false,
        )?;
        let has_no_lines = self.debugger.kernel().lines.all.is_empty();
        if let (Standing::Running(strand), true) =
            (self.debugger.standing()?, stride == Stride::Instruction || has_no_lines)
        {
            self.show_instruction(strand.at, true);
        }
        Ok(())
    }

    pub(super) fn thread(&mut self, text: &str) -> Result<()> {
        if text.is_empty() {
            return self.show_place("", true);
        }
        let id = global_id(text)?;
        self.travel(|debugger| debugger.focus(&id), true)
    }

    pub(super) fn goto(&mut self, text: &str) -> Result<()> {
        let (target, rest) = split(text);
        let go = |debugger: &mut Debugger| match pick(target, TARGETS.into_iter(), "place to go to")? {
            "finding" => {
                let (name, side) = split(rest);
                if name.is_empty() || !side.is_empty() && !side.eq_ignore_ascii_case("other") {
                    return refuse!("`goto finding` takes a number, and then `other` or nothing");
                }
                debugger
                    .finding_named(name)
                    .and_then(|number| debugger.go_to_finding(number, !side.is_empty()))
            }
            "origin" => debugger.go_to_origin(number(rest, "an entry's number")?),
            "launch" => debugger.go_to_launch(number(rest, "a launch's number")?),
            "other" => nothing(rest).and_then(|()| debugger.go_to_other()),
            "start" => nothing(rest).and_then(|()| debugger.go_to_launch(debugger.launch())),
            _ => nothing(rest).and_then(|()| debugger.go_to_end()),
        };
        self.travel(go, true)
    }

    pub(super) fn origin(&mut self, text: &str) -> Result<()> {
        let before = self.debugger.position();
        for (index, entry) in self.debugger.origin(text)?.into_iter().enumerate() {
            let (indent, more) =
                (" ".repeat(2 * entry.depth.min(16)), if entry.has_more { ", from more" } else { "" });
            let place =
                entry.frame.as_ref().map(|frame| format!(" at {}", frame.place())).unwrap_or_default();
            self.say(format!("{:<3}{indent}{} {}{place}{more}", index + 1, entry.subject, entry.story));
            if let Some(source) = entry.frame.and_then(|frame| frame.source) {
                self.say(format!("   {indent}| {}", source.trim()));
            }
        }
        if self.debugger.position() != before {
            self.show_place("Now at entry 1: ", true)?;
        }
        Ok(())
    }

    /// Moves, and says where to. The function is named if it has changed, or if `is_far`.
    fn travel(&mut self, go: impl FnOnce(&mut Debugger) -> Result<Stop>, is_far: bool) -> Result<()> {
        let callers = |debugger: &mut Debugger| {
            let frames = debugger.backtrace().unwrap_or_default().into_iter().skip(debugger.selected_frame());
            frames.map(|frame| frame.function).collect::<Vec<_>>()
        };
        let (before, launch) = ((!is_far).then(|| callers(&mut self.debugger)), self.debugger.launch());
        let stop = go(&mut self.debugger)?;
        self.listed = None;
        if launch != self.debugger.launch() && stop.reason != Reason::Start {
            self.say(self.debugger.introduction());
        }
        let output = String::from_utf8_lossy(self.debugger.new_output()?).into_owned();
        let left_out = output.lines().count().saturating_sub(MAX_OUTPUT_LINES);
        if left_out > 0 {
            self.say(format!(
                "[The kernel printed {} before these; `info output` has all.]",
                counted(left_out as u64, "line")
            ));
        }
        output.lines().skip(left_out).for_each(|line| self.say(line));
        stop.notes.iter().for_each(|note| self.say(note));
        match stop.reason {
            Reason::End if !stop.notes.is_empty() => return Ok(()),
            Reason::Breakpoint(number) => self.show_place(&format!("Breakpoint {number}, "), true)?,
            _ => {
                let names_function = before != Some(callers(&mut self.debugger));
                self.show_place("", names_function)?;
            }
        }
        self.show_displays();
        Ok(())
    }

    pub(super) fn show_place(&mut self, prefix: &str, names_function: bool) -> Result<()> {
        let (kernel, item) = (self.debugger.kernel().clone(), self.debugger.position.item);
        let frames = match self.debugger.standing()? {
            Standing::Running(_) => self.debugger.backtrace()?,
            Standing::Ended => return self.answer([format!("{prefix}{} has ended.", kernel.who(item))]),
            standing => {
                let why = kernel.running(item, standing).err();
                self.debugger.is_incomplete |= matches!(why, Some(Error::Incomplete(_)));
                return self.answer(why.map(|why| format!("{prefix}{why}.")));
            }
        };
        let frame = &frames[self.debugger.selected_frame().min(frames.len() - 1)];
        if names_function {
            self.say(format!(
                "{prefix}{} of {}, in {} at {}",
                kernel.who(item),
                kernel.group(item),
                frame.function,
                frame.place()
            ));
        }
        self.show_line(frame);
        Ok(())
    }

    pub(super) fn show_line(&mut self, frame: &Frame) {
        if frame.line > 0 {
            self.say(format!(
                "{}\t{}",
                frame.line,
                frame.source.clone().unwrap_or_else(|| format!("in {}", frame.file))
            ));
        }
    }

    pub(super) fn show_instruction(&mut self, at: usize, is_next: bool) {
        let (kernel, number) = (self.debugger.kernel().clone(), self.debugger.kernel().steps[at].number);
        let first = kernel.steps[..=at].iter().rposition(|step| step.opens).unwrap_or(at);
        self.say(format!("{} *{number}\t{}", if is_next { "=>" } else { "  " }, kernel.instruction(first)));
    }
}

fn repeated(
    count: u64,
    go: impl Fn(&mut Debugger) -> Result<Stop>,
    goes_on: impl Fn(Reason) -> bool,
) -> impl FnOnce(&mut Debugger) -> Result<Stop> {
    move |debugger| {
        let mut stop = go(debugger)?;
        for _ in 1..count {
            if !goes_on(stop.reason)
                || debugger.control.interrupt.swap(false, std::sync::atomic::Ordering::SeqCst)
            {
                break;
            }
            stop = go(debugger)?;
        }
        Ok(stop)
    }
}
