//! Lays a unit out on disk, for a real device's compiler. That compiler is not sealed as our clang is: it
//! can read any file that the source names.

use std::collections::BTreeSet;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::{fs, io};

use crate::stage::{check_size, normalise, working_directory};
use crate::{BuildError, Unit, options};

impl Unit {
    /// Writes the headers under `directory`, which is new and has no space in its absolute path, and returns
    /// the source and the allow-listed options that build the unit from there. A vendor's options are left out.
    pub fn unpack(&self, directory: &Path) -> Result<(Vec<u8>, String), BuildError> {
        check_size(self)?;
        let args = options::device_args(&self.options)?;
        self.write_out(directory, &args).map_err(|error| {
            BuildError::Unsupported(format!("cannot write headers to `{}`: {error}", directory.display()))
        })
    }

    fn write_out(&self, directory: &Path, args: &[String]) -> io::Result<(Vec<u8>, String)> {
        let (relative, absolute) = (directory.join("relative"), directory.join("absolute"));
        let working = working_directory(self, &relative);
        let place = |path: &str| -> PathBuf {
            let path = normalise(Path::new(path));
            path.strip_prefix("/")
                .map_or_else(|_| normalise(&working.join(&path)), |rest| absolute.join(rest))
        };
        let files: BTreeSet<_> = self.headers().map(|(path, _)| place(path)).collect();
        let searched: Vec<_> = ["."]
            .into_iter()
            .chain(args.iter().filter_map(|arg| arg.strip_prefix("-I")))
            .map(place)
            .collect();
        // PoCL looks in the process's own directory first, where today's version of a header may lie.
        let moved = |text: &[u8], own_paths: &[String]| {
            redirect(text, |name, is_quoted| {
                if name.starts_with('/') {
                    return Some(place(name));
                }
                let own = own_paths.iter().filter(|_| is_quoted).map(|path| place(path).join(".."));
                let mut tried =
                    own.chain(searched.iter().cloned()).map(|directory| normalise(&directory.join(name)));
                tried.find(|file| files.contains(file))
            })
        };
        fs::create_dir_all(&working)?;
        for header in &self.headers {
            let mut first: Option<PathBuf> = None;
            for path in header.paths.iter().map(|path| place(path)) {
                fs::create_dir_all(path.parent().unwrap_or(directory))?;
                match &first {
                    _ if path.exists() => {}
                    Some(first) => fs::hard_link(first, path)?,
                    None => fs::write(first.insert(path), moved(&header.text, &header.paths))?,
                }
            }
        }

        let mut words = Vec::new();
        let here = (!self.headers.is_empty()).then_some("-I.");
        for (number, arg) in here.into_iter().chain(args.iter().map(String::as_str)).enumerate() {
            match arg.strip_prefix("-I").map(place) {
                // Through a link, since compilers do not agree on how to quote a path.
                Some(target) if target.starts_with(&relative) || target.starts_with(&absolute) => {
                    let link = directory.join(number.to_string());
                    fs::create_dir_all(&target).ok();
                    symlink(target, &link)?;
                    words.push(format!("-I{}", link.display()));
                }
                Some(_) => {}
                None => words.push(quote(arg)),
            }
        }
        Ok((moved(&self.source, &[]), words.join(" ")))
    }
}

/// Puts a whole path in place of the name in each `#include` line. `file_of` also hears whether that is in quotes.
fn redirect(text: &[u8], file_of: impl Fn(&str, bool) -> Option<PathBuf>) -> Vec<u8> {
    let redirected = |line: &[u8]| {
        let directive = line.trim_ascii_start().strip_prefix(b"#")?.trim_ascii_start();
        let [open @ (b'"' | b'<'), rest @ ..] = directive.strip_prefix(b"include")?.trim_ascii_start() else {
            return None;
        };
        let close = if *open == b'"' { b'"' } else { b'>' };
        let (name, after) = rest.split_at(rest.iter().position(|&byte| byte == close)?);
        let file = file_of(&String::from_utf8_lossy(name), close == b'"')?;
        Some([&line[..line.len() - rest.len()], file.as_os_str().as_encoded_bytes(), after].concat())
    };
    let line = |line: &[u8]| redirected(line).unwrap_or_else(|| line.to_vec());
    text.split_inclusive(|&byte| byte == b'\n').flat_map(line).collect()
}

fn quote(arg: &str) -> String {
    let arg = arg.replace('"', "\\\"");
    match arg.split_once('=') {
        Some((name, value)) if value.contains(char::is_whitespace) => format!("{name}=\"{value}\""),
        _ => arg,
    }
}
