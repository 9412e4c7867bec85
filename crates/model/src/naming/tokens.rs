//! Cuts the lines around a call site into tokens. Comments and the insides of strings are dropped, and `;`
//! stands between statements in every language. No preprocessor runs.

use warptape_calls::{Frame, Language, SourceLine};

/// More than the lines of a site hold, unless a tape is forged.
const MAX_LINES: usize = 16;
const MAX_LINE_CHARS: usize = 500;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Syntax {
    C,
    Python,
    Fortran { fixed: bool },
}

#[derive(Clone, Debug)]
pub struct Token {
    pub text: String,
    /// Counted from the site's own line.
    pub line: isize,
    /// In bytes, from 1.
    pub column: usize,
}

impl Token {
    pub fn is(&self, text: &str) -> bool {
        self.text == text
    }

    pub fn is_word(&self) -> bool {
        self.text.starts_with(|c: char| is_in_word(c) && !c.is_ascii_digit())
    }

    /// How it changes the depth of brackets.
    pub fn nesting(&self) -> isize {
        match self.text.as_str() {
            "(" | "[" | "{" => 1,
            ")" | "]" | "}" => -1,
            _ => 0,
        }
    }
}

pub fn is_in_word(c: char) -> bool {
    c.is_alphanumeric() || c == '_' || c == '$'
}

impl Syntax {
    pub fn of(frame: &Frame, line: &SourceLine) -> Self {
        let extension = line.file.rsplit('.').next().unwrap_or_default().to_ascii_lowercase();
        match extension.as_str() {
            _ if frame.language == Language::Python => Self::Python,
            "f" | "for" | "ftn" | "f77" | "fpp" => Self::Fortran { fixed: true },
            "f90" | "f95" | "f03" | "f08" | "f18" | "cuf" => Self::Fortran { fixed: false },
            _ => Self::C,
        }
    }
}

pub fn tokens(place: &SourceLine, syntax: Syntax) -> Vec<Token> {
    let before = &place.before[place.before.len().saturating_sub(MAX_LINES)..];
    let lines = before.iter().chain(&place.text).chain(place.after.iter().take(MAX_LINES));
    let mut all: Vec<Token> = Vec::new();
    let mut in_comment = false;
    for (line, text) in (-(before.len() as isize)..).zip(lines) {
        let text = &text[..text.char_indices().nth(MAX_LINE_CHARS).map_or(text.len(), |(at, _)| at)];
        // The lines may start inside a comment.
        if syntax == Syntax::C && line <= 0 && !in_comment && text.contains("*/") && !text.contains("/*") {
            all.clear();
            in_comment = true;
        }
        let (start, marked) = margin(text, syntax);
        let mut new = scan(text, start, line, syntax, &mut in_comment);
        let Some(first) = new.first() else { continue };
        let joined = match syntax {
            Syntax::C => true,
            Syntax::Python => {
                let open = |last: &Token| last.nesting() > 0 || last.is(",");
                all.pop_if(|last| last.is("\\")).is_some()
                    || all.last().is_some_and(open)
                    || first.nesting() < 0
                    || first.is(".")
            }
            Syntax::Fortran { .. } => all.pop_if(|last| last.is("&")).is_some() || marked,
        };
        if !joined {
            all.push(Token { text: ";".into(), line: line - 1, column: usize::MAX });
        } else if matches!(syntax, Syntax::Fortran { .. }) && first.is("&") {
            let mark = new.remove(0);
            // A name can be split between two lines.
            let touches = new.first().is_some_and(|next| next.is_word() && next.column == mark.column + 1);
            if let Some(last) = all.last_mut().filter(|last| touches && last.is_word() && !last.is("call")) {
                last.text += &new.remove(0).text;
            }
        }
        all.extend(new);
    }
    if syntax == Syntax::C {
        sort_braces(&mut all);
    }
    all
}

/// Where a line's code starts, and whether the margin marks it as a continuation.
fn margin(text: &str, syntax: Syntax) -> (usize, bool) {
    let fixed = syntax == Syntax::Fortran { fixed: true };
    if text.trim_start().starts_with('#') && !(fixed && text.starts_with("     #"))
        || fixed && text.starts_with(['c', 'C', '*'])
    {
        return (text.len(), false);
    }
    match text.strip_prefix("     ").and_then(|rest| rest.chars().next()) {
        Some(mark) if fixed && mark != ' ' => (5 + mark.len_utf8(), mark != '0'),
        _ => (0, false),
    }
}

fn scan(text: &str, mut at: usize, line: isize, syntax: Syntax, in_comment: &mut bool) -> Vec<Token> {
    const PAIRS: [&str; 13] = ["->", "::", "==", "!=", "<=", ">=", "=>", "+=", "-=", "*=", "/=", "|=", "&&"];
    let comment = match syntax {
        Syntax::C => "//",
        Syntax::Python => "#",
        Syntax::Fortran { .. } => "!",
    };
    let mut found = Vec::new();
    while let Some(c) = text[at..].chars().next() {
        let rest = &text[at..];
        if *in_comment {
            *in_comment = !rest.contains("*/");
            at += rest.find("*/").map_or(rest.len(), |end| end + 2);
        } else if rest.starts_with(comment) {
            break;
        } else if syntax == Syntax::C && rest.starts_with("/*") {
            *in_comment = true;
            at += 2;
        } else if c.is_whitespace() {
            at += c.len_utf8();
        } else {
            let length = match c {
                '"' | '\'' => string_length(rest, c, syntax),
                _ if is_in_word(c) => rest.find(|c| !is_in_word(c)).unwrap_or(rest.len()),
                _ if PAIRS.iter().any(|pair| rest.starts_with(pair)) => 2,
                _ => c.len_utf8(),
            };
            found.push(Token { text: rest[..length].to_owned(), line, column: at + 1 });
            at += length;
        }
    }
    found
}

/// A quote that is not closed, as in `1'000`, stands alone.
fn string_length(rest: &str, quote: char, syntax: Syntax) -> usize {
    let mut escaped = false;
    for (at, c) in rest.char_indices().skip(1) {
        if c == quote && !escaped {
            return at + 1;
        }
        escaped = c == '\\' && !escaped && !matches!(syntax, Syntax::Fortran { .. });
    }
    1
}

/// The braces of a block end statements. Those of an initialiser are brackets.
fn sort_braces(tokens: &mut [Token]) {
    const BEFORE_BLOCKS: [&str; 7] = ["else", "do", "try", "const", "noexcept", "override", "mutable"];
    let mut open = Vec::new();
    for at in 0..tokens.len() {
        let (bracket, initialises) = match tokens[at].text.as_str() {
            "{" => {
                let initialises = tokens[..at].last().is_some_and(|last| {
                    (last.is_word() || ["=", ">", ",", "("].iter().any(|text| last.is(text)))
                        && !BEFORE_BLOCKS.iter().any(|word| last.is(word))
                        && !tokens[..at - 1].last().is_some_and(|it| it.is("struct") || it.is("class"))
                });
                open.push(initialises);
                ("(", initialises)
            }
            "}" => (")", open.pop().unwrap_or(false)),
            _ => continue,
        };
        tokens[at].text = if initialises { bracket } else { ";" }.into();
    }
}
