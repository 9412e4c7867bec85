//! Many lanes at a time give what each work-item gives alone: in any control flow, any shape of group and
//! any instruction set, optimised or not, and however often the run is stopped and copied. PoCL gives it too.

use std::fmt::Write;
use std::fs;
use std::process::Command;
use std::sync::Arc;

use fastrand::Rng;
use warptape_engine::{Fuel, Isa, Program, Run, Setup, Stop};
use warptape_launch::{Allocation, Geometry};
use warptape_passes::{flatten, optimize};

use crate::{compile, geometry, seeds, state};

const VARIABLES: usize = 4;
const INPUT: usize = 4096;
const IDS: [&str; 5] =
    ["get_global_id(0)", "get_global_id(1)", "get_local_id(0)", "get_local_id(1)", "get_group_id(0)"];
/// A C type, its bits and whether it is signed.
type Int = (&'static str, u32, bool);
const INTS: [Int; 8] = [
    ("int", 32, true),
    ("uint", 32, false),
    ("long", 64, true),
    ("ulong", 64, false),
    ("char", 8, true),
    ("uchar", 8, false),
    ("short", 16, true),
    ("ushort", 16, false),
];

/// Each has the type `ulong`.
enum Expr {
    Number(u64),
    Id(usize),
    Variable(usize),
    /// An element of the input, read as this type, at an index that may be linear in the ids.
    Input(Int, Box<Expr>),
    Private(Box<Expr>),
    /// Made in a type of 32 or 64 bits.
    Binary(&'static str, Int, Box<[Expr; 2]>),
    Cast(Int, Box<Expr>),
    Choice(Box<[Expr; 3]>),
}

enum Stmt {
    Assign(usize, Expr),
    Store(Expr, Expr),
    If(Expr, [Vec<Stmt>; 2]),
    /// Its counter, which the body may read and write, and a bound on the trips.
    Loop(usize, Expr, Vec<Stmt>),
    Switch(Expr, [Vec<Stmt>; 3]),
    Leave(Expr, &'static str),
}

/// What the private array of a kernel holds.
fn private_type(kernel: usize) -> Int {
    INTS[kernel % INTS.len()]
}

fn cast((_, bits, signed): Int, value: u64) -> u64 {
    if signed {
        ((value << (64 - bits)) as i64 >> (64 - bits)) as u64
    } else {
        value << (64 - bits) >> (64 - bits)
    }
}

impl Expr {
    fn random(r: &mut Rng, depth: u32) -> Self {
        let inner = |r: &mut Rng| Self::random(r, depth - 1);
        match r.u8(..if depth == 0 { 6 } else { 17 }) {
            0 => Self::Number(
                r.choice([1 << 31, (1 << 31) - 20, u64::MAX, (1 << 32) - 9, 1 << 63, 100]).unwrap(),
            ),
            1 => Self::Number(r.u64(..20)),
            2 | 3 => Self::Id(r.usize(..IDS.len())),
            4 | 5 => Self::Variable(r.usize(..VARIABLES)),
            6 | 7 => Self::Input(INTS[r.usize(..8)], inner(r).into()),
            8 => Self::Private(inner(r).into()),
            9 => Self::Cast(INTS[r.usize(..8)], inner(r).into()),
            11 => {
                let (op, by) = r
                    .choice([
                        ("&", 15),
                        ("&", 31),
                        ("&", 96),
                        (">>", 4),
                        (">>", 6),
                        ("/", 32),
                        ("%", 16),
                        ("%", 48),
                    ])
                    .unwrap();
                Self::Binary(op, INTS[r.usize(..4)], [inner(r), Self::Number(by)].into())
            }
            10 => Self::Choice([inner(r), inner(r), inner(r)].into()),
            _ => {
                let operators = ["+", "+", "-", "*", "*", "<<", ">>", "&", "|", "^", "<", ">=", "==", "!="];
                Self::Binary(r.choice(operators).unwrap(), INTS[r.usize(..4)], [inner(r), inner(r)].into())
            }
        }
    }

    fn source(&self) -> String {
        match self {
            Self::Number(number) => format!("{number}ul"),
            Self::Id(id) => IDS[*id].to_owned(),
            Self::Variable(variable) => format!("v{variable}"),
            Self::Input((ty, ..), index) => format!("read_{ty}(in, {})", index.source()),
            Self::Private(index) => format!("(ulong)p[{} % 3]", index.source()),
            Self::Binary(op, (ty, ..), args) => {
                // A signed overflow would let PoCL's compiler do anything.
                let wraps = ["+", "-", "*", "<<"].contains(op);
                let made = if wraps { format!("u{}", ty.trim_start_matches('u')) } else { (*ty).to_owned() };
                format!("(ulong)({ty})(({made}){} {op} ({made}){})", args[0].source(), args[1].source())
            }
            Self::Cast((ty, ..), value) => format!("(ulong)({ty}){}", value.source()),
            Self::Choice(args) => {
                format!("({} ? {} : {})", args[0].source(), args[1].source(), args[2].source())
            }
        }
    }
}

impl Stmt {
    fn block(r: &mut Rng, depth: u32, in_loop: bool) -> Vec<Self> {
        let one = |r: &mut Rng| {
            let (value, block) =
                (Expr::random(r, 3), |r: &mut Rng, in_loop| Self::block(r, depth - 1, in_loop));
            match r.u8(..if depth == 0 { 6 } else { 12 }) {
                0..4 => Self::Assign(r.usize(..VARIABLES), value),
                4 => Self::Store(Expr::random(r, 1), value),
                5 => Self::Leave(
                    value,
                    if in_loop { r.choice(["break", "continue", "goto end"]).unwrap() } else { "goto end" },
                ),
                6..8 => Self::If(value, [block(r, in_loop), block(r, in_loop)]),
                8 => Self::Switch(value, [block(r, false), block(r, false), block(r, false)]),
                _ => Self::Loop(r.usize(..VARIABLES), value, block(r, true)),
            }
        };
        (0..r.usize(1..=depth as usize + 2)).map(|_| one(r)).collect()
    }

    fn source(block: &[Self]) -> String {
        let one = |stmt: &Self| match stmt {
            Self::Assign(variable, value) => format!("v{variable} = {};", value.source()),
            Self::Store(index, value) => format!("p[{} % 3] = {};", index.source(), value.source()),
            Self::If(test, [yes, no]) => {
                format!("if ({} & 1) {} else {}", test.source(), Self::source(yes), Self::source(no))
            }
            Self::Loop(counter, bound, body) => {
                format!(
                    "for (int n = {} % 5, k = 0; k < n; k++, v{counter}++) {}",
                    bound.source(),
                    Self::source(body)
                )
            }
            Self::Switch(value, cases) => {
                let [a, b, c] = cases.each_ref().map(|case| Self::source(case));
                format!("switch ({} % 4) {{ case 0: {a} case 2: {b} break; default: {c} }}", value.source())
            }
            Self::Leave(test, how) => format!("if ({} % 7 == 3) {how};", test.source()),
        };
        format!("{{\n{}\n}}", block.iter().map(one).collect::<Vec<_>>().join("\n"))
    }
}

/// One work-item, alone.
struct Model<'a> {
    ids: [u64; 5],
    input: &'a [u8],
    variables: [u64; VARIABLES],
    private: [u64; 3],
    private_type: Int,
}

impl Model<'_> {
    fn value(&self, expr: &Expr) -> u64 {
        match expr {
            Expr::Number(number) => *number,
            Expr::Id(id) => self.ids[*id],
            Expr::Variable(variable) => self.variables[*variable],
            Expr::Input(ty, index) => {
                let (size, index) = (ty.1 as usize / 8, self.value(index) as i32 as usize);
                let bytes = self.input.chunks(size).nth(index).unwrap_or(&[]);
                cast(*ty, bytes.iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte)))
            }
            Expr::Private(index) => self.private[(self.value(index) % 3) as usize],
            Expr::Cast(ty, value) => cast(*ty, self.value(value)),
            Expr::Choice(args) => self.value(&args[if self.value(&args[0]) != 0 { 1 } else { 2 }]),
            Expr::Binary(op, ty, args) => {
                let wide =
                    |value| if ty.2 { i128::from(cast(*ty, value) as i64) } else { cast(*ty, value).into() };
                let [a, b] = args.each_ref().map(|arg| wide(self.value(arg)));
                let result = match *op {
                    "+" => a + b,
                    "-" => a - b,
                    "*" => a.wrapping_mul(b),
                    "<<" => a << (b as u32 % ty.1),
                    ">>" => a >> (b as u32 % ty.1),
                    "/" => a / b,
                    "%" => a % b,
                    "&" => a & b,
                    "|" => a | b,
                    "^" => a ^ b,
                    "<" => (a < b).into(),
                    ">=" => (a >= b).into(),
                    "==" => (a == b).into(),
                    _ => (a != b).into(),
                };
                cast(*ty, result as u64)
            }
        }
    }

    fn run(&mut self, block: &[Stmt]) -> Result<(), &'static str> {
        for stmt in block {
            match stmt {
                Stmt::Assign(variable, value) => self.variables[*variable] = self.value(value),
                Stmt::Store(index, value) => {
                    self.private[(self.value(index) % 3) as usize] =
                        cast(self.private_type, self.value(value))
                }
                Stmt::If(test, ways) => self.run(&ways[1 - (self.value(test) & 1) as usize])?,
                Stmt::Loop(counter, bound, body) => {
                    for _ in 0..self.value(bound) % 5 {
                        match self.run(body) {
                            Err("break") => break,
                            Ok(()) | Err("continue") => {
                                self.variables[*counter] = self.variables[*counter].wrapping_add(1)
                            }
                            left => return left,
                        }
                    }
                }
                Stmt::Switch(value, cases) => {
                    let taken = [0..2, 2..3, 1..2, 2..3][(self.value(value) % 4) as usize].clone();
                    cases[taken].iter().try_for_each(|case| self.run(case))?;
                }
                Stmt::Leave(test, how) if self.value(test) % 7 == 3 => return Err(how),
                Stmt::Leave(..) => {}
            }
        }
        Ok(())
    }
}

fn source(kernels: &[Vec<Stmt>]) -> String {
    let mut text = String::new();
    for (ty, bits, _) in INTS {
        let length = INPUT as u32 / (bits / 8);
        writeln!(text, "ulong read_{ty}(global uchar *in, int i) {{ return i >= 0 && i < {length} ? ((global {ty} *)in)[i] : 0; }}").unwrap();
    }
    for (number, body) in kernels.iter().enumerate() {
        let (body, private) = (Stmt::source(body), private_type(number).0);
        writeln!(text, "kernel void k{number}(global uchar *in, global ulong8 *out) {{ ulong v0 = 0, v1 = 1, v2 = 2, v3 = 3; {private} p[3] = {{4, 5, 6}};").unwrap();
        writeln!(
            text,
            "{body}\nend: out[get_global_linear_id()] = (ulong8)(v0, v1, v2, v3, p[0], p[1], p[2], 0); }}"
        )
        .unwrap();
    }
    text
}

fn random_geometry(r: &mut Rng) -> Geometry {
    let shapes = [
        ([2, 1], [256, 1]),
        ([2, 2], [16, 4]),
        ([37, 2], [3, 2]),
        ([2, 1], [8, 8]),
        ([3, 1], [1, 50]),
        ([70, 1], [1, 1]),
    ];
    let (groups, local) = r.choice(shapes).unwrap();
    geometry(groups, local)
}

/// The output of the kernel with this number, a work-item at a time.
fn modelled(number: usize, body: &[Stmt], Geometry { global, local, .. }: Geometry, input: &[u8]) -> Vec<u8> {
    let mut output = Vec::new();
    for (y, x) in (0..global[1]).flat_map(|y| (0..global[0]).map(move |x| (y, x))) {
        let ids = [x, y, x % u64::from(local[0]), y % u64::from(local[1]), x / u64::from(local[0])];
        let mut model = Model {
            ids,
            input,
            variables: [0, 1, 2, 3],
            private: [4, 5, 6],
            private_type: private_type(number),
        };
        let _ = model.run(body);
        output
            .extend(model.variables.iter().chain(&model.private).chain(&[0]).flat_map(|it| it.to_le_bytes()));
    }
    output
}

fn random_program(r: &mut Rng, kernels: usize) -> (Vec<Vec<Stmt>>, Vec<u8>) {
    ((0..kernels).map(|_| Stmt::block(r, 3, false)).collect(), (0..INPUT).map(|_| r.u8(..)).collect())
}

#[test]
fn single_work_items_agree_with_pocl() {
    for seed in seeds(1) {
        let (r, directory) = (&mut Rng::with_seed(seed), tempfile::tempdir().unwrap());
        let (kernels, input) = random_program(r, 8);
        let geometries: Vec<_> = kernels.iter().map(|_| random_geometry(r)).collect();
        fs::write(directory.path().join("kernels.cl"), source(&kernels)).unwrap();
        fs::write(directory.path().join("input"), &input).unwrap();
        let launches = geometries.iter().enumerate().map(|(number, Geometry { global, local, .. })| {
            format!("k{number},{},{},{},{}", global[0], global[1], local[0], local[1])
        });
        // The system's Python, which sees the distribution's packages.
        let mut python = Command::new("/usr/bin/python3");
        python.args(["-c", include_str!("pocl.py")]).args(launches).current_dir(&directory);
        assert!(python.status().unwrap().success());
        for (number, (body, geometry)) in kernels.iter().zip(geometries).enumerate() {
            let real = fs::read(directory.path().join(format!("k{number}"))).unwrap();
            assert!(real == modelled(number, body, geometry, &input), "seed {seed}:\n{}", Stmt::source(body));
        }
    }
}

#[test]
fn lanes_agree_with_single_work_items() {
    for seed in seeds(4) {
        let r = &mut Rng::with_seed(seed);
        let (kernels, input) = random_program(r, 15);
        let module = compile(&source(&kernels));
        for (number, body) in kernels.iter().enumerate() {
            let (geometry, name) = (random_geometry(r), format!("k{number}"));
            let expected = modelled(number, body, geometry, &input);
            let flat = flatten(&module, &name).unwrap();
            for (form, optimised) in [(flat.clone(), false), (optimize(flat).unwrap(), true)] {
                let isa = r.choice(Isa::available()).unwrap();
                let mut state =
                    state(&module, &name, geometry, vec![input.clone(), vec![0xcd; expected.len()]]);
                let program = Arc::new(Program::compile(form, isa).unwrap());
                let mut run = Run::new(program, &state.launch, &state.memory, Setup::default()).unwrap();
                while run.advance(&mut state.memory, Fuel(r.u64(1..400)), None) != Stop::Finished {
                    run = run.clone();
                    state.memory =
                        state.memory.iter().map(|held| Allocation::owned(held.bytes.to_vec())).collect();
                }
                assert_eq!(run.log().events, []);
                let wrong = state.memory[1].bytes.iter().zip(&expected).position(|(a, b)| a != b);
                let wrong = wrong.map(|byte| (byte / 64, byte % 64 / 8));
                let about = format!("seed {seed}, {name}, optimised: {optimised}, {isa:?}, {geometry:?}");
                assert_eq!(wrong, None, "a work-item and its word; {about}:\n{}", Stmt::source(body));
            }
        }
    }
}
