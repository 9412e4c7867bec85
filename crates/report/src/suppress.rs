//! Suppression files: a rule a line, `KIND [KERNEL [FILE[:LINE]]]`.
//!
//! In kernels and files, `*` stands for any text and `?` for any character. A file also matches by its last
//! path components. A `#` at the start of a word begins a comment.

use std::fmt::Write;

use serde::Deserialize;
use serde::de::value::{Error as NameError, StrDeserializer};
use warptape_findings::{Finding, Kind};
use wildmatch::WildMatch;

use crate::words::{escape, kind_name};

/// Stands for the kernel or the file of a finding that has none.
const ABSENT: &str = "-";
const HEADER: &str = "# warptape suppressions: KIND KERNEL FILE:LINE, where * matches anything\n";

#[derive(Debug, Default)]
pub struct Suppressions {
    rules: Vec<Rule>,
}

#[derive(Debug)]
struct Rule {
    kind: Option<Kind>,
    kernel: WildMatch,
    file: WildMatch,
    line: Option<u32>,
}

#[derive(Debug, PartialEq, thiserror::Error)]
#[error("line {line}: {problem}")]
pub struct BadRule {
    pub line: usize,
    pub problem: String,
}

impl Suppressions {
    /// Adds the rules in a file's text.
    pub fn read(&mut self, text: &str) -> Result<(), BadRule> {
        let text = text.replace('\u{feff}', "").replace("\r\n", "\n");
        for (line, text) in (1..).zip(text.split(['\n', '\r'])) {
            let words: Vec<_> = text.split_whitespace().take_while(|word| !word.starts_with('#')).collect();
            if let Some((kind, rest)) = words.split_first() {
                self.rules.push(Rule::parse(kind, rest).map_err(|problem| BadRule { line, problem })?);
            }
        }
        Ok(())
    }

    pub fn matches(&self, finding: &Finding) -> bool {
        self.rules.iter().any(|rule| rule.matches(finding))
    }

    /// What to append to the file `text` so that it covers these findings too.
    pub fn additions(text: &str, findings: &[&Finding]) -> Result<String, BadRule> {
        let mut known = Self::default();
        known.read(text)?;
        let mut more = String::from(if text.is_empty() { HEADER } else { "" });
        for finding in findings {
            if !known.matches(finding) {
                let rule = spell(finding);
                known.read(&rule)?;
                _ = write!(more, "\n# {}\n{rule}\n", escape(&finding.message));
            }
        }
        Ok(more)
    }
}

impl Rule {
    fn parse(kind: &str, rest: &[&str]) -> Result<Self, String> {
        if kind.contains('\0') {
            return Err("this is not UTF-8 text; save the file as UTF-8".into());
        }
        let (kernel, place) = match *rest {
            [] => ("*", "*"),
            [kernel] => (kernel, "*"),
            [kernel, place] => (kernel, place),
            [_, _, extra, ..] => {
                return Err(format!(
                    "`{extra}` is one word too many for KIND KERNEL FILE:LINE; write ? for a space in a name"
                ));
            }
        };
        if kernel.rsplit_once(':').is_some_and(|(_, end)| end.parse::<u32>().is_ok()) {
            return Err(format!(
                "`{kernel}` stands where the kernel belongs; put * before it for any kernel"
            ));
        }
        let (file, line) = match place.rsplit_once(':') {
            None if place.parse::<u32>().is_ok() => ("*", place),
            None => (place, "*"),
            Some((file, _)) if file.contains(':') => {
                return Err(format!("`{place}` is not FILE:LINE; leave out the column"));
            }
            Some(parts) => parts,
        };
        let any_or = |word| Some(word).filter(|&word| word != "*");
        Ok(Self {
            kind: any_or(kind).map(parse_kind).transpose()?,
            kernel: WildMatch::new(kernel),
            file: WildMatch::new(if file.is_empty() { "*" } else { file }),
            line: any_or(line)
                .map(|line| line.parse().map_err(|_| format!("`{line}` is not a line number")))
                .transpose()?,
        })
    }

    fn matches(&self, finding: &Finding) -> bool {
        let file = finding.location.as_ref().map_or(ABSENT, |location| &location.file);
        let mut tails = std::iter::once(file).chain(file.match_indices('/').map(|(at, _)| &file[at + 1..]));
        self.kind.is_none_or(|kind| kind == finding.kind)
            && self.line.is_none_or(|line| finding.location.as_ref().is_some_and(|at| at.line == line))
            && self.kernel.matches(finding.kernel.as_deref().unwrap_or(ABSENT))
            && tails.any(|tail| self.file.matches(tail))
    }
}

fn parse_kind(word: &str) -> Result<Kind, String> {
    let name = word.to_ascii_lowercase().replace('_', "-");
    Kind::deserialize(StrDeserializer::<NameError>::new(&name))
        .map_err(|error| error.to_string().replacen("unknown variant", "no finding has the kind", 1))
}

fn spell(finding: &Finding) -> String {
    // A character that would end a word or a rule is matched by `?`.
    let word = |name: &str| match name {
        "" => "*".to_owned(),
        _ => name.replace(|c: char| c.is_whitespace() || c.is_control() || "#:*\u{feff}".contains(c), "?"),
    };
    let place = finding.location.as_ref().map(|at| {
        // Without its directory, so that the rule holds in another checkout.
        let file = if at.file.starts_with('/') { at.file.rsplit('/').next() } else { None };
        format!("{}:{}", word(file.unwrap_or(&at.file)), at.line)
    });
    let kernel = word(finding.kernel.as_deref().unwrap_or(ABSENT));
    format!("{} {kernel} {}", kind_name(finding.kind), place.as_deref().unwrap_or(ABSENT))
}
