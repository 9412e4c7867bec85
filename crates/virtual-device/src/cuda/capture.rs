//! The capture of graphs from streams.

use rustc_hash::FxHashMap;
use warptape_calls::cuda::{
    ILLEGAL_STATE, INVALID_VALUE, STREAM_CAPTURE_IMPLICIT, STREAM_CAPTURE_INVALIDATED,
    STREAM_CAPTURE_ISOLATION, STREAM_CAPTURE_MERGE, STREAM_CAPTURE_UNJOINED, STREAM_CAPTURE_UNMATCHED,
    STREAM_CAPTURE_UNSUPPORTED,
};
use warptape_calls::{QueueId, SiteId, StreamKind};

use super::graph::Node;
use super::handle::Handle;
use super::stream::Work;
use super::{Device, Result, THREAD, require};

/// The mode of capture that forbids no call.
const RELAXED: i32 = 2;

#[derive(Default)]
pub struct Captures {
    all: FxHashMap<u64, Capture>,
    /// The streams that are capturing, and whether each began its capture.
    members: FxHashMap<QueueId, (bool, Frontier)>,
    count: u64,
}

struct Capture {
    nodes: Vec<Node>,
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

impl Captures {
    pub fn is_capturing(&self, queue: QueueId) -> bool {
        self.members.contains_key(&queue)
    }

    pub fn frontier(&self, queue: QueueId) -> Option<Frontier> {
        self.members.get(&queue).map(|member| member.1.clone())
    }

    /// A `cudaStreamCaptureStatus`, and the number of the capture.
    pub fn status(&self, queue: QueueId) -> (i32, u64) {
        let capture = self.members.get(&queue).map(|member| member.1.capture);
        capture.map_or((0, 0), |capture| (1 + i32::from(self.all[&capture].is_invalid), capture))
    }

    /// A stream has been destroyed.
    pub fn leave(&mut self, queue: QueueId) {
        if let Some((true, Frontier { capture, .. })) = self.members.remove(&queue) {
            self.end(capture);
        }
    }

    fn end(&mut self, capture: u64) -> Option<Capture> {
        self.members.retain(|_, member| member.1.capture != capture);
        self.all.remove(&capture)
    }

    pub fn capture(&mut self, queue: QueueId, work: Work, site: SiteId) -> Result {
        let (_, frontier) = self.members.get_mut(&queue).ok_or(ILLEGAL_STATE)?;
        let capture = self.all.get_mut(&frontier.capture).filter(|capture| !capture.is_invalid);
        let nodes = &mut capture.ok_or(STREAM_CAPTURE_INVALIDATED)?.nodes;
        let after = std::mem::replace(&mut frontier.nodes, vec![nodes.len()]);
        nodes.push(Node { after, work, site });
        Ok(())
    }

    /// A stream waits for an event that was captured, and so joins the capture.
    pub fn follow(&mut self, queue: QueueId, event: &Frontier) -> Result {
        let capture = self.all.get_mut(&event.capture).ok_or(INVALID_VALUE)?;
        let (_, frontier) =
            self.members.entry(queue).or_insert_with(|| (false, Frontier { nodes: Vec::new(), ..*event }));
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
            .for_each(|capture| _ = self.all.entry(*capture).and_modify(|it| it.is_invalid = true));
        require(captures.is_empty(), error)
    }
}

impl Device {
    fn captures_of(&self, wanted: impl Fn(QueueId) -> bool) -> Vec<u64> {
        self.captures
            .members
            .iter()
            .filter(|(queue, _)| wanted(**queue))
            .map(|(_, member)| member.1.capture)
            .collect()
    }

    /// For a call that waits for a stream.
    pub(super) fn forbid_captured(&mut self, queue: QueueId) -> Result {
        self.captures.forbid(self.captures_of(|other| other == queue), STREAM_CAPTURE_UNSUPPORTED)
    }

    pub(super) fn forbid_any_capture(&mut self) -> Result {
        self.captures.forbid(self.captures_of(|_| true), STREAM_CAPTURE_UNSUPPORTED)
    }

    pub(super) fn forbid_outside_event(&mut self, queue: QueueId) -> Result {
        self.captures.forbid(self.captures_of(|other| other == queue), STREAM_CAPTURE_ISOLATION)
    }

    /// The legacy stream would have to wait for a blocking one that is capturing.
    pub(super) fn forbid_implicit(&mut self, queue: QueueId) -> Result {
        let kinds = |other| (self.stream_kind(queue), self.stream_kind(other));
        let captures =
            self.captures_of(|other| kinds(other) == (Some(StreamKind::Legacy), Some(StreamKind::Blocking)));
        self.captures.forbid(captures, STREAM_CAPTURE_IMPLICIT)
    }

    /// For a call that a graph cannot repeat. Only the thread that began a capture is held to this.
    pub(super) fn forbid_in_capture(&mut self) -> Result {
        let thread = (self.thread().capture_mode != RELAXED).then(|| THREAD.with(|thread| *thread));
        let binding = self.captures.all.iter().filter(|(_, it)| it.binds.is_some() && it.binds == thread);
        self.captures.forbid(binding.map(|(&capture, _)| capture).collect(), STREAM_CAPTURE_UNSUPPORTED)
    }

    pub(super) fn begin_capture(&mut self, stream: Handle, mode: i32) -> Result {
        let queue = self.queue(stream)?;
        require((0..=RELAXED).contains(&mode), INVALID_VALUE)?;
        require(self.stream_kind(queue) != Some(StreamKind::Legacy), STREAM_CAPTURE_UNSUPPORTED)?;
        require(!self.captures.is_capturing(queue), ILLEGAL_STATE)?;
        let (captures, binds) =
            (&mut self.captures, (mode != RELAXED).then(|| THREAD.with(|thread| *thread)));
        captures.count += 1;
        captures.all.insert(captures.count, Capture { nodes: Vec::new(), binds, is_invalid: false });
        captures.members.insert(queue, (true, Frontier { capture: captures.count, nodes: Vec::new() }));
        Ok(())
    }

    pub(super) fn end_capture(&mut self, stream: Handle) -> Result<Handle> {
        let queue = self.queue(stream)?;
        let (is_origin, end) = self.captures.members.get(&queue).cloned().ok_or(ILLEGAL_STATE)?;
        require(is_origin, STREAM_CAPTURE_UNMATCHED)?;
        let capture = self.captures.end(end.capture).filter(|capture| !capture.is_invalid);
        let nodes = capture.ok_or(STREAM_CAPTURE_INVALIDATED)?.nodes;
        let mut is_followed = vec![false; nodes.len()];
        nodes.iter().flat_map(|node| &node.after).chain(&end.nodes).for_each(|&at| is_followed[at] = true);
        require(!is_followed.contains(&false), STREAM_CAPTURE_UNJOINED)?;
        Ok(self.graphs.create(nodes))
    }
}
