//! Turns the hooks that one tile comes to into callbacks, one for each thread.

use std::ops::ControlFlow;

use rustc_hash::FxHashMap;
use warptape_engine::{ActiveWarp, Observer, View};
use warptape_launch::Geometry;

use crate::thread::Kept;
use crate::tool::{Callbacks, Failures};
use crate::weave::{FIRST_HOOK, THREAD_BEGIN, THREAD_END};
use crate::{Instruction, Kernel, Thread};

/// What all tiles of a launch share.
pub struct Audience<'a> {
    pub kernel: &'a Kernel,
    pub callbacks: &'a Callbacks,
    pub failures: &'a Failures,
    pub geometry: Geometry,
    pub launch: u64,
}

impl Audience<'_> {
    pub fn place(&self, callback: &str) -> String {
        format!("at {callback}, in launch {} of `{}`", self.launch, self.kernel.name)
    }

    #[cold]
    fn place_of(&self, instruction: &Instruction, is_after: bool) -> String {
        let line = instruction.location.as_ref().map(|at| format!(" ({}:{})", at.source.name, at.line));
        let side = if is_after { "after" } else { "before" };
        let (opcode, line) = (&instruction.opcode, line.unwrap_or_default());
        format!("{side} `{opcode}`{line}, in launch {} of `{}`", self.launch, self.kernel.name)
    }
}

pub struct Watcher<'a> {
    audience: &'a Audience<'a>,
    tile: usize,
    kept: Kept,
    /// The lanes that have ended, of the threads that have others.
    ended: FxHashMap<(u64, u32), u32>,
}

impl<'a> Watcher<'a> {
    pub fn new(audience: &'a Audience<'a>, tile: usize) -> Self {
        Self { audience, tile, kept: Kept::default(), ended: FxHashMap::default() }
    }

    /// Notes that the active lanes end, and returns whether they are the last.
    fn ends(&mut self, warp: &ActiveWarp) -> bool {
        let key = (warp.first.group, warp.first.index);
        let ended = self.ended.remove(&key).unwrap_or(0) | warp.active;
        self.ended.extend((ended != warp.all).then_some((key, ended)));
        ended == warp.all
    }
}

impl Observer for Watcher<'_> {
    fn hook(&mut self, id: u32, view: &mut View) -> ControlFlow<()> {
        let audience @ Audience { kernel, callbacks, failures, geometry, .. } = self.audience;
        let hook = id.checked_sub(FIRST_HOOK).map(|hook| hook as usize);
        let instruction = hook.map(|hook| (&kernel.all[hook / 2], hook % 2 == 1));
        for mut warp in view.warps() {
            if id == THREAD_END {
                if !self.ends(&warp) {
                    continue;
                }
                warp.active = warp.all;
            }
            let (kept, tile) = (&mut self.kept, self.tile);
            let mut thread = Thread { machine: view, geometry, kept, warp, tile, tool: 0, instruction };
            if let Some((hook, (instruction, is_after))) = hook.zip(instruction) {
                for (tool, call) in
                    callbacks.at_hook[hook].iter().map(|&index| &callbacks.at_instruction[index])
                {
                    thread.tool = *tool;
                    failures.call(
                        *tool,
                        || call(&mut thread, instruction),
                        || audience.place_of(instruction, is_after),
                    );
                }
            } else {
                let name = if id == THREAD_BEGIN { "thread begin" } else { "thread end" };
                for (tool, call) in &callbacks.at_thread[id as usize] {
                    thread.tool = *tool;
                    failures.call(*tool, || call(&mut thread), || audience.place(name));
                }
            }
        }
        ControlFlow::Continue(())
    }

    fn end_group(&mut self, group: u64) {
        self.kept.remove(&group);
    }
}
