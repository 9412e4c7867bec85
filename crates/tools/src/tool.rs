//! A tool, and the callbacks that it registers for a kernel.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, OnceLock};

use warptape_ir::ValidModule;

use crate::survey::survey;
use crate::{Counts, Instruction, Kernel, Launch, Report, Thread, ToolResult};

/// Why a tool fails. It is then called no more, and the launch goes on without it.
pub type Error = Box<dyn std::error::Error + Send + Sync>;
/// What callbacks return.
pub type Result<T = ()> = std::result::Result<T, Error>;

type AtBuild = Box<dyn FnMut(&Arc<Kernel>, &mut Callbacks) -> Result + Send>;
type AtResults = Box<dyn FnOnce(&mut ToolResult) -> Result + Send>;
type AtLaunch = Box<dyn Fn(&Launch) -> Result + Send + Sync>;
type AtThread = Box<dyn Fn(&mut Thread) -> Result + Send + Sync>;
type AtInstruction = Box<dyn Fn(&mut Thread, &Instruction) -> Result + Send + Sync>;
type AtComplete = Box<dyn FnOnce(&Kernel, &Counts, &mut Report) -> Result + Send + Sync>;

/// An analysis of running kernels.
pub struct Tool {
    pub(crate) name: String,
    pub(crate) at_build: AtBuild,
    pub(crate) at_results: Option<AtResults>,
}

impl Tool {
    /// `kernel_build` is called once for each kernel, before its first launch, and registers the other callbacks.
    pub fn new(
        name: impl Into<String>,
        kernel_build: impl FnMut(&Arc<Kernel>, &mut Callbacks) -> Result + Send + 'static,
    ) -> Self {
        Self { name: name.into(), at_build: Box::new(kernel_build), at_results: None }
    }

    /// `conclude` is called once with the reports of all kernels, when those of all processes have been added up.
    pub fn concluding(self, conclude: impl FnOnce(&mut ToolResult) -> Result + Send + 'static) -> Self {
        Self { at_results: Some(Box::new(conclude)), ..self }
    }
}

/// The callbacks of one kernel. Those at one point fire in the order of their registration.
pub struct Callbacks {
    /// The tool that is registering. Each callback is kept with the number of its own.
    pub(crate) tool: usize,
    /// Set while tools register.
    pub(crate) program: Option<(Arc<ValidModule>, Arc<Kernel>)>,
    pub(crate) at_launch: [Vec<(usize, AtLaunch)>; 4],
    pub(crate) at_thread: [Vec<(usize, AtThread)>; 2],
    pub(crate) at_instruction: Vec<(usize, AtInstruction)>,
    /// Indices into `at_instruction`: those before and those after each instruction.
    pub(crate) at_hook: Vec<Vec<usize>>,
    pub(crate) at_complete: Vec<(usize, AtComplete)>,
    pub(crate) counts_instructions: bool,
    pub(crate) counts_branches: bool,
    pub(crate) is_serial: bool,
}

impl Callbacks {
    pub(crate) fn new(module: Arc<ValidModule>, kernel: Arc<Kernel>) -> Self {
        Self {
            tool: 0,
            at_launch: Default::default(),
            at_thread: Default::default(),
            at_instruction: Vec::new(),
            at_hook: vec![Vec::new(); 2 * kernel.all.len()],
            at_complete: Vec::new(),
            counts_instructions: false,
            counts_branches: false,
            is_serial: false,
            program: Some((module, kernel)),
        }
    }

    /// The emulator takes up a launch.
    pub fn execution_begin(&mut self, call: impl Fn(&Launch) -> Result + Send + Sync + 'static) {
        self.at_launch[0].push((self.tool, Box::new(call)));
    }

    /// Memory is in place, and nothing has run.
    pub fn kernel_begin(&mut self, call: impl Fn(&Launch) -> Result + Send + Sync + 'static) {
        self.at_launch[1].push((self.tool, Box::new(call)));
    }

    /// A thread is about to run its first instruction.
    pub fn thread_begin(&mut self, call: impl Fn(&mut Thread) -> Result + Send + Sync + 'static) {
        self.at_thread[0].push((self.tool, Box::new(call)));
    }

    /// A thread is about to run one of these instructions of the kernel.
    pub fn before<'k>(
        &mut self,
        instructions: impl IntoIterator<Item = &'k Instruction>,
        call: impl Fn(&mut Thread, &Instruction) -> Result + Send + Sync + 'static,
    ) {
        self.at_instructions(instructions, 0, Box::new(call));
    }

    /// A thread has run one of these. At a branch or the thread's last instruction, its lanes are still there.
    pub fn after<'k>(
        &mut self,
        instructions: impl IntoIterator<Item = &'k Instruction>,
        call: impl Fn(&mut Thread, &Instruction) -> Result + Send + Sync + 'static,
    ) {
        self.at_instructions(instructions, 1, Box::new(call));
    }

    /// The last lane of a thread has ended.
    pub fn thread_end(&mut self, call: impl Fn(&mut Thread) -> Result + Send + Sync + 'static) {
        self.at_thread[1].push((self.tool, Box::new(call)));
    }

    /// All threads have ended, or the launch cannot go on.
    pub fn kernel_end(&mut self, call: impl Fn(&Launch) -> Result + Send + Sync + 'static) {
        self.at_launch[2].push((self.tool, Box::new(call)));
    }

    /// The emulator is done with the launch.
    pub fn execution_end(&mut self, call: impl Fn(&Launch) -> Result + Send + Sync + 'static) {
        self.at_launch[3].push((self.tool, Box::new(call)));
    }

    /// The kernel has had its last launch. The counts are those of all its launches.
    pub fn kernel_complete(
        &mut self,
        call: impl FnOnce(&Kernel, &Counts, &mut Report) -> Result + Send + Sync + 'static,
    ) {
        self.at_complete.push((self.tool, Box::new(call)));
    }

    /// Has the engine count instructions and blocks, which is far cheaper than a callback.
    pub fn count_instructions(&mut self) {
        self.counts_instructions = true;
    }

    /// Has it count the ways out of each block too.
    pub fn count_branches(&mut self) {
        (self.counts_instructions, self.counts_branches) = (true, true);
    }

    /// Has all callbacks of this kernel come from tile 0, in the order of the emulator's one schedule.
    pub fn run_serially(&mut self) {
        self.is_serial = true;
    }

    /// The other kernels of the kernel's program, whether or not they are ever launched.
    pub fn other_kernels(&self) -> Vec<Arc<Kernel>> {
        let Some((module, kernel)) = &self.program else { return Vec::new() };
        let others = module.kernels.iter().filter(|other| other.name != kernel.name);
        others.filter_map(|other| Some(survey(module, &other.name)?.kernel)).collect()
    }

    fn at_instructions<'k>(
        &mut self,
        instructions: impl IntoIterator<Item = &'k Instruction>,
        side: usize,
        call: AtInstruction,
    ) {
        let index = self.at_instruction.len();
        self.at_instruction.push((self.tool, call));
        for instruction in instructions {
            let calls = self.at_hook.get_mut(2 * instruction.id + side);
            calls.expect("the instruction is of another kernel").push(index);
        }
    }

    pub(crate) fn follows_threads(&self) -> bool {
        self.at_thread.iter().any(|calls| !calls.is_empty())
    }

    pub(crate) fn has_hooks(&self) -> bool {
        self.follows_threads() || self.at_hook.iter().any(|calls| !calls.is_empty())
    }
}

/// How each tool has failed, if it has.
pub(crate) struct Failures(pub Vec<OnceLock<String>>);

impl Failures {
    /// Calls a tool unless it has failed. `place` completes "failed ...".
    #[inline]
    pub fn call(&self, tool: usize, call: impl FnOnce() -> Result, place: impl FnOnce() -> String) {
        if self.0[tool].get().is_some() {
            return;
        }
        let cause = match catch_unwind(AssertUnwindSafe(call)) {
            Ok(Ok(())) => return,
            Ok(Err(error)) => error.to_string(),
            Err(panic) => {
                let text = panic.downcast_ref::<String>().map(String::as_str);
                format!(
                    "it panicked: {}",
                    text.or(panic.downcast_ref::<&str>().copied()).unwrap_or("no message")
                )
            }
        };
        _ = self.0[tool].set(format!("{}: {cause}", place()));
    }
}
