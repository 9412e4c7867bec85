//! Finds the branches that are not decisions of the program, but only how the compiler evaluates `?:`, `&&`
//! and `||`. An undefined condition is no fault there: it makes the expression's value undefined, or does
//! not matter at all.

use std::collections::BTreeSet;

use warptape_ir::*;

use crate::editor::Editor;

/// The most blocks in an expression, the most conditions that can make an earlier one irrelevant, and the
/// most instructions in each of those. Beyond them a branch counts as a decision.
const MAX_EXPRESSION_BLOCKS: usize = 64;
const MAX_LATER_CONDITIONS: usize = 6;
const MAX_CONDITION_SIZE: usize = 24;

/// For each branch whose sides only compute a value, the block that receives it. It needs the `Bind`s, which
/// tell an assignment from an expression.
pub fn expressions(editor: &Editor, debug: &DebugInfo) -> Arena<BlockId, Option<BlockId>> {
    let (blocks, headers) = (&editor.function.blocks, editor.find_headers());
    let depth = |site| debug.chain(site).count();
    // For a block without effects, the outermost call in which it assigns a variable.
    let assigns = |block: &Block| {
        block.insts.iter().try_fold(usize::MAX, |outermost, inst| match inst.op {
            Op::Bind { .. } if !editor.is_undefined(inst.args[0]) => Some(outermost.min(depth(inst.site))),
            Op::Bind { .. } | Op::Pure(_) | Op::Load(_) | Op::Declare(_) | Op::ObjectOf => Some(outermost),
            _ => None,
        })
    };
    let assigns: Arena<BlockId, Option<usize>> = blocks.values().map(assigns).collect();
    let join = |id: BlockId| {
        let Terminator::Branch { then, otherwise, .. } = &blocks[id].end else { return None };
        let (mut ahead, own) = (BTreeSet::from([then.to, otherwise.to]), depth(blocks[id].end_site));
        for _ in 0..MAX_EXPRESSION_BLOCKS {
            let next = ahead.pop_first().filter(|&next| !headers[next])?;
            if ahead.is_empty() {
                return (!blocks[next].params.is_empty()).then_some(next);
            }
            let edges = blocks[next].end.edges();
            assigns[next].filter(|&outermost| outermost > own && !edges.is_empty())?;
            ahead.extend(edges.iter().map(|edge| edge.to));
        }
        None
    };
    blocks.ids().map(join).collect()
}

/// The conditions after a branch's own, any of which may lead where its other side does: `b` and `c` in
/// `a && b && c`.
pub struct Detour {
    /// Each condition, and the value of it that leaves the chain.
    pub exits: Vec<(Value, bool)>,
}

/// Finds the detour of the branch that ends block `id`, and computes its conditions before that branch.
pub fn detour(editor: &mut Editor, entries: &Arena<BlockId, u32>, id: BlockId) -> Option<Detour> {
    let function = &editor.function;
    let Terminator::Branch { then, otherwise, .. } = &function.blocks[id].end else { return None };
    let (passed, exits): (Vec<BlockId>, _) = [(then, otherwise), (otherwise, then)]
        .into_iter()
        .map(|(side, goal)| chain(function, entries, side, goal).into_iter().unzip())
        .find(|(passed, _): &(Vec<_>, Vec<_>)| !passed.is_empty())?;
    for from in passed {
        let insts = std::mem::take(&mut editor.function.blocks[from].insts);
        editor.function.blocks[id].insts.extend(insts);
    }
    Some(Detour { exits })
}

fn chain<'f>(
    function: &'f Function,
    entries: &Arena<BlockId, u32>,
    mut side: &'f Edge,
    goal: &Edge,
) -> Vec<(BlockId, (Value, bool))> {
    let is_goal = |edge: &Edge| edge.to == goal.to && edge.args == goal.args;
    let mut links = Vec::new();
    while links.len() < MAX_LATER_CONDITIONS {
        let (at, block) = (side.to, &function.blocks[side.to]);
        let is_pure = block.insts.len() <= MAX_CONDITION_SIZE
            && block.insts.iter().all(|inst| matches!(inst.op, Op::Pure(_)));
        if entries[at] != 1 || !block.params.is_empty() || !is_pure {
            break;
        }
        match &block.end {
            Terminator::Branch { condition, then, otherwise } if is_goal(then) || is_goal(otherwise) => {
                links.push((at, (*condition, is_goal(then))));
                side = if is_goal(then) { otherwise } else { then };
            }
            // The last operand, where the value of the whole is wanted.
            Terminator::Jump(edge) if edge.to == goal.to => {
                if let (&[last], &[short]) = (&edge.args[..], &goal.args[..])
                    && let (Type::I1, Some(bits)) = (function.type_of(last), function.constant(short))
                {
                    links.push((at, (last, bits != 0)));
                }
                break;
            }
            _ => break,
        }
    }
    links
}
