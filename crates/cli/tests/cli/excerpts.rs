//! Extracted launches whose results do not fit beside their inputs.

use std::fs::{self, File};

use warptape_calls::{Access, BufferId};
use warptape_replay::{Provenance, Solo};
use warptape_tape::{Argument, Code, Form, Part, Program, Region, Shape, View, Writer, cuda};

use crate::sandbox::{Expect, Sandbox};

const SPARE: usize = 10_000_000;
const BYTES: usize = 11 << 20;
const ADDRESS: u64 = 1 << 40;

/// Each thread changes the first word of a block of the tape.
fn ptx(instruction: &str) -> String {
    format!(
        ".version 8.0\n.target sm_75\n.address_size 64\n.entry k(.param .u64 p) {{
        .reg .b32 %r<2>;\n.reg .b64 %p;
        ld.param.u64 %p, [p];\nmov.u32 %r0, %tid.x;\nmad.wide.u32 %p, %r0, 65536, %p;
        ld.global.b32 %r1, [%p];\n{instruction};\nst.global.b32 [%p], %r1;\nret;\n}}"
    )
}

/// Extracts `one.tape` from a launch on noise, whose words go from 1.0 to `result`.
fn extracted(instruction: &str, result: impl Fn(usize) -> u32) -> Sandbox {
    let (sandbox, provenance) = (Sandbox::new(), Provenance::default());
    let file = File::options().read(true).write(true).create_new(true).open(sandbox.path("a.tape")).unwrap();
    let out = Writer::share(file, provenance.about(), &sandbox.path("control"), u64::MAX).unwrap();
    let mut bytes = vec![0; BYTES];
    fastrand::Rng::with_seed(1).fill(&mut bytes);
    let mut store = |word: &dyn Fn(usize) -> u32| {
        (bytes.chunks_mut(1 << 16).enumerate())
            .for_each(|(at, it)| it[..4].copy_from_slice(&word(at).to_le_bytes()));
        out.store(&bytes).unwrap()
    };
    let (before, after) = (store(&|_| 1f32.to_bits()), store(&result));
    let ptx = Some(out.store(ptx(instruction).as_bytes()).unwrap());
    let parts =
        vec![Part { form: Form::Cuda(cuda::Module { ptx, ..Default::default() }), options: String::new() }];
    let (buffer, size, threads) = (BufferId(1), BYTES as u64, vec![BYTES as u64 >> 16]);
    let solo = Solo {
        kernel: "k".into(),
        code: Code { kernel: "k".into(), params: Vec::new(), program: Program { parts, link: None } },
        geometry: [threads.clone(), threads, Vec::new()],
        args: vec![Argument::Memory(View {
            region: 0,
            offset: 0,
            size,
            start: 0,
            buffer,
            access: Access::ReadWrite,
        })],
        regions: vec![Region {
            buffer,
            offset: 0,
            shape: Shape::Addressed { address: ADDRESS },
            before,
            defined: None,
        }],
        cuda: Some(cuda::Launch { parameters: ADDRESS.to_le_bytes().into(), ..Default::default() }.into()),
        after: Ok(vec![after]),
    };
    solo.write(&out, &provenance).unwrap();
    out.seal().unwrap();
    sandbox.line("extract a.tape --launch 1 -o one.tape").exits(0).says("holds 8").says("--all-results");
    let written = sandbox.path("one.tape").metadata().unwrap().len() as usize;
    assert!((BYTES + SPARE - 300_000..=BYTES + SPARE).contains(&written), "{written}");
    sandbox
}

#[test]
fn noise_keeps_the_bound_and_still_shows_equal_bits() {
    let sandbox = extracted("add.f32 %r1, %r1, %r1", |_| 2f32.to_bits());
    sandbox.line("replay one.tape").exits(0).says("1 matching bit for bit");
    sandbox.line("check one.tape").exits(0);
    sandbox.line("print one.tape --launch 1 --buffer 1").exits(3).says("--all-results");
    sandbox.line("extract one.tape --launch 1 -o again.tape").exits(0).says("holds 8");
    sandbox.line("replay again.tape").exits(0).says("1 matching bit for bit");
    fs::write(sandbox.path("k.ptx"), ptx("add.f32 %r1, %r1, 0f40000000")).unwrap();
    assert!(sandbox.line("replay one.tape --source k.ptx").exits(1).stdout.contains("recorded 2.0, now 3.0"));
}

/// The last block to have its turn.
const LEFT_OUT: usize = 127;

#[test]
fn a_hash_does_not_judge_floats_by_a_tolerance() {
    let sandbox = extracted("add.f32 %r1, %r1, %r1", |at| 2f32.to_bits() + u32::from(at == LEFT_OUT));
    sandbox.line("replay one.tape").exits(3).says("1 not compared").says("1 block of 64 KiB");
    sandbox.line("extract a.tape --launch 1 --all-results -o all.tape").exits(0);
    sandbox.line("replay all.tape").exits(0).says("1 matching within tolerance");
}

#[test]
fn a_hash_shows_a_wrong_integer() {
    let sandbox = extracted("add.s32 %r1, %r1, 1", |at| 1f32.to_bits() + 1 + u32::from(at == LEFT_OUT));
    let said = sandbox.line("replay one.tape").exits(1).stdout;
    assert!(said.contains(&format!("has another hash, at offset {}", LEFT_OUT << 16)), "{said}");
}
