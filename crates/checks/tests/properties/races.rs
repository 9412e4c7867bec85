//! The race check agrees with an oracle that compares every access with every other.

use std::collections::{BTreeSet, HashMap};

use fastrand::Rng;
use warptape_checks::{Control, Emulator, Options};
use warptape_findings::Kind;

use crate::{compile, geometry, seeds, state};

/// Two sub-groups, the second of them short.
const SIZE: usize = 34;
const GROUPS: usize = 2;
/// In a set of accesses, this stands for a fence, which releases even if it follows none. Less an access's
/// number, it stands for an atomic that only plain accesses follow.
const MARK: usize = usize::MAX;
const KERNELS: usize = 100;
const SCOPES: [&str; 3] = ["memory_scope_sub_group", "memory_scope_work_group", "memory_scope_device"];
/// Local memory is space 0 and global memory space 1. Flags have a bit for each.
const FLAGS: [&str; 4] =
    ["0", "CLK_LOCAL_MEM_FENCE", "CLK_GLOBAL_MEM_FENCE", "CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE"];

#[derive(Clone, Copy)]
enum Who {
    All,
    One(usize),
    InEachGroup(usize),
}

#[derive(Clone, Copy)]
struct Access {
    space: usize,
    width: usize,
    /// The element is `first + step * global id`.
    first: usize,
    step: usize,
    reads: bool,
    writes: bool,
    /// Its scope, and whether it acquires and releases.
    atomic: Option<(usize, bool)>,
}

#[derive(Clone, Copy)]
enum Op {
    Access(Access),
    Fence { flags: usize, scope: usize, acquires: bool, releases: bool },
    Barrier { flags: usize, of_group: bool },
}

fn random_access(r: &mut Rng, space: usize) -> Op {
    let (reads, atomic) = (r.bool(), (r.u8(..4) == 0).then(|| (r.choice([0, 1, 2, 2]).unwrap(), r.bool())));
    let width = if atomic.is_some() { 4 } else { r.choice([1, 2, 4, 4, 8]).unwrap() };
    let writes = !reads || atomic.is_some() && r.bool();
    Op::Access(Access { space, width, first: r.usize(..2), step: r.usize(..2), reads, writes, atomic })
}

/// Accesses, with something between them that orders them more often than not.
fn random_kernel(r: &mut Rng) -> Vec<(Who, Op)> {
    let (space, mut ops) = (r.usize(..2), Vec::new());
    let flags = |r: &mut Rng| if r.u8(..6) == 0 { r.usize(..4) } else { 1 << space };
    let scope = |r: &mut Rng| r.choice([0, 1, 2, 2, 2, 2]).unwrap();
    let mut ids: Vec<_> = (0..r.choice([2, 2, 3, 4]).unwrap())
        .map(|_| r.choice([0, 1, 33, SIZE, SIZE + 2, SIZE + 32]).unwrap())
        .collect();
    ids.sort_by_key(|id| id / SIZE);
    for (position, &id) in ids.iter().enumerate() {
        let who = r
            .choice([
                Who::All,
                Who::InEachGroup(id % SIZE),
                Who::One(id),
                Who::One(id),
                Who::One(id),
                Who::One(id),
            ])
            .unwrap();
        ops.push((who, random_access(r, space)));
        let Some(&next) = ids.get(position + 1) else { break };
        let barrier = |r: &mut Rng| (Who::All, Op::Barrier { flags: flags(r), of_group: r.u8(..4) != 0 });
        let flag = |r: &mut Rng, writes: bool, ordered| {
            let (reads, atomic) = (!writes || r.bool(), Some((scope(r), ordered)));
            Op::Access(Access { space: 1, width: 4, first: 150, step: 0, reads, writes, atomic })
        };
        let fence = |r: &mut Rng, releases: bool| Op::Fence {
            flags: flags(r),
            scope: scope(r),
            acquires: !releases || r.bool(),
            releases,
        };
        match r.u8(..7) {
            0 => {}
            1 | 2 => ops.push(barrier(r)),
            3 => ops.extend([(Who::One(id), flag(r, true, true)), (Who::One(next), flag(r, false, true))]),
            4 => {
                ops.extend([(who, fence(r, true)), (Who::One(id), flag(r, true, false))]);
                ops.extend([(Who::One(next), flag(r, false, false)), (Who::One(next), fence(r, false))]);
            }
            _ => {
                ops.extend([
                    (Who::All, fence(r, true)),
                    barrier(r),
                    (Who::InEachGroup(0), flag(r, true, false)),
                ]);
                let acquires = r.bool();
                ops.extend([
                    (Who::InEachGroup(1), flag(r, false, acquires)),
                    barrier(r),
                    (Who::All, fence(r, false)),
                ]);
            }
        }
    }
    ops
}

fn order(acquires: bool, releases: bool) -> &'static str {
    ["memory_order_relaxed", "memory_order_acquire", "memory_order_release", "memory_order_acq_rel"]
        [usize::from(acquires) + 2 * usize::from(releases)]
}

fn line((who, op): &(Who, Op)) -> String {
    let statement = match *op {
        Op::Barrier { flags, of_group } => {
            format!("{}barrier({})", if of_group { "" } else { "sub_group_" }, FLAGS[flags])
        }
        Op::Fence { flags, scope, acquires, releases } => {
            format!(
                "atomic_work_item_fence({}, {}, {})",
                FLAGS[flags],
                order(acquires, releases),
                SCOPES[scope]
            )
        }
        Op::Access(Access { space, width, first, step, reads, writes, atomic }) => {
            let ty = if atomic.is_some() {
                "atomic_uint"
            } else {
                ["uchar", "ushort", "uint", "ulong"][width.ilog2() as usize]
            };
            let place = format!(
                "(({} {ty} *){})[{first} + {step} * g]",
                ["local", "global"][space],
                ["l", "a"][space]
            );
            match atomic.map(|(scope, ordered)| {
                format!("{}, {}", order(ordered && reads, ordered && writes), SCOPES[scope])
            }) {
                // No two work-items write equal bytes: that race is left out beside a worse one of the same write.
                None if writes => format!("{place} = (g + 100) * 0x0101010101010101"),
                None => format!("x += {place}"),
                Some(how) if !writes => format!("x += atomic_load_explicit(&{place}, {how})"),
                Some(how) => format!(
                    "atomic_{}_explicit(&{place}, (g + 100) * 0x01010101, {how})",
                    if reads { "fetch_add" } else { "store" }
                ),
            }
        }
    };
    match who {
        Who::All => format!("{statement};"),
        Who::One(id) => format!("if (g == {id}) {statement};"),
        Who::InEachGroup(id) => format!("if (get_local_id(0) == {id}) {statement};"),
    }
}

/// The accesses that a work-item is ordered after, and by scope what it has fenced and what it has seen.
#[derive(Clone, Default)]
struct Past {
    after: BTreeSet<usize>,
    acquired: BTreeSet<usize>,
    fenced: [BTreeSet<usize>; 3],
    seen: [BTreeSet<usize>; 3],
}

impl Past {
    fn acquire(&mut self, accesses: &BTreeSet<usize>) {
        self.after.extend(accesses);
        self.acquired.extend(accesses);
    }
}

/// The sub-group, the group or the device of a work-item.
fn party(id: usize, scope: usize) -> (usize, usize) {
    [(id / SIZE, id % SIZE / 32), (id / SIZE, 0), (0, 0)][scope]
}

/// The pairs of positions in `ops` that race in one space, by the rules of `docs/races.md`.
fn oracle(ops: &[(Who, Op)], space: usize) -> BTreeSet<[usize; 2]> {
    let (mut races, mut accesses) = (BTreeSet::new(), Vec::<(usize, usize, Access)>::new());
    let mut pasts = vec![Past::default(); GROUPS * SIZE];
    let mut released = HashMap::<_, HashMap<_, BTreeSet<usize>>>::new();
    let start = |id: usize, access: &Access| (access.first + access.step * id) * access.width;
    for (group, (position, &(who, op))) in
        (0..GROUPS).flat_map(|group| ops.iter().enumerate().map(move |op| (group, op)))
    {
        let before = pasts.clone();
        for id in group * SIZE..(group + 1) * SIZE {
            let past = &mut pasts[id];
            match (who, op) {
                (Who::One(one), _) if one != id => {}
                (Who::InEachGroup(one), _) if one != id % SIZE => {}
                (_, Op::Barrier { flags, of_group }) => {
                    let level = usize::from(of_group);
                    for (_, other) in
                        before.iter().enumerate().filter(|other| party(other.0, level) == party(id, level))
                    {
                        past.after.extend(other.after.iter().filter(|_| flags >> space & 1 != 0));
                        past.acquire(&other.acquired);
                        for scope in level..3 {
                            past.acquire(&other.fenced[scope]);
                            past.fenced[scope].extend(&other.fenced[scope]);
                            past.seen[scope].extend(&other.seen[scope]);
                        }
                    }
                }
                (_, Op::Fence { flags, .. }) if flags >> space & 1 == 0 => {}
                (_, Op::Fence { scope, acquires, releases, .. }) => {
                    (0..=scope).filter(|_| acquires).for_each(|scope| past.acquire(&before[id].seen[scope]));
                    (0..=scope)
                        .filter(|_| releases)
                        .for_each(|scope| past.fenced[scope] = &past.after | &[MARK].into());
                }
                (_, Op::Access(mine)) => {
                    let cell = released
                        .entry((mine.space, party(id, mine.space + 1), start(id, &mine)))
                        .or_default();
                    if let (Some((scope, ordered)), true) = (mine.atomic, mine.reads) {
                        for (scope, found) in (0..=scope)
                            .filter_map(|scope| Some((scope, cell.get(&(scope, party(id, scope)))?)))
                        {
                            if ordered { past.acquire(found) } else { past.seen[scope].extend(found) }
                        }
                    }
                    if mine.space == space {
                        for (number, &(other, at, theirs)) in accesses.iter().enumerate() {
                            let overlap = start(id, &mine) < start(other, &theirs) + theirs.width
                                && start(other, &theirs) < start(id, &mine) + mine.width;
                            let within = |scope| party(id, scope) == party(other, scope);
                            let atomic =
                                mine.atomic.zip(theirs.atomic).is_some_and(|(a, b)| within(a.0.min(b.0)));
                            if overlap
                                && within(space + 1)
                                && (mine.writes || theirs.writes)
                                && !atomic
                                && !past.after.contains(&number)
                                && (mine.atomic.is_some() || !past.after.contains(&(MARK - 1 - number)))
                            {
                                races.insert([at.min(position), at.max(position)]);
                            }
                        }
                        past.after.insert(accesses.len());
                        accesses.push((id, position, mine));
                    }
                    if let (Some((scope, ordered)), true) = (mine.atomic, mine.writes) {
                        cell.retain(|_, _| mine.reads);
                        for scope in 0..=scope {
                            let handed =
                                past.fenced[scope].iter().chain(past.after.iter().filter(|_| ordered));
                            let released = cell.entry((scope, party(id, scope))).or_default();
                            released.extend(handed);
                            if mine.space == space && (ordered || !past.fenced[scope].is_empty()) {
                                let is_own = |number: &usize| {
                                    let (other, _, theirs) = accesses[*number];
                                    theirs.atomic.is_some()
                                        && start(other, &theirs) == start(id, &mine)
                                        && party(other, space + 1) == party(id, space + 1)
                                };
                                released.extend(
                                    (0..accesses.len()).filter(is_own).map(|number| MARK - 1 - number),
                                );
                            }
                        }
                    }
                }
            }
        }
    }
    races
}

#[test]
fn the_race_check_agrees_with_the_oracle() {
    let (mut racy, mut all) = (0, 0);
    let emulator = Emulator::new(Options { checks: "race".parse().unwrap(), threads: 2, seed: 0 }).eager();
    for seed in seeds(4) {
        let r = &mut Rng::with_seed(seed);
        let kernels: Vec<_> = (0..KERNELS).map(|_| random_kernel(r)).collect();
        let text = |(number, ops): (usize, &Vec<_>)| {
            let body: Vec<_> = ops.iter().map(line).collect();
            let head = format!(
                "kernel void k{number}(global uint *a, global ulong *out) {{ local ulong l[80]; uint g = get_global_id(0); ulong x = 0;"
            );
            format!("{head}\n{}\nout[g] = x; }}\n", body.join("\n"))
        };
        let module = compile(&kernels.iter().enumerate().map(text).collect::<String>());
        let mut first_line = 2;
        for (number, ops) in kernels.iter().enumerate() {
            let mut state = state(
                &module,
                &format!("k{number}"),
                geometry([GROUPS as u64, 1], [SIZE as u32, 1]),
                vec![vec![0; 640]; 2],
            );
            let outcome = emulator.run(&mut state, &Control::default());
            assert!(outcome.completed && outcome.findings.iter().all(|finding| finding.kind == Kind::Race));
            let lines = outcome
                .findings
                .iter()
                .map(|finding| [finding.location.as_ref().unwrap().line, finding.related[0].location.line]);
            let found: BTreeSet<_> =
                lines.map(|[a, b]| [a.min(b), a.max(b)].map(|line| line as usize - first_line)).collect();
            let expected = &oracle(ops, 0) | &oracle(ops, 1);
            assert_eq!(found, expected, "seed {seed}:\n{}", text((number, ops)));
            first_line += ops.len() + 2;
            (racy, all) = (racy + usize::from(!found.is_empty()), all + 1);
        }
    }
    assert!(
        (all * 2 / 5..all * 3 / 5).contains(&racy),
        "{racy} of {all} kernels are racy, which is not about half"
    );
}

#[test]
fn a_race_comes_before_the_divergence_that_it_causes() {
    let module = compile(
        include_str!("../../../../tests/kernels/barrier/caused-by-race.cl").replace("BUG", "1").as_str(),
    );
    let mut state = state(&module, "settle", geometry([1, 1], [64, 1]), vec![vec![1; 256]]);
    let emulator = Emulator::new(Options { checks: "default".parse().unwrap(), threads: 1, seed: 0 });
    let findings = emulator.run(&mut state, &Control::default()).findings;
    let kinds: Vec<_> = findings.iter().map(|finding| finding.kind).collect();
    assert_eq!(kinds, [Kind::Race, Kind::BarrierDivergence]);
}
