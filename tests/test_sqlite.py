import pytest

from harness import sqlite

SHED = sqlite.Schema("the shed", b"SHED", 2, ["CREATE TABLE tools (name TEXT)"])


def put(path, name, schema=SHED):
    with sqlite.transaction(path, schema, write=True) as database:
        database.execute("INSERT INTO tools VALUES (?)", [name])


def tools(path):
    with sqlite.transaction(path, SHED) as database:
        return [name for (name,) in database.execute("SELECT name FROM tools")]


def test_a_reader_creates_nothing(tmp_path):
    assert tools(tmp_path / "new" / "db") == [] and not list(tmp_path.iterdir())
    (tmp_path / "db").touch()
    assert tools(tmp_path / "db") == [] and (tmp_path / "db").read_bytes() == b""


def test_an_interrupted_transaction_is_undone_and_frees_the_database(tmp_path):
    put(path := tmp_path / "new" / "db", "rake")
    with pytest.raises(KeyboardInterrupt), sqlite.transaction(path, SHED, write=True) as database:
        database.execute("DELETE FROM tools")
        raise KeyboardInterrupt
    put(path, "hoe")
    assert tools(path) == ["rake", "hoe"]


def test_commits_reach_the_drive_on_macos_too(tmp_path):
    with sqlite.transaction(tmp_path / "db", SHED, write=True) as database:
        assert database.execute("SELECT * FROM pragma_fullfsync, pragma_synchronous").fetchone() == (1, 3)


@pytest.mark.parametrize(
    ("other", "said"),
    [
        (SHED._replace(version=1), "schema 1"),
        (SHED._replace(version=3), "schema 3"),
        (SHED._replace(stamp=b"BARN"), "shed"),
    ],
)
def test_another_version_or_owner_is_refused_untouched(tmp_path, other, said):
    put(path := tmp_path / "db", "rake", other)
    before = path.read_bytes()
    with pytest.raises(sqlite.RefusedError, match=said):
        put(path, "hoe")
    assert path.read_bytes() == before


def test_damage_is_a_refusal_and_an_unusable_path_is_an_os_error(tmp_path):
    (tmp_path / "db").write_bytes(b"not a database" * 20)
    with pytest.raises(sqlite.RefusedError):
        tools(tmp_path / "db")
    with pytest.raises(OSError, match="could not use"):
        tools(tmp_path)
