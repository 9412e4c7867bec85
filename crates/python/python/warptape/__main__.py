"""The `warptape` command, as the wheel carries it."""

import os
import signal
import sys
import sysconfig

from . import _native


def main() -> int:
    # Python's own settings would outlive it in the programs that the command starts.
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
    script = os.path.join(sysconfig.get_path("scripts"), "warptape")
    launcher = script if __name__ == "__main__" else os.path.abspath(sys.argv[0])
    return _native.main(["warptape", *sys.argv[1:]], launcher)


if __name__ == "__main__":
    sys.exit(main())
