//! What the passes make of clang's output. Every kernel here is also run before and after.

use warptape_ir::*;
use warptape_opencl_c::{Request, build, capture, find_clang};
use warptape_passes::{Probe, flatten, instrument, optimize};

use crate::interpret;

/// The module, or the end of the test if there is no clang.
macro_rules! compiled {
    ($source:expr) => {{
        if find_clang().is_err() {
            return eprintln!("skipped: no clang");
        }
        let source = &$source;
        let request = Request { source: source.as_bytes(), options: "", headers: &[], device: None };
        ValidModule::clone(&build(&[capture(&request).unwrap()]).unwrap().module)
    }};
}

/// The kernel `k`, flattened and optimised.
fn prepare(source: &ValidModule) -> [ValidModule; 2] {
    let flat = flatten(source, "k").unwrap();
    let both = [flat.clone(), optimize(flat).unwrap()];
    for seed in 0..8 {
        for module in &both {
            assert_eq!(interpret::run(module, seed), interpret::run(source, seed), "{module}");
        }
    }
    both
}

fn body(module: &Module) -> &Function {
    &module.functions[FuncId(0)]
}

fn insts(module: &Module) -> impl Iterator<Item = &Inst> {
    body(module).blocks.values().flat_map(|block| &block.insts)
}

/// The number of instructions whose printed operation starts with `name`.
fn count(module: &Module, name: &str) -> usize {
    insts(module).filter(|inst| inst.op.to_string().starts_with(name)).count()
}

fn slots(module: &Module) -> Vec<&str> {
    body(module).slots.values().map(|slot| &*slot.name).collect()
}

#[test]
fn variables_behind_pointers_structs_and_unions_become_values() {
    let [flat, fast] = prepare(&compiled!(
        "typedef struct { char tag; int *to; float4 v; } Box;
        Box bump(Box b) { *b.to += b.tag; b.v.y = 2; return b; }
        kernel void k(global int *out, int n) {
            union { long all; short part[4]; } u = { .all = n };
            Box b = { 3, &n };
            b = bump(bump(b));
            out[0] = n + u.part[1] + as_int(b.v.y);
        }"
    ));
    assert_eq!(slots(&flat), [""; 0], "{flat}");
    assert_eq!((count(&fast, "load"), count(&fast, "store"), count(&fast, "bind")), (0, 1, 0), "{fast}");
    assert!(count(&flat, "bind") > 0);
}

#[test]
fn an_unwritten_variable_is_undefined_each_time_it_comes_into_scope() {
    let [flat, _] = prepare(&compiled!(
        "kernel void k(global int *out) {
            for (int i = 0; i < 2; i++) { int stale; out[i] = stale; stale = 7; }
        }"
    ));
    let store = insts(&flat).find(|inst| matches!(inst.op, Op::Store(_))).unwrap();
    let ValueKind::Undefined(Some(var)) = body(&flat).values[store.args[2]].kind else { panic!("{flat}") };
    assert_eq!(&*flat.debug.vars[var].name, "stale");
}

#[test]
fn faulty_and_unused_accesses_stay() {
    let [_, fast] = prepare(&compiled!(
        "kernel void k(global int *out) {
            int past[2] = {1, 2}, skewed[2] = {1, 2}, fine[2] = {1, 2};
            int unused = past[2] + *(int *)((char *)skewed + 2) + fine[1] + out[1] + out[1];
            atomic_inc(out);
        }"
    ));
    assert_eq!(slots(&fast), ["past", "skewed"]);
    assert_eq!(count(&fast, "load.global"), 2);
    assert_eq!(interpret::run(&fast, 0).iter().filter(|event| event.what == "fault").count(), 2);
    assert!(insts(&fast).any(|inst| matches!(inst.op, Op::Atomic(_)) && inst.results.is_empty()));
}

#[test]
fn a_struct_moves_in_one_access_whatever_its_members() {
    let [_, fast] = prepare(&compiled!(
        "typedef struct { int i; float f; } Even;
        typedef struct { char c; long l; } Padded;
        kernel void k(global Even *even, global Padded *padded) {
            Even e = even[0]; e.f += e.i; even[1] = e;
            Padded p = padded[0]; p.l += p.c; padded[1] = p;
        }"
    ));
    assert_eq!(["load.global", "store.global", "copy"].map(|name| count(&fast, name)), [1, 1, 2], "{fast}");
}

#[test]
fn a_struct_argument_is_read_where_it_lies() {
    let source = compiled!(
        "typedef struct { char c; long l; short s[3]; } Options;
        kernel void k(global long *out, int2 pair, Options options) { *out = options.c + options.l + options.s[2]; }"
    );
    let fast = optimize(flatten(&source, "k").unwrap()).unwrap();
    assert_eq!((slots(&fast).len(), count(&fast, "copy")), (0, 0), "{fast}");
    assert_eq!(interpret::run(&fast, 1).pop(), interpret::run(&source, 1).pop());
}

#[test]
fn inlined_copies_share_a_slot_and_keep_their_calls() {
    let [flat, _] = prepare(&compiled!(
        "constant int table[2] = {4, 5}, unused[2] = {6, 7};
        int pick(int i) { int own[2]; own[i & 1] = table[i & 1]; return own[0]; }
        kernel void k(global int *out, int n) {
            out[0] = pick(n);
            out[1] = pick(n + 1);
        }
        kernel void other(global int *out) { out[0] = unused[out[0]]; }"
    ));
    assert_eq!((slots(&flat), flat.variables.len()), (vec!["own"], 1));
    let reads = interpret::run(&flat, 0).into_iter().filter(|event| event.object == "table");
    assert_eq!(reads.map(|event| event.lines).collect::<Vec<_>>(), [[2, 4], [2, 5]]);
}

#[test]
fn a_variable_is_kept_if_only_an_initialiser_points_to_it() {
    let module = compiled!(
        "constant int unused[2] = {1, 2}, inner[2] = {3, 4};
        constant int *constant outer[2] = {inner, inner + 1};
        kernel void other(global int *out) { out[0] = unused[out[0]]; }
        kernel void k(global int *out) { out[0] = *outer[out[0]]; }"
    );
    let flat = flatten(&module, "k").unwrap();
    let targets =
        flat.variables.values().flat_map(|var| &var.pointers).map(|&(_, to)| &*flat.variables[to].name);
    assert_eq!((flat.variables.len(), targets.collect::<Vec<_>>()), (2, vec!["inner"; 2]));
}

#[test]
fn a_token_is_merged_only_where_objects_differ() {
    let [_, fast] = prepare(&compiled!(
        "kernel void k(global int *a, global int *b, global int *c, int n) {
            for (int i = 0; i < (n & 3); i++) { global int *t = a; a = b; b = t; *a = *c++; }
        }"
    ));
    let header = &body(&fast).blocks[BlockId(1)];
    // Three pointers, the counter, and the tokens of `a` and `b`.
    assert_eq!(header.params.len(), 6, "{fast}");
    assert_eq!(
        body(&fast).blocks[Function::ENTRY].insts.iter().filter(|inst| inst.op == Op::ObjectOf).count(),
        3
    );
}

#[test]
fn scopes_and_conditions_leave_only_the_branches_of_the_source() {
    let [_, fast] = prepare(&compiled!(
        "kernel void k(global int *out, int n) {
            for (int i = 0; i < (n & 7) && out[i] != 5; i++) {
                int v = out[i + 1];
                if (v == 1 || v == 2 || v > n * n) continue;
                out[i] = v % 2 ? 3 * v + 1 : (uint)v / 2;
            }
        }"
    ));
    let ends = body(&fast).blocks.values().map(|block| block.end.edges().len());
    assert_eq!(ends.collect::<Vec<_>>(), [1, 2, 2, 2, 1, 1, 0], "{fast}");
    assert_eq!(["select", "div", "rem"].map(|name| count(&fast, name)), [1, 0, 0], "{fast}");
    let square = |inst: &Inst| inst.op == Op::Pure(Pure::Mul) && inst.args[0] == inst.args[1];
    assert!(body(&fast).blocks[Function::ENTRY].insts.iter().any(square), "{fast}");
}

#[test]
fn a_register_tile_becomes_values_and_its_barrier_stays_single() {
    let [flat, fast] = prepare(&compiled!(
        "kernel void k(global int *in, int n) {
            int sums[4][4] = {0}, row[4];
            for (int t = 0; t < 3; t++) {
                barrier(CLK_LOCAL_MEM_FENCE);
                for (int i = 0; i < 4; i++) row[i] = in[t + i];
                for (int i = 0; i < 4; i++) for (int j = 0; j <= i; j++) sums[i][j] += row[i] * row[j];
            }
            for (int i = 0; i < 16; i++) in[i] = sums[i / 4][i % 4];
        }"
    ));
    assert_eq!(slots(&flat).len(), 2);
    assert_eq!((slots(&fast).len(), count(&fast, "barrier"), body(&fast).blocks.len()), (0, 1, 4), "{fast}");
}

#[test]
fn recursion_and_runaway_inlining_are_refused_at_their_call() {
    let doublings: String =
        (0..40).map(|i| format!("int f{}(int x) {{ return f{i}(f{i}(x)); }} ", i + 1)).collect();
    let module = compiled!(format!(
        "int odd(int); int even(int n) {{ return n ? odd(n - 1) : 1; }}
        int odd(int n) {{ return n ? even(n - 1) : 0; }}
        int f0(int x) {{ return x; }} {doublings}
        kernel void cycle(global int *out) {{ *out = even(*out); }}
        kernel void huge(global int *out) {{ *out = f40(*out); }}"
    ));
    for (kernel, words, line) in [("cycle", "recursive call to `even`", 2), ("huge", "more than 4000000", 3)]
    {
        let refusal = flatten(&module, kernel).unwrap_err();
        assert!(refusal.what.contains(words), "{refusal:?}");
        assert_eq!(module.debug.sites[refusal.site.unwrap()].position.unwrap().line, line);
    }
    assert!(flatten(&module, "absent").unwrap_err().what.contains("`absent`"));
}

const REGISTER_TILE: &str = "kernel void k(global const float *in, global float *out, int n) {
    float sums[4][4];
    for (int r = 0; r < 4; r++) for (int c = 0; c < CLEARED; c++) sums[r][c] = 0;
    for (int k = 0; k < n; k++)
        for (int r = 0; r < 4; r++) for (int c = 0; c < 4; c++) sums[r][c] += in[k + r] * in[k + c];
    for (int r = 0; r < 4; r++) for (int c = 0; c < 4; c++) out[4 * r + c] = sums[r][c];
}";

#[test]
fn trust_costs_a_clean_kernel_nothing() {
    let flat = flatten(&compiled!(REGISTER_TILE.replace("CLEARED", "4")), "k").unwrap();
    let trusting = instrument(flat.clone(), Probe::Trusting).unwrap();
    assert!(!trusting.misses_reads);
    assert_eq!(trusting.module.to_string(), optimize(flat).unwrap().to_string());
}

#[test]
fn an_array_becomes_values_with_its_poison() {
    let flat = flatten(&compiled!(REGISTER_TILE.replace("CLEARED", "3")), "k").unwrap();
    assert!(instrument(flat.clone(), Probe::Trusting).unwrap().misses_reads);
    for probe in [Probe::Tracking, Probe::Nan] {
        let module = instrument(flat.clone(), probe).unwrap().module;
        assert_eq!(slots(&module), [""; 0], "{module}");
    }
}
