//! Reads LLVM text, written here or by each installed clang, and looks at what the result does.

mod accesses;
mod arithmetic;
mod descriptions;
mod linking;
mod machine;
mod programs;
mod robustness;

use std::io::Write;
use std::process::{Command, Stdio};
use std::sync::LazyLock;

use warptape_ir::{Op, ValidModule};

fn module(units: &[&str]) -> ValidModule {
    warptape_ir::validate(warptape_llvm::read(units).unwrap()).unwrap()
}

/// The text of a kernel `k` with one buffer, `%p`.
fn kernel(body: &str) -> String {
    format!("define spir_kernel void @k(ptr addrspace(1) %p) {{\n{body}\nret void\n}}\n")
}

fn gaps(module: &ValidModule) -> Vec<String> {
    let insts = module
        .functions
        .values()
        .flat_map(|function| function.blocks.values())
        .flat_map(|block| &block.insts);
    insts
        .filter_map(|inst| if let Op::Unsupported(what) = &inst.op { Some(what.to_string()) } else { None })
        .collect()
}

/// One command for each installed version of clang.
static CLANGS: LazyLock<Vec<String>> = LazyLock::new(|| {
    let mut versions = std::collections::BTreeMap::new();
    for name in (14..=30).map(|major| format!("clang-{major}")).chain(["clang".into()]) {
        if let Ok(output) = Command::new(&name).arg("-dumpversion").output() {
            versions.entry(output.stdout).or_insert(name);
        }
    }
    if versions.is_empty() {
        // Straight to the stream, because the test harness hides what a passing test prints.
        std::io::stderr().write_all(b"SKIPPED: the tests that start from OpenCL C need clang\n").unwrap();
    }
    versions.into_values().collect()
});

/// Checks what each clang makes of the source.
fn with_each_clang(source: &str, options: &str, check: impl Fn(&ValidModule)) {
    const FIXED: &str = "-x cl -S -emit-llvm --target=spir64 -g -O1 -Xclang -disable-llvm-passes \
                         -cl-kernel-arg-info -w -o - -";
    for clang in CLANGS.iter() {
        let mut command = Command::new(clang);
        command.args(options.split_whitespace()).args(FIXED.split_whitespace());
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        child.stdin.take().unwrap().write_all(source.as_bytes()).unwrap();
        let output = child.wait_with_output().unwrap();
        println!("with {clang}");
        assert!(output.status.success());
        check(&module(&[&String::from_utf8(output.stdout).unwrap()]));
    }
}
