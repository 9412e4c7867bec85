//! Makes a launch from source and arrays. It becomes a tape in memory, so all that works on a recorded launch
//! works on it.

mod argument;
mod opencl;
mod ptx;

pub use argument::{Argument, Scalar};
use warptape_ir::Dialect;
use warptape_replay::{Halt, Provenance, Solo};
use warptape_tape::{Omission, Writer};

use crate::{Error, Launch, Result, Tape};

/// Makes a [`Launch`] from source and arrays. The crate's first example shows one.
#[derive(Clone, Debug)]
#[must_use]
pub struct Builder {
    dialect: Dialect,
    source: String,
    kernel: String,
    options: String,
    size: Option<Size>,
    local: Vec<u64>,
    shared: u64,
    cooperative: bool,
    cluster: Vec<u64>,
    arguments: Vec<Argument>,
}

#[derive(Clone, Debug)]
enum Size {
    Items(Vec<u64>),
    Groups(Vec<u64>),
}

impl Builder {
    /// A launch of a kernel in OpenCL C.
    pub fn opencl(source: impl Into<String>, kernel: impl Into<String>) -> Self {
        let (source, kernel) = (source.into(), kernel.into());
        let (options, size, local, shared, cooperative, cluster, arguments) = Default::default();
        Self {
            dialect: Dialect::OpenCl,
            source,
            kernel,
            options,
            size,
            local,
            shared,
            cooperative,
            cluster,
            arguments,
        }
    }

    /// A launch of a kernel in PTX, by its symbol or its demangled name. The module's variables start as it
    /// declares them, and the files that its line information names are read when the launch is built.
    ///
    /// ```
    /// use warptape::{Argument, Builder, Launch, Options};
    ///
    /// let ptx = ".version 8.0 .target sm_75 .address_size 64
    /// .entry count(.param .u64 total) {
    ///     .reg .u64 %at;
    ///     ld.param.u64 %at, [total];
    ///     red.global.add.u32 [%at], 1;
    /// }";
    /// let built = Builder::ptx(ptx, "count").grid([2]).local([32]).arguments([Argument::array(&[1])]).build()?;
    ///
    /// // As plain data, it can be changed.
    /// let mut state = built.to_state()?;
    /// state.launch.grid = [3, 1, 1];
    /// let launch = Launch::from_state(&state)?;
    /// assert_eq!(launch.run(&Options::new())?.values::<u32>(&launch.operand("total")?)?, [97]);
    /// # Ok::<(), warptape::Error>(())
    /// ```
    pub fn ptx(source: impl Into<String>, kernel: impl Into<String>) -> Self {
        Self { dialect: Dialect::Cuda, ..Self::opencl(source, kernel) }
    }

    /// The bytes of dynamic shared memory in a block, for PTX.
    pub fn shared(self, bytes: u64) -> Self {
        Self { shared: bytes, ..self }
    }

    /// Lets the whole grid synchronise, for PTX.
    pub fn cooperative(self, cooperative: bool) -> Self {
        Self { cooperative, ..self }
    }

    /// The blocks in a cluster along one to three dimensions, for PTX that does not declare them.
    pub fn cluster(self, size: impl Into<Vec<u64>>) -> Self {
        Self { cluster: size.into(), ..self }
    }

    /// The options that `clBuildProgram` would get. Headers are read when the launch is built.
    pub fn options(self, options: impl Into<String>) -> Self {
        Self { options: options.into(), ..self }
    }

    /// The work-items, or threads, along one to three dimensions.
    pub fn global(self, size: impl Into<Vec<u64>>) -> Self {
        Self { size: Some(Size::Items(size.into())), ..self }
    }

    /// The groups, or blocks, along one to three dimensions, in place of [`Self::global`].
    pub fn grid(self, size: impl Into<Vec<u64>>) -> Self {
        Self { size: Some(Size::Groups(size.into())), ..self }
    }

    /// The size of a group, or block. Without it, OpenCL C gets what a device would choose.
    pub fn local(self, size: impl Into<Vec<u64>>) -> Self {
        Self { local: size.into(), ..self }
    }

    /// One for each of the kernel's parameters.
    pub fn arguments(self, arguments: impl IntoIterator<Item = Argument>) -> Self {
        Self { arguments: arguments.into_iter().collect(), ..self }
    }

    /// Compiles the kernel, and tests that the arguments fit it.
    pub fn build(self) -> Result<Launch> {
        let provenance = Provenance::default();
        let tape = warptape_tape::Tape::in_memory(provenance.about(), |out| -> Built<()> {
            Ok(self.solo(out)?.write(out, &provenance)?)
        });
        let name = "the launch that was built";
        Tape::new(tape.map_err(|halt| Error::of(halt, name))?, name.into()).launch(1)
    }

    fn solo(&self, out: &Writer) -> Built<Solo> {
        match self.dialect {
            Dialect::Cuda => ptx::solo(self, out),
            Dialect::OpenCl if self.shared == 0 && !self.cooperative && self.cluster.is_empty() => {
                opencl::solo(self, out)
            }
            Dialect::OpenCl => Err(Halt::Usage(
                "only a launch of PTX has dynamic shared memory or clusters, or is cooperative".into(),
            )),
        }
    }

    /// `required` is the group size that the kernel declares.
    fn geometry(&self, required: Option<[u32; 3]>) -> Built<[Vec<u64>; 3]> {
        let wrong = |why: &str| Halt::Usage(format!("cannot build {why}"));
        let (Size::Items(size) | Size::Groups(size)) =
            self.size.as_ref().ok_or_else(|| wrong("a launch with neither a global size nor a grid"))?;
        let dimensions = size.len().max(self.local.len());
        let padded = |sizes: &[u64]| (0..dimensions).map(|d| sizes.get(d).copied().unwrap_or(1)).collect();
        let local: Vec<u64> = if self.local.is_empty() { Vec::new() } else { padded(&self.local) };
        let mut global: Vec<u64> = padded(size);
        if matches!(self.size, Some(Size::Groups(_))) {
            if local.is_empty() {
                return Err(wrong("a launch with a grid and no size for its blocks"));
            }
            global.iter_mut().zip(&local).for_each(|(size, local)| *size = size.saturating_mul(*local));
        }
        if size.is_empty() {
            return Err(wrong("a launch that does not have 1, 2 or 3 dimensions"));
        }
        let geometry = warptape_replay::geometry(&global, &local, &[], required);
        let chosen = geometry.map_err(|flaw| wrong(&flaw.to_string()))?.local;
        match required.filter(|&required| required != chosen) {
            Some(required) => {
                Err(wrong(&format!("groups of {chosen:?} for a kernel that requires {required:?}")))
            }
            None => Ok([global, local, Vec::new()]),
        }
    }

    fn no_such_kernel<'a>(&self, known: impl Iterator<Item = &'a str>) -> Halt {
        Halt::Usage(format!(
            "there is no kernel `{}`; the source has {:?}",
            self.kernel,
            Vec::from_iter(known)
        ))
    }
}

type Built<T> = std::result::Result<T, Halt>;

fn never_ran() -> Omission {
    Omission::Failed("it was built, and not recorded".into())
}
