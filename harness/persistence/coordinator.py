"""The coordinator joins live sessions to a backend. The sessions do not know that it exists."""

from functools import partial
from typing import Self

from harness.persistence.backend import Backend
from harness.persistence.errors import SessionExistsError
from harness.persistence.write_behind import WriteBehind
from harness.session import Event, Session, SessionStore
from harness.session.log import Clock, now


class Coordinator:
    """`window` is the longest that an event waits, in seconds, before its write begins."""

    def __init__(self, store: SessionStore, backend: Backend, *, window: float = 0.2) -> None:
        if not window >= 0:
            raise ValueError(f"the window is a number of seconds, and cannot be {window}")
        self.store, self.backend, self.window = store, backend, window
        self._queues: dict[str, WriteBehind] = {}
        self._resuming: dict[str, int] = {}  # id -> events that the backend already holds
        for session in store.live.values():
            self._on_created(session)
        self._subscriptions = [
            store.subscribe("created", self._on_created),
            store.subscribe("event", self._on_event),
            store.subscribe("flush", self._on_flush),
            store.subscribe("disposed", self._on_disposed),
        ]

    def resume(self, session_id: str, *, clock: Clock = now) -> Session:
        """Bring a stored session back to life. There is no state to load: only the log."""
        if session_id in self.store.live:  # Loading would close a turn that is still running.
            raise SessionExistsError(f"session {session_id!r} is already live")
        if session_id in self._queues:  # It was disposed with a write still owed.
            self._queues[session_id].flush()
        log = self.backend.load(session_id)
        session = Session(log.header, log.events, event_types=self.backend.event_types, clock=clock)
        self._resuming[session_id] = len(log.events)
        return self.store.add(session)

    def pending(self, session: Session) -> int:
        """How many of a session's events a crash would lose right now."""
        return len(self._queues.get(session.id, ()))

    def close(self) -> None:
        """Flush every session and stop listening. If a flush fails, call this again to retry."""
        failures = []
        for queue in list(self._queues.values()):
            try:
                queue.flush()
            except Exception as error:  # One session's trouble must not cost another its events.
                failures.append(error)
        if failures:
            raise failures[0]
        while self._subscriptions:
            self._subscriptions.pop()()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _on_created(self, session: Session) -> None:
        stored = self._resuming.pop(session.id, None)
        if stored is None:
            self.backend.create(session.header)
        self._queues[session.id] = WriteBehind(partial(self.backend.append, session.id), self.window)
        for event in session.events[stored or 0 :]:  # A seed is never announced, so it is queued here.
            self._on_event(session, event)

    def _on_event(self, session: Session, event: Event) -> None:
        self._queues[session.id].put(event.copy())

    def _on_flush(self, session: Session) -> None:
        self._queues[session.id].flush()

    def _on_disposed(self, session: Session) -> None:
        self._queues[session.id].flush()
        del self._queues[session.id]
