//! Source lines, each within the calls that lead to it. All calls are inlined, so these form a fixed tree.

use std::sync::Arc;

use rustc_hash::FxHashMap;
use warptape_ir::{Arena, DebugInfo, FileId, SiteId, id};

id!(LineId);
id! {
    /// One place's call of one function.
    CallId
}

pub struct Line {
    /// The line that calls its function.
    pub caller: Option<LineId>,
    pub call: CallId,
    /// The number of its callers.
    pub depth: usize,
    pub file: FileId,
    pub number: u32,
}

/// The caller's line and column, and the function.
type Call = (Option<LineId>, u32, Option<Arc<str>>);

#[derive(Default)]
pub struct Lines {
    pub all: Arena<LineId, Line>,
    calls: FxHashMap<Call, CallId>,
    known: FxHashMap<(CallId, FileId, u32), LineId>,
}

impl Lines {
    /// None for a site without a position. A call without one is left out of the chain.
    pub fn add(&mut self, debug: &DebugInfo, site: SiteId) -> Option<LineId> {
        debug.sites[site].position?;
        let chain: Vec<_> = debug.chain(site).filter_map(|site| Some((site.position?, site.scope))).collect();
        let (mut caller, mut column) = (None, 0);
        for (depth, (at, scope)) in chain.into_iter().rev().enumerate() {
            let function = scope.filter(|_| depth > 0).map(|scope| debug.scopes[scope].function.clone());
            let next = CallId(self.calls.len() as u32);
            let call = *self.calls.entry((caller, column, function)).or_insert(next);
            let line = Line { caller, call, depth, file: at.file, number: at.line };
            caller = Some(*self.known.entry((call, at.file, at.line)).or_insert_with(|| self.all.push(line)));
            column = at.column;
        }
        caller
    }

    /// `line`, then its callers.
    pub fn chain(&self, line: LineId) -> impl Iterator<Item = LineId> {
        std::iter::successors(Some(line), |&line| self.all[line].caller)
    }

    /// Of `line` and its callers, the outermost that is new to one who comes from `before`. A return into the
    /// middle of a line enters none.
    pub fn entered(&self, before: Option<LineId>, line: LineId) -> Option<LineId> {
        let is_new = |&line: &LineId| before.is_none_or(|before| self.chain(before).all(|old| old != line));
        self.chain(line).take_while(is_new).last()
    }

    /// Whether `line` lies in this call, or in one that it makes.
    pub fn is_within(&self, line: LineId, call: CallId) -> bool {
        self.chain(line).any(|line| self.all[line].call == call)
    }
}
