//! The report for people, in the manner of a compiler's errors.

use std::cmp::Reverse;

use annotate_snippets::{Element, Group, Level, Renderer};
use warptape_findings::{Finding, Interrupted, Kind, Severity, Unsupported};

use crate::Report;
use crate::excerpt::{Mark, excerpts, without_empty_headings};
use crate::words::{circumstances, counted, escape, handle, id, kind_name, occasion, thousands};

/// The most findings, and the most gaps, that are shown. Report files hold them all.
const MAX_SHOWN: usize = 100;
/// The most places that one finding or interrupted launch shows.
const MAX_PLACES: usize = 16;
const MAX_PROSE_CHARS: usize = 600;

impl Report {
    /// Everything but the summary. Each item ends with a blank line.
    pub fn text(&self, colour: bool) -> String {
        let (mut findings, gaps) = (self.findings(), self.unsupported());
        let left_out = findings.len().saturating_sub(MAX_SHOWN) + gaps.len().saturating_sub(MAX_SHOWN);
        if findings.len() > MAX_SHOWN {
            findings.sort_by_key(|finding| Reverse(finding.severity));
        }
        let rest =
            format!("{} more are not shown; --report FILE.json lists them all", thousands(left_out as u64));
        let groups = (findings.into_iter().take(MAX_SHOWN).map(|it| finding(it).elements(self.opener(it))))
            .chain(gaps.into_iter().take(MAX_SHOWN).map(unsupported))
            .chain(self.interrupted.iter().take(MAX_SHOWN).map(interrupted))
            .chain((left_out > 0).then(|| Group::with_title(Level::NOTE.primary_title(rest))));
        // Lines are already cut, so the renderer need not.
        let renderer = if colour { Renderer::styled() } else { Renderer::plain() }.term_width(usize::MAX / 4);
        groups.map(|group| without_empty_headings(&renderer.render(&[group])) + "\n").collect()
    }

    /// The command that opens a finding in the debugger.
    fn opener(&self, finding: &Finding) -> Option<Element<'static>> {
        let can_be_found =
            finding.work_item.is_some() && (finding.location.is_some() || finding.kind == Kind::Deadlock);
        let command = self.debug_commands.get(&finding.launch?).filter(|_| can_be_found)?;
        let text = escape(&format!("step through it: {command} --finding {}", handle(finding)));
        Some(Level::NOTE.no_name().message(text).into())
    }

    /// `2 errors, 1 note in 12 launches`
    pub fn summary(&self) -> String {
        let counts: Vec<_> =
            [(Severity::Error, "error"), (Severity::Warning, "warning"), (Severity::Note, "note")]
                .into_iter()
                .map(|(severity, noun)| (self.count(severity), noun))
                .filter(|&(count, _)| count > 0)
                .map(|(count, noun)| counted(count, noun))
                .collect();
        let found = if counts.is_empty() { "no findings".to_owned() } else { counts.join(", ") };
        let mut summary = format!("{found} in {}", counted(self.launches, "launch"));
        if let count @ 1.. = self.suppressed().len() as u64 {
            summary += &format!("; {} suppressed", thousands(count));
        }
        if let count @ 1.. = self.unsupported.len() as u64 {
            summary += &format!("; incomplete: {} unsupported", counted(count, "thing"));
        }
        if !self.interrupted.is_empty() {
            summary += "; interrupted";
        }
        summary
    }
}

/// A message or a name: escaped, and cut if it is absurdly long.
pub fn prose(text: &str) -> String {
    match text.char_indices().nth(MAX_PROSE_CHARS) {
        Some((end, _)) => escape(&text[..end]) + "...",
        None => escape(text),
    }
}

fn remark(text: &str) -> Element<'static> {
    Level::NOTE.no_name().message(prose(text)).into()
}

fn finding(finding: &Finding) -> Group<'static> {
    let level = match finding.severity {
        Severity::Error => Level::ERROR,
        Severity::Warning => Level::WARNING,
        Severity::Note => Level::NOTE,
    };
    let own = finding.location.iter().map(|location| Mark { location, label: &finding.label, primary: true });
    let related = finding.related.iter().take(MAX_PLACES).map(|related| Mark {
        location: &related.location,
        label: if related.label.is_empty() { &related.role } else { &related.label },
        primary: false,
    });
    let unplaced = (finding.location.is_none() && !finding.label.is_empty()).then_some(&finding.label);
    level
        .primary_title(prose(&finding.message))
        .id(kind_name(finding.kind))
        .elements(excerpts(&own.chain(related).collect::<Vec<_>>()))
        .elements(unplaced.into_iter().chain(&circumstances(finding)).map(|text| remark(text)))
        .elements(finding.notes.iter().map(|note| Level::NOTE.message(prose(note))))
        .elements(finding.help.iter().map(|help| Level::HELP.message(prose(help))))
}

fn unsupported(gap: &Unsupported) -> Group<'static> {
    let marks: Vec<_> =
        gap.location.iter().map(|location| Mark { location, label: "", primary: true }).collect();
    // A gap may quote a compiler's output, which has several lines.
    let mut lines = gap.message.lines();
    Level::WARNING
        .with_name("unsupported")
        .primary_title(prose(lines.next().unwrap_or_default()))
        .elements(excerpts(&marks))
        .elements(lines.take(MAX_PLACES).map(remark))
        .elements(occasion(gap.launch, gap.kernel.as_deref()).as_deref().map(remark))
}

fn interrupted(stop: &Interrupted) -> Group<'static> {
    let places = &stop.places[..stop.places.len().min(MAX_PLACES)];
    let labels: Vec<_> = places
        .iter()
        .map(|place| {
            let (first, terms) = (&place.first, place.first.terms());
            let item = format!("{} {}", terms.item, id(&first.global));
            let group = format!("{} {}", terms.group, id(&first.group));
            match place.count {
                0 | 1 => format!("{item} of {group}"),
                count => format!("{item} and {} more of {group}", count - 1),
            }
        })
        .collect();
    let (mut marks, mut remarks) = (Vec::new(), Vec::new());
    for (place, label) in places.iter().zip(&labels) {
        match &place.location {
            Some(location) => marks.push(Mark { location, label, primary: true }),
            None => remarks.push(remark(&format!("at an unknown line: {label}"))),
        }
    }
    if let more @ 1.. = (stop.places.len() - places.len()) as u64 {
        remarks.push(remark(&format!("and at {}", counted(more, "more place"))));
    }
    Level::WARNING
        .with_name("interrupted")
        .primary_title(prose(&format!("launch {} of `{}` was still running", stop.launch, stop.kernel)))
        .elements(excerpts(&marks))
        .elements(remarks)
}
