//! The words of one directive.

use crate::Result;

const PAIRS: [&str; 9] = ["<<", ">>", "<=", ">=", "==", "!=", "&&", "||", ".."];

pub struct Tokens<'a> {
    rest: &'a str,
}

impl<'a> Tokens<'a> {
    pub fn new(text: &'a str) -> Self {
        Self { rest: text.trim() }
    }

    /// Empty at the end.
    pub fn peek(&self) -> &'a str {
        let text = self.rest;
        let numeric = text.starts_with(|c: char| c.is_ascii_digit());
        let in_word = |&(at, c): &(usize, char)| match c {
            '.' => numeric && !text[at..].starts_with(".."),
            '-' | '+' => numeric && text[..at].ends_with('e') && !text.starts_with("0x"),
            _ => c.is_ascii_alphanumeric() || c == '_',
        };
        let length = match text.char_indices().take_while(in_word).count() {
            0 if text.starts_with("...") => 3,
            0 if PAIRS.iter().any(|pair| text.starts_with(pair)) => 2,
            0 => text.chars().next().map_or(0, char::len_utf8),
            length => length,
        };
        &text[..length]
    }

    pub fn take(&mut self) -> &'a str {
        let token = self.peek();
        self.skip(token.len())
    }

    /// All up to the next space.
    pub fn word(&mut self) -> &'a str {
        self.skip(self.rest.find(' ').unwrap_or(self.rest.len()))
    }

    pub fn remainder(&mut self) -> &'a str {
        self.skip(self.rest.len())
    }

    fn skip(&mut self, length: usize) -> &'a str {
        let (taken, rest) = self.rest.split_at(length);
        self.rest = rest.trim_start();
        taken
    }

    pub fn eat(&mut self, token: &str) -> bool {
        self.peek() == token && self.take() == token
    }

    pub fn expect(&mut self, token: &str) -> Result<()> {
        match token {
            _ if self.eat(token) => Ok(()),
            "" => Err(format!("unexpected `{}`", self.rest)),
            _ => Err(format!("expected `{token}` before `{}`", self.rest)),
        }
    }

    /// A string with JSON's escapes.
    pub fn string(&mut self) -> Result<String> {
        let mut stream = serde_json::Deserializer::from_str(self.rest).into_iter::<String>();
        let text = stream.next().and_then(|text| text.ok()).ok_or("expected a string in double quotes")?;
        self.skip(stream.byte_offset());
        Ok(text)
    }

    /// One or more items, joined by commas.
    pub fn list<T>(&mut self, mut item: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        let mut items = vec![item(self)?];
        while self.eat(",") && self.peek() != "..." {
            items.push(item(self)?);
        }
        Ok(items)
    }
}
