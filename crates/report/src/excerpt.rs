//! Lays marked source lines out. A finding carries only the lines that it names, and only the column where
//! each expression starts, so the extent of an underline is read off the line's text.

use std::ops::Range;

use annotate_snippets::{AnnotationKind, Element, Level, Origin, Snippet};
use warptape_findings::Location;

use crate::text::prose;
use crate::words::escape;

/// A longer line is cut to this many bytes around its mark.
const LINE_BYTES: usize = 160;
/// Marks further apart than this get an excerpt each.
const NEAR_LINES: u32 = 1000;
const ELISION: &str = "...";

pub struct Mark<'a> {
    pub location: &'a Location,
    pub label: &'a str,
    pub primary: bool,
}

impl Mark<'_> {
    fn line(&self) -> Option<&str> {
        self.location.source.as_deref().filter(|line| !line.trim().is_empty())
    }

    /// Whether the two can be shown in one excerpt.
    fn goes_with(&self, other: &Self) -> bool {
        let (a, b) = (self.location, other.location);
        [self, other].iter().all(|mark| mark.line().is_some_and(|line| line.len() <= LINE_BYTES))
            && a.file == b.file
            && a.line.abs_diff(b.line) <= NEAR_LINES
            && (a.line != b.line || a.source == b.source)
    }
}

/// The first mark's place heads the result.
pub fn excerpts(marks: &[Mark]) -> Vec<Element<'static>> {
    let mut clusters: Vec<Vec<&Mark>> = Vec::new();
    for mark in marks {
        match clusters.iter_mut().find(|cluster| cluster.iter().all(|member| member.goes_with(mark))) {
            Some(cluster) => cluster.push(mark),
            None => clusters.push(vec![mark]),
        }
    }
    let mut elements = Vec::new();
    for cluster in clusters {
        let head = cluster[0];
        elements.push(origin(head.location).into());
        if head.line().is_some() {
            elements.push(snippet(cluster));
        } else if !head.label.is_empty() {
            elements.push(Level::NOTE.no_name().message(prose(head.label)).into());
        }
    }
    elements
}

/// Excerpts get their headings from [`origin`], since the renderer's own would give the column in the line as
/// it is shown, not as it is. It then heads each with a bare `:::` as well.
pub fn without_empty_headings(rendered: &str) -> String {
    let is_empty =
        |line: &str| line.trim_end_matches("\x1b[0m").ends_with("::: ") && !line.contains(['|', '=']);
    rendered.lines().filter(|line| !is_empty(line)).flat_map(|line| [line, "\n"]).collect()
}

fn origin(location: &Location) -> Origin<'static> {
    let origin = Origin::path(prose(&location.file));
    match (location.line as usize, location.column as usize) {
        (0, _) => origin,
        (line, 0) => origin.line(line),
        (line, column) => origin.line(line).char_column(column),
    }
}

fn snippet(mut marks: Vec<&Mark>) -> Element<'static> {
    marks.sort_by_key(|mark| mark.location.line);
    let first = marks[0].location.line;
    let (mut text, mut annotations, mut next) = (String::new(), Vec::new(), u64::from(first));
    for on_line in marks.chunk_by(|a, b| a.location.line == b.location.line) {
        let number = u64::from(on_line[0].location.line);
        // The lines between are not known. The renderer folds them away, unless there is just one.
        (next..number).for_each(|_| text.extend([ELISION, "\n"]));
        next = number + 1;
        let mut shown = String::new();
        for mark in on_line {
            let span;
            (shown, span) = display(mark.line().unwrap_or_default(), mark.location.column);
            let kind = if mark.primary { AnnotationKind::Primary } else { AnnotationKind::Context };
            let label = Some(prose(mark.label)).filter(|label| !label.is_empty());
            annotations.push(kind.span(text.len() + span.start..text.len() + span.end).label(label));
        }
        text.extend([&shown, "\n"]);
    }
    Snippet::source(text).line_start(first as usize).annotations(annotations).into()
}

/// The line as it is shown, and the bytes of that to underline.
fn display(line: &str, column: u32) -> (String, Range<usize>) {
    let boundary = |at: usize| (0..=at.min(line.len())).rfind(|&at| line.is_char_boundary(at)).unwrap_or(0);
    let mut span = match (column as usize).checked_sub(1).filter(|&at| at < line.len()) {
        Some(at) => expression(line, boundary(at)),
        None => line.len() - line.trim_start().len()..line.trim_end().len(),
    };
    let mut window = 0..line.len();
    if line.len() > LINE_BYTES {
        window.start = boundary(span.start.saturating_sub(LINE_BYTES / 4));
        window.end = boundary(window.start + LINE_BYTES * 3 / 4);
        span.end = span.end.min(window.end);
    }
    let safe = |range: Range<usize>| escape(&line[range].replace('\t', "    "));
    let elision = |cut: bool| if cut { ELISION } else { "" };
    let before = elision(window.start > 0).to_owned() + &safe(window.start..span.start);
    let marked = safe(span.clone());
    let after = safe(span.end..window.end) + elision(window.end < line.len());
    (format!("{before}{marked}{after}"), before.len()..before.len() + marked.len())
}

/// The operand that starts at `at`. clang places a store at its operator, which stands for the target too.
fn expression(line: &str, at: usize) -> Range<usize> {
    let bytes = line.as_bytes();
    let run = |of: &[u8]| bytes[at..].iter().take_while(|byte| of.contains(byte)).count();
    let operator = &line[at..at + run(b"+-*/%&|^<>!=")];
    let assigns = operator.ends_with('=') && !["==", "!=", "<=", ">="].contains(&operator);
    if assigns || operator == "++" || operator == "--" {
        let end = line[..at].trim_end().len();
        let target = operand(bytes[..end].iter().rev(), b"])", b"[(");
        if target > 0 {
            let stars = bytes[..end - target].iter().rev().take_while(|&&byte| byte == b'*').count();
            return end - target - stars..at + operator.len();
        }
    }
    let start = at + operator.len();
    let end = start + operand(bytes[start..].iter(), b"[(", b"])");
    at..if end > at { end } else { at + 1 }
}

/// How many of these bytes make up names, members, subscripts and calls. It stops only at ASCII.
fn operand<'a>(bytes: impl Iterator<Item = &'a u8> + Clone, opening: &[u8], closing: &[u8]) -> usize {
    let (mut depth, mut length, mut in_arrow) = (0u32, 0, false);
    let following = bytes.clone().skip(1).map(Some).chain([None]);
    for (&byte, next) in bytes.zip(following) {
        let arrow = matches!((byte, next), (b'-', Some(b'>')) | (b'>', Some(b'-')));
        match byte {
            _ if opening.contains(&byte) => depth += 1,
            _ if depth > 0 => depth -= u32::from(closing.contains(&byte)),
            b'_' | b'.' | 0x80.. => {}
            _ if byte.is_ascii_alphanumeric() || arrow || in_arrow => {}
            _ => break,
        }
        in_arrow = arrow;
        length += 1;
    }
    length
}

#[cfg(test)]
mod tests {
    use super::display;

    /// `$` stands before the column's byte.
    fn underlined(line: &str) -> String {
        let (shown, span) = display(&line.replace('$', ""), line.find('$').map_or(0, |at| at as u32 + 1));
        shown[span].to_owned()
    }

    #[test]
    fn underlines_cover_the_expression() {
        for (line, expected) in [
            ("x = $part[l + step[0]] + 1;", "part[l + step[0]]"),
            ("if (a) out[i + 1].x $+= 2;", "out[i + 1].x +="),
            ("\t*p->next $= 2;", "*p->next ="),
            ("n[i]$++;", "n[i]++"),
            ("y = $*(p + 1) - 2;", "*(p + 1)"),
            ("f($vload4(i, p), 2);", "vload4(i, p)"),
            ("a[0] $== b", "=="),
            ("/* é */ $é[0];", "é[0]"),
            ("  no_column(); ", "no_column();"),
        ] {
            assert_eq!(underlined(line), expected, "{line}");
        }
    }

    #[test]
    fn any_column_of_any_line_is_safe() {
        for line in ["é\x1b[\t(é->*=".to_owned(), " é[=".repeat(100), " ".repeat(300) + "x"] {
            for column in 0..600 {
                let (shown, span) = display(&line, column);
                assert!(shown.get(span).is_some() && shown.len() < 200 && !shown.contains('\x1b'));
            }
        }
    }
}
