//! Functions that make buffers for their callers, and so lend them no name of their own.

use std::str::FromStr;
use std::{env, fmt};

use warptape_calls::{Frame, Site};

use super::tokens::Syntax;

/// `NAME` for a function, class or macro whose result is the buffer; `NAME:N` if its Nth argument is.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Wrapper {
    pub(super) name: String,
    /// From 0.
    pub(super) argument: Option<usize>,
}

const BUILT_IN: &str = "ocl_create_read_buffer:3 ocl_create_write_buffer:3 ocl_create_read_write_buffer:3 \
    ocl_pin_read_buffer_async:5 ocl_pin_write_buffer_async:5 cudaMalloc:1 cudaMallocAsync:1 \
    cudaMallocManaged:1 cudaMallocPitch:1 cudaMallocHost:1 cudaHostAlloc:1 cuMemAlloc:1 cuMemAllocAsync:1 \
    cuMemAllocManaged:1 cuMemAllocPitch:1 cudaMalloc3D:1 cudaMallocFromPoolAsync:1 cudaHostRegister:1 \
    cudaMallocArray:1 cudaMalloc3DArray:1 cuMemAllocFromPoolAsync:1 cuMemAllocHost:1 cuMemHostAlloc:1 \
    cuMemHostRegister:1 cuArrayCreate:1 cuArray3DCreate:1";

impl FromStr for Wrapper {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let last = text.trim().rsplit("::").next().unwrap_or_default();
        let (name, position) = last.split_once(':').map_or((last, None), |(name, n)| (name, Some(n)));
        let name = name.rsplit('.').next().unwrap_or_default().trim();
        let argument = position.map(|n| n.trim().parse::<usize>().ok()?.checked_sub(1));
        if name.is_empty() || !name.chars().all(super::tokens::is_in_word) || argument == Some(None) {
            return Err(format!(
                "{text:?} is no wrapper: write NAME if it returns the buffer, or NAME:N if the buffer is its \
                 Nth argument, counting from 1"
            ));
        }
        Ok(Self { name: name.to_owned(), argument: argument.flatten() })
    }
}

impl fmt::Display for Wrapper {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.name)?;
        self.argument.map_or(Ok(()), |index| write!(f, ":{}", index + 1))
    }
}

impl Wrapper {
    /// Fortran ignores case, and its compilers add underscores.
    pub(super) fn is_called(&self, name: &str) -> bool {
        self.name.trim_end_matches('_').eq_ignore_ascii_case(name.trim_end_matches('_'))
    }
}

/// The built-in wrappers, and those that the user has declared, which win.
#[derive(Clone, Debug)]
pub struct Wrappers(Vec<Wrapper>);

impl Default for Wrappers {
    fn default() -> Self {
        Self(BUILT_IN.split(' ').flat_map(str::parse).collect())
    }
}

impl Extend<Wrapper> for Wrappers {
    fn extend<I: IntoIterator<Item = Wrapper>>(&mut self, wrappers: I) {
        self.0.extend(wrappers);
    }
}

impl Wrappers {
    /// Holds declarations, joined by commas.
    pub const VARIABLE: &str = "WARPTAPE_WRAPPERS";

    pub fn from_env() -> Result<Self, String> {
        let mut wrappers = Self::default();
        let list = env::var_os(Self::VARIABLE).unwrap_or_default();
        for word in list.to_string_lossy().split(',').filter(|word| !word.trim().is_empty()) {
            wrappers.0.push(word.parse().map_err(|error| format!("in {}: {error}", Self::VARIABLE))?);
        }
        Ok(wrappers)
    }

    pub(super) fn find(&self, name: &str) -> Option<&Wrapper> {
        self.0.iter().rfind(|wrapper| wrapper.is_called(name))
    }

    /// The frames that a user takes for their own, innermost first: those outside libraries and wrappers, or
    /// else the nearest thing.
    pub fn user_frames<'a>(&self, site: &'a Site) -> Vec<&'a Frame> {
        let is_wrapper = |frame: &Frame| super::callee(frame).is_some_and(|name| self.find(name).is_some());
        let outside = &site.frames[site.frames.iter().rposition(is_wrapper).map_or(0, |at| at + 1)..];
        let own = |wanted: fn(&Frame) -> bool| -> Vec<_> {
            outside.iter().filter(|frame| !frame.is_library() && wanted(frame)).collect()
        };
        let choices = [
            own(|frame| frame.line.is_some() && !starts_fortran(frame)),
            own(|frame| frame.function.as_deref() != Some("_start")),
            site.user_frame().into_iter().collect(),
        ];
        choices.into_iter().find(|frames| !frames.is_empty()).unwrap_or_default()
    }
}

/// gfortran makes a `main` that calls the program, and gives it the program's last line.
fn starts_fortran(frame: &Frame) -> bool {
    let is_fortran = |line| matches!(Syntax::of(frame, line), Syntax::Fortran { .. });
    frame.function.as_deref() == Some("main") && frame.line.as_ref().is_some_and(is_fortran)
}
