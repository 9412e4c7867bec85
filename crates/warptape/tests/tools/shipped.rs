//! The shipped tools, held to values that were worked out on paper.

use std::fs;

use serde_json::json;
use warptape::tools::load;
use warptape::{Argument, Builder};

use crate::{SCALE, TANGLE, attempt, launch, lines, report, totals, unchecked};

#[test]
fn instructions_and_operations() {
    // Of four warps, one has all its lanes on line 4 and one has eight.
    let scale = launch(SCALE, 128, 64);
    let expected = [(2, [4, 128]), (3, [8, 256]), (4, [12, 240]), (5, [4, 128])];
    assert_eq!(lines(&report(&scale, "icount"), ["instructions", "lanes"]), expected);
    assert_eq!(totals(&report(&launch(SCALE, 24 * 64, 24), "icount"), ["instructions"]), [64.0 * 4.0 + 12.0]);

    let mix = report(&scale, "imix");
    assert_eq!(totals(&mix, ["integer", "float", "memory", "control", "other"]), [0.0, 2.0, 4.0, 10.0, 12.0]);
    let opcodes = mix["opcodes"]
        .as_array()
        .unwrap()
        .iter()
        .map(|row| format!("{} {}", row["name"], row["instructions"]));
    assert_eq!(
        opcodes.collect::<Vec<_>>().join(" ").replace('"', ""),
        "br 6 call get_global_id 4 fmul 2 getelementptr 4 icmp 4 load 2 ret 4 store 2"
    );

    let source = "kernel void k(global float4 *a) {
        int i = get_global_id(0);
        float4 v = fma(a[i], a[i], 1.0f);
        double d = v.x / 3.0;
        a[i ^ 1].x = d + dot(v, v);
    }";
    let ops = lines(&report(&launch(source, 2, 2), "ops"), ["integer", "float", "double"]);
    assert_eq!(ops, [(3, [0, 16, 0]), (4, [0, 0, 2]), (5, [2, 14, 2])]);
}

#[test]
fn memory_and_the_roofline() {
    let source = "constant int steps[2] = {1, 2};
    kernel void k(global float *a) {
        local float tile[48];
        event_t copied = async_work_group_copy(tile, a, 48, 0);
        wait_group_events(1, &copied);
        float2 pair = vload2(get_global_id(0) / 2, tile);
        atomic_add((global int *)a + 100, steps[get_global_id(0) & 1]);
        a[get_global_id(0) + 200] = pair.x * pair.y + 1;
    }";
    let launch = launch(source, 32, 32);
    let moved = lines(
        &report(&launch, "mem"),
        ["loads", "stores", "atomics", "global_bytes", "constant_bytes", "shared_bytes"],
    );
    let expected = [
        (4, [48, 48, 0, 192, 0, 192]),
        (6, [32, 0, 0, 0, 0, 256]),
        (7, [32, 0, 32, 128, 128, 0]),
        (8, [0, 32, 0, 128, 0, 0]),
    ];
    assert_eq!(moved, expected);

    let roofline = report(&launch, "roofline:peak=100,bandwidth=90");
    assert_eq!(totals(&roofline, ["flops", "bytes"]), [64.0, 192.0 + 256.0 + 128.0]);
    assert_eq!(
        roofline["notes"],
        json!(["bound by memory, at 10.0 GFLOP/s; the ridge is at 1.11 flops per byte"])
    );
}

#[test]
fn a_generic_pointer_is_counted_where_it_leads() {
    let source = "kernel void k(global float *a) {
        local float tile[32];
        int i = get_local_id(0);
        float *to = i < 8 ? (float *)a : (float *)tile;
        to[i] = 1;
    }";
    let launch = Builder::opencl(source, "k").options("-cl-std=CL2.0").global([32]);
    let launch = launch.arguments([Argument::Uninitialized(128)]).build().unwrap();
    assert_eq!(
        totals(&report(&launch, "mem"), ["stores", "global_bytes", "shared_bytes"]),
        [32.0, 32.0, 96.0]
    );
    assert_eq!(totals(&report(&launch, "coalescing"), ["store_sectors"]), [1.0]);
}

#[test]
fn transposes_have_the_textbook_costs() {
    let source = "kernel void k(global const float *in, global float *out) {
        int x = get_local_id(0), y = get_local_id(1), left = get_group_id(0) * 32, top = get_group_id(1) * 32;
    #ifdef WIDTH
        local float tile[32][WIDTH];
        tile[y][x] = in[(top + y) * 64 + left + x];
        barrier(CLK_LOCAL_MEM_FENCE);
        out[(left + y) * 64 + top + x] = tile[x][y];
    #else
        out[(left + x) * 64 + top + y] = in[(top + y) * 64 + left + x];
    #endif
    }";
    let warps = 128.0;
    for (options, sectors, conflicts) in
        [("", 32.0, 0.0), ("-DWIDTH=32", 4.0, 31.0), ("-DWIDTH=33", 4.0, 0.0)]
    {
        let launch = Builder::opencl(source, "k").options(options).global([64, 64]).local([32, 32]);
        let launch = launch
            .arguments([Argument::array(&[0f32; 4096]), Argument::Uninitialized(16384)])
            .build()
            .unwrap();
        let found = totals(
            &report(&launch, "coalescing"),
            ["loads", "sectors_per_load", "sectors_per_store", "excess_sectors"],
        );
        assert_eq!(found, [warps, 4.0, sectors, warps * (sectors - 4.0)], "{options}");
        assert_eq!(
            totals(&report(&launch, "banks"), ["load_conflicts", "store_conflicts"]),
            [warps * conflicts, 0.0]
        );
    }
}

#[test]
fn banks_know_broadcasts_strides_and_widths() {
    let source = "kernel void k(global float *a) {
        local float4 tile[64];
        int i = get_local_id(0);
        tile[i] = 1;
        a[i] = ((local float *)tile)[5];
        a[i] = ((local float *)tile)[2 * i];
        a[i] = ((local double *)tile)[i];
        a[i] = ((local char *)tile)[i];
        ((local double *)tile)[2 * i] = 0;
        atomic_inc((local int *)tile + i / 4);
        a[i] = a[i + 1];
    }";
    let launch = launch(source, 32, 32);
    let expected = [
        (4, [4, 0, 0]),
        (5, [1, 0, 0]),
        (6, [2, 1, 0]),
        (7, [2, 0, 0]),
        (8, [1, 0, 0]),
        (9, [4, 0, 2]),
        (10, [4, 0, 3]),
    ];
    assert_eq!(lines(&report(&launch, "banks"), ["passes", "load_conflicts", "store_conflicts"]), expected);
    // 128 bytes that start 4 bytes into a sector.
    assert_eq!(
        lines(&report(&launch, "coalescing"), ["load_sectors", "excess_sectors"]).last(),
        Some(&(11, [5, 1]))
    );
    assert_eq!(lines(&report(&launch, "coalescing:sector=128"), ["load_sectors"]).last(), Some(&(11, [2])));
}

#[test]
fn a_cache_keeps_what_was_used_last() {
    let source = "kernel void k(volatile global float *a) {
        for (int n = 0; n < 8; n++) a[n % 4 * 32 + get_global_id(0)];
    }";
    let launch = launch(source, 32, 32);
    for (options, hits) in
        [("size=512,ways=4", 4.0), ("size=384,ways=3", 0.0), ("size=384,ways=1", 2.0), ("line=1K", 7.0)]
    {
        assert_eq!(
            totals(&report(&launch, &format!("cache:{options}")), ["accesses", "hits"]),
            [8.0, hits],
            "{options}"
        );
    }
}

#[test]
fn toggles_blocks_and_splits_in_a_loop() {
    let source = "kernel void k(global float *a) {
        int turns = get_global_id(0);
        for (int n = 0; n < turns; n++);
    }";
    // The three lanes count to 0, to 1 and to 2, which flips 0, 1 and 3 bits. The test flips 0, 2 and 2 in 6 turns.
    let launch = launch(source, 3, 3);
    assert_eq!(lines(&report(&launch, "toggle"), ["bits", "flipped"])[1], (3, [3 * 32 + 6, 4 + 4]));
    assert_eq!(lines(&report(&launch, "divergence"), ["branches", "splits"])[1], (3, [3, 2]));

    let mut trace = report(&launch, "bbltrace")["traces"][0].take();
    assert_eq!(trace["blocks"].take(), json!([0, 1, 2, 3, 1, 2, 3, 1, 4]));
    assert_eq!(trace["masks"].take(), json!([7, 7, 6, 6, 6, 4, 4, 4, 7]));
    let cut = report(&launch, "bbltrace:limit=2");
    assert_eq!((&cut["traces"][0]["blocks"], &cut["totals"]["entries"]), (&json!([0, 1]), &json!(9)));
}

#[test]
fn coverage_names_the_file_that_holds_the_source() {
    let source = "kernel void k(global float *a) {
        float x = 1;
        if (get_global_id(0) > 99)
            x = 2;
        *a = x;
    }
    kernel void idle(global float *a) { *a = 0; }\n";
    let (directory, launch) = (tempfile::tempdir().unwrap(), launch(source, 8, 8));
    let (root, file) = (directory.path().display(), directory.path().join("k.info"));
    let lcov = || {
        report(&launch, &format!("coverage:lcov={},sources={root}", file.display()));
        fs::read_to_string(&file).unwrap().replace('\n', " ")
    };
    assert!(lcov().starts_with(&format!("TN: SF:{root}/k.info.sources/1.cl BRDA:3,0,0,0 ")));
    assert_eq!(fs::read_to_string(directory.path().join("k.info.sources/1.cl")).unwrap(), source);

    let host = format!("\u{feff}import pyopencl\n\nSOURCE = '''{source}'''\n").replace('\n', "\r\n");
    fs::write(directory.path().join("app.py"), host).unwrap();
    let records = "BRDA:5,0,0,0 BRDA:5,0,1,8 BRF:2 BRH:1 DA:4,8 DA:5,8 DA:6,0 DA:7,8 DA:8,8 DA:9,0 LF:6 LH:4";
    assert_eq!(lcov(), format!("TN: SF:{root}/app.py {records} end_of_record "));
}

#[test]
fn all_at_once_say_what_each_says_alone_at_any_thread_count() {
    let launch = launch(TANGLE, 40 * 24, 40);
    let all = || warptape_toolbox::shipped().map(|spec| spec.load().unwrap());
    let together = attempt(&launch, unchecked(1), all()).unwrap();
    assert_eq!(together.tools.len(), 12);
    for (tool, expected) in all().zip(together.tools) {
        assert!(!expected.kernels[0].lines.is_empty(), "{}", expected.name);
        assert_eq!(attempt(&launch, unchecked(3), [tool]).unwrap().tools, [expected]);
    }
}

#[test]
fn wrong_names_and_options_are_explained() {
    for (spec, message) in [
        ("icont", "there is no tool `icont`; give a library's path, or one of icount, imix"),
        ("", "there is no tool ``"),
        ("icount:fast", "`fast` is no option for the tool `icount`: write KEY=VALUE"),
        ("cache:sise=1K", "cannot load the tool `cache`: it has no option `sise`, only size, line, ways"),
        ("cache:size=big", "`size` takes a number of bytes, such as 512, 64K or 4M, not `big`"),
        ("cache:size=99999999999G", "`size` takes a number of bytes"),
        ("cache:size=1000", "`size` must be a multiple of `line` times `ways`"),
        ("cache:ways=0", "`ways` must be from 1"),
        ("banks:banks=0", "`banks` must be from 1 to 64"),
        ("coalescing:sector=0", "`sector` must be a power of two"),
        ("roofline:peak=nan", "`peak` takes a number, not `nan`"),
        ("roofline:peak=5", "give both `peak` and `bandwidth`"),
        ("coverage:lcov=/no/such/k.info", "cannot write /no/such/k.info"),
        ("./absent.so", "cannot load the tool `./absent.so`: No such file"),
        ("mine.py", "a tool in Python is passed to `replay` in Python"),
    ] {
        let error = load(spec).err().expect(spec).to_string();
        assert!(error.contains(message), "{error}");
    }
    assert!(load(" Cache: SIZE = 64kib, ways=4,\r\n").is_ok());
}
