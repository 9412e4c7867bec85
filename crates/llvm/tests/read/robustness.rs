//! Text that we do not understand, and text that is broken.

use warptape_llvm::read;

use crate::machine::run;
use crate::{gaps, kernel, module};

const SAMPLE: &str = include_str!("sample.ll");

#[test]
fn what_is_unknown_is_named() {
    let cases = [
        ("%x = frobnicate i32 1", "the LLVM instruction `frobnicate`"),
        ("%x = call i64 @llvm.readcyclecounter()", "the intrinsic `llvm.readcyclecounter`"),
        ("%x = load fp128, ptr addrspace(1) %p", "the LLVM type `fp128`"),
        ("%x = load i256, ptr addrspace(1) %p", "an integer of 256 bits"),
        ("%x = load i32, ptr addrspace(9) null", "address space 9"),
        ("%x = load [9999 x i8], ptr addrspace(1) %p", "a value of more than 4096 scalars"),
        ("call void %p()", "a call through a function pointer"),
        ("%x = add i32 1", "the LLVM instruction `add` (expected `,`, found the end of the line)"),
    ];
    for (statement, gap) in cases {
        assert_eq!(gaps(&module(&[&kernel(statement)])), [gap]);
    }
}

#[test]
fn foreign_text_is_refused_with_its_line() {
    let cases = [
        ("\nhello", "line 2: expected a definition, found `hello`"),
        ("define void @f() {\nret void", "line 1: the function has no end"),
        ("target triple = \"nvptx64\"", "line 1: the target `nvptx64` is not spir64"),
        ("target datalayout = \"e-p:32:32\"", "line 1: the target's pointers are not 64 bits wide"),
    ];
    for (text, message) in cases {
        assert_eq!(read(&[text]).unwrap_err().to_string(), format!("LLVM IR, {message}"));
    }
}

#[test]
fn line_ends_and_blank_lines_change_nothing() {
    let clean = module(&[SAMPLE]);
    assert_eq!(run(&clean, "k", &[]).ints(4), [0, 9, 0, 0]);
    let saved = format!("\u{feff}{}", SAMPLE.replace('\n', " \r\n\r\n"));
    assert_eq!(module(&[&saved]).to_string(), clean.to_string());
}

#[test]
fn depth_and_size_are_bounded() {
    const DEEP: usize = 20_000;
    let chain = |link: &dyn Fn(usize) -> String| (0..DEEP).map(link).collect::<String>();
    let use_variable = kernel("%x = load i8, ptr addrspace(2) @v");
    let texts = [
        kernel(&format!("%x = alloca {}i8{}", "[1 x ".repeat(DEEP), "]".repeat(DEEP))),
        kernel(&format!("%x = freeze i64 {}1{}", "add (i64 1, i64 ".repeat(DEEP), ")".repeat(DEEP))),
        kernel("%x = alloca %t0") + &chain(&|n| format!("%t{n} = type {{ %t{0}, %t{0} }}\n", n + 1)),
        kernel("%x = alloca %t") + "%t = type { %t }",
        kernel("%x = freeze [99999999999 x {}] undef"),
        kernel("%x = alloca [4294967296 x [4294967296 x i8]]"),
        use_variable
            + "@v = addrspace(2) constant { [99999999999 x i8], i8 } { [99999999999 x i8] undef, i8 1 }",
    ];
    for text in texts {
        assert_eq!(gaps(&module(&[&text])).len(), 1, "{text:.100}");
    }
}

#[test]
fn long_chains_of_metadata_need_no_stack() {
    let scopes =
        (1..20_000).map(|n| format!("!{n} = !DILexicalBlock(scope: !{})\n", n + 1)).collect::<String>();
    let text = kernel("store i8 0, ptr addrspace(1) %p, !dbg !0")
        + "!0 = !DILocation(line: 7, scope: !1, inlinedAt: !0)\n"
        + "!20000 = !DISubprogram(name: \"k\", file: !20001)\n!20001 = !DIFile(filename: \"k.cl\")\n"
        + &scopes;
    let module = module(&[&text]);
    assert_eq!(module.debug.scopes.len(), 20_000);
    assert!(module.debug.sites.values().any(|site| site.position.is_some_and(|at| at.line == 7)));
}

/// Replaces, drops and adds words. Most results must still be valid, or the lowering would go untested.
/// `WARPTAPE_MUTATIONS` sets the number of rounds.
#[test]
fn mutations_never_panic() {
    let words: Vec<_> = SAMPLE.split_inclusive([' ', '\n', ',', '(', ')', '<', '>', '[', ']']).collect();
    let odd = [
        "i1 ",
        "i128 ",
        "i0 ",
        "{} ",
        "void ",
        "-1 ",
        "0 ",
        "18446744073709551615 ",
        "4294967295 ",
        "é",
        "\"",
        "undef ",
    ];
    let rounds = std::env::var("WARPTAPE_MUTATIONS").map_or(1500, |rounds| rounds.parse().unwrap());
    let mut valid = 0;
    for seed in 0..rounds {
        let (mut rng, mut words) = (fastrand::Rng::with_seed(seed), words.clone());
        for _ in 0..rng.usize(1..4) {
            let (at, other) = (rng.usize(..words.len()), words[rng.usize(..words.len())]);
            let (old, strange) = (words[at], odd[rng.usize(..odd.len())]);
            let new = if rng.bool() { strange } else { other };
            match rng.u8(..5) {
                0 => words[at] = "",
                1 => words.insert(at, new),
                // The same change everywhere keeps the types in agreement, and so reaches deeper.
                2 => words.iter_mut().filter(|word| **word == old).for_each(|word| *word = new),
                _ => words[at] = new,
            }
        }
        let text = words.concat();
        let outcome = std::panic::catch_unwind(|| read(&[&text]).map(warptape_ir::validate));
        valid += u64::from(matches!(outcome.unwrap_or_else(|_| panic!("seed {seed}")), Ok(Ok(_))));
    }
    assert!(valid > rounds / 2 && valid < rounds, "{valid} of {rounds} were valid");
}
