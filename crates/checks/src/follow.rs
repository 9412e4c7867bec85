//! Runs a launch to learn who wrote some bytes, and which of its inputs it read.

use std::collections::HashMap;
use std::ops::Range;

use warptape_engine::{Item, Observer, Pace, Region, Setup, Stop, Touch};
use warptape_findings::{Location, WorkItem};
use warptape_ir::SiteId;
use warptape_launch::LaunchState;

use crate::kernels::Kernel;
use crate::rehearsal::begin;
use crate::scene::{Scene, locations};

/// What to follow, by allocation.
#[derive(Clone, Debug, Default)]
pub struct Leads {
    pub written: Option<(usize, Range<usize>)>,
    pub read: Vec<usize>,
}

#[derive(Debug, Default)]
pub struct Followed {
    /// The last write to the bytes, in the emulator's schedule.
    pub writer: Option<Writer>,
    /// A byte for each byte: 1 if it was read before anything wrote it, and else 0.
    pub read: HashMap<usize, Vec<u8>>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Writer {
    /// Its line, then those of the calls that led there.
    pub locations: Vec<Location>,
    pub work_item: WorkItem,
    /// `work-item 7 of group 0`
    pub who: String,
    /// All the writes to the bytes, and whether another work-item made any.
    pub writes: u64,
    pub is_shared: bool,
}

const READ_FIRST: u8 = 1;
const WRITTEN_FIRST: u8 = 2;

struct Follower {
    written: Option<(usize, Range<usize>)>,
    last: Option<(Item, SiteId)>,
    writes: u64,
    is_shared: bool,
    fates: HashMap<usize, Vec<u8>>,
}

impl Follower {
    fn is_wanted(&self, allocation: usize, from: usize, to: usize) -> bool {
        self.written
            .as_ref()
            .is_some_and(|(own, range)| *own == allocation && from < range.end && range.start < to)
    }
}

impl Observer for Follower {
    fn watches(&mut self, region: Region, from: usize, to: usize) -> bool {
        matches!(region, Region::Allocation(it) if self.is_wanted(it, from, to) || self.fates.contains_key(&it))
    }

    fn access(&mut self, touch: &Touch) {
        let Region::Allocation(allocation) = touch.region else { return };
        let range = touch.offset..touch.offset + touch.old.len();
        if touch.new.is_some() && self.is_wanted(allocation, range.start, range.end) {
            self.is_shared |= self.last.is_some_and(|last| last.0 != touch.item);
            (self.last, self.writes) = (Some((touch.item, touch.site)), self.writes + 1);
        }
        let reads =
            touch.new.is_none() || touch.atomic.is_some_and(|it| it.op != warptape_ir::AtomicOp::Store);
        for fate in self.fates.get_mut(&allocation).and_then(|all| all.get_mut(range)).into_iter().flatten() {
            if *fate == 0 {
                *fate = if reads { READ_FIRST } else { WRITTEN_FIRST };
            }
        }
    }
}

/// Or why the launch did not run to its end.
pub fn follow(
    kernel: &Kernel,
    state: &mut LaunchState,
    leads: Leads,
    pace: Pace,
) -> Result<Followed, String> {
    let LaunchState { launch, memory } = state;
    let variant = kernel.variant(launch, None).map_err(|gap| gap.message)?;
    let mut run = begin(&variant.program, launch, memory, Setup::default()).map_err(|gap| gap.message)?;
    let fates = leads.read.iter().map(|&it| (it, vec![0; memory[it].bytes.len()])).collect();
    let mut follower = Follower { written: leads.written, last: None, writes: 0, is_shared: false, fates };
    match run.observe(memory, pace, &mut follower) {
        Stop::Finished => {}
        Stop::Unsupported(gap) => return Err(format!("cannot emulate {}", gap.what)),
        Stop::Deadlock => return Err("it deadlocks on the emulator".into()),
        _ => return Err("it did not run to its end".into()),
    }
    let Follower { last, writes, is_shared, fates: mut read, .. } = follower;
    let scene = Scene { launch, module: variant.program.module(), run: &run };
    let writer = last.map(|(item, site)| Writer {
        locations: locations(&scene.module.debug, site).collect(),
        work_item: scene.work_item(item),
        who: format!("{} of {}", scene.who(item), scene.group(item)),
        writes,
        is_shared,
    });
    read.values_mut().flatten().for_each(|fate| *fate &= READ_FIRST);
    Ok(Followed { writer, read })
}
