//! Cutting a recorded CUDA launch out, as a tape and as a checkpoint.

use serde_json::Value;

use super::build;
use crate::sandbox::{Expect, Sandbox};

fn recorded(name: &str) -> Option<Sandbox> {
    let (program, sandbox) = (build::program(name)?, Sandbox::new());
    sandbox.line("run --record a.tape --").args(program).exits(0);
    Some(sandbox)
}

#[test]
fn a_launch_replays_alone_with_what_its_pointers_lead_to() {
    for name in ["linked_memory", "textures", "cooperative"] {
        let Some(sandbox) = recorded(name) else { return };
        let launches: Vec<Value> = sandbox.replay("a.tape", 0);
        for format in ["tape", "ocelot"] {
            sandbox
                .line(&format!("extract a.tape --launch {} --format {format} -o b", launches.len()))
                .exits(0);
            sandbox.line("replay b --rtol 0").exits(0);
            sandbox.line("check b").exits(0).says("no findings in 1 launch");
        }
    }
}

#[test]
fn a_checkpoint_refuses_the_heap() {
    let Some(sandbox) = recorded("device_heap") else { return };
    sandbox.line("extract a.tape --launch 1 -o b").exits(0);
    sandbox.line("replay b --rtol 0").exits(0);
    sandbox.line("extract a.tape --launch 1 --format ocelot -o c").exits(3).says("cannot hold the heap");
    assert!(!sandbox.path("c").exists());
}
