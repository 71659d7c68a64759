"""The live sessions of one process, and the four things that it announces about them."""

from collections.abc import Callable
from functools import partial
from typing import Any, Literal, get_args

from harness.session.events import Event
from harness.session.log import Session, logger

Point = Literal["created", "event", "flush", "disposed"]


class SessionStore:
    def __init__(self) -> None:
        self.live: dict[str, Session] = {}
        self._listeners: dict[Point, list[Callable[..., None]]] = {point: [] for point in get_args(Point)}
        self._unsubscribe: dict[str, Callable[[], None]] = {}

    def subscribe(self, point: Point, listener: Callable[..., None]) -> Callable[[], None]:
        """Call `listener(session)` at a point, or `listener(session, event)` at "event"."""
        if point not in self._listeners:
            raise ValueError(f"no such point as {point!r}: choose from {', '.join(self._listeners)}")
        self._listeners[point].append(listener)
        return lambda: self._listeners[point].remove(listener)

    def add(self, session: Session) -> Session:
        """Make a session live, unless a subscriber refuses it. Its earlier events are not announced."""
        if session.id in self.live:
            raise ValueError(f"session {session.id!r} is already live")
        with session.lock:
            for listener in list(self._listeners["created"]):
                listener(session)
            self.live[session.id] = session
            self._unsubscribe[session.id] = session.subscribe(partial(self._forward, session))
        return session

    def flush(self, session: Session) -> None:
        """Return once every subscriber has made the session's events safe, or raise."""
        self._require(session)
        for listener in list(self._listeners["flush"]):
            listener(session)

    def dispose(self, session: Session) -> None:
        self._require(session)
        self._unsubscribe.pop(session.id)()
        self._tell("disposed", session)
        del self.live[session.id]

    def _require(self, session: Session) -> None:
        if self.live.get(session.id) is not session:
            raise ValueError(f"session {session.id!r} is not live in this store: add it first")

    def _forward(self, session: Session, event: Event) -> None:
        self._tell("event", session, event)

    def _tell(self, point: Point, session: Session, *details: Any) -> None:
        for listener in list(self._listeners[point]):
            try:
                listener(session, *details)
            except Exception:
                logger.exception("a %s subscriber of session %r failed", point, session.id)
