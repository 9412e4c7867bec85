//! Gives each of a launch's objects an address and a home.

use warptape_ir::{Dialect, Kernel, ParamKind, Space, Variable};
use warptape_launch::{
    Allocation, Arg, BufferAccess, BufferView, Launch, MAX_ALLOCATION_BYTES, MAX_LOCAL_BYTES, Surroundings,
};

use super::{Home, MAX_BATCH_BYTES, Object, ObjectId, ObjectKind, Plan, Roots};
use crate::Unsupported;
use crate::code::{Program, Root};

/// The addresses that we give out start above any that a host or a device uses, and lie so far apart that
/// a stray pointer is still nearest to its own object.
const FIRST_ADDRESS: u64 = 1 << 57;
const SPACING: u64 = 1 << 40;
const MAX_OBJECTS: usize = u16::MAX as usize;
const MARGIN: u64 = 1 << 20;
const MAX_CONSTANT_BYTES: u64 = 1 << 30;
/// Where the low 32 bits of an address have to do, local variables lie side by side from here on, as on
/// NVIDIA's devices, whose instructions have room for no more than that. Private ones lie this far apart.
const WINDOW_START: u64 = 1 << 10;
const PRIVATE_SPACING: u64 = 1 << 14;

impl Plan {
    pub(super) fn place_objects(
        &mut self,
        program: &Program,
        launch: &Launch,
        memory: &[Allocation],
    ) -> Result<Roots, Unsupported> {
        let (module, mut roots) = (&program.module, Roots::default());
        let (kernel, sealed) = (&module.kernels[0], BufferAccess::Sealed);
        if self.clusters.members() > 1 && module.dialect != Dialect::Cuda {
            return Err(Unsupported::new("clusters outside CUDA"));
        }
        self.add(ObjectKind::Nowhere, Space::Generic, 0, sealed, Home::Constant { start: 0 }, Some(0));
        for (index, allocation) in memory.iter().enumerate() {
            let (size, home) = (allocation.bytes.len() as u64, Home::Shared { allocation: index, start: 0 });
            if size > MAX_ALLOCATION_BYTES
                || allocation.address.is_some_and(|at| at == 0 || at >= FIRST_ADDRESS - 2 * SPACING)
            {
                return Err(Unsupported::new("a buffer of this size or at this address"));
            }
            let is_sealed = |view: &BufferView| view.allocation == index && view.access == sealed;
            let access = if launch.args.iter().filter_map(Arg::view).any(is_sealed) {
                sealed
            } else {
                BufferAccess::ReadWrite
            };
            self.add(ObjectKind::Allocation(index), Space::Global, size, access, home, allocation.address);
        }
        self.place_heap(&launch.surroundings)?;
        self.place_arguments(kernel, launch, &mut roots)?;

        let (fixed, dynamic): (Vec<_>, Vec<_>) =
            module.variables.iter().partition(|(_, var)| !var.is_dynamic);
        let mut window = WINDOW_START;
        for (id, variable) in fixed.into_iter().chain(dynamic) {
            let placed =
                self.place_variable(ObjectKind::Variable(id), variable, &launch.surroundings, &mut window)?;
            roots.insert(Root::Variable(id), placed);
        }
        for (id, variable) in module.variables.iter() {
            let Home::Constant { start } = self.object(roots[&Root::Variable(id)].1).home else { continue };
            for &(offset, target) in &variable.pointers {
                if let Some(bytes) = self.constants[start + offset as usize..].first_chunk_mut() {
                    *bytes = u64::from_le_bytes(*bytes)
                        .wrapping_add(roots[&Root::Variable(target)].0)
                        .to_le_bytes();
                }
            }
        }
        let mut window = 0;
        for (id, slot) in module.functions[kernel.function].slots.iter() {
            window += PRIVATE_SPACING;
            let at = (module.dialect == Dialect::Cuda).then_some(Space::PRIVATE_TAG << 56 | window);
            window += slot.size.min(MAX_BATCH_BYTES).next_multiple_of(PRIVATE_SPACING);
            let home = Home::Private { start: self.private_bytes };
            self.private_bytes += slot.size.min(MAX_BATCH_BYTES).next_multiple_of(8) as usize;
            let placed =
                self.add(ObjectKind::Slot(id), Space::Private, slot.size, BufferAccess::ReadWrite, home, at);
            roots.insert(Root::Slot(id), placed);
        }
        if self.objects.len() > MAX_OBJECTS {
            return Err(Unsupported::new(format!(
                "a kernel with more than {MAX_OBJECTS} buffers and arrays"
            )));
        }
        for object in &mut self.objects {
            object.grain = match object.kind {
                ObjectKind::Variable(id) => module.variables[id].element.size,
                ObjectKind::Slot(id) => module.functions[kernel.function].slots[id].element.size,
                ObjectKind::Argument(position) => match kernel.params[position].kind {
                    ParamKind::Pointer { element, .. } => element.size,
                    _ => launch.surroundings.image(position).map_or(1, |image| image.format.bytes()),
                },
                ObjectKind::Nowhere | ObjectKind::Allocation(_) => 4,
            };
        }
        self.claims.sort_unstable();
        self.widen_claims();
        Ok(roots)
    }

    /// An object at a given address also gets the free addresses around it, so that a pointer which is stored
    /// while it lies just outside still finds it. They may reach no further, since memory that the launch does
    /// not know may lie there.
    fn widen_claims(&mut self) {
        for index in 0..self.claims.len() {
            let (start, end, _) = self.claims[index];
            let before = index.checked_sub(1).map_or(0, |before| self.claims[before].1.saturating_add(1));
            let after = self.claims.get(index + 1).map_or(u64::MAX, |after| after.0);
            self.claims[index].0 = start.saturating_sub(MARGIN).max(before.min(start));
            self.claims[index].1 = end + (after.saturating_sub(end) / 2).min(MARGIN);
        }
    }

    fn place_heap(&mut self, surroundings: &Surroundings) -> Result<(), Unsupported> {
        let Some(heap) = surroundings.heap else {
            let needs_none = !self.program.allocates;
            return needs_none
                .then_some(())
                .ok_or_else(|| Unsupported::new("`malloc` or `free` in a launch that has no heap"));
        };
        let granules = self
            .allocation_sizes
            .get(heap)
            .and_then(|size| size.checked_sub(8))
            .filter(|size| size % 17 == 0);
        let granules = granules.ok_or_else(|| Unsupported::new("a heap of this size"))? / 17;
        let object = &mut self.objects[heap + 1];
        (object.size, object.open, self.heap) = (granules as u64 * 16, 0, Some(ObjectId(heap as u32 + 1)));
        Ok(())
    }

    /// `window` is where the next local variable can start.
    fn place_variable(
        &mut self,
        kind: ObjectKind,
        variable: &Variable,
        surroundings: &Surroundings,
        window: &mut u64,
    ) -> Result<(u64, ObjectId), Unsupported> {
        let Variable { space, size, .. } = *variable;
        if space == Space::Local {
            let size = if variable.is_dynamic { surroundings.dynamic_local_bytes } else { size };
            let (home, start) = (self.local(size)?, window.next_multiple_of(variable.align.into()));
            let at = (self.program.module.dialect == Dialect::Cuda).then_some(Space::LOCAL_TAG << 56 | start);
            *window = start + size;
            let first = self.add(kind, space, size, BufferAccess::ReadWrite, home, at);
            for rank in 1..u64::from(self.clusters.members()) {
                if *window > 1 << (Space::RANK_SHIFT - 1) {
                    return Err(Unsupported::new(
                        "a cluster whose blocks have more than 8 MiB of shared memory",
                    ));
                }
                let (home, at) = (self.local(size)?, first.0 + (rank << Space::RANK_SHIFT));
                self.add(kind, space, size, BufferAccess::ReadWrite, home, Some(at));
            }
            return Ok(first);
        }
        let refusal =
            |what: &str| Unsupported::new(format!("the program-scope variable `{}`{what}", variable.name));
        match surroundings.variables.iter().find(|given| *given.0 == *variable.symbol) {
            Some((_, view)) => self
                .add_view(kind, space, view, view.size == size)
                .ok_or_else(|| refusal(" outside its memory")),
            None if variable.read_only || space == Space::Constant => {
                let home = self.constant(&variable.initial, size)?;
                Ok(self.add(kind, space, size, BufferAccess::Sealed, home, None))
            }
            None => Err(refusal("")),
        }
    }

    fn place_arguments(
        &mut self,
        kernel: &Kernel,
        Launch { args, surroundings, .. }: &Launch,
        roots: &mut Roots,
    ) -> Result<(), Unsupported> {
        if args.len() != kernel.params.len() {
            return Err(Unsupported::new(format!(
                "a launch with {} arguments for {} parameters",
                args.len(),
                kernel.params.len()
            )));
        }
        let mut values = Vec::new();
        for (position, (param, arg)) in kernel.params.iter().zip(args).enumerate() {
            let kind = ObjectKind::Argument(position);
            let misfit = || {
                Unsupported::new(format!(
                    "an argument that does not fit the parameter `{} {}`",
                    param.type_name, param.name
                ))
            };
            let alone = |view: &BufferView| {
                args.iter()
                    .filter_map(Arg::view)
                    .all(|other| other.allocation != view.allocation || other == view)
            };
            match (&param.kind, arg) {
                (&ParamKind::Scalars { ty, count, size }, Arg::Bytes(bytes))
                    if bytes.len() as u64 == size =>
                {
                    let elements = bytes
                        .chunks(ty.bytes() as usize)
                        .chain(std::iter::repeat(&[][..]))
                        .take(count as usize);
                    let bits =
                        |bytes: &[u8]| bytes.iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte));
                    values.extend(elements.map(|bytes| (bits(bytes) & ty.mask(), ObjectId::NOWHERE)));
                }
                (&ParamKind::Struct { size }, Arg::Bytes(bytes)) if bytes.len() as u64 == size => {
                    let home = self.constant(bytes, size)?;
                    let space = if self.program.module.dialect == Dialect::Cuda {
                        Space::Constant
                    } else {
                        Space::Private
                    };
                    values.push(self.add(kind, space, size, BufferAccess::Sealed, home, None));
                }
                (ParamKind::Pointer { space: Space::Local, .. }, &Arg::Local { size }) => {
                    let home = self.local(size)?;
                    values.push(self.add(kind, Space::Local, size, BufferAccess::ReadWrite, home, None));
                }
                (&ParamKind::Pointer { space, .. }, Arg::Buffer(view) | Arg::Interior { view, .. })
                    if space != Space::Local =>
                {
                    let start = if let Arg::Interior { start, .. } = arg { *start } else { 0 };
                    let (address, id) = self.add_view(kind, space, view, alone(view)).ok_or_else(misfit)?;
                    values.push((address.wrapping_add(start), id));
                }
                (ParamKind::Image, Arg::Buffer(view)) if surroundings.image(position).is_some() => {
                    values.push(self.add_view(kind, Space::Global, view, alone(view)).ok_or_else(misfit)?);
                }
                (ParamKind::Pointer { .. } | ParamKind::Sampler, Arg::Bytes(bytes)) => {
                    let address = bytes[..].try_into().map_err(|_| misfit())?;
                    values.push((u64::from_le_bytes(address), ObjectId::NOWHERE));
                }
                (ParamKind::Pointer { .. }, Arg::Null) => {
                    values.push(self.add(
                        kind,
                        Space::Global,
                        0,
                        BufferAccess::Sealed,
                        Home::Constant { start: 0 },
                        Some(0),
                    ));
                }
                (ParamKind::Opaque, _) => values.push((0, ObjectId::NOWHERE)),
                _ => return Err(misfit()),
            }
        }
        roots.extend(values.into_iter().enumerate().map(|(position, value)| (Root::Param(position), value)));
        Ok(())
    }

    /// A view that is `alone` in an allocation of ours also gets the pointers whose origin was lost.
    fn add_view(
        &mut self,
        kind: ObjectKind,
        space: Space,
        view: &BufferView,
        alone: bool,
    ) -> Option<(u64, ObjectId)> {
        let size = *self.allocation_sizes.get(view.allocation)? as u64;
        view.offset.checked_add(view.size).filter(|&end| end <= size)?;
        let (whole, id) = (ObjectId(view.allocation as u32 + 1), ObjectId(self.objects.len() as u32));
        let address = self.object(whole).address + view.offset;
        if self.heap == Some(whole) {
            return Some((address, whole));
        }
        let home = Home::Shared { allocation: view.allocation, start: view.offset as usize };
        let access = if space == Space::Constant { BufferAccess::Sealed } else { view.access };
        self.objects.push(Object {
            kind,
            space,
            address,
            size: view.size,
            access,
            grain: 1,
            home,
            open: view.size,
        });
        if alone && (address >= FIRST_ADDRESS || view.size == size) {
            self.claims.iter_mut().filter(|claim| claim.2 == whole).for_each(|claim| claim.2 = id);
        }
        Some((address, id))
    }

    fn add(
        &mut self,
        kind: ObjectKind,
        space: Space,
        size: u64,
        access: BufferAccess,
        home: Home,
        at: Option<u64>,
    ) -> (u64, ObjectId) {
        let id = ObjectId(self.objects.len() as u32);
        let first = match space {
            Space::Private => Space::PRIVATE_TAG << 56,
            Space::Local => Space::LOCAL_TAG << 56,
            _ => FIRST_ADDRESS,
        };
        let address = at.unwrap_or(first + u64::from(id.0) * SPACING);
        match at {
            Some(0) => {}
            Some(_) => self.claims.push((address, address + size, id)),
            None => self.claims.push((address - SPACING / 2, address + SPACING / 2 - 1, id)),
        }
        self.objects.push(Object { kind, space, address, size, access, grain: 1, home, open: size });
        (address, id)
    }

    fn local(&mut self, size: u64) -> Result<Home, Unsupported> {
        let start = self.local_bytes;
        if size.saturating_add(start as u64) > MAX_LOCAL_BYTES {
            return Err(Unsupported::new(format!(
                "a group with more than {} MiB of local memory",
                MAX_LOCAL_BYTES >> 20
            )));
        }
        self.local_bytes += size.next_multiple_of(64) as usize;
        Ok(Home::Local { start })
    }

    fn constant(&mut self, initial: &[u8], size: u64) -> Result<Home, Unsupported> {
        let start = self.constants.len();
        if size.saturating_add(start as u64) > MAX_CONSTANT_BYTES {
            return Err(Unsupported::new("more than 1 GiB of constant variables"));
        }
        self.constants.extend_from_slice(initial);
        self.constants.resize(start + size as usize, 0);
        Ok(Home::Constant { start })
    }
}
