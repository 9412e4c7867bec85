//! The checks, by the names that `--checks` takes.

use std::fmt;
use std::str::FromStr;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Check {
    Memory,
    Race,
    Barrier,
    Uninit,
    Api,
    Nan,
    Overflow,
    Order,
}

const NAMES: [(Check, &str); 8] = [
    (Check::Memory, "memory"),
    (Check::Race, "race"),
    (Check::Barrier, "barrier"),
    (Check::Uninit, "uninit"),
    (Check::Api, "api"),
    (Check::Nan, "nan"),
    (Check::Overflow, "overflow"),
    (Check::Order, "order"),
];

/// A set of checks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Checks(u8);

impl Checks {
    pub const NONE: Self = Self(0);
    pub const DEFAULT: Self = Self::NONE
        .with(Check::Memory)
        .with(Check::Race)
        .with(Check::Barrier)
        .with(Check::Uninit)
        .with(Check::Api);
    pub const ALL: Self = Self::DEFAULT.with(Check::Nan).with(Check::Overflow).with(Check::Order);

    pub const fn with(self, check: Check) -> Self {
        Self(self.0 | 1 << check as u8)
    }

    pub fn has(self, check: Check) -> bool {
        self.with(check) == self
    }
}

impl FromStr for Checks {
    type Err = String;

    fn from_str(list: &str) -> Result<Self, String> {
        list.split(',').map(str::trim).try_fold(Self::NONE, |checks, word| {
            let more = match word.to_ascii_lowercase().as_str() {
                "none" => Self::NONE,
                "default" => Self::DEFAULT,
                "all" => Self::ALL,
                name => match NAMES.iter().find(|known| known.1 == name) {
                    Some(&(check, _)) => Self::NONE.with(check),
                    None => {
                        return Err(format!(
                            "no check is called {word:?}; there are default, all, none and {}",
                            Self::ALL
                        ));
                    }
                },
            };
            Ok(Self(checks.0 | more.0))
        })
    }
}

impl fmt::Display for Checks {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let names: Vec<_> =
            NAMES.iter().filter(|(check, _)| self.has(*check)).map(|(_, name)| *name).collect();
        f.write_str(&if names.is_empty() { "none".to_owned() } else { names.join(",") })
    }
}
