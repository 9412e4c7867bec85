//! When a kernel stops being `RUNNING`, and what events wait for.

use warptape_calls::*;

use crate::stream::Stream;

/// Three launches on one queue, each of a kernel of its own.
fn launched(out_of_order: bool) -> (Stream, [EventId; 3]) {
    let mut stream = Stream::default();
    stream.call(Op::SetQueueOrder { queue: stream.queue, out_of_order });
    let events =
        ["a", "b", "c"].map(|name| stream.kernel(name, &[])).map(|kernel| stream.launch(kernel, &[]));
    (stream, events)
}

fn states(stream: &Stream) -> String {
    stream.column("kernels", "state")
}

#[test]
fn in_order_a_command_shows_that_the_earlier_ones_completed() {
    let (mut stream, events) = launched(false);
    stream.call(Op::Flush(stream.queue));
    stream.call(Op::Finish(QueueId(9)));
    assert_eq!(states(&stream), "RUNNING RUNNING RUNNING");
    stream.call(Op::Completed(events[1]));
    assert_eq!(states(&stream), "IDLE IDLE RUNNING");
    stream.read(BufferId(1), 0, 4);
    assert_eq!(states(&stream), "IDLE IDLE IDLE");
}

#[test]
fn out_of_order_only_wait_lists_and_barriers_do() {
    let (mut stream, events) = launched(true);
    stream.call(Op::Wait(vec![events[1]]));
    stream.read(BufferId(1), 0, 4);
    assert_eq!(states(&stream), "RUNNING IDLE RUNNING");
    stream.enqueue(Action::Barrier, &[events[0]], false);
    stream.read(BufferId(1), 0, 4);
    assert_eq!(states(&stream), "IDLE IDLE RUNNING");
    stream.call(Op::Finish(stream.queue));
    assert_eq!(states(&stream), "IDLE IDLE IDLE");
}

#[test]
fn waits_reach_across_queues_and_past_a_cleaned_flow() {
    let (mut stream, events) = launched(true);
    stream.model.clean_flow();
    stream.queue = QueueId(2);
    stream.enqueue(Action::Marker, &events[..2], false);
    stream.call(Op::Finish(stream.queue));
    assert_eq!(states(&stream), "IDLE IDLE RUNNING");
    assert_eq!(stream.list("events"), "e8>e5+e6 call()\ne9>e8 call: finish queue 2\n");
}

#[test]
fn finishing_shows_nothing_of_what_another_thread_enqueued_meanwhile() {
    let (mut stream, _) = launched(false);
    let action = stream.launching(KernelId(3), &[]);
    let op = stream.command(action, &[], false);
    stream.model.record(&Record::Call(Call { entered: 6, returned: 7, ..stream.call_of(op, None) }));
    let finish = stream.call_of(Op::Finish(stream.queue), None);
    stream.model.record(&Record::Call(Call { entered: 5, returned: 8, ..finish }));
    assert_eq!(states(&stream), "IDLE IDLE RUNNING");
}

#[test]
fn a_marker_closes_its_namesake_or_else_the_last() {
    let mut stream = Stream::default();
    for (text, after) in [("a", false), ("b", false), ("c", false), ("b", true), ("done", true), ("", true)] {
        stream.model.mark(text, after, 1);
    }
    assert_eq!(stream.list("events e4-"), "e4>e2 [/b]\ne5>e3 [/done]\ne6>e1 [/a]\n");
}
