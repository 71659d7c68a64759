"""The registry of failure cases. A gate causes one failure, and reports what the store did about it.

Each gate returns its findings: for every claim, what it saw and what the contract demands. The first
is the headline.
"""

import os
from collections import Counter
from collections.abc import Callable
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from harness import disk
from harness.memory.errors import RemoteMemoryError
from harness.memory.recall import RecallEngine
from harness.memory.records import MemorySource
from harness.memory.resilience.trial import Trial, tell, wait_for_parent
from harness.memory.store import RemoteMemoryStore

Findings = dict[str, tuple[Any, Any]]  # claim -> (seen, demanded)
Gate = Callable[..., Findings]  # It is given a Trial. Its docstring is its contract.

CASES: dict[str, Gate] = {}
THEN = datetime(2026, 1, 1, tzinfo=UTC)
TEA = ("tea", "Prefers green tea, 绿茶", MemorySource("chat-7", captured_at=THEN))
BUDGET = ("budget", "The tea budget is 100 dollars", MemorySource("chat-8", captured_at=THEN))
CORRUPT = "RemoteMemoryCorruptionError"


def case(gate: Gate) -> Gate:
    CASES[gate.__name__] = gate
    return gate


def outcome(action: Callable[[], Any]) -> Any:
    """What a call returns, or the name of the memory error that it raises. Any other error is a surprise."""
    try:
        return action()
    except RemoteMemoryError as error:
        return type(error).__name__


def _ids(store: RemoteMemoryStore) -> Any:
    return outcome(lambda: [record.memory_id for record in store.read_all()])


def _append(store: RemoteMemoryStore, memory: tuple[str, str, MemorySource]) -> Any:
    return outcome(lambda: store.append(*memory) and "stored")


@case
def concurrent_duplicate_write(trial: Trial, writers: int = 8) -> Findings:
    """Of processes that write one memory at once, one stores it and the rest are told that it is a duplicate."""
    children = [trial.start(_race) for _ in range(writers)]
    processes = {child.hear() for child in children}  # Nobody starts until everybody is ready.
    for child in children:
        child.release()
    told = Counter(child.hear() for child in children)
    return {
        "winners": (told["stored"], 1),
        "processes": (len(processes), writers),
        "duplicates": (told["RemoteMemoryDuplicateError"], writers - 1),
        "stored": (_ids(trial.open()), ["tea"]),
    }


def _race(store: RemoteMemoryStore) -> None:
    tell(os.getpid())
    wait_for_parent()
    tell(_append(store, TEA))


@case
def id_collision(trial: Trial) -> Findings:
    """Other content or another source under a stored id is refused as a conflict, and the original stays."""
    trial.open().append(*TEA)
    before, conflict = trial.path.read_bytes(), "RemoteMemoryConflictError"
    return {
        "other content": (_append(trial.open(), ("tea", "Prefers coffee", TEA[2])), conflict),
        "file unchanged": (trial.path.read_bytes() == before, True),
        "other source": (_append(trial.open(), ("tea", TEA[1], MemorySource("chat-9"))), conflict),
        "file still unchanged": (trial.path.read_bytes() == before, True),
    }


@case
def scope_isolation(trial: Trial) -> Findings:
    """Another user can neither read, recall, append nor repair, and the error tells them nothing."""
    owned = trial.open("alice").append(*TEA)
    before, bob = trial.path.read_bytes(), trial.open("bob")
    attempts: dict[str, Callable[[], object]] = {
        "read": bob.read_all,
        "recall": lambda: RecallEngine(bob).recall("tea"),
        "append": lambda: bob.append(*BUDGET),
        "repair": bob.repair,
    }
    findings: Findings = {}
    said = ""
    for name, attempt in attempts.items():
        try:
            attempt()
            findings[name] = ("allowed", "RemoteMemoryScopeError")
        except RemoteMemoryError as error:
            findings[name] = (type(error).__name__, "RemoteMemoryScopeError")
            said += str(error)
    secrets = ("alice", owned.user_scope, owned.memory_id, owned.content, owned.source.source_id)
    leaked = [secret for secret in secrets if secret in said.replace(str(trial.folder), "")]
    return {**findings, "leaked": (leaked, []), "file unchanged": (trial.path.read_bytes() == before, True)}


@case
def corrupt_store(trial: Trial) -> Findings:
    """A torn record is a corruption error that names its line. It is not skipped, and nothing is written behind it."""
    store = trial.open()
    store.append(*BUDGET)
    store.append(*TEA)
    data = trial.path.read_bytes()
    torn = data[: data.index("茶".encode()) + 1]  # in the middle of a character
    trial.path.write_bytes(torn)
    line = None
    try:
        trial.open().read_all()
    except RemoteMemoryError as error:
        line = getattr(error, "line", None)
    return {
        "read": (_ids(trial.open()), CORRUPT),
        "line": (line, 2),
        "append": (_append(store, TEA), CORRUPT),
        "file unchanged": (trial.path.read_bytes() == torn, True),
    }


@case
def restart_recall(trial: Trial) -> Findings:
    """A new process recalls the same ranks, ids, provenance and scores, and recall writes nothing."""
    store = trial.open()
    store.append(*TEA)
    store.append(*BUDGET)
    before = _files(trial.folder)
    first = _recall(store)
    process, again = trial.start(_recall_afresh).hear()
    return {
        "same hits": (again == first, True),
        "new process": (process != os.getpid(), True),
        "hits": ([hit[:3] for hit in again], [[1, "tea", "chat-7"], [2, "budget", "chat-8"]]),
        "folder unchanged": (_files(trial.folder) == before, True),
    }


def _recall(store: RemoteMemoryStore) -> list[list[Any]]:
    hits = RecallEngine(store, clock=lambda: THEN).recall("green tea")
    return [[hit.rank, hit.memory_id, hit.source.source_id, str(hit.source.captured_at), hit.score] for hit in hits]


def _recall_afresh(store: RemoteMemoryStore) -> None:
    tell((os.getpid(), _recall(store)))


def _files(folder: Path) -> dict[Path, tuple[bytes, int]]:
    return {path: (path.read_bytes(), path.stat().st_mtime_ns) for path in folder.rglob("*") if path.is_file()}


@case
def bit_flip(trial: Trial) -> Findings:
    """One flipped bit that leaves valid JSON is a corruption error, for a store that was already open too."""
    store = trial.open()
    store.append(*BUDGET)
    flipped = trial.path.read_bytes().replace(b"100 dollars", b"900 dollars")  # "1" is 0x31 and "9" is 0x39.
    trial.path.write_bytes(flipped)
    return {
        "new store": (_ids(trial.open()), CORRUPT),
        "append": (_append(store, TEA), CORRUPT),
        "open store": (_ids(store), CORRUPT),
        "repair": (outcome(lambda: store.repair() and "cut"), CORRUPT),
        "file unchanged": (trial.path.read_bytes() == flipped, True),
    }


@case
def killed_writer(trial: Trial) -> Findings:
    """A writer killed in mid-append frees the lock. Repair keeps the torn bytes and every acknowledged memory."""
    writer = trial.start(_stop_half_way)
    half = writer.hear()
    writer.kill()
    store = trial.open()
    before, kept = _ids(store), store.repair()
    after = _ids(store)
    return {
        "after repair": (after, ["tea"]),
        "before repair": (before, CORRUPT),
        "torn bytes kept": (kept is not None and kept.read_bytes() == half, True),
        "retry": (_append(store, BUDGET), "stored"),
        "stored": (_ids(trial.open()), ["tea", "budget"]),
    }


def _stop_half_way(store: RemoteMemoryStore) -> None:
    """Store one memory and half of the next, then stand still, holding the lock, until we are killed."""
    append = disk.append

    def append_half(path: Path, data: bytes) -> None:
        append(path, half := data[: len(data) // 2])
        tell(half)
        wait_for_parent()

    store.append(*TEA)
    disk.append = append_half  # In this child only.
    store.append(*BUDGET)
