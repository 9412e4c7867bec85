//! Modules, their kernels and their variables.
//!
//! The driver's libraries are modules that belong to no context. The runtime's binaries are read when they
//! are first used, a kernel is lowered at its first launch, and a variable gets memory when something names
//! it.

use std::fs::OpenOptions;
use std::io::Read;
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;
use std::sync::Arc;

use rustc_hash::FxHashMap;
use warptape_calls::cuda::{
    FILE_NOT_FOUND, INVALID_FUNCTION, INVALID_HANDLE, INVALID_IMAGE, INVALID_PTX, INVALID_SYMBOL,
    INVALID_VALUE, NO_BINARY_FOR_GPU, NOT_FOUND, is_runtime,
};
use warptape_calls::{Backing, ContextId, Kernel, KernelId, Object, Op, Origin, ProgramId};
use warptape_ptx::{KernelInfo, Ptx, fatbin};
use warptape_tape::tap::Series;

use super::context::PRIMARY;
use super::handle::{Handle, Kind};
use super::launch::Lowered;
use super::raw::{Ptr, peek};
use super::space::{self, Allocation};
use super::{Device, Result, refuse, require, taping, watch};
use crate::host;

pub const MAX_IMAGE_BYTES: u64 = 1 << 31;
const MAX_SOURCE_BYTES: u64 = 16 << 20;
const PARSER_STACK: usize = 4 << 20;

#[derive(Default)]
pub struct Modules {
    /// By number, the input of each `CUlinkState` that has not been destroyed.
    links: Vec<Option<Vec<u8>>>,
    loaded: FxHashMap<Handle, Module>,
    functions: FxHashMap<Handle, Function>,
    /// What the runtime was told of.
    binaries: FxHashMap<Handle, Binary>,
    registered: u64,
    /// By the address of a kernel's or a variable's stand-in on the host.
    symbols: FxHashMap<u64, (Handle, String)>,
}

pub struct Module {
    pub id: ProgramId,
    pub ptx: Arc<Ptx>,
    /// As a tape holds it, if there is one that does.
    pub taped: Option<warptape_tape::Program>,
    context: Option<Handle>,
    is_registered: bool,
    functions: FxHashMap<String, Handle>,
    /// By their places among the PTX's.
    pub variables: FxHashMap<usize, Arc<Allocation>>,
}

pub struct Function {
    pub id: KernelId,
    pub module: Handle,
    pub info: KernelInfo,
    pub lowered: Option<Arc<Lowered>>,
    /// What the program has allowed it.
    pub max_dynamic_shared: Option<u64>,
    pub carveout: i32,
    pub clusters: super::cluster::Choices,
}

struct Binary {
    image: u64,
    /// A module for each unit that was compiled apart, once they have been read.
    units: Option<Result<Vec<Handle>>>,
    /// Where the host keeps its pointer to each managed variable.
    managed: Vec<(u64, String)>,
}

/// Why an image was refused: the error, and the text for a log.
pub type Rejection = (i32, String);

fn reject(code: i32, name: &str, why: impl std::fmt::Display) -> Rejection {
    refuse(format_args!("the kernels of {name}: {why}"));
    if code != NO_BINARY_FOR_GPU {
        crate::runner::get().bad_input();
    }
    (code, why.to_string())
}

fn word(address: u64) -> Option<u64> {
    peek(address, 8)?.try_into().ok().map(u64::from_le_bytes)
}

/// The bytes of a fatbin, of its wrapper's fatbin, of a cubin or of PTX.
fn image_at(mut address: u64) -> Option<Vec<u8>> {
    let magic = |address| peek(address, 4).and_then(|bytes| bytes.try_into().ok()).map(u32::from_le_bytes);
    if magic(address) == Some(fatbin::WRAPPER_MAGIC) {
        address = word(address + 8)?;
    }
    let size = match magic(address) {
        Some(fatbin::MAGIC) => fatbin::size(&peek(address, 16)?.try_into().ok()?)?,
        Some(elf) if elf.to_le_bytes() == *b"\x7fELF" => {
            fatbin::elf_size(|at, len| peek(address.checked_add(at)?, len))?
        }
        // SAFETY: the program gave an image, and only text is left.
        _ => return unsafe { Ptr::at(address) }.c_string().ok().map(<[u8]>::to_vec),
    };
    peek(address, Some(size).filter(|&size| size <= MAX_IMAGE_BYTES)?)
}

/// A wrapper of version 2 is for linked code, and lists the units that it was linked from.
fn units_of(wrapper: u64) -> Vec<u64> {
    let is_linked = word(wrapper) == Some(2 << 32 | u64::from(fatbin::WRAPPER_MAGIC));
    match word(wrapper + 16).filter(|&list| is_linked && list != 0) {
        Some(list) => (0..).map_while(|at| word(list + 8 * at).filter(|&unit| unit != 0)).collect(),
        None => vec![wrapper],
    }
}

pub fn read_file(path: &Path, limit: u64) -> Option<Vec<u8>> {
    // It must not take the program's input.
    if path.starts_with("/dev/stdin") || !path.is_file() {
        return None;
    }
    let (file, mut bytes) =
        (OpenOptions::new().read(true).custom_flags(libc::O_NONBLOCK).open(path).ok()?, Vec::new());
    file.take(limit).read_to_end(&mut bytes).ok().map(|_| bytes)
}

/// The text of a file that PTX names.
pub fn source(path: &str) -> Option<Arc<str>> {
    read_file(Path::new(path), MAX_SOURCE_BYTES).map(|bytes| String::from_utf8_lossy(&bytes).into())
}

impl Modules {
    pub fn register_binary(&mut self, image: u64) -> Handle {
        self.registered += 1;
        let handle = Kind::Other.handle(self.registered);
        self.binaries.insert(handle, Binary { image, units: None, managed: Vec::new() });
        handle
    }

    pub fn register_symbol(&mut self, binary: Handle, stand_in: u64, symbol: String) {
        self.symbols.insert(stand_in, (binary, symbol));
    }

    pub fn register_managed(&mut self, binary: Handle, pointer: u64, symbol: String) {
        self.binaries.entry(binary).and_modify(|binary| binary.managed.push((pointer, symbol.clone())));
        self.register_symbol(binary, pointer, symbol);
    }

    /// Its addresses may go to another library's code. Its modules stay, since a graph may hold their
    /// kernels.
    pub fn unregister(&mut self, binary: Handle) {
        self.binaries.remove(&binary);
        self.symbols.retain(|_, symbol| symbol.0 != binary);
    }

    pub fn module(&self, module: Handle) -> Result<&Module> {
        self.loaded.get(&module).ok_or(INVALID_HANDLE)
    }

    pub fn function(&mut self, function: Handle) -> Result<&mut Function> {
        self.functions.get_mut(&function).ok_or(INVALID_HANDLE)
    }
}

impl Device {
    /// With no `context`, it is a library.
    pub(super) fn load_data(&mut self, address: u64, context: Option<Handle>) -> Result<Handle, Rejection> {
        require(address != 0, INVALID_VALUE).map_err(|code| (code, String::new()))?;
        let title = format!("the image that `{}` is given", self.call.function);
        let image = image_at(address)
            .ok_or_else(|| reject(INVALID_IMAGE, &title, "it has fewer bytes than it claims"))?;
        self.load(&image, &title, None, context)
    }

    pub(super) fn load_file(&mut self, path: &str, context: Option<Handle>) -> Result<Handle, Rejection> {
        let image = read_file(Path::new(path), MAX_IMAGE_BYTES).ok_or((FILE_NOT_FOUND, String::new()))?;
        self.load(&image, path, Some(path).filter(|path| path.ends_with(".ptx")), context)
    }

    pub(super) fn create_link(&mut self) -> Handle {
        self.modules.links.push(Some(Vec::new()));
        Kind::Link.handle(self.modules.links.len() as u64)
    }

    /// Nothing is linked: the one input is the result.
    pub(super) fn link(&mut self, link: Handle) -> Result<&mut Option<Vec<u8>>> {
        let at = (Kind::Link.number(link) as usize).wrapping_sub(1);
        self.modules.links.get_mut(at).filter(|it| it.is_some()).ok_or(INVALID_HANDLE)
    }

    /// `title` is for messages, and `file` holds the PTX as it is.
    fn load(
        &mut self,
        image: &[u8],
        title: &str,
        file: Option<&str>,
        context: Option<Handle>,
    ) -> Result<Handle, Rejection> {
        let text = fatbin::ptx_of(image).map_err(|error| {
            let lacks_ptx = error == fatbin::Error::NoPtx;
            reject(if lacks_ptx { NO_BINARY_FOR_GPU } else { INVALID_IMAGE }, title, error)
        })?;
        let id = ProgramId(self.call.number(Series::Program));
        let name = file.map_or_else(|| format!("module-{id}.ptx"), str::to_owned);
        let ptx = host::isolated(PARSER_STACK, || Ptx::parse(&name, &text))
            .map_err(|error| reject(INVALID_PTX, title, format_args!("in its PTX at {error}")))?;
        let (handle, origin) = (Kind::Module.handle(id.0), Origin::Intermediate { size: text.len() as u64 });
        let taped = self.call.tap.and_then(|tap| taping::program(tap, id, name, &ptx));
        self.call.device();
        let op = Op::CreateProgram { program: id, context: ContextId::UNKNOWN, origin };
        self.list(op, Some((Object::Program(id), handle)));
        let (functions, variables) = Default::default();
        let is_registered = self.call.function.starts_with("__");
        self.modules.loaded.insert(
            handle,
            Module { id, ptx: Arc::new(ptx), taped, context, is_registered, functions, variables },
        );
        Ok(handle)
    }

    fn units(&mut self, binary: Handle) -> Result<Vec<Handle>> {
        let Binary { image, units, .. } = self.modules.binaries.get(&binary).ok_or(INVALID_HANDLE)?;
        let image = *image;
        let units = units.clone().unwrap_or_else(|| {
            let title = host::module_holding(image).unwrap_or_else(|| "the program".into());
            let load = |device: &mut Self, unit| {
                let image =
                    image_at(unit).ok_or_else(|| reject(INVALID_IMAGE, &title, "its fatbin is cut short"))?;
                device.load(&image, &title, None, None)
            };
            self.implicitly("__cudaRegisterFatBinary", |device| {
                units_of(image)
                    .into_iter()
                    .map(|unit| load(device, unit).map_err(|rejection| rejection.0))
                    .collect()
            })
        });
        self.modules.binaries.entry(binary).and_modify(|binary| binary.units = Some(units.clone()));
        units
    }

    fn remove_module(&mut self, handle: Handle) -> Vec<Object> {
        let Some(module) = self.modules.loaded.remove(&handle) else { return Vec::new() };
        let functions =
            module.functions.values().filter_map(|function| self.modules.functions.remove(function));
        let mut released: Vec<_> = functions.map(|function| Object::Kernel(function.id)).collect();
        let mut variables: Vec<_> = module.variables.values().map(|it| (it.address, it.id)).collect();
        variables.sort_unstable();
        for (address, id) in variables {
            self.space.remove(address);
            released.push(Object::Buffer(id));
        }
        released.push(Object::Program(module.id));
        released.sort_unstable();
        released
    }

    pub(super) fn unload(&mut self, module: Handle) -> Result {
        if self.modules.module(module).is_err() {
            let object = Object::Program(ProgramId(Kind::Module.number(module)));
            return self.fail(Op::Release { object, remaining: 0 }, INVALID_HANDLE);
        }
        self.finish_all();
        let released = self.remove_module(module);
        self.list(Op::Synchronize { released }, None);
        Ok(())
    }

    /// The runtime's modules stay, and their variables start again.
    pub(super) fn clear_modules(&mut self, context: Handle) -> Vec<Object> {
        let mut all: Vec<_> = self.modules.loaded.keys().copied().collect();
        all.sort_unstable();
        let mut released = Vec::new();
        for handle in all {
            let module = &self.modules.loaded[&handle];
            if module.context == Some(context) {
                released.extend(self.remove_module(handle));
            } else if module.is_registered && context == PRIMARY {
                for (index, allocation) in module.variables.clone() {
                    _ = self.reset_variable(handle, index, &allocation);
                }
            }
        }
        released
    }

    pub(super) fn get_function(&mut self, module: Handle, symbol: &str) -> Result<Handle> {
        let Module { id: program, ptx, functions, .. } = self.modules.module(module)?;
        if let Some(&known) = functions.get(symbol) {
            return Ok(known);
        }
        let mut kernel =
            Kernel { id: KernelId::UNKNOWN, program: *program, name: symbol.into(), params: Vec::new() };
        let Some(info) = ptx.kernel(symbol).cloned() else {
            return self.fail(Op::CreateKernels(vec![kernel]), NOT_FOUND);
        };
        let id = KernelId(self.call.number(Series::Kernel));
        let handle = Kind::Function.handle(id.0);
        (kernel.id, kernel.name, kernel.params) = (id, info.name.clone(), vec![None; info.params.len()]);
        self.list(Op::CreateKernels(vec![kernel]), Some((Object::Kernel(id), handle)));
        let (lowered, max_dynamic_shared, clusters) = Default::default();
        let function = Function { id, module, info, lowered, max_dynamic_shared, carveout: -1, clusters };
        self.modules.functions.insert(handle, function);
        self.modules
            .loaded
            .entry(module)
            .and_modify(|module| _ = module.functions.insert(symbol.into(), handle));
        Ok(handle)
    }

    /// The function that a handle, or the host's function of a kernel, stands for.
    pub(super) fn find_function(&mut self, function: u64) -> Result<Handle> {
        if self.modules.functions.contains_key(&function) {
            return Ok(function);
        }
        let missing = if is_runtime(self.call.function) { INVALID_FUNCTION } else { INVALID_HANDLE };
        let (binary, symbol) = self.modules.symbols.get(&function).cloned().ok_or(missing)?;
        let units = self.units(binary)?;
        let unit = units.into_iter().find(|unit| self.modules.loaded[unit].ptx.kernel(&symbol).is_some());
        let unit = unit.ok_or(INVALID_FUNCTION)?;
        self.implicitly("__cudaRegisterFunction", |device| device.get_function(unit, &symbol))
    }

    pub(super) fn function(&mut self, function: u64) -> Result<&mut Function> {
        self.find_function(function).and_then(|function| self.modules.function(function))
    }

    /// The memory of a module's `index`th variable.
    pub(super) fn variable(&mut self, module: Handle, index: usize) -> Result<Arc<Allocation>> {
        let ptx = self.modules.module(module)?.ptx.clone();
        // All that it points to come first, since their addresses are among its bytes.
        let (mut wanted, mut made) = (vec![index], Vec::new());
        while let Some(index) = wanted.pop() {
            if self.modules.module(module)?.variables.contains_key(&index) {
                continue;
            }
            let info = &ptx.variables()[index];
            let name = if info.name.is_empty() { info.symbol.to_string() } else { info.name.to_string() };
            let (kind, backing) =
                (space::Kind::Variable { managed: info.is_managed }, Backing::Variable { name });
            let allocation = self
                .implicitly("__cudaRegisterVar", |device| device.create(kind, info.size.max(1), backing))?;
            self.modules
                .loaded
                .entry(module)
                .and_modify(|module| _ = module.variables.insert(index, allocation.clone()));
            wanted.extend(info.pointers.iter().map(|pointer| pointer.1));
            made.push((index, allocation));
        }
        made.iter().try_for_each(|(index, allocation)| self.write_initialiser(module, *index, allocation))?;
        Ok(self.modules.module(module)?.variables[&index].clone())
    }

    fn reset_variable(&mut self, module: Handle, index: usize, allocation: &Allocation) -> Result {
        watch::open(&allocation.range());
        allocation.store.fill(&mut self.turn, 0..allocation.size as usize, &[0]);
        self.write_initialiser(module, index, allocation)
    }

    fn write_initialiser(&mut self, module: Handle, index: usize, allocation: &Allocation) -> Result {
        let Module { ptx, variables, .. } = self.modules.module(module)?;
        let info = &ptx.variables()[index];
        let mut bytes = info.initial.to_vec();
        for &(offset, target) in &info.pointers {
            bytes.resize(bytes.len().max(offset as usize + 8), 0);
            if let Some(word) = bytes[offset as usize..].first_chunk_mut() {
                *word = u64::from_le_bytes(*word).wrapping_add(variables[&target].address).to_le_bytes();
            }
        }
        bytes.truncate(allocation.size as usize);
        self.initialise(allocation, &bytes);
        Ok(())
    }

    pub(super) fn get_variable(&mut self, module: Handle, symbol: &str) -> Result<Arc<Allocation>> {
        let index = self.modules.module(module)?.ptx.variables().iter().position(|it| *it.symbol == *symbol);
        self.variable(module, index.ok_or(NOT_FOUND)?)
    }

    fn registered_variable(&mut self, binary: Handle, symbol: &str) -> Result<Arc<Allocation>> {
        let mut found = self.units(binary)?.into_iter().map(|unit| self.get_variable(unit, symbol));
        found.find(|found| !matches!(found, Err(NOT_FOUND))).unwrap_or(Err(INVALID_SYMBOL))
    }

    /// The variable that the host knows by this address.
    pub(super) fn symbol(&mut self, stand_in: u64) -> Result<Arc<Allocation>> {
        match self.modules.symbols.get(&stand_in).cloned() {
            Some((binary, symbol)) => self.registered_variable(binary, &symbol),
            // A managed one has no other.
            None => {
                let is_managed = |it: &&Arc<Allocation>| it.kind == space::Kind::Variable { managed: true };
                self.space.starting_at(stand_in).filter(is_managed).cloned().ok_or(INVALID_SYMBOL)
            }
        }
    }

    /// Tells the host where a binary's managed variables are.
    pub(super) fn place_managed(&mut self, binary: Handle) -> Result {
        for (pointer, symbol) in self.modules.binaries.get(&binary).ok_or(INVALID_HANDLE)?.managed.clone() {
            let address = self.registered_variable(binary, &symbol)?.address;
            // SAFETY: it was registered for this, and its binary still is.
            unsafe { Ptr::at(pointer) }.set(address)?;
        }
        Ok(())
    }
}
