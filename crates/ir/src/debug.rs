//! What ties instructions to the source: files, lines, inlining chains, scopes, variables and their types.

use std::sync::Arc;

use crate::{Arena, Scalar, Space, id};

id!(FileId);
id!(SiteId);
id!(ScopeId);
id!(SourceVarId);
id!(SourceTypeId);

#[derive(Clone, Debug, Default)]
pub struct DebugInfo {
    pub files: Arena<FileId, SourceFile>,
    pub sites: Arena<SiteId, Site>,
    pub scopes: Arena<ScopeId, SourceScope>,
    pub vars: Arena<SourceVarId, SourceVar>,
    pub types: Arena<SourceTypeId, SourceType>,
}

impl DebugInfo {
    /// `site`, then the calls that it was inlined at, innermost first.
    pub fn chain(&self, site: SiteId) -> impl Iterator<Item = &Site> {
        std::iter::successors(Some(&self.sites[site]), |site| site.inlined_at.map(|call| &self.sites[call]))
    }
}

#[derive(Clone, Debug)]
pub struct SourceFile {
    pub name: Arc<str>,
    /// The whole text, so that showing a line never reads a file.
    pub text: Option<Arc<str>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Position {
    pub file: FileId,
    /// From 1.
    pub line: u32,
    /// In bytes, from 1; 0 if unknown.
    pub column: u32,
}

/// One instruction as the user knows it, LLVM's or PTX's. It may have become several of ours.
#[derive(Clone, Debug, Default)]
pub struct Site {
    pub opcode: Arc<str>,
    pub position: Option<Position>,
    /// Where the instruction itself is written, if the module has that text among its files, as PTX does.
    pub listing: Option<Position>,
    pub scope: Option<ScopeId>,
    /// An earlier site: the call that this copy of the instruction was inlined at.
    pub inlined_at: Option<SiteId>,
    /// It is integer arithmetic on a type that the source declares as signed.
    pub signed: bool,
}

/// A function's body, or a block within it.
#[derive(Clone, Debug)]
pub struct SourceScope {
    pub function: Arc<str>,
    /// An earlier scope; none for a function's body.
    pub parent: Option<ScopeId>,
}

#[derive(Clone, Debug)]
pub struct SourceVar {
    pub name: Arc<str>,
    pub ty: Option<SourceTypeId>,
    /// None at file scope.
    pub scope: Option<ScopeId>,
    pub declared: Option<Position>,
    /// Its number among the function's parameters, from 1.
    pub param: Option<u32>,
}

#[derive(Clone, Debug)]
pub struct SourceType {
    /// Empty where the source gives none.
    pub name: Arc<str>,
    pub size: u64,
    pub shape: Shape,
}

#[derive(Clone, Debug)]
pub enum Shape {
    Scalar(Scalar),
    Pointer {
        to: Option<SourceTypeId>,
        space: Space,
    },
    Array {
        of: SourceTypeId,
        count: u64,
    },
    Vector {
        of: SourceTypeId,
        count: u32,
    },
    /// A struct or a union.
    Record(Arc<[Field]>),
    Opaque,
}

#[derive(Clone, Debug)]
pub struct Field {
    pub name: Arc<str>,
    pub ty: SourceTypeId,
    pub bit_offset: u64,
    /// The width of a bit-field.
    pub bits: Option<u32>,
}
