//! Tapes, and the results of checking and replaying them.

use std::path::PathBuf;

use pyo3::prelude::*;
use warptape::{Report, Verdict};

use crate::debug::Debugger;
use crate::launch::Launch;
use crate::work::{Options, detached, raise};

/// Its JSON, what kernels printed, and its notices.
pub type ReportParts = (String, Vec<u8>, Vec<String>);
/// Its JSON, its text, and what the kernel printed.
pub type VerdictParts = (String, String, Vec<u8>);

pub fn report_parts(report: &Report) -> ReportParts {
    (report.json(), report.printed().to_vec(), report.notices().to_vec())
}

pub fn verdict_parts(verdict: &Verdict) -> VerdictParts {
    (verdict.json(), verdict.to_string(), verdict.printed().to_vec())
}

#[pyclass(frozen, module = "warptape._native")]
pub struct Tape(pub warptape::Tape);

#[pymethods]
impl Tape {
    #[new]
    fn open(py: Python, path: PathBuf) -> PyResult<Self> {
        detached(py, || warptape::Tape::open(path)).map(Self)
    }

    fn debug(&self, py: Python, launch: Option<u64>, options: &Options) -> PyResult<Debugger> {
        Debugger::open(py, self.0.reel(launch, &options.0))
    }

    fn command(&self) -> &[String] {
        self.0.command()
    }

    fn info(&self, py: Python, topic: &str) -> PyResult<String> {
        detached(py, || self.0.info(topic))
    }

    fn launches(&self, py: Python) -> PyResult<Vec<Launch>> {
        Ok(detached(py, || self.0.launches())?.into_iter().map(Launch).collect())
    }

    fn launch(&self, py: Python, number: u64) -> PyResult<Launch> {
        detached(py, || self.0.launch(number)).map(Launch)
    }

    fn check(&self, py: Python, options: &Options, shard: Option<(u32, u32)>) -> PyResult<ReportParts> {
        let report = options.supervise(py, |options| match shard {
            Some((index, count)) => self.0.check_shard(index, count, options),
            None => self.0.check(options),
        });
        Ok(report_parts(&report?))
    }

    fn replay(&self, py: Python, options: &Options) -> PyResult<Vec<VerdictParts>> {
        Ok(options.supervise(py, |options| self.0.replay(options))?.iter().map(verdict_parts).collect())
    }
}

/// Joins JSON reports.
#[pyfunction]
pub fn merge(reports: Vec<String>) -> PyResult<String> {
    let reports: warptape::Result<Vec<_>> = reports.iter().map(|text| Report::from_json(text)).collect();
    reports.and_then(Report::merge).map(|whole| whole.json()).map_err(raise)
}

/// A JSON report as text, or as SARIF.
#[pyfunction]
pub fn render(report: &str, sarif: bool) -> PyResult<String> {
    Report::from_json(report)
        .map(|report| if sarif { report.sarif() } else { report.to_string() })
        .map_err(raise)
}
