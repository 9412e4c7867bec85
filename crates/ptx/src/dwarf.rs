//! The DWARF of a `-G` build, as a tree.
//!
//! Its addresses are labels and symbols of the PTX, and its registers are their names, read as numbers. What
//! cannot be read is left out, which costs the debugger some variables and a launch nothing.

use gimli::{AttributeValue, DwTag, EndianSlice, LittleEndian, Reader};
use rustc_hash::FxHashMap;

use crate::syntax::{SourcePlace, Unit};

type Bytes<'b> = EndianSlice<'b, LittleEndian>;

/// The most ranges in all location lists. Any number of entries can share one list.
const MAX_RANGES: usize = 4_000_000;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Location {
    Register(String),
    /// So many bytes into a variable or a parameter.
    Memory(String, u64),
}

/// Where a variable is between two labels, or everywhere.
pub struct Stay {
    pub labels: Option<[String; 2]>,
    pub location: Location,
}

#[derive(Default)]
pub struct Entry {
    pub tag: u16,
    pub children: Vec<usize>,
    pub name: Option<String>,
    /// Other entries, by their offsets.
    ty: Option<usize>,
    origin: Option<usize>,
    pub start: Option<String>,
    pub end: Option<String>,
    /// Where it is declared, or where it was inlined.
    pub place: Option<SourcePlace>,
    pub size: Option<u64>,
    pub encoding: u8,
    pub count: Option<u64>,
    /// A member's. Bits count from the most significant.
    pub offset: u64,
    pub bits: Option<u64>,
    pub bit_offset: u64,
    pub stays: Vec<Stay>,
}

impl Entry {
    pub fn tag(&self) -> DwTag {
        DwTag(self.tag)
    }
}

#[derive(Default)]
pub struct Dwarf {
    pub entries: Vec<Entry>,
    by_offset: FxHashMap<usize, usize>,
    /// Functions by their first labels, and variables by their symbols.
    pub by_symbol: FxHashMap<String, usize>,
}

impl Dwarf {
    pub fn read(unit: &Unit) -> Self {
        let mut symbols = Vec::new();
        let [info, abbreviations, lists, strings] =
            [".debug_info", ".debug_abbrev", ".debug_loc", ".debug_str"]
                .map(|name| relocated(unit, name, &mut symbols));
        let mut reader =
            Entries { dwarf: Self::default(), symbols, lists: &lists, strings: &strings, ranges: 0 };
        match reader.units(&info, &abbreviations) {
            Ok(()) => reader.dwarf,
            Err(_) => Self::default(),
        }
    }

    pub fn type_of(&self, entry: &Entry) -> Option<usize> {
        self.by_offset.get(&entry.ty?).copied()
    }

    /// The entry that has the name and the type of one that was inlined.
    pub fn original<'d>(&'d self, entry: &'d Entry) -> &'d Entry {
        entry
            .origin
            .and_then(|offset| self.by_offset.get(&offset))
            .map_or(entry, |&index| &self.entries[index])
    }
}

/// A section's bytes, where an address has the number of its symbol, from 1, in its upper half.
fn relocated<'u>(unit: &'u Unit, name: &str, symbols: &mut Vec<&'u str>) -> Vec<u8> {
    let Some(section) = unit.sections.get(name) else { return Vec::new() };
    let mut bytes = section.bytes.clone();
    for reference in &section.references {
        let cell = &mut bytes[reference.offset as usize..][..reference.bytes as usize];
        if cell.len() == 8 {
            symbols.push(&reference.symbol);
            cell[4..].copy_from_slice(&(symbols.len() as u32).to_le_bytes());
        } else if let Ok(cell) = <&mut [u8; 4]>::try_from(cell) {
            let mut others =
                [".debug_str", ".debug_loc"].into_iter().filter_map(|name| unit.sections.get(name));
            let label = others.find_map(|section| section.labels.get(&reference.symbol));
            *cell = u32::from_le_bytes(*cell).wrapping_add(label.map_or(0, |&at| at as u32)).to_le_bytes();
        }
    }
    bytes
}

struct Entries<'b> {
    dwarf: Dwarf,
    symbols: Vec<&'b str>,
    lists: &'b [u8],
    strings: &'b [u8],
    ranges: usize,
}

impl Entries<'_> {
    fn units(&mut self, info: &[u8], abbreviations: &[u8]) -> gimli::Result<()> {
        let Some(unit) = gimli::DebugInfo::new(info, LittleEndian).units().next()? else { return Ok(()) };
        let abbreviations = unit.abbreviations(&gimli::DebugAbbrev::new(abbreviations, LittleEndian))?;
        let (mut cursor, mut path) = (unit.entries(&abbreviations), Vec::<usize>::new());
        while let Some(raw) = cursor.next_dfs()? {
            let (index, mut entry) =
                (self.dwarf.entries.len(), Entry { tag: raw.tag().0, ..Entry::default() });
            raw.attrs().iter().for_each(|attribute| self.attribute(&mut entry, attribute));
            path.truncate(raw.depth().max(0) as usize);
            if let Some(&parent) = path.last() {
                self.dwarf.entries[parent].children.push(index);
            }
            let symbol = match &entry.stays[..] {
                [Stay { labels: None, location: Location::Memory(symbol, 0) }] => Some(symbol),
                _ => entry.start.as_ref().filter(|_| raw.tag() == gimli::DW_TAG_subprogram),
            };
            self.dwarf.by_symbol.extend(symbol.map(|symbol| (symbol.clone(), index)));
            // There is one unit, so its offsets are the section's.
            self.dwarf.by_offset.insert(raw.offset().0, index);
            self.dwarf.entries.push(entry);
            path.push(index);
        }
        Ok(())
    }

    fn attribute(&mut self, entry: &mut Entry, attribute: &gimli::Attribute<Bytes>) {
        let (value, raw) = (attribute.value(), attribute.raw_value());
        let number = raw.udata_value();
        let target = match value {
            AttributeValue::UnitRef(offset) => Some(offset.0),
            AttributeValue::DebugInfoRef(offset) => Some(offset.0),
            _ => None,
        };
        let label = || if let AttributeValue::Addr(address) = value { self.symbol(address) } else { None };
        let (place, small) = (entry.place.get_or_insert_default(), number.unwrap_or(0) as u32);
        match attribute.name() {
            gimli::DW_AT_name => {
                let text = value.string_value(&gimli::DebugStr::new(self.strings, LittleEndian));
                entry.name =
                    text.map(|text| String::from_utf8_lossy(&text[..text.len().min(1024)]).into_owned());
            }
            gimli::DW_AT_type => entry.ty = target,
            gimli::DW_AT_abstract_origin | gimli::DW_AT_specification => entry.origin = target,
            gimli::DW_AT_low_pc => entry.start = label(),
            gimli::DW_AT_high_pc => entry.end = label(),
            gimli::DW_AT_decl_file | gimli::DW_AT_call_file => place.file = small,
            gimli::DW_AT_decl_line | gimli::DW_AT_call_line => place.line = small,
            gimli::DW_AT_decl_column | gimli::DW_AT_call_column => place.column = small,
            gimli::DW_AT_byte_size => entry.size = number,
            gimli::DW_AT_encoding => entry.encoding = small as u8,
            gimli::DW_AT_count => entry.count = number,
            gimli::DW_AT_upper_bound => entry.count = number.and_then(|last| last.checked_add(1)),
            gimli::DW_AT_bit_size => entry.bits = number,
            gimli::DW_AT_bit_offset => entry.bit_offset = number.unwrap_or(0),
            gimli::DW_AT_data_member_location => {
                entry.offset = number.or_else(|| added(value.exprloc_value()?.0)).unwrap_or(0)
            }
            gimli::DW_AT_location => match (value.exprloc_value(), value) {
                (Some(expression), _) => entry
                    .stays
                    .extend(self.location(expression.0).map(|location| Stay { labels: None, location })),
                (_, AttributeValue::LocationListsRef(offset)) => {
                    entry.stays = self.list(offset.0).unwrap_or_default()
                }
                _ => entry.stays = number.and_then(|offset| self.list(offset as usize)).unwrap_or_default(),
            },
            _ => {}
        }
    }

    fn symbol(&self, address: u64) -> Option<String> {
        self.symbols.get(((address >> 32) as usize).checked_sub(1)?).map(|&symbol| symbol.to_owned())
    }

    fn location(&self, mut bytes: Bytes) -> Option<Location> {
        match gimli::DwOp(bytes.read_u8().ok()?) {
            gimli::DW_OP_regx => {
                let letters = bytes.read_uleb128().ok().filter(|_| bytes.is_empty())?.to_be_bytes();
                Some(Location::Register(str::from_utf8(&letters).ok()?.trim_start_matches('\0').to_owned()))
            }
            gimli::DW_OP_addr => {
                let address = bytes.read_u64().ok()?;
                Some(Location::Memory(
                    self.symbol(address)?,
                    added(bytes)?.checked_add(address & 0xffff_ffff)?,
                ))
            }
            _ => None,
        }
    }

    /// Nothing, if any of its ranges is beyond us: the value of another would be shown there.
    fn list(&mut self, offset: usize) -> Option<Vec<Stay>> {
        let (mut bytes, mut stays) = (Bytes::new(self.lists.get(offset..)?, LittleEndian), Vec::new());
        while let (start @ 1.., end) = (bytes.read_u64().ok()?, bytes.read_u64().ok()?) {
            self.ranges = Some(self.ranges + 1).filter(|&ranges| ranges <= MAX_RANGES)?;
            let length = bytes.read_u16().ok()?;
            let location = self.location(bytes.split(length.into()).ok()?)?;
            stays.push(Stay { labels: Some([self.symbol(start)?, self.symbol(end)?]), location });
        }
        Some(stays)
    }
}

/// What an expression adds, if it does no more.
fn added(mut bytes: Bytes) -> Option<u64> {
    if bytes.is_empty() {
        return Some(0);
    }
    bytes.read_u8().ok().filter(|&op| op == gimli::DW_OP_plus_uconst.0)?;
    bytes.read_uleb128().ok().filter(|_| bytes.is_empty())
}
