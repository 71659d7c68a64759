"""The schedulers that a learner's `starvation_test` is run on: slow ones, and one with the bug back in.

They do not sit through a wait that can change nothing. If every other thread of the test is blocked, and none will
time out first, the outcome is already known.
"""

import math
import sys
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from types import FrameType
from typing import Any

from harness.scheduler import Entry, Node, Run, Scheduler

LAG = 0.3  # seconds for which the task says that anything may be held up
PATIENT = 1.0  # A timeout longer than this outlasts a test's lags, so those need not be sat through.
POLL = 0.002


class Deadlock(Exception):
    """The test waits with no timeout, and so does everything that could end the wait."""


class SkipsIdleTime(Scheduler):
    def __init__(self) -> None:
        super().__init__()
        self._born = time.monotonic()
        self._strangers = set(threading.enumerate()) - {threading.current_thread()}
        self._following: dict[threading.Thread, tuple[Run, int, float]] = {}  # its run, entries seen, and timeout

    def start(self, key: str, nodes: Iterable[Node], work: Callable[[Node], object]) -> Run:
        run = super().start(key, nodes, work)
        run.follow = partial(self._follow, run)  # type: ignore[method-assign]  # `wait` and `wait_for` call it.
        return run

    def _follow(self, run: Run, timeout: float | None = None) -> Iterator[Entry]:
        patience, me, seen = math.inf if timeout is None else timeout, threading.current_thread(), 0
        deadline = time.monotonic() + patience
        while True:
            hopeless = time.monotonic() > deadline or self._others_rest(deadline - self._born)
            over, fresh = run.status != "running", run.journal[seen:]  # Only now, or the last entry could be missed.
            seen += len(fresh)
            yield from fresh
            if over:
                return
            if hopeless and not fresh:
                if timeout is None:
                    raise Deadlock
                raise TimeoutError(f"still waiting after {timeout:g} s; the nodes are {run.states}")
            self._following[me] = run, seen, patience
            threading.Event().wait(POLL)
            del self._following[me]

    def _lag(self, seconds: float) -> None:
        deadline = time.monotonic() + seconds
        while time.monotonic() < deadline and not self._others_rest(PATIENT):
            threading.Event().wait(POLL)

    def _others_rest(self, seconds: float) -> bool:
        """Does every other thread wait for an event or a journal, with a timeout of at least this, or none?"""
        with self._lock:  # No node starts or ends while we look.
            others = set(threading.enumerate()) - self._strangers - {threading.current_thread()}
            frames = sys._current_frames()
            return all(self._timeout_of(thread, frames.get(thread.ident or 0)) >= seconds for thread in others)

    def _timeout_of(self, thread: threading.Thread, frame: FrameType | None) -> float:
        """How long a thread is ready to go on waiting: 0 if it is not waiting."""
        if following := self._following.get(thread):
            run, seen, patience = following
            return patience if len(run.journal) == seen else 0
        while frame and frame.f_code is not threading.Event.wait.__code__:
            frame = frame.f_back
        if not frame or frame.f_locals["self"].is_set():
            return 0
        if frame.f_back and frame.f_back.f_code is threading.Thread.start.__code__:
            return 0  # The new thread is about to set that event.
        return math.inf if (timeout := frame.f_locals["timeout"]) is None else float(timeout)


class SlowNodes(SkipsIdleTime):
    """A node is slow to finish if others need it, and slow to begin if it needs others."""

    def start(self, key: str, nodes: Iterable[Node], work: Callable[[Node], object]) -> Run:
        nodes = list(nodes)

        def slowly(node: Node) -> None:
            if node.depends_on:
                self._lag(LAG / 3)
            work(node)
            if any(node.id in other.depends_on for other in nodes):
                self._lag(LAG * 2 / 3 if node.depends_on else LAG)

        return super().start(key, nodes, slowly)


class Relapsed(SlowNodes):
    """The bug as it would come back: it says "frontier", and admits in waves.

    On a slow machine a node that the test does not hold ends early, and then nothing starves by luck.
    """

    def _advance(self, age: int, key: str, run: Run) -> None:
        run.admission = "barrier"
        super()._advance(age, key, run)
        run.admission = "frontier"


class SlowTest(SkipsIdleTime):
    """The test's own thread wakes late, so a quick node has come and gone by the time that it looks."""

    def start(self, key: str, nodes: Iterable[Node], work: Callable[[Node], object]) -> Run:
        run = super().start(key, nodes, work)

        def late(*args: Any, **kwargs: Any) -> Entry:
            entry = Run.wait_for(run, *args, **kwargs)
            self._lag(LAG / 6)
            return entry

        run.wait_for = late  # type: ignore[method-assign]
        return run
