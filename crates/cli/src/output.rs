//! A file that a command makes from a tape. An earlier file of its name stays until the new one is whole.

use std::fs::OpenOptions;
use std::io::{self, BufWriter, Write};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;

use crate::recording::draft;
use crate::status::Failure;
use crate::tapes::TapeFile;

pub struct Output<'a> {
    path: &'a Path,
    /// None for a pipe or a device, such as `/dev/stdout`.
    draft: Option<(NamedTempFile, PathBuf)>,
}

impl TapeFile {
    /// Fails if `path` is this file under any name.
    pub fn protect(&self, path: &Path) -> Result<(), Failure> {
        let identity = |path: &Path| path.metadata().ok().map(|status| (status.dev(), status.ino()));
        match identity(path) {
            own @ Some(_) if own == identity(&self.path) => {
                Err(Failure::file("write", path, "it is the tape that is being read"))
            }
            _ => Ok(()),
        }
    }

    /// Call it before long work, so that a wrong path costs none.
    pub fn output<'a>(&self, path: &'a Path) -> Result<Output<'a>, Failure> {
        self.protect(path)?;
        let is_stream = path.metadata().is_ok_and(|it| !it.is_file() && !it.is_dir());
        Ok(Output { path, draft: (!is_stream).then(|| draft(path)).transpose()? })
    }
}

impl Output<'_> {
    pub fn write(self, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<(), Failure> {
        let attempt = || {
            let mut out = BufWriter::new(match &self.draft {
                Some((draft, _)) => draft.reopen()?,
                None => OpenOptions::new().write(true).open(self.path)?,
            });
            write(&mut out)?;
            out.flush()?;
            self.draft
                .map_or(Ok(()), |(draft, target)| draft.persist(target).map(drop).map_err(|it| it.error))
        };
        attempt().map_err(|error| Failure::file("write", self.path, error))
    }
}
