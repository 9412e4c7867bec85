//! The front end, on every clang that is installed.

mod builtins;
mod headers;
mod host;
mod options;
mod sealed;
mod sources;

use std::collections::BTreeSet;

use warptape_ir::{Module, Op};
use warptape_opencl_c::{BuildError, Built, Clang, Request, Unit, build_with, capture, find_clang};

/// The clang that users get, then each other version on the `PATH`.
fn clangs() -> Vec<Clang> {
    let mut found = vec![find_clang().expect("these tests need clang").clone()];
    let first = found[0].version;
    let others = (14..40).filter(|&version| version != first);
    found.extend(others.filter_map(|version| Clang::named(format!("clang-{version}")).ok()));
    found
}

fn try_unit(source: &str, options: &str) -> Result<Unit, BuildError> {
    capture(&Request { source: source.as_bytes(), options, headers: &[], device: None })
}

fn unit(source: &str, options: &str) -> Unit {
    try_unit(source, options).unwrap()
}

#[track_caller]
fn built(clang: &Clang, unit: &Unit) -> Built {
    build_with(clang, std::slice::from_ref(unit))
        .unwrap_or_else(|error| panic!("clang {}: {error}", clang.version))
}

/// The log of a build that fails by the source's fault.
#[track_caller]
fn refused(clang: &Clang, units: &[Unit]) -> String {
    match build_with(clang, units) {
        Err(BuildError::Source(log)) => log,
        Err(error) => panic!("clang {}: {error:?}", clang.version),
        Ok(built) => panic!("clang {} built it: {}", clang.version, built.log),
    }
}

/// A source that compiles only if the preprocessor finds `condition` true.
fn requiring(condition: &str) -> String {
    format!("#if !({condition})\n#error it does not hold\n#endif\nkernel void k(void) {{}}\n")
}

/// What the module cannot emulate, sorted.
fn unsupported(module: &Module) -> Vec<&str> {
    let blocks = module.functions.values().flat_map(|function| function.blocks.values());
    let texts = blocks.flat_map(|block| &block.insts).filter_map(|inst| match &inst.op {
        Op::Unsupported(what) => Some(&**what),
        _ => None,
    });
    texts.collect::<BTreeSet<_>>().into_iter().collect()
}
