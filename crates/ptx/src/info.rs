//! What a host needs to know of a module's kernels and variables.

use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};
use warptape_ir::{Kernel, ParamKind, Space};
use warptape_launch::{Arg, Clusters};

use crate::Error;
use crate::names::{demangle, variable_name};
use crate::parse::after;
use crate::syntax::{Declaration, Routine, StateSpace, Symbol, Unit};

/// The most bytes of a kernel's parameters. NVIDIA allows 32,764.
const MAX_PARAM_BYTES: u64 = 1 << 16;
/// Where a block of parameters starts in constant memory: for us, on Hopper, and from Volta to Ada. A driver aligns
/// them there, which moves those that want more than 16 bytes, as tensor maps do.
const BLOCK_STARTS: [u64; 3] = [0, 0x210, 0x160];

#[derive(Clone, Debug)]
pub struct KernelInfo {
    pub symbol: String,
    /// Demangled, and without parameters.
    pub name: String,
    pub params: Vec<ParamInfo>,
    /// Where the last parameter ends.
    pub param_bytes: u64,
    /// Of the variables that it and its direct callees name.
    pub static_shared_bytes: u64,
    /// `.maxntid`, which limits the product of a block's sizes.
    pub max_threads: Option<[u32; 3]>,
    /// `.reqntid`
    pub required_threads: Option<[u32; 3]>,
    pub clusters: ClusterRules,
    alignments: Vec<u32>,
}

/// What a kernel asks of its launches' clusters.
#[derive(Clone, Copy, Debug, Default)]
pub struct ClusterRules {
    /// `.reqnctapercluster`
    pub required: Option<[u32; 3]>,
    /// `.maxclusterrank`, the most blocks in one.
    pub most: Option<u32>,
    /// `.explicitcluster`: it cannot be launched without.
    pub is_explicit: bool,
    /// `.blocksareclusters`: a launch's grid counts clusters. That is not emulated.
    pub counts_clusters: bool,
}

impl ClusterRules {
    /// The clusters of a launch that asks for `given`, or what is wrong, which completes "a launch with ...".
    pub fn apply(&self, grid: [u32; 3], given: Option<[u32; 3]>) -> Result<Option<[u32; 3]>, String> {
        if self.counts_clusters {
            return Err("a grid that counts clusters (`.blocksareclusters`)".into());
        }
        let Some(size) = given.or(self.required) else {
            return if self.is_explicit {
                Err("no clusters, which its kernel needs".into())
            } else {
                Ok(None)
            };
        };
        let members = Clusters::new(grid.map(u64::from), size)?.members();
        match (self.required, self.most) {
            (Some(required @ [x, y, z]), _) if required != size => {
                Err(format!("other clusters than its kernel's, which have ({x}, {y}, {z}) blocks"))
            }
            (_, Some(most)) if members > most => {
                Err(format!("clusters of {members} blocks, where its kernel takes at most {most}"))
            }
            _ => Ok(Some(size)),
        }
    }
}

/// A parameter's bytes within the packed block of all.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ParamInfo {
    pub offset: u64,
    pub size: u64,
}

#[derive(Debug, thiserror::Error)]
#[error("the kernel takes {expected} bytes of parameters, and was given {given}")]
pub struct WrongSize {
    pub expected: u64,
    pub given: u64,
}

impl KernelInfo {
    pub(crate) fn new(unit: &Unit, routine: &Routine) -> Result<Self, Error> {
        let (mut params, mut param_bytes) = (Vec::new(), 0);
        for param in &routine.signature.params {
            param_bytes = after(param_bytes, param);
            if param_bytes > MAX_PARAM_BYTES {
                return Err(param.at.error(format!("the parameters have more than {MAX_PARAM_BYTES} bytes")));
            }
            params.push(ParamInfo { offset: param_bytes - param.size, size: param.size });
        }
        Ok(Self {
            symbol: routine.symbol.clone(),
            name: demangle(&routine.symbol),
            params,
            param_bytes,
            static_shared_bytes: shared_bytes(unit, routine),
            max_threads: routine.tuning.max_threads,
            required_threads: routine.tuning.required_threads,
            clusters: routine.tuning.clusters,
            alignments: routine.signature.params.iter().map(|param| param.align).collect(),
        })
    }

    /// The parameters in a block of this length, which tells who packed it.
    fn layout(&self, length: u64) -> Vec<ParamInfo> {
        let packed = |start: u64| {
            let mut end = start;
            let place = |(&ParamInfo { size, .. }, &align): (&ParamInfo, &u32)| {
                end = end.next_multiple_of(align.max(1).into()) + size;
                ParamInfo { offset: end - size - start, size }
            };
            let params: Vec<_> = self.params.iter().zip(&self.alignments).map(place).collect();
            (end - start == length).then_some(params)
        };
        BLOCK_STARTS.into_iter().find_map(packed).unwrap_or_else(|| self.params.clone())
    }

    /// The arguments in a packed parameter block, for `kernel`, which was lowered from this one. `locate` is
    /// asked for the buffer of each pointer that is not null.
    pub fn bind(
        &self,
        kernel: &Kernel,
        block: &[u8],
        mut locate: impl FnMut(u64) -> Option<Arg>,
    ) -> Result<Vec<Arg>, WrongSize> {
        if (block.len() as u64) < self.param_bytes {
            return Err(WrongSize { expected: self.param_bytes, given: block.len() as u64 });
        }
        let bind = |(&ParamInfo { offset, size }, param): (_, &warptape_ir::Param)| {
            let bytes = &block[offset as usize..(offset + size) as usize];
            let located = match (&param.kind, bytes.try_into().map(u64::from_le_bytes)) {
                (ParamKind::Pointer { .. }, Ok(0)) => Some(Arg::Null),
                (ParamKind::Pointer { .. }, Ok(address)) => locate(address),
                _ => None,
            };
            located.unwrap_or_else(|| Arg::Bytes(bytes.to_vec()))
        };
        Ok(self.layout(block.len() as u64).iter().zip(&kernel.params).map(bind).collect())
    }
}

fn shared_bytes(unit: &Unit, kernel: &Routine) -> u64 {
    let (mut seen, mut work) = (FxHashSet::default(), kernel.mentions.clone());
    let mut bytes = kernel.shared_bytes;
    while let Some(symbol) = work.pop() {
        match symbol {
            _ if !seen.insert(symbol) => {}
            Symbol::Routine(index) => {
                bytes = bytes.saturating_add(unit.routines[index].shared_bytes);
                work.extend(&unit.routines[index].mentions);
            }
            Symbol::Variable(index) => {
                let variable = &unit.variables[index];
                if variable.space == StateSpace::Shared && !variable.is_extern {
                    bytes = after(bytes, variable);
                }
            }
        }
    }
    bytes
}

/// A variable in global or constant memory that the module defines.
#[derive(Clone, Debug)]
pub struct VariableInfo {
    pub symbol: String,
    /// Demangled.
    pub name: String,
    pub space: Space,
    pub size: u64,
    pub align: u32,
    pub is_managed: bool,
    /// The first bytes; the rest are zero.
    pub initial: Arc<[u8]>,
    /// The eight bytes at each offset get the address of the variable with that index added.
    pub pointers: Vec<(u64, usize)>,
}

fn is_data(variable: &Declaration) -> bool {
    matches!(variable.space, StateSpace::Global | StateSpace::Const)
        && !variable.is_extern
        && !variable.is_texture
}

pub fn variables(unit: &Unit) -> Result<Vec<VariableInfo>, Error> {
    let data = || unit.variables.iter().filter(|variable| is_data(variable));
    let indices: FxHashMap<&str, usize> = data().map(|variable| &*variable.name).zip(0..).collect();
    let describe = |variable: &Declaration| {
        let pointers = variable.references.iter().map(|reference| match indices.get(&*reference.symbol) {
            Some(&index) => Ok((reference.offset, index)),
            None => Err(reference.at.error(format!(
                "`{}` is not defined in this module's global or constant memory",
                reference.symbol
            ))),
        });
        Ok(VariableInfo {
            symbol: variable.name.clone(),
            name: variable_name(&variable.name),
            space: if variable.space == StateSpace::Const { Space::Constant } else { Space::Global },
            size: variable.size,
            align: variable.align,
            is_managed: variable.is_managed,
            initial: variable.initial[..].into(),
            pointers: pointers.collect::<Result<_, _>>()?,
        })
    };
    data().map(describe).collect()
}
