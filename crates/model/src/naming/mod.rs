//! Names a buffer after the variable that receives it on the source line that creates it, or else after the
//! first kernel parameter that it is bound to.
//!
//! The search starts in the user's innermost frame, and moves outwards through declared wrappers and through
//! functions that are seen to return the buffer or to store it through a parameter. It reads only the lines
//! that a site holds. A buffer that a compiled library makes for itself has no variable in the user's code.

mod statement;
#[cfg(test)]
mod tests;
mod tokens;
mod wrappers;

use std::sync::Arc;

use rustc_hash::FxHashMap;
use warptape_calls::{
    Backing, Buffer, BufferId, Call, Consumer, Frame, KernelId, Language, Op, Record, Site, SiteId, Value,
};

use statement::{Statement, Target};
pub use wrappers::{Wrapper, Wrappers};

/// PyOpenCL's makers of memory that are compiled, and so have no frame to name them.
const PYTHON_MAKERS: [&str; 5] = ["Buffer", "Image", "SVMAllocation", "get_sub_region", "Pipe"];
/// Far deeper than the recorder looks.
const MAX_FRAMES: usize = 256;

/// The buffers' names and the calls' sites, for those who need no more of the model. Names are users' text,
/// unescaped, and need not be unique.
#[derive(Default)]
pub struct Names {
    wrappers: Wrappers,
    sites: FxHashMap<SiteId, Site>,
    by_site: FxHashMap<SiteId, Option<Arc<str>>>,
    buffers: FxHashMap<BufferId, Arc<str>>,
    params: FxHashMap<KernelId, Vec<Option<Arc<str>>>>,
}

impl Names {
    pub fn new(wrappers: Wrappers) -> Self {
        Self { wrappers, ..Self::default() }
    }

    pub fn buffer(&self, id: BufferId) -> Option<&str> {
        self.buffers.get(&id).map(|name| &**name)
    }

    /// The user's own frames of a site, innermost first. The first is the place to show.
    pub fn frames(&self, site: SiteId) -> Vec<&Frame> {
        self.sites.get(&site).map(|site| self.wrappers.user_frames(site)).unwrap_or_default()
    }

    /// Frees what is kept about a buffer or a kernel, for a reader that must not grow with the run.
    pub fn forget(&mut self, object: warptape_calls::Object) {
        match object {
            warptape_calls::Object::Buffer(id) => drop(self.buffers.remove(&id)),
            warptape_calls::Object::Kernel(id) => drop(self.params.remove(&id)),
            _ => {}
        }
    }

    fn call(&mut self, call: &Call) {
        match &call.op {
            Op::CreateBuffer(Buffer { id, backing: Backing::Variable { name }, .. }) => {
                self.buffers.insert(*id, name.as_str().into());
            }
            Op::CreateBuffer(buffer) => {
                let find =
                    || self.wrappers.variable(self.sites.get(&call.site)?, &call.function).map(Arc::from);
                if let Some(name) = self.by_site.entry(call.site).or_insert_with(find) {
                    self.buffers.insert(buffer.id, name.clone());
                }
            }
            Op::Label { buffer, text } => drop(self.buffers.insert(*buffer, text.as_str().into())),
            Op::CreateKernels(kernels) => kernels.iter().for_each(|kernel| self.declare(kernel)),
            Op::CloneKernel { kernel, .. } => self.declare(kernel),
            Op::SetArg { kernel, index, value, .. } => self.bind(*kernel, *index as usize, value),
            _ => {
                let Some(launch) = call.launch() else { return };
                for (index, value) in launch.args.iter().enumerate() {
                    value.iter().for_each(|value| self.bind(launch.kernel, index, value));
                }
            }
        }
    }

    fn declare(&mut self, kernel: &warptape_calls::Kernel) {
        let names = kernel.params.iter().map(|param| Some(param.as_ref()?.name.as_str().into()));
        self.params.insert(kernel.id, names.collect());
    }

    fn bind(&mut self, kernel: KernelId, index: usize, value: &Value) {
        if let Some(buffer) = value.buffer()
            && buffer != BufferId::UNKNOWN
            && !self.buffers.contains_key(&buffer)
            && let Some(Some(name)) = self.params.get(&kernel).and_then(|params| params.get(index))
            && !name.is_empty()
        {
            self.buffers.insert(buffer, name.clone());
        }
    }
}

impl Consumer for Names {
    fn record(&mut self, record: &Record) {
        match record {
            Record::Site(site) => {
                let frames = site.frames.iter().take(MAX_FRAMES).cloned().collect();
                self.sites.insert(site.id, Site { id: site.id, frames });
            }
            Record::Call(call) if !call.failed() => self.call(call),
            _ => {}
        }
    }
}

impl Wrappers {
    /// The variable that receives what the API's `function` creates at `site`.
    pub fn variable(&self, site: &Site, function: &str) -> Option<String> {
        let frames = &site.frames;
        let called_by = |at: usize| at.checked_sub(1).map_or(Some(function), |inner| callee(&frames[inner]));
        let declared =
            (0..frames.len()).rev().find_map(|at| Some((at, self.through(&frames[at], called_by(at))?)));
        let (mut at, mut target) = declared.or_else(|| {
            let at = frames.iter().position(|frame| frame.line.is_some() && !frame.is_library())?;
            let compiled = frames[..at].iter().any(|frame| frame.line.is_none());
            if compiled && frames[at].language != Language::Python {
                return None;
            }
            Some((at, receiver(&frames[at], called_by(at))?))
        })?;
        let mut nearest = None;
        loop {
            let (caller, function) = (frames.get(at + 1), callee(&frames[at]));
            let outer = match target {
                Target::Variable(name) => return Some(name),
                Target::Returned(name) => {
                    nearest = name.or(nearest);
                    caller.and_then(|caller| receiver(caller, function))
                }
                Target::Parameter(name, position) => {
                    nearest = Some(name);
                    caller.and_then(|caller| passed(caller, function?, position))
                }
            };
            let Some(outer) = outer else { return nearest };
            (at, target) = (at + 1, outer);
        }
    }

    /// The target in a frame that calls a declared wrapper. `called` may be missing or another function, since
    /// wrappers can be macros, or be stripped or optimised away.
    fn through(&self, frame: &Frame, called: Option<&str>) -> Option<Target> {
        let statement = Statement::at(frame)?;
        // The source may name another: `cudaMallocHost` calls `cudaHostAlloc`, and on a real GPU the driver's
        // function is listed in place of the runtime's.
        let is_named = |wrapper: &&Wrapper| {
            wrapper.argument.is_none() || statement.calls().any(|(name, _)| wrapper.is_called(name))
        };
        let wrapper = called.and_then(|name| self.find(name)).filter(is_named).or_else(|| {
            let explained =
                statement.calls().any(|(name, _)| called.is_some_and(|called| same(name, called)));
            statement.calls().find_map(|(name, _)| self.find(name)).filter(|_| !explained)
        })?;
        match wrapper.argument {
            Some(index) => statement.argument(statement.call(|name| wrapper.is_called(name))?, index),
            None => receiver(frame, Some(&wrapper.name)),
        }
    }
}

/// Where a frame puts the result of the function `called`.
fn receiver(frame: &Frame, called: Option<&str>) -> Option<Target> {
    let statement = Statement::at(frame)?;
    let wanted = |name: &str| {
        called.is_some_and(|called| same(name, called))
            || frame.language == Language::Python && PYTHON_MAKERS.contains(&name)
    };
    if !statement.calls().any(|(name, _)| wanted(name)) {
        return statement.constructed().or_else(|| statement.outermost_receiver());
    }
    statement.receiver(statement.call(wanted)?)
}

/// The variable that a frame passes to `function`, to be filled.
fn passed(frame: &Frame, function: &str, position: Option<usize>) -> Option<Target> {
    let statement = Statement::at(frame)?;
    let call = statement.call(|name| same(name, function))?;
    position.map_or_else(|| statement.addressed_argument(call), |index| statement.argument(call, index))
}

fn same(in_source: &str, symbol: &str) -> bool {
    in_source.eq_ignore_ascii_case(symbol) || in_source.eq_ignore_ascii_case(symbol.trim_end_matches('_'))
}

/// The name by which source code calls a frame's function: `make` for `T ns::Pool<T>::make<U>(int) const`.
fn callee(frame: &Frame) -> Option<&str> {
    let symbol = frame.function.as_deref()?;
    let symbol = symbol.rsplit("(anonymous namespace)::").next()?.rsplit("_MOD_").next()?;
    let (mut depth, mut name) = (0, 0..0);
    for (at, c) in symbol.char_indices() {
        match c {
            '<' | '[' => depth += 1,
            '>' | ']' => depth -= 1,
            // A compiler's copy of a function is `f.constprop.0`.
            '(' | '.' if depth == 0 => break,
            _ if depth == 0 && tokens::is_in_word(c) => {
                name = if name.end == at { name.start } else { at }..at + c.len_utf8();
            }
            _ => {}
        }
    }
    Some(&symbol[name]).filter(|name| !name.is_empty())
}
