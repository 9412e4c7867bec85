//! Prepares source text, so that clang and our reports count the same lines and columns.

use std::borrow::Cow;

/// Without a byte-order mark or closing NULs, and with every line ended by a line feed.
pub fn clean(text: &[u8]) -> Vec<u8> {
    let text = text.strip_prefix(b"\xef\xbb\xbf").unwrap_or(text);
    let text = &text[..text.iter().rposition(|&byte| byte != 0).map_or(0, |last| last + 1)];
    let kept = text.iter().enumerate().filter(|&(at, _)| !text[at..].starts_with(b"\r\n"));
    kept.map(|(_, &byte)| if byte == b'\r' { b'\n' } else { byte }).collect()
}

/// For showing. A byte that is not UTF-8 becomes one `?`, which keeps the columns after it.
pub fn readable(text: &[u8]) -> String {
    let mut shown = String::with_capacity(text.len());
    for chunk in text.utf8_chunks() {
        shown += chunk.valid();
        shown.extend(chunk.invalid().iter().map(|_| '?'));
    }
    shown
}

/// Whether compiling `text` could look for a file. It errs towards yes.
pub fn may_include(text: &str) -> bool {
    let text: String = text.replace("??/", "\\").split('\\').map(|part| part.trim_ascii_start()).collect();
    // What can precede a directive's name: `#` in its three spellings, or the end of a comment.
    let is_directive = |at: usize| text[..at].trim_ascii_end().ends_with(['#', ':', '=', '/']);
    ["__has_include", "__has_embed", "GCC dependency"].iter().any(|word| text.contains(word))
        || ["include", "import", "embed"]
            .iter()
            .any(|word| text.match_indices(word).any(|(at, _)| is_directive(at)))
}

/// Whether `text` reads its own place, which `#line` changes.
pub fn reads_its_place(text: &[u8]) -> bool {
    let text = String::from_utf8_lossy(text);
    ["__LINE__", "__FILE", "__builtin_LINE", "__builtin_FILE"].iter().any(|word| text.contains(word))
}

/// Empties the lines that are a `#line` directive or a preprocessor's line marker. It borrows if there are none.
pub fn without_line_directives(text: &[u8]) -> Cow<'_, [u8]> {
    let lines = || text.split(|&byte| byte == b'\n');
    let is_line_directive = |line: &[u8]| line_directive(line).is_some();
    if !lines().any(is_line_directive) {
        return Cow::Borrowed(text);
    }
    let kept: Vec<_> = lines().map(|line| if is_line_directive(line) { &[][..] } else { line }).collect();
    Cow::Owned(kept.join(&b'\n'))
}

/// The number that a `#line` directive or a line marker gives the next line, and the file if it names one.
pub fn line_directive(line: &[u8]) -> Option<(usize, Option<String>)> {
    let rest = line.trim_ascii().strip_prefix(b"#")?.trim_ascii_start();
    let rest = rest.strip_prefix(b"line").unwrap_or(rest).trim_ascii_start();
    // A line that opens or closes a comment, or goes on in the next, has more than a directive in it.
    if !rest.first()?.is_ascii_digit() || rest.contains(&b'*') || rest.ends_with(b"\\") {
        return None;
    }
    let (digits, rest) = rest.split_at(rest.iter().take_while(|byte| byte.is_ascii_digit()).count());
    let quoted = rest.trim_ascii_start().strip_prefix(b"\"");
    let name = quoted.and_then(|quoted| Some(&quoted[..quoted.iter().position(|&byte| byte == b'"')?]));
    let name = name.filter(|name| !name.is_empty()).map(|name| readable(name).replace("\\\\", "\\"));
    Some((readable(digits).parse().unwrap_or(usize::MAX), name))
}
