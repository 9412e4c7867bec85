//! Keeps clang's output on disk, named by a hash of all that went into it.
//!
//! The cache only saves time. An entry that is missing, cut or changed is a miss, and a directory that
//! cannot be made, written or trusted is not used.

use std::fs::{self, DirBuilder, File};
use std::io::{self, Write};
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use serde::Serialize;

pub type Key = blake3::Hash;

/// Past this size, the entries that were used longest ago go, until three quarters of it are left.
const MAX_BYTES: u64 = 256 << 20;

pub fn key(input: &impl Serialize) -> Key {
    let mut hasher = blake3::Hasher::new_derive_key(concat!("warptape opencl-c ", env!("CARGO_PKG_VERSION")));
    hasher.update(&postcard::to_stdvec(input).expect("plain data serialises")).finalize()
}

pub fn load(key: &Key) -> Option<(String, String)> {
    let path = directory()?.join(key.to_hex().as_str());
    let entry = fs::read(&path).ok()?;
    let (checksum, body) = entry.split_first_chunk()?;
    if blake3::keyed_hash(key.as_bytes(), body) != *checksum as [u8; 32] {
        return None;
    }
    let _ = File::open(&path).and_then(|file| file.set_modified(SystemTime::now()));
    postcard::from_bytes(body).ok()
}

pub fn store(key: &Key, output: &(String, String)) {
    let (Some(directory), Ok(body)) = (directory(), postcard::to_stdvec(output)) else { return };
    let write = || -> io::Result<()> {
        let mut file = tempfile::NamedTempFile::new_in(&directory)?;
        file.write_all(blake3::keyed_hash(key.as_bytes(), &body).as_bytes())?;
        file.write_all(&body)?;
        file.persist(directory.join(key.to_hex().as_str()))?;
        prune(&directory, MAX_BYTES)
    };
    let _ = write();
}

fn directory() -> Option<PathBuf> {
    let absolute = |name| std::env::var_os(name).map(PathBuf::from).filter(|path| path.is_absolute());
    let base = absolute("XDG_CACHE_HOME").or_else(|| Some(absolute("HOME")?.join(".cache")))?;
    let directory = base.join("warptape/opencl-c");
    DirBuilder::new().recursive(true).mode(0o700).create(&directory).ok()?;
    let found = fs::metadata(&directory).ok()?;
    // SAFETY: `geteuid` takes nothing and cannot fail.
    let user = unsafe { libc::geteuid() };
    (found.uid() == user && found.mode() & 0o077 == 0).then_some(directory)
}

fn prune(directory: &Path, limit: u64) -> io::Result<()> {
    let describe = |entry: io::Result<fs::DirEntry>| {
        let entry = entry.ok()?;
        let file = entry.metadata().ok()?;
        Some((file.modified().ok()?, file.len(), entry.path()))
    };
    let mut entries: Vec<_> = fs::read_dir(directory)?.filter_map(describe).collect();
    let mut total: u64 = entries.iter().map(|(_, size, _)| size).sum();
    if total > limit {
        entries.sort();
        for (_, size, path) in entries {
            if total <= limit / 4 * 3 {
                break;
            }
            // Another process may be pruning too.
            let _ = fs::remove_file(path);
            total -= size;
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    #[test]
    fn pruning_drops_the_oldest_entries() {
        let directory = tempfile::tempdir().unwrap();
        for age in 0..10 {
            let mut file = File::create(directory.path().join(age.to_string())).unwrap();
            file.write_all(&[0; 100]).unwrap();
            file.set_modified(SystemTime::UNIX_EPOCH + Duration::from_secs(100 - age)).unwrap();
        }
        prune(directory.path(), 400).unwrap();
        let left: Vec<_> = (0..10).filter(|age| directory.path().join(age.to_string()).exists()).collect();
        assert_eq!(left, [0, 1, 2]);
    }
}
