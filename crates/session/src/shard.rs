//! Splits a check among machines, which do not talk to each other.
//!
//! A shard is a run of neighbouring launches. Each starts from recorded bytes, so all that it needs of the
//! earlier ones is which bytes they left undefined. Walking the calls backwards finds the launches whose writes
//! can reach its buffers, directly or through copies, before the host overwrites them.

use std::collections::{HashMap, HashSet};
use std::str::FromStr;

use warptape_calls::{Action, Backing, BufferId, Consumer, LaunchId, Op, Place, Record, Span};
use warptape_checks::Options;
use warptape_findings::{Check, Checks};
use warptape_replay::{Halt, Programs};
use warptape_tape::Catalog;

/// Part `index` of `count`, from 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shard {
    pub(crate) index: u32,
    count: u32,
}

impl Shard {
    pub fn new(index: u32, count: u32) -> Result<Self, String> {
        let exists = (1..=count).contains(&index).then_some(Self { index, count });
        exists.ok_or_else(|| format!("there is no shard {index} of {count}: they are numbered from 1"))
    }

    /// About how many of a tape's launches it has.
    pub fn share_of(self, launches: u64) -> u64 {
        launches.div_ceil(self.count.into())
    }
}

impl FromStr for Shard {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let numbers =
            text.split_once('/').and_then(|(k, n)| k.trim().parse().ok().zip(n.trim().parse().ok()));
        let (index, count) = numbers.ok_or("a shard is written K/N, such as 2/8")?;
        Self::new(index, count)
    }
}

pub enum Role {
    Own,
    /// What it leaves undefined matters to one of ours.
    Needed,
    Foreign,
}

/// A shard of one tape.
pub struct Part {
    shard: Shard,
    /// Its first launch, and the next shard's; none where no launch with memory is left.
    bounds: [Option<LaunchId>; 2],
    needed: HashSet<LaunchId>,
    tape: String,
}

impl Part {
    pub fn of(
        shard: Shard,
        catalog: &Catalog,
        programs: &mut Programs,
        checks: Checks,
    ) -> Result<Self, Halt> {
        let kept = catalog.kept().count() as u64;
        let start = |index: u32| match index {
            0 => Some(LaunchId(0)),
            _ if kept == 0 => None,
            _ => catalog.kept().nth((kept * u64::from(index)).div_ceil(shard.count.into()) as usize),
        };
        let bounds = [shard.index - 1, shard.index].map(start);
        let mut part = Self { shard, bounds, needed: HashSet::new(), tape: catalog.tape().fingerprint()? };
        if checks.has(Check::Uninit) {
            part.find_needed(catalog, programs)?;
        }
        Ok(part)
    }

    pub fn role(&self, launch: LaunchId) -> Role {
        match self.bounds.map(|bound| bound.is_some_and(|bound| bound <= launch)) {
            [true, false] => Role::Own,
            _ if self.needed.contains(&launch) => Role::Needed,
            _ => Role::Foreign,
        }
    }

    pub fn label(self, options: Options) -> warptape_report::Shard {
        let Shard { index, count } = self.shard;
        let (checks, seed) = (options.checks.to_string(), options.seed);
        warptape_report::Shard { index, count, tape: self.tape, checks, seed }
    }

    fn find_needed(&mut self, catalog: &Catalog, programs: &mut Programs) -> Result<(), Halt> {
        let mut flow = Flow::default();
        catalog.tape().play(&mut flow)?;
        // The buffers whose state, at this point, some later launch of ours depends on.
        let mut live = HashSet::new();
        for step in flow.steps.into_iter().rev() {
            match step {
                Step::Overwrite(buffer) => drop(live.remove(&buffer)),
                Step::Copy { from, to } => live.extend(live.contains(&to).then_some(from)),
                Step::Launch(id) => {
                    let is_own = matches!(self.role(id), Role::Own);
                    if !is_own && live.is_empty() {
                        continue;
                    }
                    let Some(Ok(memory)) = catalog.launch(id)?.map(|listed| listed.memory) else { continue };
                    let buffers = || memory.inputs.regions.iter().map(|region| region.buffer);
                    let matters = !is_own
                        && buffers().any(|buffer| live.contains(&buffer))
                        && buffers().zip(programs.may_write(&memory)).any(|it| it.1 && live.contains(&it.0));
                    self.needed.extend(matters.then_some(id));
                    live.extend(buffers().filter(|_| is_own || matters));
                }
            }
        }
        Ok(())
    }
}

/// Buffers are those that own their bytes.
enum Step {
    Launch(LaunchId),
    Copy { from: BufferId, to: BufferId },
    Overwrite(BufferId),
}

#[derive(Default)]
struct Flow {
    roots: HashMap<BufferId, BufferId>,
    sizes: HashMap<BufferId, u64>,
    steps: Vec<Step>,
}

impl Flow {
    fn root(&self, buffer: BufferId) -> BufferId {
        self.roots.get(&buffer).copied().unwrap_or(buffer)
    }

    fn write(&mut self, buffer: BufferId, span: &Span) {
        if self.sizes.get(&buffer).is_some_and(|&size| *span == Span::linear(0, size)) {
            self.steps.push(Step::Overwrite(buffer));
        }
    }
}

impl Consumer for Flow {
    fn record(&mut self, record: &Record) {
        let Record::Call(call) = record else { return };
        match &call.op {
            _ if call.failed() => {}
            Op::CreateBuffer(buffer) => match buffer.backing {
                Backing::Part { parent, .. } => drop(self.roots.insert(buffer.id, self.root(parent))),
                _ => drop(self.sizes.insert(buffer.id, buffer.size)),
            },
            Op::Enqueue(command) => match &command.action {
                Action::Launch(launch) => self.steps.push(Step::Launch(launch.id)),
                Action::Fill { buffer, span, .. }
                | Action::Copy { from: Place::Host { .. }, to: Place::Buffer { buffer, span }, .. } => {
                    self.write(*buffer, span);
                }
                Action::Copy {
                    from: Place::Buffer { buffer: from, .. },
                    to: Place::Buffer { buffer: to, .. },
                    ..
                } => self.steps.push(Step::Copy { from: self.root(*from), to: self.root(*to) }),
                _ => {}
            },
            _ => {}
        }
    }
}
