"""The contract between the coordinator and whatever stores the events.

The rules are the same for every medium, so they are here. A backend adds four methods that
only move data: `locate`, `read`, `write` and `list_snapshots`.
"""

import threading
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from harness.persistence.errors import SessionExistsError, SessionNotFoundError, StaleWriterError, UnknownEventError
from harness.persistence.format.header import assert_version
from harness.persistence.reader import Log
from harness.session import EVENT_TYPES, Event, Header, InvalidEventError, Surface
from harness.session.rules import check_event

# `Backend.list` hides the built-in name inside the class.
Events = list[Event]
Headers = list[Header]
_ONE_WRITER = threading.RLock()


class Snapshot(NamedTuple):
    header: Header
    revision: str  # opaque; it changes whenever the stored log does


Snapshots = list[Snapshot]


@dataclass
class _Cursor:
    """The end of a stored log, remembered so that an append need not read the log again."""

    header: Header
    revision: str | None
    next_seq: int
    surface: Surface


class Backend(ABC):
    def __init__(self, *, event_types: Iterable[str] = ()) -> None:
        self.event_types = frozenset(event_types)  # this program's own, beside the standard ones
        self._unwritten: dict[str, Header] = {}
        self._cursors: dict[str, _Cursor] = {}
        self._opened: set[str] = set()

    # What each medium must supply.

    @abstractmethod
    def locate(self, header: Header) -> Path | None:
        """The session's own file, if the medium gives it one. This touches no disk."""

    @abstractmethod
    def read(self, session_id: str) -> Log:
        """The stored header and events, changing nothing; SessionNotFoundError if there are none."""

    @abstractmethod
    def write(self, header: Header, events: Sequence[Event]) -> None:
        """Store a batch after the earlier ones: all of it, durably, or none of it."""

    @abstractmethod
    def list_snapshots(self) -> Snapshots:
        """The header and revision of each stored session."""

    # What a medium may do better.

    def lock(self, session_id: str) -> AbstractContextManager[object]:
        """Keep other writers out. This default stops threads, not other processes."""
        return _ONE_WRITER

    def revision(self, session_id: str) -> str | None:
        """The session's revision; None if it is not stored."""
        return next((found.revision for found in self.list_snapshots() if found.header.id == session_id), None)

    def unlisted(self) -> dict[str, str]:
        """Where something is stored that has no readable header, and what is wrong with it."""
        return {}

    def tidy(self, session_id: str) -> None:  # noqa: B027
        """Remove a torn tail, on a medium whose writes can tear."""

    def read_from(self, session_id: str, from_seq: int) -> Log:
        """The stored events from `from_seq` on. This repairs nothing."""
        check_from_seq(from_seq)
        log = self._read_known(session_id)
        return Log(log.header, log.events[from_seq:])

    # The rules.

    def list(self) -> Headers:
        return [snapshot.header for snapshot in self.list_snapshots()]

    def create(self, header: Header) -> None:
        """Claim an id. Nothing is stored until there is an event to store."""
        assert_version(header.version)
        if header.id in self._unwritten or self.revision(header.id) is not None:
            raise SessionExistsError(f"session {header.id!r} already exists: load it, or choose another id")
        self._unwritten[header.id] = Header.from_json(header.to_json())

    def append(self, session_id: str, events: Iterable[Event]) -> None:
        """Return once the events are durable. They must continue the log as it is stored now."""
        batch = [event.copy() for event in events]
        if not batch:
            return
        with self.lock(session_id):
            cursor, closers, reread = self._take_cursor(session_id)
            if batch[0].seq == cursor.next_seq + len(closers):
                batch = closers + batch  # The caller counts on a crashed turn being closed first.
            self._check(cursor, batch)
            if reread:
                self.tidy(session_id)
            self.write(cursor.header, batch)
            cursor.revision, cursor.next_seq = self.revision(session_id), batch[-1].seq + 1
            self._cursors[session_id] = cursor
            self._opened.add(session_id)
            self._unwritten.pop(session_id, None)

    def load(self, session_id: str) -> Log:
        """Open a session in order to carry it on. What a crash left is mended, on the medium too."""
        log = self._read_known(session_id)
        if log.torn_tail or log.closers:
            with self.lock(session_id):
                log = self._read_known(session_id)  # Again: until now, another writer could move it on.
                self.tidy(session_id)
                if closers := log.closers:
                    self.write(log.header, closers)
                log = Log(log.header, log.events + closers, log.torn_tail)
        self._opened.add(session_id)
        return log

    def _read_known(self, session_id: str) -> Log:
        """Read, and refuse what this program might misunderstand: another format, or an unknown event."""
        log, known = self.read(session_id), EVENT_TYPES | self.event_types
        assert_version(log.header.version)
        for event in log.events:
            if event.type not in known and not event.ignorable:
                raise UnknownEventError(f"seq {event.seq}: the type {event.type!r} is unknown here and not ignorable")
        return log

    def _take_cursor(self, session_id: str) -> tuple[_Cursor, Events, bool]:
        """Find the log's end. The cursor is put back only by a write that succeeds."""
        cursor, revision = self._cursors.pop(session_id, None), self.revision(session_id)
        if cursor and cursor.revision == revision:
            return cursor, [], False
        if session_id in self._unwritten:
            if revision is None:
                return _Cursor(self._unwritten[session_id], None, 0, Surface()), [], False
            del self._unwritten[session_id]
            raise StaleWriterError(f"another writer created session {session_id!r} first. Nothing was written")
        log = self._read_known(session_id)
        closers = [] if session_id in self._opened else log.closers
        return _Cursor(log.header, revision, len(log.events), Surface(log.events)), closers, True

    def _check(self, cursor: _Cursor, batch: Events) -> None:
        """Never store what the next load would refuse."""
        if batch[0].seq != cursor.next_seq:
            cause = "another writer has moved it on" if batch[0].seq < cursor.next_seq else "events are missing"
            raise StaleWriterError(
                f"session {cursor.header.id!r} continues at seq {cursor.next_seq}, but this batch starts at "
                f"seq {batch[0].seq}: {cause}. Nothing was written; load the session again"
            )
        for seq, event in enumerate(batch, cursor.next_seq):
            if event.seq != seq:
                raise InvalidEventError(f"the batch is not consecutive: expected seq {seq}, got {event.seq}")
            check_event(event, self.event_types)
            cursor.surface.apply(event)


def check_from_seq(from_seq: int) -> None:
    if from_seq < 0:
        raise ValueError(f"from_seq cannot be negative, and is {from_seq}")


def not_found(session_id: str, place: Path) -> SessionNotFoundError:
    return SessionNotFoundError(f"no session {session_id!r} is stored in {place}")
