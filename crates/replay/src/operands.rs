//! The buffers of a launch as a user thinks of them: each argument, each module variable, and whatever else the
//! launch could reach, with their names and types.

use std::ops::Range;

use warptape_data::Element;
use warptape_ir::{Param, ParamKind, Scalar};
use warptape_tape::{Argument, Code, Content, Memory, Shape, Tape, View, cuda};

use crate::effects::Use;
use crate::layout::Layout;
use crate::{Halt, Programs, find_kernel};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Operand {
    pub role: Role,
    pub buffer: u64,
    /// An index into the launch's regions, and its bytes there.
    pub region: usize,
    pub range: Range<usize>,
    /// Where in those bytes an argument points.
    pub pointer: usize,
    /// Where in its buffer those bytes start.
    pub start: u64,
    /// An earlier operand has the same bytes.
    pub is_repeat: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Role {
    Argument(usize),
    /// By its symbol, after its module's name if that is not the kernel's.
    Variable(String),
    /// Through pointers in memory.
    Reached,
}

/// What the kernel's code says of an operand.
#[derive(Clone, Debug, Default)]
pub struct Description {
    /// The parameter's or the variable's.
    pub name: Option<String>,
    pub(crate) layout: Option<Layout>,
    /// The bytes in a row of an image.
    pub row_bytes: Option<usize>,
}

/// Between them they cover all of the launch's memory. Arguments come first, in order.
pub fn operands(memory: &Memory) -> Vec<Operand> {
    let arguments = memory.inputs.args.iter().enumerate().filter_map(|(position, arg)| match arg {
        Argument::Memory(view) => Some((Role::Argument(position), view)),
        _ => None,
    });
    let variables = memory.cuda.iter().flat_map(|cuda| &cuda.variables);
    let variables = variables.map(|cuda::Variable { module, symbol, view }| {
        let name = module.as_ref().map_or(symbol.clone(), |module| format!("{module}::{symbol}"));
        (Role::Variable(name), view)
    });
    let mut covered = vec![Vec::new(); memory.inputs.regions.len()];
    let mut all = Vec::new();
    for (role, &View { region, offset, size, start, buffer, .. }) in arguments.chain(variables) {
        let (region, range) = (region as usize, offset as usize..(offset + size) as usize);
        let is_repeat = covered[region].contains(&range);
        covered[region].push(range.clone());
        all.push(Operand {
            role,
            buffer: buffer.0,
            region,
            range,
            pointer: start as usize,
            start: 0,
            is_repeat,
        });
    }
    for (region, (stored, covered)) in memory.inputs.regions.iter().zip(covered).enumerate() {
        for range in uncovered(covered, stored.before.size() as usize) {
            let (buffer, start) = (stored.buffer.0, range.start as u64);
            all.push(Operand {
                role: Role::Reached,
                buffer,
                region,
                range,
                pointer: 0,
                start,
                is_repeat: false,
            });
        }
    }
    all
}

/// The type of a parameter that is a number or a vector.
pub fn scalar_element(param: &Param) -> Option<Element> {
    let ParamKind::Scalars { ty, .. } = param.kind else { return None };
    Layout::of_scalar(Scalar { ty, signed: !param.type_name.starts_with('u') }).element()
}

fn uncovered(mut ranges: Vec<Range<usize>>, len: usize) -> Vec<Range<usize>> {
    ranges.sort_by_key(|range| range.start);
    let (mut gaps, mut end) = (Vec::new(), 0);
    for range in ranges.into_iter().chain(std::iter::once(len..len)) {
        gaps.extend((end < range.start).then_some(end..range.start));
        end = end.max(range.end);
    }
    gaps
}

impl Operand {
    /// Its bytes, from one of the contents of its region.
    pub fn read(&self, tape: &Tape, content: Content) -> Result<Vec<u8>, Halt> {
        Ok(tape.read_part(content, self.range.clone())?)
    }

    /// Its bytes from where it points.
    pub fn ahead(&self) -> Self {
        let (range, start) =
            (self.range.start + self.pointer..self.range.end, self.start + self.pointer as u64);
        Self { range, pointer: 0, start, ..self.clone() }
    }
}

impl Description {
    /// The type of all its numbers, if they have one.
    pub fn element(&self) -> Option<Element> {
        self.layout.as_ref()?.element()
    }

    /// The bytes of one of the elements that the kernel indexes: 16 for a `float4*`.
    pub fn stride(&self) -> usize {
        self.layout.as_ref().map_or(1, |layout| layout.stride)
    }

    /// The bytes of the number at an offset.
    pub fn width_at(&self, offset: usize) -> usize {
        let fields = self.layout.iter().flat_map(|layout| &layout.fields);
        fields
            .filter(|field| field.0 == offset % self.stride())
            .fold(1, |_, field| field.1.ty.bytes() as usize)
    }
}

impl Programs<'_> {
    /// It compiles the kernel if it can.
    pub fn describe(&mut self, memory: &Memory, operand: &Operand) -> Result<Description, Halt> {
        // PTX declares no types, so they come from its loads and stores.
        let effects = memory.cuda.as_ref().and_then(|_| self.effects(memory.inputs.code));
        let layout_of = |used: Option<&Use>| used?.scalar().map(Layout::of_scalar);
        let position = match &operand.role {
            Role::Argument(position) => *position,
            Role::Variable(symbol) => {
                let mut all = effects.iter().flat_map(|effects| &effects.variables);
                let layout = layout_of(all.find(|it| *it.0 == **symbol).map(|it| &it.1));
                return Ok(Description { name: Some(symbol.clone()), layout, row_bytes: None });
            }
            Role::Reached => {
                let layout = layout_of(effects.as_ref().map(|effects| &effects.elsewhere));
                return Ok(Description { layout, ..Description::default() });
            }
        };
        let code = self.tape().load::<Code>(memory.inputs.code)?;
        // A device replay needs no clang, so the platform's own names for the types must do if there is none.
        let module = self.module(memory.inputs.code).ok();
        // A module of PTX holds the one kernel, under its demangled name.
        let kernel = module.as_ref().and_then(|it| it.kernel(&code.kernel).or(it.kernels.first()));
        let param = code.params.get(position).and_then(Option::as_ref);
        let image = match memory.inputs.regions[operand.region].shape {
            Shape::Image(image) => Some(image),
            _ => None,
        };
        let layout = match &image {
            Some(image) => Layout::of_image(image),
            None => (module.as_deref().zip(kernel))
                .and_then(|(module, kernel)| Layout::of_param(module, &kernel.name, position))
                .or_else(|| Layout::of_type_name(&param?.type_name))
                .or_else(|| layout_of(effects.as_ref()?.params.get(position)))
                .or_else(|| layout_of(Some(&effects.as_ref()?.elsewhere))),
        };
        // Compilers other than nvcc store floats as plain bits.
        let is_float = |layout: &Layout| layout.fields.iter().any(|field| field.1.ty.is_float());
        let stored =
            layout_of(effects.as_ref().and_then(|it| it.params.get(position)).filter(|used| used.written));
        let layout =
            stored.filter(|stored| is_float(stored) && !layout.as_ref().is_some_and(is_float)).or(layout);
        let seen = || {
            let ptx = self.ptx(&code).ok()??;
            (*ptx.stored_floats(&find_kernel(&ptx, &code.kernel)?.symbol)?.get(position)?)?.parse().ok()
        };
        // Only a struct's declaration knows better.
        let is_struct = layout.as_ref().is_some_and(|layout| layout.element().is_none());
        let is_same = |seen: &Element| layout.as_ref().and_then(Layout::element) == Some(*seen);
        let layout = seen().filter(|seen| !is_struct && !is_same(seen)).map(Layout::of_element).or(layout);
        let in_source = kernel.and_then(|kernel| kernel.params.get(position));
        let is_bf16 =
            in_source.is_some_and(|it| matches!(&*it.type_name, "__nv_bfloat16*" | "__nv_bfloat162*"));
        let layout = if is_bf16 { Some(Layout::of_element(Element::Bf16)) } else { layout };
        let name = param.map(|param| param.name.clone()).or(in_source.map(|param| param.name.clone()));
        Ok(Description {
            name: Some(name.unwrap_or_else(|| format!("argument {position}"))),
            layout,
            row_bytes: image.map(|image| image.pixel_size.saturating_mul(image.extent[0]) as usize),
        })
    }
}

#[test]
fn views_that_overlap_leave_no_byte_out() {
    assert_eq!(uncovered(vec![4..9, 2..8, 3..5], 10), [0..2, 9..10]);
    assert!(uncovered(vec![5..10, 0..5], 10).is_empty());
}
