"""Failures, by whose fault they are. A bug in a kernel is no failure, but a finding."""


class Error(Exception):
    """The base of warptape's exceptions."""


class FileError(Error, OSError):
    """A file cannot be read or written, or is broken."""


class UsageError(Error, ValueError):
    """Source that does not compile, arguments that do not fit, or a launch that is not there."""


class UnsupportedError(Error):
    """Something that warptape cannot do, or that the tape does not hold."""


class ToolError(Error):
    """A tool has failed. Where it is in Python, its exception is the cause."""
