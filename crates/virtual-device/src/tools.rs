//! The tools that `--tool` has asked for, in this process. Kernels complete when it exits, and the results go to the
//! command in a file.

use std::fs::{self, File};
use std::io::ErrorKind;
use std::path::PathBuf;
use std::sync::{Mutex, Once, TryLockError};

use warptape_checks::{Control, Emulator, Outcome};
use warptape_launch::LaunchState;
use warptape_relay::Relay;
use warptape_relay::fork::PerProcess;
use warptape_toolbox::{RESULTS, SECTION, Spec};
use warptape_tools::Session;

use crate::{host, runner};

static TOOLS: PerProcess<Mutex<Stage>> = PerProcess::new();

#[derive(Default)]
enum Stage {
    #[default]
    Unloaded,
    Absent,
    Loaded(Box<Tools>),
}

struct Tools {
    session: Session,
    relay: &'static Relay,
    /// Where the results will go, once there are any.
    file: Option<PathBuf>,
    has_exited: bool,
}

/// Runs a launch, under the tools if there are any.
pub fn run(emulator: &Emulator, state: &mut LaunchState, watch: (&Control, bool), number: u64) -> Outcome {
    let mut stage = host::lock(TOOLS.get_or_init(Mutex::default));
    if let Stage::Unloaded = *stage {
        *stage = Relay::get().and_then(load).map_or(Stage::Absent, |tools| Stage::Loaded(Box::new(tools)));
    }
    let Stage::Loaded(tools) = &mut *stage else {
        drop(stage);
        return emulator.run_tracing(state, watch.0, watch.1);
    };
    tools.claim_file();
    let outcome = tools.session.run_tracing(emulator, state, watch, number);
    if tools.has_exited {
        tools.hand_over();
    }
    outcome
}

fn load(relay: &'static Relay) -> Option<Tools> {
    static HANDLER: Once = Once::new();
    let tools: Result<Vec<_>, _> = relay.section::<Vec<Spec>>(SECTION)?.iter().map(Spec::load).collect();
    let tools = tools.inspect_err(|error| runner::get().unsupported(error.to_string())).ok()?;
    // After the libraries have been loaded, so that it runs before their destructors.
    // SAFETY: the handler stays loaded, because this library is linked with `nodelete`.
    HANDLER.call_once(|| _ = unsafe { libc::atexit(exit) });
    Some(Tools { session: Session::new(tools), relay, file: None, has_exited: false })
}

/// If a launch is running, its file stays empty, and the command says that results are missing.
extern "C" fn exit() {
    _ = host::catch_panic(|| {
        let mut stage = match TOOLS.get_or_init(Mutex::default).try_lock() {
            Ok(stage) => stage,
            Err(TryLockError::Poisoned(stage)) => stage.into_inner(),
            Err(TryLockError::WouldBlock) => return,
        };
        if let Stage::Loaded(tools) = &mut *stage {
            tools.has_exited = true;
            host::isolated(runner::EMULATOR_STACK, || tools.hand_over());
        }
    });
}

impl Tools {
    /// Files are numbered in the order in which processes first launch a kernel.
    fn claim_file(&mut self) {
        for number in 0u32.. {
            if self.file.is_some() {
                return;
            }
            let path = self.relay.directory().join(format!("{number:010}.{RESULTS}"));
            match File::create_new(&path) {
                Err(error) if error.kind() == ErrorKind::AlreadyExists => continue,
                Err(error) => runner::get().unsupported(format!("cannot keep the results of tools: {error}")),
                Ok(_) => {}
            }
            self.file = Some(path);
        }
    }

    /// The command notices a file that is not whole.
    fn hand_over(&mut self) {
        if let Some(path) = self.file.take() {
            _ = serde_json::to_vec(&self.session.drain()).map(|results| fs::write(path, results));
        }
    }
}
