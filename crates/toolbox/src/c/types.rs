//! The structs and callbacks of the C API, and a kernel's description in them.

use std::ffi::{CString, c_char, c_void};
use std::ptr::null;
use std::sync::Arc;

use rustc_hash::FxHashMap;
use warptape_tools::{Instruction, Kernel, Language, Operand, Result};

use super::declare::{callbacks, comment, declaration, function, structs};

/// Never made: a pointer to it is only a number that names a callback's frame.
pub enum wt_state {}

structs! {
    /// A value that an instruction reads or gives.
    struct wt_operand {
        /// WT_I32 and so on.
        kind: u32,
        /// The register in PTX, or else null.
        name: *const c_char,
    }
    struct wt_access {
        /// WT_LOAD, WT_STORE or WT_ATOMIC.
        kind: u32,
        /// WT_GLOBAL and so on.
        space: u32,
        /// What each lane moves, or 0 if that is known only as it runs.
        bytes: u64,
    }
    struct wt_instruction {
        /// Its place in the kernel's `instructions`, its block's id, and its place in that block.
        id: usize,
        block: usize,
        offset: usize,
        opcode: *const c_char,
        /// Null and 0 where they are not known.
        file: *const c_char,
        line: u32,
        column: u32,
        /// Its line in the PTX, or 0.
        listing_line: u32,
        operands: *const wt_operand,
        operand_count: usize,
        results: *const wt_operand,
        result_count: usize,
        accesses: *const wt_access,
        access_count: usize,
        /// The arithmetic of one lane.
        integer_operations: u32,
        half_operations: u32,
        float_operations: u32,
        double_operations: u32,
        is_guarded: bool,
        is_branch: bool,
        ends_thread: bool,
    }
    struct wt_block {
        id: usize,
        instructions: *const wt_instruction,
        instruction_count: usize,
        /// The ids of blocks.
        successors: *const usize,
        successor_count: usize,
    }
    /// It stays valid, with all that it points to, for as long as the tool is called.
    struct wt_kernel {
        name: *const c_char,
        is_cuda: bool,
        blocks: *const wt_block,
        block_count: usize,
        /// After the instructions come the parts: accesses that an instruction makes in a loop of its own.
        instructions: *const wt_instruction,
        instruction_count: usize,
        part_count: usize,
    }
    struct wt_argument {
        name: *const c_char,
        /// Where a buffer starts, or 0.
        address: u64,
        /// What a buffer holds now, or the value of a scalar or a struct.
        bytes: *const c_void,
        size: usize,
    }
    /// It is valid during one callback.
    struct wt_launch {
        number: u64,
        kernel: *const wt_kernel,
        global_size: [u64; 3],
        group_size: [u64; 3],
        arguments: *const wt_argument,
        argument_count: usize,
        /// Whether every lane has run to its end.
        completed: bool,
    }
    /// How often something ran, in warps and in their active lanes.
    struct wt_count {
        threads: u64,
        lanes: u64,
    }
}

callbacks! {
    fn wt_kernel_callback(kernel: *const wt_kernel, state: *mut wt_state, data: *mut c_void);
    fn wt_launch_callback(launch: *const wt_launch, state: *mut wt_state, data: *mut c_void);
    fn wt_thread_callback(tile: u32, thread: u64, state: *mut wt_state, data: *mut c_void);
    fn wt_instruction_callback(
        tile: u32, thread: u64, instruction: *const wt_instruction, state: *mut wt_state, data: *mut c_void,
    );
}

/// A kernel as C sees it. Moving it moves nothing that is pointed to.
pub struct Described {
    pub kernel: Arc<Kernel>,
    pub described: Box<wt_kernel>,
    pub instructions: Vec<wt_instruction>,
    blocks: Vec<wt_block>,
    _pool: Pool,
}

// SAFETY: it points only to memory that it owns, and never changes.
unsafe impl Send for Described {}
// SAFETY: as above.
unsafe impl Sync for Described {}

#[derive(Default)]
pub struct Pool {
    texts: FxHashMap<String, CString>,
    operands: Vec<Vec<wt_operand>>,
    accesses: Vec<Vec<wt_access>>,
}

impl Pool {
    pub fn text(&mut self, text: &str) -> *const c_char {
        let make = || CString::new(text.replace('\0', "")).unwrap_or_default();
        self.texts.entry(text.to_owned()).or_insert_with(make).as_ptr()
    }

    fn operands(&mut self, all: &[Operand]) -> *const wt_operand {
        let operand = |it: &Operand| wt_operand {
            kind: it.ty as u32,
            name: it.name.as_ref().map_or(null(), |name| self.text(name)),
        };
        let all = all.iter().map(operand).collect();
        keep(&mut self.operands, all)
    }

    fn instruction(&mut self, it: &Instruction) -> wt_instruction {
        let accesses = it.accesses.iter().map(|access| wt_access {
            kind: access.kind as u32,
            space: access.space as u32,
            bytes: access.bytes.unwrap_or(0),
        });
        let (file, line, column) = it
            .location
            .as_ref()
            .map_or((null(), 0, 0), |at| (self.text(&at.source.name), at.line, at.column));
        wt_instruction {
            id: it.id,
            block: it.block,
            offset: it.offset,
            opcode: self.text(&it.opcode),
            file,
            line,
            column,
            listing_line: it.listing.as_ref().map_or(0, |at| at.line),
            operands: self.operands(&it.operands),
            operand_count: it.operands.len(),
            results: self.operands(&it.results),
            result_count: it.results.len(),
            accesses: keep(&mut self.accesses, accesses.collect()),
            access_count: it.accesses.len(),
            integer_operations: it.operations.integer,
            half_operations: it.operations.half,
            float_operations: it.operations.float,
            double_operations: it.operations.double,
            is_guarded: it.is_guarded,
            is_branch: it.is_branch,
            ends_thread: it.ends_thread,
        }
    }
}

fn keep<T>(pool: &mut Vec<Vec<T>>, items: Vec<T>) -> *const T {
    pool.push(items);
    pool[pool.len() - 1].as_ptr()
}

impl Described {
    pub fn new(kernel: Arc<Kernel>) -> Self {
        let mut pool = Pool::default();
        let instructions: Vec<_> =
            kernel.instructions().iter().chain(kernel.parts()).map(|it| pool.instruction(it)).collect();
        let block = |block: &warptape_tools::Block| wt_block {
            id: block.id,
            instructions: instructions[block.instructions.clone()].as_ptr(),
            instruction_count: block.instructions.len(),
            successors: block.successors.as_ptr(),
            successor_count: block.successors.len(),
        };
        let blocks: Vec<_> = kernel.blocks().iter().map(block).collect();
        let described = Box::new(wt_kernel {
            name: pool.text(kernel.name()),
            is_cuda: kernel.language() == Language::Cuda,
            blocks: blocks.as_ptr(),
            block_count: blocks.len(),
            instructions: instructions.as_ptr(),
            instruction_count: kernel.instructions().len(),
            part_count: kernel.parts().len(),
        });
        Self { kernel, described, instructions, blocks, _pool: pool }
    }

    pub fn instruction(&self, pointer: *const wt_instruction) -> Result<&Instruction> {
        let id = position(&self.instructions, pointer).and_then(|id| self.kernel.instruction(id));
        Ok(id.ok_or("the instruction is not one of this kernel's")?)
    }

    pub fn block(&self, pointer: *const wt_block) -> Result<&warptape_tools::Block> {
        let id = position(&self.blocks, pointer).and_then(|id| self.kernel.blocks().get(id));
        Ok(id.ok_or("the block is not one of this kernel's")?)
    }
}

/// The index that a pointer would have in `all`. It is not followed.
fn position<T>(all: &[T], pointer: *const T) -> Option<usize> {
    let offset = pointer.addr().checked_sub(all.as_ptr().addr())?;
    offset.is_multiple_of(size_of::<T>()).then_some(offset / size_of::<T>())
}
