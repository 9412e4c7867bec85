//! The command that a finding prints, which opens it in the debugger.

use std::collections::BTreeSet;
use std::fs::{self, DirBuilder, File};
use std::io;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use tempfile::NamedTempFile;
use warptape_report::Report;
use warptape_tape::Tape;
use warptape_tape::recording::saved_launch;

use crate::terminal;

/// Saved launches are removed when a newer one finds them older than this, or beyond this size in all.
const MAX_AGE: Duration = Duration::from_secs(7 * 24 * 3600);
const MAX_SHELF_BYTES: u64 = 1 << 30;

/// A path as one word of a shell's, and not one that looks like an option.
pub fn quoted(path: &Path) -> String {
    let text =
        if path.to_string_lossy().starts_with('-') { Path::new(".").join(path) } else { path.to_owned() };
    let text = text.to_string_lossy();
    let is_plain = text.chars().all(|letter| letter.is_alphanumeric() || "_-./+,:@%".contains(letter));
    if is_plain { text.into_owned() } else { format!("'{}'", text.replace('\'', r"'\''")) }
}

/// For a report on the launches of a tape.
pub fn offer_debugger(report: &mut Report, tape: &Path, options: &str) {
    let launches: Vec<_> = report.findings().iter().filter_map(|finding| finding.launch).collect();
    for launch in launches {
        report
            .debug_commands
            .insert(launch, format!("warptape debug {} --launch {launch}{options}", quoted(tape)));
    }
}

/// For a report on a run whose processes have saved launches in `directory`. They are moved to the user's cache.
pub fn offer_saved(report: &mut Report, directory: &Path, options: &str) {
    let findings = report.findings().into_iter().filter(|finding| finding.work_item.is_some());
    let launches: BTreeSet<_> = findings.filter_map(|finding| finding.launch).collect();
    let mut missing = Vec::new();
    for &launch in &launches {
        match shelve(&directory.join(saved_launch(launch))) {
            Some(tape) => {
                _ = report.debug_commands.insert(launch, format!("warptape debug {}{options}", quoted(&tape)))
            }
            None => missing.push(launch),
        }
    }
    if let Some(first) = missing.first() {
        let others = if missing.len() > 1 { " and later ones were" } else { " was" };
        terminal::say(&format!(
            "launch {first}{others} not saved for the debugger; see --record and --save-limit"
        ));
    }
}

/// Its name comes from its contents, so a command that was printed never opens another launch.
fn shelve(saved: &Path) -> Option<PathBuf> {
    let name = format!("{}.tape", &Tape::open(saved).ok()?.fingerprint().ok()?[..12]);
    let shelf = warptape_embedded::cache_directory()?.join("launches");
    DirBuilder::new().recursive(true).mode(0o700).create(&shelf).ok()?;
    let mut draft = NamedTempFile::new_in(&shelf).ok()?;
    io::copy(&mut File::open(saved).ok()?, &mut draft).ok()?;
    draft.persist(shelf.join(&name)).ok()?;

    let status = |entry: fs::DirEntry| {
        entry.metadata().ok().and_then(|it| Some((it.modified().ok()?, it.len(), entry.path())))
    };
    let mut tapes: Vec<_> = fs::read_dir(&shelf).ok()?.flatten().filter_map(status).collect();
    tapes.sort_by(|a, b| b.cmp(a));
    let mut total = 0;
    for (time, bytes, path) in tapes {
        total += bytes;
        if !path.ends_with(&name)
            && (total > MAX_SHELF_BYTES || time.elapsed().is_ok_and(|age| age > MAX_AGE))
        {
            _ = fs::remove_file(path);
        }
    }
    Some(shelf.join(name))
}
