//! Graphs, captured or built node by node, and their launches.
//!
//! An executable graph is split into *lanes*, chains of nodes in which each follows the one before. A launch
//! runs the first lane on its own stream, and the others on streams of ours, with events for the edges between
//! them. So branches that share bytes are found as streams are.

use std::cmp::Reverse;
use std::collections::{BTreeSet, BinaryHeap};
use std::mem::discriminant;
use std::sync::Arc;

use rustc_hash::FxHashMap;
use warptape_calls::cuda::{GRAPH_EXEC_UPDATE_FAILURE, INVALID_VALUE};
use warptape_calls::{EventId, QueueId, SiteId, StreamKind};

use super::handle::{Handle, Kind};
use super::stream::{Slot, Work};
use super::{Device, Result, refuse, require};

#[derive(Default)]
pub struct Graphs {
    all: FxHashMap<Handle, Graph>,
    /// The graph and the place of each node that the program has been told of.
    names: FxHashMap<Handle, (Handle, usize)>,
    count: u64,
    /// For all launches: the streams of lanes after the first, and an event for the start and for each node.
    branches: Vec<QueueId>,
    edges: Vec<EventId>,
}

struct Graph {
    nodes: Arc<Vec<Node>>,
    /// The handles of its first nodes.
    names: Vec<Handle>,
    /// For an executable one, the graph that it was made from.
    executable: Option<(Handle, Arc<Plan>)>,
}

#[derive(Clone)]
pub struct Node {
    /// The nodes that it follows, sorted.
    pub after: Vec<usize>,
    pub work: Work,
    pub site: SiteId,
}

struct Plan {
    order: Vec<usize>,
    /// By node.
    lanes: Vec<usize>,
}

impl Plan {
    /// Fails if the nodes form a cycle.
    fn of(nodes: &[Node]) -> Result<Self> {
        let mut missing: Vec<_> = nodes.iter().map(|node| node.after.len()).collect();
        let mut followers = vec![Vec::new(); nodes.len()];
        for (at, node) in nodes.iter().enumerate() {
            node.after.iter().for_each(|&before| followers[before].push(at));
        }
        let mut ready: BinaryHeap<_> = (0..nodes.len()).filter(|&at| missing[at] == 0).map(Reverse).collect();
        let (mut order, mut lanes, mut ends) = (Vec::new(), vec![0; nodes.len()], Vec::new());
        // For each node, the ends of lanes that are known to lie before it. It may continue any of those.
        let mut behind = vec![BTreeSet::<usize>::new(); nodes.len()];
        while let Some(Reverse(at)) = ready.pop() {
            let mut known = std::mem::take(&mut behind[at]);
            known.retain(|&node| ends[lanes[node]] == node);
            lanes[at] = known.iter().map(|&node| lanes[node]).min().unwrap_or(ends.len());
            ends.resize(ends.len().max(lanes[at] + 1), at);
            ends[lanes[at]] = at;
            known.insert(at);
            order.push(at);
            for &follower in &followers[at] {
                behind[follower].extend(&known);
                missing[follower] -= 1;
                ready.extend((missing[follower] == 0).then_some(Reverse(follower)));
            }
        }
        require(order.len() == nodes.len(), INVALID_VALUE).map(|()| Self { order, lanes })
    }
}

impl Graphs {
    fn add(&mut self, nodes: Arc<Vec<Node>>, executable: Option<(Handle, Arc<Plan>)>) -> Handle {
        self.count += 1;
        self.all.insert(Kind::Graph.handle(self.count), Graph { nodes, names: Vec::new(), executable });
        Kind::Graph.handle(self.count)
    }

    fn get(&mut self, graph: Handle, is_executable: bool) -> Result<&mut Graph> {
        self.all.get_mut(&graph).filter(|it| it.executable.is_some() == is_executable).ok_or(INVALID_VALUE)
    }

    pub fn create(&mut self, nodes: Vec<Node>) -> Handle {
        self.add(nodes.into(), None)
    }

    /// A clone of a graph, or an executable one.
    pub fn copy(&mut self, graph: Handle, is_executable: bool) -> Result<Handle> {
        let nodes = self.get(graph, false)?.nodes.clone();
        let executable = if is_executable { Some((graph, Plan::of(&nodes)?.into())) } else { None };
        Ok(self.add(nodes, executable))
    }

    pub fn check_executable(&mut self, graph: Handle) -> Result {
        self.get(graph, true).map(drop)
    }

    pub fn destroy(&mut self, graph: Handle, is_executable: bool) -> Result {
        for name in std::mem::take(&mut self.get(graph, is_executable)?.names) {
            self.names.remove(&name);
        }
        self.all.remove(&graph);
        Ok(())
    }

    /// Takes the parameters of a graph that has the same shape.
    pub fn update(&mut self, executable: Handle, graph: Handle) -> Result {
        let new = self.get(graph, false)?.nodes.clone();
        let old = &mut self.get(executable, true)?.nodes;
        let shape = |node: &Node| (node.after.clone(), discriminant(&node.work));
        require(old.iter().map(shape).eq(new.iter().map(shape)), GRAPH_EXEC_UPDATE_FAILURE)?;
        *old = new;
        Ok(())
    }

    /// The handles of all its nodes.
    pub fn nodes(&mut self, graph: Handle) -> Result<&[Handle]> {
        let Graph { nodes, names, .. } =
            self.all.get_mut(&graph).filter(|it| it.executable.is_none()).ok_or(INVALID_VALUE)?;
        for at in names.len()..nodes.len() {
            self.count += 1;
            names.push(Kind::Graph.handle(self.count));
            self.names.insert(names[at], (graph, at));
        }
        Ok(names)
    }

    fn place(&self, graph: Handle, node: Handle) -> Result<usize> {
        self.names.get(&node).filter(|name| name.0 == graph).map(|name| name.1).ok_or(INVALID_VALUE)
    }

    pub fn work(&self, node: Handle) -> Result<&Work> {
        self.names.get(&node).map(|(graph, at)| &self.all[graph].nodes[*at].work).ok_or(INVALID_VALUE)
    }

    pub fn add_edge(&mut self, graph: Handle, from: Handle, to: Handle) -> Result {
        let (from, to) = (self.place(graph, from)?, self.place(graph, to)?);
        let after = &mut Arc::make_mut(&mut self.get(graph, false)?.nodes)[to].after;
        let at = after.binary_search(&from).err().filter(|_| from != to).ok_or(INVALID_VALUE)?;
        after.insert(at, from);
        Ok(())
    }
}

impl Device {
    pub(super) fn add_node(&mut self, graph: Handle, after: &[Handle], work: Work) -> Result<Handle> {
        self.check(&work)?;
        let places =
            after.iter().map(|&node| self.graphs.place(graph, node)).collect::<Result<BTreeSet<_>>>()?;
        require(places.len() == after.len(), INVALID_VALUE)?;
        let node = Node { after: places.into_iter().collect(), work, site: self.call.site };
        Arc::make_mut(&mut self.graphs.get(graph, false)?.nodes).push(node);
        self.graphs.nodes(graph)?.last().copied().ok_or(INVALID_VALUE)
    }

    /// Changes a node in its graph, or else only in an executable one that was made from that.
    pub(super) fn set_node(&mut self, executable: Option<Handle>, node: Handle, work: Work) -> Result {
        self.check(&work)?;
        let (owner, at) = *self.graphs.names.get(&node).ok_or(INVALID_VALUE)?;
        let graph = self.graphs.get(executable.unwrap_or(owner), executable.is_some())?;
        require(graph.executable.as_ref().is_none_or(|it| it.0 == owner), INVALID_VALUE)?;
        let node = Arc::make_mut(&mut graph.nodes).get_mut(at);
        let node = node.filter(|it| discriminant(&it.work) == discriminant(&work)).ok_or(INVALID_VALUE)?;
        (node.work, node.site) = (work, self.call.site);
        Ok(())
    }

    pub(super) fn launch_graph(&mut self, executable: Handle, stream: Handle) -> Result {
        let graph = self.graphs.get(executable, true)?;
        let (nodes, (_, plan)) = (graph.nodes.clone(), graph.executable.clone().ok_or(INVALID_VALUE)?);
        let queue = self.queue(stream)?;
        self.forbid_implicit(queue)?;
        if self.captures.is_capturing(queue) {
            return Err(refuse("the launch of a graph in a capture"));
        }
        let branches = plan.lanes.iter().copied().max().unwrap_or(0);
        if branches > 0 {
            self.fork(queue, branches, nodes.len())?;
        }
        let mut last = vec![None; branches + 1];
        for &at in &plan.order {
            let (node, lane) = (&nodes[at], plan.lanes[at]);
            let Graphs { branches: streams, edges, .. } = &self.graphs;
            let others = node.after.iter().filter(|&&before| plan.lanes[before] != lane);
            let mut slot = Slot::on(lane.checked_sub(1).map_or(queue, |branch| streams[branch]));
            slot.wait.extend(others.map(|before| edges[before + 1]));
            slot.wait.extend((lane > 0 && node.after.is_empty()).then(|| edges[0]));
            slot.event = (branches > 0).then(|| edges[at + 1]);
            (last[lane], self.call.site) = (slot.event, node.site);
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
