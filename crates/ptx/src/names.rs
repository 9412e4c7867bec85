//! Turns symbols back into the names that the source has.

use cpp_demangle::{DemangleOptions, Symbol};

/// Substitutions let a short symbol stand for a text of any length.
const MAX_NAME_BYTES: usize = 1 << 16;

struct Capped(String);

impl std::fmt::Write for Capped {
    fn write_str(&mut self, text: &str) -> std::fmt::Result {
        self.0.push_str(text);
        if self.0.len() > MAX_NAME_BYTES { Err(std::fmt::Error) } else { Ok(()) }
    }
}

fn spell(symbol: &str, options: DemangleOptions) -> Option<String> {
    let (parsed, mut text) =
        (Symbol::new(symbol).ok().filter(|_| symbol.starts_with("_Z"))?, Capped(String::new()));
    parsed.structured_demangle(&mut text, &options.no_return_type()).ok()?;
    Some(text.0)
}

/// A C++ symbol's name without its parameters, such as `scan<float>`. Any other symbol is its own name.
pub fn demangle(symbol: &str) -> String {
    let Some(mut name) = spell(symbol, DemangleOptions::new().no_params()) else { return symbol.to_owned() };
    // nvcc puts what has internal linkage in a namespace that it names after the file.
    while let Some((start, length)) =
        name.find("_INTERNAL_").and_then(|start| Some((start, name[start..].find("::")? + 2)))
    {
        name.replace_range(start..start + length, "");
    }
    name.replace("(anonymous namespace)::", "")
}

/// A variable's name without what it lies in.
pub fn variable_name(symbol: &str) -> String {
    demangle(symbol).rsplit("::").next().unwrap_or(symbol).to_owned()
}

/// The types of a C++ function's parameters.
pub fn parameter_types(symbol: &str) -> Option<Vec<String>> {
    let text = spell(symbol, DemangleOptions::new())?;
    let (inner, mut depth) = (text.strip_suffix(')')?, 1);
    let start = inner.rfind(|c| {
        depth += i32::from(c == ')') - i32::from(c == '(');
        depth == 0
    })?;
    Some(split_list(&inner[start + 1..]).into_iter().map(str::to_owned).collect())
}

/// Cuts at the commas that lie in no brackets, up to the first bracket that closes none.
pub fn split_list(text: &str) -> Vec<&str> {
    let (mut items, mut start, mut depth) = (Vec::new(), 0, 0);
    for (position, c) in text.char_indices().chain([(text.len(), ')')]) {
        match c {
            ',' | ')' if depth == 0 => {
                items.push(text[start..position].trim());
                start = position + 1;
                if c == ')' {
                    break;
                }
            }
            '(' | '<' | '[' | '{' => depth += 1,
            ')' | '>' | ']' | '}' => depth -= 1,
            _ => {}
        }
    }
    items.retain(|item| !item.is_empty());
    items
}
