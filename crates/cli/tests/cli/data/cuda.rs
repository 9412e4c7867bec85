use std::fs;

use crate::sandbox::{Expect, Sandbox, root};

#[test]
fn checkpoints_are_printed_compared_and_shown() {
    let (sandbox, text) =
        (Sandbox::new(), fs::read_to_string(root().join("tests/checkpoints/blend.trace")).unwrap());
    fs::write(sandbox.path("a"), &text).unwrap();
    sandbox.line("print a --launch 1 --buffer out").exits(0).shows("11.5   22 32.5   43   -1\n");
    assert_eq!(sandbox.line("checksum a --launch 1 --buffer Threads").exits(0).stdout, "7\n");

    // An allocation that only a stored pointer leads to lies elsewhere.
    let moved = text.replace("0x30000", "0x70000").replace("0x00030008", "0x00070008");
    fs::write(sandbox.path("b"), &moved).unwrap();
    sandbox.line("diff a b").exits(0);
    fs::write(sandbox.path("b"), moved.replace("0x42020000", "0x42040000")).unwrap();
    let ran = sandbox.line("diff a b").exits(1);
    ran.shows("first `out[2]` (offset 12): 32.5 in a, 33.0 in b")
        .shows("written by thread")
        .shows("st.global.f32");
    ran.shows("the kernel is to blame").shows("the emulator gets the results of a, and not those of b");

    sandbox.line("view a -o a.html").exits(0);
    assert!(fs::read_to_string(sandbox.path("a.html")).unwrap().contains("fma.rn.f32"));
}
