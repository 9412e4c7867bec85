//! What the emulator has said in this process and its children, for the pytest plug-in.

use pyo3::prelude::*;
use warptape::Error;
use warptape_relay::Message;
use warptape_report::{Report, Suppressions};

use crate::work::raise;

/// Gives a JSON report of a journal's lines, without what the rules suppress.
#[pyfunction]
pub fn read_journal(lines: &str, rules: Vec<String>) -> PyResult<String> {
    let (mut report, mut suppressions) = (Report::default(), Suppressions::default());
    for text in rules {
        suppressions.read(&text).map_err(|error| raise(Error::Usage(error.to_string())))?;
    }
    // A process that is killed can leave half a line.
    for message in lines.lines().filter_map(|line| serde_json::from_str(line).ok()) {
        match message {
            Message::Finding(finding) => report.add_finding(*finding),
            Message::Unsupported(gap) => report.add_unsupported(gap),
            _ => {}
        }
    }
    report.suppress(&suppressions);
    Ok(report.json())
}
