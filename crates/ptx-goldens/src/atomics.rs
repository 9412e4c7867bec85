//! A probe for each operation and type of `atom` and `red`. Each thread has a cell of its own.

use warptape_ir::Type;

use crate::Probe;
use crate::operands::Shape;

/// A state space, and the cell's address in it.
const PLACES: [(&str, &str); 4] =
    [(".global", "%global"), (".shared", "%shared"), ("", "%generic_global"), ("", "%generic_shared")];

const SCALARS: [(&str, &str); 6] = [
    ("and or xor exch", "b32 b64"),
    ("cas", "b16 b32 b64"),
    ("add", "u32 s32 u64 f32 f64"),
    ("add.noftz", "f16 f16x2 bf16 bf16x2"),
    ("inc dec", "u32"),
    ("min max", "u32 s32 u64 s64"),
];

/// With their greatest lengths. They are for global memory only.
const VECTORS: [(&str, &str, usize); 3] = [
    ("add", "f32", 4),
    ("add.noftz min.noftz max.noftz", "f16 bf16", 8),
    ("add.noftz min.noftz max.noftz", "f16x2 bf16x2", 4),
];

pub fn probes() -> Vec<Probe> {
    let mut probes = Vec::new();
    let scalars = SCALARS.map(|(ops, types)| (ops, types, 1));
    for (ops, types, longest) in scalars.into_iter().chain(VECTORS) {
        let lengths =
            [1, 2, 4, 8].into_iter().filter(|&length| length <= longest && (length > 1) == (longest > 1));
        for (op, ty) in ops.split(' ').flat_map(|op| types.split(' ').map(move |ty| (op, ty))) {
            for length in lengths.clone() {
                for place in &PLACES[..if length == 1 { 4 } else { 1 }] {
                    probes.push(probe("atom", op, ty, length, place));
                    probes.extend((op != "cas" && op != "exch").then(|| probe("red", op, ty, length, place)));
                }
            }
        }
    }
    probes
}

fn probe(opcode: &str, op: &str, name: &str, length: usize, (space, cell): &(&str, &str)) -> Probe {
    let ty = match name {
        "f32" => Type::F32,
        "f64" => Type::F64,
        _ if name.ends_with("16") => Type::I16,
        _ if name.ends_with("64") => Type::I64,
        _ => Type::I32,
    };
    let list = |mark: &str, run: usize| {
        let elements: Vec<_> =
            (run * length..(run + 1) * length).map(|index| format!("<{mark}{index}>")).collect();
        if length == 1 { elements.concat() } else { format!("{{{}}}", elements.join(", ")) }
    };
    let vector = if length == 1 { String::new() } else { format!(".v{length}") };
    let instruction = format!("{opcode}{space}.{op}{vector}.{name}");
    let result = if opcode == "atom" { list("=", 1) + ", " } else { String::new() };
    let operands = if op == "cas" { "<1>, <2>".into() } else { list("", 1) };

    let at = |index: usize| format!("[{cell}+{}]", index * ty.bytes() as usize);
    let mut code: String =
        (0..length).map(|i| format!("st{space}.b{} {}, <{i}>; ", ty.bits(), at(i))).collect();
    code += &format!("{instruction} {result}[{cell}], {operands};");
    code.extend((0..length).map(|i| format!(" ld.volatile{space}.b{} <={i}>, {};", ty.bits(), at(i))));

    // Which of two NaNs a sum of doubles keeps, and whether it quiets it, differs between the spaces.
    let shape = if ty == Type::F64 { Shape::Tame } else { Shape::of(ty, name) };
    let inputs = vec![shape; 2 * length + usize::from(op == "cas")];
    let outputs = vec![ty; if opcode == "atom" { 2 * length } else { length }];
    let cases = if length == 1 { 2048 } else { 512 };
    Probe::new(format!("{instruction}/{}", &cell[1..]), &inputs, &outputs, cases, &code)
}
