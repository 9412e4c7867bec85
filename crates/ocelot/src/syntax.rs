//! Ocelot's loose JSON, read from a stream with no tree in between.
//!
//! Beyond JSON it has `#` comments, bare words, trailing commas, and strings with raw line ends. In such a
//! string `\"` is the only escape, since Ocelot writes all other backslashes as they are.

use std::io::{self, BufRead, BufReader, Read};

/// Only values under unknown keys can nest deeper than 6.
const MAX_DEPTH: u32 = 64;
const MAX_STRING_BYTES: usize = 256 << 20;
const MAX_WORD_BYTES: usize = 256;
const BOM: [u8; 3] = [0xef, 0xbb, 0xbf];

/// Why a checkpoint cannot be read.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ReadError {
    #[error("{0}")]
    Io(#[from] io::Error),
    /// Lines and columns count from 1, and columns count bytes.
    #[error("the checkpoint is broken at line {line}, column {column}: {what}")]
    Broken { line: u64, column: u64, what: String },
}

pub type Result<T> = std::result::Result<T, ReadError>;

#[derive(Clone, Copy)]
pub struct Place {
    line: u64,
    column: u64,
}

impl Place {
    pub fn broken(self, what: impl Into<String>) -> ReadError {
        ReadError::Broken { line: self.line, column: self.column, what: what.into() }
    }
}

/// Whether a stream starts as a checkpoint does.
pub fn looks_like_one(stream: impl Read) -> bool {
    Scanner::new(stream).and_then(|mut scanner| scanner.upcoming()).is_ok_and(|byte| byte == Some(b'{'))
}

pub struct Scanner<R> {
    stream: BufReader<R>,
    place: Place,
    depth: u32,
    /// The latest string or word.
    text: Vec<u8>,
}

impl<R: Read> Scanner<R> {
    pub fn new(stream: R) -> Result<Self> {
        let (stream, place) = (BufReader::with_capacity(1 << 16, stream), Place { line: 1, column: 1 });
        let mut scanner = Self { stream, place, depth: 0, text: Vec::new() };
        if scanner.peek()? == Some(BOM[0]) {
            for byte in BOM {
                if scanner.next()? != Some(byte) {
                    return Err(place.broken("expected `{`"));
                }
            }
            scanner.place = place;
        }
        Ok(scanner)
    }

    #[inline]
    fn peek(&mut self) -> Result<Option<u8>> {
        loop {
            match self.stream.fill_buf() {
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                filled => return Ok(filled?.first().copied()),
            }
        }
    }

    #[inline]
    fn next(&mut self) -> Result<Option<u8>> {
        let byte = self.peek()?;
        self.stream.consume(byte.is_some().into());
        self.place = match byte {
            Some(b'\n') => Place { line: self.place.line + 1, column: 1 },
            _ => Place { column: self.place.column + 1, ..self.place },
        };
        Ok(byte)
    }

    /// The next byte that is neither blank nor in a comment.
    fn upcoming(&mut self) -> Result<Option<u8>> {
        let mut in_comment = false;
        loop {
            match self.peek()? {
                Some(b'#') => in_comment = true,
                Some(b'\n' | b'\r') => in_comment = false,
                Some(byte) if in_comment || byte.is_ascii_whitespace() => {}
                other => return Ok(other),
            }
            self.next()?;
        }
    }

    /// Where the next value starts.
    pub fn place(&mut self) -> Result<Place> {
        self.upcoming().map(|_| self.place)
    }

    fn expected<T>(&mut self, what: &str) -> Result<T> {
        let found = match self.upcoming()? {
            None => "the file ends".to_owned(),
            Some(byte) => format!("found `{}`", byte.escape_ascii().to_string().replace("\\\"", "\"")),
        };
        Err(self.place.broken(format!("expected {what}, but {found}")))
    }

    fn eat(&mut self, byte: u8) -> Result<bool> {
        Ok(self.upcoming()? == Some(byte) && self.next()?.is_some())
    }

    pub fn end(&mut self) -> Result<()> {
        if self.upcoming()?.is_some() { self.expected("the end of the file") } else { Ok(()) }
    }

    fn sequence(
        &mut self,
        [open, close]: [u8; 2],
        mut item: impl FnMut(&mut Self) -> Result<()>,
    ) -> Result<()> {
        if !self.eat(open)? {
            return self.expected(&format!("`{}`", char::from(open)));
        }
        self.depth += 1;
        if self.depth > MAX_DEPTH {
            return Err(self.place.broken(format!("values nest more than {MAX_DEPTH} deep")));
        }
        while !self.eat(close)? {
            item(self)?;
            if !self.eat(b',')? && self.upcoming()? != Some(close) {
                return self.expected(&format!("`,` or `{}`", char::from(close)));
            }
        }
        self.depth -= 1;
        Ok(())
    }

    pub fn array(&mut self, item: impl FnMut(&mut Self) -> Result<()>) -> Result<()> {
        self.sequence(*b"[]", item)
    }

    /// Calls `value` for each of `keys` that the object has, with the key as `keys` spells it, and passes over
    /// others. A key that ends in `?` is optional.
    pub fn object(
        &mut self,
        keys: &[&str],
        mut value: impl FnMut(&mut Self, &str) -> Result<()>,
    ) -> Result<()> {
        let (start, mut seen) = (self.place()?, 0u32);
        self.sequence(*b"{}", |scanner| {
            let place = scanner.place()?;
            let key = scanner.atom("a key")?.0;
            let names = keys.iter().map(|known| known.trim_end_matches('?'));
            let known = names.enumerate().find(|known| known.1.as_bytes().eq_ignore_ascii_case(key));
            if !scanner.eat(b':')? {
                return scanner.expected("`:`");
            }
            let Some((index, key)) = known else { return scanner.skip() };
            if seen & 1 << index != 0 {
                return Err(place.broken(format!("\"{key}\" is given twice")));
            }
            seen |= 1 << index;
            value(scanner, key)
        })?;
        match keys.iter().enumerate().find(|(index, key)| seen & 1 << index == 0 && !key.ends_with('?')) {
            Some((_, key)) => Err(start.broken(format!("this object has no \"{key}\""))),
            None => Ok(()),
        }
    }

    fn skip(&mut self) -> Result<()> {
        match self.upcoming()? {
            Some(b'{') => self.object(&[], |_, _| Ok(())),
            Some(b'[') => self.array(Self::skip),
            _ => self.atom("a value").map(drop),
        }
    }

    /// A string or a bare word, and whether it was a string.
    pub fn atom(&mut self, what: &str) -> Result<(&[u8], bool)> {
        let start = self.place()?;
        self.text.clear();
        if self.eat(b'"')? {
            self.rest_of_string(start)?;
            return Ok((&self.text, true));
        }
        while let Some(byte) =
            self.peek()?.filter(|byte| byte.is_ascii_alphanumeric() || b"_+-.".contains(byte))
        {
            self.text.push(byte);
            self.next()?;
            if self.text.len() > MAX_WORD_BYTES {
                return Err(
                    start.broken(format!("a word without quotes has more than {MAX_WORD_BYTES} bytes"))
                );
            }
        }
        if self.text.is_empty() { self.expected(what) } else { Ok((&self.text, false)) }
    }

    fn rest_of_string(&mut self, start: Place) -> Result<()> {
        let (mut is_raw, mut has_escapes) = (false, false);
        loop {
            match self.next()? {
                None => return Err(start.broken("this string never ends")),
                Some(b'"') => break,
                Some(b'\\') => {
                    has_escapes = true;
                    self.text.push(b'\\');
                    if let Some(byte) = self.peek()?.filter(|&byte| byte == b'"' || byte == b'\\' && !is_raw)
                    {
                        self.text.push(byte);
                        self.next()?;
                    }
                }
                // Whatever changed the file's line ends has changed these too.
                Some(b'\r') if self.peek()? == Some(b'\n') => {}
                Some(b'\r' | b'\n') => {
                    is_raw = true;
                    self.text.push(b'\n');
                }
                Some(byte) => self.text.push(byte),
            }
            if self.text.len() > MAX_STRING_BYTES {
                return Err(start.broken(format!("a string has more than {} MiB", MAX_STRING_BYTES >> 20)));
            }
        }
        if has_escapes {
            self.text = unescape(&self.text, is_raw);
        }
        Ok(())
    }
}

/// A backslash that starts no escape stays, as in a Windows path.
fn unescape(mut text: &[u8], is_raw: bool) -> Vec<u8> {
    let mut plain = Vec::with_capacity(text.len());
    while let [first, rest @ ..] = text {
        let escape = match rest {
            _ if *first != b'\\' => None,
            [b'"', rest @ ..] => Some(('"', rest)),
            _ if is_raw => None,
            [b'u', ..] => unicode_escape(text),
            [letter, rest @ ..] => {
                let known = b"\\/bfnrt".iter().zip("\\/\x08\x0c\n\r\t".chars());
                known.into_iter().find(|known| known.0 == letter).map(|known| (known.1, rest))
            }
            [] => None,
        };
        match escape {
            Some((char, _)) => plain.extend(char.encode_utf8(&mut [0; 4]).as_bytes()),
            None => plain.push(*first),
        }
        text = escape.map_or(rest, |escape| escape.1);
    }
    plain
}

fn unicode_escape(text: &[u8]) -> Option<(char, &[u8])> {
    let unit = |at: usize| {
        let digits = text.get(at..at + 6)?.strip_prefix(b"\\u")?;
        digits.iter().try_fold(0, |all, &digit| Some(all << 4 | char::from(digit).to_digit(16)? as u16))
    };
    let char = char::decode_utf16([unit(0)?].into_iter().chain(unit(6))).next()?.ok()?;
    Some((char, &text[6 * char.len_utf16()..]))
}
