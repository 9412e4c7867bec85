//! The analyses agree with their definitions on random graphs, irreducible ones too.

use warptape_ir::cfg::{self, Dominators, Graph, Loops};
use warptape_ir::*;

fn function(successors: &[Vec<u32>]) -> Function {
    let block = |targets: &Vec<u32>| {
        let mut edges = targets.iter().map(|&to| Edge::from(BlockId(to)));
        let end = edges.next().map_or(Terminator::Trap, |default| Terminator::Switch {
            value: Value(0),
            cases: (0..).zip(edges).collect(),
            default,
        });
        Block { params: vec![], insts: vec![], end, end_site: SiteId(0) }
    };
    Function { blocks: successors.iter().map(block).collect(), ..Function::default() }
}

fn reaches(successors: &[Vec<u32>], from: u32, to: u32, avoiding: u32) -> bool {
    let mut seen = vec![false; successors.len()];
    let mut work = vec![from];
    while let Some(at) = work.pop() {
        if at != avoiding && !std::mem::replace(&mut seen[at as usize], true) {
            work.extend(&successors[at as usize]);
        }
    }
    seen[to as usize]
}

#[test]
fn dominators_loops_and_layout_meet_their_definitions() {
    for seed in 0..1500 {
        let mut random = fastrand::Rng::with_seed(seed);
        let count = random.u32(2..12);
        let successors: Vec<Vec<u32>> =
            (0..count).map(|_| (0..random.u32(1..7) / 2).map(|_| random.u32(1..count)).collect()).collect();
        let function = function(&successors);
        let graph = Graph::new(&function);
        let dominators = Dominators::new(&graph);
        let loops = Loops::new(&graph, &dominators);
        let reachable: Vec<u32> = (0..count).filter(|&block| reaches(&successors, 0, block, count)).collect();
        let dominates = |above, block| !reaches(&successors, 0, block, above);
        let layout = cfg::layout(&function);
        let place = |block| layout.iter().position(|&other| other == BlockId(block)).unwrap();
        assert_eq!((layout.len(), place(0)), (reachable.len(), 0), "seed {seed}");

        for &a in &reachable {
            for &b in &reachable {
                assert_eq!(dominators.dominates(BlockId(a), BlockId(b)), dominates(a, b), "seed {seed}");
            }
            for &to in &successors[a as usize] {
                assert!(place(a) < place(to) || reaches(&successors, to, a, count), "seed {seed}");
            }
            let is_latch = |&&from: &&u32| successors[from as usize].contains(&a) && dominates(a, from);
            let latches: Vec<u32> = reachable.iter().filter(is_latch).copied().collect();
            assert_eq!(loops.headed_by(BlockId(a)).is_some(), !latches.is_empty(), "seed {seed}");
            if let Some(id) = loops.headed_by(BlockId(a)) {
                let inside =
                    |&&b: &&u32| b == a || latches.iter().any(|&latch| reaches(&successors, b, latch, a));
                let mut places: Vec<usize> =
                    reachable.iter().filter(inside).map(|&block| place(block)).collect();
                places.sort();
                assert!(places.into_iter().eq(place(a)..place(a) + loops.blocks(id).len()), "seed {seed}");
            }
            let around = loops.all().ids().filter(|&id| loops.contains(id, BlockId(a)));
            assert_eq!(around.count() as u32, loops.depth(BlockId(a)), "seed {seed}");
        }
    }
}

#[test]
fn a_deep_nest_of_loops_needs_no_stack() {
    let depth = 3000;
    let inward = (0..=depth).map(|block| vec![block + 1]);
    let outward = (1..=depth).map(|step| vec![depth + 1 - step, depth + 1 + step]);
    let function = function(&inward.chain(outward).chain([vec![]]).collect::<Vec<_>>());
    let analyse = move || {
        let graph = Graph::new(&function);
        Loops::new(&graph, &Dominators::new(&graph))
    };
    let loops = std::thread::Builder::new().stack_size(64 << 10).spawn(analyse).unwrap().join().unwrap();
    assert_eq!(loops.depth(BlockId(depth)), depth);
    assert!(loops.layout().iter().copied().eq((0..=2 * depth + 1).map(BlockId)));
}
