"""Types at the debugger on a terminal, in a launch that never ends with the source of endless.cl.

usage: terminal.py WARPTAPE TAPE
"""

import os
import pty
import select
import sys
import time


def start():
    process, terminal = pty.fork()
    if process == 0:
        os.execv(sys.argv[1], [sys.argv[1], "debug", sys.argv[2], "--source", "endless.cl"])
    return process, terminal


def expect(*texts):
    """Reads until the texts, and then a prompt, have come."""
    seen = b""
    for text in (*texts, "(warptape) "):
        while text.encode() not in seen:
            assert select.select([terminal], [], [], 60)[0], (text, seen)
            seen += os.read(terminal, 4096)
        seen = seen.split(text.encode(), 1)[1]


def press(keys, *texts):
    os.write(terminal, keys.encode())
    expect(*texts)


process, terminal = start()
expect("Launch 1 of `k`")
press("ne\t\r", "3\t")
press("print coun\t + 2\r", "$1 = 42")
press("nonsense\r", "is no command")
os.write(terminal, b"continue\r")
time.sleep(1)
press("\x03", "Interrupted.")
press("reverse-step\r", "counter")
press("\r", "counter")
press("print counter > 40\r", "$2 = 1")
os.write(terminal, b"\x04")
assert os.waitpid(process, 0)[1] == 0

process, terminal = start()
expect("Launch 1 of `k`")
press("\x1b[A\r", "`counter` is uninitialised")
os.write(terminal, b"quit\r")
assert os.waitpid(process, 0)[1] == 0
print("typed")
