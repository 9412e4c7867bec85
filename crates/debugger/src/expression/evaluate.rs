//! The value of an expression for one work-item at one mark.

use std::borrow::Cow;
use std::ops::Range;

use warptape_engine::{Item, ObjectId};
use warptape_ir::{SourceVarId, eval};
use warptape_report::counted;

use super::{Base, CType, Expression, Form, Node, Place, is_division};
use crate::error::{Result, refuse};
use crate::kernel::Storage;
use crate::moment::Scene;
use crate::strand::{Known, Spot, Strand, answer, bits_of};

const MAX_VALUE_BYTES: u64 = 16 << 20;

/// A value, and which of its bytes have one.
#[derive(Clone, Debug)]
pub struct Snapshot {
    pub ty: CType,
    pub bytes: Vec<u8>,
    pub known: Vec<Known>,
}

/// Where the bytes of a place are.
#[derive(Clone, Debug, PartialEq)]
pub enum Located {
    /// Among the work-item's own.
    Own(Range<usize>),
    Memory(Spot),
}

#[derive(Clone, Copy)]
pub struct Reader<'a> {
    pub scene: Scene<'a>,
    pub item: Item,
    /// None unless it is running.
    pub strand: Option<&'a Strand>,
}

/// What is known of them is left empty where all have values.
type Bytes<'a> = (Cow<'a, [u8]>, Cow<'a, [Known]>);

impl<'a> Reader<'a> {
    pub fn snapshot(&self, expression: &Expression) -> Result<Snapshot> {
        let ty = expression.ty.clone();
        if ty.size > MAX_VALUE_BYTES {
            return refuse!("a value has at most 16 MiB");
        }
        let (mut bytes, mut known): (Vec<u8>, Vec<Known>) = match &expression.form {
            Form::Value(node) => (self.scalar(node)?.to_le_bytes().into(), Vec::new()),
            Form::Place(place) => {
                self.read(place, ty.size).map(|(bytes, known)| (bytes.into(), known.into()))?
            }
            Form::Parts(parts) => {
                let parts = parts.iter().map(|part| self.snapshot(part)).collect::<Result<Vec<_>>>()?;
                parts.into_iter().flat_map(|part| part.bytes.into_iter().zip(part.known)).unzip()
            }
        };
        bytes.resize(ty.size as usize, 0);
        known.resize(ty.size as usize, Known::Value);
        Ok(Snapshot { ty, bytes, known })
    }

    pub fn scalar(&self, node: &Node) -> Result<u64> {
        match node {
            Node::Const(bits) => Ok(*bits),
            Node::Pure { op, from, to, args } => {
                let mut bits = [0; 3];
                for (bits, arg) in bits.iter_mut().zip(args) {
                    *bits = self.scalar(arg)?;
                }
                if is_division(*op) && bits[1] == 0 {
                    refuse!("division by zero")
                } else {
                    Ok(eval(*op, *from, *to, bits))
                }
            }
            Node::Choose(sides) => self.scalar(&sides[if self.scalar(&sides[0])? != 0 { 1 } else { 2 }]),
            Node::Read(place, ty) => {
                let (bytes, known) = self.read(place, ty.bytes().into())?;
                let name = || match place.base {
                    Base::Variable(var) => format!("`{}`", self.scene.kernel.flat.debug.vars[var].name),
                    _ => "a value in it".to_owned(),
                };
                match known.iter().max() {
                    Some(Known::Unset) => refuse!("{} is uninitialised", name()),
                    Some(Known::Unavailable) => refuse!("{} is not available", name()),
                    _ => Ok(bits_of(&bytes)),
                }
            }
            Node::Query(query) => Ok(answer(self.scene.kernel, self.item, *query)),
            Node::SlotAddress(slot) => Ok(self.scene.kernel.slots[*slot].address),
            Node::Register(value) => Ok(self.running()?.value(*value)),
        }
    }

    fn running(&self) -> Result<&'a Strand> {
        let item = self.scene.kernel.terms().item;
        self.strand.map_or_else(|| refuse!("that is not available: the {item} is not running"), Ok)
    }

    /// Where the bytes of a variable or of memory are.
    pub fn locate(&self, expression: &Expression) -> Result<Located> {
        let (kernel, bytes) = (self.scene.kernel, expression.ty.size);
        match &expression.form {
            Form::Place(Place { base: Base::Memory, offset }) if bytes > 0 => {
                let (spot, _) = self.spot(self.scalar(offset)?, bytes)?;
                Ok(spot.own(kernel).map_or(Located::Memory(spot), Located::Own))
            }
            Form::Place(Place { base: Base::Variable(var), offset }) => {
                let offset = self.offset_in_variable(*var, offset, bytes)?;
                match &kernel.storage[*var] {
                    Storage::Bound(all, _) if offset < all.len() => {
                        Ok(Located::Own(all.start + offset..all.end.min(all.start + offset + bytes as usize)))
                    }
                    _ => refuse!("the kernel never gives that a value"),
                }
            }
            _ => refuse!("that is neither a variable nor memory"),
        }
    }

    fn offset_in_variable(&self, id: SourceVarId, offset: &Node, bytes: u64) -> Result<usize> {
        let (debug, offset) = (&self.scene.kernel.flat.debug, self.scalar(offset)?);
        let (var, end) = (&debug.vars[id], offset.checked_add(bytes));
        let size = var.ty.map_or(8, |ty| debug.types[ty].size);
        match end.filter(|&end| end <= size) {
            Some(_) => Ok(offset as usize),
            None => refuse!("that lies outside `{}`, which has {}", var.name, counted(size, "byte")),
        }
    }

    /// Bytes that lie in one object, and where they lie in it.
    pub fn spot(&self, address: u64, bytes: u64) -> Result<(Spot, Range<usize>)> {
        let kernel = self.scene.kernel;
        let spot = Spot { token: kernel.lookup(address), address, bytes };
        if let Some(span) = spot.within(kernel).filter(|_| spot.token != ObjectId::NOWHERE.0) {
            return Ok((spot, span));
        }
        match (kernel.name(spot.token), kernel.extent(spot.token).1) {
            ((name, _), _) if name.is_empty() => refuse!("the launch has no memory at {address:#x}"),
            ((name, element), size) => {
                refuse!("that lies outside `{name}`, which has {}", counted(size / element.size, "element"))
            }
        }
    }

    fn read<'p>(&self, place: &'p Place, size: u64) -> Result<Bytes<'p>>
    where
        'a: 'p,
    {
        let (kernel, length) = (self.scene.kernel, size as usize);
        match &place.base {
            Base::Memory => self.memory(self.scalar(&place.offset)?, size),
            Base::Fixed(value) => {
                let offset = self.scalar(&place.offset)? as usize;
                match offset.checked_add(length).filter(|&end| end <= value.bytes.len()) {
                    Some(end) => Ok((value.bytes[offset..end].into(), value.known[offset..end].into())),
                    None => refuse!("that lies outside the `{}`", value.ty.name),
                }
            }
            Base::Variable(var) => {
                let (strand, offset) = (self.running()?, self.offset_in_variable(*var, &place.offset, size)?);
                let Storage::Bound(all, _) = &kernel.storage[*var] else {
                    return Ok((vec![0; length].into(), vec![Known::Unavailable; length].into()));
                };
                let span = all.start + offset..all.start + offset + length;
                if span.end <= all.end {
                    return Ok((strand.own[span.clone()].into(), strand.known[span].into()));
                }
                let byte =
                    |at| if at < all.end { (strand.own[at], strand.known[at]) } else { (0, Known::Unset) };
                let (bytes, known): (Vec<_>, Vec<_>) = span.map(byte).unzip();
                Ok((bytes.into(), known.into()))
            }
        }
    }

    pub fn memory(&self, address: u64, size: u64) -> Result<Bytes<'a>> {
        let (Scene { kernel, run, memory }, (spot, span)) = (self.scene, self.spot(address, size)?);
        if let Some(own) = spot.own(kernel) {
            let strand = self.running()?;
            return Ok((strand.own[own.clone()].into(), strand.known[own].into()));
        }
        match run.contents(memory, ObjectId(spot.token), self.item.group) {
            Some(all) => Ok((all[span].into(), Cow::Borrowed(&[]))),
            None => refuse!("that is not available: the {} is not running", kernel.terms().group),
        }
    }
}
