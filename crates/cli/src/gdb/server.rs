//! `warptape gdb-server`: answers the script in gdb, a line of JSON for each line, until gdb has gone.
//!
//! A request has a `verb`, and may have `words`, a `text` and a `thread`. Its reply repeats its `id`, and has
//! a `result` or an `error`, and `news` to print first.

use std::io::{self, BufRead};
use std::mem;

use serde::Deserialize;
use serde_json::{Value, json};
use warptape_calls::{Hooks, cuda, opencl};
use warptape_findings::Checks;
use warptape_model::{Flow, Model, Query, Switches};
use warptape_relay::{Message, Settings};
use warptape_report::escape;
use warptape_tape::debugging::{HOOKS_SECTION, Link, TRAP, Word};

use super::ServerOptions;
use super::run::{self, Run};
use crate::program::Program;
use crate::recording::parse_hooks;
use crate::status::{Failure, Status};
use crate::{loader, recording, terminal};

#[derive(Deserialize)]
struct Request {
    id: u64,
    verb: Verb,
    words: Vec<String>,
    text: String,
    thread: u32,
}

#[derive(Clone, Copy, Deserialize, PartialEq)]
#[serde(rename_all = "snake_case")]
enum Verb {
    Hello,
    Started,
    Trapped,
    Exited,
    Info,
    Complete,
    PrintFlow,
    CleanFlow,
    PrintOrg,
    Mark,
    MarkAfter,
    Hooks,
    EnableHooks,
    DisableHooks,
    Announce,
    Quiet,
}

struct Server {
    options: ServerOptions,
    /// It is never started: it holds the relay, the library and the environment.
    program: Program,
    link: Link,
    run: Run,
    is_running: bool,
    switches: Switches,
    /// All that has been switched, as a list for `--hooks`.
    hooks: String,
    news: String,
    has_told_of_refusal: bool,
}

pub fn serve(options: ServerOptions) -> Result<Status, Failure> {
    let mut program = Program::new(&["gdb".into()])?;
    let directory = program.host.directory().to_owned();
    // Findings would have nowhere to go.
    let settings = Settings { checks: Checks::NONE, ..Settings::default() };
    if options.emulate {
        program.use_virtual_device(&settings)?;
    } else if !loader::has_cuda_driver() {
        program.emulate_cuda(&settings)?;
    }
    recording::attach(&mut program, &run::config(&directory))?;
    let cannot = |error: String| Failure::incomplete(format!("cannot set the model up: {error}"));
    let mut server = Server {
        link: Link::create(&directory).map_err(|error| cannot(error.to_string()))?,
        run: Run::start(&directory, options.model.builder()?).map_err(|error| cannot(error.to_string()))?,
        is_running: false,
        switches: Switches::default(),
        hooks: options.hooks.clone().unwrap_or("all".into()),
        news: String::new(),
        has_told_of_refusal: false,
        options,
        program,
    };
    server.link.set(Word::AfterCreation, 1);
    server.set_hooks(server.hooks.clone()).map_err(cannot)?;
    for line in io::stdin().lock().lines().map_while(Result::ok) {
        let request: Request = serde_json::from_str(&line).map_err(Failure::usage)?;
        let (key, value) = match server.answer(&request) {
            Ok(result) => ("result", result),
            Err(error) => ("error", escape(&error).into()),
        };
        terminal::print(&format!(
            "{}\n",
            json!({"id": request.id, key: value, "news": mem::take(&mut server.news)})
        ))?;
    }
    Ok(Status::Clean)
}

impl Server {
    fn model(&mut self) -> &mut Model {
        &mut self.run.builder.model
    }

    fn answer(
        &mut self,
        &Request { verb, ref words, ref text, thread, .. }: &Request,
    ) -> Result<Value, String> {
        // Completion has no place to print news.
        if !matches!(verb, Verb::Started | Verb::Complete) {
            self.catch_up()?;
        }
        let model = &mut self.run.builder.model;
        match verb {
            Verb::Hello => return Ok(self.hello()),
            Verb::Started => self.start()?,
            Verb::Trapped => {
                let stop = self.link.shown(thread).and_then(|call| model.stop_before(&call, &self.switches));
                return Ok(stop
                    .map(|it| json!({"reason": it.reason, "place": it.place, "line": it.line}))
                    .into());
            }
            Verb::Exited if mem::take(&mut self.is_running) && !self.run.is_heard => {
                self.warn("the program made no OpenCL or CUDA call that warptape saw");
            }
            Verb::Exited => {}
            Verb::Info => {
                let listing = model.list(&Query::parse(words)?, &mut self.switches)?;
                self.link.set(Word::BeforeCommand, self.switches.has_breaks().into());
                return Ok(listing.into());
            }
            Verb::Complete => return Ok(model.completions(&Query::parse(words)?).into()),
            Verb::PrintFlow => return Ok(model.flow(&flow(words)?, &self.switches)?.into()),
            Verb::PrintOrg => {
                return Ok(model.org(if text.is_empty() { "text" } else { text }.parse()?).into());
            }
            Verb::CleanFlow => model.clean_flow(),
            Verb::Mark | Verb::MarkAfter => model.mark(text, verb == Verb::MarkAfter, thread),
            Verb::Hooks => return Ok(describe(&parse_hooks(&self.hooks)?).into()),
            Verb::EnableHooks | Verb::DisableHooks => {
                let sign = if verb == Verb::EnableHooks { '+' } else { '-' };
                let names = text.split([',', ' ']).filter(|name| !name.is_empty());
                let list: String = names.map(|name| format!(",{sign}{name}")).collect();
                self.set_hooks(
                    self.hooks.clone() + &if list.is_empty() { format!(",{sign}all") } else { list },
                )?;
            }
            Verb::Announce | Verb::Quiet => {
                self.link.set(Word::AfterCreation, (verb == Verb::Announce).into())
            }
        }
        Ok(Value::Null)
    }

    fn hello(&self) -> Value {
        let variables = self.program.command.get_envs();
        let variables =
            variables.filter_map(|(name, value)| Some([name.to_string_lossy(), value?.to_string_lossy()]));
        // From its cache PyOpenCL loads a device's binary, whose kernels say nothing about their parameters.
        let variables: Vec<_> = variables.chain([["PYOPENCL_NO_CACHE".into(), "1".into()]]).collect();
        let hooks: Vec<_> = ["all", "core"]
            .into_iter()
            .chain(Hooks::families())
            .chain(opencl::functions())
            .chain(cuda::functions())
            .collect();
        json!({"environment": variables, "trap": TRAP, "hooks": hooks})
    }

    fn start(&mut self) -> Result<(), String> {
        let builder = self.options.model.builder().map_err(|failure| failure.message)?;
        let run = Run::start(self.program.host.directory(), builder);
        self.run = run.map_err(|error| format!("cannot start the model: {error}"))?;
        (self.is_running, self.has_told_of_refusal) = (true, false);
        self.set_hooks(self.hooks.clone())
    }

    fn set_hooks(&mut self, list: String) -> Result<(), String> {
        let hooks = parse_hooks(&list)?;
        self.program.host.set_section(HOOKS_SECTION, &hooks).map_err(|error| error.to_string())?;
        self.link.set(Word::HooksVersion, self.link.get(Word::HooksVersion) + 1);
        if self.is_running {
            self.model().hooks_are(&hooks);
        }
        self.hooks = list;
        Ok(())
    }

    fn catch_up(&mut self) -> Result<(), String> {
        let created =
            self.run.catch_up().map_err(|error| format!("cannot read the program's calls: {error}"))?;
        if self.link.get(Word::AfterCreation) != 0 {
            let lines = created.into_iter().filter_map(|object| self.run.builder.model.announcement(object));
            self.news.extend(lines.map(|line| line + "\n"));
        }
        if let Some(refusal) = self.run.refusal().filter(|_| !self.has_told_of_refusal) {
            self.has_told_of_refusal = true;
            self.warn(&format!("the model lacks the program's calls from here on: {refusal}"));
        }
        for message in self.program.host.poll().to_vec() {
            match message {
                Message::Unsupported(gap) => self.warn(&gap.message),
                Message::Notice(text) => self.warn(&text),
                _ => {}
            }
        }
        Ok(())
    }

    fn warn(&mut self, text: &str) {
        self.news += &format!("warptape: warning: {}\n", escape(text));
    }
}

fn flow(words: &[String]) -> Result<Flow, String> {
    let mut flow = Flow::default();
    for word in words {
        match word.as_str() {
            "-fold" => flow.unfolded = true,
            range if range.contains(|c: char| c.is_ascii_digit()) => flow.ranges.push(range.to_owned()),
            format => flow.format = format.parse()?,
        }
    }
    Ok(flow)
}

/// A line for each family, with the functions that differ from most of it.
fn describe(hooks: &Hooks) -> String {
    let line = |family| {
        let members = parse_hooks(family).unwrap_or_default();
        let lists = |hooks, function| {
            if cuda::owns(function) {
                cuda::is_listed(hooks, function)
            } else {
                opencl::is_listed(hooks, function)
            }
        };
        let members =
            opencl::functions().chain(cuda::functions()).filter(|function| lists(&members, function));
        let (on, off): (Vec<_>, Vec<_>) = members.partition(|function| lists(hooks, function));
        let (most, others) = if on.len() >= off.len() { ("on", off) } else { ("off", on) };
        let except =
            if others.is_empty() { String::new() } else { format!(", except {}", others.join(", ")) };
        format!("{family:9}{most}{except}\n")
    };
    Hooks::families().map(line).collect()
}
