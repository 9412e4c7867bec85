//! Compiles OpenCL C through the system's clang.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use warptape_ir::ValidModule;

/// One translation unit with all that compiling it again needs: source, headers and options. Tapes and
/// program binaries hold it, so its serialised form is a released format.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Unit {}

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
    /// `CL_DEVICE_EXTENSIONS`
    pub extensions: String,
    pub images: bool,
}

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

/// The extensions that the emulator has, separated by spaces.
pub const EXTENSIONS: &str = "";

/// Gathers a live program's headers from this machine, relative to the working directory. It needs no clang
/// for source that includes nothing.
pub fn capture(_request: &Request) -> Result<Unit, BuildError> {
    todo!()
}

/// Compiles and links units, which may be a stranger's: it reads no file that they name, and gives clang
/// only allow-listed options. Results are cached by content.
pub fn build(_units: &[Unit]) -> Result<Built, BuildError> {
    todo!()
}
