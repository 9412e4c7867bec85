//! Copies a launch's memory to another tape, with as much of its results as fits a size.
//!
//! A block that the launch has not changed costs nothing. Of the others, those that find no room leave their hashes.

use serde::{Deserialize, Serialize};

use crate::content::{MAX_BLOCK_RECORD, ZEROS};
use crate::{BLOCK_BYTES, Content, Error, Name, Pieces, Tape, WriteError, Writer, name_of};

/// Blocks that are stored at a time, which keeps all the writer's threads busy.
const BATCH: usize = 256;
/// The most that a block takes in a list of blocks, and in a list of digests.
const LISTED_BYTES: u64 = 9;
const DIGEST_BYTES: u64 = 48;

/// Results of which some blocks are known by their hashes alone.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Excerpt {
    /// One for each region, with zeros in place of those blocks.
    pub after: Vec<Content>,
    /// A stored list of [`Digest`]s.
    pub digests: Content,
    /// How many of the changed blocks are there, in hundredths and rounded down.
    pub percent: u8,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Digest {
    pub region: usize,
    pub block: usize,
    pub name: Name,
}

/// A content that is on both tapes.
pub struct Copied {
    pub content: Content,
    source: Content,
    blocks: Vec<u64>,
}

/// A changed block.
struct Change {
    /// Its turn within its region. Each comes far from those before it, so that any number of them are spread evenly.
    turn: usize,
    region: usize,
    block: usize,
}

impl Writer {
    pub fn copy<E: From<Error> + From<WriteError>>(&self, from: &Tape, source: Content) -> Result<Copied, E> {
        Tape::require_room(source.size)?;
        let (size, mut pieces) = (source.size as usize, Pieces::default());
        for start in (0..size).step_by(BATCH * BLOCK_BYTES) {
            let bytes = from.read_part(source, start..size.min(start + BATCH * BLOCK_BYTES))?;
            self.store_piece(&mut pieces, &bytes)?;
        }
        let blocks = pieces.blocks.clone();
        Ok(Copied { content: self.finish(pieces)?, source, blocks })
    }

    /// Copies the results of the regions that were `before`, adding no more than `room` bytes to the tape if their
    /// hashes fit that. The regions take turns, so the small ones stay whole.
    pub fn copy_results<E: From<Error> + From<WriteError>>(
        &self,
        from: &Tape,
        (before, after): (&[Copied], &[Content]),
        room: u64,
    ) -> Result<Result<Vec<Content>, Excerpt>, E> {
        let mut lists: Vec<_> = before.iter().map(|it| it.blocks.clone()).collect();
        let mut changes = Vec::new();
        for (region, (before, &after)) in before.iter().zip(after).enumerate() {
            let [old, new] = [before.source, after].map(|it| from.blocks(it, 0..it.size as usize));
            let mut changed = Vec::new();
            for (block, ((old, new), at)) in old?.into_iter().zip(new?).zip(&mut lists[region]).enumerate() {
                if old != new {
                    *at = ZEROS;
                    changed.extend((new != ZEROS).then_some((changed.len().reverse_bits(), block)));
                }
            }
            changed.sort_unstable();
            changes.extend(changed.iter().enumerate().map(|(turn, it)| Change { turn, region, block: it.1 }));
        }
        changes.sort_by_key(|change| change.turn);

        let read = |&Change { region, block, .. }: &Change| {
            let (content, start) = (after[region], block * BLOCK_BYTES);
            from.read_part(content, start..(start + BLOCK_BYTES).min(content.size as usize))
        };
        // A list is stored in blocks too.
        let lists_bytes: u64 = lists.iter().map(|list| (list.len() as u64 + 6) * LISTED_BYTES).sum();
        let end = self.size().saturating_add(room).saturating_sub(lists_bytes + MAX_BLOCK_RECORD);
        let mut rest = &changes[..];
        loop {
            let free = end.saturating_sub(self.size() + rest.len() as u64 * DIGEST_BYTES);
            let mut bytes = Vec::new();
            for change in rest.iter().take(BATCH.min((free / MAX_BLOCK_RECORD) as usize)) {
                bytes.extend(read(change)?);
                if !bytes.len().is_multiple_of(BLOCK_BYTES) {
                    break;
                }
            }
            if bytes.is_empty() {
                break;
            }
            let mut pieces = Pieces::default();
            self.store_piece(&mut pieces, &bytes)?;
            rest.iter().zip(&pieces.blocks).for_each(|(change, &at)| lists[change.region][change.block] = at);
            rest = &rest[pieces.blocks.len()..];
        }

        let finish = |(blocks, content): (_, &Content)| self.finish(Pieces { size: content.size, blocks });
        let after = lists.into_iter().zip(after).map(finish).collect::<Result<_, _>>()?;
        if rest.is_empty() {
            return Ok(Ok(after));
        }
        let digest =
            |it: &Change| Ok(Digest { region: it.region, block: it.block, name: name_of(&read(it)?) });
        let digests = self.store_value(&rest.iter().map(digest).collect::<Result<Vec<_>, Error>>()?)?;
        Ok(Err(Excerpt {
            after,
            digests,
            percent: ((changes.len() - rest.len()) * 100 / changes.len()) as u8,
        }))
    }
}

impl Excerpt {
    /// In the order of their regions and blocks, which exist.
    pub fn digests(&self, tape: &Tape) -> Result<Vec<Digest>, Error> {
        let mut digests: Vec<Digest> = tape.load(self.digests)?;
        digests.sort_by_key(|it| (it.region, it.block));
        let blocks =
            |region| self.after.get(region).map_or(0, |it: &Content| it.size.div_ceil(BLOCK_BYTES as u64));
        match digests.iter().all(|it| (it.block as u64) < blocks(it.region)) {
            true => Ok(digests),
            false => Err(Error::corrupt(self.digests.root, "a hash is of a block that does not exist")),
        }
    }
}
