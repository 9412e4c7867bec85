//! Gives each instruction a site, from the `.loc` before it.
//!
//! Lines in the toolkit's headers are left out, so that a finding in `atomicAdd` is at the line that calls it.
//! A kernel that is itself in such a header keeps them.

use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};
use warptape_ir::*;

use super::source_types::SourceTypes;
use crate::dwarf::Dwarf;
use crate::names::demangle;
use crate::syntax::{At, Instruction, Loc, SourcePlace};
use crate::{Ptx, Sources};

/// nvcc names its headers by way of its own directory.
pub fn is_toolkit(path: &str) -> bool {
    let path = path.replace('\\', "/");
    path.split_once("/bin/../").is_some_and(|(_, rest)| rest.contains("include/"))
        || ["/usr/include/", "/usr/lib/gcc/"].iter().any(|start| path.starts_with(start))
        || (path.starts_with("/usr/local/cuda") || path.contains("-packages/nvidia/"))
            && path.contains("/include/")
        || path.contains("/triton/language/")
}

/// Where the source is, with the calls that were inlined around it.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Frame {
    pub position: Option<Position>,
    pub scope: ScopeId,
    pub inlined_at: Option<SiteId>,
}

/// The block of the source that code lies in, and the inlined call around that.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Context {
    pub scope: ScopeId,
    pub outer: Option<Frame>,
}

/// What the `.loc`s of one function have said so far.
pub struct Lines {
    pub current: Frame,
    /// The function's own.
    pub scope: ScopeId,
    pub context: Context,
    /// The latest place, unless its `.loc` gave it a context of its own.
    place: Option<SourcePlace>,
    is_kernel: bool,
    /// `inlined_at` means the latest `.loc` of that place.
    frames: FxHashMap<SourcePlace, Frame>,
}

pub struct Sites<'a> {
    pub debug: DebugInfo,
    pub dwarf: &'a Dwarf,
    types: SourceTypes<'a>,
    /// By their entries.
    vars: FxHashMap<usize, SourceVarId>,
    /// The PTX itself.
    listing: FileId,
    ptx: &'a Ptx,
    sources: &'a Sources<'a>,
    /// By number, with whether they are the toolkit's.
    files: FxHashMap<u32, (FileId, bool)>,
    /// The numbers of the files whose names, without their folders, are unique.
    by_name: FxHashMap<&'a str, Option<u32>>,
    /// Whether the kernel has lines, and whether they are in the user's files.
    has_lines: bool,
    hides_toolkit: bool,
    inlined: FxHashMap<(String, u64), ScopeId>,
    calls: FxHashMap<Frame, SiteId>,
    opcodes: FxHashSet<Arc<str>>,
}

impl<'a> Sites<'a> {
    pub fn new(ptx: &'a Ptx, sources: &'a Sources<'a>) -> Self {
        let mut debug = DebugInfo::default();
        let listing = debug.files.push(SourceFile { name: ptx.name.clone(), text: Some(ptx.text.clone()) });
        let dwarf = ptx
            .dwarf
            .get_or_init(|| if ptx.unit.is_debug { Dwarf::read(&ptx.unit) } else { Dwarf::default() });
        let mut by_name = FxHashMap::default();
        for (&number, path) in &ptx.unit.files {
            by_name
                .entry(path.rsplit('/').next().unwrap_or(path))
                .and_modify(|only| *only = None)
                .or_insert(Some(number));
        }
        let (files, inlined, calls, opcodes, vars) = Default::default();
        Self {
            debug,
            dwarf,
            types: SourceTypes::new(dwarf),
            vars,
            listing,
            ptx,
            sources,
            files,
            by_name,
            has_lines: false,
            hides_toolkit: false,
            inlined,
            calls,
            opcodes,
        }
    }

    /// The text of the kernel's own file, if that is Python.
    pub fn python(&self) -> Option<Arc<str>> {
        (self.sources)(self.ptx.unit.files.get(&1).filter(|path| path.ends_with(".py"))?)
    }

    pub fn in_listing(&self, At { line, column }: At) -> Position {
        Position { file: self.listing, line, column }
    }

    /// A place's position, and whether it lies in the toolkit. Line 0 is no line.
    pub fn position(&mut self, SourcePlace { file, line, column }: SourcePlace) -> Option<(Position, bool)> {
        let path = self.ptx.unit.files.get(&file).filter(|_| line > 0)?;
        let (file, is_toolkit) = *self.files.entry(file).or_insert_with(|| {
            let source = SourceFile { name: path.as_str().into(), text: (self.sources)(path) };
            (self.debug.files.push(source), is_toolkit(path))
        });
        Some((Position { file, line, column }, is_toolkit))
    }

    /// Starts a function, whose first `.loc` also holds for what comes before it. The kernel comes first.
    pub fn enter<'l, 't: 'l>(
        &mut self,
        symbol: &str,
        is_kernel: bool,
        mut locs: impl Iterator<Item = &'l Loc<'t>>,
    ) -> Lines {
        let scope = self.debug.scopes.push(SourceScope { function: demangle(symbol).into(), parent: None });
        let (current, context) =
            (Frame { position: None, scope, inlined_at: None }, Context { scope, outer: None });
        let mut lines =
            Lines { current, scope, context, place: None, is_kernel, frames: FxHashMap::default() };
        if let Some((loc, (_, is_toolkit))) = locs.find_map(|loc| Some((loc, self.position(loc.place)?))) {
            if is_kernel {
                (self.has_lines, self.hides_toolkit) = (true, !is_toolkit);
            }
            self.follow(&mut lines, loc);
        }
        lines
    }

    pub fn frame(
        &mut self,
        lines: &Lines,
        place: SourcePlace,
        Context { scope, outer }: Context,
    ) -> Option<Frame> {
        let (position, is_toolkit) = self.position(place)?;
        Some(match (is_toolkit && self.hides_toolkit, outer) {
            (true, Some(outer)) => outer,
            // With `-G`, the jump into an inlined function has that function's line, and lies outside its DWARF.
            (true, None) if !lines.is_kernel || !self.dwarf.entries.is_empty() => {
                Frame { position: None, scope, inlined_at: None }
            }
            _ => Frame { position: Some(position), scope, inlined_at: outer.map(|outer| self.call(outer)) },
        })
    }

    pub fn follow(&mut self, lines: &mut Lines, loc: &Loc) {
        let mut context = lines.context;
        if let Some(call) = loc.inlined_at {
            context.outer = lines.frames.get(&call).copied().or_else(|| self.frame(lines, call, context));
            context.scope = loc.function.map_or(context.scope, |name| self.inlined_scope(name));
        } else if context.outer.is_none() {
            for call in loc.text.rsplit("@[").take(loc.text.matches("@[").count()) {
                let frame = self.commented(call).and_then(|call| self.frame(lines, call, context));
                context.outer = frame.or(context.outer);
            }
        }
        // Code that the compiler merged or moved has line 0. It stays with the line before it, as in gdb.
        if let Some(frame) = self.frame(lines, loc.place, context) {
            (lines.current, lines.place) = (frame, (context == lines.context).then_some(loc.place));
        }
        lines.frames.insert(loc.place, lines.current);
    }

    /// Goes into another block of the source, on the same line.
    pub fn shift(&mut self, lines: &mut Lines, context: Context) {
        lines.context = context;
        lines.current =
            lines.place.and_then(|place| self.frame(lines, place, context)).unwrap_or(lines.current);
    }

    /// `name.py:11:15`, if one file has that name.
    fn commented(&self, text: &str) -> Option<SourcePlace> {
        let mut parts = text.trim_matches([' ', ']', '\r']).split(':');
        let (name, line) = (parts.next()?, parts.next()?.parse().ok()?);
        let column = parts.next().and_then(|column| column.parse().ok()).unwrap_or(0);
        Some(SourcePlace { file: (*self.by_name.get(name.rsplit('/').next()?)?)?, line, column })
    }

    /// The source variable of an entry.
    pub fn variable(&mut self, index: usize, scope: Option<ScopeId>, param: Option<u32>) -> SourceVarId {
        if let Some(&var) = self.vars.get(&index) {
            // Another function may have named a static variable before its own was lowered.
            self.debug.vars[var].scope = scope.or(self.debug.vars[var].scope);
            return var;
        }
        let entry = self.dwarf.original(&self.dwarf.entries[index]);
        let var = SourceVar {
            name: entry.name.as_deref().unwrap_or_default().into(),
            ty: self.types.of(&mut self.debug.types, entry),
            scope,
            declared: entry.place.and_then(|place| self.position(place)).map(|(position, _)| position),
            param,
        };
        *self.vars.entry(index).or_insert(self.debug.vars.push(var))
    }

    fn inlined_scope(&mut self, (label, offset): (&str, u64)) -> ScopeId {
        *self.inlined.entry((label.to_owned(), offset)).or_insert_with(|| {
            let symbol = self.ptx.unit.sections.get(".debug_str").and_then(|strings| {
                let start = if label == ".debug_str" { 0 } else { *strings.labels.get(label)? };
                strings.bytes.get(start.checked_add(offset as usize)?..)?.split(|&byte| byte == 0).next()
            });
            let function = demangle(&String::from_utf8_lossy(symbol.unwrap_or_default())).into();
            self.debug.scopes.push(SourceScope { function, parent: None })
        })
    }

    /// A site that is no instruction: an inlined call, or a function's prologue.
    pub fn call(&mut self, frame: Frame) -> SiteId {
        let Frame { position, scope, inlined_at } = frame;
        let site = Site { position, scope: Some(scope), inlined_at, ..Site::default() };
        *self.calls.entry(frame).or_insert_with(|| self.debug.sites.push(site))
    }

    pub fn instruction(&mut self, frame: Frame, instruction: &Instruction) -> SiteId {
        let (listing, spelling) = (Some(self.in_listing(instruction.at)), instruction.spelling());
        let opcode = self.opcodes.get(&*spelling).cloned().unwrap_or_else(|| spelling.into());
        self.opcodes.insert(opcode.clone());
        self.debug.sites.push(Site {
            opcode,
            // In a kernel with lines, a function without any is a library's, and its caller's line says more.
            position: frame.position.or(listing.filter(|_| !self.has_lines)),
            listing,
            scope: Some(frame.scope),
            inlined_at: frame.inlined_at,
            signed: false,
        })
    }
}
