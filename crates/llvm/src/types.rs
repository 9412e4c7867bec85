//! LLVM's types: interned, laid out in memory, and split into the IR's scalars.
//!
//! A pointer keeps only its address space, so typed and opaque pointers read alike. An integer of an odd
//! width lives zero-extended in the next wider type, and one of 65 to 128 bits in two `I64`s, low half first.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use warptape_ir::{Arena, Element, Id, MAX_OBJECT_SIZE, Scalar, Space, Type, id};

use crate::layout::DataLayout;
use crate::syntax::{Operand, UnitId};
use crate::{Gap, MAX_NESTING};

id!(TypeId);

/// The most scalars that a value in registers may have. clang moves anything large with `memcpy`.
const MAX_SCALARS: u64 = 4096;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Kind<'t> {
    Void,
    Int(u32),
    Float(Type),
    Pointer(u32),
    /// An image, a sampler, an event or the like: `target("spirv.Image", ...)`.
    Handle,
    /// At most 64 integers, floats or pointers.
    Vector(TypeId, u32),
    Array(TypeId, u64),
    Struct {
        fields: Vec<TypeId>,
        packed: bool,
    },
    Function {
        returns: TypeId,
    },
    /// A struct with no body, or a type that we do not know.
    Opaque(&'t str),
}

#[derive(Clone, Debug, Default)]
pub struct Layout {
    /// With the padding at its end: the stride in an array.
    pub size: u64,
    pub align: u64,
    /// Of a struct's fields.
    pub offsets: Vec<u64>,
    /// The steps that a walk over all its scalars takes.
    weight: u64,
    depth: u32,
}

/// One IR value of those that an LLVM value becomes.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Leaf {
    pub ty: Type,
    /// The bits in use; the others are zero.
    pub bits: u32,
    pub offset: u64,
}

pub type Leaves = SmallVec<[Leaf; 4]>;

#[derive(Default)]
pub struct Types<'t> {
    pub data_layout: DataLayout,
    kinds: Arena<TypeId, Kind<'t>>,
    interned: FxHashMap<Kind<'t>, TypeId>,
    named: FxHashMap<(UnitId, &'t str), TypeId>,
    /// The outer `None`: not looked at yet. The inner: it has no size.
    layouts: Vec<Option<Option<Layout>>>,
}

impl<'t> Types<'t> {
    pub fn intern(&mut self, kind: Kind<'t>) -> TypeId {
        *self.interned.entry(kind).or_insert_with_key(|kind| self.kinds.push(kind.clone()))
    }

    /// A named struct, which is opaque until it is defined.
    pub fn named(&mut self, unit: UnitId, name: &'t str) -> TypeId {
        *self.named.entry((unit, name)).or_insert_with(|| self.kinds.push(Kind::Opaque(name)))
    }

    pub fn define(&mut self, named: TypeId, body: TypeId) {
        if matches!((self.kind(named), self.kind(body)), (Kind::Opaque(_), Kind::Struct { .. })) {
            self.kinds[named] = self.kinds[body].clone();
        }
    }

    pub fn kind(&self, ty: TypeId) -> &Kind<'t> {
        &self.kinds[ty]
    }

    /// Lays out the types that are new since the last call. Named structs must be defined by now.
    pub fn settle(&mut self) {
        let settled = self.layouts.len();
        self.layouts.resize(self.kinds.len(), None);
        for ty in settled..self.kinds.len() {
            self.settled(TypeId::from_index(ty), 0);
        }
    }

    fn settled(&mut self, ty: TypeId, depth: u32) -> Option<&Layout> {
        if self.layouts[ty.index()].is_none() && depth <= MAX_NESTING {
            // A struct that holds itself finds this, and so has no size.
            self.layouts[ty.index()] = Some(None);
            let layout = self.lay_out(ty, depth + 1);
            self.layouts[ty.index()] =
                Some(layout.filter(|it| it.depth <= MAX_NESTING && it.size <= MAX_OBJECT_SIZE));
        }
        self.layouts[ty.index()].as_ref()?.as_ref()
    }

    fn lay_out(&mut self, ty: TypeId, depth: u32) -> Option<Layout> {
        let plain = |bits: u64, align: u64, weight: u64| {
            Some(Layout {
                size: bits.div_ceil(8).next_multiple_of(align),
                align,
                weight,
                ..Layout::default()
            })
        };
        match self.kinds[ty].clone() {
            Kind::Int(bits) => plain(bits.into(), self.data_layout.int_align(bits.into()), 1),
            Kind::Float(ty) => plain(ty.bits().into(), self.data_layout.align('f', ty.bits().into()), 1),
            Kind::Pointer(_) | Kind::Handle => plain(64, 8, 1),
            Kind::Vector(of, count) => {
                let bits = u64::from(self.bits(of)?) * u64::from(count);
                plain(bits, self.data_layout.align('v', bits), count.into())
            }
            Kind::Array(of, count) => {
                let of = self.settled(of, depth)?;
                let (size, weight) = (of.size.checked_mul(count)?, of.weight.saturating_mul(count).max(1));
                Some(Layout { size, align: of.align, offsets: Vec::new(), weight, depth: of.depth + 1 })
            }
            Kind::Struct { fields, packed } => {
                let mut layout = Layout { align: 1, weight: 1, ..Layout::default() };
                for field in fields {
                    let field = self.settled(field, depth)?;
                    let align = if packed { 1 } else { field.align };
                    let offset = layout.size.next_multiple_of(align);
                    layout.offsets.push(offset);
                    layout.size = Some(offset + field.size).filter(|&size| size <= MAX_OBJECT_SIZE)?;
                    layout.align = layout.align.max(align);
                    layout.weight = layout.weight.saturating_add(field.weight);
                    layout.depth = layout.depth.max(field.depth + 1);
                }
                layout.size = layout.size.next_multiple_of(layout.align);
                Some(layout)
            }
            Kind::Void | Kind::Function { .. } | Kind::Opaque(_) => None,
        }
    }

    pub fn layout(&self, ty: TypeId) -> Result<&Layout, Gap> {
        match (self.layouts.get(ty.index()), self.kind(ty)) {
            (Some(Some(Some(layout))), _) => Ok(layout),
            (_, Kind::Opaque(name)) => Err(format!("the LLVM type `{name}`")),
            _ => Err("a type that has no size, is too large, or nests too deeply".into()),
        }
    }

    /// The width of an integer, a float or a pointer.
    pub fn bits(&self, ty: TypeId) -> Option<u32> {
        match *self.kind(ty) {
            Kind::Int(bits) => Some(bits),
            Kind::Float(ty) => Some(ty.bits()),
            Kind::Pointer(_) | Kind::Handle => Some(64),
            _ => None,
        }
    }

    /// A vector's element and length. Anything else is its own only lane.
    pub fn lanes(&self, ty: TypeId) -> (TypeId, u32) {
        match *self.kind(ty) {
            Kind::Vector(of, count) => (of, count),
            _ => (ty, 1),
        }
    }

    /// The type of a member of a struct, an array or a vector.
    pub fn member(&self, ty: TypeId, index: u64) -> Option<TypeId> {
        match *self.kind(ty) {
            Kind::Struct { ref fields, .. } => fields.get(usize::try_from(index).ok()?).copied(),
            Kind::Array(of, count) if index < count => Some(of),
            Kind::Vector(of, count) if index < count.into() => Some(of),
            _ => None,
        }
    }

    /// The constant bytes that a `getelementptr` adds. `computed` gets each other index with its stride.
    pub fn element_offset<'o, 'x>(
        &self,
        mut ty: TypeId,
        indices: &'o [Operand<'x>],
        mut computed: impl FnMut(&'o Operand<'x>, u64) -> Result<(), Gap>,
    ) -> Result<u64, Gap> {
        const NO_MEMBER: &str = "an address of a member that does not exist";
        let mut offset = 0u64;
        for (level, index) in indices.iter().enumerate() {
            match *self.kind(ty) {
                _ if level == 0 => {}
                Kind::Array(of, _) | Kind::Vector(of, _) => ty = of,
                _ => {
                    let field = index.literal().ok_or(NO_MEMBER)?;
                    let member = self.member(ty, field).ok_or(NO_MEMBER)?;
                    offset = offset.wrapping_add(self.layout(ty)?.offsets[field as usize]);
                    ty = member;
                    continue;
                }
            }
            let stride = self.layout(ty)?.size;
            match index.literal() {
                Some(count) => offset = offset.wrapping_add(count.wrapping_mul(stride)),
                None => computed(index, stride)?,
            }
        }
        Ok(offset)
    }

    /// The memory that a pointer of this type points into, by SPIR's numbering.
    pub fn space(&self, pointer: TypeId) -> Result<Space, Gap> {
        match *self.kind(pointer) {
            Kind::Pointer(number) => space(number.into()),
            _ => Err("an access through something that is no pointer".into()),
        }
    }

    pub fn leaves(&self, ty: TypeId) -> Result<Leaves, Gap> {
        let mut leaves = Leaves::new();
        if *self.kind(ty) != Kind::Void {
            if self.layout(ty)?.weight > MAX_SCALARS {
                return Err(format!("a value of more than {MAX_SCALARS} scalars"));
            }
            self.collect_leaves(ty, 0, &mut leaves)?;
        }
        Ok(leaves)
    }

    pub fn scalars(&self, ty: TypeId) -> Result<SmallVec<[Type; 16]>, Gap> {
        Ok(self.leaves(ty)?.iter().map(|leaf| leaf.ty).collect())
    }

    fn collect_leaves(&self, ty: TypeId, offset: u64, leaves: &mut Leaves) -> Result<(), Gap> {
        match *self.kind(ty) {
            Kind::Int(bits @ ..=64) => leaves.push(Leaf { ty: container(bits), bits, offset }),
            Kind::Int(bits @ ..=128) => {
                leaves.push(Leaf { ty: Type::I64, bits: 64, offset });
                leaves.push(Leaf { ty: Type::I64, bits: bits - 64, offset: offset + 8 });
            }
            Kind::Int(bits) => return Err(format!("an integer of {bits} bits")),
            Kind::Float(ty) => leaves.push(Leaf { ty, bits: ty.bits(), offset }),
            Kind::Pointer(_) | Kind::Handle => leaves.push(Leaf { ty: Type::Ptr, bits: 64, offset }),
            Kind::Vector(of, _) if self.bits(of) > Some(64) => {
                return Err("a vector of integers wider than 64 bits".into());
            }
            Kind::Vector(of, count) => self.collect_run(of, count.into(), offset, leaves)?,
            Kind::Array(of, count) => self.collect_run(of, count, offset, leaves)?,
            Kind::Struct { ref fields, .. } => {
                for (&field, at) in fields.iter().zip(&self.layout(ty)?.offsets) {
                    self.collect_leaves(field, offset + at, leaves)?;
                }
            }
            Kind::Void | Kind::Function { .. } | Kind::Opaque(_) => {}
        }
        Ok(())
    }

    fn collect_run(&self, of: TypeId, count: u64, offset: u64, leaves: &mut Leaves) -> Result<(), Gap> {
        let stride = self.layout(of)?.size;
        (0..count).try_for_each(|index| self.collect_leaves(of, offset + index * stride, leaves))
    }

    /// The element of an object that has no source type. Its integers are taken as signed.
    pub fn element(&self, mut ty: TypeId) -> Element {
        while let Kind::Array(of, _) = *self.kind(ty) {
            ty = of;
        }
        let scalar = match *self.kind(self.lanes(ty).0) {
            Kind::Int(bits @ 8..) => Type::int(bits),
            Kind::Float(ty) => Some(ty),
            _ => None,
        };
        let size = self.layout(ty).map_or(1, |layout| layout.size.max(1));
        Element { size, scalar: scalar.map(|ty| Scalar { ty, signed: true }) }
    }
}

/// The narrowest type that holds an integer of up to 64 bits.
pub fn container(bits: u32) -> Type {
    match bits {
        ..=1 => Type::I1,
        2..=8 => Type::I8,
        9..=16 => Type::I16,
        17..=32 => Type::I32,
        33.. => Type::I64,
    }
}

pub fn space(number: u64) -> Result<Space, Gap> {
    Ok(match number {
        0 => Space::Private,
        1 => Space::Global,
        2 => Space::Constant,
        3 => Space::Local,
        4 => Space::Generic,
        _ => return Err(format!("address space {number}")),
    })
}
