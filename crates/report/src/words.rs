//! Spells numbers, kinds and users' text.

use warptape_findings::{Finding, Kind};

/// Text that is safe on a terminal and stays on one line: control characters, and those that reorder what
/// follows them, are spelled out.
pub fn escape(text: &str) -> String {
    let mut safe = String::with_capacity(text.len());
    for c in text.chars() {
        if c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}') {
            safe.extend(c.escape_default());
        } else {
            safe.push(c);
        }
    }
    safe
}

/// JSON lets through some of the characters that terminals act on.
pub fn escape_json(json: String) -> String {
    let is_risky = |c| matches!(c, '\u{7f}'..='\u{9f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    if json.is_ascii() && !json.as_bytes().contains(&0x7f) {
        return json;
    }
    let mut text = String::with_capacity(json.len());
    for c in json.chars() {
        if is_risky(c) { text += &format!("\\u{:04x}", u32::from(c)) } else { text.push(c) }
    }
    text
}

/// A program's source without the line that PyOpenCL appends, which is another in each run.
pub fn as_written(source: &str) -> &str {
    source.split("\n\n__constant int pyopencl_defeat_cache_").next().unwrap_or(source)
}

/// `4,096`
pub fn thousands(number: u64) -> String {
    match number {
        0..1000 => number.to_string(),
        _ => format!("{},{:03}", thousands(number / 1000), number % 1000),
    }
}

/// `1 error`, `4,096 launches`
pub fn counted(number: u64, noun: &str) -> String {
    let ending = match number {
        1 => "",
        _ if noun.ends_with("ch") || noun.ends_with('s') => "es",
        _ => "s",
    };
    format!("{} {noun}{ending}", thousands(number))
}

/// `1.5 KiB`
pub fn size(bytes: u64) -> String {
    match bytes.checked_ilog(1024) {
        Some(power @ 1..=4) => {
            let unit = &"KMGT"[power as usize - 1..][..1];
            format!("{:.1} {unit}iB", bytes as f64 / 1024f64.powi(power as i32))
        }
        _ => counted(bytes, "byte"),
    }
}

/// `3`, or `(3, 0)` in more dimensions.
pub fn id(id: &[u64]) -> String {
    let list = id.iter().map(u64::to_string).collect::<Vec<_>>().join(", ");
    if id.len() == 1 { list } else { format!("({list})") }
}

/// As JSON spells it.
pub fn kind_name(kind: Kind) -> String {
    serde_json::json!(kind).as_str().unwrap_or_default().to_owned()
}

/// `race@7:31`, which names a finding within its launch whatever else is found or suppressed.
pub fn handle(finding: &Finding) -> String {
    let place = finding.location.as_ref().map(|at| match at.column {
        0 => format!("@{}", at.line),
        column => format!("@{}:{column}", at.line),
    });
    kind_name(finding.kind) + &place.unwrap_or_default()
}

/// ``in launch 3 of `reduce` ``, or as much of that as is known.
pub fn occasion(launch: Option<u64>, kernel: Option<&str>) -> Option<String> {
    match (launch, kernel) {
        (Some(launch), Some(kernel)) => Some(format!("in launch {launch} of `{kernel}`")),
        (Some(launch), None) => Some(format!("in launch {launch}")),
        (None, Some(kernel)) => Some(format!("in `{kernel}`")),
        (None, None) => None,
    }
}

/// ``in launch 3 of `reduce` (main.c:88), group 0; 4,096 times in all``
pub fn circumstances(finding: &Finding) -> Option<String> {
    let first = occasion(finding.launch, finding.kernel.as_deref()).map(|occasion| {
        let site = finding
            .launched_at
            .as_ref()
            .map(|at| format!(" ({}:{})", at.file.rsplit('/').next().unwrap_or_default(), at.line));
        let group =
            finding.work_item.as_ref().map(|item| format!(", {} {}", item.terms().group, id(&item.group)));
        [Some(occasion), site, group].into_iter().flatten().collect::<String>()
    });
    let repeats = (finding.count > 1).then(|| format!("{} times in all", thousands(finding.count)));
    first.into_iter().chain(repeats).reduce(|first, repeats| format!("{first}; {repeats}"))
}
