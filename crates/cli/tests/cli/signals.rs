//! Ctrl-C and the progress bar, on a real pseudo-terminal, and signals that only warptape gets.

use std::fs::File;
use std::io::{BufRead, BufReader, Read, Write};
use std::os::fd::{FromRawFd, OwnedFd};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command};
use std::ptr::{null, null_mut};

use crate::sandbox::{HOST, Ran, Sandbox};

/// It keeps counting, so that it is not a deadlock.
const ENDLESS: &str = "kernel void k(global int *out) {
    for (ulong n = 1; n != 0; n++) out[get_global_id(0)] += n;
}";

/// Starts it with a new terminal as its stderr, and waits until the progress bar shows that a launch runs.
fn start_on_terminal(mut command: Command) -> (Child, File) {
    let (mut keyboard, mut screen) = (0, 0);
    // SAFETY: `openpty` gives two new descriptors, and the closure makes only async-signal-safe calls.
    let mut terminal = unsafe {
        assert_eq!(libc::openpty(&mut keyboard, &mut screen, null_mut(), null(), null()), 0);
        [keyboard, screen].into_iter().for_each(|end| _ = libc::fcntl(end, libc::F_SETFD, libc::FD_CLOEXEC));
        command.stderr(OwnedFd::from_raw_fd(screen)).pre_exec(|| {
            libc::setsid();
            libc::ioctl(libc::STDERR_FILENO, libc::TIOCSCTTY, 0);
            libc::signal(libc::SIGINT, libc::SIG_DFL);
            Ok(())
        });
        File::from_raw_fd(keyboard)
    };
    let child = command.env("TERM", "xterm").env_remove("NO_COLOR").spawn().unwrap();
    drop(command);
    let mut shown = String::new();
    while !shown.contains(" s, launch 1 of `k`") {
        let mut byte = [0];
        terminal.read_exact(&mut byte).unwrap_or_else(|_| panic!("no progress bar in {shown:?}"));
        shown.push(byte[0].into());
    }
    (child, terminal)
}

/// What the terminal shows until the end.
fn finish(mut child: Child, mut terminal: File, status: i32) -> String {
    let mut shown = Vec::new();
    // A terminal ends with an error.
    _ = terminal.read_to_end(&mut shown);
    let shown = String::from_utf8_lossy(&shown).into_owned();
    assert_eq!(child.wait().unwrap().code(), Some(status), "{shown}");
    shown
}

fn send(child: &Child, signal: i32) {
    // SAFETY: it takes no pointers.
    assert_eq!(unsafe { libc::kill(child.id() as i32, signal) }, 0);
}

fn assert_stopped_in_the_loop(sandbox: &Sandbox) {
    let stop = &sandbox.report()["interrupted"][0];
    assert!(stop["kernel"] == "k" && stop["places"][0]["location"]["line"] == 2, "{stop}");
}

#[test]
fn ctrl_c_says_where_an_endless_kernel_was() {
    let sandbox = Sandbox::new();
    let (child, mut terminal) = start_on_terminal(sandbox.run("", ENDLESS, "launch"));
    terminal.write_all(b"\x03").unwrap();
    let shown = finish(child, terminal, 128 + libc::SIGINT);
    assert!(shown.contains("launch 1 of `k` was still running") && shown.contains("n != 0"), "{shown}");
    assert!(shown.contains("\x1b[1m"), "a terminal gets colour");
    assert_stopped_in_the_loop(&sandbox);
}

#[test]
fn a_signal_to_warptape_alone_stops_a_kernel_under_a_shell() {
    let sandbox = Sandbox::new();
    let words = ["run", "--report", "report.json", "sh", "-c", r#""$0" "$1" launch; exit"#, &HOST, ENDLESS];
    let (child, terminal) = start_on_terminal(sandbox.warptape(&words));
    send(&child, libc::SIGTERM);
    finish(child, terminal, 128 + libc::SIGTERM);
    assert_stopped_in_the_loop(&sandbox);
}

#[test]
fn a_program_may_handle_a_signal_in_its_own_way() {
    let script = "trap 'exit 7' USR1; echo ready; while :; do sleep 0.05; done";
    let sandbox = Sandbox::new();
    let mut child = sandbox.warptape(&["run", "--", "sh", "-c", script]).spawn().unwrap();
    BufReader::new(child.stdout.as_mut().unwrap()).read_line(&mut String::new()).unwrap();
    send(&child, libc::SIGUSR1);
    Ran::of(child.wait_with_output().unwrap(), 7);
}

#[test]
fn check_shows_progress_and_stops_on_ctrl_c_too() {
    let sandbox = Sandbox::new();
    let check = sandbox.warptape(&["check", "endless.tape", "--report", "report.json"]);
    for command in [sandbox.run("--record endless.tape", ENDLESS, "launch"), check] {
        let (child, mut terminal) = start_on_terminal(command);
        terminal.write_all(b"\x03").unwrap();
        finish(child, terminal, 128 + libc::SIGINT);
        assert_stopped_in_the_loop(&sandbox);
        std::fs::remove_file(sandbox.path("report.json")).unwrap();
    }
}
