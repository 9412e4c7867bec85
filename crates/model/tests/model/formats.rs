//! Listings, switches and diagrams.

use warptape_calls::Access::{ReadOnly, ReadWrite, WriteOnly};
use warptape_calls::*;
use warptape_model::{FlowFormat, OrgFormat};

use crate::stream::{SIZE, Stream};

fn pipeline(name: &str) -> Stream {
    let mut stream = Stream::default();
    let kernel = stream.site("", &[1]).kernel(name, &[ReadOnly, WriteOnly]);
    let input = stream.site("in = clCreateBuffer();", &[2]).buffer();
    let output = stream.site("out = clCreateBuffer();", &[3]).buffer();
    let sent = stream.site("", &[10, 4]).write(input);
    let launch = stream.site("", &[11, 4]).launching(kernel, &[input, output]);
    stream.enqueue(launch, &[sent], false);
    stream.site("", &[5]).read(output, 0, SIZE);
    stream
}

#[test]
fn the_flow_draws_lanes_and_elides_shared_frames() {
    let wanted = "\
host
|  kernel #1 k
|  |  buffer #1 in
|  |  |  buffer #2 out
o--+  |  |  e1     create kernel #1 k                            a.c:1
o-----+  |  e2     create buffer #1 in, 100 bytes                a.c:2
o--------+  e3     create buffer #2 out, 100 bytes               a.c:3
o----->  |  e4     write in, 100 bytes                           a.c:4 > a.c:10
o-->  r  w  e5>e4  launch 1 of k over 64: reads in; writes out   ... > a.c:11
<========o  e6     read out, 100 bytes (blocking)                a.c:5
";
    assert_eq!(pipeline("k").flow(FlowFormat::Text), wanted);
}

#[test]
fn buffers_of_one_name_are_told_apart_in_a_sentence() {
    let mut stream = Stream::default();
    let kernel = stream.kernel("k", &[ReadOnly, ReadOnly]);
    let [first, second] = [(); 2].map(|()| stream.site("x = clCreateBuffer();", &[2]).buffer());
    stream.launch(kernel, &[first, second]);
    stream.launch(kernel, &[second, second]);
    let listed = stream.list("launches");
    assert!(listed.contains("reads x #1, x #2") && listed.matches("x #2").count() == 1, "{listed}");
}

#[test]
fn a_loop_that_makes_its_own_buffers_stays_short_in_every_diagram() {
    let mut stream = Stream::default();
    stream.site("tmp = clCreateBuffer();", &[7]);
    for turn in 0..2000 {
        let (buffer, kernel) = (stream.buffer(), stream.kernel("k", &[ReadWrite]));
        (0..2 + turn % 5).for_each(|_| _ = stream.launch(kernel, &[buffer]));
        stream.release(buffer);
    }
    let flow = stream.flow(FlowFormat::Text);
    assert!(flow.contains("loop 2,000 times, e1 to e14000; turns differ"), "{flow}");
    assert!(flow.contains("buffer #1 tmp (and 1,999 like it)"));
    let graph = stream.model.org(OrgFormat::Dot);
    assert!(graph.contains("k1 -> b1 [label=\"8,000 uses\", dir=both]"), "{graph}");
    for text in [flow, graph, stream.flow(FlowFormat::Mermaid), stream.list("")] {
        assert!(text.lines().count() < 16, "{text}");
    }
}

#[test]
fn threads_that_interleave_are_folded_apart() {
    let (mut stream, mut random) = (Stream::default(), fastrand::Rng::with_seed(2));
    let mut steps = [0; 4];
    for _ in 0..4000 {
        let thread = random.usize(..4);
        steps[thread] += 1;
        let op = Op::Mark { text: format!("{thread}{}", steps[thread] % 3), after: false };
        stream.model.record(&Record::Call(Call { thread: thread as u32, ..stream.call_of(op, None) }));
    }
    let flow = stream.flow(FlowFormat::Text);
    assert!(flow.contains(&format!("loop {} times in thread 2,", steps[2] / 3)), "{flow}");
    assert!(flow.lines().count() < 30, "{flow}");
}

#[test]
fn the_least_busy_share_a_lane() {
    let mut stream = Stream::default();
    (0..40).for_each(|line| _ = stream.site("", &[line]).buffer());
    assert!(stream.flow(FlowFormat::Text).contains(&("|  ".repeat(13) + "28 others\n")));
}

#[test]
fn users_text_stays_text() {
    let mut stream = pipeline("a\"\\&lt;\x1b[2J\u{9b}\nend; %%{x}%% <b>$$ = [[elisp:x]]");
    stream.model.mark("\r\x07\n* x", false, 1);
    let [dot, org] = [OrgFormat::Dot, OrgFormat::Org].map(|format| stream.model.org(format));
    let [text, mermaid, trace] =
        [FlowFormat::Text, FlowFormat::Mermaid, FlowFormat::Perfetto].map(|it| stream.flow(it));
    let json = stream.model.json(&warptape_model::Query::parse(&["kernels"]).unwrap()).unwrap();
    let listings =
        ["", "kernels", "buffers +use_count", "launches", "events"].map(|words| stream.list(words));
    for output in [&dot, &org, &text, &mermaid, &trace, &json].into_iter().chain(&listings) {
        assert!(
            !output.contains(|c: char| c.is_control() && c != '\n') && !output.contains("\nend;"),
            "{output}"
        );
    }
    assert!(dot.contains(r#"label="kernel #1 a\"\\&amp;lt;\\u{1b}"#), "{dot}");
    assert!(org.contains(r"$$ \u{3d} [[elisp:x]]="), "{org}");
    assert!(!mermaid.contains(['%', '<', '$', '"', '{']) && mermaid.contains("end#59; "), "{mermaid}");
    assert!(stream.column("kernels", "name").contains("\x1b[2J\u{9b}\n"));
}

#[test]
fn the_trace_has_calls_commands_and_arrows() {
    let trace: serde_json::Value = serde_json::from_str(&pipeline("k").flow(FlowFormat::Perfetto)).unwrap();
    let phases: String =
        trace["traceEvents"].as_array().unwrap().iter().flat_map(|it| it["ph"].as_str()).collect();
    assert_eq!(phases, "XXXXbeXbesfXbe");
}

#[test]
fn entities_are_found_by_number_name_and_handle() {
    let mut stream = pipeline("k");
    for words in ["buffers 2", "Buffers #2", "buffers 2-", "buffers out", "buffers 0x5002"] {
        assert_eq!(stream.column(words, "number"), "2");
    }
    assert_eq!(stream.column("events e2,4-5", "number"), "2 4 5");
    assert_eq!(stream.try_list("buffers 1 3"), Err("there is no buffer #3".into()));
    assert!(stream.try_list("kernel").unwrap_err().contains("kernels, buffers"));
    assert!(stream.try_list("programs +break").unwrap_err().contains("it has +where"));
}

#[test]
fn hidden_entities_leave_the_flow_until_they_are_shown_again() {
    let mut stream = pipeline("k");
    let before = stream.flow(FlowFormat::Text);
    assert!(stream.list("buffers in +hide").ends_with("hide: on\n"));
    let flow = stream.flow(FlowFormat::Text);
    assert!(!flow.contains(" in") && flow.contains("of k over 64: writes out"), "{flow}");
    stream.list("kernels 1 +hide");
    assert!(!stream.flow(FlowFormat::Text).contains("launch"));
    stream.list("kernels -hide");
    stream.list("buffers 1 -hide");
    assert_eq!(stream.flow(FlowFormat::Text), before);
}

#[test]
fn a_break_on_a_buffer_covers_those_that_share_its_bytes() {
    let mut stream = Stream::default();
    assert!(stream.list("buffers 2 +break").contains("no buffer #2 yet"));
    let (parent, kernel) = (stream.buffer(), stream.kernel("k", &[ReadOnly]));
    let [low, high] = [0, 50].map(|offset| stream.sized(50, ReadWrite, Backing::Part { parent, offset }));
    let stops = [parent, low, high].map(|buffer| {
        let action = stream.launching(kernel, &[buffer]);
        let op = stream.command(action, &[], false);
        stream.model.stop_before(&stream.call_of(op, None), &stream.switches).is_some()
    });
    assert_eq!(stops, [true, true, false]);
}
