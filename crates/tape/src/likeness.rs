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

impl<'a> Likeness<'a> {
    pub fn new(tapes: [&'a Tape; 2]) -> Self {
        Self { tapes, names: Default::default() }
    }

    /// The sorted parts of `len` bytes that may differ, given where those start in each content. They are all
    /// of them if the two are cut into blocks at different places.
    pub fn unequal(&mut self, sides: [(Content, usize); 2], len: usize) -> Result<Vec<Range<usize>>, Error> {
        let lead = sides[0].1 % BLOCK_BYTES;
        if len == 0 || lead != sides[1].1 % BLOCK_BYTES {
            return Ok((len > 0).then_some(0..len).into_iter().collect());
        }
        let blocks = |side: usize| self.tapes[side].blocks(sides[side].0, sides[side].1..sides[side].1 + len);
        let mut parts: Vec<Range<usize>> = Vec::new();
        for (index, (ours, theirs)) in blocks(0)?.into_iter().zip(blocks(1)?).enumerate() {
            if self.name(0, ours)? != self.name(1, theirs)? {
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
