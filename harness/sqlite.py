"""The one way to open SQLite: a connection for each transaction, to a database stamped with its owner and version.

A full disk, and a file that is locked or unreadable, are an OSError. Any other refusal is a `RefusedError`.
"""

import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from harness import disk

LOCK_TIMEOUT = 10  # seconds


class Schema(NamedTuple):
    owner: str  # who makes such databases, for messages
    stamp: bytes  # four bytes that tell them from other people's
    version: int
    statements: Sequence[str]  # what sets up an empty one


class RefusedError(Exception):
    """The database is damaged, or is somebody else's. It was left as it is."""


class VersionError(RefusedError):
    def __init__(self, found: int, expected: int) -> None:
        super().__init__(f"the database has schema {found}, and this harness uses schema {expected}")
        self.found = found


@contextmanager
def transaction(path: Path | None, schema: Schema, *, write: bool = False) -> Iterator[sqlite3.Connection]:
    """Commit durably if the block finishes, and roll back if it raises. With no path, the database is in memory.

    A writer keeps other writers out from the start. A reader creates nothing: it sees empty tables instead.
    """
    if write and path and not path.exists():
        disk.make_directory(path.parent)
        with suppress(FileExistsError):  # Another writer may get there first.
            disk.publish(path, b"")  # SQLite would make it readable by everyone.
    try:
        with ExitStack() as stack:
            database = stack.enter_context(_begin(path if write or (path and path.exists()) else None, write))
            if not _is_set_up(database, schema):
                if not write:
                    database = stack.enter_context(_begin(None, write))
                _set_up(database, schema)
            yield database
    except sqlite3.OperationalError as error:
        raise OSError(f"{path or 'memory'}: SQLite could not use the database: {error}") from error
    except sqlite3.DatabaseError as error:
        raise RefusedError(f"SQLite refuses the database: {error}") from error


@contextmanager
def _begin(path: Path | None, write: bool) -> Iterator[sqlite3.Connection]:
    with closing(sqlite3.connect(path or ":memory:", timeout=LOCK_TIMEOUT, isolation_level=None)) as database, database:
        database.execute("PRAGMA synchronous = EXTRA")  # Deleting the journal is the commit, so sync its folder too.
        database.execute("PRAGMA fullfsync = ON")  # On macOS, fsync alone stops at the drive's own cache.
        database.execute("BEGIN IMMEDIATE" if write else "BEGIN")
        yield database


def _is_set_up(database: sqlite3.Connection, schema: Schema) -> bool:
    """False for an empty database. One that has another owner or version is refused."""
    if database.execute("SELECT count(*) FROM sqlite_master").fetchone() == (0,):
        return False
    stamp, version = database.execute("SELECT * FROM pragma_application_id, pragma_user_version").fetchone()
    if stamp != int.from_bytes(schema.stamp):
        raise RefusedError(f"this database was not made by {schema.owner}")
    if version != schema.version:
        raise VersionError(version, schema.version)
    return True


def _set_up(database: sqlite3.Connection, schema: Schema) -> None:
    database.execute(f"PRAGMA application_id = {int.from_bytes(schema.stamp)}")
    database.execute(f"PRAGMA user_version = {schema.version}")
    for statement in schema.statements:
        database.execute(statement)
