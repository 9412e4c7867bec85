//! Cuts one launch out as a tape of its own, with only the memory that it can reach.

use std::collections::{HashMap, HashSet};
use std::fs::File;
use std::ops::ControlFlow;

use warptape_calls::{BufferId, Call, Consumer, Op, Record};
use warptape_tape::{
    About, Catalog, Code, Content, Form, Listed, Memory, Omission, Region, Tape, WriteError, Writer, cuda,
};

use crate::cuda::reach::reachable;
use crate::solo::{Provenance, Solo};
use crate::{Halt, Programs, each_launch, operands};

impl From<WriteError> for Halt {
    fn from(error: WriteError) -> Self {
        cannot_write(error)
    }
}

fn cannot_write(error: impl std::fmt::Display) -> Halt {
    Halt::Usage(format!("cannot write the new tape: {error}"))
}

/// How much larger than its launch's memory a tape may be.
const SPARE_BYTES: u64 = 10_000_000;
/// For the launch's call, the index, and the entry of the results but for its part for each region.
const CLOSING_BYTES: u64 = 100_000;
const REGION_BYTES: u64 = 32;
/// Results get this much even if the code has taken all that there was to spare.
const LEAST_ROOM: u64 = 1_000_000;

pub struct Extracted {
    pub bytes: u64,
    /// Why it has only a part of the results, if so.
    pub shortfall: Option<Omission>,
}

/// Writes the launch to `file`, which is empty. With `all_results`, the file's size has no bound.
pub fn extract(
    catalog: &Catalog,
    listed: &Listed,
    memory: &Memory,
    file: File,
    all_results: bool,
) -> Result<Extracted, Halt> {
    let tape = catalog.tape();
    let memory = reachable(tape, memory)?;
    let provenance = provenance(catalog, listed, &memory)?;
    let extracted = tape.about().extracted.or(Some(listed.id));
    let about = About { emulated: tape.about().emulated, extracted, ..provenance.about() };
    let out = Writer::create(file, about).map_err(cannot_write)?;
    let copy = |content: &mut Content| -> Result<(), Halt> {
        *content = out.copy::<Halt>(tape, *content)?.content;
        Ok(())
    };

    let limit = if all_results { u64::MAX } else { memory.size().saturating_add(SPARE_BYTES) };
    let Memory { inputs, mut cuda, after } = memory;
    let (mut regions, mut copies) = (Vec::new(), Vec::new());
    each_launch(catalog, Some(listed.id), |_, history| {
        for region in &inputs.regions {
            Tape::require_room(region.before.size().saturating_mul(2))?;
            let defined =
                history.definedness(tape, region)?.bits().map(|bits| out.store(bits)).transpose()?;
            let copy = out.copy::<Halt>(tape, region.before)?;
            regions.push(Region { before: copy.content, defined, ..*region });
            copies.push(copy);
        }
        Ok(ControlFlow::Break(()))
    })?;
    let mut code: Code = tape.load(inputs.code)?;
    code.program = Programs::new(catalog).origin(&code.program)?;
    (code.program.parts.iter_mut().flat_map(|part| contents(&mut part.form)))
        .chain(cuda.iter_mut().flat_map(|cuda| &mut cuda.other_modules).flat_map(module_contents))
        .try_for_each(copy)?;

    let launch = listed.launch.clone();
    let (kernel, geometry) = (listed.begun.kernel.clone(), [launch.global, launch.local, launch.offset]);
    let mut shortfall = None;
    let copy_results = |after: Result<Vec<_>, _>| {
        let taken = out.size() + CLOSING_BYTES + REGION_BYTES * copies.len() as u64;
        let room = limit.saturating_sub(taken).max(LEAST_ROOM);
        let after = match after {
            Ok(after) => out.copy_results::<Halt>(tape, (&copies, &after), room)?.map_err(Omission::Excerpt),
            Err(Omission::Excerpt(mut excerpt)) => {
                excerpt.after.iter_mut().chain([&mut excerpt.digests]).try_for_each(copy)?;
                Err(Omission::Excerpt(excerpt))
            }
            Err(why) => Err(why),
        };
        shortfall = after.clone().err().filter(|why| matches!(why, Omission::Excerpt(_)));
        Ok::<_, Halt>(after)
    };
    let solo = Solo { kernel, code, geometry, args: inputs.args, regions, cuda, after };
    solo.write_with(&out, &provenance, copy_results)?;
    Ok(Extracted { bytes: out.seal().map_err(cannot_write)?.bytes, shortfall })
}

fn contents(form: &mut Form) -> Vec<&mut Content> {
    match form {
        Form::Source { text, unit } => [text].into_iter().chain(unit).collect(),
        Form::Intermediate { code, .. } | Form::Binary { code, .. } => vec![code],
        Form::BuiltIn { .. } => Vec::new(),
        Form::Cuda(module) => module_contents(module).collect(),
    }
}

fn module_contents(module: &mut cuda::Module) -> impl Iterator<Item = &mut Content> {
    module.ptx.iter_mut().chain(&mut module.image).chain(module.sources.iter_mut().map(|it| &mut it.1))
}

fn provenance(catalog: &Catalog, listed: &Listed, memory: &Memory) -> Result<Provenance, Halt> {
    let named = operands(memory).into_iter().map(|operand| BufferId(operand.buffer));
    let wanted = named.chain(memory.inputs.regions.iter().map(|region| region.buffer)).collect();
    let mut creations = Creations { wanted, found: HashMap::new() };
    catalog.tape().play(&mut creations)?;
    let mut sites = HashMap::new();
    for call in creations.found.values().chain([&listed.begun.call]) {
        sites.extend(catalog.site(call.site)?.map(|site| (site.id, site.frames)));
    }
    Ok(Provenance {
        command: catalog.tape().about().command.clone(),
        device: catalog.device(memory.inputs.device).cloned().unwrap_or_default(),
        call: Some(listed.begun.call.clone()),
        creations: creations.found,
        sites,
    })
}

/// Finds the calls that created some buffers.
struct Creations {
    wanted: HashSet<BufferId>,
    found: HashMap<BufferId, Call>,
}

impl Consumer for Creations {
    fn record(&mut self, record: &Record) {
        if let Record::Call(call @ Call { op: Op::CreateBuffer(buffer), .. }) = record
            && self.wanted.contains(&buffer.id)
        {
            self.found.insert(buffer.id, call.clone());
        }
    }
}
