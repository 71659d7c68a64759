"""The SQLite backend: one database for all units and one row a record, so a write costs only its own size."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from harness import disk, sqlite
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

TABLES = (
    "CREATE TABLE units (name TEXT PRIMARY KEY, version INTEGER NOT NULL)",
    # Keys are JSON too: SQLite's text cannot hold every string that Python's can.
    "CREATE TABLE records (unit TEXT NOT NULL, tbl TEXT NOT NULL, key TEXT NOT NULL, value TEXT NOT NULL, "
    "UNIQUE (unit, tbl, key))",
)
SCHEMA = sqlite.Schema("SqliteStorage", b"HSTO", 1, TABLES)
ONE_RECORD = "FROM records WHERE unit = ? AND tbl = ? AND key = ?"
UPSERT = "INSERT INTO records VALUES (?, ?, ?, ?) ON CONFLICT (unit, tbl, key) DO UPDATE SET value = excluded.value"


class SqliteStorage(StorageBackend):
    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = Path(path).absolute()

    @disk.unlocking_on_interrupt
    def load(self, unit: Unit) -> Tables:
        tables: Tables = {}
        with self._transaction(unit) as database:
            query = "SELECT CAST(tbl AS BLOB), CAST(key AS BLOB), CAST(value AS BLOB) FROM records WHERE unit = ?"
            for table, key, value in database.execute(f"{query} ORDER BY rowid", (unit.name,)):
                if not isinstance(name := decode(self.path, key), str):
                    raise malformed(self.path, f"the key {name!r} is not text")
                tables.setdefault(table.decode(errors="replace"), {})[name] = decode(self.path, value)
        return tables

    @disk.unlocking_on_interrupt
    def change(self, unit: Unit, table: str, key: str, edit: Edit) -> tuple[Any, Any]:
        place = (unit.name, table, encode(key).decode())
        with self._transaction(unit, write=True) as database:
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
    def _transaction(self, unit: Unit, *, write: bool = False) -> Iterator[sqlite3.Connection]:
        """The database, once its layout and the unit's version are known to be ours."""
        check_name(unit.name)
        try:
            with sqlite.transaction(self.path, SCHEMA, write=write) as database:
                query = "SELECT CAST(version AS INTEGER) FROM units WHERE name = ?"
                for (version,) in database.execute(query, (unit.name,)):
                    check_version(self.path, unit, version)
                yield database
        except sqlite.RefusedError as error:
            if isinstance(error, sqlite.VersionError):
                check_version(self.path, Unit("the database's layout", SCHEMA.version), error.found)
            raise malformed(self.path, error) from error
