"""What is true of one medium only, and of the hub that chooses between them."""

import sqlite3
from contextlib import closing

import pytest

from harness.storage import (
    Domain,
    DomainSpec,
    JsonStorage,
    MalformedMediumError,
    SqliteStorage,
    StorageError,
    StorageHub,
    VersionMismatchError,
)

NOTES = DomainSpec("notes", 1, {"lines": str})
FILE = '{"unit": {"name": "notes", "version": 1},\n"global": null,\n"tables": {"lines": {"a": "茶"}}}\n'


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_json_file_opens_as_an_editor_saves_it(tmp_path, encoding):
    (tmp_path / "notes.json").write_text(FILE, encoding=encoding, newline="\r\n")
    Domain(NOTES, JsonStorage(tmp_path)).put("lines", "b", "tea")
    assert Domain(NOTES, JsonStorage(tmp_path)).records("lines") == {"a": "茶", "b": "tea"}


@pytest.mark.parametrize(
    ("text", "says"),
    [
        ("", "cannot be read"),
        ("[" * 100_000, "cannot be read"),
        ("[]", "not a storage file"),
        (FILE.replace('"notes"', '"other"'), "holds 'other'"),
        (FILE.replace('"version": 1', '"version": "1"'), "unit.version"),
        (FILE.replace('"a": "茶"', '"a": "茶", "a": "tea"'), "'a' appears twice"),
        (FILE.replace('"茶"', "NaN"), "NaN"),
        (FILE.replace('"global"', '"globe"'), "globe"),
    ],
    ids=range(8),
)
def test_a_bad_json_file_says_what_is_wrong(tmp_path, text, says):
    (tmp_path / "notes.json").write_text(text, encoding="utf-8")
    with pytest.raises(MalformedMediumError, match=says):
        Domain(NOTES, JsonStorage(tmp_path))


def test_a_newer_file_with_another_layout_is_not_called_damaged(tmp_path):
    (tmp_path / "notes.json").write_text('{"unit": {"name": "notes", "version": 2}, "pages": []}', encoding="utf-8")
    with pytest.raises(VersionMismatchError):
        Domain(NOTES, JsonStorage(tmp_path))


@pytest.mark.parametrize(
    ("statement", "refusal"),
    [
        ("PRAGMA user_version = 2", VersionMismatchError),
        ("PRAGMA application_id = 0", MalformedMediumError),
        ("UPDATE records SET value = '{'", MalformedMediumError),
        ("UPDATE records SET key = '[]'", MalformedMediumError),
    ],
)
def test_a_database_that_is_not_as_we_left_it_is_refused(tmp_path, statement, refusal):
    backend = SqliteStorage(tmp_path / "storage.db")
    Domain(NOTES, backend).put("lines", "a", "tea")
    with closing(sqlite3.connect(backend.path)) as database:
        database.executescript(statement)
    with pytest.raises(refusal):
        Domain(NOTES, backend)


@pytest.mark.parametrize("name", ["", "../up", "Notes", "1st", "notes\n", None])
def test_a_name_is_harmless(name):
    for arguments in ((name, 1, {}), ("notes", 1, {name: str})):
        with pytest.raises(StorageError, match="not a storage name"):
            DomainSpec(*arguments)


@pytest.mark.parametrize("version", [-1, "1", True, 1.0, 2**63])
def test_a_version_is_a_whole_number(version):
    with pytest.raises(StorageError, match="whole number"):
        DomainSpec("notes", version, {})


def test_the_hub_routes_each_domain(tmp_path):
    hub = StorageHub({"files": JsonStorage(tmp_path), "db": SqliteStorage(tmp_path / "s.db")}, {"cache": "db"})
    hub.open(NOTES).put("lines", "a", "tea")
    hub.open(DomainSpec("cache", 1, {"lines": str})).put("lines", "a", "tea")
    assert sorted(path.name for path in tmp_path.iterdir() if path.suffix != ".lock") == ["notes.json", "s.db"]


def test_opening_again_shares_the_domain_and_catches_up(tmp_path):
    hub = StorageHub({"files": JsonStorage(tmp_path)})
    first = hub.open(NOTES)
    Domain(NOTES, JsonStorage(tmp_path)).put("lines", "a", "from elsewhere")
    assert hub.open(DomainSpec("notes", 1, {"lines": str})) is first
    assert first.get("lines", "a") == "from elsewhere"
    with pytest.raises(VersionMismatchError):
        hub.open(DomainSpec("notes", 2, {"lines": str}))


def test_a_hub_with_nowhere_to_write_is_refused(tmp_path):
    with pytest.raises(StorageError, match="at least one"):
        StorageHub({})
    with pytest.raises(StorageError, match="routed to 'db'"):
        StorageHub({"files": JsonStorage(tmp_path)}, {"cache": "db"})
