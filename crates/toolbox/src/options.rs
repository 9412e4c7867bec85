//! A tool's options. Asking for one declares it, and any that was given and never asked for is an error.

use std::fmt::{self, Display};
use std::path::PathBuf;

use warptape_tools::Result;

/// The type of an option.
pub trait Typed: Display + Sized {
    /// Completes "it takes ...".
    const WHAT: &str;

    fn read(text: &str) -> Option<Self>;
}

macro_rules! typed {
    ($($ty:ty, $what:literal, $read:expr;)*) => {$(
        impl Typed for $ty {
            const WHAT: &str = $what;

            fn read(text: &str) -> Option<Self> {
                let read: fn(&str) -> Option<Self> = $read;
                read(text)
            }
        }
    )*};
}

typed! {
    i64, "a whole number", |text| text.parse().ok();
    u64, "a whole number from 0 up", |text| text.parse().ok();
    f64, "a number", |text| text.parse().ok().filter(|number: &f64| number.is_finite());
    String, "any text", |text| Some(text.to_owned());
    bool, "true or false", |text| match &*text.to_ascii_lowercase() {
        "true" | "yes" | "on" | "1" => Some(true),
        "false" | "no" | "off" | "0" => Some(false),
        _ => None,
    };
    Bytes, "a number of bytes, such as 512, 64K or 4M", |text| {
        let (digits, unit) = text.split_at(text.find(|c: char| !c.is_ascii_digit()).unwrap_or(text.len()));
        let unit = unit.trim().to_ascii_uppercase();
        let unit = unit.strip_suffix("IB").or(unit.strip_suffix('B')).unwrap_or(&unit);
        let power = UNITS.iter().position(|&known| known == unit)?;
        digits.parse::<u64>().ok()?.checked_mul(1 << (10 * power)).map(Bytes)
    };
}

const UNITS: [&str; 4] = ["", "K", "M", "G"];

pub struct Bytes(pub u64);

impl Display for Bytes {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let power = (self.0.trailing_zeros() as usize / 10).min(UNITS.len() - 1);
        write!(f, "{}{}", self.0 >> (10 * power), UNITS[power])
    }
}

pub struct Options {
    given: Vec<(String, String)>,
    directory: PathBuf,
    /// The name, the default and the help.
    declared: Vec<[String; 3]>,
}

impl Options {
    pub fn new(given: Vec<(String, String)>, directory: PathBuf) -> Self {
        Self { given, directory, declared: Vec::new() }
    }

    /// The last value that was given counts.
    pub fn get<T: Typed>(&mut self, name: &str, default: T, help: &str) -> Result<T> {
        self.declared.push([name.to_owned(), default.to_string(), help.to_owned()]);
        match self.given.iter().rfind(|(key, _)| key.eq_ignore_ascii_case(name)) {
            Some((_, text)) => {
                Ok(T::read(text).ok_or_else(|| format!("`{name}` takes {}, not `{text}`", T::WHAT))?)
            }
            None => Ok(default),
        }
    }

    /// Nothing if it is empty.
    pub fn path(&mut self, name: &str, default: &str, help: &str) -> Result<Option<PathBuf>> {
        let text = self.get(name, default.to_owned(), help)?;
        Ok((!text.is_empty()).then(|| self.directory.join(text).components().collect()))
    }

    pub fn check_all_used(&self) -> Result {
        let names: Vec<_> = self.declared.iter().map(|option| &option[0][..]).collect();
        match self.given.iter().find(|(key, _)| !names.iter().any(|name| name.eq_ignore_ascii_case(key))) {
            None => Ok(()),
            Some((key, _)) if names.is_empty() => {
                Err(format!("it has no option `{key}`, and no others").into())
            }
            Some((key, _)) => Err(format!("it has no option `{key}`, only {}", names.join(", ")).into()),
        }
    }

    pub fn describe(&self) -> String {
        let line = |[name, default, help]: &[String; 3]| {
            format!("{:14}{:<15} {help}\n", "", format!("{name}={default}"))
        };
        self.declared.iter().map(line).collect()
    }
}
