//! One launch: its memory before and after, and running it.

use std::fs::File;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::sync::Arc;
use std::{fmt, io};

use warptape_launch::Allocation;
use warptape_replay::{Programs, Role, export, extract, import, operands};
use warptape_tape::{Listed, Memory};

use crate::{Element, Error, LaunchState, Options, Report, Result, Scalar, Tape, Verdict};

/// One run of a kernel, with all that running it again needs. It comes from [`Tape::launch`] or a
/// [`Builder`](crate::Builder), and never changes.
#[derive(Clone)]
pub struct Launch {
    tape: Tape,
    listed: Arc<Listed>,
}

/// A buffer as one launch has it: an argument, a module's variable, or memory that pointers lead to.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Operand {
    /// The parameter's or the variable's.
    pub name: Option<String>,
    /// The position of its parameter, from 0.
    pub parameter: Option<usize>,
    /// The buffer's number on the tape.
    pub buffer: u64,
    /// In bytes. An argument that points into the middle of a buffer has all of it.
    pub size: usize,
    /// Where in it the argument points, in bytes.
    pub pointer: usize,
    /// The type of its numbers, if the kernel gives them one.
    pub element: Option<Element>,
    launch: Launch,
    inner: warptape_replay::Operand,
}

/// What came of running a launch on the emulator.
pub struct Run {
    report: Report,
    launch: Launch,
    memory: Option<Vec<Allocation<'static>>>,
}

impl Launch {
    pub(crate) fn new(tape: Tape, listed: Listed) -> Self {
        Self { tape, listed: Arc::new(listed) }
    }

    /// As [`Tape::reel`].
    #[doc(hidden)]
    pub fn reel(&self, options: &Options) -> warptape_debugger::Reel {
        self.tape.reel(Some(self.number()), options)
    }

    /// The launch that a state describes, with the state's results as its recorded ones.
    pub fn from_state(state: &LaunchState) -> Result<Self> {
        let name = "the launch state";
        Tape::new(import(state).map_err(|halt| Error::of(halt, name))?, name.into()).launch(1)
    }

    /// A CUDA launch as plain data, with only the memory that it can reach. It fails where that would run
    /// differently, as for a kernel that calls `malloc`.
    pub fn to_state(&self) -> Result<LaunchState> {
        export(self.tape.file(), &self.listed, self.memory()?).map_err(|halt| self.tape.error(halt))
    }

    /// Its number on its tape. One that was built has number 1.
    pub fn number(&self) -> u64 {
        self.listed.id.0
    }

    /// The kernel's name, demangled.
    pub fn kernel(&self) -> &str {
        &self.listed.begun.kernel
    }

    /// The work-items, or threads, along each dimension.
    pub fn global_size(&self) -> &[u64] {
        &self.listed.launch.global
    }

    /// The size of a group, or block. It is empty if the device chooses.
    pub fn local_size(&self) -> &[u64] {
        &self.listed.launch.local
    }

    /// The OpenCL C or PTX that defines its kernel, to edit for [`Options::source`].
    pub fn source(&self) -> Result<String> {
        let source = Programs::new(&self.tape.catalog()?).source(self.memory()?.inputs.code);
        Ok(String::from_utf8_lossy(&source.map_err(|halt| self.tape.error(halt))?).into_owned())
    }

    /// All of its memory. Arguments come first, in order.
    pub fn operands(&self) -> Result<Vec<Operand>> {
        let (catalog, memory) = (self.tape.catalog()?, self.memory()?);
        let mut programs = Programs::new(&catalog);
        let describe = |inner: warptape_replay::Operand| {
            let description = programs.describe(memory, &inner).map_err(|halt| self.tape.error(halt))?;
            Ok(Operand {
                element: description.element(),
                name: description.name,
                parameter: if let Role::Argument(position) = inner.role { Some(position) } else { None },
                buffer: inner.buffer,
                size: inner.range.len(),
                pointer: inner.pointer,
                launch: self.clone(),
                inner,
            })
        };
        operands(memory).into_iter().map(describe).collect()
    }

    /// The operand that is bound to the parameter or variable of this name.
    pub fn operand(&self, name: &str) -> Result<Operand> {
        let all = self.operands()?;
        all.iter().find(|operand| operand.name.as_deref() == Some(name)).cloned().ok_or_else(|| {
            let names: Vec<_> = all.iter().filter_map(|operand| operand.name.as_deref()).collect();
            Error::Usage(format!("launch {} has no buffer {name:?}; it has {names:?}", self.number()))
        })
    }

    /// Runs it on the emulator, under the checks. Earlier launches of its tape are taken to have written all
    /// that they could.
    pub fn run(&self, options: &Options) -> Result<Run> {
        let (report, memory) = self.tape.check_some(Some(self.number()), None, options)?;
        Ok(Run { report, launch: self.clone(), memory })
    }

    /// Runs it on the emulator, and compares its results with the recorded ones.
    pub fn replay(&self, options: &Options) -> Result<Verdict> {
        let verdict = self.tape.replay_some(Some(self.number()), options)?.pop();
        verdict.ok_or_else(|| Error::Unsupported("the replay was interrupted".into()))
    }

    /// Writes it as a tape that needs nothing else, with all its results. An earlier file stays until the new one is whole.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        let (catalog, memory) = (self.tape.catalog()?, self.memory()?);
        self.write(path.as_ref(), |file| {
            extract(&catalog, &self.listed, memory, file, true)
                .map(|_| Ok(()))
                .map_err(|halt| self.tape.error(halt))
        })
    }

    /// Writes [`Self::to_state`] as an Ocelot checkpoint, in the same way.
    pub fn save_checkpoint(&self, path: impl AsRef<Path>) -> Result<()> {
        self.write(path.as_ref(), |file| Ok(self.to_state()?.write(file)))
    }

    fn write(&self, path: &Path, fill: impl FnOnce(File) -> Result<io::Result<()>>) -> Result<()> {
        let cannot =
            |cause: &dyn fmt::Display| Error::File(format!("cannot write {}: {cause}", path.display()));
        match path.metadata() {
            Ok(old) if self.tape.file().identity().is_ok_and(|own| own == (old.dev(), old.ino())) => {
                return Err(cannot(&"it is the tape that is being read"));
            }
            Ok(old) if !old.is_file() => return Err(cannot(&"it is not a plain file")),
            _ => {}
        }
        let draft = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(path));
        let draft = draft.map_err(|error| cannot(&error.kind()))?;
        let file = draft.reopen().map_err(|error| cannot(&error))?;
        fill(file)?.map_err(|error| cannot(&error))?;
        draft.persist(path).map(drop).map_err(|failed| cannot(&failed.error))
    }

    fn memory(&self) -> Result<&Memory> {
        let why =
            |why| Error::Unsupported(format!("the memory of launch {} was not kept: {why}", self.number()));
        self.listed.memory.as_ref().map_err(why)
    }
}

impl Operand {
    /// Its bytes when the launch began.
    pub fn before(&self) -> Result<Vec<u8>> {
        self.read(self.launch.memory()?.inputs.regions[self.inner.region].before)
    }

    /// Its bytes as the recorded launch left them. [`Run::bytes`] gives the emulator's.
    pub fn after(&self) -> Result<Vec<u8>> {
        let number = self.launch.number();
        let why = |why| Error::Unsupported(format!("the results of launch {number} are not known: {why}"));
        self.read(self.launch.memory()?.after.as_ref().map_err(why)?[self.inner.region])
    }

    fn read(&self, content: warptape_tape::Content) -> Result<Vec<u8>> {
        let tape = &self.launch.tape;
        self.inner.read(tape.file(), content).map_err(|halt| tape.error(halt))
    }
}

impl Run {
    /// What the checks found.
    pub fn report(&self) -> &Report {
        &self.report
    }

    /// The bytes that the launch left in one of its operands.
    pub fn bytes(&self, operand: &Operand) -> Result<&[u8]> {
        if !Arc::ptr_eq(&operand.launch.listed, &self.launch.listed) {
            return Err(Error::Usage("the operand belongs to another launch".into()));
        }
        let unfinished =
            || Error::Unsupported(format!("the launch did not run to its end:\n{}", self.report));
        let memory = self.memory.as_ref().ok_or_else(unfinished)?;
        Ok(&memory[operand.inner.region].bytes[operand.inner.range.clone()])
    }

    /// The same bytes as numbers. Any that make no whole number are left out.
    pub fn values<T: Scalar>(&self, operand: &Operand) -> Result<Vec<T>> {
        Ok(self.bytes(operand)?.chunks_exact(size_of::<T>()).map(T::read).collect())
    }
}

impl fmt::Debug for Launch {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "Launch({} of {:?} in {:?})", self.number(), self.kernel(), self.tape)
    }
}

impl fmt::Debug for Run {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("Run")
            .field("launch", &self.launch)
            .field("report", &self.report)
            .finish_non_exhaustive()
    }
}
