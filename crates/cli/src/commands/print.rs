//! `warptape print` and `warptape checksum`

use std::io::{self, IsTerminal, Write};
use std::path::PathBuf;

use warptape_data::{Array, Element, Misfit, Shape, Slices, Strides, Style, Value, general};
use warptape_model::Names;
use warptape_replay::{Description, Operand, Programs, Role, operands};
use warptape_report::{escape, thousands};

use crate::modelling::names;
use crate::options::parse_tolerance;
use crate::status::{Failure, Status};
use crate::tapes::TapeFile;
use crate::terminal;

/// Of the buffers that a message lists.
const MAX_LISTED: usize = 40;

#[derive(clap::Args)]
struct Choice {
    #[command(flatten)]
    file: TapeFile,
    /// The launch; they are numbered from 1
    #[arg(long, value_name = "N")]
    launch: u64,
    /// The buffer's number, its name, or the name of the parameter that it is bound to
    #[arg(long, value_name = "B")]
    buffer: String,
    /// As it was before the launch, and not after
    #[arg(long)]
    before: bool,
    /// i8 to i64, u8 to u64, f16, bf16, f32, f64, c64 (two f32) or c128 [default: the parameter's]
    #[arg(long = "type", value_name = "T")]
    element: Option<Element>,
    /// Rows, columns and any more lengths: 4x8. One may be ?
    #[arg(long, value_name = "RxC", allow_hyphen_values = true)]
    shape: Option<Shape>,
    /// The elements from one index to the next along each axis: 1,64 for columns of 64
    #[arg(long, value_name = "LIST", requires = "shape", allow_hyphen_values = true)]
    strides: Option<Strides>,
    /// The elements to skip before the first
    #[arg(long, value_name = "N", default_value_t = 0)]
    offset: usize,
    /// A part of it, as in NumPy: 2:10,::-1
    #[arg(long, value_name = "SLICE", allow_hyphen_values = true)]
    slice: Option<Slices>,
}

#[derive(clap::Args)]
pub struct Print {
    #[command(flatten)]
    choice: Choice,
    /// [default: text, or what the name of OUT ends in]
    #[arg(long, value_enum, ignore_case = true)]
    format: Option<Format>,
    /// Write to this file, and not to stdout
    #[arg(short, long, value_name = "OUT")]
    output: Option<PathBuf>,
    /// Leave nothing out of long text
    #[arg(long)]
    all: bool,
    /// The significant digits of floats in text
    #[arg(long, value_name = "N", default_value_t = 6, value_parser = clap::value_parser!(u8).range(1..=40))]
    digits: u8,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Format {
    Text,
    /// Every value exactly; a complex one is two columns
    Csv,
    /// For numpy.load
    Npy,
    /// A heat map, in which NaN is magenta
    Png,
}

#[derive(clap::Args)]
pub struct Checksum {
    #[command(flatten)]
    choice: Choice,
    /// The result of a reduction, RE,IM if it is complex; the status is 1 if it is not the sum
    #[arg(long, value_name = "V", allow_hyphen_values = true)]
    expect: Option<Value>,
    /// The largest error that agrees [default: what a tree of additions in the element's type can lose]
    #[arg(long, value_name = "A", requires = "expect", value_parser = parse_tolerance)]
    tolerance: Option<f64>,
}

struct Chosen {
    /// Safe for a terminal.
    title: String,
    bytes: Vec<u8>,
    element: Element,
    row_bytes: Option<usize>,
}

impl Choice {
    fn read(&self) -> Result<Chosen, Failure> {
        let (file, number) = (&self.file, self.launch);
        let tape = file.open()?;
        let catalog = tape.catalog().map_err(|error| file.failure(error))?;
        let listed = file.launch(&catalog, number)?;
        let memory = (listed.memory.as_ref()).map_err(|why| {
            Failure::incomplete(format!("the memory of launch {number} was not kept: {why}"))
        })?;
        let (mut programs, names) = (Programs::new(&catalog), names(file, &tape)?);
        let described = |operand| Ok((programs.describe(memory, &operand)?, operand));
        let all =
            operands(memory).into_iter().map(described).collect::<Result<Vec<_>, warptape_replay::Halt>>();
        let all = all.map_err(|halt| file.failure(halt))?;
        let (description, operand) = self.find(&all, &names)?;
        let content = match &memory.after {
            _ if self.before => memory.inputs.regions[operand.region].before,
            Ok(after) => after[operand.region],
            Err(why) => {
                let why = format!("the results of launch {number} were not kept: {why}; there is --before");
                return Err(Failure::incomplete(why));
            }
        };
        let bytes = operand.read(&tape, content).map_err(|halt| file.failure(halt))?;
        let name = title(description, &operand, &names);
        let element = self.element.or(description.element()).unwrap_or_else(|| {
            terminal::warn(&format!(
                "{name} has no one type that is known, so it is read as u8; there is --type"
            ));
            Element::U8
        });
        let when = if self.before { "before" } else { "after" };
        let title = escape(&format!("{name} {when} launch {number} of `{}`", listed.begun.kernel));
        Ok(Chosen { title, bytes, element, row_bytes: description.row_bytes })
    }

    /// A parameter's name stands for the bytes from where it points.
    fn find<'a>(
        &self,
        all: &'a [(Description, Operand)],
        names: &Names,
    ) -> Result<(&'a Description, Operand), Failure> {
        let wanted = self.buffer.trim_matches(|c: char| c.is_whitespace() || c == '\u{feff}');
        let number = wanted.trim_start_matches('#').parse::<u64>().ok();
        let listing = |listed: &[&(Description, Operand)]| {
            let lines =
                listed.iter().take(MAX_LISTED).map(|it| format!("\n{}", escape(&title(&it.0, &it.1, names))));
            let more =
                (listed.len() > MAX_LISTED).then(|| format!("\nand {} more", listed.len() - MAX_LISTED));
            lines.chain(more).collect::<String>()
        };
        for is_same in [|a: &str, b: &str| a == b, str::eq_ignore_ascii_case] {
            let is_wanted = |name: Option<&str>| name.is_some_and(|name| is_same(name, wanted));
            if let Some((description, operand)) = all.iter().find(|it| is_wanted(it.0.name.as_deref())) {
                return Ok((description, operand.ahead()));
            }
            let mut found: Vec<_> = (all.iter().filter(|it| !it.1.is_repeat))
                .filter(|it| Some(it.1.buffer) == number || is_wanted(host_name(&it.1, names)))
                .collect();
            if found.iter().any(|it| it.1.role != Role::Reached) {
                found.retain(|it| it.1.role != Role::Reached);
            }
            match found[..] {
                [] => {}
                [(description, operand)] => return Ok((description, operand.clone())),
                _ => return Err(Failure::usage(format!("{wanted:?} could be any of:{}", listing(&found)))),
            }
        }
        let has =
            if all.is_empty() { " none".to_owned() } else { format!(":{}", listing(&Vec::from_iter(all))) };
        Err(Failure::usage(format!("launch {} has no buffer {wanted:?}; it has{has}", self.launch)))
    }

    fn array<'a>(&self, chosen: &'a Chosen) -> Result<Array<'a>, Failure> {
        let Chosen { ref bytes, element, .. } = *chosen;
        let columns =
            chosen.row_bytes.filter(|&row| row > 0 && row % element.size() == 0 && self.offset == 0);
        let natural =
            Shape([None].into_iter().chain(columns.map(|row| Some(row / element.size()))).collect());
        let shape = self.shape.as_ref().unwrap_or(&natural);
        let misfit = |cause: Misfit| Failure::usage(format!("{}: {cause}", chosen.title));
        let array =
            Array::shaped(bytes, element, self.offset, shape, self.strides.as_ref()).map_err(misfit)?;
        let (held, spare) = (bytes.len() / element.size(), bytes.len() % element.size());
        if self.shape.is_none() && spare > 0 {
            terminal::warn(&format!("the last {spare} of its {} bytes make no whole {element}", bytes.len()));
        } else if self.strides.is_none() && self.offset + array.len() < held {
            let [shown, held] = [array.len(), held].map(|count| thousands(count as u64));
            terminal::say(&format!("the shape {shape} takes {shown} of the buffer's {held} elements"));
        }
        self.slice.as_ref().map_or(Ok(array.clone()), |slices| array.sliced(slices).map_err(misfit))
    }
}

fn host_name<'a>(operand: &Operand, names: &'a Names) -> Option<&'a str> {
    names.buffer(warptape_calls::BufferId(operand.buffer))
}

/// `` `out` (buffer 2, `d_out`) ``
pub fn title(description: &Description, operand: &Operand, names: &Names) -> String {
    let host = host_name(operand, names).filter(|&host| Some(host) != description.name.as_deref());
    match (&description.name, host, operand.buffer) {
        (Some(name), Some(host), number) => format!("`{name}` (buffer {number}, `{host}`)"),
        (Some(name), None, number) => format!("`{name}` (buffer {number})"),
        (None, Some(host), number) => format!("`{host}` (buffer {number})"),
        (None, None, number) => format!("buffer {number}"),
    }
}

impl Print {
    pub fn execute(self) -> Result<Status, Failure> {
        let by_ending = || clap::ValueEnum::from_str(self.output.as_ref()?.extension()?.to_str()?, true).ok();
        let format = self.format.or_else(by_ending).unwrap_or(Format::Text);
        if matches!(format, Format::Npy | Format::Png) && self.output.is_none() && io::stdout().is_terminal()
        {
            return Err(Failure::usage("this format is not for a terminal; name a file with -o"));
        }
        let chosen = self.choice.read()?;
        let array = self.choice.array(&chosen)?;
        let style = Style { digits: self.digits.into(), elides: !self.all, aligns: true };
        let write = |out: &mut dyn Write| match format {
            Format::Text => {
                writeln!(out, "{}, {} {}:", chosen.title, array.shape(), array.element())?;
                array.write_text(style, out)?;
                writeln!(out, "{}", array.statistics())
            }
            Format::Csv => array.write_csv(out),
            Format::Npy => array.write_npy(out),
            Format::Png => array.heat_map().write_png(out),
        };
        match &self.output {
            Some(path) => self.choice.file.output(path)?.write(write)?,
            None => terminal::stream(write)?,
        }
        if format == Format::Png {
            terminal::say(&format!("{}; dark is low, NaN magenta, infinity red or cyan", array.statistics()));
        }
        Ok(Status::Clean)
    }
}

impl Checksum {
    pub fn execute(self) -> Result<Status, Failure> {
        let chosen = self.choice.read()?;
        let array = self.choice.array(&chosen)?;
        let checksum = array.checksum();
        terminal::print(&format!("{}\n", checksum.spell(checksum.sum)))?;
        let (title, summed) =
            (&chosen.title, format!("{} {}", thousands(array.len() as u64), array.element()));
        let (words, status) = match self.expect.map(|value| checksum.verify(value, self.tolerance)) {
            None => (format!("the sum of {summed}; {}", array.statistics()), Status::Clean),
            Some(Ok(())) => {
                let tolerance = self.tolerance.unwrap_or(checksum.tolerance[0].max(checksum.tolerance[1]));
                (format!("the sum of {summed} agrees, within {}", general(tolerance, 3)), Status::Clean)
            }
            Some(Err(mismatch)) => (mismatch.to_string(), Status::Errors),
        };
        terminal::say(&format!("{title}: {words}"));
        Ok(status)
    }
}
