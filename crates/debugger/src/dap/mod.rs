//! The Debug Adapter Protocol.
//!
//! The editor's threads are those of the warp in focus. The launch's end is a stop like any other, since one can
//! go back from there. Source comes from the tape.

mod points;
mod values;
mod wire;

use std::io::{self, BufReader, Read, Write};
use std::sync::atomic::Ordering::SeqCst;
use std::sync::mpsc;
use std::time::Duration;

use serde_json::{Value, json};
use warptape_engine::Item;
use warptape_ir::SUB_GROUP_SIZE;

use self::values::Handle;
use crate::error::refuse;
use crate::{Console, Debugger, Direction, Error, Position, Reason, Result, Stop, Stride};

/// What is still running this long after the client has left is interrupted.
const FAREWELL: Duration = Duration::from_secs(2);

type Motion = Box<dyn FnOnce(&mut Debugger) -> Result<Stop>>;

struct Adapter<'a> {
    console: Console,
    output: &'a mut dyn Write,
    sent: u64,
    /// What the client's first line and first column are short of 1.
    line_shift: u64,
    column_shift: u64,
    /// What frames and variables stand for, from 1, until the next move.
    handles: Vec<Handle>,
    /// The work-items that the client has been told of, by their ids from 1.
    threads: Vec<Item>,
    /// The numbers of the points that each request which replaces a set of them has made.
    sets: Vec<(String, Vec<u32>)>,
    /// What data breakpoints can be set on: an expression, and where it was meant.
    data: Vec<(Position, String)>,
    /// Whether `launch` and `configurationDone` have come, and what to do when both have.
    start: Option<Motion>,
    is_configured: bool,
    /// What is to be done once the request has been answered.
    motion: Option<Motion>,
}

/// Serves one client until it disconnects. It gives the debugger back.
pub fn serve(
    console: Console,
    input: impl Read + Send + 'static,
    output: &mut dyn Write,
) -> io::Result<Console> {
    let ((sender, requests), control) = (mpsc::sync_channel(64), console.debugger.control.clone());
    // Requests are read on while one is carried out, so that a pause is heard.
    std::thread::spawn(move || {
        let mut input = BufReader::new(input);
        while let Some(request) = wire::read(&mut input).transpose() {
            let is_last = !request.as_ref().is_ok_and(|it| it["command"] != "disconnect");
            if request
                .as_ref()
                .is_ok_and(|it| ["pause", "terminate"].iter().any(|word| it["command"] == *word))
            {
                control.interrupt.store(true, SeqCst);
            }
            if sender.send(request).is_err() || is_last {
                break;
            }
        }
        drop(sender);
        std::thread::sleep(FAREWELL);
        control.interrupt.store(true, SeqCst);
    });
    let (handles, threads, sets, data) = Default::default();
    let mut adapter = Adapter {
        console,
        output,
        sent: 0,
        line_shift: 0,
        column_shift: 0,
        handles,
        threads,
        sets,
        data,
        start: None,
        is_configured: false,
        motion: None,
    };
    while !adapter.console.has_quit
        && let Ok(request) = requests.recv()
    {
        adapter.answer(&request?)?;
    }
    Ok(adapter.console)
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

impl Adapter<'_> {
    fn send(&mut self, kind: &str, mut message: Value) -> io::Result<()> {
        self.sent += 1;
        (message["seq"], message["type"]) = (self.sent.into(), kind.into());
        wire::write(self.output, &message)
    }

    fn event(&mut self, event: &str, body: Value) -> io::Result<()> {
        self.send("event", json!({"event": event, "body": body}))
    }

    fn answer(&mut self, request: &Value) -> io::Result<()> {
        let command = text(&request["command"]);
        let mut response = match self.carry_out(command, &request["arguments"]) {
            Ok(Value::Null) => json!({"success": true, "body": {}}),
            Ok(body) => json!({"success": true, "body": body}),
            Err(why) => {
                json!({"success": false, "message": warptape_report::escape(&why.to_string()), "body": {}})
            }
        };
        (response["request_seq"], response["command"]) =
            (request["seq"].as_u64().unwrap_or(0).into(), command.into());
        self.send("response", response)?;
        match command {
            "initialize" => self.event("initialized", json!({}))?,
            "terminate" => self.event("terminated", json!({}))?,
            _ => {}
        }
        let start = self.start.take_if(|_| self.is_configured);
        self.motion.take().or(start).map_or(Ok(()), |motion| self.travel(motion))
    }

    fn carry_out(&mut self, command: &str, arguments: &Value) -> Result<Value> {
        let stride =
            |stride| if arguments["granularity"] == "instruction" { Stride::Instruction } else { stride };
        let (stride, direction) = match command {
            "next" => (Some(stride(Stride::Over)), Direction::Forward),
            "stepIn" => (Some(stride(Stride::Line)), Direction::Forward),
            "stepOut" => (Some(Stride::Out), Direction::Forward),
            "stepBack" => (Some(stride(Stride::Over)), Direction::Backward),
            "continue" => (None, Direction::Forward),
            "reverseContinue" => (None, Direction::Backward),
            _ => return self.respond(command, arguments),
        };
        let position = self.position_of(&arguments["threadId"])?;
        self.motion = Some(Box::new(move |debugger| {
            debugger.position = position;
            match stride {
                Some(stride) => debugger.step(stride, direction),
                None => debugger.resume(direction),
            }
        }));
        Ok(if command == "continue" { json!({"allThreadsContinued": true}) } else { Value::Null })
    }

    fn respond(&mut self, command: &str, arguments: &Value) -> Result<Value> {
        match command {
            "initialize" => {
                self.line_shift = (arguments["linesStartAt1"] == false).into();
                self.column_shift = (arguments["columnsStartAt1"] == false).into();
                let abilities = [
                    "ConfigurationDoneRequest",
                    "StepBack",
                    "SteppingGranularity",
                    "ConditionalBreakpoints",
                    "FunctionBreakpoints",
                    "DataBreakpoints",
                    "EvaluateForHovers",
                    "CompletionsRequest",
                    "LoadedSourcesRequest",
                    "TerminateRequest",
                ];
                return Ok(abilities.iter().map(|name| (format!("supports{name}"), true)).collect());
            }
            "launch" | "attach" => self.start = Some(self.starter(arguments)?),
            "configurationDone" => self.is_configured = true,
            "setBreakpoints" | "setFunctionBreakpoints" | "setDataBreakpoints" => {
                return Ok(self.set_points(command, arguments));
            }
            "dataBreakpointInfo" => return Ok(self.data_info(arguments)),
            "setExceptionBreakpoints" => {}
            "threads" => return Ok(self.list_threads()),
            "stackTrace" => return self.stack(arguments),
            "scopes" => return self.scopes(arguments),
            "variables" => return self.variables(arguments),
            "evaluate" => return self.evaluate(arguments),
            "completions" => return Ok(self.completions(arguments)),
            "loadedSources" => return Ok(self.sources()),
            "source" => return self.source_text(arguments),
            "pause" | "terminate" => self.console.debugger.control.interrupt.store(false, SeqCst),
            "disconnect" => self.console.has_quit = true,
            _ => return refuse!("warptape does not serve `{command}`"),
        }
        Ok(Value::Null)
    }

    fn starter(&mut self, arguments: &Value) -> Result<Motion> {
        let debugger = &mut self.console.debugger;
        if let Some(launch) = arguments["launch"].as_u64() {
            debugger.go_to_launch(launch)?;
        }
        let stop = match &arguments["finding"] {
            Value::Null => None,
            name => {
                let number =
                    debugger.finding_named(&name.as_str().map_or_else(|| name.to_string(), str::to_owned))?;
                Some(debugger.go_to_finding(number, false)?)
            }
        };
        let stays = arguments["stopOnEntry"].as_bool();
        Ok(Box::new(move |debugger| match stop {
            Some(stop) => Ok(stop),
            None if !debugger.is_fresh || stays.unwrap_or(debugger.points().is_empty()) => {
                Ok(Stop::new(Reason::Start, debugger.introduction()))
            }
            None => debugger.run(),
        }))
    }

    fn travel(&mut self, motion: Motion) -> io::Result<()> {
        let stop = motion(&mut self.console.debugger).unwrap_or_else(|why| {
            Stop::new(
                if why == Error::Interrupted { Reason::Interrupt } else { Reason::Step },
                why.to_string(),
            )
        });
        self.console.debugger.control.interrupt.store(false, SeqCst);
        self.handles.clear();
        let printed =
            String::from_utf8_lossy(self.console.debugger.new_output().unwrap_or_default()).into_owned();
        for (category, text) in [("stdout", printed), ("console", stop.notes.join("\n"))] {
            if !text.is_empty() {
                let lines = text.lines().map(|line| warptape_report::escape(&line.replace('\t', " ")) + "\n");
                self.event("output", json!({"category": category, "output": lines.collect::<String>()}))?;
            }
        }
        let (reason, hit) = match stop.reason {
            Reason::Breakpoint(number) => ("breakpoint", Some(number)),
            Reason::Watchpoint(number) => ("data breakpoint", Some(number)),
            Reason::Step => ("step", None),
            Reason::Start => ("entry", None),
            Reason::End => ("end", None),
            Reason::Halt => ("exception", None),
            Reason::Interrupt => ("pause", None),
            Reason::Jump => ("goto", None),
        };
        let thread = self.thread_id(self.console.debugger.position.item);
        let mut body = json!({"reason": reason, "threadId": thread, "allThreadsStopped": true, "hitBreakpointIds": hit.as_slice()});
        if let Some(note) = stop.notes.first() {
            body["description"] = warptape_report::escape(note).into();
        }
        self.event("stopped", body)
    }

    fn thread_id(&mut self, item: Item) -> usize {
        let known = self.threads.iter().position(|&known| known == item);
        known.unwrap_or_else(|| {
            self.threads.push(item);
            self.threads.len() - 1
        }) + 1
    }

    /// The present position, with one of the client's threads in focus.
    fn position_of(&self, thread: &Value) -> Result<Position> {
        let (position, geometry) =
            (self.console.debugger.position(), &self.console.debugger.kernel().launch.geometry);
        match thread.as_u64().map(|id| self.threads.get((id as usize).wrapping_sub(1))) {
            Some(Some(&item)) if item == position.item => Ok(position),
            Some(Some(&item))
                if item.group < geometry.group_count() && item.index < geometry.group_size() =>
            {
                Ok(Position { item, frame: 0, ..position })
            }
            Some(_) => refuse!("there is no thread {thread}"),
            None => Ok(position),
        }
    }

    fn list_threads(&mut self) -> Value {
        let (kernel, focus) = (self.console.debugger.kernel().clone(), self.console.debugger.position.item);
        let first = focus.index / SUB_GROUP_SIZE * SUB_GROUP_SIZE;
        let warp = (first..kernel.launch.geometry.group_size().min(first + SUB_GROUP_SIZE))
            .map(|index| Item { index, ..focus });
        json!({"threads": warp.map(|item| json!({"id": self.thread_id(item), "name": kernel.who(item)})).collect::<Vec<_>>()})
    }
}
