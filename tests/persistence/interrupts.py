"""Jupyter's stop button, pressed at a chosen line."""

import contextlib
import sys
from pathlib import Path

import harness

TRACED = (str(Path(harness.__file__).parent), contextlib.__file__)
# These only compute, so that a stop inside one is a stop at the line that called it.
PURE = ("events.py", "rules.py", "packing.py", "lines.py", "layout.py")


def interrupt(action, line):
    """Raise KeyboardInterrupt at the `line`th line run. Return it, traceback and all, or None if there are fewer."""
    left = line

    def trace(frame, kind, argument):
        nonlocal left
        name = frame.f_code.co_filename
        if not name.startswith(TRACED) or name.endswith(PURE):
            return None
        if kind == "line":
            left -= 1
            if left < 0:
                raise KeyboardInterrupt
        return trace

    before = sys.gettrace()
    sys.settrace(trace)
    try:
        action()
    except KeyboardInterrupt as stop:
        return stop
    finally:
        sys.settrace(before)
    return None
