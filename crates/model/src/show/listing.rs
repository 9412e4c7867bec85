//! The listings as text: a line for each entity, and indented lines for what flags ask about it.

use warptape_calls::{BufferId, KernelId, LaunchId, Object, Origin, ProgramId, SiteId};
use warptape_report::{counted, escape, size, thousands};

use super::Switches;
use super::query::{Query, Selector, Topic};
use super::words::{geometry, list, place, tag};
use crate::Model;
use crate::entities::{Life, Traffic, Use};
use crate::notes::Note;

impl Model {
    /// Answers a query, after it has set the switches that it names.
    pub fn list(&self, query: &Query, switches: &mut Switches) -> Result<String, String> {
        let (numbers, idle) = self.select(query);
        if !query.switches() || idle.iter().any(|selector| matches!(selector, Selector::Handle(_))) {
            self.select_all(query)?;
        }
        switches.apply(self, query);
        let notes = match query.topic {
            Topic::Summary => return Ok(self.summary()),
            Topic::Notes => match self.notes() {
                Ok(notes) => notes,
                Err(why) => return Ok(format!("No notes, because {why}.\n")),
            },
            _ => Vec::new(),
        };
        let mut text = String::new();
        for &number in &numbers {
            let mut lines = match query.topic {
                Topic::Kernels => self.kernel_lines(KernelId(number), query),
                Topic::Buffers => self.buffer_lines(BufferId(number), query),
                Topic::Programs => self.program_lines(ProgramId(number), query),
                Topic::Launches => self.launch_lines(LaunchId(number), query),
                Topic::Events => self.event_lines(number, query),
                Topic::Summary | Topic::Notes => self.note_lines(number, &notes[number as usize - 1], query),
            };
            let object = if query.topic == Topic::Kernels {
                Object::Kernel(KernelId(number))
            } else {
                Object::Buffer(BufferId(number))
            };
            for (word, asked, rules) in
                [("break", query.breaks, &switches.breaks), ("hide", query.hides, &switches.hides)]
            {
                lines
                    .extend(asked.map(|_| {
                        format!("{word}: {}", if rules.is_on(self, object) { "on" } else { "off" })
                    }));
            }
            text += &lines.join("\n    ");
            text.push('\n');
        }
        let noun = query.topic.noun();
        for selector in &idle {
            text += &format!("There is no {noun} {} yet; this holds when there is.\n", selector.spelled());
        }
        if text.is_empty() {
            let later = if query.switches() { " yet; this holds for those to come" } else { "" };
            text = format!("No {}{later}.\n", &counted(0, noun)[2..]);
        }
        Ok(text)
    }

    fn kernel_lines(&self, id: KernelId, query: &Query) -> Vec<String> {
        let kernel = &self.kernels[&id];
        let state = if kernel.running > 0 { "  RUNNING" } else { "" };
        let mut lines = vec![format!("#{id} {}{state}", escape(&kernel.declared.name))];
        lines.extend(self.origin_lines(&kernel.life, query));
        if query.uses {
            lines.push(counted(kernel.launches, "launch"));
            lines.extend(kernel.buffers.iter().map(|(&id, used)| self.use_line(Object::Buffer(id), used)));
        }
        lines
    }

    fn buffer_lines(&self, id: BufferId, query: &Query) -> Vec<String> {
        let buffer = &self.buffers[&id];
        let name = self.names.buffer(id).map_or("(unnamed)".into(), escape);
        let mut facts =
            vec![size(buffer.declared.size), buffer.access().into(), self.state(buffer).name().into()];
        if buffer.root != id {
            let root = self.title(Object::Buffer(buffer.root));
            facts.push(format!("at {} in {root}", thousands(buffer.window.start)));
        }
        facts.extend(buffer.life.released.then(|| "released".into()));
        let mut lines = vec![format!("#{id} {name}  {}", facts.join(", "))];
        let ranges = self.ranges(buffer);
        if ranges.len() > 1 {
            let spell = |(bytes, state): (std::ops::Range<u64>, crate::contents::State)| {
                format!("{bytes:?} {}", state.name())
            };
            lines.push(format!("bytes {}", list(ranges.into_iter().map(spell), ", ")));
        }
        lines.extend(self.origin_lines(&buffer.life, query));
        if query.uses {
            lines.push(format!(
                "{}, {}",
                traffic(buffer.uploads, "upload"),
                traffic(buffer.downloads, "download")
            ));
            lines.extend(buffer.kernels.iter().map(|(&id, used)| self.use_line(Object::Kernel(id), used)));
        }
        lines
    }

    fn program_lines(&self, id: ProgramId, query: &Query) -> Vec<String> {
        let program = &self.programs[&id];
        let origin = match &program.origin {
            Origin::Source { size: bytes } => format!("from {} of source", size(*bytes)),
            Origin::Intermediate { size: bytes } => format!("from {} of intermediate code", size(*bytes)),
            Origin::Binary { size: bytes } => format!("from a binary of {}", size(*bytes)),
            Origin::BuiltIn { .. } => "built into the device".into(),
            Origin::Linked { parts, .. } => {
                format!("linked from {}", list(parts.iter().map(|it| format!("#{it}")), ", "))
            }
        };
        let built = match program.options.as_deref().map(str::trim) {
            None => "not built".into(),
            Some("") => "built".into(),
            Some(options) => format!("built with {}", escape(options)),
        };
        let mut lines = vec![format!("#{id} {origin}, {built}")];
        lines.extend(self.origin_lines(&program.life, query));
        let nodes = self.nodes_of(program.kernels.iter().map(|&id| Object::Kernel(id)));
        lines.extend(nodes.all.iter().map(|node| node.title(self)));
        lines
    }

    fn launch_lines(&self, id: LaunchId, query: &Query) -> Vec<String> {
        let launch = &self.launches[&id];
        let kernel = self.label(Object::Kernel(launch.declared.kernel));
        let parts = [
            format!("#{id} {kernel}"),
            format!("e{}", launch.event),
            geometry(&launch.declared),
            self.effects(&launch.buffers),
            if launch.running { "RUNNING".into() } else { String::new() },
        ];
        let line = list(parts.into_iter().filter(|part| !part.is_empty()), "  ");
        [line].into_iter().chain(self.site_lines("launched", launch.site, query)).collect()
    }

    fn event_lines(&self, number: u64, query: &Query) -> Vec<String> {
        let Some(event) = self.event(number) else { return Vec::new() };
        let (what, function) = (self.describe(event, &event.buffers), escape(&event.function));
        let call =
            if what.starts_with(&function) || event.is_marker() { String::new() } else { function + ": " };
        [format!("{} {call}{what}", tag(event))]
            .into_iter()
            .chain(self.site_lines("called", event.site, query))
            .collect()
    }

    pub(crate) fn note_line(&self, note: &Note) -> String {
        format!("note[{}]{}: {}", note.waste.name(), self.at(note.site), self.message(note))
    }

    fn note_lines(&self, number: u64, note: &Note, query: &Query) -> Vec<String> {
        [format!("#{number} {}", self.note_line(note))]
            .into_iter()
            .chain(self.site_lines("called", note.site, query))
            .collect()
    }

    fn use_line(&self, other: Object, used: &Use) -> String {
        format!("{}: {}, {}", self.title(other), counted(used.launches, "use"), used.direction.name())
    }

    fn origin_lines(&self, life: &Life, query: &Query) -> Vec<String> {
        let mut lines = self.site_lines("created", life.site, query);
        let released = if life.released { ", released" } else { "" };
        lines.extend(query.places.then(|| format!("handle {:#x}{released}", life.handle)));
        lines
    }

    fn site_lines(&self, verb: &str, site: SiteId, query: &Query) -> Vec<String> {
        let frames = if query.places { self.names.frames(site) } else { Vec::new() };
        let line = |(depth, frame)| match depth {
            0 => format!("{verb} at {}", place(frame)),
            _ => format!("  from {}", place(frame)),
        };
        frames.into_iter().enumerate().map(line).collect()
    }
}

/// `2 uploads (1.0 KiB)`
pub fn traffic(traffic: Traffic, noun: &str) -> String {
    match traffic.count {
        0 => counted(0, noun),
        count => format!("{} ({})", counted(count, noun), size(traffic.bytes)),
    }
}
