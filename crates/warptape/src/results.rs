//! What checks and replays give.

use std::fmt;

use warptape_findings::{Finding, Severity, Unsupported};

use crate::{Error, Result};

/// What a check found. `Display` gives the text that the command shows.
#[derive(Debug)]
pub struct Report {
    pub(crate) inner: warptape_report::Report,
    pub(crate) printed: Vec<u8>,
    pub(crate) notices: Vec<String>,
}

impl Report {
    /// Reads what [`Self::json`] or `--report FILE.json` wrote.
    pub fn from_json(text: &str) -> Result<Self> {
        let report = warptape_report::Report::from_json(text);
        let inner = report.map_err(|why| Error::File(format!("cannot read the report: {why}")))?;
        Ok(Self { inner, printed: Vec::new(), notices: Vec::new() })
    }

    /// Joins the reports of all the shards of one check, in any order, into that of the whole check.
    pub fn merge(shards: impl IntoIterator<Item = Self>) -> Result<Self> {
        let mut shards: Vec<_> = (1..).zip(shards).collect();
        shards.sort_by_key(|(_, it)| it.inner.shard.as_ref().map(|shard| shard.index));
        let (mut parts, mut printed, mut notices) = (Vec::new(), Vec::new(), Vec::new());
        for (number, shard) in shards {
            parts.push((format!("report {number}"), shard.inner));
            printed.extend(shard.printed);
            notices.extend(shard.notices);
        }
        let merged = warptape_report::Report::merge(parts);
        Ok(Self {
            inner: merged.map_err(|why| Error::Usage(format!("cannot merge: {why}")))?,
            printed,
            notices,
        })
    }

    /// Whether the check found no error and left nothing out, so that the command would exit with 0.
    pub fn is_clean(&self) -> bool {
        self.inner.count(Severity::Error) == 0 && self.is_complete()
    }

    /// Whether everything was emulated and checked to its end.
    pub fn is_complete(&self) -> bool {
        self.inner.unsupported().is_empty() && self.inner.interrupted.is_empty()
    }

    /// Errors, warnings and notes, with causes first.
    pub fn findings(&self) -> Vec<&Finding> {
        self.inner.findings()
    }

    /// What could not be emulated.
    pub fn unsupported(&self) -> Vec<&Unsupported> {
        self.inner.unsupported()
    }

    /// How many launches were emulated.
    pub fn launches(&self) -> u64 {
        self.inner.launches
    }

    /// What the kernels' `printf` wrote.
    pub fn printed(&self) -> &[u8] {
        &self.printed
    }

    /// The command's warnings: about a tape that was cut short, or a part of a check that cannot be made.
    pub fn notices(&self) -> &[String] {
        &self.notices
    }

    /// What `--report FILE.json` writes.
    pub fn json(&self) -> String {
        self.inner.json()
    }

    /// What `--report FILE.sarif` writes.
    pub fn sarif(&self) -> String {
        self.inner.sarif()
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}{}", self.inner.text(false), self.inner.summary())
    }
}

/// Whether a launch gave its recorded results again. `Display` gives the text that the command shows.
#[derive(Debug)]
pub struct Verdict {
    pub(crate) inner: warptape_session::Verdict,
    pub(crate) printed: Vec<u8>,
}

/// A buffer with values that do not agree with the recorded ones.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Difference {
    /// The buffer's number.
    pub buffer: u64,
    /// The parameter or variable that it is bound to.
    pub name: Option<String>,
    /// How many of its values do not agree. A block of which the tape has only a hash counts as one.
    pub count: u64,
    /// Where the first is, in bytes.
    pub offset: u64,
    /// It is infinite where only one side is finite.
    pub largest_error: f64,
}

impl Verdict {
    /// The launch's number.
    pub fn launch(&self) -> u64 {
        self.inner.launch
    }

    /// Whether the results agree, within the tolerance. None if they were not compared.
    pub fn matches(&self) -> Option<bool> {
        Some(self.inner.comparison.as_ref().ok()?.matches())
    }

    /// Why they were not compared.
    pub fn reason(&self) -> Option<&str> {
        self.inner.comparison.as_ref().err().map(String::as_str)
    }

    /// The buffers that do not agree.
    pub fn differences(&self) -> Vec<Difference> {
        let all = self.inner.comparison.iter().flat_map(|comparison| &comparison.differences);
        all.filter_map(|it| {
            let (name, offset) =
                (it.parameter.clone(), it.first.map(|first| first.0).or(it.blocks.first().copied())?);
            Some(Difference {
                buffer: it.buffer,
                name,
                count: it.count,
                offset,
                largest_error: it.largest_error,
            })
        })
        .collect()
    }

    /// What the kernel's `printf` wrote.
    pub fn printed(&self) -> &[u8] {
        &self.printed
    }

    /// This launch's element of what `replay --json` prints.
    pub fn json(&self) -> String {
        self.inner.json().to_string()
    }
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(self.inner.text().trim_end())
    }
}
