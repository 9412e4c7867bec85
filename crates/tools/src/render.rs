//! Tools' reports as tables and as JSON.

use serde_json::{Map, Value, json};
use warptape_report::{counted, escape, thousands};

use crate::{Report, Results, Row, ToolResult};

/// A line of source is cut to this many characters.
const MAX_EXCERPT: usize = 72;

impl Results {
    /// A table for each tool and kernel, safe to show on a terminal.
    pub fn text(&self) -> String {
        let mut text = String::new();
        for tool in &self.tools {
            let name = escape(&tool.name);
            for report in tool.kernels.iter().filter(|report| !report.is_empty()) {
                let launches = counted(report.launches, "launch");
                text += &format!("\n{name}: `{}`, {launches}\n{}", escape(&report.kernel), report.text());
            }
            text.extend(tool.notes.iter().map(|note| format!("\n{name}: {}\n", escape(note))));
        }
        text
    }

    /// An object with a member for each tool.
    pub fn json(&self) -> Value {
        self.tools.iter().map(|tool| (tool.name.clone(), tool.json())).collect::<Map<_, _>>().into()
    }
}

impl ToolResult {
    fn json(&self) -> Value {
        let mut totals = Map::new();
        for report in &self.kernels {
            totals.extend(report.cells(&report.totals(|column| self.total(column))));
        }
        let kernels: Vec<_> = self.kernels.iter().map(Report::json).collect();
        json!({"totals": totals, "kernels": kernels, "notes": self.notes})
    }
}

impl Report {
    fn is_empty(&self) -> bool {
        self.columns.is_empty() && self.notes.is_empty()
    }

    fn totals(&self, total: impl Fn(&str) -> u64) -> Row {
        self.columns.iter().map(|column| (column.clone(), total(column))).collect()
    }

    /// The sums of a row, then its ratios. One whose denominator is zero is null.
    fn cells(&self, row: &Row) -> Vec<(String, Value)> {
        let sum = |column: &String| row.get(column).copied().unwrap_or(0);
        let ratio = |[name, above, below]: &[String; 3]| {
            (name.clone(), (sum(above) as f64 / sum(below) as f64).into())
        };
        let sums = self.columns.iter().map(|column| (column.clone(), sum(column).into()));
        sums.chain(self.ratios.iter().map(ratio)).collect()
    }

    fn rows(&self) -> impl Iterator<Item = (&str, u32, &Row)> {
        let all = self
            .lines
            .iter()
            .flat_map(|(file, rows)| rows.iter().map(move |(&line, row)| (&file[..], line, row)));
        all.clone().filter(|row| row.1 > 0).chain(all.filter(|row| row.1 == 0))
    }

    fn json(&self) -> Value {
        let with = |row: &Row, keys: Value| {
            let mut object: Map<_, _> = self.cells(row).into_iter().collect();
            object.extend(keys.as_object().cloned().unwrap_or_default());
            Value::from(object)
        };
        let line = |(file, line, row): (&str, u32, &Row)| {
            with(row, json!({"file": (line > 0).then_some(file), "line": (line > 0).then_some(line)}))
        };
        let mut object: Map<_, _> =
            self.lists.iter().map(|(name, list)| (name.clone(), list.clone().into())).collect();
        for (name, rows) in &self.tables {
            object.insert(
                name.clone(),
                rows.iter().map(|(key, row)| with(row, json!({"name": key}))).collect(),
            );
        }
        let fixed = [
            ("name", self.kernel.clone().into()),
            ("launches", self.launches.into()),
            ("totals", with(&self.totals(|column| self.total(column)), Value::Null)),
            ("lines", self.rows().map(line).collect()),
            ("notes", self.notes.clone().into()),
        ];
        object.extend(fixed.map(|(key, value)| (key.to_owned(), value)));
        object.into()
    }

    fn text(&self) -> String {
        let spell = |(_, cell): (String, Value)| match (cell.as_u64(), cell.as_f64()) {
            (Some(sum), _) => thousands(sum),
            (_, Some(ratio)) => format!("{ratio:.2}"),
            _ => "-".to_owned(),
        };
        let line = |label: &str, row: &Row, source: &str| {
            let cells = self.cells(row).into_iter().map(spell);
            [escape(label)].into_iter().chain(cells).chain([excerpt(source)]).collect::<Vec<_>>()
        };
        let heading = |label: &str| {
            let names = self.cells(&Row::new()).into_iter().map(|(name, _)| escape(&name.replace('_', " ")));
            [escape(label)].into_iter().chain(names).chain([String::new()]).collect::<Vec<_>>()
        };
        let mut table = Vec::new();
        if !self.lines.is_empty() || !self.columns.is_empty() && self.tables.is_empty() {
            let sources: Vec<(_, Vec<_>)> =
                self.sources.iter().map(|(file, text)| (file, text.lines().collect())).collect();
            table.push(heading("line"));
            for (file, number, row) in self.rows() {
                let lines =
                    sources.iter().find(|source| source.0 == file).map_or(&[][..], |source| &source.1);
                let source = lines.get((number as usize).wrapping_sub(1)).unwrap_or(&"");
                let name = file.rsplit('/').next().unwrap_or_default();
                let label = if number == 0 { "none".to_owned() } else { format!("{name}:{number}") };
                table.push(line(&label, row, source));
            }
            table.push(line("total", &self.totals(|column| self.total(column)), ""));
        }
        for (name, rows) in &self.tables {
            let mut rows: Vec<_> = rows.iter().collect();
            rows.sort_by_key(|(_, row)| {
                std::cmp::Reverse(self.columns.first().and_then(|first| row.get(first)))
            });
            table.extend([Vec::new(), heading(name)]);
            table.extend(rows.into_iter().map(|(key, row)| line(key, row, "")));
        }
        align(&table) + &self.notes.iter().map(|note| format!("  = {}\n", escape(note))).collect::<String>()
    }
}

fn excerpt(source: &str) -> String {
    let source = source.trim_start_matches('\u{feff}').trim().replace('\t', " ");
    match source.char_indices().nth(MAX_EXCERPT) {
        Some((end, _)) => escape(&source[..end]) + "...",
        None => escape(&source),
    }
}

/// The first and last columns are text, and the others numbers.
fn align(table: &[Vec<String>]) -> String {
    let columns = table.iter().map(Vec::len).max().unwrap_or(0);
    let width = |column| {
        table.iter().filter_map(|row| row.get(column)).map(|cell: &String| cell.chars().count()).max()
    };
    let widths: Vec<_> = (0..columns).map(|column| width(column).unwrap_or(0)).collect();
    let line = |row: &Vec<String>| {
        let pad = |(column, cell): (usize, &String)| match (
            column,
            " ".repeat(widths[column] - cell.chars().count()),
        ) {
            (column, padding) if column == 0 || column + 1 == columns => format!("  {cell}{padding}"),
            (_, padding) => format!("  {padding}{cell}"),
        };
        row.iter().enumerate().map(pad).collect::<String>().trim_end().to_owned() + "\n"
    };
    table.iter().map(line).collect()
}
