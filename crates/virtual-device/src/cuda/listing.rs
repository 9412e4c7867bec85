//! Lists calls in the recorder's stream, if there is a recorder. A call that fails before it has been
//! described is listed all the same, by its name.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use warptape_calls::{Call, DeviceId, Family, Object, Op, ProcessId, Record, SiteId, Status, cuda};
use warptape_tape::tap::{Series, Tap};

use super::{Device, Result, STARTED, properties};
use crate::host;

#[derive(Default)]
pub struct Listing {
    pub function: &'static str,
    /// The null stream is the thread's own.
    pub per_thread: bool,
    pub site: SiteId,
    pub drops_status: bool,
    pub tap: Option<&'static dyn Tap>,
    is_listed: bool,
    has_failed: bool,
}

impl Listing {
    /// No lock may be held.
    pub fn begin(function: &'static str, per_thread: bool) -> Self {
        let tap = STARTED.get().and_then(|_| host::recorder::tap());
        let is_listed = tap.is_some_and(|tap| tap.lists(function));
        // A graph's node is later listed at the call that made it.
        let is_query = cuda::family(function) == Family::Query && !function.contains("Node");
        let wants_site = is_listed && !is_query && !function.starts_with("__");
        let site = tap.filter(|_| wants_site).map(|tap| tap.site(None)).unwrap_or_default();
        host::recorder::exchange(|exchange| exchange.unsupported = false);
        Self { function, per_thread, site, tap, is_listed, ..Self::default() }
    }

    /// No lock may be held.
    pub fn end(self, code: i32) {
        if let Some(tap) = self.tap.filter(|_| code != 0 && self.is_listed && !self.has_failed) {
            let site = if self.site == SiteId::UNKNOWN { tap.site(None) } else { self.site };
            let call = tap.call(self.function, site, Op::Other { objects: Vec::new() });
            let status = cuda::status(self.function, code);
            tap.emit(&Record::Call(Call { status, status_given: !self.drops_status, ..call }));
        }
    }

    /// The recorder, if it lists this call.
    pub fn listener(&self) -> Option<&'static dyn Tap> {
        self.tap.filter(|_| self.is_listed)
    }

    pub fn number(&self, series: Series) -> u64 {
        static OWN: [AtomicU64; Series::Launch as usize + 1] = [const { AtomicU64::new(0) }; _];
        self.tap.map_or_else(|| OWN[series as usize].fetch_add(1, Relaxed) + 1, |tap| tap.next(series))
    }

    /// The device's number, which is listed when it is first asked for.
    pub fn device(&self) -> DeviceId {
        static ID: OnceLock<DeviceId> = OnceLock::new();
        *ID.get_or_init(|| {
            let id = DeviceId(self.number(Series::Device));
            let device = warptape_calls::Device {
                id,
                name: properties::NAME.into(),
                platform: "warptape".into(),
                version: format!("CUDA {}.0", properties::VERSION / 1000),
                driver: env!("CARGO_PKG_VERSION").into(),
            };
            self.tap.inspect(|tap| tap.emit(&Record::Device(device)));
            id
        })
    }
}

impl Device {
    /// Lists `op` with the outcome of `work`, which completes the record.
    pub(super) fn listed<T>(
        &mut self,
        op: Op,
        work: impl FnOnce(&mut Self, &mut Call) -> Result<T>,
    ) -> Result<T> {
        let (Listing { function, site, drops_status, .. }, tap) = (&self.call, self.call.listener());
        let mut call = match tap {
            Some(tap) => Call { status_given: !drops_status, ..tap.call(function, *site, op) },
            None => Call {
                function: (*function).into(),
                process: ProcessId::UNKNOWN,
                thread: 0,
                site: *site,
                entered: 0,
                returned: 0,
                status: Status::Unfinished,
                status_given: true,
                op,
                created: Vec::new(),
            },
        };
        tap.inspect(|tap| tap.enter(&call));
        let result = work(self, &mut call);
        self.call.has_failed |= result.is_err();
        if let Some(tap) = tap {
            call.status = cuda::status(&call.function, result.as_ref().err().copied().unwrap_or(0));
            call.returned = tap.now();
            tap.emit(&Record::Call(call));
        }
        result
    }

    /// Lists what has succeeded, with the handle of what it created.
    pub(super) fn list(&mut self, op: Op, created: Option<(Object, u64)>) {
        _ = self.listed(op, |_, call| {
            call.created.extend(created);
            Ok(())
        });
    }

    /// Lists a failure, and gives it.
    pub(super) fn fail<T>(&mut self, op: Op, error: i32) -> Result<T> {
        self.listed(op, |_, _| Err(error))
    }

    /// What `work` lists is put down to a function that the program did not call.
    pub(super) fn implicitly<T>(&mut self, function: &'static str, work: impl FnOnce(&mut Self) -> T) -> T {
        let (tap, per_thread) = (self.call.tap, self.call.per_thread);
        let is_listed = tap.is_some_and(|tap| tap.lists(function));
        let own = Listing { function, tap, is_listed, per_thread, ..Listing::default() };
        let outer = std::mem::replace(&mut self.call, own);
        let result = work(self);
        self.call = outer;
        result
    }
}
