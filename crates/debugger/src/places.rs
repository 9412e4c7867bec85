//! Sites in the user's words: files, lines, functions and frames.

use std::sync::Arc;

use warptape_ir::{FileId, SiteId};

use crate::error::{Result, refuse};
use crate::kernel::Kernel;
use crate::lines::LineId;
use crate::strand::Strand;

/// A place in the source.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Frame {
    pub function: String,
    /// Empty, and the line 0, where the kernel has no debug information.
    pub file: String,
    pub line: u32,
    pub column: u32,
    /// The line's text.
    pub source: Option<String>,
}

impl Kernel {
    /// The sites of a work-item's frames, innermost first. There is at least one.
    pub fn frames(&self, strand: &Strand) -> Vec<SiteId> {
        let step = &self.steps[strand.at];
        let has_place =
            step.line.is_some() || step.opens && self.flat.debug.sites[step.site].position.is_some();
        let earlier =
            || self.steps[..strand.at].iter().rfind(|step| step.line.is_some() && step.line == strand.line);
        let site = if has_place { step.site } else { earlier().unwrap_or(step).site };
        Some(self.chain(site)).filter(|chain| !chain.is_empty()).unwrap_or(vec![site])
    }

    fn chain(&self, site: SiteId) -> Vec<SiteId> {
        let sites = &self.flat.debug.sites;
        std::iter::successors(Some(site), |&site| sites[site].inlined_at)
            .filter(|&site| sites[site].position.is_some())
            .collect()
    }

    /// The site by which a step lies on its line, or on one of that line's callers.
    pub fn site_on(&self, at: usize, line: LineId) -> SiteId {
        self.chain(self.steps[at].site)
            .into_iter()
            .nth_back(self.lines.all[line].depth)
            .unwrap_or(self.steps[at].site)
    }

    pub fn function_of(&self, site: SiteId) -> &str {
        let debug = &self.flat.debug;
        debug.sites[site].scope.map_or(&self.launch.kernel, |scope| &debug.scopes[scope].function)
    }

    /// A site without a place has that of its call.
    pub fn frame(&self, site: SiteId) -> Frame {
        let site = self.chain(site).first().copied().unwrap_or(site);
        let at = self.flat.debug.sites[site].position;
        Frame {
            function: self.function_of(site).to_owned(),
            file: at.map_or(String::new(), |at| self.flat.debug.files[at.file].name.to_string()),
            line: at.map_or(0, |at| at.line),
            column: at.map_or(0, |at| at.column),
            source: at.and_then(|at| self.text(at.file, at.line)).map(str::to_owned),
        }
    }

    /// `reduce.cl:7`
    pub fn place(&self, site: SiteId) -> String {
        self.frame(site).place()
    }

    /// A file of the kernel's, by its name or by the end of either's path.
    pub fn file(&self, name: &str) -> Result<FileId> {
        let files = &self.flat.debug.files;
        let is_end = |path: &str, end: &str| path.strip_suffix(end).is_some_and(|rest| rest.ends_with('/'));
        let is_like = |it: &Arc<str>| is_end(it, name) || is_end(name, it.trim_start_matches("./"));
        let exact = files.iter().find(|(_, file)| *file.name == *name);
        match exact.or_else(|| files.iter().find(|(_, file)| is_like(&file.name))) {
            Some((id, _)) => Ok(id),
            None => {
                let known: Vec<_> = files.values().take(10).map(|file| &*file.name).collect();
                refuse!("the kernel has no file {name}; it has {}", known.join(", "))
            }
        }
    }
}

impl Frame {
    /// `reduce.cl:7`
    pub fn place(&self) -> String {
        if self.line == 0 { "an unknown line".to_owned() } else { format!("{}:{}", self.file, self.line) }
    }
}
