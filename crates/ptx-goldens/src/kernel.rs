//! Packs probes into kernels.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

use serde::Serialize;
use warptape_ir::Type;

use crate::operands::{Shape, columns};
use crate::textures::Texture;
use crate::{Probe, input, output, register_bits};

pub const BLOCK: usize = 128;
const PROBES_IN_KERNEL: usize = 64;
/// Bytes of each thread's cell for atomics.
const CELL: usize = 16;

/// A kernel `probes(inputs, outputs)` with a thread for each case. Each operand and each result is a column
/// of 64-bit numbers in one of the two buffers.
///
/// Probes can use `%thread`, `%spare`, their `%texture`, and the addresses of two cells of the thread's own:
/// `%global`, `%shared`, `%generic_global` and `%generic_shared`.
#[derive(Serialize)]
pub struct Kernel {
    pub name: String,
    pub cases: usize,
    pub output_bytes: usize,
    /// Where in the inputs the handle of each texture belongs.
    pub textures: Vec<(usize, Texture)>,
    /// Each with the bytes of its results.
    #[serde(skip)]
    pub probes: Vec<(Probe, Range<usize>)>,
    #[serde(skip)]
    pub ptx: String,
    #[serde(skip)]
    pub inputs: Vec<u8>,
}

type Drawn = HashMap<(Vec<Shape>, usize), Arc<[u8]>>;

pub fn kernels(mut probes: Vec<Probe>) -> Vec<Kernel> {
    let company = |probe: &Probe| (probe.cases, probe.is_old);
    probes.sort_by_key(company);
    let (mut kernels, mut drawn, mut probes) = (Vec::new(), Drawn::new(), probes.into_iter().peekable());
    while let Some(first) = probes.peek().map(company) {
        let alike = std::iter::from_fn(|| probes.next_if(|probe| company(probe) == first));
        kernels.push(Kernel::new(
            format!("{:03}", kernels.len()),
            alike.take(PROBES_IN_KERNEL).collect(),
            &mut drawn,
        ));
    }
    kernels
}

fn prologue(is_old: bool) -> String {
    let (version, target) = if is_old { ("2.3", 20) } else { ("8.4", 90) };
    let registers: String = [(1, "pred"), (16, "b16"), (32, "b32"), (64, "b64")]
        .map(|(bits, ty)| format!(".reg .{ty} %in{bits}_<16>, %out{bits}_<16>;\n"))
        .concat();
    let shared = BLOCK * CELL;
    format!(
        ".version {version}\n.target sm_{target}\n.address_size 64
.visible .entry probes(.param .u64 inputs, .param .u64 outputs) {{
{registers}.reg .b32 %thread, %case, %spare;
.reg .b64 %inputs, %from, %to, %texture, %global, %shared, %generic_global, %generic_shared;
.shared .align {CELL} .b8 cells[{shared}];
mov.u32 %thread, %tid.x; mov.u32 %case, %ctaid.x; mad.lo.u32 %case, %case, {BLOCK}, %thread;
ld.param.u64 %inputs, [inputs]; cvta.to.global.u64 %inputs, %inputs; mad.wide.u32 %from, %case, 8, %inputs;
ld.param.u64 %to, [outputs]; cvta.to.global.u64 %to, %to;
mad.wide.u32 %global, %case, {CELL}, %to; cvta.global.u64 %generic_global, %global;
mov.u64 %shared, cells; mad.wide.u32 %shared, %thread, {CELL}, %shared; cvta.shared.u64 %generic_shared, %shared;
mad.wide.u32 %to, %case, 8, %to;\n"
    )
}

impl Kernel {
    fn new(name: String, probes: Vec<Probe>, drawn: &mut Drawn) -> Self {
        let (cases, mut places) = (probes[0].cases, HashMap::new());
        let (mut ptx, mut inputs, mut output_bytes) = (prologue(probes[0].is_old), Vec::new(), cases * CELL);
        let (mut textures, mut results) = (Vec::new(), Vec::new());
        for probe in &probes {
            let place = *places.entry(&probe.inputs).or_insert_with(|| {
                let draw = || {
                    columns(&probe.inputs, cases).concat().into_iter().flat_map(u64::to_le_bytes).collect()
                };
                let place = inputs.len();
                inputs.extend_from_slice(drawn.entry((probe.inputs.clone(), cases)).or_insert_with(draw));
                place
            });
            for (index, shape) in probe.inputs.iter().enumerate() {
                let (register, at) = (input(index, shape.ty()), place + index * cases * 8);
                ptx += &match register_bits(shape.ty()) {
                    1 => format!("ld.global.b32 %spare, [%from+{at}]; setp.ne.b32 {register}, %spare, 0; "),
                    bits => format!("ld.global.b{bits} {register}, [%from+{at}]; "),
                };
            }
            if let Some(texture) = &probe.texture {
                ptx += &format!("ld.global.b64 %texture, [%inputs+{}]; ", inputs.len());
                textures.push((inputs.len(), texture.clone()));
                inputs.extend([0; 8]);
            }
            ptx += &probe.code;
            let start = output_bytes;
            for (index, &ty) in probe.outputs.iter().enumerate() {
                let (register, at) = (output(index, ty), format!("[%to+{output_bytes}]"));
                ptx += &match ty {
                    Type::I1 => format!(" selp.b32 %spare, 1, 0, {register}; st.global.b32 {at}, %spare;"),
                    _ => format!(" st.global.b{} {at}, {register};", register_bits(ty)),
                };
                output_bytes += cases * 8;
            }
            ptx += &format!(" // {}\n", probe.name);
            results.push(start..output_bytes);
        }
        ptx += "ret;\n}\n";
        Self {
            name,
            cases,
            output_bytes,
            textures,
            probes: probes.into_iter().zip(results).collect(),
            ptx,
            inputs,
        }
    }
}
