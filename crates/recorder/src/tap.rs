//! This side of [`warptape_tape::tap`].

use warptape_calls::{Api, Call, LaunchId, Op, Record, SiteId};
use warptape_tape::tap::{Find, Series, Tap};
use warptape_tape::{Entry, Omission, Writer};

use crate::recorder::Recorder;

#[unsafe(no_mangle)]
fn warptape_tap() -> Option<&'static dyn Tap> {
    let recorder = Recorder::get()?;
    _ = recorder.api.set(Api::Cuda);
    Some(recorder)
}

const _: Find = warptape_tap;

impl Tap for Recorder {
    fn next(&self, series: Series) -> u64 {
        self.counters.next(series)
    }

    fn now(&self) -> u64 {
        self.counters.now()
    }

    fn lists(&self, function: &str) -> bool {
        self.lists_cuda(function)
    }

    fn site(&self, interrupted: Option<usize>) -> SiteId {
        self.guard(|| self.site_at(interrupted)).unwrap_or_default()
    }

    fn call(&self, function: &'static str, site: SiteId, op: Op) -> Call {
        self.publish_tape();
        Recorder::call(self, function, site, op)
    }

    fn enter(&self, call: &Call) {
        self.guard(|| Recorder::enter(self, call));
    }

    fn emit(&self, record: &Record) {
        self.guard(|| Recorder::emit(self, record));
    }

    fn write(&self, entry: &Entry) {
        self.guard(|| Recorder::write(self, entry));
    }

    fn store(&self) -> Option<&Writer> {
        Recorder::store(self)
    }

    fn store_for(&self, kernel: &str, launch: LaunchId) -> Option<Result<&Writer, Omission>> {
        self.has_tape().then(|| Recorder::store_for(self, kernel, launch))
    }
}
