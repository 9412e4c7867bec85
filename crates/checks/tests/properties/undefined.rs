//! The `uninit` check misses nothing: where it is silent, no bit that it calls defined depends on an
//! undefined one. And it says the same whether an array stays in memory or becomes values.

use fastrand::Rng;
use warptape_checks::{Control, Emulator, Options};
use warptape_findings::Check;
use warptape_findings::Checks;
use warptape_ir::ValidModule;

use crate::{compile, geometry, seeds, state};

const KERNELS: usize = 40;
const WORDS: usize = 4;

fn expression(r: &mut Rng, depth: u32) -> String {
    if depth == 0 {
        let (word, byte) = (r.usize(..WORDS), r.usize(..4 * WORDS));
        return match r.u32(..6) {
            0 => format!("{}u", r.u32(..) >> r.u32(..32)),
            1 => format!("(uint)((uchar *)v)[AT({byte})]"),
            2 => format!("in[{word}]"),
            _ => format!("v[AT({word})]"),
        };
    }
    let (a, b, c) = (expression(r, depth - 1), expression(r, depth - 1), expression(r, 0));
    let sign = r.choice(["int", "uint"]).unwrap();
    let test = format!("({sign}){a} {} ({sign}){b}", r.choice(["<", "<=", ">", ">=", "==", "!="]).unwrap());
    match r.u32(..14) {
        0..=3 => format!("({a} {} {b})", r.choice(["&", "|"]).unwrap()),
        4 | 5 => format!("({a} {} {b})", r.choice(["^", "+", "-", "*"]).unwrap()),
        6 | 7 => format!("(uint)(({sign}){a} {} {b})", r.choice(["<<", ">>"]).unwrap()),
        8 => format!("(uint)({}){a}", r.choice(["char", "uchar", "short", "ushort"]).unwrap()),
        9 => format!("{}({a}, {b})", r.choice(["rotate", "min", "mul_hi"]).unwrap()),
        10 => format!("(uint)({test})"),
        11 => format!("({test} ? {a} : {c})"),
        _ => format!("(uint)({test} {} {c} & 4)", r.choice(["&&", "||"]).unwrap()),
    }
}

fn kernel(r: &mut Rng, number: usize) -> String {
    let mut body = String::new();
    for _ in 0..r.usize(1..4) {
        let depth = r.u32(1..3);
        let (value, word, byte) = (expression(r, depth), r.usize(..WORDS), r.usize(..4 * WORDS));
        body += &match r.u32(..5) {
            0 => format!("if ({} && {} & 1) v[AT({word})] = {value};\n", expression(r, 1), expression(r, 0)),
            1 => format!("((uchar *)v)[AT({byte})] = {value};\n"),
            _ => format!("v[AT({word})] = {value};\n"),
        };
    }
    // The loop keeps the array in memory until it is unrolled.
    format!(
        "kernel void k{number}(global uint *in, global uint *out) {{ uint v[{WORDS}];
        for (int k = 0; k < {WORDS}; k++) v[AT(k)] = in[k];\n{body}*out = v[AT({})] & {}u; }}\n",
        r.usize(..WORDS),
        r.u32(..) >> r.u32(..32)
    )
}

/// The output and its defined bits, unless there is a finding.
fn run(
    emulator: &Emulator,
    module: &std::sync::Arc<ValidModule>,
    number: usize,
    input: [&[u8]; 2],
) -> Option<[u32; 2]> {
    let buffers = vec![input[0].to_vec(), vec![0; 4]];
    let mut state = state(module, &format!("k{number}"), geometry([1, 1], [1, 1]), buffers);
    state.memory[0].defined.bits_mut().copy_from_slice(input[1]);
    let outcome = emulator.run(&mut state, &Control::default());
    assert!(outcome.completed, "{outcome:?}");
    let (word, out) = (|bytes: &[u8]| u32::from_le_bytes(bytes.try_into().unwrap()), &state.memory[1]);
    outcome.findings.is_empty().then(|| [word(&out.bytes), out.defined.bits().map_or(u32::MAX, word)])
}

#[test]
fn defined_bits_do_not_depend_on_undefined_ones() {
    let emulator = Emulator::new(Options { checks: Checks::NONE.with(Check::Uninit), threads: 1, seed: 0 });
    let mut verdicts = [0; 2];
    for seed in seeds(3) {
        let r = &mut Rng::with_seed(seed);
        let sources: Vec<_> = (0..KERNELS).map(|number| kernel(r, number)).collect();
        let [values, memory] = ["k", "k + get_global_id(0)"]
            .map(|index| compile(&format!("#define AT(k) {index}\n{}", sources.concat())));
        for number in (0..KERNELS).cycle().take(20 * KERNELS) {
            let mask =
                |_| [u32::MAX, !(1 << r.u32(..32)), u32::MAX << r.u32(..32), r.u32(..), 0][r.usize(..5)];
            let defined: Vec<u8> = (0..WORDS).map(mask).flat_map(u32::to_le_bytes).collect();
            let bytes: Vec<u8> = defined.iter().map(|_| [0, r.u8(..)][r.usize(..2)]).collect();
            let context = format!("seed {seed}, {bytes:x?} {defined:x?}\n{}", sources[number]);
            let verdict = run(&emulator, &memory, number, [&bytes, &defined]);
            assert_eq!(run(&emulator, &values, number, [&bytes, &defined]), verdict, "{context}");
            verdicts[usize::from(verdict.is_some())] += 1;
            let Some([result, trusted]) = verdict else { continue };
            for _ in 0..4 {
                let other: Vec<u8> =
                    bytes.iter().zip(&defined).map(|(byte, mask)| byte ^ r.u8(..) & !mask).collect();
                let [again, _] = run(&emulator, &values, number, [&other, &[u8::MAX; 4 * WORDS]]).unwrap();
                assert_eq!((result ^ again) & trusted, 0, "{context}");
            }
        }
    }
    assert!(verdicts.iter().all(|&count| count > 100), "{verdicts:?}");
}
