//! Runs one work-item of a module straight from the IR's documentation, so these tests need no engine.

use warptape_ir::*;

const BUFFER: u64 = 0x100;
const BUFFER_SIZE: u64 = 0x400;

#[derive(Default)]
pub struct Run {
    memory: Vec<u8>,
    variables: Vec<u64>,
    /// The loads and stores in the buffer: `r` or `w`, the range of bytes, and the alignment.
    pub accesses: Vec<String>,
}

/// Runs a kernel whose one parameter is a buffer that starts with these bytes.
pub fn run(module: &Module, kernel: &str, input: &[u8]) -> Run {
    let mut run = Run { memory: vec![0; (BUFFER + BUFFER_SIZE) as usize], ..Run::default() };
    run.bytes(BUFFER, input.len() as u64).copy_from_slice(input);
    run.variables = module.variables.values().map(|variable| run.allocate(variable.size)).collect();
    for (variable, at) in module.variables.values().zip(run.variables.clone()) {
        run.bytes(at, variable.initial.len() as u64).copy_from_slice(&variable.initial);
        for &(offset, target) in &variable.pointers {
            let pointer = run.read(at + offset, Type::Ptr).wrapping_add(run.variables[target.index()]);
            run.write(at + offset, Type::Ptr, pointer);
        }
    }
    run.call(module, module.kernel(kernel).unwrap().function, vec![BUFFER]);
    run
}

impl Run {
    /// The start of the buffer.
    pub fn output<const N: usize>(&self) -> [u8; N] {
        self.memory[BUFFER as usize..][..N].try_into().unwrap()
    }

    pub fn ints(&self, count: usize) -> Vec<i32> {
        self.memory[BUFFER as usize..].as_chunks().0[..count]
            .iter()
            .map(|&int| i32::from_le_bytes(int))
            .collect()
    }

    fn allocate(&mut self, size: u64) -> u64 {
        let at = self.memory.len().next_multiple_of(128);
        self.memory.resize(at + size as usize, 0);
        at as u64
    }

    fn bytes(&mut self, at: u64, size: u64) -> &mut [u8] {
        &mut self.memory[at as usize..][..size as usize]
    }

    fn read(&mut self, at: u64, ty: Type) -> u64 {
        self.bytes(at, ty.bytes().into()).iter().rfold(0, |bits, &byte| bits << 8 | u64::from(byte))
    }

    fn write(&mut self, at: u64, ty: Type, bits: u64) {
        self.bytes(at, ty.bytes().into()).copy_from_slice(&bits.to_le_bytes()[..ty.bytes() as usize]);
    }

    /// Notes an access, and gives the address of each of its elements.
    fn access(&mut self, kind: char, at: u64, access: Access, elements: &[Type]) -> Vec<u64> {
        assert!(at.is_multiple_of(access.align.into()), "{at} is not aligned to {}", access.align);
        let (step, count) = (u64::from(elements[0].bytes()), elements.len() as u64);
        if let Some(start @ ..BUFFER_SIZE) = at.checked_sub(BUFFER) {
            self.accesses.push(format!("{kind}{start}..{}/{}", start + step * count, access.align));
        }
        (0..count).map(|index| at + index * step).collect()
    }

    fn call(&mut self, module: &Module, id: FuncId, args: Vec<u64>) -> Vec<u64> {
        let function = &module.functions[id];
        let slots: Vec<_> = function.slots.values().map(|slot| self.allocate(slot.size)).collect();
        let mut values: Arena<Value, u64> =
            function.values.ids().map(|id| function.constant(id).unwrap_or(0)).collect();
        let (mut block, mut passed) = (&function.blocks[Function::ENTRY], args);
        loop {
            block.params.iter().zip(passed).for_each(|(&param, bits)| values[param] = bits);
            for inst in &block.insts {
                let args = inst.args.iter().map(|&arg| values[arg]).collect();
                let results = match inst.op {
                    Op::SlotAddr(slot) => vec![slots[slot.index()]],
                    Op::Call(callee) => self.call(module, callee, args),
                    _ => self.execute(function, inst, &args),
                };
                inst.results.iter().zip(results).for_each(|(&result, bits)| values[result] = bits);
            }
            let edge = match &block.end {
                Terminator::Jump(edge) => edge,
                Terminator::Branch { condition, then, otherwise } => {
                    [otherwise, then][values[*condition] as usize]
                }
                Terminator::Switch { value, cases, default } => {
                    cases.iter().find(|(case, _)| *case == values[*value]).map_or(default, |(_, edge)| edge)
                }
                Terminator::Return(results) => return results.iter().map(|&result| values[result]).collect(),
                Terminator::Exit | Terminator::Trap => panic!("trapped"),
            };
            (block, passed) = (&function.blocks[edge.to], edge.args.iter().map(|&arg| values[arg]).collect());
        }
    }

    fn execute(&mut self, function: &Function, inst: &Inst, args: &[u64]) -> Vec<u64> {
        let [from, to] = [&inst.args, &inst.results]
            .map(|values| values.iter().map(|&value| function.type_of(value)).collect::<Vec<_>>());
        let arg = |index: usize| args.get(index).copied().unwrap_or(0);
        match inst.op {
            Op::Pure(op) => return vec![eval(op, from[0], to[0], [0, 1, 2].map(arg))],
            Op::VarAddr(variable) => return vec![self.variables[variable.index()]],
            Op::Load(access) => {
                return self
                    .access('r', arg(0), access, &to)
                    .into_iter()
                    .map(|at| self.read(at, to[0]))
                    .collect();
            }
            Op::Store(access) => {
                for (at, &bits) in self.access('w', arg(0), access, &from[1..]).into_iter().zip(&args[1..]) {
                    self.write(at, from[1], bits);
                }
            }
            Op::Copy { .. } => {
                self.memory.copy_within(arg(1) as usize..(arg(1) + arg(2)) as usize, arg(0) as usize)
            }
            Op::Fill(_) => self.bytes(arg(0), arg(2)).fill(arg(1) as u8),
            Op::Atomic(Atomic { op, ty, .. }) => {
                let old = self.read(arg(0), ty);
                let new = match op {
                    AtomicOp::Store | AtomicOp::Exchange => arg(1),
                    AtomicOp::CompareExchange if old == arg(1) => arg(2),
                    AtomicOp::CompareExchange | AtomicOp::Load => old,
                    AtomicOp::Update(op) => eval(op, ty, ty, [old, arg(1), 0]),
                };
                self.write(arg(0), ty, new);
                return vec![old];
            }
            Op::Declare(_) | Op::Fence { .. } => {}
            ref other => panic!("reached {other}"),
        }
        Vec::new()
    }
}
