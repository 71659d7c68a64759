import errno
import json
import os
import shutil
import stat
import sys
import tempfile
import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta, timezone
from pathlib import Path

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

import harness.memory
from harness import disk
from harness.memory import (
    MemorySource,
    RemoteMemoryConflictError,
    RemoteMemoryCorruptionError,
    RemoteMemoryDuplicateError,
    RemoteMemoryError,
    RemoteMemoryScopeError,
    RemoteMemoryStore,
    RemoteMemoryTimeoutError,
    RemoteMemoryValidationError,
    RemoteMemoryVersionError,
    records,
)

CHAT = MemorySource("chat")
SAMPLE = Path(__file__).parents[1] / "samples" / "memory" / "v1.jsonl"
posix_only = pytest.mark.skipif(
    sys.platform == "win32", reason="Windows has no modes, and keeps links for administrators"
)


def reopen(path, user_id="alice", **options):
    return RemoteMemoryStore(path, user_id=user_id, **options)


def ids(store):
    return [record.memory_id for record in store.read_all()]


def calls(store):
    return store.read_all, store.repair, lambda: store.append("new", "text", CHAT)


def test_the_stored_sample_opens(path):
    shutil.copyfile(SAMPLE, path)
    tea, odd = reopen(path).read_all()
    when = datetime(2026, 1, 1, tzinfo=UTC)
    assert (tea.seq, tea.memory_id, tea.content, tea.stored_at) == (0, "tea", "Prefers green tea, 绿茶", when)
    assert tea.source == MemorySource("chat-7", "conversation", "Drinks", when)
    assert odd.content == "a\u2028b\n  \ud83d and " + "\ud83d" + "\ude00"
    assert b"".join(records.encode(record) + b"\n" for record in (tea, odd)) == SAMPLE.read_bytes()


def test_opening_and_reading_create_nothing(tmp_path):
    assert reopen(tmp_path / "new" / "alice.jsonl").read_all() == []
    assert list(tmp_path.iterdir()) == []


def test_every_error_is_a_memory_error_and_no_other_kind():
    kinds = [getattr(harness.memory, name) for name in harness.memory.__all__ if name.endswith("Error")]
    for kind in kinds:
        assert {other for other in kinds if issubclass(kind, other)} == {kind, RemoteMemoryError}


texts = st.text(st.characters() | st.sampled_from('\ud83d\ude00\u2028\x85\r\n"\\\0 '), min_size=1)


@given(texts, texts, texts)
@example("\ud83d", "\ud83d" + "\ude00", "\ude00")
@example("a\u2028b", "def f():\n\treturn  1\r\n", " ")
@example("version", ',"checksum":"00000000"}\n{"version":99,"user_scope":"ff"', "\\ud83d")
def test_text_is_stored_exactly(memory_id, content, name):
    with tempfile.TemporaryDirectory() as folder:
        path, source = Path(folder, "m.jsonl"), MemorySource(name, name, name)
        stored = reopen(path, name).append(memory_id, content, source)
        assert (stored.memory_id, stored.content, stored.source) == (memory_id, content, source)
        assert reopen(path, name).read_all() == [stored]
        assert json.loads(path.read_bytes().decode("utf-8"))["seq"] == 0
        with pytest.raises(RemoteMemoryDuplicateError):
            reopen(path, name).append(memory_id, content, source)


def test_a_retry_and_a_conflict_are_told_apart(store, path):
    before = path.read_bytes()
    for writer in (store, reopen(path)):
        with pytest.raises(RemoteMemoryDuplicateError):
            writer.append("cat", "我家的猫叫小白", MemorySource("chat-2"))
        with pytest.raises(RemoteMemoryConflictError, match="other content"):
            writer.append("cat", "我家的猫叫小白 ", MemorySource("chat-2"))
        with pytest.raises(RemoteMemoryConflictError, match="another source"):
            writer.append("cat", "我家的猫叫小白", MemorySource("chat-3"))
    assert path.read_bytes() == before


def test_a_retry_may_give_the_same_moment_in_another_zone(store):
    noon = datetime(2026, 1, 1, 12, 0, 0, 5, tzinfo=UTC)
    store.append("m", "text", MemorySource("chat", captured_at=noon))
    with pytest.raises(RemoteMemoryDuplicateError):
        store.append("m", "text", MemorySource("chat", captured_at=noon.astimezone(timezone(timedelta(hours=8)))))


def test_records_cannot_be_changed_through_a_read(store):
    store.read_all().clear()
    with pytest.raises(AttributeError):
        store.read_all()[0].content = "other"
    assert ids(store) == ["budget", "cat"]


@pytest.mark.parametrize(
    ("attempt", "says"),
    [
        (lambda store: store.append("m", None, CHAT), "content must be a str"),
        (lambda store: store.append("m", "", CHAT), "content must have 1 to 100,000"),
        (lambda store: store.append("m", "x" * 100_001, CHAT), "not 100,001"),
        (lambda store: store.append(7, "text", CHAT), "memory_id must be a str"),
        (lambda store: store.append("", "text", CHAT), "memory_id must have"),
        (lambda store: store.append("m", "text", "chat"), "must be a MemorySource"),
        (lambda store: MemorySource(None), "source_id"),
        (lambda store: MemorySource("chat", captured_at="yesterday"), "captured_at"),
        (lambda store: MemorySource("chat", captured_at=datetime(2026, 1, 1)), "time zone"),
        (lambda store: MemorySource("chat", captured_at=datetime.max.replace(tzinfo=UTC)), "years"),
        (lambda store: reopen(store.path, ""), "user_id"),
        (lambda store: reopen(None), "path"),
        (lambda store: reopen(store.path, lock_timeout=-1), "lock_timeout"),
        (lambda store: reopen(store.path, clock=lambda: 5).append("m", "text", CHAT), "clock"),
    ],
)
def test_bad_input_is_named_and_changes_nothing(store, path, attempt, says):
    before = path.read_bytes()
    with pytest.raises(RemoteMemoryValidationError, match=says):
        attempt(store)
    assert path.read_bytes() == before


def test_a_full_store_refuses_to_grow_and_still_reads(store, path, monkeypatch):
    monkeypatch.setattr("harness.memory.store.MAX_FILE_MIB", 0.1)
    store.append("largest", "x" * 100_000, CHAT)
    with pytest.raises(RemoteMemoryValidationError, match="at most"):
        store.append("one more", "x" * 10_000, CHAT)
    assert ids(reopen(path)) == ["budget", "cat", "largest"]


@pytest.mark.parametrize("stranger", ["bob", "Alice", "alice "])
@pytest.mark.parametrize("keep", [None, -20, 40], ids=["sound", "torn", "only a fragment"])
def test_another_user_gets_nothing_and_changes_nothing(store, path, stranger, keep):
    scope = store.read_all()[0].user_scope
    path.write_bytes(path.read_bytes()[:keep])
    before = {file: file.read_bytes() for file in path.parent.iterdir()}
    for call in calls(reopen(path, stranger)):
        with pytest.raises(RemoteMemoryScopeError) as caught:
            call()
        assert not any(secret in repr(caught.value) for secret in ("alice", "budget", "Sam", "chat-1", scope[:8]))
    assert {file: file.read_bytes() for file in path.parent.iterdir()} == before


@pytest.mark.parametrize(
    "line",
    [
        b"[]",
        b"null",
        b"\xff\xfe",
        b'{"half": ',
        b"[" * 100_000,
        records.seal(b'{"version":1'),
        records.seal(b'{"a":[1]'),
        records.seal(b'{"a":' + b"[" * 100_000),
        records.seal(b'{"a":"\xff"'),
    ],
    ids=range(9),
)
def test_a_damaged_whole_line_is_named_and_never_cut(store, path, line):
    path.write_bytes(damaged := path.read_bytes() + line + b"\n")
    for call in calls(store):
        with pytest.raises(RemoteMemoryCorruptionError, match="line 3 ") as caught:
            call()
        assert caught.value.line == 3
    assert path.read_bytes() == damaged


@pytest.mark.parametrize(("order", "line"), [((1,), 1), ((1, 0), 1), ((0, 0, 1), 2), ((0, 1, 1), 3)])
def test_a_lost_moved_or_repeated_line_is_damage(store, path, order, line):
    lines = path.read_bytes().splitlines(keepends=True)
    path.write_bytes(b"".join(lines[index] for index in order))
    with pytest.raises(RemoteMemoryCorruptionError, match=f"line {line} has seq"):
        store.read_all()


def test_a_repeated_id_is_damage(store, path):
    first = store.read_all()[0]
    again = harness.memory.MemoryRecord(first.user_scope, 2, first.memory_id, "other", CHAT, first.stored_at)
    disk.append(path, records.encode(again) + b"\n")
    with pytest.raises(RemoteMemoryCorruptionError, match="line 3 repeats"):
        store.read_all()


@pytest.mark.parametrize(
    "newer",
    [
        lambda data: data.replace(b'"version":1', b'"version":2'),
        lambda data: data.replace(b'"version":1', b'"version":99'),
        lambda data: data + records.seal(b'{"version":3') + b"\n",
        lambda data: data + b'{"shape": "unknown", "version": 2}',
        lambda data: data + b'{"version":2,"half',
    ],
)
def test_a_newer_version_is_refused_as_newer(store, path, newer):
    path.write_bytes(data := newer(path.read_bytes()))
    for call in calls(store):
        with pytest.raises(RemoteMemoryVersionError, match="newer"):
            call()
    assert path.read_bytes() == data


@pytest.mark.parametrize(
    "save",
    [
        lambda data: data[:-1],
        lambda data: b"\xef\xbb\xbf" + data.replace(b"\n", b"\r\n"),
        lambda data: data.replace(b"\n", b"\r\n")[:-1],
        lambda data: data + b"\n  ",
    ],
    ids=["no final newline", "BOM and CRLF", "half a CRLF", "blank lines"],
)
def test_a_store_as_an_editor_saved_it_reads_and_grows(store, path, save):
    before = store.read_all()
    path.write_bytes(save(path.read_bytes()))
    assert store.read_all() == before
    assert store.repair() is None
    new = store.append("new", "text", CHAT)
    assert reopen(path).read_all() == store.read_all() == [*before, new]


@pytest.mark.parametrize("torn", [b'{"version":1,"us', b"\0" * 50, b"\xe8\x8c"])
def test_repair_keeps_the_torn_bytes(store, path, torn):
    sound = path.read_bytes()
    for _ in range(2):
        disk.append(path, torn)
        assert store.repair().read_bytes() == torn
        assert path.read_bytes() == sound
    assert store.repair() is None


@pytest.mark.parametrize(
    "damage",
    [
        lambda data: b"My notes, with no newline",
        lambda data: b'{"some": "settings"}',
        lambda data: data.decode().encode("utf-16"),
        lambda data: data.replace(b"\n", b"*"),
        lambda data: data.replace(b"100", b"900") + b'{"torn',
        lambda data: data.replace(b"chat-2", b"chat-3")[:-1],
        lambda data: data[:-4] + b'X"}',
    ],
)
def test_repair_leaves_all_but_a_torn_tail_alone(store, path, damage):
    path.write_bytes(data := damage(path.read_bytes()))
    with pytest.raises(RemoteMemoryCorruptionError):
        store.repair()
    assert path.read_bytes() == data


def test_an_open_store_sees_other_writers(store, path):
    reopen(path).append("other", "text", CHAT)
    with pytest.raises(RemoteMemoryDuplicateError):
        store.append("other", "text", CHAT)
    assert store.append("mine", "text", CHAT).seq == 3
    assert ids(store) == ids(reopen(path)) == ["budget", "cat", "other", "mine"]


def test_an_open_store_does_not_append_behind_a_flip_made_at_once(tmp_path):
    for attempt in range(30):  # Most of these land in the clock tick of the append before.
        store = reopen(tmp_path / f"{attempt}.jsonl")
        store.append("budget", "100 dollars", CHAT)
        with store.path.open("r+b") as file:
            file.seek(file.read().index(b"100 dollars"))
            file.write(b"9")
        with pytest.raises(RemoteMemoryCorruptionError):
            store.append("next", "text", CHAT)


def test_damage_that_leaves_no_trace_in_the_file_times_is_seen_by_a_read(store, path, monkeypatch):
    stamp = store._stamp()
    monkeypatch.setattr(store, "_stamp", lambda: stamp)
    path.write_bytes(path.read_bytes().replace(b"100 dollars", b"900 dollars"))
    for call in calls(store):  # Once a read has seen it, an append knows too.
        with pytest.raises(RemoteMemoryCorruptionError):
            call()


def test_an_open_store_follows_a_swapped_or_deleted_file(store, path):
    for owner in ("bob", "alice"):
        reopen(path.with_name(owner), owner).append("swapped", "text", CHAT)
    os.replace(path.with_name("bob"), path)
    with pytest.raises(RemoteMemoryScopeError):
        store.append("new", "text", CHAT)
    os.replace(path.with_name("alice"), path)
    assert store.append("cat", "now free", CHAT).seq == 1
    path.unlink()
    store.append("only", "text", CHAT)
    assert ids(store) == ids(reopen(path)) == ["only"]


def test_an_append_on_an_open_store_reads_nothing(store, monkeypatch):
    monkeypatch.setattr(store, "_read", lambda: pytest.fail("the file was read"))
    assert store.append("new", "text", CHAT).seq == 2


def test_a_full_disk_leaves_no_fragment(store, path, monkeypatch):
    write = os.write

    def half_then_full(descriptor, data):
        if b"checksum" not in bytes(data):
            return write(descriptor, data)
        write(descriptor, data[:30])
        raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch, pytest.raises(RemoteMemoryError, match="No space") as caught:
        patch.setattr(os, "write", half_then_full)
        store.append("new", "text", CHAT)
    assert isinstance(caught.value, OSError) and caught.value.errno == errno.ENOSPC
    store.append("new", "text", CHAT)
    assert ids(reopen(path)) == ["budget", "cat", "new"]


def test_a_folder_is_not_a_store(tmp_path):
    (tmp_path / "folder").mkdir()
    for call in calls(reopen(tmp_path / "folder")):
        with pytest.raises(RemoteMemoryError, match="folder"):
            call()


def test_a_held_lock_times_out_a_writer_and_does_not_stop_a_reader(store, path):
    impatient = reopen(path, lock_timeout=0.05)
    with disk.lock(store.path):
        with pytest.raises(RemoteMemoryTimeoutError, match="0.05 s"):
            impatient.append("new", "text", CHAT)
        assert ids(impatient) == ["budget", "cat"]


@posix_only
def test_a_link_shares_the_lock_and_survives_repair(store, path):
    (link := path.with_name("link")).symlink_to(path)
    with disk.lock(store.path), pytest.raises(RemoteMemoryTimeoutError):
        reopen(link, lock_timeout=0).append("new", "text", CHAT)
    disk.append(path, b"{")
    kept = reopen(link).repair()
    assert link.is_symlink() and ids(store) == ["budget", "cat"]
    assert stat.S_IMODE(path.stat().st_mode) == stat.S_IMODE(kept.stat().st_mode) == 0o600


def test_damage_is_still_named_where_no_lock_can_be_made(store, path, monkeypatch):
    def refuse(*arguments):
        raise OSError(errno.EROFS, "Read-only file system")

    disk.append(path, b"{")
    monkeypatch.setattr(disk, "lock", refuse)
    with pytest.raises(RemoteMemoryCorruptionError, match="line 3 is torn"):
        store.read_all()


def test_a_reader_waits_for_a_record_that_is_half_written(store, path, monkeypatch):
    append, lock, reader_waits, half_written = disk.append, disk.lock, threading.Event(), threading.Event()

    def in_halves(target, data):
        append(target, data[:50])
        monkeypatch.setattr(disk, "lock", lambda *arguments: reader_waits.set() or lock(*arguments))
        half_written.set()
        assert reader_waits.wait(30)
        append(target, data[50:])

    monkeypatch.setattr(disk, "append", in_halves)
    with ThreadPoolExecutor() as pool:
        writing = pool.submit(store.append, "new", "text", CHAT)
        assert half_written.wait(30)
        assert ids(reopen(path)) == ["budget", "cat", "new"]
        writing.result()


@pytest.mark.parametrize("shared", [True, False], ids=["one object", "an object each"])
def test_threads_lose_nothing(path, shared):
    common = reopen(path)

    def write(writer):
        store = common if shared else reopen(path)
        for number in range(10):
            store.append(f"{writer}-{number}", "text", CHAT)
            assert f"{writer}-{number}" in ids(store)

    with ThreadPoolExecutor(6) as pool:
        list(pool.map(write, range(6)))
    assert [record.seq for record in reopen(path).read_all()] == list(range(60))
