//! Opens a tape, walks its records, and reads its contents.

use std::collections::BTreeMap;
use std::fs::{self, File, OpenOptions};
use std::ops::Range;
use std::os::unix::fs::{FileExt, MetadataExt, OpenOptionsExt};
use std::path::Path;
use std::sync::OnceLock;

use serde::de::DeserializeOwned;
use warptape_calls::{Call, Consumer, ProcessId, Record};

use crate::catalog::Index;
use crate::content::{ZEROS, unpack};
use crate::frame::{FRAME_BYTES, Frame, HEADER_BYTES, Header, Kind, number};
use crate::{About, BLOCK_BYTES, Catalog, Content, Ending, Entry, Error, Name};

/// Blocks that take less than this between two records are stepped over, and do not split an extent.
const MIN_GAP: u64 = 16 << 10;
/// The most that a stored value may take: a source with its headers is far smaller.
const MAX_VALUE_BYTES: u64 = 80 << 20;

pub struct Tape {
    file: File,
    ending: Ending,
    about: About,
    /// Where its whole records end.
    end: u64,
    /// The parts of the file that hold calls and entries.
    extents: Vec<Range<u64>>,
    places: OnceLock<Index>,
}

#[expect(clippy::large_enum_variant, reason = "there is one at a time")]
pub(crate) enum Item {
    Record(Record),
    Entry(Entry),
}

impl Tape {
    /// Reads the header and the index. A tape without an index is scanned, which reads no block's data.
    pub fn open(path: &Path) -> Result<Self, Error> {
        Self::of_file(Self::open_file(path)?)
    }

    /// Opens a file of any format, if it is a plain one.
    pub fn open_file(path: &Path) -> Result<File, Error> {
        // Opening a pipe must not wait for a writer.
        let file = OpenOptions::new().read(true).custom_flags(libc::O_NONBLOCK).open(path)?;
        let status = file.metadata()?;
        if !status.is_file() {
            return Err(Error::Foreign(if status.is_dir() {
                "it is a directory"
            } else {
                "it is no plain file"
            }));
        }
        Ok(file)
    }

    pub fn of_file(file: File) -> Result<Self, Error> {
        let size = file.metadata()?.len();
        let mut bytes = vec![0; size.min(HEADER_BYTES) as usize];
        file.read_exact_at(&mut bytes, 0)?;
        let Header { ending, length, index } = Header::decode(&bytes)?;
        if ending != Ending::Open && size < length {
            return Err(Error::Cut { has: size, should_have: length });
        } else if ending != Ending::Open && size > length {
            return Err(Error::corrupt(length, "there are bytes after its end"));
        }
        let (extents, places) = Default::default();
        let mut tape = Self { file, ending, about: About::default(), end: size, extents, places };
        if index == 0 {
            (tape.extents, tape.end) = scan(&tape.file, HEADER_BYTES..size)?;
            if ending != Ending::Open && tape.end != size {
                return Err(Error::corrupt(tape.end, "a record runs past the end"));
            }
        } else {
            tape.extents = tape.value_at(index, Kind::Index)?;
            let bounds = tape.extents.iter().flat_map(|extent| [extent.start, extent.end]);
            if ![HEADER_BYTES].into_iter().chain(bounds).chain([index]).is_sorted() {
                return Err(Error::corrupt(index, "the index is out of order"));
            }
        }
        match tape.entry_at(HEADER_BYTES)? {
            Entry::About(about) => Ok(Self { about, ..tape }),
            _ => Err(Error::corrupt(HEADER_BYTES, "the first record is missing")),
        }
    }

    /// The device and the inode of its file.
    pub fn identity(&self) -> std::io::Result<(u64, u64)> {
        self.file.metadata().map(|status| (status.dev(), status.ino()))
    }

    pub fn about(&self) -> &About {
        &self.about
    }

    pub fn ending(&self) -> Ending {
        self.ending
    }

    /// What a user must be told about a tape that does not hold its whole run.
    pub fn shortfall(&self) -> Option<&'static str> {
        match self.ending {
            Ending::Complete => None,
            Ending::Open => Some(
                "the tape was cut by a crash, or is still being written; it is read up to its last whole record",
            ),
            Ending::WriteFailed => {
                Some("the tape ends before its program did, because the disk was full or failed")
            }
            Ending::SizeLimit => {
                Some("the tape ends before its program did, because it reached its size limit")
            }
        }
    }

    /// Gives `consumer` the stream of calls, and then its end. Launches that never returned come last.
    pub fn play(&self, consumer: &mut dyn Consumer) -> Result<(), Error> {
        let mut unfinished = BTreeMap::new();
        self.walk(|_, item| match item {
            Item::Entry(Entry::Begun(begun)) => drop(unfinished.insert(call_key(&begun.call), begun.call)),
            Item::Entry(_) => {}
            Item::Record(record) => {
                if let Record::Call(call) = &record {
                    unfinished.remove(&call_key(call));
                }
                consumer.record(&record);
            }
        })?;
        unfinished.into_values().for_each(|call| consumer.record(&Record::Call(call)));
        consumer.end();
        Ok(())
    }

    /// Takes in the records that have been added to a tape which is being written, and gives their offset.
    pub fn grow(&mut self) -> Result<u64, Error> {
        let (extents, end) = scan(&self.file, self.end..self.file.metadata()?.len())?;
        self.extents.extend(extents);
        self.places.take();
        Ok(std::mem::replace(&mut self.end, end))
    }

    /// Gives `consumer` the calls that have returned, from an offset that [`Self::grow`] gave.
    pub fn play_from(&self, from: u64, consumer: &mut dyn Consumer) -> Result<(), Error> {
        let extents = &self.extents[self.extents.partition_point(|extent| extent.start < from)..];
        self.walk_over(extents, |_, item| {
            if let Item::Record(record) = item {
                consumer.record(&record);
            }
        })
    }

    /// Finds the launches and programs. The first time, it takes as long as playing the calls.
    pub fn catalog(&self) -> Result<Catalog<'_>, Error> {
        let index = match self.places.get() {
            Some(index) => index,
            None => Index::of(self).map(|index| self.places.get_or_init(|| index))?,
        };
        Ok(Catalog { tape: self, index })
    }

    /// Tests every record's checksum. Without this, damage is found when the damaged record is read.
    pub fn verify(&self) -> Result<(), Error> {
        let mut window = Window::new(&self.file, 1 << 20);
        let mut at = HEADER_BYTES;
        while at < self.end {
            let frame = window.whole_frame(at, self.end)?;
            window.payload(&frame, self.end)?;
            at = frame.end();
        }
        Ok(())
    }

    /// Tells this tape from others, without reading its memory: a hash of the calls and entries.
    pub fn fingerprint(&self) -> Result<String, Error> {
        let (mut window, mut hasher) = (Window::new(&self.file, 0), blake3::Hasher::new());
        for &Range { start, end } in &self.extents {
            for at in (start..end).step_by(BLOCK_BYTES) {
                hasher.update(window.get(at, (end - at).min(BLOCK_BYTES as u64), end)?);
            }
        }
        Ok(hasher.finalize().to_hex()[..32].to_owned())
    }

    /// Visits the calls and entries in the order of the file, with their offsets.
    pub(crate) fn walk(&self, visit: impl FnMut(u64, Item)) -> Result<(), Error> {
        self.walk_over(&self.extents, visit)
    }

    fn walk_over(&self, extents: &[Range<u64>], mut visit: impl FnMut(u64, Item)) -> Result<(), Error> {
        let mut window = Window::new(&self.file, 64 << 10);
        for &Range { start: mut at, end } in extents {
            while at < end {
                let frame = window.whole_frame(at, end)?;
                match frame.kind {
                    Kind::Call => visit(at, Item::Record(decode(at, window.payload(&frame, end)?)?)),
                    Kind::Entry => visit(at, Item::Entry(decode(at, window.payload(&frame, end)?)?)),
                    Kind::Block | Kind::Index => {}
                }
                at = frame.end();
            }
        }
        Ok(())
    }

    pub(crate) fn entry_at(&self, at: u64) -> Result<Entry, Error> {
        self.value_at(at, Kind::Entry)
    }

    pub(crate) fn value_at<T: DeserializeOwned>(&self, at: u64, kind: Kind) -> Result<T, Error> {
        decode(at, Window::new(&self.file, 0).record(at, kind, self.end)?)
    }

    /// Fails unless this machine has room for so many bytes. A small tape can rightly describe a huge buffer
    /// of zeros, so the file's own size is no bound.
    pub fn require_room(needs: u64) -> Result<(), Error> {
        let limit = if needs > 16 << 20 { available_memory() } else { needs };
        if needs <= limit { Ok(()) } else { Err(Error::TooLarge { needs, limit }) }
    }

    pub fn read(&self, content: Content) -> Result<Vec<u8>, Error> {
        self.read_part(content, 0..content.size as usize)
    }

    /// Unpacks only the blocks that `range` touches, which must lie within the content.
    pub fn read_part(&self, content: Content, range: Range<usize>) -> Result<Vec<u8>, Error> {
        let blocks = self.blocks(content, range.clone())?;
        let from = range.start - range.start % BLOCK_BYTES;
        let len = (blocks.len() * BLOCK_BYTES).min(content.size as usize - from);
        let mut bytes = Vec::new();
        if bytes.try_reserve_exact(len).is_err() {
            return Err(Error::TooLarge { needs: len as u64, limit: 0 });
        }
        // Fresh zeros take no memory until a block that exists is unpacked over them.
        drop(bytes);
        bytes = vec![0; len];
        let mut window = Window::new(&self.file, 0);
        let mut zstd = None;
        for (block, at) in bytes.chunks_mut(BLOCK_BYTES).zip(blocks).filter(|&(_, at)| at != ZEROS) {
            unpack(at, window.record(at, Kind::Block, self.end)?, block, &mut zstd)?;
        }
        bytes.truncate(range.end - from);
        bytes.drain(..(range.start - from).min(len));
        Ok(bytes)
    }

    /// The offsets of the blocks that `range` touches.
    pub(crate) fn blocks(&self, content: Content, range: Range<usize>) -> Result<Vec<u64>, Error> {
        Self::require_room(range.len() as u64)?;
        let entries = range.start / BLOCK_BYTES * 8..range.end.div_ceil(BLOCK_BYTES) * 8;
        Ok(match content.list() {
            Some(list) => self.read_part(list, entries)?.chunks(8).map(number).collect(),
            None => vec![content.root],
        })
    }

    /// The hash of a block; none for zeros. The record's checksum is not tested.
    pub(crate) fn name_at(&self, at: u64) -> Result<Option<Name>, Error> {
        const LEN: u64 = size_of::<Name>() as u64;
        if at == ZEROS {
            return Ok(None);
        }
        let mut window = Window::new(&self.file, FRAME_BYTES + LEN);
        let frame = window.whole_frame(at, self.end)?;
        if frame.kind != Kind::Block || (frame.len as u64) < LEN {
            return Err(Error::corrupt(at, "a reference leads to the wrong kind of record"));
        }
        Ok(window.get(at + FRAME_BYTES, LEN, self.end)?.try_into().ok())
    }

    /// Reads what [`crate::Writer::store_value`] stored.
    pub fn load<T: DeserializeOwned>(&self, content: Content) -> Result<T, Error> {
        if content.size > MAX_VALUE_BYTES {
            return Err(Error::corrupt(content.root, format!("a value claims {} bytes", content.size)));
        }
        // Decoding can make a whole struct of each byte.
        Self::require_room(content.size * 64)?;
        decode(content.root, &self.read(content)?)
    }
}

/// Pairs a launch's call with the copy that was written when it began.
pub(crate) fn call_key(call: &Call) -> (u64, ProcessId, u32) {
    (call.entered, call.process, call.thread)
}

fn decode<T: DeserializeOwned>(at: u64, payload: &[u8]) -> Result<T, Error> {
    match postcard::take_from_bytes(payload) {
        Ok((value, [])) => Ok(value),
        // This is how serde refuses a variant that it does not know.
        Err(postcard::Error::SerdeDeCustom) => {
            Err(Error::Newer(format!("the record at byte {at} holds something that this one does not know")))
        }
        _ => Err(Error::corrupt(at, "a record does not have the form of its kind")),
    }
}

/// Rebuilds the index. Returns its extents, and the end of the last whole record.
pub(crate) fn scan(
    file: &File,
    Range { start: mut at, end }: Range<u64>,
) -> Result<(Vec<Range<u64>>, u64), Error> {
    let mut window = Window::new(file, 1 << 10);
    let mut extents: Vec<Range<u64>> = Vec::new();
    while let Some(frame) = window.frame(at, end)? {
        if matches!(frame.kind, Kind::Call | Kind::Entry) {
            match extents.last_mut() {
                Some(last) if at - last.end < MIN_GAP => last.end = frame.end(),
                _ => extents.push(at..frame.end()),
            }
        }
        at = frame.end();
    }
    Ok((extents, at))
}

/// A buffered view of the file. It does not move the file's position, so threads can share a tape.
struct Window<'a> {
    file: &'a File,
    read_ahead: u64,
    start: u64,
    bytes: Vec<u8>,
}

impl<'a> Window<'a> {
    fn new(file: &'a File, read_ahead: u64) -> Self {
        Self { file, read_ahead, start: 0, bytes: Vec::new() }
    }

    /// The bytes must lie before `end`, and nothing past it is read.
    fn get(&mut self, at: u64, len: u64, end: u64) -> Result<&[u8], Error> {
        if at < self.start || at + len > self.start + self.bytes.len() as u64 {
            self.bytes.resize(len.max(self.read_ahead).min(end - at) as usize, 0);
            self.file.read_exact_at(&mut self.bytes, at)?;
            self.start = at;
        }
        Ok(&self.bytes[(at - self.start) as usize..][..len as usize])
    }

    /// The frame at `at`, if its record is whole before `end`.
    fn frame(&mut self, at: u64, end: u64) -> Result<Option<Frame>, Error> {
        if end.saturating_sub(at) < FRAME_BYTES {
            return Ok(None);
        }
        let mut bytes = [0; FRAME_BYTES as usize];
        bytes.copy_from_slice(self.get(at, FRAME_BYTES, end)?);
        Ok(Some(Frame::decode(at, &bytes)?).filter(|frame| frame.end() <= end))
    }

    fn whole_frame(&mut self, at: u64, end: u64) -> Result<Frame, Error> {
        self.frame(at, end)?.ok_or_else(|| Error::corrupt(at, "a record runs past the end"))
    }

    fn payload(&mut self, frame: &Frame, end: u64) -> Result<&[u8], Error> {
        let payload = self.get(frame.at + FRAME_BYTES, frame.len as u64, end)?;
        frame.verify(payload).map(|()| payload)
    }

    fn record(&mut self, at: u64, kind: Kind, end: u64) -> Result<&[u8], Error> {
        let frame = self.whole_frame(at, end)?;
        if frame.kind != kind {
            return Err(Error::corrupt(at, "a reference leads to the wrong kind of record"));
        }
        self.payload(&frame, end)
    }
}

/// What the system can give without swapping, within the limit of a container.
fn available_memory() -> u64 {
    let number_after = |path: &str, label: &str| {
        fs::read_to_string(path).ok()?.split_once(label)?.1.split_whitespace().next()?.parse::<u64>().ok()
    };
    let system = number_after("/proc/meminfo", "MemAvailable:").map_or(16 << 30, |kib| kib << 10);
    number_after("/sys/fs/cgroup/memory.max", "").map_or(system, |limit| limit.min(system))
}
