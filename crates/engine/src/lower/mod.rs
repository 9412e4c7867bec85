//! Turns a flattened kernel into steps: picks the steps, gives values registers, and lays out the blocks.

mod allocate;
mod clocks;
mod cuts;
mod emit;
mod quiet;
mod select;
mod widths;

use smallvec::SmallVec;
use warptape_ir::{Arena, Function, Op, Scope, SiteId, ValidModule, Value};

use crate::Unsupported;
use crate::code::{Action, Class, Input, Meeting, Program};
use crate::isa::Isa;
use crate::plan::Addresses;

/// A step whose operands are still values.
struct Node {
    action: Action,
    uses: SmallVec<[Value; 4]>,
    defs: SmallVec<[Value; 4]>,
    site: SiteId,
}

struct Section {
    params: Vec<Value>,
    /// The last ends the block, and does not have its targets yet.
    nodes: Vec<Node>,
    edges: Vec<(usize, Vec<Value>)>,
    after: Option<Meeting>,
}

/// The kernel between selection and allocation. Sections are in the order that blocks will have.
struct Draft {
    sections: Vec<Section>,
    classes: Arena<Value, Class>,
    inputs: Arena<Value, Option<Input>>,
    addresses: Option<Addresses>,
}

impl Program {
    /// Takes a module of one kernel with no calls, whose accesses name their objects.
    pub fn compile(module: ValidModule, isa: Isa) -> Result<Self, Unsupported> {
        let function = match module.kernels.as_slice() {
            [kernel] if module.functions[kernel.function].tracks_objects => {
                &module.functions[kernel.function]
            }
            _ => return Err(Unsupported::new("a module that has not been flattened")),
        };
        let (mut draft, written) = select::select(function, module.dialect, isa);
        quiet::mark_quiet_loads(&mut draft);
        let (addresses, cuts, is_straight) =
            (draft.addresses.take(), cuts::cuts(function), is_straight(&draft));
        let (allocation, widths) = (allocate::allocate(&draft), widths::widths(&draft));
        let cooperates = cooperates(function, true);
        let emit::Emitted { steps, blocks, registers, inputs } = emit::emit(draft, allocation)?;
        let allocates = steps.iter().any(|step| matches!(step.action, Action::Allocate | Action::Free));
        let mut insts = function.blocks.values().flat_map(|block| &block.insts);
        let meets_in_clusters =
            insts.any(|inst| matches!(inst.op, Op::ClusterArrive { .. } | Op::ClusterWait));
        let joins = Default::default();
        Ok(Self {
            module,
            isa,
            steps,
            blocks,
            registers,
            inputs,
            written,
            addresses,
            cuts,
            widths,
            is_straight,
            cooperates,
            meets_in_clusters,
            allocates,
            joins,
        })
    }

    /// Lets small groups share a batch in spite of hooks, as they would without them. Observers must then tell
    /// lanes apart by [`View::warps`](crate::View::warps).
    pub fn packing_hooks(self) -> Self {
        let function = &self.module.functions[self.module.kernels[0].function];
        Self { cooperates: cooperates(function, false), ..self }
    }
}

fn is_straight(draft: &Draft) -> bool {
    let may_stop = |node: &Node| {
        matches!(
            node.action,
            Action::Unsupported(_)
                | Action::Hook(_)
                | Action::Report(_)
                | Action::Meet(_)
                | Action::Atomic(..)
        ) || matches!(node.action, Action::Load(transfer) if transfer.volatile)
    };
    draft.sections.iter().enumerate().all(|(index, section)| {
        section.edges.iter().all(|edge| edge.0 > index) && !section.nodes.iter().any(may_stop)
    })
}

fn cooperates(function: &Function, for_hooks: bool) -> bool {
    function.blocks.values().flat_map(|block| &block.insts).any(|inst| match inst.op {
        Op::ActiveMask | Op::Clock => true,
        Op::Hook(_) => for_hooks,
        Op::Atomic(atomic) => atomic.scope < Scope::Device,
        _ => inst.op.waits(),
    })
}
