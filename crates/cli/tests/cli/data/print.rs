use std::fs;

use super::HEAT;
use crate::sandbox::{Expect, Sandbox};

#[test]
fn a_buffer_is_found_by_any_of_its_names_and_shaped() {
    let sandbox = Sandbox::new();
    sandbox.heat("a", "poison=1");
    let print = |words: &str, status| sandbox.line(&format!("print a --launch 1 {words}")).exits(status);
    for name in ["now", "1", "d_even", "D_Even"] {
        assert_eq!(
            print(&format!("--buffer {name} --before --shape 8x8 --slice :2,::-3"), 0).stdout,
            "`now` (buffer 1, `d_even`) before launch 1 of `spread`, 2x3 f32:\n\
             17 14 11\n17 14 11\nmin 11, max 17, 0 NaN, 0 infinite\n"
        );
    }
    print("--buffer next --shape ?x8", 0).shows("1 NaN (first at [4, 5])");
    print("--buffer now --type c64 --slice :2", 0).shows("10,11 12,13\n");
    print("--buffer now --type u32 --shape 2 --strides 9 --offset 1", 0).shows("1093664768 1094713344\n");
    assert_eq!(
        print("--buffer now --shape 2x2 --format csv", 0).says("takes 4 of").stdout,
        "10.0,11.0\n12.0,13.0\n"
    );

    print("--buffer nope", 2)
        .says("no buffer \"nope\"; it has:\n  `next` (buffer 2, `d_odd`)\n  `now` (buffer 1");
    print("--buffer now --shape 9x8", 2).says("needs 72 elements, but there are 64 of f32");
    print("--buffer now -o a", 2).says("it is the tape that is being read");
    sandbox.line("print a --launch 4 --buffer now").exits(2).says("launches 1 to 3");
    sandbox.line(&format!("record --calls-only -o bare -- {}", *HEAT)).exits(0);
    sandbox.line("print bare --launch 1 --buffer now").exits(3).says("--calls-only");
}

#[test]
fn numpy_reads_the_files_and_long_text_is_elided() {
    let sandbox = Sandbox::new();
    sandbox.heat("a", "side=64 steps=1 poison=1");
    let print = |words: &str| {
        sandbox.line(&format!("print a --launch 1 --buffer next --shape 64x64 {words}")).exits(0)
    };
    assert_eq!([print(""), print("--all")].map(|ran| ran.stdout.lines().count()), [9, 66]);
    for output in ["-o a.npy", "-o a.CSV", "-o a.png"] {
        print(output);
    }
    let script = "import numpy as np\n\
        a = np.load('a.npy'); b = np.loadtxt('a.CSV', delimiter=',', dtype='f4')\n\
        print(a.shape, a.dtype, np.array_equal(a, b, equal_nan=True), np.argwhere(np.isnan(a)), a[1, 1])";
    let ran = sandbox.command("/usr/bin/python3").args(["-c", script]).exits(0);
    assert_eq!(ran.stdout, "(64, 64) float32 True [[ 0 37]] 11.0\n");
    assert!(
        fs::read(sandbox.path("a.png"))
            .unwrap()
            .starts_with(b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\0\0\x02\0\0\0\x02\0")
    );
}

#[test]
fn a_checksum_agrees_or_gives_both_numbers() {
    let sandbox = Sandbox::new();
    sandbox.heat("a", "poison=1");
    let sum =
        |words: &str, status| sandbox.line(&format!("checksum a --launch 1 --buffer {words}")).exits(status);
    assert_eq!(sum("now", 0).stdout, "864\n");
    sum("now --expect 864.0001", 0).says("agrees");
    sum("now --expect 854", 1).says("is 864, and the value is 854");
    sum("now --expect 854 --tolerance 10", 0);
    sum("now --type c64 --expect 416,448", 0);
    sum("now --type c64 --expect 416,-448", 1).says("imaginary parts differ");
    sum("next --expect nan", 1).says("agrees with nothing");
}
