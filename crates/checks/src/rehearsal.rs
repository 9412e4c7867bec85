//! Runs a launch again to learn more about it, on a copy of what it may write. Nothing that such a run
//! prints or writes is kept.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use warptape_engine::{Fuel, Pace, Program, Rewind, Run, Setup, Stop, Undefined};
use warptape_findings::Unsupported;
use warptape_launch::{Allocation, Definedness, Held, Launch};
use warptape_passes::Probe;

use crate::kernels::{Kernel, Variant};
use crate::scene::{Scene, unsupported};

/// Where the launch's input is lost, a kernel may loop for ever on its own output. So a run is given up
/// after this many steps in which no group has ended; they take under a second.
const PATIENCE: Fuel = Fuel(1 << 22);

pub struct Stage<'a> {
    pub launch: &'a Launch,
    pub kernel: &'a Kernel,
    pub seed: u64,
    pace: Pace<'a>,
    pub memory: Vec<Allocation<'a>>,
    /// What the launch left in each allocation that it may write.
    pub results: Vec<Option<&'a [u8]>>,
    /// Whether `memory` is what the launch started from. If not, it is what the launch left.
    pub is_exact: bool,
}

/// A run that has stopped, and the variant of the kernel that made it.
pub struct Rehearsal<'a> {
    launch: &'a Launch,
    pub variant: Arc<Variant>,
    pub run: Run,
}

/// Why a check could not be made.
pub type Gap = Box<Unsupported>;

impl Rehearsal<'_> {
    pub fn scene(&self) -> Scene<'_> {
        Scene { launch: self.launch, module: self.variant.program.module(), run: &self.run }
    }
}

/// The start of a run.
pub fn begin(
    program: &Arc<Program>,
    launch: &Launch,
    memory: &[Allocation],
    setup: Setup,
) -> Result<Run, Gap> {
    Run::new(program.clone(), launch, memory, setup)
        .map_err(|gap| Box::new(unsupported(&program.module().debug, &launch.kernel, &gap.what, gap.site)))
}

/// What another run uses for an allocation of `run`: the same bytes if it cannot write them. Otherwise a copy, and
/// then the real ones are given too.
pub fn stand_in<'a>(
    run: &Run,
    index: usize,
    allocation: &'a mut Allocation,
) -> (Allocation<'a>, Option<&'a [u8]>) {
    let (address, real) = (allocation.address, &mut *allocation.bytes);
    let defined = Held::Owned(Box::new(Definedness::defined(real.len())));
    if run.written(index).is_empty() {
        (Allocation { address, bytes: Held::Borrowed(real), defined }, None)
    } else {
        (Allocation { address, bytes: Held::Owned((*real).into()), defined }, Some(&*real))
    }
}

impl<'a> Stage<'a> {
    /// `scene` is the launch's real run, which left `memory`.
    pub fn new(
        scene: &Scene<'a>,
        kernel: &'a Kernel,
        memory: &'a mut [Allocation],
        rewind: Option<&Rewind>,
        (seed, pace): (u64, Pace<'a>),
    ) -> Self {
        /// Progress has been shown once.
        static UNWATCHED: AtomicU64 = AtomicU64::new(0);
        let copy = |(index, allocation)| stand_in(scene.run, index, allocation);
        let (mut memory, results): (Vec<_>, _) = memory.iter_mut().enumerate().map(copy).unzip();
        rewind.inspect(|rewind| rewind.restore(&mut memory));
        let pace = Pace { groups_done: &UNWATCHED, ..pace };
        Self { launch: scene.launch, kernel, seed, pace, memory, results, is_exact: rewind.is_some() }
    }

    pub fn pace(&self) -> Pace<'a> {
        self.pace
    }

    /// Runs the kernel under a probe, in the launch's own schedule.
    pub fn probe(&mut self, probe: Probe) -> Result<Rehearsal<'a>, Gap> {
        let variant = self.kernel.variant(self.launch, Some(probe))?;
        let undefined = if probe == Probe::NanScreen { Undefined::Ignore } else { Undefined::Track };
        let setup = Setup { seed: self.seed, undefined, rewinds: true, ..Setup::default() };
        let mut run = begin(&variant.program, self.launch, &self.memory, setup)?;
        if self.is_exact {
            run.finish(&mut self.memory, self.pace).1.restore(&mut self.memory);
        } else {
            let mut done = 0;
            while run.advance(&mut self.memory, PATIENCE, None) == Stop::OutOfFuel
                && std::mem::replace(&mut done, run.groups_done()) < done
                && !self.pace.interrupt.load(Relaxed)
            {}
        }
        Ok(Rehearsal { launch: self.launch, variant, run })
    }
}
