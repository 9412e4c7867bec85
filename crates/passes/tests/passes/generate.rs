//! Random kernels in the manner of an unoptimised front end: every variable in a slot, calls, and any control
//! flow. All of them end. A pointer's bits never reach a result, since they depend on where slots lie.

use fastrand::Rng;
use warptape_ir::IntCmp::*;
use warptape_ir::Pure::*;
use warptape_ir::Type::*;
use warptape_ir::*;

use crate::interpret::BUFFER_SIZE;

const RECORD_SIZE: u64 = 32;
const BINARY: [Pure; 20] = [
    Add, Add, Sub, Mul, DivS, DivU, RemS, RemU, And, And, Or, Xor, Shl, ShrS, ShrU, RotateLeft, MinS, MinU,
    MaxS, MulHiU,
];
const TESTS: [IntCmp; 10] = [Eq, Ne, LtS, LeS, GtS, GeS, LtU, LeU, GtU, GeU];
const NUMBERS: [Type; 8] = [I8, I16, I32, I32, I32, I64, F32, F64];

fn access(space: Space, align: u32) -> Access {
    Access { space, align, volatile: false }
}

fn slot(name: &str, size: u64) -> Slot {
    Slot { name: name.into(), size, element: Element { size: 1, scalar: None }, source: None }
}

/// A site whose line is its own.
fn new_site(debug: &mut DebugInfo) -> SiteId {
    if debug.files.is_empty() {
        debug.files.push(SourceFile { name: "test".into(), text: None });
    }
    let position = Position { file: FileId(0), line: debug.sites.len() as u32 + 1, column: 0 };
    debug.sites.push(Site { position: Some(position), ..Site::default() })
}

/// Makes `function` the kernel `k`.
fn with_kernel(mut module: Module, function: FuncId) -> ValidModule {
    let body = &module.functions[function];
    let params = body.params().iter().map(|&param| Param {
        name: param.to_string(),
        type_name: String::new(),
        type_qualifiers: String::new(),
        access_qualifier: String::new(),
        kind: match body.type_of(param) {
            Ptr => ParamKind::Pointer { space: Space::Global, element: slot("", 0).element, is_const: false },
            ty => ParamKind::Scalars { ty, count: 1, size: ty.bytes().into() },
        },
    });
    module.kernels.push(Kernel {
        name: "k".into(),
        function,
        params: params.collect(),
        required_group_size: None,
        attributes: String::new(),
        local_bytes: 0,
    });
    validate(module).unwrap()
}

/// Every function takes a buffer, a pointer to anything and an integer. All but the kernel return an integer.
pub fn kernel(seed: u64) -> ValidModule {
    let mut random = Rng::with_seed(seed);
    let mut module = Module::default();
    let count = random.usize(1..=3);
    for index in 0..count {
        let returns = if index + 1 == count { vec![] } else { vec![I32] };
        let mut function = Function { name: format!("f{index}"), returns, ..Function::default() };
        let site = new_site(&mut module.debug);
        let mut writer = Writer {
            code: Builder::new(&mut function, site),
            debug: &mut module.debug,
            random: &mut random,
            callees: index,
            params: Vec::new(),
            integers: Vec::new(),
            records: Vec::new(),
            pointer: SlotId(0),
            counters: Vec::new(),
            exits: Vec::new(),
        };
        writer.function();
        module.functions.push(function);
    }
    with_kernel(module, FuncId::from_index(count - 1))
}

/// Short chains of integer operations with awkward constants, each result stored: the patterns of folding.
pub fn expressions(seed: u64) -> ValidModule {
    let mut random = Rng::with_seed(seed);
    let mut module = Module::default();
    let mut function = Function::default();
    let mut code = Builder::new(&mut function, new_site(&mut module.debug));
    let out = code.add_param(Function::ENTRY, Ptr);
    let inputs = [I8, I16, I32, I64].map(|ty| code.add_param(Function::ENTRY, ty));
    let local_id = code.value(Op::Query(Query::LocalId(0)), &[], I64);
    for _ in 0..40 {
        let mut chain = vec![random.choice([&inputs[..], &[local_id]].concat()).unwrap()];
        let mut op = Add;
        for _ in 0..random.usize(2..8) {
            let last = chain[chain.len() - 1];
            let ty = code.type_of(last);
            let mut operand = |ty: Type| {
                let power = 1 << random.u32(..ty.bits());
                let bits = [0, 1, u64::MAX, power, power, power - 1, power.wrapping_neg(), random.u64(..70)];
                let earlier = chain.iter().copied().filter(|&value| code.type_of(value) == ty);
                let earlier = random.choice(earlier.collect::<Vec<_>>()).filter(|_| random.u32(..3) == 0);
                earlier.unwrap_or_else(|| code.constant(ty, random.choice(bits).unwrap()))
            };
            let (other, arms) = (operand(ty), [operand(I8), operand(I8)]);
            let pair = if random.u32(..5) == 0 { [other, last] } else { [last, other] };
            op = if random.u32(..3) == 0 { op } else { random.choice(BINARY).unwrap() };
            chain.push(match (random.u32(..8), ty) {
                (0..3, _) => {
                    code.resize(last, random.bool(), random.choice([I1, I8, I16, I32, I64]).unwrap())
                }
                (3, _) => code.pure(Cmp(random.choice(TESTS).unwrap()), &pair),
                (4, I1) => code.pure(Select, &[last, arms[0], arms[1]]),
                (5, I1) => {
                    let constant = code.constant(I1, random.bool().into());
                    let [set, clear] = if random.bool() { [constant, other] } else { [other, constant] };
                    code.pure(Select, &[last, set, clear])
                }
                (_, I1) => code.pure(random.choice([And, Or, Xor]).unwrap(), &pair),
                _ => code.pure(op, &pair),
            });
        }
        for value in chain {
            let wide = code.resize(value, false, I64);
            code.emit(Op::Store(access(Space::Global, 8)), &[out, wide], &[]);
        }
    }
    code.end(Terminator::Return(Values::new()));
    let function = module.functions.push(function);
    with_kernel(module, function)
}

struct Writer<'a> {
    code: Builder<'a>,
    debug: &'a mut DebugInfo,
    random: &'a mut Rng,
    callees: usize,
    params: Vec<Value>,
    integers: Vec<SlotId>,
    records: Vec<SlotId>,
    /// A variable that holds the address of a record or a buffer.
    pointer: SlotId,
    /// Those of the loops around the current statement.
    counters: Vec<SlotId>,
    /// Where `break`, `continue` and `return` lead.
    exits: Vec<BlockId>,
}

impl Writer<'_> {
    fn function(&mut self) {
        self.params = [Ptr, Ptr, I32].map(|ty| self.code.add_param(Function::ENTRY, ty)).into();
        self.integers = (0..3).map(|_| self.variable(4)).collect();
        self.records = (0..3).map(|_| self.variable(RECORD_SIZE)).collect();
        self.pointer = self.variable(8);
        self.set(self.pointer, self.params[1]);
        self.set(self.integers[0], self.params[2]);
        let exit = self.code.new_block();
        self.exits.push(exit);
        for _ in 0..self.random.usize(1..6) {
            self.statement(3);
        }
        self.go_on_in(exit);
        let results: Vec<_> = self.integers.clone().into_iter().map(|slot| self.get(slot, I32)).collect();
        self.code.emit(Op::Store(access(Space::Global, 4)), &[&self.params[..1], &results].concat(), &[]);
        self.code.end(Terminator::Return(results[..self.code.function.returns.len()].into()));
    }

    fn variable(&mut self, size: u64) -> SlotId {
        let name = format!("{}.{}", self.code.function.name, self.code.function.slots.len());
        let var =
            SourceVar { name: name.as_str().into(), ty: None, scope: None, declared: None, param: None };
        self.code.function.slots.push(Slot { source: Some(self.debug.vars.push(var)), ..slot(&name, size) })
    }

    fn pick<T: Copy>(&mut self, options: &[T]) -> T {
        options[self.random.usize(..options.len())]
    }

    fn address(&mut self, slot: SlotId) -> Value {
        self.code.value(Op::SlotAddr(slot), &[], Ptr)
    }

    fn get(&mut self, slot: SlotId, ty: Type) -> Value {
        let address = self.address(slot);
        self.code.value(Op::Load(access(Space::Private, 4)), &[address], ty)
    }

    fn set(&mut self, slot: SlotId, value: Value) {
        let address = self.address(slot);
        self.code.emit(Op::Store(access(Space::Private, 4)), &[address, value], &[]);
    }

    fn with_constant(&mut self, op: Pure, value: Value, bits: u64) -> Value {
        let constant = self.code.constant(self.code.type_of(value), bits);
        self.code.pure(op, &[value, constant])
    }

    fn go_on_in(&mut self, block: BlockId) {
        self.code.end(Terminator::Jump(block.into()));
        self.code.block = block;
    }

    fn branch(&mut self, condition: Value, then: BlockId, otherwise: BlockId) {
        self.code.end(Terminator::Branch { condition, then: then.into(), otherwise: otherwise.into() });
        self.code.block = then;
    }

    fn base(&mut self) -> Value {
        match self.random.u32(..10) {
            0 | 1 => self.params[0],
            2 | 3 => self.get(self.pointer, Ptr),
            _ => {
                let record = self.pick(&self.records.clone());
                self.address(record)
            }
        }
    }

    /// An address for `size` bytes that is nearly always right.
    fn place(&mut self, size: u64, align: u32) -> (Value, Access) {
        let step = u64::from(align);
        let offset = match (self.random.u32(..60), self.counters.last()) {
            (0, _) => self.code.constant(I64, self.random.i64(-4..BUFFER_SIZE as i64 + 4) as u64),
            (1, _) => {
                let index = self.number(I64, 1);
                self.with_constant(And, index, RECORD_SIZE - step)
            }
            (2..20, Some(&counter)) => {
                let index = self.get(counter, I32);
                let index = self.code.resize(index, true, I64);
                self.with_constant(Mul, index, step)
            }
            _ => self.code.constant(I64, self.random.u64(..=(RECORD_SIZE - size) / step) * step),
        };
        let base = self.base();
        self.code.site = new_site(self.debug);
        (self.code.pure(PtrAdd, &[base, offset]), access(Space::Generic, align))
    }

    fn number(&mut self, ty: Type, depth: u32) -> Value {
        match self.random.u32(..if depth == 0 { 4 } else { 12 }) {
            _ if ty.is_float() => {
                let bits = self.number(Type::int(ty.bits()).unwrap(), depth);
                let value = self.code.convert(Bitcast, bits, ty);
                if self.random.bool() { value } else { self.with_constant(FMul, value, 0x3f80_0000) }
            }
            0 => {
                let any = self.random.u64(..);
                let bits = self.pick(&[0, 1, 2, 3, 4, 7, 8, 32, 255, u64::MAX, 1 << (ty.bits() - 1), any]);
                self.code.constant(ty, bits)
            }
            1..4 => {
                let slot = self.pick(&[&self.integers[..], &self.counters].concat());
                let value = match self.random.u32(..6) {
                    0 => self.code.value(Op::Query(Query::LocalId(0)), &[], I64),
                    _ => self.get(slot, I32),
                };
                self.code.resize(value, self.random.bool(), ty)
            }
            4 => {
                let (address, access) = self.place(u64::from(ty.bytes()) * 2, ty.bytes());
                self.code.emit(Op::Load(access), &[address], &[ty; 2])[self.random.usize(..2)]
            }
            5 => {
                let value = match self.pick(&[I1, I1, I8, I16, I32, I64]) {
                    I1 => self.condition(depth - 1),
                    from => self.number(from, depth - 1),
                };
                self.code.resize(value, self.random.bool(), ty)
            }
            6 => {
                let args = [self.condition(depth - 1), self.number(ty, depth - 1), self.number(ty, 0)];
                self.code.pure(Select, &args)
            }
            kind => {
                let (op, left) = (self.pick(&BINARY), self.number(ty, depth - 1));
                let right = match kind {
                    7 | 8 => self.number(ty, depth - 1),
                    _ => self.code.constant(ty, (1 << self.random.u32(..7)) - self.random.u64(..5) / 4),
                };
                self.code.pure(op, &[left, right])
            }
        }
    }

    fn condition(&mut self, depth: u32) -> Value {
        match self.random.u32(..if depth == 0 { 4 } else { 8 }) {
            0..3 => {
                let args = [self.number(I32, depth), self.number(I32, 0)];
                let test = self.pick(&TESTS);
                self.code.pure(Cmp(test), &args)
            }
            3 => {
                let value = self.number(I8, depth);
                self.code.convert(Trunc, value, I1)
            }
            4 => {
                let inner = self.condition(depth - 1);
                self.with_constant(Xor, inner, 1)
            }
            5 => {
                let args = [self.number(F32, depth - 1), self.number(F32, 0)];
                self.code.pure(FCmp(FloatCmp::LT), &args)
            }
            _ => {
                // `&&` or `||`
                let (first, is_or) = (self.condition(depth - 1), self.random.bool());
                let [rest, join] = [(); 2].map(|()| self.code.new_block());
                let short = Edge { to: join, args: vec![self.code.constant(I1, is_or.into())] };
                let (then, otherwise) = if is_or { (short, rest.into()) } else { (rest.into(), short) };
                self.code.end(Terminator::Branch { condition: first, then, otherwise });
                self.code.block = rest;
                let second = self.condition(depth - 1);
                self.code.end(Terminator::Jump(Edge { to: join, args: vec![second] }));
                self.code.block = join;
                self.code.add_param(join, I1)
            }
        }
    }

    fn statements(&mut self, depth: u32, next: BlockId) {
        for _ in 0..self.random.usize(..4) {
            self.statement(depth);
        }
        self.go_on_in(next);
    }

    fn statement(&mut self, depth: u32) {
        self.code.site = new_site(self.debug);
        match self.random.u32(..if depth == 0 { 14 } else { 24 }) {
            0..4 => {
                let (slot, value) = (self.pick(&self.integers.clone()), self.number(I32, 3));
                self.set(slot, value);
            }
            4..7 => {
                let (ty, count) = (self.pick(&NUMBERS), self.random.u64(1..=4));
                let (address, access) = self.place(u64::from(ty.bytes()) * count, ty.bytes());
                let args: Vec<_> =
                    [address].into_iter().chain((0..count).map(|_| self.number(ty, 2))).collect();
                self.code.emit(Op::Store(access), &args, &[]);
            }
            7 | 8 => {
                let (size, align) = (self.random.u64(1..=RECORD_SIZE), self.pick(&[1, 4, 4, 8]));
                let size = size.next_multiple_of(align.into());
                let ((target, to), (source, from)) = (self.place(size, align), self.place(size, align));
                let [size, byte] = [self.code.constant(I64, size), self.number(I8, 0)];
                match self.random.u32(..5) {
                    0 => self.code.emit(Op::Fill(to), &[target, byte, size], &[]),
                    _ => self.code.emit(Op::Copy { to, from }, &[target, source, size], &[]),
                };
            }
            9 if self.random.bool() => {
                let slot = self.pick(&[&self.integers[..], &self.records].concat());
                self.code.emit(Op::Declare(slot), &[], &[]);
            }
            9 => {
                let args = [self.condition(0), self.base(), self.base()];
                let base = if self.random.bool() { args[1] } else { self.code.pure(Select, &args) };
                self.set(self.pointer, base);
            }
            10 if self.random.u32(..3) == 0 => {
                let spaces = Spaces { local: true, global: false };
                self.code.emit(Op::Barrier { among: Scope::Group, spaces }, &[], &[]);
            }
            10 => {
                let (space, order, scope) = (Space::Global, Order::Relaxed, Scope::Device);
                let atomic = Atomic { op: AtomicOp::Update(Add), ty: I32, space, order, scope };
                let operand = self.number(I32, 1);
                let old = self.code.value(Op::Atomic(atomic), &[self.params[0], operand], I32);
                self.set(self.integers[1], old);
            }
            11 | 12 if self.callees > 0 => {
                let args = [self.params[0], self.base(), self.number(I32, 1)];
                let result = self.code.value(
                    Op::Call(FuncId::from_index(self.random.usize(..self.callees))),
                    &args,
                    I32,
                );
                self.set(self.integers[2], result);
            }
            11..14 => {
                let (condition, next) = (self.condition(1), self.code.new_block());
                let exit = if self.random.u32(..40) == 0 {
                    self.code.new_block()
                } else {
                    self.pick(&self.exits.clone())
                };
                self.branch(condition, next, exit);
            }
            14..18 => {
                let [then, otherwise, join] = [(); 3].map(|()| self.code.new_block());
                let condition = self.condition(2);
                self.branch(condition, then, otherwise);
                self.statements(depth - 1, join);
                self.code.block = otherwise;
                self.statements(depth - 1, join);
            }
            18 => {
                let arms = [(); 4].map(|()| self.code.new_block());
                let value = self.number(I32, 1);
                let value = self.with_constant(And, value, 3);
                let cases = (0..self.random.u64(..4)).map(|key| (key, self.pick(&arms).into())).collect();
                let default = self.pick(&arms).into();
                self.code.end(Terminator::Switch { value, cases, default });
                for index in 0..3 {
                    self.code.block = arms[index];
                    let next = self.pick(&arms[index + 1..]);
                    self.statements(depth - 1, next);
                }
            }
            19 | 20 => self.scope(depth - 1),
            _ => self.repeat(depth - 1),
        }
    }

    /// A scope that is left through one block, which switches on where to go next.
    fn scope(&mut self, depth: u32) {
        let [cleanup, after] = [(); 2].map(|()| self.code.new_block());
        let (start, destination, outer) =
            (self.code.block, self.variable(4), std::mem::take(&mut self.exits));
        let cases: Vec<(u64, Edge)> = (0..).zip(outer.iter().chain([&after]).map(|&to| to.into())).collect();
        for (key, _) in &cases {
            self.code.block = self.code.new_block();
            self.exits.push(self.code.block);
            let key = self.code.constant(I32, *key);
            self.set(destination, key);
            self.go_on_in(cleanup);
        }
        let (value, default) = (self.get(destination, I32), self.code.new_block().into());
        self.code.end(Terminator::Switch { value, cases, default });
        self.code.block = start;
        self.statements(depth, self.exits[outer.len()]);
        (self.exits, self.code.block) = (outer, after);
    }

    /// A counted loop, now and then with a second way in.
    fn repeat(&mut self, depth: u32) {
        let [header, body, latch, after] = [(); 4].map(|()| self.code.new_block());
        let (counter, zero) = (self.variable(4), self.code.constant(I32, 0));
        self.set(counter, zero);
        let bound = if self.random.bool() {
            self.code.constant(I32, self.random.u64(..4))
        } else {
            self.number(I32, 1)
        };
        let bound = self.with_constant(And, bound, 3);
        if self.random.u32(..6) == 0 {
            let (condition, inside) = (self.condition(0), self.pick(&[body, latch]));
            self.branch(condition, header, inside);
        } else {
            self.go_on_in(header);
        }
        let count = self.get(counter, I32);
        let more = self.code.pure(Cmp(LtS), &[count, bound]);
        self.branch(more, body, after);
        self.counters.push(counter);
        self.exits.extend([latch, after]);
        self.statements(depth, latch);
        self.exits.truncate(self.exits.len() - 2);
        self.counters.pop();
        let count = self.get(counter, I32);
        let count = self.with_constant(Add, count, 1);
        self.set(counter, count);
        self.go_on_in(header);
        self.code.block = after;
    }
}
