//! Every command, once: for running it, for help and for completion.

use super::{Console, nothing};
use crate::error::Result;
use crate::motion::Direction::{Backward, Forward};
use crate::motion::Stride;
use crate::points::Watching;

pub struct Command {
    pub name: &'static str,
    pub short: &'static [&'static str],
    pub takes: &'static str,
    /// Its first line stands in the list of all.
    pub help: &'static str,
    pub repeats: bool,
    pub run: fn(&mut Console, &str) -> Result<()>,
}

const fn command(
    (name, short): (&'static str, &'static [&'static str]),
    takes: &'static str,
    help: &'static str,
    run: fn(&mut Console, &str) -> Result<()>,
) -> Command {
    Command { name, short, takes, help, repeats: false, run }
}

impl Command {
    const fn repeated(self) -> Self {
        Self { repeats: true, ..self }
    }
}

const NARROWED: &str = "EXPR [thread X[,Y,Z]] [if EXPR]";
const PLACE: &str = "[[FILE:]LINE | FUNCTION | *INSTRUCTION] [thread X[,Y,Z]] [if EXPR]";

#[rustfmt::skip]
pub const COMMANDS: &[Command] = &[
    command(("run", &["r"]), "", "Go from the launch's start to the first breakpoint or watchpoint", Console::run),
    command(("continue", &["c", "cont"]), "[N]", "Go to the next breakpoint or watchpoint",
        |it, text| it.resume(text, Forward)).repeated(),
    command(("step", &["s"]), "[N]", "Go to this thread's next line, into calls\nThe others run as they did.",
        |it, text| it.step(text, Stride::Line, Forward)).repeated(),
    command(("next", &["n"]), "[N]", "Go to this thread's next line, over calls",
        |it, text| it.step(text, Stride::Over, Forward)).repeated(),
    command(("finish", &["fin"]), "", "Go to where the selected frame returns",
        |it, text| nothing(text).and_then(|()| it.step(text, Stride::Out, Forward))).repeated(),
    command(("stepi", &["si", "nexti", "ni"]), "[N]", "Go to this thread's next instruction",
        |it, text| it.step(text, Stride::Instruction, Forward)).repeated(),
    command(("reverse-continue", &["rc"]), "[N]", "Go back to the last breakpoint or watchpoint",
        |it, text| it.resume(text, Backward)).repeated(),
    command(("reverse-step", &["rs"]), "[N]", "Go back to this thread's last line, into calls",
        |it, text| it.step(text, Stride::Line, Backward)).repeated(),
    command(("reverse-next", &["rn"]), "[N]", "Go back to this thread's last line, over calls",
        |it, text| it.step(text, Stride::Over, Backward)).repeated(),
    command(("reverse-finish", &["rf"]), "", "Go back to the call of the selected frame",
        |it, text| nothing(text).and_then(|()| it.step(text, Stride::Out, Backward))).repeated(),
    command(("reverse-stepi", &["rsi", "reverse-nexti", "rni"]), "[N]", "Go back to this thread's last instruction",
        |it, text| it.step(text, Stride::Instruction, Backward)).repeated(),
    command(("thread", &["t"]), "[X[,Y,Z]]", "Focus on the thread with this global id\n\
        If it is not running now, go to when it is at the same place.", Console::thread),
    command(("goto", &[]), "finding N [other] | other | origin N | launch N | start | end",
        "Go to a finding, to its other side, to an entry of `origin`, or to a launch\n\
        Findings have the numbers that `check` gives them; KIND@LINE names one too.", Console::goto),
    command(("origin", &[]), "EXPR", "Go back to what wrote a value, and list what it was computed from\n\
        It follows the data through other threads and earlier launches, up to the host.", Console::origin),
    command(("break", &["b", "br"]), PLACE, "Stop at a line, a function or an instruction\n\
        Threads that come there side by side stop once.", |it, text| it.set_breakpoint(text, false)),
    command(("tbreak", &[]), PLACE, "Stop there only once", |it, text| it.set_breakpoint(text, true)),
    command(("watch", &[]), NARROWED, "Stop when a variable or some memory changes\n\
        It watches the bytes that EXPR names now.", |it, text| it.set_watchpoint(text, Watching::Changes)),
    command(("rwatch", &[]), NARROWED, "Stop when some memory is read",
        |it, text| it.set_watchpoint(text, Watching::Reads)),
    command(("awatch", &[]), NARROWED, "Stop when some memory is read or written",
        |it, text| it.set_watchpoint(text, Watching::Accesses)),
    command(("condition", &[]), "N [EXPR]", "Change or remove a breakpoint's condition", Console::condition),
    command(("delete", &["d"]), "[N...]", "Delete these breakpoints and watchpoints, or all", Console::delete),
    command(("disable", &[]), "[N...]", "Switch them off", |it, text| it.enable(text, false)),
    command(("enable", &[]), "[N...]", "Switch them on again", |it, text| it.enable(text, true)),
    command(("print", &["p"]), "[/FORMAT] EXPR", "Show the value of a C expression\n\
        FORMAT is x, d, u, o, t, c or f. `a[0]@8` is eight elements, and `$1` an earlier value.", Console::print),
    command(("lanes", &[]), "[/FORMAT] [-group] EXPR", "Show a value across the warp, or across the group",
        Console::lanes),
    command(("x", &[]), "[/COUNT FORMAT SIZE] ADDRESS", "Show memory\n\
        FORMAT is as for `print`, or s for text. SIZE is b, h, w or g.", Console::examine),
    command(("matrix", &[]), "EXPR [RxC] [TYPE] [[SLICE]]", "Show what a pointer or an array holds as a matrix\n\
        As in `matrix out 64x64 f32 [0:4,0:4]`.", Console::matrix),
    command(("whatis", &["ptype"]), "EXPR", "Show an expression's type", Console::whatis),
    command(("display", &[]), "[/FORMAT] EXPR", "Show a value at each stop", Console::display),
    command(("undisplay", &[]), "", "Show none any more",
        |it, text| nothing(text).map(|()| it.displays.clear())),
    command(("backtrace", &["bt", "where"]), "", "List the calls that lead here", Console::backtrace),
    command(("frame", &["f"]), "[N]", "Select a frame of the backtrace, or show the selected one", Console::frame),
    command(("up", &[]), "[N]", "Select the caller", |it, text| it.climb(text, true)).repeated(),
    command(("down", &[]), "[N]", "Select the callee", |it, text| it.climb(text, false)).repeated(),
    command(("list", &["l"]), "[[FILE:]LINE[,LAST] | FUNCTION]", "Show source", Console::list).repeated(),
    command(("disassemble", &["disas"]), "[all]", "List this line's instructions, or all", Console::disassemble),
    command(("info", &["i"]), "TOPIC", "List locals, args, registers, threads, breakpoints, findings or output\n\
        Also the model's kernels, buffers, programs, launches, events and notes, as `warptape info` does.",
        Console::info),
    command(("flow", &["print_flow"]), "[EVENTS]", "Draw the tape's events as a sequence diagram", Console::flow),
    command(("org", &["print_org"]), "", "Draw the graph of the tape's kernels and buffers", Console::org),
    command(("echo", &[]), "TEXT", "Write a line of text", |it, text| it.answer(text.trim_end_matches("\\n").split("\\n"))),
    command(("help", &["h"]), "[COMMAND]", "List the commands, or explain one", Console::help),
    command(("quit", &["q", "exit"]), "", "Leave", |it, text| nothing(text).map(|()| it.has_quit = true)),
];
