//! The tools that add up bytes. They use the engine's counters, and callbacks only for an access whose memory or
//! length is not known beforehand.

use warptape_tools::{
    AccessKind, Callbacks, Counts, Instruction, Kernel, PerTile, Result, Space, Tool, ToolResult, lanes_of,
};

use super::counting::floats;
use crate::options::Options;

/// What the lanes moved with one kind of access to one kind of memory.
struct Moved {
    instruction: usize,
    kind: AccessKind,
    space: Space,
    lanes: u64,
    bytes: u64,
}

struct Traffic(PerTile<Vec<Vec<Moved>>>);

fn is_fixed(instruction: &Instruction) -> bool {
    instruction.accesses.iter().all(|access| access.bytes.is_some() && access.space != Space::Generic)
}

impl Traffic {
    fn follow(kernel: &Kernel, on: &mut Callbacks) -> Self {
        let traffic = Self(PerTile::default());
        let tiles = traffic.0.clone();
        on.count_instructions();
        on.before(
            kernel.accessors().filter(|instruction| !is_fixed(instruction)),
            move |thread, instruction| {
                let mut all = tiles.of(thread);
                if all.len() <= instruction.id {
                    all.resize_with(instruction.id + 1, Vec::new);
                }
                let seen = &mut all[instruction.id];
                for (index, access) in instruction.accesses.iter().enumerate() {
                    let (addresses, sizes) = (thread.addresses(index)?, thread.sizes(index)?);
                    for lane in lanes_of(thread.enabled()) {
                        let (kind, space, bytes) =
                            (access.kind, access.space.at(addresses[lane]), sizes[lane]);
                        match seen.iter_mut().find(|moved| (moved.kind, moved.space) == (kind, space)) {
                            Some(moved) => {
                                (moved.lanes, moved.bytes) =
                                    (moved.lanes + 1, moved.bytes.saturating_add(bytes))
                            }
                            None => {
                                seen.push(Moved { instruction: instruction.id, kind, space, lanes: 1, bytes })
                            }
                        }
                    }
                }
                Ok(())
            },
        );
        traffic
    }

    fn take<'k>(self, kernel: &'k Kernel, counts: &Counts) -> impl Iterator<Item = (&'k Instruction, Moved)> {
        let mut all: Vec<_> = self.0.take().flatten().flatten().collect();
        for instruction in kernel.accessors().filter(|instruction| is_fixed(instruction)) {
            let lanes = counts.enabled(instruction).lanes;
            all.extend(instruction.accesses.iter().filter(|_| lanes > 0).map(|access| Moved {
                instruction: instruction.id,
                kind: access.kind,
                space: access.space,
                lanes,
                bytes: lanes.saturating_mul(access.bytes.unwrap_or(0)),
            }));
        }
        all.into_iter().filter_map(|moved| Some((kernel.instruction(moved.instruction)?, moved)))
    }
}

pub fn mem(_: &mut Options) -> Result<Tool> {
    Ok(Tool::new("mem", |kernel, on| {
        let traffic = Traffic::follow(kernel, on);
        on.kernel_complete(|kernel, counts, report| {
            report.columns(&["loads", "stores", "atomics"]);
            report.columns(&["global_bytes", "constant_bytes", "shared_bytes", "private_bytes"]);
            for (instruction, moved) in traffic.take(kernel, counts) {
                report.add(&instruction.location, &format!("{}s", moved.kind.name()), moved.lanes);
                report.add(&instruction.location, &format!("{}_bytes", moved.space.name()), moved.bytes);
            }
            Ok(())
        });
        Ok(())
    }))
}

pub fn roofline(options: &mut Options) -> Result<Tool> {
    let peak = options.get("peak", 0.0, "A device's GFLOP/s")?;
    let bandwidth = options.get("bandwidth", 0.0, "Its GB/s; with both, it says which bounds each kernel")?;
    if peak < 0.0 || bandwidth < 0.0 || (peak > 0.0) != (bandwidth > 0.0) {
        return Err("give both `peak` and `bandwidth`, above 0, or neither".into());
    }
    let tool = Tool::new("roofline", |kernel, on| {
        let traffic = Traffic::follow(kernel, on);
        on.kernel_complete(|kernel, counts, report| {
            report.columns(&["flops", "bytes"]);
            report.ratio("flops_per_byte", "flops", "bytes");
            for instruction in kernel.instructions() {
                let flops = floats(instruction.operations) * counts.enabled(instruction).lanes;
                if flops > 0 {
                    report.add(&instruction.location, "flops", flops);
                }
            }
            for (instruction, moved) in traffic.take(kernel, counts).filter(|it| it.1.space == Space::Global)
            {
                // An atomic reads and writes.
                let ways = if moved.kind == AccessKind::Atomic { 2 } else { 1 };
                report.add(&instruction.location, "bytes", moved.bytes.saturating_mul(ways));
            }
            Ok(())
        });
        Ok(())
    });
    Ok(tool.concluding(move |result: &mut ToolResult| {
        for report in result.kernels.iter_mut().filter(|report| peak > 0.0 && report.total("flops") > 0) {
            let fed = bandwidth * report.total("flops") as f64 / report.total("bytes") as f64;
            let (bound, ridge) = (if fed < peak { "memory" } else { "arithmetic" }, peak / bandwidth);
            let rate = fed.min(peak);
            report.notes.push(format!(
                "bound by {bound}, at {rate:.1} GFLOP/s; the ridge is at {ridge:.2} flops per byte"
            ));
        }
        Ok(())
    }))
}
