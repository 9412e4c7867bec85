//! Compiles OpenCL C through the system's clang.
//!
//! There are two steps. [`capture`] runs where the program runs, and gathers its headers into a [`Unit`].
//! [`build`] compiles units, which may be a stranger's. It shows clang a file system that holds the unit's
//! own files and nothing else, so it does not matter how the source spells a path.

mod binary;
mod cache;
mod capture;
mod clang;
mod compile;
mod device;
mod options;
mod renumber;
mod spirv;
mod stage;
mod text;
mod unpack;

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use warptape_ir::ValidModule;

pub use binary::{Binary, Stage};
pub use capture::capture;
pub use clang::{Clang, INSTALL_CLANG, find_clang};
pub use compile::{build, build_with, compile};
pub use device::{EXTENSIONS, FEATURES};
pub use spirv::{BadConstant, Spirv};

/// What findings and logs call the source that the program passed as a string.
pub const SOURCE_NAME: &str = "<source>";

/// One translation unit with all that compiling it again needs: source, headers and options. Tapes and
/// program binaries hold it, so its serialised form is a released format.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Unit {
    source: Vec<u8>,
    /// As the program gave them. Every build checks them afresh.
    options: String,
    headers: Vec<Header>,
    device: Option<DeviceTraits>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Header {
    /// Every path that led to this one file: absolute, or relative to the program's working directory.
    paths: Vec<String>,
    text: Vec<u8>,
}

impl Unit {
    pub fn source(&self) -> &[u8] {
        &self.source
    }

    /// The build options as the program gave them. A stranger's may say anything.
    pub fn options(&self) -> &str {
        &self.options
    }

    /// Each header under each of its paths, which are absolute or relative to the program's working
    /// directory. A stranger's may lead anywhere.
    pub fn headers(&self) -> impl Iterator<Item = (&str, &[u8])> {
        self.headers.iter().flat_map(|file| file.paths.iter().map(|path| (&path[..], &file.text[..])))
    }

    /// The same headers, options and device, around an edited source.
    pub fn with_source(&self, source: &[u8]) -> Self {
        Self { source: source.to_vec(), ..self.clone() }
    }

    /// The same, with another text for the header that has this path.
    pub fn with_header(&self, path: &str, text: &[u8]) -> Self {
        let mut unit = self.clone();
        if let Some(header) = unit.headers.iter_mut().find(|file| file.paths.iter().any(|it| it == path)) {
            header.text = text.to_vec();
        }
        unit
    }

    pub fn device(&self) -> Option<&DeviceTraits> {
        self.device.as_ref()
    }
}

/// What the host program handed to `clBuildProgram` or `clCompileProgram`.
pub struct Request<'a> {
    pub source: &'a [u8],
    pub options: &'a str,
    /// `clCompileProgram`'s headers, by include name.
    pub headers: &'a [(String, Vec<u8>)],
    /// The device that the program is built for, where that is not the emulator.
    pub device: Option<&'a DeviceTraits>,
}

/// What a real device's compiler defines, so that the emulator takes the same branches of the source.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct DeviceTraits {
    /// `CL_DEVICE_VERSION`
    pub version: String,
    /// `CL_DEVICE_EXTENSIONS`, and then the names in `CL_DEVICE_OPENCL_C_FEATURES` if the device has that
    /// list, all separated by spaces. Without them, it is taken to have the emulator's features.
    pub extensions: String,
    pub images: bool,
}

#[derive(Clone)]
pub struct Built {
    pub module: Arc<ValidModule>,
    /// clang's warnings.
    pub log: String,
}

#[derive(Debug, thiserror::Error)]
pub enum BuildError {
    /// The user's fault: `CL_INVALID_BUILD_OPTIONS`.
    #[error("{0}")]
    Options(String),
    /// The user's fault: `CL_BUILD_PROGRAM_FAILURE`, with the build log.
    #[error("{0}")]
    Source(String),
    /// No usable clang. The text gives the command that installs one.
    #[error("{0}")]
    NoCompiler(String),
    /// Our gap, or a limit.
    #[error("{0}")]
    Unsupported(String),
}
