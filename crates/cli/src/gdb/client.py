"""warptape's commands in gdb.

This script knows gdb's frames, threads and breakpoints. It passes all that concerns the model to
`warptape gdb-server`, whose `server.rs` describes the requests.
"""

from __future__ import annotations

import contextlib
import json
import os
import re
import subprocess
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import gdb

SELECTORS = """
Each WHICH is a number, a range such as 3-7, a name, or a handle such as 0x55d0; with none, all.
  +where      the call site"""
SWITCHES = """
  +use_count  launches, and the uses between kernels and buffers
  -unused     leave out those that were never used
  +break      stop before {}; -break clears that, and ?break shows it
  +hide       leave out of the flow; -hide clears that, and ?hide shows it
A break or a hide may name something that does not exist yet, and it holds for later runs."""
LISTINGS = {
    "kernels": ("List the kernels.", SWITCHES.format("each launch")),
    "buffers": ("List the buffers, with their states.", SWITCHES.format("each command that touches it")),
    "programs": ("List the device's programs and their kernels.", ""),
    "launches": ("List the launches of kernels.", ""),
    "events": ("List the program's calls to its device, and the markers.", ""),
    "notes": ("List the wasted transfers and the leaks.", ""),
}


def write(text: str) -> None:
    try:
        gdb.write(text)
    except UnicodeError:
        gdb.write(text.encode("ascii", "backslashreplace").decode())


class Server:
    def __init__(self) -> None:
        names = [f"WARPTAPE_GDB_{name}" for name in ("SERVER", "OPTIONS", "SCRIPT")]
        binary, options, _ = (os.environ.pop(name) for name in names)
        for name in names:
            gdb.execute(f"unset environment {name}")
        self.requests = 0
        # Apart from the terminal, so that Ctrl-C reaches only gdb and the program.
        self.process = subprocess.Popen(
            [binary, "gdb-server", *options.splitlines()],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            start_new_session=True,
        )

    def ask(self, verb: str, words: Sequence[str] = (), text: str = "") -> Any:
        assert self.process.stdin and self.process.stdout
        self.requests += 1
        request = {"id": self.requests, "verb": verb, "words": words, "text": text, "thread": thread_id()}
        with contextlib.suppress(OSError):
            self.process.stdin.write(json.dumps(request, ensure_ascii=False).encode(errors="replace") + b"\n")
            self.process.stdin.flush()
        # Ctrl-C can leave behind the reply to an earlier request, or a part of it.
        for line in self.process.stdout:
            try:
                reply = json.loads(line)
            except ValueError:
                continue
            if reply["news"]:
                write(reply["news"])
            if reply["id"] == self.requests:
                if "error" in reply:
                    raise gdb.GdbError(reply["error"])
                return reply["result"]
        raise gdb.GdbError("warptape's model has ended; start `warptape gdb` again")

    def tell(self, verb: str, text: str = "") -> Any:
        """As `ask`, for gdb's events, where an exception would print a traceback."""
        try:
            return self.ask(verb, text=text)
        except gdb.GdbError as error:
            write(f"warptape: warning: {error}\n")
            return None

    def close(self, _event: object) -> None:
        """Waits until the server has removed its files."""
        with contextlib.suppress(OSError, subprocess.TimeoutExpired):
            self.process.communicate(timeout=5)


def thread_id() -> int:
    thread = gdb.selected_thread()
    return (thread.ptid[1] or thread.ptid[0]) if thread else 0


def frames() -> Iterator[gdb.Frame]:
    frame: gdb.Frame | None = gdb.newest_frame()
    while frame:
        yield frame
        frame = frame.older()


class Trap(gdb.Breakpoint):
    """On the function that the recorder calls when it has created something, or is about to enqueue."""

    def __init__(self) -> None:
        super().__init__(hello["trap"], internal=True)
        self.silent = True
        self.stops: dict[int, dict[str, Any]] = {}
        gdb.events.stop.connect(self.stopped)

    def stop(self) -> bool:
        stop = server.tell("trapped")
        if stop:
            self.stops[thread_id()] = stop
        return bool(stop)

    def stopped(self, _event: gdb.StopEvent) -> None:
        stop = self.stops.pop(thread_id(), None)
        if stop:
            level, frame = user_frame(stop["line"])
            write(f"\n{stop['reason']}\n")
            # gdb has no frames for Python's code.
            if stop["line"] and not is_at(frame, stop["line"]):
                write(f"Called at {stop['place']}\n")
            gdb.execute(f"frame {level}")


class ReturnToSelected(gdb.Command):
    """At a break of warptape's, finish the call that the selected frame is making.
    `next` and `step` do this first, because gdb would step in the innermost frame, which is warptape's."""

    def __init__(self) -> None:
        super().__init__("finish_call", gdb.COMMAND_RUNNING)
        for hook in ("hook-next", "hook-step"):
            try:
                gdb.execute(f"help {hook}", to_string=True)
            except gdb.error:
                gdb.execute(f"define {hook}\nfinish_call\nend")

    def invoke(self, argument: str, from_tty: bool) -> None:
        thread = gdb.selected_thread()
        if thread and thread.is_stopped() and gdb.newest_frame().name() == hello["trap"]:
            callee = gdb.selected_frame().newer()
            if callee:
                callee.select()
                gdb.execute("finish", to_string=True)


def is_at(frame: gdb.Frame, line: tuple[str, int]) -> bool:
    place = frame.find_sal()
    file = place.symtab.filename if place.symtab else ""
    return (os.path.basename(file), place.line) == (os.path.basename(line[0]), line[1])


def user_frame(line: tuple[str, int] | None) -> tuple[int, gdb.Frame]:
    """The frame at the model's line, or else the first outside the recorder and the loader."""
    recorder = gdb.solib_name(gdb.newest_frame().pc())
    outside = None
    for level, frame in enumerate(frames()):
        if line and is_at(frame, line):
            return level, frame
        library = gdb.solib_name(frame.pc()) or ""
        if not outside and library != recorder and not os.path.basename(library).startswith("libOpenCL"):
            outside = level, frame
    return outside or (0, gdb.newest_frame())


class Return(gdb.Breakpoint):
    """On a return address. It serves every call from there, and tells them apart by their stacks."""

    def __init__(self, address: int) -> None:
        super().__init__(f"*{address:#x}", internal=True)
        self.texts: dict[tuple[int, int], list[str]] = {}

    def stop(self) -> bool:
        for text in reversed(self.texts.pop(stack_of(gdb.newest_frame()), [])):
            server.tell("mark_after", text)
        return False


def stack_of(frame: gdb.Frame) -> tuple[int, int]:
    return thread_id(), int(frame.read_register("sp"))


class Marker(gdb.Breakpoint):
    """A breakpoint of `event_on`, which never stops."""

    def __init__(self, location: str, text: str, finish: bool) -> None:
        super().__init__(location)
        self.text, self.finish = text, finish

    def stop(self) -> bool:
        server.tell("mark", self.text)
        caller = real_caller() if self.finish else None
        if caller:
            address, stack = int(caller.pc()), stack_of(caller)
            if address not in program.returns:
                program.returns[address] = Return(address)
            program.returns[address].texts.setdefault(stack, []).append(self.text)
        return False


def real_caller() -> gdb.Frame | None:
    """The frame that the next return goes to. Inlined code returns with the function that holds it."""
    unreal = (gdb.INLINE_FRAME, gdb.TAILCALL_FRAME)
    past_main = "on" if gdb.parameter("backtrace past-main") else "off"
    gdb.execute("set backtrace past-main on")
    try:
        stack = frames()
        next((frame for frame in stack if frame.type() not in unreal), None)
        return next((frame for frame in stack if frame.type() != gdb.TAILCALL_FRAME), None)
    finally:
        gdb.execute(f"set backtrace past-main {past_main}")


class Program:
    """Follows the program's runs. Each has a new model."""

    def __init__(self) -> None:
        self.pid = 0
        self.trap: Trap | None = None
        self.returns: dict[int, Return] = {}
        self.recorder = os.path.realpath(dict(hello["environment"])["LD_PRELOAD"].split(":")[-1])
        for name, value in hello["environment"]:
            gdb.execute(f"set environment {name}={value}")
        gdb.events.new_thread.connect(self.thread_started)
        gdb.events.new_objfile.connect(self.loaded)
        gdb.events.exited.connect(self.exited)

    def thread_started(self, event: gdb.NewThreadEvent) -> None:
        pid = event.inferior_thread.ptid[0]
        # A child that gdb follows belongs to its parent's run.
        if pid != self.pid and parent_of(pid) == os.getpid():
            self.pid = pid
            self.forget_returns()
            server.tell("started")

    def loaded(self, event: gdb.NewObjFileEvent) -> None:
        if not self.trap and os.path.realpath(event.new_objfile.filename or "") == self.recorder:
            self.trap = Trap()

    def exited(self, event: gdb.ExitedEvent) -> None:
        if all(not it.pid or it == event.inferior for it in gdb.inferiors()):
            self.forget_returns()
            server.tell("exited")

    def forget_returns(self) -> None:
        while self.returns:
            self.returns.popitem()[1].delete()


def parent_of(pid: int) -> int:
    with contextlib.suppress(OSError), open(f"/proc/{pid}/stat", "rb") as stat:
        return int(stat.read().rsplit(b") ", 1)[1].split()[1])
    return 0


class Command(gdb.Command):
    def __init__(
        self,
        name: str,
        description: str,
        action: Callable[[str], str | None],
        choices: Callable[[str], Sequence[str] | int] = lambda _: (),
    ) -> None:
        self.__doc__ = description
        self.action, self.choices = action, choices
        super().__init__(name, gdb.COMMAND_STATUS if name.startswith("info") else gdb.COMMAND_USER)

    def invoke(self, argument: str, from_tty: bool) -> None:
        self.dont_repeat()
        write(self.action(argument.strip()) or "")

    def complete(self, text: str, word: str | None) -> Sequence[str] | int:
        choices = self.choices(text)
        if isinstance(choices, int):
            return choices
        # gdb's word starts after any sign or `%`, and ours after a space.
        typed = text.split(" ")[-1]
        known = len(typed) - len(word or "")
        return [choice[known:] for choice in choices if choice.startswith(typed)]


class Announce(gdb.Parameter):
    """When it is on, each new program, kernel and buffer is announced, which stops the program briefly."""

    set_doc = "Set whether warptape announces new entities."
    show_doc = "Show whether warptape announces new entities."

    def __init__(self) -> None:
        super().__init__("announce", gdb.COMMAND_SUPPORT, gdb.PARAM_BOOLEAN)
        self.value = True

    def get_set_string(self) -> str:
        server.ask("announce" if self.value else "quiet")
        return ""

    def get_show_string(self, svalue: str) -> str:
        return f"Announcing new programs, kernels and buffers is {svalue}."


def without_flag(argument: str, flag: str) -> tuple[str, bool]:
    """Takes a flag off either end."""
    rest = re.sub(rf"^{re.escape(flag)}(\s+|$)|\s+{re.escape(flag)}$", "", argument)
    return rest, rest != argument


def unquoted(text: str) -> str:
    return text[1:-1] if re.fullmatch(r"\"[^\"]*\"|'[^']*'", text) else text


def push_event(argument: str) -> None:
    text, after = without_flag(argument, "+after")
    if not text and not after:
        raise gdb.GdbError("usage: push_event TEXT [+after]")
    if not program.pid:
        raise gdb.GdbError("the flow starts when the program does; push a marker after `run` or `start`")
    server.ask("mark_after" if after else "mark", text=unquoted(text))


def event_on(argument: str) -> None:
    rest, finish = without_flag(argument, "+finish")
    parts = re.fullmatch(r"('[^']*'|\"[^\"]*\"|\S+)\s+(.+)", rest)
    if not parts:
        raise gdb.GdbError("usage: event_on LOCATION TEXT [+finish]")
    try:
        Marker(unquoted(parts[1]), unquoted(parts[2]), finish)
    except RuntimeError as error:
        raise gdb.GdbError(str(error)) from None


def add_listing(topic: str, title: str, flags: str) -> None:
    Command(
        f"info {topic}",
        f"{title}\nUsage: info {topic} [WHICH]... [FLAG]...{SELECTORS}{flags}",
        lambda argument: server.ask("info", [topic, *argument.split()]),
        lambda _: server.ask("complete", [topic]),
    )


def add_hook_switch(verb: str) -> None:
    Command(
        f"{verb} hooks",
        f"{verb.capitalize()} warptape's hooks on the program's calls.\n"
        f"Usage: {verb} hooks [NAME]...\n"
        "A NAME is a function, a family (see `info hooks`), `core` or `all`; with none, all.\n"
        "A call whose hook is off is left out of the model, and no break stops before it.",
        lambda argument: server.ask(f"{verb}_hooks", text=argument),
        lambda _: hello["hooks"],
    )


def add_commands() -> None:
    for topic, (title, flags) in LISTINGS.items():
        add_listing(topic, title, flags)
    for verb in ("enable", "disable"):
        add_hook_switch(verb)
    Command("info hooks", "Show which of warptape's hooks are on.", lambda _: server.ask("hooks"))
    Command(
        "info model",
        "Summarise warptape's model of the program.\n"
        f"Its listings are `info` with {', '.join(LISTINGS)} and hooks.\n"
        "Its other commands are print_flow, clean_flow, print_org, push_event, event_on,\n"
        "enable hooks, disable hooks and set announce.",
        lambda _: server.ask("info"),
    )
    Command(
        "print_flow",
        "Print the sequence diagram of the host, kernels and buffers.\n"
        "Usage: print_flow [text|mermaid|perfetto] [RANGE]... [-fold]\n"
        "A RANGE such as e10-e50 chooses events. With -fold, every turn of a loop is shown.",
        lambda argument: server.ask("print_flow", argument.split()),
        lambda _: ("text", "mermaid", "perfetto", "-fold"),
    )
    Command(
        "clean_flow",
        "Forget the events of the flow, and keep the kernels and buffers.",
        lambda _: server.ask("clean_flow"),
    )
    Command(
        "print_org",
        "Print the graph of kernels and buffers.\nUsage: print_org [text|dot|org]",
        lambda argument: server.ask("print_org", text=argument),
        lambda _: ("text", "dot", "org"),
    )
    Command(
        "push_event",
        "Put a marker in the flow.\nUsage: push_event TEXT [+after]\n"
        "With +after it closes the last marker, as a return closes a call.",
        push_event,
        lambda _: ("+after",),
    )
    Command(
        "event_on",
        "Put a marker in the flow whenever a location is reached.\n"
        "Usage: event_on LOCATION TEXT [+finish]\n"
        "With +finish, another closes it when the function returns. `delete` removes it like a breakpoint.",
        event_on,
        # COMPLETE_LOCATION crashes gdb 13.
        lambda text: ("+finish",) if " " in text.lstrip() else gdb.COMPLETE_SYMBOL,
    )
    Announce()
    ReturnToSelected()


server = Server()
hello = server.ask("hello")
program = Program()
add_commands()
# gdb has this event from version 12; before that, the server ends just after gdb.
if hasattr(gdb.events, "gdb_exiting"):
    gdb.events.gdb_exiting.connect(server.close)
