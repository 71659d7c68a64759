"""How lesson 5 judges a learner's gate: by running it on the real store and on twins, and watching what it says."""

import errno
import inspect
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from msgspec.structs import replace

from harness.course.files import scratch
from harness.course.judging import Wrong, blame, require_function
from harness.course.labs.memory_twins import Restamping, Unsourced
from harness.memory import (
    MemoryRecord,
    MemorySource,
    RecallEngine,
    RecallHit,
    RemoteMemoryCorruptionError,
    RemoteMemoryError,
    RemoteMemoryStore,
    RemoteMemoryValidationError,
)

Store = type[RemoteMemoryStore]
ROUNDS = 3


@dataclass
class Seen:
    """What a gate did with the stores that it opened."""

    opened: bool = False  # whether it used the `open_store` that it was given
    writers: set[threading.Thread] = field(default_factory=set)
    stored: list[MemoryRecord] = field(default_factory=list)
    unreadable: list[bytes] = field(default_factory=list)  # the file, each time that `read_all` called it corrupt


class Run(NamedTuple):
    result: Any
    error: BaseException | None
    seen: Seen

    @property
    def passed(self) -> bool:
        return self.error is None and bool(self.result)

    def __str__(self) -> str:
        return f"raised {type(self.error).__name__}" if self.error else f"returned {self.result!r}"


def run_gate(gate: Any, kind: Store) -> Run:
    seen = Seen()

    class Watched(kind):  # type: ignore[misc, valid-type]
        def append(self, memory_id: str, content: str, source: MemorySource) -> Any:
            seen.writers.add(threading.current_thread())
            seen.stored.append(record := super().append(memory_id, content, source))
            return record

        def read_all(self) -> Any:
            try:
                return super().read_all()
            except RemoteMemoryCorruptionError:
                seen.unreadable.append(self.path.read_bytes())
                raise

    disguised = type("RemoteMemoryStore", (Watched,), {})  # Only behaviour tells one kind from another.

    def open_store(path: Any, user_id: str, **options: Any) -> Any:
        seen.opened = True
        return disguised(path, user_id, **options)

    try:
        return Run(gate(open_store, scratch()), None, seen)
    except (NotImplementedError, KeyboardInterrupt):
        raise
    except BaseException as error:  # pytest.raises fails with something that is not an Exception.
        return Run(None, error, seen)


def judge_gate(
    gate: Any,
    twins: Mapping[Store, str],
    *,
    on_real: str,
    demands: type[RemoteMemoryError] | None = None,
    situation: Callable[[Seen, Seen], None] | None = None,
) -> str:
    """Require a pass on the real store and a failure on each twin, in every round.

    `twins` maps each to advice for a gate that misses it; the first has the defect that the gate is for.
    `on_real` is advice for a gate that fails the real store, and `demands` is the error that the contract names.
    `situation` is given what the gate did on the real store and on that first twin, and raises `Wrong` if
    that is not what the task describes.
    """
    require_function(gate)
    main = next(iter(twins))
    for round_number in range(ROUNDS):
        if not (real := run_gate(gate, RemoteMemoryStore)).passed:
            raise _fails_the_real_store(gate, real, main, on_real, demands, again=round_number > 0)
        runs = {twin: run_gate(gate, twin) for twin in twins}
        if missed := [twin for twin, run in runs.items() if run.passed]:
            raise _misses(real, runs, missed, twins[missed[0]], again=round_number > 0)
        if situation:
            situation(real.seen, runs[main].seen)
    return f"passes on the real store and fails on {len(twins)} defective twins, {ROUNDS} times in a row"


def _fails_the_real_store(
    gate: Any, real: Run, main: Store, advice: str, demands: type[RemoteMemoryError] | None, *, again: bool
) -> Wrong:
    if again:
        advice = "Your gate passed before. Keep every file in `folder` and nothing between calls, and trust no luck."
    if real.error:
        blamed = blame(real.error)
        if getattr(real.error, "errno", None) == errno.EISDIR:
            advice = 'Your gate opens a folder, and a store is a file. Open `folder / "memories.jsonl"`.'
        elif isinstance(real.error, RemoteMemoryValidationError):
            advice = 'The store refused an argument. A call looks like `append("id", "text", MemorySource("chat"))`.'
        elif isinstance(real.error, threading.BrokenBarrierError):
            advice = "Your barrier waited for more threads than came. Eight can meet only in a pool of eight or more."
        elif demands and isinstance(real.error, demands) and not again:
            advice = f"Your gate lets out the error that the contract demands, which is evidence: catch it. {advice}"
        elif isinstance(real.error, RemoteMemoryError) and not again:
            advice = f"Your gate caused an error that this contract is not about. {advice}"
        elif not isinstance(real.error, AssertionError) and not again:
            advice = f"Your gate raises on a sound store, so it would fail every store. {blamed.advice}"
        return Wrong(f"on the real store, {blamed.summary}", *blamed.details, advice=advice, status="raised")
    if real.result is None:
        advice = "Your gate returns None for a store that keeps the contract. Is a `return` missing?"
    elif not again and (twin := run_gate(gate, main)).passed and twin.seen.opened:
        advice = (
            "Your gate also passes the defective twin. Is it upside down? True means that the store kept the contract."
        )
    return Wrong("it fails the real store", _table({RemoteMemoryStore: real}), advice=advice)


def _misses(real: Run, runs: dict[Store, Run], missed: list[Store], advice: str, *, again: bool) -> Wrong:
    name = missed[0].__name__
    table = _table({RemoteMemoryStore: real, **runs})
    if not real.seen.opened:
        advice = "Your gate never calls `open_store`. Open every store with that, so that it can be handed a twin."
        return Wrong("it never fails", table, advice=advice)
    if again:
        summary, advice = f"it catches the {name} twin only some of the time", f"Leave nothing to luck. {advice}"
    elif len(missed) == len(runs):
        summary = "it never fails, so its pass proves nothing"
    elif missed[0] is next(iter(runs)):
        summary = f"it catches only other defects, and passes the {name} twin"
    else:
        summary = f"it catches the main defect, but passes the {name} twin"
    defect = f"{name}: {inspect.getdoc(missed[0])}"
    return Wrong(summary, table, defect, advice=advice)


def _table(runs: Mapping[Store, Run]) -> str:
    rows = [f"{'store':<19}{'expected':<10}your gate"]
    for kind, run in runs.items():
        sound = kind is RemoteMemoryStore
        mark = "" if run.passed == sound else "  ✗"
        rows.append(f"{'the real one' if sound else kind.__name__:<19}{'pass' if sound else 'fail':<10}{run}{mark}")
    return "\n".join(rows)


class Reranking(Unsourced):
    """After a restart, its hits come in another order."""

    def after_restart(self, record: MemoryRecord) -> MemoryRecord:
        return record


@contextmanager
def defective_recall() -> Iterator[None]:
    """Recall is the engine's doing and not the store's, so `Reranking` and `Restamping` need the engine's help."""
    recall = RecallEngine.recall

    def recall_badly(self: RecallEngine, query: str, limit: int = 5) -> list[RecallHit]:
        if isinstance(self._store, Restamping):
            self._store.restamp()
        hits = recall(self, query, limit)
        if isinstance(self._store, Reranking) and not self._store.wrote:
            return [replace(hit, rank=rank) for rank, hit in enumerate(reversed(hits), 1)]
        return hits

    RecallEngine.recall = recall_badly  # type: ignore[method-assign]
    try:
        yield
    finally:
        RecallEngine.recall = recall  # type: ignore[method-assign]
