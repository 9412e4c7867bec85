//! Builds `.cu` and `.ptx` files, and gives their launches what a CUDA device would.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;
use std::process::Command;
use std::sync::Arc;

use warptape_ir::{ParamKind, Space, ValidModule};
use warptape_launch::{Arg, BufferAccess, BufferView, Freed, Surroundings, heap_bytes};
use warptape_ptx::{ClusterRules, GRID_WORKSPACE, GRID_WORKSPACE_BYTES, Ptx};

use crate::Result;
use crate::script::{Argument, Script, Step};

const NVCC: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../scripts/nvcc");
const HEAP_BYTES: u64 = 1 << 20;

pub fn has_nvcc() -> bool {
    Command::new(NVCC).arg("--version").output().is_ok_and(|output| output.status.success())
}

/// The address of the allocation that follows some of these sizes. They lie as close as `cudaMalloc`'s.
pub fn address_after(allocations: &[(usize, Option<Vec<u8>>)]) -> u64 {
    0x7f00_0000_0000
        + allocations.iter().map(|(size, _)| (*size as u64 + 1).next_multiple_of(256)).sum::<u64>()
}

fn compile(path: &Path, source: &str, options: &str, cache: &Path) -> Result<String> {
    let mut key = blake3::Hasher::new();
    key.update(format!("{:?}", (path, source, options, std::env::var_os("NVCC"))).as_bytes());
    let siblings = path.parent().and_then(|folder| fs::read_dir(folder).ok()).into_iter().flatten().flatten();
    let mut headers: Vec<_> = siblings
        .map(|entry| entry.path())
        .filter(|path| path.extension().is_some_and(|end| end == "cuh"))
        .collect();
    headers.sort();
    headers.iter().for_each(|header| _ = key.update(&fs::read(header).unwrap_or_default()));
    let cached = cache.join(format!("{}.ptx", key.finalize()));
    if !cached.exists() {
        let partial = cached.with_extension(std::process::id().to_string());
        let lines = if options.split_whitespace().any(|option| option == "-G") { "-w" } else { "-lineinfo" };
        let mut nvcc = Command::new(NVCC);
        nvcc.args(["-ptx", lines]).args(options.split_whitespace()).arg(path).arg("-o").arg(&partial);
        let output = nvcc.output().map_err(|error| format!("nvcc: {error}"))?;
        if !output.status.success() {
            return Err(String::from_utf8_lossy(&output.stderr).into_owned());
        }
        fs::rename(partial, &cached).map_err(|error| error.to_string())?;
    }
    fs::read_to_string(cached).map_err(|error| error.to_string())
}

pub struct Program {
    /// By the names that launches use.
    pub kernels: BTreeMap<String, Arc<ValidModule>>,
    pub clusters: BTreeMap<String, ClusterRules>,
    surroundings: Surroundings,
    workspace: BufferView,
}

impl Program {
    /// Adds the allocations that the module needs to those of `script`.
    pub fn build(path: &Path, source: &str, script: &mut Script, cache: &Path) -> Result<Self> {
        let text = match path.extension().is_some_and(|extension| extension == "ptx") {
            true => source.replace("BUG", &script.bug.to_string()),
            false => compile(path, source, &script.options, cache)?,
        };
        let ptx = Ptx::parse("test.ptx", &text).map_err(|error| error.to_string())?;
        let (mut kernels, mut clusters) = (BTreeMap::new(), BTreeMap::new());
        for (_, step) in &script.steps {
            let Step::Launch { kernel, .. } = step else { continue };
            let info = ptx.kernels().iter().find(|info| info.name.split('<').next() == Some(kernel));
            let info = info.ok_or(format!("there is no kernel `{kernel}`"))?;
            clusters.insert(kernel.clone(), info.clusters);
            if !kernels.contains_key(kernel) {
                let module = ptx.lower(&info.symbol, &|path| fs::read_to_string(path).ok().map(Arc::from));
                kernels.insert(kernel.clone(), Arc::new(module.map_err(|error| error.to_string())?));
            }
        }

        let mut surroundings = Surroundings::default();
        let named = script.buffers.iter().enumerate();
        let whole = named.filter(|(_, buffer)| buffer.bytes.len() == script.allocations[buffer.allocation].0);
        surroundings.buffers = whole
            .map(|(index, buffer)| BufferView { name: Some(buffer.name.clone()), ..script.view(index) })
            .collect();
        let mut views = Vec::new();
        for variable in ptx.variables() {
            let mut bytes = variable.initial.to_vec();
            bytes.resize(variable.size as usize, 0);
            let access = if variable.space == Space::Constant {
                BufferAccess::ReadOnly
            } else {
                BufferAccess::ReadWrite
            };
            views.push(match script.find(&variable.name) {
                Some(buffer) => script.view(buffer),
                None => BufferView { access, ..allocate(script, bytes) },
            });
        }
        for (variable, view) in ptx.variables().iter().zip(&views) {
            for &(offset, target) in &variable.pointers {
                let address = address_after(&script.allocations[..views[target].allocation]);
                let bytes = script.allocations[view.allocation].1.as_mut();
                if let Some(cell) = bytes.and_then(|bytes| bytes[offset as usize..].first_chunk_mut()) {
                    *cell = u64::from_le_bytes(*cell).wrapping_add(address).to_le_bytes();
                }
            }
            surroundings.variables.push((variable.symbol.clone(), view.clone()));
        }
        let textures =
            ptx.textures().iter().filter_map(|name| Some((name.clone(), script.view(script.find(name)?))));
        surroundings.variables.extend(textures);
        if text.contains("malloc") || text.contains("free") {
            surroundings.heap = Some(allocate(script, vec![0; heap_bytes(HEAP_BYTES) as usize]).allocation);
        }
        let zeros = address_after(&script.allocations);
        allocate(script, vec![0; GRID_WORKSPACE_BYTES as usize]);
        Ok(Self { kernels, clusters, surroundings, workspace: allocate(script, zeros.to_le_bytes().into()) })
    }

    /// `freed` holds indices of buffers.
    pub fn surroundings(
        &self,
        script: &Script,
        shared: u64,
        cooperative: bool,
        freed: &[usize],
    ) -> Surroundings {
        let mut all = Surroundings { dynamic_local_bytes: shared, ..self.surroundings.clone() };
        all.variables.extend(cooperative.then(|| (GRID_WORKSPACE.to_owned(), self.workspace.clone())));
        for &index in freed {
            let BufferView { allocation, size, number, .. } = script.view(index);
            let (address, name) =
                (address_after(&script.allocations[..allocation]), script.buffers[index].name.clone());
            all.buffers.retain(|view| view.allocation != allocation);
            all.freed.push(Freed { address, size, number, name: Some(name) });
        }
        all
    }
}

fn allocate(script: &mut Script, bytes: Vec<u8>) -> BufferView {
    let (allocation, size) = (script.allocations.len(), bytes.len() as u64);
    script.allocations.push((bytes.len(), Some(bytes)));
    BufferView { allocation, offset: 0, size, access: BufferAccess::ReadWrite, number: None, name: None }
}

/// Where CUDA differs: a buffer is an address, which may lie within an allocation or be passed as a number.
pub fn bind(script: &Script, kind: &ParamKind, argument: &Argument, freed: &[usize]) -> Option<Arg> {
    let &Argument::Buffer(index) = argument else { return None };
    let view = script.view(index);
    let address = address_after(&script.allocations[..view.allocation]) + view.offset;
    match kind {
        ParamKind::Struct { .. } => None,
        ParamKind::Pointer { .. } if !freed.contains(&index) => {
            let whole =
                BufferView { offset: 0, size: script.allocations[view.allocation].0 as u64, ..view.clone() };
            Some(if whole == view {
                Arg::Buffer(view)
            } else {
                Arg::Interior { view: whole, start: view.offset }
            })
        }
        _ => Some(Arg::Bytes(address.to_le_bytes().into())),
    }
}
