//! The types of source variables, from DWARF. Qualifiers and typedefs are seen through.

use std::sync::Arc;

use rustc_hash::FxHashMap;
use warptape_ir::*;

use crate::dwarf::{Dwarf, Entry};

/// How deep types may lie within each other. Any deeper are unknown.
const MAX_DEPTH: u32 = 64;

pub struct SourceTypes<'a> {
    dwarf: &'a Dwarf,
    /// By entry. One that is being converted has none, so that no type contains itself.
    known: FxHashMap<usize, Option<SourceTypeId>>,
    /// Pointers whose targets are still to be converted.
    pointers: Vec<(SourceTypeId, usize)>,
}

type Types = Arena<SourceTypeId, SourceType>;

impl<'a> SourceTypes<'a> {
    pub fn new(dwarf: &'a Dwarf) -> Self {
        Self { dwarf, known: FxHashMap::default(), pointers: Vec::new() }
    }

    /// The type of a variable or a parameter.
    pub fn of(&mut self, types: &mut Types, entry: &Entry) -> Option<SourceTypeId> {
        let id = self.inner(types, self.dwarf.original(entry), 0);
        while let Some((pointer, target)) = self.pointers.pop() {
            types[pointer].shape =
                Shape::Pointer { to: self.convert(types, target, 0), space: Space::Generic };
        }
        id
    }

    fn inner(&mut self, types: &mut Types, entry: &Entry, depth: u32) -> Option<SourceTypeId> {
        self.convert(types, self.dwarf.type_of(entry).filter(|_| depth < MAX_DEPTH)?, depth + 1)
    }

    fn convert(&mut self, types: &mut Types, index: usize, depth: u32) -> Option<SourceTypeId> {
        if let Some(&id) = self.known.get(&index) {
            return id;
        }
        self.known.insert(index, None);
        let id = self.build(types, &self.dwarf.entries[index], depth);
        self.known.insert(index, id);
        id
    }

    fn build(&mut self, types: &mut Types, entry: &'a Entry, depth: u32) -> Option<SourceTypeId> {
        let dwarf = self.dwarf;
        let (name, size) = (entry.name.as_deref().unwrap_or_default().into(), entry.size.unwrap_or(0));
        let children = || entry.children.iter().map(|&child| &dwarf.entries[child]);
        let shape = match entry.tag() {
            gimli::DW_TAG_base_type | gimli::DW_TAG_enumeration_type => {
                scalar(entry).map_or(Shape::Opaque, Shape::Scalar)
            }
            gimli::DW_TAG_pointer_type
            | gimli::DW_TAG_reference_type
            | gimli::DW_TAG_rvalue_reference_type => {
                let shape = Shape::Pointer { to: None, space: Space::Generic };
                let id = types.push(SourceType { name: self.pointer_name(entry).into(), size: 8, shape });
                self.pointers.extend(dwarf.type_of(entry).map(|target| (id, target)));
                return Some(id);
            }
            gimli::DW_TAG_array_type => {
                let element = self.inner(types, entry, depth)?;
                return children().rev().take(MAX_DEPTH as usize).try_fold(element, |of, range| {
                    let count = range.count.unwrap_or(0);
                    let size = types[of].size.checked_mul(count).filter(|&size| size <= MAX_OBJECT_SIZE)?;
                    Some(types.push(SourceType { name: "".into(), size, shape: Shape::Array { of, count } }))
                });
            }
            // The toolkit's header wraps its bits in a struct.
            gimli::DW_TAG_structure_type if (entry.name.as_deref(), size) == (Some("__half"), 2) => {
                Shape::Scalar(Scalar { ty: Type::F16, signed: false })
            }
            gimli::DW_TAG_structure_type | gimli::DW_TAG_class_type | gimli::DW_TAG_union_type => {
                let mut fields = Vec::new();
                children().for_each(|member| _ = self.member(types, member, depth, &mut fields));
                Shape::Record(fields.into())
            }
            gimli::DW_TAG_typedef
            | gimli::DW_TAG_const_type
            | gimli::DW_TAG_volatile_type
            | gimli::DW_TAG_restrict_type => {
                let id = self.inner(types, entry, depth)?;
                if types[id].name.is_empty() {
                    types[id].name = name;
                }
                return Some(id);
            }
            _ => return None,
        };
        (size <= MAX_OBJECT_SIZE).then(|| types.push(SourceType { name, size, shape }))
    }

    fn member(
        &mut self,
        types: &mut Types,
        member: &Entry,
        depth: u32,
        fields: &mut Vec<Field>,
    ) -> Option<()> {
        let name = match member.tag() {
            gimli::DW_TAG_member => member.name.as_deref().unwrap_or_default(),
            gimli::DW_TAG_inheritance => "",
            _ => return None,
        };
        let ty = self.inner(types, member, depth)?;
        let below = match member.bits {
            Some(bits) => member.size?.checked_mul(8)?.checked_sub(member.bit_offset)?.checked_sub(bits)?,
            None => 0,
        };
        let bit_offset = member.offset.checked_mul(8)?.checked_add(below)?;
        // nvcc makes a base class a member. Without a name, its own members are found through it.
        let name: Arc<str> = if name.starts_with("__b_") { "" } else { name }.into();
        fields.push(Field { name, ty, bit_offset, bits: member.bits.map(|bits| bits.min(64) as u32) });
        Some(())
    }

    fn pointer_name(&self, pointer: &Entry) -> String {
        let dwarf = self.dwarf;
        let chain = std::iter::successors(Some(pointer), |entry| Some(&dwarf.entries[dwarf.type_of(entry)?]));
        let mut stars = String::new();
        for entry in chain.take(MAX_DEPTH as usize) {
            match (entry.tag(), &entry.name) {
                (gimli::DW_TAG_pointer_type, _) => stars.insert(0, '*'),
                (gimli::DW_TAG_reference_type | gimli::DW_TAG_rvalue_reference_type, _) => {
                    stars.insert(0, '&')
                }
                // The `&` is all that tells a reference from a pointer.
                (gimli::DW_TAG_array_type, _) if stars.ends_with('&') => return format!("array{stars}"),
                (gimli::DW_TAG_array_type | gimli::DW_TAG_subroutine_type, _) => return String::new(),
                (_, Some(name)) => return format!("{name}{stars}"),
                _ => {}
            }
        }
        format!("void{stars}")
    }
}

fn scalar(entry: &Entry) -> Option<Scalar> {
    let (ty, signed) = match (gimli::DwAte(entry.encoding), entry.size?) {
        (gimli::DW_ATE_float, 2) => (Type::F16, false),
        (gimli::DW_ATE_float, 4) => (Type::F32, false),
        (gimli::DW_ATE_float, 8) => (Type::F64, false),
        (gimli::DW_ATE_unsigned | gimli::DW_ATE_unsigned_char | gimli::DW_ATE_boolean, size @ ..=8) => {
            (Type::int(size as u32 * 8)?, false)
        }
        (_, size @ ..=8) => (Type::int(size as u32 * 8)?, true),
        _ => return None,
    };
    Some(Scalar { ty, signed })
}

/// What an object of this type is an array of.
pub fn element_of(types: &Types, mut id: SourceTypeId) -> Element {
    while let Shape::Array { of, .. } = types[id].shape {
        id = of;
    }
    let scalar_of =
        |id: SourceTypeId| if let Shape::Scalar(scalar) = types[id].shape { Some(scalar) } else { None };
    let scalar = match &types[id].shape {
        Shape::Record(fields) => fields.first().and_then(|first| scalar_of(first.ty)).filter(|&scalar| {
            fields.iter().all(|field| field.bits.is_none() && scalar_of(field.ty) == Some(scalar))
                && fields.len() as u64 * u64::from(scalar.ty.bytes()) == types[id].size
        }),
        _ => scalar_of(id),
    };
    Element { size: types[id].size.max(1), scalar }
}
