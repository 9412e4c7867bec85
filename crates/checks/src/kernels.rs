//! Kernels compiled for the engine, kept for as long as their modules live.

use std::sync::{Arc, Mutex, PoisonError, Weak};

use rustc_hash::FxHashMap;
use warptape_engine::{Isa, Program};
use warptape_findings::Unsupported;
use warptape_ir::{SiteId, ValidModule};
use warptape_launch::Launch;
use warptape_passes::{flatten, optimize};

use crate::race::make_guesses_atomic;
use crate::scene::unsupported;

/// By the module's address, which its weak pointer keeps from being reused, and the kernel's name.
type Cache = FxHashMap<(usize, String), (Weak<ValidModule>, Compiled)>;
type Compiled = Result<Arc<Program>, Box<Unsupported>>;

#[derive(Default)]
pub struct Kernels(Mutex<Cache>);

impl Kernels {
    pub fn get(&self, launch: &Launch) -> Compiled {
        let mut cache = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let key = (Arc::as_ptr(&launch.module).addr(), launch.kernel.clone());
        if let Some((_, compiled)) = cache.get(&key) {
            return compiled.clone();
        }
        cache.retain(|_, (module, _)| module.strong_count() > 0);
        cache.entry(key).or_insert((Arc::downgrade(&launch.module), compile(launch))).1.clone()
    }
}

fn compile(launch: &Launch) -> Compiled {
    let refused = |what: &str, site: Option<SiteId>| {
        Box::new(unsupported(&launch.module.debug, &launch.kernel, what, site))
    };
    let flat =
        flatten(&launch.module, &launch.kernel).map_err(|refusal| refused(&refusal.what, refusal.site))?;
    let optimized = optimize(make_guesses_atomic(flat)).map_err(|refusal| refused(&refusal.what, None))?;
    Program::compile(optimized, Isa::widest()).map(Arc::new).map_err(|gap| refused(&gap.what, None))
}
