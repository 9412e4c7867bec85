//! The commands that show frames, source, threads, findings and the tape's model.

use warptape_model::{Flow, Model, OrgFormat, Query, Switches};
use warptape_report::{counted, kind_name};

use super::{Console, nothing, number, pick, split};
use crate::error::{Error, Result, refuse};
use crate::inspect::{Names, spell_ids};
use crate::points::Location;

pub const TOPICS: [&str; 14] = [
    "locals",
    "args",
    "registers",
    "threads",
    "breakpoints",
    "watchpoints",
    "findings",
    "output",
    "kernels",
    "buffers",
    "programs",
    "launches",
    "events",
    "notes",
];
const LISTED_LINES: u32 = 10;
/// Of the ids at one place.
const MAX_RUNS: usize = 8;

impl Console {
    pub(super) fn info(&mut self, text: &str) -> Result<()> {
        let (topic, rest) = split(text);
        let topic = if topic.eq_ignore_ascii_case("b") {
            "breakpoints"
        } else {
            pick(topic, TOPICS.into_iter(), "topic")?
        };
        if TOPICS[8..].contains(&topic) {
            let words: Vec<_> = [topic].into_iter().chain(rest.split_whitespace()).collect();
            let query = Query::parse(&words).map_err(Error::Usage)?;
            if query.switches() {
                return refuse!("breaks and hides are set inside `warptape gdb`");
            }
            return self.draw(|model| model.list(&query, &mut Switches::default()));
        }
        nothing(rest)?;
        match topic {
            "locals" => self.variables(Names::Locals),
            "args" => self.variables(Names::Arguments),
            "registers" => self.variables(Names::Registers),
            "threads" => self.threads(),
            "findings" => self.findings(),
            "output" => {
                let output = String::from_utf8_lossy(self.debugger.output()?).into_owned();
                self.answer(output.lines())
            }
            _ => self.list_points(),
        }
    }

    pub(super) fn flow(&mut self, text: &str) -> Result<()> {
        let flow = Flow { ranges: text.split_whitespace().map(str::to_owned).collect(), ..Flow::default() };
        self.draw(|model| model.flow(&flow, &Switches::default()))
    }

    pub(super) fn org(&mut self, text: &str) -> Result<()> {
        nothing(text).and_then(|()| self.draw(|model| Ok(model.org(OrgFormat::default()))))
    }

    /// The model's text is safe already.
    fn draw(&mut self, draw: impl FnOnce(&Model) -> std::result::Result<String, String>) -> Result<()> {
        let model = self.model.take().map_or_else(|| self.debugger.reel()?.model(), Ok)?;
        self.out += &draw(self.model.insert(model)).map_err(Error::Usage)?;
        Ok(())
    }

    fn variables(&mut self, names: Names) -> Result<()> {
        let variables = self.debugger.variables(names)?;
        if variables.is_empty() {
            self.say(if names == Names::Locals {
                "No locals; `info registers` has what there is."
            } else {
                "None."
            });
        }
        self.answer(variables.into_iter().map(|(name, value)| format!("{name} = {}", value.text)))
    }

    fn threads(&mut self) -> Result<()> {
        let ((parties, ended), terms) = (self.debugger.parties()?, self.debugger.terms());
        let geometry = self.debugger.kernel().launch.geometry;
        let started = parties.iter().map(|party| party.threads.len() as u64).sum::<u64>()
            / u64::from(geometry.group_size());
        for party in parties {
            let place = party
                .frame
                .map(|frame| format!(" in {} at {}", frame.function, frame.place()))
                .unwrap_or_default();
            let (count, ids) =
                (counted(party.threads.len() as u64, terms.item), spell_ids(&party.threads, MAX_RUNS));
            self.say(format!(
                "{} {count} {}{place}: {ids}",
                if party.has_focus { '*' } else { ' ' },
                party.doing
            ));
        }
        for (groups, state) in
            [(ended, "ended"), (geometry.group_count().saturating_sub(ended + started), "not started")]
        {
            if groups > 0 {
                self.say(format!("  {} {state}", counted(groups, terms.group)));
            }
        }
        Ok(())
    }

    fn findings(&mut self) -> Result<()> {
        let findings = self.debugger.findings()?.to_vec();
        if findings.is_empty() {
            self.say("The checks find nothing.");
        }
        for (index, finding) in findings.iter().enumerate() {
            let place = finding
                .location
                .as_ref()
                .map(|at| format!(" at {}:{}", at.file, at.line))
                .unwrap_or_default();
            let launch = finding.launch.map(|launch| format!(" in launch {launch}")).unwrap_or_default();
            self.say(format!(
                "{:<3}{}{launch}{place}: {}",
                index + 1,
                kind_name(finding.kind),
                finding.message
            ));
        }
        Ok(())
    }

    pub(super) fn backtrace(&mut self, text: &str) -> Result<()> {
        nothing(text)?;
        (0..self.debugger.backtrace()?.len()).try_for_each(|index| self.show_frame(index).map(drop))
    }

    fn show_frame(&mut self, index: usize) -> Result<crate::Frame> {
        let position = crate::Position { frame: index, ..self.debugger.position() };
        let arguments = self.debugger.within(&position, |debugger| debugger.variables(Names::Arguments))?;
        let argument = |(name, value): (String, crate::Value)| match value.text.rsplit_once(") ") {
            _ if value.text.starts_with('{') => format!("{name}=..."),
            Some((_, address)) => format!("{name}={address}"),
            None => format!("{name}={}", value.text),
        };
        let (frame, arguments) =
            (self.debugger.backtrace()?.remove(index), arguments.into_iter().map(argument));
        self.say(format!(
            "#{index:<2} {} ({}) at {}",
            frame.function,
            arguments.collect::<Vec<_>>().join(", "),
            frame.place()
        ));
        Ok(frame)
    }

    pub(super) fn frame(&mut self, text: &str) -> Result<()> {
        self.select(if text.is_empty() {
            self.debugger.selected_frame()
        } else {
            number(text, "a frame's number")?
        })
    }

    pub(super) fn climb(&mut self, text: &str, is_up: bool) -> Result<()> {
        let (from, by) =
            (self.debugger.selected_frame(), if text.is_empty() { 1 } else { number(text, "a count")? });
        match if is_up { Some(from.saturating_add(by)) } else { from.checked_sub(by) } {
            Some(frame) => self.select(frame),
            None => refuse!("frame 0 is the innermost"),
        }
    }

    fn select(&mut self, index: usize) -> Result<()> {
        self.debugger.select_frame(index)?;
        self.listed = None;
        self.show_frame(index).map(|frame| self.show_line(&frame))
    }

    pub(super) fn list(&mut self, text: &str) -> Result<()> {
        let (kernel, here, launch) =
            (self.debugger.kernel().clone(), self.debugger.here()?, self.debugger.launch());
        let Some(here) = here else { return refuse!("the kernel has no lines; there is `disassemble`") };
        let (place, last) =
            text.split_once(',').map_or((text, None), |(place, last)| (place.trim(), Some(last.trim())));
        let (name, line) = place.rsplit_once(':').map_or((None, place), |(name, line)| (Some(name), line));
        let around =
            |line: u32| if last.is_some() { line } else { line.saturating_sub(LISTED_LINES / 2).max(1) };
        let (file, wanted, first) = match (line.parse(), self.listed.filter(|listed| listed.0 == launch)) {
            (Ok(line), _) => (name.map_or(Ok(here.file), |name| kernel.file(name))?, line, around(line)),
            (_, Some((_, file, next))) if place.is_empty() => (file, next, next),
            _ if place.is_empty() => (here.file, here.line, around(here.line)),
            _ => {
                let (at, line) = Location::Function(place.to_owned()).steps(&kernel)?[0];
                let at = line
                    .and_then(|line| kernel.flat.debug.sites[kernel.site_on(at, line)].position)
                    .unwrap_or(here);
                (at.file, at.line, around(at.line))
            }
        };
        let (name, count) = (&kernel.flat.debug.files[file].name, kernel.line_count(file));
        if count == 0 {
            return refuse!("the tape does not have the text of {name}");
        } else if !(1..=count).contains(&wanted) {
            return refuse!("there is no line {wanted}: {name} has {count}");
        }
        let last =
            last.map_or(Ok(first + LISTED_LINES - 1), |last| number(last, "a line's number"))?.min(count);
        (first..=last)
            .for_each(|line| self.say(format!("{line}\t{}", kernel.text(file, line).unwrap_or_default())));
        self.listed = Some((launch, file, last + 1));
        Ok(())
    }

    pub(super) fn disassemble(&mut self, text: &str) -> Result<()> {
        let (kernel, is_all) = (self.debugger.kernel().clone(), text.eq_ignore_ascii_case("all"));
        let here = if is_all {
            self.debugger.running().ok()
        } else {
            Some(nothing(text).and_then(|()| self.debugger.running())?)
        };
        let (here, mut shown) = (here.map(|strand| &kernel.steps[strand.at]), None);
        for (at, step) in kernel.steps.iter().enumerate().filter(|(_, step)| step.opens) {
            let is_near = |here: &crate::kernel::Step| {
                here.number.abs_diff(step.number) <= 4 || here.line.is_some() && here.line == step.line
            };
            if is_all || here.is_some_and(is_near) {
                let frame = kernel.frame(step.site);
                let site = &kernel.flat.debug.sites[step.site];
                if step.line.is_some() && shown != step.line && site.position != site.listing {
                    self.show_line(&frame);
                    shown = step.line;
                }
                self.show_instruction(at, here.is_some_and(|here| here.number == step.number));
            }
        }
        Ok(())
    }
}
