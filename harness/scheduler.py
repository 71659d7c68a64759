"""Running a graph of tasks in limited slots (lesson 4).

The plugin bundle carries a copy of this file, so it imports only the standard library.
"""

import graphlib
import hashlib
import json
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, get_args

__all__ = ["DefinitionConflictError", "InvalidDefinitionError", "Node", "Run", "Scheduler"]

Admission = Literal["barrier", "frontier"]
DEFAULT_ADMISSION: Admission = "frontier"
RETENTION = 7 * 24 * 60 * 60  # seconds for which a finished run keeps its key
UNFINISHED = ("pending", "running")


class InvalidDefinitionError(ValueError):
    code = "invalid_definition"


class DefinitionConflictError(ValueError):
    code = "definition_conflict"


@dataclass(frozen=True)
class Node:
    id: str
    depends_on: Sequence[str] = ()
    task: Any = None  # what to do, as JSON


@dataclass(frozen=True)
class Entry:
    seq: int
    time: float
    type: str  # started, completed, failed or skipped
    node: str
    detail: str = ""


def frontier(depends_on: Mapping[str, Sequence[str]], states: Mapping[str, str]) -> list[str]:
    """The waiting nodes that have all that they need."""
    waiting = [node for node in depends_on if states[node] == "pending"]
    return [node for node in waiting if all(states[needed] == "completed" for needed in depends_on[node])]


def current_wave(waves: Mapping[str, int], states: Mapping[str, str]) -> set[str]:
    """The barrier: only the earliest wave that still has unfinished nodes may run."""
    earliest = min((waves[node] for node in waves if states[node] in UNFINISHED), default=0)
    return {node for node in waves if waves[node] == earliest}


def define(nodes: Iterable[Node], admission: Admission) -> dict[str, str]:
    """All that makes a run the run it is. The order of nodes and of dependencies is no part of that."""
    parts = {"admission policy": admission}
    return parts | {
        f"node {node.id!r}": json.dumps({"depends_on": sorted(set(node.depends_on)), "task": node.task}, sort_keys=True)
        for node in nodes
    }


def fingerprint(definition: Mapping[str, str]) -> str:
    return hashlib.sha256(json.dumps(definition, sort_keys=True).encode()).hexdigest()


class Run:
    """One execution of a graph. `Scheduler.start` makes it."""

    def __init__(
        self, nodes: list[Node], admission: Admission, work: Callable[[Node], object], changed: threading.Condition
    ) -> None:
        self.waves = _waves(nodes)
        self.nodes = {node.id: node for node in nodes}
        self.depends_on = {node.id: list(node.depends_on) for node in nodes}
        try:
            self.definition = define(nodes, admission)
        except (TypeError, ValueError) as error:
            raise InvalidDefinitionError(f"invalid_definition: a task must be JSON: {error}") from None
        self.admission, self.fingerprint = admission, fingerprint(self.definition)
        self._states = dict.fromkeys(self.nodes, "pending")
        self._journal: list[Entry] = []
        self._work, self._changed = work, changed

    @property
    def states(self) -> dict[str, str]:
        with self._changed:
            return dict(self._states)

    @property
    def journal(self) -> list[Entry]:
        with self._changed:
            return list(self._journal)

    @property
    def status(self) -> str:
        states = set(self.states.values())
        return "running" if states & set(UNFINISHED) else "failed" if "failed" in states else "completed"

    def follow(self, timeout: float | None = None) -> Iterator[Entry]:
        """The journal from its start, each entry as it happens, until the run is over."""
        deadline, seen = None if timeout is None else time.monotonic() + timeout, 0
        while True:
            with self._changed:
                while seen == len(self._journal) and self.status == "running":
                    if not self._changed.wait(None if deadline is None else deadline - time.monotonic()):
                        raise TimeoutError(f"still waiting after {timeout:g} s; the nodes are {self._states}")
                fresh = self._journal[seen:]
            if not fresh:
                return
            seen += len(fresh)
            yield from fresh

    def wait_for(self, type: str, node: str, timeout: float | None = 10.0) -> Entry:
        """Block until the journal has that entry. It may be there already."""
        for entry in self.follow(timeout):
            if (entry.type, entry.node) == (type, node):
                return entry
        raise LookupError(f"the run is over, and its journal has no {type!r} for node {node!r}")

    def wait(self, timeout: float | None = None) -> str:
        """Block until the run is over, and return "completed" or "failed"."""
        list(self.follow(timeout))
        return self.status


class Scheduler:
    """Its runs share the slots, oldest run first. Each keeps the policy that it started with."""

    def __init__(
        self, admission: Admission = DEFAULT_ADMISSION, *, slots: int = 4, clock: Callable[[], float] = time.time
    ) -> None:
        if not isinstance(slots, int) or slots < 1:
            raise ValueError(f"slots must be a whole number, 1 or more, not {slots!r}")
        self.admission, self.slots, self.clock = _known(admission), slots, clock
        self.runs: dict[str, Run] = {}
        self._changed = threading.Condition()  # one lock for every run, and news of each change
        self._busy = 0

    def start(self, key: str, nodes: Iterable[Node], work: Callable[[Node], object]) -> Run:
        """Call `work(node)` for each node, in a thread; raising fails the node. A known key starts nothing."""
        run = Run(list(nodes), _known(self.admission), work, self._changed)
        with self._changed:
            self.runs = {name: old for name, old in self.runs.items() if not self._expired(old)}
            holder = self.runs.setdefault(key, run)
            if holder.fingerprint != run.fingerprint:
                raise _conflict(key, holder.definition, run.definition)
            self._admit()
            return holder

    def _expired(self, run: Run) -> bool:
        return run.status != "running" and self.clock() - run._journal[-1].time >= RETENTION

    def _admit(self) -> None:
        for run in self.runs.values():
            ready = frontier(run.depends_on, run._states)
            if run.admission == "barrier":
                wave = current_wave(run.waves, run._states)
                ready = [node for node in ready if node in wave]
            for node in ready[: self.slots - self._busy]:
                threading.Thread(target=self._execute, args=(run, node), daemon=True).start()
                self._busy += 1
                self._record(run, "started", node)

    def _execute(self, run: Run, node: str) -> None:
        outcome, detail = "completed", ""
        try:
            run._work(run.nodes[node])
        except BaseException as error:  # Whatever happened, the slot must come free.
            outcome, detail = "failed", f"{type(error).__name__}: {error}"
        with self._changed:  # Nobody sees this node end without also seeing what that let in.
            self._busy -= 1
            self._record(run, outcome, node, detail)
            if outcome == "failed":
                self._skip_dependents(run)
            self._admit()

    def _skip_dependents(self, run: Run) -> None:
        for node in run.waves:  # Dependencies come first, so one pass reaches the whole chain.
            lost = [needed for needed in run.depends_on[node] if run._states[needed] in ("failed", "skipped")]
            if lost and run._states[node] == "pending":
                self._record(run, "skipped", node, f"it needs {lost[0]!r}")

    def _record(self, run: Run, type: str, node: str, detail: str = "") -> None:
        run._states[node] = "running" if type == "started" else type
        run._journal.append(Entry(len(run._journal), self.clock(), type, node, detail))
        self._changed.notify_all()


def _known(admission: Admission) -> Admission:
    if admission not in get_args(Admission):
        raise ValueError(f"admission is 'barrier' or 'frontier', not {admission!r}")
    return admission


def _waves(nodes: list[Node]) -> dict[str, int]:
    """Each node's wave: one more than its latest dependency's. Refuses a graph that cannot run."""

    def refuse(why: str) -> InvalidDefinitionError:
        return InvalidDefinitionError(f"invalid_definition: {why}")

    if not nodes:
        raise refuse("a run needs at least one node")
    graph: dict[str, Sequence[str]] = {}
    for node in nodes:
        if node.id in graph:
            raise refuse(f"two nodes are called {node.id!r}")
        if isinstance(node.depends_on, str):
            raise refuse(f"node {node.id!r} needs a list of dependencies, such as [{node.depends_on!r}]")
        graph[node.id] = node.depends_on
    for name, needs in graph.items():
        if unknown := [needed for needed in needs if needed not in graph]:
            raise refuse(f"node {name!r} depends on {unknown[0]!r}, which is not in the graph")
    waves: dict[str, int] = {}
    try:
        for name in graphlib.TopologicalSorter(graph).static_order():
            waves[name] = 1 + max((waves[needed] for needed in graph[name]), default=0)
    except graphlib.CycleError as error:
        raise refuse(f"there is a cycle: {' needs '.join(map(repr, reversed(error.args[1])))}") from None
    return waves


def _conflict(key: str, old: Mapping[str, str], new: Mapping[str, str]) -> DefinitionConflictError:
    differences = "; ".join(
        f"{part} was {old.get(part, 'absent')} and is now {new.get(part, 'absent')}"
        for part in sorted({*old, *new})
        if old.get(part) != new.get(part)
    )
    return DefinitionConflictError(
        f"definition_conflict: key {key!r} belongs to a different run: {differences}. "
        f"Use a new key, or wait until {RETENTION // 86400} days after that run has ended."
    )
