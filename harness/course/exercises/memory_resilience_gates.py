"""How lesson 5 judges a learner's gate: by running it on the real store and on twins, and watching what it says."""

import errno
import inspect
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any, NamedTuple

from msgspec.structs import replace

from harness.course.files import scratch
from harness.course.judging import Wrong, blame, require_function
from harness.course.memory_twins import Unsourced
from harness.memory import (
    MemoryRecord,
    RecallEngine,
    RecallHit,
    RemoteMemoryError,
    RemoteMemoryStore,
    RemoteMemoryValidationError,
)

Store = type[RemoteMemoryStore]
ROUNDS = 3


class Run(NamedTuple):
    result: Any
    error: BaseException | None
    opened: bool  # whether the gate used the `open_store` that it was given

    @property
    def passed(self) -> bool:
        return self.error is None and bool(self.result)

    def __str__(self) -> str:
        return f"raised {type(self.error).__name__}" if self.error else f"returned {self.result!r}"


def run_gate(gate: Any, kind: Store) -> Run:
    disguised = type("RemoteMemoryStore", (kind,), {})  # Only behaviour tells one kind from another.
    opened = []

    def open_store(path: Any, user_id: str, **options: Any) -> Any:
        opened.append(path)
        return disguised(path, user_id, **options)

    try:
        return Run(gate(open_store, scratch()), None, bool(opened))
    except (NotImplementedError, KeyboardInterrupt):
        raise
    except BaseException as error:  # pytest.raises fails with something that is not an Exception.
        return Run(None, error, bool(opened))


def judge_gate(gate: Any, twins: Mapping[Store, str], *, on_real: str) -> str:
    """Require a pass on the real store and a failure on each twin, in every round.

    `twins` maps each to advice for a gate that misses it; the first has the defect that the gate is for.
    `on_real` is advice for a gate that fails the real store.
    """
    require_function(gate)
    main = next(iter(twins))
    for round_number in range(ROUNDS):
        if not (real := run_gate(gate, RemoteMemoryStore)).passed:
            raise _fails_the_real_store(gate, real, main, on_real, again=round_number > 0)
        runs = {twin: run_gate(gate, twin) for twin in twins}
        if missed := [twin for twin, run in runs.items() if run.passed]:
            raise _misses(real, runs, missed, twins[missed[0]], again=round_number > 0)
    return f"passes on the real store and fails on {len(twins)} defective twins, {ROUNDS} times in a row"


def _fails_the_real_store(gate: Any, real: Run, main: Store, advice: str, *, again: bool) -> Wrong:
    if again:
        advice = "It passed before. Keep every file in `folder`, keep nothing between calls, and leave nothing to luck."
    if real.error:
        blamed = blame(real.error)
        if getattr(real.error, "errno", None) == errno.EISDIR:
            advice = 'A store is a file, and `folder` is a folder. Open `folder / "memories.jsonl"`.'
        elif isinstance(real.error, RemoteMemoryValidationError):
            advice = 'The store refused an argument. A call looks like `append("id", "text", MemorySource("chat"))`.'
        elif isinstance(real.error, RemoteMemoryError) and not again:
            advice = f"An error that the contract demands is evidence: catch it. {advice}"
        elif not isinstance(real.error, AssertionError) and not again:
            advice = f"A gate that raises on a sound store would fail every store. {blamed.advice}"
        return Wrong(f"on the real store, {blamed.summary}", *blamed.details, advice=advice, status="raised")
    if real.result is None:
        advice = "A gate must return True when the store keeps the contract. Is a `return` missing?"
    elif not again and (twin := run_gate(gate, main)).passed and twin.opened:
        advice = "And it passes the defective twin. Is it upside down? True means that the store kept the contract."
    return Wrong("it fails the real store", _table({RemoteMemoryStore: real}), advice=advice)


def _misses(real: Run, runs: dict[Store, Run], missed: list[Store], advice: str, *, again: bool) -> Wrong:
    name = missed[0].__name__
    if not real.opened:
        summary = "it never fails"
        advice = "It never calls `open_store`. Open every store with that, so that the check can hand you a twin."
    elif again:
        summary, advice = f"it catches the {name} twin only some of the time", f"Leave nothing to luck. {advice}"
    elif len(missed) == len(runs):
        summary = "it never fails, so its pass proves nothing"
    elif missed[0] is next(iter(runs)):
        summary = f"it catches only lesser defects, and passes the {name} twin"
    else:
        summary = f"it catches the main defect, but passes the {name} twin"
    defect = f"{name}: {inspect.getdoc(missed[0])}"
    return Wrong(summary, _table({RemoteMemoryStore: real, **runs}), defect, advice=advice)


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
def reranking() -> Iterator[None]:
    """Rank is the engine's doing and not the store's, so `Reranking` needs the engine's help to be defective."""
    recall = RecallEngine.recall

    def recall_backwards(self: RecallEngine, query: str, limit: int = 5) -> list[RecallHit]:
        hits = recall(self, query, limit)
        if isinstance(self._store, Reranking) and not self._store.wrote:
            return [replace(hit, rank=rank) for rank, hit in enumerate(reversed(hits), 1)]
        return hits

    RecallEngine.recall = recall_backwards  # type: ignore[method-assign]
    try:
        yield
    finally:
        RecallEngine.recall = recall  # type: ignore[method-assign]
