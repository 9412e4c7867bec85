//! A launch of a kernel in OpenCL C.

use warptape_ir::Dialect;
use warptape_opencl_c::{BuildError, Request, build, capture};
use warptape_replay::{Halt, Solo};
use warptape_tape::{Code, Form, Part, Program, Writer};

use super::argument::Bound;
use super::{Builder, Built, never_ran};

pub fn solo(builder: &Builder, out: &Writer) -> Built<Solo> {
    let refused = |error| match error {
        BuildError::Source(log) | BuildError::Options(log) => {
            Halt::Usage(format!("the source does not compile:\n{}", log.trim_end()))
        }
        BuildError::NoCompiler(why) | BuildError::Unsupported(why) => Halt::Unsupported(why),
    };
    let (source, options) = (builder.source.as_bytes(), &builder.options);
    let unit = capture(&Request { source, options, headers: &[], device: None }).map_err(refused)?;
    let module = build(std::slice::from_ref(&unit)).map_err(refused)?.module;
    let missing = || builder.no_such_kernel(module.kernels.iter().map(|kernel| &*kernel.name));
    let kernel = module.kernel(&builder.kernel).ok_or_else(missing)?;
    let geometry = builder.geometry(kernel.required_group_size)?;
    let Bound { args, regions } = Bound::of(&builder.arguments, kernel, Dialect::OpenCl, out)?;
    let form = Form::Source { text: out.store(source)?, unit: Ok(out.store_value(&unit)?) };
    let program = Program { parts: vec![Part { form, options: options.clone() }], link: None };
    let code = Code { kernel: kernel.name.clone(), params: Solo::parameters(kernel), program };
    Ok(Solo {
        kernel: kernel.name.clone(),
        code,
        geometry,
        args,
        regions,
        cuda: None,
        after: Err(never_ran()),
    })
}
