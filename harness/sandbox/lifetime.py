"""A folder and a process that are gone when we are, on Ctrl-C and SIGTERM too."""

import json
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from harness.session.events import Json

ENDINGS = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, name)]


@dataclass(frozen=True)
class Ran:
    exit_status: int | None = None
    stopped: str = ""  # why it did not end by itself
    stdout: str = ""
    stderr: str = ""
    strays: int = 0  # processes that outlived it, and had to be killed
    survivors: int = 0  # processes that could not be killed


def run_kept(order: Json) -> Ran:
    """Have keeper.py run a command, and wait until it has cleared up."""
    command, pipe = [sys.executable, "-P", str(Path(__file__).with_name("keeper.py"))], subprocess.PIPE
    line = json.dumps(order).encode() + b"\n"
    keeper = subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=pipe, start_new_session=True)
    assert keeper.stdin and keeper.stdout
    try:
        keeper.stdin.write(line)
        keeper.stdin.flush()
        answer = keeper.stdout.readline()
    finally:
        with _undisturbed():
            _, errors = keeper.communicate()  # This closes its input, which tells it to stop.
    if not answer:
        raise OSError(f"the sandbox's keeper died with status {keeper.returncode}: {errors.decode(errors='replace')}")
    return Ran(**json.loads(answer))


@contextmanager
def temporary_root() -> Iterator[Path]:
    """By default SIGTERM ends Python on the spot. In here it raises SystemExit, so clean-up runs."""
    fatal = [number for number in ENDINGS if signal.getsignal(number) == signal.SIG_DFL]
    with _handling(fatal, lambda number: sys.exit(128 + number)), ExitStack() as cleanup:
        with _undisturbed():
            root = Path(tempfile.mkdtemp(prefix="harness-qa-")).resolve()
            cleanup.callback(_remove, root)
        yield root


def _remove(root: Path) -> None:
    with _undisturbed():
        _make_writable(root)
        for parent, folders, files in os.walk(root):
            for name in folders + files if sys.platform == "win32" else folders:
                _make_writable(Path(parent, name))
        shutil.rmtree(root, ignore_errors=True)  # The receipt says whether it worked.


def _make_writable(path: Path) -> None:
    with suppress(OSError):
        if not path.is_symlink():
            path.chmod(0o700)


@contextmanager
def _undisturbed() -> Iterator[None]:
    """Put off signals until the block is over: a second Ctrl-C must not cut the clean-up short."""
    arrived: list[int] = []
    try:
        with _handling([number for number in ENDINGS if callable(signal.getsignal(number))], arrived.append):
            yield
    finally:
        if arrived:
            signal.raise_signal(arrived[0])


@contextmanager
def _handling(numbers: list[int], handler: Callable[[int], object]) -> Iterator[None]:
    with ExitStack() as restore:
        if threading.current_thread() is threading.main_thread():  # No other thread may set a handler.
            for number in numbers:
                restore.callback(signal.signal, number, signal.signal(number, lambda which, _: handler(which)))
        yield
