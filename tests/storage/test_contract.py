"""One suite for both backends, through the domain that a program would use."""

import multiprocessing
import shutil
import sqlite3
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path
from typing import Any

import msgspec
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from harness.storage import (
    Change,
    Domain,
    DomainSpec,
    InvalidRecordError,
    JsonStorage,
    MalformedMediumError,
    SqliteStorage,
    StorageError,
    VersionMismatchError,
)

SAMPLES = Path(__file__).parents[1] / "samples" / "storage"


class Plant(msgspec.Struct):
    water: int


def spec(version=1, name="garden", **tables):
    return DomainSpec(name, version, tables or {"plants": Plant, "notes": Any}, dict[str, str], {"units": "ml"})


class Medium:
    """One place on disk, and as many independent handles on it as a test wants."""

    def __init__(self, kind, folder):
        self.kind, self.folder = kind, folder
        self.file = folder / {"json": "garden.json", "sqlite": "storage.db"}[kind]

    def open(self, *args, **kwargs):
        backend = JsonStorage(self.folder) if self.kind == "json" else SqliteStorage(self.file)
        return Domain(spec(*args, **kwargs), backend)


@pytest.fixture(params=["json", "sqlite"])
def medium(request, tmp_path):
    return Medium(request.param, tmp_path / "new" / "folder")


def heard_by(domain):
    changes = []
    domain.subscribe(changes.append)
    return changes


def test_reading_creates_nothing(medium):
    domain = medium.open()
    assert (domain.records("plants"), domain.get("plants", "fern")) == ({}, None)
    assert domain.get_global() == {"units": "ml"}
    assert not medium.folder.exists()


def test_every_kind_of_write_is_stored_and_announced(medium):
    domain = medium.open()
    changes = heard_by(domain)
    domain.put("plants", "fern", {"water": 1})
    assert domain.update("plants", "fern", lambda plant: {"water": plant["water"] + 1}) == {"water": 2}
    domain.put("notes", "fern", False)
    assert domain.delete("notes", "fern") is True
    assert domain.delete("notes", "fern") is False
    domain.set_global({"units": "cups"})
    assert changes == [
        Change("garden", "plants", "fern", "put", {"water": 1}),
        Change("garden", "plants", "fern", "put", {"water": 2}),
        Change("garden", "notes", "fern", "put", False),
        Change("garden", "notes", "fern", "deleted"),
        Change("garden", "", "", "put", {"units": "cups"}),
    ]
    again = medium.open()
    assert (again.records("plants"), again.records("notes")) == ({"fern": {"water": 2}}, {})
    assert again.get_global() == {"units": "cups"}


TEXT = st.text(st.sampled_from('ab"\\\0\n\u2028茶😀\ud83d'), max_size=3)
RECORDS = st.recursive(
    st.booleans() | st.integers() | TEXT | st.sampled_from([0.5, 1e300]),
    lambda inner: st.lists(inner | st.none(), max_size=2) | st.dictionaries(TEXT, inner, max_size=2),
    max_leaves=4,
)


def test_a_key_that_would_read_back_as_another_is_refused(medium):
    with pytest.raises(StorageError, match="two halves"):
        medium.open().delete("notes", "\ud83d" + "\ude00")


@settings(max_examples=20, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(writes=st.lists(st.tuples(st.integers(0, 1), TEXT, st.none() | RECORDS), max_size=6))
def test_two_handles_together_behave_like_one_dict(medium, writes):
    shutil.rmtree(medium.folder, ignore_errors=True)
    handles, model = [medium.open(), medium.open()], {}
    for who, key, record in writes:
        if record is None:
            assert handles[who].delete("notes", key) == (model.pop(key, None) is not None)
        else:
            handles[who].put("notes", key, record)
            model[key] = record
        assert handles[who].get("notes", key) == record
    handles[0].reload()
    assert repr(handles[0].records("notes")) == repr(model)


def water(medium, who):
    domain = medium.open()
    for number in range(8):
        domain.update("plants", "fern", lambda plant: {"water": plant["water"] + 1})
        domain.put("notes", f"{who}-{number}", "watered")


def test_processes_and_threads_lose_none_of_each_others_writes(medium):
    medium.open().put("plants", "fern", {"water": 0})
    context = multiprocessing.get_context("spawn")
    processes = [context.Process(target=water, args=(medium, who)) for who in "ab"]
    for process in processes:
        process.start()
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(water, [medium] * 2, "cd"))
    for process in processes:
        process.join()
    domain = medium.open()
    assert (domain.get("plants", "fern"), len(domain.records("notes"))) == ({"water": 32}, 32)


def test_writers_may_race_to_create_the_medium(medium):
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda key: medium.open().put("notes", key, 1), "abcd"))
    assert sorted(medium.open().records("notes")) == list("abcd")


def test_a_subscriber_finds_disk_and_memory_already_changed(medium):
    domain, seen = medium.open(), []
    domain.subscribe(lambda change: seen.append((medium.open().get("notes", "k"), domain.get("notes", "k"))))
    domain.put("notes", "k", 1)
    assert seen == [(1, 1)]


def test_a_failed_write_changes_and_announces_nothing(medium, monkeypatch):
    domain = medium.open()
    domain.put("notes", "k", "old")
    changes, connect = heard_by(domain), sqlite3.connect

    def no_space(*args):
        raise OSError(28, "No space left on device")

    def cramped(*args, **kwargs):
        database = connect(*args, **kwargs)
        database.execute("PRAGMA max_page_count = 1")  # It cannot grow.
        return database

    with monkeypatch.context() as patch:
        patch.setattr("harness.disk._write", no_space)
        patch.setattr(sqlite3, "connect", cramped)
        with pytest.raises(OSError, match="No space|full"):
            domain.put("notes", "k", "new" * 10_000)
    assert (domain.get("notes", "k"), medium.open().get("notes", "k"), changes) == ("old", "old", [])
    domain.put("notes", "k", "new")
    assert medium.open().get("notes", "k") == "new"


def test_a_subscriber_that_fails_or_writes_spoils_nothing(medium, caplog):
    domain = medium.open()
    stop = domain.subscribe(lambda change: domain.put("notes", "echo", 1))
    changes = heard_by(domain)
    domain.put("notes", "k", 1)
    assert (len(changes), medium.open().records("notes")) == (1, {"k": 1})
    assert "cannot write" in caplog.text
    stop()
    caplog.clear()
    domain.put("notes", "k", 2)
    assert not caplog.text


def test_nobody_can_reach_into_memory(medium):
    domain, record = medium.open(), [1]
    domain.subscribe(lambda change: change.value.append("subscriber"))
    domain.put("notes", "k", record)
    for leaked in (record, domain.get("notes", "k"), domain.records("notes")["k"]):
        leaked.append("caller")
    assert domain.get("notes", "k") == [1]


@pytest.mark.parametrize(("version", "writer"), [(1, "a newer"), (3, "an older")])
def test_another_version_is_refused_untouched(medium, version, writer):
    early = medium.open(version)  # It opened while there was nothing to refuse.
    medium.open(2).put("notes", "k", 1)
    stored = medium.file.read_bytes()
    for attempt in (lambda: medium.open(version), lambda: early.put("notes", "k", 2)):
        with pytest.raises(VersionMismatchError, match=f"version 2.*version {version}.*{writer}"):
            attempt()
    assert medium.file.read_bytes() == stored


@pytest.mark.parametrize("damage", [lambda data: data[:40], lambda data: b"\xff" * 200, lambda data: b"[1, 2]" * 30])
def test_a_damaged_medium_is_refused_untouched(medium, damage):
    domain = medium.open()
    domain.put("notes", "k", 1)
    medium.file.write_bytes(damaged := damage(medium.file.read_bytes()))
    for attempt in (medium.open, lambda: domain.put("notes", "k", 2)):
        with pytest.raises(MalformedMediumError, match=medium.file.name):
            attempt()
    assert medium.file.read_bytes() == damaged


@pytest.mark.parametrize("record", [None, {"water": "lots"}, {"water": 1, "x": float("nan")}, {"water": 1, 2: 3}, {1}])
def test_a_bad_record_never_reaches_the_medium(medium, record):
    domain = medium.open()
    domain.put("plants", "fern", {"water": 1})
    with pytest.raises(InvalidRecordError, match=r"plants\['fern'\]"):
        domain.put("plants", "fern", record)
    with pytest.raises(InvalidRecordError):
        domain.update("plants", "fern", lambda plant: record)
    assert domain.records("plants") == medium.open().records("plants") == {"fern": {"water": 1}}


def test_records_are_checked_at_open(medium):
    medium.open(plants=str).put("plants", "fern", "thirsty")
    with pytest.raises(InvalidRecordError, match=r"plants\['fern'\]"):
        medium.open()


def test_other_tables_and_domains_are_left_alone(medium):
    medium.open().put("plants", "fern", {"water": 1})
    medium.open(notes=str).put("notes", "k", "written without knowing of plants")
    medium.open(7, "shed").put("plants", "fern", {"water": 9})
    assert medium.open().records("plants") == {"fern": {"water": 1}}


def test_misuse_is_named(medium):
    domain = medium.open()
    with pytest.raises(StorageError, match="no table 'trees'"):
        domain.delete("trees", "oak")
    with pytest.raises(StorageError, match="no record 'oak'"):
        domain.update("plants", "oak", dict)
    with pytest.raises(StorageError, match="key is text"):
        domain.put("notes", 1, "one")
    with pytest.raises(StorageError, match="no global record"):
        Domain(DomainSpec("bare", 1, {}), domain.backend).get_global()
    with pytest.raises(InvalidRecordError, match="the global record"):
        Domain(DomainSpec("bare", 1, {}, int, "none yet"), domain.backend)


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no such modes")
def test_the_file_is_private(medium):
    medium.open().put("notes", "k", 1)
    assert medium.file.stat().st_mode & 0o077 == 0


def test_the_stored_sample_still_opens(medium):
    medium.folder.mkdir(parents=True)
    if medium.kind == "json":
        shutil.copy(SAMPLES / "garden.json", medium.file)
    else:
        with closing(sqlite3.connect(medium.file)) as database:
            database.executescript((SAMPLES / "layout-1.sql").read_text(encoding="utf-8"))
    domain = medium.open()
    assert (domain.records("plants"), domain.get_global()) == ({"茶": {"water": 3}}, {"units": "cups"})
