"""Checks GPU kernels, and replays recorded ones, with no GPU.

`open` gives a `Tape`, and `Launch.opencl` and `Launch.ptx` make a launch from source and arrays.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from . import _native
from ._errors import Error, FileError, ToolError, UnsupportedError, UsageError

if TYPE_CHECKING:
    from . import tools
    from ._arguments import Local, Uninitialized
    from ._debug import Debugger, Frame, Origin
    from ._launch import Launch, Memory, Run
    from ._model import Buffer, Event, Kernel, Program, Reference, Site
    from ._results import Difference, Finding, Location, Report, Unsupported, Verdict
    from ._tape import Tape, open

__version__ = _native.VERSION

# The command and the pytest plug-in start from this package too. They must not wait for NumPy, nor
# have its threads.
_LAZY = {
    "_arguments": ["Local", "Uninitialized"],
    "_debug": ["Debugger", "Frame", "Origin"],
    "_launch": ["Launch", "Memory", "Run"],
    "_model": ["Buffer", "Event", "Kernel", "Program", "Reference", "Site"],
    "_results": ["Difference", "Finding", "Location", "Report", "Unsupported", "Verdict"],
    "_tape": ["Tape", "open"],
}

__all__ = [
    "Buffer",
    "Debugger",
    "Difference",
    "Error",
    "Event",
    "FileError",
    "Finding",
    "Frame",
    "Kernel",
    "Launch",
    "Local",
    "Location",
    "Memory",
    "Origin",
    "Program",
    "Reference",
    "Report",
    "Run",
    "Site",
    "Tape",
    "ToolError",
    "Uninitialized",
    "Unsupported",
    "UnsupportedError",
    "UsageError",
    "Verdict",
    "open",
    "tools",
]

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name == "tools":
            return import_module(".tools", __name__)
        for module, names in _LAZY.items():
            if name in names:
                return getattr(import_module(f".{module}", __name__), name)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

    def __dir__() -> list[str]:
        return __all__
