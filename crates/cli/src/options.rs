//! The options that `run` and `check` share, and the reporting that they ask for.

use std::fs::{self, File, OpenOptions};
use std::io::{Read, Write};
use std::path::{Path, PathBuf};

use warptape_findings::{Checks, Severity};
use warptape_relay::Settings;
use warptape_report::{Report, Suppressions};

use crate::status::{Failure, Status};
use crate::terminal;

const MAX_SUPPRESSION_BYTES: u64 = 16 << 20;

#[derive(clap::Args)]
pub struct CheckOptions {
    #[command(flatten)]
    emulation: Emulation,
    #[command(flatten)]
    reports: ReportOptions,
}

#[derive(clap::Args)]
pub struct Emulation {
    /// `default` (memory,race,barrier,uninit,api), `all` (adds nan,overflow,order), `none`, or names joined
    /// by commas
    #[arg(long, value_name = "LIST", default_value = "default")]
    checks: Checks,
    /// Worker threads; results do not depend on it [default: one for each core]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(..=1024))]
    threads: Option<u16>,
    /// Pick another legal schedule of the work-items
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
}

#[derive(clap::Args)]
pub struct ReportOptions {
    /// Also write the findings to FILE.json or FILE.sarif; may be repeated
    #[arg(long, value_name = "FILE")]
    report: Vec<PathBuf>,
    /// Leave out the findings that the rules in FILE match; may be repeated
    #[arg(long, value_name = "FILE")]
    suppress: Vec<PathBuf>,
    /// Add a rule for each finding to FILE, for later use with --suppress
    #[arg(long, value_name = "FILE")]
    write_suppressions: Option<PathBuf>,
}

impl Emulation {
    pub fn settings(&self) -> Settings {
        Settings { checks: self.checks, threads: self.threads.unwrap_or(0).into(), seed: self.seed }
    }
}

impl CheckOptions {
    pub fn settings(&self) -> Settings {
        self.emulation.settings()
    }

    /// What `debug` needs to find the same, each with a space before it.
    pub fn debug_options(&self) -> String {
        let Emulation { checks, seed, .. } = self.emulation;
        let checks = (checks != Checks::DEFAULT).then(|| format!(" --checks {checks}"));
        checks.into_iter().chain((seed != 0).then(|| format!(" --seed {seed}"))).collect()
    }

    pub fn reporter(&self) -> Result<Reporter, Failure> {
        self.reports.reporter()
    }
}

impl ReportOptions {
    /// Call it before the work, so that a wrong path costs no run. It changes no file.
    pub fn reporter(&self) -> Result<Reporter, Failure> {
        let mut reporter = Reporter { generated: self.write_suppressions.clone(), ..Reporter::default() };
        for path in &self.suppress {
            let text = read_rules(path)?;
            reporter.suppressions.read(&text).map_err(|error| Failure::file("read", path, error))?;
        }
        for path in &self.report {
            reporter.files.push((path.clone(), renderer(path)?));
            probe_writable(path)?;
        }
        if let Some(path) = &self.write_suppressions {
            probe_writable(path)?;
            new_rules(path, &Report::default())?;
        }
        Ok(reporter)
    }
}

pub fn parse_tolerance(text: &str) -> Result<f64, &'static str> {
    text.trim()
        .parse()
        .ok()
        .filter(|&it: &f64| it.is_finite() && it >= 0.0)
        .ok_or("a tolerance is a number from 0 up")
}

type Render = fn(&Report) -> String;

#[derive(Default)]
pub struct Reporter {
    suppressions: Suppressions,
    files: Vec<(PathBuf, Render)>,
    generated: Option<PathBuf>,
}

impl Reporter {
    pub fn suppress(&self, report: &mut Report) {
        report.suppress(&self.suppressions);
    }

    /// Applies the suppressions, and writes the report's files.
    pub fn file(&self, report: &mut Report) -> Vec<Failure> {
        self.suppress(report);
        let written = self.files.iter().map(|(path, render)| write(path, &render(report), is_stream(path)));
        let appended = self.generated.iter().map(|path| append_rules(path, report));
        written.chain(appended).filter_map(Result::err).collect()
    }

    /// Files the report, shows it on stderr with its summary, and gives the status that it calls for.
    pub fn conclude(&self, mut report: Report) -> Status {
        let failures = self.file(&mut report);
        let status = show(&report);
        terminal::say(&report.summary());
        failures
            .iter()
            .inspect(|failure| terminal::error(&failure.message))
            .fold(status, |all, one| all.or(one.status))
    }
}

/// Shows a report on stderr without its summary, and gives the status that it calls for.
pub fn show(report: &Report) -> Status {
    terminal::write(&report.text(terminal::has_colour()));
    if report.count(Severity::Error) > 0 {
        Status::Errors
    } else if !report.unsupported().is_empty() {
        Status::Incomplete
    } else if !report.interrupted.is_empty() {
        Status::Interrupted
    } else {
        Status::Clean
    }
}

fn renderer(path: &Path) -> Result<Render, Failure> {
    let name = path.to_string_lossy().to_ascii_lowercase();
    if name.ends_with(".sarif") || name.ends_with(".sarif.json") {
        Ok(Report::sarif)
    } else if name.ends_with(".json") || is_stream(path) {
        Ok(Report::json)
    } else {
        Err(Failure::file("write", path, "a report's name ends in .json or .sarif"))
    }
}

fn probe_writable(path: &Path) -> Result<(), Failure> {
    let probe = match fs::metadata(path) {
        // Opening a named pipe would give its reader an early end.
        Ok(metadata) if !metadata.is_file() && !metadata.is_dir() => Ok(()),
        Ok(_) => OpenOptions::new().write(true).open(path).map(drop),
        Err(_) => File::create(path).and_then(|_| fs::remove_file(fs::canonicalize(path)?)),
    };
    probe.map_err(|error| Failure::file("write", path, error))
}

fn read_rules(path: &Path) -> Result<String, Failure> {
    let mut bytes = Vec::new();
    match File::open(path).and_then(|file| file.take(MAX_SUPPRESSION_BYTES + 1).read_to_end(&mut bytes)) {
        Ok(length) if length as u64 > MAX_SUPPRESSION_BYTES => {
            Err(Failure::file("read", path, "a suppression file has at most 16 MiB"))
        }
        Ok(_) => Ok(String::from_utf8_lossy(&bytes).into_owned()),
        Err(error) => Err(Failure::file("read", path, error)),
    }
}

fn new_rules(path: &Path, report: &Report) -> Result<String, Failure> {
    let present = if path.is_file() { read_rules(path)? } else { String::new() };
    Suppressions::additions(&present, &report.findings())
        .map_err(|error| Failure::file("add rules to", path, error))
}

fn append_rules(path: &Path, report: &Report) -> Result<(), Failure> {
    write(path, &new_rules(path, report)?, true)
}

fn write(path: &Path, text: &str, append: bool) -> Result<(), Failure> {
    let file = OpenOptions::new().write(true).create(true).append(append).truncate(!append).open(path);
    file.and_then(|mut file| file.write_all(text.as_bytes()))
        .map_err(|error| Failure::file("write", path, error))
}

/// Such as `/dev/stdout`, which may be a file that holds the program's output.
fn is_stream(path: &Path) -> bool {
    path.starts_with("/dev") && !path.starts_with("/dev/shm")
}
