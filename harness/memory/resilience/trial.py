"""What a gate works with: the store under test, a fresh folder, and real processes."""

import copy
import itertools
import pickle
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from functools import partial
from pathlib import Path
from typing import Any, Self

import cloudpickle

from harness.memory.records import MemorySource

OpenStore = Callable[..., Any]  # called as `open_store(path, user_id=…)`; docs/memory.md has the contract
Job = Callable[[Any], Any]  # It is given an open store.
Memory = tuple[str, str, MemorySource]  # the arguments of `append`
BOOT = "import pickle, sys; sys.path[:] = pickle.load(sys.stdin.buffer); pickle.load(sys.stdin.buffer)()"


class Child:
    """A function, running in a new Python process. It talks to us with `tell` and `wait_for_parent`."""

    def __init__(self, job: Callable[[], object]) -> None:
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
        raise self._ended()

    def finish(self) -> None:
        """Wait for the child to end well."""
        self._output.read()
        if self._process.wait() != 0:
            raise self._ended()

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

    def _ended(self) -> RuntimeError:
        status = self._process.wait()
        self._errors.seek(0)
        last_words = self._errors.read().decode(errors="replace").strip().rpartition("\n")[2]
        return RuntimeError(f"a child process ended with status {status}: {last_words}")

    def _send(self, data: bytes) -> None:
        self._input.write(data)
        self._input.flush()


def tell(value: Any) -> None:
    print(f"\ntold {pickle.dumps(value).hex()}\n", end="", flush=True)


def wait_for_parent() -> None:
    if not sys.stdin.buffer.read(1):
        sys.exit("the parent went away")


class Trial:
    """A folder for one store. As a context manager, it leaves no file and no process behind, nor do its copies."""

    def __init__(self, open_store: OpenStore) -> None:
        self._open_store, self._cleanup = open_store, ExitStack()
        root = tempfile.TemporaryDirectory(prefix="harness-gate-", ignore_cleanup_errors=True)
        self.root = Path(self._cleanup.enter_context(root)).resolve()
        self.folder, self._copies = self.root / "store", itertools.count(1)
        self.folder.mkdir()

    @property
    def path(self) -> Path:
        return self.folder / "memories.jsonl"

    def open(self, user_id: str = "alice") -> Any:
        return self._open_store(self.path, user_id=user_id)

    def use(self, job: Job, user_id: str = "alice") -> Any:
        """Open a store afresh, give it to `job`, and close it."""
        return _use(job, self._open_store, self.path, user_id)

    def start(self, job: Job) -> Child:
        """Run `job` in a process of its own, on a store that it opens there."""
        return self._start(partial(_use, job, self._open_store, self.path))

    def copy(self) -> Self:
        """A trial of the same kind of store, in a copy of this one's folder."""
        other = copy.copy(self)
        other.folder = self.root / f"copy-{next(self._copies)}"
        shutil.copytree(self.folder, other.folder, symlinks=True)
        return other

    def holding(self, *contents: Sequence[Memory]) -> list[Self]:
        """A copy for each list of memories, filled by a process that has ended, so that its files are at rest."""
        copies = [self.copy() for _ in contents]
        orders = {other.path: memories for other, memories in zip(copies, contents, strict=True)}
        self._start(partial(_fill, self._open_store, orders)).finish()
        return copies

    def files(self) -> dict[Path, bytes]:
        paths = sorted(path for path in self.folder.rglob("*") if path.is_file())
        return {path.relative_to(self.folder): path.read_bytes() for path in paths}

    def _start(self, job: Callable[[], object]) -> Child:
        child = Child(job)
        self._cleanup.callback(child.close)
        return child

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._cleanup.close()


def _use(job: Job, open_store: OpenStore, path: Path, user_id: str = "alice") -> Any:
    store = open_store(path, user_id=user_id)
    try:
        return job(store)
    finally:
        if hasattr(store, "close"):
            store.close()


def _fill(open_store: OpenStore, orders: dict[Path, Sequence[Memory]]) -> None:
    def append_all(memories: Sequence[Memory], store: Any) -> None:
        for memory in memories:
            store.append(*memory)

    for path, memories in orders.items():
        _use(partial(append_all, memories), open_store, path)
