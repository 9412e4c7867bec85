//! Runs a program so that it behaves as it would without warptape around it.
//!
//! It shares our streams and process group, so the terminal's signals reach it directly; signals sent to
//! warptape alone are passed on. The run lasts until the processes that it left in the background have ended
//! too, except daemons, which have left the group. warptape itself outlives those signals, to write its report.

use std::collections::HashSet;
use std::ffi::{CStr, c_int};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Command, ExitStatus};
use std::ptr::NonNull;
use std::time::{Duration, Instant};
use std::{fs, io, mem, ptr};

use libc::{SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, pid_t};

use crate::terminal;

const STOPPING: [c_int; 4] = [SIGINT, SIGTERM, SIGHUP, SIGQUIT];
const TICK: libc::timespec = libc::timespec { tv_sec: 0, tv_nsec: 50_000_000 };
/// How long background processes get to stop; more than a launch may hold a signal back.
const GRACE: Duration = Duration::from_secs(4);
/// How long we wait for them before saying so.
const QUIET: Duration = Duration::from_secs(2);

/// `tick` is called about twenty times a second. Call this before starting any thread.
pub fn run(command: &mut Command, mut tick: impl FnMut()) -> io::Result<ExitStatus> {
    let signals = Signals::take_over(command);
    let program = command.spawn()?.id() as pid_t;
    let mut stop = None;
    let status = 'running: loop {
        // Any child: orphans are ours too.
        while let Reaped::Ended(child, status) = reap(-1)? {
            if child == program {
                break 'running status;
            }
        }
        if let Some(signal) = signals.wait() {
            stop = STOPPING.contains(&signal.number).then_some(signal.number).or(stop);
            if !signal.from_terminal {
                send(program, signal.number);
            }
        }
        tick();
    };
    // A program that handled an earlier signal and went on was not stopped by it.
    await_background(&signals, stop.filter(|_| !status.success()), tick);
    Ok(status)
}

fn await_background(signals: &Signals, mut stop: Option<c_int>, mut tick: impl FnMut()) {
    let (mut quiet_until, mut deadline) = (Some(Instant::now() + QUIET), None);
    let mut told = HashSet::new();
    loop {
        match reap(0) {
            Ok(Reaped::Ended(..)) => continue,
            Ok(Reaped::Running) => {}
            Err(_) => return,
        }
        if let Some(signal) = stop {
            children().filter(|&child| told.insert(child)).for_each(|child| send(child, signal));
            if Instant::now() > *deadline.get_or_insert(Instant::now() + GRACE) {
                return;
            }
        } else if quiet_until.take_if(|until| Instant::now() > *until).is_some() {
            terminal::say("waiting for the processes that the program left running; Ctrl-C stops them");
        }
        stop = signals.wait().map(|signal| signal.number).filter(|number| STOPPING.contains(number)).or(stop);
        tick();
    }
}

enum Reaped {
    Ended(pid_t, ExitStatus),
    Running,
}

/// `which` is -1 for any child, and 0 for those in our process group. It fails if there are none.
fn reap(which: pid_t) -> io::Result<Reaped> {
    let mut status = 0;
    // SAFETY: the pointer is to a local.
    match unsafe { libc::waitpid(which, &mut status, libc::WNOHANG) } {
        -1 => Err(io::Error::last_os_error()),
        0 => Ok(Reaped::Running),
        child => Ok(Reaped::Ended(child, ExitStatus::from_raw(status))),
    }
}

/// `child` has not been reaped, so its id is still its own.
fn send(child: pid_t, signal: c_int) {
    // SAFETY: it takes no pointers.
    unsafe { libc::kill(child, signal) };
}

/// Our children that are in our process group.
fn children() -> impl Iterator<Item = pid_t> {
    // SAFETY: they take no arguments.
    let ours = unsafe { [libc::getpid(), libc::getpgrp()] }.map(|id| id.to_string());
    fs::read_dir("/proc").into_iter().flatten().flatten().filter_map(move |entry| {
        let id = entry.file_name().to_str()?.parse().ok()?;
        // proc(5): `pid (name) state parent group ...`, where the name may hold anything.
        let stat = String::from_utf8_lossy(&fs::read(entry.path().join("stat")).ok()?).into_owned();
        stat.rsplit_once(") ")?.1.split(' ').skip(1).take(2).eq(&ours).then_some(id)
    })
}

struct Signals(libc::sigset_t);

struct Signal {
    number: c_int,
    /// The whole process group has it already.
    from_terminal: bool,
}

impl Signals {
    /// Blocks the signals for good, and has `command` start with the mask that we had.
    fn take_over(command: &mut Command) -> Self {
        // SAFETY: zeros are a valid `sigset_t`, the pointers are to locals, and the closure makes only
        // async-signal-safe calls.
        unsafe {
            let (mut set, mut before) = (mem::zeroed(), mem::zeroed());
            libc::sigemptyset(&mut set);
            for signal in STOPPING.into_iter().chain([SIGUSR1, SIGUSR2, SIGCHLD]) {
                libc::sigaddset(&mut set, signal);
            }
            libc::pthread_sigmask(libc::SIG_BLOCK, &set, &mut before);
            // Were it ignored, the system would discard the program's status.
            libc::signal(SIGCHLD, libc::SIG_DFL);
            libc::prctl(libc::PR_SET_CHILD_SUBREAPER, 1);
            command.pre_exec(move || {
                libc::pthread_sigmask(libc::SIG_SETMASK, &before, ptr::null_mut());
                // SIGKILL is the one signal that we cannot pass on ourselves.
                libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL);
                Ok(())
            });
            Self(set)
        }
    }

    /// Returns early, with nothing, when a child ends.
    fn wait(&self) -> Option<Signal> {
        // SAFETY: zeros are a valid `siginfo_t`, and the pointers are valid.
        let (number, info) = unsafe {
            let mut info: libc::siginfo_t = mem::zeroed();
            (libc::sigtimedwait(&self.0, &mut info, &TICK), info)
        };
        // A terminal that hangs up tells only the leader of its session, which we may be.
        let from_terminal = info.si_code == libc::SI_KERNEL && number != SIGHUP;
        (number > 0 && number != SIGCHLD).then_some(Signal { number, from_terminal })
    }
}

/// `signal 11 (Segmentation fault)`
pub fn signal_name(signal: c_int) -> String {
    // SAFETY: `strsignal` gives null or a string, which is copied before the next call.
    let name = unsafe {
        NonNull::new(libc::strsignal(signal)).map(|name| CStr::from_ptr(name.as_ptr()).to_string_lossy())
    };
    format!("signal {signal} ({})", name.unwrap_or_default())
}
