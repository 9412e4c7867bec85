//! Cuts one launch out as a tape of its own, with only the memory that it can reach.

use std::collections::{HashMap, HashSet};
use std::fs::File;
use std::ops::ControlFlow;

use warptape_calls::{BufferId, Call, Consumer, Op, Record};
use warptape_tape::{
    About, Catalog, Code, Content, Form, Listed, Memory, Region, Tape, WriteError, Writer, cuda,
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

/// Writes the launch to `file`, which is empty, and returns the new tape's size.
pub fn extract(catalog: &Catalog, listed: &Listed, memory: &Memory, file: File) -> Result<u64, Halt> {
    let tape = catalog.tape();
    let memory = reachable(tape, memory)?;
    let provenance = provenance(catalog, listed, &memory)?;
    let extracted = tape.about().extracted.or(Some(listed.id));
    let about = About { emulated: tape.about().emulated, extracted, ..provenance.about() };
    let out = Writer::create(file, about).map_err(cannot_write)?;
    let copy = |content: &mut Content| -> Result<(), Halt> {
        *content = out.store(&tape.read(*content)?)?;
        Ok(())
    };

    let Memory { inputs, mut cuda, mut after } = memory;
    let mut regions = Vec::new();
    each_launch(catalog, Some(listed.id), |_, history| {
        for region in &inputs.regions {
            Tape::require_room(region.before.size().saturating_mul(2))?;
            let defined =
                history.definedness(tape, region)?.bits().map(|bits| out.store(bits)).transpose()?;
            regions.push(Region { defined, ..*region });
        }
        Ok(ControlFlow::Break(()))
    })?;
    let mut code: Code = tape.load(inputs.code)?;
    code.program = Programs::new(catalog).origin(&code.program)?;
    (regions.iter_mut().map(|region| &mut region.before))
        .chain(after.iter_mut().flatten())
        .chain(code.program.parts.iter_mut().flat_map(|part| contents(&mut part.form)))
        .chain(cuda.iter_mut().flat_map(|cuda| &mut cuda.other_modules).flat_map(module_contents))
        .try_for_each(copy)?;

    let launch = listed.launch.clone();
    let (kernel, geometry) = (listed.begun.kernel.clone(), [launch.global, launch.local, launch.offset]);
    Solo { kernel, code, geometry, args: inputs.args, regions, cuda, after }.write(&out, &provenance)?;
    Ok(out.seal().map_err(cannot_write)?.bytes)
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
