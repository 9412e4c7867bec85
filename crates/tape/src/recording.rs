//! What the `warptape` command tells the recorder inside a program. None of it is stored on a tape.

use std::ops::RangeInclusive;
use std::path::PathBuf;
use std::str::FromStr;

use serde::{Deserialize, Serialize};
use warptape_calls::Hooks;

/// The name of the relay's section that holds a [`Config`].
pub const SECTION: &str = "recorder";

/// The name of the relay's section that holds how many bytes of faulty launches a process may save.
pub const SAVE_SECTION: &str = "saving";

/// In the relay's directory: a faulty launch, as a tape of its own.
pub fn saved_launch(number: u64) -> String {
    format!("launch-{number}.tape")
}

/// In the relay's directory: the page that a tape's writers share.
pub const CONTROL_FILE: &str = "tape-control";

/// In the relay's directory: the running numbers that the processes of a run share.
pub const COUNTERS_FILE: &str = "recorder-counters";

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Config {
    /// Without a tape, the stream goes to the recorder's live consumers alone.
    pub tape: Option<Target>,
    /// The platform is warptape's virtual device.
    pub emulated: bool,
    pub hooks: Hooks,
    pub calls_only: bool,
    /// A launch keeps its memory if this regular expression is found in its kernel's name, and its number is
    /// among these.
    pub kernel: Option<String>,
    pub launches: Option<Ranges>,
}

/// A tape starts under another name, and the first process to create a context moves it into place. So a run that
/// fails to start destroys no earlier tape, and one that is killed leaves its tape where it was asked for.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Target {
    /// Absolute paths, as bytes, because they need not be text.
    pub draft: std::ffi::OsString,
    pub path: std::ffi::OsString,
}

impl Target {
    pub fn paths(&self) -> Vec<PathBuf> {
        vec![self.draft.clone().into(), self.path.clone().into()]
    }
}

/// Numbers from 1, written as `3,10-20,100-`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Ranges(Vec<RangeInclusive<u64>>);

impl Ranges {
    pub fn contains(&self, number: u64) -> bool {
        self.0.iter().any(|range| range.contains(&number))
    }
}

impl FromStr for Ranges {
    type Err = String;

    fn from_str(list: &str) -> Result<Self, String> {
        let range = |word: &str| {
            let number = |text: &str| text.trim().parse().ok().filter(|&number| number > 0);
            let (first, last) = word.split_once('-').unwrap_or((word, word));
            let last = if last.trim().is_empty() { Some(u64::MAX) } else { number(last) };
            match (number(first), last) {
                (Some(first), Some(last)) if first <= last => Ok(first..=last),
                (Some(_), Some(_)) => Err(format!("the range {word:?} runs backwards")),
                _ => Err(format!("{word:?} is neither a number from 1 up nor a range such as 10-20")),
            }
        };
        list.split(',').map(range).collect::<Result<_, _>>().map(Self)
    }
}
