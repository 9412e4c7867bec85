//! A launch of a kernel in PTX. Its buffers and its module's variables get addresses, as on a device.

use warptape_ir::Dialect;
use warptape_ptx::Ptx;
use warptape_replay::{Halt, Solo, find_kernel, read_source};
use warptape_tape::{Argument, Code, Form, Part, Program, Shape, Tape, Writer, cuda};

use super::argument::Bound;
use super::{Builder, Built, never_ran};

/// So far apart that no 32-bit index leads from one buffer to another.
fn address(region: usize) -> u64 {
    (region as u64 + 1) << 40
}

pub fn solo(builder: &Builder, out: &Writer) -> Built<Solo> {
    let broken = |error| Halt::Usage(format!("the PTX is broken at {error}"));
    let ptx = Ptx::parse("", &builder.source).map_err(broken)?;
    let missing = || builder.no_such_kernel(ptx.kernels().iter().map(|kernel| &*kernel.symbol));
    let info = find_kernel(&ptx, &builder.kernel).ok_or_else(missing)?;
    let module = ptx.lower(&info.symbol, &|_| None).map_err(broken)?;
    if builder.local.is_empty() || !builder.options.is_empty() {
        return Err(Halt::Usage("a launch of PTX needs the size of a block, and takes no options".into()));
    }
    let geometry = builder.geometry(info.required_threads)?;
    let most = info
        .max_threads
        .map_or(u64::MAX, |most| most.iter().fold(1, |all: u64, &n| all.saturating_mul(n.into())));
    if builder.local.iter().product::<u64>() > most {
        return Err(Halt::Usage(format!("`{}` takes at most {most} threads in a block", info.name)));
    }

    if builder.cluster.len() > 3 {
        return Err(Halt::Usage("a cluster has at most three dimensions".into()));
    }
    let along = |sizes: &[u64], d: usize| sizes.get(d).copied().unwrap_or(1);
    let narrow = |size: u64| size.try_into().unwrap_or(u32::MAX);
    let grid = [0, 1, 2].map(|d| narrow(along(&geometry[0], d) / along(&geometry[1], d)));
    let cluster =
        (!builder.cluster.is_empty()).then(|| [0, 1, 2].map(|d| narrow(along(&builder.cluster, d))));
    if let (Err(flaw), false) = (info.clusters.apply(grid, cluster), info.clusters.counts_clusters) {
        return Err(Halt::Usage(format!("`{}` is launched with {flaw}", info.name)));
    }

    let mut bound = Bound::of(&builder.arguments, &module.kernels[0], Dialect::Cuda, out)?;
    let mut cuda = cuda::Launch {
        parameters: vec![0; info.param_bytes as usize],
        dynamic_shared_bytes: builder.shared,
        cooperative: builder.cooperative,
        cluster,
        ..cuda::Launch::default()
    };
    for (arg, param) in bound.args.iter_mut().zip(&info.params) {
        let place = &mut cuda.parameters[param.offset as usize..][..param.size as usize];
        match arg {
            Argument::Memory(view) => place.copy_from_slice(&address(view.region as usize).to_le_bytes()),
            Argument::Bytes(bytes) => place.copy_from_slice(bytes),
            _ => *arg = Argument::Bytes(place.to_vec()),
        }
    }
    let first = bound.regions.len();
    for variable in ptx.variables() {
        let no_room = |_| Halt::Usage(format!("there is no room for the variable `{}`", variable.name));
        Tape::require_room(variable.size).map_err(no_room)?;
        let mut bytes = vec![0; variable.size as usize];
        bytes.iter_mut().zip(variable.initial.iter()).for_each(|(to, from)| *to = *from);
        for &(offset, target) in &variable.pointers {
            if let Some(word) = bytes.get_mut(offset as usize..).and_then(<[u8]>::first_chunk_mut) {
                *word = u64::from_le_bytes(*word).wrapping_add(address(first + target)).to_le_bytes();
            }
        }
        let view = bound.add(&bytes, out)?;
        cuda.variables.push(cuda::Variable { module: None, symbol: variable.symbol.clone(), view });
    }
    let Bound { args, mut regions } = bound;
    for (index, region) in regions.iter_mut().enumerate() {
        region.shape = Shape::Addressed { address: address(index) };
    }

    let params = Solo::parameters(&module.kernels[0]);
    let mut module = cuda::Module { ptx: Some(out.store(ptx.text().as_bytes())?), ..cuda::Module::default() };
    for (path, text) in ptx.files().into_iter().filter_map(|path| Some((path, read_source(path)?))) {
        module.sources.push((path.to_owned(), out.store(text.as_bytes())?));
    }
    let program =
        Program { parts: vec![Part { form: Form::Cuda(module), options: String::new() }], link: None };
    let code = Code { kernel: info.symbol.clone(), params, program };
    let (kernel, cuda) = (info.name.clone(), Some(Box::new(cuda)));
    Ok(Solo { kernel, code, geometry, args, regions, cuda, after: Err(never_ran()) })
}
