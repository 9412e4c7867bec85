use std::os::unix::process::ExitStatusExt;
use std::process::Command;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::time::Duration;
use std::{env, fs, thread};

use tempfile::TempDir;
use warptape_findings::{Checks, Finding, Interrupted, Kind, Severity};
use warptape_relay::{Host, Library, MAX_DISTINCT, Message, Relay, Running, Settings, VARIABLE};

fn channel() -> (TempDir, Host, Relay) {
    let directory = tempfile::tempdir().unwrap();
    let host = Host::create(directory.path()).unwrap();
    let relay = Relay::open(host.directory()).unwrap();
    (directory, host, relay)
}

fn finding(key: impl ToString, count: u64) -> Finding {
    Finding { key: key.to_string(), count, ..Finding::new(Kind::OutOfBounds, Severity::Error, "a\nb".into()) }
}

fn message(finding: Finding) -> Message {
    Message::Finding(Box::new(finding))
}

#[test]
fn settings_go_down() {
    let (_directory, host, relay) = channel();
    let settings = Settings { checks: Checks::ALL, threads: 3, seed: u64::MAX };
    host.set_settings(&settings).unwrap();
    host.set_section("recorder", &[1, 2]).unwrap();
    assert_eq!(relay.settings(), settings);
    assert_eq!(relay.section("recorder"), Some([1, 2]));
    assert_eq!(relay.section::<u8>("absent"), None);
}

#[test]
fn repeats_from_many_threads_are_counted_and_take_no_room() {
    let (directory, host, relay) = channel();
    thread::scope(|scope| {
        for _ in 0..4 {
            scope.spawn(|| (0..25_000).for_each(|_| relay.finding(&finding("a", 3))));
        }
    });
    assert_eq!(host.finish().messages, [message(finding("a", 300_000))]);
    assert!(fs::metadata(directory.path().join("log")).unwrap().len() < 4096);
}

#[test]
fn a_note_does_not_hide_an_error() {
    let (_directory, host, relay) = channel();
    let note = Finding { severity: Severity::Note, ..finding("a", 1) };
    relay.finding(&note);
    relay.finding(&finding("a", 2));
    assert_eq!(host.finish().messages, [message(note), message(finding("a", 2))]);
}

#[test]
fn what_does_not_fit_is_counted() {
    let (_directory, host, relay) = channel();
    (0..MAX_DISTINCT + 5).for_each(|key| relay.finding(&finding(key, 1)));
    let received = host.finish();
    assert_eq!((received.messages.len() as u64, received.lost, received.lost_errors), (MAX_DISTINCT, 5, 5));
}

/// The test starts itself again as the user's program.
#[test]
fn a_signal_waits_for_the_launch_to_say_where_it_was() {
    let stop = Interrupted { kernel: "spin".into(), launch: 1, places: Vec::new() };
    if let Some(relay) = Relay::get() {
        relay.loaded(Library::VirtualDevice);
        env::set_current_dir("/").unwrap();
        // SAFETY: nothing in this process uses these descriptors again.
        (3..256).for_each(|descriptor| _ = unsafe { libc::close(descriptor) });
        (0..2).for_each(|_| relay.finding(&finding("a", 1)));
        let (groups_done, interrupt) = (&AtomicU64::new(2), &AtomicBool::new(false));
        let launch = relay.count_launch();
        relay.watch(Running { kernel: "spin", launch, groups: 8, groups_done, interrupt }, || {
            while !interrupt.load(Relaxed) {
                thread::sleep(Duration::from_millis(5));
            }
            relay.interrupted(stop);
        });
        return thread::sleep(Duration::from_secs(60));
    }
    let (_directory, host, _) = channel();
    let mut program = Command::new(env::current_exe().unwrap());
    let mut program = program.arg("a_signal_waits").env(VARIABLE, host.directory()).spawn().unwrap();
    let progress = loop {
        assert_eq!(program.try_wait().unwrap(), None);
        match host.progress() {
            Some(progress) => break progress,
            None => thread::sleep(Duration::from_millis(5)),
        }
    };
    assert_eq!((progress.kernel.as_str(), progress.groups_done, progress.groups), ("spin", 2, 8));
    // SAFETY: it takes no pointers.
    unsafe { libc::kill(program.id() as i32, libc::SIGTERM) };
    assert_eq!(program.wait().unwrap().signal(), Some(libc::SIGTERM));
    assert!(host.was_loaded(Library::VirtualDevice) && !host.was_loaded(Library::Recorder));
    let received = host.finish();
    assert_eq!(received.messages, [message(finding("a", 2)), Message::Interrupted(stop)]);
    assert_eq!((received.launches, received.lost), (1, 0));
}
