//! The flow in the Trace Event format, which Perfetto and `chrome://tracing` open. Nothing is folded.
//!
//! All times are the host's. A thread's track has its calls, and arrows from the events that they waited for. A
//! queue's track has each command from its call until the host saw it complete, which bounds the time it ran.

use serde_json::{Value, json};
use warptape_report::escape;

use super::flow::Shown;
use super::json::array;
use super::words::{place, tag};
use crate::Model;
use crate::event::{Event, Kind};

impl Model {
    pub(crate) fn perfetto<'a>(&self, shown: impl Iterator<Item = Shown<'a>>) -> String {
        let end = self.events.iter().map(|event| event.returned).max().unwrap_or(0);
        let processes = self.processes.iter().map(|process| {
            let name = escape(process.command.first().map_or("", String::as_str));
            json!({"ph": "M", "name": "process_name", "pid": process.id.0, "args": {"name": name}})
        });
        let events = shown.flat_map(|shown| self.trace(&shown, end));
        format!(
            "{{\"displayTimeUnit\": \"ns\", \"traceEvents\": {}}}\n",
            array(processes.chain(events)).trim_end()
        )
    }

    fn trace(&self, Shown { event, buffers }: &Shown, end: u64) -> Vec<Value> {
        let entry = |phase: &str, of: &Event, time: u64, mut rest: Value| {
            (rest["ph"], rest["ts"]) = (phase.into(), (time as f64 / 1e3).into());
            (rest["pid"], rest["tid"]) = (of.process.0.into(), of.thread.into());
            rest
        };
        let span = |category: &str, name: &str, from: &Event, until: u64| {
            let about =
                json!({"cat": category, "name": name, "id": from.number, "args": {"event": tag(from)}});
            [entry("b", from, from.entered, about.clone()), entry("e", from, until.max(from.entered), about)]
        };
        let (what, site) = (self.describe(event, buffers), self.user_frame(event.site).map(place));
        let name = match (event.kind, event.kernels.first()) {
            (Kind::Launch, Some(&id)) => self.label(warptape_calls::Object::Kernel(id)),
            _ => escape(if event.is_marker() { &event.text } else { &event.function }),
        };
        let duration = event.returned.saturating_sub(event.entered) as f64 / 1e3;
        let args = json!({"event": tag(event), "what": what, "where": site});
        let call = json!({"cat": event.kind.name(), "name": name, "dur": duration, "args": args});
        let mut all = vec![entry("X", event, event.entered, call)];
        if let Some(queue) = event.queue.filter(|_| !event.failed()) {
            all.extend(span(&format!("queue {queue}"), &name, event, event.completed.unwrap_or(end)));
        }
        for earlier in event.waits.iter().filter_map(|&number| self.event(number)) {
            if event.kind == Kind::MarkerEnd {
                all.extend(span("marker", &escape(&earlier.text), earlier, event.returned));
            } else {
                let id = event.number << 26 ^ earlier.number;
                let arrow = json!({"cat": "waits", "name": "waits", "id": id, "bp": "e"});
                all.extend([
                    entry("s", earlier, earlier.entered, arrow.clone()),
                    entry("f", event, event.entered, arrow),
                ]);
            }
        }
        all
    }
}
