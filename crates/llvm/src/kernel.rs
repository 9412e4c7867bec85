//! What the host can ask about a kernel: its parameters, attributes and local memory.

use rustc_hash::FxHashSet;
use warptape_ir::{FuncId, Kernel, Module, Op, Param, ParamKind, Space, Type};

use crate::link::{Linker, source_name};
use crate::metadata::{Item, MetaId, Metadata};
use crate::syntax::{Definition, Parameter};
use crate::types::{Kind, Types};

pub fn describe(head: &Definition, function: FuncId, types: &Types, linker: &mut Linker) -> Kernel {
    let metadata = &linker.program.metadata;
    let [names, type_names, base_types, qualifiers, accesses] =
        ["name", "type", "base_type", "type_qual", "access_qual"]
            .map(|column| metadata.items(head.attachment(&format!("kernel_arg_{column}"))));
    let signature = head.attachment("dbg").and_then(|id| metadata.node(metadata.node(id)?.link("type")?));
    // The first is that of the result.
    let source_types = metadata.items(signature.and_then(|signature| signature.link("types")));

    let params = head.params.iter().enumerate().map(|(index, param)| {
        let text = |column: &[Item]| column.get(index).map(|item| item.string()).unwrap_or_default();
        let type_qualifiers = text(&qualifiers);
        let source_type = source_types.get(index + 1).and_then(|item| item.link());
        let kind = param_kind(param, &text(&base_types), &type_qualifiers, source_type, types, linker);
        Param {
            // SPIR-V need not have names.
            name: Some(text(&names)).filter(|name| !name.is_empty()).unwrap_or_else(|| format!("arg{index}")),
            type_name: text(&type_names),
            type_qualifiers,
            access_qualifier: text(&accesses),
            kind,
        }
    });
    Kernel {
        name: source_name(head.symbol.name),
        function,
        params: params.collect(),
        required_group_size: group_size(head, "reqd_work_group_size", metadata),
        attributes: attributes(head, metadata),
        local_bytes: 0,
    }
}

fn param_kind(
    param: &Parameter,
    base_type: &str,
    qualifiers: &str,
    source_type: Option<MetaId>,
    types: &Types,
    linker: &mut Linker,
) -> ParamKind {
    let Some(scalars) = passed_as(param, types) else { return ParamKind::Opaque };
    let size = types.layout(param.by_value.unwrap_or(param.ty)).map_or(0, |layout| layout.size);
    let has = |qualifier| qualifiers.split(' ').any(|word| word == qualifier);
    // Before clang 17 a handle is a pointer too, and only the source's type tells them apart.
    let is_handle = !base_type.is_empty() && !base_type.contains('*') || has("pipe");
    match (scalars[0], types.space(param.ty)) {
        _ if param.by_value.is_some() => ParamKind::Struct { size },
        (Type::Ptr, Ok(space @ (Space::Global | Space::Constant | Space::Local))) if !is_handle => {
            let element = linker.debug.types.pointee_element(source_type);
            ParamKind::Pointer { space, element, is_const: has("const") }
        }
        (Type::Ptr, _) if base_type.starts_with("image") => ParamKind::Image,
        (Type::Ptr, _) if base_type == "sampler_t" => ParamKind::Sampler,
        (Type::Ptr, _) => ParamKind::Opaque,
        (ty, _) => ParamKind::Scalars { ty, count: scalars.len() as u32, size },
    }
}

/// The IR parameters that the host fills for a kernel's parameter, if it can.
pub fn passed_as(param: &Parameter, types: &Types) -> Option<Vec<Type>> {
    let leaves = types.leaves(param.ty).ok()?;
    let is_plain = match types.kind(types.lanes(param.ty).0) {
        Kind::Int(_) | Kind::Float(_) => leaves.iter().all(|leaf| leaf.bits == leaf.ty.bytes() * 8),
        Kind::Pointer(_) | Kind::Handle => leaves.len() == 1,
        _ => false,
    };
    is_plain.then(|| leaves.iter().map(|leaf| leaf.ty).collect())
}

fn group_size(head: &Definition, attribute: &str, metadata: &Metadata) -> Option<[u32; 3]> {
    let [x, y, z] = metadata.items(head.attachment(attribute))[..] else { return None };
    Some([x.number()?, y.number()?, z.number()?])
}

fn attributes(head: &Definition, metadata: &Metadata) -> String {
    let spell = |&(name, node): &(&str, MetaId)| {
        let items = metadata.items(Some(node));
        let arguments = match name {
            "reqd_work_group_size" | "work_group_size_hint" => {
                group_size(head, name, metadata).map(|[x, y, z]| format!("{x},{y},{z}"))?
            }
            "intel_reqd_sub_group_size" => items.first()?.number::<u32>()?.to_string(),
            "vec_type_hint" => hinted_type(items.first()?.text, items.get(1)?.number() == Some(1))?,
            _ => return None,
        };
        Some(format!("{name}({arguments})"))
    };
    head.attachments.iter().filter_map(spell).collect::<Vec<_>>().join(" ")
}

/// `uint4` for `<4 x i32> undef`.
fn hinted_type(constant: &str, signed: bool) -> Option<String> {
    let (count, rest) =
        constant.strip_prefix('<').and_then(|it| it.split_once(" x ")).unwrap_or(("", constant));
    let integer = match rest.split([' ', '>']).next()? {
        "i8" => "char",
        "i16" => "short",
        "i32" => "int",
        "i64" => "long",
        float => return Some(format!("{float}{count}")),
    };
    Some(format!("{}{integer}{count}", if signed { "" } else { "u" }))
}

pub fn count_local_bytes(module: &mut Module) {
    let references = |function: &warptape_ir::Function| -> FxHashSet<Op> {
        let ops = function.blocks.values().flat_map(|block| &block.insts).map(|inst| &inst.op);
        ops.filter(|op| matches!(op, Op::Call(_) | Op::VarAddr(_))).cloned().collect()
    };
    let references: Vec<_> = module.functions.values().map(references).collect();
    for kernel in &mut module.kernels {
        let mut seen = FxHashSet::default();
        let mut open = vec![kernel.function];
        while let Some(function) = open.pop() {
            for op in references[function.0 as usize].iter().filter(|&op| seen.insert(op)) {
                match *op {
                    Op::Call(callee) => open.push(callee),
                    Op::VarAddr(id) if module.variables[id].space == Space::Local => {
                        kernel.local_bytes = kernel.local_bytes.saturating_add(module.variables[id].size);
                    }
                    _ => {}
                }
            }
        }
    }
}
