//! Writes the steps out, with moves where an edge passes values between registers.

use rustc_hash::FxHashMap;
use warptape_ir::{SiteId, Value};

use super::Draft;
use super::allocate::Allocation;
use crate::Unsupported;
use crate::code::{Action, Block, Class, Input, Meeting, Reg, Step};

/// The most bits in the table of which registers each block needs: 512 MiB. The largest kernels of
/// libraries have a few thousand of each.
const MAX_LIVENESS_BITS: usize = 1 << 32;

pub struct Emitted {
    pub steps: Vec<Step>,
    pub blocks: Vec<Block>,
    pub registers: Vec<Class>,
    pub inputs: Vec<(Reg, Input)>,
}

/// A destination and a source.
type Move = (Reg, Reg);

/// A block to be: a section, or the moves of one of its edges.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Part {
    Section(usize),
    Edge(usize, usize),
}

pub fn emit(draft: Draft, mut allocation: Allocation) -> Result<Emitted, Unsupported> {
    let spare = Reg(allocation.registers.len() as u32);
    allocation.registers.extend([Class::Bit, Class::Word, Class::Double]);
    let reg = |value: &Value| allocation.of[*value].unwrap_or(Reg::ZERO);
    let sections = &draft.sections;
    let moves = |section: usize, edge: usize| -> Vec<Move> {
        let (target, args) = &sections[section].edges[edge];
        sections[*target]
            .params
            .iter()
            .map(reg)
            .zip(args.iter().map(reg))
            .filter(|(to, from)| to != from)
            .collect()
    };

    // The moves of a forward edge stand before its target, so that lanes which leave a loop one by one make
    // them together. Those of a backward edge stand after its source.
    let mut order: Vec<_> =
        (0..sections.len()).map(|section| ((section, 1), Part::Section(section))).collect();
    for (source, section) in sections.iter().enumerate().filter(|(_, section)| section.edges.len() > 1) {
        for (edge, &(target, _)) in section.edges.iter().enumerate() {
            if !moves(source, edge).is_empty() {
                order.push((
                    if target > source { (target, 0) } else { (source, 2) },
                    Part::Edge(source, edge),
                ));
            }
        }
    }
    order.sort_by_key(|entry| entry.0);
    let number: FxHashMap<_, _> =
        order.iter().enumerate().map(|(block, entry)| (entry.1, block as u32)).collect();
    if order.len().saturating_mul(allocation.registers.len()) > MAX_LIVENESS_BITS {
        return Err(Unsupported::new("a kernel with so many blocks and live values"));
    }

    let mut out = Emitted {
        steps: Vec::new(),
        blocks: Vec::new(),
        registers: allocation.registers.clone(),
        inputs: allocation.inputs.clone(),
    };
    for (_, part) in order {
        match part {
            Part::Section(index) => {
                let section = &sections[index];
                out.start_block(
                    allocation.live_in[index].iter().chain(&section.params).map(reg),
                    section.after,
                );
                let target = |edge: usize| {
                    let direct = Part::Section(section.edges[edge].0);
                    *number.get(&Part::Edge(index, edge)).unwrap_or(&number[&direct])
                };
                for node in &section.nodes {
                    let action = match &node.action {
                        Action::Jump(_) => Action::Jump(target(0)),
                        Action::Switch(..) if section.edges.len() == 1 => Action::Jump(target(0)),
                        Action::Meet(_) => Action::Meet(target(0)),
                        Action::Branch(_) => Action::Branch([target(0), target(1)]),
                        Action::Switch(cases, _) => {
                            Action::Switch(cases.clone(), (0..=cases.len()).map(target).collect())
                        }
                        other => other.clone(),
                    };
                    if matches!(action, Action::Jump(_)) {
                        out.moves(moves(index, 0), spare, node.site);
                    }
                    out.steps.push(Step {
                        action,
                        dst: node.defs.first().map_or(Reg::ZERO, reg),
                        args: [0, 1, 2].map(|position| node.uses.get(position).map_or(Reg::ZERO, reg)),
                        more: node.uses.iter().skip(3).chain(&node.defs).map(reg).collect(),
                        site: node.site,
                    });
                }
            }
            Part::Edge(source, edge) => {
                let (target, args) = &sections[source].edges[edge];
                let site = sections[source].nodes[sections[source].nodes.len() - 1].site;
                out.start_block(allocation.live_in[*target].iter().chain(args).map(reg), None);
                out.moves(moves(source, edge), spare, site);
                out.push(Action::Jump(number[&Part::Section(*target)]), (Reg::ZERO, Reg::ZERO), site);
            }
        }
    }
    Ok(out)
}

impl Emitted {
    fn start_block(&mut self, needed: impl Iterator<Item = Reg>, after: Option<Meeting>) {
        let mut live = vec![0; self.registers.len().div_ceil(64)];
        needed.for_each(|Reg(reg)| live[reg as usize / 64] |= 1 << (reg % 64));
        self.blocks.push(Block { start: self.steps.len() as u32, live: live.into(), after });
    }

    fn push(&mut self, action: Action, (dst, from): Move, site: SiteId) {
        self.steps.push(Step { action, dst, args: [from, Reg::ZERO, Reg::ZERO], more: Box::new([]), site });
    }

    /// Makes moves that are meant to happen at once. `spare` is the first of three unused registers, one
    /// for each class, which break cycles.
    fn moves(&mut self, mut pending: Vec<Move>, spare: Reg, site: SiteId) {
        let mut readers = FxHashMap::<Reg, usize>::default();
        pending.iter().for_each(|&(_, from)| *readers.entry(from).or_default() += 1);
        while let Some(&(blocked, _)) = pending.first() {
            let before = pending.len();
            pending.retain(|&(to, from)| {
                let free = readers.get(&to).is_none_or(|&count| count == 0);
                if free {
                    self.push(Action::Move, (to, from), site);
                    readers.entry(from).and_modify(|count| *count -= 1);
                }
                !free
            });
            if pending.len() == before {
                let spare = Reg(spare.0 + self.registers[blocked.0 as usize] as u32);
                self.push(Action::Move, (spare, blocked), site);
                pending.iter_mut().filter(|step| step.1 == blocked).for_each(|step| step.1 = spare);
                readers.remove(&blocked);
            }
        }
    }
}
