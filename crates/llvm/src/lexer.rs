//! Cuts one statement into tokens. It never fails: a stray byte is a token that no rule accepts.

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Token<'t> {
    /// A keyword, a type or a number.
    Word(&'t str),
    /// `%name`. Like all quoted text, a quoted name keeps its escapes.
    Local(&'t str),
    /// `@name`
    Global(&'t str),
    /// `!name`
    Meta(&'t str),
    Quoted(&'t str),
    Mark(u8),
    End,
}

pub struct Lexer<'t> {
    text: &'t str,
    at: usize,
}

impl<'t> Lexer<'t> {
    pub fn new(text: &'t str) -> Self {
        Self { text, at: 0 }
    }

    pub fn next(&mut self) -> Token<'t> {
        loop {
            let Some(&byte) = self.text.as_bytes().get(self.at) else { return Token::End };
            if is_word(byte) {
                return Token::Word(self.take_while(is_word));
            }
            self.at += 1;
            return match byte {
                b' ' | b'\t' | b'\r' | b'\n' => continue,
                b';' => {
                    self.take_while(|byte| byte != b'\n');
                    continue;
                }
                b'%' => Token::Local(self.name()),
                b'@' => Token::Global(self.name()),
                b'!' => Token::Meta(self.take_while(is_word)),
                b'"' => Token::Quoted(self.quoted()),
                _ => Token::Mark(byte),
            };
        }
    }

    fn name(&mut self) -> &'t str {
        if self.text.as_bytes().get(self.at) == Some(&b'"') {
            self.at += 1;
            self.quoted()
        } else {
            self.take_while(is_word)
        }
    }

    fn quoted(&mut self) -> &'t str {
        let text = self.take_while(|byte| byte != b'"');
        self.at = self.text.len().min(self.at + 1);
        text
    }

    fn take_while(&mut self, accept: impl Fn(u8) -> bool) -> &'t str {
        let (start, bytes) = (self.at, self.text.as_bytes());
        while self.at < bytes.len() && accept(bytes[self.at]) {
            self.at += 1;
        }
        self.text.get(start..self.at).unwrap_or("")
    }
}

fn is_word(byte: u8) -> bool {
    matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'A'..=b'Z' | b'_' | b'.' | b'-' | b'+' | b'$' | b'#')
}

/// The bytes of quoted text, whose escapes are `\\` and a backslash with two hexadecimal digits.
pub fn unescape(text: &str) -> Vec<u8> {
    let digit = |byte: u8| char::from(byte).to_digit(16);
    let mut bytes = Vec::with_capacity(text.len());
    let mut rest = text.as_bytes();
    while let Some(&first) = rest.first() {
        let (byte, length) = match *rest {
            [b'\\', b'\\', ..] => (b'\\', 2),
            [b'\\', high, low, ..] => match (digit(high), digit(low)) {
                (Some(high), Some(low)) => ((high * 16 + low) as u8, 3),
                _ => (first, 1),
            },
            _ => (first, 1),
        };
        bytes.push(byte);
        rest = &rest[length..];
    }
    bytes
}

pub fn unescape_name(text: &str) -> String {
    String::from_utf8_lossy(&unescape(text)).into_owned()
}
