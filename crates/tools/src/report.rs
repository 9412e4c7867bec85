//! What tools report: sums by source line. They can be added up over processes, and one renderer serves them all.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{Kernel, Location};

/// A sum for each column. Those that are missing are zero.
pub type Row = BTreeMap<String, u64>;

/// What one tool says of one kernel.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Report {
    /// The kernel's name.
    pub kernel: String,
    /// How often it was launched.
    pub launches: u64,
    /// By file and line. What has no place is at line 0 of the file with no name.
    pub lines: BTreeMap<String, BTreeMap<u32, Row>>,
    /// Other tables, by their name and the row's.
    pub tables: BTreeMap<String, BTreeMap<String, Row>>,
    /// Whatever else the JSON is to have. Where reports are added up, lists are joined.
    pub lists: BTreeMap<String, Vec<Value>>,
    /// Sentences to show below the table.
    pub notes: Vec<String>,
    /// The text of the files in `lines`, where it is known.
    pub sources: BTreeMap<String, String>,
    id: u64,
    pub(crate) columns: Vec<String>,
    /// The name, the numerator's column and the denominator's.
    pub(crate) ratios: Vec<[String; 3]>,
    others: Vec<Report>,
}

impl Report {
    pub(crate) fn new(kernel: &Kernel) -> Self {
        let (lines, tables, lists, notes, sources, columns, ratios, others) = Default::default();
        let (kernel, id) = (kernel.name.clone(), kernel.id);
        Self { kernel, launches: 0, lines, tables, lists, notes, sources, id, columns, ratios, others }
    }

    /// Names columns, so that they come in this order and are there even if nothing is added to them.
    pub fn columns(&mut self, names: &[&str]) {
        for name in names {
            if !self.columns.iter().any(|known| known == name) {
                self.columns.push((*name).to_owned());
            }
        }
    }

    /// Adds to a column of the table by source line.
    pub fn add(&mut self, at: &Option<Location>, column: &str, amount: u64) {
        self.columns(&[column]);
        let (file, line) = at.as_ref().map_or(("", 0), |at| (&at.source.name, at.line));
        if let Some(text) = at.as_ref().and_then(|at| at.source.text.as_deref()) {
            self.sources.entry(file.to_owned()).or_insert_with(|| text.to_owned());
        }
        add(self.lines.entry(file.to_owned()).or_default().entry(line).or_default(), column, amount);
    }

    /// Adds to a column of another table.
    pub fn add_to(&mut self, table: &str, row: &str, column: &str, amount: u64) {
        self.columns(&[column]);
        add(
            self.tables.entry(table.to_owned()).or_default().entry(row.to_owned()).or_default(),
            column,
            amount,
        );
    }

    /// Adds a column that is the quotient of two others.
    pub fn ratio(&mut self, name: &str, numerator: &str, denominator: &str) {
        if !self.ratios.iter().any(|ratio| ratio[0] == name) {
            self.ratios.push([name, numerator, denominator].map(str::to_owned));
        }
    }

    /// The sum of a column over all lines.
    pub fn total(&self, column: &str) -> u64 {
        let rows = self.lines.values().flat_map(BTreeMap::values);
        rows.filter_map(|row| row.get(column)).fold(0, |sum, &amount| sum.saturating_add(amount))
    }

    /// A report on another kernel, which is added to that one's own if it is ever launched.
    pub fn about(&mut self, kernel: &Kernel) -> &mut Self {
        self.others.push(Self::new(kernel));
        self.others.last_mut().expect("one has just been added")
    }

    fn absorb(&mut self, other: Self) {
        self.launches += other.launches;
        self.columns(&other.columns.iter().map(String::as_str).collect::<Vec<_>>());
        other
            .ratios
            .iter()
            .for_each(|[name, numerator, denominator]| self.ratio(name, numerator, denominator));
        add_rows(&mut self.lines, other.lines);
        add_rows(&mut self.tables, other.tables);
        other.lists.into_iter().for_each(|(name, list)| self.lists.entry(name).or_default().extend(list));
        self.sources.extend(other.sources);
        for note in other.notes {
            if !self.notes.contains(&note) {
                self.notes.push(note);
            }
        }
    }
}

fn add(row: &mut Row, column: &str, amount: u64) {
    let sum = row.entry(column.to_owned()).or_default();
    *sum = sum.saturating_add(amount);
}

fn add_rows<K: Ord>(to: &mut BTreeMap<String, BTreeMap<K, Row>>, from: BTreeMap<String, BTreeMap<K, Row>>) {
    for (name, rows) in from {
        let table = to.entry(name).or_default();
        for (key, row) in rows {
            let sums = table.entry(key).or_default();
            row.iter().for_each(|(column, &amount)| add(sums, column, amount));
        }
    }
}

/// What one tool says.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ToolResult {
    /// The tool's.
    pub name: String,
    /// In the order in which the kernels were first reported on.
    pub kernels: Vec<Report>,
    /// Sentences to show at the end.
    pub notes: Vec<String>,
}

impl ToolResult {
    pub(crate) fn new(name: &str) -> Self {
        Self { name: name.to_owned(), kernels: Vec::new(), notes: Vec::new() }
    }

    /// The sum of a column over all kernels.
    pub fn total(&self, column: &str) -> u64 {
        self.kernels.iter().fold(0, |sum, report| sum.saturating_add(report.total(column)))
    }

    pub(crate) fn add(&mut self, mut report: Report) {
        let others = std::mem::take(&mut report.others);
        match self.kernels.iter_mut().find(|known| known.id == report.id) {
            Some(known) => known.absorb(report),
            None => self.kernels.push(report),
        }
        others.into_iter().for_each(|other| self.add(other));
    }
}

/// What came of running tools.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Results {
    /// Those that did not fail, in the order in which they were given.
    pub tools: Vec<ToolResult>,
    /// The tool's name, and what completes "failed ...".
    pub(crate) failures: Vec<(String, String)>,
}

impl Results {
    /// The result of the tool with this name.
    pub fn tool(&self, name: &str) -> Option<&ToolResult> {
        self.tools.iter().find(|tool| tool.name == name)
    }

    /// A sentence for each tool that failed.
    pub fn failures(&self) -> Vec<String> {
        self.failures.iter().map(|(name, how)| format!("the tool `{name}` failed {how}")).collect()
    }
}
