//! Writes coverage as an lcov tracefile, which names real files.
//!
//! Source that a program passed as a string has no name. If a file nearby holds that very text, alone or within a
//! host program, its lines are used. Otherwise the text is saved beside the tracefile.

use std::collections::{BTreeMap, VecDeque};
use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::{fs, io};

use warptape_tools::Report;

use super::coverage::{LANES, branches};

/// The search ends after this many entries of directories, and passes over larger files.
const MAX_ENTRIES: usize = 50_000;
const MAX_FILE_BYTES: u64 = 4 << 20;
const EXTENSIONS: [&str; 14] =
    ["cl", "clh", "ocl", "cu", "cuh", "ptx", "c", "cc", "cpp", "cxx", "h", "hpp", "py", "rs"];
const SKIPPED: [&str; 3] = ["target", "node_modules", "site-packages"];

#[derive(Default)]
struct Record {
    lines: BTreeMap<u32, u64>,
    /// By line and column.
    branches: BTreeMap<(u32, u32), [u64; 2]>,
}

/// A file, and the number of its lines that come before a source.
type Home = (PathBuf, u32);

pub fn write(reports: &[Report], file: &Path, sources: Option<&Path>) -> io::Result<()> {
    let mut saved = file.as_os_str().to_owned();
    saved.push(".sources");
    let mut homes = BTreeMap::<(&str, Option<&str>), Option<Home>>::new();
    for report in reports {
        for name in report.lines.keys() {
            let text = report.sources.get(name).map(String::as_str);
            let path: PathBuf = sources.unwrap_or(Path::new("")).join(name).components().collect();
            let is_named = !name.contains(char::is_control) && (text.is_none() || path.is_file());
            homes.insert((name, text), is_named.then_some((path, 0)));
        }
    }
    for path in sources.into_iter().flat_map(|root| candidates(root, Path::new(&saved))) {
        if homes.values().all(Option::is_some) {
            break;
        }
        let Ok(contents) = fs::read_to_string(&path).map(|contents| plain(&contents)) else { continue };
        for ((_, text), home) in homes.iter_mut().filter(|(_, home)| home.is_none()) {
            *home = text
                .and_then(|text| lines_before(&plain(text), &contents))
                .map(|lines| (path.clone(), lines));
        }
    }
    for (number, ((_, text), home)) in homes.iter_mut().filter(|(_, home)| home.is_none()).enumerate() {
        let extension = if text.is_some_and(|text| text.contains(".target sm_")) { "ptx" } else { "cl" };
        let path = Path::new(&saved).join(format!("{}.{extension}", number + 1));
        fs::create_dir_all(&saved).and_then(|()| fs::write(&path, text.unwrap_or_default()))?;
        *home = Some((path, 0));
    }

    let mut records = BTreeMap::<&Path, Record>::new();
    for report in reports {
        let home = |name: &str| {
            homes.iter().find(|it| *it.0 == (name, report.sources.get(name).map(String::as_str)))?.1.as_ref()
        };
        for (rows, (path, before)) in report.lines.iter().filter_map(|(name, rows)| Some((rows, home(name)?)))
        {
            let lines = &mut records.entry(path).or_default().lines;
            rows.iter().for_each(|(line, row)| {
                *lines.entry(line.saturating_add(*before)).or_default() += row[LANES]
            });
        }
        for branch in branches(report)? {
            let Some((path, before)) = home(&branch.file) else { continue };
            let place = (branch.line.saturating_add(*before), branch.column);
            let sums = records.entry(path).or_default().branches.entry(place).or_default();
            *sums = [sums[0] + branch.lanes[0], sums[1] + branch.lanes[1]];
        }
    }
    fs::write(file, records.iter().map(|(path, record)| record.text(path)).collect::<String>())
}

impl Record {
    fn text(&self, path: &Path) -> String {
        let mut text = format!("TN:\nSF:{}\n", path.display());
        for (number, ((line, _), lanes)) in self.branches.iter().enumerate() {
            for (way, taken) in lanes.iter().enumerate() {
                let taken = if *lanes == [0; 2] { "-".to_owned() } else { taken.to_string() };
                _ = writeln!(text, "BRDA:{line},{number},{way},{taken}");
            }
        }
        let taken = self.branches.values().flatten().filter(|&&lanes| lanes > 0).count();
        _ = writeln!(text, "BRF:{}\nBRH:{taken}", 2 * self.branches.len());
        self.lines.iter().for_each(|(line, lanes)| _ = writeln!(text, "DA:{line},{lanes}"));
        let hit = self.lines.values().filter(|&&lanes| lanes > 0).count();
        text + &format!("LF:{}\nLH:{hit}\nend_of_record\n", self.lines.len())
    }
}

fn plain(text: &str) -> String {
    text.trim_start_matches('\u{feff}').replace("\r\n", "\n")
}

fn lines_before(text: &str, contents: &str) -> Option<u32> {
    // PyOpenCL appends a line of its own, to defeat the driver's cache.
    let text = text.split("\n\n__constant int pyopencl_defeat_cache_").next()?.trim_end();
    let at = contents.find(text).filter(|_| !text.is_empty())?;
    Some(contents[..at].matches('\n').count() as u32)
}

/// The files that may hold kernels, nearest first.
fn candidates(root: &Path, saved: &Path) -> Vec<PathBuf> {
    let (mut open, mut files, mut room) = (VecDeque::from([root.to_owned()]), Vec::new(), MAX_ENTRIES);
    while let Some(directory) = open.pop_front() {
        let mut entries: Vec<_> =
            fs::read_dir(directory).into_iter().flatten().flatten().take(room).collect();
        room -= entries.len();
        entries.sort_by_key(fs::DirEntry::file_name);
        for entry in entries {
            let (path, name) = (entry.path(), entry.file_name().to_string_lossy().into_owned());
            let is_source = path
                .extension()
                .is_some_and(|end| EXTENSIONS.iter().any(|known| end.eq_ignore_ascii_case(known)));
            match entry.metadata() {
                _ if name.starts_with('.') || name.contains(char::is_control) || path == saved => {}
                Ok(about) if about.is_dir() && !SKIPPED.contains(&&*name) => open.push_back(path),
                Ok(about) if about.is_file() && is_source && about.len() <= MAX_FILE_BYTES => {
                    files.push(path)
                }
                _ => {}
            }
        }
    }
    files
}
