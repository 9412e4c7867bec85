//! Finds the PTX of a launch's kernel, applies the user's edit, and lowers it.

use std::collections::HashMap;
use std::fs::File;
use std::io::Read;
use std::path::Path;
use std::sync::Arc;

use warptape_ir::ValidModule;
use warptape_ptx::{KernelInfo, Ptx, demangle, fatbin};
use warptape_tape::{Code, Content, Form, Tape, cuda};

use crate::Halt;

/// A library's module can take hundreds of megabytes once it is parsed.
const MAX_PARSED: usize = 8;
const MAX_SOURCE_BYTES: u64 = 16 << 20;

/// Parsed modules by their stored text or image; the edit has none.
#[derive(Default)]
pub struct Parsed(HashMap<Option<Content>, Arc<Ptx>>);

pub fn module_of(code: &Code) -> Option<&cuda::Module> {
    match &code.program.parts.first()?.form {
        Form::Cuda(module) => Some(module),
        _ => None,
    }
}

pub fn text_of(tape: &Tape, module: &cuda::Module) -> Result<Vec<u8>, Halt> {
    match (module.ptx, module.image) {
        (Some(ptx), _) => Ok(tape.read(ptx)?),
        (None, Some(image)) => fatbin::ptx_of(&tape.read(image)?).map(String::into_bytes).map_err(|error| {
            Halt::Unsupported(match error {
                fatbin::Error::NoPtx => {
                    "cannot emulate a kernel that has machine code but no PTX; replay it with --on device, \
                    or if it is yours, build it with `-arch=sm_75` or -lineinfo, and without -rdc"
                        .into()
                }
                broken => format!("cannot emulate this kernel: {broken}"),
            })
        }),
        (None, None) => {
            Err(Halt::Unsupported("cannot emulate a kernel whose module was not recorded".into()))
        }
    }
}

/// What findings call a module's PTX.
pub fn file_name(module: &str) -> String {
    match module {
        "" => "<ptx>".into(),
        name if name.ends_with(".ptx") || name.starts_with('<') => name.into(),
        name => format!("{name}.ptx"),
    }
}

/// Whether PTX defines a kernel of this symbol or name. It need not parse.
pub fn defines(ptx: &[u8], kernel: &str) -> bool {
    let ends = |next: char| next.is_whitespace() || "({".contains(next);
    let text = String::from_utf8_lossy(ptx);
    let mut symbols = text.split(".entry").skip(1).filter_map(|rest| rest.trim_start().split(ends).next());
    symbols.any(|symbol| symbol == kernel || demangle(symbol) == kernel)
}

/// The kernel with this symbol, or else the only one with this name.
pub fn find_kernel<'a>(ptx: &'a Ptx, kernel: &str) -> Option<&'a KernelInfo> {
    let mut named = ptx.kernels().iter().filter(|info| info.name == kernel);
    ptx.kernel(kernel).or_else(|| named.next().filter(|_| named.next().is_none()))
}

/// A file that the user's own PTX names. A tape's PTX never gets to name one.
pub fn read_source(path: &str) -> Option<String> {
    let status = Path::new(path).metadata().ok()?;
    let mut bytes = Vec::new();
    let file = (status.is_file() && (1..=MAX_SOURCE_BYTES).contains(&status.len())).then(|| File::open(path));
    file?.and_then(|file| file.take(MAX_SOURCE_BYTES).read_to_end(&mut bytes)).ok()?;
    Some(String::from_utf8_lossy(&bytes).into_owned())
}

impl Parsed {
    pub fn get(&mut self, tape: &Tape, module: &cuda::Module, edit: Option<&[u8]>) -> Result<Arc<Ptx>, Halt> {
        let key = edit.is_none().then(|| module.ptx.or(module.image).unwrap_or_default());
        if let Some(ptx) = self.0.get(&key) {
            return Ok(ptx.clone());
        }
        let ptx = match edit {
            Some(text) => Ptx::parse("<edited>", &String::from_utf8_lossy(text)),
            None => Ptx::parse(&file_name(&module.name), &String::from_utf8_lossy(&text_of(tape, module)?)),
        };
        let ptx = Arc::new(ptx.map_err(|error| refusal(&error, edit))?);
        if self.0.len() >= MAX_PARSED {
            self.0.clear();
        }
        self.0.insert(key, ptx.clone());
        Ok(ptx)
    }
}

pub fn lower(
    tape: &Tape,
    ptx: &Ptx,
    module: &cuda::Module,
    kernel: &str,
    edit: Option<&[u8]>,
) -> Result<ValidModule, Halt> {
    let info = find_kernel(ptx, kernel).ok_or_else(|| match edit {
        Some(_) => Halt::Usage(format!("the edited source has no kernel `{kernel}`")),
        None => {
            Halt::Unsupported(format!("cannot emulate `{kernel}`, which its module's PTX does not define"))
        }
    })?;
    let recorded = |path: &str| {
        let (_, text) = module.sources.iter().find(|source| source.0 == path)?;
        let text = (text.size() <= MAX_SOURCE_BYTES).then(|| tape.read(*text).ok())??;
        Some(String::from_utf8_lossy(&text).into_owned())
    };
    // Edited PTX may have been compiled from edited files.
    let sources = |path: &str| edit.and_then(|_| read_source(path)).or_else(|| recorded(path)).map(Arc::from);
    ptx.lower(&info.symbol, &sources).map_err(|error| refusal(&error, edit))
}

fn refusal(error: &warptape_ptx::Error, edit: Option<&[u8]>) -> Halt {
    match edit {
        Some(text) if String::from_utf8_lossy(text).contains(".version") => {
            Halt::Usage(format!("the edited PTX is broken at {error}"))
        }
        Some(_) => Halt::Usage("the edited source of a CUDA launch is PTX, which `nvcc -ptx` makes".into()),
        None => Halt::Unsupported(format!("cannot emulate PTX that we cannot read, at {error}")),
    }
}
