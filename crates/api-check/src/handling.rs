//! Reads from a call's C or C++ source what the program does with its status.
//!
//! It sees seven lines and no macro's definition, so it answers only for a few plain forms.

use warptape_calls::SourceLine;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Handling {
    /// The call is a statement of its own.
    Discarded,
    /// The status is stored, and the next use of that variable replaces it.
    Overwritten,
    /// The status is stored, and the next lines do not look at it.
    Stored,
    /// The status is tested, passed on, or cast to `void` on purpose.
    Seen,
    Raised,
    Unknown,
}

impl Handling {
    pub fn is_lost(self) -> bool {
        matches!(self, Self::Discarded | Self::Overwritten)
    }

    pub fn is_noticed(self) -> bool {
        matches!(self, Self::Seen | Self::Raised)
    }
}

const C_FILES: [&str; 12] = ["c", "cc", "cpp", "cxx", "c++", "h", "hh", "hpp", "hxx", "inl", "cu", "m"];
const JUMPS: [&str; 9] = ["}", "#", "else", "break", "continue", "return", "goto", "case", "default"];

/// OpenCL's functions that give their status through a pointer, or not at all.
fn returns_object(function: &str) -> bool {
    let starts = ["clCreate", "clClone", "clLink", "clEnqueueMap", "clSVMAlloc"];
    starts.iter().any(|start| function.starts_with(start))
        && !["clCreateKernelsInProgram", "clCreateSubDevices"].contains(&function)
}

pub fn read(source: &SourceLine, function: &str) -> Handling {
    let returns_object = returns_object(function);
    let extension = source.file.rsplit('.').next().unwrap_or_default().to_ascii_lowercase();
    let Some(text) = source.text.as_ref().filter(|_| C_FILES.contains(&&*extension)) else {
        return Handling::Unknown;
    };
    let lines = source.before.iter().chain([text]).chain(&source.after);
    let (rows, words): (Vec<_>, Vec<_>) = tokens(lines.map(String::as_str)).into_iter().unzip();
    let mut verdicts = (0..words.len())
        .filter(|&at| words[at] == function && words.get(at + 1) == Some(&"("))
        .map(|at| (at, closing(&words, at + 1)))
        // Compilers give a call of several lines its first or its last.
        .filter(|&(at, end)| {
            (rows[at]..=end.map_or(usize::MAX, |end| rows[end])).contains(&source.before.len())
        })
        .map(|(at, end)| judge(&words[..at], &words[at + 2..], end.map(|end| end - at - 2), returns_object));
    let first = verdicts.next().unwrap_or(Handling::Unknown);
    if verdicts.all(|other| other == first) { first } else { Handling::Unknown }
}

/// `rest` starts with the arguments, and their closing parenthesis is at `end`.
fn judge(mut before: &[&str], rest: &[&str], end: Option<usize>, returns_object: bool) -> Handling {
    before = before.strip_suffix(&[":", ":"]).unwrap_or(before);
    let (arguments, after) = end.map_or((rest, &[][..]), |end| (&rest[..end], &rest[end + 1..]));
    let ends_statement = after.first().is_none_or(|&word| word == ";");
    let following = after.get(1..).unwrap_or_default();
    match before {
        _ if !ends_statement && !returns_object => Handling::Seen,
        [.., "(", "void", ")"] => Handling::Seen,
        // Codes are gathered to be tested together.
        [.., "|" | "+", "="] => Handling::Seen,
        [.., "return"] => Handling::Unknown,
        [.., variable, "="] if is_name(variable) && !returns_object => next_use(following, variable),
        // Either the object or its code may be tested, here or much later.
        [.., variable, "="] if is_tested(following, variable) => Handling::Seen,
        [.., "="] | [.., "=", "(", _, ")"] | [.., "=", "(", _, "*", ")"] if returns_object => match arguments
        {
            [.., "&", code] if next_use(following, code) == Handling::Seen => Handling::Seen,
            _ => Handling::Unknown,
        },
        _ if returns_object => Handling::Unknown,
        [] | [.., ";" | "{" | "}" | "else" | "do"] if end.is_some() || !before.is_empty() => {
            Handling::Discarded
        }
        [.., ")"] if follows_condition(before) => Handling::Discarded,
        [.., "(" | ","] => Handling::Seen,
        _ => Handling::Unknown,
    }
}

/// What the statements in `words` first do with `variable`.
fn next_use(words: &[&str], variable: &str) -> Handling {
    // A macro or a function may test the variable without naming it, and a jump may lead to a test.
    let mut is_straight = true;
    for statement in words.split_inclusive(|&word| word == ";") {
        let uses = statement.iter().filter(|&&word| word == variable).count();
        is_straight &= !statement.iter().any(|word| JUMPS.contains(word));
        let is_whole = statement.last() == Some(&";");
        match statement {
            [first, "=", ..] if *first == variable && uses == 1 && is_straight && is_whole => {
                return Handling::Overwritten;
            }
            [first, "=", ..] | ["else" | "#", first, "=", ..] if *first == variable && uses == 1 => {
                return Handling::Unknown;
            }
            [.., "&", last, ")", ";"] if *last == variable && uses == 1 => return Handling::Unknown,
            _ if uses > 0 => return Handling::Seen,
            _ => {}
        }
        let calls = statement.windows(2).filter(|pair| pair[1] == "(" && is_name(pair[0]));
        is_straight &= calls.into_iter().all(|pair| is_api(pair[0]) || pair[0] == "sizeof");
        is_straight &= !matches!(statement, [name, ";"] if is_name(name));
    }
    if is_straight { Handling::Stored } else { Handling::Unknown }
}

/// Whether `variable` is compared, negated or is a condition.
fn is_tested(words: &[&str], variable: &str) -> bool {
    words.windows(3).any(|three| match *three {
        ["!" | "==" | "!=", name, _] | [_, name, "==" | "!="] | ["if" | "assert", "(", name] => {
            name == variable
        }
        _ => false,
    })
}

fn is_api(name: &str) -> bool {
    let rest = ["cl", "cuda", "cu"].iter().find_map(|prefix| name.strip_prefix(prefix));
    rest.is_some_and(|rest| rest.starts_with(|first: char| first.is_ascii_uppercase()))
}

fn is_name(word: &str) -> bool {
    word.starts_with(|first: char| first.is_alphabetic() || first == '_')
}

fn follows_condition(before: &[&str]) -> bool {
    let mut depth = 0;
    let opening = before.iter().rposition(|&word| {
        depth += i32::from(word == ")") - i32::from(word == "(");
        depth == 0
    });
    opening.is_some_and(|at| matches!(before[..at], [.., "if" | "for" | "while"]))
}

fn closing(words: &[&str], opening: usize) -> Option<usize> {
    let mut depth = 0;
    (opening..words.len()).find(|&at| {
        depth += i32::from(words[at] == "(") - i32::from(words[at] == ")");
        depth == 0
    })
}

/// Words and punctuation, each with its row. A literal is `"`, and a directive is `#`.
fn tokens<'a>(lines: impl Iterator<Item = &'a str>) -> Vec<(usize, &'a str)> {
    let (mut all, mut in_comment) = (Vec::new(), false);
    for (row, mut rest) in lines.enumerate() {
        loop {
            if in_comment {
                let Some((_, after)) = rest.split_once("*/") else { break };
                (rest, in_comment) = (after, false);
            }
            rest = rest.trim_start();
            let Some(first) = rest.chars().next().filter(|_| !rest.starts_with("//")) else { break };
            let is_word = |next: char| next.is_alphanumeric() || next == '_';
            let length = match (first, rest.get(..2).unwrap_or_default()) {
                (_, "/*") => {
                    (rest, in_comment) = (&rest[2..], true);
                    continue;
                }
                // The comment began above the first line.
                (_, "*/") => {
                    all.clear();
                    rest = &rest[2..];
                    continue;
                }
                ('#', _) => rest.len(),
                ('"' | '\'', _) => literal_length(rest, first),
                (_, "==" | "!=" | "<=" | ">=" | "&&") => 2,
                _ if is_word(first) => rest.find(|next| !is_word(next)).unwrap_or(rest.len()),
                _ => first.len_utf8(),
            };
            all.push((row, &rest[..if "#\"'".contains(first) { 1 } else { length }]));
            rest = &rest[length..];
        }
    }
    all
}

fn literal_length(text: &str, quote: char) -> usize {
    let mut escaped = false;
    let ends = |&(_, next): &(usize, char)| {
        let ends = next == quote && !escaped;
        escaped = next == '\\' && !escaped;
        ends
    };
    text.char_indices().skip(1).find(ends).map_or(text.len(), |(at, _)| at + 1)
}

#[cfg(test)]
mod tests {
    use super::Handling::*;
    use super::*;

    /// The call is on the line that starts with `>`.
    fn of(code: &str, function: &str) -> Handling {
        let lines: Vec<_> = code.lines().map(str::to_owned).collect();
        let at = lines.iter().position(|line| line.starts_with('>')).unwrap();
        let source = SourceLine {
            file: "main.c".into(),
            text: Some(lines[at][1..].into()),
            before: lines[..at].into(),
            after: lines[at + 1..].into(),
            ..SourceLine::default()
        };
        read(&source, function)
    }

    #[test]
    fn a_status_is_followed() {
        for (code, wanted) in [
            (">clFinish(q);", Discarded),
            ("x = 1; // err =\n>::clFinish(q);", Discarded),
            ("end of a comment */\n>if (f(x)) clFinish(q);", Discarded),
            ("puts(\"(\\\"\");\nclFinish(\n>q);", Discarded),
            ("#endif\n>clFinish(q);", Unknown),
            ("err =\n>clFinish(q);\nif (err) fail();", Seen),
            ("CHECK(\n>clFinish(q));", Seen),
            (">clFinish(q) == 0 || die();", Seen),
            (">(void)clFinish(q);", Seen),
            (">if ((err = clFinish(q)) != 0) {", Seen),
            (">return clFinish(q);", Unknown),
            (">FINISH(q);", Unknown),
            (">clFinish(a); CHECK(clFinish(b));", Unknown),
            (">err = clFinish(q);\nerr = clFlush(q);\nCHECK(err);", Overwritten),
            (">err = clFinish(q);\nerr = err ? err : clFlush(q);", Seen),
            (">err = clFinish(q);\nerr |= clFlush(q);", Seen),
            (">err |= clFinish(q);\nerr = 0;", Seen),
            (">err = clFinish(q);\nCHECK_ERROR();\nerr = clFlush(q);", Unknown),
            (">err = clFinish(q);\nCHECK_ERROR;\nerr = clFlush(q);", Unknown),
            (">if (a) err = clFinish(q);\nelse\nerr = clFlush(q);", Unknown),
            (">err = clFinish(q);\n#else\nerr = clFlush(q);", Unknown),
            (">cl_int err = clFinish(q);\nclFlush(q);", Stored),
        ] {
            assert_eq!(of(code, "clFinish"), wanted, "{code}");
        }
    }

    #[test]
    fn an_object_can_be_tested_in_place_of_its_code() {
        for (code, wanted) in [
            (">b = clCreateBuffer(c, 0, n, 0, &err);\nif (err) fail();", Seen),
            (">b = clCreateBuffer(c, 0, n, 0, &err);\nif (!b) fail();", Seen),
            (">b = clCreateBuffer(c, 0, n, 0, &err);\nerr = clFinish(q);", Unknown),
            (">b = clCreateBuffer(c, 0, n, 0, code);\nb = 0;", Unknown),
            (">b = clCreateBuffer(c, 0, n, 0, 0);\nif (b == NULL) fail();", Seen),
            (">b = clCreateBuffer(c, 0, n, 0, 0);\nuse(b);", Unknown),
        ] {
            assert_eq!(of(code, "clCreateBuffer"), wanted, "{code}");
        }
    }
}
