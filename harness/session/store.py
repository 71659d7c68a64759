"""The live sessions of one process, and the four things that it announces about them."""

from collections.abc import Callable
from functools import partial
from typing import Literal, get_args

from harness.listeners import Listeners, Unsubscribe
from harness.session.log import Session, logger

Point = Literal["created", "event", "flush", "disposed"]


class SessionStore:
    def __init__(self) -> None:
        self.live: dict[str, Session] = {}
        self._listeners: dict[Point, Listeners[...]] = {
            point: Listeners(f"a {point} subscriber of the session store", logger) for point in get_args(Point)
        }
        self._unsubscribe: dict[str, Unsubscribe] = {}

    def subscribe(self, point: Point, listener: Callable[..., None]) -> Unsubscribe:
        """Call `listener(session)` at a point, or `listener(session, event)` at "event"."""
        if point not in self._listeners:
            raise ValueError(f"no such point as {point!r}: choose from {', '.join(self._listeners)}")
        return self._listeners[point].add(listener)

    def add(self, session: Session) -> Session:
        """Make a session live, unless a subscriber refuses it. Its earlier events are not announced."""
        if session.id in self.live:
            raise ValueError(f"session {session.id!r} is already live")
        with session.lock:
            self._listeners["created"].ask(session)
            self.live[session.id] = session
            self._unsubscribe[session.id] = session.subscribe(partial(self._listeners["event"].tell, session))
        return session

    def flush(self, session: Session) -> None:
        """Return once every subscriber has made the session's events safe, or raise."""
        self._require(session)
        self._listeners["flush"].ask(session)

    def dispose(self, session: Session) -> None:
        self._require(session)
        try:
            self._unsubscribe.pop(session.id)()
            self._listeners["disposed"].tell(session)
        finally:
            del self.live[session.id]

    def _require(self, session: Session) -> None:
        if self.live.get(session.id) is not session:
            raise ValueError(f"session {session.id!r} is not live in this store: add it first")
