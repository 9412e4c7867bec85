//! The listings as JSON. `docs/model.md` names the keys, which scripts rely on.

use serde_json::{Value, json};
use warptape_calls::{BufferId, BufferKind, KernelId, LaunchId, Object, Origin, ProgramId, SiteId, Status};
use warptape_report::escape_json;

use super::query::{Query, Topic};
use crate::entities::{Life, Traffic, Use};
use crate::event::Event;
use crate::notes::Note;
use crate::{Direction, Model};

impl Model {
    /// An array with an element a line, or an object for the summary.
    pub fn json(&self, query: &Query) -> Result<String, String> {
        Ok(match query.topic {
            Topic::Summary => escape_json(format!("{:#}\n", self.summary_json())),
            topic => array(self.elements_of(topic, self.select_all(query)?)),
        })
    }

    /// All that [`Self::json`] lists for a topic, one at a time.
    pub fn elements(&self, topic: Topic) -> impl Iterator<Item = Value> {
        let rows = || self.rows(topic).iter().map(|row| row.number).collect();
        self.elements_of(topic, if topic == Topic::Summary { vec![1] } else { rows() })
    }

    /// The events that the flow shows.
    pub fn flow_elements(&self) -> impl Iterator<Item = Value> {
        self.events.iter().filter(|event| event.flows()).map(|event| self.event_json(event))
    }

    fn elements_of(&self, topic: Topic, numbers: Vec<u64>) -> impl Iterator<Item = Value> {
        let notes = if topic == Topic::Notes { self.notes().unwrap_or_default() } else { Vec::new() };
        numbers.into_iter().map(move |number| match topic {
            Topic::Summary => self.summary_json(),
            Topic::Kernels => self.kernel_json(KernelId(number)),
            Topic::Buffers => self.buffer_json(BufferId(number)),
            Topic::Programs => self.program_json(ProgramId(number)),
            Topic::Launches => self.launch_json(LaunchId(number)),
            Topic::Events => self.event(number).map(|event| self.event_json(event)).unwrap_or_default(),
            Topic::Notes => self.note_json(number, &notes[number as usize - 1]),
        })
    }

    fn summary_json(&self) -> Value {
        let [uploads, downloads] = self.transfers().map(traffic);
        let notes = self
            .notes()
            .ok()
            .map(|all| (1..).zip(&all).map(|(n, it)| self.note_json(n, it)).collect::<Value>());
        json!({
            "processes": self.processes.iter().map(|it| json!({"pid": it.pid, "command": it.command})).collect::<Value>(),
            "devices": self.devices.iter().map(|it| json!({"name": it.name, "platform": it.platform})).collect::<Value>(),
            "programs": self.programs.len(), "kernels": self.kernels.len(), "buffers": self.buffers.len(),
            "launches": self.launches.len(), "events": self.events.len(), "failures": self.failures().count(),
            "uploads": uploads, "downloads": downloads, "notes": notes,
        })
    }

    fn kernel_json(&self, id: KernelId) -> Value {
        let kernel = &self.kernels[&id];
        let params = kernel
            .declared
            .params
            .iter()
            .map(|it| it.as_ref().map(|it| json!({"name": it.name, "type": it.type_name})));
        let facts = json!({
            "name": kernel.declared.name, "program": kernel.declared.program.0, "launches": kernel.launches,
            "state": kernel.state(), "parameters": params.collect::<Value>(),
            "buffers": kernel.buffers.iter().map(|(&id, used)| self.use_json(Object::Buffer(id), used)).collect::<Value>(),
        });
        self.entity_json(id.0, &kernel.life, facts)
    }

    fn buffer_json(&self, id: BufferId) -> Value {
        let buffer = &self.buffers[&id];
        let kind = match buffer.declared.kind {
            BufferKind::Plain => "buffer",
            BufferKind::Image(_) => "image",
            BufferKind::Addressed { .. } => "allocation",
            BufferKind::Pipe => "pipe",
        };
        let ranges = self.ranges(buffer).into_iter();
        let ranges = ranges
            .map(|(it, state)| json!({"offset": it.start, "size": it.end - it.start, "state": state.name()}));
        let facts = json!({
            "name": self.names.buffer(id).unwrap_or_default(), "kind": kind, "size": buffer.declared.size,
            "access": buffer.access(), "state": self.state(buffer).name(), "ranges": ranges.collect::<Value>(),
            "part_of": (buffer.root != id).then(|| json!({"number": buffer.root.0, "offset": buffer.window.start})),
            "uploads": traffic(buffer.uploads), "downloads": traffic(buffer.downloads),
            "kernels": buffer.kernels.iter().map(|(&id, used)| self.use_json(Object::Kernel(id), used)).collect::<Value>(),
        });
        self.entity_json(id.0, &buffer.life, facts)
    }

    fn program_json(&self, id: ProgramId) -> Value {
        let program = &self.programs[&id];
        let origin = match program.origin {
            Origin::Source { .. } => "source",
            Origin::Intermediate { .. } => "intermediate",
            Origin::Binary { .. } => "binary",
            Origin::BuiltIn { .. } => "built-in",
            Origin::Linked { .. } => "linked",
        };
        let kernels: Value = program.kernels.iter().map(|&id| self.reference(Object::Kernel(id))).collect();
        self.entity_json(
            id.0,
            &program.life,
            json!({"origin": origin, "options": program.options, "kernels": kernels}),
        )
    }

    fn launch_json(&self, id: LaunchId) -> Value {
        let launch = &self.launches[&id];
        let warptape_calls::Launch { kernel, global, local, offset, .. } = &launch.declared;
        json!({
            "number": id.0, "kernel": self.kernel_name(*kernel).unwrap_or_default(), "kernel_number": kernel.0,
            "event": launch.event, "global": global, "local": local, "offset": offset, "running": launch.running,
            "buffers": self.touched_json(&launch.buffers), "where": self.site_json(launch.site),
        })
    }

    fn event_json(&self, event: &Event) -> Value {
        let status = match &event.status {
            Status::Ok => "ok",
            Status::Failed { name, .. } => name,
            Status::Unfinished => "unfinished",
        };
        json!({
            "number": event.number, "kind": event.kind.name(), "function": event.function, "status": status,
            "text": self.describe(event, &event.buffers), "blocking": event.blocking, "waits": event.waits,
            "kernels": event.kernels.iter().map(|&id| self.reference(Object::Kernel(id))).collect::<Value>(),
            "buffers": self.touched_json(&event.buffers), "launch": event.launch.map(|id| id.0),
            "queue": event.queue.map(|id| id.0), "thread": event.thread, "entered": event.entered,
            "returned": event.returned, "where": self.site_json(event.site),
        })
    }

    fn note_json(&self, number: u64, note: &Note) -> Value {
        json!({
            "number": number, "kind": note.waste.name(), "message": self.message(note), "event": note.event,
            "count": note.count, "bytes": note.bytes, "where": self.site_json(note.site),
            "buffer": matches!(note.object, Object::Buffer(_)).then(|| self.reference(note.object)),
        })
    }

    fn entity_json(&self, number: u64, life: &Life, mut facts: Value) -> Value {
        facts["number"] = number.into();
        facts["handle"] = format!("{:#x}", life.handle).into();
        facts["released"] = life.released.into();
        facts["where"] = self.site_json(life.site);
        facts
    }

    fn reference(&self, object: Object) -> Value {
        json!({"number": object.number(), "name": self.name(object).unwrap_or_default()})
    }

    fn directed(&self, object: Object, direction: Direction) -> Value {
        let mut value = self.reference(object);
        value["direction"] = direction.name().into();
        value
    }

    fn touched_json(&self, buffers: &[(BufferId, Direction)]) -> Value {
        buffers.iter().map(|&(id, direction)| self.directed(Object::Buffer(id), direction)).collect()
    }

    fn use_json(&self, other: Object, used: &Use) -> Value {
        let mut value = self.directed(other, used.direction);
        value["uses"] = used.launches.into();
        value
    }

    fn site_json(&self, site: SiteId) -> Value {
        let frame = self.user_frame(site).map(|frame| {
            let line = frame.line.as_ref();
            json!({"file": line.map(|it| &it.file), "line": line.map(|it| it.line), "function": frame.function})
        });
        frame.unwrap_or_default()
    }
}

fn traffic(traffic: Traffic) -> Value {
    json!({"count": traffic.count, "bytes": traffic.bytes})
}

pub fn array(elements: impl Iterator<Item = Value>) -> String {
    let mut text = String::from("[");
    for element in elements {
        text += if text.len() == 1 { "\n" } else { ",\n" };
        text += &element.to_string();
    }
    escape_json(text + "\n]\n")
}
