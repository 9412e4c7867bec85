//! The graph of kernels and buffers: as text, for Graphviz, and as an outline for Org mode.

use std::collections::BTreeMap;

use warptape_calls::Object;
use warptape_report::{counted, size};

use super::listing::traffic;
use super::nodes::{Node, Nodes};
use crate::Model;
use crate::entities::{Traffic, Use};

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum OrgFormat {
    #[default]
    Text,
    Dot,
    Org,
}

impl std::str::FromStr for OrgFormat {
    type Err = String;

    fn from_str(word: &str) -> Result<Self, String> {
        super::query::choose("format", word, &[("text", Self::Text), ("dot", Self::Dot), ("org", Self::Org)])
    }
}

struct Graph<'a> {
    model: &'a Model,
    nodes: Nodes,
    /// Each edge from both of its ends.
    edges: Vec<BTreeMap<usize, Use>>,
}

impl Model {
    pub fn org(&self, format: OrgFormat) -> String {
        let kernels = self.kernels.keys().map(|&id| Object::Kernel(id));
        let nodes = self.nodes_of(kernels.chain(self.buffers.keys().map(|&id| Object::Buffer(id))));
        let mut edges = vec![BTreeMap::<usize, Use>::new(); nodes.all.len()];
        for (&id, kernel) in &self.kernels {
            for (&buffer, &used) in &kernel.buffers {
                if let Some((kernel, buffer)) =
                    nodes.of(Object::Kernel(id)).zip(nodes.of(Object::Buffer(buffer)))
                {
                    edges[kernel].entry(buffer).or_default().add(used);
                    edges[buffer].entry(kernel).or_default().add(used);
                }
            }
        }
        let graph = Graph { model: self, nodes, edges };
        match format {
            OrgFormat::Text => graph.text(),
            OrgFormat::Dot => graph.dot(),
            OrgFormat::Org => graph.outline(),
        }
    }
}

impl Graph<'_> {
    fn each(&self) -> impl Iterator<Item = (&Node, impl Iterator<Item = (&Node, &Use)>)> {
        let ends =
            self.edges.iter().map(|edges| edges.iter().map(|(&other, used)| (&self.nodes.all[other], used)));
        self.nodes.all.iter().zip(ends)
    }

    /// The launches of kernels; the size, access and state of the first of some buffers.
    fn facts(&self, node: &Node) -> String {
        let launches = |object: &Object| match object {
            Object::Kernel(id) => self.model.kernels[id].launches,
            _ => 0,
        };
        let Object::Buffer(id) = node.members[0] else {
            return counted(node.members.iter().map(launches).sum(), "launch");
        };
        let buffer = &self.model.buffers[&id];
        format!("{}, {}, {}", size(buffer.declared.size), buffer.access(), self.model.state(buffer).name())
    }

    /// Its uploads and its downloads, where it has any.
    fn transfers(&self, node: &Node) -> [Option<String>; 2] {
        let [mut up, mut down] = [Traffic::default(); 2];
        for member in &node.members {
            if let Object::Buffer(id) = member {
                up.add(self.model.buffers[id].uploads);
                down.add(self.model.buffers[id].downloads);
            }
        }
        [(up, "upload"), (down, "download")].map(|(it, noun)| (it.count > 0).then(|| traffic(it, noun)))
    }

    /// The node that holds a sub-buffer's bytes.
    fn whole(&self, node: &Node) -> Option<&Node> {
        let Object::Buffer(id) = node.members[0] else { return None };
        let root = Some(self.model.buffers[&id].root).filter(|&root| root != id)?;
        Some(&self.nodes.all[self.nodes.of(Object::Buffer(root))?])
    }

    /// Under each node, the arrows point the way that data goes.
    fn nested(
        &self,
        heading: impl Fn(&Node) -> String,
        bullet: &str,
        mention: impl Fn(&Node) -> String,
    ) -> String {
        let mut text = String::new();
        for (node, edges) in self.each() {
            text += &heading(node);
            let arrows =
                if node.is_kernel() { ["---", "<--", "-->", "<->"] } else { ["---", "-->", "<--", "<->"] };
            let [up, down] = self.transfers(node);
            text.extend(self.whole(node).map(|whole| format!("{bullet}part of {}\n", mention(whole))));
            text.extend(up.map(|up| format!("{bullet}<-- host: {up}\n")));
            for (other, used) in edges {
                let uses = counted(used.launches, "use");
                text += &format!("{bullet}{} {}: {uses}\n", used.direction.pick(arrows), mention(other));
            }
            text.extend(down.map(|down| format!("{bullet}--> host: {down}\n")));
        }
        text
    }

    fn text(&self) -> String {
        if self.nodes.all.is_empty() {
            return "No kernels or buffers.\n".into();
        }
        let title = |node: &Node| node.title(self.model);
        self.nested(|node| format!("{}: {}\n", title(node), self.facts(node)), "    ", title)
    }

    fn outline(&self) -> String {
        // Org has no escape inside verbatim text, so the one character that could end it is spelled out.
        let name =
            |node: &Node| format!("={}=", self.model.label(node.members[0]).trim().replace('=', "\\u{3d}"));
        let number = |node: &Node| format!("{} {}", super::noun(node.members[0]), node.members[0].number());
        let heading = |node: &Node| {
            let (title, id) = (format!("{} {}{}", number(node), name(node), node.others()), node.id());
            format!("* {title}\n:PROPERTIES:\n:CUSTOM_ID: {id}\n:END:\n{}\n", self.facts(node))
        };
        let link = |node: &Node| format!("[[#{}][{}]] {}", node.id(), number(node), name(node));
        "#+TITLE: Kernels and buffers\n#+OPTIONS: ^:nil -:nil\n".to_owned()
            + &self.nested(heading, "- ", link)
    }

    fn dot(&self) -> String {
        let quote = |text: &str| text.replace('\\', "\\\\").replace('"', "\\\"").replace('&', "&amp;");
        let mut text = String::from(
            "digraph org {\n  rankdir=LR;\n  node [fontname=\"Helvetica\", style=filled];\n  \
             edge [fontname=\"Helvetica\", fontsize=10];\n",
        );
        for (node, edges) in self.each() {
            let (id, title) = (node.id(), quote(&node.title(self.model)));
            let look = if node.is_kernel() {
                "ellipse, fillcolor=\"#fde9c9\""
            } else {
                "box, fillcolor=\"#dcebfa\""
            };
            let facts: Vec<_> =
                [self.facts(node)].into_iter().chain(self.transfers(node).into_iter().flatten()).collect();
            text += &format!("  {id} [label=\"{title}\\n{}\", shape={look}];\n", facts.join("\\n"));
            text.extend(
                self.whole(node)
                    .map(|it| format!("  {id} -> {} [label=\"part of\", style=dotted];\n", it.id())),
            );
            for (buffer, used) in edges.filter(|_| node.is_kernel()) {
                let ends =
                    if used.direction.writes { [node.id(), buffer.id()] } else { [buffer.id(), node.id()] };
                let style = used.direction.pick([", dir=none, style=dashed", "", "", ", dir=both"]);
                text += &format!(
                    "  {} [label=\"{}\"{style}];\n",
                    ends.join(" -> "),
                    counted(used.launches, "use")
                );
            }
        }
        text + "}\n"
    }
}
