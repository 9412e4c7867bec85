//! The debugger's state: a launch, a position in it, and what the user has set.
//!
//! The position is only a name. The timeline is moved there when something is to be read, so a request that fails
//! or is interrupted changes nothing, however far it has run.

use std::sync::Arc;
use std::time::Duration;

use warptape_calls::BufferId;
use warptape_checks::{Control, Options};
use warptape_engine::Item;
use warptape_findings::{Finding, Terms};
use warptape_ir::SiteId;
use warptape_launch::LaunchState;
use warptape_report::id;

use crate::error::{Error, Result, refuse};
use crate::expression::{Reader, Scope, Snapshot};
use crate::kernel::Kernel;
use crate::moment::{Crew, Mark};
use crate::points::{Point, Trigger};
use crate::reel::{Loaded, Reel};
use crate::strand::{State, Strand};
use crate::timeline::Timeline;

/// How far a work-item is shown ahead of its stamp, so that it stands at the start of an instruction.
const MAX_SETTLING_STEPS: usize = 4096;

pub struct Debugger {
    pub(crate) reel: Option<Reel>,
    pub(crate) control: Arc<Control>,
    pub(crate) take: Take,
    pub(crate) position: Position,
    /// It has not moved since the launch was opened, so a breakpoint here is still ahead.
    pub(crate) is_fresh: bool,
    pub(crate) points: Vec<Point>,
    pub(crate) points_made: u32,
    pub(crate) history: Vec<Option<Arc<Snapshot>>>,
    pub(crate) findings: Option<Vec<Finding>>,
    /// The finding that was last gone to, and whether that was to its other side.
    pub(crate) finding: Option<(usize, bool)>,
    /// Where the entries of the last `origin` lead.
    pub(crate) origins: Vec<Option<Position>>,
    /// The bytes of the launch's output that have been shown.
    pub(crate) shown: usize,
    /// Something could not be emulated.
    pub is_incomplete: bool,
}

/// One launch, ready to be moved in.
pub(crate) struct Take {
    pub number: u64,
    pub timeline: Timeline,
    pub regions: Vec<(BufferId, Option<u64>)>,
}

/// A mark in a launch, and who is looked at. They are ordered by time.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Position {
    pub(crate) launch: u64,
    pub(crate) mark: Mark,
    pub(crate) item: Item,
    /// From the innermost.
    pub(crate) frame: usize,
}

/// What a work-item is doing at a mark.
pub(crate) enum Standing {
    NotStarted,
    Running(Strand),
    Ended,
    /// At this site.
    Lost(SiteId),
}

/// What can be asked of a work-item at a mark.
pub(crate) struct Sight<'a> {
    pub reader: Reader<'a>,
    pub scope: Scope<'a>,
}

impl Take {
    pub fn new(
        number: u64,
        Loaded { state, regions }: Loaded,
        options: Options,
        control: &Arc<Control>,
    ) -> Result<Self> {
        let kernel = Kernel::new(state.launch, &state.memory, options.seed)?;
        let threads = match options.threads {
            0 => std::thread::available_parallelism().map_or(1, usize::from),
            threads => threads,
        };
        Ok(Self { number, timeline: Timeline::new(kernel, state.memory, threads, control.clone()), regions })
    }
}

impl Debugger {
    /// It stands at the first line of the first work-item. Setting `control`'s flag interrupts what it is doing;
    /// whoever sets it clears it.
    pub fn open(reel: Reel, control: Arc<Control>) -> Result<Self> {
        let number = reel.first_launch()?;
        let take = Take::new(number, reel.load(number)?, reel.options, &control)?;
        Self::new(Some(reel), take, control)
    }

    /// A launch without a tape has no findings and no model.
    pub fn of_launch(state: LaunchState<'static>, options: Options, control: Arc<Control>) -> Result<Self> {
        Self::new(None, Take::new(1, Loaded { state, regions: Vec::new() }, options, &control)?, control)
    }

    fn new(reel: Option<Reel>, mut take: Take, control: Arc<Control>) -> Result<Self> {
        let position = take.start()?;
        let (points, history, origins) = Default::default();
        let (findings, finding, is_incomplete) = (None, None, false);
        Ok(Self {
            reel,
            control,
            take,
            position,
            is_fresh: true,
            points,
            points_made: 0,
            history,
            findings,
            finding,
            origins,
            shown: 0,
            is_incomplete,
        })
    }

    /// Takes checkpoints this often, in place of its own choice. It changes no state that can be seen.
    pub fn space_checkpoints(&mut self, spacing: Duration) {
        self.take.timeline.spacing = spacing;
    }

    pub fn position(&self) -> Position {
        self.position.clone()
    }

    pub fn launch(&self) -> u64 {
        self.take.number
    }

    pub fn kernel_name(&self) -> &str {
        &self.kernel().launch.kernel
    }

    pub fn terms(&self) -> &'static Terms {
        self.kernel().terms()
    }

    /// The global id of the work-item in focus, with an entry for each dimension.
    pub fn thread(&self) -> Vec<u64> {
        self.kernel().id(self.position.item)
    }

    pub(crate) fn kernel(&self) -> &Arc<Kernel> {
        &self.take.timeline.kernel
    }

    pub(crate) fn reel(&self) -> Result<&Reel> {
        self.reel.as_ref().map_or_else(|| refuse!("this launch has no tape"), Ok)
    }

    pub(crate) fn load(&self, number: u64) -> Result<Take> {
        Take::new(number, self.reel()?.load(number)?, self.reel()?.options, &self.control)
    }

    /// Makes a position the present one. `take` is its launch, if that is another and has been loaded.
    pub(crate) fn arrive(&mut self, position: Position, take: Option<Take>) -> Result<()> {
        if position.launch != self.take.number {
            self.take = take.map_or_else(|| self.load(position.launch), Ok)?;
            self.history.fill(None);
            self.points.retain(|point| matches!(point.trigger, Trigger::Break(..)));
            let scope = Scope { kernel: &self.take.timeline.kernel, standing: None, history: &[] };
            self.points.iter_mut().for_each(|point| _ = point.resolve(scope));
            self.shown = 0;
        }
        (self.position, self.is_fresh) = (position, false);
        Ok(())
    }

    /// Asks something at another position of this launch, and comes back.
    pub(crate) fn within<T>(&mut self, position: &Position, ask: impl FnOnce(&mut Self) -> T) -> T {
        let present = std::mem::replace(&mut self.position, position.clone());
        let answer = ask(self);
        self.position = present;
        answer
    }

    pub(crate) fn standing(&mut self) -> Result<Standing> {
        self.take.standing(&self.position.mark, self.position.item)
    }

    /// The work-item in focus, or why it has no line and no variables.
    pub(crate) fn running(&mut self) -> Result<Strand> {
        let standing = self.standing()?;
        self.kernel().running(self.position.item, standing)
    }

    /// Calls `look` with what the work-item in focus sees from the selected frame.
    pub(crate) fn look<T>(&mut self, look: impl FnOnce(&Sight) -> Result<T>) -> Result<T> {
        let standing = self.standing()?;
        look(&self.sight(self.position.item, standing.strand(), self.position.frame))
    }

    /// The timeline has to stand at the position.
    pub(crate) fn sight<'a>(&'a self, item: Item, strand: Option<&'a Strand>, frame: usize) -> Sight<'a> {
        let scene = self.take.timeline.scene();
        let standing = strand.map(|strand| {
            let sites = scene.kernel.frames(strand);
            (strand.at, sites[frame.min(sites.len() - 1)])
        });
        Sight {
            reader: Reader { scene, item, strand },
            scope: Scope { kernel: scene.kernel, standing, history: &self.history },
        }
    }
}

impl Standing {
    pub fn strand(&self) -> Option<&Strand> {
        if let Self::Running(strand) = self { Some(strand) } else { None }
    }
}

impl Take {
    /// Moves the timeline to a mark.
    pub fn standing(&mut self, mark: &Mark, item: Item) -> Result<Standing> {
        let timeline = &mut self.timeline;
        let turn = timeline.kernel.plain.turn_of(item.group);
        timeline.seek(mark, &Crew::of((turn == mark.epoch).then_some(item)))?;
        if timeline.now.team(item.group).is_some() {
            timeline.seek(mark, &Crew::of([item]))?;
        }
        Ok(match timeline.now.strand(item) {
            Some(strand) => settle(&timeline.kernel, strand, mark, timeline.now.halt().is_some()),
            None if turn < mark.epoch => Standing::Ended,
            None => Standing::NotStarted,
        })
    }
}

/// How a work-item is shown. One that the mark is not about may stand within what the source does not spell out,
/// and where the launch halts, all go as far as they can.
pub(crate) fn settle(kernel: &Kernel, strand: &Strand, mark: &Mark, is_halted: bool) -> Standing {
    match strand.state {
        State::Ended => return Standing::Ended,
        State::Lost => return Standing::Lost(kernel.steps[strand.at].site),
        State::Ready | State::Waiting(_) => {}
    }
    let mut strand = strand.clone();
    for _ in 0..if strand.stamp == mark.stamp { 0 } else { MAX_SETTLING_STEPS } {
        let step = &kernel.steps[strand.at];
        if strand.state != State::Ready || step.opens && step.line.is_some() && !is_halted {
            break;
        }
        strand.step(kernel);
    }
    Standing::Running(strand)
}

impl Kernel {
    pub fn id(&self, item: Item) -> Vec<u64> {
        let geometry = &self.launch.geometry;
        geometry.global_id(item.group, item.index)[..geometry.dimensions as usize].into()
    }

    /// How many groups the batches before a turn have.
    pub fn groups_before(&self, turn: u64) -> u64 {
        let (all, batches) = (self.launch.geometry.group_count(), self.plain.batches());
        if turn == 0 || turn >= batches {
            return if turn == 0 { 0 } else { all };
        }
        if let members @ 2.. = self.launch.clusters().members() {
            return turn * u64::from(members);
        }
        // Batches run through the groups in a circle, one way or the other.
        let start = |turn| self.plain.first_of(turn).group;
        let (from, to) = if self.plain.setup().seed % 2 == 1 {
            (start(turn - 1), start(batches - 1))
        } else {
            (start(0), start(turn))
        };
        (to + all - from) % all
    }

    /// `work-item 7`
    pub fn who(&self, item: Item) -> String {
        format!("{} {}", self.terms().item, id(&self.id(item)))
    }

    /// `group 3`
    pub fn group(&self, item: Item) -> String {
        let geometry = &self.launch.geometry;
        format!(
            "{} {}",
            self.terms().group,
            id(&geometry.group_id(item.group)[..geometry.dimensions as usize])
        )
    }

    /// The work-item with a global id, whose missing entries are the first that there are.
    pub fn item(&self, global: &[u64]) -> Result<Item> {
        let geometry = &self.launch.geometry;
        let place = |d: usize| {
            global
                .get(d)
                .map_or(Some(0), |id| id.checked_sub(geometry.offset[d]))
                .filter(|&it| it < geometry.global[d])
        };
        let ([Some(x), Some(y), Some(z)], 1..=3) = ([0, 1, 2].map(place), global.len()) else {
            let last = Item { group: geometry.group_count() - 1, index: geometry.group_size() - 1 };
            let [first, last] = [Item { group: 0, index: 0 }, last].map(|item| id(&self.id(item)));
            return refuse!(
                "there is no {} {}: global ids run from {first} to {last}",
                self.terms().item,
                id(global)
            );
        };
        let ([a, b, c], [columns, rows, _]) = (geometry.local.map(u64::from), geometry.groups());
        Ok(Item {
            group: (z / c * rows + y / b) * columns + x / a,
            index: ((z % c * b + y % b) * a + x % a) as u32,
        })
    }

    pub(crate) fn running(&self, item: Item, standing: Standing) -> Result<Strand> {
        let who = self.who(item);
        match standing {
            Standing::Running(strand) => Ok(strand),
            Standing::NotStarted => refuse!("{who} has not started"),
            Standing::Ended => refuse!("{who} has ended; `reverse-step` goes back into it"),
            Standing::Lost(site) => Err(Error::Incomplete(format!(
                "{who} cannot be followed past {}: what it does there depends on undefined values or on private addresses",
                self.place(site)
            ))),
        }
    }
}
