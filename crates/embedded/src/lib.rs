//! The libraries that warptape puts into users' processes, carried inside its binary.
//!
//! A library is written to the user's cache, under a name made of its hash. Where that is unwritable, another
//! user's, or mounted `noexec`, it goes to a temporary directory that lasts as long as the run.

mod alias;

use std::fs::{self, DirBuilder, File, Permissions};
use std::io::{self, Read, Write};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};
use std::{env, path};

use tempfile::{NamedTempFile, TempDir};
use warptape_include_cdylib::include_cdylib;
use warptape_relay::Library;

static VIRTUAL_DEVICE: (&[u8], u64) = include_cdylib!(warptape_virtual_device);
static RECORDER: (&[u8], u64) = include_cdylib!(warptape_recorder);

/// Other builds' libraries are removed when they have not been used for this long.
const KEEP_UNUSED: Duration = Duration::from_secs(30 * 24 * 60 * 60);

/// A library on disk, for as long as this lives.
pub struct Installed {
    path: PathBuf,
    _temporary: Option<TempDir>,
}

impl Installed {
    /// Absolute, and free of the colons and spaces that separate the entries of `LD_PRELOAD`.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Puts a small library beside it, through which it also goes by `name`, and gives the path of that.
    pub fn alias(&self, name: &str) -> io::Result<PathBuf> {
        let mut header = [0; 64];
        File::open(&self.path)?.read_exact(&mut header)?;
        let bytes = alias::library(name, self.path.as_os_str().as_encoded_bytes(), &header);
        let file = format!("{name}-{}", self.path.file_name().unwrap_or_default().display());
        place(self.path.parent().unwrap_or(&self.path), &file, &bytes)
    }
}

#[derive(Debug, thiserror::Error)]
pub enum InstallError {
    #[error("this binary was built without its {0} library; build it with `cargo build --release`")]
    Absent(&'static str),
    #[error(
        "there is no directory that programs can load warptape's library from:{0}\n\
         set XDG_CACHE_HOME to a writable directory that is not mounted noexec"
    )]
    Nowhere(String),
}

pub fn install(library: Library) -> Result<Installed, InstallError> {
    let (name, (bytes, hash)) = match library {
        Library::VirtualDevice => ("device", VIRTUAL_DEVICE),
        Library::Recorder => ("recorder", RECORDER),
    };
    if bytes.is_empty() {
        return Err(InstallError::Absent(name));
    }
    let file = format!("libwarptape-{name}-{hash:016x}.so");
    let mut failures = String::new();
    let mut failed = |directory: &Path, error| failures += &format!("\n  {}: {error}", directory.display());
    if let Some(cache) = cache_directory().map(|cache| cache.join("lib")) {
        match place(&cache, &file, bytes) {
            Ok(path) => return Ok(Installed { path, _temporary: None }),
            Err(error) => failed(&cache, error),
        }
    }
    for parent in temporary_directories() {
        match private_directory(&parent).and_then(|own| Ok((place(own.path(), &file, bytes)?, own))) {
            Ok((path, own)) => return Ok(Installed { path, _temporary: Some(own) }),
            Err(error) => failed(&parent, error),
        }
    }
    Err(InstallError::Nowhere(failures))
}

/// The names and the bytes of the helper library's header and of the library.
pub fn helper() -> Result<[(&'static str, &'static [u8]); 2], InstallError> {
    static HELPER: (&[u8], u64) = include_cdylib!(warptape_helper);
    let files =
        [("warptape_helper.h", warptape_helper::HEADER.as_bytes()), ("libwarptape_helper.so", HELPER.0)];
    if HELPER.0.is_empty() { Err(InstallError::Absent("helper")) } else { Ok(files) }
}

/// Where temporary files can go, best first.
pub fn temporary_directories() -> [PathBuf; 4] {
    [env::temp_dir(), "/tmp".into(), "/var/tmp".into(), "/dev/shm".into()]
}

/// A new directory, with an absolute path, that only this user can enter.
pub fn private_directory(parent: &Path) -> io::Result<TempDir> {
    let mut builder = tempfile::Builder::new();
    builder.prefix("warptape-").permissions(Permissions::from_mode(0o700)).tempdir_in(path::absolute(parent)?)
}

/// warptape's part of the user's cache, which need not exist.
pub fn cache_directory() -> Option<PathBuf> {
    let absolute = |variable| env::var_os(variable).map(PathBuf::from).filter(|path| path.is_absolute());
    let cache = absolute("XDG_CACHE_HOME").or_else(|| Some(absolute("HOME")?.join(".cache")))?;
    Some(cache.join("warptape"))
}

fn place(directory: &Path, file: &str, bytes: &[u8]) -> io::Result<PathBuf> {
    if directory.to_str().is_none_or(|name| name.contains(|c: char| c == ':' || c.is_whitespace())) {
        return Err(io::Error::other("loaders cannot be given a path with a colon or a space"));
    }
    DirBuilder::new().recursive(true).mode(0o700).create(directory)?;
    let metadata = fs::metadata(directory)?;
    // SAFETY: it takes no arguments and cannot fail.
    if metadata.uid() != unsafe { libc::geteuid() } || metadata.mode() & 0o022 != 0 {
        return Err(io::Error::other("another user could change it"));
    }
    let path = directory.join(file);
    if !fs::read(&path).is_ok_and(|present| present == bytes) {
        remove_unused(directory);
        // Renamed into place, so that a run beside this one never loads half a file.
        let mut new = NamedTempFile::new_in(directory)?;
        new.write_all(bytes)?;
        new.persist(&path)?;
    }
    let library = File::open(&path)?;
    _ = library.set_modified(SystemTime::now());
    // SAFETY: the mapping is dropped unread; it only shows that the dynamic linker can make one.
    unsafe { memmap2::MmapOptions::new().map_exec(&library) }
        .map_err(|error| io::Error::other(format!("it may hold no executable code ({error})")))?;
    Ok(path)
}

fn remove_unused(directory: &Path) {
    for entry in fs::read_dir(directory).into_iter().flatten().flatten() {
        let age = entry.metadata().and_then(|metadata| metadata.modified()).map(|time| time.elapsed());
        if matches!(age, Ok(Ok(age)) if age > KEEP_UNUSED) {
            _ = fs::remove_file(entry.path());
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_damaged_copy_is_replaced_and_an_unused_one_removed() {
        let directory = private_directory(&env::temp_dir()).unwrap();
        let [old, recent] = ["old.so", "recent.so"].map(|file| place(directory.path(), file, b"x").unwrap());
        File::open(&old).unwrap().set_modified(SystemTime::now() - 2 * KEEP_UNUSED).unwrap();
        fs::write(directory.path().join("a.so"), "cod").unwrap();
        let path = place(directory.path(), "a.so", b"code").unwrap();
        assert_eq!(fs::read(path).unwrap(), b"code");
        assert_eq!((old.exists(), recent.exists()), (false, true));
    }

    #[test]
    fn a_directory_that_others_can_write_to_is_refused() {
        let directory = tempfile::tempdir().unwrap();
        fs::set_permissions(directory.path(), Permissions::from_mode(0o777)).unwrap();
        let error = place(directory.path(), "a.so", b"code").unwrap_err();
        assert_eq!(error.to_string(), "another user could change it");
    }
}
