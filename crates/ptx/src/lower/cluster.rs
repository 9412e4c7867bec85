//! Clusters: their registers, their barrier, and the addresses of other blocks' shared memory.

use warptape_ir::Pure::*;
use warptape_ir::*;

use super::function::{Lowerer, operands};
use super::{Lowered, only, unknown};
use crate::syntax::Instruction;

impl<'s> Lowerer<'s, '_> {
    /// None for any other special register.
    pub fn cluster_register(&mut self, name: &str, axis: Option<u8>) -> Option<Value> {
        let mut by_size = |op, query, axis| {
            let args = [self.query(query), self.query(Query::ClusterSize(axis))];
            self.code.pure(op, &args)
        };
        Some(match (name, axis) {
            ("%clusterid", Some(axis)) => by_size(DivU, Query::GroupId(axis), axis),
            ("%nclusterid", Some(axis)) => by_size(DivU, Query::GroupCount(axis), axis),
            ("%cluster_ctaid", Some(axis)) => by_size(RemU, Query::GroupId(axis), axis),
            ("%cluster_nctaid", Some(axis)) => self.query(Query::ClusterSize(axis)),
            ("%cluster_ctarank", None) => {
                let window = self.query(Query::LocalWindow);
                self.rank_of(window)
            }
            ("%cluster_nctarank", None) => {
                let [x, y, z] = [0, 1, 2].map(|axis| self.query(Query::ClusterSize(axis)));
                let plane = self.code.pure(Mul, &[x, y]);
                self.code.pure(Mul, &[plane, z])
            }
            ("%is_explicit_cluster", None) => {
                let answer = self.query(Query::HasClusters);
                self.with(Cmp(IntCmp::Ne), answer, 0)
            }
            _ => return None,
        })
    }

    pub fn cluster_barrier(&mut self, instruction: &Instruction) -> Lowered {
        let words: Vec<_> = instruction.modifiers.iter().copied().filter(|&word| word != "aligned").collect();
        let op = match words[..] {
            ["cluster", "arrive"] | ["cluster", "arrive", "release"] => Op::ClusterArrive { releases: true },
            ["cluster", "arrive", "relaxed"] => Op::ClusterArrive { releases: false },
            ["cluster", "wait"] | ["cluster", "wait", "acquire"] => Op::ClusterWait,
            _ => return Err(unknown(instruction)),
        };
        // PTX ISA, `barrier.cluster`: both wait for all threads of the warp that have not exited.
        let all = self.code.constant(Type::I32, u64::MAX);
        self.present(all);
        self.code.emit(op, &[], &[]);
        Ok(())
    }

    /// The rank of the block in which a shared or generic address lies.
    pub fn rank_of(&mut self, address: Value) -> Value {
        let low = self.fit(address, false, Type::I32);
        self.with(ShrU, low, Space::RANK_SHIFT.into())
    }

    /// What to add to an address for the same place in the block of this rank.
    pub fn way_to(&mut self, address: Value, rank: Value) -> Value {
        let args = [self.with(MinU, rank, (Space::RANKS - 1).into()), self.rank_of(address)];
        let ranks = self.code.pure(Sub, &args);
        self.with(Shl, ranks, Space::RANK_SHIFT.into())
    }

    pub fn mapa(&mut self, instruction: &'s Instruction<'s>) -> Lowered {
        let ([to, address, rank], ty) = (operands(instruction, 0)?, address_type(instruction)?);
        let (address, rank) = (self.read(address, ty)?, self.read(rank, Type::I32)?);
        let way = self.way_to(address, rank);
        let way = self.fit(way, true, ty);
        let mapped = self.code.pure(Add, &[address, way]);
        self.write(to, mapped, false)
    }

    pub fn getctarank(&mut self, instruction: &'s Instruction<'s>) -> Lowered {
        let [to, address] = operands(instruction, 0)?;
        let address = self.read(address, address_type(instruction)?)?;
        let rank = self.rank_of(address);
        self.write(to, rank, false)
    }

    /// On Hopper, `.shared::cta` with another rank is an illegal instruction.
    pub fn expect_own_rank(&mut self, address: Value) {
        if self.linker.ptx.mentions_clusters {
            let is_own = self.is_in_own_block(address);
            let (is_foreign, key) = (self.with(Xor, is_own, 1), self.rank_of(address));
            let is_wrong =
                self.uses_address.map_or(is_foreign, |uses| self.code.pure(And, &[is_foreign, uses]));
            self.code.emit(Op::Report(FOREIGN_RANK), &[is_wrong, key, address], &[]);
        }
    }

    /// Whether a generic address that lies in the cluster's shared memory lies in the block's own.
    pub fn is_in_own_block(&mut self, address: Value) -> Value {
        let window = self.query(Query::LocalWindow);
        let ranks = [address, window].map(|it| self.rank_of(it));
        self.code.pure(Cmp(IntCmp::Eq), &ranks)
    }
}

fn address_type(instruction: &Instruction) -> Lowered<Type> {
    only(instruction, |word| matches!(word, "shared::cluster" | "u32" | "u64"))?;
    match (instruction.has("u64"), instruction.has("shared::cluster")) {
        (true, _) => Ok(Type::I64),
        (false, true) => Ok(Type::I32),
        (false, false) => Err(unknown(instruction)),
    }
}
