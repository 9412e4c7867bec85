//! The kernels and buffers of a diagram. A crowd of them with one name and one creating site is one node.

use rustc_hash::FxHashMap;
use warptape_calls::{Object, SiteId};
use warptape_report::thousands;

use crate::Model;

/// Up to this many are told apart.
const MAX_ALIKE: usize = 8;

pub struct Nodes {
    pub all: Vec<Node>,
    index: FxHashMap<Object, usize>,
}

pub struct Node {
    /// Never empty.
    pub members: Vec<Object>,
}

impl Nodes {
    pub fn of(&self, object: Object) -> Option<usize> {
        self.index.get(&object).copied()
    }
}

impl Node {
    pub fn is_kernel(&self) -> bool {
        matches!(self.members[0], Object::Kernel(_))
    }

    /// `k1`, `b7`
    pub fn id(&self) -> String {
        format!("{}{}", if self.is_kernel() { 'k' } else { 'b' }, self.members[0].number())
    }

    pub fn title(&self, model: &Model) -> String {
        model.title(self.members[0]) + &self.others()
    }

    pub fn others(&self) -> String {
        match self.members.len() as u64 - 1 {
            0 => String::new(),
            others => format!(" (and {} like it)", thousands(others)),
        }
    }
}

impl Model {
    /// What objects that a loop creates have in common.
    pub(crate) fn kinship(&self, object: Object) -> (&'static str, Option<&str>, SiteId) {
        let life = match object {
            Object::Buffer(id) => self.buffers.get(&id).map(|it| it.life),
            Object::Kernel(id) => self.kernels.get(&id).map(|it| it.life),
            _ => None,
        };
        (super::noun(object), self.name(object), life.map(|life| life.site).unwrap_or_default())
    }

    /// Kernels first, each kind by number.
    pub(crate) fn nodes_of(&self, objects: impl Iterator<Item = Object>) -> Nodes {
        let mut objects: Vec<_> = objects.collect();
        let order = |object: &Object| (!matches!(object, Object::Kernel(_)), object.number());
        objects.sort_unstable_by_key(order);
        objects.dedup();
        let mut families = FxHashMap::<_, Vec<Object>>::default();
        objects.into_iter().for_each(|object| families.entry(self.kinship(object)).or_default().push(object));
        let mut all = Vec::new();
        for members in families.into_values() {
            match members.len() > MAX_ALIKE {
                true => all.push(Node { members }),
                false => all.extend(members.into_iter().map(|only| Node { members: vec![only] })),
            }
        }
        all.sort_unstable_by_key(|node| order(&node.members[0]));
        let places =
            all.iter().enumerate().flat_map(|(at, node)| node.members.iter().map(move |&it| (it, at)));
        Nodes { index: places.collect(), all }
    }
}
