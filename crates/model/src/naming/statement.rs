//! Finds, in the statement at a call site, the variable that receives a buffer. Where the text leaves that in
//! doubt there is no answer, since a wrong name misleads more than none.

use std::ops::Range;

use warptape_calls::Frame;

use super::tokens::{Syntax, Token, tokens};

/// Where a statement puts what its call made.
#[derive(Debug, PartialEq)]
pub enum Target {
    Variable(String),
    /// A variable that the next lines return, or else nothing: the function's result.
    Returned(Option<String>),
    /// What a parameter points to. The position is known if the function's head is among the lines.
    Parameter(String, Option<usize>),
}

pub struct Statement {
    syntax: Syntax,
    /// Of all the site's lines.
    tokens: Vec<Token>,
    own: Range<usize>,
    /// The token that the debug information points at, and whether it gave a column.
    anchor: usize,
    exact: bool,
}

impl Statement {
    pub fn at(frame: &Frame) -> Option<Self> {
        let place = frame.line.as_ref().filter(|place| place.text.is_some())?;
        let syntax = Syntax::of(frame, place);
        let tokens = tokens(place, syntax);
        let on_line = || (0..tokens.len()).filter(|&at| tokens[at].line == 0 && !tokens[at].is(";"));
        let anchor = on_line().rfind(|&at| tokens[at].column <= place.column as usize).or(on_line().next())?;
        let exact = place.column > 0;
        // Without a column, every statement of the line is a candidate.
        let last = if exact { anchor } else { on_line().next_back()? };
        let start = tokens[..anchor].iter().rposition(|token| token.is(";")).map_or(0, |at| at + 1);
        let end = (last..tokens.len()).find(|&at| tokens[at].is(";")).unwrap_or(tokens.len());
        Some(Self { syntax, tokens, own: start..end, anchor, exact })
    }

    /// The functions that it calls, each with the position of its opening bracket.
    pub fn calls(&self) -> impl Iterator<Item = (&str, usize)> {
        let brackets = self.own.clone().filter(|&at| self.tokens[at].is("("));
        brackets.filter_map(|open| Some((self.tokens[self.head(open)?].text.as_str(), open)))
    }

    /// The call that the site points at, among those of the wanted functions.
    pub fn call(&self, wanted: impl Fn(&str) -> bool) -> Option<usize> {
        let calls: Vec<_> = self.calls().filter(|(name, _)| wanted(name)).map(|(_, open)| open).collect();
        match calls[..] {
            [only] => Some(only),
            _ if self.exact => calls.into_iter().find(|&open| self.close(open) >= self.anchor),
            _ => only(calls.into_iter().filter(|&open| self.tokens[open].line == 0)),
        }
    }

    /// The variable that the call's argument names, or points to.
    pub fn argument(&self, open: usize, index: usize) -> Option<Target> {
        let mut argument = self.arguments(open).into_iter().nth(index)?;
        // `reinterpret_cast<void **>(&p)`, `c_loc(p)` and `byref(p)` hide the variable.
        let hides = |word: &str| word.ends_with("_cast") || ["c_loc", "loc", "byref"].contains(&word);
        if let Some(inner) = self.open(argument.end - 1)
            && self.head(inner).is_none_or(|head| hides(&self.tokens[head].text))
            && self.tokens[inner].is("(")
        {
            argument.end -= 1;
        }
        let start = self.start_of_variable(argument.end)?;
        Some(self.variable(start..argument.end))
    }

    /// The one argument whose address is taken.
    pub fn addressed_argument(&self, open: usize) -> Option<Target> {
        let arguments = self.arguments(open);
        self.argument(open, only((0..arguments.len()).filter(|&n| self.tokens[arguments[n].start].is("&")))?)
    }

    /// Where the value of the call goes.
    pub fn receiver(&self, open: usize) -> Option<Target> {
        const KEEPERS: [&str; 5] = ["push_back", "emplace_back", "append", "reset", "assign"];
        let is_method_of = |head: usize| KEEPERS.contains(&self.tokens[head].text.as_str());
        let mut at = open + 1;
        while at > self.own.start {
            at -= 1;
            let token = &self.tokens[at];
            if token.is(";") {
                break;
            } else if token.is("=") {
                return self.assigned(at);
            } else if token.is("return") || token.is("lambda") {
                return Some(Target::Returned(None));
            } else if token.nesting() < 0 {
                at = self.open(at)?;
            } else if let Some(head) = self.head(at).filter(|_| token.is("(")) {
                let name = &self.tokens[head].text;
                if is_method_of(head) {
                    let dot = head.checked_sub(1)?;
                    return Some(self.variable(self.start_of_variable(dot)?..dot));
                } else if at != open && self.declares(head) {
                    return Some(self.variable(head..head + 1));
                } else if at != open && !passes_on(name) {
                    return None;
                }
            }
        }
        None
    }

    /// The variable that a constructor is run for: `T a(…), b(…)`, or a member in an initialiser list.
    pub fn constructed(&self) -> Option<Target> {
        let mut outermost = Vec::new();
        for (_, open) in self.calls() {
            if outermost.last().is_none_or(|&last| self.close(last) < open) {
                outermost.push(open);
            }
        }
        let open = match self.exact {
            true => outermost.into_iter().find(|&open| self.close(open) >= self.anchor),
            false => only(outermost.into_iter()),
        }?;
        let head = self.head(open)?;
        let follows_list = self.tokens[..head].last().is_some_and(|token| token.is(",") || token.is(":"));
        (self.declares(head) || follows_list).then(|| self.variable(head..head + 1))
    }

    /// The variable of the whole statement, for when the call is hidden in a macro or an operator.
    pub fn outermost_receiver(&self) -> Option<Target> {
        let mut at = self.own.start;
        if self.tokens[self.own.clone()].iter().any(|token| token.is(";")) {
            return None;
        }
        while at < self.own.end {
            match &self.tokens[at] {
                token if token.is("=") => return self.assigned(at),
                token if token.is("return") => return Some(Target::Returned(None)),
                token if token.nesting() > 0 => at = self.close(at),
                _ => {}
            }
            at += 1;
        }
        None
    }

    /// Whether the word is the variable of a declaration, going by the type before it.
    fn declares(&self, word: usize) -> bool {
        let is_type = |token: &Token| {
            token.is(">") || token.is_word() && !["return", "new", "else", "do"].iter().any(|it| token.is(it))
        };
        self.syntax == Syntax::C && self.tokens[self.own.start..word].last().is_some_and(is_type)
    }

    fn assigned(&self, equals: usize) -> Option<Target> {
        let mut end = equals;
        if self.syntax == Syntax::Python {
            let left = &self.tokens[self.own.start..equals];
            let opens_block = |word| left.first().is_some_and(|first| first.is(word));
            // An annotation, unless the colon is that of `if x: a = …` or of a slice.
            if let Some(colon) = left.iter().position(|token| token.is(":"))
                && left[..colon].iter().map(Token::nesting).sum::<isize>() == 0
                && !["if", "elif", "else", "for", "while", "with", "try"].into_iter().any(opens_block)
            {
                end = self.own.start + colon;
            }
        }
        let start = self.start_of_variable(end)?;
        let before = &self.tokens[self.own.start..start];
        let depth: isize = before.iter().map(Token::nesting).sum();
        match before {
            [.., comma] if comma.is(",") && self.syntax == Syntax::Python && depth == 0 => None,
            [.., earlier, star]
                if star.is("*") && (earlier.is_word() || earlier.is(",") || earlier.is(">")) =>
            {
                Some(self.variable(start..end))
            }
            [.., star] if star.is("*") && self.syntax == Syntax::C => {
                let name = self.text(start..end);
                let position = self.position_of_parameter(&name);
                Some(Target::Parameter(name, position))
            }
            _ => Some(self.variable(start..end)),
        }
    }

    fn variable(&self, range: Range<usize>) -> Target {
        let name = self.text(range);
        let returns = |three: &[Token]| three[0].is("return") && three[1].is(&name) && three[2].is(";");
        let mut later = self.tokens[self.own.end..].to_vec();
        if self.syntax == Syntax::Python {
            later.push(Token { text: ";".into(), line: 0, column: 0 });
        }
        let stores = |five: &&[Token]| {
            five.iter().zip([";", "*", &five[2].text, "=", &name]).all(|(it, text)| it.is(text))
        };
        if let Some(store) = later.windows(5).find(stores) {
            return Target::Parameter(name.clone(), self.position_of_parameter(&store[2].text));
        }
        if later.windows(3).any(returns) { Target::Returned(Some(name)) } else { Target::Variable(name) }
    }

    fn position_of_parameter(&self, name: &str) -> Option<usize> {
        let declares = |part: &Range<usize>| {
            matches!(&self.tokens[part.clone()], [kind, .., star, last]
                if kind.is_word() && star.is("*") && last.is(name))
        };
        let mut heads = (0..self.own.start).filter(|&at| self.tokens[at].is("("));
        heads.find_map(|open| self.arguments(open).iter().position(declares))
    }

    /// Where `a->b[i].c` starts, given its end.
    fn start_of_variable(&self, end: usize) -> Option<usize> {
        let mut at = end;
        loop {
            at = at.checked_sub(1).filter(|&at| at >= self.own.start)?;
            if self.tokens[at].nesting() < 0 {
                at = self.open(at)?;
            } else if !self.tokens[at].is_word() {
                return None;
            } else if at > self.own.start
                && [".", "->", "%", "::"].iter().any(|it| self.tokens[at - 1].is(it))
            {
                at -= 1;
                // A designated initialiser has nothing before its dot.
                if !self.tokens[..at].last().is_some_and(|token| token.is_word() || token.nesting() < 0) {
                    return Some(at + 1);
                }
            } else {
                return Some(at);
            }
        }
    }

    fn arguments(&self, open: usize) -> Vec<Range<usize>> {
        let close = self.close(open);
        let (mut all, mut start, mut at) = (Vec::new(), open + 1, open + 1);
        while at < close {
            if self.tokens[at].is(",") {
                all.push(start..at);
                start = at + 1;
            } else if self.tokens[at].nesting() > 0 {
                at = self.close(at);
            }
            at += 1;
        }
        // The last one may go on past the lines that were kept.
        all.extend((close < self.tokens.len()).then_some(start..close));
        all.into_iter().take_while(|argument| !argument.is_empty()).collect()
    }

    /// The name before an opening bracket, past any template arguments.
    fn head(&self, open: usize) -> Option<usize> {
        let mut depth = 0;
        let head = (self.own.start..open).rfind(|&at| {
            let inside = depth > 0 || self.tokens[at].is(">");
            depth += isize::from(self.tokens[at].is(">")) - isize::from(self.tokens[at].is("<"));
            !inside
        })?;
        let token = &self.tokens[head];
        let is_keyword = ["if", "while", "return"].iter().any(|word| token.is(word))
            || self.syntax == Syntax::Python && token.is("in");
        (token.is_word() && !is_keyword).then_some(head)
    }

    /// The matching bracket, or the end of the tokens.
    fn close(&self, open: usize) -> usize {
        self.balance(open..self.tokens.len()).unwrap_or(self.tokens.len())
    }

    fn open(&self, close: usize) -> Option<usize> {
        self.balance((0..=close).rev())
    }

    fn balance(&self, mut way: impl Iterator<Item = usize>) -> Option<usize> {
        let mut depth = 0;
        way.find(|&at| {
            depth += self.tokens[at].nesting();
            depth == 0
        })
    }

    fn text(&self, range: Range<usize>) -> String {
        self.tokens[range].iter().map(|token| token.text.as_str()).collect()
    }
}

/// Whether a function that is given a buffer gives it back, as casts, smart pointers and checking macros do.
fn passes_on(name: &str) -> bool {
    let known = ["Buffer", "SVM", "move", "list", "tuple"].contains(&name);
    known || name.ends_with("_cast") || name.ends_with("_ptr") || !name.contains(char::is_lowercase)
}

fn only<T>(mut items: impl Iterator<Item = T>) -> Option<T> {
    items.next().filter(|_| items.next().is_none())
}
