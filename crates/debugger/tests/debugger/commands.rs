//! What the commands do and say.

use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;

use warptape_checks::Control;
use warptape_debugger::{Console, Debugger};

use crate::Case;

const SUM: &str = "int scaled(int x, int by) {
    int y = x * by;
    return y + 1;
}

kernel void k(global int *in, global int *out) {
    local int part[8];
    int g = get_global_id(0), l = get_local_id(0);
    part[l] = scaled(in[g], 2);
    for (int step = 4; step > 0; step /= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (l < step)
            part[l] += part[l + step];
    }
    if (l == 0)
        out[g / 8] = part[0];
}";

#[test]
fn steps_go_both_ways_through_calls_and_barriers() {
    Case::new(SUM, 32, 8).converse(
        "
        > thread 13
        Went forward to when work-item 13 runs.
        work-item 13 of group 1, in k at ...:8
        8 int g = ...
        > next
        9 part[l] = scaled(in[g], 2);
        > step
        work-item 13 of group 1, in scaled at ...:2
        2 int y = x * by;
        > backtrace
        #0 scaled (x=39, by=2) at ...:2
        #1 k (in=0x... <in>, out=0x... <out>) at ...:9
        > info locals
        y = <uninitialised>
        > finish
        work-item 13 of group 1, in k at ...:9
        9 ...
        > reverse-step
        work-item 13 of group 1, in scaled at ...:3
        3 return y + 1;
        > print y
        $1 = 78
        > reverse-finish
        ...
        9 ...
        > next 3
        12 if (l < step)
        > print part
        $2 = {49, 55, 61, 67, 73, 79, 85, 91}
        > next
        10 for ...
        > print part
        $3 = {122, 134, 146, 158, 73, 79, 85, 91}
        > reverse-next 3
        10 for ...
        > reverse-next
        9 ...
        > print part[5]
        $4 = 0
        > stepi
        9 ...
        => *...
        > reverse-stepi 99
        This is where work-item 13 starts.
        8 ...
        > next 99
        work-item 13 has ended.
        > next
        error: work-item 13 has ended; `reverse-step` goes back into it
        > print l
        error: `l` is not available: the work-item is not running
        > reverse-step
        ...
        17 }",
    );
}

#[test]
fn breakpoints_and_watchpoints_stop_both_ways() {
    Case::new(SUM, 32, 8).converse(
        "
        > break 13 if g == 17 && step == 2
        Breakpoint 1 at ...:13
        > run
        Breakpoint 1, work-item 17 of group 2, in k at ...:13
        13 ...
        > lanes l < step
        * 16-17: 1
        18-23: 0...
        > info threads
        * 2 work-items running in k at ...:13: 16-17
        6 work-items running in k at ...:10: 18-23
        2 groups ended
        1 group not started
        > watch part[0]
        Watchpoint 2: part[0]
        > continue
        Watchpoint 2: part[0] was written by work-item 16 at ...:13
        Old value = 218
        New value = 460
        ...
        > reverse-continue 3
        Watchpoint 2: part[0] is about to be written by work-item 16 at ...:13
        Old value = 218
        New value = 97
        ...
        > delete
        > watch step
        Watchpoint 3: step
        > continue
        Watchpoint 3: step was written by work-item 16 at ...:10
        Old value = 4
        New value = 2
        ...
        > delete 3
        > watch out[3]
        ...
        > tbreak scaled if x == 75
        Breakpoint 5 at scaled, ...:2
        > continue
        Breakpoint 5, work-item 25 of group 3, in scaled at ...
        > continue
        Watchpoint 4: out[3] was written by work-item 24 at ...:16
        Old value = 0
        New value = 1328
        ...
        > continue
        Launch 1 has ended.
        > rwatch in[9]
        ...
        > disable 4
        > reverse-continue
        Watchpoint 6: in[9] is about to be read by work-item 9 at ...:9
        Value = 27
        ...
        > info breakpoints
        4 watch out[3]; disabled; stopped 1 time
        6 rwatch in[9]; stopped 1 time
        > reverse-continue
        Launch 1 starts here.
        work-item 0 of group 0...",
    );
}

#[test]
fn origin_follows_a_value_through_other_threads() {
    let source = "kernel void k(global int *in, global int *out) {
    int g = get_global_id(0);
    int4 four = vload4(g, in);
    int mine = four.z + 1;
    out[g] = sub_group_broadcast(mine, 3);
}";
    Case::new(source, 8, 4).converse(
        "
        > goto end
        Launch 1 has ended.
        > origin out[5]
        1 out[5] = 91 was written by work-item 5 at ...:5
        | out[g] = ...
        2 a value = 91 was handed over by work-item 7 at ...:5
        | ...
        3 mine = 91 was set by work-item 7 at ...:4
        | ...
        4 four.z = 90 was set by work-item 7 at ...:3
        | ...
        5 in[30] = 90 was there when the launch began
        Now at entry 1: work-item 5 of group 1...
        > goto origin 3
        work-item 7 of group 1, in k at ...:4
        4 ...
        > goto origin 5
        error: entry 5 is no step of a kernel",
    );
}

#[test]
fn wrong_commands_say_what_is_wrong() {
    Case::new(SUM, 32, 8).converse(
        "
        > NEXT
        9 ...
        > frobnicate
        error: `frobnicate` is no command; `help` lists them
        > re
        error: `re` may be reverse-continue or ...
        > break 99
        error: there is no line 99: ... has 17
        > break 4
        error: line 4 of ... has no code that `k` runs
        > break other.cl:3
        error: the kernel has no file other.cl; it has ...
        > break nowhere
        error: `nowhere` is neither a line nor a function that `k` runs
        > break 9 if step
        error: `step` is not in scope here
        > thread 32
        error: there is no work-item 32: global ids run from 0 to 31
        > thread 1,x
        error: `x` is not a global id
        > watch g + 1
        error: that is neither a variable nor memory
        > step 0
        error: `0` is not a count from 1
        > finish
        error: the kernel's own frame has no caller to go to
        > delete 1
        error: there is no breakpoint or watchpoint 1
        > info breakpoints
        There are no breakpoints or watchpoints.",
    );
}

#[test]
fn a_loop_on_one_line_stops_at_each_turn_and_is_stepped_over() {
    let source = "kernel void k(global int *in, global int *out) {
    int sum = 0;
    for (int j = 0; j < 40000; j++) sum += j % 3;
    out[0] = sum;
}";
    Case::new(source, 1, 1).converse(
        "
        > break 3 if j == 30000
        ...
        > run
        Breakpoint 1...
        > print sum
        $1 = 30000
        > next
        4 out[0] = sum;
        > print sum
        $2 = 39999",
    );
}

#[test]
fn a_deadlock_is_a_place_to_look_around_and_go_back_from() {
    let source = "kernel void k(global int *in, global volatile int *out) {
    int g = get_global_id(0);
    if (g == 6)
        while (out[0] == 0) {}
    out[1 + g] = g;
}";
    Case::new(source, 8, 4).converse(
        "
        > run
        Deadlock: no work-item can ever go on.
        work-item 6 of group 1, in k at ...:4
        4 ...
        > print out[1]@8
        $1 = {0, 1, 2, 3, 4, 5, 0, 7}
        > reverse-step 2
        3 if (g == 6)",
    );
}

#[test]
fn an_interrupt_stops_within_an_endless_loop() {
    let source = "kernel void k(global int *in, global int *out) {
    for (long j = 1; get_group_id(0) == 2; j++)
        out[get_global_id(0)] = j;
}";
    let (mut case, control) = (Case::new(source, 16, 4), Arc::new(Control::default()));
    case.options.threads = 1;
    let mut console = Console::new(Debugger::of_launch(case.state(), case.options, control.clone()).unwrap());
    let said = std::thread::scope(|scope| {
        let running = scope.spawn(|| console.execute("continue"));
        std::thread::sleep(std::time::Duration::from_secs(1));
        control.interrupt.store(true, SeqCst);
        running.join().unwrap().unwrap()
    });
    assert!(said.starts_with("Interrupted.\nwork-item 8 of group 2"), "{said}");
    assert_eq!(console.execute("print out[9] == out[8] && out[8] > 0").unwrap(), "$1 = 1\n");
}

#[test]
fn words_are_completed() {
    let mut console = Console::new(Case::new(SUM, 32, 8).debugger());
    assert_eq!(
        console.complete("reverse-s"),
        (0, vec!["reverse-step".to_owned(), "reverse-stepi".to_owned()])
    );
    assert_eq!(console.complete("print 1 + pa"), (10, vec!["part".to_owned()]));
    assert_eq!(console.complete("i th"), (2, vec!["threads".to_owned()]));
    assert_eq!(console.complete("b sc"), (2, vec!["scaled".to_owned()]));
}
