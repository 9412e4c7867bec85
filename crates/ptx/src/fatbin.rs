//! Finds the PTX in a module's image: a fatbin, a cubin or plain text.
//!
//! A fatbin is a header and then entries, each with a header of its own and a payload that may be compressed.
//! A cubin is an ELF file, which holds PTX only if it was assembled with line information.

use std::borrow::Cow;
use std::cmp::Reverse;
use std::io::Read;

use crate::MAX_TEXT_BYTES;
use crate::relining::reline;

/// What the struct starts with that the runtime is given. A pointer to the fatbin lies eight bytes into it.
pub const WRAPPER_MAGIC: u32 = 0x4662_43b1;
pub const MAGIC: u32 = 0xba55_ed50;
const ELF_MAGIC: &[u8] = b"\x7fELF";

const PTX: u64 = 1;
const CUBIN: u64 = 2;
const LZ4: u64 = 0x2000;
const ZSTD: u64 = 0x8000;
/// Of several entries, a driver takes the newest that its device can run. This stands for the device.
const NEWEST_TARGET: u64 = 90;

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    #[error(
        "the module holds machine code but no PTX; have nvcc keep it, with `-arch=sm_75` or \
         `-gencode arch=compute_75,code=compute_75`"
    )]
    NoPtx,
    #[error("the module's image is broken at byte {offset}: {what}")]
    Broken { offset: u64, what: String },
}

fn broken(offset: u64, what: impl Into<String>) -> Error {
    Error::Broken { offset, what: what.into() }
}

fn part(image: &[u8], offset: u64, length: u64) -> Result<&[u8], Error> {
    let rest = usize::try_from(offset).ok().and_then(|offset| image.get(offset..));
    rest.and_then(|rest| rest.get(..usize::try_from(length).ok()?)).ok_or_else(|| {
        broken(offset, format!("{length} bytes should follow, but it has {} in all", image.len()))
    })
}

fn number(image: &[u8], offset: u64, bytes: u64) -> Result<u64, Error> {
    Ok(part(image, offset, bytes)?.iter().rev().fold(0, |number, &byte| number << 8 | u64::from(byte)))
}

/// The length of the fatbin that starts with these bytes.
pub fn size(header: &[u8; 16]) -> Option<u64> {
    let field = |offset, bytes| number(header, offset, bytes).ok();
    field(8, 8)?.checked_add(field(6, 2)?).filter(|_| header.starts_with(&MAGIC.to_le_bytes()))
}

/// The length of a cubin, from which `read` gives so many bytes at an offset.
pub fn elf_size(read: impl Fn(u64, u64) -> Option<Vec<u8>>) -> Option<u64> {
    let header = read(0, 64).filter(|header| header.starts_with(ELF_MAGIC))?;
    let field = |offset, bytes| number(&header, offset, bytes).ok();
    let programs = field(32, 8)?.checked_add(field(54, 2)? * field(56, 2)?)?;
    let (start, length) = (field(40, 8)?, field(60, 2)? * SECTION_BYTES);
    let (table, mut end) = (read(start, length)?, programs.max(start.checked_add(length)?));
    for index in 0..length / SECTION_BYTES {
        let section = Section::read(&table, index * SECTION_BYTES).ok()?;
        // Kinds from here on are NVIDIA's own, and some have a size but no bytes.
        if section.kind != NO_BITS && section.kind < 0x7000_0000 {
            end = end.max(section.offset.checked_add(section.size)?);
        }
    }
    Some(end)
}

pub fn ptx_of(image: &[u8]) -> Result<String, Error> {
    if image.starts_with(&MAGIC.to_le_bytes()) {
        of_fatbin(image)
    } else if image.starts_with(ELF_MAGIC) {
        of_cubin(image)
    } else if image.starts_with(&WRAPPER_MAGIC.to_le_bytes()) {
        Err(broken(0, "it is a fatbin's wrapper, which only points to one"))
    } else {
        Ok(text_of(image))
    }
}

fn text_of(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes.split(|&byte| byte == 0).next().unwrap_or_default()).into_owned()
}

struct Entry<'a> {
    offset: u64,
    kind: u64,
    target: u64,
    header: &'a [u8],
    payload: &'a [u8],
}

impl<'a> Entry<'a> {
    fn contents(&self) -> Result<Cow<'a, [u8]>, Error> {
        let field = |offset, bytes| number(self.header, offset, bytes);
        let flags = field(40, 8)?;
        if flags & (LZ4 | ZSTD) == 0 {
            return Ok(self.payload.into());
        }
        let (packed, size) = (field(16, 4)?, field(56, 8)?);
        let fault = |what: String| broken(self.offset, what);
        let packed =
            self.payload.get(..packed as usize).ok_or_else(|| fault("an entry is cut short".into()))?;
        // No byte of LZ4 stands for more than 255.
        if size > MAX_TEXT_BYTES as u64 || flags & LZ4 != 0 && size > packed.len() as u64 * 255 {
            return Err(fault(format!("an entry claims to unpack to {size} bytes")));
        }
        let mut bytes = Vec::new();
        let unpacked = if flags & LZ4 != 0 {
            bytes.resize(size as usize, 0);
            lz4_flex::block::decompress_into(packed, &mut bytes).map_err(|error| error.to_string())
        } else {
            let decoder = zstd::Decoder::with_buffer(packed).map(zstd::Decoder::single_frame);
            decoder
                .and_then(|decoder| decoder.take(size + 1).read_to_end(&mut bytes))
                .map_err(|error| error.to_string())
        };
        match unpacked {
            Ok(length) if length as u64 == size => Ok(bytes.into()),
            Ok(_) => Err(fault(format!("an entry does not unpack to the {size} bytes that it claims"))),
            Err(error) => Err(fault(format!("an entry does not unpack: {error}"))),
        }
    }
}

fn entries(image: &[u8]) -> Result<Vec<Entry<'_>>, Error> {
    let mut offset = number(image, 6, 2)?;
    let end = offset + part(image, offset, number(image, 8, 8)?)?.len() as u64;
    let (image, mut entries) = (&image[..end as usize], Vec::new());
    while offset < end {
        let header = part(image, offset, number(image, offset + 4, 4)?)?;
        if header.len() < 64 {
            return Err(broken(offset, "an entry's header is too short"));
        }
        let payload = part(image, offset + header.len() as u64, number(header, 8, 8)?)?;
        entries.push(Entry {
            offset,
            kind: number(header, 0, 2)?,
            target: number(header, 28, 4)?,
            header,
            payload,
        });
        offset += (header.len() + payload.len()) as u64;
    }
    Ok(entries)
}

fn of_fatbin(image: &[u8]) -> Result<String, Error> {
    let entries = entries(image)?;
    let fit = |entry: &&Entry| (entry.target <= NEWEST_TARGET, Reverse(entry.target.abs_diff(NEWEST_TARGET)));
    let best = |kind| entries.iter().filter(|entry| entry.kind == kind).max_by_key(fit);
    match (best(PTX), best(CUBIN)) {
        (Some(entry), _) => Ok(text_of(&entry.contents()?)),
        (None, Some(entry)) => of_cubin(&entry.contents()?),
        (None, None) => Err(Error::NoPtx),
    }
}

/// Whether it is a fatbin or a cubin, and not text.
pub fn is_binary(image: &[u8]) -> bool {
    image.starts_with(&MAGIC.to_le_bytes()) || image.starts_with(ELF_MAGIC)
}

/// A fatbin with only the newest machine code and PTX that a device can run: 90 stands for capability 9.0. Any
/// other image is left as it is.
pub fn for_device(image: &[u8], capability: u64) -> Cow<'_, [u8]> {
    let Some(entries) = image.starts_with(&MAGIC.to_le_bytes()).then(|| entries(image).ok()).flatten() else {
        return image.into();
    };
    let runs =
        |it: &&Entry| it.target <= capability && (it.kind != CUBIN || it.target / 10 == capability / 10);
    let newest = |kind| entries.iter().filter(runs).filter(|it| it.kind == kind).map(|it| it.target).max();
    let kept: Vec<_> = entries.iter().filter(|entry| newest(entry.kind) == Some(entry.target)).collect();
    let Some(header) =
        entries.first().map(|first| &image[..first.offset as usize]).filter(|_| !kept.is_empty())
    else {
        return image.into();
    };
    let body = kept.iter().flat_map(|entry| [entry.header, entry.payload]).collect::<Vec<_>>().concat();
    [
        &header[..header.len().min(8)],
        &(body.len() as u64).to_le_bytes(),
        header.get(16..).unwrap_or_default(),
        &body,
    ]
    .concat()
    .into()
}

/// The symbols of the variables in a cubin, or in a fatbin's cubins. They may include some of the compiler's own.
pub fn variables(image: &[u8]) -> Vec<String> {
    if !image.starts_with(&MAGIC.to_le_bytes()) {
        return data_symbols(image).unwrap_or_default();
    }
    let cubins = entries(image).unwrap_or_default().into_iter().filter(|entry| entry.kind == CUBIN);
    let mut all: Vec<_> = cubins.flat_map(|entry| data_symbols(&entry.contents()?)).flatten().collect();
    all.sort();
    all.dedup();
    all
}

fn data_symbols(cubin: &[u8]) -> Result<Vec<String>, Error> {
    const SYMBOL_TABLE: u64 = 2;
    const SYMBOL_BYTES: usize = 24;
    // ELF's kind of symbol for data, and NVIDIA's own.
    const DATA: [u8; 2] = [1, 13];
    let (table, mut found) = (number(cubin, 40, 8)?, Vec::new());
    let start = |index: u64| table.saturating_add(index * SECTION_BYTES);
    for index in 0..number(cubin, 60, 2)? {
        let symbols = Section::read(cubin, start(index))?;
        if symbols.kind == SYMBOL_TABLE {
            let names = Section::read(cubin, start(number(cubin, start(index) + 40, 4)?))?;
            let names = part(cubin, names.offset, names.size)?;
            for symbol in part(cubin, symbols.offset, symbols.size)?.chunks_exact(SYMBOL_BYTES) {
                let is_variable = DATA.contains(&(symbol[4] & 15)) && number(symbol, 16, 8)? > 0;
                found
                    .extend(names.get(number(symbol, 0, 4)? as usize..).filter(|_| is_variable).map(text_of));
            }
        }
    }
    Ok(found)
}

const SECTION_BYTES: u64 = 64;
const NO_BITS: u64 = 8;

struct Section {
    name: u64,
    kind: u64,
    offset: u64,
    size: u64,
}

impl Section {
    fn read(image: &[u8], at: u64) -> Result<Self, Error> {
        let header = part(image, at, SECTION_BYTES)?;
        let field = |offset, bytes| number(header, offset, bytes);
        Ok(Self { name: field(0, 4)?, kind: field(4, 4)?, offset: field(24, 8)?, size: field(32, 8)? })
    }
}

fn of_cubin(image: &[u8]) -> Result<String, Error> {
    if number(image, 4, 1)? != 2 {
        return Err(Error::NoPtx);
    }
    let table = number(image, 40, 8)?;
    let section = |index: u64| Section::read(image, table.saturating_add(index * SECTION_BYTES));
    let names = section(number(image, 62, 2)?)?;
    let names = part(image, names.offset, names.size)?;
    let find = |wanted: &str| {
        for index in 0..number(image, 60, 2)? {
            let section = section(index)?;
            let rest =
                names.get(section.name as usize..).and_then(|name| name.strip_prefix(wanted.as_bytes()));
            if rest.is_some_and(|rest| rest.starts_with(&[0])) {
                return part(image, section.offset, section.size);
            }
        }
        Err(Error::NoPtx)
    };
    // Each line ends in a zero.
    let text = String::from_utf8_lossy(find(".nv_debug_ptx_txt")?).replace('\0', "\n");
    let tables = find(".debug_line").ok().zip(find(".nv_debug_line_sass").ok());
    Ok(tables.and_then(|(to_source, to_ptx)| reline(&text, to_source, to_ptx)).unwrap_or(text))
}
