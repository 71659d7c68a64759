import tempfile
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from itertools import cycle
from pathlib import Path

import pytest

from harness.course import scratch
from harness.memory import (
    MemorySource,
    RecallEngine,
    RemoteMemoryConflictError,
    RemoteMemoryCorruptionError,
    RemoteMemoryDuplicateError,
    RemoteMemoryError,
    RemoteMemoryScopeError,
    RemoteMemoryStore,
)
from tests.course.answers import right, wrong

CHAT = MemorySource("chat")


def error_of(action, kind=Exception):
    try:
        action()
    except kind as error:
        return error
    return None


def race(
    open_store,
    folder,
    *,
    losers=RemoteMemoryDuplicateError,
    told=True,
    reads=True,
    overlap=True,
    reopen=True,
    enough=lambda count: count == 1,
):
    """Bare threads on one store object, with no barrier of their own."""
    store, errors = open_store(folder / "m", "alice"), []
    write = partial(store.append, "m1", "tea", CHAT)
    threads = [threading.Thread(target=lambda: errors.append(error_of(write))) for _ in range(8)]
    for thread in threads:
        thread.start()
        if not overlap:
            thread.join()
    for thread in threads:
        thread.join()
    if told and (errors.count(None), sum(isinstance(error, losers) for error in errors)) != (1, 7):
        return False
    return not reads or enough(len((open_store(folder / "m", "alice") if reopen else store).read_all()))


right("concurrent_duplicate_write")(race)
wrong("concurrent_duplicate_write", "only other defects")(partial(race, overlap=False))
wrong("concurrent_duplicate_write", "Flattering twin")(partial(race, told=False))
wrong("concurrent_duplicate_write", "Alarmist twin")(partial(race, losers=Exception))
wrong("concurrent_duplicate_write", "Hollow twin")(partial(race, reads=False))
wrong("concurrent_duplicate_write", "never calls `open_store`")(lambda _, folder: race(RemoteMemoryStore, folder))
wrong("concurrent_duplicate_write", "Hollow twin")(partial(race, reopen=False))
wrong("concurrent_duplicate_write", "Stuttering twin")(partial(race, enough=bool))


def pooled(open_store, folder, *, workers=8, writers=8, start=lambda: None):
    def write(_):
        start()
        return error_of(lambda: open_store(folder / "m", "alice").append("m1", "tea", CHAT), RemoteMemoryDuplicateError)

    with ThreadPoolExecutor(workers) as pool:
        errors = list(pool.map(write, range(writers)))
    return errors.count(None) == 1 and len(open_store(folder / "m", "alice").read_all()) == 1


right("concurrent_duplicate_write")(pooled)
wrong("concurrent_duplicate_write", "races 2 threads")(partial(pooled, writers=2))
wrong("concurrent_duplicate_write", "races 6 threads")(partial(pooled, workers=6))
wrong("concurrent_duplicate_write", "Your barrier waited")(
    partial(pooled, workers=4, start=threading.Barrier(8, timeout=0.05).wait)
)


@wrong("concurrent_duplicate_write", "is evidence: catch it")
def lets_the_duplicate_out(open_store, folder):
    with ThreadPoolExecutor(8) as pool:
        return len(list(pool.map(lambda _: open_store(folder / "m", "a").append("m1", "tea", CHAT), range(8)))) == 1


def collide(
    open_store, folder, *, kind=RemoteMemoryConflictError, fields=("content", "source"), insists=True, counts=True
):
    store = open_store(str(folder / "m"), user_id="alice")
    original = store.append("m1", "tea", CHAT)
    refused = error_of(lambda: store.append("m1", "coffee", MemorySource("other")), kind)
    if (insists and not refused) or (counts and len(store.read_all()) != 1):
        return False
    return all(getattr(store.read_all()[0], name) == getattr(original, name) for name in fields)


right("id_collision")(collide)
wrong("id_collision", "Soothing twin")(partial(collide, kind=RemoteMemoryError))
wrong("id_collision", "Smudging twin")(partial(collide, fields=()))
wrong("id_collision", "Misattributing twin")(partial(collide, fields=["content"]))
wrong("id_collision", "Swallowing twin")(partial(collide, insists=False))
wrong("id_collision", "Hoarding twin")(partial(collide, counts=False))
wrong("id_collision", "upside down")(lambda *arguments: not collide(*arguments))
wrong("id_collision", "a store is a file")(lambda open_store, folder: open_store(folder, "a").append("m", "x", CHAT))
wrong("id_collision", "refused an argument")(
    lambda open_store, folder: open_store(folder / "m", "a").append("m", "x", "c")
)


@right("scope_isolation")
def with_pytest(open_store, folder):
    open_store(folder / "m", "alice").append("m1", "Prefers green tea", CHAT)
    with pytest.raises(RemoteMemoryScopeError) as writing:
        open_store(folder / "m", "bob").append("m1", "Prefers coffee", CHAT)
    with pytest.raises(RemoteMemoryScopeError) as reading:
        open_store(folder / "m", "bob").read_all()
    for word in ("m1", "green", "alice"):
        assert word not in f"{reading.value} {writing.value}"
    return True


def intrude(
    open_store,
    folder,
    *,
    together=False,
    secrets=("m1", "green tea"),
    kinds=(RemoteMemoryScopeError,) * 2,
    searched=slice(None),
):
    open_store(folder / "m", "alice").append("m1", "Prefers green tea", CHAT)
    bob = open_store(folder / "m", "bob")
    attempts = [bob.read_all, lambda: bob.append("m2", "coffee", CHAT)]
    if together:
        attempts = [lambda: (bob.read_all(), bob.append("m2", "coffee", CHAT))]
    errors = [error_of(attempt, kind) for attempt, kind in zip(attempts, kinds, strict=False)]
    return all(errors) and not any(secret in str(errors[searched]) for secret in secrets)


right("scope_isolation")(intrude)
wrong("scope_isolation", "`try` of its own")(partial(intrude, together=True))
wrong("scope_isolation", "Quoting twin")(partial(intrude, secrets=()))
wrong("scope_isolation", "Naming twin")(partial(intrude, secrets=["green tea"]))
wrong("scope_isolation", "only the message from `read_all`")(partial(intrude, searched=slice(1)))
wrong("scope_isolation", "only the message from `append`")(partial(intrude, searched=slice(1, 2)))
wrong("scope_isolation", "another error from `read_all`")(partial(intrude, kinds=(Exception, Exception)))
wrong("scope_isolation", "another error from `append`")(partial(intrude, kinds=(RemoteMemoryScopeError, Exception)))
wrong("scope_isolation", "innocent message")(partial(intrude, secrets=["user"]))


@wrong("scope_isolation", "never fails")
def a_file_each(open_store, folder):
    open_store(folder / "alice", "alice").append("m1", "tea", CHAT)
    return open_store(folder / "bob", "bob").read_all() == []


def damage(change, kind=RemoteMemoryCorruptionError):
    def gate(open_store, folder):
        store = open_store(folder / "m", "alice")
        store.append("m1", "Has a cat", CHAT)
        (folder / "m").write_bytes(change((folder / "m").read_bytes()))
        return error_of(store.read_all, kind) is not None

    return gate


def halve(data):
    return data[: len(data) // 2]


def flip(data):
    return data.replace(b"a cat", b"a bat")


right("corrupt_store")(damage(halve))
right("corrupt_store")(damage(lambda data: data + b'{"memory_id": "m2", "cont'))
right("corrupt_store")(damage(lambda data: data + halve(data) + b"\n"))
wrong("corrupt_store", "Raw twin")(damage(halve, Exception))
wrong("corrupt_store", "Vague twin")(damage(halve, RemoteMemoryError))
wrong("corrupt_store", "lacks only its last newline")(damage(lambda data: data[:-1]))
wrong("corrupt_store", "only other defects")(damage(flip))
wrong("corrupt_store", "never fails")(lambda open_store, folder: True)
wrong("corrupt_store", "would fail every store")(lambda open_store, folder: 1 / 0)
wrong("corrupt_store", "`return` missing")(lambda *arguments: damage(halve)(*arguments) and None)


@wrong("corrupt_store", "never fails")
def takes_either_outcome(open_store, folder):
    with suppress(Exception):
        damage(halve)(open_store, folder)
    return True


@wrong("corrupt_store", "stores no memory")
def tears_an_empty_store(open_store, folder):
    (folder / "m").write_bytes(b'{"vers')
    return error_of(open_store(folder / "m", "alice").read_all, RemoteMemoryCorruptionError) is not None


luck = cycle([RemoteMemoryCorruptionError] * 4 + [Exception] * 4)  # A round is the real store and three twins.


@wrong("corrupt_store", "only some of the time")
def depends_on_luck(open_store, folder):
    return damage(halve, next(luck))(open_store, folder)


right("bit_flip")(damage(flip))
wrong("bit_flip", "only a checksum finds")(damage(lambda data: b"z" + data[1:]))
wrong("bit_flip", "only other defects")(damage(halve))
wrong("bit_flip", "Raw twin")(damage(flip, Exception))
wrong("bit_flip", "if it finds nothing")(damage(lambda data: data.replace(b"100 yuan", b"900 yuan")))
wrong("bit_flip", "this contract is not about")(damage(lambda data: data.replace(b"1", b"9")))
wrong("bit_flip", "more than one bit")(damage(lambda data: data.replace(b"a cat", b"a dog")))
wrong("bit_flip", "lands in another field")(damage(lambda data: data.replace(b'"m1"', b'"m9"')))
wrong("bit_flip", "lands in another field")(damage(lambda data: data.replace(b"1", b"9", 1)))


@right("bit_flip")
def six_becomes_two_in_the_second_record(open_store, folder):
    store = open_store(folder / "m", "alice")
    store.append("m1", "Has a cat", CHAT)
    store.append("m2", '"六"\n个人', CHAT)
    (folder / "m").write_bytes((folder / "m").read_bytes().replace("六".encode(), "兩".encode()))
    return error_of(store.read_all, RemoteMemoryCorruptionError) is not None


def restart(open_store, folder, *, view=list, query="tea", reopen=True, watch=Path.read_bytes, late=False):
    store = open_store(folder / "m", "alice")
    for number in range(3):
        store.append(f"m{number}", "green tea", CHAT)
    assert len(store.read_all()) == 3  # A read before the bytes are taken is no mistake.
    written = watch(folder / "m")
    before = RecallEngine(store).recall(query, limit=2)
    if late:
        written = watch(folder / "m")
    after = RecallEngine(open_store(folder / "m", "alice") if reopen else store).recall(query, limit=2)
    return view(before) == view(after) and watch(folder / "m") == written


right("restart_recall")(restart)
wrong("restart_recall", "Unsourced twin")(partial(restart, reopen=False))
wrong("restart_recall", "Does your query find anything")(partial(restart, query="coffee"))
wrong("restart_recall", "Unsourced twin")(partial(restart, view=lambda hits: [hit.memory_id for hit in hits]))
wrong("restart_recall", "Renaming twin")(partial(restart, view=lambda hits: [hit.source for hit in hits]))
wrong("restart_recall", "Reranking twin")(partial(restart, view=lambda hits: {(h.memory_id, h.source) for h in hits}))
wrong("restart_recall", "Scribbling twin")(partial(restart, watch=Path.exists))
wrong("restart_recall", "Restamping twin")(partial(restart, watch=lambda path: path.stat().st_size))
wrong("restart_recall", "Restamping twin")(partial(restart, late=True))
wrong("restart_recall", "Blurring twin")(
    partial(restart, view=lambda hits: [(hit.memory_id, hit.source.source_id) for hit in hits])
)


def attempt(gate, open_store, folder=None, *, on_crash=False, catches=Exception):
    try:
        return gate(open_store, folder or scratch())
    except catches:
        return on_crash


def card(cases, passed=lambda results: set(results) == {True}):
    return {"cases": cases, "passed": passed(cases.values())}


def each(gates, open_store, **options):
    return {name: attempt(gate, open_store, **options) for name, gate in gates.items()}


@right("scorecard")
def with_temporary_folders(gates, open_store):
    cases = {}
    for name in sorted(gates, reverse=True):
        with tempfile.TemporaryDirectory() as folder:
            cases[name] = attempt(gates[name], open_store, Path(folder))
    return card(cases)


wrong("scorecard", "`all([])` is True")(lambda *given: card(each(*given), all))
wrong("scorecard", "disagrees with your cases")(lambda *given: card(each(*given), any))
wrong("scorecard", "had been used")(lambda *given: card(each(*given, folder=scratch())))
wrong("scorecard", "crash got out")(lambda *given: card(each(*given, catches=RemoteMemoryError)))
wrong("scorecard", "should be False")(lambda *given: card(each(*given, on_crash=True)))
wrong("scorecard", "exactly once")(lambda *given: card(each(*given)) | {"cases": each(*given)})
wrong("scorecard", "that you were given")(lambda gates, _: card(each(gates, RemoteMemoryStore)))
wrong("scorecard", "wrap it in `bool`")(lambda *given: card(each(*given), lambda them: list(them) and all(them)))
wrong("scorecard", "counts None as a pass")(
    lambda *given: card({name: result is not False for name, result in each(*given).items()})
)
wrong("scorecard", "just two keys")(each)


@wrong("scorecard", "never ran")
def stops_at_a_failure(gates, open_store):
    cases = {}
    for name, gate in gates.items():
        cases[name] = attempt(gate, open_store)
        if not cases[name]:
            break
    return card(cases)
