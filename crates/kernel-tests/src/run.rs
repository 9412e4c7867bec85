//! Runs one variant of a file on the emulator.

use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use warptape_checks::{Control, Emulator, Options, Outcome};
use warptape_findings::{Finding, Unsupported};
use warptape_ir::{Dialect, Param, ParamKind, ValidModule};
use warptape_launch::{Allocation, Arg, Definedness, Held, Launch, LaunchState};
use warptape_opencl_c::Request;
use warptape_report::Report;

use crate::script::{Argument, Script, Step};
use crate::{Result, cuda, marks, values};

/// Turns a hang into a failure that names its file.
const HANG: Duration = Duration::from_secs(120);
/// What uninitialised buffers hold, so that a missing store is not mistaken for a zero.
const POISON: u8 = 0xcd;

/// All that a run leaves behind.
struct Trace {
    report: Report,
    printed: Vec<u8>,
    memory: Vec<(Vec<u8>, Definedness)>,
    /// The first `expect` that did not hold.
    mismatch: Option<String>,
}

enum Program {
    OpenCl(Arc<ValidModule>),
    Cuda(Box<cuda::Program>),
}

pub fn variant(path: &Path, source: &str, mut script: Script, cache: &Path) -> Result<()> {
    let program = if path.extension().is_some_and(|extension| extension == "cl") {
        let request =
            Request { source: source.as_bytes(), options: &script.options, headers: &[], device: None };
        let built = warptape_opencl_c::capture(&request).and_then(|unit| warptape_opencl_c::build(&[unit]));
        Program::OpenCl(built.map_err(|error| error.to_string())?.module)
    } else {
        Program::Cuda(Box::new(cuda::Program::build(path, source, &mut script, cache)?))
    };

    let one = run(&script, &program, 1)?;
    marks::compare(&script.marks, &one.report)?;
    one.mismatch.map_or(Ok(()), Err)?;
    let printed = String::from_utf8_lossy(&one.printed);
    if let Some(expected) = script.prints.as_ref().filter(|&expected| *expected != printed) {
        return Err(format!("it printed\n{printed:?}\nand not\n{expected:?}"));
    }

    let two = run(&script, &program, 2)?;
    if one.report.json() != two.report.json() {
        let [one, two] = [one.report, two.report].map(|report| report.json());
        return Err(format!("the findings differ between one thread and two:\n{one}\n{two}"));
    }
    if one.memory != two.memory || one.printed != two.printed {
        return Err("memory or printed text differs between one thread and two".into());
    }
    Ok(())
}

fn run(script: &Script, program: &Program, threads: usize) -> Result<Trace> {
    let emulator = Emulator::new(Options { checks: script.checks, threads, seed: script.seed }).eager();
    let memory = script.allocations.iter().map(|(size, contents)| match contents {
        Some(bytes) => (bytes.clone(), Definedness::defined(*size)),
        None => (vec![POISON; *size], Definedness::undefined(*size)),
    });
    let mut trace =
        Trace { report: Report::default(), printed: Vec::new(), memory: memory.collect(), mismatch: None };
    let mut freed = Vec::new();
    for (line, step) in &script.steps {
        let at_line = |problem| format!("line {line}: {problem}");
        match step {
            Step::Expect { part, first, values, tolerance } => {
                let actual = &trace.memory[part.allocation].0[part.bytes.clone()];
                let problem = values.compare(part.element, *first, actual, *tolerance).err();
                trace.mismatch = trace.mismatch.or(problem.map(at_line));
            }
            Step::Free(buffer) => freed.push(*buffer),
            &Step::Launch { ref kernel, ref arguments, geometry, shared, cluster, cooperative } => {
                let mut addresses = vec![None; trace.memory.len()];
                let (module, kernel, surroundings) = match program {
                    Program::OpenCl(module) => (module, kernel, Default::default()),
                    Program::Cuda(program) => {
                        let is_live = |&index: &usize| {
                            freed.iter().all(|&buffer| script.buffers[buffer].allocation != index)
                        };
                        for index in (0..addresses.len()).filter(is_live) {
                            addresses[index] = Some(cuda::address_after(&script.allocations[..index]));
                        }
                        let module = &program.kernels[kernel];
                        let grid = geometry.groups().map(|blocks| blocks as u32);
                        let cluster = program.clusters[kernel].apply(grid, cluster).map_err(at_line)?;
                        let surroundings = program.surroundings(script, shared, cooperative, &freed);
                        (
                            module,
                            &module.kernels[0].name,
                            warptape_launch::Surroundings { cluster, ..surroundings },
                        )
                    }
                };
                let args = bind_all(script, &trace, module, kernel, arguments, &freed).map_err(at_line)?;
                let launch =
                    Launch { module: module.clone(), kernel: kernel.clone(), geometry, args, surroundings };
                trace.launch(&emulator, launch, &addresses).map_err(at_line)?;
            }
        }
    }
    trace.memory.iter_mut().for_each(|(_, defined)| defined.compact());
    Ok(trace)
}

impl Trace {
    fn launch(&mut self, emulator: &Emulator, launch: Launch, addresses: &[Option<u64>]) -> Result<()> {
        let memory = self.memory.iter_mut().zip(addresses).map(|((bytes, defined), &address)| Allocation {
            address,
            bytes: Held::Borrowed(&mut bytes[..]),
            defined: Held::Borrowed(defined),
        });
        let outcome = run_with_deadline(emulator, &mut LaunchState { launch, memory: memory.collect() });
        if !outcome.completed && outcome.findings.is_empty() && outcome.unsupported.is_empty() {
            return Err(format!("the launch did not end; it was at {:?}", outcome.interrupted));
        }
        self.report.launches += 1;
        let launch = Some(self.report.launches);
        outcome.findings.into_iter().for_each(|one| self.report.add_finding(Finding { launch, ..one }));
        outcome
            .unsupported
            .into_iter()
            .for_each(|gap| self.report.add_unsupported(Unsupported { launch, ..gap }));
        self.printed.extend(outcome.printed);
        Ok(())
    }
}

fn run_with_deadline(emulator: &Emulator, state: &mut LaunchState) -> Outcome {
    let control = &Control::default();
    thread::scope(|scope| {
        let (_running, ended) = mpsc::channel::<()>();
        scope.spawn(move || {
            control.interrupt.store(ended.recv_timeout(HANG) == Err(RecvTimeoutError::Timeout), SeqCst);
        });
        emulator.run(state, control)
    })
}

fn bind_all(
    script: &Script,
    trace: &Trace,
    module: &ValidModule,
    kernel: &str,
    arguments: &[Argument],
    freed: &[usize],
) -> Result<Vec<Arg>> {
    let params = &module.kernel(kernel).ok_or(format!("there is no kernel `{kernel}`"))?.params;
    if params.len() != arguments.len() {
        return Err(format!("`{kernel}` takes {} arguments", params.len()));
    }
    let bind = |(param, argument): (&Param, _)| {
        let special =
            cuda::bind(script, &param.kind, argument, freed).filter(|_| module.dialect == Dialect::Cuda);
        special.map_or_else(|| bind(script, trace, param, argument), Ok)
    };
    params.iter().zip(arguments).map(bind).collect()
}

fn bind(script: &Script, trace: &Trace, param: &Param, argument: &Argument) -> Result<Arg> {
    Ok(match (argument, &param.kind) {
        (Argument::Null, _) => Arg::Null,
        (Argument::Local(size), _) => Arg::Local { size: *size },
        (Argument::Buffer(index), kind) => {
            let buffer = &script.buffers[*index];
            if matches!(kind, ParamKind::Struct { .. } | ParamKind::Scalars { .. }) {
                return Ok(Arg::Bytes(trace.memory[buffer.allocation].0[buffer.bytes.clone()].into()));
            }
            Arg::Buffer(script.view(*index))
        }
        (Argument::Scalars(lanes), ParamKind::Scalars { ty, count, size })
            if lanes.len() == *count as usize =>
        {
            let mut bytes =
                lanes.iter().map(|&lane| values::encode(*ty, lane)).collect::<Result<Vec<_>>>()?.concat();
            bytes.resize(*size as usize, 0);
            Arg::Bytes(bytes)
        }
        (Argument::Scalars(_), _) => return Err(format!("`{}` is a {}", param.name, param.type_name)),
    })
}
