//! Binds a program to a launch: its objects and their addresses, the values of its inputs, and how groups
//! are cut into batches. Nothing here changes while the launch runs.

mod cluster;
mod exclusive;
mod place;

use std::ops::Range;
use std::sync::Arc;

use rustc_hash::FxHashMap;
use warptape_ir::{Query, SlotId, Space, VarId};
use warptape_launch::{Allocation, BufferAccess, Clusters, Geometry, Launch};

pub use self::exclusive::Addresses;
use crate::Unsupported;
use crate::code::{Input, Program, Reg, Root};
use crate::formula::{AXES, Formula, Shape};
use crate::isa::CHUNK;
use crate::log::Item;
use crate::observer::Region;
use crate::registers::Registers;

/// Small groups that share nothing are put together up to this many lanes, to spread the cost of a step.
const PACKED_LANES: u32 = 256;
/// The most registers and private memory of one batch. NVIDIA allows 512 KiB a work-item.
const MAX_BATCH_BYTES: u64 = 1 << 30;

/// How to run a launch.
#[derive(Clone, Copy, Debug, Default)]
pub struct Setup {
    /// Any other than 0 picks another legal order of the groups, and of the lanes' writes and atomics.
    pub seed: u64,
    pub undefined: Undefined,
    /// Whether [`Run::finish`](crate::Run::finish) screens for races, and whether it can be rewound.
    pub screens: bool,
    pub rewinds: bool,
    /// Whether the run is given up if it is interrupted.
    pub is_last: bool,
    /// Whether the log keeps a [`Trace`](crate::Trace).
    pub traces: bool,
}

/// What to do about the definedness of memory.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Undefined {
    #[default]
    Ignore,
    Track,
}

/// An object's token.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct ObjectId(pub u32);

impl ObjectId {
    /// An empty object at address 0.
    pub const NOWHERE: Self = Self(0);
}

/// A range of memory that accesses are judged against.
#[derive(Clone, Debug)]
pub struct Object {
    pub kind: ObjectKind,
    pub space: Space,
    pub address: u64,
    pub size: u64,
    pub access: BufferAccess,
    /// The size of the elements that it was declared with.
    pub grain: u64,
    pub(crate) home: Home,
    /// The bytes within which an access needs no closer look: all, except in the heap.
    pub(crate) open: u64,
}

impl Object {
    /// The memory that it is part of and where it starts there, if work-items can share it.
    pub fn region(&self) -> Option<(Region, usize)> {
        match self.home {
            Home::Shared { allocation, start } => Some((Region::Allocation(allocation), start)),
            Home::Local { start } => Some((Region::Local, start)),
            Home::Constant { .. } | Home::Private { .. } => None,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ObjectKind {
    Nowhere,
    /// By its position among the kernel's parameters.
    Argument(usize),
    Variable(VarId),
    Slot(SlotId),
    /// A whole allocation, for pointers that came from no one argument.
    Allocation(usize),
}

/// Where an object's bytes are.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Home {
    Shared {
        allocation: usize,
        start: usize,
    },
    Constant {
        start: usize,
    },
    Local {
        start: usize,
    },
    /// Private memory interleaves the lanes word by word.
    Private {
        start: usize,
    },
}

pub struct Plan {
    pub program: Arc<Program>,
    pub setup: Setup,
    pub geometry: Geometry,
    pub clusters: Clusters,
    /// Whether a turn is a cluster's, be it of one group.
    pub is_clustered: bool,
    pub shape: Shape,
    pub objects: Vec<Object>,
    pub heap: Option<ObjectId>,
    pub constants: Vec<u8>,
    /// Of a whole cluster.
    pub local_bytes: usize,
    /// Of one work-item.
    pub private_bytes: usize,
    pub allocation_sizes: Vec<usize>,
    /// For each allocation, the bytes outside which the kernel cannot write.
    pub written: Vec<Range<usize>>,
    /// For each allocation, whether it is written and work-items may share bytes of it.
    contested: Vec<bool>,
    /// The inputs that are the same in every batch.
    pub fixed: Vec<(Reg, Formula)>,
    /// The inputs that grow with the id of the batch's first group along a dimension, and by how much.
    pub moving: Vec<(Reg, Formula, usize, u64)>,
    /// The inputs that grow with the rank of the batch's group: where they start, and by how much.
    pub ranked: Vec<(Reg, u64, u64)>,
    /// The number of turns.
    pub batches: u64,
    pub roots: Roots,
    batches_in_row: u64,
    /// The first and last address that belongs to each object, in order.
    claims: Vec<(u64, u64, ObjectId)>,
}

/// A parameter's or variable's value, and the object that it points into.
type Roots = FxHashMap<Root, (u64, ObjectId)>;

/// A part of a dimension of the local id.
#[derive(Clone, Copy)]
struct Axis {
    dimension: u8,
    step: u32,
    size: u32,
}

/// The dimensions that are in use, with the first cut as often as the others leave room for.
fn axes_of(local: [u32; 3], cuts: &[u32]) -> [Axis; 3] {
    let whole = |dimension: u8| Axis { dimension, step: 1, size: local[usize::from(dimension)] };
    let others: Vec<_> = [1, 2].map(whole).into_iter().filter(|axis| axis.size > 1).collect();
    let usable = cuts.iter().copied().filter(|&cut| cut < local[0] && local[0].is_multiple_of(cut));
    let mut edges: Vec<_> = usable.take(2 - others.len()).chain([1, local[0]]).collect();
    edges.sort_unstable();
    let parts = edges.windows(2).map(|pair| Axis { dimension: 0, step: pair[0], size: pair[1] / pair[0] });
    let mut all = parts.chain(others);
    [(); 3].map(|()| all.next().unwrap_or(Axis { dimension: 0, step: 0, size: 1 }))
}

impl Plan {
    pub fn new(
        program: Arc<Program>,
        launch: &Launch,
        memory: &[Allocation],
        setup: Setup,
    ) -> Result<Self, Unsupported> {
        let geometry = launch.geometry;
        geometry.check().map_err(|invalid| Unsupported::new(invalid.to_string()))?;
        let clusters = Clusters::new(geometry.groups(), launch.surroundings.cluster.unwrap_or([1; 3]))
            .map_err(|flaw| Unsupported::new(format!("a launch with {flaw}")))?;
        let mut plan = Self {
            program: program.clone(),
            setup,
            geometry,
            clusters,
            is_clustered: clusters.members() > 1 || program.meets_in_clusters,
            shape: Shape::new([1; AXES]),
            objects: Vec::new(),
            heap: None,
            constants: Vec::new(),
            local_bytes: 0,
            private_bytes: 0,
            allocation_sizes: memory.iter().map(|allocation| allocation.bytes.len()).collect(),
            written: vec![0..0; memory.len()],
            contested: Vec::new(),
            fixed: Vec::new(),
            moving: Vec::new(),
            ranked: Vec::new(),
            batches: 0,
            roots: Roots::default(),
            batches_in_row: 0,
            claims: Vec::new(),
        };
        let roots = plan.place_objects(&program, launch, memory)?;

        let groups = geometry.groups();
        let alone =
            program.cooperates || plan.is_clustered || plan.local_bytes > 0 || plan.private_bytes > 4096;
        // Some batches are left for other cores to take.
        let wanted = if alone {
            1
        } else {
            u64::from(PACKED_LANES / geometry.group_size()).min(geometry.group_count() / 16)
        };
        let packed = wanted.min(groups[0]).max(1);
        let axes = axes_of(geometry.local, &program.cuts);
        plan.shape = Shape::new([axes[0].size, axes[1].size, axes[2].size, packed as u32]);
        plan.batches_in_row = groups[0].div_ceil(packed);
        plan.batches = if plan.is_clustered || geometry.group_count() == 0 {
            clusters.count()
        } else {
            plan.batches_in_row * groups[1] * groups[2]
        };
        if plan.batch_bytes() > MAX_BATCH_BYTES {
            return Err(Unsupported::new("a group that needs more than 1 GiB of private memory"));
        }

        for &(reg, input) in &program.inputs {
            match input {
                Input::Const(bits) => plan.fixed.push((reg, Formula::uniform(bits))),
                Input::Value(root) if plan.rank_of(roots[&root].1).is_some() => {
                    plan.ranked.push((reg, roots[&root].0, 1 << Space::RANK_SHIFT))
                }
                Input::Token(root) if plan.rank_of(roots[&root].1).is_some() => {
                    plan.ranked.push((reg, roots[&root].1.0.into(), 1))
                }
                Input::Value(root) => plan.fixed.push((reg, Formula::uniform(roots[&root].0))),
                Input::Token(root) => plan.fixed.push((reg, Formula::uniform(roots[&root].1.0.into()))),
                Input::Query(query) => plan.bind_query(reg, query, launch, &axes),
            }
        }
        let known = program.written.iter().flatten().map(|root| roots[root].1);
        let is_lost = |root: &Option<Root>| root.is_none_or(|root| roots[&root].1 == ObjectId::NOWHERE);
        let any_lost = program.written.iter().any(is_lost);
        let looked_up = plan.claims.iter().map(|claim| claim.2).filter(|_| any_lost);
        for object in known.chain(looked_up).map(|id| &plan.objects[id.0 as usize]) {
            if let (Home::Shared { allocation, start }, false) =
                (object.home, object.access == BufferAccess::Sealed)
            {
                let (written, end) = (&mut plan.written[allocation], start + object.size as usize);
                *written = if written.end == 0 {
                    start..end
                } else {
                    start.min(written.start)..end.max(written.end)
                };
            }
        }
        if let Some(heap) = launch.surroundings.heap.filter(|_| program.allocates) {
            plan.written[heap] = 0..plan.allocation_sizes[heap];
        }
        // The proof takes a variable to have one address.
        let exclusive =
            plan.exclusive_allocations(&roots).filter(|_| clusters.members() == 1).unwrap_or_default();
        plan.contested =
            (0..memory.len()).map(|at| plan.is_written(at) && exclusive.get(at) != Some(&true)).collect();
        Ok(Self { roots, ..plan })
    }

    /// The size of all that the kernel may write to in its allocations.
    pub fn written_bytes(&self) -> usize {
        self.written.iter().map(|range| range.len()).sum()
    }

    /// For each object, a number whose lowest bit is the least that an access takes of it. Zero if there is none.
    pub fn widths(&self) -> Vec<u64> {
        let (mut widths, mut anywhere) = (vec![0; self.objects.len()], 0);
        for &(root, width) in &self.program.widths {
            match root.map(|root| self.roots[&root].1).filter(|&id| id != ObjectId::NOWHERE) {
                Some(id) => widths[id.0 as usize] |= width,
                None => anywhere |= width,
            }
        }
        widths.into_iter().map(|width| width | anywhere).collect()
    }

    #[inline(always)]
    pub fn is_contested(&self, allocation: usize) -> bool {
        self.contested[allocation]
    }

    /// Whether no round of workers can fail, and nobody will go on from an interrupted one.
    pub fn needs_no_journal(&self) -> bool {
        let Setup { is_last, rewinds, screens, .. } = self.setup;
        let is_safe =
            self.program.is_straight && self.program.addresses.is_some() && !self.contested.contains(&true);
        is_safe && is_last && !rewinds && !screens
    }

    #[inline(always)]
    pub fn is_written(&self, allocation: usize) -> bool {
        self.written[allocation].end > 0
    }

    /// The slots are the last objects.
    pub fn object_of_slot(&self, slot: SlotId) -> ObjectId {
        let module = &self.program.module;
        ObjectId(
            (self.objects.len() - module.functions[module.kernels[0].function].slots.len()) as u32 + slot.0,
        )
    }

    pub fn batch_bytes(&self) -> u64 {
        let registers = Registers::bytes(&self.program.registers, &self.shape);
        let own = registers as u64 + self.private_bytes as u64 * self.width() as u64;
        own * u64::from(self.clusters.members()) + self.local_bytes as u64
    }

    /// The lanes of a batch, up to a whole number of chunks.
    #[inline(always)]
    pub fn width(&self) -> usize {
        self.shape.chunks() * CHUNK
    }

    #[inline(always)]
    pub fn object(&self, id: ObjectId) -> &Object {
        self.objects.get(id.0 as usize).unwrap_or(&self.objects[0])
    }

    /// The object that an address belongs to.
    pub fn lookup(&self, address: u64) -> ObjectId {
        let before = self.claims[..self.claims.partition_point(|claim| claim.0 <= address)].last();
        before.filter(|claim| address <= claim.1).map_or(ObjectId::NOWHERE, |claim| claim.2)
    }

    /// The index of the first group of the batch that runs `turn`th, and how many groups it has.
    pub fn groups_of(&self, turn: u64) -> (u64, u32) {
        let seed = self.setup.seed;
        let turned =
            (u128::from(turn) + u128::from((seed / 2).wrapping_mul(0x9e37_79b9))) % u128::from(self.batches);
        let batch = if seed % 2 == 1 { self.batches - 1 - turned as u64 } else { turned as u64 };
        if self.is_clustered {
            return (self.clusters.member(batch, 0), 1);
        }
        let (in_row, packed) = (self.geometry.groups()[0], u64::from(self.shape.sizes[3]));
        let column = batch % self.batches_in_row * packed;
        (batch / self.batches_in_row * in_row + column, packed.min(in_row - column) as u32)
    }

    /// The reverse of [`Self::groups_of`].
    pub fn turn_of(&self, group: u64) -> u64 {
        let (seed, in_row) = (self.setup.seed, self.geometry.groups()[0]);
        let batch = if self.is_clustered {
            self.clusters.of(group)
        } else {
            group / in_row * self.batches_in_row + group % in_row / u64::from(self.shape.sizes[3])
        };
        let turned = if seed % 2 == 1 { self.batches - 1 - batch } else { batch };
        (turned + self.batches - (seed / 2).wrapping_mul(0x9e37_79b9) % self.batches) % self.batches
    }

    pub fn item(&self, first_group: u64, lane: usize) -> Item {
        let size = self.geometry.group_size();
        Item { group: first_group + u64::from(lane as u32 / size), index: lane as u32 % size }
    }

    fn bind_query(&mut self, reg: Reg, query: Query, launch: &Launch, axes: &[Axis; 3]) {
        let Geometry { dimensions, global, local, offset } = self.geometry;
        let steps = |local: Option<u8>, per_group: u32| {
            let step = |axis: &Axis| if local == Some(axis.dimension) { axis.step } else { 0 };
            std::array::from_fn(|axis| axes.get(axis).map_or(per_group, step) as i32)
        };
        let fixed = match query {
            Query::GlobalId(d) | Query::GroupId(d) => {
                let (dimension, is_global) = (usize::from(d), query == Query::GlobalId(d));
                let (base, size) = if is_global { (offset[dimension], local[dimension]) } else { (0, 1) };
                let formula =
                    self.shape.formula(base, steps(is_global.then_some(d), if d == 0 { size } else { 0 }));
                return self.moving.push((reg, formula, dimension, size.into()));
            }
            Query::LocalId(d) => self.shape.formula(0, steps(Some(d), 0)),
            Query::GlobalSize(d) => Formula::uniform(global[usize::from(d)]),
            Query::LocalSize(d) => Formula::uniform(local[usize::from(d)].into()),
            Query::GroupCount(d) => Formula::uniform(self.geometry.groups()[usize::from(d)]),
            Query::GlobalOffset(d) => Formula::uniform(offset[usize::from(d)]),
            Query::Dimensions => Formula::uniform(dimensions.into()),
            Query::DynamicBytes => Formula::uniform(launch.surroundings.dynamic_local_bytes & 0xffff_ffff),
            Query::HasClusters => Formula::uniform(launch.surroundings.cluster.is_some().into()),
            Query::ClusterSize(d) => {
                Formula::uniform(launch.surroundings.cluster.map_or(1, |size| size[usize::from(d)].into()))
            }
            Query::LocalWindow if self.clusters.members() > 1 => {
                return self.ranked.push((reg, Space::LOCAL_TAG << 56, 1 << Space::RANK_SHIFT));
            }
            Query::LocalWindow => Formula::uniform(Space::LOCAL_TAG << 56),
            Query::Image(position, asked) => {
                let image = launch.surroundings.image(position as usize);
                Formula::uniform(image.map_or(0, |image| image.answer(position as usize, asked)))
            }
        };
        self.fixed.push((reg, fixed));
    }
}
