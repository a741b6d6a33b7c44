"""The `hedgerow` command."""

import signal
import sys

from . import _core


def main() -> int:
    # Python would hold Ctrl-C back until the command returned.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    return _core.command(sys.argv)


if __name__ == "__main__":
    sys.exit(main())
