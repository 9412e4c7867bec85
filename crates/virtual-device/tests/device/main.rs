//! The device as programs see it, through the system's loader. Most assertions are in the C cases; those
//! here are about what reaches the command.

mod harness;

use std::os::unix::process::ExitStatusExt;
use std::process::Command;

use harness::{Ended, Run, available, tests_directory};
use warptape_findings::{Kind, Unsupported};
use warptape_relay::Message;

/// Cases that must succeed with nothing reported.
macro_rules! clean {
    ($($name:ident)*) => {$(
        #[test]
        fn $name() {
            Run::case(stringify!($name)).map(Run::clean);
        }
    )*};
}

clean! {
    the_device_is_a_gpu
    every_dispatch_slot_is_filled
    properties_are_checked_and_kept
    wrong_and_released_handles_are_errors
    dead_handles_take_bounded_memory
    an_object_lives_while_another_needs_it
    asking_about_missing_features_is_fine
    images_are_checked
    shared_memory_is_checked
    buffer_flags_are_checked
    transfers_stay_in_range
    rectangles_follow_their_pitches
    sub_buffers_are_windows
    mappings_are_counted
    a_buffer_with_no_room_is_an_error
    untouched_memory_costs_nothing
    a_user_event_holds_back_its_queue
    only_a_barrier_holds_back_an_out_of_order_queue
    a_failure_follows_wait_lists
    wait_lists_are_checked
    another_thread_ends_a_blocking_wait
    callbacks_come_in_order_and_may_call_us
    a_callback_may_want_a_lock_that_its_setter_holds
    profiling_times_rise
    a_failed_build_gives_its_log
    a_program_is_rebuilt_only_without_kernels
    a_binary_comes_back_and_damage_is_refused
    objects_and_libraries_link
    a_kernel_describes_itself
    arguments_are_checked
    ranges_are_checked
    a_launch_has_its_offset_and_a_chosen_group_size
    a_waiting_launch_keeps_its_arguments
    overlapping_arguments_are_one_memory
    a_forked_child_goes_on_using_the_device
    the_hosts_rounding_mode_stays_out_of_kernels
}

/// The program must have succeeded, and nothing else be reported.
fn gaps(ended: &Ended) -> Vec<&Unsupported> {
    assert!(ended.status.success(), "{ended:#?}");
    let gaps = ended.messages.iter().map(|message| match message {
        Message::Unsupported(gap) => gap,
        other => panic!("{other:?}"),
    });
    gaps.collect()
}

#[test]
fn using_missing_features_is_reported() {
    let Some(ended) = Run::case("using_missing_features_is_reported").map(Run::end) else { return };
    let calls: Vec<_> = gaps(&ended).iter().map(|gap| gap.message.split('`').nth(1).unwrap()).collect();
    assert_eq!(calls, ["clCreatePipe", "clSetDefaultDeviceCommandQueue"]);
}

#[test]
fn a_missing_compiler_is_named() {
    let Some(ended) = Run::case("a_missing_compiler_is_named").map(Run::end) else { return };
    assert!(matches!(gaps(&ended)[..], [gap] if gap.message.contains(warptape_opencl_c::INSTALL_CLANG)));
}

#[test]
fn a_launch_that_cannot_be_emulated_is_reported() {
    let Some(ended) = Run::case("a_launch_that_cannot_be_emulated_is_reported").map(Run::end) else { return };
    let [gap] = gaps(&ended)[..] else { panic!("{ended:#?}") };
    assert_eq!(
        (gap.kernel.as_deref(), gap.launch, gap.location.as_ref().unwrap().line),
        (Some("k"), Some(1), 2)
    );
    assert_eq!(ended.launches, 0);
}

#[test]
fn findings_are_out_before_a_crash() {
    let Some(ended) = Run::case("findings_are_out_before_a_crash").map(Run::end) else { return };
    assert_eq!((ended.status.signal(), ended.launches), (Some(libc::SIGKILL), 3), "{ended:#?}");
    let found = ended.messages.iter().map(|message| match message {
        Message::Finding(finding) => (finding.kind, finding.launch, finding.access.as_ref().unwrap().buffer),
        other => panic!("{other:?}"),
    });
    let mut found: Vec<_> = found.collect();
    // The overrun is both a read and a write.
    found.dedup();
    assert_eq!(found, [(Kind::OutOfBounds, Some(2), Some(2)), (Kind::AccessMode, Some(3), Some(4))]);
}

#[test]
fn printf_keeps_its_place_in_stdout() {
    let Some(ended) = Run::case("printf_keeps_its_place_in_stdout").map(Run::clean) else { return };
    assert_eq!(ended.stdout, "before\nitem 0\nitem 1\nafter\n");
}

#[test]
fn threads_with_small_stacks_share_the_device() {
    let Some(ended) = Run::case("threads_with_small_stacks_share_the_device").map(Run::clean) else { return };
    assert_eq!(ended.launches, 200);
}

#[test]
fn ctrl_c_says_where_the_kernel_was_and_then_does_what_it_would_have_done() {
    for (case, code, signal) in [
        ("ctrl_c_kills", None, Some(libc::SIGINT)),
        ("ctrl_c_reaches_a_handler", Some(0), None),
        ("ctrl_c_reaches_a_handler_that_cleans_up", Some(0), None),
    ] {
        let Some(ended) = Run::case(case).map(|run| run.interrupted().end()) else { return };
        assert_eq!((ended.status.code(), ended.status.signal()), (code, signal), "{ended:#?}");
        let [Message::Interrupted(stop)] = &ended.messages[..] else { panic!("{ended:#?}") };
        assert_eq!(
            (&stop.kernel[..], stop.launch, stop.places[0].location.as_ref().unwrap().line),
            ("k", 1, 2)
        );
    }
}

#[test]
fn clinfo_is_clean() {
    if available("clinfo", Command::new("clinfo").arg("--version")) {
        let ended = Run::new(Command::new("clinfo")).clean();
        // clinfo shows a failed query as `<function:line: what : error N>`.
        assert!(
            ended.stdout.contains("warptape emulator") && !ended.stdout.contains('<'),
            "{}",
            ended.stdout
        );
        assert_eq!(ended.stderr, "");
    }
}

#[test]
fn pyopencl_works_and_then_works_from_its_binary_cache() {
    // The system's, which sees the distribution's packages.
    let python = || Command::new("/usr/bin/python3");
    if available("PyOpenCL", python().args(["-c", "import pyopencl"])) {
        let cache = tempfile::tempdir().unwrap();
        let [first, second] = [(); 2].map(|()| {
            let mut command = python();
            command.arg(tests_directory().join("arrays.py"));
            command.env("XDG_CACHE_HOME", cache.path()).env_remove("PYOPENCL_NO_CACHE");
            let ended = Run::new(command).end();
            // Its scan passes a sum through global memory, with a barrier that fences only local memory.
            let lacks_flag = |message: &Message| {
                let Message::Finding(finding) = message else { return false };
                finding.help.as_ref().is_some_and(|help| help.ends_with("add CLK_GLOBAL_MEM_FENCE"))
            };
            assert!(ended.status.success() && ended.messages.iter().all(lacks_flag), "{ended:#?}");
            ended.stdout.trim().parse::<u32>().unwrap()
        });
        assert!(second > first, "{first} and {second} hits");
    }
}
