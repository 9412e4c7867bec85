//! What is kept of a GPU's results, and how ours are compared with them.
//!
//! `results.txt` has a line for each probe: its name, and then the CRC-32 of its results, or for an
//! approximate one `@` and where in `values.bin` they start.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::{fs, io};

use crate::Probe;
use crate::operands::columns;

#[derive(Default)]
pub struct Goldens {
    results: BTreeMap<String, String>,
    values: Vec<u8>,
}

fn file(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("goldens").join(name)
}

fn numbers(bytes: &[u8], size: usize) -> impl Iterator<Item = u64> {
    bytes.chunks(size).map(|number| number.iter().rfold(0, |bits, &byte| bits << 8 | u64::from(byte)))
}

fn checksum(results: &[u8]) -> String {
    format!("{:08x}", crc32fast::hash(results))
}

impl Goldens {
    pub fn read() -> io::Result<Self> {
        let text = fs::read_to_string(file("results.txt"))?;
        let entries =
            text.lines().filter(|line| !line.starts_with('#')).filter_map(|line| line.split_once(' '));
        let results = entries.map(|(name, result)| (name.into(), result.into())).collect();
        Ok(Self { results, values: fs::read(file("values.bin"))? })
    }

    pub fn write(&self, device: &str) -> io::Result<()> {
        let mut text = format!("# Taken from an {device}; see docs/ptx-arithmetic.md.\n");
        text.extend(self.results.iter().map(|(name, result)| format!("{name} {result}\n")));
        fs::write(file("results.txt"), text)?;
        fs::write(file("values.bin"), &self.values)
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.results.keys().map(String::as_str)
    }

    pub fn add(&mut self, probe: &Probe, results: &[u8]) {
        let mut kept = checksum(results);
        if let Some(tolerance) = probe.tolerance {
            kept = format!("@{}", self.values.len());
            self.values.extend(results.chunks(8).flat_map(|number| &number[..tolerance.bytes()]));
        }
        self.results.insert(probe.name.clone(), kept);
    }

    /// What is wrong with our results, if anything.
    pub fn judge(&self, probe: &Probe, ours: &[u8]) -> Option<String> {
        let kept = self.results.get(&probe.name).map_or("", String::as_str);
        let start = kept.strip_prefix('@').and_then(|start| start.parse().ok());
        match (probe.tolerance, start.and_then(|start: usize| self.values.get(start..))) {
            (Some(tolerance), Some(values)) if values.len() >= probe.cases * tolerance.bytes() => {
                probe.differences(ours, numbers(values, tolerance.bytes()))
            }
            _ => (kept != checksum(ours)).then(|| format!("{}: the results differ", probe.name)),
        }
    }
}

impl Probe {
    /// What is wrong with our results, if anything, given all of the GPU's.
    pub fn judge(&self, ours: &[u8], theirs: &[u8]) -> Option<String> {
        (ours != theirs).then(|| self.differences(ours, numbers(theirs, 8)))?
    }

    fn differences(&self, ours: &[u8], theirs: impl Iterator<Item = u64>) -> Option<String> {
        let is_right =
            |ours, theirs| self.tolerance.map_or(ours == theirs, |limit| limit.allows(ours, theirs));
        let pairs = numbers(ours, 8).zip(theirs).enumerate();
        let wrong: Vec<_> = pairs.filter(|&(_, (ours, theirs))| !is_right(ours, theirs)).collect();
        let &(index, (ours, theirs)) = wrong.first()?;
        let (result, case) = (index / self.cases, index % self.cases);
        let operands: Vec<_> = columns(&self.inputs, self.cases).iter().map(|column| column[case]).collect();
        Some(format!(
            "{}: {} differ; in case {case}, {operands:x?}, result {result} is {ours:x} and the GPU's {theirs:x}",
            self.name,
            wrong.len()
        ))
    }
}
