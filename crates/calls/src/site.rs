//! Where in the host program a call was made. Sites are symbolised when they are recorded, so they need
//! neither the binary nor its source.

use serde::{Deserialize, Serialize};

use crate::SiteId;

/// A call stack. Each process lists a stack once, however many calls come from it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Site {
    pub id: SiteId,
    /// Innermost first, from the caller of the API outwards, with a frame for each inlined call. In a Python
    /// program, Python's frames stand in place of the interpreter's. Deep stacks lose their outer frames.
    pub frames: Vec<Frame>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Frame {
    pub language: Language,
    /// Demangled.
    pub function: Option<String>,
    /// The path of the executable or library, and the return address's offset in it. Empty for Python.
    pub module: String,
    pub offset: u64,
    /// Known for Python, and for code that was compiled with `-g`.
    pub line: Option<SourceLine>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Language {
    /// Compiled code; the file's name tells C from Fortran.
    #[default]
    Native,
    Python,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct SourceLine {
    pub file: String,
    pub line: u32,
    /// In bytes, from 1; 0 if unknown.
    pub column: u32,
    /// The line without its ending, if the file could be read.
    pub text: Option<String>,
    /// Up to three lines on each side, in the file's order, for statements that span lines.
    pub before: Vec<String>,
    pub after: Vec<String>,
}

impl Site {
    /// The frame to show to a user: the innermost with a line in their own code, or else the nearest thing.
    pub fn user_frame(&self) -> Option<&Frame> {
        let find = |wanted: fn(&Frame) -> bool| self.frames.iter().find(|frame| wanted(frame));
        find(|frame| frame.line.is_some() && !frame.is_library())
            .or_else(|| find(|frame| !frame.is_library()))
            .or(self.frames.first())
    }
}

impl Frame {
    /// Whether it lies in an installed library or header, such as `opencl.hpp` or PyOpenCL, going by its path.
    pub fn is_library(&self) -> bool {
        const ROOTS: [&str; 6] =
            ["/usr/include/", "/usr/lib", "/lib/", "/lib64/", "/usr/local/include/", "/rustc/"];
        const PARTS: [&str; 10] = [
            "/warptape_helper.h",
            "/site-packages/",
            "/include/cccl/",
            "/usr/local/cuda",
            "-linux/include/",
            "/dist-packages/",
            "/lib/python3",
            "/CL/",
            "/include/c++/",
            "/.cargo/registry/",
        ];
        let path = self.line.as_ref().map_or(&self.module, |line| &line.file);
        // Python names generated code in angle brackets; `-c` and standard input are the user's own.
        let generated = path.starts_with('<') && !matches!(path.as_str(), "<string>" | "<stdin>");
        generated
            || self.function.as_ref().is_some_and(|name| name.starts_with("warptape_helper::"))
            || ROOTS.iter().any(|root| path.starts_with(root))
            || PARTS.iter().any(|part| path.contains(part))
    }
}
