//! Copies a function and all that it calls into one. A call and a return each become a jump at their own
//! site, so that they remain steps for the debugger.

use std::collections::VecDeque;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use warptape_ir::cfg::Graph;
use warptape_ir::*;

use crate::Refusal;
use crate::editor::{self, Editor, block_size, for_each_definition, for_each_use, inst};
use crate::objects;

/// The most instructions and blocks that a kernel may have with its calls inlined. It keeps memory near a
/// gigabyte; a tuned matrix product or FFT has tens of thousands.
pub const MAX_INLINED_SIZE: usize = 4_000_000;

/// The variable that a slot is a copy of.
pub type SlotOrigins = Arena<SlotId, (FuncId, SlotId)>;

pub fn inline(
    functions: &Arena<FuncId, Function>,
    root: FuncId,
    debug: &mut DebugInfo,
) -> Result<(Editor, SlotOrigins), Refusal> {
    let reachable = survey_calls(functions, root)?;
    let mut inliner =
        Inliner { editor: Editor::default(), origins: Arena::default(), debug, waiting: VecDeque::new() };
    let kernel = &functions[root];
    inliner.editor.function.name = kernel.name.clone();
    inliner.copy(root, kernel, &reachable[root], None);
    while let Some(call) = inliner.waiting.pop_front() {
        inliner.copy(call.callee, &functions[call.callee], &reachable[call.callee], Some(call));
    }
    inliner.editor.settle();
    Ok((inliner.editor, inliner.origins))
}

/// The reachable blocks of each function that `root` needs. Refuses before anything is copied.
fn survey_calls(
    functions: &Arena<FuncId, Function>,
    root: FuncId,
) -> Result<Arena<FuncId, Vec<BlockId>>, Refusal> {
    struct Frame {
        function: FuncId,
        /// Those not yet counted, last first.
        calls: Vec<(FuncId, SiteId)>,
        size: usize,
    }
    let mut reachable = Arena::filled(functions.len(), Vec::new());
    let mut sizes: Arena<FuncId, Option<usize>> = Arena::filled(functions.len(), None);
    let enter = |id: FuncId, reachable: &mut Arena<FuncId, Vec<BlockId>>| {
        let function = &functions[id];
        reachable[id] = Graph::new(function).reverse_post_order().to_vec();
        let blocks = reachable[id].iter().map(|&block| &function.blocks[block]);
        let calls = blocks.clone().flat_map(|block| &block.insts).filter_map(|inst| match inst.op {
            Op::Call(callee) => Some((callee, inst.site)),
            _ => None,
        });
        let size = function.slots.len() + blocks.map(block_size).sum::<usize>();
        Frame { function: id, calls: calls.rev().collect(), size }
    };
    let mut stack = vec![enter(root, &mut reachable)];
    while let Some(frame) = stack.last_mut() {
        let Some(&(callee, site)) = frame.calls.last() else {
            sizes[frame.function] = Some(frame.size);
            stack.pop();
            continue;
        };
        let name = &functions[callee].name;
        let refuse = |what| Err(Refusal { what, site: Some(site) });
        match sizes[callee] {
            Some(size) if frame.size + size > MAX_INLINED_SIZE => {
                return refuse(format!(
                    "the call to `{name}`: inlining it gives more than {MAX_INLINED_SIZE} instructions"
                ));
            }
            Some(size) => {
                frame.size += size;
                frame.calls.pop();
            }
            None if reachable[callee].is_empty() => stack.push(enter(callee, &mut reachable)),
            None => return refuse(format!("the recursive call to `{name}`")),
        }
    }
    Ok(reachable)
}

/// A call whose callee is still to be copied. Its ids are those of the new function.
struct Call {
    callee: FuncId,
    args: Values,
    site: SiteId,
    /// The block that is to jump to the callee.
    from: BlockId,
    back_to: BlockId,
}

struct Inliner<'d> {
    editor: Editor,
    origins: SlotOrigins,
    debug: &'d mut DebugInfo,
    waiting: VecDeque<Call>,
}

impl Inliner<'_> {
    fn copy(&mut self, id: FuncId, source: &Function, reachable: &[BlockId], call: Option<Call>) {
        let first_slot = self.origins.len() as u32;
        for (slot, info) in source.slots.iter() {
            self.editor.function.slots.push(info.clone());
            self.origins.push((id, slot));
        }
        let blocks = &mut self.editor.function.blocks;
        let placed: FxHashMap<BlockId, BlockId> = (reachable.iter())
            .map(|&old| (old, blocks.push(editor::block(Vec::new(), Terminator::Trap, SiteId(0)))))
            .collect();
        let mut values: FxHashMap<Value, Value> = FxHashMap::default();
        let mut sites = FxHashMap::default();
        if let Some(call) = &call {
            values.extend(source.params().iter().copied().zip(call.args.iter().copied()));
            blocks[call.from].end = Terminator::Jump(placed[&Function::ENTRY].into());
        }

        for &old in reachable {
            let mut block = source.blocks[old].clone();
            if source.tracks_objects {
                block.insts.iter_mut().for_each(objects::drop_tokens);
            }
            let mut rename = |value: &mut Value| {
                *value = *values.entry(*value).or_insert_with(|| self.editor.value(source.values[*value]));
            };
            for_each_definition(&mut block, &mut rename);
            for_each_use(&mut block, rename);
            for edge in block.end.edges_mut() {
                edge.to = placed[&edge.to];
            }
            for inst in &mut block.insts {
                if let Op::SlotAddr(slot) | Op::Declare(slot) = &mut inst.op {
                    slot.0 += first_slot;
                }
            }
            if let Some(call) = &call {
                for site in block.insts.iter_mut().map(|inst| &mut inst.site).chain([&mut block.end_site]) {
                    *site = self.site_within(*site, call.site, &mut sites);
                }
                if let Terminator::Return(results) = &block.end {
                    block.end = Terminator::Jump(Edge { to: call.back_to, args: results.to_vec() });
                }
                if old == Function::ENTRY {
                    block.params.clear();
                    let declare =
                        |slot: SlotId| inst(Op::Declare(SlotId(first_slot + slot.0)), &[], &[], call.site);
                    block.insts.splice(0..0, source.slots.ids().map(declare));
                }
            }
            if matches!(block.end, Terminator::Exit) {
                block.end = Terminator::Return(Values::new());
            }
            self.place(placed[&old], block);
        }
    }

    /// Puts `block` at `at`, cut after each call.
    fn place(&mut self, mut at: BlockId, block: Block) {
        let blocks = &mut self.editor.function.blocks;
        blocks[at].params = block.params;
        for inst in block.insts {
            if let Op::Call(callee) = inst.op {
                let back_to = blocks.push(editor::block(inst.results.to_vec(), Terminator::Trap, inst.site));
                self.waiting.push_back(Call { callee, args: inst.args, site: inst.site, from: at, back_to });
                blocks[at].end_site = inst.site;
                at = back_to;
            } else {
                blocks[at].insts.push(inst);
            }
        }
        blocks[at].end = block.end;
        blocks[at].end_site = block.end_site;
    }

    /// A copy of `site` whose inlining chain goes on to `call`.
    fn site_within(&mut self, site: SiteId, call: SiteId, copies: &mut FxHashMap<SiteId, SiteId>) -> SiteId {
        let sites = &mut self.debug.sites;
        let chain = std::iter::successors(Some(site), |&link| sites[link].inlined_at);
        let missing: SmallVec<[SiteId; 2]> = chain.take_while(|link| !copies.contains_key(link)).collect();
        for &link in missing.iter().rev() {
            let outer = sites[link].inlined_at.map_or(call, |outer| copies[&outer]);
            copies.insert(link, sites.push(Site { inlined_at: Some(outer), ..sites[link].clone() }));
        }
        copies[&site]
    }
}

/// Gives the copies of one variable one slot. No two of them are alive at once.
pub fn share_slots(editor: &mut Editor, origins: &SlotOrigins) {
    let Function { blocks, slots, .. } = &mut editor.function;
    let mut shared = FxHashMap::default();
    for inst in blocks.values_mut().flat_map(|block| &mut block.insts) {
        if let Op::SlotAddr(slot) | Op::Declare(slot) = &mut inst.op {
            *slot = *shared.entry((origins[*slot], slots[*slot].source)).or_insert(*slot);
        }
    }
}
