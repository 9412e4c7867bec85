//! Ocelot's checkpoints, in every command that takes a tape.

use std::fs;

use serde_json::json;
use warptape_ocelot::LaunchState;

use crate::sandbox::{Expect, Sandbox, root, skip};

fn sample() -> String {
    fs::read_to_string(root().join("tests/checkpoints/blend.trace")).unwrap()
}

impl Sandbox {
    /// A sandbox with a checkpoint, whose name says nothing of its format.
    fn with_checkpoint(text: &str) -> Self {
        let sandbox = Self::new();
        fs::write(sandbox.path("a.tape"), text).unwrap();
        sandbox
    }

    fn state(&self, name: &str) -> LaunchState {
        LaunchState::read(fs::File::open(self.path(name)).unwrap()).unwrap()
    }

    /// By way of a tape, too.
    fn loses_nothing(&self) {
        self.line("extract a.tape --launch 1 -o b").exits(0);
        self.line("extract b --launch 1 -o c --format ocelot").exits(0);
        assert_eq!(self.state("c"), self.state("a.tape"));
    }
}

#[test]
fn a_checkpoint_serves_as_a_tape() {
    let sandbox = Sandbox::with_checkpoint(&format!("\u{feff}{}", sample().replace('\n', "\r\n")));
    sandbox.replays_exactly(1, &["emulator"]);
    sandbox.line("check a.tape").exits(0).says("no findings in 1 launch");
    sandbox.loses_nothing();
    let printed = sandbox.line("print a.tape --launch 1 --buffer out --format csv").exits(0).stdout;
    assert_eq!(printed.split([',', '\n']).take(4).collect::<Vec<_>>(), ["11.5", "22.0", "32.5", "43.0"]);
    let buffers = sandbox.line("info a.tape buffers").exits(0).stdout;
    assert!(buffers.starts_with("#1 out ") && buffers.contains("#7 Threads "), "{buffers}");
    sandbox.line("diff a.tape b").exits(0);
}

#[test]
fn a_changed_word_is_named() {
    for (old, new, expected) in [
        ("0x42020000", "0x42030000", json!(["out", 12, "f32", "32.75", "32.5"])),
        ("0x00000007", "0x00000008", json!(["Threads", 0, "i32", "8", "7"])),
    ] {
        let sandbox = Sandbox::with_checkpoint(&sample().replace(old, new));
        let found = &sandbox.replay("a.tape", 1)[0]["buffers"][0];
        assert_eq!(
            json!(["parameter", "offset", "type", "recorded", "replayed"].map(|key| &found[key])),
            expected
        );
    }
}

#[test]
fn edited_ptx_is_replayed_and_checked() {
    let sandbox = Sandbox::with_checkpoint(&sample());
    sandbox.line("extract a.tape --launch 1 --format source -o k.ptx").exits(0);
    let ptx = fs::read_to_string(sandbox.path("k.ptx")).unwrap();
    let edit = |old: &str, new: &str| fs::write(sandbox.path("e.ptx"), ptx.replace(old, new)).unwrap();
    // The pointer in `table` lies two elements into six.
    edit("[%d2 + 0]", "[%d2 + 4]");
    assert_eq!(sandbox.replay("a.tape --source e.ptx", 1)[0]["buffers"][0]["count"], 4);
    sandbox.line("check a.tape --source e.ptx --report report.json").exits(1);
    let error = sandbox.error();
    assert_eq!((&error["access"]["buffer"], &error["access"]["offset"]), (&json!(3), &json!(24)));
    assert_eq!(error["location"]["line"], 24);
    edit(".u32 count", ".u64 count");
    sandbox.line("replay a.tape --source e.ptx").exits(2).says("other parameters");
    edit("bra $done;", "bra $done");
    sandbox.line("replay a.tape --source e.ptx").exits(2).says("the edited PTX is broken at 20:");
    edit(".version 2.3", "__global__ void blend() {}");
    sandbox.line("replay a.tape --source e.ptx").exits(2).says("nvcc -ptx");
}

#[test]
fn what_is_wrong_or_missing_is_named() {
    for (old, new, status, message) in [
        (
            "\"bytes\": 24",
            "\"bytes\": 4000000000000",
            2,
            "a.tape: the checkpoint is broken at line 5, column 11",
        ),
        ("ld.param.u32 %r1,", "ld.param.u32 %r1", 2, "the PTX of \"blend.cu\" is broken at 17:"),
        ("\"kernel\": \"blend\"", "\"kernel\": \"mix\"", 2, "has no kernel \"mix\""),
        ("\"0x20000\"", "\"0x10010\"", 2, "the allocation at 0x10010 starts within another"),
        ("\"0x50000\"", "\"0xfffffffffffffffe\"", 2, "no allocation of 5 bytes can lie at"),
        (
            ".u64 table)",
            ".u64 table, .param .u8 more)",
            2,
            "takes 25 bytes of parameters, and the launch has 24",
        ),
        ("[8, 1, 1]", "[8, 0, 1]", 2, "the launch has no threads"),
        ("[8, 1, 1]", "[4294967295, 4294967295, 4294967295]", 3, "a group that does not have 1 to 1024"),
        ("\"data\": \"40000\"", "\"data\": \"0\"", 3, "`Ramp`, a texture that is bound to no memory"),
        ("\"name\": \"Threads\"", "\"name\": \"Other\"", 3, "variable `Threads`"),
        ("post_launch_", "unknown_", 3, "the checkpoint has no memory after the launch"),
    ] {
        Sandbox::with_checkpoint(&sample().replace(old, new))
            .line("replay a.tape")
            .exits(status)
            .says(message);
    }
    let opencl = root().join("tests/tapes/version-1.tape");
    let sandbox = Sandbox::new();
    let mut export = sandbox.warptape(&["extract", "--launch=1", "--format=ocelot", "-o", "x"]);
    export.arg(opencl).exits(2).says("hold only CUDA");
}

#[test]
fn ocelots_own_checkpoints_replay() {
    let Ok(files) = fs::read_dir(root().join("../shared/data/ocelot")) else {
        return skip("../shared/data/ocelot is not there");
    };
    let paths =
        files.map(|file| file.unwrap().path()).filter(|path| path.extension() == Some("trace".as_ref()));
    let mut seen = 0;
    for path in paths {
        let sandbox = Sandbox::with_checkpoint(&fs::read_to_string(&path).unwrap());
        sandbox.loses_nothing();
        sandbox.line("check a.tape").exits(0);
        if path.ends_with("TestCudaGenericMemory_0.trace") {
            // Its kernel only copies texels, yet its results are the texels over 2^32. See docs/ocelot.md.
            sandbox.replay("a.tape", 1);
            let mut state = sandbox.state("a.tape");
            for word in state.after.allocations.values_mut().last().unwrap().as_chunks_mut().0 {
                *word = (f32::from_le_bytes(*word) * 2f32.powi(32)).to_le_bytes();
            }
            state.write(fs::File::create(sandbox.path("a.tape")).unwrap()).unwrap();
        }
        sandbox.replays_exactly(1, &["emulator"]);
        seen += 1;
    }
    assert_eq!(seen, 9);
}
