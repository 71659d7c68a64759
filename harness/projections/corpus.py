"""The corpus: live sessions and stored ones, seen as one collection. It only ever reads."""

from dataclasses import dataclass

from harness.persistence import Backend, SessionExistsError, SessionNotFoundError
from harness.projections.documents import Document, documents_of
from harness.session import Event, Header, SessionStore


@dataclass(frozen=True)
class Entry:
    header: Header
    live: bool
    revision: str | None  # of the stored log, if there is one


class Corpus:
    """Give it a store, a backend or both. A live session wins, as it may be ahead of its stored log."""

    def __init__(self, store: SessionStore | None = None, backend: Backend | None = None) -> None:
        self.store, self.backend = store or SessionStore(), backend

    def sessions(self) -> list[Entry]:
        """Each session once, newest first. Only headers are read."""
        stored = self.backend.list_snapshots() if self.backend else []
        entries = {header.id: Entry(header, False, revision) for header, revision in stored}
        for session in list(self.store.live.values()):
            twin = entries.get(session.id)
            entries[session.id] = Entry(session.header, True, twin.revision if twin else None)
        return sorted(entries.values(), key=lambda entry: (-entry.header.created_at, entry.header.id))

    def events(self, session_id: str) -> list[Event]:
        """A session as a resume would find it: a crashed turn gets its closers, but only in memory."""
        if (session := self.store.live.get(session_id)) is not None:
            self._check_twin(session.header)
            return list(session.events)
        if self.backend is None:
            raise SessionNotFoundError(f"no session {session_id!r} is live, and this corpus has no backend")
        log = self.backend.read(session_id)  # Not `load`, which would mend the log.
        return log.events + log.closers

    def documents(self, session_id: str) -> list[Document]:
        return documents_of(session_id, self.events(session_id))

    def _check_twin(self, live: Header) -> None:
        if self.backend and any(stored.id == live.id and stored != live for stored in self.backend.list()):
            raise SessionExistsError(f"a live session and a different, stored one are both called {live.id!r}")
