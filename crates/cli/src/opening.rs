//! The command that a finding prints, which opens it in the debugger.

use std::path::Path;

use warptape_report::Report;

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
