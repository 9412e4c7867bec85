//! Puts modules and launches on the recorder's tape. A launch's inputs are there before it runs.

use warptape_calls::{Access, BufferId, Call, DeviceId, LaunchId, ProgramId, Value};
use warptape_launch::{Allocation, LaunchState};
use warptape_ptx::{KernelInfo, Ptx};
use warptape_tape::tap::Tap;
use warptape_tape::{
    Argument, Begun, Code, Entry, Form, Inputs, Omission, Outputs, Part, Program, Region, Shape, View,
    WriteError, Writer, cuda,
};

use super::launch::Request;
use super::module;
use super::reach::Reached;
use crate::runner;

/// Stores a module's PTX, and the source that it names.
pub fn program(tap: &dyn Tap, id: ProgramId, name: String, ptx: &Ptx) -> Option<Program> {
    let tape = tap.store()?;
    let source = |path: &str| Some((path.to_owned(), tape.store(module::source(path)?.as_bytes()).ok()?));
    let (text, sources) =
        (tape.store(ptx.text().as_bytes()).ok()?, ptx.files().into_iter().filter_map(source).collect());
    let form = Form::Cuda(cuda::Module { name, ptx: Some(text), image: None, sources });
    let program = Program { parts: vec![Part { form, options: String::new() }], link: None };
    tap.write(&Entry::Program { id, program: program.clone() });
    Some(program)
}

pub struct Taping {
    tap: &'static dyn Tap,
    id: LaunchId,
    tape: Result<&'static Writer, Omission>,
}

impl Taping {
    /// Nothing if there is no tape.
    pub fn new(tap: &'static dyn Tap, kernel: &str, id: LaunchId) -> Option<Self> {
        tap.store_for(kernel, id).map(|tape| Self { tap, id, tape })
    }

    pub fn keeps_memory(&self) -> bool {
        self.tape.is_ok()
    }

    pub fn begin(
        &mut self,
        call: &Call,
        (device, program, info): (DeviceId, Option<Program>, &KernelInfo),
        request: &Request,
        reached: &Reached,
        state: &LaunchState,
    ) {
        let begun = Begun { call: call.clone(), kernel: info.name.clone(), omitted: self.tape.clone().err() };
        self.tap.write(&Entry::Begun(Box::new(begun)));
        let Ok(tape) = self.tape else { return };
        let inputs = || {
            let program = program.ok_or(WriteError::NoRoomForMemory)?;
            let code =
                tape.store_value(&Code { kernel: info.symbol.clone(), params: Vec::new(), program })?;
            let mut regions = Vec::new();
            for (own, lent) in reached.memory[..reached.seen].iter().zip(&state.memory) {
                let (shape, before) = (Shape::Addressed { address: own.address }, tape.store(&lent.bytes)?);
                // No call tells of what is ours.
                let bits = lent.defined.bits().filter(|_| own.id == BufferId::UNKNOWN);
                let defined = bits.map(|bits| tape.store(bits)).transpose()?;
                regions.push(Region { buffer: own.id, offset: 0, shape, before, defined });
            }
            let inputs = Inputs {
                launch: self.id,
                device,
                code,
                args: arguments(call, info, request, reached),
                regions,
            };
            tape.entry(&Entry::CudaInputs(
                inputs,
                Box::new(surroundings(request, reached, state.launch.surroundings.cluster)),
            ))
        };
        if let Err(error) = inputs() {
            self.lose(error);
        }
    }

    /// `hidden` is a buffer that the launch touched, though it was not seen to reach it.
    pub fn end(mut self, memory: &[Allocation], hidden: Option<BufferId>) {
        let Ok(tape) = self.tape else { return };
        if let Some(buffer) = hidden {
            runner::get().unsupported(format!(
                "cannot record a launch whole: it reaches buffer {buffer} through a pointer that is not stored as one"
            ));
        }
        match memory.iter().map(|allocation| tape.store(&allocation.bytes)).collect() {
            Ok(after) => self.tap.write(&Entry::Outputs(Outputs { launch: self.id, after })),
            Err(error) => self.lose(error),
        }
    }

    /// The command learns from the tape itself that it has failed.
    fn lose(&mut self, error: WriteError) {
        let why = Omission::from(error);
        self.tap.write(&Entry::Lost { launch: self.id, why: why.clone() });
        self.tape = Err(why);
    }
}

fn view(reached: &Reached, region: usize, start: u64) -> View {
    let own = &reached.memory[region];
    View {
        region: region as u32,
        offset: 0,
        size: own.size,
        start,
        buffer: own.id,
        access: Access::ReadWrite,
    }
}

fn arguments(call: &Call, info: &KernelInfo, request: &Request, reached: &Reached) -> Vec<Argument> {
    let argument = |(value, param): (&Option<Value>, &warptape_ptx::ParamInfo)| {
        if let Some(Value::Pointer { buffer, offset }) = *value
            && let Some(region) =
                reached.memory[..reached.seen].iter().position(|own| own.id == buffer && offset <= own.size)
        {
            return Argument::Memory(view(reached, region, offset));
        }
        Argument::Bytes(request.parameters[param.offset as usize..][..param.size as usize].to_vec())
    };
    call.launch().into_iter().flat_map(|launch| &launch.args).zip(&info.params).map(argument).collect()
}

fn surroundings(request: &Request, reached: &Reached, cluster: Option<[u32; 3]>) -> cuda::Launch {
    let variable = |(symbol, region): &(String, usize)| cuda::Variable {
        module: None,
        symbol: symbol.clone(),
        view: view(reached, *region, 0),
    };
    let freed = |it: &warptape_launch::Freed| cuda::Freed {
        buffer: BufferId(it.number.unwrap_or(0)),
        address: it.address,
        size: it.size,
    };
    cuda::Launch {
        parameters: request.parameters.clone(),
        dynamic_shared_bytes: request.configuration.shared,
        cooperative: request.configuration.cooperative,
        cluster,
        variables: reached.variables.iter().map(variable).collect(),
        heap: reached.heap.filter(|&heap| heap < reached.seen).map(|heap| heap as u32),
        freed: reached.freed.iter().map(freed).collect(),
        ..cuda::Launch::default()
    }
}
