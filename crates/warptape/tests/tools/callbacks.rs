use std::collections::BTreeSet;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use warptape::tools::{
    self, AccessKind, Instruction, PerTile, Space, Thread, Tool, Tools, Type, lanes_of, load,
};
use warptape::{Checks, Kind, Options};

use crate::{SCALE, TANGLE, attempt, launch, unchecked};

#[derive(Clone, Default)]
struct Log(Arc<Mutex<Vec<String>>>);

impl Log {
    fn say(&self, text: impl Into<String>) -> tools::Result {
        self.0.lock().unwrap().push(text.into());
        Ok(())
    }

    fn take(&self) -> Vec<String> {
        std::mem::take(&mut self.0.lock().unwrap())
    }
}

/// Registers them backwards, so that their order is not that of registration.
fn narrator(name: &'static str, log: &Log) -> Tool {
    let log = log.clone();
    Tool::new(name, move |kernel, on| {
        let says = |what: &'static str| {
            let log = log.clone();
            move |detail: &str| log.say(format!("{name}: {what}{detail}"))
        };
        let [complete, finished, ended, left, after, before, entered, begun, started] = [
            "complete",
            "execution end",
            "kernel end",
            "thread end",
            "after ",
            "before ",
            "thread begin",
            "kernel begin",
            "execution begin",
        ]
        .map(says);
        on.kernel_complete(move |_, _, _| complete(""));
        on.execution_end(move |_| finished(""));
        on.kernel_end(move |_| ended(""));
        on.thread_end(move |_| left(""));
        on.after(kernel.instructions(), move |_, it| after(&it.opcode));
        on.before(kernel.instructions(), move |_, it| before(&it.opcode));
        on.thread_begin(move |_| entered(""));
        on.kernel_begin(move |_| begun(""));
        on.execution_begin(move |_| started(""));
        says("build")("")
    })
}

#[test]
fn callbacks_fire_in_their_order_and_then_in_that_of_registration() {
    let (log, launch) = (Log::default(), launch("kernel void k(global float *a) { *a = 1; }", 1, 1));
    let tools = Tools::new([narrator("a", &log), narrator("b", &log)]);
    for _ in 0..2 {
        launch.run(&Options::new().tools(&tools)).unwrap();
    }
    tools.finish().unwrap();
    let once = [
        "execution begin",
        "kernel begin",
        "thread begin",
        "before store",
        "after store",
        "before ret",
        "after ret",
        "thread end",
        "kernel end",
        "execution end",
    ];
    let all = ["build"].iter().chain(&once).chain(&once).chain(&["complete"]);
    assert_eq!(
        log.take(),
        all.flat_map(|what| [format!("a: {what}"), format!("b: {what}")]).collect::<Vec<_>>()
    );
}

#[test]
fn a_kernel_can_be_walked() {
    let tool = Tool::new("walk", |kernel, _| {
        let ways: Vec<_> =
            kernel.blocks().iter().map(|block| (block.instructions.clone(), &block.successors[..])).collect();
        assert_eq!(ways, [(0..3, &[1, 2][..]), (3..9, &[2]), (9..10, &[])]);
        let types = |all: &[tools::Operand]| all.iter().map(|it| it.ty).collect::<Vec<_>>();
        let [_, compare, branch, index, load, multiply, _, store, _, end] = kernel.instructions() else {
            panic!()
        };
        assert_eq!((types(&compare.operands), types(&compare.results)), (vec![Type::I64; 2], vec![Type::I1]));
        assert_eq!((types(&branch.operands), types(&branch.results)), (vec![Type::I1], vec![]));
        assert_eq!(
            (types(&index.operands), types(&index.results)),
            (vec![Type::Pointer, Type::I64], vec![Type::Pointer])
        );
        assert_eq!(types(&store.operands), [Type::Pointer, Type::F32]);
        assert_eq!((multiply.id, multiply.block, multiply.offset, multiply.operations.float), (5, 1, 2, 1));
        assert_eq!(multiply.location.as_ref().map(|at| (at.line, at.column)), Some((4, 21)));
        let [access] = load.accesses[..] else { panic!() };
        assert_eq!((access.kind, access.space, access.bytes), (AccessKind::Load, Space::Global, Some(4)));
        assert!(end.ends_thread && !branch.ends_thread && kernel.accessors().count() == 2);
        Ok(())
    });
    attempt(&launch(SCALE, 64, 64), unchecked(1), [tool]).unwrap();
}

fn float_at(thread: &mut Thread, lane: usize) -> tools::Result<f32> {
    let (address, mut bytes) = (thread.addresses(0)?[lane], [0; 4]);
    thread.read(lane, address, &mut bytes)?;
    Ok(f32::from_le_bytes(bytes))
}

#[test]
fn a_thread_shows_its_lanes_registers_and_memory() {
    let log = Log::default();
    let seen = log.clone();
    let tool = Tool::new("look", move |kernel, on| {
        let named =
            |opcode: &'static str| kernel.instructions().iter().filter(move |it| &*it.opcode == opcode);
        let [ended, left] = [seen.clone(), seen.clone()];
        on.run_serially();
        on.after(named("fmul"), |thread, _| {
            for lane in lanes_of(thread.mask()) {
                let id = thread.global_id(lane)?[0] as f32;
                let values = [thread.operand(0)?, thread.operand(1)?, thread.result(0)?];
                assert_eq!(values.map(|lanes| f32::from_bits(lanes[lane] as u32)), [id, 3.0, 3.0 * id]);
            }
            assert!(
                thread.result(1).is_err() && thread.addresses(0).is_err() && thread.global_id(24).is_err()
            );
            Ok(())
        });
        let keep = |thread: &mut Thread, _: &Instruction| {
            let kept = (thread.mask(), float_at(thread, 1)?);
            thread.data::<Vec<(u32, f32)>>().push(kept);
            assert!(thread.read(0, 8, &mut [0]).is_err());
            Ok(())
        };
        on.before(named("store"), keep);
        on.after(named("store"), keep);
        on.thread_end(move |thread| match thread.data::<Vec<(u32, f32)>>().clone() {
            kept if kept.is_empty() => Ok(()),
            kept => {
                left.say(format!("{} {:?} {:x} {kept:x?}", thread.id(), thread.group_id(), thread.mask()))
            }
        });
        on.kernel_end(move |launch| {
            let (buffer, mut bytes) = (launch.arguments()[0], [0; 4]);
            launch.read(buffer.address.unwrap() + 8, &mut bytes)?;
            assert_eq!(bytes, buffer.bytes[8..12]);
            ended.say(format!("{}[2] = {} {}", buffer.name, f32::from_le_bytes(bytes), launch.completed()))
        });
        Ok(())
    });
    // So many groups of 24 share batches, in which their lanes are not aligned.
    attempt(&launch(SCALE, 24 * 64, 24), unchecked(2), [tool]).unwrap();
    let expected = [
        "0 [0, 0, 0] ffffff [(ffffff, 1.0), (ffffff, 3.0)]",
        "1 [1, 0, 0] ffffff [(ffff, 25.0), (ffff, 75.0)]",
        "a[2] = 6 true",
    ];
    assert_eq!(log.take(), expected);
}

/// Holds the engine's counters to callbacks before and after each instruction, and reports them.
pub fn recounter(tiles: Arc<Mutex<BTreeSet<usize>>>) -> Tool {
    Tool::new("recount", move |kernel, on| {
        let all = || kernel.instructions().iter().chain(kernel.parts());
        let sums: Arc<Vec<[AtomicU64; 5]>> = Arc::new(all().map(|_| Default::default()).collect());
        let (before, after, tiles, ends) =
            (sums.clone(), sums.clone(), tiles.clone(), PerTile::<i64>::default());
        on.before(all(), move |thread, it| {
            let amounts = [1, thread.mask().count_ones(), thread.enabled().count_ones()];
            before[it.id]
                .iter()
                .zip(amounts)
                .for_each(|(sum, amount)| _ = sum.fetch_add(amount.into(), Relaxed));
            Ok(())
        });
        on.after(all(), move |thread, it| {
            after[it.id][3].fetch_add(1, Relaxed);
            after[it.id][4].fetch_add(thread.mask().count_ones().into(), Relaxed);
            Ok(())
        });
        let (begun, ended) = (ends.clone(), ends.clone());
        on.thread_begin(move |thread| {
            *begun.of(thread) += 1;
            tiles.lock().unwrap().insert(thread.tile());
            Ok(())
        });
        on.thread_end(move |thread| {
            *ended.of(thread) -= 1;
            Ok(())
        });
        on.count_instructions();
        on.kernel_complete(move |kernel, counts, _| {
            for it in kernel.instructions().iter().chain(kernel.parts()) {
                let (count, enabled) = (counts.instruction(it), counts.enabled(it).lanes);
                let seen = sums[it.id].each_ref().map(|sum| sum.load(Relaxed));
                assert_eq!(seen, [count.threads, count.lanes, enabled, count.threads, count.lanes], "{it:?}");
            }
            assert!(ends.take().all(|open| open == 0));
            Ok(())
        });
        Ok(())
    })
}

/// Counts are the same with and without hooks, which keep the optimiser from much, and at any thread count.
pub fn assert_counts_agree(launch: &warptape::Launch) -> BTreeSet<usize> {
    let (tiles, counters) = (Arc::default(), || ["icount", "divergence"].map(|name| load(name).unwrap()));
    let plain = attempt(launch, unchecked(1), counters()).unwrap();
    assert_eq!(attempt(launch, unchecked(3), counters()).unwrap(), plain);
    let hooked = attempt(launch, unchecked(3), counters().into_iter().chain([recounter(Arc::clone(&tiles))]));
    assert_eq!(hooked.unwrap().tools[..2], plain.tools);
    std::mem::take(&mut tiles.lock().unwrap())
}

#[test]
fn counters_agree_with_callbacks_from_several_tiles() {
    assert!(assert_counts_agree(&launch(TANGLE, 40 * 128, 40)).len() > 1);
}

#[test]
fn nothing_is_seen_twice_where_groups_communicate() {
    let source = "kernel void k(global float *a) { for (int n = 0; n < 20; n++) a[n] += get_global_id(0); }";
    let launch = launch(source, 32 * 512, 32);
    assert_counts_agree(&launch);
    // The race check and the others run it again and again.
    let counters = || [load("icount").unwrap(), recounter(Arc::default())];
    let checked = attempt(&launch, Options::new().checks("all".parse().unwrap()), counters()).unwrap();
    assert_eq!(checked, attempt(&launch, unchecked(1), counters()).unwrap());
}

#[test]
fn tools_change_no_result_and_no_finding() {
    let source = "kernel void k(global float *a) {
        int i = get_global_id(0);
        a[i + 1] = atomic_inc((global int *)a) + atomic_inc((global int *)a);
        if (i == 7) printf(\"once\");
    }";
    let launch = launch(source, 8 * 128, 8);
    for checks in [Checks::NONE, Checks::DEFAULT] {
        let options = Options::new().checks(checks).threads(2);
        let (plain, tools) = (launch.run(&options).unwrap(), Tools::new([recounter(Arc::default())]));
        let (followed, a) = (launch.run(&options.tools(&tools)).unwrap(), launch.operand("a").unwrap());
        tools.finish().unwrap();
        assert_eq!(followed.bytes(&a).unwrap(), plain.bytes(&a).unwrap());
        assert_eq!(
            (followed.report().json(), followed.report().printed()),
            (plain.report().json(), &b"once"[..])
        );
        assert_eq!(
            plain.report().findings().iter().any(|it| it.kind == Kind::OutOfBounds),
            checks != Checks::NONE
        );
    }
}

#[test]
fn a_launch_that_hangs_still_ends_for_tools() {
    let log = Log::default();
    let seen = log.clone();
    let tools = Tools::new([Tool::new("end", move |_, on| {
        let [left, ended] = [seen.clone(), seen.clone()];
        on.thread_end(move |_| left.say("thread end"));
        on.execution_end(move |launch| ended.say(format!("completed: {}", launch.completed())));
        Ok(())
    })]);
    let launch = launch("kernel void k(volatile global float *a) { while (a[0] == 0); }", 64, 32);
    let run = launch.run(&unchecked(2).tools(&tools)).unwrap();
    assert_eq!(
        (run.report().findings()[0].kind, log.take()),
        (Kind::Deadlock, vec!["completed: false".into()])
    );
}

#[test]
fn a_tool_that_fails_is_named_and_the_launch_goes_on() {
    let failing = |name, call: fn(&mut Thread, &Instruction) -> tools::Result| {
        Tool::new(name, move |kernel, on| {
            on.before(kernel.accessors(), call);
            Ok(())
        })
    };
    let tools = Tools::new([
        failing("loud", |_, _| panic!("no more")),
        failing("early", |thread, _| thread.result(0).map(drop)),
        Tool::new("unborn", |_, _| Err("not today".into())),
    ]);
    let launch = launch(SCALE, 64, 32);
    let run = launch.run(&unchecked(2).tools(&tools)).unwrap();
    assert_eq!(run.values::<f32>(&launch.operand("a").unwrap()).unwrap()[39..41], [117.0, 40.0]);
    assert_eq!(
        tools.finish().unwrap_err().to_string(),
        "the tool `loud` failed before `load` (<source>:4), in launch 1 of `k`: it panicked: no more\n\
         the tool `early` failed before `load` (<source>:4), in launch 1 of `k`: results can be read only after the instruction\n\
         the tool `unborn` failed at the build of `k`: not today"
    );
}
