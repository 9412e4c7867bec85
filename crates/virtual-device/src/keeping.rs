//! Saves the launches in which something is found for the first time, so that the debugger can open them. They go
//! to the relay's directory, from where the command takes them. A launch that cannot be saved is simply missing.

use std::fs::{self, File};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex, Weak};

use warptape_checks::Emulator;
use warptape_ir::ValidModule;
use warptape_launch::{Allocation, Launch};
use warptape_opencl_c::Binary;
use warptape_relay::Relay;
use warptape_relay::fork::PerProcess;
use warptape_tape::recording::{SAVE_SECTION, saved_launch};

use crate::host;

/// What even the smallest launch counts as, so that there are not too many.
const LEAST_BYTES: u64 = 1 << 20;

type Sources = Vec<(Weak<ValidModule>, Arc<Binary>)>;

static SOURCES: PerProcess<Mutex<Sources>> = PerProcess::new();

/// Notes what an OpenCL module was built from, for as long as it lives.
pub fn remember(module: &Arc<ValidModule>, binary: &Arc<Binary>) {
    let mut sources = host::lock(SOURCES.get_or_init(Mutex::default));
    sources.retain(|(known, _)| known.strong_count() > 0 && !std::ptr::eq(known.as_ptr(), &**module));
    sources.push((Arc::downgrade(module), binary.clone()));
}

/// Has the emulator give back the inputs of the launches that are to be saved.
pub fn arrange(emulator: Emulator, relay: Option<&'static Relay>) -> Emulator {
    let Some((relay, limit)) = relay.and_then(|relay| Some((relay, relay.section::<u64>(SAVE_SECTION)?)))
    else {
        return emulator;
    };
    let room = AtomicU64::new(limit.max(LEAST_BYTES));
    emulator.keeping(move |findings, bytes| {
        findings.iter().any(|finding| finding.work_item.is_some() && relay.is_new(finding))
            && bytes <= limit
            && room.fetch_update(Relaxed, Relaxed, |room| room.checked_sub(bytes.max(LEAST_BYTES))).is_ok()
    })
}

pub fn save(relay: &Relay, launch: &Launch, inputs: &[Allocation], number: u64) {
    let sources = host::lock(SOURCES.get_or_init(Mutex::default));
    let binary =
        sources.iter().find(|it| std::ptr::eq(it.0.as_ptr(), &*launch.module)).map(|it| it.1.clone());
    drop(sources);
    let (path, units) =
        (relay.directory().join(saved_launch(number)), binary.as_ref().map_or(&[][..], |it| &it.units));
    // A process that is killed meanwhile leaves nothing under the real name.
    let draft = path.with_extension(std::process::id().to_string());
    if File::create_new(&draft)
        .is_ok_and(|file| warptape_replay::snapshot(launch, inputs, units, number, file).is_ok())
    {
        _ = fs::rename(draft, path);
    }
}
