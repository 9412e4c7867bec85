//! Gives each value a register.
//!
//! Registers are unlimited, but few of them keep a batch in the first-level cache. Liveness is that of one
//! work-item. Values that die within their block have registers of their own: a write to a register that
//! waiting lanes still need has to be merged with theirs, and that is slower.

use rustc_hash::FxHashMap;
use warptape_ir::{Arena, Value};

use super::Draft;
use crate::code::{Action, Class, Input, Reg};

pub struct Allocation {
    pub of: Arena<Value, Option<Reg>>,
    pub registers: Vec<Class>,
    pub inputs: Vec<(Reg, Input)>,
    /// For each section, the values that it needs from before, without its parameters.
    pub live_in: Vec<Vec<Value>>,
}

struct Allocator<'d> {
    draft: &'d Draft,
    result: Allocation,
    /// Values that are needed outside the section that defines them.
    shared: Arena<Value, bool>,
    /// The values that a value is passed to or from along an edge; sharing a register saves the move.
    partners: Arena<Value, Vec<Value>>,
    busy: Vec<bool>,
    /// The registers of each class: those for values within a section, and those for shared ones.
    pools: [[Vec<Reg>; 2]; 3],
}

pub fn allocate(draft: &Draft) -> Allocation {
    let values = draft.classes.len();
    let mut allocator = Allocator {
        draft,
        result: Allocation {
            of: Arena::filled(values, None),
            registers: vec![Class::Double],
            inputs: Vec::new(),
            live_in: live_in(draft),
        },
        shared: Arena::filled(values, false),
        partners: Arena::filled(values, Vec::new()),
        busy: Vec::new(),
        pools: Default::default(),
    };
    allocator.pin_inputs();
    for &value in allocator.result.live_in.iter().flatten() {
        allocator.shared[value] = true;
    }
    for (target, args) in draft.sections.iter().flat_map(|section| &section.edges) {
        for (&param, &arg) in draft.sections[*target].params.iter().zip(args) {
            (allocator.shared[param], allocator.shared[arg]) = (true, true);
            if draft.inputs[arg].is_none() {
                allocator.partners[param].push(arg);
                allocator.partners[arg].push(param);
            }
        }
    }
    // Every value is defined in a section that comes before its uses, so its register is known by then.
    (0..draft.sections.len()).for_each(|section| allocator.section(section));
    allocator.result
}

fn live_in(draft: &Draft) -> Vec<Vec<Value>> {
    let sections = &draft.sections;
    let mut predecessors = vec![Vec::new(); sections.len()];
    let mut home = Arena::<Value, usize>::filled(draft.classes.len(), 0);
    let mut users = Arena::<Value, Vec<usize>>::filled(draft.classes.len(), Vec::new());
    for (index, section) in sections.iter().enumerate() {
        section.edges.iter().for_each(|edge| predecessors[edge.0].push(index));
        for &value in section.params.iter().chain(section.nodes.iter().flat_map(|node| &node.defs)) {
            home[value] = index;
        }
        let passed = section.edges.iter().flat_map(|edge| &edge.1);
        for &value in section.nodes.iter().flat_map(|node| &node.uses).chain(passed) {
            if draft.inputs[value].is_none() && users[value].last() != Some(&index) {
                users[value].push(index);
            }
        }
    }
    let mut live = vec![Vec::new(); sections.len()];
    for value in users.ids() {
        let mut work = std::mem::take(&mut users[value]);
        while let Some(section) = work.pop() {
            if section != home[value] && live[section].last() != Some(&value) {
                live[section].push(value);
                work.extend(&predecessors[section]);
            }
        }
    }
    live
}

impl Allocator<'_> {
    fn pin_inputs(&mut self) {
        let mut pinned = FxHashMap::from_iter([((Input::Const(0), Class::Double), Reg::ZERO)]);
        let sections = self.draft.sections.iter();
        let used = sections
            .flat_map(|s| s.nodes.iter().flat_map(|n| &n.uses).chain(s.edges.iter().flat_map(|e| &e.1)));
        for &value in used {
            let Some(input) = self.draft.inputs[value] else { continue };
            let class = self.draft.classes[value];
            self.result.of[value] = Some(*pinned.entry((input, class)).or_insert_with(|| {
                let reg = Reg(self.result.registers.len() as u32);
                self.result.registers.push(class);
                self.result.inputs.push((reg, input));
                reg
            }));
        }
    }

    fn section(&mut self, index: usize) {
        let section = &self.draft.sections[index];
        // Where each value is needed for the last time.
        let mut last = FxHashMap::default();
        for (position, node) in section.nodes.iter().enumerate() {
            last.extend(node.uses.iter().map(|&value| (value, position)));
        }
        for (target, args) in &section.edges {
            last.extend(args.iter().chain(&self.result.live_in[*target]).map(|&value| (value, usize::MAX)));
        }
        self.busy.clear();
        self.busy.resize(self.result.registers.len(), false);
        for reg in self.result.live_in[index].iter().filter_map(|&value| self.result.of[value]) {
            self.busy[reg.0 as usize] = true;
        }
        section.params.iter().for_each(|&param| self.assign(param));
        section
            .params
            .iter()
            .filter(|param| !last.contains_key(param))
            .for_each(|&param| self.release(param));
        for (position, node) in section.nodes.iter().enumerate() {
            let dying = node.uses.iter().filter(|value| last[value] == position);
            // Only these read all their operands before they write.
            let in_place = matches!(node.action, Action::Pure(_) | Action::Move);
            if in_place {
                dying.clone().for_each(|&value| self.release(value));
            }
            node.defs.iter().for_each(|&def| self.assign(def));
            if !in_place {
                dying.for_each(|&value| self.release(value));
            }
            node.defs.iter().filter(|def| !last.contains_key(def)).for_each(|&def| self.release(def));
        }
    }

    fn assign(&mut self, value: Value) {
        let class = self.draft.classes[value];
        let pool = &mut self.pools[class as usize][usize::from(self.shared[value])];
        // A partner that has no register yet may itself be passed on to one that has.
        let near = self.partners[value].iter().take(8);
        let partners = near.clone().chain(near.flat_map(|&partner| self.partners[partner].iter().take(8)));
        let wanted = partners.filter_map(|&partner| self.result.of[partner]);
        let free = wanted.chain(pool.iter().copied()).find(|reg| !self.busy[reg.0 as usize]);
        let reg = free.unwrap_or_else(|| {
            let reg = Reg(self.result.registers.len() as u32);
            self.result.registers.push(class);
            self.busy.push(false);
            pool.push(reg);
            reg
        });
        self.busy[reg.0 as usize] = true;
        self.result.of[value] = Some(reg);
    }

    fn release(&mut self, value: Value) {
        if let Some(reg) = self.result.of[value] {
            self.busy[reg.0 as usize] = false;
        }
    }
}
