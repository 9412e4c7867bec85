//! Reads the `//@` directives of one variant of a file.

use std::ops::Range;

use warptape_findings::Checks;
use warptape_ir::Scalar;
use warptape_launch::{BufferAccess, BufferView, Geometry};
use warptape_ptx::texture::{AddressMode, Descriptor, Kind};

use crate::Result;
use crate::cuda::address_after;
use crate::expression::{Expression, Number};
use crate::marks::Mark;
use crate::tokens::Tokens;
use crate::values::{self, Values};

#[derive(Clone)]
pub struct Script {
    pub bug: u32,
    pub options: String,
    /// Further options, with each of which the variant runs once more.
    pub also: Vec<String>,
    pub checks: Checks,
    pub seed: u64,
    /// The first contents of each allocation, or its size if it has none.
    pub allocations: Vec<(usize, Option<Vec<u8>>)>,
    pub buffers: Vec<Buffer>,
    /// With their line numbers.
    pub steps: Vec<(u32, Step)>,
    /// None where the variant's output does not matter.
    pub prints: Option<String>,
    pub marks: Vec<Mark>,
}

#[derive(Clone)]
pub struct Buffer {
    pub name: String,
    pub element: Scalar,
    pub allocation: usize,
    pub bytes: Range<usize>,
    pub access: BufferAccess,
}

#[derive(Clone)]
pub enum Step {
    Launch {
        kernel: String,
        arguments: Vec<Argument>,
        geometry: Geometry,
        /// The bytes of dynamic shared memory.
        shared: u64,
        cluster: Option<[u32; 3]>,
        cooperative: bool,
    },
    /// An index into [`Script::buffers`].
    Free(usize),
    /// `first` is the index of the part's first element in the buffer that the directive names.
    Expect { part: Buffer, first: usize, values: Values, tolerance: Option<f64> },
}

#[derive(Clone)]
pub enum Argument {
    /// An index into [`Script::buffers`].
    Buffer(usize),
    Null,
    Local(u64),
    Scalars(Vec<Number>),
}

/// A `//@` or `//~` comment.
struct Comment<'a> {
    line: u32,
    is_mark: bool,
    /// What stands in brackets after it: variants' numbers, or `*`.
    tags: Vec<&'a str>,
    text: &'a str,
}

fn comments(source: &str) -> impl Iterator<Item = Comment<'_>> {
    (1..).zip(source.lines()).flat_map(|(line, text)| {
        let directive = text.trim_start().strip_prefix("//@").map(|text| (false, text));
        let marks = text.split("//~").skip(1).map(|text| (true, text));
        directive.into_iter().chain(marks).map(move |(is_mark, text)| {
            match text.strip_prefix('[').and_then(|text| text.split_once(']')) {
                Some((tags, text)) => {
                    Comment { line, is_mark, tags: tags.split(',').map(str::trim).collect(), text }
                }
                None => Comment { line, is_mark, tags: Vec::new(), text },
            }
        })
    })
}

/// How many values `BUG` takes, from 0.
pub fn variants(source: &str) -> Result<u32> {
    let words = |text| str::split(text, |c: char| !c.is_ascii_alphanumeric() && c != '_');
    let compared = source.split("BUG == ").skip(1).filter_map(|after| words(after).next()?.parse().ok());
    let mut last = compared.fold(u32::from(words(source).any(|word| word == "BUG")), u32::max);
    for comment in comments(source) {
        for tag in comment.tags.iter().filter(|&&tag| tag != "*") {
            last =
                last.max(tag.parse().map_err(|_| format!("line {}: `{tag}` is no variant", comment.line))?);
        }
    }
    Ok(last + 1)
}

impl Script {
    pub fn parse(source: &str, bug: u32, has_twins: bool) -> Result<Self> {
        let mut script = Self {
            bug,
            options: format!("-DBUG={bug}"),
            also: Vec::new(),
            checks: Checks::DEFAULT,
            seed: 0,
            allocations: Vec::new(),
            buffers: Vec::new(),
            steps: Vec::new(),
            prints: (bug == 0).then(String::new),
            marks: Vec::new(),
        };
        for Comment { line, is_mark, tags, text } in comments(source) {
            let tokens = &mut Tokens::new(text);
            let applies = match tokens.peek() {
                _ if !tags.is_empty() => tags.iter().any(|&tag| tag == "*" || tag.parse() == Ok(bug)),
                _ if is_mark => bug > 0 || !has_twins,
                "expect" | "prints" => bug == 0,
                _ => true,
            };
            let parsed = match is_mark {
                _ if !applies => continue,
                true => Mark::parse(tokens, line).map(|mark| script.marks.push(mark)),
                false => script.directive(tokens, line).and_then(|()| tokens.expect("")),
            };
            parsed.map_err(|problem| format!("line {line}: {problem}"))?;
        }
        if !script.steps.iter().any(|(_, step)| matches!(step, Step::Launch { .. })) {
            return Err("there is no `//@ launch:`".into());
        }
        if bug > 0 && script.marks.is_empty() {
            return Err("this variant has no `//~` mark".into());
        }
        Ok(script)
    }

    fn directive(&mut self, tokens: &mut Tokens, line: u32) -> Result<()> {
        let name = tokens.take();
        tokens.eat(":");
        match name {
            "options" => self.options += &format!(" {}", tokens.remainder()),
            "also" => self.also.push(tokens.remainder().to_owned()),
            "free" => {
                let name = tokens.take();
                self.steps
                    .push((line, Step::Free(self.find(name).ok_or(format!("there is no buffer `{name}`"))?)));
            }
            "texture" => {
                let buffer = self.texture(tokens)?;
                self.buffers.push(buffer);
            }
            "checks" => self.checks = tokens.remainder().parse()?,
            "seed" => self.seed = self.size(tokens)?,
            "prints" => *self.prints.get_or_insert_default() += &tokens.string()?,
            "buffer" => {
                let buffer = self.buffer(tokens)?;
                self.buffers.push(buffer);
            }
            "launch" => self.steps.push((line, self.launch(tokens)?)),
            "expect" => {
                let (part, first) = self.part(tokens)?;
                tokens.expect("=")?;
                let values = Values::parse(tokens, self.bug)?;
                let tolerance = if tokens.eat("within") { Some(self.number(tokens)?.float()) } else { None };
                self.steps.push((line, Step::Expect { part, first, values, tolerance }));
            }
            _ => return Err(format!("there is no directive `{name}`")),
        }
        Ok(())
    }

    fn number(&self, tokens: &mut Tokens) -> Result<Number> {
        Expression::parse(tokens, self.bug)?.at(0)
    }

    fn size<T: TryFrom<i128>>(&self, tokens: &mut Tokens) -> Result<T> {
        let size = self.number(tokens)?.int()?;
        size.try_into().map_err(|_| format!("{size} is out of range"))
    }

    pub fn view(&self, index: usize) -> BufferView {
        let Buffer { allocation, ref bytes, access, .. } = self.buffers[index];
        let (offset, size) = (bytes.start as u64, bytes.len() as u64);
        BufferView { allocation, offset, size, access, number: Some(index as u64 + 1), name: None }
    }

    /// `KEY=X,Y`, or nothing.
    fn sizes(&self, tokens: &mut Tokens, key: &str) -> Result<Vec<u64>> {
        if !tokens.eat(key) {
            return Ok(Vec::new());
        }
        tokens.expect("=").and_then(|()| tokens.list(|tokens| self.size(tokens)))
    }

    /// `NAME: BUFFER size=X,Y channels=N FLAGS`, which makes a buffer that holds a descriptor.
    fn texture(&mut self, tokens: &mut Tokens) -> Result<Buffer> {
        let name = tokens.take().to_owned();
        tokens.expect(":")?;
        let (texels, _) = self.part(tokens)?;
        let (size, channels) =
            (padded(&self.sizes(tokens, "size")?, 1), padded(&self.sizes(tokens, "channels")?, 1)[0]);
        let Scalar { ty, signed } = texels.element;
        let modes =
            [("wrap", AddressMode::Wrap), ("mirror", AddressMode::Mirror), ("border", AddressMode::Border)];
        let descriptor = Descriptor {
            data: address_after(&self.allocations[..texels.allocation]) + texels.bytes.start as u64,
            size: size.map(|size| size as u32),
            pitch: size[0] * channels * u64::from(ty.bytes()),
            channels: channels as u32,
            channel_bits: ty.bits(),
            kind: if ty.is_float() {
                Kind::Float
            } else if signed {
                Kind::Signed
            } else {
                Kind::Unsigned
            },
            normalized_values: tokens.eat("normalized_values"),
            normalized_coordinates: tokens.eat("normalized_coordinates"),
            linear: tokens.eat("linear"),
            address_modes: [modes
                .into_iter()
                .find(|(word, _)| tokens.eat(word))
                .map_or(AddressMode::Clamp, |one| one.1); 3],
            border: [0.0; 4],
        };
        self.allocations.push((Descriptor::BYTES, Some(descriptor.to_bytes().into())));
        Ok(Buffer { name, allocation: self.allocations.len() - 1, bytes: 0..Descriptor::BYTES, ..texels })
    }

    pub fn find(&self, name: &str) -> Option<usize> {
        self.buffers.iter().position(|buffer| buffer.name == name)
    }

    /// `NAME: TYPE[COUNT] FLAG = VALUES`, or `NAME: PART FLAG` for a sub-buffer.
    fn buffer(&mut self, tokens: &mut Tokens) -> Result<Buffer> {
        let name = tokens.take().to_owned();
        if self.find(&name).is_some() {
            return Err(format!("there is a buffer `{name}` already"));
        }
        tokens.expect(":")?;
        if self.find(tokens.peek()).is_some() {
            let (part, _) = self.part(tokens)?;
            return Ok(Buffer { name, access: access(tokens).unwrap_or(part.access), ..part });
        }
        let element = values::scalar(tokens.take())?;
        tokens.expect("[")?;
        let count: usize = self.size(tokens)?;
        tokens.expect("]")?;
        let access = access(tokens).unwrap_or(BufferAccess::ReadWrite);
        let contents = tokens.eat("=").then(|| Values::parse(tokens, self.bug)?.bytes(element.ty, 0, count));
        let size = count * element.ty.bytes() as usize;
        self.allocations.push((size, contents.transpose()?));
        Ok(Buffer { name, element, allocation: self.allocations.len() - 1, bytes: 0..size, access })
    }

    /// `NAME`, `NAME[INDEX]` or `NAME[FROM..TO]`, and the index that it starts at.
    fn part(&self, tokens: &mut Tokens) -> Result<(Buffer, usize)> {
        let name = tokens.take();
        let whole = self.buffers[self.find(name).ok_or(format!("there is no buffer `{name}`"))?].clone();
        if !tokens.eat("[") {
            return Ok((whole, 0));
        }
        let from: usize = self.size(tokens)?;
        let to = if tokens.eat("..") { self.size(tokens)? } else { from + 1 };
        tokens.expect("]")?;
        let [start, end] =
            [from, to].map(|index| whole.bytes.start + index * whole.element.ty.bytes() as usize);
        if start >= end || end > whole.bytes.end {
            return Err(format!("`{name}` has no elements {from}..{to}"));
        }
        Ok((Buffer { bytes: start..end, ..whole }, from))
    }

    /// `KERNEL(ARGUMENTS) global=X,Y local=X,Y offset=X,Y shared=BYTES cluster=X,Y cooperative`
    fn launch(&self, tokens: &mut Tokens) -> Result<Step> {
        let kernel = tokens.take().to_owned();
        tokens.expect("(")?;
        let arguments =
            if tokens.peek() == ")" { Vec::new() } else { tokens.list(|tokens| self.argument(tokens))? };
        tokens.expect(")")?;
        let mut sizes = |key| self.sizes(tokens, key);
        let (global, local, offset) = (sizes("global")?, sizes("local")?, sizes("offset")?);
        let geometry = Geometry {
            dimensions: global.len() as u32,
            global: padded(&global, 1),
            local: match local.is_empty() {
                true => Geometry::default_local(padded(&global, 1)),
                false => padded(&local, 1).map(|size| size as u32),
            },
            offset: padded(&offset, 0),
        };
        geometry.check().map_err(|error| error.to_string())?;
        let shared = padded(&self.sizes(tokens, "shared")?, 0)[0];
        let cluster = Some(self.sizes(tokens, "cluster")?).filter(|sizes| !sizes.is_empty());
        let cluster = cluster.map(|sizes| padded(&sizes, 1).map(|size| size as u32));
        Ok(Step::Launch {
            kernel,
            arguments,
            geometry,
            shared,
            cluster,
            cooperative: tokens.eat("cooperative"),
        })
    }

    fn argument(&self, tokens: &mut Tokens) -> Result<Argument> {
        Ok(if let Some(buffer) = self.find(tokens.peek()) {
            tokens.take();
            Argument::Buffer(buffer)
        } else if tokens.eat("null") {
            Argument::Null
        } else if tokens.eat("local") {
            Argument::Local(self.size(tokens)?)
        } else if tokens.eat("{") {
            let lanes = tokens.list(|tokens| self.number(tokens))?;
            tokens.expect("}")?;
            Argument::Scalars(lanes)
        } else {
            Argument::Scalars(vec![self.number(tokens)?])
        })
    }
}

fn padded(sizes: &[u64], with: u64) -> [u64; 3] {
    [0, 1, 2].map(|axis| sizes.get(axis).copied().unwrap_or(with))
}

fn access(tokens: &mut Tokens) -> Option<BufferAccess> {
    let flags = [
        ("read_only", BufferAccess::ReadOnly),
        ("write_only", BufferAccess::WriteOnly),
        ("sealed", BufferAccess::Sealed),
    ];
    flags.into_iter().find(|(word, _)| tokens.eat(word)).map(|(_, access)| access)
}
