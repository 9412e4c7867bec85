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

    fn at_thread(&mut self, id: u32, view: &mut View) {
        let audience @ Audience { callbacks, failures, geometry, .. } = self.audience;
        let name = if id == THREAD_BEGIN { "thread begin" } else { "thread end" };
        for warp in view.warps() {
            if id == THREAD_END && !self.ends(&warp) {
                continue;
            }
            let (kept, tile, warp) = (&mut self.kept, self.tile, ActiveWarp { active: warp.all, ..warp });
            let mut thread = Thread { machine: view, geometry, kept, warp, tile, tool: 0, instruction: None };
            for (tool, call) in &callbacks.at_thread[id as usize] {
                thread.tool = *tool;
                failures.call(*tool, || call(&mut thread), || audience.place(name));
            }
        }
    }

    /// The hot path: all that is the same for each thread is worked out once.
    fn at_instruction(&mut self, hook: usize, view: &mut View) {
        let audience @ Audience { kernel, callbacks, failures, geometry, .. } = self.audience;
        let (instruction, is_after) = (&kernel.all[hook / 2], hook % 2 == 1);
        let (chosen, calls) = (&callbacks.at_hook[hook][..], &callbacks.at_instruction[..]);
        let mut warps = view.warps();
        let (Some(warp), kept, tile) = (warps.next(), &mut self.kept, self.tile) else { return };
        let at = Some((instruction, is_after));
        let mut thread = Thread { machine: view, geometry, kept, warp, tile, tool: 0, instruction: at };
        loop {
            for (tool, call) in chosen.iter().map(|&index| &calls[index]) {
                thread.tool = *tool;
                failures.call(
                    *tool,
                    || call(&mut thread, instruction),
                    || audience.place_of(instruction, is_after),
                );
            }
            let Some(warp) = warps.next() else { return };
            thread.warp = warp;
        }
    }
}

impl Observer for Watcher<'_> {
    fn follows_accesses(&self) -> bool {
        false
    }

    fn hook(&mut self, id: u32, view: &mut View) -> ControlFlow<()> {
        match id.checked_sub(FIRST_HOOK) {
            Some(hook) => self.at_instruction(hook as usize, view),
            None => self.at_thread(id, view),
        }
        ControlFlow::Continue(())
    }

    fn end_group(&mut self, group: u64) {
        self.kept.remove(&group);
    }
}
