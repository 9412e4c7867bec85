//! Random walks forwards and backwards see what a straight run sees.

use std::time::Duration;

use fastrand::Rng;
use warptape_checks::{Control, Emulator};
use warptape_debugger::{Debugger, Direction, Format, Names, Number, Reason, Stride, Terms, Watching};

use crate::{Case, LENGTH};

/// Loops that diverge, calls, private and local memory, and barriers.
const TIDY: &str = "int twice(int x) {
    int y = x + x;
    return y > 40 ? y - 7 : y;
}
kernel void k(global int *in, global int *out) {
    local int tile[16];
    int g = get_global_id(0), l = get_local_id(0), v = in[g], own[4] = {0};
    for (int round = 0; round < 3; round++) {
        for (int j = 0; j < l % 4; j++) {
            own[j] += twice(v);
            if (j == 1 && g % 3 == 0) continue;
            out[1024 + 4 * g + j] = own[j];
        }
        tile[l] = v + own[l % 4];
        barrier(CLK_LOCAL_MEM_FENCE);
        v = sub_group_broadcast(tile[15 - l], 2) + l;
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    if (g % 5 == 0) printf(\"%d\\n\", v);
    out[g] = v;
}";

/// What it leaves depends on the schedule, and its small groups share batches.
const RACY: &str = "kernel void k(global int *in, global int *out) {
    int g = get_global_id(0), v = 0;
    if (g % 7 == 3) return;
    for (int j = 0; j < 1 + g % 3; j++) {
        v = atomic_inc(&out[0]);
        if (v & 1)
            out[1 + g % 5] += v;
        else
            in[(g + 1) % 64] = out[2];
    }
    out[8 + g] = v + in[g];
}";

/// Every other group waits for the next.
const WAITING: &str = "kernel void k(global int *in, global int *out) {
    int g = get_global_id(0), group = get_group_id(0), v = in[g];
    if (get_local_id(0) == 0 && group % 2 == 0)
        while (atomic_or(&out[group + 1], 0) == 0) {}
    barrier(CLK_GLOBAL_MEM_FENCE);
    v += out[16 + (g + 4) % 16];
    out[16 + g] = v;
    if (get_local_id(0) == 3)
        atomic_xchg(&out[group], 1);
}";

fn buffer(debugger: &mut Debugger, name: &str) -> Vec<u8> {
    let Some(Number::Integer(address)) = debugger.evaluate(name, Format::Natural).unwrap().number else {
        panic!("{name}")
    };
    debugger.memory(address as u64, 4 * LENGTH as u64).unwrap()
}

/// All that can be seen of the work-item in focus; with `is_wide`, of its group too.
fn state(debugger: &mut Debugger, is_wide: bool) -> (Vec<Vec<u8>>, String) {
    let mut seen = String::new();
    if is_wide {
        seen = format!("{:?} {:?}", debugger.lanes("v", Format::Natural, true), debugger.parties());
        assert!(!seen.contains("cannot be followed"));
    }
    let own = [Names::Locals, Names::Arguments, Names::Registers].map(|names| debugger.variables(names));
    seen += &format!("{own:?} {:?} {:?}", debugger.backtrace(), debugger.output());
    (vec![buffer(debugger, "in"), buffer(debugger, "out")], seen)
}

fn wander(debugger: &mut Debugger, case: &Case, lines: &[u32], rng: &mut Rng) {
    let direction = if rng.u8(..5) < 3 { Direction::Forward } else { Direction::Backward };
    let (before, line) = (debugger.position(), lines[rng.usize(..lines.len())].to_string());
    let stop = match rng.u8(..12) {
        0 | 1 => debugger.focus(&[rng.u64(..case.global)]),
        2..=4 => {
            let condition = rng.bool().then(|| format!("g % 11 == {}", rng.u8(..11)));
            let point = match rng.u8(..4) {
                0 => debugger.set_watchpoint(
                    &format!("out[{}]", rng.u64(..case.global)),
                    Watching::Changes,
                    Terms::default(),
                ),
                1 => debugger.set_watchpoint("v", Watching::Changes, Terms::default()),
                _ => debugger.set_breakpoint(&line, Terms { condition, ..Terms::default() }).map(|set| set.0),
            };
            let stop = debugger.resume(direction);
            debugger.delete(point.ok().as_slice()).unwrap();
            stop
        }
        _ => debugger.step(
            [Stride::Instruction, Stride::Line, Stride::Line, Stride::Over, Stride::Out][rng.usize(..5)],
            direction,
        ),
    };
    match stop {
        Ok(stop) if stop.reason == Reason::Step => {
            assert_eq!(debugger.position() > before, direction == Direction::Forward)
        }
        Ok(_) => {}
        Err(_) => assert_eq!(debugger.position(), before),
    }
}

fn walk(mut case: Case, lines: &[u32], seeds: u64, moves: usize) {
    let seeds = std::env::var("WARPTAPE_SEEDS").map_or(seeds, |seeds| seeds.parse().unwrap());
    for seed in 0..seeds {
        case.options.seed = seed % 4;
        let (mut rng, mut walker, mut seen) = (Rng::with_seed(seed), case.debugger(), Vec::new());
        walker.space_checkpoints(Duration::ZERO);
        for _ in 0..moves {
            wander(&mut walker, &case, lines, &mut rng);
            let is_wide = rng.u8(..4) == 0;
            seen.push((walker.position(), is_wide, state(&mut walker, is_wide)));
        }

        // It follows everyone from the start of each epoch, and never goes back.
        let mut straight = case.debugger();
        straight.space_checkpoints(Duration::MAX);
        seen.sort_by(|a, b| a.0.cmp(&b.0));
        for (position, is_wide, walked) in seen {
            straight.go_to(&position).unwrap();
            straight.parties().unwrap();
            let (memory, text) = state(&mut straight, is_wide);
            assert_eq!(walked.1, text, "seed {seed} at {position:?}");
            assert!(walked.0 == memory, "memory differs for seed {seed} at {position:?}");
        }

        let mut checked = case.state();
        let outcome = Emulator::new(case.options).run(&mut checked, &Control::default());
        assert_eq!(walker.go_to_end().unwrap().reason, Reason::End);
        assert!(buffer(&mut walker, "out") == *checked.memory[1].bytes, "the end differs for seed {seed}");
        assert_eq!(walker.output().unwrap(), outcome.printed);
    }
}

#[test]
fn a_tidy_kernel() {
    walk(Case::new(TIDY, 96, 16), &[2, 10, 12, 14, 16, 20], 4, 80);
}

#[test]
fn a_racy_kernel() {
    walk(Case::new(RACY, 256, 4), &[5, 7, 9, 11], 4, 80);
}

#[test]
fn groups_that_wait_for_each_other() {
    walk(Case::new(WAITING, 16, 4), &[3, 6, 7, 9], 2, 50);
}

/// The filter passes over groups at full speed. Stepping finds the same stops without it.
#[test]
fn breakpoints_stop_where_stepping_finds_their_conditions_to_hold() {
    let case = Case::new(TIDY, 64, 16);
    let (mut stepper, mut stepped) = (case.debugger(), Vec::new());
    let sample =
        |debugger: &mut Debugger| debugger.evaluate("1000 * g + own[j]", Format::Natural).unwrap().text;
    for thread in [7, 39, 55] {
        stepper.go_to_launch(1).unwrap();
        stepper.focus(&[thread]).unwrap();
        while stepper.step(Stride::Line, Direction::Forward).unwrap().reason == Reason::Step {
            if stepper.backtrace().unwrap()[0].line == 12
                && stepper.evaluate("own[j] % 3", Format::Natural).unwrap().text != "1"
            {
                stepped.push(sample(&mut stepper));
            }
        }
    }
    assert!(stepped.len() > 10);
    let mut runner = case.debugger();
    let condition = Some("l == 7 && in[g] != 69 && own[j] % 3 != 1".to_owned());
    runner.set_breakpoint("12", Terms { condition, ..Terms::default() }).unwrap();
    for direction in [Direction::Forward, Direction::Backward] {
        let stops = || {
            (runner.resume(direction).unwrap().reason == Reason::Breakpoint(1)).then(|| sample(&mut runner))
        };
        assert_eq!(std::iter::from_fn(stops).collect::<Vec<_>>(), stepped);
        stepped.reverse();
    }
}
