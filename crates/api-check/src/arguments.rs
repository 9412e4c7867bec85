//! A kernel's arguments: their sizes when they are set, and whether they are all there at the launch.

use warptape_calls::{Action, Command, Launch, Object, Op, Param, Space, Value};
use warptape_findings::{Finding, Severity};

use crate::objects::{Kernel, Objects};
use crate::{Made, Witness};

/// The size of a handle; warptape runs on 64-bit hosts alone.
const HANDLE_BYTES: u64 = 8;

fn param(kernel: &Kernel, index: usize) -> Option<&Param> {
    kernel.description.params.get(index)?.as_ref()
}

/// ``argument 2 (`n`)``
fn title(kernel: &Kernel, index: usize) -> String {
    let name = param(kernel, index).filter(|param| !param.name.is_empty());
    format!("argument {index}{}", name.map(|param| format!(" (`{}`)", param.name)).unwrap_or_default())
}

fn about(kernel: &Kernel, launch: Option<&Launch>, finding: Finding) -> Option<Finding> {
    let launch = launch.map(|launch| launch.id.0).filter(|&number| number > 0);
    Some(Finding { kernel: Some(kernel.name.to_string()), launch, ..finding })
}

/// The size of one of OpenCL C's scalars or vectors.
fn built_in_size(name: &str) -> Option<u64> {
    let scalar = name.trim_end_matches(|last: char| last.is_ascii_digit());
    let lanes = match &name[scalar.len()..] {
        "" => 1,
        "2" => 2,
        "3" | "4" => 4,
        "8" => 8,
        "16" => 16,
        _ => return None,
    };
    let bytes = match scalar.strip_prefix("unsigned ").unwrap_or(scalar) {
        "char" | "uchar" => 1,
        "short" | "ushort" | "half" => 2,
        "int" | "uint" | "float" => 4,
        "long" | "ulong" | "double" => 8,
        _ => return None,
    };
    Some(bytes * lanes)
}

pub fn misfit(Made { call, site }: Made, objects: &Objects, witness: &mut dyn Witness) -> Option<Finding> {
    let Op::SetArg { kernel, index, size, ref value } = call.op else { return None };
    let kernel = objects.kernel(kernel)?;
    let (name, count) = (&kernel.name, kernel.args.len());
    if index as usize >= count && call.failed() {
        let message = format!("argument {index} of `{name}` is set, but the kernel has only {count}");
        let finding = site.finding(Severity::Error, "argument index", message, "arguments count from 0");
        return about(kernel, None, finding);
    }
    let Param { type_name, space, .. } = param(kernel, index as usize)?;
    let (wanted, help) = match (space, value) {
        (Space::Global | Space::Constant, Value::Bytes(_) | Value::Buffer(_)) => {
            (HANDLE_BYTES, "give the size and the address of the buffer's handle, not those of its contents")
        }
        (Space::Private, Value::Bytes(_)) => {
            let declared = || witness.parameter_size(kernel.description.program, name, index);
            (
                built_in_size(type_name).or_else(declared)?,
                "the host's type must have the layout of the kernel's",
            )
        }
        _ => return None,
    };
    if size == wanted {
        return None;
    }
    let title = title(kernel, index as usize);
    let message =
        format!("{title} of `{name}` is given {size} bytes, but its type `{type_name}` takes {wanted}");
    let mut finding = site.finding(Severity::Error, &format!("size of {index}"), message, "set here");
    finding.help = Some(help.into());
    about(kernel, None, finding)
}

/// Arguments that the program never tried to set.
pub fn unset(made: Made, launch: &Launch, objects: &Objects) -> Option<Finding> {
    let kernel = objects.kernel(launch.kernel)?;
    let is_unset = |&index: &usize| launch.args.get(index) == Some(&None) && !kernel.args[index].failed;
    let titles: Vec<_> = (0..kernel.args.len()).filter(is_unset).map(|index| title(kernel, index)).collect();
    if titles.is_empty() {
        return None;
    }
    let message = format!("`{}` is launched without {}", kernel.name, titles.join(", "));
    let mut finding = made.site.finding(Severity::Error, "unset", message, "launched here");
    let created = &objects.get(Object::Kernel(launch.kernel))?.created;
    created.explain(&mut finding, "created here", "each kernel object has arguments of its own");
    about(kernel, Some(launch), finding)
}

/// A buffer that died between being set and the launch.
pub fn released(Made { call, site }: Made, objects: &Objects) -> Option<Finding> {
    let Op::Enqueue(Command { action: Action::Launch(launch), .. }) = &call.op else { return None };
    let kernel = objects.kernel(launch.kernel)?;
    kernel.args.iter().zip(&launch.args).enumerate().find_map(|(index, (argument, value))| {
        let buffer = Object::Buffer(value.as_ref()?.buffer().filter(|_| argument.was_alive)?);
        let entity = objects.get(buffer);
        if argument.failed || entity.is_some_and(|entity| !entity.is_dead()) {
            return None;
        }
        let (title, name, buffer) = (title(kernel, index), &kernel.name, objects.title(buffer));
        let message = format!("{title} of `{name}` is {buffer}, which was released before the launch");
        let mut finding =
            site.finding(Severity::Error, &format!("released {index}"), message, "launched here");
        argument.site.as_ref()?.explain(&mut finding, "argument set here", "the argument is set here");
        if let Some(entity) = entity {
            entity.released.as_ref()?.0.explain(&mut finding, "released here", "the buffer is released here");
            entity.created.explain(&mut finding, "created here", "created here");
        }
        finding.help =
            Some("a kernel does not retain its arguments: hold the buffer until the launch".into());
        about(kernel, Some(launch), finding)
    })
}
