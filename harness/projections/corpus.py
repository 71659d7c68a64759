"""The corpus: live sessions, stored ones and logs already read, seen as one collection. It only ever reads."""

import hashlib
import json
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass

from harness.persistence import Backend, Log, LogError, SessionExistsError, SessionNotFoundError
from harness.projections.documents import Document, documents_of
from harness.session import Event, Header, Session, SessionStore

Revisions = dict[str, str | None]  # by id; None for a live session, which may change at any moment


@dataclass(frozen=True)
class Entry:
    header: Header
    live: bool
    revision: str | None  # of the stored log, if there is one


class Corpus:
    """Give it any of a store, a backend and what `read_log` returned.

    Where ids meet, a live session wins, as it may be ahead of its stored log. Then comes a log that was given.
    """

    def __init__(
        self, store: SessionStore | None = None, backend: Backend | None = None, *, logs: Iterable[Log] = ()
    ) -> None:
        self.store, self.backend = store or SessionStore(), backend
        self._logs: dict[str, Log] = {}
        self._given: dict[str, Entry] = {}
        for log in logs:
            if not isinstance(log, Log):
                raise TypeError(f"logs holds what read_log returns, not {type(log).__name__}")
            entry = Entry(log.header, False, _digest(log))
            if self._given.setdefault(log.header.id, entry) != entry:
                raise SessionExistsError(f"two different logs are both called {log.header.id!r}: leave one out")
            self._logs[log.header.id] = log

    def sessions(self) -> list[Entry]:
        """Each session once, newest first. Only headers are read."""
        stored = self.backend.list_snapshots() if self.backend else []
        entries = {header.id: Entry(header, False, revision) for header, revision in stored} | self._given
        for session in list(self.store.live.values()):
            twin = entries.get(session.id)
            entries[session.id] = Entry(session.header, True, twin.revision if twin else None)
        return sorted(entries.values(), key=lambda entry: (-entry.header.created_at, entry.header.id))

    def revisions(self, session_id: str | None = None) -> Revisions:
        """What tells an index that a session has changed: for each, or just for this one, if there is such a one."""
        if session_id is None:
            return {entry.header.id: None if entry.live else entry.revision for entry in self.sessions()}
        if session_id in self.store.live:
            return {session_id: None}
        if session_id in self._given:
            return {session_id: self._given[session_id].revision}
        revision = self.backend.revision(session_id) if self.backend else None
        return {} if revision is None else {session_id: revision}

    def events(self, session_id: str) -> list[Event]:
        """A session as a resume would find it: a crashed turn gets its closers, but only in memory."""
        if (session := self.store.live.get(session_id)) is not None:
            self._check_twin(session)
            return list(session.events)
        if (log := self._logs.get(session_id)) is None:
            if self.backend is None:
                raise SessionNotFoundError(f"no session {session_id!r} is live or given, and there is no backend")
            log = self.backend.read(session_id)  # Not `load`, which would mend the log.
        return log.events + log.closers

    def documents(self, session_id: str) -> list[Document]:
        return documents_of(session_id, self.events(session_id))

    def _check_twin(self, live: Session) -> None:
        with suppress(SessionNotFoundError, LogError):  # Then there is no other session to mistake it for.
            if self.backend and self.backend.read_from(live.id, live.next_seq).header != live.header:
                raise SessionExistsError(f"a live session and a different, stored one are both called {live.id!r}")


def _digest(log: Log) -> str:
    return hashlib.sha256(json.dumps([event.to_json() for event in log.events]).encode("ascii")).hexdigest()
