//! Where a tape's launches and programs are. It keeps offsets, and reads a launch's records on demand.

use std::collections::{BTreeMap, HashMap};
use std::ops::Range;

use warptape_calls::{
    Call, Device, DeviceId, Family, LaunchId, Op, Pool, ProgramId, Record, Site, SiteId, Status, Value,
};

use crate::frame::Kind;
use crate::reader::{Item, call_key};
use crate::{
    Argument, Begun, Content, Entry, Error, Excerpt, Inputs, Name, Omission, Program, Shape, Tape, View, cuda,
};

pub struct Catalog<'a> {
    pub(crate) tape: &'a Tape,
    pub(crate) index: &'a Index,
}

#[derive(Default)]
pub(crate) struct Index {
    launches: BTreeMap<LaunchId, Places>,
    sites: HashMap<SiteId, u64>,
    devices: HashMap<DeviceId, Device>,
    programs: HashMap<ProgramId, u64>,
    binaries: HashMap<Name, u64>,
    /// The positions of the arguments that point into the blocks of pools, and what they may reach of their buffers.
    blocks: HashMap<LaunchId, Vec<(usize, Range<u64>)>>,
    launch_hooks_off: bool,
}

#[derive(Clone, Copy, Default)]
struct Places {
    begun: u64,
    inputs: Option<u64>,
    outputs: Option<u64>,
    lost: Option<u64>,
}

/// All that a tape has about one launch.
#[derive(Clone, Debug)]
pub struct Listed {
    pub id: LaunchId,
    pub begun: Begun,
    pub launch: warptape_calls::Launch,
    pub memory: Result<Memory, Omission>,
}

/// An argument that points into a block of a pool has a view of that block, and none of a freed one.
///
/// Its views lie within their regions, and its contents have the sizes of their regions.
#[derive(Clone, Debug)]
pub struct Memory {
    pub inputs: Inputs,
    pub cuda: Option<Box<cuda::Launch>>,
    /// The regions after the launch, or why they are not known.
    pub after: Result<Vec<Content>, Omission>,
}

impl Index {
    pub(crate) fn of(tape: &Tape) -> Result<Self, Error> {
        let mut catalog = Self::default();
        let (mut unfinished, mut pools) = (HashMap::new(), HashMap::<_, Pool>::new());
        tape.walk(|at, item| match item {
            Item::Record(Record::Site(site)) => drop(catalog.sites.insert(site.id, at)),
            Item::Record(Record::Device(device)) => drop(catalog.devices.insert(device.id, device)),
            Item::Record(Record::Call(Call { op: Op::Block { buffer, offset, size }, .. })) => {
                pools.entry(buffer).or_default().declare(offset, size);
            }
            Item::Record(Record::Call(call)) => {
                // The number of a launch that failed goes to the next one.
                if let Some(id) = unfinished.remove(&call_key(&call))
                    && call.status != Status::Ok
                {
                    catalog.launches.remove(&id);
                }
            }
            Item::Entry(Entry::Begun(begun)) => {
                if let Some(launch) = begun.call.launch() {
                    unfinished.insert(call_key(&begun.call), launch.id);
                    if !pools.is_empty() {
                        let block = |(position, arg): (usize, &Option<Value>)| {
                            let offset =
                                if let Some(Value::Pointer { offset, .. }) = arg { *offset } else { 0 };
                            Some((position, pools.get(&arg.as_ref()?.buffer()?)?.reach(offset)?))
                        };
                        catalog
                            .blocks
                            .insert(launch.id, launch.args.iter().enumerate().filter_map(block).collect());
                    }
                    catalog.launches.insert(launch.id, Places { begun: at, ..Places::default() });
                }
            }
            Item::Entry(Entry::Inputs(inputs) | Entry::CudaInputs(inputs, _)) => {
                catalog.note(inputs.launch, |places| places.inputs = Some(at))
            }
            Item::Entry(Entry::Outputs(after)) => {
                catalog.note(after.launch, |places| places.outputs = Some(at))
            }
            Item::Entry(Entry::Lost { launch, .. }) => catalog.note(launch, |places| places.lost = Some(at)),
            Item::Entry(Entry::Program { id, .. }) => drop(catalog.programs.insert(id, at)),
            // The first, because a program that was made from a binary gives that binary back.
            Item::Entry(Entry::Binary { name, .. }) => _ = catalog.binaries.entry(name).or_insert(at),
            Item::Record(Record::Process(process)) => {
                catalog.launch_hooks_off |= !process.hooks.lists_family(Family::Launch)
            }
            Item::Record(Record::Exit(_)) | Item::Entry(Entry::About(_)) => {}
        })?;
        Ok(catalog)
    }

    fn note(&mut self, launch: LaunchId, note: impl FnOnce(&mut Places)) {
        self.launches.get_mut(&launch).map(note);
    }
}

impl<'a> Catalog<'a> {
    pub fn tape(&self) -> &'a Tape {
        self.tape
    }

    /// In order.
    pub fn launches(&self) -> impl ExactSizeIterator<Item = LaunchId> + DoubleEndedIterator {
        self.index.launches.keys().copied()
    }

    /// Whether it has no launch, and the recording's hooks could have hidden them.
    pub fn hides_launches(&self) -> bool {
        self.index.launch_hooks_off && self.index.launches.is_empty()
    }

    /// The launches whose inputs are on the tape.
    pub fn kept(&self) -> impl Iterator<Item = LaunchId> {
        self.index.launches.iter().filter(|(_, places)| places.inputs.is_some()).map(|(&id, _)| id)
    }

    /// Those of them that were running when their process ended.
    pub fn unfinished(&self) -> impl Iterator<Item = LaunchId> {
        self.kept().filter(|id| self.index.launches[id].outputs.or(self.index.launches[id].lost).is_none())
    }

    pub fn launch(&self, id: LaunchId) -> Result<Option<Listed>, Error> {
        let Some(&places) = self.index.launches.get(&id) else { return Ok(None) };
        let read = |at: Option<u64>| at.map(|at| self.tape.entry_at(at)).transpose();
        let changed = || Error::corrupt(places.begun, "the file changed while it was read");
        let Entry::Begun(begun) = self.tape.entry_at(places.begun)? else { return Err(changed()) };
        let launch = begun.call.launch().ok_or_else(changed)?.clone();
        let lost = match read(places.lost)? {
            Some(Entry::Lost { why, .. }) => Some(why),
            _ => begun.omitted.clone(),
        };
        let why =
            |unless_lost: &str| lost.clone().unwrap_or_else(|| Omission::Failed(unless_lost.to_owned()));
        let inputs = match read(places.inputs)? {
            Some(Entry::Inputs(inputs)) => Some((inputs, None)),
            Some(Entry::CudaInputs(inputs, cuda)) => Some((inputs, Some(cuda))),
            _ => None,
        };
        let memory = match inputs {
            Some((inputs, cuda)) => {
                let after = match read(places.outputs)? {
                    Some(Entry::Outputs(outputs)) => Ok(outputs.after),
                    _ => Err(why("the recording ended while it ran")),
                };
                let mut memory = Memory { inputs, cuda, after };
                let flaw = memory.flaw().map(|flaw| format!("launch {id} has {flaw}"));
                flaw.map_or(Ok(()), |flaw| Err(Error::corrupt(places.begun, flaw)))?;
                self.index
                    .blocks
                    .get(&id)
                    .into_iter()
                    .flatten()
                    .for_each(|(position, block)| memory.confine(*position, block));
                Ok(memory)
            }
            None => Err(why("it had not started to run when the recording ended")),
        };
        Ok(Some(Listed { id, begun: *begun, launch, memory }))
    }

    pub fn site(&self, id: SiteId) -> Result<Option<Site>, Error> {
        match self.index.sites.get(&id).map(|&at| self.tape.value_at(at, Kind::Call)).transpose()? {
            Some(Record::Site(site)) => Ok(Some(site)),
            _ => Ok(None),
        }
    }

    pub fn device(&self, id: DeviceId) -> Option<&Device> {
        self.index.devices.get(&id)
    }

    /// A program's code. A tape of calls alone has none.
    pub fn program(&self, id: ProgramId) -> Result<Option<Program>, Error> {
        self.program_at(self.index.programs.get(&id))
    }

    /// The program that a binary came from, if it was built during the recording.
    pub fn origin_of_binary(&self, name: &Name) -> Result<Option<Program>, Error> {
        self.program_at(self.index.binaries.get(name))
    }

    fn program_at(&self, at: Option<&u64>) -> Result<Option<Program>, Error> {
        match at.map(|&at| self.tape.entry_at(at)).transpose()? {
            Some(Entry::Program { program, .. } | Entry::Binary { program, .. }) => Ok(Some(program)),
            _ => Ok(None),
        }
    }
}

impl Memory {
    /// The bytes in all its regions, saturated.
    pub fn size(&self) -> u64 {
        self.inputs.regions.iter().fold(0, |sum, region| sum.saturating_add(region.before.size()))
    }

    /// Narrows an argument's view of a whole allocation to a block.
    fn confine(&mut self, position: usize, block: &Range<u64>) {
        if let Some(Argument::Memory(view)) = self.inputs.args.get_mut(position) {
            let (from, to) = (block.start.min(view.start), block.end.clamp(view.start, view.size));
            *view = View { offset: view.offset + from, size: to - from, start: view.start - from, ..*view };
        }
    }

    fn flaw(&self) -> Option<&'static str> {
        let regions = &self.inputs.regions;
        let sizes = || regions.iter().map(|region| region.before.size());
        let outside = |view: &View| {
            regions.get(view.region as usize).is_none_or(|region| {
                view.start > view.size
                    || view.offset.checked_add(view.size).is_none_or(|end| end > region.before.size())
            })
        };
        let astray = |cuda: &cuda::Launch| {
            cuda.variables.iter().any(|variable| outside(&variable.view))
                || cuda.heap.is_some_and(|heap| heap as usize >= regions.len())
                || cuda.freed.iter().any(|freed| freed.address.checked_add(freed.size).is_none())
        };
        let misshapen = |region: &crate::Region| {
            let size = region.before.size();
            region.defined.is_some_and(|defined| defined.size() != size)
                || region.offset.checked_add(size).is_none()
                || match region.shape {
                    Shape::Bytes => false,
                    Shape::Image(image) => {
                        image.extent.iter().try_fold(image.pixel_size, |all, &n| all.checked_mul(n))
                            != Some(size)
                    }
                    Shape::Addressed { address } => address.checked_add(size).is_none(),
                }
        };
        let after = match &self.after {
            Ok(after) | Err(Omission::Excerpt(Excerpt { after, .. })) => Some(after),
            Err(_) => None,
        };
        if self.inputs.args.iter().any(|arg| matches!(arg, Argument::Memory(view) if outside(view))) {
            Some("an argument outside its memory")
        } else if self.cuda.as_deref().is_some_and(astray) {
            Some("a variable, a heap or a freed range outside its memory")
        } else if regions.iter().any(misshapen) {
            Some("memory whose sizes disagree")
        } else if after.is_some_and(|after| !after.iter().map(Content::size).eq(sizes())) {
            Some("results that do not fit its memory")
        } else {
            None
        }
    }
}
