//! What the elements of a buffer are made of, so that each number can be compared as its type.

use opencl_sys::{CL_FLOAT, CL_HALF_FLOAT, CL_SNORM_INT8, CL_SNORM_INT16, CL_UNORM_INT8, CL_UNORM_INT16};
use warptape_calls::Image;
use warptape_data::Element;
use warptape_ir::{DebugInfo, Module, ParamKind, Scalar, Shape, SourceTypeId, Type};

/// A larger or deeper struct is compared as the one scalar that it is made of, or else as bytes.
const MAX_FIELDS: usize = 1 << 16;
const MAX_DEPTH: u32 = 32;

#[derive(Clone, Debug, PartialEq)]
pub struct Layout {
    /// At least 1.
    pub stride: usize,
    /// Each number in an element, in order. The bytes between them are padding.
    pub fields: Vec<(usize, Scalar)>,
    /// What the fields of type [`Type::F16`] are: that, or `bf16`, which the IR has no type for.
    pub half: Element,
    /// If its integers are an image's fractions, the one that stands for 1.
    pub one: Option<u16>,
}

pub const BYTE: Scalar = Scalar { ty: Type::I8, signed: false };

impl Layout {
    pub fn of_scalar(scalar: Scalar) -> Self {
        Self { stride: scalar.ty.bytes() as usize, fields: vec![(0, scalar)], half: Element::F16, one: None }
    }

    /// A complex number is two fields.
    pub fn of_element(element: Element) -> Self {
        let parts = if element.is_complex() { 2 } else { 1 };
        let width = element.size() / parts;
        let ty = match width {
            _ if element.is_integer() => Type::int(8 * width as u32).unwrap_or(Type::I8),
            2 => Type::F16,
            4 => Type::F32,
            _ => Type::F64,
        };
        let scalar = Scalar { ty, signed: element.name().starts_with('i') };
        Self {
            stride: element.size(),
            fields: (0..parts).map(|part| (part * width, scalar)).collect(),
            half: if element == Element::Bf16 { element } else { Element::F16 },
            one: None,
        }
    }

    /// The type of all its numbers, if they have one.
    pub fn element(&self) -> Option<Element> {
        use Element::*;
        let Scalar { ty, signed } = self.fields[0].1;
        let either = |if_signed, if_not| if signed { if_signed } else { if_not };
        self.fields.iter().all(|field| field.1 == self.fields[0].1).then(|| match ty {
            Type::I1 | Type::I8 => either(I8, U8),
            Type::I16 => either(I16, U16),
            Type::I32 => either(I32, U32),
            Type::I64 | Type::Ptr => either(I64, U64),
            Type::F16 => self.half,
            Type::F32 => F32,
            Type::F64 => F64,
        })
    }

    /// From a parameter's declaration.
    pub fn of_param(module: &Module, kernel: &str, index: usize) -> Option<Self> {
        let ParamKind::Pointer { element, .. } = module.kernel(kernel)?.params.get(index)?.kind else {
            return None;
        };
        let debug = &module.debug;
        let declared = || {
            let in_kernel = |scope| *debug.scopes[scope].function == *kernel;
            let mut vars = debug.vars.values();
            let var =
                vars.find(|var| var.param == Some(index as u32 + 1) && var.scope.is_some_and(in_kernel))?;
            let Shape::Pointer { to: Some(to), .. } = debug.types[var.ty?].shape else { return None };
            let mut layout = Self {
                stride: usize::try_from(debug.types[to].size).ok()?,
                fields: Vec::new(),
                half: Element::F16,
                one: None,
            };
            layout.add(debug, to, 0, MAX_DEPTH, &mut (4 * MAX_FIELDS))?;
            // The members of a union overlap.
            let bounds = layout.fields.iter().flat_map(|&(at, scalar)| [at, at + scalar.ty.bytes() as usize]);
            (bounds.chain([layout.stride]).is_sorted() && !layout.fields.is_empty()).then_some(layout)
        };
        declared().or(element.scalar.map(Self::of_scalar))
    }

    fn add(
        &mut self,
        debug: &DebugInfo,
        ty: SourceTypeId,
        at: usize,
        depth: u32,
        steps: &mut usize,
    ) -> Option<()> {
        let depth = depth.checked_sub(1).filter(|_| self.fields.len() < MAX_FIELDS && at < self.stride)?;
        *steps = steps.checked_sub(1)?;
        let mut repeat = |of: SourceTypeId, count: u64| {
            let place = |n: u64| at.checked_add(usize::try_from(n.checked_mul(debug.types[of].size)?).ok()?);
            (0..count).try_for_each(|n| self.add(debug, of, place(n)?, depth, steps))
        };
        match &debug.types[ty].shape {
            &Shape::Array { of, count } => return repeat(of, count),
            &Shape::Vector { of, count } => return repeat(of, count.into()),
            &Shape::Scalar(scalar) => self.fields.push((at, scalar)),
            Shape::Pointer { .. } => self.fields.push((at, Scalar { ty: Type::I64, signed: false })),
            Shape::Record(fields) if fields.iter().all(|field| field.bits.is_none()) => {
                for field in fields.iter() {
                    self.add(
                        debug,
                        field.ty,
                        at.checked_add((field.bit_offset / 8) as usize)?,
                        depth,
                        steps,
                    )?;
                }
            }
            Shape::Record(_) | Shape::Opaque => return None,
        }
        Some(())
    }

    /// From the platform's name for a parameter's type: `float4*`.
    pub fn of_type_name(name: &str) -> Option<Self> {
        let name = name.strip_suffix('*')?.trim().trim_end_matches(|last: char| last.is_ascii_digit());
        let unsigned = name.strip_prefix("unsigned ").or(name.strip_prefix('u'));
        let ty = match unsigned.unwrap_or(name) {
            "char" => Type::I8,
            "short" => Type::I16,
            "int" => Type::I32,
            "long" => Type::I64,
            "half" => Type::F16,
            "float" => Type::F32,
            "double" => Type::F64,
            _ => return None,
        };
        Some(Self::of_scalar(Scalar { ty, signed: unsigned.is_none() }))
    }

    pub fn of_image(image: &Image) -> Option<Self> {
        let (ty, signed, one) = match image.channel {
            CL_FLOAT => (Type::F32, true, None),
            CL_HALF_FLOAT => (Type::F16, true, None),
            CL_UNORM_INT8 => (Type::I8, false, Some(255)),
            CL_SNORM_INT8 => (Type::I8, true, Some(127)),
            CL_UNORM_INT16 => (Type::I16, false, Some(65535)),
            CL_SNORM_INT16 => (Type::I16, true, Some(32767)),
            _ => return None,
        };
        Some(Self { one, ..Self::of_scalar(Scalar { ty, signed }) })
    }
}
