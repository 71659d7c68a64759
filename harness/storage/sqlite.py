"""The SQLite backend: one database for all units and one row a record, so a write costs only its own size."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any

from harness import disk
from harness.storage.backend import (
    Edit,
    StorageBackend,
    Tables,
    Unit,
    check_name,
    check_version,
    decode,
    encode,
    malformed,
)

APPLICATION_ID = int.from_bytes(b"HSTO")  # Tells this database from a session log, or a stranger's.
LAYOUT = Unit("the database's layout", 1)
SETUP = (
    f"PRAGMA application_id = {APPLICATION_ID}",
    f"PRAGMA user_version = {LAYOUT.version}",
    "CREATE TABLE units (name TEXT PRIMARY KEY, version INTEGER NOT NULL)",
    # Keys are JSON too: SQLite's text cannot hold every string that Python's can.
    "CREATE TABLE records (unit TEXT NOT NULL, tbl TEXT NOT NULL, key TEXT NOT NULL, value TEXT NOT NULL, "
    "UNIQUE (unit, tbl, key))",
)
ONE_RECORD = "FROM records WHERE unit = ? AND tbl = ? AND key = ?"
UPSERT = "INSERT INTO records VALUES (?, ?, ?, ?) ON CONFLICT (unit, tbl, key) DO UPDATE SET value = excluded.value"


class SqliteStorage(StorageBackend):
    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = Path(path).absolute()

    def load(self, unit: Unit) -> Tables:
        check_name(unit.name)
        tables: Tables = {}
        if not self.path.exists():
            return tables
        with self._transaction("DEFERRED") as database:
            if self._is_set_up(database):
                self._check_unit(database, unit)
                query = "SELECT CAST(tbl AS BLOB), CAST(key AS BLOB), CAST(value AS BLOB) FROM records WHERE unit = ?"
                for table, key, value in database.execute(f"{query} ORDER BY rowid", (unit.name,)):
                    if not isinstance(name := decode(self.path, key), str):
                        raise malformed(self.path, f"the key {name!r} is not text")
                    tables.setdefault(table.decode(errors="replace"), {})[name] = decode(self.path, value)
        return tables

    def change(self, unit: Unit, table: str, key: str, edit: Edit) -> tuple[Any, Any]:
        place = (check_name(unit.name), table, encode(key).decode())
        if not self.path.exists():
            disk.make_directory(self.path.parent)
            with suppress(FileExistsError):  # Another writer may get there first.
                disk.publish(self.path, b"")  # Private, unlike a file that SQLite creates.
        with self._transaction("IMMEDIATE") as database:
            if not self._is_set_up(database):
                for statement in SETUP:
                    database.execute(statement)
            self._check_unit(database, unit)
            row = database.execute(f"SELECT CAST(value AS BLOB) {ONE_RECORD}", place).fetchone()
            before = decode(self.path, row[0]) if row else None
            after = edit(before)
            if after is None:
                database.execute(f"DELETE {ONE_RECORD}", place)
            else:
                database.execute("INSERT OR IGNORE INTO units VALUES (?, ?)", unit)
                database.execute(UPSERT, (*place, encode(after).decode()))
        return before, after

    @contextmanager
    def _transaction(self, kind: str) -> Iterator[sqlite3.Connection]:
        """Commit if the block finishes. If it raises, closing the connection rolls back."""
        try:
            with closing(sqlite3.connect(self.path, timeout=10, isolation_level=None)) as database:
                database.executescript(f"PRAGMA synchronous = EXTRA; BEGIN {kind}")
                yield database
                database.commit()
        except sqlite3.OperationalError as error:  # full, locked or unreadable
            raise OSError(f"{self.path}: SQLite could not use it: {error}") from error
        except sqlite3.DatabaseError as error:
            raise malformed(self.path, f"SQLite refuses it: {error}") from error

    def _is_set_up(self, database: sqlite3.Connection) -> bool:
        """False for an empty database. One that is not ours, or has another layout, is refused."""
        if not database.execute("SELECT 1 FROM sqlite_master").fetchone():
            return False
        owner, layout = database.execute("SELECT * FROM pragma_application_id, pragma_user_version").fetchone()
        if owner != APPLICATION_ID:
            raise malformed(self.path, "it is a database, but SqliteStorage did not make it")
        check_version(self.path, LAYOUT, layout)
        return True

    def _check_unit(self, database: sqlite3.Connection, unit: Unit) -> None:
        for (version,) in database.execute("SELECT CAST(version AS INTEGER) FROM units WHERE name = ?", (unit.name,)):
            check_version(self.path, unit, version)
