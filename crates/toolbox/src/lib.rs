//! Turns what follows `--tool` into a tool: one that ships, or a shared library.
//!
//! Both kinds are written against the public API of `warptape-tools` alone, which is why they are in a crate apart.

mod c;
mod options;
mod shipped;

use std::path::{Path, PathBuf};
use std::str::FromStr;

pub use c::header;
use serde::{Deserialize, Serialize};
use warptape_tools::{Error, Result, Tool};

use crate::options::Options;
use crate::shipped::SHIPPED;

/// The section of the relay's settings that lists the [`Spec`]s of a run.
pub const SECTION: &str = "tools";
/// The extension of the files in the relay's directory that processes leave their results in. One is empty while its
/// process has results that it has not written.
pub const RESULTS: &str = "tool-results";

/// `NAME_OR_PATH[:KEY=VALUE,...]`
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Spec {
    name: String,
    options: Vec<(String, String)>,
    /// What paths are relative to, since a program may change its own.
    directory: PathBuf,
}

impl FromStr for Spec {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let text = text.trim();
        // A path may have colons of its own.
        let mut cuts = text.match_indices(':').map(|(at, _)| at).chain([text.len()]);
        let first = cuts.clone().next().unwrap_or(0);
        let (name, options) =
            text.split_at(cuts.find(|&at| Path::new(&text[..at]).is_file()).unwrap_or(first));
        let option = |pair: &str| match pair.split_once('=') {
            Some((key, value)) => Ok((key.trim().to_owned(), value.trim().to_owned())),
            None => Err(format!("`{pair}` is no option for the tool `{name}`: write KEY=VALUE")),
        };
        let pairs = options.get(1..).unwrap_or_default().split(',').filter(|pair| !pair.trim().is_empty());
        let options = pairs.map(option).collect::<std::result::Result<_, _>>()?;
        Ok(Self {
            name: name.trim().to_owned(),
            options,
            directory: std::env::current_dir().unwrap_or_default(),
        })
    }
}

impl Spec {
    /// Whether it asks for the list of tools.
    pub fn is_list(&self) -> bool {
        self.name.eq_ignore_ascii_case("list")
    }

    /// A library's entry point is called each time.
    pub fn load(&self) -> Result<Tool> {
        Ok(self.open()?.0)
    }

    /// What the tool does, and its options.
    pub fn describe(&self) -> Result<String> {
        let (_, about, options) = self.open()?;
        Ok(format!("{:<11} {about}\n{}", self.name, options.describe()))
    }

    fn open(&self) -> Result<(Tool, String, Options)> {
        let mut options = Options::new(self.options.clone(), self.directory.clone());
        let (name, path) = (&self.name, self.directory.join(&self.name));
        let made = match SHIPPED.iter().find(|tool| tool.0.eq_ignore_ascii_case(name)) {
            Some((_, about, make)) => make(&mut options).map(|tool| (tool, (*about).to_owned())),
            None if name.ends_with(".py") => Err("a tool in Python is passed to `replay` in Python".into()),
            None if name.contains(['/', '.']) || path.is_file() => c::load(&path, &mut options),
            None => {
                let names: Vec<_> = SHIPPED.iter().map(|tool| tool.0).collect();
                return Err(format!(
                    "there is no tool `{name}`; give a library's path, or one of {}",
                    names.join(", ")
                )
                .into());
            }
        };
        let (tool, about) = made
            .and_then(|made| options.check_all_used().map(|()| made))
            .map_err(|cause| format!("cannot load the tool `{name}`: {cause}"))?;
        Ok((tool, about, options))
    }
}

/// Loads a shipped tool or a library, from what would follow `--tool`: `icount`, `cache:size=64K` or `./mine.so`.
pub fn load(spec: &str) -> Result<Tool> {
    spec.parse::<Spec>()?.load()
}

/// The shipped tools.
pub fn shipped() -> impl Iterator<Item = Spec> {
    SHIPPED.iter().map(|tool| Spec {
        name: tool.0.to_owned(),
        options: Vec::new(),
        directory: PathBuf::new(),
    })
}
