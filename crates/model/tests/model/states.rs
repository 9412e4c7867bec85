//! Buffers' states, and the notes that follow from them. Each note has a twin that must draw none.

use warptape_calls::Access::{ReadOnly, ReadWrite, WriteOnly};
use warptape_calls::*;
use warptape_model::Direction;

use crate::stream::{SIZE, Stream, host};

fn states(stream: &Stream) -> String {
    stream.column("buffers", "state")
}

/// The kinds of the notes, once a scenario with a buffer and a kernel of one parameter has released the buffer.
fn notes(param: Access, scenario: impl FnOnce(&mut Stream, BufferId, KernelId)) -> String {
    let mut stream = Stream::default();
    let (buffer, kernel) = (stream.buffer(), stream.kernel("k", &[param]));
    scenario(&mut stream, buffer, kernel);
    stream.release(buffer);
    stream.column("notes", "kind")
}

#[test]
fn states_follow_the_data() {
    let mut stream = Stream::default();
    let (input, output) = (stream.buffer(), stream.sized(SIZE, WriteOnly, Backing::Fresh));
    let kernel = stream.kernel("k", &[ReadOnly, ReadWrite]);
    assert_eq!(states(&stream), "WRITE_AVAILABLE WRITE_AVAILABLE");
    stream.write(input);
    stream.write(output);
    assert_eq!(states(&stream), "TRANSFERRED TRANSFERRED");
    stream.launch(kernel, &[input, output]);
    assert_eq!(states(&stream), "WRITE_AVAILABLE READ_AVAILABLE");
    stream.launch(kernel, &[input, output]);
    assert_eq!(states(&stream), "WRITE_AVAILABLE OVERWRITTEN");
    stream.read(output, 0, SIZE);
    stream.write(input);
    stream.write(input);
    assert_eq!(states(&stream), "OVERWRITTEN TRANSFERRED");
    assert_eq!(stream.column("buffers", "name"), "p0 p1");
    assert!(stream.list("kernels +use_count").contains("buffer #2 p1: 2 uses, write\n"));
    assert!(stream.list("buffers p0 +use_count").contains("kernel #1 k: 2 uses, read\n"));
}

#[test]
fn a_sub_buffer_shares_its_parents_bytes() {
    let mut stream = Stream::default();
    let parent = stream.buffer();
    let part = stream.sized(40, ReadWrite, Backing::Part { parent, offset: 20 });
    let kernel = stream.kernel("k", &[WriteOnly]);
    stream.launch(kernel, &[part]);
    stream.read(parent, 0, 30);
    assert!(
        stream
            .list("buffers 1")
            .contains("0..30 TRANSFERRED, 30..60 READ_AVAILABLE, 60..100 WRITE_AVAILABLE")
    );
    assert!(stream.list("buffers 2").contains("bytes 0..10 TRANSFERRED, 10..40 READ_AVAILABLE"));
}

#[test]
fn a_failed_call_is_listed_and_changes_nothing() {
    let mut stream = Stream::default();
    let (buffer, kernel) = (stream.buffer(), stream.kernel("k", &[WriteOnly]));
    let launch = stream.launching(kernel, &[buffer]);
    for op in
        [stream.command(launch, &[], false), Op::Release { object: Object::Buffer(buffer), remaining: 0 }]
    {
        stream.model.record(&Record::Call(Call { status: opencl::status(-5), ..stream.call_of(op, None) }));
    }
    assert_eq!(stream.column("events", "status"), "ok ok CL_OUT_OF_RESOURCES CL_OUT_OF_RESOURCES");
    assert_eq!(stream.list("buffers"), "#1 (unnamed)  100 bytes, READ_WRITE, WRITE_AVAILABLE\n");
    assert_eq!(stream.list("kernels -unused"), "No kernels.\n");
}

#[test]
fn an_upload_is_wasted_if_none_of_it_is_used() {
    let upload = |parts: &'static [(u64, u64)], launches: bool| {
        notes(ReadOnly, |stream, buffer, kernel| {
            parts.iter().for_each(|&(at, size)| _ = stream.write_span(buffer, Span::linear(at, size), None));
            launches.then(|| stream.launch(kernel, &[buffer]));
        })
    };
    assert_eq!(upload(&[(0, 100)], false), "unused-upload");
    assert_eq!(upload(&[(0, 100), (0, 50), (50, 50)], true), "unused-upload");
    assert_eq!(upload(&[(0, 100), (0, 99)], true), "");
    assert_eq!(upload(&[(0, 50), (50, 50)], true), "");
}

#[test]
fn boxes_that_interleave_do_not_replace_each_other() {
    for (rows, second, wanted) in [(10, 1, ""), (10, 0, "unused-upload"), (5000, 1, "")] {
        let found = notes(ReadOnly, |stream, _, kernel| {
            let buffer = stream.sized(10_000, ReadWrite, Backing::Fresh);
            for offset in [0, second] {
                stream.write_span(buffer, Span { offset, extent: [1, rows, 1], pitch: [2, 0] }, None);
            }
            stream.launch(kernel, &[buffer]);
        });
        assert_eq!(found, wanted);
    }
}

#[test]
fn a_result_is_wasted_unless_the_host_or_a_kernel_reads_some_of_it() {
    let after = |then: fn(&mut Stream, BufferId)| {
        notes(WriteOnly, |stream, buffer, kernel| {
            stream.launch(kernel, &[buffer]);
            then(stream, buffer);
        })
    };
    assert_eq!(after(|_, _| {}), "unread-result");
    assert_eq!(after(|stream, buffer| stream.read(buffer, 0, 4)), "");
    let consume = |stream: &mut Stream, buffer| {
        let next = stream.kernel("next", &[ReadOnly]);
        stream.launch(next, &[buffer]);
    };
    assert_eq!(after(consume), "");
    let map = |stream: &mut Stream, buffer| {
        let map = Action::Map { buffer, span: Span::linear(0, SIZE), access: MapAccess::Read, address: 8 };
        stream.enqueue(map, &[], true);
    };
    assert_eq!(after(map), "");
}

#[test]
fn a_kernel_that_may_only_read_leaves_no_result() {
    let run = |learnt: Option<Direction>| {
        notes(ReadWrite, |stream, buffer, kernel| {
            stream.model.learn(kernel, vec![learnt]);
            stream.write(buffer);
            stream.launch(kernel, &[buffer]);
        })
    };
    assert_eq!(run(None), "");
    assert_eq!(run(Some(Direction::READ)), "");
    assert_eq!(run(Some(Direction::BOTH)), "unread-result");
    assert_eq!(run(Some(Direction::NONE)), "unused-upload");
}

#[test]
fn a_transfer_is_wasted_if_nothing_changed() {
    let uploads = |param, second| {
        notes(param, |stream, buffer, kernel| {
            for digest in [7, second] {
                stream.write_span(buffer, Span::linear(0, SIZE), Some(digest));
                stream.launch(kernel, &[buffer]);
            }
        })
    };
    assert_eq!(
        [uploads(ReadOnly, 7), uploads(ReadOnly, 8), uploads(ReadWrite, 7)],
        ["unchanged-upload", "", ""]
    );
    let downloads = |relaunches: bool, offset| {
        notes(WriteOnly, |stream, buffer, kernel| {
            stream.launch(kernel, &[buffer]);
            stream.read(buffer, 0, 50);
            relaunches.then(|| stream.launch(kernel, &[buffer]));
            stream.read(buffer, offset, 50);
        })
    };
    assert_eq!(
        [downloads(false, 0), downloads(true, 0), downloads(false, 1)],
        ["unchanged-download", "", ""]
    );
}

#[test]
fn memory_that_the_host_shares_and_streams_with_gaps_draw_no_notes() {
    let shared = notes(WriteOnly, |stream, _, kernel| {
        let buffer = stream.sized(SIZE, ReadWrite, Backing::Host { address: 64 });
        stream.launch(kernel, &[buffer]);
        stream.release(buffer);
    });
    assert_eq!(shared, "");
    let gaps = notes(WriteOnly, |stream, buffer, kernel| {
        stream.model.hooks_are(&Hooks::parse("-transfer", &[]).unwrap());
        stream.launch(kernel, &[buffer]);
        assert_eq!(stream.list("notes"), "No notes, because some hooks were switched off.\n");
    });
    assert_eq!(gaps, "");
}

#[test]
fn an_upload_that_a_held_back_launch_may_read_is_not_called_unused() {
    let upload_after_launch = |elsewhere: bool, set_first| {
        notes(ReadOnly, |stream, buffer, kernel| {
            let event = EventId(900);
            stream.call(Op::CreateUserEvent { event, context: ContextId(1) });
            let launch = stream.launching(kernel, &[buffer]);
            let mut op = stream.command(launch, &[event], false);
            let Op::Enqueue(command) = &mut op else { unreachable!() };
            command.queue.0 += u64::from(elsewhere);
            stream.call(op);
            if set_first {
                stream.call(Op::SetUserEvent { event, status: 0 });
            }
            stream.write(buffer);
        })
    };
    assert_eq!(upload_after_launch(true, false), "");
    assert_eq!(upload_after_launch(true, true), "unused-upload");
    assert_eq!(upload_after_launch(false, false), "unused-upload");
}

#[test]
fn a_leak_shows_at_the_exit_and_respects_retains() {
    let mut stream = Stream::default();
    let buffers = [(); 3].map(|()| stream.site("b[i] = clCreateBuffer();", &[5]).buffer());
    stream.release(buffers[0]);
    stream.call(Op::Retain(Object::Buffer(buffers[1])));
    stream.call(Op::Release { object: Object::Buffer(buffers[1]), remaining: 1 });
    stream.release(buffers[2]);
    assert_eq!(stream.list("notes"), "No notes.\n");
    stream.model.record(&Record::Exit(ProcessId(1)));
    assert_eq!(
        stream.list("notes"),
        "#1 note[leak] at a.c:5: buffer #2 b[i] is never released (100 bytes)\n"
    );
}

#[test]
fn a_forged_stream_is_shown_without_a_panic() {
    let mut random = fastrand::Rng::with_seed(4);
    let mut stream = Stream::default();
    let kernel = stream.kernel("k", &[ReadWrite]);
    for _ in 0..3000 {
        let (buffer, other) = (BufferId(random.u64(..40)), BufferId(random.u64(..40)));
        let choice = random.u8(..6);
        let mut number = || random.choice([0, 1, 2, 7, 64, 100, 1 << 40, u64::MAX - 1, u64::MAX]).unwrap();
        let span =
            Span { offset: number(), extent: [number(), number(), number()], pitch: [number(), number()] };
        let (at, linear) = (Place::Buffer { buffer, span }, Span::linear(number(), number()));
        match choice {
            0 => _ = stream.sized(number(), ReadWrite, Backing::Part { parent: buffer, offset: number() }),
            1 => _ = stream.write_span(buffer, span, Some(1)),
            2 => _ = stream.write_span(buffer, linear, Some(1)),
            3 => {
                _ = stream.enqueue(
                    Action::Copy { from: at, to: host(1), digest: None },
                    &[EventId(number())],
                    true,
                )
            }
            4 => _ = stream.launch(KernelId(kernel.0 + number() % 2), &[buffer, other]),
            _ => stream.release(buffer),
        }
    }
    stream.model.record(&Record::Exit(ProcessId(1)));
    for words in ["", "kernels +use_count", "buffers +where +use_count", "launches", "events", "notes"] {
        assert!(!stream.list(words).is_empty() && !stream.json(words).is_null());
    }
    assert!(stream.flow(Default::default()).starts_with("host\n"));
    assert!(stream.model.org(Default::default()).starts_with("kernel #1 k"));
}
