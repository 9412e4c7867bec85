//! The debugger on launches that are made in memory. What needs a tape is tested through the command.

mod commands;
mod expressions;
mod walks;

use std::sync::Arc;

use warptape_checks::{Control, Options};
use warptape_debugger::{Console, Debugger};
use warptape_findings::Checks;
use warptape_ir::ValidModule;
use warptape_launch::{Allocation, Arg, BufferAccess, BufferView, Geometry, Launch, LaunchState};
use warptape_opencl_c::{Request, build, capture};

/// The ints in each buffer.
const LENGTH: usize = 4096;

/// A kernel `k(global int *in, global int *out)`. `in[i]` is `3 * i`, and `out` has zeros.
struct Case {
    module: Arc<ValidModule>,
    global: u64,
    local: u32,
    options: Options,
}

impl Case {
    fn new(source: &str, global: u64, local: u32) -> Self {
        let request =
            Request { source: source.as_bytes(), options: "-cl-std=CL3.0", headers: &[], device: None };
        let module = capture(&request)
            .and_then(|unit| build(&[unit]))
            .unwrap_or_else(|error| panic!("{error}"))
            .module;
        Self { module, global, local, options: Options { checks: Checks::NONE, threads: 2, seed: 0 } }
    }

    fn state(&self) -> LaunchState<'static> {
        let (size, access) = (4 * LENGTH as u64, BufferAccess::ReadWrite);
        let buffer = |allocation| {
            Arg::Buffer(BufferView { allocation, offset: 0, size, access, number: None, name: None })
        };
        let geometry = Geometry {
            dimensions: 1,
            global: [self.global, 1, 1],
            local: [self.local, 1, 1],
            offset: [0; 3],
        };
        let (module, args) = (self.module.clone(), vec![buffer(0), buffer(1)]);
        let memory = [3, 0].map(|step| {
            Allocation::owned((0..LENGTH as i32).flat_map(|i| (step * i).to_le_bytes()).collect())
        });
        LaunchState {
            launch: Launch { module, kernel: "k".into(), geometry, args, surroundings: Default::default() },
            memory: memory.into(),
        }
    }

    fn debugger(&self) -> Debugger {
        Debugger::of_launch(self.state(), self.options, Arc::new(Control::default())).unwrap()
    }

    /// Holds the debugger to a dialogue. A command follows `> `, and the lines after it are all that it says; `...`
    /// stands for any text, and an error starts with `error: `.
    #[track_caller]
    fn converse(&self, dialogue: &str) {
        let (mut console, mut wrong) = (Console::new(self.debugger()), String::new());
        for exchange in dialogue.split("\n        > ").skip(1) {
            let (command, expected) = exchange.split_once('\n').unwrap_or((exchange, ""));
            let before = console.debugger.position();
            let said = console.execute(command).unwrap_or_else(|error| {
                assert_eq!(console.debugger.position(), before, "{command}");
                format!("error: {error}")
            });
            let plain = |text: &str| {
                text.lines()
                    .map(|line| line.split_whitespace().collect::<Vec<_>>().join(" "))
                    .collect::<Vec<_>>()
                    .join("\n")
            };
            if !matches(plain(expected).trim(), plain(&said).trim()) {
                wrong += &format!("> {command}\n{said}\nand not\n{expected}\n");
            }
        }
        assert!(wrong.is_empty(), "\n{wrong}");
    }
}

fn matches(pattern: &str, text: &str) -> bool {
    let Some((start, rest)) = pattern.split_once("...") else { return pattern == text };
    text.strip_prefix(start)
        .is_some_and(|text| (0..=text.len()).any(|at| text.get(at..).is_some_and(|it| matches(rest, it))))
}
