//! Graphs that are captured from streams.
//!
//! Each stream of a capture becomes a *lane*. A launch runs the first lane on its own stream, and the others
//! on streams of ours, with events for the edges between them. So branches that share bytes are found as
//! streams are.

use std::sync::Arc;

use rustc_hash::FxHashMap;
use warptape_calls::cuda::{
    GRAPH_EXEC_UPDATE_FAILURE, ILLEGAL_STATE, INVALID_VALUE, STREAM_CAPTURE_IMPLICIT,
    STREAM_CAPTURE_INVALIDATED, STREAM_CAPTURE_ISOLATION, STREAM_CAPTURE_MERGE, STREAM_CAPTURE_UNJOINED,
    STREAM_CAPTURE_UNMATCHED, STREAM_CAPTURE_UNSUPPORTED,
};
use warptape_calls::{EventId, QueueId, SiteId, StreamKind};

use super::handle::{Handle, Kind};
use super::stream::{Slot, Work};
use super::{Device, Result, THREAD, refuse, require};

/// The mode of capture that forbids no call.
const RELAXED: i32 = 2;

#[derive(Default)]
pub struct Graphs {
    captures: FxHashMap<u64, Capture>,
    /// The streams that are capturing, with their lanes.
    members: FxHashMap<QueueId, (usize, Frontier)>,
    /// Executable or not.
    graphs: FxHashMap<Handle, (Arc<[Node]>, bool)>,
    count: u64,
    /// For all launches: the streams of lanes after the first, and an event for the start and for each node.
    branches: Vec<QueueId>,
    edges: Vec<EventId>,
}

struct Capture {
    nodes: Vec<Node>,
    lanes: usize,
    /// The thread to which it forbids calls.
    binds: Option<u64>,
    is_invalid: bool,
}

/// The nodes of a capture that the next would follow.
#[derive(Clone)]
pub struct Frontier {
    capture: u64,
    nodes: Vec<usize>,
}

#[derive(Clone)]
struct Node {
    lane: usize,
    /// Earlier nodes.
    after: Vec<usize>,
    work: Work,
    site: SiteId,
}

impl Graphs {
    pub fn is_capturing(&self, queue: QueueId) -> bool {
        self.members.contains_key(&queue)
    }

    pub fn frontier(&self, queue: QueueId) -> Option<Frontier> {
        self.members.get(&queue).map(|member| member.1.clone())
    }

    /// A `cudaStreamCaptureStatus`, and the number of the capture.
    pub fn status(&self, queue: QueueId) -> (i32, u64) {
        let capture = self.members.get(&queue).map(|member| member.1.capture);
        capture.map_or((0, 0), |capture| (1 + i32::from(self.captures[&capture].is_invalid), capture))
    }

    /// A stream has been destroyed.
    pub fn leave(&mut self, queue: QueueId) {
        if let Some((0, Frontier { capture, .. })) = self.members.remove(&queue) {
            self.end(capture);
        }
    }

    fn end(&mut self, capture: u64) -> Option<Capture> {
        self.members.retain(|_, member| member.1.capture != capture);
        self.captures.remove(&capture)
    }

    pub fn capture(&mut self, queue: QueueId, work: Work, site: SiteId) -> Result {
        let (lane, frontier) = self.members.get_mut(&queue).ok_or(ILLEGAL_STATE)?;
        let capture = self.captures.get_mut(&frontier.capture).filter(|capture| !capture.is_invalid);
        let nodes = &mut capture.ok_or(STREAM_CAPTURE_INVALIDATED)?.nodes;
        let after = std::mem::replace(&mut frontier.nodes, vec![nodes.len()]);
        nodes.push(Node { lane: *lane, after, work, site });
        Ok(())
    }

    /// A stream waits for an event that was captured, and so joins the capture.
    pub fn follow(&mut self, queue: QueueId, event: &Frontier) -> Result {
        let capture = self.captures.get_mut(&event.capture).ok_or(INVALID_VALUE)?;
        let (_, frontier) = self.members.entry(queue).or_insert_with(|| {
            capture.lanes += 1;
            (capture.lanes - 1, Frontier { nodes: Vec::new(), ..*event })
        });
        capture.is_invalid |= frontier.capture != event.capture;
        require(frontier.capture == event.capture, STREAM_CAPTURE_MERGE)?;
        frontier.nodes.extend(&event.nodes);
        frontier.nodes.sort_unstable();
        frontier.nodes.dedup();
        Ok(())
    }

    /// Fails, and spoils the captures, if there are any.
    fn forbid(&mut self, captures: Vec<u64>, error: i32) -> Result {
        captures
            .iter()
            .for_each(|capture| _ = self.captures.entry(*capture).and_modify(|it| it.is_invalid = true));
        require(captures.is_empty(), error)
    }

    fn add(&mut self, nodes: Arc<[Node]>, is_executable: bool) -> Handle {
        self.count += 1;
        self.graphs.insert(Kind::Graph.handle(self.count), (nodes, is_executable));
        Kind::Graph.handle(self.count)
    }

    fn get(&self, graph: Handle, is_executable: bool) -> Result<Arc<[Node]>> {
        self.graphs.get(&graph).filter(|it| it.1 == is_executable).map(|it| it.0.clone()).ok_or(INVALID_VALUE)
    }

    /// A clone of a graph, or an executable one.
    pub fn copy(&mut self, graph: Handle, is_executable: bool) -> Result<Handle> {
        self.get(graph, false).map(|nodes| self.add(nodes, is_executable))
    }

    pub fn create(&mut self) -> Handle {
        self.add(Arc::new([]), false)
    }

    pub fn size(&self, graph: Handle, is_executable: bool) -> Result<usize> {
        self.get(graph, is_executable).map(|nodes| nodes.len())
    }

    pub fn destroy(&mut self, graph: Handle, is_executable: bool) -> Result {
        self.get(graph, is_executable).map(|_| drop(self.graphs.remove(&graph)))
    }

    /// Takes the parameters of a graph that has the same shape.
    pub fn update(&mut self, executable: Handle, graph: Handle) -> Result {
        let (old, new) = (self.get(executable, true)?, self.get(graph, false)?);
        let shape = |node: &Node| (node.after.clone(), std::mem::discriminant(&node.work));
        require(old.iter().map(shape).eq(new.iter().map(shape)), GRAPH_EXEC_UPDATE_FAILURE)?;
        self.graphs.insert(executable, (new, true));
        Ok(())
    }
}

impl Device {
    fn captures_of(&self, wanted: impl Fn(QueueId) -> bool) -> Vec<u64> {
        self.graphs
            .members
            .iter()
            .filter(|(queue, _)| wanted(**queue))
            .map(|(_, member)| member.1.capture)
            .collect()
    }

    /// For a call that waits for a stream.
    pub(super) fn forbid_captured(&mut self, queue: QueueId) -> Result {
        self.graphs.forbid(self.captures_of(|other| other == queue), STREAM_CAPTURE_UNSUPPORTED)
    }

    pub(super) fn forbid_any_capture(&mut self) -> Result {
        self.graphs.forbid(self.captures_of(|_| true), STREAM_CAPTURE_UNSUPPORTED)
    }

    pub(super) fn forbid_outside_event(&mut self, queue: QueueId) -> Result {
        self.graphs.forbid(self.captures_of(|other| other == queue), STREAM_CAPTURE_ISOLATION)
    }

    /// The legacy stream would have to wait for a blocking one that is capturing.
    pub(super) fn forbid_implicit(&mut self, queue: QueueId) -> Result {
        let kinds = |other| (self.stream_kind(queue), self.stream_kind(other));
        let captures =
            self.captures_of(|other| kinds(other) == (Some(StreamKind::Legacy), Some(StreamKind::Blocking)));
        self.graphs.forbid(captures, STREAM_CAPTURE_IMPLICIT)
    }

    /// For a call that a graph cannot repeat. Only the thread that began a capture is held to this.
    pub(super) fn forbid_in_capture(&mut self) -> Result {
        let thread = (self.thread().capture_mode != RELAXED).then(|| THREAD.with(|thread| *thread));
        let binding = self.graphs.captures.iter().filter(|(_, it)| it.binds.is_some() && it.binds == thread);
        self.graphs.forbid(binding.map(|(&capture, _)| capture).collect(), STREAM_CAPTURE_UNSUPPORTED)
    }

    pub(super) fn begin_capture(&mut self, stream: Handle, mode: i32) -> Result {
        let queue = self.queue(stream)?;
        require((0..=RELAXED).contains(&mode), INVALID_VALUE)?;
        require(self.stream_kind(queue) != Some(StreamKind::Legacy), STREAM_CAPTURE_UNSUPPORTED)?;
        require(!self.graphs.is_capturing(queue), ILLEGAL_STATE)?;
        let (graphs, binds) = (&mut self.graphs, (mode != RELAXED).then(|| THREAD.with(|thread| *thread)));
        graphs.count += 1;
        graphs
            .captures
            .insert(graphs.count, Capture { nodes: Vec::new(), lanes: 1, binds, is_invalid: false });
        graphs.members.insert(queue, (0, Frontier { capture: graphs.count, nodes: Vec::new() }));
        Ok(())
    }

    pub(super) fn end_capture(&mut self, stream: Handle) -> Result<Handle> {
        let queue = self.queue(stream)?;
        let (lane, end) = self.graphs.members.get(&queue).cloned().ok_or(ILLEGAL_STATE)?;
        require(lane == 0, STREAM_CAPTURE_UNMATCHED)?;
        let capture = self.graphs.end(end.capture).filter(|capture| !capture.is_invalid);
        let nodes = capture.ok_or(STREAM_CAPTURE_INVALIDATED)?.nodes;
        let mut is_followed = vec![false; nodes.len()];
        nodes.iter().flat_map(|node| &node.after).chain(&end.nodes).for_each(|&at| is_followed[at] = true);
        require(!is_followed.contains(&false), STREAM_CAPTURE_UNJOINED)?;
        Ok(self.graphs.add(nodes.into(), false))
    }

    pub(super) fn launch_graph(&mut self, executable: Handle, stream: Handle) -> Result {
        let (nodes, queue) = (self.graphs.get(executable, true)?, self.queue(stream)?);
        self.forbid_implicit(queue)?;
        if self.graphs.is_capturing(queue) {
            return Err(refuse("the launch of a graph in a capture"));
        }
        let branches = nodes.iter().map(|node| node.lane).max().unwrap_or(0);
        if branches > 0 {
            self.fork(queue, branches, nodes.len())?;
        }
        let mut last = vec![None; branches + 1];
        for (at, node) in nodes.iter().enumerate() {
            let Graphs { branches: streams, edges, .. } = &self.graphs;
            let others = node.after.iter().filter(|&&before| nodes[before].lane != node.lane);
            let mut slot = Slot::on(node.lane.checked_sub(1).map_or(queue, |branch| streams[branch]));
            slot.wait.extend(others.map(|before| edges[before + 1]));
            slot.wait.extend((node.lane > 0 && node.after.is_empty()).then(|| edges[0]));
            slot.event = (branches > 0).then(|| edges[at + 1]);
            (last[node.lane], self.call.site) = (slot.event, node.site);
            self.perform(slot, &node.work)?;
            if self.fault.is_some() {
                break;
            }
        }
        let wait: Vec<_> = last[1..].iter().flatten().copied().collect();
        if wait.is_empty() {
            return Ok(());
        }
        self.implicitly("__cudaGraphEdge", |device| device.fence(Slot { wait, ..Slot::on(queue) }))
    }

    /// Marks the start of a launch that has branches.
    fn fork(&mut self, queue: QueueId, branches: usize, nodes: usize) -> Result {
        while self.graphs.branches.len() < branches {
            let branch = self.own_stream("__cudaGraphBranch", StreamKind::NonBlocking);
            self.graphs.branches.push(branch);
        }
        self.implicitly("__cudaGraphEdge", |device| {
            while device.graphs.edges.len() <= nodes {
                let edge = device.own_event();
                device.graphs.edges.push(edge);
            }
            device.fence(Slot { event: Some(device.graphs.edges[0]), ..Slot::on(queue) })
        })
    }
}
