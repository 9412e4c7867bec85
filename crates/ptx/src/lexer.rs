//! Cuts PTX into tokens. Line ends mean nothing, and a dot always starts a token of its own.

use crate::syntax::At;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Name,
    /// A directive or a modifier, with its dot.
    Dotted,
    Number,
    /// With its quotes.
    String,
    Sign,
    /// What is wrong with it.
    Invalid(&'static str),
    End,
}

#[derive(Clone, Copy, Debug)]
pub struct Token<'a> {
    pub kind: Kind,
    pub text: &'a str,
    pub start: Cursor,
}

/// A place that reading can start from.
#[derive(Clone, Copy, Debug, Default)]
pub struct Cursor {
    offset: usize,
    lines: u32,
    line_start: usize,
}

impl Cursor {
    pub fn at(self) -> At {
        At { line: self.lines + 1, column: (self.offset - self.line_start) as u32 + 1 }
    }
}

#[derive(Clone)]
pub struct Lexer<'a> {
    text: &'a str,
    cursor: Cursor,
}

fn is_word(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_' || byte == b'$'
}

/// The position of the first byte from `from` on that is no part of a word.
fn word_end(bytes: &[u8], mut from: usize) -> usize {
    while from < bytes.len() && is_word(bytes[from]) {
        from += 1;
    }
    from
}

fn number_end(bytes: &[u8]) -> usize {
    let mut end = word_end(bytes, 0);
    if bytes[..end].iter().all(u8::is_ascii_digit) && bytes.get(end) == Some(&b'.') {
        end = word_end(bytes, end + 1);
    }
    let is_decimal = |digits: &[u8]| digits.iter().all(|&byte| byte.is_ascii_digit() || byte == b'.');
    match (&bytes[..end], bytes.get(end)) {
        ([digits @ .., b'e' | b'E'], Some(b'+' | b'-')) if is_decimal(digits) => word_end(bytes, end + 1),
        _ => end,
    }
}

fn string_end(bytes: &[u8]) -> Option<usize> {
    let mut end = 1;
    loop {
        match bytes.get(end)? {
            b'"' => return Some(end + 1),
            b'\n' => return None,
            b'\\' if matches!(bytes.get(end + 1), Some(b'"' | b'\\')) => end += 2,
            _ => end += 1,
        }
    }
}

impl<'a> Lexer<'a> {
    pub fn new(text: &'a str, cursor: Cursor) -> Self {
        Self { text, cursor }
    }

    pub fn token(&mut self) -> Token<'a> {
        self.skip_blanks();
        let (start, rest) = (self.cursor, &self.text[self.cursor.offset..]);
        let bytes = rest.as_bytes();
        let (kind, length) = match *bytes {
            [] => (Kind::End, 0),
            [b'/', b'*', ..] => (Kind::Invalid("this comment has no end"), 0),
            [b'"', ..] => match string_end(bytes) {
                Some(end) => (Kind::String, end),
                None => (Kind::Invalid("this string has no end"), 0),
            },
            [b'0'..=b'9', ..] => (Kind::Number, number_end(bytes)),
            [b'.', second, ..] if is_word(second) => {
                let mut end = word_end(bytes, 1);
                while bytes[end..].starts_with(b"::") {
                    end = word_end(bytes, end + 2);
                }
                let is_fraction = bytes[1..end].iter().all(u8::is_ascii_digit);
                (if is_fraction { Kind::Number } else { Kind::Dotted }, end)
            }
            [b'%', second, ..] if is_word(second) => (Kind::Name, word_end(bytes, 1)),
            [first, ..] if is_word(first) => (Kind::Name, word_end(bytes, 1)),
            [b'<', b'<', ..] | [b'>', b'>', ..] | [b'&', b'&', ..] | [b'|', b'|', ..] => (Kind::Sign, 2),
            [b'<' | b'>' | b'=' | b'!', b'=', ..] => (Kind::Sign, 2),
            [b'#', ..] => (Kind::Invalid("PTX with `#` lines has to go through a C preprocessor first"), 0),
            [first, ..] if first.is_ascii_punctuation() => (Kind::Sign, 1),
            _ => (Kind::Invalid("this character has no place in PTX"), 0),
        };
        self.cursor.offset += length;
        Token { kind, text: &rest[..length], start }
    }

    /// At most 4 KiB of it, as a whole module may be one line.
    pub fn rest_of_line(&self) -> &'a str {
        let rest = &self.text[self.cursor.offset..];
        rest.bytes().take(4096).position(|byte| byte == b'\n').map_or("", |end| &rest[..end])
    }

    fn skip_blanks(&mut self) {
        loop {
            let rest = &self.text[self.cursor.offset..];
            let length = match rest.as_bytes() {
                [b' ' | b'\t' | b'\r' | 0x0b | 0x0c, ..] => {
                    self.cursor.offset += 1;
                    continue;
                }
                [b'\n', ..] => 1,
                // Before PTX 2.0, `@@DWARF` lines held the debug sections.
                [b'/', b'/', ..] | [b'@', b'@', ..] => rest.find(['\r', '\n']).unwrap_or(rest.len()),
                [b'/', b'*', ..] => match rest[2..].find("*/") {
                    Some(end) => end + 4,
                    None => return,
                },
                _ => return,
            };
            for (position, _) in rest[..length].match_indices('\n') {
                self.cursor.lines += 1;
                self.cursor.line_start = self.cursor.offset + position + 1;
            }
            self.cursor.offset += length;
        }
    }
}
