//! Special registers. The device that they describe has one multiprocessor.

use warptape_ir::Pure::*;
use warptape_ir::*;

use super::function::Lowerer;
use super::{Fault, Lowered, broken};
use crate::syntax::Name;

/// What the names of the special registers that we lack start with.
const OTHERS: [&str; 11] = [
    "%cluster",
    "%ncluster",
    "%envreg",
    "%pm",
    "%gridid",
    "%total_smem_size",
    "%aggr_smem_size",
    "%reserved_smem",
    "%current_graph_exec",
    "%tid",
    "%ctaid",
];

impl Lowerer<'_, '_> {
    pub fn query(&mut self, query: Query) -> Value {
        let wide = self.code.value(Op::Query(query), &[], Type::I64);
        self.code.convert(Trunc, wide, Type::I32)
    }

    /// The thread's number within its block.
    pub fn thread(&mut self) -> Value {
        [1, 0].into_iter().fold(self.query(Query::LocalId(2)), |outer, axis| {
            let (size, id) = (self.query(Query::LocalSize(axis)), self.query(Query::LocalId(axis)));
            let rows = self.code.pure(Mul, &[outer, size]);
            self.code.pure(Add, &[rows, id])
        })
    }

    pub fn lane(&mut self) -> Value {
        let thread = self.thread();
        self.with(And, thread, u64::from(SUB_GROUP_SIZE - 1))
    }

    /// `bits`, moved up to the thread's lane, and then flipped by `flip`.
    fn lane_mask(&mut self, bits: i32, flip: i32) -> Value {
        let args = [self.code.constant(Type::I32, bits as u64), self.lane()];
        let mask = self.code.pure(Shl, &args);
        self.with(Xor, mask, flip as u64)
    }

    fn high_half(&mut self, value: Value) -> Value {
        let high = self.with(ShrU, value, 32);
        self.code.convert(Trunc, high, Type::I32)
    }

    pub fn special(&mut self, name: &Name) -> Lowered<Value> {
        let axis = ["x", "y", "z"].iter().position(|&axis| axis == name.suffix).map(|axis| axis as u8);
        if let Some(value) = self.cluster_register(name.text, axis) {
            return Ok(value);
        }
        Ok(match (name.text, axis) {
            ("%tid", Some(axis)) => self.query(Query::LocalId(axis)),
            ("%ntid", Some(axis)) => self.query(Query::LocalSize(axis)),
            ("%ctaid", Some(axis)) => self.query(Query::GroupId(axis)),
            ("%nctaid", Some(axis)) => self.query(Query::GroupCount(axis)),
            ("%laneid", None) => self.lane(),
            ("%warpid", None) => {
                let thread = self.thread();
                self.with(ShrU, thread, SUB_GROUP_SIZE.ilog2().into())
            }
            ("%dynamic_smem_size", None) => self.code.value(Op::Query(Query::DynamicBytes), &[], Type::I32),
            ("%reserved_smem_offset_1", None) => {
                let variable = self.linker.reserved();
                let start = self.in_entry(Op::VarAddr(variable));
                self.fit(start, false, Type::I32)
            }
            ("%nwarpid", None) => self.code.constant(Type::I32, 64),
            ("%smid", None) => self.code.constant(Type::I32, 0),
            ("%nsmid", None) => self.code.constant(Type::I32, crate::MULTIPROCESSORS),
            ("%lanemask_eq", None) => self.lane_mask(1, 0),
            ("%lanemask_ge", None) => self.lane_mask(-1, 0),
            ("%lanemask_gt", None) => self.lane_mask(-2, 0),
            ("%lanemask_lt", None) => self.lane_mask(-1, -1),
            ("%lanemask_le", None) => self.lane_mask(-2, -1),
            ("%clock" | "%clock64" | "%globaltimer" | "%globaltimer_lo", None) => {
                self.code.value(Op::Clock, &[], Type::I64)
            }
            ("%clock_hi" | "%globaltimer_hi", None) => {
                let time = self.code.value(Op::Clock, &[], Type::I64);
                self.high_half(time)
            }
            ("%envreg1" | "%envreg2", None) => {
                let variable = self.linker.workspace();
                let (at, access) = (
                    self.in_entry(Op::VarAddr(variable)),
                    Access { space: Space::Constant, align: 1, volatile: false },
                );
                let address = self.code.value(Op::Load(access), &[at], Type::I64);
                if name.text == "%envreg1" {
                    self.high_half(address)
                } else {
                    self.code.convert(Trunc, address, Type::I32)
                }
            }
            (text, _) if OTHERS.iter().any(|start| text.starts_with(start)) => {
                return Err(Fault::Gap(format!("the special register `{text}`")));
            }
            (text, _) => return broken(format!("`{text}` is not declared")),
        })
    }
}
