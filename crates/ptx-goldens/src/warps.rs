//! Probes for the instructions that combine the threads of a warp or a block.

use warptape_ir::Type::{self, I1, I32, I64};

use crate::Probe;
use crate::operands::Shape::{self, *};

/// PTX that gives each thread the mask of those that it meets.
const TEAMS: [(&str, &str); 3] = [
    ("all", "mov.b32 %spare, -1;"),
    ("halves", "and.b32 %spare, %thread, 16; shl.b32 %spare, 0xffff, %spare;"),
    ("fourths", "and.b32 %spare, %thread, 3; shl.b32 %spare, 0x11111111, %spare;"),
];

pub fn probes() -> Vec<Probe> {
    let mut probes = Vec::new();
    let mut add = |name: &str, inputs: &[Shape], outputs: &[Type], code: String| {
        probes.push(Probe::new(name.to_owned(), inputs, outputs, 1024, &code));
    };
    for mode in ["up", "down", "bfly", "idx"] {
        let (name, inputs) = (format!("shfl.sync.{mode}.b32"), [Int(I32), Int(I32), Segment]);
        add(&name, &inputs, &[I32], format!("{name} <=0>, <0>, <1>, <2>, -1;"));
        add(&format!("{name}/2"), &inputs, &[I32, I1], format!("{name} <=0>|<=1>, <0>, <1>, <2>, -1;"));
    }
    for (team, mask) in TEAMS {
        add(&format!("elect.sync/{team}"), &[], &[I32, I1], format!("{mask} elect.sync <=0>|<=1>, %spare;"));
        let mut add = |instruction: &str, input: Shape, outputs: &[Type], sign: &str| {
            let results = ["<=0>", "<=0>|<=1>"][outputs.len() - 1];
            let (name, code) =
                (format!("{instruction}/{sign}{team}"), format!("{instruction} {results}, {sign}<0>"));
            add(&name, &[input], outputs, format!("{mask} {code}, %spare;"));
        };
        for sign in ["", "!"] {
            for mode in ["all", "any", "uni"] {
                add(&format!("vote.sync.{mode}.pred"), Clustered(I1), &[I1], sign);
            }
            add("vote.sync.ballot.b32", Clustered(I1), &[I32], sign);
        }
        for ty in [I32, I64] {
            add(&format!("match.any.sync.b{}", ty.bits()), Clustered(ty), &[I32], "");
            add(&format!("match.all.sync.b{}", ty.bits()), Clustered(ty), &[I32, I1], "");
        }
        for op in "add.u32 add.s32 min.u32 min.s32 max.u32 max.s32 and.b32 or.b32 xor.b32".split(' ') {
            add(&format!("redux.sync.{op}"), Clustered(I32), &[I32], "");
        }
    }
    for (op, ty) in [("popc.u32", I32), ("and.pred", I1), ("or.pred", I1)] {
        add(&format!("bar.red.{op}"), &[Clustered(I1)], &[ty], format!("bar.red.{op} <=0>, 0, <0>;"));
    }
    for (mode, ty) in [("all.pred", I1), ("any.pred", I1), ("uni.pred", I1), ("ballot.b32", I32)] {
        let probe = Probe::new(
            format!("vote.{mode}"),
            &[Clustered(I1)],
            &[ty],
            2048,
            &format!("vote.{mode} <=0>, <0>;"),
        );
        probes.push(Probe { is_old: true, ..probe });
    }
    probes
}
