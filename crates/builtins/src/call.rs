//! One call of a built-in, with checked ways to get at its arguments.

use std::ops::Deref;

use warptape_ir::{Access, Scalar, Type, Value};

use crate::emit::Emitter;
use crate::mangling::Param;

pub struct Call<'a, 'f> {
    pub emitter: Emitter<'a, 'f>,
    pub name: &'a str,
    /// One for each argument.
    pub params: Vec<Param>,
    /// Each has at least one component.
    pub args: &'a [Vec<Value>],
    pub returns: &'a [Type],
}

impl<'a, 'f> Deref for Call<'a, 'f> {
    type Target = Emitter<'a, 'f>;
    fn deref(&self) -> &Self::Target {
        &self.emitter
    }
}

impl Call<'_, '_> {
    /// The type of an argument's components, or of those that it points to.
    pub fn scalar(&self, index: usize) -> Option<Scalar> {
        self.params.get(index)?.scalar
    }

    /// An argument that is one value of type `ty`.
    pub fn arg(&self, index: usize, ty: Type) -> Option<Value> {
        match self.args.get(index)?[..] {
            [value] if self.type_of(value) == ty => Some(value),
            _ => None,
        }
    }

    /// A pointer argument, for an access to `count` of its scalars that is aligned as a vector of them is.
    pub fn pointer(&self, index: usize, count: usize) -> Option<(Value, Access)> {
        let param = self.params.get(index)?;
        let align = param.scalar?.ty.bytes() * count.next_power_of_two() as u32;
        Some((self.arg(index, Type::Ptr)?, Access { space: param.space, align, volatile: param.volatile }))
    }

    /// Applies `formula` to each component of the first `N` arguments. A scalar stands for every component.
    pub fn each_of<const N: usize>(&self, formula: impl Fn([Value; N]) -> Value) -> Option<Vec<Value>> {
        let args = self.args.first_chunk::<N>()?;
        let count = args.iter().map(Vec::len).max()?;
        let component = |at: usize| formula(args.each_ref().map(|arg| arg[at % arg.len()]));
        args.iter().all(|arg| [1, count].contains(&arg.len())).then(|| (0..count).map(component).collect())
    }

    /// [`Self::each_of`], where those are all the arguments.
    pub fn each<const N: usize>(&self, formula: impl Fn([Value; N]) -> Value) -> Option<Vec<Value>> {
        if self.args.len() == N { self.each_of(formula) } else { None }
    }
}
