//! Modules, libraries and their kernels. Programs load thousands that they never use, so each is listed when
//! it is first launched, and stored when a launch of it is first kept.

use std::borrow::Cow;
use std::ffi::{CStr, CString, c_char};
use std::path::Path;
use std::sync::{Arc, OnceLock};
use std::{fs, ptr, slice};

use rustc_hash::FxHashMap;
use warptape_calls::{Backing, ContextId, Kernel, KernelId, Object, Op, Origin, ProgramId};
use warptape_nvidia::Handle;
use warptape_ptx::{Ptx, demangle, fatbin};
use warptape_tape::{Entry, Form, Omission, Part, Program, Writer, cuda};

use super::objects::{Gpu, objects};
use super::space::{Allocation, Kind};
use super::{Arguments, Leave, Outcome, Visit, memory, on_success};
use crate::counters::Series;
use crate::{peek, site, turn};

/// A launch's arguments take at most 32 KiB.
pub const MAX_PARAMETERS: usize = 1 << 15;

#[derive(Default)]
pub struct Modules {
    /// A library is here under its own handle, and under those of its modules.
    loaded: FxHashMap<Handle, Arc<Module>>,
    /// The module and the symbol of each function that the program has asked for.
    asked: FxHashMap<Handle, (Arc<Module>, Arc<str>)>,
    launched: FxHashMap<Handle, Arc<Function>>,
}

#[derive(Default)]
pub struct Module {
    handle: Handle,
    /// None for a library, which serves all contexts.
    context: Option<Handle>,
    name: String,
    size: u64,
    /// Empty if the tape is to hold no code.
    image: Cow<'static, [u8]>,
    id: OnceLock<ProgramId>,
    stored: OnceLock<Result<Stored, Omission>>,
}

pub struct Stored {
    pub program: Program,
    variables: Vec<String>,
    /// The kernels that may read textures or surfaces; None without PTX.
    pub samplers: Option<Vec<String>>,
}

pub struct Function {
    pub id: KernelId,
    handle: Handle,
    /// The handle is a kernel's, which stands for a function in each context.
    is_kernel: bool,
    pub symbol: Arc<str>,
    pub name: String,
    /// `--kernel` lets its launches keep their memory.
    pub is_chosen: bool,
    /// None if it was loaded unseen.
    pub module: Option<Arc<Module>>,
    /// The offset and size of each parameter; None if the driver cannot tell.
    pub params: Option<Vec<(usize, usize)>>,
}

impl Modules {
    #[inline]
    pub fn launched(&self, handle: Handle) -> Option<&Arc<Function>> {
        self.launched.get(&handle)
    }

    fn forget(&mut self, ends: impl Fn(&Module) -> bool) {
        self.loaded.retain(|_, module| !ends(module));
        self.asked.retain(|_, (module, _)| !ends(module));
        self.launched.retain(|_, function| function.module.as_ref().is_some_and(|module| !ends(module)));
    }

    pub fn end_context(&mut self, context: Handle) {
        self.forget(|module| module.context == Some(context));
    }
}

/// The image that the driver has just loaded from `address`. It may be freed when the call has returned.
unsafe fn image_at(address: *const u8) -> &'static [u8] {
    let read =
        |offset: u64, size: u64| Some(peek::list(address.wrapping_add(offset as usize), size as usize));
    let magic = peek::one(address.cast::<u32>());
    // SAFETY: the driver has accepted an image of this size.
    unsafe {
        if magic == Some(fatbin::WRAPPER_MAGIC) {
            let fatbin: *const u8 = peek::one(address.wrapping_add(8).cast()).unwrap_or(ptr::null());
            let size = peek::list(fatbin, 16).first_chunk().and_then(fatbin::size);
            return size.map_or(&[][..], |size| slice::from_raw_parts(fatbin, size as usize));
        }
        let binary = read(0, 16).and_then(|header| fatbin::size(header.first_chunk()?));
        match binary.or_else(|| fatbin::elf_size(read)) {
            Some(size) => slice::from_raw_parts(address, size as usize),
            None => CStr::from_ptr(address.cast()).to_bytes(),
        }
    }
}

fn add(
    visit: &Visit,
    to: *const Handle,
    name: String,
    size: usize,
    image: impl FnOnce() -> Cow<'static, [u8]>,
) {
    let Some(handle) = peek::one(to) else { return };
    let context = visit.function.starts_with("cuModule").then_some(visit.context);
    let image = visit.recorder.store().map(|_| image()).unwrap_or_default();
    let module = Module { handle, context, name, size: size as u64, image, ..Module::default() };
    objects().modules.loaded.insert(handle, Arc::new(module));
}

pub fn load(_: &Visit, args: &mut Arguments) -> Leave {
    let (to, address): (*const Handle, *const u8) = (args.next(), args.next());
    on_success(move |visit| {
        // SAFETY: the call has succeeded, and has not returned yet.
        let image = unsafe { image_at(address) };
        // A compiled library's own fatbin is not copied: its finaliser unloads the module first.
        let lasts =
            peek::one(address.cast()) == Some(fatbin::WRAPPER_MAGIC) && crate::modules::holds(image.as_ptr());
        add(
            visit,
            to,
            String::new(),
            image.len(),
            || if lasts { image.into() } else { image.to_vec().into() },
        );
    })
}

pub fn load_file(_: &Visit, args: &mut Arguments) -> Leave {
    let (to, path): (*const Handle, _) = (args.next(), peek::text(args.next()));
    on_success(move |visit| {
        let file = Path::new(&path);
        let size = file.metadata().ok().filter(fs::Metadata::is_file).map(|it| it.len() as usize);
        let name = file.file_name().unwrap_or_default().to_string_lossy().into_owned();
        add(visit, to, name, size.unwrap_or(0), || {
            size.and_then(|_| fs::read(file).ok()).unwrap_or_default().into()
        });
    })
}

pub fn unload(visit: &Visit, args: &mut Arguments) -> Leave {
    let handle: Handle = args.next();
    turn::wait_for_launch();
    let mut objects = objects();
    if let Some(module) = objects.modules.loaded.remove(&handle) {
        // Nothing else refers to most of the libraries that a runtime unloads at exit.
        if Arc::strong_count(&module) > 1 {
            objects.modules.forget(|it| it.handle == handle);
        }
        let variables = objects.space.remove_all(|it| it.kind == Kind::Variable { module: handle });
        let program = module.id.get().map(|&id| Object::Program(id));
        let released: Vec<_> = variables.into_iter().map(Object::Buffer).chain(program).collect();
        if !released.is_empty() {
            visit.list_implicit(visit.function, Op::Synchronize { released }, None);
        }
    }
    Box::new(|_, _| {})
}

/// Libraries look for what may not be there, so a failure is not listed.
fn on_found(work: impl FnOnce(&Visit) -> Option<()> + 'static) -> Leave {
    Box::new(|visit, code| _ = (code == 0).then(|| work(visit)))
}

pub fn get_module(_: &Visit, args: &mut Arguments) -> Leave {
    let (to, library): (_, Handle) = (args.result(), args.next());
    on_found(move |_| {
        let loaded = &mut objects().modules.loaded;
        loaded.insert(to.read(), loaded.get(&library)?.clone()).map(drop)
    })
}

fn note_asked(to: Outcome, find: impl FnOnce(&Modules) -> Option<(Arc<Module>, Arc<str>)>) -> Option<()> {
    let (handle, modules) = (to.read(), &mut objects().modules);
    let (module, symbol) = find(modules)?;
    // The handle may have been another function's, in a context that has ended.
    if modules.launched.get(&handle).is_some_and(|old| old.symbol != symbol || !old.is_in(&module)) {
        modules.launched.remove(&handle);
    }
    modules.asked.insert(handle, (module, symbol)).map(drop)
}

pub fn get_function(_: &Visit, args: &mut Arguments) -> Leave {
    let (to, module, symbol): (_, Handle, *const c_char) = (args.result(), args.next(), args.next());
    on_found(move |_| {
        // SAFETY: the driver has just found a function of this name.
        let symbol = unsafe { CStr::from_ptr(symbol) }.to_string_lossy();
        note_asked(to, |all| Some((all.loaded.get(&module)?.clone(), symbol.into())))
    })
}

pub fn get_kernels_function(_: &Visit, args: &mut Arguments) -> Leave {
    let (to, kernel): (_, Handle) = (args.result(), args.next());
    on_found(move |_| note_asked(to, |all| all.asked.get(&kernel).cloned()))
}

pub fn get_variable(_: &Visit, args: &mut Arguments) -> Leave {
    let (address, size, module, symbol): (_, _, Handle, *const c_char) =
        (args.next(), args.next(), args.next(), args.next());
    on_found(move |visit| {
        let module = objects().modules.loaded.get(&module)?.handle;
        note_variable(visit, module, &peek::text(symbol), [peek::one(address)?, peek::one(size)?]).map(drop)
    })
}

fn note_variable(
    visit: &Visit,
    module: Handle,
    symbol: &str,
    [address, size]: [u64; 2],
) -> Option<Allocation> {
    let new = Allocation { address, size, kind: Kind::Variable { module }, ..Allocation::default() };
    (size > 0).then(|| memory::discover(visit, new, Backing::Variable { name: demangle(symbol) }))
}

impl Function {
    /// What a launch's handle stands for. It can be a function's or a kernel's, and only the driver can tell.
    pub fn of(visit: &Visit, handle: Handle) -> Option<Arc<Self>> {
        let asked = {
            let modules = &objects().modules;
            if let Some(known) = modules.launched.get(&handle) {
                return Some(known.clone());
            }
            modules.asked.get(&handle).cloned()
        };
        let (driver, mut name, mut owner) = (visit.driver, ptr::null(), 0);
        // SAFETY: the program is passing this handle itself.
        let (is_kernel, params) = unsafe {
            let is_kernel = driver.cuFuncGetName(&mut name, handle).is_err()
                && driver.cuKernelGetName(&mut name, handle).is_ok();
            _ = match is_kernel {
                true => driver.cuKernelGetLibrary(&mut owner, handle),
                false => driver.cuFuncGetModule(&mut owner, handle),
            };
            let describe = |index| {
                let (mut offset, mut size) = (0, 0);
                let found = match is_kernel {
                    true => driver.cuKernelGetParamInfo(handle, index, &mut offset, &mut size),
                    false => driver.cuFuncGetParamInfo(handle, index, &mut offset, &mut size),
                };
                found.map(|()| (offset as usize, size as usize))
            };
            let params: Vec<_> = (0..MAX_PARAMETERS).map_while(|index| describe(index).ok()).collect();
            let has_ended =
                describe(params.len()).is_err_and(|it| it.code == Some(warptape_calls::cuda::INVALID_VALUE));
            (is_kernel, has_ended.then_some(params))
        };
        let mut objects = objects();
        let (module, symbol) = match asked {
            Some((module, symbol)) => (Some(module), symbol),
            None if name.is_null() => return None,
            None => (objects.modules.loaded.get(&owner).cloned(), peek::text(name).into()),
        };
        let list = || {
            let program =
                module.as_ref().map_or_else(|| Module::default().list(visit), |module| module.list(visit));
            let (id, name) = (KernelId(visit.recorder.counters.next(Series::Kernel)), demangle(&symbol));
            let undescribed = vec![None; params.as_ref().map_or(0, Vec::len)];
            let kernel = Kernel { id, program, name: name.clone(), params: undescribed };
            let created = Some((Object::Kernel(id), handle));
            visit.list_implicit("__cudaRegisterFunction", Op::CreateKernels(vec![kernel]), created);
            let is_chosen = visit.recorder.chooses_kernel(&name);
            Arc::new(Self { id, handle, is_kernel, symbol, name, is_chosen, module, params })
        };
        Some(objects.modules.launched.entry(handle).or_insert_with(list).clone())
    }

    /// The blocks in a cluster, if the source or `cuFuncSetAttribute` has fixed that.
    pub fn required_cluster(&self, visit: &Visit) -> Option<[u32; 3]> {
        const WIDTH_HEIGHT_DEPTH: [u32; 3] = [11, 12, 13];
        let (driver, mut function, mut sizes) = (visit.driver, self.handle, [0; 3]);
        // SAFETY: the program is launching it.
        unsafe {
            if self.is_kernel {
                driver.cuKernelGetFunction(&mut function, self.handle).ok()?;
            }
            for (size, which) in sizes.iter_mut().zip(WIDTH_HEIGHT_DEPTH) {
                driver.cuFuncGetAttribute(size, which, function).ok()?;
            }
        }
        Some(sizes.map(|size| size as u32)).filter(|sizes| !sizes.contains(&0))
    }

    fn is_in(&self, module: &Arc<Module>) -> bool {
        self.module.as_ref().is_some_and(|own| Arc::ptr_eq(own, module))
    }
}

impl Module {
    fn list(&self, visit: &Visit) -> ProgramId {
        *self.id.get_or_init(|| {
            let program = ProgramId(visit.recorder.counters.next(Series::Program));
            let op = Op::CreateProgram {
                program,
                context: ContextId::UNKNOWN,
                origin: Origin::Binary { size: self.size },
            };
            visit.list_implicit("__cudaRegisterFatBinary", op, Some((Object::Program(program), self.handle)));
            program
        })
    }

    pub fn store(&self, visit: &Visit, tape: &Writer, gpu: Gpu) -> Result<&Stored, Omission> {
        let store = || {
            if self.image.is_empty() {
                return Err(Omission::Failed("its module cannot be read".into()));
            }
            let image = fatbin::for_device(&self.image, gpu.capability);
            let text = fatbin::ptx_of(&image).ok();
            let ptx = text.as_ref().and_then(|text| Ptx::parse(&self.name, text).ok());
            let content = Some(tape.store(&image).map_err(Omission::from)?);
            let mut module = match fatbin::is_binary(&image) {
                true => cuda::Module { image: content, ..cuda::Module::default() },
                false => cuda::Module { ptx: content, ..cuda::Module::default() },
            };
            module.name.clone_from(&self.name);
            for path in ptx.iter().flat_map(Ptx::files) {
                let source = site::read_source(path.as_ref()).map(|text| tape.store(&text));
                module
                    .sources
                    .extend(source.transpose().map_err(Omission::from)?.map(|text| (path.to_owned(), text)));
            }
            let program = Program {
                parts: vec![Part { form: Form::Cuda(module), options: String::new() }],
                link: None,
            };
            visit.recorder.write(&Entry::Program { id: self.list(visit), program: program.clone() });
            let mut variables = match &ptx {
                Some(ptx) => ptx.variables().iter().map(|variable| variable.symbol.to_string()).collect(),
                None => fatbin::variables(&image),
            };
            // Literals and tables of virtual functions never change, and the latter hold this process's addresses.
            variables.retain(|symbol| {
                !["$str", "__unnamed_", "_ZTV"].iter().any(|start| symbol.starts_with(start))
            });
            // NVIDIA's C++ libraries leave dozens of empty constants in each module, which no code uses.
            let is_used =
                |symbol: &str| text.as_ref().is_some_and(|text| text.matches(symbol).nth(1).is_some());
            let is_theirs =
                |name: String| ["cuda::std::", "thrust::"].iter().any(|start| name.starts_with(start));
            variables.retain(|symbol| !is_theirs(demangle(symbol)) || is_used(symbol));
            Ok(Stored { program, variables, samplers: text.as_deref().map(samplers) })
        };
        self.stored.get_or_init(store).as_ref().map_err(Omission::clone)
    }

    /// Where the variables are in the current context. The compiler may have dropped some.
    pub fn variables(&self, visit: &Visit, stored: &Stored) -> Vec<(String, Allocation)> {
        let find = |symbol: &String| {
            let (name, driver, [mut address, mut size]) =
                (CString::new(symbol.as_str()).ok()?, visit.driver, [0; 2]);
            // SAFETY: the module is loaded, since a kernel of it is being launched.
            let found = unsafe {
                match self.context {
                    Some(_) => driver.cuModuleGetGlobal(&mut address, &mut size, self.handle, name.as_ptr()),
                    None => (driver.cuLibraryGetGlobal(&mut address, &mut size, self.handle, name.as_ptr()))
                        .or_else(|_| {
                            driver.cuLibraryGetManaged(&mut address, &mut size, self.handle, name.as_ptr())
                        }),
                }
            };
            Some((
                symbol.clone(),
                note_variable(visit, self.handle, symbol, found.ok().map(|()| [address, size])?)?,
            ))
        };
        stored.variables.iter().filter_map(find).collect()
    }
}

/// The kernels that sample, or that make calls in a module where something does.
fn samplers(ptx: &str) -> Vec<String> {
    let has = |text: &str, opcodes: &[&str]| {
        text.split_whitespace().any(|word| opcodes.iter().any(|opcode| word.starts_with(opcode)))
    };
    const SAMPLING: [&str; 7] = ["tex.", "tld4.", "txq.", "suld.", "sust.", "sured.", "suq."];
    let kernels = ptx.split(".entry").skip(1);
    match has(ptx, &SAMPLING) {
        true => (kernels.filter(|body| has(body, &SAMPLING) || has(body, &["call"])))
            .filter_map(|body| body.split(['(', '{']).next()?.split_whitespace().next().map(str::to_owned))
            .collect(),
        false => Vec::new(),
    }
}
