//! Puts the source's lines back into the PTX that a cubin holds.
//!
//! The assembler leaves a blank line for each `.loc` and `.file`, and writes two tables in DWARF's form: from
//! machine code to the source, and to the PTX. Joined, they give a place to each run of PTX between blank lines.
//! A run that left no machine code gets none.

use std::fmt::Write;

use rustc_hash::FxHashMap;

/// NVIDIA's extended opcode that names the row of the call which the next rows are inlined into.
const INLINED_AT: u8 = 0x90;

#[derive(Clone, Copy)]
struct Row {
    address: u64,
    file: u64,
    line: u64,
    column: u64,
}

#[derive(Default)]
struct Table {
    files: Vec<String>,
    /// The rows of each function, and its end.
    functions: Vec<(Vec<Row>, u64)>,
}

struct Bytes<'a>(&'a [u8]);

impl<'a> Bytes<'a> {
    fn take(&mut self, count: u64) -> Option<&'a [u8]> {
        self.0.split_off(..usize::try_from(count).ok()?)
    }

    fn fixed(&mut self, size: u64) -> Option<u64> {
        Some(self.take(size)?.iter().rfold(0, |number, &byte| number << 8 | u64::from(byte)))
    }

    /// LEB128
    fn varying(&mut self, is_signed: bool) -> Option<u64> {
        let size = self.0.iter().take(10).position(|byte| byte & 0x80 == 0)? + 1;
        let bytes = self.take(size as u64)?;
        let sign = if is_signed && bytes[size - 1] & 0x40 != 0 { u64::MAX } else { 0 };
        Some(bytes.iter().rfold(sign, |number, &byte| number << 7 | u64::from(byte & 0x7f)))
    }

    /// None for the empty one that ends a list.
    fn name(&mut self) -> Option<String> {
        let bytes = self.take(self.0.iter().position(|&byte| byte == 0)? as u64 + 1)?;
        (bytes.len() > 1).then(|| String::from_utf8_lossy(&bytes[..bytes.len() - 1]).into_owned())
    }
}

impl Table {
    /// One unit of version 2 or 3. A linked cubin has several, and gets no lines.
    fn read(section: &[u8]) -> Option<Self> {
        let mut rest = Bytes(section);
        (rest.fixed(4)? == rest.0.len() as u64 && matches!(rest.fixed(2)?, 2 | 3)).then_some(())?;
        let size = rest.fixed(4)?;
        let mut header = Bytes(rest.take(size)?);
        let &[step, _, line_base, line_range @ 1..=255, special @ 1..=255] = header.take(5)? else {
            return None;
        };
        let operands = header.take(u64::from(special) - 1)?;
        let directories: Vec<_> = std::iter::from_fn(|| header.name()).collect();
        let mut table = Self::default();
        while let Some(name) = header.name() {
            let [directory, _, _] = [(); 3].map(|()| header.varying(false));
            let directory =
                directories.get((directory? as usize).wrapping_sub(1)).filter(|_| !name.starts_with('/'));
            table
                .files
                .push(directory.map_or_else(|| name.clone(), |directory| format!("{directory}/{name}")));
        }

        const START: Row = Row { address: 0, file: 1, line: 1, column: 0 };
        let (mut row, mut rows, mut caller) = (START, Vec::<Row>::new(), 0usize);
        let advance = |row: &mut Row, steps: u64| {
            row.address = row.address.wrapping_add(steps.wrapping_mul(step.into()))
        };
        while let Some(&[opcode]) = rest.take(1) {
            match opcode {
                _ if opcode >= special => {
                    advance(&mut row, ((opcode - special) / line_range).into());
                    let lines = i64::from(line_base as i8) + i64::from((opcode - special) % line_range);
                    row.line = row.line.wrapping_add_signed(lines);
                }
                0 => match rest.varying(false).and_then(|size| rest.take(size))? {
                    [1] => {
                        table.functions.push((std::mem::take(&mut rows), row.address));
                        (row, caller) = (START, 0);
                    }
                    [2, address @ ..] => row.address = Bytes(address).fixed(8)?,
                    [INLINED_AT, call @ ..] => caller = Bytes(call).varying(false)? as usize,
                    _ => {}
                },
                2 => advance(&mut row, rest.varying(false)?),
                3 => row.line = row.line.wrapping_add(rest.varying(true)?),
                4 => row.file = rest.varying(false)?,
                5 => row.column = rest.varying(false)?,
                8 => advance(&mut row, ((255 - special) / line_range).into()),
                9 => row.address = row.address.wrapping_add(rest.fixed(2)?),
                _ => {
                    (0..operands[usize::from(opcode) - 1]).try_for_each(|_| rest.varying(false).map(drop))?
                }
            }
            if opcode == 1 || opcode >= special {
                // What is inlined from another file is put down to the line that calls it.
                let call = rows.get(caller.wrapping_sub(1)).filter(|call| call.file != row.file);
                rows.push(Row { address: row.address, ..*call.unwrap_or(&row) });
            }
        }
        Some(table)
    }
}

/// Every line keeps its number. None if the tables cannot be read, or do not belong together.
pub fn reline(ptx: &str, to_source: &[u8], to_ptx: &[u8]) -> Option<String> {
    let (source, listing) = (Table::read(to_source)?, Table::read(to_ptx)?);
    let ends = |table: &Table| table.functions.iter().map(|function| function.1).collect::<Vec<_>>();
    if ends(&source) != ends(&listing) || source.files.iter().any(|path| path.contains(['"', '\\', '\n'])) {
        return None;
    }
    let mut places = FxHashMap::default();
    for ((in_source, _), (in_ptx, _)) in source.functions.iter().zip(&listing.functions) {
        for row in in_ptx {
            let place = in_source[..in_source.partition_point(|it| it.address <= row.address)].last();
            let is_named = |it: &&Row| (1..=source.files.len() as u64).contains(&it.file);
            place.filter(is_named).map(|place| places.entry(row.line).or_insert(place));
        }
    }
    let lines: Vec<_> = ptx.lines().map(str::trim_end).collect();
    let (mut text, mut depth, mut is_between) = (String::new(), 0, false);
    for (index, line) in lines.iter().enumerate() {
        if !line.is_empty() {
            depth += line.matches('{').count() as i64 - line.matches('}').count() as i64;
            is_between = line.ends_with([';', ':', '{', '}']);
        } else if depth > 0 && is_between && !places.is_empty() {
            let run = lines[index + 1..].iter().take_while(|line| !line.is_empty());
            let statements = run.zip(index as u64 + 2..).filter(|(line, _)| line.ends_with(';'));
            let mut found = statements.map(|(_, number)| places.get(&number)).peekable();
            if found.peek().is_some() {
                let [file, line, column] =
                    found.flatten().last().map_or([1, 0, 0], |it| [it.file, it.line, it.column]);
                _ = write!(text, ".loc {file} {} {}", line as u32, column as u32);
            }
        }
        _ = writeln!(text, "{line}");
    }
    source.files.iter().zip(1..).for_each(|(path, number)| _ = writeln!(text, ".file {number} \"{path}\""));
    Some(text)
}
