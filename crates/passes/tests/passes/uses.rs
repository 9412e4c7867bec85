//! What kernels do through their pointers.

use warptape_opencl_c::{Request, build, capture};
use warptape_passes::{flatten, parameter_uses};

const SOURCE: &str = "
    typedef struct { int n[9]; } S;
    #define PARAMS global int *a, float4 v, global int *b, global int *c
    kernel void plain(PARAMS) { b[a[0]] = 1; }
    kernel void update(PARAMS) { a[0] += 1; atomic_inc(b); if (c == a) a[1] = 2; }
    kernel void chosen(PARAMS) { for (global int *p = v.x > 0 ? a : b; p < a + 9; p++) *p = *c; }
    kernel void copies(PARAMS) { *(global S *)a = *(global S *)b; vstore4(vload4(0, b), 0, c); }
    kernel void number(PARAMS) { *(global int *)((size_t)a + 4) = *b; }
    kernel void stored(PARAMS) { global int *all[2] = {a, b}; *all[*c] = 0; }
";

#[test]
fn pointers_are_followed_until_they_are_stored() {
    let unit =
        capture(&Request { source: SOURCE.as_bytes(), options: "", headers: &[], device: None }).unwrap();
    let module = build(&[unit]).unwrap().module;
    let spell = |kernel| -> String {
        let uses = parameter_uses(&flatten(&module, kernel).unwrap()).into_iter();
        uses.map(|it| it.map_or('?', |it| ['-', 'r', 'w', 'u'][it.reads as usize + 2 * it.writes as usize]))
            .collect()
    };
    let found = ["plain", "update", "chosen", "copies", "number", "stored"].map(spell);
    assert_eq!(found, ["r?w-", "u?u-", "w?wr", "w?rw", "w?r-", "???r"]);
}
