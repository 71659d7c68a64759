"""What a gate works with: the store under test, a fresh folder, and real processes."""

import pickle
import subprocess
import sys
import tempfile
from collections.abc import Callable
from contextlib import ExitStack, suppress
from functools import partial
from pathlib import Path
from typing import Any, Self

import cloudpickle

from harness.memory.store import RemoteMemoryStore

OpenStore = Callable[..., RemoteMemoryStore]  # called as RemoteMemoryStore is
BOOT = "import pickle, sys; sys.path[:] = pickle.load(sys.stdin.buffer); pickle.load(sys.stdin.buffer)()"


class Child:
    """A function, running in a new Python process. It talks to us with `tell` and `wait_for_parent`."""

    def __init__(self, job: Callable[[], None]) -> None:
        orders = pickle.dumps(sys.path) + cloudpickle.dumps(job)
        self._errors = tempfile.TemporaryFile()  # noqa: SIM115  (see close)
        command = [sys.executable, "-P", "-c", BOOT]
        self._process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=self._errors)
        assert self._process.stdin and self._process.stdout
        self._input, self._output = self._process.stdin, self._process.stdout
        self._send(orders)

    def hear(self) -> Any:
        """Wait for the next thing that the child tells."""
        for line in self._output:
            if line.startswith(b"told ") and line.endswith(b"\n"):  # The store under test may print too.
                return pickle.loads(bytes.fromhex(line[5:].decode()))
        status = self._process.wait()
        self._errors.seek(0)
        last_words = self._errors.read().decode(errors="replace").strip().rpartition("\n")[2]
        raise RuntimeError(f"a child process ended with status {status}: {last_words}")

    def release(self) -> None:
        self._send(b"\n")

    def kill(self) -> None:
        """No handler runs and no buffer is flushed."""
        if sys.platform == "win32" and self._process.poll() is None:
            import psutil

            with suppress(psutil.Error):  # A virtual environment's python.exe only launches the real one.
                for process in psutil.Process(self._process.pid).children():
                    process.kill()
        self._process.kill()
        self._process.wait()

    def close(self) -> None:
        self.kill()
        for stream in (self._input, self._output, self._errors):
            with suppress(OSError):
                stream.close()

    def _send(self, data: bytes) -> None:
        self._input.write(data)
        self._input.flush()


def tell(value: Any) -> None:
    print(f"\ntold {pickle.dumps(value).hex()}\n", end="", flush=True)


def wait_for_parent() -> None:
    if not sys.stdin.buffer.read(1):
        sys.exit("the parent went away")


class Trial:
    """One run of one gate. As a context manager, it leaves no file and no process behind."""

    def __init__(self, open_store: OpenStore) -> None:
        self._open_store, self._cleanup = open_store, ExitStack()
        folder = tempfile.TemporaryDirectory(prefix="harness-gate-", ignore_cleanup_errors=True)
        self.folder = Path(self._cleanup.enter_context(folder)).resolve()
        self.path = self.folder / "memories.jsonl"

    def open(self, user_id: str = "alice") -> RemoteMemoryStore:
        return self._open_store(self.path, user_id=user_id)

    def start(self, job: Callable[[RemoteMemoryStore], None]) -> Child:
        """Run `job` in a process of its own, on a store that it opens there."""
        child = Child(partial(_run, job, self._open_store, self.path))
        self._cleanup.callback(child.close)
        return child

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._cleanup.close()


def _run(job: Callable[[RemoteMemoryStore], None], open_store: OpenStore, path: Path) -> None:
    job(open_store(path, user_id="alice"))
