//! Gathers a live program's headers. clang's preprocessor says which files the source reads or tests for,
//! so headers that only another compiler's macros would select are not gathered.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use crate::stage::{Declarations, Job, MAX_BYTES, OWN_DIRECTORY, View, normalise};
use crate::{BuildError, Header, Request, SOURCE_NAME, Unit, find_clang, options, text};

/// Gathers a live program's headers from this machine, relative to the working directory. It needs no clang
/// for source that includes nothing.
pub fn capture(request: &Request) -> Result<Unit, BuildError> {
    options::clang_args(request.options)?;
    let mut unit = Unit {
        source: request.source.to_vec(),
        options: request.options.to_owned(),
        headers: Vec::new(),
        device: request.device.cloned(),
    };
    let source = text::readable(request.source);
    if !text::may_include(&source) && !request.options.contains("__has_") {
        return Ok(unit);
    }
    // Of several headers with one name, the first counts (clCompileProgram).
    let mut known = BTreeSet::from([PathBuf::from(SOURCE_NAME)]);
    for (name, text) in request.headers {
        if known.insert(normalise(Path::new(name))) {
            unit.headers.push(Header { paths: vec![name.clone()], text: text.clone() });
        }
    }
    let action = ["-Eonly", "-w", "-sys-header-deps", "-MV", "-MT", "unit", "-dependency-file"];
    let (rule, _) = Job::new(find_clang()?, &unit, Declarations::Table)?.run(View::Machine, &action)?;
    let on_disk =
        |path: &&str| !path.starts_with(OWN_DIRECTORY) && !known.contains(&normalise(Path::new(path)));
    unit.headers.extend(read_headers(&prerequisites(&rule).filter(on_disk).collect::<Vec<_>>())?);
    Ok(unit)
}

/// The files in a rule for NMake, which puts unusual names in quotes and escapes nothing.
fn prerequisites(rule: &str) -> impl Iterator<Item = &str> {
    let list = rule.split_once(':').map_or("", |(_, list)| list);
    let parts = list.split('"').enumerate();
    let words =
        parts.flat_map(|(index, part)| part.split(move |next| index % 2 == 0 && matches!(next, ' ' | '\n')));
    words.filter(|&word| !word.is_empty() && word != "\\")
}

fn read_headers(paths: &[&str]) -> Result<Vec<Header>, BuildError> {
    let trouble = |path: &Path, error: io::Error| {
        BuildError::Unsupported(format!("cannot read the header `{}`: {error}", path.display()))
    };
    // clang knows a directory by the first name that led to it, and the overlay has no links: so a header
    // is listed under every name of its directory.
    let real_directory = |path: &Path| {
        Path::new(".")
            .join(path)
            .parent()
            .unwrap_or(path)
            .canonicalize()
            .map_err(|error| trouble(path, error))
    };
    let mut names: BTreeMap<PathBuf, BTreeSet<&Path>> = BTreeMap::new();
    for path in paths.iter().map(Path::new) {
        names.entry(real_directory(path)?).or_default().extend(path.parent());
    }

    let mut headers: Vec<Header> = Vec::new();
    let mut numbers = BTreeMap::new();
    let mut room = MAX_BYTES as u64;
    for path in paths.iter().map(Path::new) {
        let real = path.canonicalize().map_err(|error| trouble(path, error))?;
        let number = *numbers.entry(real).or_insert(headers.len());
        if number == headers.len() {
            let mut text = Vec::new();
            let read = File::open(path).and_then(|file| file.take(room + 1).read_to_end(&mut text));
            let size = read.map_err(|error| trouble(path, error))?;
            room = room
                .checked_sub(size as u64)
                .ok_or_else(|| trouble(path, io::ErrorKind::FileTooLarge.into()))?;
            headers.push(Header { paths: Vec::new(), text });
        }
        for directory in &names[&real_directory(path)?] {
            let name = directory.join(path.file_name().unwrap_or_default());
            let name = normalise(&name).to_string_lossy().into_owned();
            if !headers[number].paths.contains(&name) {
                headers[number].paths.push(name);
            }
        }
    }
    Ok(headers)
}
