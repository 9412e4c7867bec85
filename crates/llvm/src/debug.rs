//! Turns debug metadata into files, scopes, sites and variables, each when it is first asked for.
//! Metadata that is missing or broken costs names and lines, and nothing else.

use std::sync::Arc;

use rustc_hash::FxHashMap;
use warptape_ir::*;

use crate::MAX_NESTING;
use crate::link::source_name;
use crate::metadata::{MetaId, Metadata, Node};
use crate::source_types::SourceTypes;

pub struct DebugReader<'t, 'p> {
    metadata: &'p Metadata<'t>,
    info: DebugInfo,
    pub types: SourceTypes<'t, 'p>,
    opcodes: FxHashMap<&'t str, Arc<str>>,
    calls: FxHashMap<&'t str, Arc<str>>,
    files: FxHashMap<MetaId, FileId>,
    files_by_name: FxHashMap<String, FileId>,
    scopes: FxHashMap<MetaId, Enclosing>,
    locations: FxHashMap<MetaId, Location>,
    vars: FxHashMap<MetaId, SourceVarId>,
}

#[derive(Clone, Copy, Default)]
struct Enclosing {
    scope: Option<ScopeId>,
    file: Option<FileId>,
}

#[derive(Clone, Copy, Default)]
struct Location {
    position: Option<Position>,
    scope: Option<ScopeId>,
    inlined_at: Option<SiteId>,
}

impl<'t, 'p> DebugReader<'t, 'p> {
    pub fn new(metadata: &'p Metadata<'t>) -> Self {
        let (info, opcodes, calls, files, files_by_name, scopes, locations, vars) = Default::default();
        let types = SourceTypes::new(metadata);
        Self { metadata, info, types, opcodes, calls, files, files_by_name, scopes, locations, vars }
    }

    pub fn finish(self) -> DebugInfo {
        DebugInfo { types: self.types.finish(), ..self.info }
    }

    /// A new site. `location` is a `DILocation`, or a `DISubprogram` for the function's head. Without one,
    /// the site has no position, and lies in the body of `function`.
    pub fn site(
        &mut self,
        opcode: &'t str,
        location: Option<MetaId>,
        function: Option<MetaId>,
        signed: bool,
    ) -> SiteId {
        let location = match location {
            Some(location) => self.location(location, 0),
            None => Location { scope: self.enclosing(function).scope, ..Location::default() },
        };
        self.push_site(opcode, location, signed)
    }

    /// Makes the opcode of a call say what it calls.
    pub fn name_call(&mut self, site: SiteId, callee: &'t str) {
        let spell = || format!("call {}", warptape_builtins::plain_name(&source_name(callee))).into();
        self.info.sites[site].opcode = self.calls.entry(callee).or_insert_with(spell).clone();
    }

    fn push_site(&mut self, opcode: &'t str, at: Location, signed: bool) -> SiteId {
        let opcode = self.opcodes.entry(opcode).or_insert_with(|| opcode.into()).clone();
        let Location { position, scope, inlined_at } = at;
        self.info.sites.push(Site { opcode, position, listing: None, scope, inlined_at, signed })
    }

    /// `file:line:column: `, or nothing where that is not known.
    pub fn prefix(&self, site: SiteId) -> String {
        let Some(at) = self.info.sites[site].position else { return String::new() };
        format!("{}:{}:{}: ", self.info.files[at.file].name, at.line, at.column)
    }

    fn location(&mut self, id: MetaId, depth: u32) -> Location {
        if let Some(&location) = self.locations.get(&id) {
            return location;
        }
        let Some(node) = self.metadata.node(id) else { return Location::default() };
        let Enclosing { scope, file } =
            self.enclosing(if node.kind == "DISubprogram" { Some(id) } else { node.link("scope") });
        let inlined_at = node.link("inlinedAt").filter(|_| depth < MAX_NESTING).map(|call| {
            let call = self.location(call, depth + 1);
            self.push_site("call", call, false)
        });
        let location = Location { position: position(&node, file), scope, inlined_at };
        self.locations.insert(id, location);
        location
    }

    fn file(&mut self, id: Option<MetaId>) -> Option<FileId> {
        if let Some(&file) = self.files.get(&id?) {
            return Some(file);
        }
        let name = self.metadata.node(id?)?.string("filename");
        let file = *(self.files_by_name.entry(name)).or_insert_with_key(|name| {
            self.info.files.push(SourceFile { name: name[..].into(), text: None })
        });
        self.files.insert(id?, file);
        Some(file)
    }

    /// A loop, because each `else if` nests one block deeper, and generated code has thousands in a row.
    fn enclosing(&mut self, mut next: Option<MetaId>) -> Enclosing {
        let mut outer = Enclosing::default();
        let mut unseen = Vec::new();
        while let Some(id) = next {
            if let Some(&known) = self.scopes.get(&id) {
                outer = known;
                break;
            }
            // Ends a cycle.
            self.scopes.insert(id, Enclosing::default());
            let Some(node) = self.metadata.node(id) else { break };
            next = node.link("scope").filter(|_| node.kind.starts_with("DILexicalBlock"));
            unseen.push((id, node));
        }
        for (id, node) in unseen.into_iter().rev() {
            let function = match (node.kind, outer.scope) {
                ("DISubprogram", _) => Some(node.string("name").into()),
                ("DILexicalBlock", Some(parent)) => Some(self.info.scopes[parent].function.clone()),
                _ => None,
            };
            if let Some(function) = function {
                outer.scope = Some(self.info.scopes.push(SourceScope { function, parent: outer.scope }));
            }
            outer.file = self.file(node.link("file")).or(outer.file);
            self.scopes.insert(id, outer);
        }
        outer
    }

    /// A local or a global variable. A literal has none.
    pub fn variable(&mut self, id: MetaId) -> Option<Described> {
        let mut node = self.metadata.node(id)?;
        if let Some(inner) = node.link("var") {
            node = self.metadata.node(inner)?;
        }
        if node.word("name").is_empty() {
            return None;
        }
        let source = match self.vars.get(&id) {
            Some(&source) => source,
            None => {
                let var = SourceVar {
                    name: node.string("name").into(),
                    ty: node.link("type").map(|ty| self.types.get(ty)),
                    scope: self.enclosing(node.link("scope")).scope,
                    declared: position(&node, self.file(node.link("file"))),
                    param: node.number("arg"),
                };
                *self.vars.entry(id).or_insert(self.info.vars.push(var))
            }
        };
        let var = &self.info.vars[source];
        Some(Described {
            source,
            name: var.name.clone(),
            is_param: var.param.is_some(),
            element: var.ty.map(|ty| self.types.element(ty)),
        })
    }
}

/// What a slot or a module's variable takes from its source variable.
pub struct Described {
    pub source: SourceVarId,
    pub name: Arc<str>,
    pub element: Option<Element>,
    pub is_param: bool,
}

fn position(node: &Node, file: Option<FileId>) -> Option<Position> {
    let line = node.number("line").filter(|&line| line > 0)?;
    Some(Position { file: file?, line, column: node.number("column").unwrap_or(0) })
}
