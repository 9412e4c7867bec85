//! The host's call sites, cut down to what findings need.

use std::collections::VecDeque;
use std::sync::Arc;

use rustc_hash::FxHashMap;
use warptape_calls::{Call, Frame, Language, Op, SiteId, SourceLine, cuda};
use warptape_findings::{Finding, Kind, Location, Related, Severity};
use warptape_model::Wrappers;

use crate::handling::{self, Handling};

/// A recorder lists a stack again once it has met 16,384 others, so only recursion in many processes at once
/// outlasts this.
const MAX_SITES: usize = 1 << 16;

#[derive(Default)]
pub struct Sites {
    known: FxHashMap<SiteId, Known>,
    ages: VecDeque<SiteId>,
    unknown: Arc<Site>,
    wrappers: Option<Wrappers>,
}

enum Known {
    /// It waits for its first call, which says what it is a site of.
    New(warptape_calls::Site),
    Read(Arc<Site>),
}

#[derive(Default)]
pub struct Site {
    /// The user's own line.
    pub location: Option<Arc<Location>>,
    /// The line that called that one's function.
    caller: Option<Location>,
    /// Stands in for a missing line: `` `main` (app+0x11c9) ``.
    address: String,
    pub maker: Maker,
    /// The line that called the API, if it is the user's own.
    source: Option<SourceLine>,
    /// The variable that a buffer made here is stored in.
    pub name: Option<Arc<str>>,
}

/// Whose code called the API.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Maker {
    #[default]
    User,
    /// An installed header, compiled into the user's program.
    Header,
    Library,
    /// A binding that turns every failure into an exception.
    Binding,
    /// Other code that an interpreter called.
    Interpreter,
}

impl Sites {
    pub fn add(&mut self, site: &warptape_calls::Site) {
        self.known.insert(site.id, Known::New(site.clone()));
        self.ages.push_back(site.id);
        if self.ages.len() > MAX_SITES {
            self.ages.pop_front().map(|oldest| self.known.remove(&oldest));
        }
    }

    pub fn of(&mut self, call: &Call) -> Arc<Site> {
        let Some(known) = self.known.get_mut(&call.site) else { return self.unknown.clone() };
        let wrappers = self.wrappers.get_or_insert_with(|| Wrappers::from_env().unwrap_or_default());
        let site = match known {
            Known::New(site) => Arc::new(Site::new(site, call, wrappers)),
            Known::Read(site) => return site.clone(),
        };
        *known = Known::Read(site.clone());
        site
    }
}

fn location(frame: &Frame) -> Option<Location> {
    let SourceLine { file, line, column, text, .. } = frame.line.as_ref()?;
    let function = frame.function.clone();
    Some(Location { file: file.clone(), line: *line, column: *column, function, source: text.clone() })
}

impl Site {
    fn new(site: &warptape_calls::Site, call: &Call, wrappers: &Wrappers) -> Self {
        let own = wrappers.user_frames(site);
        let (Some(inner), Some(user)) = (site.frames.first(), own.first()) else {
            return Self::default();
        };
        let maker = match inner {
            _ if inner.module.contains("/pyopencl/") => Maker::Binding,
            _ if site.frames.iter().any(|frame| frame.language == Language::Python) => Maker::Interpreter,
            _ if !inner.is_library() => Maker::User,
            Frame { line: Some(_), .. } => Maker::Header,
            _ => Maker::Library,
        };
        let makes_buffers = matches!(call.op, Op::CreateBuffer(_));
        let module = user.module.rsplit('/').next().unwrap_or_default();
        let function = user.function.as_ref().map(|name| format!("`{name}` at ")).unwrap_or_default();
        Self {
            location: location(user).map(Arc::new),
            caller: own.get(1).copied().and_then(location),
            address: format!("{function}{module}+{:#x}", user.offset),
            maker,
            source: inner.line.clone().filter(|_| !inner.is_library()),
            name: makes_buffers.then(|| wrappers.variable(site, &call.function)).flatten().map(Arc::from),
        }
    }

    pub fn handling(&self, call: &Call) -> Handling {
        match (&self.source, self.maker) {
            (_, Maker::Binding) => Handling::Raised,
            // A launch by `<<<...>>>`.
            _ if !call.status_given && cuda::is_runtime(&call.function) => Handling::Discarded,
            (Some(source), _) => handling::read(source, &call.function),
            (None, _) => Handling::Unknown,
        }
    }

    /// Sites with equal identities are one place to the user.
    pub fn identity(&self) -> (Option<&Location>, &str) {
        (self.location.as_deref(), if self.location.is_some() { "" } else { &self.address })
    }

    /// An `api` finding here. `key` tells it from others at this place.
    pub fn finding(
        &self,
        severity: Severity,
        key: &str,
        message: String,
        label: impl Into<String>,
    ) -> Finding {
        let mut finding = Finding::new(Kind::Api, severity, message);
        (finding.location, finding.label) = (self.location.as_deref().cloned(), label.into());
        finding.key = format!("{key}{}", self.identity().1);
        if self.location.is_none() {
            finding.label.clear();
            if !self.address.is_empty() {
                finding.notes.push(format!("called from {}; compile with -g to see the line", self.address));
            }
        }
        finding.related.extend(self.caller.clone().map(|location| Related {
            role: "called from".into(),
            location,
            label: "called from here".into(),
            work_item: None,
        }));
        finding
    }

    /// Adds this place to a finding's explanation.
    pub fn explain(&self, finding: &mut Finding, role: &str, label: impl Into<String>) {
        let label = label.into();
        match self.location.as_deref().cloned() {
            Some(location) => {
                finding.related.push(Related { role: role.into(), location, label, work_item: None });
            }
            None if self.address.is_empty() => {}
            None => finding.notes.push(format!("in {}: {label}", self.address)),
        }
    }
}
