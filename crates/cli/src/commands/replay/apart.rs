//! Runs a device replay in a process of its own. A kernel that crashed the recorded program is likely to crash
//! this one too, and somebody must be left to say which launch it was.

use std::io::{self, Write};
use std::os::fd::{AsFd, AsRawFd};
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::ExitStatus;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::SeqCst;

use crate::status::{Failure, Status};
use crate::{process, terminal};

/// Holds the number of the running launch, or 0, in memory that both processes see.
pub struct Apart(&'static AtomicU64);

/// Both processes return from this, each with the status to exit with. Call it before starting any thread.
pub fn run(tape: &Path, work: impl FnOnce(Apart) -> Result<Status, Failure>) -> Result<Status, Failure> {
    let failed = || Failure::incomplete(format!("cannot start a process: {}", io::Error::last_os_error()));
    // SAFETY: the new page is zeros and is never unmapped; the process has one thread; the pointer is to a local.
    let (running, exit) = unsafe {
        let (access, kind) = (libc::PROT_READ | libc::PROT_WRITE, libc::MAP_SHARED | libc::MAP_ANONYMOUS);
        let page = libc::mmap(std::ptr::null_mut(), size_of::<AtomicU64>(), access, kind, -1, 0);
        if page == libc::MAP_FAILED {
            return Err(failed());
        }
        let running = &*page.cast::<AtomicU64>();
        // Were it ignored, the system would discard the child's status.
        libc::signal(libc::SIGCHLD, libc::SIG_DFL);
        let (child, mut status) = (libc::fork(), 0);
        if child == 0 {
            libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL);
            return work(Apart(running));
        } else if child < 0 || libc::waitpid(child, &mut status, 0) < 0 {
            return Err(failed());
        }
        (running, ExitStatus::from_raw(status))
    };
    let Some(signal) = exit.signal() else { return Ok(Status::Own(exit.code().unwrap_or(0) as u8)) };
    let cause = process::signal_name(signal);
    match running.load(SeqCst) {
        0 => Err(Failure::incomplete(format!("the replay was ended by {cause}"))),
        launch => {
            let advice = format!("warptape check {} --launch {launch}", tape.display());
            terminal::error(&format!(
                "launch {launch} ended the device's process with {cause}; try: {advice}"
            ));
            Ok(Status::Errors)
        }
    }
}

impl Apart {
    /// Runs a launch. What the kernel prints goes to stderr, since stdout has the results.
    pub fn during<T>(&self, launch: u64, run: impl FnOnce() -> T) -> T {
        let mut out = io::stdout();
        _ = out.flush();
        let saved = out.as_fd().try_clone_to_owned().ok();
        let point_at = |target: i32| {
            // SAFETY: a null stream means all streams, and the descriptors are open.
            unsafe {
                libc::fflush(std::ptr::null_mut());
                libc::dup2(target, libc::STDOUT_FILENO);
            }
        };
        saved.iter().for_each(|_| point_at(libc::STDERR_FILENO));
        self.0.store(launch, SeqCst);
        let result = run();
        self.0.store(0, SeqCst);
        saved.iter().for_each(|saved| point_at(saved.as_raw_fd()));
        result
    }
}
