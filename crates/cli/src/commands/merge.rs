//! `warptape merge`

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use warptape_report::Report;

use crate::options::ReportOptions;
use crate::status::{Failure, Status};

const MAX_REPORT_BYTES: u64 = 1 << 30;

#[derive(clap::Args)]
pub struct Merge {
    /// The JSON reports of all the shards of one check, in any order
    #[arg(required = true, value_name = "REPORT")]
    reports: Vec<PathBuf>,
    #[command(flatten)]
    options: ReportOptions,
}

impl Merge {
    pub fn execute(self) -> Result<Status, Failure> {
        let reporter = self.options.reporter()?;
        let named = |path: &PathBuf| {
            let report = read(path).map_err(|cause| Failure::file("read", path, cause))?;
            Ok((path.display().to_string(), report))
        };
        let parts = self.reports.iter().map(named).collect::<Result<_, Failure>>()?;
        let whole = Report::merge(parts).map_err(|why| Failure::usage(format!("cannot merge: {why}")))?;
        Ok(reporter.conclude(whole))
    }
}

fn read(path: &Path) -> Result<Report, String> {
    let mut text = String::new();
    match File::open(path).and_then(|file| file.take(MAX_REPORT_BYTES + 1).read_to_string(&mut text)) {
        Ok(length) if length as u64 > MAX_REPORT_BYTES => Err("a report has at most 1 GiB".into()),
        Ok(_) => Report::from_json(&text),
        Err(error) => Err(error.to_string()),
    }
}
