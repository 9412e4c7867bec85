//! Broken text gets an error with its place, and never a panic or invalid IR.

use warptape_passes::{flatten, optimize};
use warptape_ptx::{Error, Ptx};

use crate::HEAD;

const SYNTAX: &str = include_str!("../../../../tests/kernels/cuda/language/syntax.ptx");

fn read(text: &str) -> Result<(), Error> {
    let ptx = Ptx::parse("", text)?;
    for kernel in ptx.kernels() {
        let module = ptx.lower(&kernel.symbol, &|_| Some(text.into()))?;
        if let Err(refusal) = flatten(&module, &kernel.name).and_then(optimize) {
            assert!(!refusal.what.contains("a fault in warptape"), "{}", refusal.what);
        }
    }
    Ok(())
}

#[test]
fn errors_name_their_place_and_cause() {
    let in_kernel = |line: &str| format!(".entry k() {{ .reg .b32 r<2>; .reg .pred p;\n{line} }}");
    let cases = [
        (".global .b32 x".into(), "4:15: expected `;`, but the text ends"),
        (".global .b33 x;".into(), "4:9: `.b33` is no type"),
        (".global .align 3 .b8 x;".into(), "4:9: an alignment has to be a power of two"),
        (".global .b8 x[2] = {1, 2, 3};".into(), "4:27: `x` has no room for this value"),
        (".global .b8 x[1 << 60];".into(), "4:13: this variable has more than 256 GiB"),
        (".global .b8 x[2][1 << 36] = {{1}, {2}};".into(), "4:36: the initialisers fill more than 256 MiB"),
        (".global .u64 x = y;".into(), "4:18: `y` is not declared"),
        (".global .b8 x, x;".into(), "4:16: `x` is defined twice"),
        (".global .b32 x = 1 / 0;".into(), "4:20: `/` has no result for these operands"),
        (".entry k(.param .b8 p[70000]) {}".into(), "4:21: the parameters have more than 65536 bytes"),
        ("/* open\n".into(), "4:1: this comment has no end"),
        ("/* a\nb */ .file 1 \"open".into(), "5:14: this string has no end"),
        ("#define N 4".into(), "4:1: PTX with `#` lines has to go through a C preprocessor first"),
        (in_kernel("mov.b32 r0 r1;"), "5:12: expected `;`, found `r1`"),
        (in_kernel("mov.b32 r0, 99999999999999999999;"), "5:13: this is no number of at most 64 bits"),
        (in_kernel("mov.b32 r0, r2;"), "5:1: `r2` is not declared"),
        (in_kernel("mov.b64 r0, 1;"), "5:1: `r0` holds 32 bits, but this needs 64 bits"),
        (in_kernel("@r0 ret;"), "5:1: `r0` holds 32 bits, but this needs a predicate"),
        (in_kernel("mov.b32 r0;"), "5:1: `mov.b32` takes 2 operands, not 1"),
        (in_kernel("{ inner: } bra inner;"), "5:12: there is no label `inner`"),
        (in_kernel("a: a: bra a;"), "5:4: the label `a` is defined twice"),
        (in_kernel("call k, (r0);"), "5:1: this call does not fit the declaration of `k`"),
    ];
    for (text, expected) in cases {
        assert_eq!(read(&format!("{HEAD}{text}")).unwrap_err().to_string(), expected);
    }
    assert_eq!(
        read("int main() {}").unwrap_err().to_string(),
        "1:1: expected `.version`, with which PTX starts, found `int`"
    );
}

#[test]
fn nesting_is_limited() {
    for (start, repeated) in [
        (".entry k() ", "{"),
        (".entry k() { a ", "["),
        (".entry k() { a ", "b["),
        (".global .b8 x = ", "("),
        (".global .b8 x = ", "-"),
        (".global .b8 x = ", "1?"),
    ] {
        let error = read(&format!("{HEAD}{start}{}", repeated.repeat(100_000))).unwrap_err();
        assert_eq!(error.message, "this is nested more than 100 deep");
    }
}

pub fn mutate(text: &str, rounds: u64) {
    let words = warptape_fuzz::Words::new(text, &["|", "pred ", "b128 ", "v8."]);
    let share = warptape_fuzz::run("PTX", rounds, |random| {
        let text = words.mutant(random);
        let Err(error) = read(&text) else { return true };
        assert!(!error.message.contains("a fault in warptape"), "{error}");
        assert!(error.line as usize <= text.lines().count() + 1, "{error}");
        false
    });
    assert!(share > 0.1, "few mutants reach lowering");
}

#[test]
fn mutants_are_read_or_refused() {
    read(SYNTAX).unwrap();
    mutate(SYNTAX, 250);
}
