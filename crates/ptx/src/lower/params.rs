//! A kernel's parameters, with the names and types that PTX has lost.
//!
//! Both come from DWARF where there is any. Otherwise types come from the mangled symbol, the source's text or how
//! a parameter is used, and names from the source's text.

use warptape_ir::*;

use super::function::Lowerer;
use super::source_types::element_of;
use super::{BYTES, Lowered};
use crate::names::{parameter_types, split_list};
use crate::syntax::Declaration;

/// How far past the start of a kernel's first line its parameters are looked for.
const MAX_HEAD_BYTES: usize = 8 << 10;
const MAX_HEAD_LINES: usize = 256;

/// A type and a name, as the source writes them.
#[derive(Default)]
struct Written {
    ty: String,
    name: String,
}

fn is_word(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
}

/// The parameters of the C++ function `name`, whose head is at the start of `text`.
fn written(text: &str, name: &str) -> Option<Vec<Written>> {
    let end = (0..=text.len().min(MAX_HEAD_BYTES)).rfind(|&end| text.is_char_boundary(end))?;
    let text = crate::without_comments(&text[..end]);
    let (head, name) = (text.split_once('{')?.0, name.split('<').next()?.rsplit("::").next()?);
    let (start, _) = head.match_indices(name).find(|&(start, _)| {
        !head[..start].ends_with(is_word) && head[start + name.len()..].trim_start().starts_with(['(', '<'])
    })?;
    let list = head[start..].split_once('(').filter(|(_, list)| !list.contains('#'))?.1;
    let describe = |item: &str| {
        let item = item.split('=').next().unwrap_or(item);
        let (item, star) = item.split_once('[').map_or((item, ""), |(item, _)| (item, "*"));
        let (item, ty) = (item.trim_end(), item.trim_end().trim_end_matches(is_word));
        let name = &item[ty.len()..];
        match bare(ty).is_empty() || bare(name).is_empty() || element_named(name).is_some() {
            true => Written { ty: item.to_owned() + star, name: String::new() },
            false => Written { ty: ty.trim_end().to_owned() + star, name: name.to_owned() },
        }
    };
    Some(split_list(list).into_iter().map(describe).collect())
}

/// Triton adds two pointers to scratch memory. It also drops an argument that is 1 or None, and the names then
/// do not fit.
fn written_for_triton(text: &str, name: &str) -> Option<Vec<Written>> {
    let head = format!("def {name}(");
    let (_, rest) = text.split_once(&head).filter(|(_, rest)| !rest.contains(&head))?;
    let lines = rest.lines().take(MAX_HEAD_LINES).flat_map(|line| line.split('#').next());
    let list = lines.collect::<Vec<_>>().join(" ");
    let items = split_list(&list).into_iter().filter(|item| !item.contains("constexpr"));
    let names = items.flat_map(|item| item.split(|c| !is_word(c)).next()).chain(["", ""]);
    Some(names.map(|name| Written { ty: String::new(), name: name.into() }).collect())
}

/// A type without its qualifiers, and with no space before a star.
fn bare(ty: &str) -> String {
    let qualifiers = ["const", "volatile", "restrict", "__restrict", "__restrict__", "__grid_constant__"];
    let spaced = ty.replace('*', " * ").replace('&', " & ");
    let words: Vec<&str> = spaced.split_whitespace().filter(|word| !qualifiers.contains(word)).collect();
    words.join(" ").replace(" *", "*").replace(" &", "&")
}

/// The scalars and vectors that C++ and CUDA have names for.
fn element_named(name: &str) -> Option<Element> {
    let scalar = |name: &str| {
        let (ty, signed) = match name.trim_start_matches("std::") {
            "char" | "signed char" | "int8_t" => (Type::I8, true),
            "bool" | "uchar" | "unsigned char" | "uint8_t" => (Type::I8, false),
            "short" | "int16_t" => (Type::I16, true),
            "ushort" | "unsigned short" | "uint16_t" => (Type::I16, false),
            "int" | "int32_t" => (Type::I32, true),
            "uint" | "unsigned" | "unsigned int" | "uint32_t" => (Type::I32, false),
            "long" | "longlong" | "long long" | "int64_t" => (Type::I64, true),
            "ulong" | "ulonglong" | "unsigned long" | "unsigned long long" | "size_t" | "uint64_t" => {
                (Type::I64, false)
            }
            "half" | "__half" => (Type::F16, false),
            "float" => (Type::F32, false),
            "double" => (Type::F64, false),
            _ => return None,
        };
        Some(Scalar { ty, signed })
    };
    let (scalar, count) = match name.as_bytes().last()? {
        digit @ b'1'..=b'4' => (scalar(&name[..name.len() - 1])?, digit - b'0'),
        _ => (scalar(name)?, 1),
    };
    Some(Element { size: u64::from(scalar.ty.bytes()) * u64::from(count), scalar: Some(scalar) })
}

impl<'s> Lowerer<'s, '_> {
    fn written_params(&self) -> Option<Vec<Written>> {
        if let Some(python) = self.linker.sites.python() {
            let params = &self.routine.signature.params;
            let is_plain = params.iter().all(Declaration::is_scalar)
                && params.iter().rev().take(2).all(|it| it.is_pointer);
            return written_for_triton(&python, &self.routine.symbol).filter(|_| is_plain);
        }
        let Position { file, line, .. } = self.lines.current.position?;
        let file = &self.linker.sites.debug.files[file];
        let text = file.text.as_deref()?;
        let start: usize = text.split_inclusive('\n').take(line as usize - 1).map(str::len).sum();
        written(&text[start..], &self.code.function.name)
    }

    /// The name in the PTX, without the kernel's.
    fn short_name(&self, param: &'s Declaration) -> &'s str {
        let name = param.name.strip_prefix("__cudaparm_").unwrap_or(&param.name);
        name.strip_prefix(&self.routine.symbol).and_then(|rest| rest.strip_prefix('_')).unwrap_or(&param.name)
    }

    fn describe(
        &self,
        param: &'s Declaration,
        Written { ty, name }: Written,
        exact: Option<Element>,
    ) -> Param {
        let mut type_name = bare(&ty);
        let (pointee, scalar) =
            (type_name.strip_suffix(['*', '&']), element_named(&type_name).and_then(|one| one.scalar));
        let is_used_as_pointer = scalar.is_none() && self.usage.is_pointer(&param.name);
        let is_const = pointee.is_some()
            && ty.split('*').next().is_some_and(|first| first.split_whitespace().any(|word| word == "const"));
        let kind = match param.ty.ty {
            _ if !param.is_scalar() => ParamKind::Struct { size: param.size },
            Type::I64 if param.is_pointer || exact.is_some() || pointee.is_some() || is_used_as_pointer => {
                let named = pointee.and_then(|pointee| match pointee.ends_with('*') {
                    true => Some(Element { size: 8, scalar: None }),
                    false => element_named(pointee),
                });
                let element = exact.or(named).or(self.usage.element(&param.name)).unwrap_or(BYTES);
                ParamKind::Pointer { space: Space::Global, element, is_const }
            }
            held => {
                let ty = scalar.map(|scalar| scalar.ty).filter(|ty| ty.bits() == held.bits()).unwrap_or(held);
                ParamKind::Scalars { ty, count: 1, size: param.size }
            }
        };
        if type_name.is_empty() {
            type_name = param.ty.spelling()
                + &if param.is_scalar() {
                    String::new()
                } else {
                    format!("[{}]", param.size / param.ty.bytes())
                };
        }
        Param {
            name: if name.is_empty() { self.short_name(param).to_owned() } else { name },
            type_name,
            type_qualifiers: if is_const { "const".into() } else { String::new() },
            access_qualifier: String::new(),
            kind,
        }
    }

    pub fn take_kernel_params(&mut self, described: &mut Vec<Param>) -> Lowered {
        let params = &self.routine.signature.params;
        let mut written = self.written_params().filter(|all| all.len() == params.len()).unwrap_or_default();
        written.resize_with(params.len(), Written::default);
        let mangled = parameter_types(&self.routine.symbol).filter(|all| all.len() == params.len());
        written.iter_mut().zip(mangled.into_iter().flatten()).for_each(|(written, ty)| written.ty = ty);
        let vars =
            Some(self.locals.params.clone()).filter(|all| all.len() == params.len()).unwrap_or_default();
        for (position, (param, mut written)) in params.iter().zip(written).enumerate() {
            let (debug, mut pointee) = (&self.linker.sites.debug, None);
            if let Some(var) = vars.get(position).map(|&var| &debug.vars[var]) {
                written.name = var.name.to_string();
                if let Some(ty) = var.ty.map(|ty| &debug.types[ty]) {
                    written.ty = if written.ty.is_empty() { ty.name.to_string() } else { written.ty };
                    pointee = if let Shape::Pointer { to, .. } = ty.shape { to } else { None };
                }
            }
            let description = self.describe(param, written, pointee.map(|ty| element_of(&debug.types, ty)));
            let ty = if let ParamKind::Scalars { ty, .. } = description.kind { ty } else { Type::Ptr };
            described.push(description);
            let value = self.code.add_param(Function::ENTRY, ty);
            if param.is_scalar() {
                let bits = if ty == Type::Ptr { self.fit(value, false, Type::I64) } else { value };
                self.receive(param, bits)?;
            } else {
                self.homes.insert((param.at, &param.name, 0), value);
            }
        }
        Ok(())
    }
}
