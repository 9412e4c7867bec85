//! Runs a kernel file against the expectations that it carries. `docs/development.md` gives the directives.
//!
//! Each variant of a file runs at one and at two threads, and both runs must give the same bytes, findings and
//! text. Whatever is not marked must be silent.

mod expression;
mod marks;
mod run;
mod script;
mod tokens;
mod values;

use script::Script;

/// What is wrong with a test, or with its outcome.
type Result<T> = std::result::Result<T, String>;

pub fn test(source: &str) -> Result<()> {
    let variants = script::variants(source)?;
    (0..variants).try_for_each(|bug| {
        let outcome =
            Script::parse(source, bug, variants > 1).and_then(|script| run::variant(source, &script));
        outcome.map_err(|problem| if variants > 1 { format!("with BUG={bug}: {problem}") } else { problem })
    })
}
