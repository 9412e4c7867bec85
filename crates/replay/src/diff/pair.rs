//! Compares a launch with its counterpart.
//!
//! Blocks with equal hashes are not unpacked. The others are compared one run of them at a time, whose scale is
//! at most the buffer's: so only a buffer that then seems to differ is read whole.

use std::collections::{BTreeMap, HashMap};
use std::ops::Range;

use warptape_data::{Element, spell_bytes};
use warptape_ir::ParamKind;
use warptape_tape::{Argument, Code, Content, Form, Listed, Memory, Omission, Shape, Version};

use super::Differ;
use super::survey::{News, Surveyed};
use crate::code::Piece;
use crate::compare::Sides;
use crate::layout::Layout;
use crate::{Description, Difference, Halt, Operand, Role, operands, scalar_element};

pub struct Pair {
    pub listed: [Listed; 2],
    /// What differs among the values that the launches changed, and among those that they were newly given.
    pub results: Vec<Mismatch>,
    pub given: Vec<Mismatch>,
    /// What agrees, but not bit for bit.
    pub(super) close: Vec<Mismatch>,
    pub(super) gap: Option<Omission>,
    /// Cut to the bytes that both have.
    couples: Vec<[Operand; 2]>,
    /// The positions of the arguments whose buffers have other sizes, and those.
    pub resized: Vec<(usize, [u64; 2])>,
    /// By their addresses in the second run, the couples' addresses in the first, and their sizes.
    moved: BTreeMap<u64, (u64, u64)>,
}

#[derive(Clone, Debug)]
pub struct Mismatch {
    pub operands: [Operand; 2],
    pub description: Description,
    /// Its recorded values are the first run's, and its offset counts from the operands' first byte.
    pub difference: Difference,
}

/// What tells the values that count from the others.
#[derive(Clone, Copy)]
enum Base<'m> {
    /// They differ from these.
    Earlier(Content),
    /// They have a byte that is not zero here. It has one for each byte of the region.
    Marked(&'m [u8]),
    All,
}

impl Pair {
    pub fn first(&self) -> Option<&Mismatch> {
        self.results.first().or(self.given.first())
    }

    fn memory(&self, side: usize) -> &Memory {
        self.listed[side].memory.as_ref().expect("only launches with memory have couples")
    }

    /// Of pairs that differ, the least remote are the likeliest counterparts.
    pub(super) fn remoteness(&self) -> impl Ord {
        let [ours, theirs] = self.listed.each_ref().map(|it| &it.launch);
        let count: u64 = self.results.iter().map(|it| it.difference.count).sum();
        (ours.global != theirs.global, self.resized.len(), self.values().count(), self.given.len(), count)
    }

    /// The arguments that are not memory, and differ.
    fn values(&self) -> impl Iterator<Item = (usize, [&Argument; 2])> {
        let [ours, theirs] = self.listed.each_ref().map(|it| it.memory.iter().flat_map(|it| &it.inputs.args));
        ours.zip(theirs).map(<[_; 2]>::from).enumerate().filter(|(_, args)| match args {
            [Argument::Memory(_), Argument::Memory(_)] => false,
            [Argument::Bytes(ours), Argument::Bytes(theirs)] => {
                let mut theirs = theirs.clone();
                self.relocate(ours, &mut theirs, 0);
                *ours != theirs
            }
            [ours, theirs] => ours != theirs,
        })
    }

    /// Makes pointers to the same place equal. `start` is the offset of the bytes in something aligned.
    fn relocate(&self, ours: &[u8], theirs: &mut [u8], start: usize) {
        let lead = start.wrapping_neg() % 8;
        let (Some(ours), Some(theirs), false) =
            (ours.get(lead..), theirs.get_mut(lead..), self.moved.is_empty())
        else {
            return;
        };
        for (ours, theirs) in
            ours.as_chunks().0.iter().zip(theirs.as_chunks_mut().0).filter(|it| it.0 != it.1)
        {
            let (address, pointer) = (u64::from_le_bytes(*ours), u64::from_le_bytes(*theirs));
            // One that points just past a buffer may also point into the next.
            let mut below = self.moved.range(..=pointer).rev().take(2);
            if below.any(|(from, (to, size))| pointer - from <= *size && to + (pointer - from) == address) {
                *theirs = *ours;
            }
        }
    }

    fn couple(&mut self, memory: [&Memory; 2]) {
        let [ours, theirs] = memory.map(operands);
        let named: HashMap<_, _> = theirs.iter().map(|it| (&it.role, it)).collect();
        for our in ours.iter().filter(|it| it.role != Role::Reached) {
            let Some(&their) = named.get(&our.role).filter(|it| !(it.is_repeat && our.is_repeat)) else {
                continue;
            };
            let mut couple = [our.clone(), their.clone()];
            if our.pointer != their.pointer {
                couple = [our.ahead(), their.ahead()];
            } else if let (Role::Argument(position), true) = (&our.role, our.range.len() != their.range.len())
            {
                self.resized.push((*position, couple.each_ref().map(|it| it.range.len() as u64)));
            }
            let len = couple[0].range.len().min(couple[1].range.len());
            couple.iter_mut().for_each(|it| it.range.end = it.range.start + len);
            self.couples.push(couple);
        }
        // What only pointers lead to is paired by size, in the order of its creation.
        let mut reached = BTreeMap::<_, [Vec<Operand>; 2]>::new();
        for (side, mut all) in [ours, theirs].into_iter().enumerate() {
            all.retain(|it| it.role == Role::Reached);
            all.sort_by_key(|it| it.buffer);
            all.into_iter().for_each(|it| reached.entry(it.range.len()).or_default()[side].push(it));
        }
        for mut alike in reached.into_values() {
            let is_uneven = |alike: &[Vec<Operand>; 2]| alike[0].len() != alike[1].len();
            if is_uneven(&alike) {
                for (all, Memory { inputs, after, .. }) in alike.iter_mut().zip(memory) {
                    all.retain(|it| {
                        after.as_ref().is_ok_and(|all| all[it.region] != inputs.regions[it.region].before)
                    });
                }
            }
            if is_uneven(&alike) {
                let why = "it changed memory that no argument names, and that has no clear counterpart";
                self.gap = Some(Omission::Failed(why.into()));
                continue;
            }
            let [ours, theirs] = alike;
            self.couples.extend(ours.into_iter().zip(theirs).map(<[_; 2]>::from));
        }
        for couple in &self.couples {
            if let [Shape::Addressed { address: to }, Shape::Addressed { address: from }] =
                [0, 1].map(|side| memory[side].inputs.regions[couple[side].region].shape)
            {
                let [ours, theirs] = couple.each_ref().map(|it| it.range.start as u64);
                self.moved.insert(from + theirs, (to + ours, couple[0].range.len() as u64));
            }
        }
    }
}

impl Differ<'_> {
    pub(super) fn pair(&mut self, launches: [&Surveyed; 2]) -> Result<Pair, Halt> {
        let listed = self.both(|differ, side| {
            let gone = || Halt::Usage("a tape changed while it was read".into());
            differ.catalogs[side].launch(launches[side].id)?.ok_or_else(gone)
        })?;
        let [ours, theirs] = listed.each_ref().map(|it| it.memory.clone());
        let mut pair = Pair {
            listed,
            results: Vec::new(),
            given: Vec::new(),
            close: Vec::new(),
            gap: None,
            couples: Vec::new(),
            resized: Vec::new(),
            moved: BTreeMap::new(),
        };
        let memory = match (&ours, &theirs) {
            (Ok(ours), Ok(theirs)) => [ours, theirs],
            (Err(why), _) | (_, Err(why)) => return Ok(Pair { gap: Some(why.clone()), ..pair }),
        };
        pair.couple(memory);
        for couple in pair.couples.clone() {
            let region = |side: usize| &memory[side].inputs.regions[couple[side].region];
            let news = |side: usize| launches[side].news.get(&couple[side].region);
            let before = [0, 1].map(|side| region(side).before);
            if (news(0).is_some() || news(1).is_some())
                && !self.unequal(&couple, before, [None; 2])?.is_empty()
            {
                let defined = self.both(|differ, side| match (news(side), region(side).defined) {
                    (Some(News::Unseen(_)), Some(bits)) => Ok(Some(differ.catalogs[side].tape().read(bits)?)),
                    (Some(News::Unseen(undefined)), None) => {
                        warptape_tape::Tape::require_room(before[side].size())?;
                        Ok(undefined.definedness(before[side].size() as usize).bits().map(<[u8]>::to_vec))
                    }
                    _ => Ok(None),
                })?;
                let base = [0, 1].map(|side| match news(side) {
                    None => Base::Earlier(before[side]),
                    Some(&News::Since(earlier)) => Base::Earlier(earlier),
                    Some(News::Unseen(_)) => defined[side].as_deref().map_or(Base::All, Base::Marked),
                });
                if let Some(found) = self.mismatch(&pair, &couple, before, base)? {
                    if found.difference.count > 0 { &mut pair.given } else { &mut pair.close }.push(found);
                }
            }
            match (&memory[0].after, &memory[1].after) {
                (Ok(ours), Ok(theirs)) => {
                    let after = [ours[couple[0].region], theirs[couple[1].region]];
                    if let Some(found) = self.mismatch(&pair, &couple, after, before.map(Base::Earlier))? {
                        if found.difference.count > 0 { &mut pair.results } else { &mut pair.close }
                            .push(found);
                    }
                }
                (Err(why), _) | (_, Err(why)) => pair.gap = Some(why.clone()),
            }
        }
        // What both launches overwrote with the same results may have been anything.
        if let (Ok(ours), Ok(theirs), true) = (&memory[0].after, &memory[1].after, pair.results.is_empty()) {
            for given in std::mem::take(&mut pair.given) {
                let after = [ours[given.operands[0].region], theirs[given.operands[1].region]];
                let left = self.mismatch(&pair, &given.operands, after, [Base::All; 2])?;
                pair.given.extend(left.filter(|it| it.difference.count > 0).map(|_| given));
            }
        }
        Ok(pair)
    }

    pub(super) fn is_given_the_same(&mut self, pair: &Pair) -> Result<bool, Halt> {
        let is_alike =
            pair.listed[0].launch.global == pair.listed[1].launch.global && pair.resized.is_empty();
        if !is_alike || !pair.given.is_empty() || pair.values().next().is_some() {
            return Ok(false);
        }
        // What a launch overwrites may have held anything.
        let is_overwritten = |it: &Mismatch| pair.results.iter().any(|result| result.operands == it.operands);
        Ok(self
            .inputs(pair, &HashMap::new())?
            .iter()
            .all(|it| it.difference.count == 0 || is_overwritten(it)))
    }

    /// The first run's regions that do not start out as their counterparts do.
    pub fn unlike_regions(&mut self, pair: &Pair) -> Result<Vec<usize>, Halt> {
        let mut regions = Vec::new();
        for couple in &pair.couples {
            let before = [0, 1].map(|side| pair.memory(side).inputs.regions[couple[side].region].before);
            regions.extend(self.unequal(couple, before, [None; 2])?.first().map(|_| couple[0].region));
        }
        Ok(regions)
    }

    /// Compares the memory before the launches, within the tolerance or not. Of a region of the first run that
    /// is in `read`, only the bytes that are not zero there count.
    pub fn inputs(&mut self, pair: &Pair, read: &HashMap<usize, Vec<u8>>) -> Result<Vec<Mismatch>, Halt> {
        let mut found = Vec::new();
        for couple in &pair.couples {
            let before = [0, 1].map(|side| pair.memory(side).inputs.regions[couple[side].region].before);
            let ours = read.get(&couple[0].region).map_or(Base::All, |marks| Base::Marked(marks));
            found.extend(self.mismatch(pair, couple, before, [ours, Base::Earlier(before[1])])?);
        }
        Ok(found)
    }

    /// The positions of the arguments that differ and may have padding, and the second run's bytes for each, with
    /// the first run's addresses.
    pub fn padded_values(&mut self, pair: &Pair) -> Vec<(usize, Vec<u8>)> {
        let module = self.programs[0].module(pair.memory(0).inputs.code).ok();
        let kernel = module.as_ref().and_then(|module| module.kernel(&pair.listed[0].begun.kernel));
        let other = |(position, args): (usize, [&Argument; 2])| {
            let kind = &kernel?.params.get(position)?.kind;
            let is_padded = matches!(kind, ParamKind::Struct { .. } | ParamKind::Scalars { count: 3, .. });
            let [Argument::Bytes(ours), Argument::Bytes(theirs)] = args else { return None };
            let mut theirs = theirs.clone();
            pair.relocate(ours, &mut theirs, 0);
            (is_padded && ours.len() == theirs.len()).then_some((position, theirs))
        };
        pair.values().filter_map(other).collect()
    }

    /// The name and both values of each argument that differs and is not a buffer in both, but for those at
    /// the positions `idle`.
    pub fn values(&mut self, pair: &Pair, idle: &[usize]) -> Vec<(String, [String; 2])> {
        let module = self.programs[0].module(pair.memory(0).inputs.code).ok();
        let kernel = module.as_ref().and_then(|module| module.kernel(&pair.listed[0].begun.kernel));
        let describe = |(position, args): (usize, [&Argument; 2])| {
            let param = kernel.and_then(|kernel| kernel.params.get(position));
            let element = param.and_then(scalar_element);
            let name = param.map_or(format!("argument {position}"), |param| format!("`{}`", param.name));
            (name, args.map(|arg| spell(arg, element)))
        };
        pair.values().filter(|it| !idle.contains(&it.0)).map(describe).collect()
    }

    /// Whether the two kernels were built from the same text with the same options. Headers are not compared. It
    /// is not known where a device's own binary stands against anything but itself.
    pub fn is_same_code(&mut self, pair: &Pair) -> Result<Option<bool>, Halt> {
        let name = |bytes: &[u8]| {
            let own =
                str::from_utf8(bytes).map_or(bytes, |text| warptape_report::as_written(text).as_bytes());
            warptape_tape::name_of(own)
        };
        let mut has_binary = false;
        let [ours, theirs] = self.both(|differ, side| {
            let tape = differ.catalogs[side].tape();
            let code: Code = tape.load(pair.memory(side).inputs.code)?;
            let mut hashes = Vec::new();
            for piece in differ.programs[side].resolve(&code)?.pieces {
                hashes.push(match piece {
                    // The virtual device's binaries also hold the option that the recorder adds.
                    Piece::Unit(unit) => (
                        name(unit.source()),
                        unit.options().trim_start_matches("-cl-kernel-arg-info ").to_owned(),
                    ),
                    Piece::Bare { source, options, .. } => (name(&source), options),
                    Piece::Opaque(part) => {
                        has_binary |= matches!(part.form, Form::Binary { .. });
                        let stored = match part.form {
                            Form::Source { text, .. } => Some(text),
                            Form::Intermediate { code, .. } | Form::Binary { code, .. } => Some(code),
                            Form::Cuda(module) => module.ptx,
                            Form::BuiltIn { .. } => None,
                        };
                        (name(&tape.read(stored.unwrap_or_default())?), part.options)
                    }
                });
            }
            Ok(hashes)
        })?;
        Ok(Some(ours == theirs).filter(|&is_same| is_same || !has_binary))
    }

    fn unequal(
        &mut self,
        couple: &[Operand; 2],
        content: [Content; 2],
        earlier: [Option<Content>; 2],
    ) -> Result<Vec<Range<usize>>, Halt> {
        let version = |side: usize| Version {
            content: content[side],
            earlier: earlier[side],
            start: couple[side].range.start,
        };
        self.likeness.unequal([0, 1].map(version), couple[0].range.len()).map_err(|(side, error)| {
            self.reading = side;
            error.into()
        })
    }

    /// None if the values that count have the same bits.
    fn mismatch(
        &mut self,
        pair: &Pair,
        couple: &[Operand; 2],
        content: [Content; 2],
        base: [Base; 2],
    ) -> Result<Option<Mismatch>, Halt> {
        let earlier = base.map(|base| if let Base::Earlier(earlier) = base { Some(earlier) } else { None });
        let parts = self.unequal(couple, content, earlier)?;
        if parts.is_empty() {
            return Ok(None);
        }
        let mut description = Description::default();
        for side in [0, 1] {
            if description.layout.is_none() {
                self.reading = side;
                description = self.programs[side].describe(pair.memory(side), &couple[side])?;
            }
        }
        description.layout = description.layout.or_else(|| self.fallback.map(Layout::of_element));
        let (len, stride) = (couple[0].range.len(), description.stride());
        let mut compare = |part: Range<usize>| {
            let [(ours, our_base), (mut theirs, their_base)] = self.both(|differ, side| {
                let (tape, start) = (differ.catalogs[side].tape(), couple[side].range.start);
                let range = start + part.start..start + part.end;
                let bytes = tape.read_part(content[side], range.clone())?;
                let base = match base[side] {
                    Base::Earlier(earlier) => tape.read_part(earlier, range)?,
                    Base::Marked(marks) => {
                        bytes.iter().zip(&marks[range]).map(|(byte, mark)| byte ^ mark).collect()
                    }
                    Base::All => bytes.iter().map(|byte| !byte).collect(),
                };
                Ok((bytes, base))
            })?;
            pair.relocate(&ours, &mut theirs, couple[0].range.start + part.start);
            let sides = Sides { before: [&our_base, &their_base], recorded: &ours, replayed: &theirs };
            Ok::<_, Halt>(sides.compare(description.layout.clone(), self.tolerance))
        };
        let mut worst: Option<Difference> = None;
        for part in parts {
            let part = part.start - part.start % stride..part.end.next_multiple_of(stride).min(len);
            let found = compare(part.clone())?;
            if found.count > 0 {
                worst = Some(if part.len() == len { found } else { compare(0..len)? });
                break;
            }
            if found.allowed.is_some()
                && worst.as_ref().is_none_or(|it| it.largest_error < found.largest_error)
            {
                worst = Some(found);
            }
        }
        Ok(worst.map(|difference| Mismatch { operands: couple.clone(), description, difference }))
    }
}

fn spell(argument: &Argument, element: Option<Element>) -> String {
    match argument {
        Argument::Bytes(bytes) => spell_bytes(bytes, element),
        Argument::Null => "null".into(),
        Argument::Local { size } => format!("{size} bytes of local memory"),
        Argument::Sampler(sampler) => format!("{sampler:?}"),
        Argument::Memory(view) => format!("buffer {}", view.buffer),
    }
}
