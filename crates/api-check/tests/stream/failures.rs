//! How sure the check is where it has no source, no trace, or not every call.

use warptape_calls::*;
use warptape_findings::Severity::{Error, Note, Warning};

use crate::script::*;

const OUT_OF_RESOURCES: i32 = -5;

fn prepared(backing: Backing) -> Script {
    let mut script = Script::new();
    script.queue(1, false);
    script.queue(2, false);
    script.buffer(1, backing);
    script.kernel(1);
    script.kernel(2);
    script
}

fn enqueue(script: &mut Script, queue: u64, action: Action, code: i32) -> u32 {
    script.call(Op::Enqueue(on(queue, action)), code)
}

#[test]
fn reading_after_a_failed_launch_is_an_error_only_if_the_buffer_holds_no_input() {
    for (backing, severity) in [(Backing::Fresh, Error), (Backing::Copied { digest: None }, Warning)] {
        let mut script = prepared(backing);
        let failed = enqueue(&mut script, 1, launch(1, 1), OUT_OF_RESOURCES);
        enqueue(&mut script, 1, read(1, Span::linear(0, SIZE)), 0);
        assert_eq!(script.verdicts(), [(failed, severity)]);
    }
}

#[test]
fn a_retry_and_a_fall_back_are_silent() {
    for second in [launch(1, 1), launch(2, 1), fill(1, Span::linear(0, SIZE))] {
        let mut script = prepared(Backing::Fresh);
        enqueue(&mut script, 1, launch(1, 1), OUT_OF_RESOURCES);
        enqueue(&mut script, 1, second, 0);
        enqueue(&mut script, 1, read(1, Span::linear(0, SIZE)), 0);
        assert_eq!(script.verdicts(), []);
    }
}

#[test]
fn leaks_are_told_neither_after_a_crash_nor_after_giving_up() {
    for (fails, exits, notes) in [(false, true, 5), (false, false, 0), (true, true, 0)] {
        let mut script = prepared(Backing::Fresh);
        enqueue(&mut script, 1, launch(1, 1), if fails { OUT_OF_RESOURCES } else { 0 });
        if exits {
            script.record(Record::Exit(script.process));
        }
        assert_eq!(script.verdicts(), Vec::from_iter((1..=notes).map(|line| (line, Note))));
    }
}

#[test]
fn a_launch_that_was_not_traced_is_at_most_a_warning() {
    let mut script = prepared(Backing::Fresh);
    enqueue(&mut script, 1, launch(1, 1), 0);
    let later = enqueue(&mut script, 2, read(1, Span::linear(0, SIZE)), 0);
    assert_eq!(script.verdicts(), [(later, Warning)]);
}

#[test]
fn a_forked_childs_release_leaves_the_parents_object_alone() {
    let mut script = prepared(Backing::Fresh);
    script.process = ProcessId(2);
    script.release(Object::Buffer(BufferId(1)));
    script.process = ProcessId(1);
    enqueue(&mut script, 1, launch(1, 1), 0);
    script.release(Object::Buffer(BufferId(1)));
    assert_eq!(script.verdicts(), []);
}

#[test]
fn an_extension_puts_handles_and_order_in_doubt() {
    let mut script = prepared(Backing::Fresh);
    script.ok(Op::Extension { name: "clEnqueueMemcpyINTEL".into() });
    enqueue(&mut script, 1, fill(1, Span::linear(0, SIZE)), 0);
    let unordered = enqueue(&mut script, 2, fill(1, Span::linear(0, SIZE)), 0);
    script.release(Object::Buffer(BufferId(1)));
    let again = script.release(Object::Buffer(BufferId(1)));
    assert_eq!(script.verdicts(), [(unordered, Warning), (again, Warning)]);
}

#[test]
fn nothing_follows_from_calls_that_were_not_recorded() {
    let mut script = prepared(Backing::Fresh);
    let hooks = Hooks::parse("core", &[]).unwrap();
    script.record(Record::Process(Process {
        id: ProcessId(1),
        pid: 1,
        command: Vec::new(),
        api: Api::OpenCl,
        hooks,
    }));
    enqueue(&mut script, 1, fill(1, Span::linear(0, SIZE)), 0);
    enqueue(&mut script, 2, fill(1, Span::linear(0, SIZE)), 0);
    let heard = script.heard();
    assert_eq!((heard.findings.len(), heard.notices.len()), (0, 1));
}

#[test]
fn a_strangers_numbers_do_no_harm() {
    let mut random = fastrand::Rng::with_seed(1);
    let mut number = move || [0, 1, 2, 3, SIZE, u64::MAX][random.usize(..6)];
    let mut script = prepared(Backing::Fresh);
    for _ in 0..20_000 {
        let span = Span { offset: number(), extent: [(); 3].map(|()| number()), pitch: [number(), number()] };
        let host = Place::Host { address: number(), span };
        let copy =
            Action::Copy { from: Place::Buffer { buffer: BufferId(number()), span }, to: host, digest: None };
        let actions =
            [fill(number(), span), launch(number(), number()), copy, Action::Barrier, Action::Marker];
        let command = Command {
            wait: vec![EventId(number())],
            event: Some(EventId(number())),
            blocking: number() == 0,
            ..on(number(), actions[number() as usize % 5].clone())
        };
        script.call(Op::Enqueue(command), -i32::from(number() == 0));
        match number() {
            0 => script.buffer(number(), Backing::Part { parent: BufferId(number()), offset: number() }),
            1 => script.queue(number(), number() == 1),
            2 => drop(script.release(
                [Object::Event(EventId(number())), Object::Queue(QueueId(number()))][number() as usize % 2],
            )),
            3 => drop(script.ok(Op::CreateUserEvent { event: EventId(number()), context: CONTEXT })),
            SIZE => drop(script.ok(Op::Finish(QueueId(number())))),
            _ => drop(script.ok(Op::Wait(vec![EventId(number())]))),
        }
    }
    assert!(script.heard().findings.iter().any(|finding| finding.key == "out of range"));
}
