//! This process's emulator, and its line to the `warptape` command. All that a launch finds is sent before
//! the launch returns. With no command listening, the default checks run and speak on stderr.

use std::io::Write;
use std::sync::atomic::{AtomicU64, Ordering};

use warptape_api_check::live::Ticket;
use warptape_checks::{Control, Emulator, Options, Outcome};
use warptape_findings::{self as findings, Check, Location, Unsupported};
use warptape_launch::{Arg, BufferAccess, LaunchState};
use warptape_relay::fork::PerProcess;
use warptape_relay::{Library, Relay, Running, Settings};

use crate::{host, keeping};

/// Below a main thread's 8 MiB, so that the usual launch does not pay for a new stack.
pub const EMULATOR_STACK: usize = 4 << 20;

pub struct Runner {
    relay: Option<&'static Relay>,
    settings: Settings,
    emulator: Emulator,
}

/// A signal stopped the launch.
pub struct Interrupted;

/// Whether a launch failed an assertion, and whether it reached a trap.
pub struct Ending {
    pub asserted: bool,
    pub trapped: bool,
}

pub fn get() -> &'static Runner {
    static RUNNER: PerProcess<Runner> = PerProcess::new();
    RUNNER.get_or_init(|| {
        let relay = Relay::get().inspect(|relay| relay.loaded(Library::VirtualDevice));
        let settings = relay.map(Relay::settings).unwrap_or_default();
        let options = Options { checks: settings.checks, threads: settings.threads, seed: settings.seed };
        Runner {
            relay,
            settings,
            emulator: host::isolated(EMULATOR_STACK, || keeping::arrange(Emulator::new(options), relay)),
        }
    })
}

/// For the launch that this thread is enqueuing. Without the recorder, it has a number and no more.
pub fn ticket() -> Ticket {
    static NEXT: AtomicU64 = AtomicU64::new(1);
    let (launch, mut ticket) = (NEXT.fetch_add(1, Ordering::Relaxed), None);
    host::recorder::exchange(|exchange| ticket = exchange.ticket.take());
    let (names, numbers, pool) = Default::default();
    let mut ticket = ticket.unwrap_or(Ticket { launch, site: None, names, numbers, pool, trace: None });
    ticket.pool = crate::pool::now();
    ticket
}

impl Runner {
    /// Without the `uninit` check, all memory counts as defined and needs no shadow.
    pub fn tracks_definedness(&self) -> bool {
        self.checks(Check::Uninit)
    }

    pub fn checks(&self, check: Check) -> bool {
        self.settings.checks.has(check)
    }

    pub fn notice(&self, text: &str) {
        match self.relay {
            Some(relay) => relay.notice(text),
            None => say(text, None),
        }
    }

    /// Makes the run incomplete.
    pub fn unsupported(&self, message: String) {
        host::recorder::exchange(|exchange| exchange.unsupported = true);
        self.send_gap(&gap(message));
    }

    /// Gives the run the status of a file that cannot be read.
    pub fn bad_input(&self) {
        self.relay.inspect(|relay| relay.bad_input());
    }

    /// A launch that cannot be emulated is reported, and the program goes on with what it wrote so far.
    pub fn launch(&self, ticket: &Ticket, state: &mut LaunchState) -> Result<Ending, Interrupted> {
        state.confine(|_, address| ticket.pool.reach(address));
        let control = Control::default();
        let Some(relay) = self.relay else { return self.run(ticket, state, &control) };
        let running = Running {
            kernel: &state.launch.kernel.clone(),
            launch: ticket.launch,
            groups: state.launch.geometry.group_count(),
            groups_done: &control.groups_done,
            interrupt: &control.interrupt,
        };
        relay.watch(running, || self.run(ticket, state, &control))
    }

    fn run(
        &self,
        ticket: &Ticket,
        state: &mut LaunchState,
        control: &Control,
    ) -> Result<Ending, Interrupted> {
        let (number, traces) = (ticket.launch, ticket.trace.is_some());
        let outcome = host::catch_panic(|| {
            host::isolated(EMULATOR_STACK, || {
                crate::tools::run(&self.emulator, state, (control, traces), number)
            })
        });
        let outcome = outcome.unwrap_or_else(|panic| Outcome {
            unsupported: vec![gap(format!(
                "cannot emulate the launch, because of a bug in warptape: {panic}"
            ))],
            ..Outcome::default()
        });
        if let Some(trace) = &ticket.trace {
            _ = trace.set(outcome.touched);
        }
        if let (Some(relay), Some(inputs)) = (self.relay, &outcome.inputs) {
            _ = host::catch_panic(|| {
                host::isolated(EMULATOR_STACK, || keeping::save(relay, &state.launch, &inputs.0, number))
            });
        }
        if !outcome.completed {
            define_outputs(state);
        }
        if let Some(relay) = self.relay
            && (outcome.completed || outcome.unsupported.is_empty())
        {
            relay.count_launch();
        }
        let kernel = &state.launch.kernel;
        for mut finding in outcome.findings {
            (finding.launch, finding.launched_at) = (Some(number), ticket.site.as_deref().cloned());
            match self.relay {
                Some(relay) => relay.finding(&finding),
                None => say(&finding.message, finding.location.as_ref()),
            }
        }
        for gap in outcome.unsupported {
            self.send_gap(&Unsupported { kernel: Some(kernel.clone()), launch: Some(number), ..gap });
        }
        // After the findings, since a closed pipe kills the program here.
        if !outcome.printed.is_empty() {
            host::print(&outcome.printed);
        }
        if outcome.completed || !control.interrupt.load(Ordering::Relaxed) {
            return Ok(Ending { asserted: outcome.asserted, trapped: outcome.trapped });
        }
        if let Some(relay) = self.relay {
            relay.interrupted(findings::Interrupted {
                kernel: kernel.clone(),
                launch: number,
                places: outcome.interrupted,
            });
        }
        Err(Interrupted)
    }

    fn send_gap(&self, gap: &Unsupported) {
        match self.relay {
            Some(relay) => relay.unsupported(gap),
            None => say(&gap.message, gap.location.as_ref()),
        }
    }
}

fn gap(message: String) -> Unsupported {
    Unsupported { message, kernel: None, launch: None, location: None }
}

/// What a launch that stopped early could have written must not raise `uninit` findings in later ones.
fn define_outputs(state: &mut LaunchState) {
    for view in state.launch.args.iter().filter_map(Arg::view).chain(&state.launch.surroundings.buffers) {
        if matches!(view.access, BufferAccess::ReadWrite | BufferAccess::WriteOnly) {
            state.memory[view.allocation]
                .defined
                .define(view.offset as usize..(view.offset + view.size) as usize);
        }
    }
}

fn say(message: &str, location: Option<&Location>) {
    let place = location.map(|at| format!("{}:{}: ", at.file, at.line)).unwrap_or_default();
    let text = format!("warptape: {place}{message}").replace(char::is_control, " ");
    // A closed stderr is the program's business.
    let _ = writeln!(std::io::stderr(), "{text}");
}
