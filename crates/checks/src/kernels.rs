//! Kernels compiled for the engine, in the variants that the checks ask for, and kept for as long as their
//! modules live.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex, PoisonError, Weak};

use rustc_hash::FxHashMap;
use warptape_engine::{Isa, Program};
use warptape_findings::Unsupported;
use warptape_ir::{SiteId, ValidModule};
use warptape_launch::{Allocation, Launch};
use warptape_passes::{Instrumented, Maker, Probe, flatten, instrument, optimize};

use crate::race::make_idioms_atomic;
use crate::scene::unsupported;

/// A journal of this size costs less than compiling the kernel, so a first launch keeps one.
const CHEAP_JOURNAL_BYTES: usize = 4 << 20;

/// By the module's address, which its weak pointer keeps from being reused, and the kernel's name.
type Cache = FxHashMap<(usize, String), (Weak<ValidModule>, Arc<Kernel>)>;
type Compiled = Result<Arc<Variant>, Box<Unsupported>>;

#[derive(Default)]
pub struct Kernels(Mutex<Cache>);

/// What is remembered here decides how a launch gets its answers.
#[derive(Default)]
pub struct Kernel {
    variants: Mutex<FxHashMap<Option<Probe>, Compiled>>,
    /// It reads undefined bits, so a run on trust would be wasted.
    pub needs_tracking: AtomicBool,
    /// It has overwritten what was needed to explain a finding.
    pub needs_rewind: AtomicBool,
    has_run: AtomicBool,
}

/// All variants of a kernel have the same sites, and give the same bytes.
pub struct Variant {
    pub program: Arc<Program>,
    pub probe: Option<Probe>,
    pub makers: Vec<Maker>,
}

impl Kernels {
    pub fn get(&self, launch: &Launch) -> Arc<Kernel> {
        let mut cache = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let key = (Arc::as_ptr(&launch.module).addr(), launch.kernel.clone());
        if let Some((_, kernel)) = cache.get(&key) {
            return kernel.clone();
        }
        cache.retain(|_, (module, _)| module.strong_count() > 0);
        cache.entry(key).or_insert((Arc::downgrade(&launch.module), Arc::default())).1.clone()
    }
}

impl Kernel {
    /// Whether a launch should keep what it overwrites, though no check asks for that.
    pub fn wants_rewind(&self, memory: &[Allocation]) -> bool {
        let is_small = || memory.iter().map(|held| held.bytes.len()).sum::<usize>() <= CHEAP_JOURNAL_BYTES;
        !self.has_run.swap(true, Relaxed) && is_small() || self.needs_rewind.load(Relaxed)
    }

    /// Where trust would not do, [`Probe::Trusting`] gives the variant that tracks.
    pub fn variant(&self, launch: &Launch, mut probe: Option<Probe>) -> Compiled {
        let mut variants = self.variants.lock().unwrap_or_else(PoisonError::into_inner);
        loop {
            if probe == Some(Probe::Trusting) && self.needs_tracking.load(Relaxed) {
                probe = Some(Probe::Tracking);
            }
            if let Some(compiled) = variants.get(&probe) {
                return compiled.clone();
            }
            match compile(launch, probe).transpose() {
                Some(compiled) => _ = variants.insert(probe, compiled),
                None => self.needs_tracking.store(true, Relaxed),
            }
        }
    }
}

/// Nothing, if the probe is one that trusts, and cannot.
fn compile(launch: &Launch, probe: Option<Probe>) -> Result<Option<Arc<Variant>>, Box<Unsupported>> {
    let refused = |what: &str, site: Option<SiteId>| {
        Box::new(unsupported(&launch.module.debug, &launch.kernel, what, site))
    };
    let flat =
        flatten(&launch.module, &launch.kernel).map_err(|refusal| refused(&refusal.what, refusal.site))?;
    let flat = make_idioms_atomic(flat);
    let prepared = match probe {
        Some(probe) => instrument(flat, probe),
        None => optimize(flat).map(|module| Instrumented { module, misses_reads: false, makers: Vec::new() }),
    };
    let Instrumented { module, misses_reads, makers } =
        prepared.map_err(|refusal| refused(&refusal.what, None))?;
    if misses_reads {
        return Ok(None);
    }
    let program = Program::compile(module, Isa::widest()).map_err(|gap| refused(&gap.what, None))?;
    Ok(Some(Arc::new(Variant { program: Arc::new(program), probe, makers })))
}
