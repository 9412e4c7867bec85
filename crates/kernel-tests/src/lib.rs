//! Runs a kernel file against the expectations that it carries. `docs/development.md` gives the directives.
//!
//! Each variant of a file runs at one and at two threads, and both runs must give the same bytes, findings and
//! text. Whatever is not marked must be silent.

mod cuda;
mod expression;
mod marks;
mod run;
mod script;
mod tokens;
mod values;

use std::path::Path;

pub use cuda::has_nvcc;
use script::Script;

/// What is wrong with a test, or with its outcome.
type Result<T> = std::result::Result<T, String>;

/// Runs a `.cl`, `.cu` or `.ptx` file. What nvcc makes is kept in the folder `cache`.
pub fn test(path: &Path, cache: &Path) -> Result<()> {
    let source = &std::fs::read_to_string(path).map_err(|error| error.to_string())?;
    let variants = script::variants(source)?;
    (0..variants).try_for_each(|bug| {
        let outcome = Script::parse(source, bug, variants > 1).and_then(|script| {
            run::variant(path, source, script.clone(), cache)?;
            script.also.iter().try_for_each(|more| {
                let mut script = script.clone();
                script.options += &format!(" {more}");
                run::variant(path, source, script, cache).map_err(|problem| format!("with {more}: {problem}"))
            })
        });
        outcome.map_err(|problem| if variants > 1 { format!("with BUG={bug}: {problem}") } else { problem })
    })
}
