"""The SQLite backend: one database for all sessions, one row an event.

A transaction cannot tear, so there is no tail to mend, and an index can seek to a seq.
"""

import os
import secrets
import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path

from harness import disk, sqlite
from harness.persistence.backend import Backend, Snapshot, Snapshots, check_from_seq, not_found
from harness.persistence.errors import CorruptLogError, LogError, NewerFormatError, OlderFormatError, naming
from harness.persistence.format.assemble import assemble
from harness.persistence.format.header import header_from, parse_header
from harness.persistence.format.layout import escape
from harness.persistence.format.lines import decode_line, encode_line
from harness.persistence.format.scan import parse_record
from harness.persistence.reader import Log
from harness.session import Event, Header

SCHEMA = sqlite.Schema(
    owner="SqliteBackend",
    stamp=b"HLOG",
    version=1,
    statements=(
        "CREATE TABLE sessions (id TEXT PRIMARY KEY, header TEXT NOT NULL, "
        "length INTEGER NOT NULL, revision TEXT NOT NULL)",
        "CREATE TABLE events (session TEXT NOT NULL, seq INTEGER NOT NULL, record TEXT NOT NULL, "
        "PRIMARY KEY (session, seq)) WITHOUT ROWID",
    ),
)


class SqliteBackend(Backend):
    def __init__(self, path: str | os.PathLike[str], *, event_types: Iterable[str] = ()) -> None:
        super().__init__(event_types=event_types)
        self.path = Path(path).absolute()

    def locate(self, header: Header) -> None:
        return None

    def read(self, session_id: str) -> Log:
        return self.read_from(session_id, 0)

    @disk.unlocking_on_interrupt
    def read_from(self, session_id: str, from_seq: int) -> Log:
        check_from_seq(from_seq)
        key = escape(session_id)
        with self._transaction() as database:
            stored = database.execute("SELECT header, length FROM sessions WHERE id = ?", (key,)).fetchone()
            if stored is None:
                raise not_found(session_id, self.path)
            header, length = parse_header(stored[0]), stored[1]
            query = "SELECT record FROM events WHERE session = ? AND seq >= ? ORDER BY seq"
            records = []
            for seq, (line,) in enumerate(database.execute(query, (key, min(from_seq, length))), from_seq):
                try:
                    records.append((seq, parse_record(line, seq)[0]))
                except ValueError as error:
                    raise CorruptLogError(f"session {session_id!r}, seq {seq}: {error}") from None
            if len(records) != max(length - from_seq, 0):
                raise CorruptLogError(f"session {session_id!r} should end at seq {length - 1}, and does not")
            events = assemble(header, records, self.event_types, "seq {}".format, from_start=from_seq == 0)
        return Log(header, events)

    def write(self, header: Header, events: Sequence[Event]) -> None:
        key = escape(header.id)
        summary = (key, _text(header), events[-1].seq + 1, secrets.token_hex(8))
        with self._transaction(write=True) as database:
            database.execute("INSERT OR REPLACE INTO sessions VALUES (?, ?, ?, ?)", summary)
            database.executemany("INSERT INTO events VALUES (?, ?, ?)", [(key, e.seq, _text(e)) for e in events])

    def list_snapshots(self) -> Snapshots:
        return [found for found in self._survey().values() if isinstance(found, Snapshot)]

    def unlisted(self) -> dict[str, str]:
        return {key: found for key, found in self._survey().items() if isinstance(found, str)}

    def lock(self, session_id: str) -> AbstractContextManager[object]:
        disk.make_directory(self.path.parent)
        return disk.lock(self.path)

    @disk.unlocking_on_interrupt
    def revision(self, session_id: str) -> str | None:
        with self._transaction() as database:
            row = database.execute("SELECT revision FROM sessions WHERE id = ?", (escape(session_id),)).fetchone()
        return row[0].decode() if row else None

    @disk.unlocking_on_interrupt
    def _survey(self) -> dict[str, Snapshot | str]:
        """Each row's snapshot, or what is wrong with it: a bad header hides no other session."""
        found: dict[str, Snapshot | str] = {}
        with self._transaction() as database:
            for key, header, revision in database.execute("SELECT id, header, revision FROM sessions ORDER BY id"):
                name = key.decode(errors="replace")
                try:
                    found[name] = Snapshot(header_from(decode_line(header)), revision.decode())
                except (LogError, ValueError) as error:
                    found[name] = f"{self.path}: its header cannot be read: {error}"
        return found

    @contextmanager
    def _transaction(self, *, write: bool = False) -> Iterator[sqlite3.Connection]:
        """One call's view of the database, with the errors that every backend raises."""
        with naming(self.path):
            try:
                with sqlite.transaction(self.path, SCHEMA, write=write) as database:
                    database.text_factory = bytes
                    yield database
            except sqlite.VersionError as error:
                refusal = NewerFormatError if error.found > SCHEMA.version else OlderFormatError
                raise refusal(str(error)) from None
            except sqlite.RefusedError as error:
                raise CorruptLogError(str(error)) from error


def _text(value: Header | Event) -> str:
    return encode_line(value.to_json()).decode().rstrip("\n")
