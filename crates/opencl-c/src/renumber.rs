//! Gives positions the files and lines that `#line` names.
//!
//! clang compiles the text without its directives, so a position always leads to the line that was compiled.
//! Here each run of lines is copied to its place in a file of the name that it claims. Lines count from the
//! text's start until a directive names a file.

use std::collections::HashMap;

use warptape_ir::{DebugInfo, FileId, Position, SourceFile};

use crate::text::line_directive;

/// How many empty lines may stand for the parts of files that the program left out. Runs that need more keep
/// their own numbers.
const MAX_PADDING: usize = 1 << 22;

/// A named file, as far as it is known.
struct Named {
    id: FileId,
    text: String,
    lines: usize,
}

pub fn apply(debug: &mut DebugInfo) {
    let mut padding = MAX_PADDING;
    let moves: HashMap<_, _> = debug.files.ids().map(|id| (id, split(debug, id, &mut padding))).collect();
    let sites = debug.sites.values_mut().map(|site| &mut site.position);
    for at in sites.chain(debug.vars.values_mut().map(|var| &mut var.declared)).flatten() {
        if let Some(&(file, line)) = moves[&at.file].get(&at.line) {
            *at = Position { file, line, column: at.column };
        }
    }
}

/// Adds the files that `file` names, and says where each of its lines has gone.
fn split(debug: &mut DebugInfo, file: FileId, padding: &mut usize) -> HashMap<u32, (FileId, u32)> {
    let mut moves = HashMap::new();
    let Some(text) = debug.files[file].text.clone() else { return moves };
    let mut named: Vec<Named> = Vec::new();
    let mut latest: HashMap<String, usize> = HashMap::new();
    let (mut name, mut current) = (None, None);
    for (number, line) in (1..).zip(text.lines()) {
        if let Some((first, renamed)) = line_directive(line.as_bytes()) {
            name = renamed.or(name);
            current = name.as_ref().zip(first.checked_sub(1)).and_then(|(name, before)| {
                // Lines that were given before may have had another text, so they start another file.
                let known = latest.get(name).copied().filter(|&known| named[known].lines <= before);
                let gap = before - known.map_or(0, |known| named[known].lines);
                *padding = padding.checked_sub(gap)?;
                let index = known.unwrap_or_else(|| {
                    let id = debug.files.push(SourceFile { name: name[..].into(), text: None });
                    named.push(Named { id, text: String::new(), lines: 0 });
                    latest.insert(name.clone(), named.len() - 1);
                    named.len() - 1
                });
                named[index].text += &"\n".repeat(gap);
                named[index].lines = before;
                Some(index)
            });
        } else if let Some(target) = current.map(|index| &mut named[index]) {
            target.text.extend([line, "\n"]);
            target.lines += 1;
            moves.insert(number, (target.id, target.lines as u32));
        }
    }
    for Named { id, text, .. } in named {
        debug.files[id].text = Some(text.into());
    }
    moves
}
