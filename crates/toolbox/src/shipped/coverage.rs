//! Which lines ran, and which ways of two-way branches were taken, in the kernels of every program of which one was
//! launched. A function that no kernel calls is not seen.

use std::collections::BTreeMap;

use rustc_hash::FxHashSet;
use serde::{Deserialize, Serialize};
use warptape_tools::{Counts, Kernel, Report, Result, Tool, ToolResult};

use super::counting::ways_out;
use super::lcov;
use crate::options::Options;

pub const LANES: &str = "lanes";

/// A branch, and the lanes that went each way.
#[derive(Clone, Serialize, Deserialize)]
pub struct Branch {
    pub file: String,
    pub line: u32,
    pub column: u32,
    pub lanes: [u64; 2],
}

pub fn coverage(options: &mut Options) -> Result<Tool> {
    let file = options.path("lcov", "", "A file to write in lcov's format")?;
    let sources =
        options.path("sources", ".", "Where to look for the files that kernels' strings came from")?;
    if let Some(file) =
        file.as_ref().filter(|file| file.is_dir() || !file.parent().is_some_and(|it| it.is_dir()))
    {
        return Err(format!("cannot write {}: it is a directory, or lies in none", file.display()).into());
    }
    let mut listed = FxHashSet::default();
    let tool = Tool::new("coverage", move |kernel, on| {
        let others = if listed.insert(kernel.id()) { on.other_kernels() } else { Vec::new() };
        listed.extend(others.iter().map(|other| other.id()));
        on.count_branches();
        on.kernel_complete(move |kernel, counts, report| {
            add(kernel, counts, report);
            others.iter().for_each(|other| add(other, &Counts::default(), report.about(other)));
            Ok(())
        });
        Ok(())
    });
    Ok(tool.concluding(move |result: &mut ToolResult| {
        for report in &mut result.kernels {
            summarise(report)?;
        }
        result.notes.push(match file {
            Some(file) => {
                let written = lcov::write(&result.kernels, &file, sources.as_deref());
                written.map_err(|error| format!("cannot write {}: {error}", file.display()))?;
                format!("wrote {}", file.display())
            }
            None => "`--tool coverage:lcov=FILE` writes this for genhtml and coverage services".to_owned(),
        });
        Ok(())
    }))
}

/// A line counts the lanes of its busiest block.
fn add(kernel: &Kernel, counts: &Counts, report: &mut Report) {
    let (mut lines, mut branches) = (BTreeMap::new(), Vec::new());
    for block in kernel.blocks() {
        for at in &block.lines {
            let (_, lanes) = lines.entry((&at.source.name, at.line)).or_insert((at, 0));
            *lanes = counts.block(block).lanes.max(*lanes);
        }
        // A `switch` may be the compiler's own, with ways that no lane can take.
        let last = &kernel.instructions()[block.instructions.end - 1];
        if let Some(at) =
            last.location.as_ref().filter(|_| ways_out(kernel, block) == 2 && &*last.opcode != "switch")
        {
            let lanes = [0, 1].map(|way| counts.way(block, way).lanes);
            let branch = Branch { file: at.source.name.to_string(), line: at.line, column: at.column, lanes };
            branches.push(serde_json::json!(branch));
        }
    }
    lines.into_values().for_each(|(at, lanes)| report.add(&Some(at.clone()), LANES, lanes));
    report.lists.insert("branches".into(), branches);
}

/// With the copies of each added up: those of inlined functions, and those from other processes.
pub fn branches(report: &Report) -> serde_json::Result<Vec<Branch>> {
    let mut all = BTreeMap::new();
    for listed in report.lists.get("branches").into_iter().flatten() {
        let Branch { file, line, column, lanes } = Branch::deserialize(listed)?;
        let sums = all.entry((file, line, column)).or_insert([0; 2]);
        *sums = [sums[0] + lanes[0], sums[1] + lanes[1]];
    }
    Ok(all.into_iter().map(|((file, line, column), lanes)| Branch { file, line, column, lanes }).collect())
}

fn summarise(report: &mut Report) -> Result {
    let branches = branches(report)?;
    let lines: Vec<_> = report.lines.values().flat_map(BTreeMap::values).map(|row| row[LANES]).collect();
    let ways: Vec<_> = branches.iter().flat_map(|branch| branch.lanes).collect();
    let share = |all: &[u64]| format!("{} of {}", all.iter().filter(|&&lanes| lanes > 0).count(), all.len());
    report.notes.push(format!("{} lines ran, and {} ways of branches", share(&lines), share(&ways)));
    report.lists.insert("branches".into(), branches.iter().map(|branch| serde_json::json!(branch)).collect());
    Ok(())
}
