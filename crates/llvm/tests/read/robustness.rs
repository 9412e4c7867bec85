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

#[test]
fn mutants_are_read_or_refused() {
    let words = warptape_fuzz::Words::new(SAMPLE, &["i1 ", "i128 ", "i0 ", "void ", "undef "]);
    let is_valid = |text: &str| read(&[text]).is_ok_and(|module| warptape_ir::validate(module).is_ok());
    let share = warptape_fuzz::run("LLVM", 1500, |random| is_valid(&words.mutant(random)));
    assert!((0.4..1.0).contains(&share), "{share}");
}
