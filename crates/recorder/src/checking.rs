//! The `api` check inside the program's process, and this side of its exchange with the virtual device.

use std::cell::RefCell;
use std::sync::Arc;

use warptape_api_check::live::{Exchange, Visit};
use warptape_api_check::{Checker, Witness};
use warptape_calls::{BufferId, Call, Consumer, ProgramId, Record};
use warptape_findings::Finding;
use warptape_relay::Relay;

thread_local! {
    /// It has no destructor, because exit handlers make calls after those have run.
    static EXCHANGE: std::mem::ManuallyDrop<RefCell<Exchange>> = Default::default();
}

#[unsafe(no_mangle)]
fn warptape_exchange(visit: &mut dyn FnMut(&mut Exchange)) {
    EXCHANGE.with(|exchange| _ = exchange.try_borrow_mut().map(|mut exchange| visit(&mut exchange)));
}

const _: Visit = warptape_exchange;

pub struct Checking(Checker<Live>);

struct Live {
    relay: &'static Relay,
}

impl Checking {
    pub fn new(relay: &'static Relay) -> Self {
        Self(Checker::new(Live { relay }))
    }
}

impl Consumer for Checking {
    fn enter(&mut self, call: &Call) {
        let mut ticket = self.0.ticket(call);
        warptape_exchange(&mut |exchange| {
            *exchange = Exchange { ticket: ticket.take(), ..Exchange::default() }
        });
    }

    fn record(&mut self, record: &Record) {
        self.0.record(record);
    }
}

impl Witness for Live {
    fn report(&mut self, finding: Finding) {
        self.relay.finding(&finding);
    }

    fn notice(&mut self, why: &str) {
        self.relay.notice(why);
    }

    fn name(&mut self, _: BufferId, name: &Arc<str>) {
        warptape_exchange(&mut |exchange| exchange.name = Some(name.clone()));
    }

    fn parameter_size(&mut self, _: ProgramId, _: &str, _: u32) -> Option<u64> {
        EXCHANGE.with(|exchange| exchange.try_borrow().ok()?.parameter_size)
    }

    fn is_to_blame(&mut self) -> bool {
        EXCHANGE.with(|exchange| exchange.try_borrow().is_ok_and(|exchange| exchange.unsupported))
    }
}
