//! Finds the source of a launch's kernel, applies the user's edit, and compiles it for the emulator.

use std::cell::RefCell;
use std::collections::HashMap;
use std::sync::Arc;

use warptape_calls::{Access, ProgramId};
use warptape_ir::{Param, ParamKind, ValidModule};
use warptape_opencl_c::{Binary, BuildError, Request, Spirv, Unit};
use warptape_ptx::{Ptx, without_comments};
use warptape_tape::{Argument, Catalog, Code, Content, Form, Memory, Part, Program, Tape};

use crate::Halt;
use crate::cuda::code::{self as ptx, Parsed, module_of};
use crate::effects::Effects;

/// A library makes a program for each size of problem, and each module takes megabytes.
const MAX_MODULES: usize = 64;

pub struct Programs<'a> {
    catalog: &'a Catalog<'a>,
    edit: Option<Edit>,
    modules: HashMap<Content, Result<Arc<ValidModule>, String>>,
    parsed: RefCell<Parsed>,
    effects: HashMap<Content, Option<Arc<Effects>>>,
    sizes: HashMap<(ProgramId, String), Vec<Option<u64>>>,
}

struct Edit {
    source: Vec<u8>,
    /// It replaces any kernel's source, and not only that of the kernels that it names.
    always: bool,
}

/// A part of a program, in the best form that the tape has for it.
pub(crate) enum Piece {
    Unit(Unit),
    /// Source whose headers were not gathered, and why.
    Bare {
        source: Vec<u8>,
        options: String,
        why: String,
    },
    Opaque(Part),
}

pub(crate) struct Resolved {
    pub pieces: Vec<Piece>,
    pub link: Option<String>,
    pub edited: bool,
}

impl<'a> Programs<'a> {
    pub fn new(catalog: &'a Catalog<'a>) -> Self {
        Self {
            catalog,
            edit: None,
            modules: HashMap::new(),
            parsed: RefCell::default(),
            effects: HashMap::new(),
            sizes: HashMap::new(),
        }
    }

    /// Puts `source` in place of the source of the kernels that it names, or `always`. It is built with the
    /// recorded options and headers.
    pub fn with_source(self, source: Vec<u8>, always: bool) -> Self {
        Self { edit: Some(Edit { source, always }), ..self }
    }

    pub fn tape(&self) -> &'a Tape {
        self.catalog.tape()
    }

    pub fn is_edited(&self, kernel: &str) -> bool {
        self.edit_of(kernel).is_some()
    }

    pub(crate) fn edit_of(&self, kernel: &str) -> Option<&[u8]> {
        let Edit { source, always } = self.edit.as_ref()?;
        (*always || names(source, kernel) || ptx::defines(source, kernel)).then_some(source)
    }

    /// A kernel's parsed module, if it is CUDA's.
    pub(crate) fn ptx(&self, code: &Code) -> Result<Option<Arc<Ptx>>, Halt> {
        let parse = |module| self.parsed.borrow_mut().get(self.tape(), module, self.edit_of(&code.kernel));
        module_of(code).map(parse).transpose()
    }

    /// The text of the file that defines a kernel.
    pub fn source(&self, code: Content) -> Result<Vec<u8>, Halt> {
        let code: Code = self.tape().load(code)?;
        if let Some(module) = module_of(&code) {
            return ptx::text_of(self.tape(), module);
        }
        let pieces = self.resolve(&code)?.pieces;
        let source = pieces.get(defining(&pieces, &code.kernel)).and_then(|it| it.file_of(&code.kernel));
        let missing = || Halt::Unsupported(format!("the tape has no source for `{}`", code.kernel));
        source.map(<[u8]>::to_vec).ok_or_else(missing)
    }

    /// The program with the binaries that were built during the recording replaced by what they were built from.
    pub(crate) fn origin(&self, program: &Program) -> Result<Program, Halt> {
        let mut whole = Program { parts: Vec::new(), link: program.link.clone() };
        for part in &program.parts {
            let origin = match &part.form {
                Form::Binary { name, .. } => self.catalog.origin_of_binary(name)?,
                _ => None,
            };
            let origin = origin.unwrap_or_else(|| Program { parts: vec![part.clone()], link: None });
            whole.link = whole.link.or(origin.link);
            whole.parts.extend(origin.parts);
            if whole.parts.len() > 10_000 {
                return Err(Halt::Unsupported("cannot build a program of more than 10,000 parts".into()));
            }
        }
        Ok(whole)
    }

    pub(crate) fn resolve(&self, code: &Code) -> Result<Resolved, Halt> {
        let tape = self.tape();
        let Program { parts, mut link } = self.origin(&code.program)?;
        let size = |part: &Part| match part.form {
            Form::Source { unit: Ok(stored), .. }
            | Form::Source { text: stored, .. }
            | Form::Binary { code: stored, .. }
            | Form::Intermediate { code: stored, .. } => stored.size(),
            Form::BuiltIn { .. } | Form::Cuda(_) => 0,
        };
        Tape::require_room(parts.iter().map(size).fold(0, u64::saturating_add).saturating_mul(4))?;
        let mut pieces = Vec::new();
        for part in parts {
            match part.form {
                Form::Source { unit: Ok(unit), .. } => pieces.push(Piece::Unit(tape.load(unit)?)),
                Form::Source { text, unit: Err(why) } => {
                    pieces.push(Piece::Bare { source: tape.read(text)?, options: part.options, why });
                }
                // The virtual device's binaries carry their source.
                Form::Binary { code, .. } => match Binary::decode(&tape.read(code)?) {
                    Some(binary) => pieces.extend(binary.units.into_iter().map(Piece::Unit)),
                    None => pieces.push(Piece::Opaque(part)),
                },
                _ => pieces.push(Piece::Opaque(part)),
            }
        }
        if pieces.len() > 1 {
            link.get_or_insert_default();
        }
        let edit = self.edit.as_ref().filter(|_| self.is_edited(&code.kernel));
        let at = defining(&pieces, &code.kernel);
        if let (Some(edit), Some(piece)) = (edit, pieces.get_mut(at)) {
            *piece = piece.with_source(&edit.source, &code.kernel)?;
        }
        Ok(Resolved { pieces, link, edited: edit.is_some() })
    }

    /// The module for the stored [`Code`] of a launch.
    pub fn module(&mut self, stored: Content) -> Result<Arc<ValidModule>, Halt> {
        if !self.modules.contains_key(&stored) {
            let built = match self.compile(&self.tape().load(stored)?) {
                Ok(module) => Ok(module),
                Err(Halt::Unsupported(why)) => Err(why),
                Err(other) => return Err(other),
            };
            if self.modules.len() >= MAX_MODULES {
                self.modules.clear();
            }
            self.modules.insert(stored, built);
        }
        self.modules[&stored].clone().map_err(Halt::Unsupported)
    }

    /// None if the kernel cannot be emulated.
    pub(crate) fn effects(&mut self, stored: Content) -> Option<Arc<Effects>> {
        if !self.effects.contains_key(&stored) {
            let both = self.module(stored).ok().zip(self.tape().load::<Code>(stored).ok());
            let effects = both.and_then(|(module, code)| Effects::of(&module, &code.kernel));
            self.effects.insert(stored, effects.map(Arc::new));
        }
        self.effects[&stored].clone()
    }

    /// For each of a launch's regions, whether its kernel can write there, or did on the device.
    pub fn may_write(&mut self, memory: &Memory) -> Vec<bool> {
        let (regions, effects) = (&memory.inputs.regions, self.effects(memory.inputs.code));
        let everywhere = match &effects {
            Some(effects) => effects.elsewhere.written || effects.params.len() != memory.inputs.args.len(),
            None => memory.cuda.is_some(),
        };
        let changed = |at: usize| memory.after.as_ref().is_ok_and(|after| after[at] != regions[at].before);
        let mut written: Vec<_> = (0..regions.len()).map(|at| everywhere || changed(at)).collect();
        for (at, arg) in memory.inputs.args.iter().enumerate() {
            let writes = effects.as_ref().and_then(|effects| effects.params.get(at)).map(|used| used.written);
            match arg {
                Argument::Memory(view) => {
                    written[view.region as usize] |= writes.unwrap_or(view.access != Access::ReadOnly);
                }
                // The emulator may find a buffer at this address where the recorder saw none.
                Argument::Bytes(_) if writes == Some(true) && memory.cuda.is_some() => written.fill(true),
                _ => {}
            }
        }
        for variable in memory.cuda.iter().flat_map(|cuda| &cuda.variables) {
            let mut all = effects.iter().flat_map(|effects| &effects.variables);
            written[variable.view.region as usize] |=
                variable.module.is_none() && all.any(|it| *it.0 == variable.symbol && it.1.written);
        }
        written
    }

    /// Whether a launch can leave bits undefined although all its inputs are defined.
    pub fn makes_undefined(&mut self, memory: &Memory) -> bool {
        self.effects(memory.inputs.code).is_some_and(|effects| effects.makes_undefined)
    }

    /// The size of a parameter that is passed by value, if its program can be compiled.
    pub fn parameter_size(&mut self, program: ProgramId, kernel: &str, index: usize) -> Option<u64> {
        let key = (program, kernel.to_owned());
        if !self.sizes.contains_key(&key) {
            let sizes = self.parameter_sizes(program, kernel).unwrap_or_default();
            self.sizes.insert(key.clone(), sizes);
        }
        *self.sizes[&key].get(index)?
    }

    fn parameter_sizes(&self, program: ProgramId, kernel: &str) -> Option<Vec<Option<u64>>> {
        let code =
            Code { kernel: kernel.into(), params: Vec::new(), program: self.catalog.program(program).ok()?? };
        let size = |param: &Param| match param.kind {
            ParamKind::Scalars { size, .. } | ParamKind::Struct { size } => Some(size),
            _ => None,
        };
        Some(self.compile(&code).ok()?.kernel(kernel)?.params.iter().map(size).collect())
    }

    /// The module of a kernel's program.
    pub fn compile(&self, code: &Code) -> Result<Arc<ValidModule>, Halt> {
        if let Some((parsed, module)) = self.ptx(code)?.zip(module_of(code)) {
            return ptx::lower(self.tape(), &parsed, module, &code.kernel, self.edit_of(&code.kernel))
                .map(Arc::new);
        }
        let Resolved { pieces, edited, .. } = self.resolve(code)?;
        let units =
            pieces.into_iter().map(|piece| piece.into_unit(self.tape())).collect::<Result<Vec<_>, _>>()?;
        match warptape_opencl_c::build(&units) {
            Ok(built) => Ok(built.module),
            Err(BuildError::Source(log)) if edited => Err(edit_fails(&log)),
            Err(BuildError::Source(log)) => Err(Halt::Unsupported(format!(
                "cannot emulate a program that clang refuses, though the device's compiler took it:\n{}",
                log.trim_end()
            ))),
            Err(error) => Err(Halt::Unsupported(format!("cannot emulate the program: {error}"))),
        }
    }
}

pub(crate) fn edit_fails(log: &str) -> Halt {
    Halt::Usage(format!("the edited source does not compile:\n{}", log.trim_end()))
}

impl Piece {
    fn source(&self) -> Option<&[u8]> {
        match self {
            Self::Unit(unit) => Some(unit.source()).filter(|_| !unit.is_spirv()),
            Self::Bare { source, .. } => Some(source),
            Self::Opaque(_) => None,
        }
    }

    /// The path and text of the included file that defines a kernel, if the source itself does not.
    fn header_of(&self, kernel: &str) -> Option<(&str, &[u8])> {
        let Self::Unit(unit) = self else { return None };
        unit.headers().find(|(_, text)| defines(text, kernel)).filter(|_| !defines(unit.source(), kernel))
    }

    fn file_of(&self, kernel: &str) -> Option<&[u8]> {
        self.header_of(kernel).map(|(_, text)| text).or(self.source())
    }

    fn with_source(&self, source: &[u8], kernel: &str) -> Result<Self, Halt> {
        Ok(match self {
            Self::Unit(unit) => Self::Unit(match self.header_of(kernel) {
                Some((path, _)) if defines(source, kernel) => unit.with_header(path, source),
                _ => unit.with_source(source),
            }),
            Self::Bare { options, why, .. } => {
                Self::Bare { source: source.to_vec(), options: options.clone(), why: why.clone() }
            }
            // The user's own source may read their files, but the tape's options must not choose which.
            Self::Opaque(_) => {
                let unit =
                    warptape_opencl_c::capture(&Request { source, options: "", headers: &[], device: None });
                Self::Unit(unit.map_err(|error| edit_fails(&error.to_string()))?)
            }
        })
    }

    fn into_unit(self, tape: &Tape) -> Result<Unit, Halt> {
        let why = match self {
            Self::Unit(unit) => return Ok(unit),
            Self::Bare { why, .. } => format!("a program whose headers were not recorded: {why}"),
            Self::Opaque(part) => match part.form {
                Form::Intermediate { code, constants } => {
                    let specialised = Spirv::new(&tape.read(code)?).and_then(|mut module| {
                        let all = constants.iter().all(|(id, value)| module.specialise(*id, value).is_ok());
                        all.then_some(module)
                    });
                    match specialised {
                        Some(module) => return Ok(module.unit()),
                        None => "a program in an intermediate language that is not SPIR-V".to_owned(),
                    }
                }
                Form::BuiltIn { .. } => "a kernel that is built into the device".to_owned(),
                _ => "a program that was loaded as a device's binary; record with the program's cache of \
                      binaries empty, or give its source with --source"
                    .to_owned(),
            },
        };
        Err(Halt::Unsupported(format!("cannot emulate {why}")))
    }
}

/// The index of the first piece that names `kernel`; or of the first, since a macro can make a name.
fn defining(pieces: &[Piece], kernel: &str) -> usize {
    let first = |test: fn(&[u8], &str) -> bool| {
        pieces.iter().position(|piece| piece.file_of(kernel).is_some_and(|text| test(text, kernel)))
    };
    first(defines).or_else(|| first(names)).unwrap_or(0)
}

/// Whether a statement names the function and goes on to a body, as a prototype or a call does not.
fn defines(source: &[u8], name: &str) -> bool {
    let source = without_comments(&String::from_utf8_lossy(source));
    source.split_inclusive(['{', ';']).any(|head| head.ends_with('{') && names(head.as_bytes(), name))
}

/// Whether `name` comes before a parenthesis, as it does where a function is defined.
fn names(source: &[u8], name: &str) -> bool {
    let in_word = |next: char| next.is_alphanumeric() || next == '_';
    let source = String::from_utf8_lossy(source);
    source
        .split('(')
        .rev()
        .skip(1)
        .any(|before| before.trim_end().rsplit(|next| !in_word(next)).next() == Some(name))
}
