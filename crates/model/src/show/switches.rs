//! Breaks and hides. They are rules about numbers and names, so they hold for entities that do not exist yet,
//! and for the next run.

use warptape_calls::{Call, Object, Op};

use super::query::{Change, Query, Selector, Topic};
use crate::Model;

#[derive(Default)]
pub struct Switches {
    pub(crate) breaks: Rules,
    pub(crate) hides: Rules,
}

/// The last that matches decides.
#[derive(Default)]
pub(crate) struct Rules(Vec<(Topic, Selector, bool)>);

/// Why a program should stop before a call.
pub struct Stop {
    pub reason: String,
    /// The user's own frame, as text and as a file and a line.
    pub place: Option<String>,
    pub line: Option<(String, u32)>,
}

impl Rules {
    fn set(&mut self, topic: Topic, selector: Selector, on: bool) {
        self.0.retain(|rule| rule.0 != topic || (selector != Selector::All && rule.1 != selector));
        self.0.push((topic, selector, on));
    }

    pub fn is_on(&self, model: &Model, object: Object) -> bool {
        let topic = if matches!(object, Object::Kernel(_)) { Topic::Kernels } else { Topic::Buffers };
        let matches = |rule: &&(Topic, Selector, bool)| {
            rule.0 == topic && rule.1.selects(object.number(), None, model.name(object))
        };
        self.0.iter().rfind(matches).is_some_and(|rule| rule.2)
    }
}

impl Switches {
    pub fn has_breaks(&self) -> bool {
        self.breaks.0.iter().any(|rule| rule.2)
    }

    /// Leaves the kernels and buffers of this name out of the flow.
    pub fn hide(&mut self, model: &Model, name: &str) -> Result<(), String> {
        let kernels = model.kernels.keys().map(|&id| Object::Kernel(id));
        let mut all = kernels.chain(model.buffers.keys().map(|&id| Object::Buffer(id)));
        if !all.any(|object| model.name(object) == Some(name)) {
            return Err(format!("no kernel or buffer is called {name:?}"));
        }
        for topic in [Topic::Kernels, Topic::Buffers] {
            self.hides.set(topic, Selector::Name(name.to_owned()), true);
        }
        Ok(())
    }

    pub(crate) fn apply(&mut self, model: &Model, query: &Query) {
        // Handles and use say nothing about later entities, so they stand for the numbers that they find now.
        let as_numbers =
            |selector: &Selector| match query.only_used || matches!(selector, Selector::Handle(_)) {
                true => {
                    let (numbers, _) =
                        model.select(&Query { selectors: vec![selector.clone()], ..query.clone() });
                    numbers.into_iter().map(|number| Selector::Numbers(number, number)).collect()
                }
                false => vec![selector.clone()],
            };
        for (rules, change) in [(&mut self.breaks, query.breaks), (&mut self.hides, query.hides)] {
            if let Some(Change::Set(on)) = change {
                query.selectors.iter().flat_map(as_numbers).for_each(|it| rules.set(query.topic, it, on));
            }
        }
    }
}

impl Model {
    /// Whether a break is set on what a command is about to touch. Buffers that share bytes share breaks.
    pub fn stop_before(&self, call: &Call, switches: &Switches) -> Option<Stop> {
        let Op::Enqueue(_) = call.op else { return None };
        let event = crate::event::Event { status: warptape_calls::Status::Ok, ..self.event_of(call) };
        let overlapping = event.buffers.iter().filter_map(|it| self.buffers.get(&it.0)).flat_map(|touched| {
            let views = self.contents.get(&touched.root).into_iter().flat_map(|contents| &contents.views);
            views.filter(|view| {
                let window = &self.buffers[*view].window;
                window.start < touched.window.end && touched.window.start < window.end
            })
        });
        let buffers = event.buffers.iter().map(|it| &it.0).chain(overlapping).map(|&id| Object::Buffer(id));
        let mut objects = event.kernels.iter().map(|&id| Object::Kernel(id)).chain(buffers);
        let object = objects.find(|&object| switches.breaks.is_on(self, object))?;
        let frame = self.user_frame(call.site);
        Some(Stop {
            reason: format!(
                "Break on {}, before: {}",
                self.title(object),
                self.describe(&event, &event.buffers)
            ),
            place: frame.map(super::words::place),
            line: frame.and_then(|frame| frame.line.as_ref()).map(|line| (line.file.clone(), line.line)),
        })
    }
}
