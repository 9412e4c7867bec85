//! JSON arrays of limited size.

use std::collections::HashMap;

use serde_json::Value;

pub struct Section {
    text: String,
    room: usize,
    len: usize,
    shared: HashMap<String, usize>,
}

/// JSON that cannot end the element that it stands in, or act on a terminal.
pub fn embed(value: &Value) -> String {
    warptape_report::escape_json(value.to_string().replace('<', "\\u003c"))
}

impl Section {
    pub fn new(room: usize) -> Self {
        Self { text: String::new(), room, len: 0, shared: HashMap::new() }
    }

    /// Its index, if it fits.
    pub fn push(&mut self, value: &Value) -> Option<usize> {
        self.add(&embed(value))
    }

    /// As [`Self::push`], but an equal value that was shared before is not added again.
    pub fn share(&mut self, value: &Value) -> Option<usize> {
        let text = embed(value);
        self.shared.get(&text).copied().or_else(|| {
            let index = self.add(&text)?;
            self.shared.insert(text, index);
            Some(index)
        })
    }

    fn add(&mut self, text: &str) -> Option<usize> {
        self.room = self.room.checked_sub(text.len() + 1)?;
        self.text.extend([if self.len == 0 { "" } else { "," }, text]);
        self.len += 1;
        Some(self.len - 1)
    }

    pub fn finish(self) -> String {
        format!("[{}]", self.text)
    }
}
