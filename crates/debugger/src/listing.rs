//! Instructions as text: PTX as it was written, and otherwise the flattened IR with `$v` for its values.

use warptape_ir::{Edge, Op, Terminator, Type, Value, ValueKind};

use crate::expression::widen;
use crate::kernel::Kernel;

impl Kernel {
    /// The text of the user's instruction that starts at a step.
    pub fn instruction(&self, at: usize) -> String {
        let (site, number) = (self.steps[at].site, self.steps[at].number);
        if let Some(text) = self.flat.debug.sites[site].listing.and_then(|at| self.text(at.file, at.line)) {
            return text.split_whitespace().collect::<Vec<_>>().join(" ");
        }
        let parts = (at..self.steps.len()).take_while(|&at| self.steps[at].number == number);
        parts
            .filter(|&at| self.steps[at].site == site)
            .filter_map(|at| self.step_text(at))
            .collect::<Vec<_>>()
            .join("; ")
    }

    fn step_text(&self, at: usize) -> Option<String> {
        let target = |edge: &Edge| {
            let rest = self.steps[self.blocks[edge.to].start..].iter();
            format!("*{}", rest.clone().find(|step| step.opens).map_or(0, |step| step.number))
        };
        let Some(inst) = self.inst(at) else {
            let end = &self.function().blocks[self.steps[at].block].end;
            let word = match end {
                Terminator::Jump(_) => "jump",
                Terminator::Branch { .. } => "branch",
                Terminator::Switch { .. } => "switch",
                Terminator::Return(_) | Terminator::Exit => "return",
                Terminator::Trap => "trap",
            };
            let operands =
                end.operands().iter().map(|&it| self.operand(it)).chain(end.edges().into_iter().map(target));
            return Some(format!("{word} {}", operands.collect::<Vec<_>>().join(", ")).trim_end().to_owned());
        };
        let is_token = |position: usize| position < 2 * inst.op.places() && position % 2 == 1;
        let args = inst.args.iter().enumerate().filter(|(position, _)| !is_token(*position));
        let args = args.map(|(_, &arg)| self.operand(arg)).collect::<Vec<_>>().join(", ");
        let results = inst.results.iter().map(|&result| self.operand(result)).collect::<Vec<_>>().join(", ");
        Some(match inst.op {
            Op::ObjectOf | Op::Declare(_) => return None,
            Op::Bind { var, offset: 0 } => format!("{} = {args}", self.flat.debug.vars[var].name),
            Op::Bind { var, offset } => format!("{}+{offset} = {args}", self.flat.debug.vars[var].name),
            _ => format!("{results}{}{} {args}", if results.is_empty() { "" } else { " = " }, inst.op)
                .trim_end()
                .to_owned(),
        })
    }

    fn operand(&self, value: Value) -> String {
        let info = self.function().values[value];
        match info.kind {
            ValueKind::Computed => format!("${value}"),
            ValueKind::Undefined(_) => "undefined".to_owned(),
            ValueKind::Const(bits) if info.ty.is_float() => format!("{:?}", widen(info.ty, bits)),
            ValueKind::Const(bits) if info.ty == Type::I1 => (bits != 0).to_string(),
            ValueKind::Const(bits) => info.ty.signed(bits).to_string(),
        }
    }
}
