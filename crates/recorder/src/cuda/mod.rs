//! Records CUDA on a real GPU. The driver loads this library, and CUPTI calls it as each of the driver's
//! functions is entered and left. The runtime and NVIDIA's libraries are seen by what they ask of the driver.
//!
//! A hook reads its arguments on entry, and gives what to do on exit. Whatever a call frees is forgotten on
//! entry, since another thread may be given the same handle before the exit is seen.

mod code;
mod hooks;
mod launch;
mod memory;
mod objects;
mod pool;
mod routine;
mod snapshot;
mod space;
mod stream;
mod transfer;

use std::cell::Cell;
use std::ffi::c_void;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::{env, panic};

use warptape_calls::{Api, Call, Object, Op, Record, SiteId, cuda};
use warptape_nvidia::cupti::{self, CallData, Cupti};
use warptape_nvidia::{Driver, Handle};

use crate::modules::{self, Module};
use crate::peek::Plain;
use crate::recorder::Recorder;

struct Attached {
    driver: Driver,
    /// By CUPTI's number for the function.
    hooks: Vec<Option<hooks::Hook>>,
}

/// None if attaching has failed.
static ATTACHED: OnceLock<Option<Attached>> = OnceLock::new();

thread_local! {
    /// This thread is in a hook, so its calls are our own.
    static IN_HOOK: Cell<bool> = const { Cell::new(false) };
}

#[unsafe(no_mangle)]
extern "C" fn InitializeInjection() -> i32 {
    _ = panic::catch_unwind(|| {
        let Some(recorder) = Recorder::get() else { return };
        let attempt = || attach().inspect_err(|why| recorder.gap(format!("cannot record CUDA: {why}"))).ok();
        ATTACHED.get_or_init(attempt);
        recorder.queue_calls();
    });
    1
}

fn attach() -> Result<Attached, String> {
    let driver = Driver::open()?;
    let cupti = Cupti::find(driver.version()[0], &neighbours())?;
    let (mut hooks, mut events) = (Vec::new(), vec![(cupti::RESOURCES, cupti::CONTEXT_ENDING)]);
    for (id, hook) in cupti.functions().filter_map(|(id, symbol)| Some((id, hooks::find(symbol)?))) {
        hooks.resize_with(id as usize, || None);
        hooks.push(Some(hook));
        events.push((cupti::CALLS, id));
    }
    cupti.subscribe(callback, &events)?;
    Ok(Attached { driver, hooks })
}

/// Where CUPTI lies in the wheels that this process has loaded libraries from.
fn neighbours() -> Vec<PathBuf> {
    let wheels = |module: &Module| {
        Some(Path::new(&module.path).ancestors().find(|it| it.ends_with("site-packages"))?.join("nvidia"))
    };
    let mut roots: Vec<_> = modules::loaded().iter().filter_map(wheels).collect();
    roots.dedup();
    roots.iter().flat_map(|root| ["cu13/lib", "cuda_cupti/lib"].map(|under| root.join(under))).collect()
}

/// At exit: the tool that the driver loaded in our place, if there is one.
pub fn rival() -> Option<Module> {
    let named = env::var(cupti::INJECTION).ok().filter(|_| ATTACHED.get().is_none())?;
    let is_named = |module: &Module| Path::new(&named).file_name() == Some(module.file_name().as_ref());
    modules::loaded().into_iter().find(|module| is_named(module) && !module.is_own())
}

/// A call between its entry and its exit.
pub struct Visit {
    recorder: &'static Recorder,
    driver: &'static Driver,
    function: &'static str,
    /// The null stream is the thread's own.
    per_thread: bool,
    context: Handle,
    entered: u64,
}

/// It is given the call's result.
type Leave = Box<dyn FnOnce(&Visit, i32)>;

/// Reads the arguments in order. They last as long as the callback.
pub struct Arguments(*const u8);

impl Arguments {
    fn next<T: Plain>(&mut self) -> T {
        let at = self.0.wrapping_add(self.0.align_offset(align_of::<T>()));
        self.0 = at.wrapping_add(size_of::<T>());
        // SAFETY: CUPTI passes a C struct of the arguments, and each hook reads its function's own.
        unsafe { at.cast::<T>().read() }
    }

    fn result(&mut self) -> Outcome {
        Outcome(self.next())
    }
}

/// Where a call puts the handle or the address that it gives.
#[derive(Clone, Copy)]
struct Outcome(*const u64);

impl Outcome {
    /// Only on the exit of a call that has succeeded. It is 0 if the program did not ask for it.
    fn read(self) -> u64 {
        // SAFETY: the driver has just written there.
        if self.0.is_null() { 0 } else { unsafe { self.0.read_unaligned() } }
    }
}

unsafe extern "C" fn callback(_: *mut c_void, domain: u32, id: u32, data: *const c_void) {
    let Some(Some(attached)) = ATTACHED.get() else { return };
    if IN_HOOK.replace(true) {
        return;
    }
    let visit = |recorder: &'static Recorder, function, per_thread, context| {
        _ = recorder.api.set(Api::Cuda);
        recorder.publish_tape();
        Visit {
            recorder,
            driver: &attached.driver,
            function,
            per_thread,
            context,
            entered: recorder.counters.now(),
        }
    };
    let recorder = Recorder::get();
    if let (cupti::RESOURCES, Some(recorder)) = (domain, recorder) {
        // SAFETY: a resource's data starts with its context.
        let context = unsafe { *data.cast::<Handle>() };
        recorder.guard(|| objects::end_context(&visit(recorder, "cuCtxDestroy", false, context)));
    } else if let (cupti::CALLS, Some(hook)) =
        (domain, attached.hooks.get(id as usize).and_then(Option::as_ref))
    {
        // SAFETY: this is the data of that domain. The word that it carries is null, or the box from the entry.
        unsafe {
            let data = &*data.cast::<CallData>();
            if data.is_exit == 0 {
                let entered = recorder.and_then(|recorder| {
                    recorder.guard(|| {
                        let visit = visit(recorder, hook.function, hook.per_thread, data.context);
                        let leave = (hook.enter)(&visit, &mut Arguments(data.arguments));
                        Box::into_raw(Box::new((visit, leave))) as u64
                    })
                });
                *data.carried = entered.unwrap_or(0);
            } else if *data.carried != 0 {
                let (visit, leave) = *Box::from_raw(data.carried.replace(0) as *mut (Visit, Leave));
                recorder.inspect(|recorder| _ = recorder.guard(|| leave(&visit, *data.result)));
            }
        }
    }
    IN_HOOK.set(false);
}

/// A failure is listed by its name alone.
fn on_success(work: impl FnOnce(&Visit) + 'static) -> Leave {
    Box::new(|visit, code| match code {
        0 => work(visit),
        _ => visit.list_failure(code),
    })
}

impl Visit {
    fn lists(&self, function: &str) -> bool {
        self.recorder.lists_cuda(function)
    }

    /// The call as it is to be listed, unless its hook is off. No lock may be held.
    fn call(&self, op: Op) -> Option<Call> {
        let site = self.lists(self.function).then(|| self.recorder.site_for_cuda())?;
        Some(Call { entered: self.entered, ..self.recorder.call(self.function, site, op) })
    }

    fn conclude(&self, mut call: Call, code: i32, created: Option<(Object, u64)>) {
        call.created.extend(created);
        (call.status, call.returned) = (cuda::status(&call.function, code), self.recorder.counters.now());
        self.recorder.emit(&Record::Call(call));
    }

    /// Lists the call, which has succeeded. No lock may be held.
    fn list(&self, op: Op, created: Option<(Object, u64)>) {
        self.call(op).into_iter().for_each(|call| self.conclude(call, 0, created));
    }

    fn list_failure(&self, code: i32) {
        let call = (code != cuda::NOT_READY).then(|| self.call(Op::Other { objects: Vec::new() }));
        call.flatten().into_iter().for_each(|call| self.conclude(call, code, None));
    }

    /// Lists what the program has without asking for it. Locks may be held.
    fn list_implicit(&self, function: &'static str, op: Op, created: Option<(Object, u64)>) {
        if self.lists(function) {
            self.conclude(self.recorder.call(function, SiteId::UNKNOWN, op), 0, created);
        }
    }
}
