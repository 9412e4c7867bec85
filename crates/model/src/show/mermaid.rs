//! The flow as a Mermaid sequence diagram.

use warptape_calls::Object;

use super::flow::{Diagram, Shown};
use super::fold::Item;
use super::words::tag;
use crate::event::Kind;

impl Diagram<'_> {
    pub fn mermaid(&self) -> String {
        let mut text = String::from("sequenceDiagram\n");
        for (lane, title) in self.lanes.iter().enumerate() {
            text += &format!("  participant p{lane} as {}\n", quote(title));
        }
        self.messages(&self.items, "  ", &mut text);
        text
    }

    fn messages(&self, items: &[Item], indent: &str, text: &mut String) {
        for item in items {
            if let Some(repeat) = &item.repeat {
                *text += &format!("{indent}loop {}\n", quote(&self.heading(item, repeat)));
                self.messages(&repeat.body, &format!("{indent}  "), text);
                *text += &format!("{indent}end\n");
                continue;
            }
            let shown @ Shown { event, buffers } = &self.shown[item.first];
            let launches = event.kind == Kind::Launch && !event.failed();
            let what = self.model.describe(event, if launches { &[] } else { buffers });
            let label = format!("{} {}", tag(event), quote(&what));
            let (from, to) = self.arrow(shown);
            let arrow = match event.kind {
                _ if event.failed() => "-x",
                Kind::Create | Kind::Release => "--)",
                _ if event.blocking => "->>",
                _ => "-)",
            };
            *text += &match from == to {
                true => format!("{indent}Note over p{from}: {label}\n"),
                false => format!("{indent}p{from}{arrow}p{to}: {label}\n"),
            };
            for &(id, direction) in buffers.iter().filter(|_| launches) {
                let (lane, name) =
                    (self.lane(Object::Buffer(id)), quote(&self.model.label(Object::Buffer(id))));
                let (from, to) = if direction.writes { (to, lane) } else { (lane, to) };
                if direction.reads || direction.writes {
                    *text += &format!("{indent}p{from}-->>p{to}: {} {name}\n", direction.verb());
                }
            }
        }
    }
}

/// Mermaid reads `#35;` as a character, and no other escape. Its comments, directives, formulas and markup all
/// need characters that are not left as they are here.
fn quote(text: &str) -> String {
    let mut quoted = String::with_capacity(text.len());
    for c in text.chars() {
        match c.is_alphanumeric() || " _.,+-()[]".contains(c) {
            true => quoted.push(c),
            false => quoted += &format!("#{};", u32::from(c)),
        }
    }
    quoted
}
