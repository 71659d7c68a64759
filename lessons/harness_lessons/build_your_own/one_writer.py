"""`one_writer`: a lock that holds between processes, and dies with its holder."""

import io
import queue
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, nullcontext, suppress
from pathlib import Path
from typing import Any

import cloudpickle

from harness.course.files import scratch
from harness.course.judge import CannotJudge, Exercise, Wrong, require_function
from harness.i18n import N_, _
from harness.processes import python
from harness_lessons.build_your_own.chat import attempt

exercise = Exercise(
    "one_writer",
    hints=[
        N_("A killed process removes no file and runs no `finally`. Who is left to release its lock?"),
        N_(
            "The operating system is. It drops a process's file locks when the process ends: `fcntl.flock` on Linux "
            "and macOS, `msvcrt.locking` on Windows. Lock a file beside the log, and keep it open for the whole block."
        ),
        N_(
            "`sqlite3` takes such a lock on every system. In a `@contextmanager`, connect to a file beside the log "
            'with `timeout=0`, execute `"BEGIN IMMEDIATE"`, yield, and close the connection whatever happens.'
        ),
    ],
)
PATIENCE, GLANCE = 10.0, 0.25  # seconds: for what must happen, and for what must not
RECORDS = b'{"v": 1, "seq": 0}\n'


@exercise.mistake("Nothing keeps another process out. A lock in memory, or on a file since closed, holds nobody back.")
def locks_nothing(path: Path) -> Any:
    return nullcontext()


@exercise.mistake("The lock outlives a holder that dies. Use one that the operating system releases.")
@contextmanager
def outlives_its_holder(path: Path) -> Iterator[None]:
    marker = Path(f"{path}.lock")
    marker.touch(exist_ok=False)
    try:
        yield
    finally:
        marker.unlink()


class Contender:
    def __init__(self, pickled: Path, stack: ExitStack) -> None:
        command = python(Path(__file__).with_name("contender.py"), pickled)
        pipe = subprocess.PIPE
        self.process = subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL, encoding="utf-8")
        self.heard: queue.Queue[str] = queue.Queue()
        listener = threading.Thread(target=self._listen, daemon=True)
        listener.start()
        stack.enter_context(self.process)
        stack.callback(listener.join, PATIENCE)
        stack.callback(self.process.kill)

    def _listen(self) -> None:
        for line in self.process.stdout or ():
            self.heard.put(line.strip())
        self.heard.put("gone")

    def hear(self, seconds: float = PATIENCE) -> str:
        with suppress(queue.Empty):
            return self.heard.get(timeout=seconds)
        return "waiting"

    def tell(self, order: str) -> None:
        print(order, file=self.process.stdin, flush=True)

    def enter(self, name: str = "log.jsonl", seconds: float = PATIENCE) -> str:
        self.tell(name)
        if self.hear(6 * PATIENCE) != "trying":
            raise CannotJudge(_("the check's own process did not start"))
        return self.hear(seconds)

    def leave(self, how: str) -> str:
        self.tell(how)
        return self.hear()


class Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    """Another process would make its own thread locks, so it is sent new ones."""

    def reducer_override(self, value: Any) -> Any:
        makers = {type(threading.Lock()): threading.Lock, type(threading.RLock()): threading.RLock}
        return (makers[type(value)], ()) if type(value) in makers else super().reducer_override(value)


def pickled(answer: Any) -> bytes:
    """By value, so that a contender has no need to import the answer's module."""
    module = sys.modules.get(getattr(answer, "__module__", ""), sys.modules["__main__"])
    by_value = module.__name__.partition(".")[0] not in sys.stdlib_module_names
    with ExitStack() as stack:
        if by_value:
            cloudpickle.register_pickle_by_value(module)
            stack.callback(cloudpickle.unregister_pickle_by_value, module)
        try:
            Pickler(file := io.BytesIO()).dump(answer)
            return file.getvalue()
        except Exception as error:
            advice = _("It uses something that lives only in this process, such as an open file.")
            raise Wrong(
                "not-portable", _("the answer cannot go to another process"), str(error), advice=advice
            ) from None


def require_in(heard: str, code: str, summary: str, mistake: Any = None) -> None:
    if heard != "in":
        advice = _("Lock each log by its own path, and release it however the block ends.")
        said = [heard.removeprefix("refused ")] if heard.startswith("refused ") else []
        raise Wrong(code, summary, *said, advice=advice, mistake=mistake)


def enter_here(answer: Any, path: Path) -> None:
    manager = answer(path)
    if not hasattr(manager, "__enter__"):
        advice = _("Put `@contextmanager` on a function that yields once, or write a class with `__enter__`.")
        raise Wrong("not-a-manager", _("the result cannot be used in a `with` statement"), advice=advice)
    with manager:
        pass


def contend(first: Contender, second: Contender, log: Path) -> None:
    began = time.monotonic()
    require_in(first.enter(), "never-in", _("the first process did not get the lock"))
    glance = GLANCE + time.monotonic() - began  # longer on a slow machine
    require_in(second.enter("other.jsonl"), "one-for-all", _("a lock on one log holds up another"))
    if second.leave("raise") != "raised":
        advice = _("Release the lock in a `finally`, and let the error through.")
        raise Wrong("hid-the-error", _("an error inside the block was swallowed"), advice=advice)
    if (heard := second.enter(seconds=glance)) == "in":
        raise Wrong("two-writers", _("two processes were inside at once"), mistake=locks_nothing)
    first.leave("raise")
    heard = second.hear() if heard == "waiting" else heard
    require_in(heard if heard == "in" else second.enter(), "not-released", _("still locked after the block raised"))
    second.leave("leave")
    require_in(first.enter(), "not-released", _("still locked after the block ended"))
    first.leave("die")
    first.process.wait()
    for _try in range(5):  # Windows may take a moment to release a dead process's locks.
        if (heard := second.enter()) in ("in", "waiting", "gone"):
            break
        time.sleep(0.05)
    require_in(heard, "stale", _("still locked after its holder died"), outlives_its_holder)
    second.leave("leave")
    if not log.exists() or log.read_bytes() != RECORDS:
        raise Wrong("touched", _("the log itself was changed"), advice=_("Lock a file beside the log."))


@exercise.judged_by
def judge(answer: Any) -> str:
    require_function(answer)
    folder, code = scratch(), None
    with suppress(Wrong):  # Before it has run, and perhaps kept an open file. A failure is raised again below.
        code = pickled(answer)
    attempt(enter_here, answer, scratch() / "log.jsonl")
    (folder / "answer").write_bytes(code or pickled(answer))
    (folder / "log.jsonl").write_bytes(RECORDS)
    with ExitStack() as stack:
        contend(Contender(folder / "answer", stack), Contender(folder / "answer", stack), folder / "log.jsonl")
    return _("one process at a time, and a dead holder blocks nobody")
