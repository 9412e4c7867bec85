//! The same tools on PTX.

use std::process::Command;

use warptape::tools::{Operand, Tool, Type};
use warptape::{Argument, Builder, Launch};

use crate::callbacks::assert_counts_agree;
use crate::{attempt, lines, report, totals, unchecked};

/// Lanes from 8 up end at once. Lane `n` then loops `max(n, 1)` times, and stores if it is odd.
const LOOP: &str = ".version 8.0
.target sm_75
.address_size 64
.visible .entry k(.param .u64 out) {
    .reg .pred %p<4>; .reg .b32 %r<4>; .reg .f32 %f1; .reg .b64 %rd<4>;
    mov.u32 %r1, %tid.x;
    setp.ge.u32 %p1, %r1, 8;
    @%p1 ret;
    mov.u32 %r2, 0;
again:
    add.u32 %r2, %r2, 1;
    setp.lt.u32 %p2, %r2, %r1;
    @%p2 bra again;
    ld.param.u64 %rd1, [out];
    mad.wide.u32 %rd2, %r1, 32, %rd1;
    and.b32 %r3, %r1, 1;
    setp.eq.u32 %p3, %r3, 0;
    ld.global.f32 %f1, [%rd2+4];
    @!%p3 fma.rn.ftz.f32 %f1, %f1, %f1, %f1;
    @!%p3 st.global.f32 [%rd2], %f1;
done:
    ret;
}";

fn launch(ptx: &str, blocks: u64, threads: u64) -> Launch {
    let values: Vec<_> = (0..4096).map(|value| value as f32).collect();
    Builder::ptx(ptx, "k")
        .grid([blocks])
        .local([threads])
        .arguments([Argument::array(&values)])
        .build()
        .unwrap()
}

#[test]
fn each_line_of_ptx_is_one_instruction() {
    let launch = launch(LOOP, 1, 64);
    let mut expected = vec![(6, [2, 64]), (7, [2, 64]), (8, [2, 64]), (9, [1, 8])];
    expected.extend((11..=13).map(|line| (line, [7, 29])));
    expected.extend((14..=20).chain([22]).map(|line| (line, [1, 8])));
    assert_eq!(lines(&report(&launch, "icount"), ["instructions", "lanes"]), expected);
    assert_counts_agree(&launch);

    assert_eq!(totals(&report(&launch, "ops"), ["integer", "float"]), [29.0 + 16.0 + 8.0, 8.0]);
    assert_eq!(totals(&report(&launch, "mem"), ["loads", "stores", "global_bytes"]), [8.0, 4.0, 48.0]);
    assert_eq!(totals(&report(&launch, "coalescing"), ["load_sectors", "store_sectors"]), [8.0, 4.0]);
    assert_eq!(totals(&report(&launch, "imix"), ["control", "memory"]), [10.0, 2.0]);
    let splits = lines(&report(&launch, "divergence"), ["branches", "splits"]);
    assert_eq!(
        splits.into_iter().filter(|row| row.1[0] > 0).collect::<Vec<_>>(),
        [(8, [2, 1]), (13, [7, 6])]
    );
    assert_eq!(report(&launch, "bbltrace")["traces"][0]["blocks"].to_string(), "[0,1,2,2,2,2,2,2,2,3]");
}

#[test]
fn registers_have_names_and_predicates_switch_lanes_off() {
    let tool = Tool::new("look", |kernel, on| {
        let at =
            |line| kernel.instructions().iter().find(|it| it.listing.as_ref().unwrap().line == line).unwrap();
        let names =
            |all: &[Operand]| all.iter().map(|it| it.name.as_deref().unwrap()).collect::<Vec<_>>().join(" ");
        assert_eq!([names(&at(15).operands), names(&at(15).results)], ["%r1 %rd1", "%rd2"]);
        assert_eq!([names(&at(20).operands), names(&at(19).results)], ["%p3 %rd2 %f1", "%f1"]);
        assert_eq!((at(17).results[0].ty, &*at(20).opcode), (Type::I1, "st.global.f32"));
        assert!(at(8).ends_thread && at(20).is_guarded && !at(18).is_guarded);
        on.after([at(19)], |thread, _| {
            let results = thread.result(0)?.map(|bits| f32::from_bits(bits as u32));
            assert_eq!((thread.mask(), thread.enabled(), &results[..2]), (0xff, 0xaa, &[1.0, 90.0][..]));
            Ok(())
        });
        Ok(())
    });
    attempt(&launch(LOOP, 1, 32), unchecked(1), [tool]).unwrap();
}

/// With shuffles, a barrier, calls, recursion and an array of the thread's own.
const TRANSPOSE: &str = "
__device__ __noinline__ int depth(int n, float *a) { return n < 2 ? a[n] : depth(n / 2, a) + depth(n / 3, a); }
extern \"C\" __global__ void k(float *a) {
    __shared__ float tile[32][32];
    int x = threadIdx.x % 32, y = threadIdx.x / 32;
    tile[y][x] = a[64 + threadIdx.x];
    __syncthreads();
    float sum = tile[x][y], own[4] = {1, 2, 3, 4};
    own[x % 4] = __shfl_down_sync(~0u, sum, 1);
    if (x % 3 == 0) sum += depth(x, a) + own[y % 4];
    a[2048 + blockIdx.x * blockDim.x + threadIdx.x] = sum;
}";

#[test]
fn what_nvcc_makes_is_counted_by_its_source() {
    let directory = tempfile::tempdir().unwrap();
    std::fs::write(directory.path().join("k.cu"), TRANSPOSE).unwrap();
    for mode in ["-lineinfo", "-G"] {
        let mut nvcc = Command::new(concat!(env!("CARGO_MANIFEST_DIR"), "/../../scripts/nvcc"));
        let status = nvcc.current_dir(&directory).args(["-ptx", mode, "k.cu"]).status().unwrap();
        if status.code() == Some(127) {
            _ = std::io::Write::write_all(
                &mut std::io::stderr(),
                b"SKIPPED tools on nvcc's PTX: there is no nvcc\n",
            );
            return;
        }
        let launch = launch(&std::fs::read_to_string(directory.path().join("k.ptx")).unwrap(), 4, 64);
        let conflicts =
            lines(&report(&launch, "banks"), ["loads", "load_conflicts", "stores", "store_conflicts"]);
        assert_eq!(conflicts, [(6, [0, 0, 8, 0]), (8, [8, 8 * 31, 0, 0])], "{mode}");
        let sectors = lines(&report(&launch, "coalescing"), ["load_sectors", "store_sectors"]);
        assert_eq!(sectors[1..], [(6, [32, 0]), (11, [0, 32])], "{mode}");
        assert_counts_agree(&launch);
        let registers = Tool::new("registers", |kernel, _| {
            for it in kernel.instructions().iter().filter(|it| it.opcode.starts_with("add.")) {
                assert!(
                    matches!(&it.results[..], [only] if only.name.as_ref().unwrap().starts_with('%')),
                    "{it:?}"
                );
            }
            Ok(())
        });
        let all = warptape_toolbox::shipped().map(|spec| spec.load().unwrap());
        assert_eq!(attempt(&launch, unchecked(2), all.chain([registers])).unwrap().tools.len(), 13);
    }
}
