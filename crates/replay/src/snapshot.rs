//! Writes a launch state as a tape of its own: the reverse of [`launch_state`](crate::launch_state).

use std::fs::File;

use warptape_calls::{Access, BufferId, Sampler};
use warptape_ir::{Dialect, ParamKind};
use warptape_launch::{Allocation, Arg, BufferAccess, BufferView, Image, Launch, sampler_bytes};
use warptape_opencl_c::Unit;
use warptape_ptx::Ptx;
use warptape_tape::{
    About, Argument, Code, Form, Omission, Part, Program, Region, Shape, View, Writer, cuda,
};

use crate::{Halt, Provenance, Solo};

/// OpenCL's codes: the first mode of addressing, the first filter, and two kinds of image.
const ADDRESSING: u32 = 0x1130;
const FILTER: u32 = 0x1140;
const IMAGE_2D: u32 = 0x10f1;
const IMAGE_3D: u32 = 0x10f2;

fn cannot(what: impl std::fmt::Display) -> Halt {
    Halt::Unsupported(format!("cannot save {what}"))
}

/// `memory` is that before launch `number`, and `file` is empty. `units` are what an OpenCL module was built from.
pub fn snapshot(
    launch: &Launch,
    memory: &[Allocation],
    units: &[Unit],
    number: u64,
    file: File,
) -> Result<(), Halt> {
    let provenance = Provenance::default();
    let about =
        About { emulated: true, extracted: Some(warptape_calls::LaunchId(number)), ..provenance.about() };
    let out = Writer::create(file, about).map_err(cannot)?;
    let kernel = launch.module.kernel(&launch.kernel).ok_or_else(|| cannot("a launch without a kernel"))?;
    let mut regions = Vec::new();
    for (index, allocation) in memory.iter().enumerate() {
        regions.push(Region {
            buffer: buffer_of(index),
            offset: 0,
            shape: allocation.address.map_or(Shape::Bytes, |address| Shape::Addressed { address }),
            before: out.store(&allocation.bytes)?,
            defined: allocation.defined.bits().map(|bits| out.store(bits)).transpose()?,
        });
    }
    for &(position, Image { format, extent, pitch }) in &launch.surroundings.images {
        let fills = |view: &&BufferView| view.size == regions[view.allocation].before.size();
        let view = launch.args[position]
            .view()
            .filter(fills)
            .filter(|_| Image::packed(format, extent).pitch == pitch);
        let (kind, pixel_size) = (if extent[2] > 1 { IMAGE_3D } else { IMAGE_2D }, format.bytes());
        let image = warptape_calls::Image {
            kind,
            order: format.order,
            channel: format.channel.code,
            pixel_size,
            extent,
        };
        regions[view.ok_or_else(|| cannot("an image with padding"))?.allocation].shape = Shape::Image(image);
    }
    let args: Vec<_> =
        launch.args.iter().zip(&kernel.params).map(|(arg, param)| argument(arg, &param.kind)).collect();
    let (symbol, parts, cuda) = match launch.module.dialect {
        Dialect::Cuda => cuda_code(launch, memory, &out)?,
        Dialect::OpenCl => {
            let part = |unit: &Unit| {
                let form = Form::Source { text: out.store(unit.source())?, unit: Ok(out.store_value(unit)?) };
                Ok(Part { form, options: unit.options().to_owned() })
            };
            (launch.kernel.clone(), units.iter().map(part).collect::<Result<_, Halt>>()?, None)
        }
    };
    let program = Program { link: (parts.len() > 1).then(String::new), parts };
    let (shape, dimensions) = (launch.geometry, launch.geometry.dimensions as usize);
    let solo = Solo {
        kernel: launch.kernel.clone(),
        code: Code { kernel: symbol, params: Solo::parameters(kernel), program },
        geometry: [shape.global, shape.local.map(u64::from), shape.offset]
            .map(|sizes| sizes[..dimensions].into()),
        args,
        regions,
        cuda,
        after: Err(Omission::Failed("only its inputs were saved".to_owned())),
    };
    solo.write(&out, &provenance)?;
    out.seal().map(drop).map_err(cannot)
}

fn buffer_of(allocation: usize) -> BufferId {
    BufferId(allocation as u64 + 1)
}

fn view(view: &BufferView, start: u64) -> View {
    let access = match view.access {
        BufferAccess::ReadWrite => Access::ReadWrite,
        BufferAccess::ReadOnly | BufferAccess::Sealed => Access::ReadOnly,
        BufferAccess::WriteOnly => Access::WriteOnly,
    };
    // Sub-buffers of one size are told apart by their offsets.
    let buffer = BufferId(buffer_of(view.allocation).0 | view.offset << 20);
    View { region: view.allocation as u32, offset: view.offset, size: view.size, start, buffer, access }
}

fn argument(arg: &Arg, kind: &ParamKind) -> Argument {
    match arg {
        Arg::Bytes(bytes) => {
            let modes = (0..20).map(|n| Sampler {
                normalized: n % 2 == 1,
                addressing: ADDRESSING + n / 4,
                filter: FILTER + n / 2 % 2,
            });
            let mut modes = modes.filter(|_| *kind == ParamKind::Sampler);
            let sampler = modes
                .find(|it| sampler_bytes(it.normalized, it.addressing, it.filter).as_ref() == Some(bytes));
            sampler.map_or_else(|| Argument::Bytes(bytes.clone()), Argument::Sampler)
        }
        Arg::Buffer(buffer) => Argument::Memory(view(buffer, 0)),
        Arg::Interior { view: buffer, start } => Argument::Memory(view(buffer, *start)),
        Arg::Null => Argument::Null,
        &Arg::Local { size } => Argument::Local { size },
    }
}

type CudaCode = (String, Vec<Part>, Option<Box<cuda::Launch>>);

/// A module that was lowered from PTX has that text and its sources among its files.
fn cuda_code(launch: &Launch, memory: &[Allocation], out: &Writer) -> Result<CudaCode, Halt> {
    let (module, surroundings) = (&launch.module, &launch.surroundings);
    let (debug, function) = (&module.debug, &module.functions[module.kernels[0].function]);
    let sites = function
        .blocks
        .values()
        .flat_map(|block| block.insts.iter().map(|inst| inst.site).chain([block.end_site]));
    let at =
        sites.filter_map(|site| debug.sites[site].listing).min().ok_or_else(|| cannot("an empty kernel"))?;
    let (name, text) = (&debug.files[at.file].name, debug.files[at.file].text.as_deref().unwrap_or_default());
    let ptx = Ptx::parse(name, text).map_err(cannot)?;
    // Overloads have one name, and the kernel is the last that starts before its first instruction.
    let head = &text[..text.split_inclusive('\n').take(at.line as usize).map(str::len).sum()];
    let named = ptx.kernels().iter().filter(|info| info.name == launch.kernel);
    let info = named
        .max_by_key(|info| head.rfind(&*info.symbol))
        .ok_or_else(|| cannot("a kernel that its PTX lacks"))?;

    let mut parameters = vec![0; info.param_bytes as usize];
    for (arg, param) in launch.args.iter().zip(&info.params) {
        let start = if let Arg::Interior { start, .. } = *arg { start } else { 0 };
        let address =
            arg.view().map_or(0, |view| memory[view.allocation].address.unwrap_or(0) + view.offset + start);
        let bytes = if let Arg::Bytes(bytes) = arg { &bytes[..] } else { &address.to_le_bytes() };
        parameters[param.offset as usize..].iter_mut().zip(bytes).for_each(|(to, from)| *to = *from);
    }
    let variable = |(symbol, buffer): &(String, _)| cuda::Variable {
        module: None,
        symbol: symbol.clone(),
        view: view(buffer, 0),
    };
    let freed = |it: &warptape_launch::Freed| cuda::Freed {
        buffer: BufferId::UNKNOWN,
        address: it.address,
        size: it.size,
    };
    let rest = cuda::Launch {
        parameters,
        dynamic_shared_bytes: surroundings.dynamic_local_bytes,
        cluster: surroundings.cluster,
        variables: surroundings.variables.iter().map(variable).collect(),
        heap: surroundings.heap.map(|heap| heap as u32),
        freed: surroundings.freed.iter().map(freed).collect(),
        ..cuda::Launch::default()
    };
    let mut code =
        cuda::Module { name: name.to_string(), ptx: Some(out.store(text.as_bytes())?), ..Default::default() };
    for (_, file) in debug.files.iter().filter(|(id, _)| *id != at.file) {
        code.sources.extend(
            file.text
                .as_ref()
                .map(|text| out.store(text.as_bytes()))
                .transpose()?
                .map(|text| (file.name.to_string(), text)),
        );
    }
    Ok((
        info.symbol.clone(),
        vec![Part { form: Form::Cuda(code), options: String::new() }],
        Some(rest.into()),
    ))
}
