//! The video instructions, which compute on parts of words.
//!
//! NVIDIA's assembler builds the scalar ones from other instructions, and for some forms its results are far
//! from the manual's. Those have no right answer, and are left out.

use warptape_ir::Pure::*;
use warptape_ir::{IntCmp, Type, Value, Values};

use crate::Form;
use crate::bits::limit;
use crate::compare::int_test;
use crate::expander::{Expander, one};
use crate::integer::magnitude;
use crate::kind::{Class, Kind};
use crate::table::{Family, family};

const fn scalar(syntax: &'static str) -> Family {
    family(syntax, compute_scalar).with_suffixes(scalar_suffixes).only(is_dependable)
}

/// Its result goes into the part of `c` that the destination names.
const fn merging(syntax: &'static str) -> Family {
    scalar(syntax).only(|form| selector(form, 0).is_some() && is_dependable(form))
}

const fn simd(syntax: &'static str) -> Family {
    family(syntax, compute_simd).with_suffixes(simd_suffixes)
}

pub const FAMILIES: &[Family] = &[
    scalar("vadd|vsub|vabsdiff|vmin|vmax WORD WORD WORD {sat}: A = u32 u32"),
    scalar("vadd|vsub|vabsdiff|vmin|vmax WORD WORD WORD {sat} add|min|max: A = u32 u32 u32"),
    merging("vadd|vsub|vabsdiff|vmin|vmax WORD WORD WORD: A = u32 u32 u32"),
    scalar("vshl|vshr WORD WORD u32 {sat} clamp|wrap: A = u32 u32"),
    scalar("vshl|vshr WORD WORD u32 {sat} clamp|wrap add: A = u32 u32 u32"),
    merging("vshl|vshr WORD WORD u32 clamp|wrap: A = u32 u32 u32"),
    scalar("vset WORD WORD ORDER: u32 = u32 u32"),
    scalar("vset WORD WORD ORDER add|min|max: u32 = u32 u32 u32"),
    merging("vset WORD WORD ORDER: u32 = u32 u32 u32"),
    family("vmad WORD WORD WORD {po} {sat} {shr7|shr15}: A = u32 u32 u32", multiply)
        .with_suffixes(scalar_suffixes)
        .only(|form| {
            let is_wide = ["sat", "shr7", "shr15"].iter().any(|modifier| form.has(modifier));
            negations(form) != (true, true) && (!is_wide || (is_signed(form, 0) && is_signed(form, 1)))
        }),
    simd("vadd2|vsub2|vavrg2|vabsdiff2|vmin2|vmax2 WORD WORD WORD {sat|add}: A = u32 u32 u32"),
    simd("vadd4|vsub4|vavrg4|vabsdiff4|vmin4|vmax4 WORD WORD WORD {sat|add}: A = u32 u32 u32"),
    simd("vset2|vset4 WORD WORD ORDER {add}: u32 = u32 u32 u32"),
];

fn is_dependable(form: &Form) -> bool {
    let (is_alike, picks) =
        (form.kinds.iter().all(|&kind| kind == form.kinds[0]), matches!(form.opcode, "vmin" | "vmax"));
    let saturates_rightly = match form.opcode {
        "vadd" => form.kinds[0].is_signed(),
        "vsub" | "vabsdiff" => form.kinds[0].is_signed() || is_alike,
        opcode => opcode != "vshl",
    };
    let compares = form.has("min") || form.has("max");
    (!form.has("sat") || saturates_rightly)
        && (!compares || form.opcode == "vset" || (picks && is_alike))
        && !form.suffixes(0).any(|suffix| suffix == "h1")
}

fn scalar_suffixes(form: &Form, position: usize) -> Vec<Vec<String>> {
    let combines = ["add", "min", "max"].iter().any(|op| form.has(op));
    let merges = form.inputs.len() == 3 && !combines && form.opcode != "vmad";
    let mut lists = Vec::new();
    if matches!(position, 1 | 2) || (position == 0 && merges) {
        lists.push(["b0", "b1", "b2", "b3", "h0", "h1"].map(String::from).into());
    }
    if form.opcode == "vmad" && position > 0 && !form.has("po") {
        lists.push(vec!["-".into()]);
    }
    lists
}

fn lanes(form: &Form) -> u32 {
    if form.opcode.ends_with('2') { 2 } else { 4 }
}

/// A destination names the lanes that are written, and a source names a part of `a` or `b` for each lane.
fn simd_suffixes(form: &Form, position: usize) -> Vec<Vec<String>> {
    let lanes = lanes(form);
    let spell = |digits: &mut dyn Iterator<Item = u32>| {
        let letter = if lanes == 2 { 'h' } else { 'b' };
        [letter].into_iter().chain(digits.map(|digit| char::from(b'0' + digit as u8))).collect()
    };
    let mask = |set: u32| spell(&mut (0..lanes).rev().filter(|lane| set >> lane & 1 != 0));
    let parts = |number: u32| spell(&mut (0..lanes).map(|lane| number / (2 * lanes).pow(lane) % (2 * lanes)));
    match position {
        0 => vec![(1..1 << lanes).map(mask).collect()],
        1 | 2 => vec![(0..(2 * lanes).pow(lanes)).map(parts).collect()],
        _ => Vec::new(),
    }
}

/// The width of the parts that an operand names, and their numbers with that for the lowest lane first.
fn selector(form: &Form, position: usize) -> Option<(u32, Vec<u32>)> {
    let (letter, digits) = form.suffixes(position).find(|&suffix| suffix != "-")?.split_at(1);
    Some((
        if letter == "h" { 16 } else { 8 },
        digits.bytes().rev().map(|digit| (digit - b'0').into()).collect(),
    ))
}

/// Whether the product is negated, and whether the addend is.
fn negations(form: &Form) -> (bool, bool) {
    let is_negated = |position| form.suffixes(position).any(|suffix| suffix == "-");
    (is_negated(1) != is_negated(2), is_negated(3))
}

fn is_signed(form: &Form, source: usize) -> bool {
    form.kinds[form.kinds.len() - 2 + source].is_signed()
}

/// The selected parts of `a` and `b`, in 64 bits.
fn scalar_sources(e: &mut Expander, x: &[Value]) -> [Value; 2] {
    [0, 1].map(|source| {
        let (bits, index) = selector(e.form, 1 + source).map_or((32, 0), |(bits, parts)| (bits, parts[0]));
        let part = e.part(x[source], bits, index, is_signed(e.form, source));
        e.resize(part, is_signed(e.form, source), Type::I64)
    })
}

/// The exact result, limited under `.sat` to what `bits` bits hold.
fn primary(e: &mut Expander, [a, b]: [Value; 2], bits: u32) -> Value {
    let result = match e.opcode().trim_end_matches(['2', '4']) {
        "vadd" => e.op(Add, &[a, b]),
        "vsub" => e.op(Sub, &[a, b]),
        "vmin" => e.op(MinS, &[a, b]),
        "vmax" => e.op(MaxS, &[a, b]),
        "vabsdiff" => {
            let difference = e.op(Sub, &[a, b]);
            magnitude(e, difference)
        }
        "vavrg" => {
            let sum = e.op(Add, &[a, b]);
            let (rounds_up, next) = (e.with(Cmp(IntCmp::GeS), sum, 0), e.with(Add, sum, 1));
            let sum = e.select(rounds_up, next, sum);
            e.with(ShrS, sum, 1)
        }
        "vset" => {
            let holds = e.op(int_test(e, true), &[a, b]);
            e.resize(holds, false, e.type_of(a))
        }
        shift => {
            let count = limit(e, b);
            e.op(if shift == "vshl" { Shl } else { ShrS }, &[a, count])
        }
    };
    if e.has("sat") { e.clamp(result, Kind { bits, ..e.kind() }) } else { result }
}

fn compute_scalar(e: &mut Expander, x: &[Value]) -> Values {
    let (sources, merged) = (scalar_sources(e, x), selector(e.form, 0));
    let mut result = primary(e, sources, merged.as_ref().map_or(32, |part| part.0));
    if let Some(op) = e.choose(&[("add", Add), ("min", MinS), ("max", MaxS)]) {
        let other = e.resize(x[2], e.kind().is_signed(), Type::I64);
        result = e.op(op, &[result, other]);
    }
    let result = e.resize(result, false, Type::I32);
    one(match merged {
        Some((bits, parts)) => e.put(x[2], bits, parts[0], result),
        None => e.wrapped(result),
    })
}

fn multiply(e: &mut Expander, x: &[Value]) -> Values {
    let (sources, (negates_product, negates_addend)) = (scalar_sources(e, x), negations(e.form));
    let (product, addend) = (e.op(Mul, &sources), e.resize(x[2], true, Type::I64));
    let sum = match (negates_product, negates_addend) {
        (true, _) => e.op(Sub, &[addend, product]),
        (_, true) => e.op(Sub, &[product, addend]),
        _ => e.op(Add, &[product, addend]),
    };
    let sum = e.with(Add, sum, e.has("po").into());
    let scale = e.choose(&[("shr7", 7), ("shr15", 15)]).unwrap_or(0);
    let mut result = e.with(ShrS, sum, scale);
    if e.has("sat") {
        result = e.clamp(result, Kind { class: Class::Signed, ..e.kind() });
    }
    let result = e.resize(result, false, Type::I32);
    one(e.wrapped(result))
}

fn compute_simd(e: &mut Expander, x: &[Value]) -> Values {
    let lanes = lanes(e.form);
    let bits = 32 / lanes;
    let written = selector(e.form, 0).map_or((0..lanes).collect(), |mask| mask.1);
    let result = written.into_iter().fold(x[2], |word, lane| {
        let sources = [0, 1].map(|source| {
            let own = source as u32 * lanes + lane;
            let part = selector(e.form, 1 + source).map_or(own, |parts| parts.1[lane as usize]);
            e.part(x[(part / lanes) as usize], bits, part % lanes, is_signed(e.form, source))
        });
        let result = primary(e, sources, bits);
        if e.has("add") { e.op(Add, &[word, result]) } else { e.put(word, bits, lane, result) }
    });
    one(e.wrapped(result))
}
