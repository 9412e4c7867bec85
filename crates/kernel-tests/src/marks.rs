//! The `//~` marks. Marks and what was reported must pair off one to one.

use std::cmp::Reverse;

use serde_json::{from_value, json};
use warptape_findings::{Finding, Kind, Location, Severity};
use warptape_report::Report;

use crate::Result;
use crate::tokens::Tokens;

#[derive(Clone, Debug, PartialEq)]
enum Subject {
    Finding(Kind),
    Unsupported,
    /// Another place that some finding names. Such places need no mark.
    Related,
}

#[derive(Clone, Debug)]
pub struct Mark {
    /// None for a finding without a place.
    line: Option<u32>,
    subject: Subject,
    severity: Option<Severity>,
    count: Option<u64>,
    fragments: Vec<String>,
}

impl Mark {
    pub fn parse(tokens: &mut Tokens, mut line: u32) -> Result<Self> {
        while tokens.eat("^") {
            line = line.saturating_sub(1);
        }
        let line = (!tokens.eat("?")).then_some(line);
        let subject = match tokens.word() {
            "unsupported" => Subject::Unsupported,
            "related" => Subject::Related,
            kind => Subject::Finding(from_value(json!(kind)).map_err(|error| error.to_string())?),
        };
        let mut mark = Self { line, subject, severity: None, count: None, fragments: Vec::new() };
        loop {
            match tokens.peek() {
                "" => return Ok(mark),
                "\"" => mark.fragments.push(tokens.string()?),
                word => {
                    match tokens.take().strip_prefix('x').and_then(|count| count.parse().ok()) {
                        Some(count) => mark.count = Some(count),
                        None => {
                            mark.severity = Some(from_value(json!(word)).map_err(|error| error.to_string())?)
                        }
                    };
                }
            }
        }
    }

    fn fits(&self, seen: &Mark) -> bool {
        (self.line, &self.subject) == (seen.line, &seen.subject)
            && seen.severity.is_none_or(|severity| severity == self.severity.unwrap_or(self.usual_severity()))
            && self.count.is_none_or(|count| seen.count == Some(count))
            && self.fragments.iter().all(|fragment| seen.fragments.iter().any(|text| text.contains(fragment)))
    }

    fn usual_severity(&self) -> Severity {
        match self.subject {
            Subject::Finding(Kind::Nan | Kind::Overflow | Kind::OrderDependent) => Severity::Warning,
            _ => Severity::Error,
        }
    }

    fn seen(subject: Subject, location: Option<&Location>, fragments: Vec<String>) -> Self {
        Self { line: location.map(|location| location.line), subject, severity: None, count: None, fragments }
    }

    fn of_finding(finding: &Finding) -> Self {
        let labels = finding.related.iter().map(|related| &related.label);
        let words = [&finding.message, &finding.label].into_iter().chain(labels);
        let words = words.chain(&finding.notes).chain(&finding.help).cloned().collect();
        let mark = Self::seen(Subject::Finding(finding.kind), finding.location.as_ref(), words);
        Self { severity: Some(finding.severity), count: Some(finding.count), ..mark }
    }
}

pub fn compare(marks: &[Mark], report: &Report) -> Result<()> {
    let mut seen = Vec::new();
    for finding in report.findings() {
        seen.push(Mark::of_finding(finding));
        seen.extend(finding.related.iter().map(|related| {
            let words = vec![related.role.clone(), related.label.clone()];
            Mark::seen(Subject::Related, Some(&related.location), words)
        }));
    }
    for gap in report.unsupported() {
        seen.push(Mark::seen(Subject::Unsupported, gap.location.as_ref(), vec![gap.message.clone()]));
    }

    // A vague mark must not take the only finding that a precise one fits.
    let mut marks: Vec<_> = marks.iter().collect();
    marks.sort_by_key(|mark| Reverse(mark.fragments.len() + usize::from(mark.count.is_some())));
    let mut problems = String::new();
    for mark in marks {
        match seen.iter().position(|seen| mark.fits(seen)) {
            Some(at) => _ = seen.remove(at),
            None => problems += &format!("nothing fits {mark:?}\n"),
        }
    }
    for extra in seen.iter().filter(|seen| seen.subject != Subject::Related) {
        problems += &format!("not marked: {:?} at line {}\n", extra.subject, extra.line.unwrap_or(0));
    }
    if problems.is_empty() { Ok(()) } else { Err(format!("{problems}\n{}", report.text(false))) }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn passes(marks: &[&str]) -> bool {
        let location = Some(Location { file: "f".into(), line: 7, column: 1, function: None, source: None });
        let mut report = Report::default();
        let race = Finding::new(Kind::Race, Severity::Error, "`a[3]` is read".into());
        report.add_finding(Finding { location, count: 4, ..race });
        let marks: Vec<_> =
            marks.iter().map(|mark| Mark::parse(&mut Tokens::new(mark), 7).unwrap()).collect();
        compare(&marks, &report).is_ok()
    }

    #[test]
    fn marks_and_findings_pair_off() {
        assert!(passes(&["race"]) && passes(&[r#"race error x4 "a[3]" "read""#]));
        for marks in [&[][..], &["race", "race"], &["^ race"], &["? race"], &["out-of-bounds"]] {
            assert!(!passes(marks), "{marks:?}");
        }
        for mark in ["race note", "race x5", r#"race "written""#] {
            assert!(!passes(&[mark]), "{mark}");
        }
    }
}
