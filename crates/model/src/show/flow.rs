//! The flow: the sequence diagram of the host, kernels and buffers. This file chooses and folds its events,
//! and draws it as text.

use std::cmp::Reverse;
use std::hash::BuildHasher;

use rustc_hash::{FxBuildHasher, FxHashMap};
use warptape_calls::{BufferId, Object, SiteId, Status};
use warptape_report::{counted, thousands};

use super::Switches;
use super::fold::{Item, Leaf, Repeat, fold};
use super::nodes::Nodes;
use super::query::{Selector, choose};
use super::words::{brief, tag};
use crate::event::{Event, Kind};
use crate::{Direction, Model};

/// The least busy share one more.
const MAX_LANES: usize = 12;
/// A flow that threads keep longer than this is folded thread by thread.
const MAX_INTERLEAVED: usize = 200;
const MAX_FRAMES: usize = 4;
const MAX_INDENT: usize = 8;
/// Longer descriptions push their sites to the right.
const DESCRIPTION_WIDTH: usize = 44;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum FlowFormat {
    #[default]
    Text,
    Mermaid,
    Perfetto,
}

impl std::str::FromStr for FlowFormat {
    type Err = String;

    fn from_str(word: &str) -> Result<Self, String> {
        choose(
            "format",
            word,
            &[("text", Self::Text), ("mermaid", Self::Mermaid), ("perfetto", Self::Perfetto)],
        )
    }
}

#[derive(Clone, Debug, Default)]
pub struct Flow {
    pub format: FlowFormat,
    pub unfolded: bool,
    /// The events to show, such as `e10-e50`; all if there are none.
    pub ranges: Vec<String>,
}

/// An event, with those of its buffers that are not hidden.
pub struct Shown<'a> {
    pub event: &'a Event,
    pub buffers: Vec<(BufferId, Direction)>,
}

pub struct Diagram<'a> {
    pub model: &'a Model,
    pub shown: Vec<Shown<'a>>,
    pub items: Vec<Item>,
    /// The titles of the lanes. The first is the host's.
    pub lanes: Vec<String>,
    nodes: Nodes,
    lane_of_node: Vec<usize>,
    /// Each loop is one thread's, and may overlap what follows it.
    by_thread: bool,
}

impl Model {
    pub fn flow(&self, flow: &Flow, switches: &Switches) -> Result<String, String> {
        let range = |word: &str| match Selector::of_events(word.trim()) {
            Selector::Numbers(first, last) if first <= last => Ok(first..=last),
            _ => Err(format!("{word:?} is no range of events, such as e10-e50, 100- or 7")),
        };
        let ranges =
            flow.ranges.iter().flat_map(|list| list.split(',')).map(range).collect::<Result<Vec<_>, _>>()?;
        let is_hidden = |object| switches.hides.is_on(self, object);
        let chosen = |it: &&Event| {
            it.flows() && (ranges.is_empty() || ranges.iter().any(|range| range.contains(&it.number)))
        };
        let shown = self.events.iter().filter(chosen).filter_map(|event| {
            let buffers: Vec<_> =
                event.buffers.iter().copied().filter(|it| !is_hidden(Object::Buffer(it.0))).collect();
            let hidden = match event.kernels.is_empty() {
                true => buffers.len() < event.buffers.len(),
                false => event.kernels.iter().all(|&id| is_hidden(Object::Kernel(id))),
            };
            (!hidden).then_some(Shown { event, buffers })
        });
        Ok(match flow.format {
            FlowFormat::Perfetto => self.perfetto(shown),
            FlowFormat::Mermaid => Diagram::new(self, shown.collect(), flow).mermaid(),
            FlowFormat::Text => Diagram::new(self, shown.collect(), flow).text(),
        })
    }
}

impl Shown<'_> {
    fn objects(&self) -> impl Iterator<Item = Object> {
        let kernels = self.event.kernels.iter().map(|&id| Object::Kernel(id));
        kernels.chain(self.buffers.iter().map(|it| Object::Buffer(it.0)))
    }
}

impl<'a> Diagram<'a> {
    fn new(model: &'a Model, shown: Vec<Shown<'a>>, flow: &Flow) -> Self {
        let mut shapes = FxHashMap::default();
        let leaves = shown.iter().map(|it| {
            let event = it.event;
            let kin: Vec<_> = it.objects().map(|object| model.kinship(object)).collect();
            let status = match event.status {
                Status::Ok => None,
                Status::Failed { code, .. } => Some(code),
                Status::Unfinished => Some(0),
            };
            let next = shapes.len() as u64;
            let key = (event.kind, &event.function, event.site, &event.text, status, event.blocking, kin);
            let launch = event.launch.and_then(|id| model.launches.get(&id)).map(|it| &it.declared);
            let geometry = launch.map(|it| (&it.global, &it.local, &it.offset));
            let detail = (&event.kernels, &it.buffers, event.bytes, event.queue, geometry);
            (*shapes.entry(key).or_insert(next), FxBuildHasher.hash_one(detail))
        });
        let leaves: Vec<Leaf> = leaves.enumerate().collect();
        let items = fold(leaves.iter().copied(), !flow.unfolded);
        let apart = (!flow.unfolded && items.len() > MAX_INTERLEAVED).then(|| fold_by_thread(leaves, &shown));
        let apart = apart.filter(|apart| 2 * apart.len() < items.len());
        let (by_thread, items) = (apart.is_some(), apart.unwrap_or(items));

        let nodes = model.nodes_of(shown.iter().flat_map(Shown::objects));
        let mut business = vec![0u64; nodes.all.len()];
        shown
            .iter()
            .flat_map(Shown::objects)
            .filter_map(|it| nodes.of(it))
            .for_each(|node| business[node] += 1);
        let mut own: Vec<usize> = (0..nodes.all.len()).collect();
        own.sort_by_key(|&node| Reverse(business[node]));
        // A launch names one kernel and many buffers, which would crowd the kernels out.
        let kernels: Vec<_> = own.extract_if(.., |node| nodes.all[*node].is_kernel()).collect();
        let (first, rest) = kernels.split_at(kernels.len().min(MAX_LANES / 2));
        let mut own = [first, &own, rest].concat();
        let others = own.split_off(if own.len() > MAX_LANES + 1 { MAX_LANES } else { own.len() });
        own.sort_unstable();
        let mut lanes = vec!["host".to_owned()];
        let mut lane_of_node = vec![own.len() + 1; nodes.all.len()];
        for node in own {
            lane_of_node[node] = lanes.len();
            lanes.push(nodes.all[node].title(model));
        }
        let others: usize = others.iter().map(|&node| nodes.all[node].members.len()).sum();
        lanes.extend((others > 0).then(|| counted(others as u64, "other")));
        Self { model, shown, items, lanes, nodes, lane_of_node, by_thread }
    }

    pub fn lane(&self, object: Object) -> usize {
        self.nodes.of(object).map_or(0, |node| self.lane_of_node[node])
    }

    /// The lanes that an event's arrow runs from and to, which is the way that its data goes.
    pub fn arrow(&self, shown: &Shown) -> (usize, usize) {
        let mut lanes = shown.objects().map(|object| self.lane(object));
        let first = lanes.next().unwrap_or(0);
        match shown.event.kind {
            Kind::Download | Kind::Map if !shown.event.failed() => (first, 0),
            Kind::Copy => (first, lanes.next().unwrap_or(first)),
            _ => (0, first),
        }
    }

    /// `1,000 times, e9 to e4008`
    pub fn heading(&self, item: &Item, repeat: &Repeat) -> String {
        let [first, last] = [item.first, item.last].map(|at| self.shown[at].event.number);
        let varies = if repeat.varies { "; turns differ, and this is the first" } else { "" };
        let thread = self.by_thread.then(|| format!(" in thread {}", self.shown[item.first].event.thread));
        let thread = thread.unwrap_or_default();
        format!("{} times{thread}, e{first} to e{last}{varies}", thousands(repeat.count))
    }

    fn text(&self) -> String {
        if self.shown.is_empty() {
            return "No events.\n".into();
        }
        let mut rows = Vec::new();
        self.rows(&self.items, &mut Cursor::default(), &mut rows);
        let tags = rows.iter().map(|row| row[1].len()).filter(|&width| width <= 20).max().unwrap_or(0);
        let mut text: String =
            self.lanes.iter().enumerate().map(|(at, title)| "|  ".repeat(at) + title + "\n").collect();
        for [picture, tag, what, site] in rows {
            text += format!("{picture}  {tag:tags$}  {what:DESCRIPTION_WIDTH$}  {site}").trim_end();
            text.push('\n');
        }
        text
    }

    fn rows(&self, items: &[Item], cursor: &mut Cursor, rows: &mut Vec<[String; 4]>) {
        for item in items {
            if let Some(repeat) = &item.repeat {
                let idle = || self.idle().into_iter().collect::<String>();
                let depth = cursor.depth;
                let row = |what: &str| [idle(), String::new(), indent(depth) + what, String::new()];
                rows.push(row(&format!("loop {}", self.heading(item, repeat))));
                cursor.depth += 1;
                self.rows(&repeat.body, cursor, rows);
                cursor.depth = depth;
                rows.push(row("end"));
                continue;
            }
            let shown @ Shown { event, buffers } = &self.shown[item.first];
            let what = indent(cursor.depth) + &self.model.describe(event, buffers);
            rows.push([self.picture(shown), tag(event), what, cursor.site(self.model, event.site)]);
        }
    }

    fn idle(&self) -> Vec<char> {
        "|  ".repeat(self.lanes.len()).trim_end().chars().collect()
    }

    fn picture(&self, shown: &Shown) -> String {
        let (mut row, event) = (self.idle(), shown.event);
        let (from, to) = self.arrow(shown);
        let line = if event.blocking { '=' } else { '-' };
        row[3 * from.min(to)..=3 * from.max(to)].fill(line);
        if event.kind == Kind::Launch && !event.failed() {
            let mut marks = vec![None; self.lanes.len()];
            for &(id, direction) in &shown.buffers {
                let mark = &mut marks[self.lane(Object::Buffer(id))];
                *mark = Some(mark.unwrap_or(Direction::NONE) | direction);
            }
            for (lane, mark) in marks.into_iter().enumerate() {
                mark.into_iter().for_each(|direction| row[3 * lane] = direction.pick(['.', 'r', 'w', 'u']));
            }
        }
        row[3 * from] = 'o';
        row[3 * to] = match event.kind {
            _ if event.failed() => '!',
            Kind::Marker | Kind::MarkerEnd => '*',
            _ if from == to => 'o',
            Kind::Create => '+',
            Kind::Release => 'x',
            _ if from < to => '>',
            _ => '<',
        };
        row.into_iter().collect()
    }
}

fn fold_by_thread(mut leaves: Vec<Leaf>, shown: &[Shown]) -> Vec<Item> {
    let thread = |leaf: &Leaf| shown[leaf.0].event.thread;
    leaves.sort_by_key(thread);
    let threads = leaves.chunk_by(|one, other| thread(one) == thread(other));
    let mut items: Vec<_> = threads.flat_map(|own| fold(own.iter().copied(), true)).collect();
    items.sort_by_key(|item| item.first);
    items
}

fn indent(depth: usize) -> String {
    "  ".repeat(depth.min(MAX_INDENT))
}

#[derive(Default)]
struct Cursor {
    depth: usize,
    /// The last call site, outermost first.
    frames: Vec<String>,
}

impl Cursor {
    /// `main.c:40 > solve.c:12`, with dots for the frames that the last site had too.
    fn site(&mut self, model: &Model, site: SiteId) -> String {
        let frames: Vec<_> = model.names.frames(site).into_iter().rev().map(brief).collect();
        let Some(innermost) = frames.len().checked_sub(1) else { return String::new() };
        let shared = frames.iter().zip(&self.frames).take_while(|(new, old)| new == old).count();
        let skipped = shared.min(innermost).max(frames.len().saturating_sub(MAX_FRAMES));
        let text = if skipped > 0 { "... > " } else { "" }.to_owned() + &frames[skipped..].join(" > ");
        self.frames = frames;
        text
    }
}
