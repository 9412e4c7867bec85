//! Finds the loads that the race screen can pass over: those of local memory that nothing can write between the
//! barriers around them, as when a tile is read.
//!
//! All work-items of a group leave one barrier together. Until the next, they run only sections that edges
//! other than barriers join to it.

use rustc_hash::FxHashSet;
use warptape_ir::Scope;

use super::{Draft, Node};
use crate::code::{Action, Input, Rule};

pub fn mark_quiet_loads(draft: &mut Draft) {
    let Draft { sections, inputs, .. } = draft;
    let mut leaders: Vec<_> = (0..sections.len()).collect();
    for (from, section) in sections.iter().enumerate() {
        for &(to, _) in &section.edges {
            let divides = sections[to].after.is_some_and(|meeting| {
                let is_of_all =
                    meeting.among == Scope::Group && matches!(meeting.rule, Rule::All | Rule::Remaining);
                is_of_all && meeting.spaces.local
            });
            if !divides {
                let (a, b) = (leader(&mut leaders, from), leader(&mut leaders, to));
                leaders[a.max(b)] = a.min(b);
            }
        }
    }
    let root = |node: &Node, position: usize| match inputs[node.uses[position]] {
        Some(Input::Token(root)) => Some(root),
        _ => None,
    };
    let mut written = FxHashSet::default();
    for (index, section) in sections.iter().enumerate() {
        let roots = section.nodes.iter().filter_map(|node| match node.action {
            Action::Store(_) | Action::Atomic(..) => Some(root(node, 2)),
            Action::Copy(_) | Action::Fill(_) => Some(root(node, 4)),
            _ => None,
        });
        let interval = leader(&mut leaders, index);
        written.extend(roots.map(|root| (interval, root)));
    }
    for (index, section) in sections.iter_mut().enumerate() {
        let interval = leader(&mut leaders, index);
        for node in section.nodes.iter_mut().filter(|node| matches!(node.action, Action::Load(_))) {
            if let (read @ Some(_), Action::Load(transfer)) = (root(node, 2), &mut node.action) {
                transfer.is_quiet =
                    !written.contains(&(interval, read)) && !written.contains(&(interval, None));
            }
        }
    }
}

fn leader(leaders: &mut [usize], mut section: usize) -> usize {
    while leaders[section] != section {
        leaders[section] = leaders[leaders[section]];
        section = leaders[section];
    }
    section
}
