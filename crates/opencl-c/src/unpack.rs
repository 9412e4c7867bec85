//! Lays a unit out on disk, for a real device's compiler. That compiler is not sealed as our clang is: it
//! can read any file that the source names.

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
        let moved = |text: &[u8]| redirect(text, &absolute);
        fs::create_dir_all(&working)?;
        for header in &self.headers {
            let mut first: Option<PathBuf> = None;
            for path in header.paths.iter().map(|path| place(path)) {
                fs::create_dir_all(path.parent().unwrap_or(directory))?;
                match &first {
                    _ if path.exists() => {}
                    Some(first) => fs::hard_link(first, path)?,
                    None => fs::write(first.insert(path), moved(&header.text))?,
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
                    symlink(target, &link)?;
                    words.push(format!("-I{}", link.display()));
                }
                Some(_) => {}
                None => words.push(quote(arg)),
            }
        }
        Ok((moved(&self.source), words.join(" ")))
    }
}

/// Puts `root` before the absolute path in each `#include` line.
fn redirect(text: &[u8], root: &Path) -> Vec<u8> {
    let line = |line: &[u8]| {
        let directive = line.trim_ascii_start().strip_prefix(b"#").map(<[u8]>::trim_ascii_start);
        match directive.and_then(|rest| rest.strip_prefix(b"include")).map(<[u8]>::trim_ascii_start) {
            Some([b'"' | b'<', path @ ..]) if path.starts_with(b"/") => {
                [&line[..line.len() - path.len()], root.as_os_str().as_encoded_bytes(), path].concat()
            }
            _ => line.to_vec(),
        }
    };
    text.split_inclusive(|&byte| byte == b'\n').flat_map(line).collect()
}

fn quote(arg: &str) -> String {
    let arg = arg.replace('"', "\\\"");
    match arg.split_once('=') {
        Some((name, value)) if value.contains(char::is_whitespace) => format!("{name}=\"{value}\""),
        _ => arg,
    }
}
