//! Builds units into a module: clang for each, then the reader and the validator for all.

use std::borrow::Cow;
use std::collections::VecDeque;
use std::path::Path;
use std::sync::{Arc, Mutex};

use warptape_ir::Module;

use crate::cache::{self, Key};
use crate::stage::{Declarations, Job, View, normalise};
use crate::{BuildError, Built, Clang, SOURCE_NAME, Unit, find_clang, renumber, spirv, text};

/// How many modules a process remembers. Test suites build the same few programs over and over.
const REMEMBERED: usize = 32;
const MAX_UNITS: usize = 1024;

/// Compiles and links units, which may be a stranger's: it reads no file that they name, and gives clang
/// only allow-listed options. Results are cached by content.
pub fn build(units: &[Unit]) -> Result<Built, BuildError> {
    build_with(find_clang()?, units)
}

/// [`build`], with a clang of the caller's choice.
pub fn build_with(clang: &Clang, units: &[Unit]) -> Result<Built, BuildError> {
    static RECENT: Mutex<VecDeque<(Key, Built)>> = Mutex::new(VecDeque::new());

    // Never waits for the lock: in a forked child, the thread that holds it may not exist.
    let key = cache::key(&(&clang.identity, units));
    if let Ok(recent) = RECENT.try_lock()
        && let Some((_, built)) = recent.iter().find(|(known, _)| *known == key)
    {
        return Ok(built.clone());
    }
    let built = link(clang, units)?;
    if let Ok(mut recent) = RECENT.try_lock() {
        recent.truncate(REMEMBERED - 1);
        recent.push_front((key, built.clone()));
    }
    Ok(built)
}

/// Compiles one unit without linking it, as `clCompileProgram` does, and returns clang's warnings.
pub fn compile(unit: &Unit) -> Result<String, BuildError> {
    Ok(translate(find_clang()?, &prepare(unit))?.1)
}

fn link(clang: &Clang, units: &[Unit]) -> Result<Built, BuildError> {
    if units.len() > MAX_UNITS {
        return Err(BuildError::Unsupported(format!("a program links more than {MAX_UNITS} units")));
    }
    let mut texts = Vec::new();
    let mut log = String::new();
    let mut files = Vec::new();
    for (number, unit) in units.iter().enumerate() {
        let (mut ir, warnings) = translate(clang, &prepare(unit))?;
        // Each unit's string needs a name of its own, or its lines would be shown from another's text.
        let name = if number == 0 { SOURCE_NAME.to_owned() } else { format!("<source {}>", number + 1) };
        if number > 0 {
            let file = |name: &str| format!("!DIFile(filename: \"{name}\"");
            ir = ir.replace(&file(SOURCE_NAME), &file(&name));
        }
        texts.push(ir);
        log += &warnings;
        files.push((name, unit));
    }
    let texts: Vec<_> = texts.iter().map(String::as_str).collect();
    let mut module = warptape_llvm::read(&texts).map_err(|error| match error {
        warptape_llvm::ReadError::Link(errors) => BuildError::Source(format!("{log}{errors}\n")),
        gap => BuildError::Unsupported(gap.to_string()),
    })?;
    attach_texts(&mut module, &files);
    renumber::apply(&mut module.debug);
    let module = warptape_ir::validate(module).map_err(|error| BuildError::Unsupported(error.to_string()))?;
    Ok(Built { module: Arc::new(module), log })
}

/// Whether the program could tell that its `#line` directives were taken out.
fn needs_line_directives(unit: &Unit) -> bool {
    let headers = unit.headers.iter().map(|header| &header.text[..]);
    headers.chain([&unit.source[..], unit.options.as_bytes()]).any(text::reads_its_place)
}

/// The unit as clang gets it. clang's lines must count from the start of the text that we hold, so `#line`
/// goes if it can, and [`renumber`] applies it afterwards.
fn prepare(unit: &Unit) -> Unit {
    if unit.is_spirv() {
        return unit.clone();
    }
    let keep_lines = needs_line_directives(unit);
    let mut unit = unit.clone();
    let texts = unit.headers.iter_mut().map(|header| &mut header.text).chain([&mut unit.source]);
    for text in texts {
        *text = text::clean(text);
        if !keep_lines && let Cow::Owned(changed) = text::without_line_directives(text) {
            *text = changed;
        }
    }
    unit
}

/// LLVM IR as text, and the log.
fn translate(clang: &Clang, unit: &Unit) -> Result<(String, String), BuildError> {
    if unit.is_spirv() {
        return Ok((spirv::translate(clang, unit)?, String::new()));
    }
    let job = Job::new(clang, unit, Declarations::Table)?;
    let key = cache::key(&job);
    if let Some(output) = cache::load(&key) {
        return Ok(output);
    }
    let run = |job: Job| job.run(View::Nothing, &["-emit-llvm", "-o"]);
    let output = match run(job) {
        Err(BuildError::Source(log)) => match run(Job::new(clang, unit, Declarations::Header)?) {
            // The program's macros can break the header, and that says nothing about its own error.
            Err(BuildError::Source(again)) if again.starts_with("In file included from <built-in>") => {
                return Err(BuildError::Source(log));
            }
            other => other?,
        },
        other => other?,
    };
    cache::store(&key, &output);
    Ok(output)
}

fn attach_texts(module: &mut Module, units: &[(String, &Unit)]) {
    let renumbered = units.iter().any(|(_, unit)| needs_line_directives(unit));
    for file in module.debug.files.values_mut() {
        let name = normalise(Path::new(&*file.name));
        let all = units.iter().flat_map(|(name, unit)| unit.headers().chain([(&name[..], unit.source())]));
        let named = all.filter(|(path, _)| normalise(Path::new(path)) == name);
        let mut texts = named.map(|(_, text)| text::clean(text));
        let Some(first) = texts.next() else { continue };
        file.name = name.to_string_lossy().into();
        // No line is better than a wrong one: the name may stand for two texts, or clang have renumbered it.
        if texts.all(|other| other == first)
            && !(renumbered && matches!(text::without_line_directives(&first), Cow::Owned(_)))
        {
            file.text = Some(text::readable(&first).into());
        }
    }
}
