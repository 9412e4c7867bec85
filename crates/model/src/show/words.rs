//! Spells entities, events, sites and notes. Users' text comes out safe for a terminal.

use std::collections::HashMap;

use warptape_calls::{BufferId, Frame, KernelId, Object, SiteId, Status};
use warptape_report::{escape, size, thousands};

use crate::event::{Event, Kind};
use crate::notes::{Note, Waste};
use crate::{Direction, Model};

/// Longer lists end in a count.
const MAX_LISTED: usize = 8;

pub fn noun(object: Object) -> &'static str {
    match object {
        Object::Context(_) => "context",
        Object::Queue(_) => "queue",
        Object::Buffer(_) => "buffer",
        Object::Sampler(_) => "sampler",
        Object::Program(_) => "program",
        Object::Kernel(_) => "kernel",
        Object::Event(_) => "event",
    }
}

pub fn list(items: impl IntoIterator<Item = String>, between: &str) -> String {
    let mut items = items.into_iter();
    let mut shown: Vec<_> = items.by_ref().take(MAX_LISTED).collect();
    let more = items.count() as u64;
    shown.extend((more > 0).then(|| format!("{} more", thousands(more))));
    shown.join(between)
}

/// `e5>e3+e4`
pub fn tag(event: &Event) -> String {
    match event.waits.is_empty() {
        true => format!("e{}", event.number),
        false => format!("e{}>{}", event.number, list(event.waits.iter().map(|it| format!("e{it}")), "+")),
    }
}

/// `main.c:20`, or the function where there is no line.
pub fn brief(frame: &Frame) -> String {
    let file_name = |path: &str| escape(path.rsplit('/').next().unwrap_or_default());
    match (&frame.line, &frame.function) {
        (Some(line), _) => format!("{}:{}", file_name(&line.file), line.line),
        (None, Some(function)) => plain(function),
        (None, None) => format!("{}+{:#x}", file_name(&frame.module), frame.offset),
    }
}

/// `ns::Pool::make` for `int ns::Pool<float>::make<2>(int) const`.
fn plain(function: &str) -> String {
    let (mut name, mut depth) = (String::new(), 0);
    for c in function.replace("(anonymous namespace)::", "").chars() {
        match c {
            // The sign of an operator would be taken for a bracket.
            _ if depth == 0 && name.ends_with("::operator") && !c.is_alphanumeric() && c != '_' => break,
            '<' => depth += 1,
            '>' => depth -= 1,
            _ if depth > 0 => {}
            '(' => break,
            ' ' => name.clear(),
            _ => name.push(c),
        }
    }
    // Python's `<module>` is all brackets.
    escape(if name.is_empty() { function } else { &name })
}

/// `main.c:20 in main`
pub fn place(frame: &Frame) -> String {
    match (&frame.line, &frame.function) {
        (Some(_), Some(function)) => format!("{} in {}", brief(frame), plain(function)),
        _ => brief(frame),
    }
}

/// `64x64 in groups of 8x8`
pub fn geometry(launch: &warptape_calls::Launch) -> String {
    let sizes = |sizes: &[u64]| list(sizes.iter().map(u64::to_string), "x");
    let part =
        |words: &str, of: &[u64]| if of.is_empty() { String::new() } else { format!("{words}{}", sizes(of)) };
    let offset = if launch.offset.iter().all(|&n| n == 0) { &[] } else { &launch.offset[..] };
    part("", &launch.global) + &part(" in groups of ", &launch.local) + &part(" from ", offset)
}

impl Model {
    pub(crate) fn kernel_name(&self, id: KernelId) -> Option<&str> {
        self.kernels.get(&id).map(|kernel| kernel.declared.name.as_str())
    }

    pub(crate) fn name(&self, object: Object) -> Option<&str> {
        match object {
            Object::Buffer(id) => self.names.buffer(id),
            Object::Kernel(id) => self.kernel_name(id),
            _ => None,
        }
    }

    /// Its name, or else its kind and number.
    pub(crate) fn label(&self, object: Object) -> String {
        match (object, self.name(object)) {
            (_, Some(name)) => escape(name),
            (Object::Event(id), _) => {
                self.held_events.get(&id).map_or("an event".into(), |it| format!("e{}", it.event))
            }
            _ => format!("{} {}", noun(object), object.number()),
        }
    }

    /// Labels the objects of a sentence. Those of its buffers that share a name get their numbers too.
    fn labeller(&self, buffers: &[(BufferId, Direction)]) -> impl Fn(Object) -> String {
        let mut owners = HashMap::new();
        for &(id, _) in buffers {
            let owner = owners.entry(self.names.buffer(id)).or_insert(Some(id));
            owner.take_if(|first| *first != id);
        }
        move |object| match (object, self.name(object)) {
            (Object::Buffer(_), Some(name)) if owners.get(&Some(name)) == Some(&None) => {
                format!("{} #{}", escape(name), object.number())
            }
            _ => self.label(object),
        }
    }

    /// `buffer #2 d_b`
    pub(crate) fn title(&self, object: Object) -> String {
        match self.name(object) {
            Some(name) => format!("{} #{} {}", noun(object), object.number(), escape(name)),
            None => self.label(object),
        }
    }

    /// What a debugger says when a program, a kernel or a buffer appears: `[New kernel scale]`.
    pub fn announcement(&self, object: Object) -> Option<String> {
        let name = self.name(object).map_or_else(|| format!("#{}", object.number()), escape);
        let is_announced = matches!(object, Object::Program(_) | Object::Kernel(_) | Object::Buffer(_));
        is_announced.then(|| format!("[New {} {name}]", noun(object)))
    }

    /// ` at main.c:20`, or nothing.
    pub(crate) fn at(&self, site: SiteId) -> String {
        self.user_frame(site).map(|frame| format!(" at {}", brief(frame))).unwrap_or_default()
    }

    /// `reads a, b; writes c`
    pub(crate) fn effects(&self, buffers: &[(BufferId, Direction)]) -> String {
        let label = self.labeller(buffers);
        let clauses =
            [Direction::READ, Direction::BOTH, Direction::WRITE, Direction::NONE].map(|direction| {
                let chosen = buffers.iter().filter(|it| it.1 == direction);
                (direction.verb(), list(chosen.map(|it| label(Object::Buffer(it.0))), ", "))
            });
        list(
            clauses.iter().filter(|it| !it.1.is_empty()).map(|(verb, names)| format!("{verb} {names}")),
            "; ",
        )
    }

    /// What an event did. Only `buffers` are named.
    pub(crate) fn describe(&self, event: &Event, buffers: &[(BufferId, Direction)]) -> String {
        let objects = || {
            let kernels = event.kernels.iter().map(|&id| Object::Kernel(id));
            kernels.chain(buffers.iter().map(|it| Object::Buffer(it.0))).chain(event.object)
        };
        let names = |between| list(objects().map(self.labeller(buffers)), between);
        let titles = || list(objects().map(|object| self.title(object)), ", ");
        let (offset, bytes) = event.bytes.unwrap_or_default();
        let bytes =
            if offset > 0 { format!("{} at {}", size(bytes), thousands(offset)) } else { size(bytes) };
        let (function, text) = (escape(&event.function), escape(&event.text));
        let what = match (event.kind, &event.status) {
            (_, Status::Failed { name, .. }) => {
                let about = [names(", "), text].into_iter().filter(|it| !it.is_empty());
                return format!("{function}({}) failed: {}", list(about, ", "), escape(name));
            }
            (Kind::Create, _) if matches!(event.object, Some(Object::Event(_))) => {
                "create a user event".into()
            }
            (Kind::Create, _) if event.bytes.is_some() => format!("create {}, {bytes}", titles()),
            (Kind::Create | Kind::Release | Kind::Build | Kind::Signal, _) => {
                format!("{} {}", event.kind.name(), titles())
            }
            (Kind::Argument, _) => format!("set argument {text} of {}", names(" to ")),
            (Kind::Launch, _) => {
                let launch = event.launch.and_then(|id| self.launches.get(&id));
                let kernel = list(event.kernels.iter().map(|&id| self.label(Object::Kernel(id))), "");
                let shape = launch.map(|it| format!(" over {}", geometry(&it.declared))).unwrap_or_default();
                let effects =
                    if buffers.is_empty() { String::new() } else { format!(": {}", self.effects(buffers)) };
                format!("launch {} of {kernel}{shape}{effects}", event.launch.unwrap_or_default())
            }
            (Kind::Upload, _) => format!("write {}, {bytes}", names("")),
            (Kind::Download, _) => format!("read {}, {bytes}", names("")),
            (Kind::Copy | Kind::Fill | Kind::Map, _) => {
                format!("{} {}, {bytes}", event.kind.name(), names(" to "))
            }
            (Kind::Unmap, _) => format!("unmap {}", names("")),
            (Kind::Wait, _) if event.object.is_some() => return format!("finish {}", titles()),
            (Kind::Wait, _) => return if event.blocking { "wait" } else { "seen complete" }.into(),
            (Kind::Marker, _) => format!("[{text}]"),
            (Kind::MarkerEnd, _) => format!("[/{text}]"),
            (Kind::Command | Kind::Other, _) => format!("{function}({})", names(", ")),
        };
        match event.status {
            Status::Unfinished => what + " (never returned)",
            _ if event.blocking => what + " (blocking)",
            _ => what,
        }
    }

    /// Without its place.
    pub(crate) fn message(&self, note: &Note) -> String {
        let (name, event) = (self.title(note.object), note.event);
        let fault = match (note.waste, note.object) {
            (Waste::UnusedUpload, _) => format!("the upload e{event} to {name} is never used"),
            (Waste::UnreadResult, _) => format!("the result of e{event} in {name} is never read"),
            (Waste::UnchangedUpload, _) => format!("the upload e{event} sends {name} unchanged data"),
            (Waste::UnchangedDownload, _) => {
                format!("the download e{event} fetches unchanged data from {name}")
            }
            (Waste::Leak, Object::Event(_)) => format!("the event of {name} is never released"),
            (Waste::Leak, _) => format!("{name} is never released"),
        };
        let count = (note.count > 1).then(|| format!("{} like it", thousands(note.count)));
        match list(count.into_iter().chain((note.bytes > 0).then(|| size(note.bytes))), ", ") {
            amounts if amounts.is_empty() => fault,
            amounts if note.count > 1 => format!("{fault} ({amounts} in all)"),
            amounts => format!("{fault} ({amounts})"),
        }
    }
}

#[test]
fn functions_lose_their_types() {
    let names = ["int ns::Pool<float>::make<2>(int) const", "<module>", "a::operator<<(int)", "main"];
    assert_eq!(names.map(plain), ["ns::Pool::make", "<module>", "a::operator", "main"]);
}
