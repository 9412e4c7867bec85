//! Functions that combine or exchange the values of a work-group or a sub-group.

use warptape_ir::{Collective, Op, Pure, Query, Scalar, Scope, Type, Value};

use crate::call::Call;
use crate::emit::{combiner, float_bits, range};
use crate::work_item::{linear, sub_group_local_id};

pub fn expand(c: &Call) -> Option<Vec<Value>> {
    let (among, word) = match c.name.split_once("_group_")? {
        ("work", word) => (Scope::Group, word),
        ("sub", word) => (Scope::SubGroup, word),
        _ => return None,
    };
    let scalar = c.scalar(0)?;
    let collective = |kind, args: &[Value]| c.emit(Op::Collective { among, kind }, args, &[scalar.ty])[0];
    let shuffle = |lane| c.each_of(|[value]| collective(Collective::Shuffle, &[value, lane]));
    let relative = |op| shuffle(c.op(op, [sub_group_local_id(c), c.arg(1, Type::I32)?]));
    let vote = |op| {
        let truth = c.resize(c.is_nonzero(c.arg(0, Type::I32)?), false, Type::I32);
        Some(vec![collective(Collective::Reduce(op), &[truth])])
    };
    match (word, among) {
        ("all", _) => vote(Pure::And),
        ("any", _) => vote(Pure::Or),
        ("broadcast", Scope::Group) => {
            let id = |index| {
                if index < c.args.len() { c.arg(index, Type::I64) } else { Some(c.constant(Type::I64, 0)) }
            };
            shuffle(c.resize(linear(c, [id(1)?, id(2)?, id(3)?], Query::LocalSize), false, Type::I32))
        }
        ("broadcast", Scope::SubGroup) => {
            c.gather(among);
            shuffle(c.arg(1, Type::I32)?)
        }
        ("shuffle", Scope::SubGroup) => shuffle(c.arg(1, Type::I32)?),
        ("shuffle_xor", Scope::SubGroup) => relative(Pure::Xor),
        ("shuffle_up", Scope::SubGroup) => relative(Pure::Sub),
        ("shuffle_down", Scope::SubGroup) => relative(Pure::AddSatU),
        _ => {
            let (form, word) = word.rsplit_once('_')?;
            let (op, identity) = (combiner(word, scalar)?, identity(word, scalar)?);
            let kind = match form {
                "reduce" => Collective::Reduce(op),
                "scan_inclusive" => Collective::ScanInclusive(op),
                "scan_exclusive" => Collective::ScanExclusive { op, identity },
                _ => return None,
            };
            c.each(|[value]| collective(kind, &[value]))
        }
    }
}

fn identity(word: &str, scalar: Scalar) -> Option<u64> {
    let (least, greatest) = range(scalar);
    Some(match (word, scalar.ty.is_float()) {
        ("add", _) => 0,
        ("min", true) => float_bits(scalar.ty, f64::INFINITY),
        ("max", true) => float_bits(scalar.ty, f64::NEG_INFINITY),
        ("min", false) => greatest as u64,
        ("max", false) => least as u64 & scalar.ty.mask(),
        _ => return None,
    })
}

impl Call<'_, '_> {
    /// Requires all work-items of a group or sub-group to come here, and orders no memory.
    pub fn gather(&self, among: Scope) {
        let kind = Collective::Reduce(Pure::Or);
        self.emit(Op::Collective { among, kind }, &[self.constant(Type::I32, 0)], &[Type::I32]);
    }
}
