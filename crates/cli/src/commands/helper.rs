//! `warptape helper`

use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::path::{self, PathBuf};
use std::{env, fs};

use crate::recording::draft;
use crate::status::{Failure, Status};
use crate::terminal;

#[derive(clap::Args)]
pub struct Helper {
    /// The directory to write warptape_helper.h and libwarptape_helper.so to [default:
    /// ~/.local/share/warptape/helper]
    #[arg(short, long, value_name = "DIRECTORY")]
    output: Option<PathBuf>,
    /// Print only the flags for compiling
    #[arg(long)]
    cflags: bool,
    /// Print only the flags for linking
    #[arg(long)]
    libs: bool,
}

impl Helper {
    pub fn execute(self) -> Result<Status, Failure> {
        // Not the cache: programs go on loading the library from here.
        let absolute = |variable| env::var_os(variable).map(PathBuf::from).filter(|path| path.is_absolute());
        let data = absolute("XDG_DATA_HOME").or_else(|| Some(absolute("HOME")?.join(".local/share")));
        let directory = self.output.or(data.map(|data| data.join("warptape/helper")));
        let directory =
            directory.ok_or_else(|| Failure::usage("HOME is not set; name a directory with -o"))?;
        let made = fs::create_dir_all(&directory).and_then(|()| path::absolute(&directory));
        let directory = made.map_err(|error| Failure::file("write", &directory, error))?;
        for (name, bytes) in warptape_embedded::helper().map_err(Failure::incomplete)? {
            let path = directory.join(name);
            // An unchanged header keeps its time, so that nothing is compiled again.
            if !fs::read(&path).is_ok_and(|present| present == bytes) {
                let (mut new, target) = draft(&path)?;
                let written = new
                    .write_all(bytes)
                    .and_then(|()| new.as_file().set_permissions(fs::Permissions::from_mode(0o644)));
                let kept = written.and_then(|()| new.persist(target).map_err(|failed| failed.error));
                kept.map_err(|error| Failure::file("write", &path, error))?;
            }
        }
        let is_plain = |c: char| c.is_alphanumeric() || "/._+-@=".contains(c);
        let Some(directory) = directory.to_str().filter(|name| name.chars().all(is_plain)) else {
            let shown = directory.display();
            return Err(Failure::usage(format!(
                "the files are in {shown}, which cannot stand in flags unquoted; name another directory with -o"
            )));
        };
        let compiling = (self.cflags || !self.libs).then(|| format!("-I{directory}"));
        // nvcc knows -Xlinker, and not -Wl.
        let linking = (self.libs || !self.cflags)
            .then(|| format!("-L{directory} -Xlinker -rpath={directory} -lwarptape_helper"));
        let flags: Vec<_> = compiling.into_iter().chain(linking).collect();
        terminal::print(&(flags.join(" ") + "\n")).map(|()| Status::Clean)
    }
}
