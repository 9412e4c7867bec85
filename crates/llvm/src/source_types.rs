//! The source's types, from debug metadata.
//!
//! A type comes after all that it holds by value, so a walk over members always ends. Only pointers close
//! cycles, and their targets are filled in last. Qualifiers are dropped, and a typedef is its base renamed.

use rustc_hash::FxHashMap;
use warptape_ir::*;

use crate::MAX_NESTING;
use crate::metadata::{MetaId, Metadata, Node};
use crate::types::space;

pub struct SourceTypes<'t, 'p> {
    metadata: &'p Metadata<'t>,
    types: Arena<SourceTypeId, SourceType>,
    facts: Arena<SourceTypeId, Facts>,
    known: FxHashMap<MetaId, SourceTypeId>,
}

#[derive(Clone, Copy)]
struct Facts {
    element: Element,
    pointee: Option<MetaId>,
}

const BYTES: Element = Element { size: 1, scalar: None };

impl<'t, 'p> SourceTypes<'t, 'p> {
    pub fn new(metadata: &'p Metadata<'t>) -> Self {
        Self { metadata, types: Arena::default(), facts: Arena::default(), known: FxHashMap::default() }
    }

    pub fn finish(mut self) -> Arena<SourceTypeId, SourceType> {
        let mut next = SourceTypeId(0);
        while let Some(facts) = self.facts.get(next) {
            let pointee = facts.pointee.map(|pointee| self.get(pointee));
            if let Shape::Pointer { to, .. } = &mut self.types[next].shape {
                *to = pointee;
            }
            next.0 += 1;
        }
        self.types
    }

    pub fn get(&mut self, id: MetaId) -> SourceTypeId {
        self.read(Some(id), 0)
    }

    pub fn element(&self, ty: SourceTypeId) -> Element {
        self.facts[ty].element
    }

    /// The element of what a pointer points to; bytes for `void`, and where the type is not known.
    pub fn pointee_element(&mut self, pointer: Option<MetaId>) -> Element {
        let pointee = pointer.and_then(|pointer| {
            let pointer = self.get(pointer);
            self.facts[pointer].pointee
        });
        pointee.map_or(BYTES, |pointee| {
            let pointee = self.get(pointee);
            self.element(pointee)
        })
    }

    fn read(&mut self, id: Option<MetaId>, depth: u32) -> SourceTypeId {
        let Some(id) = id else { return self.push("void", 0, Shape::Opaque) };
        if let Some(&known) = self.known.get(&id) {
            return known;
        }
        // A struct counts as three levels, as it takes so much more stack than a typedef or a qualifier.
        let ty = match self.metadata.node(id).filter(|_| depth < 3 * MAX_NESTING) {
            Some(node) => self.convert(&node, depth + 1),
            None => self.push("", 0, Shape::Opaque),
        };
        self.known.insert(id, ty);
        ty
    }

    fn convert(&mut self, node: &Node, depth: u32) -> SourceTypeId {
        let (name, base) = (node.string("name"), node.link("baseType"));
        let size = node.number::<u64>("size").unwrap_or(0).div_ceil(8);
        match node.word("tag") {
            _ if node.kind == "DIBasicType" => self.push(
                &name,
                size,
                scalar(node.word("encoding"), size).map_or(Shape::Opaque, Shape::Scalar),
            ),
            "DW_TAG_pointer_type" => {
                let space = space(node.number("dwarfAddressSpace").unwrap_or(0)).unwrap_or(Space::Generic);
                let pointer = self.push(&name, 8, Shape::Pointer { to: None, space });
                self.facts[pointer].pointee = base;
                pointer
            }
            "DW_TAG_typedef" | "DW_TAG_enumeration_type" => {
                let base = self.read(base, depth);
                self.facts.push(self.facts[base]);
                self.types.push(SourceType { name: name.into(), ..self.types[base].clone() })
            }
            "DW_TAG_array_type" => self.array(node, size, depth),
            "DW_TAG_structure_type" | "DW_TAG_union_type" | "DW_TAG_class_type"
                if !node.word("flags").contains("DIFlagFwdDecl") =>
            {
                let fields =
                    self.elements(node).filter_map(|member| self.field(&member, depth + 2)).collect();
                self.push(&name, size, Shape::Record(fields))
            }
            _ if node.kind == "DIDerivedType" => self.read(base, depth),
            _ => self.push(&name, size, Shape::Opaque),
        }
    }

    fn elements(&self, node: &Node) -> impl DoubleEndedIterator<Item = Node<'t>> + use<'t, 'p> {
        let metadata = self.metadata;
        metadata.items(node.link("elements")).into_iter().filter_map(|item| metadata.node(item.link()?))
    }

    fn array(&mut self, node: &Node, size: u64, depth: u32) -> SourceTypeId {
        let mut of = self.read(node.link("baseType"), depth);
        for range in self.elements(node).rev().take(MAX_NESTING as usize) {
            let count: u64 = range.number("count").unwrap_or(0);
            of = if node.word("flags").contains("DIFlagVector") {
                self.push("", size, Shape::Vector { of, count: count as u32 })
            } else {
                self.push("", self.types[of].size.saturating_mul(count), Shape::Array { of, count })
            };
        }
        of
    }

    fn field(&mut self, member: &Node, depth: u32) -> Option<Field> {
        (member.word("tag") == "DW_TAG_member").then(|| Field {
            name: member.string("name").into(),
            ty: self.read(member.link("baseType"), depth),
            bit_offset: member.number("offset").unwrap_or(0),
            bits: member.number("size").filter(|_| member.word("flags").contains("DIFlagBitField")),
        })
    }

    fn push(&mut self, name: &str, size: u64, shape: Shape) -> SourceTypeId {
        let whole = |scalar| Element { size: size.max(1), scalar };
        let element = match &shape {
            Shape::Scalar(scalar) => whole(Some(*scalar)),
            Shape::Array { of, .. } => self.element(*of),
            Shape::Vector { of, .. } => whole(self.element(*of).scalar),
            Shape::Record(fields) => {
                let mut scalars =
                    fields.iter().map(|field| self.element(field.ty).scalar.filter(|_| field.bits.is_none()));
                let first = scalars.next().flatten();
                whole(first.filter(|_| scalars.all(|scalar| scalar == first)))
            }
            Shape::Pointer { .. } | Shape::Opaque => whole(None),
        };
        self.facts.push(Facts { element, pointee: None });
        self.types.push(SourceType { name: name.into(), size, shape })
    }
}

fn scalar(encoding: &str, size: u64) -> Option<Scalar> {
    let ty = match (encoding, size) {
        ("DW_ATE_float", 2) => Type::F16,
        ("DW_ATE_float", 4) => Type::F32,
        ("DW_ATE_float", 8) => Type::F64,
        ("DW_ATE_complex_float", _) | (_, 9..) => return None,
        _ => Type::int(size as u32 * 8)?,
    };
    Some(Scalar { ty, signed: ty.is_float() || encoding.starts_with("DW_ATE_signed") })
}
