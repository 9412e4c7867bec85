//! A plain interpreter of one work-item. A pointer remembers its object, so tokens can be checked against it.

use std::collections::HashMap;

use warptape_ir::*;

/// Objects lie this far apart, with a name that does not depend on ids.
const SPACING: u64 = 1 << 20;
pub const BUFFER_SIZE: usize = 128;

#[derive(Clone, Copy, Default)]
struct Datum {
    bits: u64,
    /// The number of the object that a pointer came from.
    object: u64,
}

/// Something that the engine would see: an access to memory other than private, a fault, a barrier.
#[derive(Debug, PartialEq)]
pub struct Event {
    pub what: &'static str,
    /// The lines of the site and of the calls around it.
    pub lines: Vec<u32>,
    pub object: String,
    pub offset: u64,
    pub bytes: Vec<u8>,
}

struct Object {
    name: String,
    is_private: bool,
    bytes: Vec<u8>,
}

struct Machine<'m> {
    module: &'m Module,
    objects: Vec<Object>,
    variables: Vec<u64>,
    events: Vec<Event>,
    calls: Vec<SiteId>,
}

/// Runs the first kernel. Its pointers get a buffer each, and its scalars bits from `seed`.
pub fn run(module: &Module, seed: u64) -> Vec<Event> {
    let mut random = fastrand::Rng::with_seed(seed);
    let mut machine = Machine { module, objects: vec![], variables: vec![], events: vec![], calls: vec![] };
    machine.allocate("null", false, vec![]);
    let kernel = &module.functions[module.kernels[0].function];
    let args = kernel.params().iter().enumerate().map(|(index, &param)| match kernel.type_of(param) {
        Type::Ptr => {
            let bytes = (0..BUFFER_SIZE).map(|_| random.u8(..)).collect();
            machine.allocate(&format!("buffer {index}"), false, bytes)
        }
        ty => Datum { bits: (random.i64(..) >> random.u32(..64)) as u64 & ty.mask(), object: 0 },
    });
    let args: Vec<_> = args.collect();
    for variable in module.variables.values() {
        let mut bytes = variable.initial.to_vec();
        bytes.resize(variable.size as usize, 0);
        let object = machine.allocate(&variable.name, false, bytes).object;
        machine.variables.push(object);
    }
    machine.call(kernel, args, seed);
    machine.events
}

fn pointer_to(object: u64) -> Datum {
    Datum { bits: object * SPACING, object }
}

fn datum(bits: u64) -> Datum {
    Datum { bits, object: (bits + SPACING / 2 * u64::from(bits < u64::MAX / 2)) / SPACING }
}

fn from_bytes(bytes: &[u8]) -> Datum {
    datum(bytes.iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte)))
}

impl Machine<'_> {
    fn allocate(&mut self, name: &str, is_private: bool, bytes: Vec<u8>) -> Datum {
        self.objects.push(Object { name: name.into(), is_private, bytes });
        pointer_to(self.objects.len() as u64 - 1)
    }

    fn record(&mut self, what: &'static str, site: SiteId, object: String, offset: u64, bytes: &[u8]) {
        let sites = [site].into_iter().chain(self.calls.iter().rev().copied());
        let chain = sites.flat_map(|site| self.module.debug.chain(site));
        let lines = chain.filter_map(|site| Some(site.position?.line)).collect();
        self.events.push(Event { what, lines, object, offset, bytes: bytes.to_vec() });
    }

    /// Reads or writes `bytes`. A faulty access does neither.
    fn access(&mut self, what: &'static str, site: SiteId, at: Datum, align: u32, bytes: &mut [u8]) {
        let object = &mut self.objects[at.object as usize];
        let (name, offset) = (object.name.clone(), at.bits.wrapping_sub(at.object * SPACING));
        let held = object.bytes.get_mut(offset as usize..).and_then(|rest| rest.get_mut(..bytes.len()));
        match held.filter(|_| offset.is_multiple_of(align.into())) {
            None => return self.record("fault", site, name, offset, &[]),
            Some(held) if what == "read" => bytes.copy_from_slice(held),
            Some(held) => held.copy_from_slice(bytes),
        }
        if !object.is_private {
            self.record(what, site, name, offset, bytes);
        }
    }

    /// None if it trapped.
    fn call(&mut self, function: &Function, mut args: Vec<Datum>, seed: u64) -> Option<Vec<Datum>> {
        let slots =
            function.slots.values().map(|slot| self.allocate(&slot.name, true, vec![0; slot.size as usize]));
        let slots: Vec<Datum> = slots.collect();
        let mut values: HashMap<Value, Datum> = HashMap::new();
        let mut block = &function.blocks[Function::ENTRY];
        loop {
            values.extend(block.params.iter().copied().zip(args));
            let read = |values: &HashMap<Value, Datum>, list: &[Value]| -> Vec<Datum> {
                let one = |value: &Value| match function.values[*value].kind {
                    ValueKind::Computed => values[value],
                    ValueKind::Const(bits) => datum(bits),
                    ValueKind::Undefined(_) => Datum::default(),
                };
                list.iter().map(one).collect()
            };
            for inst in &block.insts {
                let results = self.step(function, inst, read(&values, &inst.args), &slots, seed)?;
                values.extend(inst.results.iter().copied().zip(results));
            }
            let operands = read(&values, block.end.operands());
            let edge = match &block.end {
                Terminator::Jump(edge) => edge,
                Terminator::Branch { then, .. } if operands[0].bits != 0 => then,
                Terminator::Branch { otherwise, .. } => otherwise,
                Terminator::Switch { cases, default, .. } => {
                    cases.iter().find(|case| case.0 == operands[0].bits).map_or(default, |case| &case.1)
                }
                Terminator::Return(_) => return Some(operands),
                Terminator::Exit => unreachable!(),
                Terminator::Trap => {
                    self.record("trap", block.end_site, String::new(), 0, &[]);
                    return None;
                }
            };
            args = read(&values, &edge.args);
            block = &function.blocks[edge.to];
        }
    }

    fn step(
        &mut self,
        function: &Function,
        inst: &Inst,
        mut args: Vec<Datum>,
        slots: &[Datum],
        seed: u64,
    ) -> Option<Vec<Datum>> {
        for place in (0..inst.op.places()).filter(|_| function.tracks_objects) {
            args[place].object = args.remove(place + 1).bits;
        }
        let site = inst.site;
        let width =
            |value: Option<&Value>| value.map_or(0, |&value| function.type_of(value).bytes() as usize);
        let mut results = Vec::new();
        match &inst.op {
            Op::Pure(Pure::Select) => results.push(if args[0].bits != 0 { args[1] } else { args[2] }),
            Op::Pure(Pure::PtrAdd) => {
                results.push(Datum { bits: args[0].bits.wrapping_add(args[1].bits), ..args[0] })
            }
            Op::Pure(op) => {
                let bits = std::array::from_fn(|index| args.get(index).map_or(0, |arg| arg.bits));
                let (from, to) = (function.type_of(inst.args[0]), function.type_of(inst.results[0]));
                results.push(datum(eval(*op, from, to, bits)));
            }
            Op::Query(_) => results.push(datum(seed % 1024)),
            Op::VarAddr(var) => results.push(pointer_to(self.variables[var.index()])),
            Op::SlotAddr(slot) => results.push(slots[slot.index()]),
            Op::ObjectOf => results.push(datum(datum(args[0].bits).object)),
            Op::Load(access) => {
                let size = width(inst.results.first());
                let mut bytes = vec![0; size * inst.results.len()];
                self.access("read", site, args[0], access.align, &mut bytes);
                results.extend(bytes.chunks(size).map(from_bytes));
            }
            Op::Store(access) => {
                let size = width(inst.args.last());
                let bytes = args[1..].iter().flat_map(|arg| arg.bits.to_le_bytes().into_iter().take(size));
                self.access("write", site, args[0], access.align, &mut bytes.collect::<Vec<_>>());
            }
            Op::Copy { to, from } => {
                let mut bytes = vec![0; args[2].bits as usize];
                self.access("read", site, args[1], from.align, &mut bytes);
                self.access("write", site, args[0], to.align, &mut bytes);
            }
            Op::Fill(access) => {
                self.access(
                    "write",
                    site,
                    args[0],
                    access.align,
                    &mut vec![args[1].bits as u8; args[2].bits as usize],
                );
            }
            Op::Atomic(Atomic { op: AtomicOp::Update(op), ty: Type::I32, .. }) => {
                let mut bytes = [0; 4];
                self.access("read", site, args[0], 4, &mut bytes);
                results.push(from_bytes(&bytes));
                let new = eval(*op, Type::I32, Type::I32, [results[0].bits, args[1].bits, 0]) as u32;
                self.access("write", site, args[0], 4, &mut new.to_le_bytes());
            }
            Op::Barrier { .. } => self.record("barrier", site, String::new(), 0, &[]),
            Op::Call(callee) => {
                self.calls.push(site);
                results = self.call(&self.module.functions[*callee], args, seed)?;
                self.calls.pop();
            }
            Op::Declare(slot) => self.objects[slots[slot.index()].object as usize].bytes.fill(0),
            Op::LoadPoison(_) => results.resize(inst.results.len(), Datum::default()),
            Op::Bind { .. } | Op::StorePoison(_) | Op::Report(_) => {}
            other => panic!("the tests do not use `{other}`"),
        }
        Some(results)
    }
}
