//! Random programs of queues, events and waits, against the transitive closure of what OpenCL orders.

use std::collections::BTreeSet;

use fastrand::Rng;
use warptape_calls::*;

use crate::script::*;

/// A command, a user event, or a moment on the host.
#[derive(Default)]
struct Node {
    after: Vec<usize>,
    /// Its line, its bytes, and whether it writes them.
    touches: Option<(u32, Span, bool)>,
}

struct Model {
    nodes: Vec<Node>,
    host: usize,
    unset: Vec<usize>,
}

impl Model {
    fn add(&mut self, after: Vec<usize>) -> usize {
        self.nodes.push(Node { after, touches: None });
        self.nodes.len() - 1
    }

    fn ancestors(&self, nodes: &[usize]) -> BTreeSet<usize> {
        let (mut seen, mut open) = (BTreeSet::new(), nodes.to_vec());
        while let Some(node) = open.pop() {
            if seen.insert(node) {
                open.extend(&self.nodes[node].after);
            }
        }
        seen
    }

    /// The host waits, unless that would never end.
    fn wait(&mut self, nodes: &[usize]) -> bool {
        let ends = !self.ancestors(nodes).iter().any(|node| self.unset.contains(node));
        if ends {
            self.host = self.add([nodes, &[self.host]].concat());
        }
        ends
    }

    fn races(&self) -> BTreeSet<[u32; 2]> {
        let before: Vec<_> = (0..self.nodes.len()).map(|node| self.ancestors(&[node])).collect();
        let commands = || self.nodes.iter().enumerate().filter_map(|(at, node)| Some((at, node.touches?)));
        let bytes = |span: Span| span.rows(SIZE).unwrap().flatten().collect::<BTreeSet<_>>();
        let pairs = commands().flat_map(|a| commands().map(move |b| (a, b)));
        pairs
            .filter(|&((a, _), (b, _))| a < b && !before[a].contains(&b) && !before[b].contains(&a))
            .filter(|&((_, a), (_, b))| (a.2 || b.2) && !bytes(a.1).is_disjoint(&bytes(b.1)))
            .map(|((_, a), (_, b))| [a.0, b.0])
            .collect()
    }
}

fn span(random: &mut Rng) -> Span {
    let (offset, width) = (random.u64(..32), random.u64(1..8));
    Span { offset, extent: [width, random.u64(1..4), 1], pitch: [8, 0] }
}

fn generate(random: &mut Rng, script: &mut Script) -> Model {
    let mut model = Model { nodes: vec![Node::default()], host: 0, unset: Vec::new() };
    let loose = [random.bool(), random.bool()];
    (0..2).for_each(|queue| script.queue(queue as u64 + 1, loose[queue]));
    script.buffer(1, Backing::Fresh);
    let (mut commands, mut barriers, mut events) = ([vec![], vec![]], [vec![], vec![]], Vec::<usize>::new());
    let id = |node: usize| EventId(node as u64);
    let set = |model: &mut Model, script: &mut Script, event: usize| {
        model.nodes[event].after.push(model.host);
        script.ok(Op::SetUserEvent { event: id(event), status: 0 });
    };
    for _ in 0..random.usize(4..30) {
        let (queue, choice) = (random.usize(..2), random.usize(..14));
        match choice {
            0 if model.wait(&commands[queue]) => drop(script.ok(Op::Finish(QueueId(queue as u64 + 1)))),
            1 | 2 => {
                if let Some(&event) = random.choice(&events).filter(|&&event| model.wait(&[event])) {
                    script.ok(if choice == 1 { Op::Wait(vec![id(event)]) } else { Op::Completed(id(event)) });
                }
            }
            3 => {
                let event = model.add(Vec::new());
                script.ok(Op::CreateUserEvent { event: id(event), context: CONTEXT });
                events.push(event);
                model.unset.push(event);
            }
            4 if !model.unset.is_empty() => {
                let event = model.unset.swap_remove(random.usize(..model.unset.len()));
                set(&mut model, script, event);
            }
            _ => {
                let wait: Vec<_> =
                    (0..random.usize(..3)).filter_map(|_| random.choice(&events).copied()).collect();
                let (span, is_fence) = (span(random), matches!(choice, 5 | 6));
                let action = match choice {
                    5 => Action::Marker,
                    6 => Action::Barrier,
                    7..10 => read(1, span),
                    _ => fill(1, span),
                };
                let follows_all = !loose[queue] || is_fence && wait.is_empty();
                let earlier = if follows_all { &commands[queue] } else { &barriers[queue] };
                let node = model.add([&wait[..], earlier, &[model.host]].concat());
                let blocking = !is_fence && random.u8(..5) == 0 && model.wait(&[node]);
                let wait = wait.into_iter().map(id).collect();
                let line = script.ok(Op::Enqueue(Command {
                    wait,
                    event: Some(id(node)),
                    blocking,
                    ..on(queue as u64 + 1, action)
                }));
                model.nodes[node].touches = (!is_fence).then_some((line, span, !(7..10).contains(&choice)));
                barriers[queue].extend((choice == 6).then_some(node));
                commands[queue].push(node);
                events.push(node);
            }
        }
    }
    std::mem::take(&mut model.unset).into_iter().for_each(|event| set(&mut model, script, event));
    model
}

#[test]
fn unordered_commands_are_those_that_the_closure_leaves_unordered() {
    let mut racy = 0;
    for seed in 0..4000 {
        let mut script = Script::new();
        let races = generate(&mut Rng::with_seed(seed), &mut script).races();
        let findings = script.heard().findings;
        for finding in &findings {
            let mut lines = [finding.location.as_ref().unwrap().line, finding.related[0].location.line];
            lines.sort();
            assert!(races.contains(&lines), "seed {seed}: {finding:#?}");
        }
        assert_eq!(findings.is_empty(), races.is_empty(), "seed {seed}: {races:?}");
        racy += usize::from(!races.is_empty());
    }
    assert!((1000..3000).contains(&racy), "{racy}");
}
