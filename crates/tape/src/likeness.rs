//! Tells which parts of two tapes' contents are equal, by the hashes that their blocks are stored under. It
//! unpacks no block of theirs.

use std::collections::HashMap;
use std::ops::Range;

use crate::{BLOCK_BYTES, Content, Error, Name, Tape};

/// Of the hashes that are remembered for each tape: those of 16 GiB.
const MAX_NAMES: usize = 1 << 18;

pub struct Likeness<'a> {
    tapes: [&'a Tape; 2],
    /// By the offsets of the blocks.
    names: [HashMap<u64, Option<Name>>; 2],
}

/// Bytes of a content, from `start` on.
#[derive(Clone, Copy)]
pub struct Version {
    pub content: Content,
    /// What they were before, if only changes count.
    pub earlier: Option<Content>,
    pub start: usize,
}

impl<'a> Likeness<'a> {
    pub fn new(tapes: [&'a Tape; 2]) -> Self {
        Self { tapes, names: Default::default() }
    }

    /// The sorted parts of `len` bytes that may differ, without the blocks that neither side has changed. They
    /// are all of them if the two are cut into blocks at different places. An error comes with its tape's index.
    pub fn unequal(&mut self, sides: [Version; 2], len: usize) -> Result<Vec<Range<usize>>, (usize, Error)> {
        let lead = sides[0].start % BLOCK_BYTES;
        if len == 0 || sides.iter().all(|side| side.earlier == Some(side.content)) {
            return Ok(Vec::new());
        } else if lead != sides[1].start % BLOCK_BYTES {
            return Ok(std::iter::once(0..len).collect());
        }
        let blocks = |side: usize, content| {
            self.tapes[side]
                .blocks(content, sides[side].start..sides[side].start + len)
                .map_err(|it| (side, it))
        };
        let now = [blocks(0, sides[0].content)?, blocks(1, sides[1].content)?];
        let earlier =
            |side: usize| sides[side].earlier.map_or(Ok(Vec::new()), |content| blocks(side, content));
        let earlier = [earlier(0)?, earlier(1)?];
        let mut parts: Vec<Range<usize>> = Vec::new();
        for (index, at) in now[0].iter().zip(&now[1]).map(|(&ours, &theirs)| [ours, theirs]).enumerate() {
            let is_changed = (0..2).any(|side| earlier[side].get(index) != Some(&at[side]));
            let mut name = |side: usize| self.name(side, at[side]).map_err(|it| (side, it));
            if is_changed && name(0)? != name(1)? {
                let [from, to] =
                    [index, index + 1].map(|it| (it * BLOCK_BYTES).saturating_sub(lead).min(len));
                match parts.last_mut() {
                    Some(last) if last.end == from => last.end = to,
                    _ => parts.push(from..to),
                }
            }
        }
        Ok(parts)
    }

    fn name(&mut self, side: usize, at: u64) -> Result<Option<Name>, Error> {
        let names = &mut self.names[side];
        if let Some(&name) = names.get(&at) {
            return Ok(name);
        }
        if names.len() >= MAX_NAMES {
            names.clear();
        }
        Ok(*names.entry(at).or_insert(self.tapes[side].name_at(at)?))
    }
}
