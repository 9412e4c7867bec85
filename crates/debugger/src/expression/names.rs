//! What a name stands for: a variable in scope, a register, a parameter as the host gave it, or an id.

use std::sync::Arc;

use warptape_engine::{ObjectId, ObjectKind, Root};
use warptape_ir::*;
use warptape_launch::Arg;

use super::operators::from_truth;
use super::{Base, CType, Expression, Form, Node, Place, Snapshot};
use crate::error::{Result, refuse};
use crate::kernel::{Kernel, Storage};
use crate::strand::Known;

#[derive(Clone, Copy)]
pub struct Scope<'a> {
    pub kernel: &'a Kernel,
    /// The step that a work-item stands at, and the frame's own site. None where no work-item runs.
    pub standing: Option<(usize, SiteId)>,
    /// The values that were printed, from `$1` on. Those of another launch are gone.
    pub history: &'a [Option<Arc<Snapshot>>],
}

type Dimensional = fn(u8) -> Query;

/// OpenCL's function, CUDA's variable and PTX's register.
const IDS: [(&str, &str, &str, Dimensional); 7] = [
    ("get_global_id", "", "", Query::GlobalId),
    ("get_local_id", "threadIdx", "%tid", Query::LocalId),
    ("get_group_id", "blockIdx", "%ctaid", Query::GroupId),
    ("get_global_size", "", "", Query::GlobalSize),
    ("get_local_size", "blockDim", "%ntid", Query::LocalSize),
    ("get_num_groups", "gridDim", "%nctaid", Query::GroupCount),
    ("get_global_offset", "", "", Query::GlobalOffset),
];

impl<'a> Scope<'a> {
    pub fn debug(&self) -> &'a DebugInfo {
        &self.kernel.flat.debug
    }

    /// The variables of a site's function that are in scope there, innermost first.
    pub fn locals(&self, site: SiteId) -> Vec<SourceVarId> {
        let (debug, site) = (self.debug(), &self.debug().sites[site]);
        let scopes = std::iter::successors(site.scope, |&scope| debug.scopes[scope].parent);
        let within =
            |scope| debug.vars.iter().filter(move |(_, var)| var.scope == Some(scope)).map(|(id, _)| id);
        scopes.flat_map(within).collect()
    }

    /// Every name that means something here.
    pub fn names(&self) -> Vec<String> {
        let variables = self.visible().into_iter().map(|var| self.debug().vars[var].name.to_string());
        let parameters = self.kernel.flat.kernels[0].params.iter().map(|param| param.name.clone());
        let is_cuda = self.kernel.flat.dialect == Dialect::Cuda;
        let ids = IDS.iter().map(|id| if is_cuda { id.1 } else { id.0 }.to_owned());
        variables.chain(parameters).chain(ids).filter(|name| !name.is_empty()).collect()
    }

    /// In the order in which a name is looked for: the frame's, those at file scope, and then the callers'.
    pub fn visible(&self) -> Vec<SourceVarId> {
        let debug = self.debug();
        let sites = std::iter::successors(self.standing.map(|it| it.1), |&site| debug.sites[site].inlined_at);
        let mut frames = sites.map(|site| {
            let (mut locals, at) = (self.locals(site), debug.sites[site].position);
            // One that is declared further down does not yet hide another.
            let is_later = |(at, it): (Position, Position)| it.file == at.file && it.line > at.line;
            locals.sort_by_key(|&var| at.zip(debug.vars[var].declared).is_some_and(is_later));
            locals
        });
        let is_shared = |&var: &SourceVarId| matches!(self.kernel.storage[var], Storage::Variable(_));
        let outside = debug.vars.ids().filter(|&var| debug.vars[var].scope.is_none());
        let outside = outside.filter(|var| is_shared(var) || self.standing.is_some());
        let own = frames.next().into_iter().flatten();
        own.chain(outside).chain(frames.flatten()).chain(debug.vars.ids().filter(is_shared)).collect()
    }

    pub fn name(&self, name: &str) -> Result<Expression> {
        if let Some(number) =
            name.strip_prefix('$').filter(|rest| rest.bytes().all(|byte| byte.is_ascii_digit()))
        {
            let number =
                if number.is_empty() { self.history.len() } else { number.parse().unwrap_or(usize::MAX) };
            return match self.history.get(number.wrapping_sub(1)) {
                Some(Some(value)) => Ok(Expression::fixed(value.clone())),
                Some(None) => refuse!("`${number}` is no longer kept"),
                None => refuse!("no `{name}` has been printed"),
            };
        }
        // gdb writes registers with a dollar.
        let register = name.strip_prefix('$').map(|rest| format!("%{rest}"));
        let is_meant = |it: &str| it == name || Some(it) == register.as_deref();
        if let Some(member) = self.member_of_this(name) {
            return Ok(member);
        }
        if let Some(var) = self.visible().into_iter().find(|&var| is_meant(&self.debug().vars[var].name)) {
            return self.variable(var);
        }
        if name.contains("::") {
            // Only a variable's symbol tells its namespaces.
            let parts: String = name.split("::").map(|part| format!("{}{part}", part.len())).collect();
            let symbol = format!("_ZN{parts}E");
            if let Some((id, found)) = self.kernel.flat.variables.iter().find(|it| *it.1.symbol == *symbol) {
                return found.source.map_or(Ok(self.module_variable(id)), |var| self.variable(var));
            }
        }
        if let Some(&(.., id)) = IDS.iter().find(|id| id.1 == name || is_meant(id.2)) {
            let ty = CType::scalar(Type::I32, false);
            let part = |d| {
                Expression::value(
                    ty.clone(),
                    Node::pure(Pure::Trunc, Type::I64, Type::I32, [Node::Query(id(d))]),
                )
            };
            return Ok(Expression { form: Form::Parts([0, 1, 2].map(part).into()), ty: ty.vector(3) });
        }
        if let Some(number) = name.strip_prefix("$v").and_then(|number| number.parse().ok()) {
            return match self.registers().contains(&Value(number)) {
                true => Ok(self.register(Value(number))),
                false => refuse!("`{name}` is not available: it has not been computed on every way here"),
            };
        }
        let constant = |bits| Some(Expression::value(CType::int(), Node::Const(bits)));
        let found = self.argument(name).or_else(|| self.object(name)).or_else(|| match name {
            "true" => constant(1),
            "false" | "NULL" => constant(0),
            "warpSize" => constant(SUB_GROUP_SIZE.into()),
            _ => None,
        });
        match (found, self.debug().vars.values().any(|var| is_meant(&var.name)), self.standing) {
            (Some(found), ..) => Ok(found),
            (None, true, Some(_)) => refuse!("`{name}` is not in scope here"),
            (None, true, None) => {
                refuse!("`{name}` is not available: the {} is not running", self.kernel.terms().item)
            }
            (None, false, _) => refuse!("there is no `{name}` here"),
        }
    }

    /// In a member function or a lambda, a member hides all but the function's own variables.
    fn member_of_this(&self, name: &str) -> Option<Expression> {
        let (debug, own) = (self.debug(), self.locals(self.standing?.1));
        let named = |name: &str| own.iter().copied().find(|&var| *debug.vars[var].name == *name);
        let this = named("this").filter(|_| named(name).is_none())?;
        let object = self.variable(this).and_then(|this| this.pointed_to(debug)).ok()?;
        // A lambda in a member function has captured that function's `this`.
        let outer = || object.clone().member("this", debug)?.member(name, debug);
        object.clone().member(name, debug).or_else(|_| outer()).ok()
    }

    pub fn variable(&self, id: SourceVarId) -> Result<Expression> {
        let (var, storage) = (&self.debug().vars[id], &self.kernel.storage[id]);
        let ty = match (var.ty, storage) {
            (Some(ty), _) => CType::of(self.debug(), ty),
            (None, Storage::Bound(_, ty)) => CType::of_register(*ty),
            (None, Storage::Variable(id)) => return Ok(self.module_variable(*id)),
            (None, _) => return refuse!("`{}` is not available: its type is not known", var.name),
        };
        let variable = match *storage {
            Storage::Slot(slot) => Expression::place(ty, Place::at(Node::SlotAddress(slot))),
            Storage::Variable(id) if ty.size == 0 => self.module_variable(id),
            Storage::Variable(id) => Expression { ty, ..self.module_variable(id) },
            _ => Expression::place(ty, Place { base: Base::Variable(id), offset: Node::Const(0) }),
        };
        variable.referent(self.debug())
    }

    fn module_variable(&self, id: VarId) -> Expression {
        let (address, object) = self.kernel.plain.root(Root::Variable(id)).unwrap_or((0, ObjectId::NOWHERE));
        let element = self.kernel.flat.variables[id].element;
        let ty = CType::of_element(element).repeated(self.kernel.object(object.0).size / element.size);
        if self.kernel.plain.rank_of(object).is_none() {
            return Expression::in_memory(ty, address);
        }
        // Each block of a cluster has it at an address of its own.
        let parts = [Node::Const(address), Node::Query(Query::LocalWindow)];
        Expression::place(ty, Place::at(Node::pure(Pure::Or, Type::I64, Type::I64, parts)))
    }

    /// One of [`Self::registers`].
    pub fn register(&self, value: Value) -> Expression {
        let (ty, node) = (self.kernel.function().type_of(value), Node::Register(value));
        let node = if ty == Type::I1 { Node::pure(Pure::ZeroExtend, ty, Type::I8, [node]) } else { node };
        Expression::value(CType::of_register(ty), node)
    }

    /// The results of the instructions that every way here has gone through, from the oldest.
    pub fn registers(&self) -> Vec<Value> {
        let (kernel, Some((at, _))) = (self.kernel, self.standing) else { return Vec::new() };
        let here = kernel.steps[at].block;
        let blocks: Vec<_> =
            std::iter::successors(Some(here), |&block| kernel.dominators.immediate(block)).collect();
        let results = |id: BlockId| {
            let block = &kernel.function().blocks[id];
            let insts =
                block.insts.iter().take(if id == here { at - kernel.blocks[id].start } else { usize::MAX });
            block
                .params
                .iter()
                .chain(insts.filter(|inst| inst.op != Op::ObjectOf).flat_map(|inst| &inst.results))
                .copied()
        };
        blocks.into_iter().rev().flat_map(results).collect()
    }

    /// A parameter, by its own name or by the host's for its buffer, as the launch was given it.
    fn argument(&self, name: &str) -> Option<Expression> {
        let (kernel, debug) = (self.kernel, self.debug());
        let params = &kernel.flat.kernels[0].params;
        let by_host = || {
            kernel
                .launch
                .args
                .iter()
                .position(|arg| arg.view().is_some_and(|it| it.name.as_deref() == Some(name)))
        };
        let position = params.iter().position(|param| param.name == name).or_else(by_host)?;
        let is_it = |var: &&SourceVar| {
            (var.param, &*var.name) == (Some(position as u32 + 1), &params[position].name)
                && var.scope.is_some_and(|scope| *debug.scopes[scope].function == kernel.flat.kernels[0].name)
        };
        let declared = debug.vars.values().find(is_it).and_then(|var| var.ty).map(|ty| CType::of(debug, ty));
        let count = |param: &Param| {
            if let ParamKind::Scalars { count, .. } = param.kind { count as usize } else { 1 }
        };
        let root = kernel.plain.root(Root::Param(params[..position].iter().map(count).sum()))?.0;
        Some(match (&params[position].kind, &kernel.launch.args[position]) {
            (&ParamKind::Pointer { element, .. }, _) => Expression::value(
                declared.unwrap_or_else(|| CType::of_element(element).pointer()),
                Node::Const(root),
            ),
            (kind, Arg::Bytes(bytes)) => {
                let ty = declared.unwrap_or_else(|| match *kind {
                    ParamKind::Scalars { ty, count: 1, .. } => CType::of_register(ty),
                    ParamKind::Scalars { ty, count, .. } => CType::of_register(ty).vector(count),
                    _ => CType::scalar(Type::I8, false).array(bytes.len() as u64),
                });
                Expression::fixed(
                    Snapshot { ty, bytes: bytes.clone(), known: vec![Known::Value; bytes.len()] }.into(),
                )
            }
            _ => return None,
        })
    }

    /// A module's variable without debug information, or a buffer that no argument names.
    fn object(&self, name: &str) -> Option<Expression> {
        let kernel = self.kernel;
        if let Some((id, _)) =
            kernel.flat.variables.iter().find(|(_, it)| *it.name == *name || *it.symbol == *name)
        {
            return Some(self.module_variable(id));
        }
        let mut buffers =
            (1..).take_while(|&token| matches!(kernel.object(token).kind, ObjectKind::Allocation(_)));
        let token = buffers.find(|&token| kernel.name(token).0 == name)?;
        Some(Expression::value(
            CType::scalar(Type::I8, false).pointer(),
            Node::Const(kernel.object(token).address),
        ))
    }

    pub fn call(&self, name: &str, argument: Option<Expression>) -> Result<Expression> {
        let argument = argument.map(Expression::scalar).transpose()?;
        match (IDS.iter().find(|id| id.0 == name), name, argument) {
            (Some(id), _, Some((_, _, Node::Const(d @ 0..3)))) => {
                Ok(Expression::value(CType::scalar(Type::I64, false), Node::Query(id.3(d as u8))))
            }
            (Some(_), ..) => refuse!("`{name}` takes 0, 1 or 2"),
            (_, "isnan" | "isinf" | "fabs", Some((ty, Scalar { ty: from, .. }, node))) if from.is_float() => {
                let magnitude = Node::pure(Pure::FAbs, from, from, [node]);
                let infinity = [Node::Const(f64::INFINITY.to_bits())];
                let infinity =
                    Node::pure(Pure::FloatToFloat(Rounding::NearestEven), Type::F64, from, infinity);
                let test = match name {
                    "fabs" => return Ok(Expression::value(ty, magnitude)),
                    "isnan" => FloatCmp::UNORDERED,
                    _ => FloatCmp::EQ,
                };
                Ok(from_truth(Node::pure(Pure::FCmp(test), from, Type::I1, [magnitude, infinity])))
            }
            _ => refuse!(
                "`{name}` cannot be called so; there are the ids, and `isnan`, `isinf` and `fabs` of a float"
            ),
        }
    }

    /// A variable hides a type of its name.
    pub fn type_named(&self, word: &str) -> Option<CType> {
        let debug = self.debug();
        let declared =
            || debug.types.iter().find(|(_, ty)| *ty.name == *word).map(|(id, _)| CType::of(debug, id));
        CType::named(word).or_else(|| declared().filter(|_| self.name(word).is_err()))
    }
}
