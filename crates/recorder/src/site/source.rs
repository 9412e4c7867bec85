//! Reads the text around a call site from the host's source file.

use std::fs::OpenOptions;
use std::io::Read;
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;

use warptape_calls::SourceLine;

const CONTEXT_LINES: usize = 3;
const MAX_LINE_BYTES: usize = 400;
const MAX_FILE_BYTES: u64 = 16 << 20;

pub fn line(file: &Path, line: u32, column: u32) -> SourceLine {
    let mut place =
        SourceLine { file: file.to_string_lossy().into_owned(), line, column, ..Default::default() };
    let (Some(bytes), Some(index)) = (read(file), (line as usize).checked_sub(1)) else { return place };
    let bytes = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes);
    let first = index.saturating_sub(CONTEXT_LINES);
    let mut lines = bytes.split_inclusive(|&byte| byte == b'\n').skip(first).map(|line| {
        shorten(String::from_utf8_lossy(line).trim_end_matches(['\n', '\r']).to_owned(), MAX_LINE_BYTES)
    });
    place.before = lines.by_ref().take(index - first).collect();
    place.text = lines.next();
    place.after = lines.take(CONTEXT_LINES).collect();
    place
}

pub fn read(path: &Path) -> Option<Vec<u8>> {
    // Source that was compiled from `/dev/stdin` must not take the program's input.
    if path.starts_with("/dev") || path.starts_with("/proc") || !path.is_file() {
        return None;
    }
    let file = OpenOptions::new().read(true).custom_flags(libc::O_NONBLOCK).open(path).ok()?;
    let mut bytes = Vec::new();
    file.take(MAX_FILE_BYTES).read_to_end(&mut bytes).ok().map(|_| bytes)
}

pub fn shorten(mut text: String, bytes: usize) -> String {
    if text.len() > bytes {
        text.truncate((0..=bytes).rfind(|&at| text.is_char_boundary(at)).unwrap_or(0));
        text.push('…');
    }
    text
}
