//! Metadata nodes. They are half of the text and many are never needed, so each stays a line until asked for.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::lexer::unescape_name;
use crate::syntax::UnitId;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct MetaId(pub UnitId, pub u32);

#[derive(Default)]
pub struct Metadata<'t>(FxHashMap<MetaId, &'t str>);

impl<'t> Metadata<'t> {
    pub fn insert(&mut self, id: MetaId, text: &'t str) {
        self.0.insert(id, text);
    }

    pub fn node(&self, id: MetaId) -> Option<Node<'t>> {
        let text = self.0.get(&id)?.trim_ascii();
        let text = text.strip_prefix("distinct ").unwrap_or(text).strip_prefix('!')?;
        let open = text.bytes().position(|byte| matches!(byte, b'(' | b'{'))?;
        let (kind, inside) = (&text[..open], &text[open + 1..]);
        let mut items = SmallVec::new();
        let (mut start, mut depth, mut quoted) = (0, 0usize, false);
        for (at, byte) in inside.bytes().enumerate() {
            match byte {
                b'"' => quoted = !quoted,
                _ if quoted => {}
                b'(' | b'{' => depth += 1,
                b')' | b'}' if depth > 0 => depth -= 1,
                b',' | b')' | b'}' if depth == 0 && at > start => {
                    items.push(Item { unit: id.0, text: inside[start..at].trim_ascii() });
                    start = at + 1;
                }
                _ => {}
            }
        }
        Some(Node { kind, items })
    }

    /// The items of a tuple; none if it is missing.
    pub fn items(&self, id: Option<MetaId>) -> SmallVec<[Item<'t>; 8]> {
        id.and_then(|id| self.node(id)).map(|node| node.items).unwrap_or_default()
    }
}

/// `!Kind(key: value, ...)`, or the tuple `!{value, ...}`, whose kind is empty.
pub struct Node<'t> {
    pub kind: &'t str,
    items: SmallVec<[Item<'t>; 8]>,
}

impl<'t> Node<'t> {
    fn field(&self, key: &str) -> Option<Item<'t>> {
        self.items
            .iter()
            .find_map(|item| Some(Item { text: item.text.strip_prefix(key)?.strip_prefix(": ")?, ..*item }))
    }

    /// A field as it is written; empty if it is missing.
    pub fn word(&self, key: &str) -> &'t str {
        self.field(key).map_or("", |item| item.text)
    }

    pub fn link(&self, key: &str) -> Option<MetaId> {
        self.field(key)?.link()
    }

    pub fn number<T: std::str::FromStr>(&self, key: &str) -> Option<T> {
        self.field(key)?.number()
    }

    pub fn string(&self, key: &str) -> String {
        self.field(key).map(Item::string).unwrap_or_default()
    }
}

#[derive(Clone, Copy)]
pub struct Item<'t> {
    unit: UnitId,
    pub text: &'t str,
}

impl Item<'_> {
    pub fn link(self) -> Option<MetaId> {
        Some(MetaId(self.unit, self.text.strip_prefix('!')?.parse().ok()?))
    }

    /// `7` or `i32 7`
    pub fn number<T: std::str::FromStr>(self) -> Option<T> {
        self.text.strip_prefix("i32 ").unwrap_or(self.text).parse().ok()
    }

    /// `"text"` or `!"text"`
    pub fn string(self) -> String {
        self.text.split('"').nth(1).map(unescape_name).unwrap_or_default()
    }
}
