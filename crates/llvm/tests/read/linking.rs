//! Several units in one module.

use warptape_llvm::{ReadError, read};

use crate::machine::run;
use crate::{gaps, kernel, module};

fn returning(linkage: &str, name: &str, number: i32) -> String {
    format!("define {linkage} i32 @{name}() {{\nret i32 {number}\n}}\n")
}

fn calling(name: &str) -> String {
    kernel(&format!("%r = call i32 @{name}()\nstore i32 %r, ptr addrspace(1) %p"))
}

fn result(units: &[&str]) -> i32 {
    run(&module(units), "k", &[]).ints(1)[0]
}

fn link_error(units: &[&str]) -> String {
    match read(units) {
        Err(ReadError::Link(log)) => log,
        other => panic!("{other:?} is no link error"),
    }
}

#[test]
fn linkage_picks_the_definition() {
    let strong = returning("dso_local", "f", 1);
    for (own, expected) in [("internal", 2), ("available_externally", 2), ("weak", 1)] {
        let unit = calling("f") + &returning(own, "f", 2);
        assert_eq!(
            [result(&[&unit, &strong]), result(&[&strong, &unit]), result(&[&unit])],
            [expected, expected, 2]
        );
    }
    assert_eq!(result(&[&calling("f"), &returning("available_externally", "f", 3), &strong]), 1);
}

#[test]
fn variables_link_and_struct_names_stay_apart() {
    let user = "%S = type { i32, i32 }\n@v = external addrspace(2) constant %S\n".to_owned()
        + &kernel(
            "%r = load i32, ptr addrspace(2) getelementptr inbounds (%S, ptr addrspace(2) @v, i64 0, i32 1)
             store i32 %r, ptr addrspace(1) %p",
        );
    let owner = "%S = type { i64 }\n@v = addrspace(2) constant %S { i64 21474836480 }";
    assert_eq!(result(&[&user, owner]), 5);
    assert_eq!(link_error(&[&user]), "error: `v` is declared but not defined");
}

#[test]
fn missing_and_double_definitions_are_the_users_errors() {
    let (caller, f) = (calling("f"), returning("", "f", 1));
    assert_eq!(
        link_error(&[&caller, &returning("internal", "f", 1)]),
        "error: `f` is declared but not defined"
    );
    assert_eq!(link_error(&[&caller, &f, &f]), "error: `f` is defined twice");
    let unreached = "define void @g() {\ncall void @missing()\nret void\n}";
    assert_eq!(result(&[&caller, &f, unreached]), 1);
}

#[test]
fn a_call_that_disagrees_with_the_definition_is_a_gap() {
    let module = module(&[&calling("f"), "define i32 @f(float %x) {\nret i32 1\n}"]);
    assert_eq!(gaps(&module), ["a call of `f` whose types are not those of its definition"]);
}
