//! A stranger's code that the readers take must go through the passes, the engine and all checks without harm.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::mpsc::channel;
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use warptape_checks::{Control, Emulator, Options};
use warptape_fuzz::Words;
use warptape_ir::{ParamKind, Space, ValidModule};
use warptape_launch::{Allocation, Arg, BufferAccess, BufferView, Geometry, Launch, LaunchState};
use warptape_ptx::Ptx;

/// A mutant may well loop for ever.
const PATIENCE: Duration = Duration::from_millis(200);

/// Whether its first kernel ran to its end.
fn emulate(module: ValidModule) -> bool {
    static EMULATOR: LazyLock<Emulator> =
        LazyLock::new(|| Emulator::new(Options { checks: "all".parse().unwrap(), threads: 2, seed: 0 }));
    let Some(kernel) = module.kernels.first() else { return false };
    let view = BufferView {
        allocation: 0,
        offset: 0,
        size: 4096,
        access: BufferAccess::ReadWrite,
        number: None,
        name: None,
    };
    let args = kernel.params.iter().map(|param| match param.kind {
        ParamKind::Scalars { size, .. } | ParamKind::Struct { size } => {
            Arg::Bytes(vec![1; size.min(4096) as usize])
        }
        ParamKind::Pointer { space: Space::Local, .. } => Arg::Local { size: 64 },
        _ => Arg::Buffer(view.clone()),
    });
    let geometry = Geometry { dimensions: 1, global: [80, 1, 1], local: [40, 1, 1], offset: [0; 3] };
    let (kernel, args) = (kernel.name.clone(), args.collect());
    let launch =
        Launch { module: Arc::new(module), kernel, geometry, args, surroundings: Default::default() };
    let mut state = LaunchState { launch, memory: vec![Allocation::owned(vec![1; 4096])] };
    let (control, (done, waiting)) = (Control::default(), channel::<()>());
    std::thread::scope(|scope| {
        let interrupt = &control.interrupt;
        scope.spawn(move || interrupt.store(waiting.recv_timeout(PATIENCE).is_err(), Relaxed));
        let outcome = EMULATOR.run(&mut state, &control);
        _ = done.send(());
        assert!(
            outcome.unsupported.iter().all(|gap| !gap.message.contains("a fault in warptape")),
            "{outcome:?}"
        );
        outcome.completed
    })
}

#[test]
fn of_llvm() {
    let words = Words::new(include_str!("../../llvm/tests/read/sample.ll"), &["i1 ", "i128 ", "undef "]);
    let share = warptape_fuzz::run("LLVM", 300, |random| {
        let module = warptape_llvm::read(&[&words.mutant(random)]).ok();
        module.and_then(|module| warptape_ir::validate(module).ok()).is_some_and(emulate)
    });
    assert!(share > 0.1, "{share}");
}

#[test]
fn of_ptx() {
    let words = Words::new(include_str!("mutants.ptx"), &["pred ", "b128 ", "v8.", "|"]);
    let share = warptape_fuzz::run("PTX", 300, |random| {
        let Ok(ptx) = Ptx::parse("", &words.mutant(random)) else { return false };
        ptx.kernels()
            .first()
            .and_then(|kernel| ptx.lower(&kernel.symbol, &|_| None).ok())
            .is_some_and(emulate)
    });
    assert!(share > 0.03, "{share}");
}
