//! The functions that a tool in C can call. Their comments go into the header.
//!
//! Pointers to texts and to room for results are taken on trust, unless they are null.

use std::ffi::{CStr, c_char, c_void};
use std::sync::Arc;

use rustc_hash::FxHashMap;
use warptape_tools::{Count, Instruction, Launch, Result, Thread};

use super::declare::{comment, function, table};
use super::frame::{Frame, Stage};
use super::types::*;
use super::{Callback, at_complete};

table! { frame;
    /// In the entry point: the name under which results appear, and what `--tool list` says.
    fn describe(name: *const c_char, about: *const c_char) {
        let setup = frame.setup()?;
        (setup.name, setup.about) = (text(name)?, text(about)?);
    }
    /// In the entry point: each declares an option, and gives its value. A text stays valid.
    fn option_int(name: *const c_char, fallback: i64, help: *const c_char) -> i64 {
        frame.setup()?.options.get(&text(name)?, fallback, &text(help)?)?
    }
    fn option_float(name: *const c_char, fallback: f64, help: *const c_char) -> f64 {
        frame.setup()?.options.get(&text(name)?, fallback, &text(help)?)?
    }
    fn option_bool(name: *const c_char, fallback: bool, help: *const c_char) -> bool {
        frame.setup()?.options.get(&text(name)?, fallback, &text(help)?)?
    }
    fn option_text(name: *const c_char, fallback: *const c_char, help: *const c_char) -> *const c_char {
        let value = frame.setup()?.options.get(&text(name)?, text(fallback)?, &text(help)?)?;
        std::ffi::CString::new(value)?.into_raw().cast_const()
    }
    /// In the entry point: called once for each kernel, before its first launch.
    fn on_kernel_build(callback: wt_kernel_callback, data: *mut c_void) {
        frame.setup()?.at_build.push(Callback::new(callback, data)?);
    }
    /// Called after a kernel's last launch: for every kernel if this is the entry point, or for the one being built.
    fn on_kernel_complete(callback: wt_kernel_callback, data: *mut c_void) {
        let (tool, callback) = (frame.tool, Callback::new(callback, data)?);
        match &mut frame.stage {
            Stage::Init(setup) => setup.at_complete.push(callback),
            _ => frame.build().map(|(kernel, on)| at_complete(tool, kernel, callback, on))?,
        }
    }

    /// In a kernel's build: these eight register its callbacks, and are in the order in which those fire.
    fn on_execution_begin(callback: wt_launch_callback, data: *mut c_void) {
        let call = at_launch(frame, callback, data)?;
        frame.build()?.1.execution_begin(call);
    }
    fn on_kernel_begin(callback: wt_launch_callback, data: *mut c_void) {
        let call = at_launch(frame, callback, data)?;
        frame.build()?.1.kernel_begin(call);
    }
    fn on_thread_begin(callback: wt_thread_callback, data: *mut c_void) {
        let call = at_thread(frame.tool, callback, data)?;
        frame.build()?.1.thread_begin(call);
    }
    fn on_before(instruction: *const wt_instruction, callback: wt_instruction_callback, data: *mut c_void) {
        let call = at_instruction(frame, callback, data)?;
        let (kernel, on) = frame.build()?;
        on.before([kernel.instruction(instruction)?], call);
    }
    fn on_after(instruction: *const wt_instruction, callback: wt_instruction_callback, data: *mut c_void) {
        let call = at_instruction(frame, callback, data)?;
        let (kernel, on) = frame.build()?;
        on.after([kernel.instruction(instruction)?], call);
    }
    fn on_thread_end(callback: wt_thread_callback, data: *mut c_void) {
        let call = at_thread(frame.tool, callback, data)?;
        frame.build()?.1.thread_end(call);
    }
    fn on_kernel_end(callback: wt_launch_callback, data: *mut c_void) {
        let call = at_launch(frame, callback, data)?;
        frame.build()?.1.kernel_end(call);
    }
    fn on_execution_end(callback: wt_launch_callback, data: *mut c_void) {
        let call = at_launch(frame, callback, data)?;
        frame.build()?.1.execution_end(call);
    }
    /// In a kernel's build: has the engine count instructions, or the ways out of blocks too, without callbacks.
    fn count_instructions() { frame.build()?.1.count_instructions() }
    fn count_branches() { frame.build()?.1.count_branches() }
    /// In a kernel's build: has all its callbacks come from tile 0, in the order of the emulator's schedule.
    fn run_serially() { frame.build()?.1.run_serially() }

    /// For a thread: a bit for each active lane; and for those of them that no predicate switches off.
    fn mask() -> u32 { frame.thread()?.mask() }
    fn enabled() -> u32 { frame.thread()?.enabled() }
    /// For a thread: these write three numbers.
    fn group_id(id: *mut u64) { put(id, &frame.thread()?.group_id())? }
    fn global_id(lane: usize, id: *mut u64) { put(id, &frame.thread()?.global_id(lane)?)? }
    /// At an instruction: these write WT_LANES values, which are zero for lanes that are not active.
    fn operand(index: usize, lanes: *mut u64) { put(lanes, &frame.thread()?.operand(index)?)? }
    fn result(index: usize, lanes: *mut u64) { put(lanes, &frame.thread()?.result(index)?)? }
    fn addresses(access: usize, lanes: *mut u64) { put(lanes, &frame.thread()?.addresses(access)?)? }
    fn sizes(access: usize, lanes: *mut u64) { put(lanes, &frame.thread()?.sizes(access)?)? }
    /// For a thread: a pointer that is kept for it, and starts as null.
    fn set_thread_data(data: *mut c_void) {
        let tool = frame.tool;
        frame.thread()?.data::<Pointers>().0.insert(tool, data.expose_provenance());
    }
    fn thread_data() -> *mut c_void {
        let tool = frame.tool;
        std::ptr::with_exposed_provenance_mut(frame.thread()?.data::<Pointers>().0.get(&tool).copied().unwrap_or(0))
    }
    /// Copies memory as a thread's lane sees it, or global memory for a launch. It returns false, and the tool goes on,
    /// if the bytes do not lie in one buffer or array.
    fn read(lane: usize, address: u64, to: *mut c_void, size: usize) -> bool {
        if to.is_null() || size > isize::MAX as usize {
            return Err("it needs room for the bytes".into());
        }
        // SAFETY: the tool has promised that room.
        let to = unsafe { std::slice::from_raw_parts_mut(to.cast(), size) };
        match &frame.stage {
            Stage::Launch(_, launch) => launch.read(address, to).is_ok(),
            _ => frame.thread()?.read(lane, address, to).is_ok(),
        }
    }

    /// For a launch, or for all at a kernel's completion: how often an instruction was reached; the same without the lanes
    /// that its predicate switched off; and how often a block was left for the successor at that place in its list.
    fn instruction_count(instruction: *const wt_instruction) -> wt_count {
        let (kernel, counts) = frame.counts()?;
        counted(counts.instruction(kernel.instruction(instruction)?))
    }
    fn enabled_count(instruction: *const wt_instruction) -> wt_count {
        let (kernel, counts) = frame.counts()?;
        counted(counts.enabled(kernel.instruction(instruction)?))
    }
    fn way_count(block: *const wt_block, successor: usize) -> wt_count {
        let (kernel, counts) = frame.counts()?;
        counted(counts.way(kernel.block(block)?, successor))
    }

    /// At a kernel's completion: adds to a column, at the instruction's line or in a table of another name.
    fn add(instruction: *const wt_instruction, column: *const c_char, amount: u64) {
        let (kernel, report) = frame.report()?;
        report.add(&kernel.instruction(instruction)?.location, &text(column)?, amount);
    }
    fn add_to(table: *const c_char, row: *const c_char, column: *const c_char, amount: u64) {
        frame.report()?.1.add_to(&text(table)?, &text(row)?, &text(column)?, amount);
    }
    /// At a kernel's completion: a column that is the quotient of two others, and a sentence below the table.
    fn ratio(name: *const c_char, numerator: *const c_char, denominator: *const c_char) {
        frame.report()?.1.ratio(&text(name)?, &text(numerator)?, &text(denominator)?);
    }
    fn note(sentence: *const c_char) { frame.report()?.1.notes.push(text(sentence)?) }

    /// Anywhere: when the callback has returned, the tool is called no more, and the user is told why. A wrong call of
    /// any function here does the same, and returns zero.
    fn fail(why: *const c_char) { frame.fail(text(why)?) }
}

/// By tool.
#[derive(Default)]
struct Pointers(FxHashMap<usize, usize>);

fn text(pointer: *const c_char) -> Result<String> {
    if pointer.is_null() {
        return Err("a text is null".into());
    }
    // SAFETY: the tool has promised a C string.
    Ok(unsafe { CStr::from_ptr(pointer) }.to_string_lossy().into_owned())
}

fn put(to: *mut u64, values: &[u64]) -> Result {
    if to.is_null() {
        return Err("the room for its answer is null".into());
    }
    // SAFETY: the tool has promised room for as many as the header says.
    unsafe { to.copy_from_nonoverlapping(values.as_ptr(), values.len()) };
    Ok(())
}

fn counted(count: Count) -> wt_count {
    wt_count { threads: count.threads, lanes: count.lanes }
}

fn at_launch(
    frame: &mut Frame,
    callback: wt_launch_callback,
    data: *mut c_void,
) -> Result<impl Fn(&Launch) -> Result + use<>> {
    let (tool, kernel, callback) = (frame.tool, Arc::clone(frame.build()?.0), Callback::new(callback, data)?);
    Ok(move |launch: &Launch| {
        let mut pool = Pool::default();
        let argument = |it: &warptape_tools::Argument| wt_argument {
            name: pool.text(it.name),
            address: it.address.unwrap_or(0),
            bytes: it.bytes.as_ptr().cast(),
            size: it.bytes.len(),
        };
        let arguments: Vec<_> = launch.arguments().iter().map(argument).collect();
        let described = wt_launch {
            number: launch.number(),
            kernel: &*kernel.described,
            global_size: launch.global_size(),
            group_size: launch.group_size(),
            arguments: arguments.as_ptr(),
            argument_count: arguments.len(),
            completed: launch.completed(),
        };
        // SAFETY: the tool gave this function for this use.
        let call = |state| unsafe { (callback.function)(&described, state, callback.data()) };
        Frame::run(tool, Stage::Launch(&kernel, launch), call)
    })
}

fn at_thread(
    tool: usize,
    callback: wt_thread_callback,
    data: *mut c_void,
) -> Result<impl Fn(&mut Thread) -> Result> {
    let callback = Callback::new(callback, data)?;
    Ok(move |thread: &mut Thread| {
        let (tile, id) = (thread.tile() as u32, thread.id());
        // SAFETY: the tool gave this function for this use.
        let call = |state| unsafe { (callback.function)(tile, id, state, callback.data()) };
        Frame::run(tool, Stage::Thread(thread), call)
    })
}

fn at_instruction(
    frame: &mut Frame,
    callback: wt_instruction_callback,
    data: *mut c_void,
) -> Result<impl Fn(&mut Thread, &Instruction) -> Result + use<>> {
    let (tool, kernel, callback) = (frame.tool, Arc::clone(frame.build()?.0), Callback::new(callback, data)?);
    Ok(move |thread: &mut Thread, instruction: &Instruction| {
        let (tile, id, described) = (thread.tile() as u32, thread.id(), &kernel.instructions[instruction.id]);
        // SAFETY: the tool gave this function for this use.
        let call = |state| unsafe { (callback.function)(tile, id, described, state, callback.data()) };
        Frame::run(tool, Stage::Thread(thread), call)
    })
}
