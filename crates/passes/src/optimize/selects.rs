//! Turns branches around a few cheap operations into selects, and chains of conditions into one branch.

use warptape_ir::*;

use super::branches::absorb_successor;
use crate::editor::Editor;

/// The most operations on one side of a branch that run whichever way it goes, and the most selects that
/// may replace it. Where lanes differ both sides run anyway, so this is what a uniform branch can lose.
const MAX_SPECULATED: usize = 8;
const MAX_SELECTS: usize = 6;

/// Whether anything changed.
pub fn convert_branches(editor: &mut Editor) -> bool {
    let mut converter = Converter { entries: editor.count_entries(), headers: editor.find_headers(), editor };
    let mut changed = false;
    // Backwards, so that inner branches are gone when the one around them is looked at.
    for id in converter.entries.ids().rev() {
        while converter.convert(id).is_some() {
            changed = true;
            while absorb_successor(converter.editor, id, &converter.entries, MAX_SPECULATED) {}
        }
    }
    editor.settle();
    changed
}

struct Converter<'a> {
    editor: &'a mut Editor,
    entries: Arena<BlockId, u32>,
    headers: Arena<BlockId, bool>,
}

/// One side of a branch.
#[derive(Clone)]
struct Side {
    /// A block whose instructions move in front of the branch.
    through: Option<BlockId>,
    /// Where it leads after that.
    edge: Edge,
    /// If the block branches: the condition, the value of it that takes `edge`, and the other edge.
    unless: Option<(Value, bool, Edge)>,
}

impl Converter<'_> {
    fn convert(&mut self, id: BlockId) -> Option<()> {
        let Terminator::Branch { condition, then, otherwise } = &self.editor.function.blocks[id].end else {
            return None;
        };
        let (condition, thens, otherwises) = (*condition, self.sides(then), self.sides(otherwise));
        let mut pairs =
            thens.iter().flat_map(|then| otherwises.iter().map(move |otherwise| (then, otherwise)));
        let (then, otherwise) = pairs.find(|(then, otherwise)| self.can_join(then, otherwise))?;

        let site = self.editor.function.blocks[id].end_site;
        let mut out = std::mem::take(&mut self.editor.function.blocks[id].insts);
        let truth = self.editor.constant(Type::I1, 1);
        for (side, is_then) in [(then.through, true), (otherwise.through, false)] {
            for mut inst in side.map(|side| self.editor.take_block(side).insts).unwrap_or_default() {
                // A counter goes on counting only those who take its side.
                if let Op::Count(_) = inst.op {
                    let mut emit = |op, args: [Value; 2]| {
                        self.editor.emit(&mut out, site, Op::Pure(op), &args, Type::I1)
                    };
                    let takes = if is_then { condition } else { emit(Pure::Xor, [condition, truth]) };
                    inst.args[0] = emit(Pure::And, [takes, inst.args[0]]);
                }
                out.push(inst);
            }
        }
        let mut emit = |op, args: &[Value]| {
            let ty = self.editor.type_of(args[1]);
            self.editor.emit(&mut out, site, Op::Pure(op), args, ty)
        };
        let args = then.edge.args.iter().zip(&otherwise.edge.args);
        let args =
            args.map(|(&a, &b)| if a == b { a } else { emit(Pure::Select, &[condition, a, b]) }).collect();
        let joined = Edge { to: then.edge.to, args };
        self.entries[joined.to] -= 1;
        let end = match then.unless.clone().or(otherwise.unless.clone()) {
            None => Terminator::Jump(joined),
            Some((second, joins_if, other)) => {
                // `first` is such that the joined edge is taken if it has the same value as `second` needs.
                let joins_at_once_if = then.unless.is_none();
                let first = if joins_at_once_if == joins_if {
                    condition
                } else {
                    emit(Pure::Xor, &[condition, truth])
                };
                let condition = emit(if joins_if { Pure::Or } else { Pure::And }, &[first, second]);
                let (then, otherwise) = if joins_if { (joined, other) } else { (other, joined) };
                Terminator::Branch { condition, then, otherwise }
            }
        };
        let block = &mut self.editor.function.blocks[id];
        (block.insts, block.end) = (out, end);
        Some(())
    }

    /// The ways to see the side that starts with `edge`.
    fn sides(&self, edge: &Edge) -> Vec<Side> {
        let mut sides = vec![Side { through: None, edge: edge.clone(), unless: None }];
        let block = &self.editor.function.blocks[edge.to];
        let is_alone = self.entries[edge.to] == 1 && !self.headers[edge.to] && block.params.is_empty();
        if is_alone && block.insts.len() <= MAX_SPECULATED && block.insts.iter().all(is_cheap) {
            let mut add = |onward: &Edge, unless| {
                sides.push(Side { through: Some(edge.to), edge: onward.clone(), unless })
            };
            match &block.end {
                Terminator::Jump(onward) => add(onward, None),
                Terminator::Branch { condition, then, otherwise } => {
                    add(then, Some((*condition, true, otherwise.clone())));
                    add(otherwise, Some((*condition, false, then.clone())));
                }
                _ => {}
            }
        }
        sides
    }

    fn can_join(&self, then: &Side, otherwise: &Side) -> bool {
        let selects = then.edge.args.iter().zip(&otherwise.edge.args).filter(|(a, b)| a != b);
        let worthwhile = match (&then.unless, &otherwise.unless) {
            (None, None) => selects.count() <= MAX_SELECTS,
            (Some(_), Some(_)) => false,
            // A branch stays, so little is gained; and most lanes never take a loop's exit.
            _ => selects.count() <= 1 && [then, otherwise].iter().any(|side| side.through.is_none()),
        };
        then.edge.to == otherwise.edge.to && worthwhile
    }
}

fn is_cheap(inst: &Inst) -> bool {
    use Pure::*;
    match inst.op {
        Op::Pure(op) => !matches!(op, DivS | DivU | RemS | RemU | FDiv | Sqrt | Math(_)),
        Op::Count(_) => true,
        _ => false,
    }
}
